"""Adds false loop closures to a pose graph, as a front end that mistakes places would."""

from __future__ import annotations

import math
import random
from dataclasses import dataclass
from pathlib import Path

from bench.data import Graph

POSITION_SPREAD = 0.3
ANGLE_SPREAD = math.radians(10)


@dataclass(frozen=True)
class Spoiled:
    path: Path
    true_closures: int
    false_edges: range  # among all edges, which are the file's last lines
    first_edge_line: int


def nearly_no_motion(planar: bool, rng: random.Random) -> list[float]:
    if planar:
        return [*(rng.gauss(0, POSITION_SPREAD) for _ in "xy"), rng.gauss(0, ANGLE_SPREAD)]
    quaternion = [*(rng.gauss(0, ANGLE_SPREAD / 2) for _ in "xyz"), 1]
    length = math.hypot(*quaternion)
    return [*(rng.gauss(0, POSITION_SPREAD) for _ in "xyz"), *(q / length for q in quaternion)]


def spoil(graph: Graph, share: float, seed: int, path: Path) -> Spoiled:
    """Each false closure says that two random poses are at about the same place, with the
    information of a true one. They make up `share` of all closures."""
    rng = random.Random(seed)
    records = [line.split() for line in graph.path.read_text().splitlines()]
    vertices = [words for words in records if words and words[0].startswith("VERTEX")]
    edges = [words for words in records if words and words[0].startswith("EDGE")]
    ids = sorted(int(words[1]) for words in vertices)
    rank = {pose: i for i, pose in enumerate(ids)}
    closures = [words for words in edges if abs(rank[int(words[1])] - rank[int(words[2])]) > 1]
    first = len(edges)
    while len(edges) < first + round(len(closures) * share / (1 - share)):
        early, late = sorted(rng.sample(range(len(ids)), 2))
        if late - early > 1:
            model, motion = rng.choice(closures), nearly_no_motion(graph.planar, rng)
            numbers = map(repr, [ids[early], ids[late], *motion])
            edges.append([model[0], *numbers, *model[3 + len(motion) :]])
    path.write_text("".join(" ".join(words) + "\n" for words in vertices + edges))
    return Spoiled(path, len(closures), range(first, len(edges)), len(vertices) + 1)
