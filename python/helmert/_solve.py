"""Solving a problem, and holding the result against a ground truth."""

import ctypes
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from numpy.typing import ArrayLike

from . import _native
from ._arguments import Path, check_callable, check_type, to_ids, to_text
from ._errors import OK, InputError, UnavailableError
from ._handle import Handle, on_main_thread, together
from ._options import SOLVE, TRUTH, Option, Options
from ._problem import Problem


@dataclass(frozen=True, kw_only=True)
class Iteration:
    """The state after an iteration. Number 0 is the start."""

    iteration: int
    accepted: bool
    chi2: float
    cost: float
    damping: float
    seconds: float
    linear_iterations: int
    linear_residual: float


@dataclass(frozen=True, kw_only=True)
class Summary:
    """What a solve did, as in hlm_summary. `stages` breaks its seconds down."""

    converged: bool
    termination: str
    iterations: int
    initial_chi2: float
    final_chi2: float
    final_cost: float
    device: str
    device_name: str
    threads: int
    method: str
    solver: str
    preconditioner: str
    precision: str
    promoted: bool
    init: str
    ordering: str
    gauge: str
    plan_reused: bool
    unknowns: int
    factorizations: int
    factor_nonzeros: int
    factor_flops: float
    linear_iterations: int
    device_bytes: int
    observations_behind: int
    seconds: float
    device_start_seconds: float
    compile_seconds: float
    stages: dict[str, float]


def _read_stages(solver: Handle) -> dict[str, float]:
    stages: dict[str, float] = {}
    name, seconds = ctypes.c_char_p(), ctypes.c_double()
    pointers = ctypes.byref(name), ctypes.byref(seconds)
    while _native.invoke("solver_get_stage", solver.pointer, len(stages), *pointers) == OK:
        stages[_native.decode(name.value)] = seconds.value
    return stages


def solve(
    problem: Problem,
    *,
    on_iteration: Callable[[Iteration], bool | None] | None = None,
    order: ArrayLike = (),
    report: Path | None = None,
    **options: Option,
) -> Summary:
    """Optimises the problem from its values, and leaves the estimate in it.

    Options are the command's flags, with underscores. `order` lists ids in the order of their
    elimination. If `on_iteration` returns True or raises, or on Ctrl-C, the solve stops with the
    best estimate. Stopping early is no error: see `converged`. `report` names an HTML file, which
    gets pictures of the solve.
    """
    check_type(problem, Problem, "problem")
    check_callable(on_iteration, "on_iteration")
    solver, settings, ordered = problem._solver, Options(SOLVE, options), to_ids(order, "order")
    page_path = None if report is None else to_text(report, "report")
    history: list[_native.Struct] = []

    def tell(state: Any) -> bool | None:
        if report is not None:
            history.append(_native.Iteration.from_buffer_copy(state.contents))
        return on_iteration(_native.to_record(Iteration, state.contents)) if on_iteration else None

    # Signals reach only the main thread, and only while it runs Python.
    listens = on_iteration is not None or report is not None or on_main_thread()
    callback = _native.IterationCallback(solver.gate.guard(tell)) if listens else None
    with problem._lock:
        if ordered.size > 0 or problem._has_order:
            solver.call("set_order", ordered.size, ordered)
            problem._has_order = ordered.size > 0
        solver.gate.check_idle()
        _native.invoke("solver_on_iteration", solver.pointer, callback, None)
        page = None if report is None else Handle("report", parent=problem._handle)
        earlier, problem._last_options = problem._last_options, options
        try:
            converged = solver.call("solve", settings, calls_back=listens)
        except (InputError, UnavailableError):  # refused, so the estimate is the earlier solve's
            problem._last_options = earlier
            raise
        if page:
            for step in history:
                page.call("add_iteration", step)
            page.call("write", page_path, None, solver.pointer, None, None)
        solver.call("get_summary", summary := _native.Summary())
        return _native.to_record(Summary, summary, converged=converged, stages=_read_stages(solver))


@dataclass(frozen=True, kw_only=True)
class Statistics:
    rmse: float
    mean: float
    median: float
    max: float


@dataclass(frozen=True, kw_only=True)
class TrajectoryComparison:
    """Errors in the truth's units and in radians. The relative ones are from pose to pose."""

    poses: int
    true_poses: int
    matched: int
    matched_by: str
    alignment: str
    scale: float
    position: Statistics
    rotation: Statistics
    relative_position: Statistics
    relative_rotation: Statistics


def trajectory_error(problem: Problem, truth: Problem, **options: Option) -> TrajectoryComparison:
    """Compares the problem's poses with the true ones, once the option `align` has moved them."""
    check_type(problem, Problem, "problem")
    check_type(truth, Problem, "truth")
    settings, error = Options(TRUTH, options), _native.TrajectoryError()
    with together(problem._handle, truth._handle):
        problem._handle.call("trajectory_error", truth._handle.pointer, settings, error)
    statistics = {}
    for name in ("position", "rotation", "relative_position", "relative_rotation"):
        rmse, mean, median, largest = getattr(error, name)
        statistics[name] = Statistics(rmse=rmse, mean=mean, median=median, max=largest)
    return _native.to_record(TrajectoryComparison, error, **statistics)
