"""Times GTSAM on a planar pose graph, freshly read each time, and prints one JSON object.

usage: gtsam_time.py FILE OUT REPEATS target=CHI2 method=gn|lm solver=NAME ordering=COLAMD|METIS

It stops by GTSAM's own cost, which takes the logarithm of a pose's error and so differs from
g2o's, by about 1e-5 at the optimum. The benchmark scores the answer by g2o's.
"""

import json
import sys
import time
from importlib.metadata import version
from pathlib import Path
from typing import Any

import gtsam

MAX_ITERATIONS = 50


def solve(path: str, options: dict[str, str]) -> tuple[float, int, Any]:
    """Seconds, iterations and the estimate."""
    graph, start = gtsam.readG2o(path, False)
    first = min(start.keys())
    stiff = gtsam.noiseModel.Isotropic.Sigma(3, 1e-4)
    graph.add(gtsam.PriorFactorPose2(first, start.atPose2(first), stiff))
    if options["method"] == "gn":
        parameters, kind = gtsam.GaussNewtonParams(), gtsam.GaussNewtonOptimizer
    else:
        parameters, kind = gtsam.LevenbergMarquardtParams(), gtsam.LevenbergMarquardtOptimizer
    parameters.setLinearSolverType(options["solver"])
    parameters.setOrderingType(options["ordering"])
    target = float(options["target"])

    began = time.perf_counter()
    optimizer = kind(graph, start, parameters)
    iterations = 0
    while iterations < MAX_ITERATIONS and 2 * optimizer.error() > target:
        optimizer.iterate()
        iterations += 1
    return time.perf_counter() - began, iterations, optimizer.values()


def main() -> None:
    path, output, repeats, *words = sys.argv[1:]
    options = dict(word.split("=") for word in words)
    solves = []
    for _ in range(int(repeats)):
        seconds, iterations, estimate = solve(path, options)
        solves.append({"seconds": seconds})
    with Path(output).open("w") as file:
        for key in sorted(estimate.keys()):
            pose = estimate.atPose2(key)
            file.write(f"VERTEX_SE2 {key} {pose.x()!r} {pose.y()!r} {pose.theta()!r}\n")
    print(json.dumps({"version": version("gtsam"), "iterations": iterations, "solves": solves}))


if __name__ == "__main__":
    main()
