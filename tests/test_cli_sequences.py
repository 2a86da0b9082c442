"""linsolve on unsymmetric and indefinite matrices, and on sequences of them."""

import random

import pytest
from test_cli_linear import backward_error, column, load, save

N = 30


def ring(diagonal, seed):
    draw = random.Random(seed).random
    entries = {(i, (i + step) % N): size + draw() for i in range(N) for step, size in SHIFTS}
    return entries | {(i, i): diagonal * (1 + draw()) for i in range(N)}


SHIFTS = ((1, 4), (7, 0))


@pytest.fixture
def x(tmp_path):
    return tmp_path / "x.mtx"


def test_spoilt_pivots_are_replaced_and_each_b_holds_until_the_next(helmert, device, tmp_path, x):
    matrices = [ring(diagonal, seed) for seed, diagonal in enumerate((50, 40, 1e-20, 0, 0))]
    paths = [save(tmp_path / f"{i}.mtx", N, N, entries) for i, entries in enumerate(matrices)]
    side = [i + 0.5 for i in range(N)]
    b = save(tmp_path / "b.mtx", N, 1, {(i, 0): value for i, value in enumerate(side)})
    files = (*paths[:3], b, *paths[3:])
    result = helmert.json("linsolve", "--sequence", *files, "-o", x, "--device", device)
    systems = result["systems"]
    assert [system["pivotings"] for system in systems] == [1, 0, 1, 0, 0]
    assert [system["rhs"] for system in systems] == [None, None, *[str(b)] * 3]
    assert (result["solver"], result["pivotings"], result["right_hand_sides"]) == ("lu", 2, 5)
    assert result["backward_error"] == max(system["backward_error"] for system in systems)
    for i, entries in enumerate(matrices):
        assert backward_error(entries, column(x, i), side if i >= 2 else [1] * N) <= 1e-14
    assert helmert("linsolve", "--sequence", *files).stdout.count("new pivots") == 2


@pytest.mark.parametrize(
    ("size", "entries", "status", "words"),
    [
        (N, ring(1, 0) | {(0, 20): 1}, 2, "the pattern is not that of"),
        (N + 1, ring(1, 0), 2, "give matrices of one size"),
        (N, {place: v * (place[1] != 4) for place, v in ring(9, 0).items()}, 3, "column 5"),
    ],
)
def test_a_bad_matrix_ends_a_sequence_by_name(helmert, tmp_path, x, size, entries, status, words):
    good = save(tmp_path / "good.mtx", N, N, ring(9, 0))
    bad = save(tmp_path / "bad.mtx", size, size, entries)
    message = helmert("linsolve", "--sequence", good, bad, good, "-o", x, status=status).stderr
    assert f"helmert: {bad}: " in message
    assert words in message
    assert not x.exists()


def test_a_triangle_and_a_whole_matrix_make_no_sequence(helmert, tmp_path):
    whole, triangle = save(tmp_path / "a.mtx", 2, 2, {(0, 0): 1, (1, 1): 1}), tmp_path / "b.mtx"
    triangle.write_text("%%MatrixMarket matrix coordinate real symmetric\n2 2 2\n1 1 1\n2 2 1\n")
    assert "store both whole" in helmert("linsolve", "--sequence", whole, triangle, status=2).stderr


def test_several_matrices_need_the_flag(helmert, tmp_path):
    a = save(tmp_path / "a.mtx", N, N, ring(9, 0))
    assert "--sequence" in helmert("linsolve", a, a, a, status=2).stderr


@pytest.mark.parametrize(
    "pattern",
    [
        *("unsymmetric/adder*", "unsymmetric/bayer*", "unsymmetric/west*"),
        *("indefinite/K_*", "indefinite/tumor*", "sequences/Scale*", "sequences/*ACTIVS*"),
    ],
)
def test_real_matrices_with_default_flags(helmert, device, shared, x, pattern):
    paths = sorted((shared / "data" / "matrices").glob(pattern))
    result = helmert.json("linsolve", "--sequence", *paths, "-o", x, "--device", device)
    assert result["solver"] == "lu"
    for i, path in enumerate(paths):
        rows, _, entries = load(path)
        assert backward_error(entries, column(x, i), [1] * rows) <= 1e-12
