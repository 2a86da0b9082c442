"""Poor starts and false loop closures."""

import csv
import math
import random
import re

import pytest

HARD = ["MIT", "M3500a", "M3500c", "torus3D", "sphere_bignoise_vertex3", "input_INTEL", "cubicle"]


def best_chi2(shared, name):
    with (shared / "data" / "OPTIMA.tsv").open() as file:
        rows = {row["file"]: row for row in csv.DictReader(file, delimiter="\t")}
    return float(rows[f"pose/{name}.g2o.gz"]["best_chi2"])


@pytest.mark.parametrize("name", HARD)
def test_hard_graph_reaches_its_optimum(helmert, shared, device, name):
    source = shared / "data" / "pose" / f"{name}.g2o.gz"
    result = helmert.json("solve", source, "--lenient", "--device", device)
    assert result["init"] in (("chordal",) if device == "cpu" else ("chordal", "tree"))
    assert result["final_chi2"] == pytest.approx(best_chi2(shared, name), rel=1e-4)


@pytest.mark.parametrize("planar", [True, False])
def test_loops_that_only_landmarks_close(helmert, device, planar):
    """Three laps of a circle, with odometry that misses 40% of each turn, and eight landmarks."""
    lap, radius, lines = 200, 10, ["PARAMS_SE3OFFSET 0 0 0 0 0 0 0 1"]
    turn = math.tau / lap
    step, measured = f"{radius * math.sin(turn)} {radius * (1 - math.cos(turn))}", 0.6 * turn
    rotation = f"0 0 {math.sin(measured / 2)} {math.cos(measured / 2)}"
    weights = " ".join(str(4e4 * (r == c)) for r in range(6) for c in range(r, 6))
    for i in range(3 * lap):
        landmark = i % lap // 25
        bearing = (25 * landmark + 12 - i) * turn
        seen = f"{15 * math.sin(bearing)} {radius - 15 * math.cos(bearing)}"
        if planar:
            lines.append(f"EDGE_SE2 {i} {i + 1} {step} {measured} 4e4 0 0 4e4 0 1e4")
            lines.append(f"EDGE_SE2_XY {i} {1000 + landmark} {seen} 4 0 4")
        else:
            lines.append(f"EDGE_SE3:QUAT {i} {i + 1} {step} 0 {rotation} {weights}")
            lines.append(f"EDGE_SE3_TRACKXYZ {i} {1000 + landmark} 0 {seen} 0 4 0 0 4 0 4")
    result = helmert.json("solve", "-", "--device", device, input="\n".join(lines))
    assert result["final_chi2"] < 3 * lap * 1e4 * (turn - measured) ** 2  # as at the truth


@pytest.mark.parametrize("planar", [True, False])
@pytest.mark.parametrize("init", ["auto", "chordal"])
def test_priors_half_a_turn_from_the_values(helmert, device, planar, init):
    """A straight run east, whose priors say west: one a little to the left, one to the right."""

    def pose(x, angle):
        return (
            f"{x} 0 {angle}"
            if planar
            else f"{x} 0 0 0 0 {math.sin(angle / 2)} {math.cos(angle / 2)}"
        )

    size, kind = (3, "SE2") if planar else (6, "SE3:QUAT")
    weights = " ".join(str(100 * (r == c)) for r in range(size) for c in range(r, size))
    lines = ["PARAMS_SE3OFFSET 0 0 0 0 0 0 0 1"]
    lines += [f"VERTEX_{kind} {i} {pose(i / 100, 0)}" for i in range(41)]
    lines += [f"EDGE_{kind} {i} {i + 1} {pose(0.01, 0)} {weights}" for i in range(40)]
    for i, error in ((0, 0.01), (40, -0.01)):
        prior = f"EDGE_PRIOR_SE2 {i}" if planar else f"EDGE_SE3_PRIOR {i} 0"
        lines.append(f"{prior} {pose(-i / 100, math.pi + error)} {weights}")
    result = helmert.json("solve", "-", "--device", device, "--init", init, input="\n".join(lines))
    assert result["final_chi2"] < 2 * 100 * 0.01**2  # as at the truth


@pytest.mark.parametrize(
    ("world", "unused"),
    [("manhattan", "SE3:QUAT 9999 0 0 0 0 0 0 1"), ("sphere", "SE2 9999 0 0 0")],
)
def test_an_unused_pose_of_another_kind_changes_no_step(helmert, tmp_path, world, unused):
    path = tmp_path / "world.g2o"
    helmert("generate", world, "--poses", "400", "--rotation-noise", "0.01", "-o", path)
    flags = ("solve", "-", "--device", "cpu", "--init", "file", "--max-iterations", "1")
    plain = helmert.json(*flags, status=1, input=path.read_text())
    beside = helmert.json(*flags, status=1, input=f"{path.read_text()}VERTEX_{unused}\n")
    assert beside["final_chi2"] == pytest.approx(plain["final_chi2"], rel=1e-9)


def test_victoria_park_ends_where_its_replay_does(helmert, shared, device):
    source = shared / "data" / "dialects" / "isam_victoriaPark.txt.gz"
    assert helmert.json("solve", source, "--device", device)["final_chi2"] == pytest.approx(6183.93)


@pytest.fixture(params=["manhattan", "sphere"])
def spoiled(request, helmert, tmp_path):
    """A clean world, and a copy with false closures, whose lines and ids are listed."""
    clean, path = tmp_path / "clean.g2o", tmp_path / "spoiled.g2o"
    helmert("generate", request.param, "--poses", "400", "-o", clean)
    lines, rng, false = clean.read_text().splitlines(), random.Random(1), []
    tag, _, _, *numbers = lines[-1].split()
    for _ in range(150):
        ids = [rng.randrange(150), rng.randrange(250, 400)]
        lines.append(" ".join([tag, *map(str, ids), f"{rng.uniform(0.3, 0.7)}", *numbers[1:]]))
        false.append((len(lines), ids))
    path.write_text("\n".join(lines) + "\n")
    return clean, path, false


def test_gnc_lists_the_false_closures(helmert, device, spoiled):
    clean, path, false = spoiled
    result = helmert.json("solve", path, "--loss", "gnc:30", "--device", device)
    assert [(edge["line"], edge["ids"]) for edge in result["rejected"]] == false
    optimum = helmert.json("solve", clean)["final_chi2"]
    assert result["kept_chi2"] == pytest.approx(optimum, rel=1e-5)
    assert result["final_cost"] == pytest.approx(optimum + 30 * len(false), rel=1e-5)
    assert max(edge["line"] for edge in result["worst"]) < false[0][0]

    words = helmert("solve", path, "--loss", "gnc:30").stdout
    assert "rejected 150 loop closures" in words
    assert "line {}, ids {} {}, chi2".format(false[0][0], *false[0][1]) in words


def test_gnc_unwinds_a_loop_of_trusted_factors(helmert, tmp_path):
    """A straight path between two fixed poses starts with a whole turn in it."""
    count, path, information = 30, tmp_path / "wound.g2o", "1000 0 0 1000 0 1000"
    lines = [f"VERTEX_SE2 {i} {i / 10} 0 {math.tau * i / count}" for i in range(count + 1)]
    lines += [f"EDGE_SE2 {i} {i + 1} 0.1 0 0 {information}" for i in range(count)]
    false = [[i, i + 5] for i in range(0, count, 5)]
    lines += [f"EDGE_SE2 {a} {b} 30 30 1 1000 0 0 1000 0 1e6" for a, b in false]
    path.write_text("\n".join([*lines, f"FIX 0 {count}\n"]))
    result = helmert.json("solve", path, "--loss", "gnc")
    assert [edge["ids"] for edge in result["rejected"]] == false
    assert result["kept_chi2"] < 1e-9


def test_worst_edges_are_sorted_and_add_up(helmert, spoiled):
    _, path, false = spoiled
    flags = ("--init", "file", "--max-iterations", "0", "--worst", "99999")
    result = helmert.json("solve", path, *flags, status=1)
    chi2 = [edge["chi2"] for edge in result["worst"]]
    assert chi2 == sorted(chi2, reverse=True)
    assert sum(chi2) == pytest.approx(result["final_chi2"], rel=1e-9)
    lines = path.read_text().splitlines()
    for edge in result["worst"]:
        assert lines[edge["line"] - 1].split()[1:3] == list(map(str, edge["ids"]))
    assert (result["worst"][0]["line"], result["worst"][0]["ids"]) in false


def test_an_empty_list_of_worst_edges_keeps_its_key(helmert, cases):
    assert helmert.json("solve", cases / "fix.g2o", "--worst", "0")["worst"] == []


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (("--loss-on", "closures"), "add --loss"),
        (("--loss", "gnc", "--loss-on", "all"), "closures alone"),
        (("--loss", "gnc", "--measure-steps"), "leave out measure-steps"),
    ],
)
def test_a_flag_that_would_do_nothing_is_refused(helmert, cases, flags, words):
    assert words in helmert("solve", cases / "ids-sparse.g2o", *flags, status=2).stderr


def test_a_threshold_that_nothing_meets_gets_a_warning(helmert, spoiled):
    assert "higher threshold" in helmert("solve", spoiled[0], "--loss", "gnc:1e-9").stderr


def test_real_false_closures_are_rejected(helmert, shared):
    result = helmert.json("solve", shared / "data/outliers/bicocca25b.g2o.gz", "--loss", "gnc")
    assert result["rejected"]
    assert result["kept_chi2"] < 1e-3 * result["final_chi2"]


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (("--loss", "gnc"), "a bundle has none"),
        (("--loss", "huber", "--loss-on", "closures"), "a bundle has none"),
        (("--init", "chordal"), "use init file"),
        (("--worst", "-1"), "a number of edges"),
    ],
)
def test_what_makes_no_sense_is_refused(helmert, cases, flags, words):
    result = helmert("solve", cases / "bal-unobserved.txt", *flags, status=2)
    assert re.search(words, result.stderr)
