"""Large generated Manhattan worlds: convergence, time per flop, and memory against Ceres."""

from __future__ import annotations

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from pathlib import Path

from bench.processes import BenchError, Command, Json, note, run
from bench.report import NONE, Report, Table, figure, ratio, times
from bench.sections import Plan
from bench.solvers import ONE_THREAD, Solvers

MEGABYTE = 1e6
# A million poses of chained odometry can drift too far to converge, hence the second start.
STARTS = {
    "odometry": "chained odometry",
    "truth": "the true poses with ten times a measurement's noise added",
}


def solve(solvers: Solvers, world: Path, device: str) -> Json:
    """One whole process. Its estimate is left beside the world, to be scored later."""
    estimate = world.with_name(f"{device}.g2o")
    command: Command = [solvers.tools.helmert, "solve", world, "-o", estimate, "--init", "file"]
    finished = run([*command, "--device", device, "--json", "--quiet"], statuses=(0, 1))
    return finished.json() | {"peak_bytes": finished.peak_bytes, "estimate": str(estimate)}


def ceres_peak(solvers: Solvers, world: Path) -> int:
    """The lower of its two orderings. One iteration comes within a few percent of the peak."""
    commands = (
        solvers.ceres_command(world, 1, ("radius=1e16", "max-iterations=1", f"ordering={ordering}"))
        for ordering in ("amd", "nesdis")
    )
    return min(run(command, ONE_THREAD).peak_bytes for command in commands)


def measure_world(solvers: Solvers, plan: Plan, poses: int, report: Report) -> Json:
    world, truth = solvers.data.scratch / "world.g2o", solvers.data.scratch / "truth.g2o"
    flags = ("--poses", str(poses), "--seed", "1", "--start", plan.start, "--start-noise", "10")
    run([solvers.tools.helmert, "generate", "manhattan", *flags, "-o", world, "--truth", truth])
    solves = {}
    for device in plan.devices:
        note(f"{poses:,} poses on {device}")
        try:
            solves[device] = solve(solvers, world, device)
        except BenchError as error:
            report.remarks.append(f"{poses:,} poses on {device}: {error}.")
            solvers.own_failures.append(report.remarks[-1])
    try:
        peak = ceres_peak(solvers, world)
    except BenchError as error:
        peak = None
        report.remarks.append(f"{poses:,} poses: no peak for Ceres; {error}.")

    note(f"{poses:,} poses: scoring")
    estimates = [Path(result.pop("estimate")) for result in solves.values()]
    with ThreadPoolExecutor() as pool:
        truth_chi2, *scores = pool.map(partial(solvers.data.score, world), [truth, *estimates])
    for result, chi2 in zip(solves.values(), scores, strict=True):
        result["scored_chi2"] = chi2
    return {"truth_chi2": truth_chi2, "ceres_peak_bytes": peak, "solves": solves}


def speed_cells(result: Json, truth_chi2: float) -> tuple[list[str], bool]:
    """The cells, and whether the answer is right. A wrong one is shown but not timed."""
    right = result["termination"] == "converged" and result["scored_chi2"] <= truth_chi2
    seconds = result["seconds"]["solve"] if right else None
    flops = result["factorizations"] * result["factor_flops"]
    cells = [
        result["termination"],
        figure(result["scored_chi2"]),
        figure(truth_chi2),
        str(result["iterations"]),
        figure(seconds),
        figure(result["factor_flops"], 1e9),
        figure(ratio(seconds, flops), 1e-12),
    ]
    return cells, right


def memory_cells(result: Json, ceres_bytes: int | None) -> list[str]:
    return [
        figure(result["peak_bytes"], MEGABYTE),
        figure(result["device_bytes"], MEGABYTE) if result["device_bytes"] else NONE,
        figure(ceres_bytes, MEGABYTE),
        times(ratio(result["peak_bytes"], ceres_bytes)),
    ]


def on_present_devices(solvers: Solvers, plan: Plan, report: Report) -> Plan:
    missing = {device: why for device in plan.devices if (why := solvers.why_no_device(device))}
    report.remarks += [f"Skipped on {device}: {why}." for device, why in missing.items()]
    return replace(plan, devices=[device for device in plan.devices if device not in missing])


def measure(solvers: Solvers, plan: Plan) -> Report:
    speed = Table(
        f"Manhattan worlds with seed 1, started from {STARTS[plan.start]}. One run each, in a new "
        "process, to Helmert's own stop. The last column is the whole solve's time over the flops "
        "of all its factorizations.",
        (
            *("Poses", "Device", "Termination", "chi2", "Truth's chi2", "Iterations", "Seconds"),
            *("Gflop per factorization", "ps per flop"),
        ),
    )
    memory = Table(
        "Peak resident memory of the whole process in MB, reading and writing included. Ceres runs "
        "one iteration, with the ordering that needs less.",
        ("Poses", "Device", "Helmert", "On the card", "Ceres", "Helmert over Ceres"),
    )
    report = Report("Scale", [speed, memory])
    plan = on_present_devices(solvers, plan, report)
    for poses in plan.poses if plan.devices else ():
        world = report.records[str(poses)] = measure_world(solvers, plan, poses, report)
        for device, result in world["solves"].items():
            where = (f"{poses:,}", f"{device}, {result['threads']} threads")
            cells, right = speed_cells(result, world["truth_chi2"])
            if not right:
                solvers.own_failures.append(f"{poses:,} poses on {device}: not at the optimum")
            speed.rows.append((*where, *cells))
            memory.rows.append((*where, *memory_cells(result, world["ceres_peak_bytes"])))
    return report
