"""Checks arguments, and gives them the form that the library reads. An array that has that form
already is not copied."""

import operator
import os
from collections.abc import Mapping
from typing import Any, TypeAlias, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ._errors import InputError
from ._libraries import library_of

Path: TypeAlias = str | bytes | os.PathLike[str]
Reals: TypeAlias = NDArray[np.float64]
Ids: TypeAlias = NDArray[np.uint64]
T = TypeVar("T")

MOST_INT32 = 2**31 - 1


def check_type(value: object, kind: type, name: str) -> None:
    if not isinstance(value, kind):
        raise TypeError(f"{name} must be a {kind.__name__}, not a {type(value).__name__}")


def check_callable(value: object, name: str) -> None:
    if value is not None and not callable(value):
        raise TypeError(f"{name} must be a function, not a {type(value).__name__}")


def to_text(value: Path, name: str) -> bytes:
    if not isinstance(value, str | bytes | os.PathLike):
        raise TypeError(f"{name} must be a string, not a {type(value).__name__}")
    text = os.fsencode(value)
    if b"\0" in text:
        raise InputError(f"{name} holds a null character; leave it out")
    return text


def to_choice(value: Any, choices: Mapping[Any, T], name: str) -> T:
    if isinstance(value, str | None) and value in choices:
        return choices[value]
    raise InputError(f"{name} cannot be {value!r}; use {', '.join(map(repr, choices))}")


def to_array(value: object, name: str) -> NDArray[Any]:
    if isinstance(value, np.ndarray) and np.count_nonzero(getattr(value, "mask", False)):
        raise InputError(f"{name} has masked entries; leave them out, or fill them in")
    try:
        return library_of(value).to_host(value)
    except (ValueError, RuntimeError) as error:
        raise InputError(f"{name} does not make an array: {error}") from None


def to_reals(value: ArrayLike, name: str) -> Reals:
    array = to_array(value, name)
    if array.dtype.kind not in "fiub":
        raise TypeError(f"{name} must hold real numbers, not {array.dtype}")
    return np.require(array, np.float64, ("C", "A"))


def to_real(value: float, name: str) -> float:
    return float(shaped(to_reals(value, name), (), name))


def to_integers(value: ArrayLike, name: str, most: int = 2**64 - 1) -> Ids:
    array = to_array(value, name)
    if array.dtype == np.bool_:
        raise TypeError(f"{name} must hold integers; take np.flatnonzero of a mask")
    if array.dtype.kind not in "iu" and array.size > 0:
        try:  # NumPy makes floats of a list with numbers on both sides of 2^63
            array = np.asarray(np.frompyfunc(operator.index, 1, 1)(np.array(value, dtype=object)))
        except TypeError:
            raise TypeError(f"{name} must hold integers, not {array.dtype}") from None
    for extreme in (int(array.min()), int(array.max())) if array.size > 0 else ():
        if not 0 <= extreme <= most:
            raise InputError(f"{name} holds {extreme}; give numbers from 0 to {most}")
    return np.require(
        array.view(np.uint64) if array.dtype == np.int64 else array, np.uint64, ("C", "A")
    )


def to_integer(value: int, name: str, most: int = 2**64 - 1) -> int:
    return int(shaped(to_integers(value, name, most), (), name))


def to_ids(value: ArrayLike, name: str = "ids") -> Ids:
    """A copy, since buffers are sized by it: another thread must not change it meanwhile."""
    return to_integers(value, name).copy()


def shaped(array: NDArray[Any], shape: tuple[int, ...], name: str) -> NDArray[Any]:
    """A last axis of length 1 may be left out."""
    if array.shape != shape and (*array.shape, 1) != shape and (array.size or 0 not in shape):
        raise InputError(f"{name} has shape {array.shape}; give {shape}")
    return array.reshape(shape)


def to_rows(array: NDArray[Any], width: int, name: str) -> NDArray[Any]:
    """As (n, width) for a row per factor, or as (width,) for one row that all of them share."""
    if array.ndim == 2 and array.shape[1] == width:
        return array
    if array.ndim < 2 and array.size == width:
        return array.reshape(width)
    if array.ndim == 1 and (width == 1 or array.size == 0 < width):
        return array.reshape(-1, width)
    raise InputError(f"{name} has shape {array.shape}; give (n, {width}), or ({width},) for all")


def repeat_rows(rows: NDArray[Any], count: int, name: str) -> NDArray[Any]:
    if rows.ndim == 1:
        return np.tile(rows, (count, 1))
    return shaped(rows, (count, rows.shape[1]), name)
