/* An answer's bits depend on the problem alone: not on earlier solves, the run or the threads. */
#include "reference.h"
#include "support/bundles.h"

static void new_values(world *w) {
    scene_displace(w, 0.1);
}

static void new_measurements(world *w) {
    const hlm_factor_type type = world_type(w, HLM_SE2_BETWEEN);
    const hlm_batch *batch = &w->problem->batches[type];
    double z[7];
    memcpy(z, batch->measurements + batch->measurement_size, batch->measurement_size * sizeof *z);
    jostle(w->seed, measured_space(type), 0.05, z);
    assert_int_equal(hlm_problem_set_factors(w->problem, type, 1, 1, z, NULL), HLM_OK);
}

static void new_information(world *w) {
    double information[HLM_TRIANGLE(3)];
    random_information(w->seed, w->dimension, information);
    assert_int_equal(
        hlm_problem_set_factors(w->problem, world_type(w, HLM_SE2_POINT), 2, 1, NULL, information),
        HLM_OK);
}

static void add_an_edge(world *w) {
    scene_measure(w, HLM_SE2_BETWEEN, 0, 4, 0.03);
}

static void add_a_scene(world *w) {
    scene_add(w, (scene_recipe){3, 1, 1, 0.03, true});
}

static void fix_a_pose(world *w) {
    world_fix(w, 1);
}

static void release_the_pose(world *w) {
    assert_int_equal(hlm_problem_set_fixed(w->problem, 1, &w->problem->variables[1].id, 0), HLM_OK);
}

static const struct {
    void (*apply)(world *w);
    bool keeps_plan;
} EDITS[] = {{new_values, false}, /* there is none yet */
             {new_values, true},   {new_measurements, true}, {new_information, true},
             {add_an_edge, false}, {add_a_scene, false},     {new_measurements, true},
             {fix_a_pose, false},  {release_the_pose, false}};

/* Two equal problems get the same edits. One keeps its solver, and the other gets a new one. */
static void a_used_solver_answers_like_a_fresh_one(void **unused) {
    (void)unused;
    for (int32_t dimension = 2; dimension <= 3; dimension++) {
        uint64_t seeds[2] = {1, 1};
        world worlds[2] = {world_create(&seeds[0], dimension), world_create(&seeds[1], dimension)};
        for (int i = 0; i < 2; i++) scene_add(&worlds[i], (scene_recipe){6, 2, 2, 0.03, false});
        session used = session_open(worlds[0].problem), fresh = session_open(worlds[1].problem);
        for (int32_t e = 0; e < HLM_COUNT_OF(EDITS); e++) {
            for (int i = 0; i < 2; i++) EDITS[e].apply(&worlds[i]);
            session_renew_solver(&fresh);
            assert_ends(&used, "converged", "method", METHODS[e % METHOD_COUNT]);
            assert_ends(&fresh, "converged", "method", METHODS[e % METHOD_COUNT]);
            assert_int_equal(used.summary.plan_reused, EDITS[e].keeps_plan);
            assert_same_answer(&used, &fresh);
            assert_at_optimum(&used);
        }
        session_close(&used);
        session_close(&fresh);
    }
}

static void check_threads(const char *kind, const char *poses, const char *method) {
    static const char *const threads[] = {"1", "2", "3", "8"};
    session first = session_open(generated_problem(kind, poses));
    assert_ends(&first, "converged", "method", method, "threads", "1");
    const hlm_analysis *analysis = &first.solver->engine.analysis;
    if (!tested.small && analysis->simplicial.size == 0)
        assert_true(analysis->panels.task_count + analysis->tiles.task_count > 16);
    for (int32_t t = 0; t < HLM_COUNT_OF(threads); t++) {
        session s = session_open(generated_problem(kind, poses));
        assert_ends(&s, "converged", "method", method, "threads", threads[t]);
        assert_int_equal(s.summary.threads, strtol(threads[t], NULL, 10));
        assert_same_answer(&s, &first);
        session_close(&s);
    }
    session_close(&first);
}

static void runs_and_thread_counts_give_the_same_bits(void **unused) {
    (void)unused;
    check_threads("manhattan", tested.small ? "80" : "3000", "dogleg");
    if (!tested.small) check_threads("grid", "500", "gn");
    check_threads("sphere", tested.small ? "25" : "400", "lm");
}

/* ---- Bundles ---- */

static const hlm_factor_type PIXEL = HLM_REPROJECTION(HLM_CAMERA_RADIAL);
static const bundle_recipe BUNDLE = {
    .images = 4, .points = 14, .model = HLM_CAMERA_RADIAL, .extras = CAMERA_PRIORS};

static void move_a_point(hlm_problem *problem) {
    const double value[3] = {0.1, 0.2, 0.3};
    assert_int_equal(hlm_problem_set_values(problem, 1, &problem->variables[2].id, value), HLM_OK);
}

static void move_a_pixel_and_a_prior(hlm_problem *problem) {
    const double pixel[2] = {300, 200}, position[3] = {1, 2, 3};
    assert_int_equal(hlm_problem_set_factors(problem, PIXEL, 20, 1, pixel, NULL), HLM_OK);
    assert_int_equal(hlm_problem_set_factors(problem, HLM_SE3_POSITION_PRIOR, 1, 1, position, NULL),
                     HLM_OK);
}

static void weigh_a_pixel(hlm_problem *problem) {
    const double information[3] = {2, -0.5, 1 + (double)problem->factors_revision};
    assert_int_equal(hlm_problem_set_factors(problem, PIXEL, 7, 1, NULL, information), HLM_OK);
}

/* Both calls make room, which may move the problem's arrays, before they find their fault. */
static void fail_to_add(hlm_problem *problem) {
    enum { COUNT = 20000 };
    static const uint64_t unknown_or_repeated[COUNT];
    static const double zeros[3 * COUNT];
    assert_int_equal(hlm_problem_add_factors(problem, HLM_SE3_POSITION_PRIOR, COUNT,
                                             unknown_or_repeated, zeros, NULL),
                     HLM_BAD_INPUT);
    assert_int_equal(
        hlm_problem_add_variables(problem, HLM_VECTOR, 3, COUNT, unknown_or_repeated, zeros),
        HLM_BAD_INPUT);
    const double position[3] = {3, 2, 1};
    assert_int_equal(hlm_problem_set_factors(problem, HLM_SE3_POSITION_PRIOR, 0, 1, position, NULL),
                     HLM_OK);
}

static void a_used_schur_solver_answers_like_a_fresh_one(void **unused) {
    (void)unused;
    static const struct {
        void (*apply)(hlm_problem *problem);
        const char *option, *value;
        bool keeps_plan;
    } edits[] = {{move_a_point, .keeps_plan = false},
                 {move_a_point, .keeps_plan = true},
                 {move_a_pixel_and_a_prior, .keeps_plan = true},
                 {weigh_a_pixel, .keeps_plan = false}, /* the first weights */
                 {weigh_a_pixel, .keeps_plan = true},
                 {fail_to_add, .keeps_plan = true},
                 {move_a_point, "hold-distortion", "true", false},
                 {move_a_point, "solver", "cholesky", false},
                 {move_a_point, "precision", "single", false}};
    for (int32_t r = 0; r < ROUTE_COUNT; r++) {
        session used = session_open(bundle_problem(1, BUNDLE)),
                fresh = session_open(bundle_problem(1, BUNDLE));
        for (int32_t e = 0; e < HLM_COUNT_OF(edits); e++) {
            session_renew_solver(&fresh);
            for (int i = 0; i < 2; i++) {
                session *s = i ? &fresh : &used;
                edits[e].apply(s->problem);
                assert_ends(s, "max-iterations", "solver", ROUTES[r], "max-iterations", "1",
                            edits[e].option, edits[e].value);
            }
            assert_int_equal(used.summary.plan_reused, edits[e].keeps_plan);
            assert_same_answer(&used, &fresh);
        }
        session_close(&used);
        session_close(&fresh);
    }
}

static void schur_solvers_give_the_same_bits_on_any_threads(void **unused) {
    (void)unused;
    static const char *const threads[] = {"1", "2", "3", "8"};
    const bundle_recipe recipe = {.images = tested.small ? 5 : 30,
                                  .points = tested.small ? 20 : 1500,
                                  .lenses = 3,
                                  .extras = CAMERA_EDGES | WEIGHTS};
    for (int32_t r = 0; r < ROUTE_COUNT; r++) {
        session all[HLM_COUNT_OF(threads)];
        for (int32_t t = 0; t < HLM_COUNT_OF(threads); t++) {
            all[t] = session_open(bundle_problem(2, recipe));
            SOLVE(&all[t], "solver", ROUTES[r], "threads", threads[t], "loss", "huber",
                  "max-iterations", "2");
            assert_int_equal(all[t].summary.threads, strtol(threads[t], NULL, 10));
            assert_true(all[t].summary.final_chi2 < all[t].summary.initial_chi2);
            assert_same_answer(&all[t], &all[0]);
        }
        for (int32_t t = 0; t < HLM_COUNT_OF(threads); t++) session_close(&all[t]);
    }
}

int run_reuse_cases(void) {
    const struct CMUnitTest cases[] = {
        cmocka_unit_test(a_used_solver_answers_like_a_fresh_one),
        cmocka_unit_test(runs_and_thread_counts_give_the_same_bits),
        cmocka_unit_test(a_used_schur_solver_answers_like_a_fresh_one),
        cmocka_unit_test(schur_solvers_give_the_same_bits_on_any_threads),
    };
    return cmocka_run_group_tests_name("reuse", cases, NULL, NULL);
}
