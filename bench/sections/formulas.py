"""The SE(3) edge and BAL's camera written as formulas, against the built-in factors and Ceres."""

from __future__ import annotations

from statistics import median

from bench.data import BAL_SET, Graph
from bench.processes import Json, note, run
from bench.report import NONE, Report, Table, ms, ratio, times
from bench.sections import Plan
from bench.solvers import Solvers
from bench.timing import fastest, interleave, on_one_processor
from bench.worlds import World, as_graph

FILES = ("sphere2500", "parking-garage", *BAL_SET)
FILLS_A_CARD = World("bundle", (488, 200_000, 1_000_000))


def warm_solves(solvers: Solvers, graph: Graph, device: str, rounds: int) -> dict[str, Json]:
    """Per variant, the first solve with the median time of the later ones."""
    threads = "1" if device == "cpu" else "auto"
    words = (str(2 * rounds + 1), "device", device, "threads", threads)
    solves = run([solvers.tools.build / "formula_time", graph.path, *words]).json()["solves"]
    variants: dict[str, list[Json]] = {}
    for solve in solves:
        variants.setdefault(solve["variant"], []).append(solve)
        if not graph.is_optimal(solve["chi2"]):
            solvers.own_failures.append(f"{graph.name}, {solve['variant']}: chi2 {solve['chi2']}")
    return {
        name: first | {"seconds": median(solve["seconds"] for solve in later)}
        for name, (first, *later) in variants.items()
    }


def measure(solvers: Solvers, plan: Plan) -> Report:
    table = Table(
        f"Milliseconds (iterations) with default options, as medians of {2 * plan.rounds} warm "
        "solves; the CPU has one thread. Tuned Ceres, with the faster of automatic and analytic "
        "derivatives where it has both, stops within 1e-4 of the optimum.",
        ("File", "Device", "Variant", "ms", "Over built-in", "Ceres over it", "Compiling, ms"),
    )
    report = Report("Formulas", [table])
    for device in plan.devices:
        if why := solvers.why_no_device(device):
            report.remarks.append(f"{device}: not timed; {why}.")
            continue
        graphs = [solvers.data.graph(name) for name in plan.files or FILES]
        if device != "cpu" and not plan.files:
            graphs.append(as_graph(solvers, FILLS_A_CARD, device))
        for graph in graphs:
            note(f"{graph.name}, {device}")
            ceres = None
            if device == "cpu":
                with on_one_processor():
                    peers = interleave(solvers.ceres_contenders(graph), plan.rounds)
                    ceres = fastest(peers, "ceres").warm
                    results = warm_solves(solvers, graph, device, plan.rounds)
            else:
                results = warm_solves(solvers, graph, device, plan.rounds)
            report.records[f"{graph.name}, {device}"] = results
            for variant, solve in results.items():
                seconds = solve["seconds"]
                figures = (
                    f"{ms(seconds)} ({solve['iterations']})",
                    times(seconds / results["built-in"]["seconds"]),
                    times(ratio(ceres, seconds)),
                    ms(solve["compile"]) if solve["compile"] > 1e-4 else NONE,
                )
                table.rows.append((graph.name, device, variant, *figures))
    return report
