"""g2o's Sim(3) records, against matrix exponentials and logarithms."""

import pytest

np = pytest.importorskip("numpy")
linalg = pytest.importorskip("scipy.linalg")
UPPER = np.triu_indices(7)


def matrix_of(v):
    (a, b, c), u, g = v[:3], v[3:6], v[6]
    return linalg.expm(np.array([[g, -c, b, u[0]], [c, g, -a, u[1]], [-b, a, g, u[2]], [0] * 4]))


def vector_of(matrix):
    m = linalg.logm(matrix).real
    return np.array([m[2, 1], m[0, 2], m[1, 0], *m[:3, 3], m[0, 0]])


def words(numbers):
    return " ".join(repr(float(number)) for number in numbers)


def graph_text(count, seed):
    rng = np.random.default_rng(seed)
    truth = [matrix_of(0.5 * rng.normal(size=7)) for _ in range(count)]

    def noisy(matrix):
        return words(vector_of(matrix @ matrix_of(0.05 * rng.normal(size=7))))

    lines = [f"VERTEX_SIM3:EXPMAP {i} {noisy(x)} 525 525 320 240" for i, x in enumerate(truth)]
    for i, j in [(i, (i + step) % count) for step in (1, 3) for i in range(count)]:
        root = rng.normal(size=(9, 7))
        between = noisy(np.linalg.solve(truth[i], truth[j]))
        lines.append(f"EDGE_SIM3:EXPMAP {i} {j} {between} {words((root.T @ root)[UPPER])}")
    return "\n".join(lines) + "\n"


def chi2_of(text):
    poses, chi2 = {}, 0
    for tag, *fields in map(str.split, text.splitlines()):
        numbers = np.array(fields, dtype=float)
        if tag.startswith("VERTEX"):
            poses[fields[0]] = matrix_of(numbers[1:8])
            continue
        frame = poses[fields[0]] @ matrix_of(numbers[2:9])
        e = vector_of(np.linalg.solve(frame, poses[fields[1]]))
        weights = np.zeros((7, 7))
        weights[UPPER] = numbers[9:]
        chi2 += e @ (weights + np.triu(weights, 1).T) @ e
    return chi2


@pytest.fixture(scope="module")
def text():
    return graph_text(7, seed=1)


def test_chi2_is_that_of_the_logarithm(helmert, device, text, tmp_path):
    source, solved = tmp_path / "in.g2o", tmp_path / "out.g2o"
    source.write_text(text)
    summary = helmert.json("solve", source, "-o", solved, "--device", device)
    assert summary["initial_chi2"] == pytest.approx(chi2_of(text), rel=1e-10)
    assert summary["final_chi2"] == pytest.approx(chi2_of(solved.read_text()), rel=1e-10)
    assert summary["final_chi2"] < summary["initial_chi2"] / 2
    assert (summary["unknowns"], summary["gauge"]) == (42, "held pose 0")
    before, after = text.splitlines(), solved.read_text().splitlines()
    assert (after[0], after[7:]) == (before[0], before[7:])
    assert all(line.endswith(" 525 525 320 240") for line in after[:7])


def test_a_graph_needs_no_vertices(helmert, text, tmp_path):
    source, solved = tmp_path / "in.g2o", tmp_path / "out.g2o"
    source.write_text(text)
    least = helmert.json("solve", source)["final_chi2"]
    source.write_text(text[text.index("EDGE") :])
    assert helmert.json("info", source)["poses"] == 7
    helmert("solve", source, "-o", solved)
    assert chi2_of(solved.read_text()) == pytest.approx(least, rel=1e-5)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("VERTEX_SIM3:EXPMAP 9 0 0 0 1 2 3 0", "has 8 of its 12 fields"),
        ("VERTEX_SIM3:EXPMAP 9 0 0 0 1 2 3 800 1 1 0 0", "log scale of more than 100"),
        ("VERTEX_SIM3:EXPMAP 0 0 0 0 1 2 3 0 1 1 0 0", "other values further up"),
        ("VERTEX_SE3:QUAT 0 0 0 0 0 0 0 1", "but a VERTEX_SIM3:EXPMAP further up"),
    ],
)
def test_faults_name_their_line(helmert, text, tmp_path, line, cause):
    source = tmp_path / "in.g2o"
    source.write_text(f"{text}{line}\n")
    message = helmert("info", source, status=2).stderr
    assert "in.g2o:22: " in message
    assert cause in message
