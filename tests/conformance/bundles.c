/* Bundles at their edges, and what a Schur solver refuses. */
#include "support/bundles.h"
#include "reference.h"

static void an_exact_bundle_returns_to_zero(void **unused) {
    (void)unused;
    const bundle_recipe recipe = {4, 16, HLM_CAMERA_BAL, .extras = EXACT};
    for (int32_t r = 0; r < ROUTE_COUNT; r++)
        for (int32_t m = 0; m < (tested.small ? 1 : METHOD_COUNT); m++) {
            session s = session_open(bundle_problem(1, recipe));
            assert_ends(&s, "converged", "solver", ROUTES[r], "method", METHODS[m]);
            assert_true(s.summary.initial_chi2 > 100);
            assert_near(reference_chi2(s.problem, s.problem->values), 0, 1e-16);
            session_close(&s);
        }
}

/* The general path keeps such points on straight steps, so it only bounds the optimum. */
static void points_at_tiny_parallax_do_no_harm(void **unused) {
    (void)unused;
    const bundle_recipe recipe = {4, 35, .lenses = 1, .extras = FAR_POINTS};
    session general = session_open(bundle_problem(2, recipe));
    assert_in_range(SOLVE_ON_HOST(&general, "solver", "cholesky", "max-iterations", "10"), HLM_OK,
                    HLM_NOT_CONVERGED);
    for (int32_t i = 0; i < 3 * ROUTE_COUNT; i += tested.small ? 5 : 1) {
        session s = session_open(bundle_problem(2, recipe));
        assert_ends(&s, "converged", "solver", ROUTES[i % ROUTE_COUNT], "precision",
                    HLM_PRECISION_NAMES[i / ROUTE_COUNT]);
        assert_near(s.summary.final_chi2, reference_chi2(s.problem, s.problem->values),
                    1e-9 * s.summary.final_chi2);
        assert_near(s.summary.final_chi2, 0, 1.03 * general.summary.final_chi2);
        session_close(&s);
    }
    session_close(&general);
}

static void points_behind_are_counted_and_stay_in_chi2(void **unused) {
    (void)unused;
    for (int32_t r = 0; r < ROUTE_COUNT; r++) {
        const hlm_camera_model model = r == 1 ? HLM_CAMERA_BAL : HLM_CAMERA_SIMPLE_PINHOLE;
        session s = session_open(
            bundle_problem(3, (bundle_recipe){4, 16, model, .lenses = 1, .extras = BEHIND}));
        assert_ends(&s, "converged", "solver", ROUTES[r]);
        assert_int_equal(s.summary.observations_behind, 2);
        assert_near(s.summary.final_chi2, reference_chi2(s.problem, s.problem->values),
                    1e-10 * s.summary.final_chi2);
        assert_true(s.summary.final_chi2 < 0.01 * s.summary.initial_chi2);
        session_close(&s);
    }
}

/* The first number of a variable, with `*user` for its slope. */
static int32_t evaluate_first(void *user, const hlm_evaluation *at) {
    for (int64_t f = 0; f < at->count; f++) {
        at->residuals[f] = at->values[0][3 * f] - at->measurements[f];
        for (int32_t i = 0; i < 3 && at->jacobians; i++)
            at->jacobians[0][3 * f + i] = i ? 0 : *(double *)user;
    }
    return 0;
}

static uint64_t add_callback(hlm_problem *problem, int32_t variable, double *slope) {
    const hlm_manifold manifold = HLM_VECTOR;
    const int32_t size = 3;
    const hlm_factor_definition definition = {
        sizeof definition, 1, &manifold, &size, 1, 1, evaluate_first, .user = slope};
    hlm_factor_type type = HLM_NONE;
    const uint64_t id = problem->variables[variable].id;
    assert_int_equal(hlm_problem_define_callback(problem, &definition, &type), HLM_OK);
    assert_int_equal(
        hlm_problem_add_factors(problem, type, 1, &id, value_of(problem, variable), NULL), HLM_OK);
    return id;
}

static const bundle_recipe PLAIN = {.images = 4, .points = 16};

static void a_point_with_another_factor_is_not_eliminated(void **unused) {
    (void)unused;
    double slope = 1;
    session s = session_open(bundle_problem(4, PLAIN));
    assert_ends(&s, "max-iterations", "max-iterations", "0");
    assert_contains(s.summary.solver, "-schur");
    const uint64_t id = add_callback(s.problem, 6, &slope);
    for (int32_t r = 0; r < ROUTE_COUNT; r++) {
        assert_int_equal(SOLVE(&s, "solver", ROUTES[r]), HLM_BAD_INPUT);
        assert_contains(hlm_solver_message(s.solver), "point 7,");
    }
    assert_ends(&s, "converged", NULL);
    assert_string_equal(s.summary.solver, "cholesky");

    assert_int_equal(hlm_problem_set_fixed(s.problem, 1, &id, 1), HLM_OK);
    assert_ends(&s, "converged", NULL);
    assert_contains(s.summary.solver, "-schur");
    session_close(&s);
}

/* The lenses were added before the poses, but each follows its pose in the reduced system. */
static void a_non_finite_jacobian_in_a_bundle_names_its_variable(void **unused) {
    (void)unused;
    double slope = (double)NAN;
    for (int32_t r = 0; r < ROUTE_COUNT; r++) {
        session s = session_open(bundle_problem(6, PLAIN));
        const uint64_t id = add_callback(s.problem, PLAIN.points + 1, &slope);
        assert_int_equal(SOLVE(&s, "solver", ROUTES[r]), HLM_NUMERICAL_FAILURE);
        assert_blames(&s, id);
        session_close(&s);
    }
}

int run_bundle_cases(void) {
    const struct CMUnitTest cases[] = {
        cmocka_unit_test(an_exact_bundle_returns_to_zero),
        cmocka_unit_test(points_at_tiny_parallax_do_no_harm),
        cmocka_unit_test(points_behind_are_counted_and_stay_in_chi2),
        cmocka_unit_test(a_point_with_another_factor_is_not_eliminated),
        cmocka_unit_test(a_non_finite_jacobian_in_a_bundle_names_its_variable),
    };
    return cmocka_run_group_tests_name("bundles", cases, NULL, NULL);
}
