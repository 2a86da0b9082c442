"""--covariance and --diagnose: against a dense inverse, GTSAM's marginals and closed forms."""

import csv
import math
from collections import defaultdict

import pytest

# The edge from 11 to 12 does not measure the heading, and 99 has no factor.
HINGED = """\
VERTEX_SE2 10 0 0 0
VERTEX_SE2 11 1 0 0
VERTEX_SE2 12 2.1 0 0
VERTEX_SE2 18446744073709551615 3.1 0 0
VERTEX_SE2 99 3 0 0
EDGE_SE2 10 11 1 0 0 100 0 0 100 0 100
EDGE_SE2 11 12 1 0 0 100 0 0 100 0 0
EDGE_SE2 12 18446744073709551615 1 0 0 100 0 0 100 0 100
"""
LAST = 2**64 - 1


@pytest.fixture
def np():
    return pytest.importorskip("numpy")


@pytest.fixture
def hinged(tmp_path):
    (tmp_path / "hinged.g2o").write_text(HINGED)
    return tmp_path / "hinged.g2o"


def blocks(text):
    """By pair of ids, a list of rows."""
    rows = defaultdict(lambda: defaultdict(list))
    for line in csv.DictReader(text.splitlines()):
        rows[line["id"], line["other_id"]][line["component"]].append(float(line["covariance"]))
    return {pair: list(block.values()) for pair, block in rows.items()}


def covariance(helmert, *arguments):
    return blocks(helmert(*arguments, "--covariance", "-", "--quiet").stdout)


def solved_world(helmert, folder, kind, poses=120):
    helmert("generate", kind, "--poses", str(poses), "-o", folder / "world.g2o")
    helmert("solve", folder / "world.g2o", "-o", folder / "solved.g2o")
    return folder / "solved.g2o"


def dense_jacobian(helmert, np, problem):
    helmert("convert", problem, problem.with_name("J.mtx"), "--matrix", "jacobian")
    shape, *entries = np.loadtxt(problem.with_name("J.mtx"), comments="%")
    jacobian = np.zeros(shape[:2].astype(int))
    for row, column, value in entries:
        jacobian[int(row) - 1, int(column) - 1] = value
    return jacobian


def relative_error(np, block, expected, marginal, other_marginal):
    """Over the two components' standard deviations."""
    return np.max(
        abs(block - expected) / np.sqrt(np.outer(*map(np.diag, (marginal, other_marginal))))
    )


@pytest.mark.parametrize(("kind", "size"), [("manhattan", 3), ("sphere", 6)])
def test_blocks_equal_a_dense_inverse(helmert, np, tmp_path, kind, size):
    solved = solved_world(helmert, tmp_path, kind, 40)
    jacobian = dense_jacobian(helmert, np, solved)
    root = np.linalg.inv(np.linalg.qr(jacobian, mode="r")).reshape(39, size, -1)

    ours = covariance(helmert, "info", solved)
    assert len(ours) == 40
    assert not np.any(ours.pop(("0", "0")))
    ours |= covariance(helmert, "info", solved, "--covariance-of", "1/39,39/1,20/21,7/30")
    for (first, second), block in ours.items():
        a, b = root[int(first) - 1], root[int(second) - 1]
        assert relative_error(np, block, a @ b.T, a @ a.T, b @ b.T) < 1e-8


# GTSAM takes the logarithm of an edge's error, so its Jacobians differ by as much as the residuals.
@pytest.mark.parametrize(("agreeing", "tolerance"), [(True, 1e-7), (False, 1e-2)])
def test_the_body_frame_is_gtsams(helmert, np, tmp_path, agreeing, tolerance):
    gtsam = pytest.importorskip("gtsam", reason="gtsam is not installed")
    solved = solved_world(helmert, tmp_path, "manhattan")
    graph, values = gtsam.readG2o(str(solved), False)
    for i in range(graph.size() if agreeing else 0):
        ends = graph.at(i).keys()
        exact = values.atPose2(ends[0]).between(values.atPose2(ends[1]))
        graph.replace(i, gtsam.BetweenFactorPose2(*ends, exact, graph.at(i).noiseModel()))
    if agreeing:
        lines = [line.split() for line in solved.read_text().splitlines()]
        edges = [words for words in lines if words[0] == "EDGE_SE2"]
        for i, words in enumerate(edges):
            z = graph.at(i).measured()
            words[3:6] = map(repr, (z.x(), z.y(), z.theta()))
        solved.write_text("".join(" ".join(words) + "\n" for words in lines))
    stiff = gtsam.noiseModel.Isotropic.Sigma(3, 1e-8)
    graph.add(gtsam.PriorFactorPose2(0, values.atPose2(0), stiff))
    theirs = gtsam.Marginals(graph, values)

    choice = ",".join([*map(str, range(1, 120)), "5/110", "60/59"])
    ours = covariance(helmert, "info", solved, "--covariance-frame=body", "--covariance-of", choice)
    assert len(ours) == 121
    for pair, block in ours.items():
        a, b = map(int, pair)
        marginals = theirs.marginalCovariance(a), theirs.marginalCovariance(b)
        expected = marginals[0] if a == b else theirs.jointMarginalCovariance([a, b]).at(a, b)
        assert relative_error(np, block, expected, *marginals) < tolerance


@pytest.mark.parametrize("init", ["file", "chordal"])
def test_rejected_closures_tell_nothing(helmert, np, tmp_path, init):
    solved = solved_world(helmert, tmp_path, "manhattan")
    spoilt = tmp_path / "spoilt.g2o"
    false = (f"EDGE_SE2 {i} {119 - i} 40 -30 1 2500 0 0 2500 0 40000\n" for i in range(0, 50, 5))
    spoilt.write_text(solved.read_text() + "".join(false))
    expected = covariance(helmert, "solve", solved, "--init", init)
    ours = covariance(helmert, "solve", spoilt, "--init", init, "--loss", "gnc:100")
    for pair in set(expected) - {("0", "0")}:
        block = np.array(expected[pair])
        assert relative_error(np, ours[pair], block, block, block) < 1e-4


def test_the_device_of_the_solve_makes_no_difference(helmert, np, tmp_path, device):
    solved = solved_world(helmert, tmp_path, "sphere")
    again = tmp_path / "again.g2o"
    ours = covariance(helmert, "solve", solved, "--device", device, "-o", again)["90", "90"]
    block = np.array(covariance(helmert, "info", again)["90", "90"])
    assert relative_error(np, ours, block, block, block) < 1e-8


def test_a_bundle_states_its_seven_directions(helmert, tmp_path):
    bundle = tmp_path / "bundle.txt"
    helmert("generate", "bundle", "--cameras", "6", "--points", "200", "-o", bundle)
    output = tmp_path / "covariance.csv"
    summary = helmert.json("solve", bundle, "--covariance", output)["covariance"]
    first, far = summary["gauge"].split(", ")
    axis, _, _, number = far.split()
    ours = blocks(output.read_text())
    assert (first, len(ours), summary["undetermined"]) == ("held pose 0", 212, [])
    held = {
        (label, i)
        for (label, _), block in ours.items()
        for i, row in enumerate(block)
        if not row[i] > 0
    }
    assert held == {*(("pose:0", i) for i in range(6)), (f"pose:{number}", "xyz".index(axis))}
    chosen = covariance(helmert, "solve", bundle, "--covariance-of", "point:3,pose:2/intrinsics:2")
    assert chosen.pop(("3", "3")) == ours["3", "3"]
    assert [len(row) for row in chosen["pose:2", "intrinsics:2"]] == [3] * 6


def test_a_bundle_with_far_points_equals_a_dense_qr(helmert, np, tmp_path):
    random = np.random.default_rng(1)
    poses = random.uniform(-1, 1, (4, 6)) * [0.3, 0.3, 0.3, 2, 2, 2]
    points = random.uniform([-4, -4, -15], [4, 4, -8], (30, 3))
    points[29] *= 1e5
    seen = [[camera, point, 0, 0] for point in range(30) for camera in range(4)]
    records = [[4, 30, len(seen)], *seen, *([*pose, 500, 0, 0] for pose in poses), *points]
    bundle = tmp_path / "bundle.txt"
    bundle.write_text("".join(" ".join(map(str, record)) + "\n" for record in records))
    ours = covariance(helmert, "info", bundle)
    variances = np.concatenate([np.diag(block) for block in ours.values()])
    free = variances > 0
    assert np.sum(~free) == 7
    root = np.linalg.inv(np.linalg.qr(dense_jacobian(helmert, np, bundle)[:, free], mode="r"))
    assert variances[free] == pytest.approx(np.sum(root**2, axis=1), rel=1e-8, abs=0)
    (weak,) = helmert.json("info", bundle, "--diagnose")["covariance"]["weak"]
    assert (weak["kind"], weak["id"]) == ("point", 29)


def test_a_bundle_names_a_point_that_is_seen_once(helmert, tmp_path):
    cameras = "".join(f"0 0 0 {x} 0 0 500 0 0\n" for x in (0, 1))
    bundle = tmp_path / "bundle.txt"
    bundle.write_text(f"2 2 3\n0 0 0 0\n1 0 50 0\n0 1 0 0\n{cameras}0 0 -10\n0 0 -5\n")
    holds = ("--hold-poses", "--hold-focal-length", "--hold-distortion")
    (point,) = helmert.json("info", bundle, "--diagnose", *holds)["covariance"]["undetermined"]
    assert (point["kind"], point["id"], point["text"]) == (
        "point",
        1,
        "point 1 is undetermined in z",
    )


def test_undetermined_directions_are_named(helmert, hinged):
    summary = helmert.json("solve", hinged, "--diagnose")["covariance"]
    assert (summary["frame"], summary["gauge"], summary["weak"]) == ("world", "held pose 10", [])
    directions = {entry["id"]: entry["directions"] for entry in summary["undetermined"]}
    assert directions == {
        12: [[0, 0, 1]],
        LAST: [pytest.approx([0, math.sqrt(0.5), math.sqrt(0.5)])],
        99: [[1, 0, 0], [0, 1, 0], [0, 0, 1]],
    }
    assert "pose 12 is undetermined in theta\n" in helmert("info", hinged, "--diagnose").stdout


def test_a_singular_problem_keeps_what_is_determined(helmert, hinged):
    result = helmert("solve", hinged, "--covariance", "-", "--quiet")
    assert "warning: pose 12 is undetermined in theta; --diagnose lists 2 more" in result.stderr
    x, y, theta = blocks(result.stdout)["12", "12"]
    assert (x[0], y[1], theta[2]) == (pytest.approx(0.02), pytest.approx(0.03), math.inf)
    assert math.isnan(x[2])


@pytest.mark.parametrize("last_heading", [1e-4, 0])
def test_a_chain_too_long_for_h_is_right_or_warned_of(helmert, tmp_path, last_heading):
    n, heading = 3000, 1e-4
    edges = [f"EDGE_SE2 {i} {i + 1} 1 0 0 1 0 0 1 0 {heading}\n" for i in range(n)]
    edges.append(f"EDGE_SE2 {n} {n + 1} 1 0 0 1 0 0 1 0 {last_heading}\n")
    (tmp_path / "chain.g2o").write_text("".join(edges))
    result = helmert("info", tmp_path / "chain.g2o", "--covariance=-", f"--covariance-of={n}")
    sideways = n + sum(i * i for i in range(n)) / heading
    is_right = blocks(result.stdout)[f"{n}", f"{n}"][1][1] == pytest.approx(sideways, rel=1e-7)
    assert is_right or last_heading == 0
    assert is_right != ("too few digits" in result.stderr)


@pytest.mark.parametrize("solver", ["cholesky", "qr"])
def test_gauss_newton_says_what_is_undetermined(helmert, hinged, device, solver):
    flags = ("--method", "gn", "--solver", solver, "--device", device)
    message = helmert("solve", hinged, *flags, status=3).stderr
    assert f"pose 12 is undetermined in theta, pose {LAST} is undetermined along" in message


def test_a_fixed_variable_has_covariance_zero(helmert, hinged):
    hinged.write_text(HINGED + "FIX 11\n")
    ours = covariance(helmert, "info", hinged, "--covariance-of", "11,11/12,10")
    assert ours["11", "11"] == ours["11", "12"] == [[0, 0, 0]] * 3
    assert ours["10", "10"][0][0] == pytest.approx(0.01)


@pytest.mark.parametrize(
    ("flags", "status", "words"),
    [
        ("--covariance c.csv --covariance-of 11,5", 2, '"5", and there is no such variable'),
        ("--covariance c.csv --covariance-of 11/5", 2, "no such variable"),
        ("--covariance c.csv --covariance-of pose:11", 2, "cannot have"),
        ("--covariance c.csv --covariance-of 11/-1", 2, "cannot have"),
        (f"--covariance c.csv --covariance-of {LAST + 1}", 2, "cannot have"),
        ("--covariance c.csv --covariance-of ,", 2, "is empty"),
        ("--covariance c.csv --covariance-frame local", 2, "world|body"),
        ("--covariance-of 11", 2, "add --covariance"),
        ("--covariance-frame body", 2, "add --covariance"),
        ("--covariance hinged.g2o", 2, "a file of its own"),
        ("--covariance out.g2o", 2, "a file of its own"),
        ("--covariance missing/c.csv", 4, "cannot write"),
    ],
)
def test_bad_flags_are_refused_before_anything_is_written(helmert, hinged, flags, status, words):
    arguments = ("solve", hinged, "-o", "out.g2o", *flags.split())
    assert words in helmert(*arguments, status=status, cwd=hinged.parent).stderr
    assert list(hinged.parent.iterdir()) == [hinged]
    assert hinged.read_text() == HINGED


def test_info_takes_a_loss_only_for_a_covariance(helmert, hinged):
    assert "add --covariance" in helmert("info", hinged, "--loss", "huber", status=2).stderr
    ours = covariance(helmert, "info", hinged, "--loss", "cauchy")  # that edge's chi2 is 1
    assert ours["12", "12"][0][0] == pytest.approx(0.01 + 0.02)
