"""BAL and Bundler files through the command: reading, writing, converting and solving."""

import bz2
import csv
import gzip
import random
import re

import pytest

BAL_FILES = ["problem-21-11315-pre.txt.gz", "problem-49-7776-pre.txt.bz2"]
SCHUR_SOLVERS = ["dense-schur", "sparse-schur", "iterative-schur"]
CAMERA = "0 0 0 0 0 -5 500 0 0"
# The point projects to (100, 50), so chi2 is 3^2 + 4^2.
BAL = f"1 1 1\n0 0 103 54\n{CAMERA}\n1 0.5 0\n"
# Camera 1 is turned by a quarter about z, and sees point 0 at (-50, 100). chi2 is 25 + 1.
BUNDLER = """# Bundle file v0.3
3 2
500 0 0\n1 0 0\n0 1 0\n0 0 1\n0 0 -5
500 0 0\n0 -1 0\n1 0 0\n0 0 1\n0 0 -5
0 0 0\n0 0 0\n0 0 0\n0 0 0\n0 0 0
1 0.5 0
10 20 30
2 0 77 103 54 1 88 -50 101
7.50 8.0 9e0
1 2 3
0
"""


def contents(path):
    unpack = {".gz": gzip.decompress, ".bz2": bz2.decompress}.get(path.suffix, bytes)
    return unpack(path.read_bytes()).decode()


def saved(folder, text):
    (folder / "in.txt").write_bytes(text.encode())
    return folder / "in.txt"


def reference(shared, name):
    with (shared / "data" / "OPTIMA.tsv").open() as file:
        (row,) = (r for r in csv.DictReader(file, delimiter="\t") if r["file"] == f"bal/{name}")
    return shared / "data" / row["file"], float(row["start_chi2"]), float(row["best_chi2"])


@pytest.mark.parametrize(("text", "chi2"), [(BAL, 25), (BUNDLER, 26)], ids=["bal", "bundler"])
def test_any_layout_is_read_and_comes_back(helmert, tmp_path, text, chi2):
    banner = "".join(re.findall("^#.*\n", text))
    rng = random.Random(1)
    gaps = [" ", "\t", "\n", "\r\n", "\r", "  \n\n ", " # a note 1 2\n"]
    for mark in ["", "\ufeff"] * 5:
        words = text.removeprefix(banner).split()
        source = saved(tmp_path, mark + banner + "".join(w + rng.choice(gaps) for w in words))
        assert helmert.json("info", source)["chi2"] == pytest.approx(chi2, rel=1e-12)
        helmert("convert", source, tmp_path / "out.copy.gz")
        assert contents(tmp_path / "out.copy.gz") == contents(source)
        assert helmert.json("info", tmp_path / "out.copy.gz")["chi2"] == pytest.approx(chi2)


@pytest.mark.parametrize(
    ("text", "line", "word", "lenient_factors"),
    [
        (BAL.replace("1 1 1", "1 1 900000000"), 1, "the counts need", None),
        (BAL.replace("0 0 103", "1 0 103"), 2, "camera 1 is out of range", 0),
        (BAL.replace("0 0 103", "0 7 103"), 2, "point 7 is out of range", 0),
        (BAL.replace("0 0 103", "0 -1 103"), 2, "whole number", None),
        (BAL.replace("103", "nan"), 2, "finite", None),
        (BAL.replace(" 0.5 0", " 0.5"), 4, "ends early, at point 0", None),
        (BAL + "9\n", 5, "more text", 1),
        (f"1 2 3\n0 0 1 1\n\n0 0 1 1\n0 1 1 1\n{CAMERA}\n0 0 0\n1 1 5\n", 5, "zero depth", 2),
        (BUNDLER.replace("3 2\n", "3 2000\n", 1), 2, "the counts need", None),
        (BUNDLER.replace("1 88", "2 88"), 20, "unregistered", 1),
        (BUNDLER.replace("1 88", "3 88"), 20, "camera 3 is out of range", 1),
        (BUNDLER.replace("1 0.5 0", "1 0.5 5"), 20, "zero depth", 0),
        (BUNDLER.replace("0 -1 0", "0 1 0"), 12, "not a rotation", None),
        (BUNDLER.replace("v0.3", "v0.4"), 1, "v0.3", None),
    ],
)
def test_faults_are_named(helmert, tmp_path, text, line, word, lenient_factors):
    source, out = saved(tmp_path, text), tmp_path / "out.copy"
    complaint = helmert("convert", source, out, status=2).stderr
    assert re.fullmatch(f"helmert: .*in.txt:{line}: (?=.*{word}).+; .+\n", complaint)
    assert not out.exists()
    result = helmert("convert", source, out, "--lenient", status=None)
    assert result.returncode == (2 if lenient_factors is None else 0)
    if lenient_factors is not None:
        assert f"in.txt:{line}: " in result.stderr
        assert contents(out) == text
        assert helmert.json("info", out, "--lenient")["factors"] == lenient_factors


def test_counts_from_a_pipe_cost_nothing_until_their_numbers_come(helmert):
    result = helmert("info", "-", input="9000000 600000000 1000000000\n0 0 1 1\n", status=2)
    assert "ends early, at observation 1" in result.stderr


def test_points_behind_are_counted(helmert, tmp_path):
    info = helmert.json("info", saved(tmp_path, BAL.replace("1 0.5 0", "-1 -0.5 10")))
    assert (info["observations"], info["observations_behind"], info["chi2"]) == (1, 1, 25)


def test_solving_changes_only_bundlers_estimates(helmert, tmp_path):
    out = tmp_path / "out.txt"
    result = helmert.json("solve", saved(tmp_path, BUNDLER), "-o", out, status=None)
    assert helmert.json("info", out)["chi2"] == pytest.approx(result["final_chi2"], abs=1e-9)
    assert result["final_chi2"] < 1e-3
    before, after = BUNDLER.splitlines(), contents(out).splitlines()
    assert (after[:2], after[12:17], after[18:]) == (before[:2], before[12:17], before[18:])


def test_conversions_keep_the_problem(helmert, tmp_path):
    bal, bundler, ply = tmp_path / "a.txt", tmp_path / "b.out", tmp_path / "c.ply"
    assert "no colours" in helmert("convert", saved(tmp_path, BUNDLER), bal).stderr
    assert contents(bal).startswith("3 2 2\n0 0 103 54\n1 0 -50 101\n")
    helmert("convert", bal, bundler)
    assert contents(bundler).splitlines()[12:17] == 5 * ["0 0 0"]
    for path in bal, bundler:
        assert helmert.json("info", path)["chi2"] == pytest.approx(26, rel=1e-12)
    helmert("convert", tmp_path / "in.txt", ply)
    header, body = contents(ply).split("end_header\n")
    assert "element vertex 4\n" in header
    points, centre = [1, 0.5, 0, 10, 20, 30, 7.5, 8, 9, 1, 2, 3], [0, 0, 5, 0, 255, 0]
    assert list(map(float, body.split())) == pytest.approx(points + 2 * centre)


def test_what_a_format_cannot_hold_is_refused(helmert, cases, tmp_path):
    out = tmp_path / "out.g2o"
    assert "bundle" in helmert("convert", saved(tmp_path, BAL), out, status=2).stderr
    result = helmert("convert", cases / "fix.g2o", out, "--output-format=bal", status=2)
    assert "other factors" in result.stderr
    assert not out.exists()


def test_real_files_convert_as_the_scorer_reads_them(helmert, shared, score, tmp_path):
    bal, bundler = tmp_path / "a.txt", tmp_path / "b.out"
    source, start, _ = reference(shared, BAL_FILES[1])
    helmert("convert", source, bundler)
    helmert("convert", bundler, bal)
    assert score(bal, bal) == pytest.approx(start, rel=1e-9)
    source = shared / "data" / "bundler" / "Balbianello.out"
    helmert("convert", source, bal)
    info = helmert.json("info", source)
    assert score(bal, bal) == pytest.approx(info["chi2"], rel=1e-9)
    assert info["chi2"] < info["observations"]  # it has been adjusted, to well under a pixel


def test_colmap_models_convert_exactly_or_not_at_all(helmert, shared, score, tmp_path):
    models, bal = shared / "data" / "colmap", tmp_path / "a.txt"
    for name in "crane_mast_txt", "sceaux_bin":
        assert "principal points" in helmert("convert", models / name, bal).stderr
        assert score(bal, bal) == pytest.approx(helmert.json("info", models / name)["chi2"])
    assert "cannot express" in helmert("convert", models / "opencv_txt", bal, status=2).stderr


@pytest.mark.parametrize("name", BAL_FILES)
def test_held_cameras_and_points_come_back_byte_for_byte(helmert, shared, tmp_path, name):
    source, out = reference(shared, name)[0], tmp_path / "out.txt"
    helmert("solve", source, "-o", out, "--max-iterations=0", status=1)
    assert contents(out) == contents(source)


@pytest.mark.parametrize("precision", ["double", "mixed"])
@pytest.mark.parametrize("solver", ["auto", *SCHUR_SOLVERS])
@pytest.mark.parametrize("name", BAL_FILES)
def test_bal_reaches_its_optimum(helmert, shared, score, device, tmp_path, name, solver, precision):
    source, start, best = reference(shared, name)
    out = tmp_path / "out.txt"
    flags = ("--device", device, "--solver", solver, "--precision", precision)
    result = helmert.json("solve", source, "-o", out, *flags)
    assert result["solver"] in (SCHUR_SOLVERS if solver == "auto" else [solver])
    assert result["precision"] == precision
    assert (result["linear_iterations"] > 0) == (result["solver"] == "iterative-schur")
    assert result["initial_chi2"] == pytest.approx(start, rel=1e-8)
    scored = score(source, out)
    by_default = (solver, precision) == ("auto", "double")
    assert scored == pytest.approx(best, rel=1e-4 if by_default else 1e-3)
    assert result["final_chi2"] == pytest.approx(scored, rel=1e-7)


@pytest.mark.parametrize("scene", ["photos", "street"])
def test_generated_bundle_ends_at_its_noise(helmert, device, tmp_path, scene):
    world = tmp_path / "world.txt"
    helmert("generate", "bundle", "--scene", scene, "--cameras=20", "--points=2000", "-o", world)
    result = helmert.json("solve", world, "--device", device)
    freedom = 2 * 10000 - 9 * 20 - 3 * 2000 + 7
    assert result["final_chi2"] / 0.25 == pytest.approx(freedom, abs=4 * (2 * freedom) ** 0.5)
    solve = ("solve", world, "-o", "-", "--device", device, "--threads")
    assert len({helmert(*solve, threads).stdout for threads in "113"}) == 1


def test_a_loss_shows_its_cost_beside_chi2(helmert, tmp_path):
    flags = ("--loss=huber:2", "--max-iterations=0")
    result = helmert("solve", saved(tmp_path, BAL), *flags, status=1)
    assert re.search(r"chi2 25 +cost 16 ", result.stderr)
    assert "cost    16," in result.stdout


@pytest.mark.parametrize("precision", ["double", "mixed", "single"])
def test_gauss_newton_comes_to_rest_in_any_precision(helmert, shared, device, precision):
    source, _, best = reference(shared, BAL_FILES[0])
    flags = ("--device", device, "--solver=dense-schur", "--precision", precision)
    (row,) = helmert.json("compare", source, *flags)["rows"]
    assert row["termination"] == "converged"
    assert row["final_chi2"] == pytest.approx(best, rel=1e-8)


def test_the_worst_observation_has_the_files_numbers(helmert, tmp_path):
    cameras = "0 0 0 0 0 0 500 0 0\n" * 2
    path = tmp_path / "in.txt"
    path.write_text("2 3 3\n0 0 0 0\n1 2 90 0\n1 1 1 0\n" + cameras + "0 0 -1\n" * 3)
    flags = "--worst", "1", "--max-iterations", "0"
    (worst,) = helmert.json("solve", path, *flags, status=1)["worst"]
    assert (worst["ids"], worst["kinds"]) == ([1, 1, 2], ["pose", "intrinsics", "point"])
    assert "ids pose:1 intrinsics:1 2, chi2 8100" in helmert("solve", path, *flags, status=1).stdout


@pytest.mark.parametrize("name", ["a.out", "A.OUT"])
def test_endings_count_in_any_letter_case(helmert, cases, tmp_path, name):
    helmert("convert", cases / "bal-unobserved.txt", tmp_path / name)
    assert (tmp_path / name).read_text().startswith("# Bundle file")
    assert "--matrix" in helmert("convert", cases / "fix.g2o", tmp_path / "A.MTX", status=2).stderr
