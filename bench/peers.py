"""Installs the peers that are missing under the build folder, and builds the runners."""

from __future__ import annotations

import os
import shutil
import sys
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from bench.processes import BenchError, note, run_aloud

BENCH = Path(__file__).resolve().parent
CERES_PACKAGES = ("ceres-solver=2.2=cpu*", "eigen")
GTSAM_PACKAGE = "gtsam==4.3.0"
CUDSS_PACKAGE = "nvidia-cudss-cu13==0.7.1.*"


@dataclass
class Tools:
    """Where the programs are. A peer that is None is looked for, or put, under `home`."""

    build: Path
    home: Path
    ceres: Path | None  # a prefix
    gtsam: Path | None  # a Python that can import it
    cudss: Path | None  # holds include/ and lib/

    @property
    def helmert(self) -> Path:
        return self.build / "helmert"

    @property
    def ceres_project(self) -> Path:
        return self.build / "ceres-runner"

    @property
    def ceres_runner(self) -> Path:
        return self.ceres_project / "ceres_time"

    def find_installed(self) -> None:
        ceres, cudss = self.home / "ceres", self.home / "cudss/nvidia/cu13"
        if not self.ceres and (ceres / "include/ceres").is_dir():
            self.ceres = ceres
        if not self.gtsam and any(self.home.glob("python/lib/*/site-packages/gtsam")):
            self.gtsam = self.home / "python/bin/python"
        if not self.cudss and (cudss / "include/cudss.h").is_file():
            self.cudss = cudss

    def pip_install(self, *arguments: str | Path) -> None:
        environment = self.home / "python"
        if not (environment / "bin/pip").exists():
            run_aloud([sys.executable, "-m", "venv", environment])
        quiet = ("--quiet", "--disable-pip-version-check")
        run_aloud([environment / "bin/python", "-m", "pip", "install", *quiet, *arguments])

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
        self.find_installed()

    def configure(self) -> None:
        cmake = ("cmake", "--log-level=WARNING")
        flags = ("-DHELMERT_BENCH=ON", f"-DHELMERT_CUDSS={self.cudss or ''}")
        run_aloud([*cmake, "-S", BENCH.parent, "-B", self.build, *flags])
        if self.ceres:
            prefix = f"-DCMAKE_PREFIX_PATH={self.ceres}"
            run_aloud([*cmake, "-S", BENCH / "ceres", "-B", self.ceres_project, prefix])

    def compile(self) -> None:
        jobs = str(len(os.sched_getaffinity(0)))
        for project in [self.build, *([self.ceres_project] if self.ceres else [])]:
            run_aloud(["cmake", "--build", project, "--parallel", jobs])
