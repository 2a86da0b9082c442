"""Traced numbers, which record what is done to them as text of the formula language.

NumPy does the indexing and broadcasting, on arrays of objects. What it would do by comparing or
converting numbers is caught on the way, by `__array_ufunc__` and `__array_function__`."""

import functools
import math
import numbers
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NoReturn

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin
from numpy.typing import NDArray

from ._errors import InputError

_SAME_NAME = "sqrt exp expm1 log log1p sin cos tan sinh cosh tanh erf floor"
_UFUNCS = {name: name + "({0})" for name in _SAME_NAME.split()} | {
    "add": "{0} + {1}",
    "subtract": "{0} - {1}",
    "multiply": "{0} * {1}",
    "divide": "{0} / {1}",
    "floor_divide": "floor({0} / {1})",
    "remainder": "{0} - {1} * floor({0} / {1})",
    "power": "{0} ^ {1}",
    "float_power": "{0} ^ {1}",
    "negative": "-{0}",
    "positive": "{0}",
    "conjugate": "{0}",
    "absolute": "abs({0})",
    "fabs": "abs({0})",
    "sign": "({0} > 0) - ({0} < 0)",
    "ceil": "-floor(-{0})",
    "square": "{0} * {0}",
    "reciprocal": "1 / {0}",
    "hypot": "norm([{0}, {1}])",
    "exp2": "exp({0} * log(2))",
    "log2": "log({0}) / log(2)",
    "log10": "log({0}) / log(10)",
    "arcsin": "asin({0})",
    "arccos": "acos({0})",
    "arctan": "atan({0})",
    "arctan2": "atan2({0}, {1})",
    "deg2rad": "{0} * (pi / 180)",
    "radians": "{0} * (pi / 180)",
    "rad2deg": "{0} * (180 / pi)",
    "degrees": "{0} * (180 / pi)",
    "minimum": "min({0}, {1})",
    "maximum": "max({0}, {1})",
    "clip": "min(max({0}, {1}), {2})",
    "less": "{0} < {1}",
    "less_equal": "{0} <= {1}",
    "greater": "{0} > {1}",
    "greater_equal": "{0} >= {1}",
    "equal": "{0} == {1}",
    "not_equal": "{0} != {1}",
    "logical_and": "select({0}, {1} != 0, 0)",
    "bitwise_and": "select({0}, {1} != 0, 0)",
    "logical_or": "select({0}, 1, {1} != 0)",
    "bitwise_or": "select({0}, 1, {1} != 0)",
    "logical_not": "{0} == 0",
    "invert": "{0} == 0",
}


class Node:
    """An assignment of the formula: a template, and the nodes and constants that fill it."""

    def __init__(self, template: str, *operands: object) -> None:
        self.template = template
        self.operands = [each if isinstance(each, Node) else _spell(each) for each in operands]


def _spell(constant: object) -> str:
    if not isinstance(constant, numbers.Real | np.bool_):
        raise TypeError(
            f"a residual is made of real numbers, not of a {type(constant).__name__}; "
            "of a pose or a rotation, take .log() or .values"
        )
    if not math.isfinite(constant):
        raise InputError(f"a residual has the constant {constant}; give a finite one")
    return f"({float(constant)!r})"


def objects(value: Any) -> NDArray[np.object_]:
    """As a plain array, with which NumPy does not come back to this module."""
    return np.asarray(value, dtype=object)


def traced(value: Any) -> Any:
    if isinstance(value, np.ndarray) and value.dtype == object:
        return value.view(Array) if value.ndim else value[()]
    if isinstance(value, tuple | list):
        return type(value)(map(traced, value))
    return value


def _entrywise(template: str, operand_count: int) -> Any:
    return np.frompyfunc(functools.partial(Number, template), operand_count, 1, identity=None)


def apply(template: str, *operands: Any) -> Any:
    return traced(_entrywise(template, len(operands))(*map(objects, operands)))


def gather(entries: Any) -> Node:
    """A vector or a matrix of the language."""
    array = np.atleast_2d(objects(entries))
    rows = "; ".join([", ".join(["{}"] * array.shape[1])] * array.shape[0])
    return Node(f"[{rows}]", *array.flat)


def scatter(node: Node, shape: tuple[int, ...]) -> Any:
    """The numbers of a vector, a matrix or a group's element."""
    entries = np.empty(shape, dtype=object)
    for index in np.ndindex(*shape):
        entries[index] = Number(f"{{}}{list(index)}" if index else "{}", node)
    return traced(entries)


def select(condition: Any, a: Any, b: Any) -> Any:
    """In a residual: a where the condition holds, and otherwise b. The other one may be NaN."""
    return apply("select({}, {}, {})", condition, a, b)


def wrap(angle: Any) -> Any:
    """In a residual: the angle, brought into (-pi, pi]."""
    return apply("wrap({})", angle)


def _norm(x: Any, ord: Any = None, axis: Any = None, keepdims: bool = False) -> Any:
    """Unlike that of a square root, its derivative at 0 is finite."""
    if ord == 1 and (np.ndim(x) == 1 or isinstance(axis, int)):
        return np.sum(abs(x), axis=axis, keepdims=keepdims)
    if ord not in (None, "fro") and not (ord == 2 and (np.ndim(x) == 1 or isinstance(axis, int))):
        raise TypeError(f"a residual cannot take the norm of order {ord}; write it out")
    return apply("select({0} == 0, 0, sqrt({0}))", np.sum(x * x, axis=axis, keepdims=keepdims))


def _small_matrix(matrix: Any) -> Node:
    if np.shape(matrix) not in ((2, 2), (3, 3)):
        raise InputError(f"a residual inverts only 2x2 and 3x3 matrices, not {np.shape(matrix)}")
    return gather(matrix)


def _inverse(a: Any) -> Any:
    return scatter(Node("inverse({})", _small_matrix(a)), np.shape(a))


_FUNCTIONS: dict[object, Callable[..., Any]] = {
    np.where: select,
    np.linalg.norm: _norm,
    np.linalg.det: lambda a: Number("det({})", _small_matrix(a)),
    np.linalg.inv: _inverse,
    np.linalg.solve: lambda a, b: _inverse(a) @ b,
}


class _Traced:
    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **keywords: Any) -> Any:
        (out,) = keywords.pop("out", (None,))
        keywords = {key: keywords[key] for key in keywords.keys() - {"dtype", "casting", "subok"}}
        if keywords.get("where") is True:
            del keywords["where"]
        name = ufunc.__name__
        if not ufunc.signature and name not in _UFUNCS:
            raise TypeError(f"a residual cannot use {name}; write it out, or use batch_residual")
        operation = ufunc if ufunc.signature else _entrywise(_UFUNCS[name], ufunc.nin)
        result = traced(getattr(operation, method)(*map(objects, inputs), **keywords))
        if not isinstance(out, np.ndarray):
            return result
        out[...] = result
        return out

    def __array_function__(
        self, function: Any, _types: object, arguments: Iterable[Any], keywords: Mapping[str, Any]
    ) -> Any:
        if function in _FUNCTIONS:
            return _FUNCTIONS[function](*arguments, **keywords)
        untraced = np.empty(0).__array_function__  # NumPy's own code, on the traced arguments
        return traced(untraced(function, (np.ndarray,), arguments, keywords))


class Array(_Traced, np.ndarray[Any, np.dtype[np.object_]]):
    """An array of traced numbers."""


class Number(_Traced, NDArrayOperatorsMixin, Node):
    """A traced number."""

    def __bool__(self) -> NoReturn:
        raise TypeError(
            "a residual is traced once, without numbers, so Python cannot branch on it. Write "
            "helmert.select(condition, a, b) for `if`, & and | for `and` and `or`, np.minimum and "
            "np.maximum for min and max, and np.stack([...]) for an np.array([...]) to compare"
        )

    def __float__(self) -> NoReturn:
        raise TypeError(
            "a residual is traced once, without numbers, so there is no float to give. Write "
            "np.sin for math.sin and so on, and collect numbers in a list, by np.stack, or in an "
            "array with dtype=object"
        )

    def __index__(self) -> NoReturn:
        raise TypeError(
            "a residual is traced once, without numbers, so it cannot count or index by one. "
            "Choose with helmert.select(condition, a, b)"
        )

    def clip(self, *limits: Any, **keywords: Any) -> Any:
        return objects(self).view(Array).clip(*limits, **keywords)

    def __getattr__(self, name: str) -> Any:
        """On a plain array of objects, np.sin calls each entry's `sin`."""
        if name not in _UFUNCS:
            raise AttributeError(f"a traced number has no {name!r}")
        return functools.partial(Number, _UFUNCS[name], self)


def write_formula(inputs: Mapping[str, Node], residuals: Sequence[object]) -> list[str]:
    """The statements after the declarations. No recursion, since chains may be long."""
    names = {id(node): name for name, node in inputs.items()}
    result = gather(residuals)
    lines: list[str] = []
    pending = [result]
    while pending:
        node = pending[-1]
        unnamed = [each for each in node.operands if isinstance(each, Node)]
        if unnamed := [each for each in unnamed if id(each) not in names]:
            pending += reversed(unnamed)
        elif id(pending.pop()) not in names:
            if not node.template:
                raise InputError("a residual uses a value from another's trace; pass it as data")
            words = (each if isinstance(each, str) else names[id(each)] for each in node.operands)
            names[id(node)] = f"t{len(lines)}"
            lines.append(f"{names[id(node)]} = {node.template.format(*words)}")
    return [*lines, f"residual {names[id(result)]}"]
