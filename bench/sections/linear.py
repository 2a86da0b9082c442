"""The public linear solvers against CHOLMOD, Eigen and SuiteSparseQR, and on the card."""

from __future__ import annotations

from functools import partial
from pathlib import Path

from bench.data import POSE_SET
from bench.processes import BenchError, Json, note, run
from bench.report import Report, Table, figure, mean_ratio, ms, ratio, times
from bench.sections import Plan
from bench.solvers import ONE_THREAD, Solvers, blas_choices
from bench.timing import Series, interleave, on_one_processor

JACOBIANS = ("M3500", "sphere2500")
STENCILS = ("stencil:128:3", "stencil:80:6", "stencil:230:1")  # each of about 1 GB
FLOW = "flow:64:5"
FLOW_PRECONDITIONERS = (
    ("preconditioner=ilu",),
    ("preconditioner=ilu", "ordering=colouring"),
    ("preconditioner=block-jacobi",),
)
ON_CPU = ("device=cpu", "threads=1")
LARGEST_ERROR = 1e-13


def export(solvers: Solvers, name: str, kind: str) -> tuple[Path, Path]:
    """A problem's matrix and right-hand side, at its start."""
    a, b = (solvers.data.scratch / f"{name}-{kind}{end}.mtx" for end in ("", "-b"))
    source = solvers.data.graph(name).path
    run([solvers.tools.helmert, "convert", source, a, "--matrix", kind, "--rhs", b, "-q"])
    return a, b


def definite_matrices(solvers: Solvers) -> dict[str, Path]:
    """Those in the data folder, written anew so that every peer can read them."""
    matrices = {}
    for source in sorted(solvers.data.optima.parent.glob("matrices/spd/*.mtx*")):
        name = source.name.partition(".")[0]
        matrices[name] = solvers.data.scratch / f"{name}.mtx"
        run([solvers.tools.helmert, "convert", source, matrices[name], "-q"])
    return matrices


def runner(solvers: Solvers, program: str, *arguments: str | Path) -> Json:
    return run([solvers.tools.build / program, *arguments], ONE_THREAD).json()


def suitesparse(program: Path, key: str, *arguments: Path) -> Json:
    """The run with the least `key`, over OpenBLAS's kernels."""
    if "libopenblas" not in run(["ldd", program]).output:
        raise BenchError("it would be slowed by a BLAS other than OpenBLAS; install that")
    kernels = (dict(word.split("=") for word in choice) for choice in blas_choices())
    runs = (run([program, *arguments], ONE_THREAD | kernel).json() | kernel for kernel in kernels)
    return min(runs, key=lambda result: result[key])


def helmert(solvers: Solvers, *arguments: str | Path) -> Json:
    result = runner(solvers, "linear_time", *arguments)
    if not 0 <= result["backward_error"] <= LARGEST_ERROR:
        fault = f"a backward error of {result['backward_error']}"
        solvers.own_failures.append(f"{arguments[0]}: {fault}")
        raise BenchError(fault)
    return result


def least(series: Series, key: str) -> float | None:
    return None if series.failure else float(min(run[key] for run in series.runs))


def cholesky_table(solvers: Solvers, plan: Plan, report: Report) -> Table:
    table = Table(
        "Cholesky on one processor, in milliseconds: the least of many refactorizations, and in "
        "brackets of analyses. The ratio is against the faster peer.",
        ("Matrix", "Helmert", "CHOLMOD", "Eigen", "Ratio"),
    )
    cholmod = solvers.tools.build / "cholmod_time"
    poses = {name: export(solvers, name, "normal")[0] for name in plan.files or POSE_SET}
    for group in (poses, definite_matrices(solvers)):
        ratios = []
        for name, path in group.items():
            note(f"{name}: timing Cholesky")
            contenders = {
                "Helmert": partial(helmert, solvers, path, "solver=cholesky", *ON_CPU),
                "CHOLMOD": partial(suitesparse, cholmod, "factor_seconds", path),
                "Eigen": partial(runner, solvers, "eigen_time", path),
            }
            results = interleave(contenders, plan.rounds)
            report.keep(f"{name}, Cholesky", results)
            own, *peers = (least(series, "factor_seconds") for series in results.values())
            ratios.append(ratio(min(filter(None, peers), default=None), own))
            cells = (
                f"{ms(least(series, 'factor_seconds'))} ({ms(least(series, 'analyse_seconds'))})"
                for series in results.values()
            )
            table.rows.append((name, *cells, times(ratios[-1])))
        table.rows.append(("Geometric mean", "", "", "", mean_ratio(ratios)))
    return table


def memory_cells(qr: Series, cholesky: Series) -> tuple[str, str]:
    ours, other = least(qr, "bytes"), least(cholesky, "bytes")
    return figure(ours, 1e6), times(ratio(ours, other))


def qr_table(solvers: Solvers, plan: Plan, report: Report) -> Table:
    table = Table(
        "QR of a Jacobian on one processor, in milliseconds for a factorization and solve, and in "
        "brackets with the analysis. Helmert's includes its checks and refinement.",
        ("Jacobian", "Helmert", "SuiteSparseQR", "Ratio", "MB", "Of Cholesky's memory"),
    )
    spqr = solvers.tools.build / "spqr_time"
    for name in plan.files or JACOBIANS:
        note(f"{name}: timing QR")
        jacobian, normal = export(solvers, name, "jacobian"), export(solvers, name, "normal")
        contenders = {
            "Helmert": partial(helmert, solvers, *jacobian, "solver=qr", *ON_CPU),
            "SuiteSparseQR": partial(suitesparse, spqr, "seconds", *jacobian),
            "Cholesky": partial(helmert, solvers, *normal, "solver=cholesky", *ON_CPU),
        }
        results = interleave(contenders, plan.rounds)
        report.keep(f"{name}, QR", results)
        ours, peer, cholesky = results.values()
        own, other = least(ours, "seconds"), least(peer, "seconds")
        whole = own and own + (least(ours, "analyse_seconds") or 0)
        cells = (f"{ms(own)} ({ms(whole)})", f"{ms(other)} ({ms(least(peer, 'whole_seconds'))})")
        table.rows.append((name, *cells, times(ratio(other, own)), *memory_cells(ours, cholesky)))
    return table


def measure(solvers: Solvers, plan: Plan) -> Report:
    report = Report("Linear solvers, CPU")
    with on_one_processor():
        report.tables = [cholesky_table(solvers, plan, report), qr_table(solvers, plan, report)]
    return report


def direct_table(solvers: Solvers, plan: Plan, report: Report) -> Table:
    table = Table(
        "Milliseconds for a factorization and solve, from and to host memory and with all checks, "
        "and in brackets for the analysis.",
        ("File", "cholesky", "qr", "qr, MB", "Of Cholesky's memory"),
    )
    for name in plan.files or JACOBIANS:
        contenders = {
            solver: partial(
                helmert,
                solvers,
                *export(solvers, name, kind),
                f"solver={solver}",
                f"device={plan.gpu}",
            )
            for solver, kind in (("cholesky", "normal"), ("qr", "jacobian"))
        }
        results = interleave(contenders, 1)
        report.keep(name, results)
        cells = (
            f"{ms(least(series, 'seconds'))} ({ms(least(series, 'analyse_seconds'))})"
            for series in results.values()
        )
        table.rows.append((name, *cells, *memory_cells(results["qr"], results["cholesky"])))
    return table


def iteration_table(solvers: Solvers, plan: Plan, report: Report) -> Table:
    table = Table(
        "One iteration of pcg with block-Jacobi. A stencil is a cube of so many nodes a side, with "
        "so many unknowns each. Only the bytes that have to move are counted.",
        ("Matrix", "Rows", "Entries", "Microseconds", "GB/s"),
    )
    graphs = {name: export(solvers, name, "normal")[0] for name in plan.files or JACOBIANS}
    for name in (*graphs, *STENCILS):
        command = (graphs[name], "512") if name in graphs else (name, "32")
        contender = partial(runner, solvers, "pcg_time", *command, f"device={plan.gpu}")
        results = interleave({"pcg": contender}, 1)
        report.keep(f"{name}, pcg", results)
        if results["pcg"].failure:
            continue
        result = results["pcg"].runs[0]
        sizes = (f"{result['rows']:,}", f"{result['entries']:,}")
        speed = (figure(result["iteration_seconds"], 1e-6), figure(result["bytes_per_second"], 1e9))
        table.rows.append((name, *sizes, *speed))
    return table


def flow_cell(series: Series) -> str:
    solve = None if series.failure else series.runs[0]["solves"][0]
    if not solve or not solve["solved"]:
        return "fails"
    seconds = (ms(solve[key]) for key in ("factor_seconds", "solve_seconds"))
    return f"{' + '.join(seconds)} ({solve['iterations']})"


def flow_table(solvers: Solvers, plan: Plan, report: Report) -> Table:
    table = Table(
        "Unsymmetric systems, from and to host memory: the milliseconds to factor and to solve, "
        "and in brackets the iterations.",
        ("Matrix", "Solver", "ilu on the CPU", "ilu", "ilu, coloured", "block-jacobi"),
    )
    files = sorted(solvers.data.optima.parent.glob("matrices/cfd/*.mtx.gz"))
    choices = [("device=cpu",), *((f"device={plan.gpu}", *p) for p in FLOW_PRECONDITIONERS)]
    for name, matrix in {**{f.name.split(".")[0]: str(f) for f in files}, FLOW: FLOW}.items():
        for solver in "fgmres", "bicgstab":
            command = partial(runner, solvers, "pcg_time", matrix, "0", f"solver={solver}")
            results = interleave({" ".join(c): partial(command, *c) for c in choices}, 1)
            report.keep(f"{name}, {solver}", results)
            table.rows.append((name, solver, *map(flow_cell, results.values())))
    return table


def measure_card(solvers: Solvers, plan: Plan) -> Report:
    report = Report("Linear solvers, GPU")
    if reason := solvers.why_no_device(plan.gpu):
        report.remarks.append(f"Skipped: {reason}")
        return report
    report.tables = [
        table(solvers, plan, report) for table in (direct_table, iteration_table, flow_table)
    ]
    return report
