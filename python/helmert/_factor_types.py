"""Factor types: built in, or made from a formula or by tracing a function."""

import ctypes
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from . import _native
from ._arguments import check_type, to_text
from ._errors import InputError
from ._groups import GROUPS, VECTOR, Layout, Space, layout_of
from ._handle import Handle
from ._trace import Node, scatter, write_formula


class FactorType:
    """What factors compute. It belongs to no problem. See helmert.factors, and helmert.residual."""

    def __init__(self, name: str, sizes: _native.Struct) -> None:
        self._name = name
        self._sizes = sizes

    def __repr__(self) -> str:
        return f"<factor type {self._name}>"

    @property
    def variable_count(self) -> int:
        return int(self._sizes.variable_count)

    @property
    def measurement_size(self) -> int:
        return int(self._sizes.measurement_size)

    @property
    def residual_size(self) -> int:
        return int(self._sizes.residual_size)

    def _define(self, graph: Handle) -> tuple[int, object]:
        """Its number in a problem or an incremental solver, and what must live as long as that."""
        raise NotImplementedError


def describe_type(problem: Handle, number: int) -> _native.Struct:
    sizes = _native.TypeInfo()
    problem.call("describe_type", number, sizes)
    return sizes


BUILT_IN: dict[int, FactorType] = {}


class BuiltIn(FactorType):
    _empty = Handle("problem")

    def __init__(self, name: str, number: int) -> None:
        super().__init__(name, describe_type(self._empty, number))
        self._number = number
        BUILT_IN[number] = self

    def _define(self, graph: Handle) -> tuple[int, object]:
        return self._number, None


class _Formula(FactorType):
    def __init__(self, name: str, text: str) -> None:
        self._text = to_text(text, "text")
        trial = Handle("problem")
        super().__init__(name, describe_type(trial, self._define(trial)[0]))

    def __str__(self) -> str:
        return _native.decode(self._text)

    def _define(self, graph: Handle) -> tuple[int, object]:
        number = ctypes.c_int32()
        graph.call("define_formula", self._text, ctypes.byref(number))
        return number.value, None


def formula(text: str) -> FactorType:
    """A factor type from text in the formula language."""
    check_type(text, str, "text")
    return _Formula("formula", text)


def layouts_of(spaces: Sequence[Space], name: str) -> list[Layout]:
    if not isinstance(spaces, list | tuple):
        raise TypeError(f"{name} must be a list, such as [helmert.SE2, 2]")
    return [layout_of(space, f"{name}[{i}]") for i, space in enumerate(spaces)]


def name_of(function: object) -> str:
    return getattr(function, "__name__", type(function).__name__)


def _flatten(result: Any) -> Iterator[object]:
    if isinstance(result, np.ndarray):
        yield from result.flat
    elif isinstance(result, list | tuple):
        for part in result:
            yield from _flatten(part)
    else:
        yield result


def _trace(function: Callable[..., object], declared: dict[str, list[Layout]]) -> str:
    lines, arguments = [], []
    inputs: dict[str, Node] = {}
    for keyword, layouts in declared.items():
        for i, (manifold, shape) in enumerate(layouts):
            node = inputs[f"{keyword}{i}"] = Node("")
            if manifold == VECTOR:
                kind = str(layouts[i].size)
                arguments.append(scatter(node, (layouts[i].size,)).reshape(shape)[()])
            else:
                kind = GROUPS[manifold].__name__.lower()
                arguments.append(GROUPS[manifold]._of(node))
            lines.append(f"{keyword} {keyword}{i}: {kind}")
    result = function(*arguments)
    if result is None or not (residuals := list(_flatten(result))):
        raise InputError(f"{name_of(function)} returns nothing; return its residuals")
    return "\n".join(lines + write_formula(inputs, residuals))


def residual(
    variables: Sequence[Space], data: Sequence[Space] = ()
) -> Callable[[Callable[..., object]], FactorType]:
    """Makes a factor type of a function of one factor's variables, and then of its data.

    The function runs once, on traced values. It may use NumPy, the groups' methods and `select`.
    Helmert derives it, and runs it on either device. `str` of the type gives its formula.
    """
    declared = {
        "variable": layouts_of(variables, "variables"),
        "data": layouts_of(data, "data"),
    }
    return lambda function: _Formula(name_of(function), _trace(function, declared))
