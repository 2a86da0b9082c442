/* The factors that register one SE(3) pose against known geometry, in the manner of math/factors.h.
 * Positions are subtracted first, so that no digits are lost far from the origin. */
#ifndef HLM_MATH_REGISTRATION_H
#define HLM_MATH_REGISTRATION_H

#include "math/lie.h"

/* They have one variable, as priors do, but none of them says by itself where that is. */
HLM_INLINE bool hlm_is_registration(hlm_factor_type type) {
    return type >= HLM_PNP && type <= HLM_SYMMETRIC_POINT_TO_PLANE;
}

/* The Jacobian's row for the motion, along `direction`, of the end of a lever on the body. */
HLM_INLINE void hlm_lever_row(const hlm_lane lever[3], const hlm_lane direction[3],
                              hlm_lane row[6]) {
    HLM_UNROLL
    for (int i = 0; i < 3; i++) row[i] = direction[i];
    hlm_cross(lever, direction, row + 3);
}

/* For a measurement that begins with p and q: R p, and A p - q. */
HLM_INLINE void hlm_match_points(const hlm_lane x[7], const hlm_lane z[6], hlm_lane lever[3],
                                 hlm_lane gap[3]) {
    hlm_quat_rotate(x + 3, z, lever);
    HLM_UNROLL
    for (int i = 0; i < 3; i++) gap[i] = (x[i] - z[3 + i]) + lever[i];
}

HLM_INLINE void hlm_pnp(const hlm_lane x[7], const hlm_lane z[5], hlm_lane e[2], hlm_lane j[12]) {
    hlm_lane axes[9], ray[3];
    hlm_quat_inverse_matrix(x + 3, axes);
    HLM_UNROLL
    for (int i = 0; i < 3; i++) ray[i] = z[i] - x[i];
    const hlm_lane nearness = 1 / hlm_dot3(axes + 6, ray);
    HLM_UNROLL
    for (int r = 0; r < 2; r++) {
        const hlm_lane seen = hlm_dot3(axes + 3 * r, ray) * nearness;
        hlm_lane by_position[3];
        HLM_UNROLL
        for (int i = 0; i < 3; i++)
            by_position[i] = (seen * axes[6 + i] - axes[3 * r + i]) * nearness;
        e[r] = seen - z[3 + r];
        hlm_lever_row(ray, by_position, j + 6 * r);
    }
}

HLM_INLINE void hlm_point_to_point(const hlm_lane x[7], const hlm_lane z[6], hlm_lane e[3],
                                   hlm_lane j[18]) {
    hlm_lane lever[3];
    hlm_match_points(x, z, lever, e);
    HLM_UNROLL
    for (int r = 0; r < 3; r++) {
        const hlm_lane axis[3] = {hlm_splat(r == 0), hlm_splat(r == 1), hlm_splat(r == 2)};
        hlm_lever_row(lever, axis, j + 6 * r);
    }
}

HLM_INLINE void hlm_point_to_plane(const hlm_lane x[7], const hlm_lane z[9], hlm_lane e[1],
                                   hlm_lane j[6]) {
    hlm_lane lever[3], gap[3];
    hlm_match_points(x, z, lever, gap);
    e[0] = hlm_dot3(z + 6, gap);
    hlm_lever_row(lever, z + 6, j);
}

/* The objective with rotated normals of Rusinkiewicz (ACM Trans. Graph. 38, 2019). */
HLM_INLINE void hlm_symmetric_point_to_plane(const hlm_lane x[7], const hlm_lane z[12],
                                             hlm_lane e[1], hlm_lane j[6]) {
    hlm_lane lever[3], gap[3], own_normal[3], both_normals[3], by_normal[3];
    hlm_match_points(x, z, lever, gap);
    hlm_quat_rotate(x + 3, z + 6, own_normal);
    HLM_UNROLL
    for (int i = 0; i < 3; i++) both_normals[i] = own_normal[i] + z[9 + i];
    e[0] = hlm_dot3(both_normals, gap);
    hlm_lever_row(lever, both_normals, j);
    hlm_cross(own_normal, gap, by_normal);
    HLM_UNROLL
    for (int i = 0; i < 3; i++) j[3 + i] += by_normal[i];
}

#endif
