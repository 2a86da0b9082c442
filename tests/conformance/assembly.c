/* The normal equations and the sums of a step, against dense ones. */
#include "reference.h"
#include "support/scenes.h"

/* All types in one problem. The priors leave no gauge to hold. */
static session open_mixed(uint64_t *seed, int32_t extra_edges, int32_t fixed) {
    world w = world_create(seed, 2);
    for (; w.dimension <= 3; w.dimension++)
        scene_add(&w, (scene_recipe){4 + random_below(seed, 8), 1 + random_below(seed, 8),
                                     extra_edges, 0.1, true});
    for (hlm_factor_type type = HLM_PNP; hlm_is_registration(type); type++)
        scene_register(&w, type, w.problem->batches[HLM_SE3_BETWEEN].variables[type % 4],
                       1 + extra_edges / 4, 0.1);
    for (int32_t g = 0; g < GROUP_COUNT; g++) {
        w.group = GROUPS[g];
        scene_add(&w, (scene_recipe){3, 0, extra_edges / 4, 0.1, true});
    }
    for (int32_t type = 0; type < HLM_BUILT_IN_TYPES; type++)
        assert_true(w.problem->batches[type].count > 0);
    scene_displace(&w, 0.1);
    for (int32_t i = 0; i < fixed; i++)
        world_fix(&w, random_below(seed, w.problem->variable_count));
    return session_open(w.problem);
}

static dense_system fetch_dense(session *s, hlm_normal_system system) {
    const hlm_engine *engine = &s->solver->engine;
    assert_int_equal(engine->backend->fetch_system(engine->work, system), HLM_OK);
    const dense_system dense = dense_zeros(s, hlm_pattern_order(&engine->layout.pattern));
    dense_from_blocks(dense, &engine->layout.pattern, system.matrix);
    memcpy(dense.rhs, system.rhs, dense.order * sizeof(double));
    return dense;
}

static void check_assembly(session *s) {
    const hlm_normal_system system = session_linearize(s);
    const dense_system ours = fetch_dense(s, system), expected = reference_system(s);
    const double chi2 = reference_chi2(s->problem, s->problem->values);
    assert_near(s->summary.initial_chi2, chi2, 1e-12 * chi2);
    assert_int_equal(ours.order, expected.order);
    for (int32_t r = 0; r < ours.order; r++) {
        const double diagonal = *dense_at(expected, r, r);
        assert_near(system.scale[r], diagonal, 1e-8 * diagonal);
        assert_near(ours.rhs[r], expected.rhs[r], 1e-8 * sqrt(diagonal * chi2));
        for (int32_t c = 0; c <= r; c++)
            assert_near(*dense_at(ours, r, c), *dense_at(expected, r, c),
                        1e-8 * sqrt(diagonal * *dense_at(expected, c, c)));
    }
}

/* The numbers of edges fall on both sides of a vector's lanes, a block's threads and a chunk. */
static void assembly_matches_a_dense_one(void **unused) {
    (void)unused;
    static const int32_t edges[] = {0, 1, 2, 3, 5, 8, 27, 140, 1100};
    uint64_t seed = 1;
    for (int32_t i = 0; i < HLM_COUNT_OF(edges); i++) {
        session s = open_mixed(&seed, edges[i], i % 3 * 4);
        check_assembly(&s);
        session_close(&s);
    }
}

/* Blocks of both orientations and of unequal sides, beside short ones. */
static void assembly_adds_up_blocks_of_many_factors(void **unused) {
    (void)unused;
    uint64_t seed = 2;
    world w = world_create(&seed, 3);
    scene_add(&w, (scene_recipe){4, 2, 1, 0.1, true});
    for (int32_t i = 0; i < 290; i++) {
        scene_measure(&w, HLM_SE2_BETWEEN, 1 + i % 2, 2 - i % 2, 0.1);
        scene_measure(&w, HLM_SE2_POINT, 1, 4, 0.1);
    }
    scene_register(&w, HLM_POINT_TO_PLANE, 3, 700, 0.1);
    session s = session_open(w.problem);
    check_assembly(&s);
    session_close(&s);
}

static void check_descent(const hlm_engine *engine, dense_system dense, const double *descent) {
    double sums[HLM_DESCENT_SUM_COUNT], slope = 0, curvature = 0;
    for (int32_t r = 0; r < dense.order; r++) {
        slope += dense.rhs[r] * descent[r];
        for (int32_t c = 0; c < dense.order; c++)
            curvature += descent[r] * *dense_at(dense, r, c) * descent[c];
    }
    assert_int_equal(engine->backend->measure_descent(engine->work, sums), HLM_OK);
    assert_near(sums[HLM_SUM_SLOPE], slope, 1e-12 * slope);
    assert_near(sums[HLM_SUM_CURVATURE], curvature, 1e-12 * curvature);
}

/* The trial estimate is the problem's values after `step`, and has this chi2. */
static void check_trial(session *s, const double *step, double chi2) {
    const hlm_engine *engine = &s->solver->engine;
    double *expected = copy_of_values(s), *estimate = copy_of_values(s);
    for (int32_t v = 0; v < s->problem->variable_count; v++) {
        const hlm_variable *variable = &s->problem->variables[v];
        if (variable->fixed) continue;
        hlm_retract(variable->manifold, hlm_variable_steps(variable),
                    s->problem->values + variable->offset, step, expected + variable->offset);
        step += hlm_variable_steps(variable);
    }
    engine->backend->accept(engine->work);
    assert_int_equal(engine->backend->store(engine->work, estimate), HLM_OK);
    for (int32_t i = 0; i < s->problem->value_count; i++)
        assert_near(estimate[i], expected[i], 1e-11);
    assert_near(chi2, reference_chi2(s->problem, expected), 1e-10 * chi2);
}

static void check_step(session *s, double damping, hlm_mix mix) {
    const hlm_normal_system system = session_linearize(s);
    const hlm_engine *engine = &s->solver->engine;
    const dense_system dense = fetch_dense(s, system);
    double *step = session_numbers(s, dense.order), gain = 0, length = 0;
    for (int32_t r = 0; r < dense.order; r++) step[r] = system.rhs[r] / system.scale[r];
    check_descent(engine, dense, step);

    for (int32_t r = 0; r < dense.order; r++) *dense_at(dense, r, r) *= 1 + damping;
    dense_solve(dense);
    for (int32_t r = 0; r < dense.order; r++) {
        const double x = dense.rhs[r];
        gain += system.rhs[r] * x;
        length += system.scale[r] * x * x;
        step[r] = mix.newton * x + mix.descent * step[r];
    }
    const hlm_trial trials[] = {{.solve = true, .damping = damping, .mix = {1, 0}}, {.mix = mix}};
    hlm_outcome outcome;
    for (int32_t i = 0; i < HLM_COUNT_OF(trials); i++) {
        assert_int_equal(engine->backend->try_step(engine->work, &trials[i], &outcome), HLM_OK);
        assert_int_equal(outcome.failed_row, HLM_NONE);
        assert_near(outcome.sums[HLM_SUM_GAIN], gain, 1e-11 * gain);
        assert_near(outcome.sums[HLM_SUM_LENGTH], length, 1e-11 * length);
    }
    check_trial(s, step, outcome.sums[HLM_SUM_CHI2]);
}

static void steps_and_their_sums_match_dense_ones(void **unused) {
    (void)unused;
    static const hlm_mix mixes[] = {{1, 0}, {0, 0.2}, {0.6, 0.1}, {1.5, 0}};
    uint64_t seed = 2;
    for (int32_t i = 0; i < HLM_COUNT_OF(mixes); i++) {
        session s = open_mixed(&seed, 50 * i, i);
        check_step(&s, i % 2 * 0.1, mixes[i]);
        session_close(&s);
    }
}

int run_assembly_cases(void) {
    const struct CMUnitTest cases[] = {
        cmocka_unit_test(assembly_matches_a_dense_one),
        cmocka_unit_test(assembly_adds_up_blocks_of_many_factors),
        cmocka_unit_test(steps_and_their_sums_match_dense_ones),
    };
    return cmocka_run_group_tests_name("assembly", cases, NULL, NULL);
}
