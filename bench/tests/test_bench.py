"""The benchmark's own judgement, with stand-ins for the solver and the scorer."""

import math
import sys

import pytest

from bench.caspar_search import time_caspar
from bench.data import DataFolder, odometry_vertices
from bench.peers import Tools
from bench.processes import BenchError
from bench.report import Report, figure, mean_ratio
from bench.sections import BundleSize
from bench.sections.covariance import difference
from bench.sections.photos import Collection, best_ceres
from bench.solvers import Solvers
from bench.timing import interleave, tune

# The estimate is its own chi2, and the solver claims the optimum whatever it writes.
SCORER = "import sys; print('chi2', open(sys.argv[3]).read())"
SOLVER = """
import json, sys
options = dict(word.split("=") for word in sys.argv[4:])
trace = [900, 100.02, 100.009, 100][: int(options.get("max-iterations", 3)) + 1]
open(sys.argv[2], "w").write(options.get("write", str(trace[-1])))
solves = [{"seconds": seconds} for seconds in (9, 1, 3, 2)]
print(json.dumps({"trace": trace, "iterations": len(trace) - 1, "solves": solves}))
"""


@pytest.fixture
def solvers(tmp_path):
    (tmp_path / "OPTIMA.tsv").write_text("file\tbest_chi2\nline.g2o\t100\n")
    (tmp_path / "line.g2o").write_text("VERTEX_SE2 0 0 0 0\n")
    (tmp_path / "score.py").write_text(SCORER)
    (tmp_path / "solve_time").write_text(f"#!{sys.executable}{SOLVER}")
    (tmp_path / "solve_time").chmod(0o755)
    (tmp_path / "scratch").mkdir()
    tools = Tools(tmp_path, tmp_path, None, None, None)
    return Solvers(tools, DataFolder(tmp_path, tmp_path / "scratch"))


def test_a_ratio_runs_to_the_first_iterate_within_tolerance(solvers):
    contender = solvers.helmert_to_tolerance(solvers.data.graph("line"), ())
    series = interleave({"Helmert": contender}, 2)["Helmert"]
    assert (series.fact("iterations"), series.first, series.warm) == (2, 9, 2)
    assert not solvers.own_failures


@pytest.mark.parametrize("chi2", ["100.011", "99.98", "nan"])
def test_a_wrong_answer_is_shown_and_not_timed(solvers, chi2):
    graph = solvers.data.graph("line")
    results = interleave({"Helmert": lambda: solvers.helmert(graph, (f"write={chi2}",))}, 2)
    report = Report("")
    report.keep("line", results)
    assert results["Helmert"].warm is None
    assert f"wrong answer: chi2 {chi2}" in report.markdown()
    assert solvers.own_failures


def test_tuning_keeps_the_two_fastest_settings_that_work():
    seconds = {("a", "x"): 5, ("b", "x"): 3, ("b", "y"): 4, ("b", "z"): 2}

    def trial(settings):
        if settings not in seconds:
            raise BenchError("wrong answer")
        return {"solves": [{"seconds": seconds[settings]}], "iterations": 5}

    choices = [[("c",), ("a",), ("b",)], [("x",), ("y",), ("z",)]]
    assert tune(trial, choices) == [("b", "z"), ("b", "x")]


def test_a_slow_spell_cannot_drop_the_setting_with_the_fewest_iterations():
    def trial(settings):
        seconds = {"damped": 4, "undamped": 9}[settings[0]] - (settings[1] == "y")
        return {"solves": [{"seconds": seconds}], "iterations": 8 if "damped" in settings else 6}

    assert ("undamped", "y") in tune(trial, [[("undamped",), ("damped",)], [("x",), ("y",)]])


def test_ceres_is_timed_to_the_margin_of_its_lowest_cost():
    stalled = {"final_chi2": 101, "trace": [900, 101], "trace_seconds": [0, 1]}
    slow = {"final_chi2": 100, "trace": [900, 100], "trace_seconds": [0, 5]}
    quick = {"final_chi2": 100.01, "trace": [900, 100.09, 100.01], "trace_seconds": [0, 3, 9]}
    best = best_ceres([stalled, slow, quick])
    assert (best["seconds"], best["reached"]) == (3, 1)


def caspar_trials(outcome):
    """`outcome` gives the true chi2 and the seconds. The solver always claims chi2 100."""

    def trial(settings):
        chi2, seconds = outcome(dict(word.split("=") for word in settings))
        return {"final_chi2": chi2, "trace": [100], "seconds": seconds, "loop_seconds": seconds}

    return lambda trials: list(map(trial, trials))


def test_caspar_gets_its_fastest_settings_that_truly_arrive():
    def outcome(options):
        pcg = int(options["pcg"])
        return (100 if pcg >= 10 else 101), pcg + (options["order"] == "camera")

    result = time_caspar(caspar_trials(outcome), 100.1)
    assert {"pcg=10", "order=point"} <= set(result["settings"])
    assert result["arrival"]["seconds"] == 10


def test_caspar_has_no_time_where_it_never_arrives():
    result = time_caspar(caspar_trials(lambda options: (101 + 20 / int(options["pcg"]), 1)), 100.1)
    assert (result["arrival"], result["final_chi2"]) == (None, 102)


def test_a_collection_must_end_at_its_noise():
    collection = Collection(BundleSize(100, 40000, 200000), None)
    collection.check(69800)
    for chi2 in 72000, 67000, math.nan:
        with pytest.raises(BenchError):
            collection.check(chi2)


def test_marginals_must_agree_within_their_deviations():
    marginals = [[0], [4, 1, 1, 100]]
    assert difference(marginals, [0, 4, 1 + 2e-6, 1, 100]) == pytest.approx(1e-7)
    for wrong in [1e-9, 4, 1, 1, 100], [0, 4, 1.001, 1, 100], [0, 4, math.nan, 1, 100], [0, 4]:
        with pytest.raises(BenchError):
            difference(marginals, wrong)


def test_odometry_around_a_square_comes_home():
    edges = [f"EDGE_SE2 {i} {i + 1} 2 0 {math.pi / 2}" for i in range(4)] + ["EDGE_SE2 0 2 7 7 7"]
    rows = [line.split()[2:4] for line in odometry_vertices("\n".join(edges)).splitlines()]
    positions = [float(word) for row in rows for word in row]
    assert positions == pytest.approx([0, 0, 2, 0, 2, 2, 0, 2, 0, 0], abs=1e-12)


def test_figures():
    assert [figure(x) for x in (0.012345, 12.345, 12345.6)] == ["0.0123", "12.3", "12,346"]
    assert mean_ratio([2, 8]) == "4.00x"
    assert mean_ratio([2, None, 8]) == "4.00x (2 of 3)"
