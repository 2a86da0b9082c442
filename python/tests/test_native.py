"""The package's picture of the C library, against the headers and the compiler."""

import ctypes
import os
import re
import runpy
import subprocess
import sys
from pathlib import Path

import pytest

import helmert
from helmert import _groups, _native, _options, _sparse

HEADERS = ["helmert", "linear", "bsr", "covariance", "incremental", "report"]
PACKAGE = Path(helmert.__file__).parent
C_TYPES = {
    ctypes.c_int32: "int32_t: 1, uint32_t: 1",
    ctypes.c_int64: "int64_t: 1",
    ctypes.c_double: "double: 1",
    ctypes.c_char_p: "const char *: 1",
}


def constants():
    for name, kind in vars(helmert.factors).items():
        if isinstance(kind, helmert.FactorType):
            yield name, kind._number
    for camera, model in helmert.factors._CAMERAS.items():
        name = f"(HLM_CAMERA_{camera.upper()})"
        yield "CAMERA_" + camera.upper(), model
        yield "REPROJECTION" + name, helmert.factors.reprojection(camera)._number
        yield "RIG_REPROJECTION" + name, helmert.factors.reprojection(camera, rig=True)._number
    yield from ((group.__name__.upper(), number) for number, group in _groups.GROUPS.items())
    yield from ((name.upper(), number) for name, number in _sparse.FORMATS.items())
    for use in ("SOLVE", "READ", "GENERATE", "WRITE", "LINEAR", "TRUTH"):
        yield "FOR_" + use, getattr(_options, use)


def test_structs_and_constants_are_those_of_the_compiler(root):
    claims = [f"HLM_{name} == {value}" for name, value in constants()]
    for struct in _native.Struct.every:
        name = struct.__name__
        claims.append(f"sizeof({name}) >= {ctypes.sizeof(struct)}")
        for field, kind in struct._fields_:
            member, place = f"(({name} *)0)->{field}", getattr(struct, field)
            claims.append(f"offsetof({name}, {field}) == {place.offset}")
            claims.append(f"sizeof {member} == {place.size}")
            if kind in C_TYPES:
                claims.append(f"_Generic({member}, {C_TYPES[kind]}, default: 0)")
    lines = ["#include <stddef.h>", *(f"#include <helmert/{name}.h>" for name in HEADERS)]
    lines += [f'_Static_assert({claim}, "{claim}");' for claim in claims]
    command = ["cc", "-std=c11", "-fsyntax-only", "-I", root / "include", "-xc", "-"]
    subprocess.run(command, input="\n".join(lines), text=True, check=True)


def kind_of(declaration):
    if re.fullmatch(r"const char \*\w*", declaration):
        return "text"
    if "*" in declaration or "_callback" in declaration:
        return "pointer"
    plain = {"void": "void", "double": "double", "int64_t": "int64", "uint64_t": "id"}
    return plain.get(declaration.split()[0], "int32")


def test_every_function_is_bound_with_its_signature(root):
    text = "".join((root / "include" / "helmert" / f"{name}.h").read_text() for name in HEADERS)
    declared = {}
    for result, name, arguments in re.findall(r"\nHLM_API ([^(]+?)hlm_(\w+)\(([^)]*)\)", text):
        parts = [result, *(part for part in arguments.split(",") if part != "void")]
        declared[name] = [kind_of(part.strip()) for part in parts]
    declared["customary_format"] = ["text", "text"]  # the one of helmert_private.h that it uses
    assert {name: kinds.split() for name, kinds in _native.SIGNATURES.items()} == declared


def test_the_package_carries_its_libraries_and_their_licences():
    listing = subprocess.check_output(["ldd", PACKAGE / "bin" / "helmert"], text=True)
    found = {name: Path(path) for name, path in re.findall(r"(lib\w+)\S* => (\S+)", listing)}
    for name in ("libhelmert", "libklu", "libbtf", "libamd", "libcolamd", "libbz2"):
        assert found[name].resolve().parent == (PACKAGE / "lib").resolve()
    assert "KLU" in (PACKAGE / "licences" / "NOTICE").read_text()
    assert (PACKAGE / "py.typed").exists()


def test_the_command_comes_with_it(tmp_path):
    start = [sys.executable, "-c", "import _helmert_command; _helmert_command.main()"]
    options = {"env": os.environ | {"PYTHONPATH": str(PACKAGE.parent)}, "cwd": tmp_path}
    version = subprocess.check_output([*start, "--version"], text=True, **options)
    assert version == f"helmert {helmert.__version__}\n"
    assert subprocess.run([*start, "solve", "absent"], **options).returncode == 2


@pytest.mark.parametrize(
    ("name", "output"),
    [
        ("curve_fit", "a = 2.500, b = 1.300, c = 0.500"),
        ("square", "converged; pose 2 is at 1.000 1.000, give or take 0.1"),
        ("ranges", "the beacon is at 3.000 4.000"),
        ("bundle", "converged; camera 2 is at x = 1.000"),
    ],
)
def test_example(root, capsys, name, output):
    runpy.run_path(str(root / "examples" / f"{name}.py"))
    assert capsys.readouterr().out == output + "\n"
