"""False loop closures: `--loss gnc` against GTSAM's GncOptimizer."""

from __future__ import annotations

import signal
from dataclasses import asdict, dataclass
from statistics import mean, median

from bench.data import Graph
from bench.false_closures import Spoiled, spoil
from bench.peers import BENCH
from bench.processes import Command, note, run
from bench.report import NONE, Report, Table, ms, times
from bench.sections import Plan
from bench.solvers import ONE_THREAD, Solvers
from bench.timing import on_one_processor

FILES = ("intel", "manhattanOlson3500", "sphere2500")
SHARES = (0.1, 1 / 3, 0.5)
PATIENCE = 20  # GTSAM is stopped after this many of Helmert's times
LEAST_RIGHT, MOST_CHI2 = 0.99, 1.35


@dataclass(frozen=True)
class Outcome:
    seconds: float
    false_rejected: float  # shares of the closures of that kind
    true_kept: float


def judge(spoiled: Spoiled, seconds: float, rejected: list[int]) -> Outcome:
    false = sum(edge in spoiled.false_edges for edge in rejected)
    lost = len(rejected) - false
    return Outcome(seconds, false / len(spoiled.false_edges), 1 - lost / spoiled.true_closures)


def run_helmert(solvers: Solvers, graph: Graph, spoiled: Spoiled) -> tuple[Outcome, float]:
    """Also returns chi2 on the true edges, over their optimum."""
    command: Command = [solvers.tools.helmert, "solve", spoiled.path, "-o", solvers.estimate]
    flags = ("--loss", "gnc", "--device", "cpu", "--threads", "1", "--json", "--quiet")
    result = run([*command, *flags]).json()
    rejected = [edge["line"] - spoiled.first_edge_line for edge in result["rejected"]]
    chi2 = solvers.data.score(graph.path, solvers.estimate)
    return judge(spoiled, result["seconds"]["solve"], rejected), chi2 / graph.optimum


def run_gtsam(solvers: Solvers, graph: Graph, spoiled: Spoiled, limit: float) -> Outcome | None:
    """The faster of its two inner methods, of those that end in time without an error."""
    best = None
    for method in ("gn", "lm"):
        runner: Command = [str(solvers.tools.gtsam), "-I", BENCH / "gtsam_gnc.py", spoiled.path]
        words = ("2" if graph.planar else "3", method, str(best.seconds if best else limit))
        # Gauss-Newton raises an error on a system that it finds ill-conditioned.
        statuses = (0, -signal.SIGALRM, *([1] if method == "gn" else []))
        finished = run([*runner, *words], ONE_THREAD, statuses)
        if finished.status == 0:
            best = judge(spoiled, **finished.json())
    return best


def pooled(outcomes: list[Outcome]) -> Outcome:
    return Outcome(
        median(outcome.seconds for outcome in outcomes),
        mean(outcome.false_rejected for outcome in outcomes),
        mean(outcome.true_kept for outcome in outcomes),
    )


def verdicts(outcome: Outcome) -> str:
    return f"{outcome.false_rejected:.1%} / {outcome.true_kept:.1%}"


def measure_case(solvers: Solvers, graph: Graph, share: float, seeds: int, report: Report) -> None:
    subject = f"{graph.name}, {share:.0%} false"
    note(subject)
    runs = []
    for seed in range(seeds, 0, -1):
        spoiled = spoil(graph, share, seed, solvers.data.scratch / "spoiled.g2o")
        runs.append(run_helmert(solvers, graph, spoiled))
    outcomes = [outcome for outcome, _ in runs]
    own, chi2 = pooled(outcomes), max(chi2 for _, chi2 in runs)
    if chi2 > MOST_CHI2 or min(own.false_rejected, own.true_kept) < LEAST_RIGHT:
        solvers.own_failures.append(f"{subject}: {verdicts(own)}, chi2 {times(chi2)}")
    seconds, peer, compared = own.seconds, None, [NONE] * 3
    if solvers.tools.gtsam:
        peer = run_gtsam(solvers, graph, spoiled, PATIENCE * seconds)
        compared = [NONE, f"over {ms(PATIENCE * seconds)}", f"over {PATIENCE}x"]
    if peer:
        compared = [verdicts(peer), ms(peer.seconds), times(peer.seconds / seconds)]
    row = (graph.name, f"{share:.0%}", verdicts(own), times(chi2), ms(seconds), *compared)
    report.tables[0].rows.append(row)
    report.records[subject] = {
        "Helmert": list(map(asdict, outcomes)),
        "GTSAM": peer and asdict(peer),
    }


def measure(solvers: Solvers, plan: Plan) -> Report:
    table = Table(
        "One thread. Verdicts are the false closures rejected and the true ones kept. chi2 is that "
        f"of the true edges, over their optimum. Helmert's verdicts are of {plan.rounds} seeds "
        "together, with the worst chi2 and the median time; GTSAM has the first seed.",
        ("File", "False", "Verdicts", "chi2", "ms", "GTSAM's verdicts", "ms", "Ratio"),
    )
    report = Report("False loop closures", [table])
    with on_one_processor():
        for name in plan.files or FILES:
            for share in SHARES:
                measure_case(solvers, solvers.data.graph(name), share, plan.rounds, report)
    return report
