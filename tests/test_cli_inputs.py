"""Formats are found by content, and what passes a limit is refused in little memory."""

import bz2
import fcntl
import gzip
import os
import resource
import struct
import subprocess
import termios
import time

import pytest

BANNER = "%%MatrixMarket matrix coordinate real general\n"
CAMERA = "0 0 0 0 0 -5 500 0 0"
# Each with a key of info's summary, and its value.
TEXTS = {
    "g2o": ("VERTEX_XY 1 3 4\nEDGE_PRIOR_XY 1 0 0 1 0 1\n", "chi2", 25),
    "bal": (f"1 1 1\n0 0 103 54\n{CAMERA}\n1 0.5 0\n", "chi2", 25),
    "bundler": (
        "# Bundle file v0.3\n1 1\n500 0 0 1 0 0 0 1 0 0 0 1 0 0 -5\n1 0.5 0 9 9 9 1 0 0 103 54\n",
        "chi2",
        25,
    ),
    "tum": ("0 1 2 3 0 0 0 1\n1 1 2 3 0 0 0 1\n", "poses", 2),
    "kitti": ("1 0 0 0 0 1 0 0 0 0 1 0\n", "poses", 1),
    "matrix": (f"{BANNER}2 3 1\n1 2 4\n", "columns", 3),
}


@pytest.mark.parametrize("kind", TEXTS)
def test_content_decides_whatever_the_name(helmert, tmp_path, kind):
    text, key, value = TEXTS[kind]
    forms = {
        "a.mtx": f"\r\n\r\n#\n{text}".encode(),
        "a.g2o.bz2": gzip.compress(text.replace(" ", "\t").encode()),
        "frames.txt": bz2.compress(f"\ufeff{text}".encode()),
    }
    for name, content in forms.items():
        (tmp_path / name).write_bytes(content)
        assert helmert.json("info", tmp_path / name)[key] == value
    with (tmp_path / "frames.txt").open() as file:
        assert helmert.json("info", "-", stdin=file)[key] == value


def test_a_slow_pipe_is_read_as_a_fast_one(helmert):
    reader, writer = os.pipe()
    command = [helmert.path, "convert", "-", "-"]
    with subprocess.Popen(command, stdin=reader, stdout=subprocess.PIPE, text=True) as process:
        os.write(writer, b"% a comment\n")
        while process.poll() is None and any(fcntl.ioctl(reader, termios.FIONREAD, bytes(4))):
            time.sleep(0.001)
        os.write(writer, TEXTS["matrix"][0].encode())
        os.close(writer)
        os.close(reader)
        assert process.stdout.read() == TEXTS["matrix"][0]


def test_a_matrix_is_neither_guessed_nor_taken_for_another_format(helmert, tmp_path):
    (tmp_path / "a.mtx").write_text("2 3 1\n1 2 4\n")
    assert "Matrix Market banner" in helmert("info", tmp_path / "a.mtx", status=2).stderr
    result = helmert("info", "-", "--format", "bal", input=TEXTS["matrix"][0], status=2)
    assert "this is a Matrix Market file" in result.stderr


def test_public_matrices_load_without_their_names(helmert, shared):
    paths = sorted((shared / "data" / "matrices").glob("*/*"))
    assert paths
    for path in paths:
        with (gzip.open if path.suffix == ".gz" else open)(path, "rt") as file:
            sizes = next(line for line in file if line.strip() and line[0] != "%").split()
        with path.open() as file:
            result = helmert.json("info", "-", stdin=file)
        assert [result["rows"], result["columns"]] == [int(size) for size in sizes[:2]], path


def capped(megabytes):
    return lambda: resource.setrlimit(resource.RLIMIT_AS, (megabytes << 20, megabytes << 20))


@pytest.fixture(scope="module")
def refusal(helmert):
    if helmert("--version", preexec_fn=capped(64), status=None).returncode != 0:
        pytest.skip("this build does not start under a memory cap, as with a sanitizer")
    return lambda path, megabytes=64: (
        helmert("info", path, preexec_fn=capped(megabytes), status=2).stderr
    )


@pytest.mark.parametrize("count", [2_000_000_000, 2**32 + 1, 2**64 + 1])
def test_counts_take_no_memory_and_never_wrap(refusal, tmp_path, count):
    """Modulo 2^32, each file would be sound with a count of 2^32 + 1."""
    bal, bundler, matrix = (TEXTS[kind][0] for kind in ("bal", "bundler", "matrix"))
    texts = [
        *(bal.replace("1 1 1", counts) for counts in ("N 1 1", "1 N 1", "1 1 N")),
        bal.replace("0 0 103", "N 0 103"),
        *(bundler.replace("\n1 1\n", counts) for counts in ("\nN 1\n", "\n1 N\n")),
        bundler.replace("9 1 0", "9 N 0"),
        *(matrix.replace("2 3 1", sizes) for sizes in ("N 3 1", "2 N 1", "2 3 N")),
        matrix.replace("1 2 4", "N 2 4"),
    ]
    for i, text in enumerate(texts):
        content = text.replace("N", str(count)).encode()
        # Compressed, it has no size to check its counts against.
        for form in content, gzip.compress(content):
            (tmp_path / "in").write_bytes(form)
            assert f"{tmp_path}/in:" in refusal(tmp_path / "in"), i
    for name in "cameras", "images", "points3D":
        (tmp_path / f"{name}.bin").write_bytes(struct.pack("<Q", min(count, 2**64 - 1)) + bytes(48))
    assert "cameras.bin: byte" in refusal(tmp_path)


def test_endless_data_is_cut_off(refusal, tmp_path):
    comments = gzip.compress((b"%" + b" " * 1022 + b"\n") * 1024)
    (tmp_path / "in").write_bytes(gzip.compress(BANNER.encode()) + comments * 4096)
    assert "expands to over 256 MB" in refusal(tmp_path / "in")
    # The start of a matrix, since that is read without keeping a copy on disk.
    with (tmp_path / "in").open("w") as file:
        file.write(BANNER)
        file.truncate(1 << 32)
    assert ":2: the line is longer than 256 MB" in refusal(tmp_path / "in", 400)


def test_a_number_that_overflows_is_not_written(helmert, tmp_path):
    text = "EDGE_SE2 0 1 1 0 1 1.7e308 1e308 0 1.7e308 0 1\n"
    result = helmert("convert", "-", tmp_path / "out.toro", input=text, status=2)
    assert "overflows" in result.stderr
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("pixel", "camera", "status", "cause"),
    [
        ("1e200 54", CAMERA, 3, "chi2 is not finite where point 2 is seen from pose 1;"),
        ("103 54", "1e200" + CAMERA[1:], 2, ":4: camera 1's rotation or translation is so large"),
    ],
)
def test_an_overflow_in_a_bundle_is_named_in_the_files_terms(helmert, pixel, camera, status, cause):
    text = f"2 3 1\n1 2 {pixel}\n{CAMERA}\n{camera}\n" + "1 0.5 0\n" * 3
    assert cause in helmert("solve", "-", input=text, status=status).stderr
