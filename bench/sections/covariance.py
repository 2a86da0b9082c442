"""All marginals on one thread, against a factorization and against Ceres's Covariance."""

from __future__ import annotations

import csv
import math
from functools import partial
from pathlib import Path
from statistics import median

from bench.data import Graph
from bench.processes import BenchError, Command, Json, note, run
from bench.report import NONE, Report, Table, ms, ratio, times
from bench.sections import Plan
from bench.solvers import ONE_THREAD, SOLVES, Solvers
from bench.timing import Contender, Series, interleave, on_one_processor

FILES = ("city10000", "sphere2500")
AGREEMENT = 1e-6
Marginal = list[float]  # by rows


def read_marginals(path: Path) -> list[Marginal]:
    """From Helmert's CSV, by rising id."""
    marginals: dict[int, Marginal] = {}
    with path.open(newline="") as file:
        for line in csv.DictReader(file):
            marginals.setdefault(int(line["id"]), []).append(float(line["covariance"]))
    return [marginals[key] for key in sorted(marginals)]


def difference(marginals: list[Marginal], entries: list[float]) -> float:
    """The largest, over the two components' standard deviations. Raises if it is too large."""
    if len(entries) != sum(map(len, marginals)):
        raise BenchError("the marginals differ in size")
    theirs, largest = iter(entries), 0.0
    for marginal in marginals:
        size = math.isqrt(len(marginal))
        deviations = [math.sqrt(variance) for variance in marginal[:: size + 1]]
        for at, entry in enumerate(marginal):
            gap, unit = abs(entry - next(theirs)), deviations[at // size] * deviations[at % size]
            if not gap <= AGREEMENT * unit < math.inf:
                raise BenchError(f"the marginals disagree: {entry:.9g} is off by {gap:.2g}")
            largest = max(largest, gap / unit if gap else 0)
    return largest


def time_helmert(solvers: Solvers, graph: Graph, output: Path) -> Json:
    runner = solvers.tools.build / "covariance_time"
    return solvers.own(graph, [runner, graph.path, solvers.estimate, output, str(SOLVES), "1"])


def time_ceres(solvers: Solvers, ours: Path) -> Json:
    """At the estimate that Helmert has left."""
    runner = solvers.tools.ceres_project / "ceres_covariance"
    if not runner.exists():
        raise BenchError("Ceres is not installed here")
    output = solvers.data.scratch / "marginals.txt"
    command: Command = [runner, solvers.estimate, output, "1", "suite_sparse"]
    result = run(command, ONE_THREAD).json()
    try:
        entries = [float(word) for word in output.read_text().split()]
        return result | {"difference": difference(read_marginals(ours), entries)}
    except BenchError as error:
        solvers.own_failures.append(str(error))
        raise


def compare(solvers: Solvers, graph: Graph, rounds: int) -> dict[str, Series]:
    ours = solvers.data.scratch / "marginals.csv"
    helmert: Contender = partial(time_helmert, solvers, graph, ours)
    note(f"{graph.name}: timing marginals")
    with on_one_processor():
        results = interleave({"Helmert": helmert}, rounds)
        if results["Helmert"].failure:
            return results | {"Ceres": Series(failure="there is no estimate")}
        return results | interleave({"Ceres": partial(time_ceres, solvers, ours)}, 1)


def warm(series: Series, key: str) -> float | None:
    return None if series.failure else median(solve[key] for solve in series.warm_solves)


def measure(solvers: Solvers, plan: Plan) -> Report:
    report = Report("Covariance")
    table = Table(
        "Milliseconds for all marginals of a solved graph, on one processor, from the estimate to "
        "the caller's array. Helmert linearizes, factors and inverts, with its solver's plan or "
        f"making its own: medians of {plan.rounds * (SOLVES - 1)}. Ceres's `Covariance` runs once, "
        "with SuiteSparseQR. The difference between the two is the largest of any entry, over its "
        "two standard deviations.",
        (
            "File",
            "One factorization",
            "Helmert",
            "In factorizations",
            "Without a plan",
            "Ceres",
            "Ceres over that",
            "Difference",
        ),
    )
    for name in plan.files or FILES:
        results = compare(solvers, solvers.data.graph(name), plan.rounds)
        report.keep(name, results)
        ours, ceres = results["Helmert"], results["Ceres"]
        factorization, alone = warm(ours, "factorization"), warm(ours, "without_plan")
        table.rows.append(
            (
                name,
                ms(factorization),
                ms(ours.warm),
                times(ratio(ours.warm, factorization)),
                ms(alone),
                ms(ceres.first),
                times(ratio(ceres.first, alone)),
                NONE if ceres.failure else f"{ceres.fact('difference'):.0e}",
            )
        )
    report.tables = [table]
    return report
