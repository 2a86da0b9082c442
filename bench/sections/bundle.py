"""Bundle adjustment of the public BAL files on one thread, against tuned Ceres."""

from __future__ import annotations

from bench.data import BAL_SET, Graph
from bench.processes import note
from bench.report import Report, Table, ratio, times, with_iterations
from bench.sections import Plan
from bench.sections.cpu import chosen
from bench.solvers import SOLVES, Solvers
from bench.timing import Contender, Series, fastest, interleave, on_one_processor

# The tolerance only keeps the run that finds the first good iterate from ending before it.
SETTINGS = ("device=cpu", "threads=1", "tolerance=1e-7")


def compare(solvers: Solvers, graph: Graph, plan: Plan) -> dict[str, Series]:
    with on_one_processor():
        contenders: dict[str, Contender] = {
            route: solvers.helmert_to_tolerance(graph, (*SETTINGS, f"solver={route}"))
            for route in plan.routes
        }
        contenders |= solvers.ceres_contenders(graph)
        note(f"{graph.name}: timing")
        results = interleave(contenders, plan.rounds)
    return {route: results[route] for route in plan.routes} | {"Ceres": fastest(results, "ceres")}


def measure(solvers: Solvers, plan: Plan) -> Report:
    first = plan.routes[0]
    speed = Table(
        "Milliseconds (iterations) from the file's start to the first iterate within 1e-4 of the "
        f"optimum, analysis included, on one processor. Medians of {plan.rounds * (SOLVES - 1)} "
        f"warm solves in {plan.rounds} interleaved processes.",
        ("File", *plan.routes, "Ceres", f"Ceres over {first}", f"{first} over the best route"),
    )
    settings = Table("Ceres's version and fastest settings.", ("File", "Ceres"))
    report = Report("BAL files, one thread", [speed, settings])
    for name in plan.files or BAL_SET:
        results = compare(solvers, solvers.data.graph(name), plan)
        report.keep(name, results)
        best = min(filter(None, (results[route].warm for route in plan.routes)), default=None)
        ours = results[first].warm
        ratios = (ratio(results["Ceres"].warm, ours), ratio(ours, best))
        speed.rows.append((name, *map(with_iterations, results.values()), *map(times, ratios)))
        settings.rows.append((name, chosen(results["Ceres"])))
    return report
