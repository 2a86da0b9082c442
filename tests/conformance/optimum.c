/* Each method finds the optimum of the built-in factors, and moves only what it may. */
#include "reference.h"
#include "support/scenes.h"

/* A trial takes each method in the plane and in space. */
enum { TRIALS = 2 * METHOD_COUNT };

static int32_t dimension_of(int32_t trial) {
    return 2 + trial / METHOD_COUNT % 2;
}

static const char *method_of(int32_t trial) {
    return METHODS[trial % METHOD_COUNT];
}

static void methods_agree_on_scenes(void **unused) {
    (void)unused;
    for (int32_t scene = 0; scene < (tested.small ? 4 : 12); scene++) {
        const scene_recipe recipe = {8, 4, 6, 0.03, scene / 2 % 2};
        double least = 0;
        for (int32_t m = 0; m < METHOD_COUNT; m++) {
            session s = session_open(scene_problem(scene, 2 + scene % 2, recipe));
            assert_ends(&s, "converged", "method", METHODS[m]);
            assert_at_optimum(&s);
            if (m == 0) least = s.summary.final_chi2;
            assert_near(s.summary.final_chi2, least, 2e-6 * least);
            session_close(&s);
        }
    }
}

static void methods_agree_on_generated_worlds(void **unused) {
    (void)unused;
    static const char *const worlds[][3] = {
        {"manhattan", "100", "2000"}, {"sphere", "36", "400"}, {"grid", "27", "216"}};
    for (int32_t i = 0; i < HLM_COUNT_OF(worlds); i++) {
        double least = 0;
        for (int32_t m = 0; m < METHOD_COUNT; m++) {
            session s = session_open(generated_problem(worlds[i][0], worlds[i][2 - tested.small]));
            assert_ends(&s, "converged", "method", METHODS[m], "init", m == 1 ? "tree" : "file");
            if (m == 0) least = reference_chi2(s.problem, s.problem->values);
            assert_near(s.summary.final_chi2, least, 2e-6 * least);
            /* Measurements with the stated noise leave about one unit per spare residual. */
            const hlm_batch *edges = &s.problem->batches[i ? HLM_SE3_BETWEEN : HLM_SE2_BETWEEN];
            const double spare = edges->count * edges->residual_size - (double)s.summary.unknowns;
            assert_near(least, spare, 5 * sqrt(2 * spare));
            session_close(&s);
        }
    }
}

static void check_exact_scene(int32_t trial, double centre, double displacement) {
    uint64_t seed = (uint64_t)trial;
    world w = world_create(&seed, dimension_of(trial));
    w.centre = centre;
    scene_add(&w, (scene_recipe){6, 3, 4, 0, false});
    world_fix(&w, 2);
    scene_displace(&w, displacement);
    session s = session_open(w.problem);
    assert_ends(&s, "converged", "method", method_of(trial));
    assert_in_range(s.summary.iterations, 0, displacement > 0 ? 10 : 2);
    for (int32_t v = 0; v < w.problem->variable_count; v++)
        assert_variable_is(&w, v, w.truth[v], 1e-13 * (10 + centre));
    session_close(&s);
}

static void problems_without_residuals_converge(void **unused) {
    (void)unused;
    for (int32_t trial = 0; trial < 2 * TRIALS; trial++)
        check_exact_scene(trial, 0, trial < TRIALS ? 0.1 : 0);
}

static void utm_coordinates_converge_to_the_same_optimum(void **unused) {
    (void)unused;
    for (int32_t trial = 0; trial < TRIALS; trial++) {
        check_exact_scene(trial, 5.4e6, 0.1);
        double chi2[2];
        for (int far = 0; far < 2; far++) {
            uint64_t seed = (uint64_t)trial;
            world w = world_create(&seed, dimension_of(trial));
            w.centre = far * 5.4e6;
            scene_add(&w, (scene_recipe){6, 3, 4, 0.02, trial % 2});
            scene_displace(&w, 0.1);
            session s = session_open(w.problem);
            assert_ends(&s, "converged", "method", method_of(trial));
            chi2[far] = s.summary.final_chi2;
            session_close(&s);
        }
        assert_near(chi2[1], chi2[0], 2e-6 * chi2[0]);
    }
}

/* A lone position prior can be met at no cost, and two cost what an optimum of all variables does.
 */
static void partly_held_gauges_leave_the_optimum(void **unused) {
    (void)unused;
    for (int32_t trial = 0; trial < TRIALS; trial++) {
        uint64_t seed = (uint64_t)trial;
        world w = world_create(&seed, dimension_of(trial));
        scene_add(&w, (scene_recipe){6, 3, 4, 0.02, false});
        session s = session_open(w.problem);
        double unanchored = 0;
        for (int32_t priors = 0; priors <= 2; priors++) {
            if (priors) scene_measure(&w, HLM_SE2_POSITION_PRIOR, priors, priors, 0.05);
            scene_displace(&w, 0.05);
            assert_ends(&s, "converged", "method", method_of(trial), "tolerance", "1e-9");
            assert_at_optimum(&s);
            if (priors == 0) unanchored = s.summary.final_chi2;
            if (priors == 1) assert_near(s.summary.final_chi2, unanchored, 1e-8 * unanchored);
            if (priors > 0 && priors < w.dimension) assert_contains(s.summary.gauge, " of pose ");
        }
        session_close(&s);
    }
}

/* One variable's only factor gives no weight to part of its residual. */
static void singular_problems_need_damping(void **unused) {
    (void)unused;
    for (int32_t trial = 0; trial < TRIALS; trial++) {
        uint64_t seed = (uint64_t)trial;
        world w = world_create(&seed, dimension_of(trial));
        scene_add(&w, (scene_recipe){5, 2, 3, 0.02, true});
        const int32_t loose = world_add(&w, 77, false, true);
        const double information[6] = {1};
        world_measure(&w, HLM_POINT2_PRIOR, loose, loose, information);
        scene_add(&w, (scene_recipe){3, 0, 1, 0.02, false});
        scene_displace(&w, 0.1);
        session s = session_open(w.problem);
        if (trial % METHOD_COUNT < DAMPED_METHOD_COUNT) {
            assert_ends(&s, "converged", "method", method_of(trial));
            assert_at_optimum(&s);
        } else {
            assert_int_equal(SOLVE(&s, "method", "gn"), HLM_NUMERICAL_FAILURE);
            assert_contains(hlm_solver_message(s.solver), "point 77 is undetermined in ");
        }
        session_close(&s);
    }
}

/* A pose that sees one landmark may turn about it. Rounding decides the sign of those pivots. */
static void poses_that_are_free_to_turn_do_no_harm(void **unused) {
    (void)unused;
    for (int32_t trial = 0; trial < (tested.small ? 8 : 80); trial++) {
        uint64_t seed = (uint64_t)trial;
        world w = world_create(&seed, 2 + trial / 2 % 2);
        scene_add(&w, (scene_recipe){4, 2, 2, 0.02, true});
        scene_measure(&w, HLM_SE2_POINT, world_add(&w, 77, true, true), 5, 0.02);
        scene_displace(&w, 0.1);
        session s = session_open(w.problem);
        assert_ends(&s, "converged", "method", METHODS[trial % DAMPED_METHOD_COUNT]);
        assert_at_optimum(&s);
        session_close(&s);
    }
}

/* Values that any normalising would change: a long quaternion, a wide angle, a negative zero. */
static void make_awkward(world *w, int32_t v) {
    const hlm_variable *variable = &w->problem->variables[v];
    double value[7];
    memcpy(value, w->truth[v], sizeof value);
    if (variable->manifold == HLM_SE2) value[2] += 4 * HLM_PI;
    for (int i = 3; i < variable->value_size; i++) value[i] *= -1.0003;
    if (!variable->fixed) value[0] = -0.0;
    assert_int_equal(hlm_problem_set_values(w->problem, 1, &variable->id, value), HLM_OK);
}

static void fixed_and_unused_variables_keep_their_bits(void **unused) {
    (void)unused;
    for (int32_t trial = 0; trial < TRIALS; trial++) {
        uint64_t seed = (uint64_t)trial;
        world w = world_create(&seed, dimension_of(trial));
        const int32_t kept[] = {world_add(&w, 1, true, true), world_add(&w, 2, false, true), 3, 4,
                                8};
        scene_add(&w, (scene_recipe){5, 3, 3, 0.02, trial % 2});
        for (int32_t i = 2; i < HLM_COUNT_OF(kept); i++) world_fix(&w, kept[i]);
        scene_displace(&w, 0.1);
        for (int32_t i = 0; i < HLM_COUNT_OF(kept); i++) make_awkward(&w, kept[i]);
        session s = session_open(w.problem);
        const double *before = copy_of_values(&s);
        assert_ends(&s, "converged", "method", method_of(trial), "init",
                    trial % 2 ? "tree" : "file");
        assert_at_optimum(&s);
        for (int32_t i = 0; i < HLM_COUNT_OF(kept); i++) {
            const hlm_variable *variable = &w.problem->variables[kept[i]];
            assert_memory_equal(w.problem->values + variable->offset, before + variable->offset,
                                variable->value_size * sizeof(double));
        }
        session_close(&s);
    }
}

/* No variables, then no factors, then no free variables. */
static void problems_with_nothing_to_move_converge_at_once(void **unused) {
    (void)unused;
    for (int32_t trial = 0; trial < TRIALS; trial++) {
        uint64_t seed = (uint64_t)trial;
        world w = world_create(&seed, dimension_of(trial));
        session s = session_open(w.problem);
        for (int stage = 0; stage < 3; stage++) {
            if (stage == 1) world_add(&w, 1, true, true);
            if (stage == 2) scene_add(&w, (scene_recipe){3, 1, 1, 0.1, true});
            for (int32_t v = 1; v < w.problem->variable_count; v++) world_fix(&w, v);
            const double *before = copy_of_values(&s), chi2 = reference_chi2(w.problem, before);
            assert_ends(&s, "converged", "method", method_of(trial));
            assert_int_equal(s.summary.iterations + s.summary.unknowns, 0);
            assert_near(s.summary.final_chi2, chi2, 1e-12 * chi2);
            assert_values_are(&s, before);
        }
        session_close(&s);
    }
}

int run_optimum_cases(void) {
    const struct CMUnitTest cases[] = {
        cmocka_unit_test(methods_agree_on_scenes),
        cmocka_unit_test(methods_agree_on_generated_worlds),
        cmocka_unit_test(problems_without_residuals_converge),
        cmocka_unit_test(utm_coordinates_converge_to_the_same_optimum),
        cmocka_unit_test(partly_held_gauges_leave_the_optimum),
        cmocka_unit_test(singular_problems_need_damping),
        cmocka_unit_test(poses_that_are_free_to_turn_do_no_harm),
        cmocka_unit_test(fixed_and_unused_variables_keep_their_bits),
        cmocka_unit_test(problems_with_nothing_to_move_converge_at_once),
    };
    return cmocka_run_group_tests_name("optimum", cases, NULL, NULL);
}
