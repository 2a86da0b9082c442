/* The maths that all back ends share, against matrices, finite differences and libm. */
#include <float.h>

#include "math/terms.h"
#include "support/near.h"
#include "support/poses.h"

enum { TRIALS = 200 };

typedef struct {
    hlm_factor_type type;
    double x[HLM_MAX_VALUES], z[HLM_MAX_MEASUREMENT];
} factor;

/* Near the ends, but far enough from pi that differences do not cross the residual's jump. */
static double some_angle(uint64_t *seed, int trial) {
    const double special[] = {0, 1e-12, -1e-6, HLM_PI - 1e-4, 1e-4 - HLM_PI, HLM_PI / 2};
    const int which = trial % (2 * HLM_COUNT_OF(special));
    return which < HLM_COUNT_OF(special) ? special[which] : 6 * random_uniform(seed) - 3;
}

/* About a random axis, and with either sign of the quaternion. */
static void random_pose_turned_by(uint64_t *seed, hlm_space space, double angle, double *value) {
    random_value(seed, space, value);
    double *turn = value + hlm_position_size(space.manifold, space.value_size);
    if (has_heading(space)) *turn = angle;
    if (!has_quaternion(space)) return;
    const double length = hypot(hypot(turn[0], turn[1]), turn[2]);
    const double sign = random_below(seed, 2) ? 1 : -1;
    for (int i = 0; i < 3; i++) turn[i] *= sign * sin(angle / 2) / length;
    turn[3] = sign * cos(angle / 2);
}

/* Both the poses and the error turn by special angles, in all combinations with the error's scale.
 */
static factor random_factor(uint64_t *seed, hlm_factor_type type, int trial) {
    const hlm_factor_shape shape = hlm_shape_of(type);
    const hlm_space space = measured_space(type);
    factor f = {.type = type};
    for (int32_t i = 0, at = 0; i < shape.arity; at += shape.spaces[i++].value_size)
        random_pose_turned_by(seed, shape.spaces[i],
                              trial % 13 ? some_angle(seed, trial / 12 + i) : HLM_PI, f.x + at);
    if (hlm_is_registration(type)) {
        registration_measurement(seed, type, f.x, 0.3, f.z);
        return f;
    }
    exact_measurement(seed, type, f.x, f.z);
    static const double log_scales[] = {0, 1e-13, -1e-8, 1e-5, -1e-2, 0.5, -1};
    double error[HLM_MAX_POSE_VALUES];
    random_pose_turned_by(seed, space, some_angle(seed, trial), error);
    error[HLM_SCALE_AT] = exp(log_scales[trial % HLM_COUNT_OF(log_scales)]);
    transform_value(transform_product(transform_of(space, f.z), transform_of(space, error)), space,
                    f.z);
    return f;
}

static void residuals_match_matrices(void **unused) {
    (void)unused;
    uint64_t seed = 1;
    for (hlm_factor_type type = 0; type < HLM_BUILT_IN_TYPES; type++)
        for (int trial = 0; trial < TRIALS; trial++) {
            const factor f = random_factor(&seed, type, trial);
            double e[HLM_MAX_RESIDUALS] = {0}, j[HLM_MAX_RESIDUALS * HLM_MAX_STEPS];
            double expected[7] = {0};
            hlm_evaluate(type, f.x, f.z, e, j);
            reference_residual(type, f.x, f.z, expected);
            for (int32_t r = 0; r < hlm_shape_of(type).residual_size; r++)
                assert_near(e[r], expected[r], 1e-13);
        }
}

static void residual_after_step(factor f, int32_t column, double length, double *e) {
    const hlm_factor_shape shape = hlm_shape_of(f.type);
    double step[HLM_MAX_STEPS] = {0}, moved[HLM_MAX_VALUES] = {0};
    step[column] = length;
    for (int32_t i = 0, at = 0; i < shape.arity; at += shape.spaces[i++].value_size)
        hlm_retract(shape.spaces[i].manifold, hlm_space_steps(shape.spaces[i]), f.x + at,
                    step + hlm_steps_before(shape.spaces, i), moved + at);
    reference_residual(f.type, moved, f.z, e);
}

static void check_jacobian(factor f) {
    const hlm_factor_shape shape = hlm_shape_of(f.type);
    const int32_t steps = hlm_steps_before(shape.spaces, shape.arity);
    const double h = 1e-5;
    double e[HLM_MAX_RESIDUALS], j[HLM_MAX_RESIDUALS * HLM_MAX_STEPS];
    for (int i = 0; i < HLM_COUNT_OF(j); i++) j[i] = (double)NAN; /* every entry must be set */
    hlm_evaluate(f.type, f.x, f.z, e, j);
    for (int32_t column = 0; column < steps; column++) {
        double ahead[7] = {0}, behind[7] = {0};
        residual_after_step(f, column, h, ahead);
        residual_after_step(f, column, -h, behind);
        for (int32_t r = 0; r < shape.residual_size; r++)
            assert_near(j[r * steps + column], (ahead[r] - behind[r]) / (2 * h), 2e-9);
    }
}

static void jacobians_match_finite_differences(void **unused) {
    (void)unused;
    uint64_t seed = 2;
    for (hlm_factor_type type = 0; type < HLM_BUILT_IN_TYPES; type++)
        for (int trial = 0; trial < TRIALS; trial++)
            check_jacobian(random_factor(&seed, type, trial));
}

/* Positions on a grid of 2^-20 keep every bit when they are moved by 2^22. */
static void edges_lose_no_digits_far_from_the_origin(void **unused) {
    (void)unused;
    uint64_t seed = 3;
    for (hlm_factor_type type = 0; type < HLM_BUILT_IN_TYPES; type++) {
        const hlm_factor_shape shape = hlm_shape_of(type);
        if (shape.arity < 2 || hlm_position_size(shape.spaces[0].manifold, 0) == 0) continue;
        factor f = random_factor(&seed, type, 7);
        double *const xs[2] = {f.x, f.x + shape.spaces[0].value_size};
        double near[HLM_MAX_RESIDUALS] = {0}, far[HLM_MAX_RESIDUALS] = {0},
               j[HLM_MAX_RESIDUALS * HLM_MAX_STEPS];
        for (int i = 0; i < 2; i++) *xs[i] = round(*xs[i] * 0x1p20) * 0x1p-20;
        hlm_evaluate(type, f.x, f.z, near, j);
        for (int i = 0; i < 2; i++) *xs[i] += 0x1p22;
        hlm_evaluate(type, f.x, f.z, far, j);
        for (int r = 0; r < HLM_MAX_RESIDUALS; r++) assert_near(far[r], near[r], 1e-14);
    }
}

static double test_angle(uint64_t *seed, int i) {
    const int eighths = i % 41 - 20;
    if (i < 41) return eighths * HLM_PI / 4;
    if (i < 123) return nextafter(eighths * HLM_PI / 4, i < 82 ? -DBL_MAX : DBL_MAX);
    return random_normal(seed) * pow(10, random_below(seed, 14) - 8);
}

static void sincos_matches_libm(void **unused) {
    (void)unused;
    uint64_t seed = 4;
    for (int i = 0; i < 100000; i++) {
        const double angle = test_angle(&seed, i);
        double sine = 0, cosine = 0;
        hlm_sincos(angle, &sine, &cosine);
        assert_near(sine, sin(angle), 2 * DBL_EPSILON * fmin(1, fabs(angle)));
        assert_near(cosine, cos(angle), 2 * DBL_EPSILON);
    }
}

static void wrapping_matches_libm(void **unused) {
    (void)unused;
    uint64_t seed = 5;
    for (int i = 0; i < 100000; i++) {
        const double angle = test_angle(&seed, i), wrapped = hlm_wrap_angle(angle);
        if (!(wrapped > -HLM_PI && wrapped <= HLM_PI))
            fail_msg("%.17g wraps to %.17g", angle, wrapped);
        if (angle > -HLM_PI && angle <= HLM_PI) assert_near(wrapped, angle, 0);
        assert_near(remainder(wrapped - angle, 2 * HLM_PI), 0, 2 * DBL_EPSILON * fabs(angle));
    }
}

static void steps_turn_about_the_axes_of_the_world(void **unused) {
    (void)unused;
    uint64_t seed = 6;
    const hlm_space space = HLM_POSE3;
    for (int trial = 0; trial < TRIALS; trial++) {
        double pose[7], step[6], moved[7];
        random_value(&seed, space, pose);
        for (int i = 0; i < 6; i++) step[i] = 1e-3 * random_normal(&seed);
        hlm_retract(HLM_SE3, 6, pose, step, moved);
        const double angle = hypot(hypot(step[3], step[4]), step[5]), s = sin(angle / 2) / angle;
        const double turn[7] = {0, 0, 0, s * step[3], s * step[4], s * step[5], cos(angle / 2)};
        const transform turned =
            transform_product(transform_of(space, turn), transform_of(space, pose));
        for (int i = 0; i < 9; i++)
            assert_near(transform_of(space, moved).m[i / 3][i % 3], turned.m[i / 3][i % 3], 2e-8);
        for (int i = 0; i < 3; i++) assert_near(moved[i], pose[i] + step[i], 0);
        assert_near(hypot(hypot(moved[3], moved[4]), hypot(moved[5], moved[6])), 1, 1e-15);
    }
}

/* exp(n v) is exp(v) n times over, which reaches beyond the reference's plain series. */
static void long_logarithms_keep_their_digits(void **unused) {
    (void)unused;
    uint64_t seed = 8;
    const hlm_space space = HLM_SIMILARITY;
    for (int trial = 0; trial < TRIALS; trial++) {
        double value[8], logarithm[7], expected[7], again[8];
        random_pose_turned_by(&seed, space, some_angle(&seed, trial), value);
        const transform one = transform_of(space, value);
        transform power = one;
        const int times = 1 + random_below(&seed, 25);
        for (int i = 1; i < times; i++) power = transform_product(power, one);
        hlm_sim3_log(value, logarithm);
        transform_log(one, expected);
        for (int i = 0; i < 7; i++) assert_near(logarithm[i], expected[i], 1e-14);
        for (int i = 0; i < 7; i++) logarithm[i] *= times;
        hlm_sim3_exp(logarithm, again);
        const transform found = transform_of(space, again);
        assert_near(found.log_scale, power.log_scale, 1e-13);
        for (int i = 0; i < 12; i++)
            assert_near(found.m[i / 4][i % 4], power.m[i / 4][i % 4],
                        1e-12 * (i % 4 == 3 ? 1 + again[7] : 1));
    }
}

/* The terms are the triangle of [-e J]^T W [-e J], and chi2 is its corner. */
static void check_terms(uint64_t *seed, int32_t n, int32_t steps) {
    enum { N = HLM_MAX_RESIDUALS };
    double full[N][N], packed[HLM_TRIANGLE(N)], e[N] = {0}, scratch[N] = {0};
    double augmented[N][HLM_MAX_STEPS + 1];
    double *j = test_calloc((size_t)n * steps, sizeof *j); /* guarded at both ends */
    double *terms = test_calloc(HLM_TERM_COUNT(steps), sizeof *terms);
    for (int32_t r = 0, at = 0; r < n; r++) {
        for (int32_t c = r; c < n; c++)
            packed[at++] = full[r][c] = full[c][r] = random_normal(seed);
        for (int32_t c = 0; c < steps; c++)
            j[r * steps + c] = augmented[r][c + 1] = random_normal(seed);
        e[r] = random_normal(seed);
        augmented[r][0] = -e[r];
    }
    hlm_normal_terms(n, steps, packed, e, j, scratch, terms);
    assert_near(hlm_chi2(n, packed, e, scratch), terms[0], 1e-13);
    for (int32_t row = 0, at = 0; row <= steps; row++)
        for (int32_t column = 0; column <= row; column++, at++) {
            double sum = 0;
            for (int32_t a = 0; a < n; a++)
                for (int32_t b = 0; b < n; b++)
                    sum += augmented[a][row] * full[a][b] * augmented[b][column];
            assert_near(terms[at], sum, 1e-13);
            assert_int_equal(hlm_term_index(row - 1, column - 1), at);
            assert_int_equal(hlm_term_index(column - 1, row - 1), at);
        }
    test_free(j);
    test_free(terms);
}

static void terms_match_a_plain_product(void **unused) {
    (void)unused;
    uint64_t seed = 7;
    for (int32_t n = 1; n <= HLM_MAX_RESIDUALS; n++)
        for (int32_t steps = 1; steps <= HLM_MAX_STEPS; steps++) check_terms(&seed, n, steps);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(residuals_match_matrices),
        cmocka_unit_test(jacobians_match_finite_differences),
        cmocka_unit_test(edges_lose_no_digits_far_from_the_origin),
        cmocka_unit_test(sincos_matches_libm),
        cmocka_unit_test(wrapping_matches_libm),
        cmocka_unit_test(steps_turn_about_the_axes_of_the_world),
        cmocka_unit_test(long_logarithms_keep_their_digits),
        cmocka_unit_test(terms_match_a_plain_product),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
