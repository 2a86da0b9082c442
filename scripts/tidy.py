"""Runs clang-tidy on source files in parallel, and fails on a file that no build compiles.

usage: tidy.py BUILD FILE...

The compile commands are those of BUILD and of the projects in the folders directly under it.
"""

import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

# The commands may be GCC's.
TIDY = ("clang-tidy-14", "--quiet", "--extra-arg=-Wno-unknown-warning-option")


def projects_by_file(build: Path) -> dict[Path, Path]:
    databases = (*build.glob("*/compile_commands.json"), build / "compile_commands.json")
    return {
        Path(entry["directory"], entry["file"]).resolve(): database.parent
        for database in databases
        for entry in json.loads(database.read_text())
    }


def findings(file: Path, project: Path | None) -> str:
    if not project:
        return f"{file}: no compile command, so clang-tidy cannot check it\n"
    command = [*TIDY, "-p", str(project), str(file)]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    if result.returncode == 0:
        return ""
    return result.stdout or f"{file}: clang-tidy failed\n{result.stderr}"


def main() -> int:
    build, *files = map(Path, sys.argv[1:])
    projects = projects_by_file(build)
    failed = False
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        for text in pool.map(lambda file: findings(file, projects.get(file.resolve())), files):
            print(text, end="", flush=True)
            failed |= bool(text)
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
