/* Poses as homogeneous matrices, and g2o's residuals on them. Nothing here uses the library's
 * maths, so tests can judge it. The plane is the part of space where z = 0. */
#ifndef HLM_TESTS_SUPPORT_POSES_H
#define HLM_TESTS_SUPPORT_POSES_H

#include "math/factor_table.h"
#include "support/random.h"

typedef struct {
    double m[3][4]; /* rotation, then translation */
} transform;

/* Of 2 or 3 coordinates, an SE(2) pose or an SE(3) pose. */
static inline transform transform_of(hlm_space space, const double *value) {
    const bool spatial = space.manifold != HLM_SE2 && space.value_size > 2;
    double axis[3] = {0, 0, 1}, angle = space.manifold == HLM_SE2 ? value[2] : 0;
    if (space.manifold == HLM_SE3) {
        const double length = hypot(hypot(value[3], value[4]), value[5]);
        for (int i = 0; i < 3 && length > 0; i++) axis[i] = value[3 + i] / length;
        angle = 2 * atan2(length, value[6]);
    }
    const double cross[3][3] = {
        {0, -axis[2], axis[1]}, {axis[2], 0, -axis[0]}, {-axis[1], axis[0], 0}};
    transform t;
    for (int r = 0; r < 3; r++) { /* Rodrigues' formula */
        for (int c = 0; c < 3; c++)
            t.m[r][c] = (r == c) * cos(angle) + sin(angle) * cross[r][c] +
                        (1 - cos(angle)) * axis[r] * axis[c];
        t.m[r][3] = r < 2 || spatial ? value[r] : 0;
    }
    return t;
}

static inline transform transform_product(transform a, transform b) {
    transform ab;
    for (int r = 0; r < 3; r++)
        for (int c = 0; c < 4; c++) {
            ab.m[r][c] = c == 3 ? a.m[r][3] : 0;
            for (int k = 0; k < 3; k++) ab.m[r][c] += a.m[r][k] * b.m[k][c];
        }
    return ab;
}

/* a^-1 b */
static inline transform transform_between(transform a, transform b) {
    transform between = {{{0}}};
    for (int r = 0; r < 3; r++)
        for (int c = 0; c < 4; c++)
            for (int k = 0; k < 3; k++)
                between.m[r][c] += a.m[k][r] * (b.m[k][c] - (c == 3 ? a.m[k][3] : 0));
    return between;
}

/* The inverse of transform_of, with qw >= 0. A vector gets the translation. */
static inline void transform_value(transform t, hlm_space space, double *value) {
    for (int i = 0; i < HLM_MIN(3, space.value_size); i++) value[i] = t.m[i][3];
    if (space.manifold == HLM_SE2) value[2] = atan2(t.m[1][0], t.m[0][0]);
    if (space.manifold != HLM_SE3) return;
    const double trace = t.m[0][0] + t.m[1][1] + t.m[2][2];
    double products[4][4]; /* 4 q q^T, whose best row gives q */
    int best = 3;
    products[3][3] = 1 + trace;
    for (int r = 0; r < 3; r++) {
        for (int c = 0; c < 3; c++) products[r][c] = t.m[r][c] + t.m[c][r] + (r == c) * (1 - trace);
        products[r][3] = products[3][r] =
            t.m[(r + 2) % 3][(r + 1) % 3] - t.m[(r + 1) % 3][(r + 2) % 3];
        if (products[r][r] > products[best][best]) best = r;
    }
    const double scale = copysign(2 * sqrt(products[best][best]), products[best][3]);
    for (int i = 0; i < 4; i++) value[3 + i] = products[best][i] / scale;
}

static inline void random_value(uint64_t *seed, hlm_space space, double *value) {
    for (int32_t i = 0; i < space.value_size; i++) value[i] = random_normal(seed);
    if (space.manifold == HLM_SE2) value[2] = HLM_PI * (2 * random_uniform(seed) - 1);
    if (space.manifold != HLM_SE3) return;
    const double length = hypot(hypot(value[3], value[4]), hypot(value[5], value[6]));
    for (int i = 3; i < 7; i++) value[i] /= length;
}

/* What the first numbers of a measurement are. A sensor's pose may follow them. */
static inline hlm_space measured_space(hlm_factor_type type) {
    const hlm_factor_shape shape = hlm_shape_of(type);
    if (type == HLM_SE2_POSITION_PRIOR || type == HLM_SE3_POSITION_PRIOR)
        return (hlm_space){HLM_VECTOR, shape.residual_size};
    return shape.spaces[shape.arity - 1];
}

/* What a factor would measure without error. Only the sensor's pose is read from `z`. */
static inline transform predicted(hlm_factor_type type, const double *x, const double *z) {
    const hlm_factor_shape shape = hlm_shape_of(type);
    const int32_t sensor_at = measured_space(type).value_size;
    transform body = transform_of(shape.spaces[0], x);
    if (sensor_at < shape.measurement_size)
        body = transform_product(body, transform_of(shape.spaces[0], z + sensor_at));
    if (shape.arity == 1) return body;
    return transform_between(body, transform_of(shape.spaces[1], x + shape.spaces[0].value_size));
}

/* `e` needs room for 7 numbers. */
static inline void reference_residual(hlm_factor_type type, const double *x, const double *z,
                                      double *e) {
    const hlm_space space = measured_space(type);
    transform_value(transform_between(transform_of(space, z), predicted(type, x, z)), space, e);
}

/* Fills `z` with what the values `x` give without error, through a random sensor if it has one. */
static inline void exact_measurement(uint64_t *seed, hlm_factor_type type, const double *x,
                                     double *z) {
    const hlm_space space = measured_space(type);
    if (space.value_size < hlm_shape_of(type).measurement_size)
        random_value(seed, (hlm_space)HLM_POSE3, z + space.value_size);
    transform_value(predicted(type, x, z), space, z);
}

#endif
