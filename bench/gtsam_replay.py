"""Replays a planar pose graph through GTSAM's iSAM2, a pose at a time, and prints one JSON object.

usage: gtsam_replay.py FILE OUT target=CHI2 threshold=X skip=N wildfire=X partial=true|false

An update's time is that of `update` and of reading the new pose, less what the same two calls take
on a graph of one pose. Building the factors is not timed. Closing updates, which relinearize
everything, follow until GTSAM's own cost is within the target.
"""

import json
import sys
import time
from collections import defaultdict
from importlib.metadata import version
from pathlib import Path
from statistics import fmean, median
from typing import Any, NamedTuple

import gtsam

MOST_CLOSING_UPDATES = 10
IDLE_CALLS = 2000


def create(options: dict[str, str]) -> Any:
    steps = gtsam.ISAM2GaussNewtonParams()
    steps.setWildfireThreshold(float(options["wildfire"]))
    parameters = gtsam.ISAM2Params()
    parameters.setOptimizationParams(steps)
    parameters.setRelinearizeThreshold(float(options["threshold"]))
    parameters.relinearizeSkip = int(options["skip"])
    parameters.enablePartialRelinearizationCheck = options["partial"] == "true"
    parameters.evaluateNonlinearError = False
    return gtsam.ISAM2(parameters)


class Times(NamedTuple):
    whole: float
    without_reading: float


def timed_update(isam: Any, key: int, *changes: Any) -> tuple[Times, Any]:
    began = time.perf_counter()
    isam.update(*changes)
    updated = time.perf_counter()
    pose = isam.calculateEstimatePose2(key)
    return Times(time.perf_counter() - began, updated - began), pose


def begin(isam: Any, key: int, pose: Any) -> Times:
    factors, values = gtsam.NonlinearFactorGraph(), gtsam.Values()
    factors.add(gtsam.PriorFactorPose2(key, pose, gtsam.noiseModel.Isotropic.Sigma(3, 1e-4)))
    values.insert(key, pose)
    return timed_update(isam, key, factors, values)[0]


def call_overhead(options: dict[str, str]) -> float:
    isam, nothing = create(options), (gtsam.NonlinearFactorGraph(), gtsam.Values())
    begin(isam, 0, gtsam.Pose2())
    return median(timed_update(isam, 0, *nothing)[0].whole for _ in range(IDLE_CALLS))


def replay(isam: Any, graph: Any, start: Any) -> list[Times]:
    arriving = defaultdict(list)
    for factor in map(graph.at, range(graph.size())):
        arriving[max(factor.keys())].append(factor)
    first, *keys = sorted(start.keys())
    pose = start.atPose2(first)
    seconds = [begin(isam, first, pose)]
    for previous, key in zip([first, *keys], keys, strict=False):
        factors, values = gtsam.NonlinearFactorGraph(), gtsam.Values()
        for factor in arriving[key]:
            factors.add(factor)
        odometry = next(factor for factor in arriving[key] if min(factor.keys()) == previous)
        move = odometry.measured()
        values.insert(key, pose.compose(move if odometry.keys()[1] == key else move.inverse()))
        taken, pose = timed_update(isam, key, factors, values)
        seconds.append(taken)
    return seconds


def close(isam: Any, graph: Any, key: int, target: float) -> list[Times]:
    everything = gtsam.ISAM2UpdateParams()
    everything.force_relinearize = everything.forceFullSolve = True
    changes = (gtsam.NonlinearFactorGraph(), gtsam.Values(), everything)
    seconds: list[Times] = []
    while (
        len(seconds) < MOST_CLOSING_UPDATES and 2 * graph.error(isam.calculateEstimate()) > target
    ):
        seconds.append(timed_update(isam, key, *changes)[0])
    return seconds


def main() -> None:
    path, output, *words = sys.argv[1:]
    options = dict(word.split("=") for word in words)
    graph, start = gtsam.readG2o(path, False)
    isam = create(options)
    seconds = replay(isam, graph, start)
    replayed_chi2 = 2 * graph.error(isam.calculateEstimate())
    closing = close(isam, graph, max(start.keys()), float(options["target"]))
    overhead = call_overhead(options)
    estimate = isam.calculateEstimate()
    with Path(output).open("w") as file:
        for key in sorted(estimate.keys()):
            pose = estimate.atPose2(key)
            file.write(f"VERTEX_SE2 {key} {pose.x()!r} {pose.y()!r} {pose.theta()!r}\n")
    updates = {
        "count": len(seconds) + len(closing),
        "mean_seconds": fmean(t.whole for t in seconds + closing) - overhead,
        "mean_without_reading": fmean(t.without_reading for t in seconds + closing) - overhead,
        "slowest_seconds": max(seconds).whole - overhead,
        "closing_seconds": sum(t.whole for t in closing),
        "chi2_before_closing": replayed_chi2,
        "overhead_seconds": overhead,
    }
    print(json.dumps({"version": version("gtsam"), "updates": updates}))


if __name__ == "__main__":
    main()
