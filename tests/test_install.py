"""Installs the build that is under test, moves it, and builds programs against it."""

import os
import shutil
import subprocess

import pytest

PROJECT = """cmake_minimum_required(VERSION 3.16)
project(user C)
find_package(helmert 0.1 REQUIRED)
add_executable(program solve_file.c)
target_link_libraries(program helmert::helmert)
"""


def run(*command, **options):
    return subprocess.check_output(command, text=True, timeout=120, **options)


@pytest.fixture(scope="module")
def prefix(helmert, tmp_path_factory):
    build, folder = helmert.path.parent, tmp_path_factory.mktemp("install")
    if not (build / "CMakeCache.txt").exists():
        pytest.skip("the command does not lie in its build folder")
    if "HELMERT_SANITIZE:STRING=\n" not in (build / "CMakeCache.txt").read_text():
        pytest.skip("a plain program cannot link a library that is built with sanitizers")
    run("cmake", "--install", build, "--prefix", folder / "first")
    return (folder / "first").rename(folder / "moved")


def build_by_cmake(prefix, folder):
    (folder / "CMakeLists.txt").write_text(PROJECT)
    run("cmake", "-S", folder, "-B", folder, f"-DCMAKE_PREFIX_PATH={prefix}")
    run("cmake", "--build", folder)


def build_by_pkg_config(prefix, folder):
    found = next(prefix.rglob("helmert.pc")).parent
    path = os.environ | {"PKG_CONFIG_PATH": str(found)}
    flags = run("pkg-config", "--cflags", "--libs", "helmert", env=path).split()
    run("cc", "solve_file.c", "-o", "program", *flags, f"-Wl,-rpath,{found.parent}", cwd=folder)


@pytest.mark.parametrize("build", [build_by_cmake, build_by_pkg_config])
def test_a_program_solves_as_the_installed_command_does(prefix, cases, tmp_path, build):
    shutil.copy(cases.parents[1] / "examples" / "solve_file.c", tmp_path)
    build(prefix, tmp_path)
    graph = cases / "info-full.g2o"
    expected = run(prefix / "bin" / "helmert", "solve", graph, "--quiet", "-o", "-")
    assert "VERTEX" in expected and expected in run(tmp_path / "program", graph, "-")
    assert f"libhelmert.so.0 => {prefix}" in run("ldd", tmp_path / "program")


@pytest.mark.parametrize("compiler", ["cc -xc -std=c99", "c++ -xc++ -std=c++11"])
def test_each_header_compiles_alone(prefix, cases, compiler):
    names = {header.name for header in (cases.parents[1] / "include" / "helmert").iterdir()}
    names.remove("mpi.h")  # needs MPI's own
    headers = [prefix / "include" / "helmert" / name for name in names]
    strict = ["-fsyntax-only", "-Wall", "-Wextra", "-pedantic", "-Werror"]
    run(*compiler.split(), *strict, "-I", prefix / "include", *headers)


def test_the_man_page_has_every_flag(prefix, helmert):
    page = (prefix / "share" / "man" / "man1" / "helmert.1").read_text()
    for command in ("solve", "info", "linsolve", "compare", "convert", "generate"):
        section = page.split(f".SH {command.upper()}\n")[1].split(".SH")[0].replace("\\-", "-")
        lines = helmert(command, "--help").stdout.splitlines()
        flags = [line.split()[0] for line in lines if line.startswith("  --")]
        assert flags and all(f".TP\n\\fB{flag}\\fR" in section for flag in flags)
