"""Whether `--device auto` takes the device on which the whole process ends sooner."""

from __future__ import annotations

from collections.abc import Iterable
from functools import partial

from bench.data import TOLERANCE
from bench.processes import Json, note, run
from bench.report import NONE, Report, Table, ms, ratio, times
from bench.sections import Plan
from bench.solvers import Solvers
from bench.timing import Series, interleave
from bench.worlds import World, generate

MOST_ROUNDS = 3


def agree(results: Iterable[Series]) -> bool:
    costs = [one["final_chi2"] for series in results for one in series.runs]
    return not costs or max(costs) <= min(costs) * (1 + TOLERANCE)


def compare(solvers: Solvers, world: World, devices: list[str], rounds: int) -> dict[str, Series]:
    note(world.name)
    path, facts = generate(solvers, world)

    def solve(device: str) -> Json:
        finished = run([solvers.tools.helmert, "solve", path, "-q", "--json", "--device", device])
        world.check(facts | finished.json())
        return finished.json() | {"solves": [{"seconds": finished.seconds}]}

    results = interleave({device: partial(solve, device) for device in devices}, rounds)
    path.unlink()
    if not agree(results.values()):
        return {device: Series(failure="the devices' chi2 differ") for device in devices}
    return results


def cells(results: dict[str, Series]) -> list[str]:
    named = (series.first for device, series in results.items() if device != "auto")
    better = min(filter(None, named), default=None)
    taken = " or ".join(sorted({one["device"] for one in results["auto"].runs})) or NONE
    seconds = (ms(series.first) for series in results.values())
    return [*seconds, taken, times(ratio(results["auto"].first, better))]


def measure(solvers: Solvers, plan: Plan) -> Report:
    report, rounds = Report("Choice of device"), min(plan.rounds, MOST_ROUNDS)
    if why := solvers.why_no_device(plan.gpu):
        report.remarks.append(f"Skipped: {why}.")
        return report
    devices = list(dict.fromkeys(("cpu", plan.gpu, "auto")))
    table = Table(
        "Milliseconds of wall time for `helmert solve FILE -q --json --device DEVICE`, from start "
        f"to exit, with all processors and no output file. Medians of {rounds} interleaved runs. "
        "All devices end at the same chi2, to 1e-4.",
        ("Problem", *devices, "auto took", "auto over the better"),
    )
    for world in plan.auto_worlds:
        results = compare(solvers, world, devices, rounds)
        report.keep(world.name, results)
        for device, series in results.items():
            if series.failure:
                solvers.own_failures.append(f"{world.name} on {device}: {series.failure}")
        table.rows.append((world.name, *cells(results)))
    report.tables.append(table)
    return report
