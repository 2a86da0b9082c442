/* The language of formulas: values against C's, derivatives against differences, and bad text. */
#include "support/allocator.h"

#include <stdio.h>

#include "expression/program.h"
#include "support/formulas.h"
#include "support/handles.h"
#include "support/world.h"

enum { MOST = 32 };

typedef struct {
    int32_t count;
    double e[MOST], j[MOST * MOST];
} outcome;

static outcome evaluate(const hlm_batch *batch, const double *x, const double *z) {
    outcome result = {.count = batch->residual_size};
    assert_int_equal(
        batch->evaluate(batch->user, &(hlm_evaluation){.count = 1,
                                                       .values = &x,
                                                       .measurements = z,
                                                       .residuals = result.e,
                                                       .jacobians = (double *[]){result.j}}),
        0);
    return result;
}

/* Of a formula with one variable. It checks the derivatives on the way. */
static outcome outcome_of(const char *formula, const double *x, const double *z) {
    hlm_problem *problem = new_problem();
    hlm_factor_type type = 0;
    if (hlm_problem_define_formula(problem, formula, &type) != HLM_OK)
        fail_msg("%s: %s", formula, hlm_problem_message(problem));
    const hlm_batch *batch = &problem->batches[HLM_BUILT_IN_TYPES];
    const outcome at = evaluate(batch, x, z);
    const int32_t steps = hlm_batch_steps(batch);
    for (int32_t c = 0; c < steps; c++) {
        outcome sides[2];
        for (int32_t side = 0; side < 2; side++) {
            double step[MOST] = {0}, moved[MOST];
            step[c] = side ? -1e-5 : 1e-5;
            hlm_retract(batch->spaces[0].manifold, steps, x, step, moved);
            sides[side] = evaluate(batch, moved, z);
        }
        for (int32_t r = 0; r < at.count; r++) {
            const double found = at.j[r * steps + c],
                         slope = (sides[0].e[r] - sides[1].e[r]) / 2e-5;
            if (!(fabs(found - slope) <= 1e-7 * (1 + fabs(slope))))
                fail_msg("%s: entry %d, %d is %.12g, not %.12g", formula, r, c, found, slope);
        }
    }
    hlm_problem_destroy(problem);
    return at;
}

static void assert_gives(const char *formula, const double *x, const double *z, int32_t count,
                         const double *expected) {
    const outcome found = outcome_of(formula, x, z);
    assert_int_equal(found.count, count);
    for (int32_t r = 0; r < count; r++)
        if (!(fabs(found.e[r] - expected[r]) <= 1e-12))
            fail_msg("%s: residual %d is %.17g, not %.17g", formula, r, found.e[r], expected[r]);
}

#define GIVES(text, ...)                                                                           \
    assert_gives("variable v: 3; data k; x = v[0]; y = v[1]; z = v[2]\n" text,                     \
                 (double[]){x, y, z}, &k, HLM_COUNT_OF(((double[]){__VA_ARGS__})),                 \
                 (double[]){__VA_ARGS__})
#define AS_IN_C(...) GIVES("residual " #__VA_ARGS__, __VA_ARGS__)

static void numbers_and_matrices_have_their_values_and_derivatives(void **unused) {
    (void)unused;
    const double x = 0.3, y = -0.7, z = 1.9, k = 4;
    AS_IN_C(x - y - z, x / y / z, -x * -y + -z, x - (-y), -x - y, 2 - x * y, x * y - 2, +x * 0 + 1);
    AS_IN_C(sqrt(z), exp(x * y), expm1(y), log(z), log1p(y), sin(z), cos(z), tan(z), erf(y));
    AS_IN_C(asin(y), acos(y), atan(z), sinh(y), cosh(y), tanh(y), floor(y), atan2(y, x * y));
    AS_IN_C(pow(z, y), pow(y, 7), pow(y, -2), pow(z, 0.5), pow(y, k), pow(k - 4, z), pow(x, 0));
    AS_IN_C(x<y, x> y, k <= 4, k >= 5, k == 4, k != 4, 1e-3, .5, 2., 1E+2);
    GIVES("residual -z^2, 2^-1, 2**3^2, abs(y), min(x, y), max(v, 0), wrap(9 * z), wrap(-pi)",
          -z * z, 0.5, 512, -y, y, x, 0, z, 9 * z - 6 * HLM_PI, HLM_PI);
    GIVES("residual select(y > 0, sqrt(y), y), select(v < 1, v, 2 * v), norm(v), norm(v * (k - 4))",
          y, x, y, 2 * z, sqrt(x * x + y * y + z * z), 0);
    GIVES("residual sqrt(max(y, 0)), max(y, 0)^0.3, acos(min(z, 1)), asin(max(-z, -1)), "
          "sqrt(1 - min(z, 1)^2)",
          0, 0, 0, -HLM_PI / 2, 0);
    GIVES("m = [x, y, z;  # a comment\n 1, 2, 3]\r\n residual m @ v, m[1], m[:, 1], "
          "transpose(m)[2, 0]",
          x * x + y * y + z * z, x + 2 * y + 3 * z, 1, 2, 3, y, 2, z);
    GIVES("residual v[1:], v[:1], sum(v), cross(v, [1, 0, 0]); residual det([x, y; z, k])", y, z, x,
          x + y + z, 0, z, -y, x * k - y * z);
    GIVES("m = [v; 1, 2, 3; v * v]; residual inverse(m) @ m @ v, inverse(m[:2, :2]) @ m[:2, 0]", x,
          y, z, 1, 0);
    GIVES("function dot(x, α) { y = x + 1\n return y * α + k }; x = dot(x, z); residual x, y, "
          "norm(z)",
          (x + 1) * z + k, y, z);
}

static const hlm_space GROUP_SPACES[] = {HLM_POSE2, HLM_POSE3, HLM_SIMILARITY, HLM_ROTATION2,
                                         HLM_ROTATION3};
static const char *const GROUP_NAMES[] = {"se2", "se3", "sim3", "so2", "so3"};

static const char *with_group(int32_t group, const char *text) {
    static char formula[256];
    char *next = formula;
    for (; *text; text++)
        next += *text == '$' ? sprintf(next, "%s", GROUP_NAMES[group]) : sprintf(next, "%c", *text);
    return formula;
}

static void groups_multiply_as_their_matrices_do(void **unused) {
    (void)unused;
    uint64_t seed = 1;
    for (int32_t trial = 0; trial < 20; trial++) {
        const hlm_space space = GROUP_SPACES[trial % 5];
        double a[HLM_MAX_POSE_VALUES], b[HLM_MAX_POSE_VALUES];
        random_value(&seed, space, a), random_value(&seed, space, b);
        const transform expected =
            transform_between(transform_of(space, a), transform_of(space, b));
        const int32_t at = hlm_quaternion_at(space.manifold);
        for (int32_t i = 0; i < 4 && at != HLM_NONE; i++) b[at + i] *= 3;
        const outcome product = outcome_of(
            with_group(trial % 5, "variable a: $; data b: $; residual (inverse(a) * b)[:]"), a, b);
        const transform found = transform_of(space, product.e);
        assert_near(found.log_scale, expected.log_scale, 1e-12);
        for (int i = 0; i < 12; i++)
            assert_near(found.m[i / 4][i % 4], expected.m[i / 4][i % 4], 1e-12);
    }
}

/* The exponential is the one map that doubles by squaring and starts as the identity map. The sizes
 * lie on both sides of where series take over. */
static void logarithms_undo_exponentials_at_every_size(void **unused) {
    (void)unused;
    uint64_t seed = 2;
    for (int32_t trial = 0; trial < 5 * 16; trial++) {
        const int32_t group = trial % 5, steps = hlm_space_steps(GROUP_SPACES[group]);
        double v[2 * HLM_MAX_POSE_STEPS];
        for (int32_t i = 0; i < steps; i++)
            v[i] = trial < 5 ? 0 : (random_uniform(&seed) - 0.5) * pow(0.4, floor(trial / 5.0) - 1);
        for (int32_t i = 0; i < steps; i++) v[steps + i] = 2 * v[i];
        char text[128];
        snprintf(text, sizeof text, "variable v: %d; a = $_exp(v); residual log(a), log(a * a)",
                 steps);
        assert_gives(with_group(group, text), v, NULL, 2 * steps, v);
    }
    assert_gives("variable v: 3; a = se3_exp([1, 0, 0, v]); residual position(a), "
                 "matrix(rotation(a))[1], log(so3(-rotation(a)[:]))",
                 (double[]){0, 0, 1}, NULL, 9,
                 (double[]){sin(1), 1 - cos(1), 0, sin(1), cos(1), 0, 0, 0, 1});
}

static void equal_parts_are_computed_once(void **unused) {
    (void)unused;
    hlm_program *program = NULL;
    hlm_error error;
    assert_int_equal(hlm_program_compile("variable a, b; residual exp(a * b) + 1, exp(-b * -a)",
                                         &program, &error),
                     HLM_OK);
    const hlm_routine *routine = &program->routines[1];
    int32_t exponentials = 0;
    for (int32_t i = 0; i < routine->length; i++)
        exponentials += routine->code[i].computation.operation == HLM_OP_EXP;
    assert_int_equal(exponentials, 1);
    hlm_program_destroy(program);
}

static void bad_formulas_are_refused_with_their_place(void **unused) {
    (void)unused;
    static const char *const cases[][2] = {
        {"", "no variable"},
        {"variable x", "no residual"},
        {"variable x\nresidual x + yy", "line 2 of the formula, at column 14: yy is not known"},
        {"variable x\n\nresidual (x", "line 3"},
        {"variable x, x", "x is declared twice"},
        {"variable x: 0", "a size such as"},
        {"variable x: 257", "over 256 unknowns"},
        {"variable x; data d: 300; residual d", "over 256 residuals"},
        {"variable x; data d: 16384x16384", "too large"},
        {"variable x: 3; residual x[3]", "outside a vector of 3"},
        {"variable x: 3; residual x[x[0]]", "whole constant"},
        {"variable x: 3; residual x + x[:2]", "a vector of 3 and a vector of 2"},
        {"variable x: 3; residual x @ x", "use dot"},
        {"variable x: 3\nresidual dot(x, x[:2])", "line 2"},
        {"variable x: 3; residual [x; 1]", "equally long"},
        {"variable x: 2; residual cross(x, x)", "no function cross takes a vector of 2 and"},
        {"variable a: se3; residual a", "take its log"},
        {"variable a: se3; residual a + 1", "an se3 has no such arithmetic"},
        {"variable a: se3; residual a * [1, 2]", "takes an se3 and a vector of 2"},
        {"variable x: 3; residual log(so3(x))", "4 numbers, not 3"},
        {"variable x; residual 0 < x < 1", "\"<\" is out of place"},
        {"variable x; residual 1e999", "a finite number"},
        {"variable x; residual 2x", "an operator"},
        {"variable x; function f(a) { return f(a) }; residual f(x)", "call itself"},
        {"variable x; function f(a) { a = 1 }; residual f(x)", "out of place"},
        {"variable x; function f(a, n) { return a }; function f(a: 1) { return a; ", "write }"}};
    hlm_problem *problem = new_problem();
    for (int32_t i = 0; i < HLM_COUNT_OF(cases); i++) {
        hlm_factor_type type = 0;
        assert_int_equal(hlm_problem_define_formula(problem, cases[i][0], &type), HLM_BAD_INPUT);
        assert_contains(hlm_problem_message(problem), cases[i][1]);
    }
    assert_int_equal(problem->batch_count, HLM_BUILT_IN_TYPES);
    hlm_problem_destroy(problem);
}

static void spoiled_formulas_are_taken_or_refused(void **unused) {
    (void)unused;
    static const char SIGNS[] = "()[]{},;:*@^-<#\n.0937abpx\xff";
    uint64_t seed = 3;
    int32_t taken = 0;
    for (int32_t trial = 0; trial < 600; trial++) {
        char text[512];
        const int length = snprintf(
            text, sizeof text, "function f(a: 3) { return [a; a] }\n%s; residual f([1, 2, 3])",
            formula_of(trial % 2 ? HLM_SE3_BETWEEN : HLM_REPROJECTION(HLM_CAMERA_BAL)));
        text[random_below(&seed, length)] = SIGNS[random_below(&seed, sizeof SIGNS)];
        hlm_program *program = NULL;
        hlm_error error = {""};
        const hlm_status status = hlm_program_compile(text, &program, &error);
        if (status != HLM_OK) assert_contains(error.text, "the formula");
        taken += status == HLM_OK;
        hlm_program_destroy(program);
    }
    assert_in_range(taken, 1, 300);
}

static void a_failed_allocation_leaves_the_problem_as_it_was(void **unused) {
    (void)unused;
    skip_unless_allocations_can_fail();
    hlm_status status = HLM_OUT_OF_MEMORY;
    for (int64_t allowed = 0; status != HLM_OK; allowed++) {
        const int64_t before = live;
        hlm_problem *problem = new_problem();
        hlm_factor_type type = 0;
        until_failure = allowed;
        status = hlm_problem_define_formula(problem, formula_of(HLM_SIM3_BETWEEN), &type);
        const bool has_failed = until_failure < 0;
        until_failure = -1;
        assert_int_equal(status, has_failed ? HLM_OUT_OF_MEMORY : HLM_OK);
        assert_int_equal(problem->batch_count, HLM_BUILT_IN_TYPES + !has_failed);
        hlm_problem_destroy(problem);
        assert_int_equal(live, before);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(numbers_and_matrices_have_their_values_and_derivatives),
        cmocka_unit_test(groups_multiply_as_their_matrices_do),
        cmocka_unit_test(logarithms_undo_exponentials_at_every_size),
        cmocka_unit_test(equal_parts_are_computed_once),
        cmocka_unit_test(bad_formulas_are_refused_with_their_place),
        cmocka_unit_test(spoiled_formulas_are_taken_or_refused),
        cmocka_unit_test(a_failed_allocation_leaves_the_problem_as_it_was),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
