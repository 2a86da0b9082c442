"""Finds Caspar's fastest settings for a bundle, and times them."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from pathlib import Path

from bench.processes import Json, run
from bench.solvers import combinations
from bench.timing import Settings

Trials = Callable[[Sequence[Settings]], list[Json]]  # one solve for each

TIMED_SOLVES = 5
MOST_ITERATIONS = "max-iterations=200"
ROUNDING = 5e-4  # Caspar stops by its own chi2, which single precision can put this much too low
# The search settles one choice after another, from the first of each.
CHOICES = [
    combinations(order=("camera", "point")),
    combinations(pcg=("5", "3", "10", "20"), damping=("1e-2", "1", "1e-4")),
    combinations(tolerance=("1e-3", "1e-1", "1e-2", "1e-5"), shrink=("0.333", "0.1")),
]


def trials_on(runner: Path, problem: Path) -> Trials:
    """One process makes all the solves of a call, since reading takes longer than solving."""
    return lambda trials: list(run([runner, problem, *map(",".join, trials)]).json()["trials"])


def arrived(result: Json, target: float) -> bool:
    return bool(result["final_chi2"] <= target * (1 + ROUNDING) and result["trace"][-1] <= target)


def search(trials: Trials, target: float) -> Settings:
    """The fastest to the target or, if none gets there, the closest."""

    def rank(result: Json) -> tuple[float, float]:
        # Allocation and copies are the same for all, and only add noise.
        return (0 if arrived(result, target) else result["final_chi2"]), result["loop_seconds"]

    best = [alternatives[0] for alternatives in CHOICES]
    for i, alternatives in enumerate(CHOICES):
        others = sum(best[:i] + best[i + 1 :], (MOST_ITERATIONS, f"target={target!r}"))
        results = trials([(*others, *alternative) for alternative in alternatives])
        best[i] = min(zip(alternatives, results, strict=True), key=lambda pair: rank(pair[1]))[0]
    return sum(best, ())


def time_caspar(trials: Trials, target: float) -> Json:
    """A solve to its own stop, with the fastest of the solves to the target as `arrival`."""
    settings = search(trials, target)
    to_target = (*settings, MOST_ITERATIONS, f"target={target!r}")
    whole, *timed = trials([(*settings, MOST_ITERATIONS), *[to_target] * TIMED_SOLVES])
    arrivals = [result for result in timed if arrived(result, target)]
    arrival = min(arrivals, key=lambda result: result["seconds"], default=None)
    return whole | {"settings": settings, "target": target, "arrival": arrival, "timed": timed}
