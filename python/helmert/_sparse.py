"""The matrices and vectors of SciPy, CuPy and PyTorch, described to the library where they lie."""

import math
from typing import Any, NamedTuple

import numpy as np

from . import _native
from ._arguments import MOST_INT32, to_array, to_choice
from ._dlpack import locate
from ._errors import InputError
from ._libraries import library_of

FORMATS = {"csr": 0, "csc": 1, "coo": 2, "bsr": 3}
TRIANGLES = {None: 0, "lower": 1, "upper": 2}
_INDEX_FIELDS = {
    "csr": ("starts", "column_indices"),
    "csc": ("starts", "row_indices"),
    "coo": ("row_indices", "column_indices"),
    "bsr": ("starts", "column_indices"),
}


def dtype_of(array: Any) -> str:
    return str(array.dtype).removeprefix("torch.")


def to_numbers(value: Any, name: str) -> Any:
    """A real array, on the device where it lies."""
    array = value if library_of(value).on_device else to_array(value, name)
    if isinstance(array, np.ndarray) and not array.dtype.isnative:
        array = array.astype(array.dtype.newbyteorder("="))
    if not dtype_of(array).startswith(("float", "bfloat", "int", "uint", "bool")):
        raise TypeError(f"{name} must hold real numbers, not {dtype_of(array)}")
    return array


class Parts(NamedTuple):
    format: str
    shape: tuple[int, ...]
    indices: tuple[Any, Any]
    values: Any


def _parts_of_tensor(a: Any, name: str) -> Parts:
    layout = str(a.layout).removeprefix("torch.sparse_")
    if layout == "coo":
        a = a.coalesce()
        indices = tuple(a.indices())
    elif layout == "csc":
        indices = a.ccol_indices(), a.row_indices()
    elif layout in FORMATS:
        indices = a.crow_indices(), a.col_indices()
    else:
        raise TypeError(f"{name} has layout {a.layout}; give it as CSR, CSC, COO or BSR")
    return Parts(layout, tuple(a.shape), indices, a.values().detach())


def _check_starts(a: Any, name: str) -> None:
    """SciPy's own routines trust them."""
    starts, height = a.indptr, a.blocksize[0] if a.format == "bsr" else 1
    lines = a.shape[1] if a.format == "csc" else a.shape[0] // height
    if (
        starts.shape != (lines + 1,)
        or starts[0] != 0
        or (starts[1:] < starts[:-1]).any()
        or starts[-1] > min(len(a.indices), len(a.data))
    ):
        raise InputError(f"{name} is damaged: indptr does not fit its shape, indices and data")


def _parts_of_sparse(a: Any, name: str, borrowed: bool) -> Parts:
    if a.format not in FORMATS:
        a = a.tocsr()
    if a.format == "coo":
        return Parts("coo", a.shape, (a.row, a.col), a.data)
    _check_starts(a, name)
    if not a.has_canonical_format:
        a = a if borrowed else a.copy()
        if a.format == "bsr":
            a.sort_indices()  # its sum_duplicates is a loop in Python
        else:
            a.sum_duplicates()
    entries = int(a.indptr[-1])
    return Parts(a.format, a.shape, (a.indptr, a.indices[:entries]), a.data[:entries])


def is_sparse(a: Any) -> bool:
    return hasattr(a, "tocsr") or str(getattr(a, "layout", "")).startswith("torch.sparse")


def split(a: Any, name: str, *, borrowed: bool = False) -> Parts:
    """A dense matrix keeps its zeros, so that its pattern never changes."""
    if not is_sparse(a):
        a = to_array(to_numbers(a, name), name)
    if len(a.shape) != 2 or max(a.shape) > MOST_INT32:
        raise InputError(f"{name} has shape {tuple(a.shape)}; give a matrix, of under 2^31 a side")
    if isinstance(a, np.ndarray):
        rows, columns = a.shape
        indices = np.arange(rows + 1) * columns, np.tile(np.arange(columns), rows)
        return Parts("csr", a.shape, indices, a.reshape(-1))
    return _parts_of_sparse(a, name, borrowed) if hasattr(a, "tocsr") else _parts_of_tensor(a, name)


def _to_indices(value: Any, length: int, name: str) -> Any:
    array = to_numbers(value, name)
    if "int" not in dtype_of(array) or tuple(array.shape) != (length,):
        raise InputError(f"{name} is damaged: its indices do not fit its shape and its values")
    if dtype_of(array) != "int32" and length and not 0 <= array.min() <= array.max() <= MOST_INT32:
        raise InputError(f"{name} has an index outside 0 to 2^31 - 1; mend it")
    return library_of(array).to_contiguous(array, "int32")


def _working_dtype(array: Any) -> str:
    return "float32" if dtype_of(array) == "float32" else "float64"


class Matrix:
    """An hlm_matrix, with the arrays that it points to."""

    def __init__(self, parts: Parts, stream: int, triangle: str | None = None) -> None:
        values, (rows, columns) = to_numbers(parts.values, "a"), parts.shape
        if values.ndim != (3 if parts.format == "bsr" else 1) or 0 in values.shape[1:]:
            raise InputError(f"a has values of shape {tuple(values.shape)}; give plain entries")
        entries, (height, width) = len(values), tuple(values.shape[1:]) or (1, 1)
        lines = columns if parts.format == "csc" else rows // height
        lengths = entries if parts.format == "coo" else lines + 1, entries
        self.dtype = _working_dtype(values)
        arrays = {"values": library_of(values).to_contiguous(values, self.dtype)}
        for field, given, length in zip(
            _INDEX_FIELDS[parts.format], parts.indices, lengths, strict=True
        ):
            arrays[field] = _to_indices(given, length, "a")
        self.memory = {field: locate(array, stream, "a") for field, array in arrays.items()}
        self.device = self.memory["values"].device
        if any(memory.device != self.device for memory in self.memory.values()):
            raise InputError("a has its indices and its values on different devices; move them")
        self.struct = _native.Matrix(
            format=FORMATS[parts.format],
            part=to_choice(triangle, TRIANGLES, "triangle"),
            number=self.dtype == "float32",
            memory=self.device is not None,
            rows=rows,
            columns=columns,
            entries=entries,
            block_height=height,
            block_width=width,
            **{field: memory.address for field, memory in self.memory.items()},
        )


def _transposed(array: Any) -> Any:
    return array.T if array.ndim == 2 else array


class Vectors:
    """An hlm_vectors: one vector, or the columns of a matrix. Each lies in one piece."""

    def __init__(self, array: Any, stream: int, name: str) -> None:
        self.array = array
        self.memory = locate(_transposed(array), stream, name)
        count = math.prod(array.shape[1:])
        if count > MOST_INT32:
            raise InputError(f"{name} has {count} columns; give under 2^31")
        self.struct = _native.Vectors(
            number=dtype_of(array) == "float32",
            memory=self.memory.device is not None,
            count=count,
            length=len(array),
            values=self.memory.address if count else None,
        )

    @classmethod
    def of(cls, value: Any, stream: int, name: str, dtype: str | None = None) -> "Vectors":
        """Copies only what has another layout, or another type than `dtype` or a float's."""
        array = to_numbers(value, name)
        if array.ndim not in (1, 2):
            raise InputError(f"{name} has shape {tuple(array.shape)}; give a vector, or columns")
        rows = library_of(array).to_contiguous(_transposed(array), dtype or _working_dtype(array))
        return cls(_transposed(rows), stream, name)

    def result(self, length: int, dtype: str, stream: int) -> "Vectors":
        """As many new vectors, on the same device."""
        shape = (*self.array.shape[1:], length)
        rows = library_of(self.array).empty_like(self.array, shape, dtype)
        return Vectors(_transposed(rows), stream, "the result")
