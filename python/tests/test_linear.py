"""The linear solvers and products on host arrays, against dense ones."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import io, sparse

import helmert

random = np.random.default_rng(1)
TALL = random.normal(size=(18, 12)) * (random.random((18, 12)) < 0.3) + np.eye(18, 12)
A, B = TALL.T @ TALL, random.normal(size=(12, 3))
X = np.linalg.solve(A, B)


def reversed_rows(a):
    flipped = sparse.csr_array(a[:, ::-1])
    return sparse.csr_array((flipped.data, 11 - flipped.indices.astype(np.int64), flipped.indptr))


FORMS = [sparse.csr_array, sparse.csc_matrix, sparse.coo_array, sparse.lil_array, reversed_rows]
FORMS += [np.asfortranarray, lambda a: sparse.bsr_array(a, blocksize=(3, 3))]


@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_matrix(form, device):
    assert_allclose(helmert.linsolve(form(A), B, device=device), X, atol=1e-10)
    b = np.arange(18)
    least = np.linalg.lstsq(TALL, b, rcond=None)[0]
    assert_allclose(helmert.linsolve(form(TALL), b, device=device), least, atol=1e-10)


def test_factoring_again():
    lower = sparse.csr_array(np.tril(A))
    solver = helmert.LinearSolver(lower, triangle="lower", order=range(12), checks=True)
    assert_allclose(solver.solve(B[:, 1]), X[:, 1], atol=1e-10)
    solver.refactor(2 * lower)
    assert_allclose(solver.solve(B), X / 2, atol=1e-10)
    assert solver.summary().solver == "cholesky" and solver.summary().backward_error < 1e-14
    assert_allclose(solver.residual(B, X), -B, atol=1e-10)
    with pytest.raises(helmert.InputError, match="pattern has changed"):
        solver.refactor(sparse.eye(12).tocsr())
    single = helmert.linsolve(np.float32(A), np.float32(B))
    assert single.dtype == np.float32 and np.allclose(single, X, atol=1e-2)


def test_failures():
    with pytest.raises(helmert.NotConvergedError, match="after 2 iterations") as caught:
        helmert.linsolve(A, B[:, 0], solver="pcg", preconditioner="none", max_iterations=2)
    error = caught.value.x - X[:, 0]
    assert 0 < error @ A @ error < X[:, 0] @ A @ X[:, 0]
    with pytest.raises(helmert.NumericalError, match="not positive definite"):
        helmert.linsolve(-A, B, solver="cholesky")
    with pytest.raises(helmert.InputError, match="b has 11 rows"):
        helmert.linsolve(A, B[1:])
    with pytest.raises(TypeError, match="a must hold real"):
        helmert.linsolve(sparse.csr_array(1j * A), B)


@pytest.mark.parametrize(
    ("field", "damage"),
    [
        ("indptr", lambda starts: starts[:-3]),
        ("indptr", lambda starts: starts * 1000),
        ("indices", lambda indices: indices[:5]),
        ("indices", lambda indices: indices + 1000),
        ("indices", lambda indices: indices.astype(np.int64) + 2**32),
        ("data", lambda values: values[:5]),
    ],
)
def test_a_damaged_matrix_is_refused(field, damage):
    a = sparse.csr_array(A)
    setattr(a, field, damage(getattr(a, field)))
    for use in (helmert.LinearSolver, helmert.BlockMatrix):
        with pytest.raises(helmert.InputError, match=r"^a |matrix"):
            use(a)


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize("blocks", [(3, 2), None])
def test_block_products(dtype, blocks, device):
    a = sparse.bsr_array(dtype(TALL), blocksize=blocks) if blocks else sparse.csr_array(dtype(TALL))
    product = helmert.BlockMatrix(a, device=device)
    assert_allclose(product @ B, TALL @ B, atol=1e-5)
    a.data *= 2
    del a
    x, y = np.arange(18), np.ones(12, dtype)
    assert product.multiply(x, transposed=True, alpha=0.5, beta=3, out=y) is y
    assert_allclose(y, TALL.T @ x + 3, rtol=1e-5)
    for out in (np.ones(11, dtype), np.ones(24, dtype)[::2], np.ones(12, int), [0.0] * 12):
        with pytest.raises((helmert.InputError, TypeError), match=r"^(out|y) "):
            product.multiply(x, transposed=True, out=out)


def test_matrix_market_files(tmp_path):
    io.mmwrite(tmp_path / "a.mtx", sparse.coo_array(A), symmetry="symmetric", precision=17)
    assert_allclose(helmert.read_matrix(tmp_path / "a.mtx").toarray(), A)
    helmert.write_matrix(sparse.csc_array(TALL), tmp_path / "tall.mtx")
    assert_array_equal(io.mmread(tmp_path / "tall.mtx").toarray(), TALL)
    helmert.write_matrix(B, tmp_path / "b.mtx")
    assert_array_equal(io.mmread(tmp_path / "b.mtx"), B)
    assert_array_equal(helmert.read_vectors(tmp_path / "b.mtx"), B)


def test_arrays_of_the_other_byte_order():
    swapped = np.dtype(float).newbyteorder()
    a, b = np.array([[2, 1], [1, 3]], swapped), np.array([4, 7], swapped)
    assert np.allclose(helmert.linsolve(a, b), [1, 2])
    blocks = sparse.csr_array(a.astype(float))
    assert np.array_equal(helmert.BlockMatrix(blocks) @ b, [15, 25])
    with pytest.raises(TypeError, match="out must be"):
        helmert.BlockMatrix(blocks).multiply(b, out=b.copy())
    blocks.data = blocks.data.astype(swapped)
    with pytest.raises(TypeError, match="byte order"):
        helmert.BlockMatrix(blocks)
