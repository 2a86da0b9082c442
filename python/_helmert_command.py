"""Starts the command. It stands outside the package, whose imports take longer than a solve."""

import os
import sys


def main() -> None:
    program = os.path.dirname(__file__) + "/helmert/bin/helmert"  # noqa: PTH120 (pathlib is slow)
    os.execv(program, ["helmert", *sys.argv[1:]])
