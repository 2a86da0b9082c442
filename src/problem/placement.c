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

void hlm_place_second(hlm_factor_type type, const double *first, const double *measurement,
                      double *second) {
    if (type == HLM_SE2_BETWEEN || type == HLM_SE2_POINT) {
        se2_carry(first, measurement, second);
        if (type == HLM_SE2_BETWEEN) second[2] = hlm_wrap_angle(first[2] + measurement[2]);
    } else if (type == HLM_SE3_BETWEEN) {
        se3_carry(first, measurement, second);
        hlm_quat_multiply(first + 3, measurement + 3, second + 3);
        hlm_quat_normalise(second + 3);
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
    double inverse[7] = {0, 0, 0, -z[3], -z[4], -z[5], z[6]};
    hlm_quat_rotate(inverse + 3, (double[]){-z[0], -z[1], -z[2]}, inverse);
    hlm_place_second(type, second, inverse, first);
}

void hlm_place_at_prior(hlm_factor_type type, const double *measurement, double *value) {
    if (type == HLM_SE3_PRIOR)
        hlm_place_first(HLM_SE3_BETWEEN, measurement, measurement + 7, value);
    else
        memcpy(value, measurement, (size_t)hlm_shape_of(type).measurement_size * sizeof *value);
}
