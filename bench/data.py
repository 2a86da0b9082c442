"""The data sets, their optima, and the independent scorer that checks every answer."""

from __future__ import annotations

import bz2
import csv
import gzip
import hashlib
import math
import re
import sys
from dataclasses import dataclass
from pathlib import Path

from bench.processes import BenchError, run

POSE_SET = ("M3500", "intel", "kitti_00", "city10000", "dlr", "sphere2500", "parking-garage")
BAL_SET = ("problem-21-11315-pre", "problem-49-7776-pre")
TOLERANCE = 1e-4


@dataclass(frozen=True)
class Graph:
    name: str
    path: Path  # plain text with every vertex, so that all solvers start from the same values
    optimum: float
    planar: bool
    has_landmarks: bool
    is_bundle: bool = False

    @property
    def target(self) -> float:
        return self.optimum * (1 + TOLERANCE)

    def is_optimal(self, chi2: float) -> bool:
        return abs(chi2 - self.optimum) <= TOLERANCE * self.optimum


def odometry_vertices(text: str) -> str:
    """VERTEX_SE2 lines from chaining the edges i -> i + 1, with the first pose at the origin."""
    steps: dict[int, list[float]] = {}
    for words in map(str.split, text.splitlines()):
        if words and words[0] == "EDGE_SE2" and int(words[2]) == int(words[1]) + 1:
            steps.setdefault(int(words[1]), [float(word) for word in words[3:6]])
    if not steps:
        raise BenchError("a file without vertices must have EDGE_SE2 odometry")
    lines = []
    x = y = theta = 0.0
    for pose in range(min(steps), min(steps) + len(steps) + 1):
        lines.append(f"VERTEX_SE2 {pose} {x!r} {y!r} {math.remainder(theta, math.tau)!r}\n")
        dx, dy, turn = steps.get(pose, (0.0, 0.0, 0.0))
        x += math.cos(theta) * dx - math.sin(theta) * dy
        y += math.sin(theta) * dx + math.cos(theta) * dy
        theta += turn
    return "".join(lines)


def checksum(path: Path) -> str:
    digest = hashlib.sha256()
    with path.open("rb") as file:
        while chunk := file.read(1 << 20):
            digest.update(chunk)
    return digest.hexdigest()


def find_file(folder: Path, *places: str) -> Path:
    for place in places:
        if (folder / place).is_file():
            return folder / place
    raise BenchError(f"{folder} has no {' or '.join(places)}; bench/README.md gives the layout")


class DataFolder:
    def __init__(self, folder: Path, scratch: Path) -> None:
        self.optima = find_file(folder, "OPTIMA.tsv", "data/OPTIMA.tsv")
        self.scorer = find_file(folder, "score.py", "tools/score.py", "../tools/score.py")
        self.scratch = scratch
        self.graphs: dict[str, Graph] = {}
        self.scores: dict[tuple[Path, str], float] = {}

    def graph(self, name: str) -> Graph:
        if name not in self.graphs:
            self.graphs[name] = self.unpack(name)
        return self.graphs[name]

    def unpack(self, name: str) -> Graph:
        with self.optima.open(newline="") as table:
            rows = {
                re.sub(r"(\.g2o|\.txt)?(\.gz|\.bz2)?$", "", Path(row["file"]).name): row
                for row in csv.DictReader(table, delimiter="\t")
            }
        if name not in rows:
            raise BenchError(f"{self.optima} does not list {name}")
        source = find_file(self.optima.parent, rows[name]["file"])
        content = source.read_bytes()
        if source.suffix in (".gz", ".bz2"):
            content = (gzip if source.suffix == ".gz" else bz2).decompress(content)
        text = content.decode()
        is_bundle = text[:1].isdigit()
        if not is_bundle and "VERTEX" not in text:
            text = odometry_vertices(text) + text
        path = self.scratch / (name + (".txt" if is_bundle else ".g2o"))
        path.write_text(text)
        optimum = float(rows[name]["best_chi2"])
        return Graph(name, path, optimum, "SE3" not in text, "VERTEX_XY" in text, is_bundle)

    def score(self, problem: Path, estimate: Path) -> float:
        """chi2 of `problem` at the vertices of `estimate`. The same bytes are scored once."""
        key = (problem, checksum(estimate))
        if key not in self.scores:
            output = run([sys.executable, self.scorer, problem, "--estimate", estimate]).output
            self.scores[key] = float(output.split()[1])
        return self.scores[key]
