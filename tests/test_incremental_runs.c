/* Long runs of the incremental solver: the work and memory that they take, and replays. */
#include "support/history.h"

static hlm_incremental_info replay(hlm_problem *problem, hlm_replay_summary *summary) {
    hlm_incremental *s = new_incremental();
    assert_done(s, hlm_incremental_replay(s, problem, NULL, NULL, NULL, summary));
    const hlm_incremental_info info = info_of(s);
    assert_int_equal(hlm_incremental_replay(s, problem, NULL, NULL, NULL, NULL), HLM_BAD_INPUT);
    assert_contains(hlm_incremental_message(s), "empty solver");
    hlm_incremental_destroy(s);
    return info;
}

static double batch_chi2(hlm_problem *problem) {
    hlm_solver *solver = NULL;
    hlm_options *options = OPTIONS("device", "cpu", "threads", "1");
    hlm_summary summary = {.size = sizeof summary};
    assert_int_equal(hlm_solver_create(problem, &solver), HLM_OK);
    assert_int_equal(hlm_solver_solve(solver, options), HLM_OK);
    assert_int_equal(hlm_solver_get_summary(solver, &summary), HLM_OK);
    hlm_solver_destroy(solver);
    hlm_options_destroy(options);
    return summary.final_chi2;
}

static void updates_redo_little_and_memory_follows_the_factor(void **unused) {
    (void)unused;
    const char *const sizes[] = {"250", "1000"};
    double bytes_per_entry[2];
    for (int32_t i = 0; i < 2; i++) {
        hlm_problem *problem = generated_problem("manhattan", sizes[i]);
        hlm_problem *same = generated_problem("manhattan", sizes[i]);
        hlm_replay_summary summary = {.size = sizeof summary};
        const hlm_incremental_info info = replay(problem, &summary);
        const double optimum = batch_chi2(same);
        assert_near(summary.final_chi2, optimum, 1e-6 * optimum);
        assert_near(summary.chi2_before_closing, optimum, 1e-3 * optimum);
        assert_int_equal(info.updates, problem->variable_count + 1);
        assert_true(info.eliminated_variables < 30 * info.updates);
        bytes_per_entry[i] = (double)info.bytes / (double)info.factor_nonzeros;
        hlm_problem_destroy(problem);
        hlm_problem_destroy(same);
    }
    assert_true(bytes_per_entry[1] < 1.1 * bytes_per_entry[0]);
}

static int32_t stop_halfway(void *user, int64_t done, int64_t total) {
    ++*(int64_t *)user;
    return 2 * done == total;
}

static void a_stopped_replay_chains_the_rest_on(void **unused) {
    (void)unused;
    hlm_problem *problem = generated_problem("manhattan", "200");
    hlm_incremental *s = new_incremental();
    hlm_replay_summary summary = {.size = sizeof summary};
    int64_t calls = 0;
    assert_int_equal(hlm_incremental_replay(s, problem, NULL, stop_halfway, &calls, &summary),
                     HLM_NOT_CONVERGED);
    assert_string_equal(summary.termination, "stopped");
    assert_int_equal(calls, 100);
    const hlm_batch *edges = &problem->batches[HLM_SE2_BETWEEN];
    double chi2[400];
    assert_int_equal(hlm_problem_score_factors(problem, edges->count, chi2, NULL), HLM_OK);
    int32_t chained = 0;
    for (int32_t f = 0; f < edges->count; f++) {
        const int32_t *ends = edges->variables + 2 * f;
        chained += ends[1] >= 100 && ends[1] == ends[0] + 1 && chi2[f] < 1e-18;
    }
    assert_int_equal(chained, 100);
    hlm_incremental_destroy(s);
    hlm_problem_destroy(problem);
}

/* Each pose sees the three before it. The ids are scattered, to try the maps' removals. */
static void a_sliding_window_keeps_its_size_and_the_optimum(void **unused) {
    (void)unused;
    enum { POSES = 400, WINDOW = 10, REACH = 3 };
    const double turn = 0.05, noise = 1e-3;
    hlm_incremental *s = new_incremental();
    hlm_problem *whole = new_problem();
    uint64_t seed = 1, ids[POSES];
    int64_t bytes_early = 0;
    for (int32_t v = 0; v < POSES; v++) {
        ids[v] = (uint64_t)v * 1000 + (uint64_t)random_below(&seed, 1000);
        assert_done(s, hlm_incremental_add_variables(s, HLM_SE2, 3, 1, &ids[v], NULL));
        assert_int_equal(hlm_problem_add_variables(whole, HLM_SE2, 3, 1, &ids[v], NULL), HLM_OK);
        for (int32_t back = 1; back <= HLM_MIN(v, REACH); back++) {
            const uint64_t ends[2] = {ids[v - back], ids[v]};
            double move[3] = {sin(back * turn) / turn, (1 - cos(back * turn)) / turn, back * turn};
            jostle(&seed, (hlm_space){HLM_SE2, 3}, noise, move);
            assert_done(s, hlm_incremental_add_factors(s, HLM_SE2_BETWEEN, 1, ends, move, NULL,
                                                       NULL, NULL));
            assert_int_equal(hlm_problem_add_factors(whole, HLM_SE2_BETWEEN, 1, ends, move, NULL),
                             HLM_OK);
        }
        if (v >= WINDOW) assert_done(s, hlm_incremental_marginalize(s, 1, &ids[v - WINDOW]));
        assert_done(s, hlm_incremental_update(s, NULL));
        const hlm_incremental_info info = info_of(s);
        if (v < 5 * WINDOW) bytes_early = HLM_MAX(bytes_early, info.bytes);
        assert_true(info.variables <= WINDOW && info.priors <= 1 && info.bytes < 2 * bytes_early);
    }
    const double optimum = batch_chi2(whole);
    assert_near(chi2_of(s), optimum, 1e-4 * optimum);
    hlm_incremental_destroy(s);
    hlm_problem_destroy(whole);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(updates_redo_little_and_memory_follows_the_factor),
        cmocka_unit_test(a_stopped_replay_chains_the_rest_on),
        cmocka_unit_test(a_sliding_window_keeps_its_size_and_the_optimum),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
