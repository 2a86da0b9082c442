"""The block-sparse product on the card, against cuSPARSE."""

from __future__ import annotations

from functools import partial

from bench.processes import BenchError, Json, note, run
from bench.report import Report, Table, figure, ratio, times
from bench.sections import Plan
from bench.solvers import Solvers
from bench.timing import interleave

SHAPES = (*(f"{size}x{size}" for size in range(3, 10)), "2x9", "9x3")
MESHES = tuple(f"mesh:{shape}" for shape in SHAPES)
OTHERS = (
    *(f"mesh:{size}x{size}" for size in (2, 16, 32, 64)),
    *(f"grid:{size}x{size}" for size in (3, 5, 9)),
    "skewed:3x3",
    "skewed:9x9",
    "jacobian:2x9",
)
RUNS = {"double": (*MESHES, *OTHERS), "float": MESHES}


def time_products(solvers: Solvers, number: str) -> Json:
    try:
        return run([solvers.tools.build / "bsr_time", "1000", number, *RUNS[number]]).json()
    except BenchError as error:
        if "Helmert" in str(error):
            solvers.own_failures.append(str(error))
        raise


def table_of(number: str, result: Json) -> Table:
    table = Table(
        f"GB/s on 1 GB of {number}s, with row-major / column-major blocks. The ratio is the lesser "
        "of the two against cuSPARSE.",
        ("Pattern", "Block", "Helmert", "cuSPARSE", "Ratio", "Transposed"),
    )
    for matrix in result["matrices"]:
        orders = matrix["seconds"]
        for order in orders:
            order["peer"] = min(filter(None, (order["spmv"], order["bsrmv"])), default=None)
        plain, peer, transposed = (
            " / ".join(figure(ratio(matrix["bytes"], order[key]), 1e9) for order in orders)
            for key in ("plain", "peer", "transposed")
        )
        ratios = (ratio(order["peer"], order["plain"]) for order in orders)
        least = times(min(filter(None, ratios), default=None))
        block = f"{matrix['height']} x {matrix['width']}"
        table.rows.append((matrix["pattern"], block, plain, peer, least, transposed))
    return table


def measure(solvers: Solvers, plan: Plan) -> Report:
    report = Report("Block-sparse product, GPU")
    if reason := solvers.why_no_device(plan.gpu):
        report.remarks.append(f"Skipped: {reason}")
        return report
    for number in RUNS:
        note(f"timing block-sparse products in {number}")
        results = interleave({"products": partial(time_products, solvers, number)}, 1)
        report.keep(number, results)
        report.tables += [table_of(number, result) for result in results["products"].runs]
    return report
