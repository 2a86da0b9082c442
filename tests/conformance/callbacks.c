/* Factors that the caller evaluates. */
#include <pthread.h>

#include "styles.h"
#include "support/scenes.h"

/* ---- Three variables: gains g and biases b of run-time sizes, and a landmark p ---- */

enum { MAX_GAINS = 40, GAIN_ID = 1, BIAS_ID = 3, POSES = 4, POINTS = 6 };

typedef struct {
    int32_t sizes[3]; /* of g, p and b */
    double gains[2][MAX_GAINS], biases[MAX_GAINS];
    pthread_t thread;
} sensor;

static double reading(const sensor *model, const double *g, const double *p, const double *b,
                      int32_t r) {
    return g[r] * p[r % model->sizes[1]] + sinh(b[r % model->sizes[2]]);
}

/* A measurement is the readings and then the factor's own number. */
static int32_t evaluate_sensor(void *user, const hlm_evaluation *run) {
    const sensor *model = user;
    const int32_t n = model->sizes[0], d = model->sizes[1], m = model->sizes[2];
    if (!pthread_equal(pthread_self(), model->thread)) return 1;
    for (int32_t f = 0; f < run->count; f++) {
        const double *g = run->values[0] + f * n, *p = run->values[1] + f * d;
        const double *b = run->values[2] + f * m, *z = run->measurements + f * (n + 1);
        if (z[n] != (double)(run->first + f)) return 2;
        for (int32_t r = 0, row = f * n; r < n; r++, row++) {
            run->residuals[row] = reading(model, g, p, b, r) - z[r];
            if (!run->jacobians) continue;
            run->jacobians[0][row * n + r] = p[r % d];
            run->jacobians[1][row * d + r % d] = g[r];
            run->jacobians[2][row * m + r % m] = cosh(b[r % m]);
        }
    }
    return 0;
}

static void add_vector(world *w, uint64_t id, int32_t size, double *truth) {
    double start[MAX_GAINS];
    for (int32_t i = 0; i < size; i++) {
        truth[i] = random_normal(w->seed);
        start[i] = truth[i] + 0.2 * random_normal(w->seed);
    }
    assert_int_equal(hlm_problem_add_variables(w->problem, HLM_VECTOR, size, 1, &id, start),
                     HLM_OK);
}

/* Each reading is taken twice, with opposite errors. So the optimum is the truth, and its chi2,
 * which this returns, is that of the errors. */
static double add_sensors(world *w, sensor *model) {
    const int32_t n = model->sizes[0];
    add_vector(w, GAIN_ID, n, model->gains[0]);
    add_vector(w, BIAS_ID, model->sizes[2], model->biases);
    add_vector(w, GAIN_ID + 1, n, model->gains[1]);
    const hlm_manifold manifolds[3] = {HLM_VECTOR, HLM_VECTOR, HLM_VECTOR};
    const hlm_factor_definition definition = {
        sizeof definition, 3, manifolds, model->sizes, n, n + 1, evaluate_sensor, .user = model};
    hlm_factor_type type = 0;
    assert_int_equal(hlm_problem_define_callback(w->problem, &definition, &type), HLM_OK);
    double z[MAX_GAINS + 1], information[HLM_TRIANGLE(MAX_GAINS)], *next = information, chi2 = 0;
    for (int32_t r = 0; r < n; r++)
        for (int32_t c = r; c < n; c++) *next++ = r == c ? 3 : 1; /* 2 I + 1 1^T */
    for (int32_t f = 0; f < 4 * POINTS; f++) {
        const int32_t gain = f / 2 % 2, point = POSES + f / 4;
        const double error = f % 2 ? 0.01 : -0.01;
        for (int32_t r = 0; r < n; r++)
            z[r] = reading(model, model->gains[gain], w->truth[point], model->biases, r) + error;
        z[n] = f;
        chi2 += error * error * (2 * n + n * n);
        const uint64_t ids[3] = {GAIN_ID + gain, scene_id(point), BIAS_ID};
        assert_int_equal(hlm_problem_add_factors(w->problem, type, 1, ids, z, information), HLM_OK);
    }
    return chi2;
}

static void assert_vector_is(session *s, uint64_t id, int32_t size, const double *expected) {
    double value[MAX_GAINS];
    assert_int_equal(hlm_problem_get_values(s->problem, 1, &id, value), HLM_OK);
    for (int32_t i = 0; i < size; i++) assert_near(value[i], expected[i], 1e-6);
}

static void callbacks_mix_with_built_in_factors(void **unused) {
    (void)unused;
    static const int32_t sizes[][3] = {{1, 2, 1}, {5, 3, 4}, {MAX_GAINS, 2, 9}};
    uint64_t seed = 1;
    for (int32_t trial = 0; trial < HLM_COUNT_OF(sizes) * METHOD_COUNT; trial++) {
        sensor model = {.thread = pthread_self()};
        memcpy(model.sizes, sizes[trial / METHOD_COUNT], sizeof model.sizes);
        world w = world_create(&seed, model.sizes[1]);
        scene_add(&w, (scene_recipe){POSES, POINTS, 2, 0, true});
        if (trial % 2) world_fix(&w, POSES + 1);
        scene_displace(&w, 0.1);
        const double chi2 = add_sensors(&w, &model);
        session s = session_open(w.problem);
        assert_ends(&s, "converged", "method", METHODS[trial % METHOD_COUNT], "tolerance", "1e-12",
                    "threads", "3");
        assert_near(s.summary.final_chi2, chi2, 1e-9 * chi2);
        for (int32_t i = 0; i < 2; i++)
            assert_vector_is(&s, GAIN_ID + i, model.sizes[0], model.gains[i]);
        assert_vector_is(&s, BIAS_ID, model.sizes[2], model.biases);
        for (int32_t v = POSES; v < POSES + POINTS; v++)
            assert_vector_is(&s, scene_id(v), w.dimension, w.truth[v]);
        session_close(&s);
    }
}

/* ---- log x on each of three scalars: least at 1, and not finite where a whole step from 9 ends
 * ---- */

enum { FIRST_ID = 70 };

typedef struct {
    int32_t calls, failing_call, non_finite;
    double slope_factor; /* 1 for true Jacobians */
    int32_t style;
    styled_callback callback;
} logarithm;

static int32_t evaluate_logarithm(void *user, const hlm_evaluation *run) {
    logarithm *model = user;
    if (++model->calls == model->failing_call) return 42;
    for (int32_t f = 0; f < run->count; f++) {
        const double x = run->values[0][f];
        run->residuals[f] = log(x);
        model->non_finite += !isfinite(run->residuals[f]);
        if (run->jacobians) run->jacobians[0][f] = (f == 1 ? model->slope_factor : 1) / x;
    }
    return 0;
}

static session open_logarithms(logarithm *model, double others, double middle) {
    hlm_problem *problem = new_problem();
    const uint64_t ids[3] = {FIRST_ID, FIRST_ID + 1, FIRST_ID + 2};
    const double values[3] = {others, middle, others};
    const hlm_manifold manifold = HLM_VECTOR;
    const int32_t size = 1;
    const hlm_factor_definition definition = {
        sizeof definition, 1, &manifold, &size, 1, 0, evaluate_logarithm, .user = model};
    const hlm_factor_type type =
        define_in_style(problem, definition, model->style, &model->callback);
    assert_int_equal(hlm_problem_add_variables(problem, HLM_VECTOR, 1, 3, ids, values), HLM_OK);
    assert_int_equal(hlm_problem_add_factors(problem, type, 3, ids, NULL, NULL), HLM_OK);
    return session_open(problem);
}

static void a_failing_callback_ends_the_solve_and_changes_nothing(void **unused) {
    (void)unused;
    for (int32_t trial = 0; trial < 6 * METHOD_COUNT * style_count(); trial++) {
        logarithm model = {.failing_call = 1 + trial / METHOD_COUNT % 6,
                           .slope_factor = 1,
                           .style = trial / METHOD_COUNT / 6};
        session s = open_logarithms(&model, 2, 0.1);
        assert_int_equal(SOLVE(&s, "method", METHODS[trial % METHOD_COUNT]), HLM_BAD_INPUT);
        assert_contains(hlm_solver_message(s.solver), "returned 42");
        assert_int_equal(model.calls, model.failing_call);
        assert_ends(&s, "converged", NULL);
        assert_near(s.problem->values[1], 1, 1e-12);
        session_close(&s);
    }
}

static void a_non_finite_start_names_its_factor(void **unused) {
    (void)unused;
    for (int32_t trial = 0; trial < 2 * METHOD_COUNT * style_count(); trial++) {
        logarithm model = {.slope_factor = 1, .style = trial / METHOD_COUNT / 2};
        session s = open_logarithms(&model, 2, -(trial / METHOD_COUNT % 2));
        assert_int_equal(SOLVE(&s, "method", METHODS[trial % METHOD_COUNT]), HLM_NUMERICAL_FAILURE);
        assert_contains(hlm_solver_message(s.solver), "factor 1 of type 1024");
        assert_blames(&s, FIRST_ID + 1);
        session_close(&s);
    }
}

static void a_non_finite_jacobian_names_its_variable(void **unused) {
    (void)unused;
    for (int32_t trial = 0; trial < METHOD_COUNT * style_count(); trial++) {
        const int32_t variant = trial / METHOD_COUNT;
        logarithm model = {.slope_factor = variant % 2 ? HUGE_VAL : (double)NAN,
                           .style = variant & ON_DEVICE};
        session s = open_logarithms(&model, 2, 2);
        assert_int_equal(SOLVE(&s, "method", METHODS[trial % METHOD_COUNT]), HLM_NUMERICAL_FAILURE);
        assert_blames(&s, FIRST_ID + 1);
        assert_int_equal(model.non_finite, 0); /* it never saw the failed step */
        session_close(&s);
    }
}

/* Gauss-Newton has no other step to try. A bounded loss must not hide the residual. */
static void a_non_finite_step_is_only_rejected(void **unused) {
    (void)unused;
    for (int32_t trial = 0; trial < 2 * METHOD_COUNT * style_count(); trial++) {
        logarithm model = {.slope_factor = 1, .style = trial / METHOD_COUNT / 2};
        session s = open_logarithms(&model, 2, 9);
        const bool damped = trial % METHOD_COUNT < DAMPED_METHOD_COUNT;
        assert_ends(&s, damped ? "converged" : "stalled", "method", METHODS[trial % METHOD_COUNT],
                    "loss", trial % 2 ? "tukey:10" : "none");
        assert_true(model.non_finite > 0 && s.rejections > 0);
        assert_near(s.problem->values[1], damped ? 1 : 9, 1e-12);
        session_close(&s);
    }
}

static void differences_take_one_side_at_the_edge_of_the_domain(void **unused) {
    (void)unused;
    for (int32_t style = BY_DIFFERENCES; style < style_count(); style += ON_DEVICE) {
        logarithm model = {.style = style};
        session s = open_logarithms(&model, 2, 1e-9);
        assert_ends(&s, "converged", NULL);
        assert_true(model.non_finite > 0);
        assert_near(s.problem->values[1], 1, 1e-12);
        session_close(&s);
    }
}

static void a_wrong_jacobian_stalls_the_solve(void **unused) {
    (void)unused;
    for (int32_t m = 0; m < DAMPED_METHOD_COUNT; m++) {
        logarithm model = {.slope_factor = -1};
        session s = open_logarithms(&model, 1, 2);
        assert_ends(&s, "stalled", "method", METHODS[m]);
        assert_near(s.problem->values[1], 2, 0);
        session_close(&s);
    }
}

int run_callback_cases(void) {
    const struct CMUnitTest cases[] = {
        cmocka_unit_test(callbacks_mix_with_built_in_factors),
        cmocka_unit_test(a_failing_callback_ends_the_solve_and_changes_nothing),
        cmocka_unit_test(a_non_finite_start_names_its_factor),
        cmocka_unit_test(a_non_finite_jacobian_names_its_variable),
        cmocka_unit_test(differences_take_one_side_at_the_edge_of_the_domain),
        cmocka_unit_test(a_non_finite_step_is_only_rejected),
        cmocka_unit_test(a_wrong_jacobian_stalls_the_solve),
    };
    return cmocka_run_group_tests_name("callbacks", cases, NULL, NULL);
}
