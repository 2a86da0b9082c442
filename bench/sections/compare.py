"""Every linear solver and precision on one file, by `helmert compare`."""

from __future__ import annotations

from bench.data import Graph
from bench.processes import BenchError, Json, note, run
from bench.report import NONE, Report, Table, ms
from bench.sections import Plan
from bench.sections.scale import on_present_devices
from bench.solvers import Solvers

FILES = ("M3500", "problem-21-11315-pre")
PRECISIONS = ("double", "mixed", "single")


def run_rows(solvers: Solvers, graph: Graph, device: str, limit: float) -> list[Json]:
    note(f"{graph.name}: every solver on {device}")
    flags = [f"--device={device}", f"--time-limit={limit}", "--json", "--quiet"]
    if device != "cpu" and solvers.tools.cudss:
        flags.append(f"--cudss-library={solvers.tools.cudss / 'lib'}")
    return list(run([solvers.tools.helmert, "compare", graph.path, *flags]).json()["rows"])


def is_right(graph: Graph, row: Json) -> bool:
    return row["termination"] == "converged" and graph.is_optimal(row["final_chi2"])


def is_wrong(graph: Graph, row: Json) -> bool:
    return row["termination"] == "converged" and not is_right(graph, row)


def label(row: Json) -> str:
    return ", ".join(filter(None, (f"`{row['solver']}`", row["preconditioner"])))


def cell(graph: Graph, row: Json) -> str:
    if is_right(graph, row):
        return f"{ms(row['seconds'])} ({row['iterations']}){'†' if row['promoted'] else ''}"
    if is_wrong(graph, row):
        return "wrong"
    if row["termination"] == "time-limit":
        return f"late ({row['iterations']})"
    return NONE if row["termination"] == "skipped" else str(row["termination"])


def solver_table(graph: Graph, results: dict[str, list[Json]], limit: float) -> Table:
    columns = [f"{device} {precision}" for device in results for precision in PRECISIONS]
    table = Table(
        f"{graph.name}, with {limit:g} seconds to a run. Milliseconds (iterations) of Gauss-Newton "
        "until chi2 changes by less than 1e-6, analysis included. Every timed run ends within 1e-4 "
        'of the optimum. † went over to double. "Late" ran out of time after so many iterations, '
        'and "-" was then not tried. The distance is the largest of any variable from its '
        "device's direct solve in double, over the timed runs.",
        ("Solver", *columns, "Distance"),
    )
    by_solver: dict[str, dict[str, Json]] = {}
    for device, rows in results.items():
        for row in rows:
            by_solver.setdefault(label(row), {})[f"{device} {row['precision']}"] = row
    for name, runs in by_solver.items():
        cells = (cell(graph, runs[column]) if column in runs else "" for column in columns)
        distances = (row["distance"] for row in runs.values() if is_right(graph, row))
        farthest = max((distance for distance in distances if distance is not None), default=None)
        table.rows.append((name, *cells, NONE if farthest is None else f"{farthest:.0e}"))
    return table


def measure(solvers: Solvers, plan: Plan) -> Report:
    report = Report("Every solver on one file")
    plan = on_present_devices(solvers, plan, report)
    for graph in map(solvers.data.graph, plan.files or FILES):
        results: dict[str, list[Json]] = {}
        failures = []
        for device in plan.devices:
            try:
                results[device] = run_rows(solvers, graph, device, plan.time_limit)
            except BenchError as error:
                failures.append(f"{graph.name} on {device}: not timed; {error}")
            failures += [
                f"{graph.name}, {label(row)} on {device} in {row['precision']}: not timed; "
                f"wrong answer: chi2 {row['final_chi2']:.7g}, not {graph.optimum:.7g}"
                for row in results.get(device, ())
                if is_wrong(graph, row)
            ]
        solvers.own_failures += failures
        report.remarks += [f"{failure}." for failure in failures]
        report.remarks += [
            f"{graph.name}, {label(row)} on {device} in {row['precision']}: {row['message']}."
            for device, rows in results.items()
            for row in rows
            if row["message"] and row["termination"] not in ("time-limit", "skipped")
        ]
        report.records[graph.name] = results
        report.tables.append(solver_table(graph, results, plan.time_limit))
    return report
