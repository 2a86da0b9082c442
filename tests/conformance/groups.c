/* Similarities and rotations, whose residuals are logarithms. */
#include "reference.h"
#include "support/scenes.h"

enum { TRIALS = GROUP_COUNT * METHOD_COUNT };

static const char *method_of(int32_t trial) {
    return METHODS[trial / GROUP_COUNT % METHOD_COUNT];
}

static world group_scene(uint64_t *seed, int32_t trial, double noise, bool priors) {
    world w = group_world(seed, GROUPS[trial % GROUP_COUNT]);
    scene_add(&w, (scene_recipe){tested.small ? 4 : 8, 0, 4, noise, priors});
    scene_displace(&w, 0.1);
    return w;
}

static void groups_reach_the_optimum_with_every_solver(void **unused) {
    (void)unused;
    uint64_t seed = 1;
    const int32_t first = 3 * HLM_SOLVER_CHOLESKY * GROUP_COUNT;
    for (int32_t i = first; i < 3 * HLM_SOLVER_CUDSS * GROUP_COUNT; i += tested.small ? 7 : 1) {
        const int32_t route = i / GROUP_COUNT;
        session s = session_open(group_scene(&seed, i, 0.02, i % 2).problem);
        assert_ends(&s, "converged", "solver", HLM_SOLVER_NAMES[route / 3], "precision",
                    HLM_PRECISION_NAMES[route % 3], "method", METHODS[(route + route / 3) % 3]);
        assert_at_optimum(&s);
        session_close(&s);
    }
}

/* The fixed variable's quaternion is of a length that normalising would change. */
static void groups_return_to_the_truth_around_a_fixed_variable(void **unused) {
    (void)unused;
    uint64_t seed = 2;
    for (int32_t trial = 0; trial < TRIALS; trial++) {
        world w = group_scene(&seed, trial, 0, false);
        const hlm_variable *fixed = &w.problem->variables[2];
        const int32_t at = hlm_quaternion_at(w.group);
        for (int i = 0; i < 4 && at != HLM_NONE; i++) w.truth[2][at + i] *= -1.0003;
        assert_int_equal(hlm_problem_set_values(w.problem, 1, &fixed->id, w.truth[2]), HLM_OK);
        world_fix(&w, 2);
        session s = session_open(w.problem);
        assert_ends(&s, "converged", "method", method_of(trial), "init",
                    trial % 2 ? "tree" : "file");
        for (int32_t v = 0; v < w.problem->variable_count; v++)
            assert_variable_is(&w, v, w.truth[v], 1e-12);
        assert_memory_equal(w.problem->values + fixed->offset, w.truth[2],
                            fixed->value_size * sizeof(double));
        session_close(&s);
    }
}

/* A lone prior can be met at no cost, whichever parts it weighs. */
static void groups_hold_what_a_prior_leaves_free(void **unused) {
    (void)unused;
    static const struct {
        int32_t group;
        unsigned weighted;
        const char *held;
    } priors[] = {{0, 0x38, "held rx ry rz scale of pose"},
                  {0, 0x3f, "held scale of pose"},
                  {0, 0x40, "held x y z rx ry rz of pose"},
                  {0, 0x47, "held x y z of pose"},
                  {1, 0x00, "held pose"},
                  {2, 0x03, "held r"}};
    uint64_t seed = 3;
    for (int32_t i = 0; i < HLM_COUNT_OF(priors); i++) {
        world w = group_scene(&seed, priors[i].group, 0.02, false);
        session s = session_open(w.problem);
        assert_ends(&s, "converged", "method", "gn", "tolerance", "1e-10");
        const double unanchored = s.summary.final_chi2;
        const int32_t n = hlm_variable_steps(w.problem->variables);
        double information[HLM_TRIANGLE(HLM_MAX_RESIDUALS)] = {0};
        for (int32_t r = 0; r < n; r++)
            information[hlm_information_index(n, r, r)] = priors[i].weighted >> r & 1;
        world_measure(&w, HLM_SE2_PRIOR, 1, 1, information);
        assert_ends(&s, "converged", "method", "gn", "tolerance", "1e-10");
        assert_contains(s.summary.gauge, priors[i].held);
        assert_near(s.summary.final_chi2, unanchored, 1e-8 * unanchored);
        session_close(&s);
    }
}

/* A loop of poses without values, each measured from the one before by `step`. */
static world loop_of(uint64_t *seed, hlm_manifold group, int32_t count, const double *step,
                     const double *information) {
    world w = group_world(seed, group);
    for (int32_t v = 0; v < count; v++) world_add(&w, (uint64_t)v, true, false);
    for (uint64_t v = 0; v < (uint64_t)count; v++)
        assert_int_equal(hlm_problem_add_factors(w.problem, hlm_between_type(group), 1,
                                                 (uint64_t[]){v, (v + 1) % (uint64_t)count}, step,
                                                 information),
                         HLM_OK);
    return w;
}

/* A camera goes round a polygon, and its odometry claims to grow by 3% at each side. Only the
 * polygon, at one scale, closes the loop while it leaves every other residual 0. */
static void groups_take_the_drift_out_of_a_monocular_loop(void **unused) {
    (void)unused;
    const int32_t sides = tested.small ? 8 : 40;
    const double angle = 2 * HLM_PI / sides, drift = 0.03;
    const double step[8] = {sin(angle),     1 - cos(angle), 0,         0, 0,
                            sin(angle / 2), cos(angle / 2), exp(drift)};
    double information[HLM_TRIANGLE(7)] = {0};
    for (int32_t r = 0; r < 7; r++) information[hlm_information_index(7, r, r)] = r < 6 ? 400 : 100;
    uint64_t seed = 4;
    for (int32_t m = 0; m < METHOD_COUNT; m++) {
        world w = loop_of(&seed, HLM_SIM3, sides, step, information);
        session s = session_open(w.problem);
        assert_ends(&s, "converged", "method", METHODS[m], "init", m == 1 ? "tree" : "file",
                    "tolerance", "1e-12");
        assert_near(s.summary.final_chi2, 100 * sides * drift * drift, 1e-9);
        for (int32_t v = 0; v < sides; v++) {
            const double a = v * angle;
            assert_variable_is(
                &w, v, (double[]){sin(a), 1 - cos(a), 0, 0, 0, sin(a / 2), cos(a / 2), 1}, 1e-6);
        }
        session_close(&s);
    }
}

/* Turns about one axis that overshoot a whole turn share the excess equally. */
static void groups_average_a_loop_of_rotations(void **unused) {
    (void)unused;
    enum { TURNS = 9 };
    const double excess = 0.2, angle = 2 * HLM_PI / TURNS + excess, sine = sin(angle / 2);
    const double about_an_axis[4] = {sine / 3, -2 * sine / 3, 2 * sine / 3, cos(angle / 2)};
    uint64_t seed = 5;
    for (int32_t trial = 0; trial < 2 * METHOD_COUNT; trial++) {
        const world w = trial % 2 ? loop_of(&seed, HLM_SO3, TURNS, about_an_axis, NULL)
                                  : loop_of(&seed, HLM_SO2, TURNS, &angle, NULL);
        session s = session_open(w.problem);
        assert_ends(&s, "converged", "method", METHODS[trial / 2], "tolerance", "1e-12");
        assert_near(s.summary.initial_chi2, TURNS * TURNS * excess * excess, 1e-12);
        assert_near(s.summary.final_chi2, TURNS * excess * excess, 1e-9);
        session_close(&s);
    }
}

static void groups_shed_a_false_edge_under_a_loss(void **unused) {
    (void)unused;
    uint64_t seed = 6;
    for (int32_t trial = 0; trial < GROUP_COUNT; trial++) {
        world w = group_scene(&seed, trial, 0, true);
        double *z = world_measure(&w, HLM_SE2_BETWEEN, 0, 2, NULL), spoiled[HLM_MAX_POSE_VALUES];
        const hlm_space space = world_space(&w, 0);
        hlm_retract(w.group, hlm_space_steps(space), z, (double[]){2.5, 0, 0, 1, 0, 1, 1}, spoiled);
        memcpy(z, spoiled, space.value_size * sizeof *z);
        session s = session_open(w.problem);
        assert_ends(&s, "converged", "loss", "tukey:2", "tolerance", "1e-14");
        assert_near(s.summary.final_cost, 4.0 / 3, 1e-12);
        for (int32_t v = 0; v < w.problem->variable_count; v++)
            assert_variable_is(&w, v, w.truth[v], 1e-6);
        session_close(&s);
    }
}

/* The residual is a similarity's scale, the world's z axis in a rotation, and an angle, less the
 * measurement. */
static int32_t evaluate_mixture(void *user, const hlm_evaluation *run) {
    (void)user;
    const double scale = run->values[0][7];
    const transform turn = transform_of((hlm_space)HLM_ROTATION3, run->values[1]);
    const double seen[5] = {scale, turn.m[2][0], turn.m[2][1], turn.m[2][2], run->values[2][0]};
    for (int r = 0; r < 5; r++) run->residuals[r] = seen[r] - run->measurements[r];
    if (!run->jacobians) return 0;
    run->jacobians[0][6] = scale;
    for (int c = 0; c < 3; c++) {
        run->jacobians[1][3 * (1 + c)] = turn.m[1][c];
        run->jacobians[1][3 * (1 + c) + 1] = -turn.m[0][c];
    }
    run->jacobians[2][4] = 1;
    return 0;
}

static void groups_take_factors_that_the_caller_evaluates(void **unused) {
    (void)unused;
    const hlm_factor_definition definition = {
        sizeof definition,    3,           (hlm_manifold[]){HLM_SIM3, HLM_SO3, HLM_SO2},
        (int32_t[]){8, 4, 1}, 5,           5,
        evaluate_mixture,     .user = NULL};
    const uint64_t ids[3] = {1, 2, 3};
    const double z[5] = {2.5, 0.6, 0, 0.8, -0.4};
    session s = session_open(new_problem());
    for (int i = 0; i < 3; i++)
        assert_int_equal(hlm_problem_add_variables(s.problem, definition.manifolds[i],
                                                   definition.value_sizes[i], 1, &ids[i], NULL),
                         HLM_OK);
    hlm_factor_type type = 0;
    assert_int_equal(hlm_problem_define_callback(s.problem, &definition, &type), HLM_OK);
    assert_int_equal(hlm_problem_add_factors(s.problem, type, 1, ids, z, NULL), HLM_OK);
    assert_ends(&s, "converged", "method", "lm");
    assert_near(s.summary.initial_chi2, 1.5 * 1.5 + 0.6 * 0.6 + 0.2 * 0.2 + 0.4 * 0.4, 1e-14);
    assert_near(reference_chi2(s.problem, s.problem->values), 0, 1e-20);
    session_close(&s);
}

int run_group_cases(void) {
    const struct CMUnitTest cases[] = {
        cmocka_unit_test(groups_reach_the_optimum_with_every_solver),
        cmocka_unit_test(groups_return_to_the_truth_around_a_fixed_variable),
        cmocka_unit_test(groups_hold_what_a_prior_leaves_free),
        cmocka_unit_test(groups_take_the_drift_out_of_a_monocular_loop),
        cmocka_unit_test(groups_average_a_loop_of_rotations),
        cmocka_unit_test(groups_shed_a_false_edge_under_a_loss),
        cmocka_unit_test(groups_take_factors_that_the_caller_evaluates),
    };
    return cmocka_run_group_tests_name("groups", cases, NULL, NULL);
}
