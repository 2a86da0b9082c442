"""Bad arguments, callbacks that misbehave, signals, threads and lifetimes."""

import copy
import gc
import os
import signal
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import helmert
from helmert import SE2, InputError
from helmert.factors import SE2_BETWEEN as EDGE

Z = [0, 0, 0]


def world():
    return helmert.generate("manhattan", poses=60)


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda p: p.add_variables("se2", 70), TypeError, "space"),
        (lambda p: p.add_variables(2**32 + 3, 70), InputError, "space"),
        (lambda p: p.add_variables(SE2, [70, 71], [Z]), InputError, r"values .*give \(2, 3\)"),
        (lambda p: p.add_variables(SE2, -1), InputError, "ids holds -1"),
        (lambda p: p.add_variables(SE2, 2**64), InputError, "ids holds"),
        (lambda p: p.add_variables(SE2, [70.0]), TypeError, "ids"),
        (lambda p: p.add_variables(SE2, 70, [1j, 0, 0]), TypeError, "values"),
        (lambda p: p.add_variables(SE2, [70, 71], [Z, [0]]), InputError, "values"),
        (lambda p: p.set_values(1, np.ma.masked_equal([1, 2, 3], 2)), InputError, "masked"),
        (lambda p: p.add_variables(SE2, 0), InputError, "used twice"),
        (lambda p: p.add_factors(0, [0, 1], Z), TypeError, "kind"),
        (lambda p: p.add_factors(EDGE, [0, 1, 2], Z), InputError, "ids has shape"),
        (lambda p: p.add_factors(EDGE, [[0, 1]] * 3, [Z] * 2), InputError, "measurements has"),
        (lambda p: p.add_factors(EDGE, [0, 1]), InputError, "measurements are missing"),
        (lambda p: p.add_factors(EDGE, [0, 1], Z, np.eye(2)), InputError, "information has"),
        (lambda p: p.add_factors(EDGE, [0, 1], Z, np.nan), InputError, "not finite"),
        (lambda p: p.add_factors(EDGE, [0, 777], Z), InputError, "777, which does not exist"),
        (lambda p: p.add_factors(EDGE, [0, 1], Z, loss="hubris"), InputError, "loss"),
        (lambda p: p.set_factors(EDGE, [0, 2], Z), InputError, "numbers"),
        (lambda p: p.set_factors(EDGE, range(3), [Z]), InputError, "measurements has"),
        (lambda p: p.set_loss(EDGE, [0, 10**6], "huber"), InputError, "numbers holds"),
        (lambda p: p.set_values([0, 1], Z), InputError, "values has shape"),
        (lambda p: p.set_fixed([True, False]), TypeError, "ids"),
        (lambda p: p.set_fixed(0, [1]), TypeError, "fixed"),
        (lambda p: p.set_fixed(99, components=2**32), InputError, "components"),
        (lambda p: p.values([0, 99]), InputError, "different kinds"),
        (lambda p: p.values(None), TypeError, "ids"),
        (lambda p: helmert.solve("file"), TypeError, "problem"),
        (lambda p: helmert.solve(p, max_iteration=3), TypeError, "try max_iterations"),
        (lambda p: helmert.solve(p, seed=3), TypeError, "no option 'seed'"),
        (lambda p: helmert.solve(p, method="newton"), InputError, "method cannot be"),
        (lambda p: helmert.solve(p, method="lm\0"), InputError, "method holds a null"),
        (lambda p: helmert.solve(p, order=[777]), InputError, "777"),
        (lambda p: helmert.solve(p, device="cuda:99"), helmert.UnavailableError, "(?i)cuda"),
        (lambda p: helmert.Covariance(p, frame=1), InputError, "frame"),
        (lambda p: helmert.Covariance(p).blocks([0, 1], [0]), InputError, "other_ids"),
        (lambda p: helmert.generate("grid", truth=p), InputError, "empty"),
        (lambda p: helmert.read("absent.g2o"), InputError, "absent.g2o"),
        (lambda p: helmert.write(p, 1), TypeError, "path"),
        (lambda p: copy.deepcopy(p), TypeError, "cannot be pickled"),
    ],
)
def test_a_bad_argument_is_named_and_changes_nothing(call, error, words):
    problem = world()
    problem.add_variables(2, 99, [0, 0])
    before = problem.info()
    with pytest.raises(error, match=words):
        call(problem)
    assert problem.info() == before


class Trouble(BaseException):
    pass


def fail(*_):
    raise Trouble


def with_callback(function, **keywords):
    problem = helmert.Problem()
    problem.add_variables(2, 0, [1, 2])
    problem.add_factors(helmert.batch_residual([2], size=2, **keywords)(function), 0)
    return problem


def test_an_exception_in_any_callback_reaches_the_caller(tmp_path):
    problem = world()
    helmert.write(problem, tmp_path / "a.g2o")
    calls = [
        lambda: helmert.solve(problem, on_iteration=fail),
        lambda: helmert.read(tmp_path / "a.g2o", on_progress=fail),
        lambda: helmert.Incremental().replay(problem, on_update=fail),
        lambda: helmert.solve(with_callback(lambda x: x, jacobians=fail)),
    ]
    failing = with_callback(fail)
    asks = helmert.solve, helmert.Covariance, helmert.linearize, helmert.Problem.info
    for call in calls + [lambda ask=ask: ask(failing) for ask in (*asks, helmert.Problem.scores)]:
        with pytest.raises(Trouble):
            call()
    assert helmert.solve(problem).converged


def test_a_callback_cannot_use_its_problem_or_overrun_a_buffer():
    problem = world()
    for use in (helmert.solve, helmert.Problem.info, helmert.Covariance, helmert.linearize):
        with pytest.raises(InputError, match="a callback used"):
            helmert.solve(problem, on_iteration=lambda _, use=use: use(problem))
    assert helmert.solve(problem, on_iteration=lambda _: not helmert.solve(world())).converged
    with pytest.raises(InputError, match=r"result of <lambda> has shape \(50, 2\)"):
        helmert.solve(with_callback(lambda x: np.zeros((50, 2))))
    with pytest.raises(InputError, match=r"entry 0 of the Jacobians .* \(1, 2, 2\)"):
        helmert.solve(with_callback(lambda x: x, jacobians=lambda x: [np.eye(2)]))
    kept = []
    helmert.solve(with_callback(lambda x: kept.append(x) or x))
    assert kept[0].tolist() == [[1, 2]] and kept[0].flags.owndata


def test_ctrl_c_ends_a_solve_while_python_runs_beside_it():
    """The other thread could not send the signal if the solve held the GIL."""
    problem, started = helmert.generate("sphere", poses=3000), threading.Event()
    before, steps = problem.info().chi2, []

    def interrupt():
        started.wait()
        os.kill(os.getpid(), signal.SIGINT)

    def report(step):
        steps.append(step)
        started.set() if step.iteration == 1 else None

    endless = {"tolerance": 0, "solver": "pcg", "linear_iterations": 3, "max_iterations": 5000}
    usual = signal.signal(signal.SIGINT, signal.default_int_handler)  # ignored in the background
    (sender := threading.Thread(target=interrupt)).start()
    with pytest.raises(KeyboardInterrupt):
        helmert.solve(problem, init="file", on_iteration=report, **endless)
    sender.join()
    assert signal.signal(signal.SIGINT, usual) is signal.default_int_handler
    assert len(steps) < 5000 and problem.info().chi2 < before


def test_threads_take_turns_on_one_problem():
    one, other = world(), world()

    def work(i):
        one.add_variables(SE2, 100 + i, Z)
        one.add_factors(EDGE, [59, 100 + i], Z)
        helmert.trajectory_error(*(one, other)[:: 1 if i % 2 else -1], lenient=True)
        return helmert.solve(one).final_chi2

    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(work, range(16)))
    assert results == pytest.approx([helmert.solve(world()).final_chi2] * 16, rel=1e-4)


def test_objects_keep_what_they_need_and_no_more():
    problem = with_callback(lambda x: 2 * x)
    covariance, alive = helmert.Covariance(problem), weakref.ref(problem._handle)
    del problem
    assert covariance.blocks(0) == pytest.approx(np.eye(2) / 4)
    del covariance
    assert alive() is None


def test_a_finalizer_may_use_a_problem_that_is_being_collected():
    outcomes = []

    class Owner:
        def __del__(self):
            with pytest.raises(InputError, match="handle"):
                helmert.solve(self.problem)
            outcomes.append("refused")

    owner = Owner()
    owner.problem, owner.cycle = world(), owner
    del owner
    gc.collect()
    assert outcomes == ["refused"]
