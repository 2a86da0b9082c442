"""Generated photo collections by size: every route on each device, against Ceres and Caspar."""

from __future__ import annotations

import os
from dataclasses import dataclass
from pathlib import Path

from bench.caspar_search import time_caspar, trials_on
from bench.data import BAL_SET
from bench.processes import BenchError, Json, note, run
from bench.report import NONE, Report, Table, figure, ms, ratio, times
from bench.sections import BundleSize, Plan
from bench.sections.scale import on_present_devices
from bench.solvers import CERES_SCHUR_SOLVERS, Solvers
from bench.timing import Settings
from bench.worlds import PIXEL_NOISE, check_noise

MARGIN = 1e-3
MOST_SCORED = 250_000  # observations; the scorer is plain Python
MOST_DIRECT = 2_000  # cameras; nearly all pairs share a point, so any direct solver is dense


@dataclass(frozen=True)
class Collection:
    size: BundleSize
    path: Path | None  # written only for a peer or the scorer

    @property
    def options(self) -> Settings:
        return tuple(f"{name}={count}" for name, count in self.size._asdict().items())

    def check(self, chi2: float) -> None:
        freedom = 2 * self.size.observations - 9 * self.size.cameras - 3 * self.size.points + 7
        check_noise(chi2, freedom, PIXEL_NOISE**2)


def first_within(trace: list[float], target: float) -> int | None:
    return next((i for i, chi2 in enumerate(trace) if chi2 <= target), None)


def run_ceres(solvers: Solvers, path: Path, cameras: int) -> list[Json]:
    """The first solver runs to its own stop, and the others for as long as they could beat it."""
    threads = str(len(os.sched_getaffinity(0)))
    environment = {"OPENBLAS_NUM_THREADS": threads, "OMP_NUM_THREADS": threads}
    runs: list[Json] = []
    for solver in CERES_SCHUR_SOLVERS:
        if cameras > MOST_DIRECT and "iterative" not in solver[0]:
            continue
        note(f"{cameras:,} cameras: Ceres with {' '.join(solver)}")
        limit = [f"seconds={best_ceres(runs)['seconds']}"] if runs else []
        settings = (*solver, f"threads={threads}", "max-iterations=100")
        command = solvers.ceres_command(path, 1, (*settings, *limit))
        runs.append(run(command, environment).json() | {"settings": settings})
    return runs


def best_ceres(runs: list[Json]) -> Json:
    """The run that is first within the margin of the lowest cost, with its time to there."""
    target = min(result["final_chi2"] for result in runs) * (1 + MARGIN)
    arrivals = [
        result | {"target": target, "reached": i, "seconds": result["trace_seconds"][i]}
        for result in runs
        if (i := first_within(result["trace"], target)) is not None
    ]
    return min(arrivals, key=lambda result: result["seconds"])


def run_helmert(
    solvers: Solvers, collection: Collection, settings: Settings, target: float | None
) -> Json:
    """A warm solve to its own stop, and another that ends at the first iterate on target."""
    runner = solvers.tools.build / "solve_time"

    def solve(output: str | Path, *more: str) -> Json:
        return run([runner, "generate:bundle", output, "2", *collection.options, *more]).json()

    scored = collection.path if collection.size.observations <= MOST_SCORED else None
    result = solve(solvers.estimate if scored else "none", *settings)
    collection.check(
        solvers.data.score(scored, solvers.estimate) if scored else result["final_chi2"]
    )
    target = target or result["final_chi2"] * (1 + MARGIN)
    reached = first_within(result["trace"], target)
    if reached is None:
        raise BenchError(f"chi2 {result['final_chi2']:.7g} is not within 0.1% of Ceres's")
    seconds = solve("none", *settings, f"max-iterations={reached}")["solves"][-1]["seconds"]
    return result | {"reached": reached, "seconds": seconds}


def has_caspar(solvers: Solvers, plan: Plan) -> bool:
    return "cuda" in plan.devices and solvers.tools.caspar_runner.exists()


def run_caspar(
    solvers: Solvers, subject: str, path: Path, target: float, report: Report
) -> Json | None:
    note(f"{subject}: Caspar")
    try:
        return time_caspar(trials_on(solvers.tools.caspar_runner, path), target)
    except BenchError as error:
        report.remarks.append(f"{subject}, Caspar: not timed; {error}.")
        return None


def measure_file(solvers: Solvers, plan: Plan, name: str, report: Report) -> Json:
    """A BAL file on the card, by the first route and by Caspar, to the margin of its optimum."""
    graph, route = solvers.data.graph(name), plan.routes[0]
    target = graph.optimum * (1 + MARGIN)
    settings = ("device=cuda", f"solver={route}", f"precision={plan.precision}")
    result = solvers.helmert(graph, (*settings, "tolerance=1e-7"), 1)
    limit = f"max-iterations={first_within(result['trace'], target)}"
    runner = solvers.tools.build / "solve_time"
    solves = run([runner, graph.path, "none", "6", *settings, limit]).json()["solves"]
    result["seconds"] = min(solve["seconds"] for solve in solves[1:])
    caspar = run_caspar(solvers, name, graph.path, target, report)
    return {"helmert": {"cuda": {route: result}}, "caspar": caspar}


def measure_size(solvers: Solvers, plan: Plan, size: BundleSize, report: Report) -> Json:
    with_ceres = solvers.tools.ceres_runner.exists() and size.observations <= plan.ceres_up_to
    path = solvers.data.scratch / f"photos-{'-'.join(map(str, size))}.txt"
    written = with_ceres or has_caspar(solvers, plan) or size.observations <= MOST_SCORED
    collection = Collection(size, path if written else None)
    if collection.path:
        flags = (f"--{option}" for option in collection.options)
        run([solvers.tools.helmert, "generate", "bundle", *flags, "--quiet", "-o", path])
    record: Json = {"ceres": None, "caspar": None, "helmert": {}}
    if with_ceres:
        record["ceres_runs"] = run_ceres(solvers, path, size.cameras)
        record["ceres"] = best_ceres(record["ceres_runs"])
    else:
        report.remarks.append(f"{size.cameras:,} cameras: no Ceres; each run is its own reference.")
    target = record["ceres"]["target"] if with_ceres else None
    for device in plan.devices:
        results = record["helmert"][device] = {}
        for route in plan.routes:
            if size.cameras > MOST_DIRECT and route in ("dense-schur", "sparse-schur"):
                continue
            note(subject := f"{size.cameras:,} cameras on {device}, {route}")
            settings = (f"device={device}", f"solver={route}", f"precision={plan.precision}")
            try:
                results[route] = run_helmert(solvers, collection, settings, target)
            except BenchError as error:
                report.remarks.append(f"{subject}: not timed; {error}.")
                solvers.own_failures.append(report.remarks[-1])
    costs = [r["final_chi2"] for results in record["helmert"].values() for r in results.values()]
    if has_caspar(solvers, plan) and costs:
        target = target or min(costs) * (1 + MARGIN)
        record["caspar"] = run_caspar(solvers, f"{size.cameras:,} cameras", path, target, report)
    path.unlink(missing_ok=True)
    return record


def per_iteration(result: Json) -> float | None:
    seconds = result["trace_seconds"]
    return ratio(seconds[-1] - seconds[0], len(seconds) - 1)


def speed_rows(size: BundleSize, record: Json) -> list[tuple[str, ...]]:
    where, ceres = (f"{size.cameras:,}", f"{size.observations:,}"), record["ceres"]

    def cells(result: Json) -> tuple[str, ...]:
        arrival = f"{ms(result['seconds'])} ({result['reached']})"
        return figure(result["final_chi2"]), ms(per_iteration(result)), arrival

    rows: list[tuple[str, ...]] = []
    if ceres:
        solver = " ".join(word.partition("=")[2] for word in ceres["settings"][:2])
        rows.append((*where, f"Ceres, {ceres['settings'][2]}", solver, *cells(ceres), "", "", ""))
    for device, results in record["helmert"].items():
        for route, result in results.items():
            best = min(other["seconds"] for other in results.values())
            name = route if route == result["solver"] else f"{route}: {result['solver']}"
            against = (
                times(ratio(result["seconds"], best)),
                times(ratio(ceres["seconds"], result["seconds"]) if ceres else None),
                figure(ratio(result["device_bytes"], size.observations)),
            )
            rows.append((*where, device, name, *cells(result), *against))
    return rows


def caspar_table(records: dict[str, Json], route: str) -> Table:
    table = Table(
        "Caspar, in single precision and at its best settings, against Helmert's "
        f"{route} on the same card. Milliseconds (iterations) to within 0.1% of the optimum; "
        "its loop leaves out allocation and copies. The last three columns are for a whole solve.",
        (
            *("Problem", "Helmert", "Caspar", "Its loop", "Caspar over Helmert", "Its settings"),
            *("Its whole solve", "Its last chi2", "Over the optimum"),
        ),
    )
    for name, record in records.items():
        if not (caspar := record["caspar"]):
            continue
        ours = record["helmert"]["cuda"].get(route, {}).get("seconds")
        theirs: tuple[str, ...] = ("never", NONE, NONE)
        if arrival := caspar["arrival"]:
            time = f"{ms(arrival['seconds'])} ({arrival['iterations']})"
            theirs = (time, ms(arrival["loop_seconds"]), times(ratio(arrival["seconds"], ours)))
        excess = caspar["final_chi2"] * (1 + MARGIN) / caspar["target"] - 1
        whole = f"{ms(caspar['seconds'])} ({caspar['iterations']})"
        end = (whole, figure(caspar["final_chi2"]), f"{excess:.3%}")
        table.rows.append((name, ms(ours), *theirs, " ".join(caspar["settings"]), *end))
    return table


def stage_table(records: dict[BundleSize, Json], device: str, route: str) -> Table:
    results = {
        size: result
        for size, record in records.items()
        if (result := record["helmert"][device].get(route))
    }
    stages = [result["solves"][-1]["stages"] for result in results.values()]
    table = Table(
        f"Milliseconds by stage on {device}, with {route}, over a whole warm solve.",
        ("Cameras", *(f"{size.cameras:,}" for size in results)),
    )
    for fact in ("solver", "iterations", "linear_iterations") if results else ():
        table.rows.append((fact, *(str(result[fact]) for result in results.values())))
    for stage in dict.fromkeys(name for times_of in stages for name in times_of):
        table.rows.append((stage, *(ms(s[stage]) if stage in s else NONE for s in stages)))
    return table


def measure(solvers: Solvers, plan: Plan) -> Report:
    speed = Table(
        f"Seed 1, in {plan.precision} precision, with all processors. One warm solve each. Times "
        "are milliseconds: for a mean iteration, and (with the iterations) from the start to "
        "within 0.1% of Ceres's final cost, analysis included.",
        (
            *("Cameras", "Observations", "Device", "Route", "Last chi2", "An iteration", "To 0.1%"),
            *("Over the best route", "Ceres over it", "Device bytes an observation"),
        ),
    )
    report = Report("Photo collections", [speed])
    plan = on_present_devices(solvers, plan, report)
    records = {}
    for size in plan.bundles if plan.devices else ():
        records[size] = measure_size(solvers, plan, size, report)
        report.records[":".join(map(str, size))] = records[size]
        speed.rows += speed_rows(size, records[size])
    if has_caspar(solvers, plan):
        for name in BAL_SET:
            try:
                report.records[name] = measure_file(solvers, plan, name, report)
            except BenchError as error:
                report.remarks.append(f"{name}: not timed; {error}.")
        report.tables.append(caspar_table(report.records, plan.routes[0]))
    elif "cuda" in plan.devices:
        report.remarks.append("Caspar is not installed here.")
    report.tables += [stage_table(records, device, plan.routes[0]) for device in plan.devices]
    return report
