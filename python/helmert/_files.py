"""Problems from files and generators, and back into files."""

from collections.abc import Callable

from . import _native
from ._arguments import Path, check_callable, check_type, to_text
from ._handle import together
from ._options import GENERATE, READ, WRITE, Option, Options, names_for
from ._problem import Problem


def read(
    path: Path, *, on_progress: Callable[[int, int], object] | None = None, **options: Option
) -> Problem:
    """Reads a g2o, TORO, iSAM, BAL, Bundler, TUM or KITTI file, or a COLMAP folder.

    `on_progress` is told the bytes read, and the total or 0.
    """
    check_callable(on_progress, "on_progress")
    problem = Problem()
    handle = problem._handle
    callback = _native.ReadCallback(handle.gate.guard(on_progress)) if on_progress else None
    _native.invoke("problem_on_read", handle.pointer, callback, None)
    handle.call("read", to_text(path, "path"), Options(READ, options), calls_back=bool(callback))
    _native.invoke("problem_on_read", handle.pointer, None, None)
    return problem


def write(problem: Problem, path: Path, **options: Option) -> None:
    """Writes a problem that was read as it went in, with the new estimates, unless the option
    `output_format` or the name says otherwise. A failure leaves an existing file as it was."""
    check_type(problem, Problem, "problem")
    problem._handle.call("write", to_text(path, "path"), Options(WRITE, options))


def convert(source: Path, target: Path, **options: Option) -> None:
    """Converts as the command does: .graph is TORO, .txt BAL, .out Bundler, a bare name COLMAP."""
    Options(READ | WRITE, options)
    customary = _native.invoke("customary_format", to_text(target, "target"))
    reading = {name: options.pop(name) for name in names_for(READ) if name in options}
    problem = read(source, on_progress=None, **reading)
    write(problem, target, **{"output_format": customary, **options})


def generate(kind: str, *, truth: Problem | None = None, **options: Option) -> Problem:
    """Makes a seeded "manhattan", "sphere", "grid" or "bundle" world. An empty problem given as
    `truth` gets the same factors, with the true values."""
    problem, arguments = Problem(), (to_text(kind, "kind"), Options(GENERATE, options))
    if truth is None:
        problem._handle.call("generate", *arguments, None)
        return problem
    check_type(truth, Problem, "truth")
    with together(problem._handle, truth._handle):
        problem._handle.call("generate", *arguments, truth._handle.pointer)
    return problem
