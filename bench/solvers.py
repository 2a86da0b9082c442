"""Runs each solver once on a graph. An answer that the scorer rejects raises BenchError."""

from __future__ import annotations

import itertools
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from bench.data import DataFolder, Graph, checksum
from bench.peers import BENCH, Tools
from bench.processes import BenchError, Command, Json, note, run
from bench.timing import Contender, Settings, tune

SOLVES = 4  # in each process: the first, and three warm ones
TUNING_SOLVES = 3
UNAVAILABLE = 4  # the command's exit status
ONE_THREAD = {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1", "OMP_THREAD_LIMIT": "1"}
BLAS_KERNEL = "OPENBLAS_CORETYPE="
BLAS_KERNEL_NEEDS = {"Haswell": "avx2", "SkylakeX": "avx512vl", "Cooperlake": "avx512_bf16"}


def combinations(**values: tuple[str, ...]) -> list[Settings]:
    named = ([f"{name}={value}" for value in choices] for name, choices in values.items())
    return list(itertools.product(*named))


CERES_SCHUR_SOLVERS: list[Settings] = [
    ("solver=iterative_schur", "preconditioner=schur_jacobi"),
    ("solver=iterative_schur", "preconditioner=jacobi"),
    ("solver=dense_schur", "dense=lapack"),
    ("solver=sparse_schur", "library=suite_sparse"),
]


def blas_choices() -> list[Settings]:
    """OpenBLAS's own choice of kernel, which is slow on a processor newer than it, and the rest."""
    features = Path("/proc/cpuinfo").read_text().split()
    kernels = [name for name, feature in BLAS_KERNEL_NEEDS.items() if feature in features]
    return [(), *((BLAS_KERNEL + name,) for name in kernels)]


def ceres_choices(graph: Graph) -> list[list[Settings]]:
    blas = blas_choices()
    if graph.is_bundle:
        return [
            combinations(
                radius=("1e4", "1e16"), nonmonotonic=("false", "true"), scaling=("false", "true")
            ),
            [("solver=dense_schur", "dense=eigen"), *CERES_SCHUR_SOLVERS],
            combinations(jacobians=("analytic", "automatic")),
            blas,
        ]
    return [
        combinations(radius=("1e16", "1e4"), nonmonotonic=("false", "true")),
        combinations(
            solver=("sparse_normal_cholesky", "sparse_schur"),
            library=("suite_sparse", "eigen_sparse"),
            ordering=("amd", "nesdis"),
        ),
        blas,
    ]


GTSAM_CHOICES = [
    combinations(method=("gn", "lm")),
    combinations(solver=("MULTIFRONTAL_CHOLESKY", "MULTIFRONTAL_SOLVER", "SEQUENTIAL_CHOLESKY")),
    combinations(ordering=("COLAMD", "METIS")),
]


def first_within_tolerance(graph: Graph, helmert_run: Json) -> int:
    """The number of Helmert's first iterate within the tolerance, in a run that was accepted."""
    return next(
        (i for i, chi2 in enumerate(helmert_run["trace"]) if chi2 <= graph.target),
        int(helmert_run["iterations"]),
    )


@dataclass
class Solvers:
    tools: Tools
    data: DataFolder
    tuned_ceres: dict[str, list[Settings]] = field(default_factory=dict)
    own_failures: list[str] = field(default_factory=list)  # Helmert's, which fail the benchmark

    @property
    def estimate(self) -> Path:
        return self.data.scratch / "estimate.txt"

    def checked(self, graph: Graph, command: Command, environment: dict[str, str]) -> Json:
        self.estimate.unlink(missing_ok=True)
        finished = run(command, environment)
        chi2 = self.data.score(graph.path, self.estimate)
        if not graph.is_optimal(chi2):
            raise BenchError(f"wrong answer: chi2 {chi2:.7g}, not {graph.optimum:.7g}")
        return finished.json() | {
            "scored_chi2": chi2,
            "checksum": checksum(self.estimate),
            "process_seconds": finished.seconds,
        }

    def own(self, graph: Graph, command: Command) -> Json:
        try:
            return self.checked(graph, command, {})
        except BenchError as error:
            self.own_failures.append(f"{graph.name}: {error}")
            raise

    def helmert(self, graph: Graph, settings: Settings, solves: int = SOLVES) -> Json:
        runner = self.tools.build / "solve_time"
        command: Command = [runner, graph.path, self.estimate, str(solves), *settings]
        return self.own(graph, command) | {"settings": settings}

    def helmert_to_tolerance(
        self, graph: Graph, settings: Settings, solves: int = SOLVES, full_run: Json | None = None
    ) -> Contender:
        """A contender that stops at the first good iterate, which a run to the end reveals."""

        def contender() -> Json:
            nonlocal full_run
            full_run = full_run or self.helmert(graph, settings, 1)
            limit = f"max-iterations={first_within_tolerance(graph, full_run)}"
            return self.helmert(graph, (*settings, limit), solves)

        return contender

    def helmert_process(self, graph: Graph, *flags: str) -> Json:
        """The whole command, with its wall time as the one solve."""
        command: Command = [self.tools.helmert, "solve", graph.path, "-o", self.estimate]
        result = self.own(graph, [*command, "--json", "--quiet", *flags])
        return result | {"solves": [{"seconds": result["process_seconds"]}]}

    def why_no_device(self, device: str) -> str:
        """Empty if Helmert can use the device."""
        tiny = self.data.scratch / "tiny.g2o"
        run([self.tools.helmert, "generate", "manhattan", "--poses", "100", "-o", tiny])
        command: Command = [self.tools.helmert, "solve", tiny, "--device", device, "--quiet"]
        finished = run(command, statuses=(0, 1, UNAVAILABLE))
        return finished.complaint if finished.status == UNAVAILABLE else ""

    def ceres_command(self, path: Path, solves: int, settings: Settings) -> Command:
        if not self.tools.ceres_runner.exists():
            raise BenchError("Ceres is not installed here")
        return [self.tools.ceres_runner, path, self.estimate, str(solves), *settings]

    def ceres(self, graph: Graph, settings: Settings, solves: int = SOLVES) -> Json:
        kernel = [word for word in settings if word.startswith(BLAS_KERNEL)]
        words = (f"target={graph.target!r}", *(word for word in settings if word not in kernel))
        environment = ONE_THREAD | dict(word.split("=") for word in kernel)
        command = self.ceres_command(graph.path, solves, words)
        return self.checked(graph, command, environment) | {"settings": settings}

    def ceres_contenders(self, graph: Graph, solves: int = SOLVES) -> dict[str, Contender]:
        if graph.name not in self.tuned_ceres:
            note(f"{graph.name}: tuning Ceres")
            trial = partial(self.ceres, graph, solves=TUNING_SOLVES)
            self.tuned_ceres[graph.name] = tune(trial, ceres_choices(graph))
        best = self.tuned_ceres[graph.name]
        solve = partial(self.ceres, graph, solves=solves)
        return {f"ceres {i}": partial(solve, chosen) for i, chosen in enumerate(best)}

    def gtsam(self, graph: Graph, settings: Settings, solves: int = SOLVES) -> Json:
        if not graph.planar:
            raise BenchError("its cost differs in 3D")
        if graph.has_landmarks:
            raise BenchError("its Python package has no factor for these landmarks")
        if not self.tools.gtsam:
            raise BenchError("GTSAM is not installed here")
        # -I keeps this folder's modules off its path.
        runner: Command = [self.tools.gtsam, "-I", BENCH / "gtsam_time.py", graph.path]
        command = [*runner, self.estimate, str(solves), f"target={graph.target!r}", *settings]
        return self.checked(graph, command, ONE_THREAD) | {"settings": settings}

    def gtsam_contenders(self, graph: Graph) -> dict[str, Contender]:
        best = tune(partial(self.gtsam, graph, solves=TUNING_SOLVES), GTSAM_CHOICES)
        return {f"gtsam {i}": partial(self.gtsam, graph, chosen) for i, chosen in enumerate(best)}
