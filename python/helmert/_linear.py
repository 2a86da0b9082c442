"""The linear solvers, and products with block-sparse matrices."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from . import _native
from ._arguments import MOST_INT32, to_integers, to_real
from ._dlpack import locate
from ._errors import InputError, NotConvergedError
from ._handle import Handle
from ._libraries import library_of
from ._options import LINEAR, Option, Options
from ._sparse import Matrix, Vectors, dtype_of, is_sparse, split, to_numbers

_ALIASES = {"max_iterations": "linear_iterations", "tolerance": "linear_tolerance"}


@dataclass(frozen=True, kw_only=True)
class LinearSummary:
    """The analysis, the last factorization and the last solve, as in hlm_linear_summary."""

    device: str
    device_name: str
    threads: int
    solver: str
    precision: str
    promoted: bool
    ordering: str
    preconditioner: str
    blocks: int
    factor_nonzeros: int
    factor_flops: float
    bytes: int
    pivotings: int
    rank: int
    refinements: int
    iterations: int
    residual: float
    backward_error: float
    analyse_seconds: float
    factor_seconds: float
    solve_seconds: float
    device_start_seconds: float


def _follow_stream(handle: Handle, *arrays: object) -> int:
    """Puts the work on the current stream of the first array that is on a GPU."""
    for array in arrays:
        if (library := library_of(array)).on_device:
            address, owner = library.stream(array)
            handle.call("set_stream", address)
            handle.needs["stream"] = owner
            return address
    return 0


def _settings(options: dict[str, Option], *devices: int | None) -> Options:
    """The device is that of the arrays, unless an option names it."""
    given = {_ALIASES.get(name, name): value for name, value in options.items()}
    index = next((device for device in devices if device is not None), None)
    if index is not None and given.get("device") in (None, "auto", "cuda"):
        given["device"] = f"cuda:{index}"
    return Options(LINEAR, given)


def _analyse(handle: Handle, a: Matrix, order: ArrayLike, settings: Options) -> None:
    columns = to_integers(order, "order", MOST_INT32).astype(np.int32)
    handle.call("set_order", columns.size, columns)
    handle.call("analyse", a.struct, settings)


def _checked(handle: Handle, converged: bool, x: Vectors) -> Any:
    if converged:
        return x.array
    error = NotConvergedError(handle.message())
    error.x = x.array
    raise error


def _common_dtype(a: str, b: Vectors) -> str:
    return a if a == dtype_of(b.array) else "float64"


def linsolve(
    a: Any, b: Any, *, triangle: str | None = None, order: ArrayLike = (), **options: Option
) -> Any:
    """Solves A x = b, by least squares if A is tall. The arguments are those of LinearSolver."""
    handle, parts = Handle("linear"), split(a, "a")
    stream = _follow_stream(handle, parts.values, b)
    matrix, right = Matrix(parts, stream, triangle), Vectors.of(b, stream, "b")
    _analyse(handle, matrix, order, _settings(options, matrix.device, right.memory.device))
    x = right.result(parts.shape[1], _common_dtype(matrix.dtype, right), stream)
    converged = handle.call("factor_and_solve", matrix.struct, right.struct, x.struct)
    return _checked(handle, converged, x)


class LinearSolver:
    """Analyses and factors a matrix, to solve with it as often as needed.

    `a` is a sparse matrix of SciPy, CuPy or PyTorch, or dense. With "lower" or "upper" for
    `triangle`, it is that part of a symmetric matrix. `order` lists the columns in the order of
    their elimination. Options are the flags of the command's linsolve.
    """

    def __init__(
        self, a: Any, *, triangle: str | None = None, order: ArrayLike = (), **options: Option
    ) -> None:
        self._handle, parts = Handle("linear"), split(a, "a")
        matrix = Matrix(parts, _follow_stream(self._handle, parts.values), triangle)
        self._shape, self._triangle, self._dtype = parts.shape, triangle, matrix.dtype
        _analyse(self._handle, matrix, order, _settings(options, matrix.device))
        self._handle.call("factor", matrix.struct)

    def refactor(self, a: Any) -> None:
        """Takes new values in the same pattern."""
        parts = split(a, "a")
        with self._handle.gate.lock:
            matrix = Matrix(parts, _follow_stream(self._handle, parts.values), self._triangle)
            self._handle.call("factor", matrix.struct)

    def solve(self, b: Any) -> Any:
        """x for a vector b, or for each of its columns. It lies where b does."""
        with self._handle.gate.lock:
            stream = _follow_stream(self._handle, b)
            right = Vectors.of(b, stream, "b")
            x = right.result(self._shape[1], _common_dtype(self._dtype, right), stream)
            return _checked(self._handle, self._handle.call("solve", right.struct, x.struct), x)

    def residual(self, b: Any, x: Any) -> Any:
        """b - A x, in double precision."""
        with self._handle.gate.lock:
            stream = _follow_stream(self._handle, b, x)
            right, unknowns = Vectors.of(b, stream, "b"), Vectors.of(x, stream, "x")
            result = right.result(self._shape[0], "float64", stream)
            self._handle.call("residual", right.struct, unknowns.struct, result.struct)
        return result.array

    def summary(self) -> LinearSummary:
        with self._handle.gate.lock:
            self._handle.call("get_summary", summary := _native.LinearSummary())
            return _native.to_record(LinearSummary, summary)


class BlockMatrix:
    """Multiplies by a BSR or CSR matrix of floats or doubles, on the device where that lies.

    It borrows the matrix's values, so a change in place shows in the next product. Unsorted
    indices are sorted in place.
    """

    def __init__(self, a: Any, **options: Option) -> None:
        parts = split(a, "a", borrowed=True) if is_sparse(a) else None
        if parts is None or parts.format not in ("bsr", "csr"):
            raise TypeError("a must be a sparse matrix in BSR or CSR; convert it")
        if dtype_of(parts.values) not in ("float32", "float64"):
            raise TypeError(
                "a must hold float32 or float64 in this machine's byte order, not "
                f"{dtype_of(parts.values)}"
            )
        if parts.format == "csr":
            parts = parts._replace(format="bsr", values=parts.values[:, None, None])
        self._handle = Handle("bsr")
        stream = _follow_stream(self._handle, parts.values)
        locate(to_numbers(parts.values, "a"), stream, "a")  # refuses what would have to be copied
        self._values, self._shape = parts.values, parts.shape
        self._matrix = self._handle.needs["values"] = Matrix(parts, stream)
        self._handle.call("borrow", self._matrix.struct, _settings(options, self._matrix.device))

    def multiply(
        self,
        x: Any,
        *,
        transposed: bool = False,
        alpha: float = 1.0,
        beta: float = 0.0,
        out: Any = None,
    ) -> Any:
        """alpha A x + beta out, in the matrix's precision. The result is `out`, if given."""
        alpha, beta, dtype = to_real(alpha, "alpha"), to_real(beta, "beta"), self._matrix.dtype
        with self._handle.gate.lock:
            stream = _follow_stream(self._handle, x, out, self._values)
            given = Vectors.of(x, stream, "x", dtype)
            if out is not None:
                y = Vectors(_check_output(out, dtype), stream, "out")
            elif beta == 0:
                y = given.result(self._shape[bool(transposed)], dtype, stream)
            else:
                raise InputError("beta needs out; give the vector to add to")
            self._handle.call("multiply", bool(transposed), alpha, given.struct, beta, y.struct)
        return y.array

    def __matmul__(self, x: Any) -> Any:
        return self.multiply(x)


def _check_output(out: Any, dtype: str) -> Any:
    if not (library_of(out).on_device or (isinstance(out, np.ndarray) and out.flags.writeable)):
        raise TypeError("out must be a writeable array of NumPy, or one on the GPU")
    if dtype_of(out) != dtype or out.ndim not in (1, 2):
        raise TypeError(f"out must be a vector or columns of {dtype}, as the matrix is")
    return out
