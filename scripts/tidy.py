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
from tempfile import TemporaryDirectory

# The commands may be GCC's. The analyser follows paths for as long as it may, so it has a budget.
FLAGS = ("-Wno-unknown-warning-option", "-Xclang", "-analyzer-config", "-Xclang", "max-nodes=2500")
TIDY = ("clang-tidy-14", "--quiet", *(f"--extra-arg={flag}" for flag in FLAGS))
NO_ANALYSER = "--checks=-clang-analyzer-*"
# The peers' runners spend their time in Eigen's templates, most of which only unroll and vectorize.
LESS_EIGEN = ("-DEIGEN_DONT_VECTORIZE", "-DEIGEN_UNROLLING_LIMIT=0", "-fdelayed-template-parsing")


def one_command_per_file(build: Path) -> dict[Path, object]:
    """Vector kernels have a command per instruction set. The last is the widest."""
    databases = (*build.glob("*/compile_commands.json"), build / "compile_commands.json")
    return {
        Path(entry["directory"], entry["file"]).resolve(): entry
        for database in databases
        for entry in json.loads(database.read_text())
    }


def is_analysed(file: Path) -> bool:
    """The analyser doubles the time, so it keeps to the product, outside the vector kernels."""
    return file.parts[0] in ("src", "cli") and "simd" not in file.parts


def findings(file: Path, database: str | None) -> str:
    if not database:
        return f"{file}: no compile command, so clang-tidy cannot check it\n"
    command = [*TIDY, *([] if is_analysed(file) else [NO_ANALYSER]), "-p", database, str(file)]
    if file.suffix == ".cc":
        command += (f"--extra-arg={flag}" for flag in LESS_EIGEN)
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    if result.returncode == 0:
        return ""
    return result.stdout or f"{file}: clang-tidy failed\n{result.stderr}"


def main() -> int:
    build, *files = map(Path, sys.argv[1:])
    commands = one_command_per_file(build)
    failed = False
    with TemporaryDirectory() as folder, ThreadPoolExecutor(os.cpu_count()) as pool:
        Path(folder, "compile_commands.json").write_text(json.dumps(list(commands.values())))
        databases = [folder if file.resolve() in commands else None for file in files]
        for text in pool.map(findings, files, databases):
            print(text, end="", flush=True)
            failed |= bool(text)
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
