"""Runs a program, and takes its output, wall time and peak memory."""

from __future__ import annotations

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

Json = dict[str, Any]
Command = Sequence[str | Path]


class BenchError(Exception):
    """Something is missing, a program failed, or an answer is wrong."""


@dataclass(frozen=True)
class Finished:
    status: int
    output: str
    complaint: str  # the last line of standard error
    seconds: float
    peak_bytes: int  # resident; Linux reports no less than this interpreter's own, about 25 MB

    def json(self) -> Json:
        try:
            return dict(json.loads(self.output))
        except ValueError as error:
            raise BenchError(f"expected a JSON object, not {self.output[:80]!r}") from error


def note(text: str) -> None:
    print(f"bench: {text}", file=sys.stderr, flush=True)


def run(
    command: Command,
    environment: Mapping[str, str] | None = None,
    statuses: Collection[int] | None = (0,),
) -> Finished:
    """`environment` adds to this process's. An exit status outside `statuses`, if given, raises."""
    name = Path(command[0]).name
    variables = {**os.environ, **(environment or {})}
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
        start = time.perf_counter()
        try:
            child = subprocess.Popen(command, stdout=output, stderr=errors, env=variables)
        except OSError as error:
            raise BenchError(f"cannot run {command[0]}: {error.strerror}") from error
        _, status, usage = os.wait4(child.pid, 0)
        seconds = time.perf_counter() - start
        child.returncode = os.waitstatus_to_exitcode(status)
        output.seek(0)
        errors.seek(0)
        complaint = errors.read().strip().rpartition("\n")[2]
        if statuses and child.returncode not in statuses:
            raise BenchError(f"{name} ended with status {child.returncode}: {complaint}")
        return Finished(child.returncode, output.read(), complaint, seconds, usage.ru_maxrss * 1024)


def run_aloud(command: Command) -> None:
    """For installing and building: all output goes to standard error, clear of the tables."""
    try:
        subprocess.run(command, stdout=sys.stderr, check=True)
    except (OSError, subprocess.CalledProcessError) as error:
        raise BenchError(f"{' '.join(map(str, command))} failed") from error
