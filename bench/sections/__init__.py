"""Each module measures one section of the results."""

from dataclasses import dataclass
from typing import NamedTuple

from bench.worlds import World


class BundleSize(NamedTuple):
    cameras: int
    points: int
    observations: int


@dataclass(frozen=True)
class Plan:
    """What the user chose to measure."""

    files: list[str] | None  # None for each section's own
    rounds: int
    gpu: str
    devices: list[str]
    poses: list[int]
    start: str
    routes: list[str]
    precision: str
    bundles: list[BundleSize]
    ceres_up_to: int
    large_worlds: list[World]
    auto_worlds: list[World]
    read_worlds: list[World]
    time_limit: float
    card_bandwidth: float  # GB/s
    card_peak: float  # Tflop/s
