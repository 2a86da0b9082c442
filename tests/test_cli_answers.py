"""The command's answers: small cases with model-computed optima, public data, generated worlds."""

import csv
import gzip
import re
from pathlib import Path

import pytest

POSE_SET = ["M3500", "intel", "kitti_00", "city10000", "dlr", "sphere2500", "parking-garage"]


def table(path):
    with path.open() as file:
        return list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))


def cases_that(expect):
    rows = table(Path(__file__).parent / "cases" / "EXPECTED.tsv")
    return [pytest.param(row, id=row["file"]) for row in rows if row["expect"] == expect]


def contents(path):
    return gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()


def all_but_vertices(path):
    return [line for line in contents(path).splitlines(keepends=True) if b"VERTEX" not in line]


def reference(shared, name):
    rows = table(shared / "data" / "OPTIMA.tsv")
    (row,) = (row for row in rows if row["file"].startswith(f"pose/{name}.g2o"))
    return shared / "data" / row["file"], float(row["start_chi2"]), float(row["best_chi2"])


@pytest.mark.parametrize("case", cases_that("solve"))
def test_case_is_solved(helmert, cases, device, tmp_path, case):
    source, out = cases / case["file"], tmp_path / case["file"]
    result = helmert.json("solve", source, "-o", out, "--device", device)
    assert result["final_chi2"] == pytest.approx(float(case["value"]), rel=1e-5)
    if initial := re.search(r"initial_chi2=(\S+)", case["note"]):
        assert result["initial_chi2"] == pytest.approx(float(initial[1]), rel=1e-7)
    assert helmert.json("info", out)["chi2"] == pytest.approx(result["final_chi2"], rel=1e-9)
    if source.suffix != ".txt":
        assert all_but_vertices(out) == all_but_vertices(source)
    else:  # the observations, and the camera that sees nothing
        assert contents(out).splitlines()[:12] == contents(source).splitlines()[:12]


@pytest.mark.parametrize("case", cases_that("refuse"))
def test_case_is_refused(helmert, cases, tmp_path, case):
    source, out = cases / case["file"], tmp_path / "out.g2o"
    out.write_text("old")
    result = helmert("solve", source, "-o", out, "--json", status=2)
    line, word = (part.partition("=")[2] for part in case["value"].split(";"))
    assert re.fullmatch(
        f"helmert: {re.escape(str(source))}:{line}: (?=.*{word}).+; .+\n", result.stderr
    )
    assert result.stdout == ""
    assert out.read_text() == "old"

    if lenient := re.search(r"With --lenient, chi2=([\d.]+\d)", case["note"]):
        result = helmert.json("solve", source, "--lenient")
        assert result["final_chi2"] == pytest.approx(float(lenient[1]), rel=1e-5)


@pytest.mark.parametrize("name", POSE_SET)
def test_pose_set_reaches_its_optimum(helmert, shared, score, device, tmp_path, name):
    source, start, best = reference(shared, name)
    out = tmp_path / "out.g2o"
    result = helmert.json("solve", source, "-o", out, "--device", device)
    assert result["device"].startswith(device)
    assert result["initial_chi2"] == pytest.approx(start, rel=1e-6)
    scored = score(source, out)
    assert scored == pytest.approx(best, rel=1e-4)
    assert result["final_chi2"] == pytest.approx(scored, rel=1e-8)
    assert all_but_vertices(out) == all_but_vertices(source)


def test_repaired_information_gives_the_reference_chi2(helmert, shared):
    source, start, _ = reference(shared, "cubicle")
    assert "(5021 in all)" in helmert("info", source, "--lenient").stderr
    assert helmert.json("info", source, "--lenient")["chi2"] == pytest.approx(start, rel=1e-8)


def test_other_programs_files_come_back(helmert, shared, tmp_path):
    sources = sorted((shared / "data" / "dialects").iterdir())
    assert sources
    for source in sources:
        out = tmp_path / "out"
        result = helmert.json("solve", source, "-o", out, "--max-iterations=5", status=None)
        assert result["final_chi2"] <= result["initial_chi2"]
        assert all_but_vertices(out) == all_but_vertices(source)


@pytest.mark.parametrize(("kind", "steps"), [("manhattan", 3), ("sphere", 6), ("grid", 6)])
def test_generated_world_ends_below_its_truth(helmert, device, tmp_path, kind, steps):
    world, truth = tmp_path / "world.g2o", tmp_path / "truth.g2o"
    made = helmert.json("generate", kind, "--poses", "1000", "-o", world, "--truth", truth)
    assert helmert.json("info", truth)["chi2"] == pytest.approx(made["truth_chi2"], rel=1e-9)
    result = helmert.json("solve", world, "--device", device)
    assert result["final_chi2"] < made["truth_chi2"] < result["initial_chi2"]
    # At the optimum, chi2 has the chi-squared distribution.
    freedom = steps * (made["factors"] - made["poses"] + 1)
    assert result["final_chi2"] == pytest.approx(freedom, abs=4 * (2 * freedom) ** 0.5)


def test_output_is_the_same_for_any_threads(helmert, device):
    world = helmert("generate", "sphere", "--poses", "900", "-o", "-").stdout
    solve = ("solve", "-", "-o", "-", "--device", device, "--threads")
    assert len({helmert(*solve, threads, input=world).stdout for threads in "1123"}) == 1


@pytest.mark.parametrize(
    "choice",
    [
        "cholesky --precision mixed",
        "cholesky --precision single",
        "qr",
        "qr --precision single",
        "pcg --preconditioner incomplete-cholesky",
        "cgls",
    ],
)
def test_each_solver_reaches_the_optimum(helmert, shared, score, device, tmp_path, choice):
    source, _, best = reference(shared, "M3500")
    out = tmp_path / "out.g2o"
    helmert(
        "solve", source, "-o", out, "--method=gn", "--device", device, "--solver", *choice.split()
    )
    assert score(source, out) == pytest.approx(best, rel=1e-6)
