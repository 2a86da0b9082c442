"""What a problem and an incremental solver share: variables, and the arrays of new factors."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._arguments import (
    Ids,
    Reals,
    check_type,
    repeat_rows,
    shaped,
    to_ids,
    to_integers,
    to_reals,
    to_rows,
)
from ._errors import InputError
from ._factor_types import FactorType
from ._groups import VECTOR, Layout, Space, layout_of
from ._handle import Handle

_ASYMMETRY = 5e-6  # what the library too puts down to rounding


def to_information(value: ArrayLike, order: int, count: int | None) -> Reals:
    """As (order, order) for all factors, (n, order, order), or (n, upper triangle)."""
    array = to_reals(value, "information")
    triangle = order * (order + 1) // 2
    if array.ndim == 0:
        return np.diag(np.full(order, array))
    if order == 1 and array.ndim == 1:
        array = array.reshape(-1, 1)
    rows = len(array) if count is None else count
    if array.shape in ((order, order), (rows, order, order), (rows, triangle)):
        return array
    raise InputError(
        f"information has shape {array.shape}; give ({rows}, {order}, {order}), the upper "
        f"triangles as ({rows}, {triangle}), or for all factors ({order}, {order}) or a number"
    )


def is_whole(information: Reals, order: int) -> bool:
    return information.shape[-2:] == (order, order)


def to_triangles(information: Reals, order: int, count: int) -> Reals:
    if not is_whole(information, order):
        return information
    rows, columns = np.triu_indices(order)
    upper, lower = information[..., rows, columns], information[..., columns, rows]
    deviations = np.sqrt(abs(np.diagonal(information, axis1=-2, axis2=-1)))
    noise = 1e-14 * deviations.max(axis=-1, keepdims=True) ** 2
    allowed = _ASYMMETRY * deviations[..., rows] * deviations[..., columns] + noise
    if (abs(upper - lower) > allowed).any():
        raise InputError("information is not symmetric; pass the whole inverse covariance")
    return repeat_rows(np.ascontiguousarray((upper + lower) / 2), count, "information")


class NewFactors(NamedTuple):
    ids: Ids
    measurements: Reals
    information: Reals | None


def to_factors(
    kind: FactorType, ids: ArrayLike, measurements: ArrayLike | None, information: ArrayLike | None
) -> NewFactors:
    check_type(kind, FactorType, "kind")
    size = kind.measurement_size
    if measurements is None and size > 0:
        raise InputError(f"measurements are missing; give (n, {size})")
    named = to_rows(to_integers(ids, "ids"), kind.variable_count, "ids")
    measured = to_reals(() if measurements is None else measurements, "measurements")
    measured = to_rows(measured, size, "measurements")
    count = next((len(rows) for rows in (named, measured) if rows.ndim == 2), 1)
    return NewFactors(
        repeat_rows(named, count, "ids"),
        repeat_rows(measured, count, "measurements"),
        None if information is None else to_information(information, kind.residual_size, count),
    )


class Graph:
    def __init__(self, kind: str) -> None:
        self._handle = Handle(kind)
        self._lock = self._handle.gate.lock
        self._types: dict[FactorType, tuple[int, object]] = {}

    def _number_of(self, kind: FactorType) -> int:
        check_type(kind, FactorType, "kind")
        with self._lock:
            if kind not in self._types:
                self._types[kind] = kind._define(self._handle)
            return self._types[kind][0]

    def _spaces(self, ids: Ids) -> tuple[NDArray[np.int32], NDArray[np.int32]]:
        manifolds, sizes = np.empty((2, ids.size), np.int32)
        self._handle.call("get_spaces", ids.size, ids, manifolds, sizes)
        return manifolds, sizes

    def _common_layout(self, ids: Ids, name: str = "ids") -> Layout:
        manifolds, sizes = self._spaces(ids)
        if ids.size == 0:
            return Layout(VECTOR, (0,))
        others = (manifolds != manifolds[0]) | (sizes != sizes[0])
        if others.any():
            raise InputError(
                f"{name} has variables {ids.flat[0]} and {ids.flat[others.argmax()]}, which are of "
                "different kinds; name one kind at a time"
            )
        return Layout(int(manifolds[0]), (int(sizes[0]),))

    def add_variables(self, space: Space, ids: ArrayLike, values: ArrayLike | None = None) -> None:
        """Adds variables on a group such as SE2, or vectors of a size.

        Ids are any distinct integers from 0 to 2^64 - 1. `values` has a row for each. Without it,
        the start is derived from the factors.
        """
        layout, named = layout_of(space, "space"), to_ids(ids)
        if values is not None:
            shape = (*named.shape, *(layout.shape or (1,)))
            values = shaped(to_reals(values, "values"), shape, "values")
        self._handle.call("add_variables", layout.manifold, layout.size, named.size, named, values)

    def values(self, ids: ArrayLike) -> Reals:
        """A row of numbers for each id. The variables must be of one kind."""
        named = to_ids(ids)
        with self._lock:
            values = np.empty((*named.shape, self._common_layout(named).size))
            self._handle.call("get_values", named.size, named, values)
        return values

    def _set_fixed(self, ids: ArrayLike, fixed: bool) -> None:
        if not isinstance(fixed, bool | np.bool_):
            raise TypeError(f"fixed must be True or False, not a {type(fixed).__name__}")
        named = to_ids(ids)
        self._handle.call("set_fixed", named.size, named, bool(fixed))
