/* PnP, point-to-point and point-to-plane factors. */
#include "reference.h"
#include "support/scenes.h"

enum { TYPES = HLM_SYMMETRIC_POINT_TO_PLANE - HLM_PNP + 1 };

static void registration_finds_the_true_pose(void **unused) {
    (void)unused;
    for (int32_t trial = 0; trial < TYPES * METHOD_COUNT; trial++) {
        uint64_t seed = (uint64_t)trial;
        world w = world_create(&seed, 3);
        w.centre = trial % 2 ? 0 : 4e6;
        scene_register(&w, HLM_PNP + trial / METHOD_COUNT, world_add(&w, 7, true, true), 19, 0);
        scene_displace(&w, 0.1);
        session s = session_open(w.problem);
        assert_ends(&s, "converged", "method", METHODS[trial % METHOD_COUNT], "init", "file");
        assert_string_equal(s.summary.gauge, "held nothing: registration factors set the frame");
        assert_variable_is(&w, 0, w.truth[0], 1e-7);
        session_close(&s);
    }
}

/* With few factors the graph keeps some freedom, and with many none. */
static void registration_ties_a_graph_to_the_world_from_every_start(void **unused) {
    (void)unused;
    static const char *const inits[] = {"file", "tree", "chordal", "auto"};
    for (int32_t trial = 0; trial < 8 * TYPES; trial += tested.small ? 5 : 1) {
        uint64_t seed = (uint64_t)trial;
        world w = world_create(&seed, 3);
        scene_add(&w, (scene_recipe){4, 2, 2, 0.02, false});
        for (int32_t pose = 0; pose < 2; pose++)
            scene_register(&w, HLM_PNP + trial % TYPES, pose, trial < 4 * TYPES ? 9 : 1, 0.02);
        const double true_chi2 = reference_chi2(w.problem, w.problem->values);
        scene_displace(&w, 0.05);
        session s = session_open(w.problem);
        assert_ends(&s, "converged", "init", inits[trial / TYPES % 4], "solver",
                    trial % 3 ? "cholesky" : "sparse-schur", "tolerance", "1e-10");
        assert_at_optimum(&s);
        assert_true(s.summary.final_chi2 < true_chi2);
        session_close(&s);
    }
}

static void registration_by_points_needs_no_start(void **unused) {
    (void)unused;
    for (uint64_t trial = 0; trial < 4; trial++) {
        uint64_t seed = trial;
        world w = world_create(&seed, 3);
        scene_register(&w, HLM_POINT_TO_POINT, world_add(&w, 7, true, false), 5, 0);
        session s = session_open(w.problem);
        assert_ends(&s, "max-iterations", "max-iterations", "0");
        assert_variable_is(&w, 0, w.truth[0], 1e-9);
        session_close(&s);
    }
}

int run_registration_cases(void) {
    const struct CMUnitTest cases[] = {
        cmocka_unit_test(registration_finds_the_true_pose),
        cmocka_unit_test(registration_ties_a_graph_to_the_world_from_every_start),
        cmocka_unit_test(registration_by_points_needs_no_start),
    };
    return cmocka_run_group_tests_name("registration", cases, NULL, NULL);
}
