"""Each stage's time beside the least that the machine's rates allow for its work."""

from __future__ import annotations

import math
from dataclasses import asdict, dataclass
from functools import partial
from itertools import pairwise
from statistics import median

from bench.data import Graph
from bench.processes import Json, note, run
from bench.report import NONE, Report, Table, figure, ms
from bench.sections import Plan
from bench.sections.scale import on_present_devices
from bench.solvers import Solvers
from bench.timing import Series, interleave

FILES = ("M3500", "city10000", "sphere2500", "problem-49-7776-pre")
STAGES = ("start", "analysis", "linearize", "schur", "factor", "substitute", "update")
ON_THE_HOST = ("start", "analysis")
SOLVES = 10
DOUBLE, INDEX = 8, 4  # bytes
LEAF = 256  # variables, below which a graph is not dissected
CARD_STEP_SECONDS = 2e-6
CAMERA, POINT, PIXEL = 9, 3, 2
FORMULAS = (
    "A floor is the larger of flops over the peak rate and bytes over the copy rate, for each "
    "pass. `start` reads the problem once. `analysis` reads the graph once per level of "
    f"dissection, down to {LEAF} variables. `linearize` reads the problem and writes the normal "
    "equations, or a bundle's Jacobians. `schur` reads those and writes the reduced matrix, with a "
    "rank-2 product per pair of a point's observations. `factor` has the factorization's flops. "
    "`substitute` reads the factor, and a bundle's Jacobians. `update` reads the problem and the "
    "step, and writes the values."
)


@dataclass(frozen=True)
class Work:
    """What each of a stage's passes must do."""

    passes: int
    traffic: float = 0  # bytes
    flops: float = 0
    steps: int = 1  # kernels and round trips, each of which waits for the last


@dataclass(frozen=True)
class Rates:
    peak: float  # flops a second
    copies: list[tuple[int, float]]  # bytes a second, from each size of working set upwards
    step_seconds: float = 0

    def floor(self, work: Work) -> float:
        fitting = [rate for size, rate in self.copies if size <= work.traffic]
        bandwidth = fitting[-1] if fitting else self.copies[0][1]
        limits = work.traffic / bandwidth, work.flops / self.peak, work.steps * self.step_seconds
        return work.passes * max(limits)


def count_work(graph: Graph, result: Json) -> dict[str, Work]:
    factors, variables, poses = result["factors"], result["variables"], result["poses"]
    vector, triangle = DOUBLE * result["unknowns"], DOUBLE * result["factor_nonzeros"]
    if graph.is_bundle:
        numbers, linearized = PIXEL, DOUBLE * factors * PIXEL * (CAMERA + POINT)
    else:
        measurement, step = (3, 3) if graph.planar else (7, 6)
        symmetric = step * (step + 1) // 2
        numbers = measurement + symmetric
        linearized = DOUBLE * (factors * step**2 + variables * symmetric)
    problem = factors * (DOUBLE * numbers + 2 * INDEX) + vector
    levels = max(1, math.ceil(math.log2(poses / LEAF)))
    accepted = sum(after < before for before, after in pairwise(result["trace"]))
    solves, jacobians = result["factorizations"], linearized if graph.is_bundle else 0
    work = {
        "start": Work(1, problem),
        "analysis": Work(levels, INDEX * (2 * factors + variables)),
        "linearize": Work(max(1, accepted), problem + linearized + vector),
        "factor": Work(solves, flops=result["factor_flops"], steps=levels),
        "substitute": Work(solves, triangle + jacobians + vector, steps=levels),
        "update": Work(result["iterations"], problem + 2 * vector, steps=2),
    }
    if graph.is_bundle:
        # Tracks of equal length have the fewest pairs.
        points = (result["unknowns"] - CAMERA * poses) / POINT
        pairs = factors**2 / points / 2
        work["schur"] = Work(solves, jacobians + triangle, pairs * 2 * PIXEL * CAMERA**2)
    return work


def stage_floors(graph: Graph, result: Json, host: Rates, device: Rates) -> dict[str, float]:
    return {
        stage: host.floor(work) / result["threads"] if stage in ON_THE_HOST else device.floor(work)
        for stage, work in count_work(graph, result).items()
    }


def cells(series: Series, floors: dict[str, float]) -> list[str]:
    spent = {name: median(one["stages"][name] for one in series.warm_solves) for name in floors}
    stages = (f"{ms(spent[s])} / {ms(floors[s])}" if s in floors else NONE for s in STAGES)
    return [*stages, f"{ms(series.warm)} / {ms(sum(floors.values()))}"]


def describe(device: str, rates: Rates) -> str:
    fastest, slowest = (figure(rates.copies[end][1], 1e9) for end in (0, -1))
    peak = f"a peak of {figure(rates.peak, 1e9)} Gflop/s"
    if device == "cpu":
        return (
            f"One thread, with {peak} and copies at {fastest} GB/s in cache to {slowest} in "
            "memory, all measured. A pass has the copy rate of its size."
        )
    return (
        f"On {device}, given {peak} and copies at {fastest} GB/s. A pass also takes at least "
        f"{rates.step_seconds * 1e6:g} microseconds per dependent step: one per level in `factor` "
        "and `substitute`, two in `update`, and else one. `start` and `analysis` have the host's "
        "rates, times the threads."
    )


def measure(solvers: Solvers, plan: Plan) -> Report:
    report = Report("Floors")
    plan = on_present_devices(solvers, plan, report)
    host = Rates(**run([solvers.tools.build / "host_rates"]).json())
    card = Rates(plan.card_peak * 1e12, [(0, plan.card_bandwidth * 1e9)], CARD_STEP_SECONDS)
    report.records["rates"] = {"host": asdict(host), "card": asdict(card)}
    for device in plan.devices:
        rates = host if device == "cpu" else card
        settings = (f"device={device}", *(["threads=1"] if device == "cpu" else []))
        table = Table(
            "Milliseconds as time / floor, with default flags to Helmert's own stop, as medians of "
            f"{SOLVES - 1} warm solves. {describe(device, rates)} {FORMULAS}",
            ("File", *STAGES, "Whole solve"),
        )
        for graph in map(solvers.data.graph, plan.files or FILES):
            note(subject := f"{graph.name} on {device}")
            results = interleave({"Helmert": partial(solvers.helmert, graph, settings, SOLVES)}, 1)
            report.keep(subject, results)
            if not (series := results["Helmert"]).runs:
                continue
            if graph.has_landmarks or series.fact("linear_iterations"):
                report.remarks.append(f"{subject}: no floors for landmarks or iterative solvers.")
                continue
            floors = stage_floors(graph, series.runs[0], host, rates)
            report.records[subject]["floors"] = floors
            table.rows.append((graph.name, *cells(series, floors)))
        report.tables.append(table)
    return report
