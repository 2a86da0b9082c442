"""Tests the package as a wheel holds it, installed from the build that has the command HELMERT.
With HELMERT=installed, it tests the package that pip has installed."""

import atexit
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]


def stage_package(build):
    folder = tempfile.mkdtemp(prefix="helmert-")
    atexit.register(shutil.rmtree, folder)
    install = ["cmake", "--install", build, "--component", "python", "--prefix", folder]
    subprocess.run(install, check=True, stdout=subprocess.DEVNULL)
    sys.path.insert(0, folder)


def is_sanitized(build):
    return "HELMERT_SANITIZE:STRING=\n" not in (build / "CMakeCache.txt").read_text()


class Skipped(pytest.File):
    def collect(self):
        pytest.skip("Python cannot load a library that is built with sanitizers")


if os.environ.get("HELMERT") != "installed":
    BUILD = Path(os.environ.get("HELMERT", ROOT / "build" / "helmert")).resolve().parent
    if is_sanitized(BUILD):

        def pytest_pycollect_makemodule(module_path, parent):
            return Skipped.from_parent(parent, path=module_path)
    else:
        stage_package(BUILD)


@pytest.fixture(scope="session")
def root():
    return ROOT


@pytest.fixture(scope="session", params=["cpu", "cuda"])
def device(request):
    import helmert

    try:
        helmert.solve(helmert.generate("manhattan", poses=5), device=request.param)
    except helmert.UnavailableError as error:
        pytest.skip(str(error))
    return request.param
