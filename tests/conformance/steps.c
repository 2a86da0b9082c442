/* Every linear solver as the minimizer's, and a problem's systems as the caller gets them. */
#include <helmert/linear.h>

#include "reference.h"
#include "support/bundles.h"
#include "support/scenes.h"

static hlm_problem *small_graph(int32_t dimension) {
    const int32_t poses = tested.small ? 4 : 30;
    return scene_problem(7, dimension, (scene_recipe){poses, poses / 3, poses / 2, 0.02, false});
}

static int32_t keep_residual(void *worst, const hlm_iteration *iteration) {
    if (iteration->iteration == 1) *(double *)worst = iteration->linear_residual;
    return 0;
}

static void steps_of_every_solver_reach_the_optimum(void **state) {
    (void)state;
    for (int32_t i = 3 * HLM_SOLVER_CHOLESKY; i < 3 * HLM_SOLVER_CUDSS; i += tested.small ? 2 : 1) {
        const char *solver = HLM_SOLVER_NAMES[i / 3], *precision = HLM_PRECISION_NAMES[i % 3];
        session s = session_open(small_graph(tested.small ? 2 : 2 + i % 2));
        assert_ends(&s, "converged", "solver", solver, "precision", precision, "method",
                    METHODS[i / 2 % 3]);
        assert_string_equal(s.summary.solver, solver);
        assert_string_equal(s.summary.precision, precision);
        assert_int_equal(s.summary.linear_iterations > 0, hlm_is_krylov(i / 3));
        assert_at_optimum(&s);
        session_close(&s);
    }
}

/* Callbacks, singular weights, losses, damping and held directions all at once. */
static void steps_agree_between_solvers(void **state) {
    (void)state;
    static const char *const solvers[] = {"cholesky", "sparse-schur", "dense-cholesky", "qr"};
    const bundle_recipe recipe = {3, tested.small ? 6 : 20, .lenses = 1,
                                  .extras = CALLBACKS | WEIGHTS | SOME_FIXED | CAMERA_PRIORS};
    double cost = 0;
    for (int32_t i = 0; i < HLM_COUNT_OF(solvers); i++) {
        session s = session_open(bundle_problem(8, recipe));
        hlm_options *options =
            tested_options(SETTINGS("solver", solvers[i], "loss", "cauchy:9", "init", "file",
                                    "max-iterations", "1", "measure-steps", "true"));
        double residual = 1;
        hlm_solver_on_iteration(s.solver, keep_residual, &residual);
        assert_int_equal(hlm_solver_solve(s.solver, options), HLM_NOT_CONVERGED);
        s.summary.size = sizeof s.summary;
        assert_int_equal(hlm_solver_get_summary(s.solver, &s.summary), HLM_OK);
        assert_true(residual > 0 && residual < 1e-9);
        if (i == 0) cost = s.summary.final_cost;
        if (!hlm_is_schur(s.solver->engine.solver)) /* which bends its steps */
            assert_near(s.summary.final_cost, cost, 1e-7 * cost);
        hlm_options_destroy(options);
        session_close(&s);
    }
}

static void steps_without_checks_reach_the_optimum(void **state) {
    (void)state;
    static const char *const solvers[] = {"cholesky", "qr", "pcg"};
    for (int32_t i = 0; i < HLM_COUNT_OF(solvers); i++) {
        session s = session_open(small_graph(2));
        assert_ends(&s, "converged", "solver", solvers[i], "precision", i ? "double" : "mixed",
                    "checks", "off");
        assert_at_optimum(&s);
        session_close(&s);
    }
}

/* The gradient is below the iterative solvers' absolute tolerance from the start. */
static void steps_do_not_end_for_faint_information(void **state) {
    (void)state;
    static const char *const solvers[] = {"pcg", "cgls"};
    for (int32_t i = 0; i < HLM_COUNT_OF(solvers); i++) {
        session s = session_open(small_graph(2)), faint = session_open(small_graph(2));
        for (int32_t b = 0; b < faint.problem->batch_count; b++) {
            const hlm_batch *batch = &faint.problem->batches[b];
            for (int64_t e = 0; e < (int64_t)batch->count * HLM_TRIANGLE(batch->residual_size); e++)
                batch->information[e] *= 1e-100;
        }
        assert_ends(&s, "converged", "solver", "cholesky");
        assert_ends(&faint, "converged", "solver", solvers[i]);
        assert_near(faint.summary.final_chi2 / s.summary.final_chi2 * 1e100, 1, 1e-4);
        session_close(&s);
        session_close(&faint);
    }
}

static void steps_follow_the_callers_order(void **state) {
    (void)state;
    enum { POSES = 12 };
    uint64_t ids[POSES];
    for (int32_t i = 0; i < 2; i++) {
        session s = session_open(scene_problem(9, 2, (scene_recipe){POSES, 0, 0, 0.02, true}));
        const char *precision = i ? "mixed" : "double";
        assert_ends(&s, "converged", "ordering", "amd", "precision", precision);
        const int64_t least = s.summary.factor_nonzeros;
        for (int32_t p = 0; p < POSES; p++) ids[p] = scene_id(p * 5 % POSES);
        assert_int_equal(hlm_solver_set_order(s.solver, POSES - 1, ids), HLM_OK);
        assert_ends(&s, "converged", "precision", precision);
        assert_string_equal(s.summary.ordering, "given");
        assert_true(s.summary.factor_nonzeros > least);
        assert_at_optimum(&s);
        assert_int_equal(SOLVE(&s, "solver", "pcg"), HLM_BAD_INPUT);
        ids[1] = ids[0];
        assert_int_equal(hlm_solver_set_order(s.solver, POSES, ids), HLM_BAD_INPUT);
        assert_contains(hlm_solver_message(s.solver), "twice");
        session_close(&s);
    }
}

static void steps_systems_match_differences(void **state) {
    (void)state;
    session s = session_open(scene_problem(10, 3, (scene_recipe){5, 2, 3, 0.02, true}));
    const dense_system expected = reference_system(&s);
    hlm_matrices *owner = NULL;
    assert_int_equal(hlm_matrices_create(&owner), HLM_OK);
    for (int32_t which = HLM_JACOBIAN; which <= HLM_NORMAL_MATRIX; which++) {
        hlm_matrix a = {.size = sizeof a};
        hlm_vectors b = {.size = sizeof b};
        assert_int_equal(hlm_matrices_linearize(owner, s.problem, which, NULL, &a, &b), HLM_OK);
        assert_int_equal(a.columns, expected.order);
        const double *values = a.values, *rhs = b.values;
        const dense_system got = dense_zeros(&s, expected.order);
        for (int32_t row = 0; row < a.rows; row++)
            for (int32_t e = a.starts[row]; e < a.starts[row + 1]; e++) {
                const int32_t column = a.column_indices[e];
                if (which == HLM_NORMAL_MATRIX) {
                    *dense_at(got, row, column) = *dense_at(got, column, row) = values[e];
                    got.rhs[row] = rhs[row];
                    continue;
                }
                got.rhs[column] += values[e] * rhs[row];
                for (int32_t f = a.starts[row]; f < a.starts[row + 1]; f++)
                    *dense_at(got, column, a.column_indices[f]) += values[e] * values[f];
            }
        for (int32_t r = 0; r < got.order; r++) {
            const double size = 1e-5 * *dense_at(expected, r, r);
            assert_near(got.rhs[r], expected.rhs[r], size);
            for (int32_t c = 0; c < got.order; c++)
                assert_near(*dense_at(got, r, c), *dense_at(expected, r, c), size);
        }
    }
    hlm_matrices_destroy(owner);
    session_close(&s);
}

int run_step_cases(void) {
    const struct CMUnitTest cases[] = {
        cmocka_unit_test(steps_of_every_solver_reach_the_optimum),
        cmocka_unit_test(steps_agree_between_solvers),
        cmocka_unit_test(steps_without_checks_reach_the_optimum),
        cmocka_unit_test(steps_do_not_end_for_faint_information),
        cmocka_unit_test(steps_follow_the_callers_order),
        cmocka_unit_test(steps_systems_match_differences),
    };
    return cmocka_run_group_tests_name("steps", cases, NULL, NULL);
}
