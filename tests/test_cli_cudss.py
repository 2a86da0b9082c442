"""Finding cuDSS. A stand-in for it runs on the emulator."""

import shutil

import pytest

MATRIX = "%%MatrixMarket matrix array real symmetric\n2 2\n2\n1\n2\n"
WHEEL = "lib/python3.12/site-packages/nvidia/cu13/lib"


@pytest.fixture
def built(helmert):
    if not (helmert.path.parent / "libcudss_mock_1.so").is_file():
        pytest.skip("the emulator is built only with HELMERT_TESTS")
    return helmert.path.parent


@pytest.fixture
def cudss(helmert, built):
    def run(*flags, status=0, **environment):
        plugin = ("--cuda-plugin", built / "libhelmert-emulated.so")
        arguments = ("linsolve", "-", "--solver", "cudss", *plugin, *flags)
        return helmert(*arguments, input=MATRIX, status=status, env=environment)

    return run


def install(built, folder, name="libcudss.so.1"):
    folder.mkdir(parents=True, exist_ok=True)
    return shutil.copy(built / "libcudss_mock_1.so", folder / name)


@pytest.mark.parametrize(
    ("variable", "value", "folder"),
    [
        ("VIRTUAL_ENV", "", WHEEL),
        ("CONDA_PREFIX", "", "lib"),
        ("PATH", "/bin", WHEEL),
        ("PYTHONPATH", "/site", "site/nvidia/cu13/lib"),
        ("HOME", "", ".local/" + WHEEL),
        ("LD_LIBRARY_PATH", "/elsewhere", "elsewhere"),
    ],
)
def test_the_usual_places(cudss, built, tmp_path, variable, value, folder):
    if "was not found" not in cudss(status=None).stderr:
        pytest.skip("this system has a cuDSS of its own")
    prefix = tmp_path / "odd [name]*"
    install(built, prefix / folder)
    (prefix / "bin").mkdir()
    (prefix / "bin" / "python3").touch(0o755)
    assert "cudss in double" in cudss(**{variable: f"{prefix}{value}"}).stdout


def test_a_given_library(cudss, built, tmp_path):
    library = install(built, tmp_path)
    cudss("--cudss-library", tmp_path)
    unknown = cudss("--cudss-library", library, status=4, CUDSS_MOCK_MAJOR="2")
    assert "cuDSS is version 2.0" in unknown.stderr
    other = cudss("--cudss-library", built / "libhelmert-emulated.so", status=4)
    assert "is not cuDSS" in other.stderr

    threads = ("--cudss-library", library, "--cudss-threads", "2")
    assert "libcudss_mtlayer_gomp.so.1" in cudss(*threads, status=4).stderr
    install(built, tmp_path, "libcudss_mtlayer_gomp.so.1")
    cudss(*threads)
