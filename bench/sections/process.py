"""The command as a whole process."""

from __future__ import annotations

from functools import partial

from bench.processes import Json, run
from bench.report import Report, Table, ms, ratio, times
from bench.sections import Plan
from bench.solvers import Solvers
from bench.timing import Contender, fastest, interleave, on_one_processor

FILE = "M3500"
VERSION = "`helmert --version`"
SOLVE = f"`helmert solve` on {FILE}, one thread: start, read, solve to its own stop, write"
CERES = f"Tuned Ceres on {FILE}: the solve alone, to within 1e-4, in a warm process"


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
    return report
