"""One thread, against tuned Ceres and GTSAM."""

from __future__ import annotations

from functools import partial

from bench.data import POSE_SET, Graph
from bench.processes import note
from bench.report import NONE, Report, Table, mean_ratio, ms, ratio, times, with_iterations
from bench.sections import Plan
from bench.solvers import SOLVES, Solvers
from bench.timing import Contender, Series, fastest, interleave, on_one_processor

SETTINGS = ("device=cpu", "threads=1")
PEERS = ("Ceres", "GTSAM")
OWN_STOP = "Helmert to its own stop"


def compare(solvers: Solvers, graph: Graph, rounds: int) -> dict[str, Series]:
    with on_one_processor():
        contenders: dict[str, Contender] = {
            "Helmert": solvers.helmert_to_tolerance(graph, SETTINGS),
            **solvers.ceres_contenders(graph),
            OWN_STOP: partial(solvers.helmert, graph, SETTINGS),
            **solvers.gtsam_contenders(graph),
        }
        note(f"{graph.name}: timing")
        results = interleave(contenders, rounds)
    return {
        "Helmert": results["Helmert"],
        OWN_STOP: results[OWN_STOP],
        **{peer: fastest(results, peer.lower()) for peer in PEERS},
    }


def warm_table(results: dict[str, dict[str, Series]], rounds: int) -> Table:
    table = Table(
        "Milliseconds (iterations) to the first iterate within 1e-4 of the optimum, on one "
        "processor. Helmert has default flags; its analysis and its choice of a start are timed. "
        "Every solver gets the same freshly read problem in a warm process. "
        f"Medians of {rounds * (SOLVES - 1)} solves in {rounds} interleaved "
        "processes.",
        ("File", "Helmert", "Ceres", "Ratio", "GTSAM", "Ratio", OWN_STOP),
    )
    ratios: dict[str, list[float | None]] = {peer: [] for peer in PEERS}
    for name, result in results.items():
        row = [name, with_iterations(result["Helmert"])]
        for peer in PEERS:
            ratios[peer].append(ratio(result[peer].warm, result["Helmert"].warm))
            row += [with_iterations(result[peer]), times(ratios[peer][-1])]
        table.rows.append([*row, with_iterations(result[OWN_STOP])])
    ceres, gtsam = (mean_ratio(ratios[peer]) for peer in PEERS)
    table.rows.append(("Geometric mean", "", "", ceres, "", gtsam, ""))
    return table


def first_solve_table(results: dict[str, dict[str, Series]]) -> Table:
    table = Table(
        "The same for the first solve of each process, which touches its memory for the first "
        "time.",
        ("File", "Helmert", "Ceres", "Ratio", "GTSAM", "Ratio"),
    )
    ratios: dict[str, list[float | None]] = {peer: [] for peer in PEERS}
    for name, result in results.items():
        row = [name, ms(result["Helmert"].first)]
        for peer in PEERS:
            ratios[peer].append(ratio(result[peer].first, result["Helmert"].first))
            row += [ms(result[peer].first), times(ratios[peer][-1])]
        table.rows.append(row)
    ceres, gtsam = (mean_ratio(ratios[peer]) for peer in PEERS)
    table.rows.append(("Geometric mean", "", "", ceres, "", gtsam))
    return table


def chosen(series: Series) -> str:
    if series.failure:
        return NONE
    last = series.runs[-1]
    words = [word for word in last["settings"] if not word.startswith("OPENBLAS")]
    kernel = [f"blas={last['blas_kernel']}"] if "blas_kernel" in last else []
    return f"{last['version']}: `{' '.join(words + kernel)}`"


def measure(solvers: Solvers, plan: Plan) -> Report:
    report = Report("CPU, one thread")
    results = {}
    for name in plan.files or POSE_SET:
        results[name] = compare(solvers, solvers.data.graph(name), plan.rounds)
        report.keep(name, results[name])
    settings = Table("The peers' versions and fastest settings.", ("File", *PEERS))
    for name, result in results.items():
        settings.rows.append((name, *(chosen(result[peer]) for peer in PEERS)))
    report.tables = [warm_table(results, plan.rounds), first_solve_table(results), settings]
    return report
