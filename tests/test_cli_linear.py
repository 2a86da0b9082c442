"""linsolve, and matrices in info and convert. The checks are in plain Python."""

import gzip
import math
import random
import re

import pytest

BANNER = "%%MatrixMarket matrix "


def load(path):
    """The sizes, and the entries of both triangles by their places from 0."""
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt") as file:
        banner = file.readline().split()
        sizes, *lines = (line.split() for line in file if line.strip() and line[0] != "%")
    rows, columns = map(int, sizes[:2])
    if "array" in banner:
        return rows, columns, {(i % rows, i // rows): float(v) for i, (v,) in enumerate(lines)}
    entries = {(int(i) - 1, int(j) - 1): float(*v or [1]) for i, j, *v in lines}
    if "symmetric" in banner:
        entries |= {(j, i): value for (i, j), value in entries.items()}
    return rows, columns, entries


def column(path, index=0):
    rows, _, entries = load(path)
    return [entries[row, index] for row in range(rows)]


def save(path, rows, columns, entries, symmetry="general"):
    lines = "".join(f"{i + 1} {j + 1} {value!r}\n" for (i, j), value in entries.items())
    path.write_text(f"{BANNER}coordinate real {symmetry}\n{rows} {columns} {len(entries)}\n{lines}")
    return path


def backward_error(entries, x, b):
    terms = [[-value] for value in b]
    for (i, j), value in entries.items():
        terms[i].append(value * x[j])
    return max(abs(math.fsum(row)) / (sum(map(abs, row)) or 1) for row in terms)


def chain(n):
    return {(i, i): 2 for i in range(n)} | {(i + 1, i): -1 for i in range(n - 1)}


@pytest.fixture
def a(tmp_path):
    return save(tmp_path / "a.mtx", 30, 30, chain(30), "symmetric")


@pytest.fixture
def x(tmp_path):
    return tmp_path / "x.mtx"


def test_b_is_ones_unless_given(helmert, device, a, x):
    result = helmert.json("linsolve", a, "-o", x, "--device", device)
    assert x.read_text().startswith(BANNER + "array real general\n30 1\n")
    assert column(x) == pytest.approx([i * (31 - i) / 2 for i in range(1, 31)], rel=1e-13)
    keys = ("termination", "solver", "precision", "promoted", "rank", "rhs", "entries")
    assert [result[k] for k in keys] == ["converged", "cholesky", "double", False, None, None, 59]
    assert result["backward_error"] <= 1e-15
    assert set(result["seconds"]) == {"read", "solve", "write", "device_start"}


@pytest.mark.parametrize("solver", ["cholesky", "qr", "pcg", "cgls", "dense-ldlt", "dense-givens"])
def test_many_right_hand_sides(helmert, device, a, x, tmp_path, solver):
    draw = random.Random(1).random
    sides = {(i, j): draw() for i in range(30) for j in range(3) if i % 4 != j}
    b = save(tmp_path / "b.mtx", 30, 3, sides)
    result = helmert.json("linsolve", a, b, "-o", x, "--solver", solver, "--device", device)
    assert (result["solver"], result["right_hand_sides"]) == (solver, 3)
    for j in range(3):
        side = [sides.get((i, j), 0) for i in range(30)]
        assert backward_error(load(a)[2], column(x, j), side) <= 1e-10


def test_pipes_and_words(helmert, a, x):
    words = helmert("linsolve", a, "-o", x, "--precision", "mixed")
    assert re.search("result  solved.*\nerror   backward .*cholesky in mixed", words.stdout, re.S)
    piped = helmert("linsolve", "-", "-o", "-", "--precision", "mixed", input=a.read_text())
    assert piped.stdout == x.read_text()
    assert "solved" in piped.stderr
    assert helmert("linsolve", a, "-q").stdout == ""
    assert helmert.json("linsolve", a, "--checks", "off")["backward_error"] is None


def test_promotion_is_told(helmert, a):
    save(a, 2, 2, {(0, 0): 1, (1, 0): 1, (1, 1): 1 + 1e-10}, "symmetric")
    assert helmert.json("linsolve", a, "--precision", "mixed")["promoted"] is True
    assert "went over to double" in helmert("linsolve", a, "--precision", "mixed").stdout


def test_least_squares_and_rank(helmert, a, x, tmp_path):
    line = {(i, 0): 1 for i in range(3)} | {(i, 1): i for i in range(3)}
    b = save(tmp_path / "b.mtx", 3, 1, {(0, 0): 6})
    result = helmert("linsolve", save(a, 3, 2, line), b, "-o", x)
    assert column(x) == pytest.approx([5, -3], rel=1e-14)
    assert result.stderr == ""
    save(a, 3, 3, line | {(i, 2): i + 1 for i in range(3)})
    result = helmert("linsolve", a, "--solver", "qr")
    assert re.fullmatch("helmert: warning: .*rank is 2, with 3 columns.*\n", result.stderr)


def test_a_capped_solve_still_writes(helmert, a, x):
    flags = ("--solver", "pcg", "--preconditioner", "none")
    result = helmert.json("linsolve", a, "-o", x, *flags, "--max-iterations", "3", status=1)
    assert (result["termination"], result["iterations"]) == ("not-converged", 3)
    error = backward_error(load(a)[2], column(x), [1] * 30)
    assert result["backward_error"] == pytest.approx(error)
    loose, tight = (helmert.json("linsolve", a, *flags, "--tolerance", t) for t in ("0.9", "1e-9"))
    assert loose["iterations"] < tight["iterations"]


def test_failures_write_nothing(helmert, a, x, cases, tmp_path):
    def refusal(*arguments, status=2):
        message = helmert(*arguments, "-o", x, status=status).stderr
        assert re.fullmatch("helmert: .+; .+\n", message)
        assert not x.exists()
        return message

    assert "helmert linsolve" in refusal("solve", a)
    assert "--matrix jacobian or --matrix normal" in refusal("convert", cases / "fix.g2o")
    assert "converts only to another" in refusal("convert", a, "--output-format", "g2o")
    assert "converts only to another" in helmert("convert", a, tmp_path / "y.g2o", status=2).stderr
    assert "helmert solve" in refusal("linsolve", cases / "fix.g2o")
    assert "B is 29 x 1, and A has 30" in refusal("linsolve", a, save(tmp_path / "b", 29, 1, {}))
    save(a, 30, 30, chain(30) | {(16, 16): -2}, "symmetric")
    assert "row 17" in refusal("linsolve", a, "--solver", "cholesky", status=3)
    save(a, 2, 2, {(0, 0): 1, (0, 1): 2, (1, 0): 3, (1, 1): 6})
    for solver in "fgmres", "bicgstab":
        assert "singular" in refusal("linsolve", a, "--solver", solver, status=3)


def test_an_order_of_columns(helmert, a, tmp_path):
    arrow = {(i, i): 9 for i in range(8)} | {(i, 0): 1 for i in range(1, 8)}
    save(a, 8, 8, arrow, "symmetric")
    order = tmp_path / "order"
    for text, nonzeros in (("1 2 3 4 5 6 7 8", 36), ("\ufeff8, 7\t6 # 9\r5 4 3 2\r\n\n1\n", 15)):
        order.write_text(text)
        assert helmert.json("linsolve", a, "--order", order)["factor_nonzeros"] == nonzeros
    for text, word in (
        ("1\n2 x", "order:2: item 3"),
        ("-1", "item 1"),
        ("", "empty"),
        ("1 2", "8"),
    ):
        order.write_text(text)
        assert word in helmert("linsolve", a, "--order", order, status=2).stderr


def test_an_order_of_variables(helmert, tmp_path):
    star = "".join(f"EDGE_SE2 5 {i} 1 {i} 0 1 0 0 1 0 1\n" for i in range(6, 12)) + "FIX 11\n"
    order = tmp_path / "order"
    nonzeros = []
    for text in ("5", "6 7 8 9 10 5"):
        order.write_text(text)
        result = helmert.json("solve", "-", "--order", order, input=star)
        nonzeros.append(result["factor_nonzeros"])
    assert nonzeros == [18 * 19 // 2, 6 * 6 + 5 * 9]


def test_info_and_convert_take_a_matrix(helmert, a, tmp_path):
    unnamed, out = a.rename(tmp_path / "matrix"), tmp_path / "out.mtx.gz"
    helmert("convert", unnamed, out)
    assert load(out) == load(unnamed)
    result = helmert.json("info", out)
    keys = ("rows", "columns", "entries", "symmetry")
    assert [result[key] for key in keys] == [30, 30, 59, "symmetric"]
    assert "30 x 30, 59 entries" in helmert("info", unnamed).stdout


def test_a_problems_matrices_give_its_step(helmert, cases, tmp_path, x):
    graph = cases / "info-full.g2o"
    j, e, h, g = (tmp_path / f"{name}.mtx" for name in "jehg")
    helmert("convert", graph, j, "--matrix", "jacobian", "--rhs", e)
    helmert("convert", graph, h, "--matrix", "normal", "--rhs", g)
    chi2 = helmert.json("info", graph)["chi2"]
    assert sum(value**2 for value in column(e)) == pytest.approx(chi2)
    rows, columns, entries = load(j)
    for (p, q), value in load(h)[2].items():
        product = sum(entries.get((i, p), 0) * entries.get((i, q), 0) for i in range(rows))
        assert value == pytest.approx(product, abs=1e-9)

    def poses(text):
        return [float(v) for line in re.findall("VERTEX_SE2 \\S+ (.*)", text) for v in line.split()]

    one_step = ("--init=file", "--method=gn", "--max-iterations=1")
    moved = helmert("solve", graph, *one_step, "-o", "-", status=1).stdout
    step = [new - old for new, old in zip(poses(moved), poses(graph.read_text()), strict=True)]
    helmert("linsolve", h, g, "-o", x)
    for found, taken in zip(column(x), step[-columns:], strict=True):
        assert math.remainder(found - taken, math.tau) == pytest.approx(0, abs=1e-9)


DIRECT = [("spd", "cholesky"), ("spd", "qr"), ("indefinite", "dense-ldlt"), ("unsymmetric", "auto")]


@pytest.mark.parametrize("precision", ["double", "mixed"])
@pytest.mark.parametrize(("kind", "solver"), DIRECT)
def test_public_square_matrices(helmert, shared, device, x, kind, solver, precision):
    paths = sorted((shared / "data" / "matrices" / kind).iterdir())
    assert paths
    flags = ("--device", device, "--solver", solver, "--precision", precision)
    for path in paths:
        result = helmert.json("linsolve", path, "-o", x, *flags)
        rows, _, entries = load(path)
        assert backward_error(entries, column(x), [1] * rows) <= 1e-13
        assert result["backward_error"] <= 1e-13


@pytest.mark.parametrize("solver", ["fgmres", "bicgstab"])
@pytest.mark.parametrize(("name", "block"), [("2dcyl1", 4), ("DK01R", 7)])
def test_public_flow_matrices(helmert, shared, device, x, name, block, solver):
    folder = shared / "data" / "matrices" / "cfd"
    system = (folder / f"{name}.mtx.gz", folder / f"{name}_b.mtx")
    flags = ("--solver", solver, "--preconditioner", "ilu", "--device", device)
    result = helmert.json("linsolve", *system, "-o", x, *flags)
    expected = column(folder / f"{name}_x.mtx")
    assert result["blocks"] * block == len(expected)
    assert math.dist(column(x), expected) <= 1e-10 * math.hypot(*expected)


@pytest.mark.parametrize(
    "name", ["ash219.mtx", "lp_e226_transposed.mtx", "Franz6_id1959_aug.mtx.gz"]
)
def test_public_rectangular_matrices(helmert, shared, device, x, name):
    numpy, scipy = pytest.importorskip("numpy"), pytest.importorskip("scipy")
    path = shared / "data" / "matrices" / "rectangular" / name
    a = scipy.io.mmread(path).tocsr().astype(float)
    b = numpy.ones(a.shape[0])
    # Pivoted Cholesky finds independent columns, where a dense SVD would take a minute.
    factor, order, rank, _ = scipy.linalg.lapack.dpstrf((a.T @ a).toarray())
    basis = a[:, order[:rank] - 1]
    best = scipy.linalg.cho_solve((factor[:rank, :rank], False), basis.T @ b)
    least = numpy.linalg.norm(b - basis @ best)
    for solver in "qr", "cgls":
        result = helmert.json("linsolve", path, "-o", x, "--device", device, "--solver", solver)
        assert numpy.linalg.norm(b - a @ column(x)) == pytest.approx(least, rel=1e-10, abs=1e-11)
        assert result["rank"] == (rank if solver == "qr" else None)
