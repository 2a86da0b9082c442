"""Several threads against one."""

from __future__ import annotations

import os
from functools import partial

from bench.report import Report, Table, ms, ratio, times
from bench.sections import Plan
from bench.solvers import Solvers
from bench.timing import interleave

FILES = ("sphere2500", "city10000")


def measure(solvers: Solvers, plan: Plan) -> Report:
    report = Report("CPU, threads")
    processors = len(os.sched_getaffinity(0))
    if processors == 1:
        report.remarks.append("Skipped: this process may use only one processor.")
        return report
    counts = sorted({count for count in (1, 2, 4, 8, processors) if count <= processors})
    names = {count: f"{count} threads" if count > 1 else "1 thread" for count in counts}
    table = Table(
        "Milliseconds (speed-up) with default flags to Helmert's own stop, for a freshly read "
        "problem in a warm process.",
        ("File", *names.values(), "Same output bytes"),
    )
    for file in plan.files or FILES:
        solve = partial(solvers.helmert, solvers.data.graph(file))
        contenders = {names[n]: partial(solve, ("device=cpu", f"threads={n}")) for n in counts}
        results = interleave(contenders, plan.rounds)
        report.keep(file, results)
        one, *more = (series.warm for series in results.values())
        outputs = {run["checksum"] for series in results.values() for run in series.runs}
        if len(outputs) > 1:
            solvers.own_failures.append(f"{file}: the output depends on the run or the threads")
        cells = (f"{ms(seconds)} ({times(ratio(one, seconds))})" for seconds in more)
        table.rows.append((file, ms(one), *cells, "yes" if len(outputs) == 1 else "no"))
    report.tables.append(table)
    return report
