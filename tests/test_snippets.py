"""Runs the manual's snippets, among the files that they name. One that nothing here knows how to
run fails. Python's are run by python/tests/test_manual.py."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from manual import PAGES, ROOT, SNIPPETS, snippets_of, written_in
from test_cli_mpi import OPEN_MPI

INPUTS = """
helmert generate manhattan --poses 100 -o graph.g2o
helmert solve graph.g2o -o solved.g2o
helmert generate bundle --cameras 4 --points 60 -o problem.txt
helmert convert problem.txt problem-49-7776-pre.txt.bz2
mkdir sparse && helmert convert problem.txt sparse/0
helmert convert graph.g2o A.mtx --matrix normal --rhs B.mtx
for n in 1 2; do cp A.mtx A$n.mtx && cp B.mtx B$n.mtx; done
"""


class Shell:
    """In a folder with the build in `build`, and on the path."""

    def __init__(self, build, folder):
        self.build, self.folder = build, folder
        self.path = f"{build}:{Path(sys.executable).parent}:{os.environ['PATH']}"

    def __call__(self, script, check=True):
        env = os.environ | OPEN_MPI | {"PATH": self.path}
        command = ["bash", "-e", "-o", "pipefail", "-c", script]
        options = {"cwd": self.folder, "env": env, "stdin": subprocess.DEVNULL, "timeout": 600}
        result = subprocess.run(command, capture_output=True, text=True, **options)
        assert not check or result.returncode == 0, f"{script}\n{result.stderr}"
        return result

    def lacks(self, *programs):
        absent = [name for name in programs if not shutil.which(name, path=self.path)]
        return absent and f"there is no {absent[0]}"


@pytest.fixture(scope="module")
def inputs(helmert, tmp_path_factory):
    cache = helmert.path.with_name("CMakeCache.txt")
    if not cache.exists() or "HELMERT_SANITIZE:STRING=\n" not in cache.read_text():
        pytest.skip("the command does not lie in a build folder, or has sanitizers")
    shell = Shell(helmert.path.parent, tmp_path_factory.mktemp("inputs"))
    shell(INPUTS)
    return shell


@pytest.fixture
def shell(inputs, tmp_path):
    shutil.copytree(inputs.folder, tmp_path, dirs_exist_ok=True)
    (tmp_path / "build").symlink_to(inputs.build)
    return Shell(inputs.build, tmp_path)


def entry_for(table, text, snippet):
    """That of the first pattern that matches."""
    for pattern, entry in table.items():
        if re.search(pattern, text):
            return entry
    raise LookupError(f"{snippet}: nothing runs {text!r}; add it to tests/test_snippets.py")


# ---- Commands. Each way returns why it has not run its line, if it has not. ----


def as_it_stands(shell, line):
    shell(line)


def given(*programs):
    return lambda shell, line: shell.lacks(*programs) or as_it_stands(shell, line)


def on_a_card(shell, line):
    if shell("helmert solve graph.g2o --device cuda", check=False).returncode == 4:
        return "there is no card"
    return as_it_stands(shell, line)


def in_another_home(shell, line):
    shell(f"HOME=$PWD; {line}; .local/bin/helmert --version")


def without_building(shell, line):
    shell("mkdir fresh; ln -s ../build/helmert fresh")
    shell(f"MAKEFLAGS= {line} -f '{ROOT}/Makefile' --old-file all BUILD=fresh")


def in_a_copy(shell, line):
    for folder in ("include", "tests/abi", "tests/cases"):
        shutil.copytree(ROOT / folder, shell.folder / folder)
    shell(f"rm -r tests/abi/*/; {line}; grep -q hlm_version tests/abi/*/names.txt")


def left_out(reason):
    return lambda _shell, _line: reason


COMMANDS = {
    r"^(build/)?helmert .*--device cuda": on_a_card,
    r"^(build/)?helmert ": as_it_stands,
    r"^cmake --install build --prefix ~/.local$": in_another_home,
    r"^mpirun -n \d helmert-mpi ": given("mpirun", "helmert-mpi"),
    r"^evo_ape ": given("evo_ape"),
    r"^make run$": without_building,
    r"^python3 tests/abi/interface.py build$": in_a_copy,
    r"^make( test)?$": left_out("it is what builds and starts these tests"),
    r"^build/conformance cuda$": left_out("it needs a card, where ctest runs it"),
    r"^compute-sanitizer .* build/conformance ": left_out("it needs a card, and minutes"),
    r"^srun .* helmert-mpi ": left_out("it needs a cluster"),
    r"^pip (install|wheel --no-deps) \.$": left_out("it builds everything again"),
    r"^scripts/fuzz( 60 colmap)?$": left_out("it takes minutes"),
    r"^cmake .*build-threads": left_out("it builds everything again"),
}


def lines_of(snippet):
    text = re.sub(r"(^| )#.*", "", snippet.code.replace("\\\n", ""), flags=re.MULTILINE)
    return [" ".join(line.split()) for line in text.splitlines() if line.strip()]


@pytest.mark.parametrize("snippet", written_in("sh"), ids=str)
def test_commands(shell, snippet):
    lines = lines_of(snippet)
    reasons = [(line, entry_for(COMMANDS, line, snippet)(shell, line)) for line in lines]
    skipped = [f"not `{line}`: {reason}" for line, reason in reasons if reason]
    if skipped:
        pytest.skip(
            "; ".join([f"{snippet} ran {len(lines) - len(skipped)} of {len(lines)}", *skipped])
        )


# ---- C. A fragment goes between what it needs and a check of what it did. ----

PROGRAM = """
#include <assert.h>
#include <helmert/report.h>
#include <math.h>
#include <stdio.h>
%s
int main(void) {
    hlm_problem *problem = NULL;
    hlm_solver *solver = NULL;
    hlm_options *options = NULL;
    hlm_summary summary = {.size = sizeof summary};
    %s
    %s
    %s
}
"""
READ = """assert(!hlm_problem_create(&problem) && !hlm_problem_read(problem, "graph.g2o", options));
    assert(!hlm_solver_create(problem, &solver));"""
SOLVE = "assert(!hlm_solver_solve(solver, options));"
SOLVED = """assert(!hlm_solver_get_summary(solver, &summary));
    assert(summary.final_chi2 < summary.initial_chi2);"""
FRAGMENTS = {
    "hlm_covariance_compute": (
        READ + SOLVE,
        "assert(!status && marginals[1][2][2] > 0);",
        "./a.out",
    ),
    "hlm_report_write": (
        READ + "hlm_report *report;",
        SOLVED,
        """./a.out && grep -q '"My graph".*"chi2","iteration",1,' page.html""",
    ),
    "hlm_problem_share_by_mpi": (
        "int level; MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &level);",
        SOLVED + "assert(summary.ranks == 2); MPI_Finalize();",
        "mpirun -n 2 ./a.out",
    ),
    "hlm_problem_define_formula": (
        READ
        + """uint64_t ids[] = {0, 500}; int count = 1; double ranges[] = {5}, information[] = {4};
        assert(!hlm_problem_add_variables(problem, HLM_VECTOR, 2, 1, ids + 1, (double[]){1, 0}));
        assert(!hlm_problem_set_fixed(problem, 1, ids, 1));""",
        SOLVE
        + """double at[5]; assert(!hlm_problem_get_values(problem, 2, ids, at));
        assert(fabs(hypot(at[3] - at[0], at[4] - at[1]) - 5) < 1e-3);""",
        "./a.out",
    ),
    "hlm_problem_set_fixed_components": (
        READ
        + """uint64_t id = 7; double x[21] = {0}; hlm_factor_type type;
        assert(!hlm_problem_create(&problem) && !hlm_solver_create(problem, &solver));
        assert(!hlm_problem_add_variables(problem, HLM_VECTOR, 21, 1, &id, x));
        assert(!hlm_problem_define_formula(problem, "variable x: 21; residual x - 1", &type));
        assert(!hlm_problem_add_factors(problem, type, 1, &id, NULL, NULL));""",
        SOLVE
        + """assert(!hlm_problem_get_values(problem, 1, &id, x));
        assert(x[0] == 0 && x[1] > 0.99 && x[20] == 0);""",
        "./a.out",
    ),
    r"int main\(void\)": (None, None, "rm solved.g2o && ./a.out && helmert info solved.g2o"),
}


def compile_program(shell, source, compiler="cc"):
    (shell.folder / "program.c").write_text(source)
    flags = f"-std=c11 -Wall -Werror -Wno-unused -I '{ROOT}/include' -Lbuild -Wl,-rpath,build"
    shell(f"{compiler} program.c {flags} -lhelmert -lm")


@pytest.mark.parametrize("snippet", written_in("c"), ids=str)
def test_c(shell, snippet):
    before, after, command = entry_for(FRAGMENTS, snippet.code, snippet)
    compiler = "mpicc" if "mpirun" in command else "cc"
    if compiler == "mpicc" and (reason := shell.lacks("mpicc", "mpirun")):
        pytest.skip(reason)
    outside = re.compile(r"^#include.*?\n|^static .*?^}\n", re.MULTILINE | re.DOTALL)
    parts = "".join(outside.findall(snippet.code)), before, outside.sub("", snippet.code), after
    compile_program(shell, PROGRAM % parts if before else snippet.code, compiler)
    shell(command)


# ---- Samples of output. Apart from their numbers, they are what Helmert prints. ----

LOOSE_POSES = """
VERTEX_SE2 0 0 0 0
VERTEX_SE2 1 1 0 0
VERTEX_SE2 2 1 0 0
EDGE_SE2 0 1 1 0 0 1 0 0 1 0 0
EDGE_SE2 0 2 1 0 0 1 0 0 1 -1 1
"""
FAR_POINT = """
VERTEX_SE3:QUAT 0 0 0 0 0 0 0 1
VERTEX_TRACKXYZ 1 1 1 1
VERTEX_TRACKXYZ 2 1 1 1
VERTEX_TRACKXYZ 3 1 1 1
PARAMS_SE3OFFSET 0 0 0 0 0 0 0 1
EDGE_SE3_TRACKXYZ 0 1 0 1 1 1 1 0 0 1 0 1
EDGE_SE3_TRACKXYZ 0 2 0 1 1 1 1 0 0 1 0 1
EDGE_SE3_TRACKXYZ 0 3 0 1 1 1 2 -1 -1 2 -1 2.000000001
"""
WRONG_SLOPE = """
static int32_t evaluate(void *user, const hlm_evaluation *at) {
    at->residuals[0] = at->values[0][0];
    if (at->jacobians) at->jacobians[0][0] = -1;
    return 0;
}"""
CHECK_SLOPE = """
    hlm_factor_definition wrong = {
        sizeof wrong, 1, (int32_t[]){HLM_VECTOR}, (int32_t[]){1}, 1, 0, evaluate};
    hlm_factor_type type;
    uint64_t id = 1;
    hlm_problem_create(&problem);
    hlm_problem_add_variables(problem, HLM_VECTOR, 1, 1, &id, (double[]){1});
    hlm_problem_define_callback(problem, &wrong, &type);
    hlm_problem_add_factors(problem, type, 1, &id, NULL, NULL);
    hlm_problem_check_jacobians(problem, type, 0, NULL, NULL);
    puts(hlm_problem_message(problem));"""


def usages(shell, code):
    return [line.split("  ")[0] for line in code.splitlines()], shell("helmert --help").stdout


def covariance_file(shell, code):
    return [code], shell("helmert solve graph.g2o --covariance - --covariance-of 5").stdout


def diagnoses(shell, code):
    outputs = (shell(f"helmert info - --diagnose <<<'{text}'") for text in (LOOSE_POSES, FAR_POINT))
    return code.splitlines(), "".join(output.stdout for output in outputs)


def wrong_jacobian(shell, code):
    compile_program(shell, PROGRAM % (WRONG_SLOPE, "", CHECK_SLOPE, ""))
    return [code], shell("./a.out").stdout


SAMPLES = {
    "^helmert solve FILE": usages,
    "^id,component": covariance_file,
    "^pose 12 is undetermined": diagnoses,
    "^factor 12 of type": wrong_jacobian,
}


def without_numbers(text):
    return " ".join(re.sub(r"-?\d[\d.]*(e[-+]?\d+)?", "N", text).split())


@pytest.mark.parametrize("snippet", written_in("text"), ids=str)
def test_samples_of_output(shell, snippet):
    samples, output = entry_for(SAMPLES, snippet.code, snippet)(shell, snippet.code)
    for sample in samples:
        assert without_numbers(sample) in without_numbers(output)


# ---- Nothing slips past ----


def check_is_run(snippet):
    if snippet.language == "sh":
        for line in lines_of(snippet):
            entry_for(COMMANDS, line, snippet)
    elif snippet.language != "python":
        table = {"c": FRAGMENTS, "text": SAMPLES}.get(snippet.language, {})
        entry_for(table, snippet.code, snippet)


def test_something_runs_every_snippet():
    assert len(PAGES) > 1 and {each.language for each in SNIPPETS} == {"sh", "c", "text", "python"}
    for snippet in SNIPPETS:
        check_is_run(snippet)


@pytest.mark.parametrize(
    "text",
    [
        "```sh\nhelmert --help\nunheard-of --flag\n```",
        "```c\nhlm_version();\n```",
        "```text\nsome output\n```",
        "```\nhelmert --help\n```",
        "~~~cmake\nproject(user)\n~~~",
        "    helmert --help",
    ],
)
def test_a_snippet_that_nothing_runs_fails(tmp_path, text):
    (tmp_path / "new.md").write_text(f"# New\n\n{text}\n")
    (snippet,) = snippets_of(tmp_path / "new.md")
    with pytest.raises(LookupError, match=r"new\.md:3: nothing runs"):
        check_is_run(snippet)
