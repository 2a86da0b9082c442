"""TORO's and iSAM's files, against those programs' own costs, which are computed here."""

import numpy as np
import pytest

TORO_ORDER = ([0, 0, 1, 2, 0, 1], [0, 1, 1, 2, 2, 2])


def rotation(roll, pitch, yaw):
    (cr, cp, cy), (sr, sp, sy) = np.cos([roll, pitch, yaw]), np.sin([roll, pitch, yaw])
    about_z = np.array([[cy, -sy, 0], [sy, cy, 0], [0, 0, 1]])
    about_y = np.array([[cp, 0, sp], [0, 1, 0], [-sp, 0, cp]])
    return about_z @ about_y @ np.array([[1, 0, 0], [0, cr, -sr], [0, sr, cr]])


def angles(r):
    return np.array(
        [np.arctan2(r[2, 1], r[2, 2]), -np.arcsin(r[2, 0]), np.arctan2(r[1, 0], r[0, 0])]
    )


def between(a, b):
    if len(a) == 3:
        return np.append((rotation(0, 0, a[2]).T @ np.append(b[:2] - a[:2], 0))[:2], b[2] - a[2])
    turn = rotation(*a[3:])
    return np.append(turn.T @ (b[:3] - a[:3]), angles(turn.T @ rotation(*b[3:])))


def line(tag, *fields):
    return " ".join([tag, *(str(np.asarray(field).item()) for field in fields)]) + "\n"


def random_graph(dialect, order, seed, noise):
    """A ring of five poses with full information, and its cost in the dialect's own terms."""
    random = np.random.default_rng(seed)
    poses = random.uniform(-0.7, 0.7, (5, order))
    digit = "2" if order == 3 else "3"
    text, cost = "".join(line("VERTEX" + digit, i, *pose) for i, pose in enumerate(poses)), 0
    for i in range(5):
        actual, error = between(poses[i], poses[i - 1]), random.normal(0, noise, order)
        measured = actual - error
        root = np.triu(random.uniform(-1, 1, (order, order)), 1) + np.diag(
            random.uniform(1, 3, order)
        )
        numbers = (root if dialect == "isam" else root.T @ root)[np.triu_indices(order)]
        if dialect == "toro" and order == 3:
            numbers = (root.T @ root)[TORO_ORDER]
        elif dialect == "toro":
            error[3:] = angles(rotation(*actual[3:]) @ rotation(*measured[3:]).T)
        text += line("EDGE" + digit, i, (i - 1) % 5, *measured, *numbers)
        cost += np.sum((root @ error) ** 2)
    return text, cost


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(("order", "noise", "tolerance"), [(3, 0.3, 1e-12), (6, 1e-5, 1e-4)])
@pytest.mark.parametrize("dialect", ["toro", "isam"])
def test_cost_is_the_programs_own(helmert, tmp_path, dialect, order, noise, tolerance, seed):
    text, cost = random_graph(dialect, order, seed, noise)
    chi2 = helmert.json("info", "-", "--format", dialect, input=text)["chi2"]
    assert chi2 == pytest.approx(cost, rel=tolerance, abs=0)


@pytest.mark.parametrize("order", [3, 6])
def test_conversions_keep_chi2_and_are_recognised(helmert, tmp_path, order):
    source = tmp_path / "first"
    source.write_text(random_graph("toro", order, 7, 0.2)[0])
    chi2 = helmert.json("info", source, "--format", "toro")["chi2"]
    for number, ending in enumerate(["g2o", "isam", "graph", "ISAM", "g2o", "toro"]):
        helmert("convert", source, target := tmp_path / f"{number}.{ending}")
        source = target
        assert helmert.json("info", source)["chi2"] == pytest.approx(chi2, rel=1e-11)
    assert source.read_text().startswith("VERTEX2 0 " if order == 3 else "VERTEX3 0 ")


@pytest.mark.parametrize("with_vertices", [True, False])
@pytest.mark.parametrize("order", [3, 6])
@pytest.mark.parametrize("dialect", ["toro", "isam"])
def test_solved_file_keeps_its_edges(helmert, tmp_path, dialect, order, with_vertices):
    lines = random_graph(dialect, order, 1, 0.1)[0].splitlines(keepends=True)
    text = "".join(lines if with_vertices else lines[5:])
    out = tmp_path / "out.graph"
    result = helmert.json("solve", "-", "--format", dialect, "-o", out, input=text)
    assert out.read_text().splitlines(keepends=True)[5:] == lines[5:]
    settled = ["--format", dialect] if with_vertices else []
    assert helmert.json("info", out, *settled)["chi2"] == pytest.approx(result["final_chi2"])


VERTICES = "VERTEX2 0 0 0 0\nVERTEX2 1 1 1 1\n"
G2O_VERTICES = VERTICES.replace("VERTEX2", "VERTEX_SE2")


@pytest.mark.parametrize(
    ("text", "flags", "reading", "chi2"),
    [
        (G2O_VERTICES + "EDGE2 0 1 0 0 0 2 0 3 4 0 0", [], "TORO's", 9),
        (VERTICES + "EDGE 0 1 0 0 0 2 0 0 3 0 4", [], "iSAM's", 29),
        (VERTICES + "EDGE2 0 1 0 0 0 2 0 0 3 0 4", ["--format", "g2o"], None, 9),
        (VERTICES + "EDGE2 0 1 0 0 0 2 0 3 4 0 1", [], "TORO's", 11),
        (G2O_VERTICES + "EDGE2 0 1 0 0 0 2 0 3 4 0 1", [], "iSAM's", 42),
        (VERTICES + "EDGE2 0 1 0 0 0 2 0 3 4 0 1", ["--format", "isam"], None, 42),
        (
            VERTICES + "EDGE2 0 1 0 0 0 2 0 3 4 0 1\nODOMETRY 1 0 0 0 0 0 0 0 0 0 0",
            [],
            "iSAM's",
            42,
        ),
        (VERTICES + "ODOMETRY 0 1 0 0 0 2 0 0 3 0 4", [], None, 29),
        ("VERTEX3 0 0 0 0 0 0 0\nVERTEX3 1 1 2 0 0 0 0\nEDGE3 0 1 0 0 0 0 0 0", [], "TORO's", 5),
    ],
)
def test_reading_is_chosen_and_named(helmert, text, flags, reading, chi2):
    assert helmert.json("info", "-", *flags, input=text)["chi2"] == pytest.approx(chi2)
    warning = helmert("info", "-", *flags, input=text).stderr
    assert f"read the edges as {reading}" in warning if reading else warning == ""


def test_the_last_line_of_a_long_pipe_decides(helmert):
    edges = [f"EDGE2 {i} {i + 1} 1 0 0 2 0 3 4 0 1\n" for i in range(9000)]
    text = G2O_VERTICES + "".join(edges) + "EDGE2 0 9000 1 0 0 2 0 3 4 0 0\n"
    result = helmert("convert", "-", "-", input=text)
    assert result.stdout == text and "as TORO's" in result.stderr
    assert helmert.json("info", "-", input=text)["factors"] == 9001


def test_one_bad_edge_does_not_make_a_file_isams(helmert):
    text = VERTICES + "EDGE2 0 1 0 0 0 2 0 3 4 0 1\n" * 2 + "EDGE2 0 1 0 0 0 2 9 3 4 0 1\n"
    assert ":5: EDGE2 has an indefinite" in helmert("info", "-", input=text, status=2).stderr


def test_landmarks_may_have_the_ids_of_poses(helmert, tmp_path):
    text = "ODOMETRY 0 1 1 0 0 9 0 0 9 0 9\nLANDMARK 0 0 2 1 1 0 1\nLANDMARK 1 0 1 1 1 0 1\n"
    result = helmert("solve", "-", "-o", out := tmp_path / "out", input=text)
    assert "added 10 to every landmark's" in result.stderr
    assert out.read_text().endswith("VERTEX_XY 10 2 1\n" + text)
    assert helmert.json("info", out)["variables"] == 3


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("EDGE2 0 1 0 0 0 1 0 1", "EDGE2 has 8 of its 11 fields"),
        ("EDGE3 0 1 0 0 0 0 0 0 1 0", "EDGE3 has 10 of its 29 fields"),
        ("EDGE3 0 1 0 0 0 0 0 0 nan", "nan"),
        ("VERTEX3 2 0 0 0 0 0", "VERTEX3 has 6 of its 7 fields"),
        ("VERTEX3 1 0 0 0 0 0 0", "id 1 is a"),
        ("EDGE2 0 1 0 0 0 1 5 1 1 0 0", "indefinite"),
        ("ODOMETRY 0 1 0 0 0 1e200 0 0 1 0 1", "finite"),
    ],
)
def test_faults_name_their_line(helmert, text, cause):
    message = helmert("info", "-", input=VERTICES + text, status=2).stderr.splitlines()[-1]
    assert ":3: " in message and cause in message


def test_a_right_angle_of_pitch(helmert, tmp_path):
    text = f"EDGE3 0 1 0 0 0 0.1 {np.pi / 2} 0.3\n"
    assert "--format toro" in helmert("info", "-", input=text, status=2).stderr
    helmert("convert", "-", out := tmp_path / "a.g2o", "--format", "toro", input=text)
    assert "write TORO or g2o" in helmert("convert", out, tmp_path / "a.isam", status=2).stderr
    helmert("convert", out, tmp_path / "a.toro")
    assert helmert.json("info", tmp_path / "a.toro")["chi2"] < 1e-28


def test_conversion_says_what_is_lost(helmert, tmp_path):
    text = G2O_VERTICES + "# note\n\nFIX 0\nEDGE_SE2 0 1 0 0 0 1 0 0 1 0 1\n"
    warnings = helmert("convert", "-", out := tmp_path / "a.toro", input=text).stderr
    assert "left out 1 of the input's lines" in warnings and "cannot fix a vertex" in warnings
    assert out.read_text() == VERTICES + "EDGE2 0 1 0 0 0 1 0 1 1 0 0\n"
    refusal = helmert("convert", "-", out, input=text + "EDGE_SE2_XY 0 5 1 1 1 0 1", status=2)
    assert "TORO has no record like EDGE_SE2_XY" in refusal.stderr


def test_public_twins_share_their_optimum(helmert, shared):
    data = shared / "data"
    toro = helmert.json("solve", data / "dialects" / "CSAIL_P_toro.graph.gz")["final_chi2"]
    assert toro == pytest.approx(
        helmert.json("solve", data / "pose" / "CSAIL.g2o.gz")["final_chi2"], rel=1e-5
    )
