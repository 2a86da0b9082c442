"""Helmert on a card, against cuDSS on the same normal equations."""

from __future__ import annotations

import json
import os
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from statistics import median

from bench.data import POSE_SET, Graph
from bench.processes import BenchError, Json, note, run
from bench.report import NONE, Report, Table, mean_ratio, ms, ratio, times, with_iterations
from bench.sections import Plan
from bench.solvers import Solvers, first_within_tolerance
from bench.timing import Contender, Series, interleave

# Gauss-Newton does not reach this file's optimum from the file's values.
NEEDS_A_START = "torus3D"
SOLVES = 10
WORST_RESIDUAL = 1e-6
OWN_STOP, TO_TOLERANCE, PROCESS = "Helmert", "Helmert to 1e-4", "Helmert's process"
STEP, GAUSS_NEWTON = "Helmert's factorization", "Gauss-Newton's iterations"


@dataclass
class Result:
    graph: Graph
    series: dict[str, Series]
    cudss: list[Json] = field(default_factory=list)  # the trials with a right answer

    def cudss_loop(self, to_tolerance: bool) -> tuple[float | None, str]:
        """Seconds with the best settings, and as a cell with its iterations."""
        if not self.cudss or self.series[GAUSS_NEWTON].failure:
            return None, NONE
        path = self.series[GAUSS_NEWTON].runs[0]
        steps = first_within_tolerance(self.graph, path) if to_tolerance else path["iterations"]
        seconds = min(trial["analysis"] + steps * step_time(trial) for trial in self.cudss)
        return seconds, f"{ms(seconds)} ({steps})"


def step_time(trial: Json) -> float:
    return float(trial["refactor"] + trial["solve"])


def factor_once(solvers: Solvers, graph: Graph, device: str) -> Json:
    """Also leaves the normal equations beside the graph, for cuDSS."""
    runner = solvers.tools.build / "factor_time"
    try:
        result = run([runner, graph.path, device, graph.path.with_suffix("")]).json()
        if not result["residual"] <= WORST_RESIDUAL:
            raise BenchError(f"wrong answer: residual {result['residual']:.2g}")
    except BenchError as error:
        solvers.own_failures.append(f"{graph.name}: {error}")
        raise
    return result | {"solves": [{"seconds": result["seconds"]}]}


def measure_helmert(solvers: Solvers, graph: Graph, device: str) -> Result:
    """One process for each figure: starting a card takes far longer than these solves."""
    settings = (f"device={device}",)
    start = "init=chordal" if graph.name == NEEDS_A_START else "init=file"
    series = interleave({OWN_STOP: partial(solvers.helmert, graph, settings, SOLVES)}, 1)
    full_run = next(iter(series[OWN_STOP].runs), None)
    others: dict[str, Contender] = {
        TO_TOLERANCE: solvers.helmert_to_tolerance(graph, settings, SOLVES, full_run),
        PROCESS: partial(solvers.helmert_process, graph, "--device", device),
        STEP: partial(factor_once, solvers, graph, device),
        GAUSS_NEWTON: partial(solvers.helmert, graph, ("device=cpu", "method=gn", start), 1),
    }
    return Result(graph, series | interleave(others, 1))


def measure_cudss(solvers: Solvers, results: Sequence[Result], report: Report) -> None:
    runner, prefix = solvers.tools.build / "cudss_time", solvers.tools.cudss
    results = [result for result in results if result.graph.path.with_suffix(".mtx").exists()]
    if not prefix or not runner.exists() or not results:
        report.remarks.append("cuDSS is not timed: it, its runner or the matrices are missing.")
        return
    note("cuDSS")
    search = os.pathsep.join(filter(None, (str(prefix / "lib"), os.getenv("LD_LIBRARY_PATH"))))
    stems = [result.graph.path.with_suffix("") for result in results]
    layer = prefix / "lib/libcudss_mtlayer_gomp.so.0"
    finished = run([runner, layer, *stems], {"LD_LIBRARY_PATH": search}, statuses=None)
    if finished.status or finished.complaint:
        report.remarks.append(
            f"Not all of cuDSS's settings ran (status {finished.status}): {finished.complaint}."
        )
    for trial in map(json.loads, finished.output.splitlines()):
        result = results[trial.pop("system")]
        report.records[result.graph.name].setdefault("cuDSS", []).append(trial)
        if trial["residual"] <= WORST_RESIDUAL:
            result.cudss.append(trial)
        else:
            report.remarks.append(
                f"{result.graph.name}, cuDSS with {settings_of(trial)}: not timed; "
                f"wrong answer: residual {trial['residual']:.2g}."
            )


def settings_of(trial: Json) -> str:
    return f"`{' '.join(trial['settings'])}`" if trial["settings"] else "defaults"


def solve_table(results: Sequence[Result], card: str) -> Table:
    table = Table(
        f"{card}, double precision. Milliseconds (iterations) with default flags, for a fresh "
        f"problem and solver in a warm process, as the median of {SOLVES - 1}. cuDSS's loop is its "
        "threaded analysis plus a refactorization and solve for each Gauss-Newton iteration from "
        "the file's values, at its best settings, with no linearization or transfers. For "
        f"{NEEDS_A_START} it gets a chordal start for free, and the means leave that file out. The "
        "whole process is one run of `helmert solve`, with starting the card, reading and writing.",
        (
            *("File", "Helmert to 1e-4", "cuDSS's loop to 1e-4", "Ratio"),
            *("Helmert to its stop", "cuDSS's loop to the stop", "Ratio", "Whole process"),
        ),
    )
    ratios: dict[str, list[float | None]] = {TO_TOLERANCE: [], OWN_STOP: []}
    for result in results:
        row = [result.graph.name]
        for name, column in ratios.items():
            loop, cell = result.cudss_loop(name == TO_TOLERANCE)
            lead = ratio(loop, result.series[name].warm)
            row += [with_iterations(result.series[name]), cell, times(lead)]
            if result.graph.name != NEEDS_A_START:
                column.append(lead)
        table.rows.append([*row, ms(result.series[PROCESS].first)])
    early, late = map(mean_ratio, ratios.values())
    table.rows.append(("Geometric mean", "", "", early, "", "", late, ""))
    return table


def stage_table(results: Sequence[Result]) -> Table:
    solves = {result.graph.name: result.series[OWN_STOP].warm_solves for result in results}
    names = list({name: 0 for runs in solves.values() for one in runs for name in one["stages"]})
    table = Table("Helmert's stages, to its own stop, in milliseconds.", ("File", *names))
    for file, runs in solves.items():
        if runs:
            medians = (median(one["stages"].get(name, 0) for one in runs) for name in names)
            table.rows.append((file, *map(ms, medians)))
    return table


def step_table(results: Sequence[Result]) -> Table:
    table = Table(
        "One factorization and solve of the normal equations at the file's start, in milliseconds. "
        "cuDSS has the settings that make this step fastest, whatever their analysis costs.",
        (
            *("File", "Unknowns", "Helmert", "cuDSS", "Ratio"),
            *("cuDSS: refactor", "solve", "analysis", "settings"),
        ),
    )
    for result in results:
        own = result.series[STEP]
        row = [result.graph.name, NONE if own.failure else f"{own.fact('unknowns'):,}"]
        row.append(ms(own.first))
        if best := min(result.cudss, key=step_time, default=None):
            row += [ms(step_time(best)), times(ratio(step_time(best), own.first))]
            row += [
                *(ms(best[key]) for key in ("refactor", "solve", "analysis")),
                settings_of(best),
            ]
        table.rows.append(row + [NONE] * (len(table.header) - len(row)))
    return table


def measure(solvers: Solvers, plan: Plan) -> Report:
    report = Report("GPU")
    if why := solvers.why_no_device(plan.gpu):
        report.remarks.append(f"Skipped: {why}.")
        return report
    results = []
    for name in plan.files or (*POSE_SET, NEEDS_A_START):
        note(f"{name} on {plan.gpu}")
        results.append(measure_helmert(solvers, solvers.data.graph(name), plan.gpu))
        report.keep(name, results[-1].series)
    measure_cudss(solvers, results, report)
    cards = (result.series[OWN_STOP].fact("device_name") for result in results)
    card = str(next(filter(None, cards), plan.gpu))
    report.tables = [solve_table(results, card), stage_table(results), step_table(results)]
    return report
