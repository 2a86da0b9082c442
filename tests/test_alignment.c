/* A bundle with position priors in another frame and scale. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "problem/problem.h"
#include "support/near.h"
#include "support/random.h"

static hlm_summary solve(hlm_problem *problem, const char *init, const char *iterations,
                         bool *aligned) {
    hlm_options *options = NULL;
    hlm_solver *solver = NULL;
    hlm_summary summary = {.size = sizeof summary};
    assert_int_equal(hlm_options_create(&options), HLM_OK);
    assert_int_equal(hlm_options_set(options, "init", init), HLM_OK);
    assert_int_equal(hlm_options_set(options, "max-iterations", iterations), HLM_OK);
    assert_int_equal(hlm_solver_create(problem, &solver), HLM_OK);
    assert_true(hlm_solver_solve(solver, options) <= HLM_NOT_CONVERGED);
    assert_int_equal(hlm_solver_get_summary(solver, &summary), HLM_OK);
    *aligned = strcmp(summary.init, "aligned") == 0;
    hlm_solver_destroy(solver);
    hlm_options_destroy(options);
    return summary;
}

/* A solved bundle whose first `priors` cameras have exact priors in a random frame. */
static hlm_problem *bundle_with_priors(uint64_t seed, int32_t priors, double *optimum) {
    hlm_problem *problem = NULL;
    hlm_options *options = NULL;
    bool aligned = false;
    assert_int_equal(hlm_problem_create(&problem), HLM_OK);
    assert_int_equal(hlm_options_create(&options), HLM_OK);
    assert_int_equal(hlm_options_set(options, "cameras", "8"), HLM_OK);
    assert_int_equal(hlm_options_set(options, "points", "200"), HLM_OK);
    assert_int_equal(hlm_problem_generate(problem, "bundle", options, NULL), HLM_OK);
    hlm_options_destroy(options);
    *optimum = solve(problem, "auto", "100", &aligned).final_chi2;

    double turn[4], position[3];
    for (int i = 0; i < 4; i++) turn[i] = random_normal(&seed);
    hlm_quat_normalise(turn);
    for (int32_t v = 0; v < problem->variable_count && priors > 0; v++) {
        const hlm_variable camera = problem->variables[v];
        if (camera.manifold != HLM_SE3) continue;
        hlm_quat_rotate(turn, problem->values + camera.offset, position);
        for (int i = 0; i < 3; i++) position[i] = 12 * position[i] + 5e5 * i;
        assert_int_equal(
            hlm_problem_add_factors(problem, HLM_SE3_POSITION_PRIOR, 1, &camera.id, position, NULL),
            HLM_OK);
        priors--;
    }
    return problem;
}

static void the_start_meets_exact_priors(void **unused) {
    (void)unused;
    for (int32_t priors = 1; priors <= 8; priors++) {
        double optimum = 0;
        bool aligned = false;
        hlm_problem *problem = bundle_with_priors((uint64_t)priors, priors, &optimum);
        const hlm_summary summary = solve(problem, "auto", "0", &aligned);
        assert_true(aligned);
        assert_true(summary.initial_chi2 > 1e10);
        assert_near(summary.final_chi2 / optimum, 1, 1e-6);
        hlm_problem_destroy(problem);
    }
}

static void a_given_start_or_a_fixed_pose_is_left_alone(void **unused) {
    (void)unused;
    double optimum = 0;
    bool aligned = true;
    hlm_problem *problem = bundle_with_priors(1, 5, &optimum);
    assert_true(solve(problem, "file", "0", &aligned).final_chi2 > 1e10);
    assert_false(aligned);
    const uint64_t id =
        problem->variables[problem->batches[HLM_SE3_POSITION_PRIOR].variables[0]].id;
    assert_int_equal(hlm_problem_set_fixed(problem, 1, &id, 1), HLM_OK);
    assert_true(solve(problem, "auto", "0", &aligned).final_chi2 > 1e10);
    assert_false(aligned);
    hlm_problem_destroy(problem);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_start_meets_exact_priors),
        cmocka_unit_test(a_given_start_or_a_fixed_pose_is_left_alone)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
