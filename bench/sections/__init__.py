"""Each module measures one section of the results."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Plan:
    """What the user chose to measure."""

    files: list[str] | None  # None for each section's own
    rounds: int
    gpu: str
    devices: list[str]
    poses: list[int]
    start: str
