"""Describes the public interface, and compares it with a release's record.

usage: python3 tests/abi/interface.py BUILD

That records the interface of BUILD in the folder here that has its version for a name: a copy of
the headers, and in names.txt the symbols, flags, JSON keys and Python names.
"""

import functools
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from xml.etree import ElementTree

HERE = Path(__file__).resolve().parent
INCLUDE = HERE.parents[1] / "include"
RECORDS = sorted(path.parent for path in HERE.glob("*/names.txt"))

COMMANDS = ["solve", "info", "linsolve", "compare", "convert", "generate"]
# Between them, these print each kind of summary, with its optional parts.
RUNS = [
    "generate manhattan --poses 20 -o g.g2o --truth t.g2o",
    "generate bundle --cameras 3 --points 20 -o b.bal",
    "convert g.g2o a.mtx --matrix normal",
    "info a.mtx",
    "info g.g2o --truth t.g2o --diagnose",
    "info loose.bal --diagnose",
    "solve g.g2o --loss gnc --truth t.g2o --covariance c.csv",
    "solve g.g2o --incremental",
    "solve b.bal --worst 1",
    "linsolve --sequence a.mtx a.mtx",
    "compare g.g2o --device cpu --solver cholesky --precision double",
]


def run(*command, **options):
    return subprocess.check_output(command, text=True, timeout=120, **options)


# ---- The headers ----


def read_headers(include):
    """Their names and code, without comments. mpi.h is compiled into its user, and has no ABI."""
    paths = sorted(path for path in (include / "helmert").glob("*.h") if path.name != "mpi.h")
    code = re.sub(r"/\*.*?\*/", "", "".join(path.read_text() for path in paths), flags=re.DOTALL)
    return [path.name for path in paths], code


def constants(code):
    """No function's type leads abidiff to them."""
    found = re.findall(r"\b(?:HLM|hlm)_\w+ = [^,}]+|#define HLM_(?!API)\w+.*", code)
    return {" ".join(text.split()) for text in found}


@functools.cache
def describe(include):
    """abidw's description of a library with these headers and empty functions. That spares a build
    with debug information. Padding is refused, since a field could hide in it."""
    names, code = read_headers(include)
    lines = [f"#include <helmert/{name}>" for name in names]
    lines += [f"{head} {{}}" for head in re.findall(r"^HLM_API ([^;]+);", code, re.MULTILINE)]
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "empty.c").write_text("\n".join(lines))
        flags = ["-g", "-shared", "-fPIC", "-Werror=padded", "-I", include]
        run("cc", *flags, "empty.c", "-o", "empty.so", cwd=folder)
        return run("abidw", "--no-show-locs", "empty.so", cwd=folder)


def sized_structs(tree):
    for struct in tree.iter("class-decl"):
        first = struct.find("data-member/var-decl")
        if first is not None and first.get("name") == "size":
            yield struct


def cut_appended_fields(new, old):
    """abidiff's own suppression for them would also pass any other change to such a struct."""
    old_sizes = {struct.get("name"): struct.get("size-in-bits") for struct in sized_structs(old)}
    for struct in sized_structs(new):
        size = old_sizes.get(struct.get("name"))
        if size is None or int(struct.get("size-in-bits")) <= int(size):
            continue
        struct.set("size-in-bits", size)
        for member in struct.findall("data-member"):
            if int(member.get("layout-offset-in-bits")) >= int(size):
                struct.remove(member)


def header_faults(record, include):
    """What a program that was written or compiled against the record would miss. Empty if none."""
    old, new = (ElementTree.fromstring(describe(folder)) for folder in (record, include))
    cut_appended_fields(new, old)
    with tempfile.TemporaryDirectory() as folder:
        for name, tree in (("old", old), ("new", new)):
            Path(folder, name).write_bytes(ElementTree.tostring(tree))
        # A new name for a field or a type is harmless to a binary, but not to its source.
        command = ["abidiff", "--no-default-suppression", "--no-added-syms", "--harmless"]
        result = subprocess.run(
            [*command, "old", "new"], cwd=folder, capture_output=True, text=True
        )
    (old_names, old_code), (new_names, new_code) = read_headers(record), read_headers(include)
    lost = sorted({*old_names, *constants(old_code)} - {*new_names, *constants(new_code)})
    faults = [f"lost or changed: {each}" for each in lost]
    if result.returncode != 0:
        faults.append(f"abidiff ended with {result.returncode}\n{result.stdout}{result.stderr}")
    return "\n".join(faults)


# ---- The names that a build has ----


def symbols(build):
    library = build / "libhelmert.so"
    yield "soname " + re.search(r"SONAME +(\S+)", run("objdump", "-p", library))[1]
    for name in re.findall(r" T (\S+)", run("nm", "--dynamic", "--defined-only", library)):
        if not name.endswith("HELMERT_PRIVATE"):
            yield "symbol " + name.replace("@@", "@")


def flags(build):
    for command in COMMANDS:
        text = run(build / "helmert", command, "--help")
        for letter, flag, values in re.findall(
            r"^  (?:(-\w), )?(--\S+) ?(\S*)", text, re.MULTILINE
        ):
            words = [word for word in values.split("|") if word.islower()]
            yield from (f"flag {command} {name}" for name in (letter, flag) if name)
            yield from (f"flag {command} {flag} {word}" for word in words)


def keys(value, path):
    if isinstance(value, list):
        for item in value:
            yield from keys(item, path + "[]")
    elif isinstance(value, dict):
        for key, item in value.items():
            yield f"{path}.{key}"
            yield from keys(item, f"{path}.{key}")


def json_keys(build):
    with tempfile.TemporaryDirectory() as folder:
        shutil.copy(HERE.parent / "cases" / "bal-unobserved.txt", Path(folder, "loose.bal"))
        for words in map(str.split, RUNS):
            text = run(build / "helmert", *words, "--json", "--quiet", cwd=folder)
            yield from keys(json.loads(text), f"json {words[0]} ")


def python_names(build):
    with tempfile.TemporaryDirectory() as folder:
        run("cmake", "--install", build, "--component", "python", "--prefix", folder)
        path = os.environ | {"PYTHONPATH": folder}
        return run(sys.executable, HERE / "python_names.py", env=path).splitlines()


def names(build):
    """Those of comparisons that are left out depend on the machine."""
    found = {*symbols(build), *flags(build), *json_keys(build), *python_names(build)}
    return {name for name in found if "left_out[]" not in name}


def lost_names(record, present):
    return sorted(set((record / "names.txt").read_text().splitlines()) - present)


def record_interface(build):
    record = HERE / run(build / "helmert", "--version").split()[1]
    text = "".join(f"{name}\n" for name in sorted(names(build)))
    shutil.rmtree(record, ignore_errors=True)
    shutil.copytree(INCLUDE / "helmert", record / "helmert")
    (record / "names.txt").write_text(text)
    print(f"Recorded {record}")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    record_interface(Path(sys.argv[1]).resolve())
