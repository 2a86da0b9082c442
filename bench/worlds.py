"""Generated problems with seed 1, and the chi2 that their noise predicts."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

from bench.data import Graph
from bench.processes import BenchError, Json, run
from bench.solvers import Solvers
from bench.timing import Settings

PIXEL_NOISE = 0.5
RESIDUAL_SIZES = {"manhattan": 3, "sphere": 6, "grid": 6, "bundle": 2}
BUNDLE_GAUGE = 7  # unknowns that no observation determines


def check_noise(chi2: float, freedom: int, variance: float) -> None:
    """At the optimum, chi2 over the noise's variance has the chi-squared distribution."""
    if not abs(chi2 / variance - freedom) <= 0.01 * freedom + 4 * (2 * freedom) ** 0.5:
        raise BenchError(f"wrong answer: chi2 {chi2:.7g}, not {freedom * variance:.7g}")


@dataclass(frozen=True)
class World:
    kind: str
    sizes: tuple[int, ...]  # the poses, or a bundle's cameras, points and observations

    @staticmethod
    def parse(text: str) -> World:
        """From `grid:1000` or `bundle:20:8000:40000`."""
        kind, *words = text.split(":")
        world = World(kind, tuple(map(int, words)))
        if kind not in RESIDUAL_SIZES or len(words) != len(world.counted) or min(world.sizes) < 1:
            raise ValueError(text)
        return world

    @property
    def is_bundle(self) -> bool:
        return self.kind == "bundle"

    @property
    def counted(self) -> tuple[str, ...]:
        return ("cameras", "points", "observations") if self.is_bundle else ("poses",)

    @property
    def name(self) -> str:
        if self.is_bundle:
            return f"{self.sizes[0]:,} cameras, {self.sizes[-1]:,} observations"
        return f"{self.kind}, {self.sizes[0]:,} poses"

    @property
    def options(self) -> Settings:
        return tuple(f"{name}={n}" for name, n in zip(self.counted, self.sizes, strict=True))

    def check(self, result: Json) -> None:
        """`result` is a solve's summary, with the number of `factors`."""
        if result["termination"] != "converged":
            raise BenchError(f"no answer: {result['termination']}")
        freedom = RESIDUAL_SIZES[self.kind] * result["factors"] - result["unknowns"]
        if self.is_bundle:
            check_noise(result["final_chi2"], freedom + BUNDLE_GAUGE, PIXEL_NOISE**2)
        else:
            check_noise(result["final_chi2"], freedom, 1)


def generate(solvers: Solvers, world: World) -> tuple[Path, Json]:
    """The file, and what the generator says of it."""
    stem = "-".join(map(str, (world.kind, *world.sizes)))
    path = solvers.data.scratch / (stem + (".txt" if world.is_bundle else ".g2o"))
    flags = (*(f"--{option}" for option in world.options), "--json", "--quiet")
    return path, run([solvers.tools.helmert, "generate", world.kind, *flags, "-o", path]).json()


def as_graph(solvers: Solvers, world: World, device: str) -> Graph:
    """Its optimum is where a strict solve ends, if the noise agrees."""
    path, facts = generate(solvers, world)
    flags = (f"--device={device}", "--tolerance=1e-8", "--json", "--quiet")
    result = run([solvers.tools.helmert, "solve", path, *flags]).json()
    world.check(facts | result)
    planar = world.kind == "manhattan"
    return Graph(world.name, path, result["final_chi2"], planar, False, world.is_bundle)
