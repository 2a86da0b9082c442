"""Replays, a pose at a time: `solve --incremental` against GTSAM's iSAM2."""

from __future__ import annotations

import math
from functools import partial
from statistics import median

from bench.data import Graph
from bench.peers import BENCH
from bench.processes import BenchError, Command, Json, note, run
from bench.report import NONE, Report, Table, figure, ms, ratio, times
from bench.sections import Plan
from bench.solvers import ONE_THREAD, Solvers
from bench.timing import Contender, Series, Settings, interleave, on_one_processor

FILES = ("M3500", "city10000")
WORLDS = (10_000, 30_000, 100_000)
MARGIN = 1e-3
FLAGS = ("--incremental", "--json", "--quiet")
GTSAM_SETTINGS: dict[str, Settings] = {
    "iSAM2, defaults": ("threshold=0.1", "skip=10", "wildfire=0.001", "partial=false"),
    "iSAM2, sparing": ("threshold=0.3", "skip=100", "wildfire=0.01", "partial=true"),
    "iSAM2, laziest": ("threshold=1", "skip=1000", "wildfire=0.1", "partial=true"),
}


def replay_gtsam(solvers: Solvers, graph: Graph, settings: Settings) -> Json:
    if not graph.planar or graph.has_landmarks:
        raise BenchError("the runner is for planar graphs without landmarks")
    if not solvers.tools.gtsam:
        raise BenchError("GTSAM is not installed here")
    target = graph.optimum * (1 + MARGIN)
    runner: Command = [solvers.tools.gtsam, "-I", BENCH / "gtsam_replay.py", graph.path]
    result = run([*runner, solvers.estimate, f"target={target!r}", *settings], ONE_THREAD).json()
    chi2 = solvers.data.score(graph.path, solvers.estimate)
    if not chi2 <= target:
        raise BenchError(f"wrong answer: chi2 {chi2:.7g}, not {graph.optimum:.7g}")
    return result | {"scored_chi2": chi2, "settings": settings}


def typical(series: Series, key: str) -> float | None:
    if series.failure or key not in series.runs[0]["updates"]:
        return None
    return float(median(result["updates"][key] for result in series.runs))


def compare(solvers: Solvers, graph: Graph, rounds: int) -> dict[str, Series]:
    """GTSAM takes long, so only its fastest settings run more than once."""
    peers: dict[str, Contender] = {
        name: partial(replay_gtsam, solvers, graph, settings)
        for name, settings in GTSAM_SETTINGS.items()
    }
    note(f"{graph.name}: trying iSAM2's settings")
    tried = interleave(peers, 1)
    best = min(tried, key=lambda name: typical(tried[name], "mean_seconds") or math.inf)
    note(f"{graph.name}: timing")
    own = partial(solvers.helmert_process, graph, "--incremental")
    timed = interleave({"Helmert": own, best: peers[best]}, rounds)
    return {"Helmert": timed["Helmert"], **tried, best: timed[best]}


def row_of(graph: Graph, name: str, series: Series, own_mean: float | None) -> list[str]:
    def excess(chi2: float | None) -> str:
        return NONE if chi2 is None else f"{abs(chi2 / graph.optimum - 1):.4%}"

    mean, bare = typical(series, "mean_seconds"), typical(series, "mean_without_reading")
    return [
        graph.name,
        name,
        ms(mean),
        ms(typical(series, "slowest_seconds")),
        ms(typical(series, "closing_seconds") or None),
        excess(typical(series, "chi2_before_closing")),
        excess(None if series.failure else series.runs[-1]["scored_chi2"]),
        NONE if name == "Helmert" else times(ratio(mean, own_mean)),
        times(ratio(bare, own_mean)),
    ]


def memory_row(solvers: Solvers, poses: int, report: Report) -> list[str]:
    note(f"replaying {poses:,} poses")
    world = solvers.data.scratch / "world.g2o"
    run([solvers.tools.helmert, "generate", "manhattan", "--poses", str(poses), "-o", world])
    finished = run([solvers.tools.helmert, "solve", world, *FLAGS])
    result = report.records[f"{poses} poses"] = finished.json()
    entries, updates = result["factor_nonzeros"], result["updates"]
    return [
        f"{poses:,}",
        f"{entries:,}",
        figure(updates["bytes"] / entries),
        figure(finished.peak_bytes / entries),
        ms(updates["mean_seconds"]),
        ms(updates["slowest_seconds"]),
    ]


def measure(solvers: Solvers, plan: Plan) -> Report:
    header = ("File", "Solver", "Mean", "Slowest", "Closing", "Off before", "Off after")
    replays = Table(
        "Milliseconds per update on one processor, with the new pose read after each. The mean "
        "includes the closing updates, and the slowest is of the others. Off is how far chi2 is "
        "from the batch optimum, before and after closing. The second ratio leaves out iSAM2's "
        f"reading, but not Helmert's. Helmert and the fastest iSAM2 have medians of {plan.rounds} "
        "interleaved runs, and the rest one run.",
        (*header, "Ratio", "Without reading"),
    )
    memory = Table(
        "Generated Manhattan worlds. Bytes are per entry of the factor: those of the graph and its "
        "factorization, and the peak of the whole process. Times are in milliseconds.",
        ("Poses", "Entries", "Bytes", "Peak bytes", "Mean", "Slowest"),
    )
    report = Report("Incremental solving", [replays, memory])
    with on_one_processor():
        for graph in map(solvers.data.graph, plan.files or FILES):
            results = compare(solvers, graph, plan.rounds)
            report.keep(graph.name, results)
            own_mean = typical(results["Helmert"], "mean_seconds")
            replays.rows += [row_of(graph, *result, own_mean) for result in results.items()]
        memory.rows = [memory_row(solvers, poses, report) for poses in WORLDS]
    report.remarks += [f"{name}: `{' '.join(words)}`" for name, words in GTSAM_SETTINGS.items()]
    return report
