"""TUM and KITTI files, and the error against a truth: by complex numbers, and by evo."""

import cmath
import math
import random
import statistics
from itertools import pairwise

import pytest

ERRORS = ("position", "rotation", "relative_position", "relative_rotation")
IDENTITY = "1 0 0 0 0 1 0 0 0 0 1 0\n"


def rows(path):
    return [[float(field) for field in line.split(" ")] for line in path.read_text().splitlines()]


def saved(folder, name, text):
    (folder / name).write_text(text)
    return folder / name


def tum_text(ids):
    return "".join(f"{i} {i % 7}.5 {i % 3} {i % 5} 0 0 0 1\n" for i in ids)


def summary(errors):
    rmse = math.sqrt(statistics.fmean(e * e for e in errors))
    middle = {"mean": statistics.fmean(errors), "median": statistics.median(errors)}
    return pytest.approx({"rmse": rmse, "max": max(errors)} | middle, rel=1e-9)


def planar_errors(ours, truth, alignment):
    """Poses are pairs of complex numbers: a position, and a heading of length 1."""
    centres = [sum(p for p, _ in path) / len(path) for path in (ours, truth)]
    a, b = ([p - c for p, _ in path] for path, c in zip((ours, truth), centres, strict=True))
    fit = sum(x.conjugate() * y for x, y in zip(a, b, strict=True)) / sum(abs(x) ** 2 for x in a)
    turn, scale = fit / abs(fit), abs(fit) if alignment == "similarity" else 1
    if alignment != "none":
        ours = [(scale * turn * (p - centres[0]) + centres[1], turn * h) for p, h in ours]
    motions = [[((q - p) / g, h / g) for (p, g), (q, h) in pairwise(x)] for x in (ours, truth)]
    errors = []
    for first, second in (ours, truth), motions:
        pairs = list(zip(first, second, strict=True))
        errors.append([abs(p - q) for (p, _), (q, _) in pairs])
        errors.append([abs(cmath.phase(g / h)) for (_, g), (_, h) in pairs])
    return scale, dict(zip(ERRORS, map(summary, errors), strict=True))


@pytest.mark.parametrize("alignment", ["rigid", "similarity", "none"])
@pytest.mark.parametrize("count", [20, 21])
def test_errors_in_the_plane(helmert, tmp_path, alignment, count):
    rng = random.Random(count)

    def noise():
        return complex(rng.gauss(0, 1), rng.gauss(0, 1))

    truth = [(5 * noise(), cmath.exp(3j * rng.gauss(0, 1))) for _ in range(count)]
    ours = [
        (0.7j * p + 9 + 0.1 * noise(), h * cmath.exp(1j * rng.gauss(1.6, 0.1))) for p, h in truth
    ]
    for name, path in ("ours.g2o", ours), ("truth.g2o", truth):
        lines = [
            f"VERTEX_SE2 {3 * i} {p.real} {p.imag} {cmath.phase(h)}\n"
            for i, (p, h) in enumerate(path)
        ]
        rng.shuffle(lines)
        saved(tmp_path, name, "".join(lines) + "VERTEX_XY 1 5 5\n")
    scale, expected = planar_errors(ours, truth, alignment)
    for name, matched_by in ("truth.g2o", "id"), ("t.tum.gz", "id"), ("t.kitti", "order"):
        helmert("convert", "truth.g2o", name, cwd=tmp_path)
        arguments = ("info", "ours.g2o", "--truth", name, "--align", alignment)
        found = helmert.json(*arguments, cwd=tmp_path)["truth"]
        counts = {"poses": count, "true_poses": count, "matched": count, "matched_by": matched_by}
        how = {"file": name, "alignment": alignment, "scale": pytest.approx(scale)}
        assert found == counts | how | expected


@pytest.mark.parametrize(
    "text",
    [
        f"VERTEX_SE2 7 1 2 {math.pi / 2}\n",
        "VERTEX_SE3:QUAT 7 1 2 0 0 0 3 3\n",
        f"VERTEX_SIM3:EXPMAP 7 0 0 {math.pi / 2} {3 * math.pi / 4} {math.pi / 4} 0 0 1 1 0 0\n",
        "# a comment\n7.0e0 1 2 0 0 0 0.5 0.5\n",
    ],
)
def test_lines_hold_the_pose_from_body_to_world(helmert, tmp_path, text):
    for name in "out.tum", "out.kitti":
        helmert("convert", "-", tmp_path / name, input=text)
    half = math.sqrt(0.5)
    assert rows(tmp_path / "out.tum") == [pytest.approx([7, 1, 2, 0, 0, 0, half, half])]
    assert rows(tmp_path / "out.kitti") == [pytest.approx([0, -1, 0, 1, 1, 0, 0, 2, 0, 0, 1, 0])]


def test_cameras_are_inverted_and_unregistered_ones_left_out(helmert, tmp_path):
    camera = "500 0 0\n0 -1 0\n1 0 0\n0 0 1\n1 2 3\n"
    text = "# Bundle file v0.3\n3 0\n" + camera + 5 * "0 0 0\n" + camera
    helmert("convert", "-", tmp_path / "out.txt", "--output-format", "tum", input=text)
    pose = [-2, 1, -3, 0, 0, -math.sqrt(0.5), math.sqrt(0.5)]
    assert rows(tmp_path / "out.txt") == [pytest.approx([i, *pose]) for i in (0, 2)]
    assert "have gaps" in helmert("convert", "-", tmp_path / "out.kitti", input=text).stderr


def test_a_rig_gives_a_line_for_each_frame(helmert, shared, tmp_path):
    model = shared / "data" / "colmap" / "rigs_frames_small_txt"
    helmert("convert", model, tmp_path / "out.tum")
    frames = [line for line in (model / "frames.txt").read_text().splitlines() if line[0] != "#"]
    ids = sorted(int(line.split()[0]) for line in frames)
    assert [row[0] for row in rows(tmp_path / "out.tum")] == ids


def test_ids_keep_all_their_digits(helmert):
    text = f"1403636579763555585 0.5 0 0 0 0 0 1\n{2**64 - 1} 1 2 3 0 0 0 1\n"
    assert helmert("convert", "-", "-", input=text).stdout == text


def test_the_name_tells_a_trajectory_from_bal(helmert, tmp_path):
    assert helmert.json("info", saved(tmp_path, "a.tum", "1 1 1 0 0 0 0 1\n"))["poses"] == 1
    bal = "1 1 1 0 0 103 54 0\n0 0 0 0 -5 500 0 0\n1 0.5 0\n"
    assert helmert.json("info", saved(tmp_path, "a.txt", bal))["observations"] == 1


def generate(helmert, folder, kind):
    size = ("--cameras", "8", "--points", "80") if kind == "bundle" else ("--poses", "100")
    helmert("generate", kind, *size, "-o", "problem", "--truth", "truth", cwd=folder)


@pytest.mark.parametrize(("kind", "alignment"), [("sphere", "rigid"), ("bundle", "similarity")])
def test_solving_lowers_the_error(helmert, tmp_path, kind, alignment):
    generate(helmert, tmp_path, kind)
    before = helmert.json("info", "problem", "--truth", "truth", cwd=tmp_path)["truth"]
    arguments = ("solve", "problem", "--truth", "truth", "-o", "out.tum")
    after = helmert.json(*arguments, cwd=tmp_path)["truth"]
    assert after["alignment"] == alignment
    assert after["rotation"]["rmse"] < before["rotation"]["rmse"] / 2
    words = helmert("info", "out.tum", "--truth", "truth", "--align", alignment, cwd=tmp_path)
    assert f"position rmse {after['position']['rmse']:.6g}," in words.stdout


@pytest.mark.parametrize("kind", ["manhattan", "sphere", "bundle"])
@pytest.mark.parametrize("form", ["tum", "kitti"])
def test_evo_reads_the_files_and_agrees(helmert, tmp_path, monkeypatch, kind, form):
    monkeypatch.setenv("HOME", str(tmp_path))  # where evo saves its settings
    files = pytest.importorskip("evo.tools.file_interface", reason="evo is not installed")
    metrics = pytest.importorskip("evo.core.metrics")
    read, write = {
        "tum": (files.read_tum_trajectory_file, files.write_tum_trajectory_file),
        "kitti": (files.read_kitti_poses_file, files.write_kitti_poses_file),
    }[form]
    generate(helmert, tmp_path, kind)
    helmert("convert", "truth", f"truth.{form}", cwd=tmp_path)
    truth = read(tmp_path / f"truth.{form}")
    write(tmp_path / "evo.txt", truth)
    for alignment in "rigid", "similarity", "none":
        arguments = ("problem", "-o", f"out.{form}", "--truth", "evo.txt", "--align", alignment)
        found = helmert.json("solve", *arguments, cwd=tmp_path)["truth"]
        ours = read(tmp_path / f"out.{form}")
        assert ours.check()[0]
        if alignment != "none":
            scale = ours.align(truth, correct_scale=alignment == "similarity")[2]
            assert found["scale"] == pytest.approx(scale, rel=1e-10)
        for key in ERRORS:
            part = "translation_part" if "position" in key else "rotation_angle_rad"
            metric = (metrics.RPE if "relative" in key else metrics.APE)(metrics.PoseRelation[part])
            metric.process_data((truth, ours))
            expected = {name: metric.get_all_statistics()[name] for name in found[key]}
            assert found[key] == pytest.approx(expected, rel=1e-9)


@pytest.mark.parametrize(
    ("ours", "truth", "matched"),
    [(range(0, 20, 4), range(20), 5), (range(9), [0, 2, 4, 8, 50], 4)],
)
def test_ids_with_gaps_match_in_part(helmert, tmp_path, ours, truth, matched):
    path = saved(tmp_path, "truth.txt", tum_text(truth))
    found = helmert.json("info", "-", "--truth", path, input=tum_text(ours))["truth"]
    assert (found["poses"], found["true_poses"]) == (len(ours), len(truth))
    assert (found["matched"], found["position"]["max"]) == (matched, pytest.approx(0, abs=1e-12))


@pytest.mark.parametrize(
    ("text", "cause", "lenient_matches"),
    [
        (tum_text(range(1, 11)), "from 0 to 9, and the truth 10 from 1 to 10", 9),
        (tum_text(range(7)), "7 ids in common may not mean the same poses", 7),
        (tum_text(range(0, 40, 4)), "3 ids in common", 3),
        (12 * IDENTITY, "10 poses and the truth 12, and KITTI has no ids", 10),
        (tum_text(range(50, 60)), "none in common", None),
        (tum_text([0, 5]), "takes 3 matched poses", None),
        ("EDGE_SE2 0 1 1 0 0 1 0 0 1 0 1\n", "no pose with a value", None),
        (tum_text([0]) + "1305031102.17 0 0 0 0 0 0 1\n", ":2: the timestamp 1305031102.17", None),
        ("-1 0 0 0 0 0 0 1\n", ":1: the timestamp -1 is no id", None),
        (tum_text([0, 1, 0]), ":3: pose 0 has a line further up", None),
        ("0 0 0 0 0 0 0 0\n", ":1: pose 0 has a quaternion", None),
        ("0 0 nan 0 0 0 0 1\n", ':1: "nan"', None),
        ("0.0 1.5 0.2\n", ":1: the line has 3 fields", None),
        (tum_text([0]) + IDENTITY, ":2: the line has 12 fields", None),
        (IDENTITY + IDENTITY[2:], ":2: the line has 11 fields", None),
        (IDENTITY.replace("1", "2"), ":1: R is not a rotation", None),
        (f"-{IDENTITY}", ":1: R is not a rotation", None),
    ],
)
def test_a_bad_truth_stops_a_solve_before_it_begins(
    helmert, tmp_path, text, cause, lenient_matches
):
    saved(tmp_path, "truth.txt", text)
    saved(tmp_path, "in.txt", tum_text(range(10)))
    arguments = ("solve", "in.txt", "--truth", "truth.txt", "-o", "out.tum")
    message = helmert(*arguments, status=2, cwd=tmp_path).stderr
    assert message.startswith("helmert: truth.txt:")
    assert cause in message
    assert not (tmp_path / "out.tum").exists()
    result = helmert(*arguments, "--lenient", status=0 if lenient_matches else 2, cwd=tmp_path)
    if lenient_matches:
        assert f"truth   {lenient_matches} of 10 poses" in result.stdout
        assert result.stderr.count("warning") == 1


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("info edges.g2o --align none", "add --truth FILE"),
        ("info - --truth -", "cannot be both"),
        ("info a.mtx --truth edges.g2o", "a matrix has no poses"),
        ("info point.g2o --truth edges.g2o", "the problem has no poses"),
        ("solve edges.g2o --truth point.g2o -o ./point.g2o", "both name"),
        ("convert edges.g2o out.tum", "pose 0 has no value"),
        ("convert point.g2o out.kitti", "has no poses"),
    ],
)
def test_what_has_no_trajectory_is_refused(helmert, tmp_path, arguments, cause):
    saved(tmp_path, "edges.g2o", "EDGE_SE2 0 1 1 0 0 1 0 0 1 0 1\n")
    saved(tmp_path, "a.mtx", "%%MatrixMarket matrix array real general\n1 1\n1\n")
    saved(tmp_path, "point.g2o", "VERTEX_XY 0 1 1\n")
    assert cause in helmert(*arguments.split(), status=2, cwd=tmp_path).stderr
    assert len(list(tmp_path.iterdir())) == 3
