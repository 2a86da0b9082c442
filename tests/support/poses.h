/* Poses as homogeneous matrices, and g2o's residuals on them. Nothing here uses the library's
 * maths, so tests can judge it. The plane is the part of space where z = 0. */
#ifndef HLM_TESTS_SUPPORT_POSES_H
#define HLM_TESTS_SUPPORT_POSES_H

#include "math/factor_table.h"
#include "support/random.h"

typedef struct {
    double m[3][4]; /* rotation, then translation */
    double log_scale;
} transform;

static inline bool has_heading(hlm_space space) {
    return space.manifold == HLM_SE2 || space.manifold == HLM_SO2;
}

static inline bool has_quaternion(hlm_space space) {
    return space.manifold != HLM_VECTOR && !has_heading(space);
}

/* Of 2 or 3 coordinates, or of a value of any other manifold. */
static inline transform transform_of(hlm_space space, const double *value) {
    const int32_t coordinates = hlm_position_size(space.manifold, space.value_size);
    const double *turn = value + coordinates;
    double axis[3] = {0, 0, 1}, angle = has_heading(space) ? *turn : 0;
    if (has_quaternion(space)) {
        const double length = hypot(hypot(turn[0], turn[1]), turn[2]);
        for (int i = 0; i < 3 && length > 0; i++) axis[i] = turn[i] / length;
        angle = 2 * atan2(length, turn[3]);
    }
    const double cross[3][3] = {
        {0, -axis[2], axis[1]}, {axis[2], 0, -axis[0]}, {-axis[1], axis[0], 0}};
    transform t = {.log_scale = space.manifold == HLM_SIM3 ? log(value[7]) : 0};
    for (int r = 0; r < 3; r++) { /* Rodrigues' formula */
        for (int c = 0; c < 3; c++)
            t.m[r][c] = (r == c) * cos(angle) + sin(angle) * cross[r][c] +
                        (1 - cos(angle)) * axis[r] * axis[c];
        t.m[r][3] = r < coordinates ? value[r] : 0;
    }
    return t;
}

static inline transform transform_product(transform a, transform b) {
    transform ab = {.log_scale = a.log_scale + b.log_scale};
    for (int r = 0; r < 3; r++) b.m[r][3] *= exp(a.log_scale);
    for (int r = 0; r < 3; r++)
        for (int c = 0; c < 4; c++) {
            ab.m[r][c] = c == 3 ? a.m[r][3] : 0;
            for (int k = 0; k < 3; k++) ab.m[r][c] += a.m[r][k] * b.m[k][c];
        }
    return ab;
}

/* a^-1 b */
static inline transform transform_between(transform a, transform b) {
    transform between = {.log_scale = b.log_scale - a.log_scale};
    for (int r = 0; r < 3; r++)
        for (int c = 0; c < 4; c++)
            for (int k = 0; k < 3; k++)
                between.m[r][c] += a.m[k][r] * (b.m[k][c] - (c == 3 ? a.m[k][3] : 0));
    for (int r = 0; r < 3; r++) between.m[r][3] /= exp(a.log_scale);
    return between;
}

/* The inverse of transform_of, with qw >= 0. A vector gets the translation. */
static inline void transform_value(transform t, hlm_space space, double *value) {
    const int32_t coordinates = hlm_position_size(space.manifold, space.value_size);
    for (int i = 0; i < HLM_MIN(3, coordinates); i++) value[i] = t.m[i][3];
    if (has_heading(space)) value[coordinates] = atan2(t.m[1][0], t.m[0][0]);
    if (space.manifold == HLM_SIM3) value[7] = exp(t.log_scale);
    if (!has_quaternion(space)) return;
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
    for (int i = 0; i < 4; i++) value[coordinates + i] = products[best][i] / scale;
}

/* The rotation vector of a transform. */
static inline void transform_turn(transform t, double w[3]) {
    double q[4];
    transform_value(t, (hlm_space)HLM_ROTATION3, q);
    const double sine = hypot(hypot(q[0], q[1]), q[2]);
    for (int i = 0; i < 3; i++) w[i] = sine > 0 ? 2 * atan2(sine, q[3]) * q[i] / sine : 0;
}

static inline long double determinant(long double a[3][3]) {
    long double sum = 0;
    for (int c = 0; c < 3; c++)
        sum += a[0][c] *
               (a[1][(c + 1) % 3] * a[2][(c + 2) % 3] - a[1][(c + 2) % 3] * a[2][(c + 1) % 3]);
    return sum;
}

/* (w, u, g), by the plain series of the matrix that takes u to the translation, and Cramer's rule.
 */
static inline void transform_log(transform t, double e[7]) {
    transform_turn(t, e);
    const double g = e[6] = t.log_scale;
    const double s[3][3] = {{g, -e[2], e[1]}, {e[2], g, -e[0]}, {-e[1], e[0], g}};
    long double sum[3][3] = {{0}}, next[3][3];
    for (int n = 20 + (int)(4 * (fabs(g) + hypot(hypot(e[0], e[1]), e[2]))); n > 1; n--) {
        for (int r = 0; r < 3; r++)
            for (int c = 0; c < 3; c++)
                next[r][c] = (r == c) +
                             (s[r][0] * sum[0][c] + s[r][1] * sum[1][c] + s[r][2] * sum[2][c]) / n;
        memcpy(sum, next, sizeof sum);
    }
    for (int c = 0; c < 3; c++) {
        memcpy(next, sum, sizeof sum);
        for (int r = 0; r < 3; r++) next[r][c] = t.m[r][3];
        e[3 + c] = (double)(determinant(next) / determinant(sum));
    }
}

static inline void random_value(uint64_t *seed, hlm_space space, double *value) {
    for (int32_t i = 0; i < space.value_size; i++) value[i] = random_normal(seed);
    double *turn = value + hlm_position_size(space.manifold, space.value_size);
    if (has_heading(space)) *turn = HLM_PI * (2 * random_uniform(seed) - 1);
    if (space.manifold == HLM_SIM3) value[7] = exp(0.4 * value[7]);
    if (!has_quaternion(space)) return;
    const double length = hypot(hypot(turn[0], turn[1]), hypot(turn[2], turn[3]));
    for (int i = 0; i < 4; i++) turn[i] /= length;
}

/* What the first numbers of a measurement are. A sensor's pose may follow them. */
static inline hlm_space measured_space(hlm_factor_type type) {
    return hlm_shape_of(type).parts[0];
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

/* A point of the body in the world, or with 0 for `shifts` a direction. */
static inline void transform_apply(transform t, const double v[3], double shifts, double moved[3]) {
    for (int r = 0; r < 3; r++)
        moved[r] = t.m[r][0] * v[0] + t.m[r][1] * v[1] + t.m[r][2] * v[2] + shifts * t.m[r][3];
}

static inline void registration_residual(hlm_factor_type type, const double *x, const double *z,
                                         double *e) {
    const transform body = transform_of((hlm_space)HLM_POSE3, x);
    if (type == HLM_PNP) {
        const transform seen = transform_between(body, transform_of((hlm_space)HLM_POINT3, z));
        for (int i = 0; i < 2; i++) e[i] = seen.m[i][3] / seen.m[2][3] - z[3 + i];
        return;
    }
    double p[3], normal[3] = {0}, along = 0;
    transform_apply(body, z, 1, p);
    for (int i = 0; i < 3 && type == HLM_POINT_TO_POINT; i++) e[i] = p[i] - z[3 + i];
    if (type == HLM_POINT_TO_POINT) return;
    if (type == HLM_SYMMETRIC_POINT_TO_PLANE) transform_apply(body, z + 6, 0, normal);
    const double *n = z + hlm_shape_of(type).measurement_size - 3;
    for (int i = 0; i < 3; i++) along += (normal[i] + n[i]) * (p[i] - z[3 + i]);
    e[0] = along;
}

/* For the pose `x`, with noise of this size in all numbers. A camera has its point well in front.
 */
static inline void registration_measurement(uint64_t *seed, hlm_factor_type type, const double *x,
                                            double noise, double *z) {
    const transform body = transform_of((hlm_space)HLM_POSE3, x);
    const int32_t size = hlm_shape_of(type).measurement_size;
    for (int32_t i = 0; i < size; i++) z[i] = random_normal(seed);
    if (type == HLM_PNP) {
        const double depth = 4 + 4 * random_uniform(seed);
        z[3] = random_normal(seed) / 2, z[4] = random_normal(seed) / 2;
        transform_apply(body, (double[]){depth * z[3], depth * z[4], depth}, 1, z);
    } else {
        transform_apply(body, z, 1, z + 3);
    }
    if (type == HLM_SYMMETRIC_POINT_TO_PLANE) transform_apply(body, z + 6, 0, z + 9);
    for (int32_t i = 0; i < size; i++) z[i] += noise * random_normal(seed);
}

/* `e` needs room for 7 numbers. */
static inline void reference_residual(hlm_factor_type type, const double *x, const double *z,
                                      double *e) {
    if (hlm_is_registration(type)) {
        registration_residual(type, x, z, e);
        return;
    }
    const hlm_space space = measured_space(type);
    const transform error = transform_between(transform_of(space, z), predicted(type, x, z));
    if (space.manifold == HLM_SIM3)
        transform_log(error, e);
    else if (space.manifold == HLM_SO3)
        transform_turn(error, e);
    else
        transform_value(error, space, e);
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
