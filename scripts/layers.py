"""Fails on an include that points up the table of layers in docs/architecture.md."""

import re
import sys
from pathlib import Path

BACK_ENDS = {"cpu", "cuda"}


def read_depths() -> dict[str, int]:
    table = Path("docs/architecture.md").read_text().partition("| Layer |")[2].partition("\n\n")[0]
    depths: dict[str, int] = {}
    depth = 0
    for layer, folders in re.findall(r"^\| (\w*) ?\| (`[^|]*)\|", table, re.MULTILINE):
        depth += bool(layer)
        depths |= dict.fromkeys(re.findall(r"`src/(\w+)`", folders), depth)
    return depths


def faults(file: Path, depths: dict[str, int]) -> list[str]:
    used = set(re.findall(r'#include "(\w+)/', file.read_text())) & depths.keys()
    if file.parts[0] == "cli":
        return [f"includes src/{folder}, which is not public" for folder in used]
    own = file.parts[1]
    if own not in depths:
        return ["is in no layer"]
    wrong = (each for each in used if depths[each] < depths[own] or {each, own} == BACK_ENDS)
    return [f"may not include src/{folder}" for folder in wrong]


def main() -> int:
    depths = read_depths()
    files = [Path(name) for name in sys.argv[1:] if name.startswith(("src/", "cli/"))]
    found = [f"{file} {fault}" for file in files for fault in faults(file, depths)]
    print(*found, sep="\n", end="\n" if found else "")
    return int(bool(found))


if __name__ == "__main__":
    sys.exit(main())
