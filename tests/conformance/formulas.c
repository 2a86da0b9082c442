/* Factors that are written as formulas, against the built-in ones. */
#include "support/formulas.h"
#include "reference.h"
#include "support/bundles.h"

/* Two steps, which depend on every entry of the Jacobians. */
static void assert_same_steps(hlm_problem *built_in, hlm_problem *twin, const char *solver,
                              const char *loss) {
    assert_int_equal(rewrite_as_formulas(twin), HLM_OK);
    session sessions[2] = {session_open(built_in), session_open(twin)};
    for (session *s = sessions; s < sessions + 2; s++)
        assert_in_range(SOLVE(s, "method", "gn", "init", "file", "max-iterations", "2", "solver",
                              solver, "loss", loss),
                        HLM_OK, HLM_NOT_CONVERGED);
    const hlm_summary *expected = &sessions[0].summary, *found = &sessions[1].summary;
    assert_near(found->initial_chi2, expected->initial_chi2, 1e-12 * expected->initial_chi2);
    assert_near(found->final_cost, expected->final_cost, 1e-7 * expected->final_cost);
    assert_true(found->final_cost < 0.9 * found->initial_chi2);
    for (int32_t i = 0; i < twin->value_count; i++)
        assert_near(twin->values[i], built_in->values[i], 1e-7);
    session_close(&sessions[0]);
    session_close(&sessions[1]);
}

/* The edges fill more than one pack. */
static hlm_problem *scene_of(int32_t kind) {
    uint64_t seed = 1 + (uint64_t)kind;
    world w = world_of_kind(&seed, kind);
    scene_add(&w, (scene_recipe){6, kind < 2 ? 5 : 0, 70, 0.02, true});
    world_fix(&w, 2);
    scene_displace(&w, 0.1);
    return w.problem;
}

static void formulas_step_as_the_built_in_factors_do(void **unused) {
    (void)unused;
    static const char *const SOLVERS[] = {"cholesky", "qr", "dense-schur", "sparse-schur"};
    for (int32_t kind = 0; kind < (tested.small ? 2 : 5); kind++)
        for (int32_t i = 0; i < 2 * HLM_COUNT_OF(SOLVERS); i++)
            assert_same_steps(scene_of(kind), scene_of(kind), SOLVERS[i / 2],
                              i % 2 ? "cauchy:0.5" : "none");
}

static hlm_problem *bal_bundle(uint32_t extras) {
    return bundle_problem(2, (bundle_recipe){4, 40, HLM_CAMERA_BAL, .extras = extras});
}

static void formulas_for_cameras_take_the_schur_solvers(void **unused) {
    (void)unused;
    static const uint32_t EXTRAS[] = {0, WEIGHTS | SOME_FIXED, CAMERA_EDGES | POINT_PRIORS};
    for (int32_t trial = 0; trial < (tested.small ? 3 : 9); trial++) {
        const uint32_t extras = EXTRAS[trial % 3];
        session expected = session_open(bal_bundle(extras)), s = session_open(bal_bundle(extras));
        assert_int_equal(rewrite_as_formulas(s.problem), HLM_OK);
        assert_ends(&expected, "converged", "tolerance", "1e-9", "max-iterations", "500");
        assert_ends(&s, "converged", "solver", trial < 3 ? "auto" : ROUTES[trial / 3], "precision",
                    trial % 2 ? "mixed" : "double", "tolerance", "1e-9", "max-iterations", "500");
        assert_contains(s.summary.solver, "schur");
        assert_near(s.summary.final_chi2, expected.summary.final_chi2,
                    1e-5 * expected.summary.final_chi2);
        session_close(&s);
        session_close(&expected);
    }
}

static hlm_factor_type define(hlm_problem *problem, const char *formula) {
    hlm_factor_type type = 0;
    assert_int_equal(hlm_problem_define_formula(problem, formula, &type), HLM_OK);
    return type;
}

/* BAL's intrinsics have three numbers, as a point has. */
static void formulas_on_intrinsics_do_not_make_points_of_them(void **unused) {
    (void)unused;
    session s = session_open(bal_bundle(0));
    const hlm_factor_type prior = define(s.problem, "variable lens: 3; residual 1e4 * lens[2]");
    assert_int_equal(hlm_problem_add_factors(s.problem, prior, 1, (uint64_t[]){41}, NULL, NULL),
                     HLM_OK);
    assert_ends(&s, "converged", "max-iterations", "500");
    assert_contains(s.summary.solver, "schur");
    assert_near(value_of(s.problem, 40)[2], 0, 1e-5);
    session_close(&s);
}

static void formulas_give_the_same_bits_on_any_number_of_threads(void **unused) {
    (void)unused;
    session sessions[2];
    for (int32_t i = 0; i < 2; i++) {
        sessions[i] = session_open(generated_problem("sphere", tested.small ? "40" : "1200"));
        assert_int_equal(rewrite_as_formulas(sessions[i].problem), HLM_OK);
        assert_ends(&sessions[i], "converged", "threads", i ? "3" : "1");
    }
    assert_same_answer(&sessions[0], &sessions[1]);
    session_close(&sessions[0]);
    session_close(&sessions[1]);
}

static void formulas_that_are_not_finite_name_the_factor_or_reject_the_step(void **unused) {
    (void)unused;
    const uint64_t ids[2] = {7, 7};
    for (int32_t m = 0; m < DAMPED_METHOD_COUNT; m++) {
        session s = session_open(new_problem());
        assert_int_equal(hlm_problem_add_variables(s.problem, HLM_VECTOR, 1, 1, ids, &(double){90}),
                         HLM_OK);
        const hlm_factor_type type = define(s.problem, "variable x; data k; residual log(k * x)");
        assert_int_equal(hlm_problem_add_factors(s.problem, type, 2, ids, (double[]){1, -1}, NULL),
                         HLM_OK);
        assert_int_equal(SOLVE(&s, "method", METHODS[m]), HLM_NUMERICAL_FAILURE);
        assert_contains(hlm_solver_message(s.solver), "factor 1 of type 1024, on variable 7");
        /* The first step goes far below 0. */
        assert_int_equal(hlm_problem_set_factors(s.problem, type, 1, 1, &(double){4}, NULL),
                         HLM_OK);
        assert_ends(&s, "converged", "method", METHODS[m], "tolerance", "1e-14");
        assert_true(s.rejections > 0);
        assert_near(s.problem->values[0], 0.5, 1e-6);
        assert_int_equal(hlm_problem_set_factors(s.problem, type, 1, 1, &(double){16}, NULL),
                         HLM_OK);
        assert_ends(&s, "converged", "method", METHODS[m], "tolerance", "1e-14");
        assert_true(s.summary.plan_reused);
        assert_near(s.problem->values[0], 0.25, 1e-6);
        session_close(&s);
    }
}

int run_formula_cases(void) {
    const struct CMUnitTest cases[] = {
        cmocka_unit_test(formulas_step_as_the_built_in_factors_do),
        cmocka_unit_test(formulas_for_cameras_take_the_schur_solvers),
        cmocka_unit_test(formulas_on_intrinsics_do_not_make_points_of_them),
        cmocka_unit_test(formulas_give_the_same_bits_on_any_number_of_threads),
        cmocka_unit_test(formulas_that_are_not_finite_name_the_factor_or_reject_the_step),
    };
    return cmocka_run_group_tests_name("formulas", cases, NULL, NULL);
}
