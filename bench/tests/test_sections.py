"""The judgement and arithmetic of single sections."""

import math
from pathlib import Path

import pytest

from bench.__main__ import SECTIONS, expand_groups
from bench.data import Graph
from bench.processes import BenchError
from bench.sections import again, auto, compare, floors, large, linear
from bench.timing import Series
from bench.worlds import World

PLANAR = Graph("planar", Path(), 100, planar=True, has_landmarks=False)


def test_the_two_groups_cover_every_section_on_their_own_devices():
    on_cpu, on_card = expand_groups(["all-cpu"]), expand_groups(["all-gpu"])
    assert {*on_cpu[0], *on_card[0]} == set(SECTIONS)
    assert (on_cpu[1], on_card[1]) == (["cpu"], ["cuda"])
    sections, devices = expand_groups(["large", "all-gpu", "all-cpu"])
    assert (sorted(sections), devices) == (sorted(SECTIONS), ["cpu", "cuda"])


@pytest.mark.parametrize("text", ["grid", "grid:0", "grid:1:2", "bundle:5", "cube:5", "grid:x"])
def test_a_malformed_world_is_refused(text):
    with pytest.raises(ValueError, match=r"grid|bundle|cube|x"):
        World.parse(text)


@pytest.mark.parametrize(
    ("text", "factors", "unknowns", "chi2"),
    [("grid:10001", 20000, 60000, 60000), ("bundle:100:40000:200000", 200000, 120900, 69777)],
)
def test_a_world_must_converge_at_its_noise(text, factors, unknowns, chi2):
    right = {"termination": "converged", "factors": factors, "unknowns": unknowns}
    World.parse(text).check(right | {"final_chi2": chi2})
    wrong = [{"final_chi2": chi2 * factor} for factor in (0.95, 1.05, math.nan)]
    for change in *wrong, {"final_chi2": chi2, "termination": "stalled"}:
        with pytest.raises(BenchError):
            World.parse(text).check(right | change)


def test_only_a_bundle_gets_lower_precisions_on_the_card():
    assert list(large.variants(World.parse("grid:9"), ["cuda"])) == ["cuda, double"]
    assert "precision=mixed" in large.variants(World.parse("bundle:2:3:6"), ["cuda"])["cuda, mixed"]


def test_every_later_solve_must_reuse_the_plan():
    again.check_reuse({"solves": [{"plan_reused": reused} for reused in (False, True, True)]})
    with pytest.raises(BenchError):
        again.check_reuse({"solves": [{"plan_reused": reused} for reused in (False, False, True)]})


def test_auto_is_held_against_the_better_device():
    def series(device, seconds, chi2=100):
        return Series([{"device": device, "final_chi2": chi2, "solves": [{"seconds": seconds}]}])

    results = {"cpu": series("cpu", 3), "cuda": series("cuda:0", 2), "auto": series("cpu", 3)}
    assert auto.cells(results) == ["3,000", "2,000", "3,000", "cpu", "1.50x"]
    assert auto.agree([*results.values(), series("cpu", 1, 100.009)])
    assert not auto.agree([*results.values(), series("cpu", 1, 100.011)])


def test_a_solver_that_converges_elsewhere_is_not_timed():
    row = {"termination": "converged", "seconds": 0.002, "iterations": 7, "promoted": True}
    assert compare.cell(PLANAR, row | {"final_chi2": 100}) == "2.00 (7)†"
    assert compare.cell(PLANAR, row | {"final_chi2": 101}) == "wrong"
    assert compare.cell(PLANAR, row | {"termination": "time-limit"}) == "late (7)"


def test_a_floor_is_the_largest_limit_of_each_pass():
    rates = floors.Rates(peak=100, copies=[(10, 50), (1000, 10)], step_seconds=1)
    assert rates.floor(floors.Work(3, traffic=500)) == 3 * 10
    assert rates.floor(floors.Work(3, traffic=1000)) == 3 * 100
    assert rates.floor(floors.Work(3, traffic=500, flops=2000)) == 3 * 20
    assert rates.floor(floors.Work(3, traffic=5, steps=4)) == 3 * 4


def test_floors_follow_the_counts_and_the_device():
    result = {"factors": 2000, "variables": 1024, "poses": 1024, "unknowns": 3069, "threads": 4}
    result |= {"factor_nonzeros": 5000, "factor_flops": 6e6, "factorizations": 3}
    result |= {"iterations": 3, "trace": [9, 5, 5, 4]}
    host, card = floors.Rates(1, [(0, 1)]), floors.Rates(1e6, [(0, 8)])
    seconds = floors.stage_floors(PLANAR, result, host, card)
    assert seconds["factor"] == 3 * 6
    assert seconds["substitute"] == 3 * (5000 + 3069)
    assert seconds["analysis"] == 2 * 4 * (4000 + 1024) / 4
    assert floors.count_work(PLANAR, result)["linearize"].passes == 2


@pytest.fixture
def peer_on(tmp_path, monkeypatch):
    """Makes a peer that is fastest with one kernel, and an ldd that names its BLAS."""

    def make(library):
        seconds = '$([ "$OPENBLAS_CORETYPE" = Quick ] && echo 1 || echo 5)'
        scripts = {"ldd": f"echo {library}", "peer": f'echo "{{\\"seconds\\": {seconds}}}"'}
        for name, line in scripts.items():
            (tmp_path / name).write_text(f"#!/bin/sh\n{line}\n")
            (tmp_path / name).chmod(0o755)
        return tmp_path / "peer"

    kernels = [(), ("OPENBLAS_CORETYPE=Quick",), ("OPENBLAS_CORETYPE=Slow",)]
    monkeypatch.setattr(linear, "blas_choices", lambda: kernels)
    monkeypatch.setenv("PATH", str(tmp_path), prepend=":")
    return make


def test_suitesparse_gets_its_fastest_kernel(peer_on):
    result = linear.suitesparse(peer_on("libopenblas.so.0"), "seconds")
    assert result == {"seconds": 1, "OPENBLAS_CORETYPE": "Quick"}


def test_suitesparse_is_not_timed_on_the_reference_blas(peer_on):
    with pytest.raises(BenchError, match="OpenBLAS"):
        linear.suitesparse(peer_on("libblas.so.3"), "seconds")
