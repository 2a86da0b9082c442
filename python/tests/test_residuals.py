"""Traced functions, against the same functions on numbers. Then callbacks."""

import math

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.linalg import expm
from scipy.spatial.transform import Rotation
from scipy.special import erf

import helmert
from helmert import SE2, SE3, SO2, SO3, Sim3, _trace

V = np.array([0.3, 0.8, 0.45])
M = np.random.default_rng(1).normal(size=(3, 3))


def linearize(function, space, value, data=(), measurements=None):
    problem = helmert.Problem()
    problem.add_variables(space, 0, value)
    problem.add_factors(helmert.residual([space], data)(function), 0, measurements)
    jacobian, b = helmert.linearize(problem)
    return -b, jacobian.toarray()


def in_place(v, m):
    total, copy = 0, v.copy()
    for entry in v:
        total += entry
    total *= 2
    copy[:2] += m[0, 1:]
    copy /= total
    return copy


def every_ufunc(v, m):
    names = [name for name in _trace._UFUNCS if name != "clip"]
    ufuncs = [erf if name == "erf" else getattr(np, name) for name in names]
    logical = (np.bitwise_and, np.bitwise_or, np.invert)
    pairs = [(v > 0.4, v < 0.6) if f in logical else (v, [0.7, 0.25, 0.9]) for f in ufuncs]
    return np.concatenate([f(*pair[: f.nin]) for f, pair in zip(ufuncs, pairs, strict=True)])


FUNCTIONS = [
    every_ufunc,
    in_place,
    lambda v, m: m @ v + M @ v - v @ m.T + np.dot(m, v) + m.dot(v) + v.dot(v) + v @ v,
    lambda v, m: np.cross(v, m[1]) + np.cross([1, 2, 3], v) + np.outer(v, v)[2] + np.trace(m),
    lambda v, m: np.linalg.norm(m * v, axis=1) + np.linalg.norm(v) + np.linalg.norm(v, 1),
    lambda v, m: np.linalg.solve(m + v, v) + np.linalg.det(m * v) + np.linalg.inv(m[1:, 1:]).sum(),
    lambda v, m: np.concatenate([v[::-1], [1, v[0]], np.r_[v[1:], 2], np.hstack([v[0], m[:, 0]])]),
    lambda v, m: np.where(v > 0.4, np.sqrt(abs(v)), -2) + np.clip(v, 0.4, 0.5) + v.clip(0.4, 0.5),
    lambda v, m: np.clip(v[0], 0.4, 1) + np.clip(v[1], None, 0.5) + np.sum(v[2]) + np.copy(v),
    lambda v, m: np.stack([v.sum(), np.mean(m * v), v.max(), np.min(v), np.prod(v), sum(v)]),
    lambda v, m: np.sin(np.array([v[0], 2 * v[1]])) + np.linalg.norm(np.array([v[0], 1])),
    lambda v, m: (-2) ** 2 * v[0] ** -2 + 2 ** v[1] - np.float32(3) / v[2] + np.polyval(v, v[0]),
    lambda v, m: np.array([[np.cos(v[0]), 1], [0, v[1]]]) @ v[:2] + np.diff(v) + np.cumsum(v)[1:],
    lambda v, m: np.where(np.any(v > 0.7), v, 0) + np.where(np.all(v > 0.4), v, 0) + m.mean(axis=0),
]


@pytest.mark.parametrize("function", FUNCTIONS)
def test_tracing_gives_what_numpy_gives(function):
    residuals, jacobian = linearize(function, 3, V, [(3, 3)], M.ravel())
    assert_allclose(residuals, np.ravel(function(V, M)), rtol=1e-12, atol=1e-14)
    steps = [np.ravel(function(V + h, M) - function(V - h, M)) / 2e-6 for h in 1e-6 * np.eye(3)]
    assert_allclose(jacobian, np.transpose(steps), rtol=1e-6, atol=1e-7)


def as_matrix(group, values):
    """Homogeneous, in three dimensions."""
    matrix, planar = np.eye(4), group in (SE2, SO2)
    if planar:
        matrix[:3, :3] = Rotation.from_rotvec([0, 0, values[-1]]).as_matrix()
    else:
        matrix[:3, :3] = Rotation.from_quat(values[:7][-4:]).as_matrix()
        matrix[:3, :3] *= values[7] if group is Sim3 else 1
    if group not in (SO2, SO3):
        matrix[: 3 - planar, 3] = values[: 3 - planar]
    return matrix


def as_generator(group, t):
    orders = {SO2: [2], SO3: [0, 1, 2], SE2: [3, 4, 2], SE3: [3, 4, 5, 0, 1, 2], Sim3: range(7)}
    full = np.zeros(7)
    full[orders[group]] = t
    x, y, z, *velocity, g = full
    return np.c_[[[g, -z, y], [z, g, -x], [-y, x, g], [0, 0, 0]], [*velocity, 0]]


Q = Rotation.from_rotvec([0.3, -0.5, 0.8]).as_quat()
ELEMENTS = {SO2: [0.7], SE2: [1, 2, 0.7], SO3: Q, SE3: [1, 2, 3, *Q], Sim3: [1, 2, 3, *Q, 1.5]}


@pytest.mark.parametrize("group", ELEMENTS)
def test_groups_are_their_matrices(group):
    def evaluate(function):
        return linearize(lambda _, a: function(a), 1, 0, [group], ELEMENTS[group])[0]

    matrix, dimension = as_matrix(group, ELEMENTS[group]), 2 if group in (SE2, SO2) else 3
    tangent = evaluate(lambda a: a.log())
    assert_allclose(expm(as_generator(group, tangent)), matrix, atol=1e-12)
    product = evaluate(lambda a: (group.exp(2 * tangent).inverse() * group(a.values)).values)
    assert_allclose(as_matrix(group, product), np.linalg.inv(matrix), atol=1e-12)
    point = np.r_[V[:dimension], [0] * (3 - dimension), 1]
    assert_allclose(evaluate(lambda a: a * V[:dimension]), (matrix @ point)[:dimension])
    if group not in (SO2, SO3):
        parts = evaluate(lambda a: (a.position, a.rotation.matrix() * getattr(a, "scale", 1)))
        assert_allclose(parts, np.r_[matrix[:dimension, 3], matrix[:dimension, :dimension].ravel()])


def test_a_traced_edge_has_the_optimum_of_the_built_in_one(device):
    @helmert.residual([SE3, SE3], [SE3])
    def edge(a, b, z):
        error = (z.inverse() * (a.inverse() * b)).values
        return error[:3], helmert.select(error[6] < 0, -1, 1) * error[3:6]

    built_in, traced = helmert.generate("sphere", poses=100), helmert.Problem()
    edges = built_in.factors(helmert.factors.SE3_BETWEEN)
    traced.add_variables(SE3, built_in.ids(), built_in.values(built_in.ids()))
    traced.set_fixed(0)
    traced.add_factors(edge, edges.ids, edges.measurements, edges.information)
    best = helmert.solve(built_in).final_chi2
    assert helmert.solve(traced, device=device).final_chi2 == pytest.approx(best, rel=1e-5)
    assert helmert.formula(str(edge)).residual_size == 6 and traced.factor_types() == [edge]


def test_a_long_chain_and_a_norm_at_zero():
    def chain(x):
        for _ in range(1500):
            x = x + 1
        return helmert.wrap(x)

    assert linearize(chain, float, 0)[0] == pytest.approx(math.remainder(1500, math.tau))
    assert linearize(np.linalg.norm, 2, [0, 0])[1].tolist() == [[0, 0]]


def into_floats(v):
    result = np.zeros(2)
    result += v
    return result


@pytest.mark.parametrize(
    ("function", "words"),
    [
        (lambda v: v[0] if v[0] > 0 else v[1], "helmert.select"),
        (lambda v: max(v[0], 1), "np.maximum"),
        (lambda v: math.sin(v[0]), "np.sin for math.sin"),
        (lambda v: float(v[0]), "no float to give"),
        (lambda v: [1, 2][v[0]], "helmert.select"),
        (into_floats, "dtype=object"),
        (lambda v: np.isnan(v), "cannot use isnan"),
        (lambda v: None, "returns nothing"),
        (lambda v: v * np.inf, "constant inf"),
        (lambda v: SO2(v[0]), r"\.log\(\)"),
        (lambda v: SE2(v), "this SE2 has shape"),
        (lambda v: SO2(v[0]) * SE2(v, 0), "no product"),
        (lambda v: helmert.residual([2])(lambda w: v + w), "another's trace"),
    ],
)
def test_what_cannot_be_traced_says_what_to_write(function, words):
    with pytest.raises((TypeError, helmert.InputError), match=words):
        helmert.residual([2])(function)


def decay(p, x, y):
    return p[:, 0] * np.exp(-p[:, 1] * x) - y


def slopes(p, x, y):
    return [np.column_stack([np.exp(-p[:, 1] * x), -x * p[:, 0] * np.exp(-p[:, 1] * x)])]


def fit(jacobians):
    kind = helmert.batch_residual([2], [float, float], size=1, jacobians=jacobians)(decay)
    problem, x = helmert.Problem(), np.linspace(0, 2, 9)
    problem.add_variables(2, 0, [1, 1])
    problem.add_factors(kind, 0, np.column_stack([x, 3 * np.exp(-0.5 * x)]))
    return problem, kind


@pytest.mark.parametrize("jacobians", [slopes, None])
def test_a_callback_fits_a_curve(jacobians, device):
    problem, _ = fit(jacobians)
    assert helmert.solve(problem, device=device).converged
    assert_allclose(problem.values(0), [3, 0.5], rtol=1e-6)


def test_a_wrong_jacobian_is_named():
    helmert.Problem.check_jacobians(*fit(slopes))
    with pytest.raises(helmert.NumericalError, match="column 1"):
        helmert.Problem.check_jacobians(*fit(lambda *given: [slopes(*given)[0] * [1, -1]]))
