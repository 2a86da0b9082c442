"""Times GTSAM's graduated non-convexity with odometry trusted, and prints one JSON object.

usage: gtsam_gnc.py FILE 2|3 gn|lm SECONDS

After SECONDS of solving, SIGALRM ends it.
"""

import json
import signal
import sys
import time

import gtsam

METHODS = {
    "gn": (gtsam.GncGaussNewtonParams, gtsam.GncGaussNewtonOptimizer),
    "lm": (gtsam.GncLMParams, gtsam.GncLMOptimizer),
}


def main() -> None:
    path, dimension, method, limit = sys.argv[1:]
    graph, start = gtsam.readG2o(path, dimension == "3")
    keys = sorted(start.keys())
    rank = {key: i for i, key in enumerate(keys)}
    ends = [graph.at(i).keys() for i in range(graph.size())]
    odometry = [i for i, (a, b) in enumerate(ends) if abs(rank[a] - rank[b]) == 1]
    if dimension == "3":
        prior, pose, steps = gtsam.PriorFactorPose3, start.atPose3(keys[0]), 6
    else:
        prior, pose, steps = gtsam.PriorFactorPose2, start.atPose2(keys[0]), 3
    graph.add(prior(keys[0], pose, gtsam.noiseModel.Isotropic.Sigma(steps, 1e-4)))
    parameters = METHODS[method][0]()
    parameters.setKnownInliers([*odometry, len(ends)])

    signal.setitimer(signal.ITIMER_REAL, float(limit))
    began = time.perf_counter()
    optimizer = METHODS[method][1](graph, start, parameters)
    optimizer.optimize()
    seconds = time.perf_counter() - began
    rejected = [i for i, weight in enumerate(optimizer.getWeights()) if weight < 0.5]
    print(json.dumps({"seconds": seconds, "rejected": rejected}))


if __name__ == "__main__":
    main()
