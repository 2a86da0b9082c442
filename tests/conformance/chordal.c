/* The chordal start. Exact measurements must give back the truth, whatever the values were. */
#include "reference.h"
#include "support/scenes.h"

enum { POSES = 7, POINTS = 4 };

static void assert_starts_at_the_truth(world *w, const char *solver, const char *precision) {
    scene_displace(w, 3);
    session s = session_open(w->problem);
    assert_ends(&s, "max-iterations", "init", "chordal", "max-iterations", "0", "solver", solver,
                "precision", precision);
    assert_string_equal(s.summary.init, "chordal");
    assert_true(s.summary.initial_chi2 > 1);
    for (int32_t v = 0; v < w->problem->variable_count; v++)
        assert_variable_is(w, v, w->truth[v], 1e-7);
    session_close(&s);
}

static void chordal_start_ties_each_component_to_a_fixed_pose_or_a_prior(void **unused) {
    (void)unused;
    uint64_t seed = 1;
    for (int32_t trial = 0; trial < 3 * HLM_SOLVER_CUDSS; trial += tested.small ? 4 : 1) {
        world w = world_create(&seed, 2);
        for (int32_t component = 0; component < 3; component++) {
            const int32_t known = w.problem->variable_count + random_below(&seed, POSES);
            w.dimension = 2 + random_below(&seed, 2);
            w.group = trial % 2 ? ((component + trial / 2) % 2 ? HLM_SIM3 : HLM_SO3) : 0;
            scene_add(&w, (scene_recipe){POSES, w.group ? 0 : POINTS, 3, 0, false});
            if (random_below(&seed, 2))
                world_fix(&w, known);
            else
                scene_measure(&w, HLM_SE2_PRIOR, known, known, 0);
        }
        assert_starts_at_the_truth(&w, HLM_SOLVER_NAMES[trial / 3], HLM_PRECISION_NAMES[trial % 3]);
    }
}

/* As few as settle the rotation: two in the plane, and three in space. */
static void chordal_start_turns_a_component_onto_its_position_priors(void **unused) {
    (void)unused;
    uint64_t seed = 2;
    for (int32_t trial = 0; trial < 8; trial++) {
        world w = world_create(&seed, 2 + trial % 2);
        scene_add(&w, (scene_recipe){POSES, POINTS, 3, 0, false});
        for (int32_t i = 0; i < w.dimension; i++) {
            const int32_t v = trial & 2 ? POSES + i : 2 * i;
            if (trial == 6 || trial == 7)
                world_fix(&w, v);
            else
                scene_measure(&w, v < POSES ? HLM_SE2_POSITION_PRIOR : HLM_POINT2_PRIOR, v, v, 0);
        }
        assert_starts_at_the_truth(&w, "auto", "double");
    }
}

/* Each robot shares landmarks with the one before, and no edge. The last one is fixed. */
static void chordal_start_joins_robots_by_their_landmarks(void **unused) {
    (void)unused;
    uint64_t seed = 3;
    for (int32_t dimension = 2; dimension <= 3; dimension++) {
        world w = world_create(&seed, dimension);
        for (int32_t first = 0; first < 3 * (POSES + POINTS); first += POSES + POINTS) {
            scene_add(&w, (scene_recipe){POSES, POINTS, 3, 0, false});
            for (int32_t i = 0; i < dimension && first > 0; i++)
                scene_measure(&w, HLM_SE2_POINT, first + i, first - 1 - i, 0);
        }
        world_fix(&w, 2 * (POSES + POINTS));
        assert_starts_at_the_truth(&w, "auto", "double");
    }
}

/* Every edge of a loop says that the robot stood still, and its values turn once round. */
static hlm_problem *wrongly_wound_loop(int32_t dimension) {
    enum { COUNT = 24 };
    uint64_t seed = 4;
    world w = world_create(&seed, dimension);
    for (int32_t v = 0; v < COUNT; v++) {
        const double angle = 2 * HLM_PI * v / COUNT;
        world_add(&w, (uint64_t)v, true, false);
        const double in_plane[3] = {0, 0, hlm_wrap_angle(angle)},
                     in_space[7] = {0, 0, 0, 0, 0, sin(angle / 2), cos(angle / 2)};
        assert_int_equal(hlm_problem_set_values(w.problem, 1, &(uint64_t){(uint64_t)v},
                                                dimension == 2 ? in_plane : in_space),
                         HLM_OK);
        memcpy(w.truth[v], (double[7]){[6] = 1}, 7 * sizeof(double));
    }
    for (int32_t v = 0; v < COUNT; v++)
        world_measure(&w, HLM_SE2_BETWEEN, v, (v + 1) % COUNT, NULL);
    return w.problem;
}

static void auto_start_unwinds_a_loop_that_is_at_a_local_optimum(void **unused) {
    (void)unused;
    for (int32_t dimension = 2; dimension <= 3; dimension++) {
        session s = session_open(wrongly_wound_loop(dimension));
        assert_ends(&s, "converged", "init", "file");
        assert_true(s.summary.final_chi2 > 0.4);
        assert_ends(&s, "converged", "init", "auto");
        assert_string_not_equal(s.summary.init, "file");
        assert_near(s.summary.final_chi2, 0, 1e-12);
        session_close(&s);
    }
}

static void auto_start_leaves_a_solved_graph_alone(void **unused) {
    (void)unused;
    uint64_t seed = 5;
    for (int32_t dimension = 2; dimension <= 3; dimension++) {
        world w = world_create(&seed, dimension);
        scene_add(&w, (scene_recipe){POSES, POINTS, 5, 0.02, false});
        scene_displace(&w, 3);
        session s = session_open(w.problem);
        assert_ends(&s, "converged", "init", "auto", "tolerance", "1e-12");
        assert_string_equal(s.summary.init,
                            strcmp(s.summary.device, "cpu") == 0 ? "chordal" : "tree");
        assert_at_optimum(&s);
        assert_ends(&s, "converged", "init", "auto");
        assert_string_equal(s.summary.init, "file");
        assert_int_equal(s.summary.factorizations, 1);
        session_close(&s);
    }
}

/* Exact translations leave no doubt of the orientations, however poor the rotations are. */
static void chordal_start_heeds_translations_where_rotations_are_poor(void **unused) {
    (void)unused;
    uint64_t seed = 6;
    for (int32_t dimension = 2; dimension <= 3; dimension++) {
        world w = world_create(&seed, dimension);
        const int32_t n = 3 * (dimension - 1);
        double information[HLM_TRIANGLE(6)] = {0};
        for (int32_t r = 0; r < n; r++)
            information[hlm_information_index(n, r, r)] = r < dimension ? 1e6 : 1;
        for (int32_t v = 0; v < POSES; v++) world_add(&w, (uint64_t)v, true, true);
        for (int32_t v = 0; v < POSES; v++)
            for (int32_t other = 0; other < POSES; other++) {
                if (other == v) continue;
                double *z = world_measure(&w, HLM_SE2_BETWEEN, v, other, information), exact[7];
                memcpy(exact, z, dimension * sizeof *z);
                jostle(&seed, world_space(&w, v), 0.8, z);
                memcpy(z, exact, dimension * sizeof *z);
            }
        for (int32_t v = 0; v <= dimension; v++) world_fix(&w, v);
        scene_displace(&w, 3);
        session s = session_open(w.problem);
        assert_ends(&s, "max-iterations", "init", "chordal", "max-iterations", "0");
        for (int32_t v = 0; v < POSES; v++) assert_variable_is(&w, v, w.truth[v], 1e-3);
        session_close(&s);
    }
}

int run_chordal_cases(void) {
    const struct CMUnitTest cases[] = {
        cmocka_unit_test(chordal_start_ties_each_component_to_a_fixed_pose_or_a_prior),
        cmocka_unit_test(chordal_start_turns_a_component_onto_its_position_priors),
        cmocka_unit_test(chordal_start_joins_robots_by_their_landmarks),
        cmocka_unit_test(chordal_start_heeds_translations_where_rotations_are_poor),
        cmocka_unit_test(auto_start_unwinds_a_loop_that_is_at_a_local_optimum),
        cmocka_unit_test(auto_start_leaves_a_solved_graph_alone),
    };
    return cmocka_run_group_tests_name("chordal", cases, NULL, NULL);
}
