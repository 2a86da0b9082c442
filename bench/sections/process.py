"""The command as a whole process."""

from __future__ import annotations

import math
from functools import partial
from pathlib import Path

from bench.processes import BenchError, Json, note, run
from bench.report import Report, Table, figure, ms, ratio, times
from bench.sections import Plan
from bench.solvers import Solvers
from bench.timing import Contender, fastest, interleave, on_one_processor
from bench.worlds import World, generate

FILE = "M3500"
VERSION = "`helmert --version`"
SOLVE = f"`helmert solve` on {FILE}, one thread: start, read, solve to its own stop, write"
CERES = f"Tuned Ceres on {FILE}: the solve alone, to within 1e-4, in a warm process"
MOST_READS = 3


def read_once(solvers: Solvers, path: Path, generated_chi2: float) -> Json:
    flags = ("--device=cpu", "--threads=1", "--init=file", "--max-iterations=0", "--json", "-q")
    result = run([solvers.tools.helmert, "solve", path, *flags], statuses=(0, 1)).json()
    if not math.isclose(chi2 := result["initial_chi2"], generated_chi2, rel_tol=1e-6):
        raise BenchError(f"misread: chi2 {chi2:.7g}, not {generated_chi2:.7g}")
    return result | {"solves": [{"seconds": result["seconds"]["read"]}]}


def reading_table(solvers: Solvers, worlds: list[World], rounds: int, report: Report) -> Table:
    table = Table(
        "Reading a generated text file on one processor: `seconds.read` of `helmert solve`, as the "
        f"median of {rounds}.",
        ("File", "MB", "ms", "MB/s"),
    )
    for world in worlds:
        note(f"{world.name}: reading")
        path, facts = generate(solvers, world)
        with on_one_processor():
            read = partial(read_once, solvers, path, facts["chi2"])
            series = interleave({"reading": read}, rounds)["reading"]
        report.keep(world.name, {"reading": series})
        if series.failure:
            solvers.own_failures.append(f"{world.name}: {series.failure}")
        megabytes = path.stat().st_size / 1e6
        speed = ratio(megabytes, series.first)
        table.rows.append((world.name, figure(megabytes), ms(series.first), figure(speed)))
        path.unlink()
    return table


def measure(solvers: Solvers, plan: Plan) -> Report:
    def version() -> Json:
        return {"solves": [{"seconds": run([solvers.tools.helmert, "--version"]).seconds}]}

    graph = solvers.data.graph(FILE)
    with on_one_processor():
        contenders: dict[str, Contender] = {
            "version": version,
            "solve": partial(solvers.helmert_process, graph, "--device", "cpu", "--threads", "1"),
            **solvers.ceres_contenders(graph),
        }
        results = interleave(contenders, 2 * plan.rounds)
    start, whole, ceres = results["version"], results["solve"], fastest(results, "ceres")
    table = Table(
        f"Wall time, as the median of {2 * plan.rounds} interleaved runs.",
        ("Run", "ms", "Ceres over Helmert"),
        [
            (VERSION, ms(start.first), ""),
            (SOLVE, ms(whole.first), times(ratio(ceres.warm, whole.first))),
            (CERES, ms(ceres.warm), ""),
        ],
    )
    report = Report("Whole process", [table])
    report.keep(FILE, {"Helmert's version": start, "Helmert": whole, "Ceres": ceres})
    reads = min(plan.rounds, MOST_READS)
    report.tables.append(reading_table(solvers, plan.read_worlds, reads, report))
    return report
