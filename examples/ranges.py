"""A factor of your own beside built-in ones: a robot finds a beacon from its distances alone."""

from typing import Any

import numpy as np

import helmert


@helmert.residual(variables=[helmert.SE2, 2], data=[float])
def distance(pose: helmert.SE2, beacon: Any, measured: Any) -> Any:
    return np.linalg.norm(beacon - pose.position) - measured


BEACON = 10
problem = helmert.Problem()
problem.add_variables(helmert.SE2, 0, [0, 0, 0])
problem.set_fixed(0)
problem.add_variables(helmert.SE2, [1, 2])  # odometry places these
problem.add_variables(2, BEACON, [2, 2])
odometry = np.array([[3, 0, np.pi / 2], [1, 0, 0]])
problem.add_factors(helmert.factors.SE2_BETWEEN, [[0, 1], [1, 2]], odometry)
problem.add_factors(distance, [[0, BEACON], [1, BEACON], [2, BEACON]], [5, 4, 3])
helmert.solve(problem)
print("the beacon is at {:.3f} {:.3f}".format(*problem.values(BEACON)))
