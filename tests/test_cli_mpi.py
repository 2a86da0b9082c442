"""helmert-mpi against helmert. The ranks talk over shared memory and loopback alone."""

import json
import os
import shutil
import subprocess

import pytest

OPEN_MPI = {
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
    "PRTE_MCA_rmaps_default_mapping_policy": ":oversubscribe",
    "OMPI_MCA_mpi_yield_when_idle": "1",
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_btl": "^tcp,openib,ofi,uct",
    "OMPI_MCA_oob_tcp_if_include": "lo",
    "OMPI_MCA_odls_base_sigkill_timeout": "0",
    "NCCL_SOCKET_IFNAME": "lo",
}
ONE_CAMERA = "0 0 0 0 0 0 500 0 0\n"


@pytest.fixture(scope="module")
def mpi(helmert):
    program = helmert.path.with_name("helmert-mpi")
    if not program.exists() or not shutil.which("mpirun"):
        pytest.skip("helmert-mpi was not built, or there is no mpirun")

    def run(ranks, *arguments, status=0):
        command = ["mpirun", "-n", str(ranks), program, "solve", *arguments, "--json", "--quiet"]
        options = {"env": os.environ | OPEN_MPI, "stdin": subprocess.DEVNULL, "timeout": 120}
        result = subprocess.run(command, capture_output=True, text=True, **options)
        assert result.returncode == status, result.stderr
        messages = [line for line in result.stderr.splitlines() if line.startswith("helmert:")]
        return json.loads(result.stdout or "{}") | {"messages": messages}

    return run


@pytest.fixture(scope="module")
def bundle(helmert, tmp_path_factory):
    path = tmp_path_factory.mktemp("mpi") / "bundle.bal"
    helmert("generate", "bundle", "--cameras", "8", "--points", "300", "-o", path)
    return path


@pytest.mark.parametrize("name", ["21-11315-pre.txt.gz", "49-7776-pre.txt.bz2"])
def test_public_files_on_one_to_four_ranks(helmert, mpi, shared, score, tmp_path, name):
    source, out = shared / "data" / "bal" / f"problem-{name}", tmp_path / "out.txt"
    alone = helmert.json("solve", source)
    for ranks in (1, 2, 3, 4):
        result = mpi(ranks, source, "-o", out)
        assert result["final_chi2"] == pytest.approx(alone["final_chi2"], rel=1e-6)
        assert (result["ranks"], result["unknowns"]) == (ranks, alone["unknowns"])
    assert score(source, out) == pytest.approx(alone["final_chi2"], rel=1e-6)


@pytest.mark.parametrize("solver", ["dense-schur", "iterative-schur"])
def test_a_rerun_gives_the_same_bytes(helmert, mpi, bundle, device, tmp_path, solver):
    flags = "--solver", solver, "--device", device
    alone = helmert.json("solve", bundle, *flags)["final_chi2"]
    for out in (tmp_path / "first", tmp_path / "second"):
        assert mpi(3, bundle, "-o", out, *flags)["final_chi2"] == pytest.approx(alone, rel=1e-6)
    assert out.read_bytes() == (tmp_path / "first").read_bytes()
    assert helmert.json("info", out)["chi2"] == pytest.approx(alone, rel=1e-6)


def test_gpu_kernels_on_the_emulator(helmert, mpi, bundle):
    plugin = helmert.path.with_name("libhelmert-emulated.so")
    if not plugin.exists():
        pytest.skip("the emulator was not built")
    flags = "--solver", "iterative-schur", "--max-iterations", "2"
    alone = helmert.json("solve", bundle, *flags, status=1)["final_chi2"]
    result = mpi(2, bundle, *flags, "--device", "cuda", "--cuda-plugin", plugin, status=1)
    assert result["final_chi2"] == pytest.approx(alone, rel=1e-6)
    assert (result["device"], result["reductions"]) == ("cuda:0", "host")


def test_more_ranks_than_points(helmert, mpi, cases, tmp_path):
    source, out = cases / "bal-unobserved.txt", tmp_path / "out"
    assert mpi(5, source, "-o", out)["final_chi2"] == pytest.approx(12.5)
    assert helmert.json("info", out)["chi2"] == pytest.approx(12.5)


def test_a_fault_in_one_share(mpi, tmp_path):
    source, out = tmp_path / "in", tmp_path / "out"
    source.write_text("1 2 2\n0 0 1 1\n0 1 1 1\n" + ONE_CAMERA + "0 0 -1\n1 1 0\n")
    out.write_text("old")
    (message,) = mpi(2, source, "-o", out, status=2)["messages"]
    assert f"{source}:3: point 1 is at zero depth" in message and out.read_text() == "old"
    (warning,) = mpi(2, source, "--lenient")["messages"]
    assert "point 1 is at zero depth" in warning and "(1 in all)" in warning


@pytest.mark.parametrize(
    ("arguments", "status", "words"),
    [
        (["{cases}/fix.g2o"], 2, "use helmert"),
        (["/dev/stdin"], 2, "cannot share a pipe"),
        (["{bundle}", "--worst", "3"], 2, "--worst"),
        (["{bundle}", "--ordering", "amd"], 2, "no flag --ordering"),
        (["{bundle}", "-o", "/dev/full"], 4, "/dev/full"),
    ],
)
def test_one_message_and_the_usual_status(mpi, cases, bundle, arguments, status, words):
    arguments = [word.format(cases=cases, bundle=bundle) for word in arguments]
    (message,) = mpi(2, *arguments, status=status)["messages"]
    assert words in message
