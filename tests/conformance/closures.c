/* Losses on loop closures alone, and graduated non-convexity. */
#include "reference.h"
#include "support/scenes.h"

enum { POSES = 10, TRUE_EDGES = POSES + 1 + 12, FALSE_EDGES = 6, EDGES = TRUE_EDGES + FALSE_EDGES };

static void add_false_edge(world *w, int32_t a, int32_t b) {
    const hlm_space space = world_space(w, a);
    double information[HLM_TRIANGLE(HLM_MAX_RESIDUALS)] = {0}, spoiled[HLM_MAX_POSE_VALUES];
    const int32_t n = hlm_space_steps(space);
    for (int32_t r = 0; r < n; r++) information[hlm_information_index(n, r, r)] = 10;
    double *z = world_measure(w, HLM_SE2_BETWEEN, a, b, information);
    hlm_retract(space.manifold, n, z, (double[]){2.5, 1, -1, 1, 0, 1, 1}, spoiled);
    memcpy(z, spoiled, space.value_size * sizeof *z);
}

/* Trials go through the kinds of pose. The false edges come last, and change nothing else. */
static world graph_of(uint64_t *seed, int32_t trial, int32_t false_edges) {
    *seed = 100 + (uint64_t)trial;
    world w = world_of_kind(seed, trial % 5);
    scene_add(&w, (scene_recipe){POSES, 0, 12, 0.02, false});
    world_fix(&w, 0);
    scene_displace(&w, 0.1);
    for (int32_t i = 0; i < false_edges; i++) add_false_edge(&w, i, i + 2 + i % 3);
    return w;
}

static void assert_weights(const session *s, int32_t count, int32_t first_rejected,
                           int32_t end_rejected) {
    double weights[EDGES + 1];
    assert_int_equal(hlm_problem_score_factors(s->problem, count, NULL, weights), HLM_OK);
    for (int32_t f = 0; f < count; f++)
        assert_near(weights[f], f < first_rejected || f >= end_rejected, 0);
}

static void gnc_ends_where_the_true_edges_alone_would(void **unused) {
    (void)unused;
    static const char *const INITS[] = {"auto", "file", "chordal", "tree"};
    uint64_t seed = 0;
    for (int32_t trial = 0; trial < (tested.small ? 2 : 20); trial++) {
        session clean = session_open(graph_of(&seed, trial, 0).problem);
        assert_ends(&clean, "converged", "tolerance", "1e-12");
        const world w = graph_of(&seed, trial, FALSE_EDGES);
        session s = session_open(w.problem);
        assert_ends(&s, "converged", "loss", "gnc:0.5", "init",
                    INITS[trial % 4 + (w.group == HLM_SO2 && trial % 4 == 2)], "method",
                    METHODS[trial % METHOD_COUNT], "tolerance", "1e-12");
        assert_weights(&s, EDGES, TRUE_EDGES, EDGES);
        assert_near(s.summary.final_cost, clean.summary.final_chi2 + 0.5 * FALSE_EDGES, 1e-9);
        const double chi2 = reference_chi2(s.problem, s.problem->values);
        assert_near(s.summary.final_chi2, chi2, 1e-9 * chi2);
        for (int32_t v = 0; v < POSES; v++)
            assert_variable_is(&w, v, clean.problem->values + clean.problem->variables[v].offset,
                               1e-6);
        session_close(&s);
        session_close(&clean);
    }
}

static void gnc_trusts_odometry_unless_told_to_doubt_it(void **unused) {
    (void)unused;
    uint64_t seed = 0;
    world w = graph_of(&seed, 0, 0);
    add_false_edge(&w, 5, 4);
    session s = session_open(w.problem);
    double weights[TRUE_EDGES + 1];
    assert_ends(&s, "converged", "loss", "gnc:10");
    assert_int_equal(hlm_problem_score_factors(s.problem, TRUE_EDGES + 1, NULL, weights), HLM_OK);
    assert_near(weights[TRUE_EDGES], 1, 0);

    assert_int_equal(hlm_problem_set_loss(s.problem, HLM_SE2_BETWEEN, TRUE_EDGES, 1, "gnc:10"),
                     HLM_OK);
    assert_ends(&s, "converged", "loss", "none");
    assert_weights(&s, TRUE_EDGES + 1, TRUE_EDGES, TRUE_EDGES + 1);
    session_close(&s);
}

static void gnc_keeps_a_closure_that_has_a_loss_of_its_own(void **unused) {
    (void)unused;
    uint64_t seed = 0;
    session s = session_open(graph_of(&seed, 1, 1).problem);
    assert_int_equal(hlm_problem_set_loss(s.problem, HLM_SE3_BETWEEN, TRUE_EDGES, 1, "none"),
                     HLM_OK);
    assert_ends(&s, "converged", "loss", "gnc:1000");
    assert_weights(&s, TRUE_EDGES + 1, 0, 0);
    assert_at_optimum(&s);
    session_close(&s);
}

static void gnc_stops_when_asked_to(void **unused) {
    (void)unused;
    uint64_t seed = 0;
    session s = session_open(graph_of(&seed, 0, FALSE_EDGES).problem);
    s.stop_at = 1;
    assert_ends(&s, "stopped", "loss", "gnc");
    assert_int_equal(s.summary.iterations, 1);
    s.stop_at = HLM_NONE;
    assert_ends(&s, "time-limit", "loss", "gnc", "time-limit", "0");
    session_close(&s);
}

/* One solver goes back and forth, so a plan that was kept must not keep the losses. */
static void a_loss_on_closures_spares_odometry(void **unused) {
    (void)unused;
    uint64_t seed = 0;
    session s = session_open(graph_of(&seed, 0, FALSE_EDGES).problem);
    const hlm_batch *edges = &s.problem->batches[HLM_SE2_BETWEEN];
    for (int32_t round = 0; round < 3; round++) {
        assert_ends(&s, "converged", "loss", "cauchy", "loss-on", round % 2 ? "all" : "closures");
        double cost = 0, chi2[EDGES], weights[EDGES];
        assert_int_equal(hlm_problem_score_factors(s.problem, EDGES, chi2, weights), HLM_OK);
        for (int32_t f = 0; f < EDGES; f++) {
            const bool has_loss =
                round % 2 || abs(edges->variables[2 * f] - edges->variables[2 * f + 1]) > 1;
            assert_near(chi2[f], reference_factor_chi2(s.problem, s.problem->values, edges, f),
                        1e-9);
            assert_near(weights[f], has_loss ? 1 / (1 + chi2[f]) : 1, 1e-12);
            cost += has_loss ? log1p(chi2[f]) : chi2[f];
        }
        assert_near(s.summary.final_cost, cost, 1e-9);
    }
    session_close(&s);
}

int run_closure_cases(void) {
    const struct CMUnitTest cases[] = {
        cmocka_unit_test(gnc_ends_where_the_true_edges_alone_would),
        cmocka_unit_test(gnc_trusts_odometry_unless_told_to_doubt_it),
        cmocka_unit_test(gnc_keeps_a_closure_that_has_a_loss_of_its_own),
        cmocka_unit_test(gnc_stops_when_asked_to),
        cmocka_unit_test(a_loss_on_closures_spares_odometry),
    };
    return cmocka_run_group_tests_name("closures", cases, NULL, NULL);
}
