"""A small bundle: three cameras in a row see twenty points. The last is not where we think."""

import numpy as np

import helmert

random = np.random.default_rng(1)
points = random.uniform([-1, -1, 4], [2, 1, 6], (20, 3))
poses = np.array([[x, 0, 0, 0, 0, 0, 1] for x in (0, 0.5, 1)])
FOCAL, LENS = 500, 10
point_ids = 100 + np.arange(len(points))

problem = helmert.Problem()
problem.add_variables(helmert.SE3, [0, 1], poses[:2])
problem.add_variables(helmert.SE3, 2, [1.2, 0.1, 0, 0, 0.02, 0, 1])
problem.add_variables(3, LENS, [FOCAL, 0, 0])
problem.add_variables(3, point_ids, points + random.normal(0, 0.1, points.shape))
problem.set_fixed([0, 1, LENS])  # two cameras set the frame and the scale
for camera, pose in enumerate(poses):
    seen = points - pose[:3]
    ids = np.array([(camera, LENS, point) for point in point_ids])
    pixels = FOCAL * seen[:, :2] / seen[:, 2:]
    problem.add_factors(helmert.factors.reprojection("simple_pinhole"), ids, pixels)

summary = helmert.solve(problem)
print(f"{summary.termination}; camera 2 is at x = {problem.values(2)[0]:.3f}")
