"""A large 3D pose graph and a large bundle, on one thread, on all, and on the card."""

from __future__ import annotations

import os
from functools import partial

from bench.processes import Json, note, run
from bench.report import NONE, Report, Table, figure, ms, ratio, times
from bench.sections import Plan
from bench.sections.scale import MEGABYTE, on_present_devices
from bench.solvers import Solvers
from bench.timing import Settings, interleave
from bench.worlds import World

ONE_THREAD = "cpu, 1 thread"


def variants(world: World, devices: list[str]) -> dict[str, Settings]:
    chosen: dict[str, Settings] = {}
    for device in devices:
        if device == "cpu":
            chosen[ONE_THREAD] = ("device=cpu", "threads=1")
            if (processors := len(os.sched_getaffinity(0))) > 1:
                chosen[f"cpu, {processors} threads"] = ("device=cpu",)
            continue
        chosen[f"{device}, double"] = (f"device={device}",)
        for precision in ("mixed", "single") if world.is_bundle else ():
            chosen[f"{device}, {precision}"] = (f"device={device}", f"precision={precision}")
    return chosen


def solve(solvers: Solvers, world: World, settings: Settings) -> Json:
    note(f"{world.name}: {' '.join(settings)}")
    solves = "1" if "device=cpu" in settings else "2"
    words = (f"generate:{world.kind}", "none", solves, *world.options, *settings)
    result = run([solvers.tools.build / "solve_time", *words]).json()
    world.check(result)
    return result


def measure_world(solvers: Solvers, world: World, plan: Plan, report: Report) -> dict[str, Json]:
    """The right answers, by variant."""
    chosen = variants(world, plan.devices)
    series = interleave({name: partial(solve, solvers, world, chosen[name]) for name in chosen}, 1)
    report.keep(world.name, series)
    failures = [f"{name}: {one.failure}" for name, one in series.items() if one.failure]
    results = {name: one.runs[0] for name, one in series.items() if one.runs}
    on_cpu = [name for name in results if name.startswith("cpu")]
    if len({results[name]["final_chi2"] for name in on_cpu}) > 1:
        failures.append("chi2 depends on the threads")
        report.remarks.append(f"{world.name}, cpu: not timed; {failures[-1]}.")
        results = {name: result for name, result in results.items() if name not in on_cpu}
    solvers.own_failures += [f"{world.name}, {failure}" for failure in failures]
    return results


def speed_rows(world: World, results: dict[str, Json]) -> list[tuple[str, ...]]:
    seconds = {name: result["solves"][-1]["seconds"] for name, result in results.items()}
    return [
        (
            *(world.name, name, result["solver"], str(result["iterations"])),
            *(f"{result['final_chi2']:,.2f}", figure(seconds[name])),
            times(ratio(seconds.get(ONE_THREAD), seconds[name])),
            figure(result["device_bytes"], MEGABYTE) if result["device_bytes"] else NONE,
        )
        for name, result in results.items()
    ]


def stage_table(world: World, results: dict[str, Json]) -> Table:
    table = Table(f"Milliseconds by stage: {world.name}.", ("Stage", *results))
    stages = [result["solves"][-1]["stages"] for result in results.values()]
    for stage in dict.fromkeys(name for times_of in stages for name in times_of):
        if any(times_of[stage] for times_of in stages):
            table.rows.append((stage, *(ms(times_of[stage]) for times_of in stages)))
    return table


def measure(solvers: Solvers, plan: Plan) -> Report:
    speed = Table(
        "Generated with seed 1, and solved with default flags to Helmert's own stop, analysis "
        "included. One solve each: a process's first on the CPU, and its second, of a fresh "
        "problem, on the card. Every chi2 is what the noise predicts, and threads change no bit of "
        "it. The speed-up is over one thread.",
        ("Problem", "Device", "Solver", "Iterations", "chi2", "Seconds", "Speed-up", "Device MB"),
    )
    report = Report("Large problems", [speed])
    plan = on_present_devices(solvers, plan, report)
    for world in plan.large_worlds:
        results = measure_world(solvers, world, plan, report)
        speed.rows += speed_rows(world, results)
        report.tables.append(stage_table(world, results))
    return report
