"""helmert-mpi against one process, on the largest generated photo collection."""

from __future__ import annotations

import os
import shutil
from statistics import median

from bench.processes import Command, Json, note, run
from bench.report import Report, Table, ms, times
from bench.sections import Plan
from bench.solvers import Solvers


def timed(command: Command, rounds: int) -> Json:
    """mpirun reaps its ranks, so its peak memory is that of the largest."""
    runs = [run([*command, "--json", "--quiet"]) for _ in range(rounds)]
    seconds = median(finished.json()["seconds"]["solve"] for finished in runs)
    return runs[0].json() | {"solve": seconds, "peak": max(each.peak_bytes for each in runs)}


def launches(device: str) -> list[tuple[int, str]]:
    if device == "cpu":
        return [(n, "host") for n in (1, 2, 4, 8) if n <= len(os.sched_getaffinity(0))]
    return [(1, "auto"), (1, "host"), (2, "auto")]


def measure(solvers: Solvers, plan: Plan) -> Report:
    report, program = Report("Ranks"), solvers.tools.build / "helmert-mpi"
    if not program.exists() or not shutil.which("mpirun"):
        report.remarks.append("Skipped: helmert-mpi was not built, or there is no mpirun.")
        return report
    size, path = plan.bundles[-1], solvers.data.scratch / "ranks.bal"
    flags = (f"--{name}={count}" for name, count in size._asdict().items())
    run([solvers.tools.helmert, "generate", "bundle", *flags, "--quiet", "-o", path])
    table = Table(
        f"{size.cameras:,} cameras and {size.observations:,} observations, with one thread to a "
        f"process. Medians of {plan.rounds}. Memory is the largest rank's on the host.",
        ("Device", "Ranks", "Reductions", "ms", "Speed-up", "Peak MB", "Of one", "chi2 apart"),
    )
    for device in plan.devices:
        if why := solvers.why_no_device(device):
            report.remarks.append(f"{device}: not timed; {why}.")
            continue
        solve: Command = ["solve", path, "--threads=1", f"--device={device}"]
        results = {"one process": timed([solvers.tools.helmert, *solve], plan.rounds)}
        for ranks, way in launches(device):
            note(f"{device}, {ranks} ranks")
            command: Command = ["mpirun", "-n", str(ranks), program, *solve, f"--reductions={way}"]
            results[f"{ranks}, {way}"] = timed(command, plan.rounds)
        report.records[device], alone = results, results["one process"]
        for name, result in results.items():
            apart = abs(result["final_chi2"] / alone["final_chi2"] - 1)
            if apart > 1e-6:
                solvers.own_failures.append(f"ranks, {device}, {name}: chi2 is {apart:.1e} apart")
            speed = ms(result["solve"]), times(alone["solve"] / result["solve"])
            memory = f"{result['peak'] / 1e6:,.0f}", f"{result['peak'] / alone['peak']:.0%}"
            who = device, name.partition(",")[0], result.get("reductions", "none")
            table.rows.append((*who, *speed, *memory, f"{apart:.0e}"))
    report.tables.append(table)
    return report
