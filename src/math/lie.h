/* Angles, quaternions and the manifolds' steps. Quaternions are (x, y, z, w) with Hamilton's
 * product, and matrices are stored by rows. */
#ifndef HLM_MATH_LIE_H
#define HLM_MATH_LIE_H

#include <helmert/helmert.h>

#include "base/lane.h"

#define HLM_PI 3.14159265358979323846

/* Into (-pi, pi]. An angle that is already there keeps its bits. */
HLM_INLINE hlm_lane hlm_wrap_angle(hlm_lane angle) {
    const hlm_lane wrapped = angle - (2 * HLM_PI) * hlm_round(angle * (0.5 / HLM_PI));
    return hlm_select(wrapped <= -HLM_PI, wrapped + 2 * HLM_PI, wrapped);
}

/* libm has no version over lanes. Taylor series on [-pi/4, pi/4], then whole quarter turns. */
HLM_INLINE void hlm_sincos(hlm_lane angle, hlm_lane *sine, hlm_lane *cosine) {
    const hlm_real quarter_high = 1.5707963267341256, quarter_low = 6.077100506506192e-11;
    const hlm_lane quarters = hlm_round(angle * (2 / HLM_PI));
    const hlm_lane r = (angle - quarters * quarter_high) - quarters * quarter_low, r2 = r * r;
    hlm_lane s = hlm_splat(1), c = hlm_splat(1);
    HLM_UNROLL
    for (int n = 16; n > 0; n -= 2) {
        s = 1 - r2 * (hlm_real)(1.0 / (n * (n + 1))) * s;
        c = 1 - r2 * (hlm_real)(1.0 / (n * (n - 1))) * c;
    }
    s *= r;
    const hlm_lane turn = quarters - 4 * hlm_round(quarters * 0.25); /* -2 to 2 */
    const hlm_lane turn_cosine = 1 - hlm_abs(turn), turn_sine = turn * (1 + turn_cosine);
    *sine = s * turn_cosine + c * turn_sine;
    *cosine = c * turn_cosine - s * turn_sine;
}

HLM_INLINE void hlm_quat_multiply(const hlm_lane a[4], const hlm_lane b[4], hlm_lane ab[4]) {
    ab[0] = a[3] * b[0] + a[0] * b[3] + a[1] * b[2] - a[2] * b[1];
    ab[1] = a[3] * b[1] + a[1] * b[3] + a[2] * b[0] - a[0] * b[2];
    ab[2] = a[3] * b[2] + a[2] * b[3] + a[0] * b[1] - a[1] * b[0];
    ab[3] = a[3] * b[3] - a[0] * b[0] - a[1] * b[1] - a[2] * b[2];
}

/* a^-1 b, for a unit quaternion a. */
HLM_INLINE void hlm_quat_between(const hlm_lane a[4], const hlm_lane b[4], hlm_lane between[4]) {
    const hlm_lane inverse[4] = {-a[0], -a[1], -a[2], a[3]};
    hlm_quat_multiply(inverse, b, between);
}

/* The matrix of the inverse rotation: from the world into the frame q. */
HLM_INLINE void hlm_quat_inverse_matrix(const hlm_lane q[4], hlm_lane m[9]) {
    const hlm_lane x = q[0], y = q[1], z = q[2], w = q[3];
    m[0] = 1 - 2 * (y * y + z * z), m[1] = 2 * (x * y + z * w), m[2] = 2 * (x * z - y * w);
    m[3] = 2 * (x * y - z * w), m[4] = 1 - 2 * (x * x + z * z), m[5] = 2 * (y * z + x * w);
    m[6] = 2 * (x * z + y * w), m[7] = 2 * (y * z - x * w), m[8] = 1 - 2 * (x * x + y * y);
}

HLM_INLINE hlm_lane hlm_dot3(const hlm_lane a[3], const hlm_lane b[3]) {
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
}

HLM_INLINE void hlm_cross(const hlm_lane a[3], const hlm_lane b[3], hlm_lane product[3]) {
    product[0] = a[1] * b[2] - a[2] * b[1];
    product[1] = a[2] * b[0] - a[0] * b[2];
    product[2] = a[0] * b[1] - a[1] * b[0];
}

HLM_INLINE void hlm_quat_rotate(const hlm_lane q[4], const hlm_lane v[3], hlm_lane rotated[3]) {
    hlm_lane once[3], twice[3];
    hlm_cross(q, v, once);
    hlm_cross(q, once, twice);
    HLM_UNROLL
    for (int i = 0; i < 3; i++) rotated[i] = v[i] + 2 * (q[3] * once[i] + twice[i]);
}

HLM_INLINE void hlm_quat_unrotate(const hlm_lane q[4], const hlm_lane v[3], hlm_lane local[3]) {
    const hlm_lane inverse[4] = {-q[0], -q[1], -q[2], q[3]};
    hlm_quat_rotate(inverse, v, local);
}

/* The most values and steps of a manifold other than HLM_VECTOR, and the place of a scale. */
enum { HLM_MAX_POSE_VALUES = 8, HLM_MAX_POSE_STEPS = 7, HLM_SCALE_AT = 7 };

/* The values of a manifold other than HLM_VECTOR. */
HLM_INLINE int32_t hlm_group_size(hlm_manifold manifold) {
    const int32_t sizes[] = {0, 3, 7, 8, 1, 4};
    return sizes[manifold];
}

/* Where a value's quaternion begins, or HLM_NONE. */
HLM_INLINE int32_t hlm_quaternion_at(hlm_manifold manifold) {
    return manifold == HLM_SE3 || manifold == HLM_SIM3 ? 3 : manifold == HLM_SO3 ? 0 : HLM_NONE;
}

HLM_INLINE int32_t hlm_step_size(hlm_manifold manifold, int32_t value_size) {
    return value_size - (hlm_quaternion_at(manifold) != HLM_NONE);
}

/* Values and steps both begin with this many coordinates, which angles and a scale follow. */
HLM_INLINE int32_t hlm_position_size(hlm_manifold manifold, int32_t value_size) {
    if (manifold == HLM_SE2) return 2;
    if (manifold == HLM_SE3 || manifold == HLM_SIM3) return 3;
    return manifold == HLM_VECTOR ? value_size : 0;
}

#if !defined(HLM_VECTOR_BYTES) /* one variable at a time from here on */

HLM_INLINE void hlm_quat_normalise(double q[4]) {
    const double scale = 1 / sqrt(hlm_dot3(q, q) + q[3] * q[3]);
    for (int i = 0; i < 4; i++) q[i] *= scale;
}

/* Undoes hlm_quat_inverse_matrix. */
HLM_INLINE void hlm_quat_from_inverse_matrix(const double m[9], double q[4]) {
    /* Row i is 4 q_i q. The one with the largest q_i loses least (Shepperd, 1978). */
    const double rows[4][4] = {{1 + m[0] - m[4] - m[8], m[1] + m[3], m[2] + m[6], m[5] - m[7]},
                               {m[1] + m[3], 1 - m[0] + m[4] - m[8], m[5] + m[7], m[6] - m[2]},
                               {m[2] + m[6], m[5] + m[7], 1 - m[0] - m[4] + m[8], m[1] - m[3]},
                               {m[5] - m[7], m[6] - m[2], m[1] - m[3], 1 + m[0] + m[4] + m[8]}};
    int best = 3;
    for (int i = 0; i < 3; i++)
        if (rows[i][i] > rows[best][best]) best = i;
    for (int i = 0; i < 4; i++) q[i] = rows[best][i];
    hlm_quat_normalise(q);
}

/* Gives the value's quaternion, if it has one, unit length. */
HLM_INLINE void hlm_normalise(hlm_manifold manifold, double *value) {
    const int32_t at = hlm_quaternion_at(manifold);
    if (at != HLM_NONE) hlm_quat_normalise(value + at);
}

HLM_INLINE void hlm_set_identity(hlm_manifold manifold, int32_t value_size, double *value) {
    const int32_t at = hlm_quaternion_at(manifold);
    for (int32_t i = 0; i < value_size; i++) value[i] = at != HLM_NONE && i >= at + 3;
}

HLM_INLINE void hlm_quat_exp(const double rotation_vector[3], double q[4]) {
    const double angle = sqrt(hlm_dot3(rotation_vector, rotation_vector));
    double sine = 0;
    hlm_sincos(angle / 2, &sine, &q[3]);
    for (int i = 0; i < 3; i++) q[i] = rotation_vector[i] * (angle > 0 ? sine / angle : 0.5);
}

HLM_INLINE void hlm_so3_retract(const double q[4], const double step[3], double moved[4]) {
    double turn[4];
    hlm_quat_exp(step, turn);
    hlm_quat_multiply(turn, q, moved);
    hlm_quat_normalise(moved);
}

/* Moves an SE(3) pose by a step in the world frame. The turn is (r/2, 1) normalised: that equals
 * exp(r) to second order, and undoes a large error in g2o's sin(angle/2) residual in one step. */
HLM_INLINE void hlm_se3_retract(const double pose[7], const double step[6], double moved[7]) {
    const double turn[4] = {step[3] / 2, step[4] / 2, step[5] / 2, 1};
    for (int i = 0; i < 3; i++) moved[i] = pose[i] + step[i];
    hlm_quat_multiply(turn, pose + 3, moved + 3);
    hlm_quat_normalise(moved + 3);
}

/* `moved` may be `step`. */
HLM_INLINE void hlm_retract(hlm_manifold manifold, int32_t step_size, const double *value,
                            const double *step, double *moved) {
    if (manifold == HLM_SE3) {
        hlm_se3_retract(value, step, moved);
        return;
    }
    const int32_t at = hlm_quaternion_at(manifold), added = at == HLM_NONE ? step_size : at;
    for (int32_t i = 0; i < added; i++) moved[i] = value[i] + step[i];
    if (manifold == HLM_SE2 || manifold == HLM_SO2)
        moved[added - 1] = hlm_wrap_angle(moved[added - 1]);
    if (at == HLM_NONE) return;
    if (manifold == HLM_SIM3) moved[HLM_SCALE_AT] = value[HLM_SCALE_AT] * exp(step[6]);
    hlm_so3_retract(value + at, step + at, moved + at);
}

#endif

#endif
