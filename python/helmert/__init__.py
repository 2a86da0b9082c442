"""Sparse least squares on the CPU and on NVIDIA GPUs.

    problem = helmert.read("graph.g2o")
    print(helmert.solve(problem, loss="huber").final_chi2)
    helmert.write(problem, "solved.g2o")

Options are the flags of the `helmert` command, with underscores. `helmert solve --help` lists them.
"""

from . import _native, factors
from ._callbacks import batch_residual
from ._covariance import Covariance, CovarianceSummary, Diagnosis
from ._errors import (
    Error,
    InputError,
    NotConvergedError,
    NumericalError,
    OutOfMemoryError,
    ProblemWarning,
    UnavailableError,
)
from ._factor_types import FactorType, formula, residual
from ._files import convert, generate, read, write
from ._groups import SE2, SE3, SO2, SO3, Sim3
from ._incremental import Incremental, IncrementalInfo, ReplaySummary
from ._linear import BlockMatrix, LinearSolver, LinearSummary, linsolve
from ._matrices import linearize, read_matrix, read_vectors, write_matrix
from ._problem import Factors, Problem, ProblemInfo, Scores
from ._solve import Iteration, Statistics, Summary, TrajectoryComparison, solve, trajectory_error
from ._trace import select, wrap

__version__: str = _native.decode(_native.invoke("version"))

__all__ = [
    "SE2",
    "SE3",
    "SO2",
    "SO3",
    "BlockMatrix",
    "Covariance",
    "CovarianceSummary",
    "Diagnosis",
    "Error",
    "FactorType",
    "Factors",
    "Incremental",
    "IncrementalInfo",
    "InputError",
    "Iteration",
    "LinearSolver",
    "LinearSummary",
    "NotConvergedError",
    "NumericalError",
    "OutOfMemoryError",
    "Problem",
    "ProblemInfo",
    "ProblemWarning",
    "ReplaySummary",
    "Scores",
    "Sim3",
    "Statistics",
    "Summary",
    "TrajectoryComparison",
    "UnavailableError",
    "batch_residual",
    "convert",
    "factors",
    "formula",
    "generate",
    "linearize",
    "linsolve",
    "read",
    "read_matrix",
    "read_vectors",
    "residual",
    "select",
    "solve",
    "trajectory_error",
    "wrap",
    "write",
    "write_matrix",
]
