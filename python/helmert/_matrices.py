"""Matrices from Matrix Market files and from problems."""

from typing import Any

import numpy as np

from . import _native
from ._arguments import Path, Reals, check_type, to_array, to_choice, to_text
from ._handle import Handle
from ._libraries import HOST
from ._options import SOLVE, Option, Options
from ._problem import Problem
from ._sparse import Matrix, Vectors, is_sparse, split


def _to_scipy(a: _native.Struct) -> Any:
    from scipy import sparse  # takes longer to import than all the rest

    values = HOST.view(a.values, (a.entries,))
    columns = HOST.view(a.column_indices, (a.entries,), "int32")
    starts = HOST.view(a.starts, (a.rows + 1,), "int32")
    stored = sparse.csr_array((values, columns, starts), (a.rows, a.columns), copy=True)
    if not a.part:
        return stored
    # A sum with the transpose would drop the zeros, and so change the pattern.
    half = stored.tocoo()
    off = half.row != half.col
    rows, columns = np.r_[half.row, half.col[off]], np.r_[half.col, half.row[off]]
    return sparse.csr_array((np.r_[half.data, half.data[off]], (rows, columns)), half.shape)


def _to_columns(vectors: _native.Struct) -> Reals:
    shape = vectors.count, vectors.stride or vectors.length
    columns: Reals = HOST.view(vectors.values, shape)[:, : vectors.length].copy().T
    return columns


def read_matrix(path: Path) -> Any:
    """A Matrix Market file as SciPy's csr_array, with both triangles if it is symmetric."""
    owner = Handle("matrices")
    owner.call("read", to_text(path, "path"), a := _native.Matrix())
    return _to_scipy(a)


def read_vectors(path: Path) -> Reals:
    """A Matrix Market file as dense columns."""
    owner = Handle("matrices")
    owner.call("read_vectors", to_text(path, "path"), vectors := _native.Vectors())
    return _to_columns(vectors)


def write_matrix(a: Any, path: Path) -> None:
    """Writes a sparse matrix, or a dense vector or columns, as Matrix Market."""
    owner, name = Handle("matrices"), to_text(path, "path")
    if is_sparse(a):
        matrix = Matrix(split(a, "a"), 0)
        owner.call("write", name, matrix.struct)
    else:
        vectors = Vectors.of(to_array(a, "a"), 0, "a")
        owner.call("write_vectors", name, vectors.struct)


def linearize(problem: Problem, matrix: str = "jacobian", **options: Option) -> tuple[Any, Reals]:
    """A and b of a Gauss-Newton step A x = b, from the start that the option `init` chooses.

    `matrix` is "jacobian", which is weighted, or "normal". The columns are the variables' steps in
    the order of their addition, less all that is held.
    """
    check_type(problem, Problem, "problem")
    which = to_choice(matrix, {"jacobian": 0, "normal": 1}, "matrix")
    owner, a, b = Handle("matrices"), _native.Matrix(), _native.Vectors()
    owner.gate = problem._handle.gate  # which its callbacks and warnings go through
    owner.call("linearize", problem._handle.pointer, which, Options(SOLVE, options), a, b)
    return _to_scipy(a), _to_columns(b)[:, 0]
