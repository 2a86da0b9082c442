"""Repeated, interleaved runs, and the search for a peer's best settings."""

from __future__ import annotations

import math
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from statistics import median

from bench.processes import BenchError, Json

Settings = tuple[str, ...]  # NAME=VALUE
Contender = Callable[[], Json]  # makes one run


@dataclass
class Series:
    """One contender's runs. Each is a new process, with one or more `solves` of a fresh problem."""

    runs: list[Json] = field(default_factory=list)
    failure: str = ""  # why there is no time

    @property
    def first(self) -> float | None:
        """The median time of a process's first solve."""
        return None if self.failure else median(run["solves"][0]["seconds"] for run in self.runs)

    @property
    def warm_solves(self) -> list[Json]:
        return [solve for run in self.runs for solve in run["solves"][1:]]

    @property
    def warm(self) -> float | None:
        """The median time of the solves after a process's first."""
        return None if self.failure else median(solve["seconds"] for solve in self.warm_solves)

    def fact(self, key: str) -> object:
        return None if self.failure else self.runs[-1][key]


def interleave(contenders: Mapping[str, Contender], rounds: int) -> dict[str, Series]:
    """Runs the contenders in turn, so that a slow spell of the machine falls on all of them."""
    results = {name: Series() for name in contenders}
    order = list(contenders)
    for _ in range(rounds):
        for name in order:
            if not results[name].failure:
                try:
                    results[name].runs.append(contenders[name]())
                except BenchError as error:
                    results[name] = Series(failure=str(error))
        order.reverse()
    return results


def fastest(results: Mapping[str, Series], peer: str) -> Series:
    """The best of the contenders whose names begin with `peer`."""
    candidates = [series for name, series in results.items() if name.startswith(peer)]
    return min(candidates, key=lambda series: series.warm or float("inf"))


def tune(
    trial: Callable[[Settings], Json], choices: Sequence[Sequence[Settings]]
) -> list[Settings]:
    """Settles one choice after another, from the first of each. Returns a few finalists.

    Times are noisy, so the two leaders of each choice run twice, and the two fastest settings both
    go on to the repeated runs. Iterations are not noisy. The first choice is the one that sets
    them, and its alternative with the fewest goes on too. If no setting reaches the optimum, the
    repeated runs say why.
    """
    times: dict[tuple[Settings, ...], float] = {}
    iterations: dict[tuple[Settings, ...], float] = {}

    def measure(candidate: tuple[Settings, ...]) -> None:
        try:
            result = trial(sum(candidate, ()))
        except BenchError:
            times[candidate] = iterations[candidate] = math.inf
            return
        seconds = (solve["seconds"] for solve in result["solves"])
        times[candidate] = min(times.get(candidate, math.inf), *seconds)
        iterations[candidate] = result["iterations"]

    best = tuple(alternatives[0] for alternatives in choices)
    most_direct = best[0]
    for i, alternatives in enumerate(choices):
        candidates = [(*best[:i], alternative, *best[i + 1 :]) for alternative in alternatives]
        for candidate in candidates:
            if candidate not in times:
                measure(candidate)
        for candidate in sorted(candidates, key=times.__getitem__)[:2]:
            measure(candidate)
        if i == 0:
            most_direct = min(candidates, key=lambda c: (iterations[c], times[c]))[0]
        best = min(times, key=times.__getitem__)
    finalists = [*sorted(times, key=times.__getitem__)[:2], (most_direct, *best[1:])]
    return [sum(candidate, ()) for candidate in dict.fromkeys(finalists)]


@contextmanager
def on_one_processor() -> Iterator[None]:
    """Confines the programs started meanwhile, so that no library's hidden threads can help."""
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {max(allowed)})
    try:
        yield
    finally:
        os.sched_setaffinity(0, allowed)
