"""The data in a page of --report, against the command's other outputs and plain recounts."""

import base64
import csv
import json
import math
import re
import resource
from array import array

import pytest


def data_of(page):
    text = page.read_text(errors="replace")
    return json.loads(re.search(r'<script id="data"[^>]*>([^<]*)</script>\n$', text)[1])


def rows_of(text, code, width):
    numbers = array(code, base64.b64decode(text))
    return [tuple(numbers[i : i + width]) for i in range(0, len(numbers), width)]


def ids_of(scene):
    return [number for (number,) in rows_of(scene["ids"], "Q", 1)]


def positions_of(scene, when):
    rows = rows_of(scene[when]["positions"], "f", scene["dimension"])
    places = ([a + b for a, b in zip(row, scene["origin"], strict=True)] for row in rows)
    return dict(zip(ids_of(scene), places, strict=True))


def edges_of(scene, kind):
    ids = ids_of(scene)
    return sorted([ids[a], ids[b]] for a, b in rows_of(scene[kind]["ends"], "i", 2))


def cells_of(matrix):
    cells, place, length, shift, is_full = set(), 0, 0, 0, False
    for byte in base64.b64decode(matrix["runs"]):
        length, shift = length | (byte & 127) << shift, shift + 7
        if byte < 128:
            if is_full:
                cells |= {divmod(at, matrix["side"])[::-1] for at in range(place, place + length)}
            place, length, shift, is_full = place + length, 0, 0, not is_full
    return cells


def binned(entries, matrix):
    return {(r // matrix["cellHeight"], c // matrix["cellWidth"]) for r, c in entries}


def records(path, tag):
    return [line.split()[1:] for line in path.read_text().splitlines() if line.startswith(tag)]


def entries_of(path):
    lines = [line.split() for line in path.read_text().splitlines() if line[0] != "%"]
    return {(int(r) - 1, int(c) - 1) for r, c, _ in lines[1:]}


def filled(entries, order):
    """The Cholesky factor's entries, with the matrix's columns taken in this order."""
    place = {column: i for i, column in enumerate(order)}
    columns = [{i} for i in place.values()]
    for pair in entries:
        column, row = sorted(place[i] for i in pair)
        columns[column].add(row)
    for column, rows in enumerate(columns):
        if below := rows - {column}:
            columns[min(below)] |= below
    return {(row, column) for column, rows in enumerate(columns) for row in rows}


@pytest.fixture
def page(tmp_path):
    return tmp_path / "page.html"


@pytest.fixture
def world(helmert, tmp_path):
    def generate(kind, *flags):
        helmert("generate", kind, *map(str, flags), "-o", tmp_path / "world.g2o")
        return tmp_path / "world.g2o"

    return generate


@pytest.mark.parametrize(("kind", "dimension"), [("manhattan", 2), ("sphere", 3)])
def test_a_solve_is_shown_as_it_went(helmert, world, page, tmp_path, kind, dimension):
    graph, out, table = world(kind, "--poses", 120), tmp_path / "out.g2o", tmp_path / "c.csv"
    flags = ["-o", out, "--covariance", table, "--worst", "10", "--report", page]
    summary = helmert.json("solve", graph, *flags)
    data = data_of(page)
    scene = data["scene"]
    for when, path in (("before", graph), ("after", out)):
        shown = positions_of(scene, when)
        assert len(shown) == 120
        for number, *values in records(path, "VERTEX"):
            assert shown[int(number)] == pytest.approx([*map(float, values[:dimension])], abs=1e-4)
        assert sum(data["spread"][when]) == len(records(graph, "EDGE"))
    assert base64.b64decode(scene["isJoined"]) == b"\0" + 119 * b"\1"
    pairs = sorted([int(a), int(b)] for a, b, *_ in records(graph, "EDGE"))
    closures = sorted(edges_of(scene, "plain") + edges_of(scene, "high"))
    assert closures == [[a, b] for a, b in pairs if abs(a - b) > 1] != []
    listed = [(edge["line"], edge["chi2"]) for edge in scene["worst"]["listed"]]
    assert listed == [(edge["line"], edge["chi2"]) for edge in summary["worst"]]
    assert [step for _, _, step, _ in data["curves"]] == [*range(summary["iterations"] + 1)]
    assert data["curves"][-1][3] == summary["final_chi2"] == pytest.approx(data["chi2"])
    assert data["chi2Before"] == pytest.approx(summary["initial_chi2"])
    assert {stage: seconds for _, stage, seconds in data["times"]} == summary["stages"]
    assert data["sparsity"]["ordered"]["nonzeros"] == summary["factor_nonzeros"]

    # Ellipses are in the world's axes, whatever the frame of the table.
    helmert("info", out, "--diagnose", "--covariance-frame", "body", "--report", page)
    ellipses = rows_of(data_of(page)["scene"]["ellipses"]["covariances"], "f", 9)
    with table.open() as lines:
        entries = [row for row in csv.reader(lines) if {row[1], row[3]} <= set("xyz")]
    assert len(entries) == 120 * dimension**2
    for number, row, _, column, _, value in entries:
        shown = ellipses[int(number)][3 * "xyz".index(row) + "xyz".index(column)]
        assert shown == pytest.approx(float(value), rel=1e-5, abs=1e-10)


def test_residuals_fall_into_their_bins(helmert, page, tmp_path):
    lengths = [0, 0.5, 3.9, 4.2, 700, 1e12]
    edges = "".join(f"EDGE_SE2 0 1 {length} 0 0 1 0 0 1 0 1\n" for length in lengths)
    helmert("info", "-", "--report", page, input="VERTEX_SE2 0 0 0 0\nVERTEX_SE2 1 0 0 0\n" + edges)
    data = data_of(page)
    bins = [at for at, count in enumerate(data["spread"]["after"]) for _ in range(count)]
    assert bins == [0, *(math.floor(8 * (math.log10(x) + 4)) for x in lengths[1:-1]), 95]
    assert data["scene"]["high"]["total"] == 3  # the 99.9% quantile is 4.03 squared
    assert "before" not in data["scene"]


@pytest.mark.parametrize(("kind", "poses"), [("sphere", 30), ("manhattan", 1400)])
def test_patterns_are_those_of_the_matrices(helmert, world, page, tmp_path, kind, poses):
    graph, size = world(kind, "--poses", poses), 3 if kind == "manhattan" else 6
    if poses > 1000:  # cells then hold several entries; a few closures keep the recount short
        edges = [edge for edge in records(graph, "EDGE") if int(edge[1]) - int(edge[0]) == 1]
        edges += [[str(a), str(b), *edges[0][2:]] for a, b in ((5, 1390), (700, 21), (900, 943))]
        graph.write_text("".join(f"EDGE_SE2 {' '.join(edge)}\n" for edge in edges))
    first = [*range(poses - 1, 0, -3)]
    (tmp_path / "order").write_text(" ".join(map(str, first)))
    flags = ["--order", tmp_path / "order", "--max-iterations", "0", "--report", page]
    helmert("solve", graph, *flags, status=1)
    shown = data_of(page)["sparsity"]
    for matrix in ("jacobian", "normal"):
        helmert("convert", graph, tmp_path / f"{matrix}.mtx", "--matrix", matrix)
    lower = entries_of(tmp_path / "normal.mtx")
    turns = first + sorted(set(range(1, poses)) - set(first))
    expected = {
        "jacobian": entries_of(tmp_path / "jacobian.mtx"),
        "normal": lower | {(c, r) for r, c in lower},
        "unordered": filled(lower, range(size * (poses - 1))),
        "ordered": filled(lower, [size * (pose - 1) + i for pose in turns for i in range(size)]),
    }
    for name, entries in expected.items():
        assert shown[name]["nonzeros"] == len(entries)
        assert shown[name]["rows"] == max(entries)[0] + 1
        assert shown[name]["cellWidth"] == (2 if poses > 1000 else 1)
        assert cells_of(shown[name]) == binned(entries, shown[name])


def test_rejected_closures_are_marked_and_cause_no_fill(helmert, world, page):
    graph, false = world("manhattan", "--poses", 200), [[3, 150], [40, 199]]
    with graph.open("a") as file:
        file.writelines(f"EDGE_SE2 {a} {b} 30 -20 1 2500 0 0 2500 0 2500\n" for a, b in false)
    summary = helmert.json("solve", graph, "--loss", "gnc:100", "--report", page)
    data = data_of(page)
    assert edges_of(data["scene"], "rejected") == false
    assert {unit for _, unit, _, _ in data["curves"]} == {"round"}
    assert data["keptChi2"] == pytest.approx(summary["kept_chi2"])
    assert data["sparsity"]["jacobian"]["rows"] == 3 * (len(records(graph, "EDGE")) - 2)
    assert data["sparsity"]["ordered"]["nonzeros"] == summary["factor_nonzeros"]


@pytest.mark.parametrize("flags", [[], ["--incremental"]])
def test_a_page_does_not_change_the_answer(helmert, world, page, flags):
    graph = world("manhattan", "--poses", 400)
    graph.write_text("".join(f"EDGE_SE2 {' '.join(edge)}\n" for edge in records(graph, "EDGE")))
    plain = helmert("solve", graph, *flags, "-o", "-")
    assert helmert("solve", graph, *flags, "-o", "-", "--report", page).stdout == plain.stdout
    data = data_of(page)
    assert data["curves"][-1][3] == pytest.approx(data["chi2"])
    assert data["chi2Before"] == pytest.approx(helmert.json("info", graph)["chi2"])


def test_compare_has_a_curve_and_stages_for_each_row(helmert, world, page):
    flags = ["--device", "cpu", "--solver", "cholesky", "--report", page]
    table = helmert.json("compare", world("manhattan", "--poses", 60), *flags)
    data = data_of(page)
    assert len(table["rows"]) == 3
    for row in table["rows"]:
        name = f"cpu cholesky {row['precision']}"
        curve = [chi2 for run, _, _, chi2 in data["curves"] if run.startswith(name)]
        assert curve == [step["chi2"] for step in row["history"]]
        seconds = sum(seconds for run, _, seconds in data["times"] if run.startswith(name))
        assert seconds == pytest.approx(row["seconds"], rel=0.01)
    assert data["chi2"] == pytest.approx(table["reference"]["final_chi2"])


def test_a_large_graph_is_thinned_and_keeps_its_worst_edge(helmert, page):
    count, step = 102_000, "0 0 1 0 0 1 0 1\n"
    text = "".join(f"EDGE_SE2 {i} {i + 1} 1 {step}" for i in range(count - 1) if i != 500)
    helmert("info", "-", "--report", page, input=text + f"EDGE_SE2 1001 77777 1 {step}")
    scene = data_of(page)["scene"]
    ids = ids_of(scene)
    assert scene["allPoses"] == count and count / 3 < len(ids) < count / 2
    assert max(b - a for a, b in zip(ids, [*ids[1:], count], strict=True)) == 3
    assert edges_of(scene, "high") == [[1001, 77777]]
    assert base64.b64decode(scene["isJoined"]).count(0) == 2


def test_a_page_never_replaces_another_file(helmert, world, page, tmp_path):
    graph = world("manhattan", "--poses", 10)
    (tmp_path / "a.mtx").write_text("%%MatrixMarket matrix coordinate real general\n1 1 1\n1 1 1\n")
    text = graph.read_text()
    for arguments, status, words in [
        (["solve", graph, "--report", graph], 2, "a file of its own"),
        (["compare", graph, "--report", graph], 2, "a file of its own"),
        (["solve", graph, "-o", "-", "--report", "-"], 2, "a file of its own"),
        (["info", graph, "--covariance", page, "--report", page], 2, "a file of its own"),
        (["info", tmp_path / "a.mtx", "--report", page], 2, "--report is for graphs"),
        (["solve", graph, "--incremental", "--report", tmp_path], 4, "cannot write"),
    ]:
        assert words in helmert(*arguments, status=status).stderr
    page.write_text("old")

    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))

    result = helmert("info", graph, "--report", page, status=4, preexec_fn=limit_files)
    assert "cannot write" in result.stderr
    assert (graph.read_text(), page.read_text()) == (text, "old")
    assert len([*tmp_path.iterdir()]) == 3
