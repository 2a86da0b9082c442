#include "problem/placement.h"

static void se2_carry(const double pose[3], const double local[2], double world[2]) {
    double sine = 0, cosine = 0;
    hlm_sincos(pose[2], &sine, &cosine);
    world[0] = pose[0] + (cosine * local[0] - sine * local[1]);
    world[1] = pose[1] + (sine * local[0] + cosine * local[1]);
}

static void se3_carry(const double pose[7], const double local[3], double world[3]) {
    hlm_quat_rotate(pose + 3, local, world);
    for (int i = 0; i < 3; i++) world[i] += pose[i];
}

static void compose_rotations(const double a[4], const double b[4], double ab[4]) {
    hlm_quat_multiply(a, b, ab);
    hlm_quat_normalise(ab);
}

/* Of the measurement of a between factor other than SE(2)'s. */
static void invert(hlm_factor_type type, const double *z, double *inverse) {
    if (type == HLM_SO2_BETWEEN) {
        inverse[0] = -z[0];
        return;
    }
    const int32_t at = type == HLM_SO3_BETWEEN ? 0 : 3;
    for (int i = 0; i < 4; i++) inverse[at + i] = i < 3 ? -z[at + i] : z[at + i];
    if (type == HLM_SO3_BETWEEN) return;
    const double shrink = inverse[HLM_SCALE_AT] =
        type == HLM_SIM3_BETWEEN ? 1 / z[HLM_SCALE_AT] : 1;
    hlm_quat_rotate(inverse + 3, (double[]){-shrink * z[0], -shrink * z[1], -shrink * z[2]},
                    inverse);
}

void hlm_place_second(hlm_factor_type type, const double *first, const double *measurement,
                      double *second) {
    if (type == HLM_SE2_BETWEEN || type == HLM_SE2_POINT) {
        se2_carry(first, measurement, second);
        if (type == HLM_SE2_BETWEEN) second[2] = hlm_wrap_angle(first[2] + measurement[2]);
    } else if (type == HLM_SE3_BETWEEN) {
        se3_carry(first, measurement, second);
        compose_rotations(first + 3, measurement + 3, second + 3);
    } else if (type == HLM_SIM3_BETWEEN) {
        const double *z = measurement, scale = first[HLM_SCALE_AT];
        se3_carry(first, (double[]){scale * z[0], scale * z[1], scale * z[2]}, second);
        compose_rotations(first + 3, z + 3, second + 3);
        second[HLM_SCALE_AT] = scale * z[HLM_SCALE_AT];
    } else if (type == HLM_SO2_BETWEEN) {
        second[0] = hlm_wrap_angle(first[0] + measurement[0]);
    } else if (type == HLM_SO3_BETWEEN) {
        compose_rotations(first, measurement, second);
    } else {
        double on_body[3];
        se3_carry(measurement + 3, measurement, on_body);
        se3_carry(first, on_body, second);
    }
}

void hlm_place_first(hlm_factor_type type, const double *second, const double *measurement,
                     double *first) {
    const double *z = measurement;
    if (type == HLM_SE2_BETWEEN) {
        first[2] = hlm_wrap_angle(second[2] - z[2]);
        se2_carry((double[]){second[0], second[1], first[2]}, (double[]){-z[0], -z[1]}, first);
        return;
    }
    double inverse[HLM_MAX_MEASUREMENT] = {0};
    invert(type, z, inverse);
    hlm_place_second(type, second, inverse, first);
}

void hlm_place_at_prior(hlm_factor_type type, const double *measurement, double *value) {
    if (type == HLM_SE3_PRIOR)
        hlm_place_first(HLM_SE3_BETWEEN, measurement, measurement + 7, value);
    else
        memcpy(value, measurement, (size_t)hlm_shape_of(type).measurement_size * sizeof *value);
}

void hlm_pose_in_space(hlm_manifold manifold, const double *value, double pose[7]) {
    const int32_t coordinates = hlm_position_size(manifold, 0), at = hlm_quaternion_at(manifold);
    for (int32_t i = 0; i < 7; i++) pose[i] = i < coordinates ? value[i] : 0;
    if (at != HLM_NONE)
        memcpy(pose + 3, value + at, 4 * sizeof *pose);
    else
        pose[5] = sin(value[coordinates] / 2), pose[6] = cos(value[coordinates] / 2);
}
