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

HLM_INLINE int32_t hlm_step_size(hlm_manifold manifold, int32_t value_size) {
    return manifold == HLM_SE3 ? 6 : value_size;
}

#if !defined(HLM_VECTOR_BYTES) /* one variable at a time from here on */

HLM_INLINE void hlm_quat_normalise(double q[4]) {
    const double scale = 1 / sqrt(hlm_dot3(q, q) + q[3] * q[3]);
    for (int i = 0; i < 4; i++) q[i] *= scale;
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
    for (int32_t i = 0; i < step_size; i++) moved[i] = value[i] + step[i];
    if (manifold == HLM_SE2) moved[2] = hlm_wrap_angle(moved[2]);
}

#endif

#endif
