"""CuPy's and PyTorch's arrays on a GPU. Without those, only the reading of DLPack is tested."""

import contextlib
import importlib
from types import SimpleNamespace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

import helmert
from helmert._dlpack import locate

random = np.random.default_rng(1)
A = np.diag(np.full(12, 4.0)) - np.eye(12, k=1) - np.eye(12, k=-1)
B = random.normal(size=(12, 3))
X = np.linalg.solve(A, B)


def test_dlpack_gives_the_address_and_the_layout():
    def exported(array):
        return SimpleNamespace(__dlpack__=lambda stream: array.__dlpack__())

    assert locate(exported(B[2:]), 0, "b").address == B[2:].ctypes.data
    with pytest.raises(helmert.InputError, match="b is strided"):
        locate(exported(B[:, 1]), 0, "b")


def use_cupy(cupy):
    formats = importlib.import_module("cupyx.scipy.sparse")
    return SimpleNamespace(
        module=cupy,
        array=cupy.asarray,
        host=lambda array: array.get(),
        matrix=lambda a, form: formats.csr_matrix(sparse.csr_matrix(a)).asformat(form),
        entries=lambda a: a.data,
        stream=lambda: cupy.cuda.Stream(non_blocking=True),
    )


def use_torch(torch):
    def matrix(a, form):
        blocks = {"blocksize": (3, 2)} if form == "bsr" else {}
        return torch.tensor(a).to_sparse(layout=getattr(torch, f"sparse_{form}"), **blocks).cuda()

    return SimpleNamespace(
        module=torch,
        array=lambda array: torch.tensor(array, device="cuda"),
        host=lambda array: array.cpu().numpy(),
        matrix=matrix,
        entries=lambda a: a.values(),
        stream=lambda: torch.cuda.stream(torch.cuda.Stream()),
    )


@pytest.fixture(params=[("cupy", use_cupy), ("torch", use_torch)], ids=["cupy", "torch"])
def gpu(request):
    name, use = request.param
    module = pytest.importorskip(name)
    if not module.cuda.is_available():
        pytest.skip(f"{name} sees no GPU")
    return use(module)


@pytest.mark.parametrize("form", ["csr", "csc", "coo"])
@pytest.mark.parametrize("own_stream", [False, True])
def test_solving_where_the_arrays_lie(gpu, form, own_stream):
    with gpu.stream() if own_stream else contextlib.nullcontext():
        a, b = gpu.matrix(A, form), gpu.array(B)
        solver = helmert.LinearSolver(a)
        assert solver.summary().device == "cuda:0"
        assert_allclose(gpu.host(solver.solve(b)), X)
        gpu.entries(a)[...] *= 2
        solver.refactor(a)
        assert_allclose(gpu.host(solver.solve(b[:, 1])), X[:, 1] / 2)
        assert_allclose(gpu.host(solver.residual(b, gpu.array(X))), -B)
        assert_allclose(solver.solve(B), X / 2)
        assert_allclose(gpu.host(helmert.linsolve(sparse.csr_array(A), b)), X)


def test_a_solver_on_the_cpu_refuses_device_arrays(gpu):
    with pytest.raises(helmert.InputError, match="device memory"):
        helmert.LinearSolver(A, device="cpu").solve(gpu.array(B))


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_products_on_a_stream(gpu, dtype):
    with gpu.stream():
        a = gpu.matrix(dtype(A), "bsr" if gpu.module.__name__ == "torch" else "csr")
        product = helmert.BlockMatrix(a)
        assert_allclose(gpu.host(product @ gpu.array(X)), B, atol=1e-5)
        gpu.entries(a)[...] *= 2
        y = gpu.array(np.ones(12, dtype))
        product.multiply(gpu.array(X[:, 0]), transposed=True, beta=1, out=y)
        assert_allclose(gpu.host(y), 2 * B[:, 0] + 1, atol=1e-5)


@pytest.mark.parametrize("has_jacobians", [False, True])
def test_a_problem_from_device_arrays_with_a_callback_there(gpu, has_jacobians):
    xp, x = gpu.module, np.linspace(0, 2, 9)

    def slopes(p, x, y):
        return [xp.stack([xp.exp(-p[:, 1] * x), -x * p[:, 0] * xp.exp(-p[:, 1] * x)], 1)]

    jacobians = slopes if has_jacobians else None

    @helmert.batch_residual([2], [float, float], size=1, jacobians=jacobians, arrays=xp)
    def decay(p, x, y):
        return p[:, 0] * xp.exp(-p[:, 1] * x) - y

    problem = helmert.Problem()
    problem.add_variables(2, gpu.array([0]), gpu.array([[1.0, 1.0]]))
    problem.add_factors(decay, 0, gpu.array(np.column_stack([x, 3 * np.exp(-0.5 * x)])))
    assert helmert.solve(problem).device == "cuda:0"
    assert_allclose(problem.values(0), [3, 0.5], rtol=1e-6)
