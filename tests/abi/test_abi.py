"""The interface only grows: it has all that each release's record has. The checks can fail."""

import re
import shutil
import subprocess

import interface
import pytest
from interface import HERE, INCLUDE, RECORDS

each_record = pytest.mark.parametrize("record", RECORDS, ids=lambda record: record.name)
needs_abigail = pytest.mark.skipif(not shutil.which("abidiff"), reason="abidiff is not installed")

SUMMARY_END = "} hlm_summary;"
APPENDED = (SUMMARY_END, "double later;" + SUMMARY_END)
SWAPPED = (r"(double initial_chi2;)(.*\n.*)(double final_chi2;)", r"\3\2\1")
INSERTED = ("double initial_chi2;", "double earlier, initial_chi2;")
COMPATIBLE = {
    "an appended field": [APPENDED],
    "a new function and constant": [
        ("typedef int32_t hlm_status;", r"\g<0> enum { HLM_NEW = 9 };\nHLM_API void hlm_new(void);")
    ],
}
INCOMPATIBLE = {
    "an inserted field": ([INSERTED], "hlm_summary"),
    "swapped fields, and one appended": ([SWAPPED, APPENDED], "hlm_summary"),
    "a field's type": ([("double factor_flops;", "int64_t factor_flops;")], "factor_flops"),
    "a field's name": ([("int32_t plan_reused;", "int32_t reused;")], "plan_reused"),
    "a field for a struct with no size": ([("median, max;", "median, max, min;")], "statistics"),
    "a lost function": ([(r"HLM_API const char \*hlm_version.*", "")], "hlm_version"),
    "an argument's type": ([(r"describe\(int32_t", "describe(int64_t")], "hlm_option_describe"),
    "a callback's argument": ([("int64_t bytes, ", "")], "hlm_read_callback"),
    "a constant": ([("HLM_SE3 = 2", "HLM_SE3 = 7")], "HLM_SE3 = 2"),
    "a macro": ([(r"\(256 \+", "(128 +")], "HLM_REPROJECTION"),
}


def changed(changes, folder):
    """A copy of the first release's headers."""
    shutil.copytree(RECORDS[0] / "helmert", folder / "helmert")
    header = folder / "helmert" / "helmert.h"
    for pattern, replacement in changes:
        text, count = re.subn(pattern, replacement, header.read_text())
        assert count == 1, pattern
        header.write_text(text)
    return folder


@pytest.fixture(scope="module")
def build(helmert):
    cache = helmert.path.with_name("CMakeCache.txt")
    if not cache.exists() or "HELMERT_SANITIZE:STRING=\n" not in cache.read_text():
        pytest.skip("the command does not lie in a build folder, or has sanitizers")
    return helmert.path.parent


@pytest.fixture(scope="module")
def names(build):
    return interface.names(build)


def test_there_is_a_record():
    assert RECORDS


@needs_abigail
@each_record
def test_the_headers_keep_all_that_was_released(record):
    faults = interface.header_faults(record, INCLUDE)
    assert not faults, faults


@each_record
def test_the_build_keeps_every_name_that_was_released(record, names):
    assert interface.lost_names(record, names) == []


def test_the_library_exports_the_public_functions_and_no_others(names):
    declared = re.findall(r"^HLM_API [^(]*?(\w+)\(", interface.read_headers(INCLUDE)[1], re.M)
    exported = {name.split()[1].split("@")[0] for name in names if name.startswith("symbol ")}
    assert exported == set(declared)


@pytest.mark.parametrize(
    "name",
    [
        "symbol hlm_solver_solve@HELMERT_0.1",
        "flag solve --method dogleg",
        "json solve .seconds.read",
        "python Problem.add_factors(2: ids)",
    ],
)
def test_a_lost_name_fails(names, name):
    assert interface.lost_names(RECORDS[0], names - {name}) == [name]


@needs_abigail
@pytest.mark.parametrize("change", COMPATIBLE)
def test_an_addition_passes(change, tmp_path):
    assert interface.header_faults(RECORDS[0], changed(COMPATIBLE[change], tmp_path)) == ""


@needs_abigail
@pytest.mark.parametrize("change", INCOMPATIBLE)
def test_any_other_change_fails(change, tmp_path):
    changes, culprit = INCOMPATIBLE[change]
    assert culprit in interface.header_faults(RECORDS[0], changed(changes, tmp_path))


@pytest.mark.parametrize(
    ("changes", "complaint"),
    [
        ([], ""),
        ([(r"double compile_seconds;", "")], ""),  # as if the library had appended it since
        ([SWAPPED], "summary->initial_chi2"),
    ],
)
def test_the_caller_notices_another_layout(build, tmp_path, changes, complaint):
    link = [f"-L{build}", f"-Wl,-rpath,{build}", "-lhelmert", "-lm"]
    program = tmp_path / "caller"
    interface.run("cc", "-I", changed(changes, tmp_path), HERE / "caller.c", "-o", program, *link)
    result = subprocess.run(program, capture_output=True, text=True, timeout=120)
    assert result.returncode == bool(complaint) and complaint in result.stderr
