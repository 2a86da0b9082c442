"""Fixtures for tests of the command. HELMERT names the binary; the default is build/helmert."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[1]


def refuse_constant(name):
    raise ValueError(f"{name} is not JSON")


class Helmert:
    def __init__(self, path):
        self.path = path

    def __call__(self, *arguments, status=0, **options):
        """Runs the command, and checks its exit status unless `status` is None."""
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "timeout": 600} | options
        result = subprocess.run([self.path, *arguments], errors="surrogateescape", **options)
        assert status is None or result.returncode == status, result.stderr
        return result

    def json(self, *arguments, **options):
        text = self(*arguments, "--json", **options).stdout
        return json.loads(text.encode(), parse_constant=refuse_constant)


@pytest.fixture(scope="session")
def helmert():
    path = Path(os.environ.get("HELMERT", ROOT / "build" / "helmert")).resolve()
    assert path.is_file(), f"there is no {path}; run make, or set HELMERT"
    return Helmert(path)


@pytest.fixture(scope="session")
def cases():
    return ROOT / "tests" / "cases"


@pytest.fixture(scope="session")
def shared():
    """Public data sets and an independent scorer, which are not part of the repository."""
    folder = ROOT.parent / "shared"
    if not (folder / "data" / "OPTIMA.tsv").is_file():
        pytest.skip("the data sets in ../shared are not present")
    return folder


@pytest.fixture(scope="session")
def score(shared):
    def chi2(problem, estimate):
        command = [sys.executable, shared / "tools" / "score.py", problem, "--estimate", estimate]
        return float(subprocess.check_output(command, text=True).split()[1])

    return chi2


@pytest.fixture(scope="session", params=["cpu", "cuda"])
def device(request, helmert, cases):
    if request.param == "cuda":
        result = helmert("solve", cases / "fix.g2o", "--device", "cuda", "--quiet", status=None)
        if result.returncode == 4:
            pytest.skip(result.stderr.strip())
    return request.param
