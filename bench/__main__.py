"""Runs Helmert beside Ceres, GTSAM, cuDSS and Caspar, checks each answer, and prints tables."""

from __future__ import annotations

import argparse
import json
import os
import platform
import re
import sys
import tempfile
from dataclasses import asdict, fields
from pathlib import Path

from bench.data import DataFolder
from bench.peers import BENCH, Tools
from bench.processes import BenchError, Json, note, run
from bench.sections import (
    BundleSize,
    Plan,
    bsr,
    bundle,
    covariance,
    cpu,
    formulas,
    gnc,
    gpu,
    incremental,
    linear,
    photos,
    process,
    ranks,
    refactor,
    scale,
    threads,
)
from bench.solvers import Solvers

# Each with the peers that it needs.
SECTIONS = {
    "cpu": (cpu.measure, {"ceres", "gtsam"}),
    "gnc": (gnc.measure, {"gtsam"}),
    "threads": (threads.measure, set()),
    "process": (process.measure, {"ceres"}),
    "scale": (scale.measure, {"ceres"}),
    "gpu": (gpu.measure, {"cudss"}),
    "covariance": (covariance.measure, {"ceres"}),
    "incremental": (incremental.measure, {"gtsam"}),
    "bundle": (bundle.measure, {"ceres"}),
    "formulas": (formulas.measure, {"ceres"}),
    "photos": (photos.measure, {"ceres", "caspar"}),
    "linear": (linear.measure, set()),
    "linear-gpu": (linear.measure_card, set()),
    "refactor": (refactor.measure, set()),
    "refactor-gpu": (refactor.measure_card, {"cudss"}),
    "bsr": (bsr.measure, set()),
    "ranks": (ranks.measure, set()),
}
ROUTES = "auto,dense-schur,sparse-schur,iterative-schur"
BUNDLES = "20:8000:40000,100:40000:200000,488:200000:1000000,1778:1000000:5000000"


def absolute(text: str) -> Path:
    return Path(text).absolute()  # not resolved: a virtual environment's Python is a link


def names(text: str) -> list[str]:
    return text.split(",")


def count(text: str) -> int:
    if int(text) < 1:
        raise ValueError(text)
    return int(text)


def counts(text: str) -> list[int]:
    return [count(word) for word in names(text)]


def bundle_sizes(text: str) -> list[BundleSize]:
    return [BundleSize(*map(count, word.split(":"))) for word in names(text)]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python3 -m bench", description=__doc__)
    add = parser.add_argument
    add("sections", nargs="*", metavar="SECTION", help=f"of {', '.join(SECTIONS)}; all by default")
    add("--data", type=absolute, metavar="FOLDER", help="the data sets, optima and scorer")
    add("--json", type=Path, metavar="FILE", help="also write the tables and every run here")
    add("--files", type=names, metavar="A,B", help="other files of OPTIMA.tsv, such as M3500,intel")
    add("--rounds", type=count, default=5, metavar="N", help="processes per CPU figure (5)")
    add("--gpu", default="cuda", metavar="DEVICE", help="Helmert's device in gpu (cuda)")
    add(
        "--devices",
        type=names,
        default="cpu,cuda",
        metavar="A,B",
        help="for scale, photos, formulas, ranks (cpu,cuda)",
    )
    add("--poses", type=counts, default="100000,1000000", metavar="N,M", help="scale's sizes")
    add("--start", choices=scale.STARTS, default="truth", help="scale's start (truth)")
    add("--routes", type=names, default=ROUTES, metavar="A,B", help=f"for bundles ({ROUTES})")
    add("--precision", default="double", help="Helmert's in photos (double)")
    add(
        "--bundles",
        type=bundle_sizes,
        default=BUNDLES,
        metavar="C:P:O,...",
        help=f"photos' cameras, points and observations ({BUNDLES})",
    )
    add(
        "--ceres-up-to",
        type=int,
        default=5_000_000,
        metavar="N",
        help="the most observations that Ceres gets in photos (5000000)",
    )
    add("--build", type=absolute, default=BENCH.parent / "build", metavar="FOLDER", help="(build)")
    add("--peers", type=absolute, metavar="FOLDER", help="where to install peers (BUILD/peers)")
    add("--ceres", type=absolute, metavar="PREFIX", help="an existing Ceres 2.2")
    add("--gtsam", type=absolute, metavar="PYTHON", help="an existing Python that has gtsam")
    add("--cudss", type=absolute, metavar="FOLDER", help="an existing cuDSS 0.7, with lib/ in it")
    add("--caspar", type=absolute, metavar="FOLDER", help="an existing Caspar: generated/, build/")
    add("--prebuilt", action="store_true", help="install and build nothing; use what is there")
    add("--stop-after", choices=("configure", "build"), help="prepare, and measure nothing")
    arguments = parser.parse_args()
    if unknown := set(arguments.sections) - set(SECTIONS):
        parser.error(f"no section {min(unknown)}; choose from {', '.join(SECTIONS)}")
    if not arguments.data and not arguments.stop_after:
        parser.error("give the data folder with --data, or to make as DATA=FOLDER")
    arguments.sections = arguments.sections or list(SECTIONS)
    return arguments


def prepare(arguments: argparse.Namespace) -> Tools:
    home = arguments.peers or arguments.build / "peers"
    peers = (arguments.ceres, arguments.gtsam, arguments.cudss, arguments.caspar)
    tools = Tools(arguments.build, home, *peers)
    if arguments.prebuilt:
        tools.find_installed()
        return tools
    tools.install({peer for section in arguments.sections for peer in SECTIONS[section][1]})
    tools.configure()
    if arguments.stop_after != "configure":
        tools.compile()
    return tools


def describe_host(tools: Tools) -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    processor = model[1] if model else platform.machine()
    version = run([tools.helmert, "--version"]).output.splitlines()[0]
    return f"{version} on {processor}, {len(os.sched_getaffinity(0))} processors."


def benchmark(arguments: argparse.Namespace, scratch: Path) -> list[str]:
    """Returns Helmert's own failures."""
    data = DataFolder(arguments.data, scratch)
    for name in arguments.files or ():
        data.graph(name)
    solvers = Solvers(prepare(arguments), data)
    plan = Plan(**{field.name: getattr(arguments, field.name) for field in fields(Plan)})
    results: Json = {"host": describe_host(solvers.tools)}
    print(results["host"])
    for section in arguments.sections:
        report = SECTIONS[section][0](solvers, plan)
        print(f"\n{report.markdown()}", flush=True)
        results[section] = asdict(report)
        if arguments.json:
            arguments.json.write_text(json.dumps(results, indent=1) + "\n")
    return solvers.own_failures


def main() -> int:
    arguments = parse_arguments()
    try:
        if arguments.stop_after:
            prepare(arguments)
            return 0
        with tempfile.TemporaryDirectory(prefix="helmert-bench-") as scratch:
            failures = benchmark(arguments, Path(scratch))
    except (BenchError, OSError) as error:
        note(str(error))
        return 2
    for failure in failures:
        note(f"Helmert failed: {failure}")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
