"""A small graph solved again with the plan it has, as a sliding window is, against tuned Ceres."""

from __future__ import annotations

from bench.data import Graph
from bench.processes import BenchError, Json, note
from bench.report import Report, Table, ratio, times, with_iterations
from bench.sections import Plan
from bench.solvers import Solvers
from bench.timing import Series, fastest, interleave, on_one_processor
from bench.worlds import World, as_graph

WORLDS = (World("manhattan", (200,)), World("sphere", (200,)))
SOLVES = 101
SETTINGS = ("again", "device=cpu", "threads=1")


def check_reuse(result: Json) -> None:
    if not all(solve["plan_reused"] for solve in result["solves"][1:]):
        raise BenchError("a later solve made a new plan")


def compare(solvers: Solvers, graph: Graph, rounds: int) -> dict[str, Series]:
    # The second solve's trace counts, should it take another path than the first.
    full_run = solvers.helmert(graph, SETTINGS, 2)
    to_tolerance = solvers.helmert_to_tolerance(graph, SETTINGS, SOLVES, full_run)

    def helmert() -> Json:
        result = to_tolerance()
        check_reuse(result)
        return result

    with on_one_processor():
        contenders = {"Helmert": helmert, **solvers.ceres_contenders(graph, SOLVES)}
        note(f"{graph.name}: timing")
        results = interleave(contenders, rounds)
    return {"Helmert": results["Helmert"], "Ceres": fastest(results, "ceres")}


def measure(solvers: Solvers, plan: Plan) -> Report:
    table = Table(
        "Milliseconds (iterations) to the first iterate within 1e-4 of the optimum, on one "
        "processor. Helmert keeps its problem, solver and plan, and the values are set back to "
        "odometry before each solve. Tuned Ceres, which keeps no plan, has the same values in a "
        f"warm process. Medians of {plan.rounds * (SOLVES - 1)} solves in {plan.rounds} "
        "interleaved processes.",
        ("Graph", "Helmert", "Ceres", "Ratio"),
    )
    report = Report("Solving again", [table])
    for world in WORLDS:
        try:
            results = compare(solvers, as_graph(solvers, world, "cpu"), plan.rounds)
        except BenchError as error:
            results = {"Helmert": Series(failure=str(error))}
        report.keep(world.name, results)
        if failure := results["Helmert"].failure:
            solvers.own_failures.append(f"{world.name}, again: {failure}")
            continue
        lead = times(ratio(results["Ceres"].warm, results["Helmert"].warm))
        table.rows.append((world.name, *map(with_iterations, results.values()), lead))
    return report
