"""A graph that grows and shrinks, and its estimate."""

import ctypes
from collections.abc import Callable
from dataclasses import dataclass

from numpy.typing import ArrayLike

from . import _native
from ._arguments import check_callable, check_type, to_ids, to_integers, to_text
from ._factor_types import FactorType
from ._graph import Graph, to_factors, to_triangles
from ._handle import together
from ._options import SOLVE, Option, Options
from ._problem import Problem


@dataclass(frozen=True, kw_only=True)
class IncrementalInfo:
    """The graph as of the last update, and sums over all updates, as in hlm_incremental_info."""

    variables: int
    factors: int
    priors: int
    unknowns: int
    held_poses: int
    factor_nonzeros: int
    bytes: int
    updates: int
    iterations: int
    eliminated_variables: int
    relinearized_variables: int
    factor_flops: float


@dataclass(frozen=True, kw_only=True)
class ReplaySummary:
    """What a replay did, as in hlm_replay_summary."""

    converged: bool
    termination: str
    device_name: str
    initial_chi2: float
    chi2_before_closing: float
    final_chi2: float
    final_cost: float
    seconds: float
    update_seconds: float
    slowest_update_seconds: float
    closing_seconds: float


class Incremental(Graph):
    """Solves on the CPU as the graph changes. Changes are only noted, until an update makes them.
    One that fails drops them, and leaves all as it was."""

    def __init__(self) -> None:
        super().__init__("incremental")

    def add_factors(
        self,
        kind: FactorType,
        ids: ArrayLike,
        measurements: ArrayLike | None = None,
        information: ArrayLike | None = None,
        *,
        loss: str | None = None,
    ) -> range:
        """As Problem.add_factors, but the numbers count the factors of all types."""
        named, measured, weights = to_factors(kind, ids, measurements, information)
        if weights is not None:
            weights = to_triangles(weights, kind.residual_size, len(named))
        first = ctypes.c_int64()
        rest = weights, None if loss is None else to_text(loss, "loss"), ctypes.byref(first)
        self._handle.call("add_factors", self._number_of(kind), len(named), named, measured, *rest)
        return range(first.value, first.value + len(named))

    def remove_factors(self, numbers: ArrayLike) -> None:
        chosen = to_integers(numbers, "numbers", 2**63 - 1).copy()
        self._handle.call("remove_factors", chosen.size, chosen)

    def set_fixed(self, ids: ArrayLike, fixed: bool = True) -> None:
        """Holds variables at their estimates, or releases them."""
        self._set_fixed(ids, fixed)

    def marginalize(self, ids: ArrayLike) -> None:
        """Replaces variables and their factors with a prior on their neighbours."""
        named = to_ids(ids)
        self._handle.call("marginalize", named.size, named)

    def discard(self) -> None:
        """Drops the changes noted since the last update."""
        self._handle.call("discard")

    def update(self, **options: Option) -> bool:
        """Makes the noted changes. False if it stopped at a limit; the next goes on from there."""
        return self._handle.call("update", Options(SOLVE, options))

    def converge(self, **options: Option) -> bool:
        """An update that goes on to relinearize everything, as a batch solve would."""
        return self._handle.call("converge", Options(SOLVE, options))

    def chi2(self) -> float:
        self._handle.call("score", ctypes.byref(chi2 := ctypes.c_double()), None)
        return chi2.value

    def cost(self) -> float:
        """What is minimised: chi2 with the robust losses."""
        self._handle.call("score", None, ctypes.byref(cost := ctypes.c_double()))
        return cost.value

    def info(self) -> IncrementalInfo:
        self._handle.call("describe", info := _native.IncrementalInfo())
        return _native.to_record(IncrementalInfo, info)

    def replay(
        self,
        problem: Problem,
        *,
        on_update: Callable[[int, int], bool | None] | None = None,
        **options: Option,
    ) -> ReplaySummary:
        """Feeds a problem to this empty solver, a pose per update, and leaves the estimate in the
        problem. `on_update` is told the updates done and their total, and returns True to stop."""
        check_type(problem, Problem, "problem")
        check_callable(on_update, "on_update")
        handle, other, summary = self._handle, problem._handle, _native.ReplaySummary()
        callback = _native.ReplayCallback(handle.gate.guard(on_update or (lambda *_: False)))
        arguments = other.pointer, Options(SOLVE, options), callback, None, summary
        with together(handle, other):
            converged = handle.call("replay", *arguments, calls_back=True)
            problem._last_options = options
            other.gate.warn()
        return _native.to_record(ReplaySummary, summary, converged=converged)
