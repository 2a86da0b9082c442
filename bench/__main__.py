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
    again,
    auto,
    bsr,
    bundle,
    compare,
    covariance,
    cpu,
    floors,
    formulas,
    gnc,
    gpu,
    incremental,
    large,
    linear,
    photos,
    process,
    ranks,
    refactor,
    scale,
    threads,
)
from bench.solvers import Solvers
from bench.worlds import World

# Each with the peers that it needs.
SECTIONS = {
    "cpu": (cpu.measure, {"ceres", "gtsam"}),
    "again": (again.measure, {"ceres"}),
    "gnc": (gnc.measure, {"gtsam"}),
    "threads": (threads.measure, set()),
    "process": (process.measure, {"ceres"}),
    "scale": (scale.measure, {"ceres"}),
    "gpu": (gpu.measure, {"cudss"}),
    "large": (large.measure, set()),
    "auto": (auto.measure, set()),
    "floors": (floors.measure, set()),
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
    "solvers": (compare.measure, {"cudss"}),
}
ON_A_CARD = ("gpu", "auto", "linear-gpu", "refactor-gpu", "bsr")
ON_EACH_DEVICE = ("scale", "large", "floors", "formulas", "photos", "ranks", "solvers")
# Each with the device that it stands for.
GROUPS = {
    "all-cpu": ("cpu", [name for name in SECTIONS if name not in ON_A_CARD]),
    "all-gpu": ("cuda", [name for name in SECTIONS if name in ON_A_CARD + ON_EACH_DEVICE]),
}
ROUTES = "auto,dense-schur,sparse-schur,iterative-schur"
BUNDLES = "20:8000:40000,100:40000:200000,488:200000:1000000,1778:1000000:5000000"
LARGE_WORLDS = "grid:100000,bundle:1778:1000000:5000000"
AUTO_WORLDS = (
    "manhattan:100,manhattan:10000,manhattan:100000,grid:10000,grid:30000,grid:100000,"
    "bundle:20:8000:40000,bundle:100:40000:200000,bundle:244:100000:500000,"
    "bundle:488:200000:1000000,bundle:1778:1000000:5000000"
)
READ_WORLDS = "bundle:488:200000:1000000,bundle:1778:1000000:5000000"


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


def worlds(text: str) -> list[World]:
    return [World.parse(word) for word in names(text)]


def positive(text: str) -> float:
    if not float(text) > 0:
        raise ValueError(text)
    return float(text)


def expand_groups(chosen: list[str]) -> tuple[list[str], list[str]]:
    """The sections, each once, and the devices that suit them."""
    sections = [name for word in chosen for name in (GROUPS[word][1] if word in GROUPS else [word])]
    devices = [device for group, (device, _) in GROUPS.items() if group in chosen]
    return list(dict.fromkeys(sections or SECTIONS)), devices or ["cpu", "cuda"]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python3 -m bench", description=__doc__)
    add = parser.add_argument
    known = [*SECTIONS, *GROUPS]
    add("sections", nargs="*", metavar="SECTION", help=f"of {', '.join(known)}; all by default")
    add("--data", type=absolute, metavar="FOLDER", help="the data sets, optima and scorer")
    add("--json", type=Path, metavar="FILE", help="also write the tables and every run here")
    add("--files", type=names, metavar="A,B", help="other files of OPTIMA.tsv, such as M3500,intel")
    add("--rounds", type=count, default=5, metavar="N", help="processes per CPU figure (5)")
    add("--gpu", default="cuda", metavar="DEVICE", help="Helmert's card in gpu and auto (cuda)")
    add(
        "--devices",
        type=names,
        metavar="A,B",
        help=f"for {', '.join(ON_EACH_DEVICE)} (a group's own, or else cpu,cuda)",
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
    for flag, default in ("large", LARGE_WORLDS), ("auto", AUTO_WORLDS), ("read", READ_WORLDS):
        listed = f"({default.replace(',', ', ')})"
        add(f"--{flag}-worlds", type=worlds, default=default, metavar="KIND:SIZE,...", help=listed)
    add("--time-limit", type=positive, default=2, metavar="SECONDS", help="of a run in solvers (2)")
    add("--card-bandwidth", type=positive, default=3005, metavar="GB/S", help="for floors (3005)")
    add("--card-peak", type=positive, default=60, metavar="TFLOP/S", help="for floors (60)")
    add("--build", type=absolute, default=BENCH.parent / "build", metavar="FOLDER", help="(build)")
    add("--peers", type=absolute, metavar="FOLDER", help="where to install peers (BUILD/peers)")
    add("--ceres", type=absolute, metavar="PREFIX", help="an existing Ceres 2.2")
    add("--gtsam", type=absolute, metavar="PYTHON", help="an existing Python that has gtsam")
    add("--cudss", type=absolute, metavar="FOLDER", help="an existing cuDSS 0.7, with lib/ in it")
    add("--caspar", type=absolute, metavar="FOLDER", help="an existing Caspar: generated/, build/")
    add("--prebuilt", action="store_true", help="install and build nothing; use what is there")
    add("--stop-after", choices=("configure", "build"), help="prepare, and measure nothing")
    arguments = parser.parse_args()
    if unknown := set(arguments.sections) - set(known):
        parser.error(f"no section {min(unknown)}; choose from {', '.join(known)}")
    if not arguments.data and not arguments.stop_after:
        parser.error("give the data folder with --data, or to make as DATA=FOLDER")
    arguments.sections, devices = expand_groups(arguments.sections)
    arguments.devices = arguments.devices or devices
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
