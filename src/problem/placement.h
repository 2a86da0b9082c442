/* Where a factor's measurement puts one of its variables: the value that leaves no residual. */
#ifndef HLM_PROBLEM_PLACEMENT_H
#define HLM_PROBLEM_PLACEMENT_H

#include "math/factor_table.h"

/* For a between or point factor: its second variable, from the pose that is its first. */
void hlm_place_second(hlm_factor_type type, const double *first, const double *measurement,
                      double *second);

/* The orientation alone, for a between factor on any manifold but SO(2). It is not normalised. */
HLM_INLINE void hlm_orient_second(hlm_manifold manifold, const double *first,
                                  const double *measurement, double *second) {
    const int32_t at = hlm_quaternion_at(manifold);
    if (at == HLM_NONE)
        second[2] = first[2] + measurement[2];
    else
        hlm_quat_multiply(first + at, measurement + at, second + at);
}

/* For a between factor: its first pose, from its second. */
void hlm_place_first(hlm_factor_type type, const double *second, const double *measurement,
                     double *first);

/* For a prior: its variable. A prior on a position leaves the orientation as it is. */
void hlm_place_at_prior(hlm_factor_type type, const double *measurement, double *value);

/* Any pose as an SE(3) pose. The plane is z = 0, a rotation is at the origin, a scale is dropped,
 * and a quaternion keeps its length. */
void hlm_pose_in_space(hlm_manifold manifold, const double *value, double pose[7]);

#endif
