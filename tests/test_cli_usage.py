"""The command's flags, streams, summaries and exit statuses."""

import bz2
import gzip
import json
import os
import pty
import re
import select
import signal
import subprocess
from pathlib import Path

import pytest


@pytest.fixture
def graph(cases):
    return cases / "info-full.g2o"


def test_version(helmert):
    assert re.fullmatch(r"helmert \d+\.\d+\.\d+\n", helmert("--version").stdout)


@pytest.mark.parametrize("command", ["solve", "info", "linsolve", "compare", "convert", "generate"])
def test_help_and_manual_list_the_flags(helmert, command):
    assert f"helmert {command} " in helmert("--help").stdout
    text = helmert(command, "--help").stdout
    assert text == helmert("help", command).stdout
    flags = re.findall(r"^  (?:-\w, )?(--[\w-]+)", text, re.MULTILINE)
    assert ("--device" in flags) == (command in ("solve", "linsolve", "compare"))
    assert ("--seed" in flags) == (command == "generate")
    manual = (Path(__file__).parents[1] / "docs" / "command.md").read_text()
    assert "--json" in flags
    assert [flag for flag in flags if flag not in manual] == []
    with_choices = r"^  (--[\w-]+) (\S+\|\S+).*\n(?! +The same as --)"
    for flag, values in re.findall(with_choices, text, re.MULTILINE):
        row = re.search(rf"^\| `{flag}[` ].*", manual, re.MULTILINE)[0]
        assert [word for word in values.split("|") if word.islower() and word not in row] == []


@pytest.mark.parametrize(
    ("arguments", "word"),
    [
        ("", "--help"),
        ("optimise x", "optimise"),
        ("solve", "needs a file"),
        ("solve a b", '"b"'),
        ("solve missing.g2o", "missing.g2o: cannot open"),
        ("solve .", "not a folder with COLMAP"),
        ("solve -- --json", "--json: cannot open"),
        ("solve x --threads", "--threads has no value"),
        ("solve x -o --json", "-o has no value"),
        ("solve x --solver=magic", "auto|cholesky"),
        ("solve x --tolerance -1", "0 to 1"),
        ("solve x --json=1", "takes no value"),
        ("solve x --seed 1", "no flag --seed"),
        ("solve x --restart 5", "no flag --restart"),
        ("compare x --restart 5", "no flag --restart"),
        ("info x -o y", "no flag -o"),
        ("linsolve", "needs a matrix"),
        ("linsolve a b c", '"c"'),
        ("linsolve a --method gn", "no flag --method"),
        ("linsolve a --tolerance 2", '--tolerance cannot be "2"'),
        ("compare x --method lm", "no flag --method"),
        ("convert x y.mtx --matrix hessian", "jacobian|normal"),
        ("convert x y.g2o --rhs b.mtx", "--rhs is for"),
        ("convert x y.g2o --init tree", "--init is for"),
        ("convert x y.mtx --matrix normal --rhs y.mtx", "both name"),
        ("generate manhattan", "-o OUT"),
        ("generate city -o x", "manhattan, sphere, grid or bundle"),
        ("generate bundle -o x --points 10 --observations 19", "20 to 500 observations"),
        ("convert x", "needs an output"),
        ("convert x y z", '"z"'),
        ("generate grid -o x --truth x", "both name"),
    ],
)
def test_bad_usage(helmert, tmp_path, arguments, word):
    result = helmert(*arguments.split(), status=2, cwd=tmp_path)
    assert re.fullmatch("helmert: .+; .+\n", result.stderr)
    assert word in result.stderr
    assert result.stdout == ""
    assert list(tmp_path.iterdir()) == []


def test_json_summary(helmert, graph):
    result = helmert.json("solve", "--method=gn", graph, "--device", "cpu")
    chosen = ("termination", "device", "method", "solver", "precision", "init")
    assert [result[key] for key in chosen] == [
        "converged",
        "cpu",
        "gn",
        "cholesky",
        "double",
        "chordal",
    ]
    assert result["final_cost"] == result["final_chi2"]
    assert result["unknowns"] == 9
    assert set(result["seconds"]) == {"read", "solve", "write", "device_start", "compile"}
    assert 0 < sum(result["stages"].values()) <= result["seconds"]["solve"] * (1 + 1e-9)


def test_json_holds_any_file_name(helmert, graph, tmp_path):
    name = b'a"\\\n\x01\xc3\xa9\xf0\x9f\x97\xba \xff\xed\xa0\x80\xc0\xaf\xe2'
    (tmp_path / os.fsdecode(name)).write_bytes(graph.read_bytes())
    shown = helmert.json("info", name, cwd=tmp_path)["file"]
    assert shown == 'a"\\\n\x01\u00e9\U0001f5fa ' + 7 * "\ufffd"


def test_info_counts(helmert, cases):
    text = (cases / "disconnected.g2o").read_text() + "VERTEX_XY 99 0 0\nFIX 10 11\n"
    result = helmert.json("info", "-", input=text)
    keys = ("variables", "poses", "fixed_variables", "unused_variables", "factors", "components")
    assert [result[key] for key in keys] == [7, 6, 2, 1, 6, 2]
    assert "chi2        12\n" in helmert("info", "-", input=text).stdout


def test_streams(helmert, cases, tmp_path):
    source, out = cases / "self-edge.g2o", tmp_path / "out.g2o"
    result = helmert("solve", source, "-o", out)
    assert "converged" in result.stdout
    assert re.search("gauge .*pose 0", result.stdout)
    assert "iteration   1" in result.stderr

    piped = helmert("solve", "-", "-o", "-", input=source.read_text())
    assert piped.stdout == out.read_text()
    assert "converged" in piped.stderr

    quiet = helmert("solve", source, "--quiet", "-o", "/dev/null")
    assert quiet.stdout == ""
    assert re.fullmatch("helmert: warning: .*self-edge.g2o:7: .*\n", quiet.stderr)


@pytest.mark.parametrize(("module", "suffix"), [(gzip, ".gz"), (bz2, ".bz2")])
def test_compression_agrees_with_python(helmert, graph, tmp_path, module, suffix):
    text, source, out = graph.read_bytes(), tmp_path / "plain.g2o", tmp_path / f"out{suffix}"
    members = (module.compress(part) for part in (text[:101], b"", text[101:]))
    source.write_bytes(b"".join(members) + bytes(100))
    helmert("solve", source, "-o", out)
    assert module.decompress(out.read_bytes()).decode() == helmert("solve", graph, "-o", "-").stdout


@pytest.mark.parametrize(
    ("flag", "value"), [("max-iterations", "0"), ("max-iterations", "1"), ("time-limit", "0")]
)
def test_a_limit_writes_the_best_estimate(helmert, graph, tmp_path, flag, value):
    out = tmp_path / "out.g2o"
    result = helmert.json("solve", graph, "-o", out, f"--{flag}", value, status=1)
    assert result["termination"] == flag
    assert helmert.json("info", out)["chi2"] == pytest.approx(result["final_chi2"], rel=1e-12)


def test_unavailable_output(helmert, graph, tmp_path):
    for out in (tmp_path, tmp_path / "missing" / "out.g2o", graph / "out.g2o"):
        result = helmert("solve", graph, "-o", out, status=4)
        assert re.fullmatch(
            f"helmert: {re.escape(str(out))}: cannot write: .+; .+\n", result.stderr
        )

    reader, writer = os.pipe()
    os.close(reader)
    with os.fdopen(writer, "w") as closed_pipe:
        for arguments in (("solve", graph, "-o", "-"), ("info", graph)):
            assert "standard output" in helmert(*arguments, stdout=closed_pipe, status=4).stderr


def test_absent_card(helmert, graph, tmp_path):
    result = helmert("solve", graph, "--device", "cuda:999", "-o", tmp_path / "out", status=4)
    assert re.fullmatch("helmert: .+; .+\n", result.stderr)
    assert list(tmp_path.iterdir()) == []


def full_pipe():
    reader, writer = os.pipe()
    os.set_blocking(writer, False)
    with pytest.raises(BlockingIOError):
        while True:
            os.write(writer, bytes(4096))
    os.set_blocking(writer, True)
    return reader, writer


def catches_interrupts(process):
    status = Path(f"/proc/{process.pid}/status").read_text()
    return int(re.search(r"SigCgt:\s+(\w+)", status)[1], 16) >> (signal.SIGINT - 1) & 1


def test_ctrl_c_writes_the_best_estimate(helmert, graph, tmp_path):
    # The first progress line blocks, so the signal arrives during the solve on any machine.
    reader, writer = full_pipe()
    command = [helmert.path, "solve", graph, "-o", tmp_path / "out.g2o", "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=writer) as process:
        os.close(writer)
        while not catches_interrupts(process):
            assert process.poll() is None
        process.send_signal(signal.SIGINT)
        with os.fdopen(reader, "rb") as progress:
            progress.read()
        result = json.load(process.stdout)
    assert (process.returncode, result["termination"]) == (1, "stopped")
    assert helmert.json("info", tmp_path / "out.g2o")["chi2"] == pytest.approx(result["final_chi2"])


def test_a_slow_read_shows_progress_on_a_terminal(helmert, graph):
    screen, terminal = pty.openpty()
    streams = {"stdin": subprocess.PIPE, "stdout": subprocess.DEVNULL, "stderr": terminal}
    with subprocess.Popen([helmert.path, "info", "-"], bufsize=0, **streams) as process:
        for _ in range(600):
            process.stdin.write(graph.read_bytes())
            if select.select([screen], [], [], 0.05)[0]:
                break
    os.close(terminal)
    assert b"reading" in os.read(screen, 100)
    os.close(screen)
    assert process.returncode == 0
