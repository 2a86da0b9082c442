"""Builds a pose graph from arrays: a robot drives round a unit square, and closes the loop."""

import numpy as np

import helmert

poses: list[list[float]] = [[0, 0, 0], [1.1, 0.1, 1.5], [1.2, 1.2, 3.0], [-0.1, 1.3, -1.7]]
edges = [[0, 1], [1, 2], [2, 3], [3, 0]]

problem = helmert.Problem()
problem.add_variables(helmert.SE2, range(4), poses)
problem.add_factors(helmert.factors.SE2_BETWEEN, edges, [1, 0, np.pi / 2], np.diag([100, 100, 400]))
summary = helmert.solve(problem)

x, y, _ = problem.values(2)
deviation = np.sqrt(helmert.Covariance(problem).blocks(2)[0, 0])
print(f"{summary.termination}; pose 2 is at {x:.3f} {y:.3f}, give or take {deviation:.1f}")
