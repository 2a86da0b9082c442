/* Where a factor's measurement puts one of its variables: the value that leaves no residual. */
#ifndef HLM_PROBLEM_PLACEMENT_H
#define HLM_PROBLEM_PLACEMENT_H

#include "math/factor_table.h"

/* For a between or point factor: its second variable, from the pose that is its first. */
void hlm_place_second(hlm_factor_type type, const double *first, const double *measurement,
                      double *second);

/* For a between factor: its first pose, from its second. */
void hlm_place_first(hlm_factor_type type, const double *second, const double *measurement,
                     double *first);

/* For a prior: its variable. A prior on a position leaves the orientation as it is. */
void hlm_place_at_prior(hlm_factor_type type, const double *measurement, double *value);

/* Any pose as an SE(3) pose. The plane is z = 0, a rotation is at the origin, a scale is dropped,
 * and a quaternion keeps its length. */
void hlm_pose_in_space(hlm_manifold manifold, const double *value, double pose[7]);

#endif
