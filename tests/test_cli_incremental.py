"""solve --incremental, against known optima, the independent scorer and the batch solve."""

import pytest
from test_cli_answers import all_but_vertices, cases_that, reference

GRAPH_CASES = [case for case in cases_that("solve") if case.id.endswith(".g2o")]


def replay(helmert, *arguments, **options):
    return helmert.json("solve", "--incremental", *arguments, **options)


def near(value):
    return pytest.approx(value, rel=1e-3)


@pytest.fixture(scope="module")
def world(helmert, tmp_path_factory):
    folder = tmp_path_factory.mktemp("world")
    path, truth = folder / "world.g2o", folder / "truth.g2o"
    helmert("generate", "manhattan", "--poses", "400", "-o", path, "--truth", truth)
    return path


@pytest.mark.parametrize("case", GRAPH_CASES)
def test_case_is_solved(helmert, cases, tmp_path, case):
    source, out = cases / case["file"], tmp_path / case["file"]
    result = replay(helmert, source, "-o", out)
    assert result["final_chi2"] == pytest.approx(float(case["value"]), rel=1e-5)
    assert helmert.json("info", out)["chi2"] == pytest.approx(result["final_chi2"], rel=1e-9)
    assert all_but_vertices(out) == all_but_vertices(source)


@pytest.mark.parametrize("name", ["M3500", "MIT"])
def test_public_graph_is_near_its_optimum_before_the_closing(
    helmert, shared, score, tmp_path, name
):
    source, start, best = reference(shared, name)
    result = replay(helmert, source, "-o", tmp_path / "out.g2o")
    assert result["initial_chi2"] == pytest.approx(start, rel=1e-7)
    assert result["updates"]["chi2_before_closing"] == pytest.approx(best, rel=1e-3)
    assert score(source, tmp_path / "out.g2o") == pytest.approx(best, rel=1e-6)


@pytest.mark.parametrize("kind", ["sphere", "grid"])
def test_space_gives_the_batch_optimum(helmert, tmp_path, kind):
    helmert("generate", kind, "--poses", "150", "-o", tmp_path / "in.g2o")
    batch = helmert.json("solve", tmp_path / "in.g2o")["final_chi2"]
    assert replay(helmert, tmp_path / "in.g2o")["final_chi2"] == pytest.approx(batch, rel=1e-6)


def test_similarities_give_the_batch_optimum(helmert, tmp_path):
    identity = " ".join(str(int(r == c)) for r in range(7) for c in range(r, 7))
    pairs = [(0, 1), (1, 2), (2, 3), (0, 2), (1, 3)]
    moves = [(i, j, f"0 0.1 {0.3 * (j - i)} {j - i} 0.2 0 {0.1 * j}") for i, j in pairs]
    source = tmp_path / "in.g2o"
    source.write_text("".join(f"EDGE_SIM3:EXPMAP {i} {j} {z} {identity}\n" for i, j, z in moves))
    batch = helmert.json("solve", source)["final_chi2"]
    assert replay(helmert, source)["final_chi2"] == pytest.approx(batch, rel=1e-5)


def test_summary_has_the_keys_of_a_solve_and_those_of_the_updates(helmert, world):
    flags = ("--worst", "3", "--truth", world.with_name("truth.g2o"))
    result, batch = replay(helmert, world, *flags), helmert.json("solve", world, *flags)
    updates = result.pop("updates")
    assert result.keys() == batch.keys()
    assert [edge["line"] for edge in result["worst"]] == [edge["line"] for edge in batch["worst"]]
    for key, error in batch["truth"].items():
        assert result["truth"][key] == (error if isinstance(error, str) else near(error))
    assert updates["count"] == 401
    assert 0 < updates["slowest_seconds"] < updates["count"] * updates["mean_seconds"]
    assert "slowest" in helmert("solve", "--incremental", world).stdout


def test_output_is_the_same_on_every_run(helmert, world):
    first, second = (helmert("solve", "--incremental", world, "-o", "-").stdout for _ in range(2))
    assert first == second


def test_a_lower_threshold_follows_more_closely(helmert, world):
    coarse, fine = (replay(helmert, world, "--relinearize-above", x) for x in ("0.5", "0.001"))
    assert fine["updates"]["chi2_before_closing"] == pytest.approx(fine["final_chi2"], rel=1e-7)
    assert coarse["updates"]["chi2_before_closing"] > fine["final_chi2"] * (1 + 1e-6)


@pytest.mark.parametrize("scope", ["all", "closures"])
def test_a_loss_sets_a_false_closure_aside(helmert, world, tmp_path, scope):
    spoiled = tmp_path / "spoiled.g2o"
    spoiled.write_text(world.read_text() + "EDGE_SE2 20 300 30 30 1 2500 0 0 2500 0 40000\n")
    flags = (spoiled, "--loss", "cauchy:2", "--loss-on", scope, "--worst", "1")
    result, batch = replay(helmert, *flags), helmert.json("solve", *flags)
    assert result["final_cost"] == pytest.approx(batch["final_cost"], rel=1e-4)
    assert result["worst"][0]["ids"] == [20, 300]


def test_init_file_starts_at_the_files_values(helmert, tmp_path):
    """The edge says nothing of the heading, which therefore stays where it starts."""
    source = tmp_path / "in.g2o"
    source.write_text("VERTEX_SE2 0 0 0 0\nVERTEX_SE2 1 3 0 1\nEDGE_SE2 0 1 1 0 0.5 1 0 0 1 0 0\n")
    for init, heading in ("auto", 0.5), ("file", 1):
        text = helmert("solve", "--incremental", source, "--init", init, "-o", "-").stdout
        pose = [float(word) for word in text.splitlines()[1].split()[2:]]
        assert pose == pytest.approx([1, 0, heading])


def test_a_time_limit_still_writes_every_pose(helmert, world, tmp_path):
    out = tmp_path / "out.g2o"
    result = replay(helmert, world, "--time-limit", "1e-9", "-o", out, status=1)
    assert result["termination"] == "time-limit"
    assert helmert.json("info", out)["chi2"] == pytest.approx(result["final_chi2"], rel=1e-9)


@pytest.mark.parametrize(
    "flag",
    [
        "--loss=gnc",
        "--init=chordal",
        "--init=tree",
        "--device=cuda",
        "--method=lm",
        "--method=dogleg",
        "--damping=identity",
        "--solver=qr",
        "--precision=mixed",
        "--ordering=amd",
        "--order=order.txt",
        "--preconditioner=jacobi",
        "--max-iterations=0",
        "--hold-points",
    ],
)
def test_what_cannot_be_honoured_is_refused(helmert, world, tmp_path, flag):
    result = helmert("solve", "--incremental", world, flag, "-o", tmp_path / "out.g2o", status=2)
    assert flag[2:].partition("=")[0] in result.stderr
    assert not (tmp_path / "out.g2o").exists()


def test_a_bundle_is_refused(helmert, cases):
    result = helmert("solve", "--incremental", cases / "bal-unobserved.txt", status=2)
    assert "pose graphs" in result.stderr


def test_the_threshold_needs_incremental(helmert, world):
    assert "--incremental" in helmert("solve", world, "--relinearize-above=0.1", status=2).stderr


def test_an_overflow_names_its_variable_and_writes_nothing(helmert, tmp_path):
    source, out = tmp_path / "in.g2o", tmp_path / "out.g2o"
    source.write_text("".join(f"EDGE_SE2 5 6 {x} 0 0 1 0 0 1 0 1\n" for x in ("1", "1e200")))
    assert "variable 5" in helmert("solve", "--incremental", source, "-o", out, status=3).stderr
    assert not out.exists()
