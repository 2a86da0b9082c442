"""Problems: their variables and factors."""

import ctypes
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _native
from ._arguments import (
    MOST_INT32,
    Ids,
    Reals,
    check_type,
    repeat_rows,
    shaped,
    to_ids,
    to_integers,
    to_real,
    to_reals,
    to_rows,
    to_text,
)
from ._errors import InputError
from ._factor_types import BUILT_IN, FactorType, describe_type
from ._graph import Graph, is_whole, to_factors, to_information, to_triangles
from ._groups import Space, layout_of
from ._handle import Handle
from ._options import SOLVE, Option, Options


@dataclass(frozen=True, kw_only=True)
class ProblemInfo:
    """Counts, and chi2 at the start that init="file" gives."""

    variables: int
    poses: int
    fixed_variables: int
    unused_variables: int
    factors: int
    components: int
    chi2: float
    observations: int
    observations_behind: int


@dataclass(frozen=True, kw_only=True, eq=False)
class Factors:
    """The factors of one type, a row each. `lines` are those in a pose graph's file, or 0."""

    ids: Ids
    measurements: Reals
    information: Reals
    lines: NDArray[np.int64]


@dataclass(frozen=True, kw_only=True, eq=False)
class Scores:
    """Per factor, its chi2, and the slope of its loss: 1 without one, and 0 if gnc rejected it."""

    chi2: Reals
    weights: Reals


class Problem(Graph):
    """Variables and factors, and after a solve the estimate. Arrays are copied on the way in."""

    def __init__(self) -> None:
        super().__init__("problem")
        receiver = _native.collect_warning, id(self._handle.gate.warnings)
        _native.invoke("problem_on_warning", self._handle.pointer, *receiver)
        self._solver = Handle("solver", parent=self._handle)
        self._last_options: dict[str, Option] = {}
        self._has_order = False

    def __repr__(self) -> str:
        return "<Problem with {} variables and {} factors>".format(*self._counts())

    def _counts(self) -> tuple[int, int]:
        variables, factors = ctypes.c_int64(), ctypes.c_int64()
        with self._lock:  # this much is safe in a callback too, where a debugger may ask
            pointers = ctypes.byref(variables), ctypes.byref(factors)
            _native.invoke("problem_count", self._handle.pointer, *pointers)
        return variables.value, factors.value

    def info(self) -> ProblemInfo:
        self._handle.call("describe", info := _native.ProblemInfo())
        return _native.to_record(ProblemInfo, info)

    def ids(self, space: Space | None = None) -> Ids:
        """The ids of all variables, or of those of one kind, in the order of their addition."""
        with self._lock:
            ids = np.empty(self._counts()[0], np.uint64)
            self._handle.call("get_ids", ids.size, ids)
        if space is None:
            return ids
        wanted, (manifolds, sizes) = layout_of(space, "space"), self._spaces(ids)
        return ids.compress((manifolds == wanted.manifold) & (sizes == wanted.size))

    def set_values(self, ids: ArrayLike, values: ArrayLike) -> None:
        """Takes a row for each id. The variables must be of one kind."""
        named, given = to_ids(ids), to_reals(values, "values")
        given = shaped(given, (*named.shape, self._common_layout(named).size), "values")
        self._handle.call("set_values", named.size, named, given)

    def set_fixed(
        self, ids: ArrayLike, fixed: bool = True, *, components: ArrayLike | None = None
    ) -> None:
        """Holds variables at their values, or releases them. Of vectors, `components` chooses
        single numbers, the same for each id."""
        if components is None:
            self._set_fixed(ids, fixed)
            return
        self._set_fixed((), fixed)
        named, chosen = to_ids(ids), to_integers(components, "components", MOST_INT32)
        pairs = np.repeat(named, chosen.size), np.tile(chosen.astype(np.int32).ravel(), named.size)
        self._handle.call("set_fixed_components", pairs[0].size, *pairs, bool(fixed))

    def add_factors(
        self,
        kind: FactorType,
        ids: ArrayLike,
        measurements: ArrayLike | None = None,
        information: ArrayLike | None = None,
        *,
        loss: str | None = None,
    ) -> range:
        """Adds factors, and returns their numbers among those of their type.

        `ids` and `measurements` have a row for each, or one row for all. `information` is the
        inverse covariance, and the identity unless given. `loss` is as for the option.
        """
        named, measured, weights = to_factors(kind, ids, measurements, information)
        with self._lock:
            number, count = self._number_of(kind), len(named)
            first = describe_type(self._handle, number).factors
            if loss is not None:  # refuses a bad one before anything is added
                self._handle.call("set_loss", number, first, 0, to_text(loss, "loss"))
            arguments = number, count, named, measured
            if weights is not None and is_whole(weights, kind.residual_size):
                matrices = count if weights.ndim == 3 else 1
                self._handle.call("add_factors_whole", *arguments, matrices, weights)
            else:
                self._handle.call("add_factors", *arguments, weights)
            if loss is not None:
                self._handle.call("set_loss", number, first, count, to_text(loss, "loss"))
        return range(first, first + count)

    def _runs(self, kind: FactorType, numbers: ArrayLike) -> list[tuple[int, int]]:
        """The first number and the length of each run of consecutive numbers."""
        chosen = to_integers(numbers, "numbers", MOST_INT32).astype(np.int64).ravel()
        count = describe_type(self._handle, self._number_of(kind)).factors
        if (chosen >= count).any():
            raise InputError(f"numbers holds {chosen.max()}; the type has {count} factors, from 0")
        starts = np.flatnonzero(np.diff(chosen, prepend=-2) != 1)
        lengths = np.diff(starts, append=chosen.size)
        return list(zip(chosen[starts].tolist(), lengths.tolist(), strict=True))

    def set_loss(self, kind: FactorType, numbers: ArrayLike, loss: str) -> None:
        """Gives factors a loss of their own, written as for the option."""
        with self._lock:
            for run in self._runs(kind, numbers):
                self._handle.call("set_loss", self._number_of(kind), *run, to_text(loss, "loss"))

    def set_factors(
        self,
        kind: FactorType,
        numbers: ArrayLike,
        measurements: ArrayLike | None = None,
        information: ArrayLike | None = None,
    ) -> None:
        """Replaces what is given, in a range of factors. The next solve keeps its plan."""
        (first, count), *others = self._runs(kind, numbers) or [(0, 0)]
        if others:
            raise InputError("numbers are not consecutive; give one range at a time")
        if measurements is not None:
            given = to_reals(measurements, "measurements")
            given = to_rows(given, kind.measurement_size, "measurements")
            measurements = repeat_rows(given, count, "measurements")
        if information is not None:
            order = kind.residual_size
            information = to_triangles(to_information(information, order, count), order, count)
        number = self._number_of(kind)
        self._handle.call("set_factors", number, first, count, measurements, information)

    def _ranges(self) -> dict[FactorType, slice]:
        """Where each type's factors lie among all."""
        known = BUILT_IN | {number: kind for kind, (number, _) in self._types.items()}
        ranges, first = {}, 0
        while first < self._counts()[1]:
            self._handle.call("find_factor", first, ctypes.byref(number := ctypes.c_int32()), None)
            count = describe_type(self._handle, number.value).factors
            ranges[known[number.value]] = slice(first, first := first + count)
        return ranges

    def factor_types(self) -> list[FactorType]:
        """The types that have factors."""
        with self._lock:
            return list(self._ranges())

    def factors(self, kind: FactorType) -> Factors:
        """A copy of all factors of a type, with whole information matrices."""
        check_type(kind, FactorType, "kind")
        rows, columns = np.triu_indices(kind.residual_size)
        with self._lock:
            where = self._ranges().get(kind, slice(0, 0))
            count = where.stop - where.start
            ids = np.empty((count, kind.variable_count), np.uint64)
            measurements = np.empty((count, kind.measurement_size))
            triangles, lines = np.empty((count, rows.size)), np.empty(count, np.int64)
            if count > 0:
                arrays = ids, measurements, triangles, lines
                self._handle.call("get_factors", self._number_of(kind), 0, count, *arrays)
        information = np.empty((count, kind.residual_size, kind.residual_size))
        information[:, rows, columns] = information[:, columns, rows] = triangles
        return Factors(ids=ids, measurements=measurements, information=information, lines=lines)

    def scores(self, kind: FactorType | None = None) -> Scores:
        """Scores the factors of one type, or all in the order of `factor_types`."""
        with self._lock:
            where = slice(None)
            if kind is not None:
                check_type(kind, FactorType, "kind")
                where = self._ranges().get(kind, slice(0, 0))
            chi2, weights = np.empty((2, self._counts()[1]))
            self._handle.call("score_factors", chi2.size, chi2, weights)
        return Scores(chi2=chi2[where], weights=weights[where])

    def check_jacobians(self, kind: FactorType, tolerance: float = 1e-6, **options: Option) -> None:
        """Compares a type's Jacobians with central differences, at the problem's values. A
        NumericalError names the entry that is furthest off."""
        arguments = to_real(tolerance, "tolerance"), Options(SOLVE, options), None
        self._handle.call("check_jacobians", self._number_of(kind), *arguments)
