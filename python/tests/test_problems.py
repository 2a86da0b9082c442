"""Building, solving and asking about problems."""

import io
import json
import subprocess
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import helmert
from helmert.factors import POINT2_PRIOR, SE2_BETWEEN

COMMAND = Path(helmert.__file__).parent / "bin" / "helmert"


def world(**options):
    return helmert.generate("manhattan", poses=150, **options)


def edge_chi2(problem):
    edges = problem.factors(SE2_BETWEEN)
    a, b, z = problem.values(edges.ids[:, 0]), problem.values(edges.ids[:, 1]), edges.measurements
    a_xy, b_xy, z_xy = (pose[:, 0] + 1j * pose[:, 1] for pose in (a, b, z))
    xy = ((b_xy - a_xy) * np.exp(-1j * a[:, 2]) - z_xy) * np.exp(-1j * z[:, 2])
    e = np.column_stack([xy.real, xy.imag, np.angle(np.exp(1j * (b - a - z)[:, 2]))])
    return np.einsum("ni,nij,nj->n", e, edges.information, e)


def test_a_file_solves_as_by_the_command(tmp_path, device):
    helmert.write(world(), path := tmp_path / "world.g2o.gz")
    flags = ["--json", "--quiet", "--method=dogleg", "--loss=huber:2", f"--device={device}"]
    expected = json.loads(subprocess.check_output([COMMAND, "solve", path, *flags]))
    progress, steps = [], []
    problem = helmert.read(path, on_progress=lambda *told: progress.append(told))
    options = {"method": "dogleg", "loss": "huber:2", "device": device}
    summary = helmert.solve(problem, on_iteration=steps.append, **options)
    for key in ("initial_chi2", "final_chi2", "final_cost", "iterations", "termination", "device"):
        assert getattr(summary, key) == expected[key]
    assert summary.converged and progress
    assert sum(summary.stages.values()) == pytest.approx(summary.seconds, abs=1e-3)
    assert [step.iteration for step in steps] == list(range(summary.iterations + 1))
    assert_allclose(problem.scores(SE2_BETWEEN).chi2, edge_chi2(problem), atol=1e-9)
    assert problem.info().chi2 == pytest.approx(edge_chi2(problem).sum())
    assert problem.factors(SE2_BETWEEN).lines[0] == 151


@pytest.mark.parametrize("graph", [helmert.Problem, helmert.Incremental])
def test_every_form_of_information(graph):
    random = np.random.default_rng(1)
    roots, z = random.normal(size=(5, 2, 2)), random.normal(size=(5, 2))
    whole = roots @ roots.transpose(0, 2, 1)
    forms = [
        (whole, whole),
        (whole[:, [0, 0, 1], [0, 1, 1]], whole),
        (whole[0], whole[[0] * 5]),
        (3, np.tile(3 * np.eye(2), (5, 1, 1))),
    ]
    for given, w in forms:
        problem = graph()
        problem.add_variables(2, 7, [0, 0])
        assert problem.add_factors(POINT2_PRIOR, 7, z, given) == range(5)
        problem.converge() if graph is helmert.Incremental else helmert.solve(problem, method="gn")
        mean = np.linalg.solve(w.sum(0), np.einsum("nij,nj->i", w, z))
        assert_allclose(problem.values(7), mean, atol=1e-9)
    with pytest.raises(helmert.InputError, match=r"information.* not symmetric"):
        problem.add_factors(POINT2_PRIOR, 7, z, np.triu(whole))
    with pytest.raises(helmert.InputError, match="indefinite"):
        problem.add_factors(POINT2_PRIOR, 7, z, -whole)


def test_arrays_go_in_without_a_copy_on_the_way():
    count, problem = 20000, helmert.Problem()
    problem.add_variables(helmert.SE2, [0, 1], np.zeros((2, 3)))
    arrays = np.tile([0, 1], (count, 1)), np.ones((count, 3)), np.tile(np.eye(3), (count, 1, 1))
    tracemalloc.start()
    problem.add_factors(SE2_BETWEEN, *arrays)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < count * 4 and problem.info().factors == count


def test_values_come_back_in_the_shape_of_their_ids():
    problem, ids = helmert.Problem(), [1, 2**64 - 1]
    problem.add_variables(helmert.SE2, ids, np.arange(12.0).reshape(3, 4).T[::2])
    problem.add_variables(float, np.int8([5, 6]), [0.5, 1.5])
    assert_array_equal(problem.values([ids]), [[[0, 4, 8], [2, 6, 10]]])
    assert problem.ids().tolist() == [*ids, 5, 6] and problem.ids(1).tolist() == [5, 6]
    problem.set_values(6, 7)
    assert problem.values([6, 5]).tolist() == [[7], [0.5]]
    assert problem.values([]).size == 0 and problem.add_factors(SE2_BETWEEN, [], []) == range(0)


def test_fixing_and_new_numbers():
    problem = helmert.Problem()
    problem.add_variables(2, [0, 1], [[1, 2], [3, 4]])
    numbers = problem.add_factors(POINT2_PRIOR, [0, 1], [9, 9])
    problem.set_fixed(0)
    problem.set_fixed(1, components=[1])
    helmert.solve(problem, method="gn")
    assert_allclose(problem.values([0, 1]), [[1, 2], [9, 4]])
    problem.set_factors(POINT2_PRIOR, numbers[1:], [5, 5], np.diag([1, 10]))
    summary = helmert.solve(problem, method="gn")
    assert summary.plan_reused and summary.final_chi2 == pytest.approx(64 + 49 + 10)


def test_losses_and_truth():
    problem = world(truth=(truth := helmert.Problem()))
    false = problem.add_factors(SE2_BETWEEN, [[3, 140], [20, 90]], [50, 50, 1], 100)
    problem.set_loss(SE2_BETWEEN, [0, 1, 5], "none")
    assert helmert.solve(problem, loss="gnc").converged
    assert not problem.scores().weights[false].any() and problem.factor_types() == [SE2_BETWEEN]
    helmert.linearize(problem, init="file")
    assert not problem.scores().weights[false].any()
    error = helmert.trajectory_error(problem, truth, align="none")
    gaps = np.linalg.norm((problem.values(range(150)) - truth.values(range(150)))[:, :2], axis=1)
    assert error.position.max == pytest.approx(gaps.max()) and gaps.max() < 2
    assert error.position.median == pytest.approx(np.median(gaps))


def test_a_limit_is_no_error_and_an_order_lasts_one_solve():
    problem = world()
    summary = helmert.solve(problem, max_iterations=1, init="file", order=range(150))
    assert (summary.converged, summary.termination) == (False, "max-iterations")
    assert helmert.solve(problem).factor_nonzeros < summary.factor_nonzeros
    assert helmert.solve(world(), on_iteration=lambda _: True).termination == "stopped"


def test_only_true_stops_a_solve():
    log = io.StringIO()
    assert helmert.solve(world(), on_iteration=lambda step: log.write(f"{step}\n")).converged
    assert not helmert.solve(world(), on_iteration=lambda step: np.isfinite(step.chi2)).converged


def test_covariance_has_the_loss_that_made_the_estimate():
    problem, loss = world(), "cauchy:0.1"

    def marginal(**options):
        return helmert.Covariance(problem, **options).blocks(149)

    helmert.Incremental().replay(problem, loss=loss)
    assert_allclose(marginal(), marginal(loss=loss))
    helmert.solve(problem)
    with pytest.raises(helmert.InputError, match="solver lu"):
        helmert.solve(problem, loss=loss, solver="lu")
    assert_allclose(marginal(), marginal(loss="none"))
    assert marginal(loss=loss).trace() > 2 * marginal().trace()


def test_covariance_is_the_inverse_of_the_normal_matrix(tmp_path):
    problem = helmert.generate("manhattan", poses=20)
    problem.add_variables(2, 99, [0, 0])
    helmert.solve(problem)
    normal, gradient = helmert.linearize(problem, "normal", init="file")
    jacobian, residuals = helmert.linearize(problem, init="file")
    assert_allclose((jacobian.T @ jacobian).toarray(), normal.toarray(), atol=1e-6)
    assert_allclose(jacobian.T @ residuals, gradient, atol=1e-6)
    inverse = np.linalg.inv(normal.toarray()).reshape(19, 3, 19, 3)
    covariance = helmert.Covariance(problem)
    assert_allclose(covariance.blocks([5, 9]), inverse[[4, 8], :, [4, 8]], atol=1e-10)
    assert_allclose(covariance.blocks(5, 9), inverse[4, :, 8], atol=1e-10)
    assert covariance.blocks([5], [99], determined=True).shape == (1, 3, 2)
    assert covariance.summary().undetermined.tolist() == [99]
    assert covariance.diagnose(99).directions.shape == (2, 2) and not covariance.diagnose(5).text
    covariance.write(tmp_path / "all.csv")
    assert len((tmp_path / "all.csv").read_text().splitlines()) > 20
    problem.set_fixed(3)
    with pytest.raises(helmert.InputError, match="have changed"):
        covariance.blocks(5)


def test_incremental_solving_reaches_the_batch_optimum():
    best = helmert.solve(world()).final_chi2
    assert helmert.Incremental().replay(world()).final_chi2 == pytest.approx(best, rel=1e-4)
    assert not helmert.Incremental().replay(world(), on_update=lambda done, _: done > 5).converged

    solver, shift = helmert.Incremental(), helmert.formula("variable a, b; data d; residual b-a-d")
    solver.add_variables(1, range(3), [0, 0, 0])
    solver.set_fixed(0)
    solver.add_factors(shift, [[0, 1], [1, 2]], 1)
    wrong = solver.add_factors(shift, [0, 2], 5)
    assert solver.update() and solver.chi2() == pytest.approx(3) == solver.cost()
    solver.remove_factors(wrong)
    solver.marginalize(1)
    assert solver.update() and solver.values(2) == pytest.approx(2)
    solver.add_variables(1, 3)
    solver.discard()
    assert solver.update() and solver.info().variables == 2


def test_conversion_and_warnings(tmp_path, root):
    bundle = helmert.generate("bundle", cameras=4, points=30)
    helmert.write(bundle, tmp_path / "a.txt")
    helmert.convert(tmp_path / "a.txt", tmp_path / "model", lenient=True)
    converted = helmert.read(tmp_path / "model")
    assert (tmp_path / "model").is_dir() and len(converted.ids(helmert.SE3)) == 4
    assert converted.info().chi2 == pytest.approx(bundle.info().chi2)
    helmert.convert(tmp_path / "a.txt", tmp_path / "B.OUT")
    assert (tmp_path / "B.OUT").read_text().startswith("# Bundle file")
    assert bundle.factor_types() == [helmert.factors.reprojection("bal")]
    with pytest.warns(helmert.ProblemWarning, match="self-edge.g2o") as caught:
        helmert.read(root / "tests" / "cases" / "self-edge.g2o")
    assert caught[0].filename == __file__


def test_a_solve_writes_its_page(tmp_path):
    summary = helmert.solve(world(), loss="huber", report=tmp_path / "page.html")
    text = (tmp_path / "page.html").read_text().rpartition('type="application/json">')[2]
    data = json.loads(text.removesuffix("</script>\n"))
    assert data["chi2Before"] == pytest.approx(summary.initial_chi2)
    assert [value for *_, value in data["curves"][-2:]] == [summary.final_chi2, summary.final_cost]
    with pytest.raises(helmert.UnavailableError, match="cannot write"):
        helmert.solve(world(), report=tmp_path / "absent" / "page.html")


def test_a_refused_solve_leaves_no_loss_behind():
    problem = helmert.generate("manhattan", poses=50)
    with pytest.raises(helmert.InputError):
        helmert.solve(problem, loss="cauchy:0.01", solver="lu")
    assert problem.scores().weights.min() == 1
