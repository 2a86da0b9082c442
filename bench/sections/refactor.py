"""Refactoring an unsymmetric matrix and solving: against KLU, and on the card against NVIDIA's."""

from __future__ import annotations

from functools import partial
from pathlib import Path
from statistics import median

from bench.processes import BenchError, Json, note, run
from bench.report import NONE, Report, Table, ms, ratio, times
from bench.sections import Plan
from bench.solvers import Solvers
from bench.timing import Series, interleave, on_one_processor

LARGEST_ERROR = 1e-12
LARGEST_PEER_ERROR = 1e-6
# The fastest of their settings; see the files in bench/refactor.
CARD_PEERS = {"cudss": ("001", "111"), "cusolverRf": ("22", "23")}


def matrices(solvers: Solvers) -> dict[str, Path]:
    folder = solvers.data.optima.parent / "matrices"
    files = [*sorted(folder.glob("unsymmetric/*")), *sorted(folder.glob("sequences/*_01.*"))]
    return {file.name.partition(".")[0]: file for file in files}


def time_one(solvers: Solvers, path: Path, contender: str, device: str, setting: str) -> Json:
    tools = solvers.tools
    layer = {"CUDSS_THREADING_LIB": f"{tools.cudss}/lib/libcudss_mtlayer_gomp.so.0"}
    result = run([tools.build / "refactor_time", path, contender, device, setting], layer).json()
    is_checked = contender == "lu" and "checks=off" not in setting
    if result["backward_error"] > (LARGEST_ERROR if is_checked else LARGEST_PEER_ERROR):
        fault = f"a backward error of {result['backward_error']}"
        if is_checked:
            solvers.own_failures.append(f"{path}: {fault}")
        raise BenchError(fault)
    return result


def seconds(series: Series, *keys: str) -> float | None:
    return None if series.failure else median(sum(r[key] for key in keys) for r in series.runs)


def step(series: Series) -> float | None:
    return seconds(series, "refactor", "solve")


def cell(series: Series) -> str:
    if series.failure:
        return NONE
    refactor, solve, begin = (ms(seconds(series, key)) for key in ("refactor", "solve", "begin"))
    return f"{refactor} + {solve} ({begin})"


CAPTION = (
    "Milliseconds to refactor and to solve, and in brackets for the analysis and the first "
    "factorization. A ratio is the peer's step over"
)


def measure(solvers: Solvers, plan: Plan) -> Report:
    report = Report("Refactorization, CPU")
    table = Table(
        f"{CAPTION} that of lu with and without checks.",
        ("Matrix", "lu", "lu, checks off", "csrrf", "KLU", "Ratio", "Checks off"),
    )
    choices = {
        "lu": ("lu", "cpu", "threads=1"),
        "unchecked": ("lu", "cpu", "threads=1,checks=off"),
        "csrrf": ("csrrf", "cpu", "threads=1"),
        "KLU": ("klu", "cpu", ""),
    }
    for name, path in matrices(solvers).items():
        note(f"{name}: timing refactorizations")
        contenders = {key: partial(time_one, solvers, path, *c) for key, c in choices.items()}
        with on_one_processor():
            results = interleave(contenders, plan.rounds)
        report.keep(name, results)
        ratios = (ratio(step(results["KLU"]), step(results[own])) for own in ("lu", "unchecked"))
        table.rows.append((name, *map(cell, results.values()), *map(times, ratios)))
    report.tables.append(table)
    return report


def measure_card(solvers: Solvers, plan: Plan) -> Report:
    report = Report("Refactorization, GPU")
    if reason := solvers.why_no_device(plan.gpu):
        report.remarks.append(f"Skipped: {reason}")
        return report
    table = Table(
        f"{CAPTION} that of lu.",
        ("Matrix", "lu", "lu, checks off", "cuDSS", "Ratio", "cusolverRf", "Ratio"),
    )
    choices = [("lu", ""), ("lu", "checks=off")]
    choices += [(peer, setting) for peer, settings in CARD_PEERS.items() for setting in settings]
    for name, path in matrices(solvers).items():
        note(f"{name}: timing refactorizations")
        results = interleave(
            {
                f"{c} {s}".strip(): partial(time_one, solvers, path, c, "cuda", s)
                for c, s in choices
            },
            1,
        )
        report.keep(name, results)
        cells = [cell(results["lu"]), cell(results["lu checks=off"])]
        for peer, settings in CARD_PEERS.items():
            tried = (results[f"{peer} {setting}"] for setting in settings)
            best = min(tried, key=lambda series: step(series) or float("inf"))
            cells += [cell(best), times(ratio(step(best), step(results["lu"])))]
        table.rows.append((name, *cells))
    report.tables.append(table)
    return report
