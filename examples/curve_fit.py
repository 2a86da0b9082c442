"""Fits y = a exp(-b x) + c to samples, one of which is far off."""

from typing import Any

import numpy as np

import helmert


@helmert.residual(variables=[3], data=[float, float])
def decay(parameters: Any, x: Any, y: Any) -> Any:
    a, b, c = parameters
    return a * np.exp(-b * x) + c - y


x = np.linspace(0, 4, 50)
y = 2.5 * np.exp(-1.3 * x) + 0.5
y[20] += 3

problem = helmert.Problem()
problem.add_variables(3, ids=0, values=[1, 1, 0])
problem.add_factors(decay, ids=0, measurements=np.column_stack([x, y]), loss="cauchy:0.01")
helmert.solve(problem)
print("a = {:.3f}, b = {:.3f}, c = {:.3f}".format(*problem.values(0)))
