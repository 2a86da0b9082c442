"""helmert compare: its rows, its measures, and its child process."""

import json
import math
import os
import re
import select
import signal
import subprocess
from itertools import pairwise
from pathlib import Path

import pytest

CPU = ("--device", "cpu")


@pytest.fixture
def graph(cases):
    return cases / "info-full.g2o"


def generated(helmert, tmp_path, kind, *flags):
    path = tmp_path / kind
    helmert("generate", kind, *flags, "-o", path)
    return path


def test_every_choice_has_a_row_or_a_reason(helmert, graph):
    result = helmert.json("compare", graph)
    rows = result["rows"]
    direct = ["cholesky", "qr", "dense-cholesky", "dense-qr", "dense-ldlt", "dense-givens"]
    on_cpu = [row for row in rows if row["device"] == "cpu"]
    assert {row["solver"] for row in on_cpu} == {*direct, "pcg", "cgls"}
    assert sum(row["solver"] in direct for row in on_cpu) == 3 * len(direct)
    assert len({row["preconditioner"] for row in on_cpu if row["solver"] == "pcg"}) == 4
    if rows == on_cpu:
        assert [entry["device"] for entry in result["left_out"]] == ["cuda"]

    optimum = helmert.json("solve", graph, "--tolerance", "1e-12")
    for row in rows:
        history = row["history"]
        changes = [abs(a["chi2"] - b["chi2"]) for a, b in pairwise(history)]
        assert row["termination"] == "converged", row
        assert row["final_chi2"] == pytest.approx(optimum["final_chi2"], abs=1e-4)
        assert history[0]["chi2"] == pytest.approx(optimum["initial_chi2"])
        assert row["iterations"] == len(changes)
        assert min(changes[:-1]) >= 1e-6 > changes[-1]
        assert 0 < history[-1]["seconds"] <= row["seconds"]
        assert 0 <= history[1]["linear_residual"] < 1e-2
        assert row["distance"] < 1e-2
    assert rows[0] == result["reference"]


def test_flags_narrow_and_tune_the_rows(helmert, graph):
    flags = (*CPU, "--preconditioner", "jacobi", "--precision", "single", "--linear-iterations=1")
    result = helmert.json("compare", graph, *flags, "--max-iterations", "2")
    found = [(r["solver"], r["termination"], r["linear_iterations"]) for r in result["rows"]]
    assert found == [("pcg", "max-iterations", 2), ("cgls", "max-iterations", 2)]
    assert (result["reference"]["solver"], result["left_out"]) == ("cholesky", [])

    lines = helmert("compare", graph, *CPU, "--solver", "qr").stdout.splitlines()
    assert [line.split()[3] for line in lines[:4]] == ["precision", "double", "mixed", "single"]
    assert "cpu cholesky double (converged)" in lines[5]
    helmert("compare", graph, "--solver", "qr", "--preconditioner", "jacobi", status=2)
    assert helmert("compare", graph, "--device", "cuda:999", status=4).stdout == ""


@pytest.mark.parametrize("kind", ["manhattan", "sphere"])
def test_distance_is_the_largest_over_the_poses(helmert, tmp_path, kind):
    path = generated(helmert, tmp_path, kind, "--poses", "60", "--rotation-noise", "0.1")
    rough = ("--solver", "pcg", "--preconditioner", "jacobi", "--linear-iterations", "2")
    common = (*CPU, "--precision", "double", "--max-iterations", "2")
    solve = ("solve", path, "--method=gn", "--init=file")

    def poses(*flags):
        text = helmert(*solve, *common, *flags, "-o", "-", status=1).stdout
        return [list(map(float, line.split())) for line in re.findall(r"VERTEX\S+ \d+ (.*)", text)]

    def distance(a, b):
        if kind == "manhattan":
            return math.hypot(math.dist(a[:2], b[:2]), math.acos(math.cos(a[2] - b[2])))
        cosine = abs(sum(p * q for p, q in zip(a[3:], b[3:], strict=True)))
        return math.hypot(math.dist(a[:3], b[:3]), 2 * math.acos(min(cosine, 1)))

    (row,) = helmert.json("compare", path, *common, *rough)["rows"]
    assert row["distance"] == pytest.approx(max(map(distance, poses(), poses(*rough))), rel=1e-6)


def test_missing_vertices_start_as_in_solve(helmert, cases):
    path = cases / "no-vertices.g2o"
    for row in helmert.json("compare", path, *CPU, "--solver", "cholesky")["rows"]:
        assert row["history"][0]["chi2"] == pytest.approx(helmert.json("info", path)["chi2"])


def test_a_bundle_has_the_schur_solvers(helmert, tmp_path):
    path = generated(helmert, tmp_path, "bundle", "--cameras", "4", "--points", "30")
    result = helmert.json("compare", path, *CPU, "--precision", "double", "--max-iterations", "8")
    chi2 = {row["solver"]: row["final_chi2"] for row in result["rows"]}
    assert {"cholesky", "qr", "pcg", "iterative-schur"} < set(chi2)
    assert chi2["dense-schur"] == pytest.approx(chi2["sparse-schur"], rel=1e-3)


def test_a_failure_is_a_row(helmert):
    loose = "VERTEX_SE2 0 0 0 0\nVERTEX_SE2 1 1 1 0\nEDGE_SE2 0 1 1 0 0 1 0 0 1 0 0\n"
    text = helmert("compare", "-", *CPU, "--solver", "cholesky", input=loose).stdout
    assert re.search("double .* failed: .*pose 1", text)


@pytest.fixture
def slow(helmert, tmp_path):
    """Arguments whose first row takes about a minute an iteration."""
    path = generated(helmert, tmp_path, "manhattan", "--poses", "2500")
    flags = ("--solver", "dense-cholesky", "--instructions", "scalar", "--threads", "1")
    return ("compare", path, *CPU, *flags)


def test_a_row_is_ended_at_its_limit(helmert, slow):
    rows = helmert.json(*slow, "--time-limit", "0.2")["rows"]
    assert rows[0]["termination"] == "time-limit"
    assert rows[0]["iterations"] == 0


def child_of(process):
    children = Path(f"/proc/{process.pid}/task/{process.pid}/children")
    if not children.exists():
        process.kill()
        pytest.skip("this kernel does not list a process's children")
    while not (found := children.read_text().split()):
        assert process.poll() is None
    return int(found[0])


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_no_child_is_left(helmert, slow, number):
    command = [helmert.path, *slow, "--time-limit", "none", "--json", "--quiet"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        child_of(process)
        process.send_signal(number)
        output, _ = process.communicate(timeout=30)  # the child holds the pipes too
    if number == signal.SIGINT:
        assert process.returncode == 1
        assert all(row["termination"] == "stopped" for row in json.loads(output)["rows"])


def test_the_table_outlives_its_child(helmert, slow):
    command = [helmert.path, *slow, "--time-limit", "none", "--precision", "double"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        os.kill(child_of(process), signal.SIGKILL)
        while not select.select([process.stdout], [], [], 0.2)[0]:  # the first was the reference's
            os.kill(child_of(process), signal.SIGKILL)
        output, _ = process.communicate(timeout=30)
    assert process.returncode == 0
    assert re.search("dense-cholesky .* failed: its process ended", output)
