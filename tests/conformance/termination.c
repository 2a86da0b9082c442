/* Solves that end early. Each leaves its best estimate, or after an error the problem as it was. */
#include <stdio.h>

#include "reference.h"
#include "support/bundles.h"
#include "support/scenes.h"

static const scene_recipe SCENE = {6, 2, 4, 0.03, false};

static void assert_holds_final_estimate(const session *s) {
    const double chi2 = reference_chi2(s->problem, s->problem->values);
    assert_near(s->summary.final_chi2, chi2, 1e-10 * chi2);
}

static void limits_end_the_solve(void **unused) {
    (void)unused;
    for (int32_t m = 0; m < METHOD_COUNT; m++) {
        session s = session_open(scene_problem(1, 2, SCENE));
        const double *start = copy_of_values(&s);
        assert_ends(&s, "max-iterations", "method", METHODS[m], "max-iterations", "0", "init",
                    "file");
        assert_values_are(&s, start);
        assert_ends(&s, "time-limit", "method", METHODS[m], "time-limit", "1e-9");
        assert_values_are(&s, start);
        assert_ends(&s, "max-iterations", "method", METHODS[m], "max-iterations", "1", "init",
                    "file");
        assert_int_equal(s.summary.iterations, 1);
        assert_true(s.summary.final_chi2 < s.summary.initial_chi2);
        assert_holds_final_estimate(&s);
        assert_ends(&s, "converged", "method", METHODS[m]);
        assert_at_optimum(&s);
        session_close(&s);
    }
}

/* So far from the optimum that whole steps go uphill. */
static session open_far_start(uint64_t seed) {
    world w = world_create(&seed, 2 + (int32_t)(seed % 2));
    w.scale = 10;
    scene_add(&w, SCENE);
    scene_displace(&w, 1.5);
    return session_open(w.problem);
}

static void a_stopped_solve_keeps_its_best_estimate(void **unused) {
    (void)unused;
    for (int32_t m = 0; m < METHOD_COUNT; m++) {
        int32_t stops_above_the_best = 0;
        for (int32_t trial = 0; trial < (tested.small ? 24 : 120); trial++) {
            session s = open_far_start(trial / 6);
            s.stop_at = trial % 6;
            SOLVE(&s, "method", METHODS[m], "init", "file");
            if (s.summary.iterations == s.stop_at &&
                strcmp(s.summary.termination, "converged") != 0)
                assert_string_equal(s.summary.termination, "stopped");
            assert_in_range(s.summary.iterations, 0, s.stop_at);
            assert_holds_final_estimate(&s);
            stops_above_the_best += s.rejections > 0 || s.last_cost > s.least_cost;
            session_close(&s);
        }
        assert_true(stops_above_the_best > 0);
    }
}

/* The optimum may be a local one, and the harness sees to it that chi2 never rises. */
static void far_starts_end_at_an_optimum(void **unused) {
    (void)unused;
    for (int32_t trial = 0; trial < (tested.small ? 4 : 40); trial++) {
        session s = open_far_start(trial / DAMPED_METHOD_COUNT);
        assert_ends(&s, "converged", "method", METHODS[trial % DAMPED_METHOD_COUNT],
                    "max-iterations", "500", "init", "file");
        assert_at_optimum(&s);
        session_close(&s);
    }
}

static void values_that_overflow_name_their_variable(void **unused) {
    (void)unused;
    session s = session_open(scene_problem(2, 2, SCENE));
    const uint64_t id = scene_id(0);
    const double huge[3] = {1e200, 0, 0};
    assert_int_equal(hlm_problem_set_values(s.problem, 1, &id, huge), HLM_OK);
    assert_int_equal(SOLVE(&s, "init", "file"), HLM_NUMERICAL_FAILURE);
    assert_blames(&s, id);
    session_close(&s);
}

/* Raises the limit until the solve fits, so that each allocation that can fail first does. */
static void check_lack_of_memory(hlm_problem *problem, hlm_problem *twin, const char *solver) {
    session s = session_open(problem), fresh = session_open(twin);
    assert_ends(&fresh, "converged", "solver", solver);
    int32_t failures = 0;
    for (int64_t bytes = 1;; bytes += fresh.summary.device_bytes / 20, failures++) {
        char limit[24];
        snprintf(limit, sizeof limit, "%lld", (long long)bytes);
        setenv("HELMERT_EMULATED_BYTES", limit, 1);
        const hlm_status status = SOLVE(&s, "solver", solver);
        if (status == HLM_OK) break;
        assert_int_equal(status, HLM_OUT_OF_MEMORY);
        assert_contains(hlm_solver_message(s.solver), "device memory");
        assert_true(bytes < fresh.summary.device_bytes);
    }
    assert_true(failures > 1);
    assert_same_answer(&s, &fresh);
    session_close(&s);
    session_close(&fresh);
}

static void lack_of_device_memory_is_an_error(void **unused) {
    (void)unused;
    check_lack_of_memory(generated_problem("grid", "27"), generated_problem("grid", "27"), "auto");
    const bundle_recipe recipe = {.images = 4, .points = 16};
    for (int32_t r = 0; r < ROUTE_COUNT; r++)
        check_lack_of_memory(bundle_problem(1, recipe), bundle_problem(1, recipe), ROUTES[r]);
}

int run_termination_cases(void) {
    const struct CMUnitTest cases[] = {
        cmocka_unit_test(limits_end_the_solve),
        cmocka_unit_test(a_stopped_solve_keeps_its_best_estimate),
        cmocka_unit_test(far_starts_end_at_an_optimum),
        cmocka_unit_test(values_that_overflow_name_their_variable),
    };
    const struct CMUnitTest on_the_emulator[] = {
        cmocka_unit_test_teardown(lack_of_device_memory_is_an_error, lift_memory_limit),
    };
    int failures = cmocka_run_group_tests_name("termination", cases, NULL, NULL);
    if (tested.emulated)
        failures += cmocka_run_group_tests_name("device memory", on_the_emulator, NULL, NULL);
    return failures;
}
