/* The built-in factors: g2o's residuals, with analytic Jacobians.
 *
 * Each takes the values of its variables one after the other in `x`, and its measurement in `z`.
 * It fills the residual `e`, and by rows the Jacobian `j` with respect to all the variables' steps.
 * Where only the cost is wanted, the compiler drops the Jacobian. */
#ifndef HLM_MATH_FACTORS_H
#define HLM_MATH_FACTORS_H

#include "math/logarithms.h"

/* ---- In the plane ---- */

/* Rows 0 and 1 of the Jacobian of the point `local`, seen from a frame with the given heading,
 * with respect to the pose that carries the frame and then to the point. */
HLM_INLINE void hlm_plane_view_jacobian(hlm_lane sine, hlm_lane cosine, const hlm_lane local[2],
                                        hlm_lane *row0, hlm_lane *row1) {
    row0[0] = -cosine, row0[1] = -sine, row0[2] = local[1], row0[3] = cosine, row0[4] = sine;
    row1[0] = sine, row1[1] = -cosine, row1[2] = -local[0], row1[3] = -sine, row1[4] = cosine;
}

HLM_INLINE void hlm_plane_unrotate(hlm_lane sine, hlm_lane cosine, hlm_lane x, hlm_lane y,
                                   hlm_lane local[2]) {
    local[0] = cosine * x + sine * y;
    local[1] = cosine * y - sine * x;
}

HLM_INLINE void hlm_zero(int count, hlm_lane *x) {
    HLM_UNROLL
    for (int i = 0; i < count; i++) x[i] = hlm_splat(0);
}

HLM_INLINE void hlm_se2_between(const hlm_lane x[6], const hlm_lane z[3], hlm_lane e[3],
                                hlm_lane j[18]) {
    hlm_lane sine, cosine, z_sine, z_cosine, seen[2], expected[2];
    hlm_sincos(x[2] + z[2], &sine, &cosine);
    hlm_sincos(z[2], &z_sine, &z_cosine);
    hlm_plane_unrotate(sine, cosine, x[3] - x[0], x[4] - x[1], seen);
    hlm_plane_unrotate(z_sine, z_cosine, z[0], z[1], expected);
    e[0] = seen[0] - expected[0];
    e[1] = seen[1] - expected[1];
    e[2] = hlm_wrap_angle(x[5] - x[2] - z[2]);
    hlm_zero(18, j);
    hlm_plane_view_jacobian(sine, cosine, seen, j, j + 6);
    j[14] = hlm_splat(-1), j[17] = hlm_splat(1);
}

HLM_INLINE void hlm_se2_point(const hlm_lane x[5], const hlm_lane z[2], hlm_lane e[2],
                              hlm_lane j[10]) {
    hlm_lane sine, cosine, seen[2];
    hlm_sincos(x[2], &sine, &cosine);
    hlm_plane_unrotate(sine, cosine, x[3] - x[0], x[4] - x[1], seen);
    e[0] = seen[0] - z[0];
    e[1] = seen[1] - z[1];
    hlm_plane_view_jacobian(sine, cosine, seen, j, j + 5);
}

HLM_INLINE void hlm_se2_prior(const hlm_lane x[3], const hlm_lane z[3], hlm_lane e[3],
                              hlm_lane j[9]) {
    hlm_lane sine, cosine;
    hlm_sincos(z[2], &sine, &cosine);
    hlm_plane_unrotate(sine, cosine, x[0] - z[0], x[1] - z[1], e);
    e[2] = hlm_wrap_angle(x[2] - z[2]);
    hlm_zero(9, j);
    j[0] = cosine, j[1] = sine, j[3] = -sine, j[4] = cosine, j[8] = hlm_splat(1);
}

/* ---- In space ---- */

/* The vector part of frame^-1 q, taken with w >= 0, and its derivative `turn` (3 x 3) for a
 * rotation of q in the world. `into_frame` is the frame's inverse matrix. */
HLM_INLINE void hlm_rotation_error(const hlm_lane frame[4], const hlm_lane into_frame[9],
                                   const hlm_lane q[4], hlm_lane e[3], hlm_lane turn[9]) {
    hlm_lane d[4];
    hlm_quat_between(frame, q, d);
    const hlm_lane sign = hlm_select(d[3] < 0, hlm_splat(-1), hlm_splat(1));
    HLM_UNROLL
    for (int i = 0; i < 3; i++) e[i] = sign * d[i];
    HLM_UNROLL
    for (int c = 0; c < 3; c++) {
        const hlm_lane axis[3] = {into_frame[c], into_frame[3 + c], into_frame[6 + c]};
        hlm_lane twist[3];
        hlm_cross(axis, e, twist);
        HLM_UNROLL
        for (int r = 0; r < 3; r++) turn[3 * r + c] = (sign * d[3] * axis[r] + twist[r]) * 0.5;
    }
}

/* The point x[7..9] in a frame that the pose x[0..6] carries, less `expected`. Fills three rows of
 * the Jacobian, `stride` apart, with respect to the pose and then to the point. */
HLM_INLINE void hlm_space_view(const hlm_lane x[10], const hlm_lane into_frame[9],
                               const hlm_lane expected[3], hlm_lane e[3], hlm_lane *j, int stride) {
    const hlm_lane offset[3] = {x[7] - x[0], x[8] - x[1], x[9] - x[2]};
    HLM_UNROLL
    for (int r = 0; r < 3; r++) {
        const hlm_lane *axis = into_frame + 3 * r;
        hlm_lane *row = j + stride * r;
        e[r] = hlm_dot3(axis, offset) - expected[r];
        hlm_cross(axis, offset, row + 3);
        HLM_UNROLL
        for (int c = 0; c < 3; c++) row[c] = -axis[c], row[6 + c] = axis[c];
    }
}

HLM_INLINE void hlm_se3_between(const hlm_lane x[14], const hlm_lane z[7], hlm_lane e[6],
                                hlm_lane j[72]) {
    hlm_lane frame[4], into_frame[9], expected[3], turn[9];
    hlm_quat_multiply(x + 3, z + 3, frame);
    hlm_quat_inverse_matrix(frame, into_frame);
    hlm_quat_unrotate(z + 3, z, expected);
    hlm_zero(36, j), hlm_zero(36, j + 36);
    hlm_space_view(x, into_frame, expected, e, j, 12);
    hlm_rotation_error(frame, into_frame, x + 10, e + 3, turn);
    HLM_UNROLL
    for (int i = 0; i < 9; i++) {
        hlm_lane *row = j + 12 * (3 + i / 3);
        row[3 + i % 3] = -turn[i], row[9 + i % 3] = turn[i];
    }
}

HLM_INLINE void hlm_se3_point(const hlm_lane x[10], const hlm_lane z[10], hlm_lane e[3],
                              hlm_lane j[27]) {
    const hlm_lane *sensor = z + 3;
    hlm_lane frame[4], into_frame[9], expected[3];
    hlm_quat_multiply(x + 3, sensor + 3, frame);
    hlm_quat_inverse_matrix(frame, into_frame);
    hlm_quat_unrotate(sensor + 3, sensor, expected);
    HLM_UNROLL
    for (int i = 0; i < 3; i++) expected[i] += z[i];
    hlm_space_view(x, into_frame, expected, e, j, 9);
}

HLM_INLINE void hlm_se3_prior(const hlm_lane x[7], const hlm_lane z[14], hlm_lane e[6],
                              hlm_lane j[36]) {
    const hlm_lane *sensor = z + 7;
    hlm_lane into_frame[9], lever[3], offset[3], orientation[4], turn[9];
    hlm_quat_inverse_matrix(z + 3, into_frame);
    hlm_quat_rotate(x + 3, sensor, lever);
    hlm_quat_multiply(x + 3, sensor + 3, orientation);
    hlm_rotation_error(z + 3, into_frame, orientation, e + 3, turn);
    hlm_zero(36, j);
    HLM_UNROLL
    for (int i = 0; i < 3; i++) offset[i] = (x[i] - z[i]) + lever[i];
    HLM_UNROLL
    for (int r = 0; r < 3; r++) {
        const hlm_lane *axis = into_frame + 3 * r;
        e[r] = hlm_dot3(axis, offset);
        hlm_cross(lever, axis, j + 6 * r + 3);
        HLM_UNROLL
        for (int c = 0; c < 3; c++) j[6 * r + c] = axis[c], j[6 * r + 21 + c] = turn[3 * r + c];
    }
}

/* ---- Rotations and similarities, whose residuals are logarithms ---- */

HLM_INLINE void hlm_so2_between(const hlm_lane x[2], const hlm_lane z[1], hlm_lane e[1],
                                hlm_lane j[2]) {
    e[0] = hlm_wrap_angle(x[1] - x[0] - z[0]);
    j[0] = hlm_splat(-1), j[1] = hlm_splat(1);
}

HLM_INLINE void hlm_so2_prior(const hlm_lane x[1], const hlm_lane z[1], hlm_lane e[1],
                              hlm_lane j[1]) {
    e[0] = hlm_wrap_angle(x[0] - z[0]);
    j[0] = hlm_splat(1);
}

HLM_INLINE void hlm_so3_prior(const hlm_lane x[4], const hlm_lane z[4], hlm_lane e[3],
                              hlm_lane j[9]) {
    hlm_lane into_frame[9];
    hlm_quat_inverse_matrix(z, into_frame);
    hlm_rotation_log(z, into_frame, x, e, j);
}

HLM_INLINE void hlm_so3_between(const hlm_lane x[8], const hlm_lane z[4], hlm_lane e[3],
                                hlm_lane j[18]) {
    hlm_lane frame[4], turn[9];
    hlm_quat_multiply(x, z, frame);
    hlm_so3_prior(x + 4, frame, e, turn);
    HLM_UNROLL
    for (int i = 0; i < 9; i++) j[i / 3 * 3 + i] = -turn[i], j[i / 3 * 3 + i + 3] = turn[i];
}

/* The log of the similarity `pose` in a frame with the given rotation and scale, where its position
 * is `offset` in the world's axes and units, less `expected` in the frame's. Fills seven rows of
 * the Jacobian, `stride` apart, with respect to the pose. */
HLM_INLINE void hlm_similarity_error(const hlm_lane frame[4], hlm_lane scale,
                                     const hlm_lane pose[8], const hlm_lane offset[3],
                                     const hlm_lane expected[3], hlm_lane e[7], hlm_lane *j,
                                     int stride) {
    const hlm_lane shrink = 1 / scale, ratio = pose[7] / scale;
    hlm_lane into_frame[9], turn[9], t[3], g = hlm_splat(0);
    hlm_quat_inverse_matrix(frame, into_frame);
    hlm_rotation_log(frame, into_frame, pose + 3, e, turn);
    for (int32_t i = 0; i < HLM_LANES; i++) HLM_LANE(g, i) = log(HLM_LANE(ratio, i));
    HLM_UNROLL
    for (int r = 0; r < 3; r++) t[r] = shrink * hlm_dot3(into_frame + 3 * r, offset) - expected[r];
    hlm_velocity v;
    hlm_velocity_of(e, t, g, &v);
    HLM_UNROLL
    for (int r = 0; r < 7; r++) hlm_zero(7, j + stride * r);
    HLM_UNROLL
    for (int r = 0; r < 3; r++) {
        hlm_lane *row = j + stride * (3 + r);
        e[3 + r] = v.u[r], row[6] = v.by_g[r];
        HLM_UNROLL
        for (int c = 0; c < 3; c++) {
            const hlm_lane axis[3] = {into_frame[c], into_frame[3 + c], into_frame[6 + c]};
            const hlm_lane turned[3] = {turn[c], turn[3 + c], turn[6 + c]};
            j[stride * r + 3 + c] = turned[r];
            row[c] = shrink * hlm_dot3(v.by_t + 3 * r, axis);
            row[3 + c] = hlm_dot3(v.by_w + 3 * r, turned);
        }
    }
    e[6] = g, j[stride * 6 + 6] = hlm_splat(1);
}

HLM_INLINE void hlm_sim3_prior(const hlm_lane x[8], const hlm_lane z[8], hlm_lane e[7],
                               hlm_lane j[49]) {
    const hlm_lane offset[3] = {x[0] - z[0], x[1] - z[1], x[2] - z[2]};
    hlm_lane nothing[3];
    hlm_zero(3, nothing);
    hlm_similarity_error(z + 3, z[7], x, offset, nothing, e, j, 7);
}

/* A step of the first pose counts as the opposite step of the second, about the first. */
HLM_INLINE void hlm_sim3_between(const hlm_lane x[16], const hlm_lane z[8], hlm_lane e[7],
                                 hlm_lane j[98]) {
    const hlm_lane offset[3] = {x[8] - x[0], x[9] - x[1], x[10] - x[2]}, shrink = 1 / z[7];
    const hlm_lane shrunk[3] = {shrink * z[0], shrink * z[1], shrink * z[2]};
    hlm_lane frame[4], expected[3];
    hlm_quat_multiply(x + 3, z + 3, frame);
    hlm_quat_unrotate(z + 3, shrunk, expected);
    hlm_similarity_error(frame, x[7] * z[7], x + 8, offset, expected, e, j + 7, 14);
    HLM_UNROLL
    for (int r = 0; r < 7; r++) {
        hlm_lane *first = j + 14 * r, *second = first + 7, lever[3];
        HLM_UNROLL
        for (int c = 0; c < 7; c++) first[c] = -second[c];
        if (r < 3 || r == 6) continue;
        hlm_cross(second, offset, lever);
        HLM_UNROLL
        for (int c = 0; c < 3; c++) first[3 + c] += lever[c];
        first[6] -= hlm_dot3(second, offset);
    }
}

/* ---- Priors on the position of a pose or a point ---- */

#define HLM_DEFINE_POSITION_PRIOR(name, dimension, step_size)                                      \
    HLM_INLINE void name(const hlm_lane *x, const hlm_lane *z, hlm_lane *e, hlm_lane *j) {         \
        hlm_zero((dimension) * (step_size), j);                                                    \
        for (int i = 0; i < (dimension); i++) {                                                    \
            e[i] = x[i] - z[i];                                                                    \
            j[i * (step_size) + i] = hlm_splat(1);                                                 \
        }                                                                                          \
    }

HLM_DEFINE_POSITION_PRIOR(hlm_se2_position_prior, 2, 3)
HLM_DEFINE_POSITION_PRIOR(hlm_point2_prior, 2, 2)
HLM_DEFINE_POSITION_PRIOR(hlm_se3_position_prior, 3, 6)
HLM_DEFINE_POSITION_PRIOR(hlm_point3_prior, 3, 3)

#endif
