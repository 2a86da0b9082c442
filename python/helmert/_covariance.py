"""How far to trust an estimate."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from . import _native
from ._arguments import (
    Ids,
    Path,
    Reals,
    check_type,
    shaped,
    to_choice,
    to_ids,
    to_integer,
    to_text,
)
from ._errors import InputError
from ._handle import Handle
from ._libraries import HOST
from ._options import SOLVE, Option, Options
from ._problem import Problem


@dataclass(frozen=True, kw_only=True, eq=False)
class CovarianceSummary:
    """`gauge` says what the covariance is relative to. `undetermined` and `weak` list ids."""

    device: str
    gauge: str
    undetermined: Ids
    weak: Ids
    rounding: float
    seconds: float


@dataclass(frozen=True, kw_only=True, eq=False)
class Diagnosis:
    """`directions` has a step per row: the undetermined ones, or else the weak one, if any."""

    undetermined: int
    directions: Reals
    dilution: float
    text: str


def _to_pairs(ids: ArrayLike, other_ids: ArrayLike | None) -> tuple[Ids, Ids]:
    named = to_ids(ids)
    if other_ids is None:
        return named, named
    return named, shaped(to_ids(other_ids, "other_ids"), named.shape, "other_ids")


class Covariance:
    """The covariance of the variables' steps, at the problem's present values.

    `frame` is "world" or "body". Options, such as the loss, are those of the last solve or
    replay unless given. It lasts until variables or factors are added, fixed or released.
    """

    def __init__(self, problem: Problem, *, frame: str = "world", **options: Option) -> None:
        check_type(problem, Problem, "problem")
        axes = to_choice(frame, {"world": 0, "body": 1}, "frame")
        self._problem = problem
        with problem._lock:
            self._handle = Handle("covariance", parent=problem._handle)
            # Never empty: without options, the library takes those of the solver's last call.
            settings = Options(SOLVE, {"loss": None, **problem._last_options, **options})
            self._handle.call("compute", problem._solver.pointer, axes, settings)

    def summary(self) -> CovarianceSummary:
        self._handle.call("get_summary", found := _native.CovarianceSummary())
        undetermined = HOST.view(found.undetermined, (found.undetermined_count,), "uint64").copy()
        weak = HOST.view(found.weak, (found.weak_count,), "uint64").copy()
        return _native.to_record(CovarianceSummary, found, undetermined=undetermined, weak=weak)

    def blocks(
        self, ids: ArrayLike, other_ids: ArrayLike | None = None, *, determined: bool = False
    ) -> Reals:
        """The marginal of each id, or its covariance with the other id in the same place.

        An undetermined component has an infinite variance. With `determined`, such directions are
        projected out instead.
        """
        named, others = _to_pairs(ids, other_ids)
        rows = self._problem._common_layout(named).steps
        columns = self._problem._common_layout(others, "other_ids").steps
        blocks = np.empty((*named.shape, rows, columns))
        self._handle.call("get", bool(determined), named.size, named, others, blocks)
        return blocks

    def diagnose(self, id: int) -> Diagnosis:
        with self._problem._lock:
            self._handle.call("diagnose", to_integer(id, "id"), found := _native.Diagnosis())
            directions = HOST.view(found.directions, (found.direction_count, found.step_size))
            return _native.to_record(Diagnosis, found, directions=directions.copy())

    def write(
        self, path: Path, ids: ArrayLike | None = None, other_ids: ArrayLike | None = None
    ) -> None:
        """Writes those blocks as CSV, or without ids all marginals."""
        if ids is None and other_ids is not None:
            raise InputError("other_ids needs ids; give both")
        named, others = _to_pairs(self._problem.ids() if ids is None else ids, other_ids)
        self._handle.call("write", to_text(path, "path"), named.size, named, others)
