"""Installs the peers that are missing under the build folder, and builds the runners."""

from __future__ import annotations

import os
import shutil
import sys
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from bench.processes import BenchError, note, run, run_aloud

BENCH = Path(__file__).resolve().parent
CERES_PACKAGES = ("ceres-solver=2.2=cpu*", "eigen")
GTSAM_PACKAGE = "gtsam==4.3.0"
CUDSS_PACKAGE = "nvidia-cudss-cu13==0.7.1.*"
SYMFORCE_PACKAGE = "symforce==0.12.0"
CASPAR_EXAMPLE = "symforce/caspar/examples/bal_deployed/generate.py"
CMAKE = ("cmake", "--log-level=WARNING")


def build(project: Path) -> None:
    run_aloud(["cmake", "--build", project, "--parallel", str(len(os.sched_getaffinity(0)))])


def cuda_architectures() -> str:
    """Those in CUDAARCHS, or else the first card's. Empty where there is neither."""
    if named := os.environ.get("CUDAARCHS"):
        return named
    if not shutil.which("nvidia-smi"):
        return ""
    cards = run(["nvidia-smi", "--query-gpu=compute_cap", "--format=csv,noheader"], statuses=None)
    return "" if cards.status else cards.output.partition("\n")[0].replace(".", "")


@dataclass
class Tools:
    """Where the programs are. A peer that is None is looked for, or put, under `home`."""

    build: Path
    home: Path
    ceres: Path | None  # a prefix
    gtsam: Path | None  # a Python that can import it
    cudss: Path | None  # holds include/ and lib/
    caspar: Path | None = None  # holds generated/ and build/

    @property
    def helmert(self) -> Path:
        return self.build / "helmert"

    @property
    def ceres_project(self) -> Path:
        return self.build / "ceres-runner"

    @property
    def ceres_runner(self) -> Path:
        return self.ceres_project / "ceres_time"

    @property
    def caspar_project(self) -> Path:
        return self.build / "caspar-runner"

    @property
    def caspar_runner(self) -> Path:
        return self.caspar_project / "caspar_time"

    def find_installed(self) -> None:
        ceres, cudss = self.home / "ceres", self.home / "cudss/nvidia/cu13"
        if not self.ceres and (ceres / "include/ceres").is_dir():
            self.ceres = ceres
        if not self.gtsam and any(self.home.glob("python/lib/*/site-packages/gtsam")):
            self.gtsam = self.home / "python/bin/python"
        if not self.cudss and (cudss / "include/cudss.h").is_file():
            self.cudss = cudss
        if not self.caspar and (self.home / "caspar/build/libcaspar_lib_core.a").is_file():
            self.caspar = self.home / "caspar"

    def pip_install(self, *arguments: str | Path) -> None:
        environment = self.home / "python"
        if not (environment / "bin/pip").exists():
            run_aloud([sys.executable, "-m", "venv", environment])
        quiet = ("--quiet", "--disable-pip-version-check")
        run_aloud([environment / "bin/python", "-m", "pip", "install", *quiet, *arguments])

    def install_caspar(self, architectures: str) -> None:
        """SymForce's own BAL example generates the solver, in a folder beside the script."""
        note(f"installing {SYMFORCE_PACKAGE} from PyPI in {self.home}, and building its Caspar")
        self.pip_install(SYMFORCE_PACKAGE)
        folder = self.home / "caspar"
        folder.mkdir(exist_ok=True)
        example = next(self.home.glob(f"python/lib/*/site-packages/{CASPAR_EXAMPLE}"))
        run_aloud([self.home / "python/bin/python", shutil.copy(example, folder)])
        flags = (
            "-DCMAKE_BUILD_TYPE=Release",
            "-DCASPAR_BUILD_PYTHON_BINDINGS=OFF",
            f"-DCMAKE_CUDA_ARCHITECTURES={architectures}",
        )
        run_aloud([*CMAKE, "-S", folder / "generated", "-B", folder / "build", *flags])
        build(folder / "build")

    def install(self, wanted: Collection[str]) -> None:
        self.find_installed()
        if "ceres" in wanted and not self.ceres:
            if not shutil.which("micromamba"):
                raise BenchError(
                    "Ceres comes from conda-forge; install micromamba, or give --ceres PREFIX"
                )
            note(f"installing Ceres 2.2 from conda-forge in {self.home}")
            channel = ("--override-channels", "-c", "conda-forge")
            prefix = self.home / "ceres"
            run_aloud(["micromamba", "create", "-qy", "-p", prefix, *channel, *CERES_PACKAGES])
        if "gtsam" in wanted and not self.gtsam:
            note(f"installing {GTSAM_PACKAGE} from PyPI in {self.home}")
            self.pip_install(GTSAM_PACKAGE)
        if "cudss" in wanted and not self.cudss and shutil.which("nvcc"):
            note(f"installing {CUDSS_PACKAGE} from PyPI in {self.home}")
            # Its one dependency, cuBLAS, comes with nvcc.
            self.pip_install("--no-deps", "--target", self.home / "cudss", CUDSS_PACKAGE)
        needs_caspar = "caspar" in wanted and not self.caspar and shutil.which("nvcc")
        if needs_caspar and (architectures := cuda_architectures()):
            self.install_caspar(architectures)
        self.find_installed()

    def configure(self) -> None:
        flags = ("-DHELMERT_BENCH=ON", f"-DHELMERT_CUDSS={self.cudss or ''}")
        run_aloud([*CMAKE, "-S", BENCH.parent, "-B", self.build, *flags])
        if self.ceres:
            prefix = f"-DCMAKE_PREFIX_PATH={self.ceres}"
            run_aloud([*CMAKE, "-S", BENCH / "ceres", "-B", self.ceres_project, prefix])
        if self.caspar:
            folder = f"-DCASPAR={self.caspar}"
            run_aloud([*CMAKE, "-S", BENCH / "caspar", "-B", self.caspar_project, folder])

    def compile(self) -> None:
        build(self.build)
        if self.ceres:
            build(self.ceres_project)
        if self.caspar:
            build(self.caspar_project)
