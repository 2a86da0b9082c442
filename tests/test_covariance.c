/* Covariances and diagnoses, against a dense eigen-decomposition, closed forms and solves. */
#include "problem/closures.h"
#include "support/allocator.h"
#include "support/bundles.h"
#include "support/dense_covariance.h"

/* For a longer search, build with more. */
#ifndef SEEDS
#define SEEDS 12
#endif

/* Takes over the options. The problem keeps their loss, for the dense judge. */
static hlm_covariance *computed(hlm_problem *problem, hlm_frame frame, hlm_options *options) {
    hlm_covariance *covariance = NULL;
    if (options) assert_int_equal(hlm_apply_loss_option(problem, options, &problem->error), HLM_OK);
    assert_int_equal(hlm_covariance_create(problem, &covariance), HLM_OK);
    if (hlm_covariance_compute(covariance, NULL, frame, options) != HLM_OK)
        fail_msg("%s", hlm_covariance_message(covariance));
    hlm_options_destroy(options);
    return covariance;
}

static void release(hlm_covariance *covariance) {
    hlm_problem *problem = covariance->problem;
    hlm_covariance_destroy(covariance);
    hlm_problem_destroy(problem);
}

static hlm_covariance_summary summary_of(hlm_covariance *covariance) {
    hlm_covariance_summary summary = {.size = sizeof summary};
    assert_int_equal(hlm_covariance_get_summary(covariance, &summary), HLM_OK);
    return summary;
}

static hlm_diagnosis diagnosis_of(hlm_covariance *covariance, uint64_t id) {
    hlm_diagnosis diagnosis = {.size = sizeof diagnosis};
    assert_int_equal(hlm_covariance_diagnose(covariance, id, &diagnosis), HLM_OK);
    return diagnosis;
}

static void get_block(hlm_covariance *covariance, uint64_t id, uint64_t other, double *block) {
    assert_int_equal(hlm_covariance_get(covariance, HLM_WHOLE_COVARIANCE, 1, &id, &other, block),
                     HLM_OK);
}

/* Planar and spatial poses with points, and then each of the other groups. */
enum { WORLD_KINDS = 2 + GROUP_COUNT };

static void regular_graphs_match_a_dense_inverse(void **unused) {
    (void)unused;
    for (int32_t trial = 0; trial < 4 * WORLD_KINDS; trial++) {
        uint64_t seed = (uint64_t)trial;
        world w = world_of_kind(&seed, trial % WORLD_KINDS);
        const int32_t variant = trial / WORLD_KINDS;
        scene_add(&w, (scene_recipe){9, w.group ? 0 : 4, 5, 0.1, variant == 1 && !w.group});
        if (variant == 2) world_fix(&w, 3);
        hlm_covariance *covariance =
            computed(w.problem, trial % 2, OPTIONS("loss", variant == 3 ? "cauchy:0.2" : "none"));
        const bool anchored = variant == 2 || (variant == 1 && !w.group);
        assert_int_equal(assert_matches_dense(covariance),
                         anchored ? 0 : hlm_variable_steps(w.problem->variables));
        assert_int_equal(
            summary_of(covariance).undetermined_count + summary_of(covariance).weak_count, 0);
        release(covariance);
    }
}

/* Information of less than full rank, along random directions or along axes. Its triangular root
 * has whole numbers, so the dense judge gets a Jacobian whose rank no rounding has raised. */
static void measure_in_part(world *w, hlm_factor_type planar, int32_t a, int32_t b) {
    const int32_t n = hlm_shape_of(world_type(w, planar)).residual_size;
    const bool along_axes = random_below(w->seed, 2);
    const int32_t missing = random_below(w->seed, n);
    double information[HLM_TRIANGLE(HLM_MAX_RESIDUALS)] = {0};
    for (int32_t axis = 0; axis < n; axis++) {
        if (axis == missing || random_below(w->seed, 3) == 0) continue;
        double u[HLM_MAX_RESIDUALS], *entry = information;
        for (int32_t i = 0; i < n; i++)
            u[i] = along_axes || i <= axis ? i == axis : random_below(w->seed, 5) - 2;
        for (int32_t r = 0; r < n; r++)
            for (int32_t c = r; c < n; c++) *entry++ += u[r] * u[c];
    }
    world_measure(w, planar, a, b, information);
}

/* A rigid part, a second one that hangs on it by a partial edge, a loose end, and one more pose
 * with no factor. Points are seen in part, once or twice. */
static hlm_problem *loose_problem(uint64_t seed, int32_t kind) {
    world w = world_of_kind(&seed, kind);
    scene_add(&w, (scene_recipe){4, 0, 2, 0.1, false});
    scene_add(&w, (scene_recipe){4, w.group ? 0 : 1, 2, 0.1, false});
    world_fix(&w, 0);
    measure_in_part(&w, HLM_SE2_BETWEEN, 2, 5);
    measure_in_part(&w, HLM_SE2_BETWEEN, random_below(&seed, 8), world_add(&w, 1, true, true));
    world_add(&w, 2, true, true);
    for (uint64_t id = 3; id < 7 && !w.group; id++) {
        const int32_t point = world_add(&w, id, false, true);
        for (uint64_t i = 0; i <= id % 2; i++)
            measure_in_part(&w, HLM_SE2_POINT, random_below(&seed, 8), point);
    }
    return w.problem;
}

static void undetermined_directions_match_a_dense_null_space(void **unused) {
    (void)unused;
    for (int32_t trial = 0; trial < SEEDS * WORLD_KINDS; trial++) {
        hlm_covariance *covariance =
            computed(loose_problem((uint64_t)trial, trial % WORLD_KINDS), trial % 2, NULL);
        assert_int_equal(assert_matches_dense(covariance), 0);
        assert_true(summary_of(covariance).undetermined_count >= 2);
        assert_string_equal(diagnosis_of(covariance, 2).text,
                            "pose 2 is undetermined: it has no factor");
        release(covariance);
    }
}

static void bundles_hold_just_their_free_gauge(void **unused) {
    (void)unused;
    const struct {
        bundle_recipe recipe;
        int32_t gauge, undetermined;
        const char *option;
    } cases[] = {{{5, 14, HLM_CAMERA_BAL, .lenses = 2}, 7, 0, NULL},
                 {{5, 18, HLM_CAMERA_PINHOLE, .lenses = 1, .extras = SEEN_ONCE}, 7, 3, NULL},
                 {{4, 10, HLM_CAMERA_RADIAL, .lenses = 1, .sensors = 2}, 7, 0, NULL},
                 {{4, 10, HLM_CAMERA_RADIAL, .lenses = 1, .sensors = 2}, 6, 0, "hold-rigs"},
                 {{5, 14, HLM_CAMERA_BAL, .lenses = 1, .extras = CAMERA_EDGES}, 6, 0, NULL},
                 {{5, 14, HLM_CAMERA_BAL, .lenses = 1, .extras = CAMERA_PRIORS}, 0, 0, NULL},
                 {{5, 14, HLM_CAMERA_BAL, .lenses = 1, .extras = SOME_FIXED}, 0, 0, NULL},
                 {{5, 14, HLM_CAMERA_BAL, .lenses = 1}, 0, 0, "hold-points"}};
    for (int32_t i = 0; i < HLM_COUNT_OF(cases); i++) {
        hlm_covariance *covariance =
            computed(bundle_problem((uint64_t)i, cases[i].recipe), i % 2,
                     cases[i].option ? OPTIONS(cases[i].option, "true") : NULL);
        assert_int_equal(assert_matches_dense(covariance), cases[i].gauge);
        assert_int_equal(summary_of(covariance).undetermined_count, cases[i].undetermined);
        assert_contains(summary_of(covariance).gauge,
                        cases[i].gauge ? "held pose" : "held nothing");
        release(covariance);
    }
}

static void one_anchor_leaves_a_bundle_part_of_its_gauge(void **unused) {
    (void)unused;
    for (int32_t anchor = 0; anchor < 3; anchor++) {
        hlm_problem *problem =
            bundle_problem(7, (bundle_recipe){5, 14, HLM_CAMERA_BAL, .lenses = 1});
        const int32_t last = problem->variable_count - 1;
        const uint64_t id = problem->variables[anchor == 2 ? 0 : last].id;
        if (anchor == 1)
            assert_int_equal(hlm_problem_add_factors(problem, HLM_SE3_POSITION_PRIOR, 1, &id,
                                                     value_of(problem, last), NULL),
                             HLM_OK);
        else
            assert_int_equal(hlm_problem_set_fixed(problem, 1, &id, 1), HLM_OK);
        hlm_covariance *covariance = computed(problem, HLM_WORLD_FRAME, NULL);
        assert_int_equal(assert_matches_dense(covariance), anchor == 0 ? 1 : 4);
        assert_int_equal(summary_of(covariance).undetermined_count, 0);
        release(covariance);
    }
}

static void assert_is_certain(hlm_covariance *covariance, int32_t v, int32_t component) {
    const hlm_variable *variable = &covariance->problem->variables[v];
    double block[9];
    get_block(covariance, variable->id, variable->id, block);
    for (int32_t i = 0; i < variable->value_size; i++)
        assert_true((block[i * (variable->value_size + 1)] == 0) == (i == component));
}

/* Each takes one freedom from the gauge. */
static void fixed_components_have_no_variance(void **unused) {
    (void)unused;
    for (int32_t trial = 0; trial < 6; trial++) {
        const int32_t count = 1 + trial / 2, first = trial % 2 ? 0 : 5;
        hlm_problem *problem =
            trial % 2 ? bundle_problem(7, (bundle_recipe){5, 14, HLM_CAMERA_BAL, .lenses = 1})
                      : scene_problem(7, 3, (scene_recipe){first, 3, 2, 0.1, false});
        for (int32_t i = 0; i < count; i++) fix_component(problem, first + i, (i + trial) % 3);
        hlm_covariance *covariance = computed(problem, HLM_WORLD_FRAME, NULL);
        assert_int_equal(assert_matches_dense(covariance), 6 + trial % 2 - count);
        assert_int_equal(summary_of(covariance).undetermined_count, 0);
        for (int32_t i = 0; i < count; i++)
            assert_is_certain(covariance, first + i, (i + trial) % 3);
        release(covariance);
    }
}

static void a_flat_floor_leaves_a_registered_pose_undetermined(void **unused) {
    (void)unused;
    hlm_problem *problem = new_problem();
    const uint64_t id = 4;
    assert_int_equal(hlm_problem_add_variables(problem, HLM_SE3, 7, 1, &id, NULL), HLM_OK);
    for (int32_t i = 0; i < 4; i++) {
        const double x = i % 2, y = i >= 2, z[9] = {x, y, -1, x, y, -1, 0, 0, 1};
        assert_int_equal(hlm_problem_add_factors(problem, HLM_POINT_TO_PLANE, 1, &id, z, NULL),
                         HLM_OK);
    }
    hlm_covariance *covariance = computed(problem, HLM_WORLD_FRAME, NULL);
    assert_int_equal(assert_matches_dense(covariance), 0);
    assert_int_equal(summary_of(covariance).undetermined_count, 1);
    release(covariance);
}

static void far_points_are_named_as_weak_and_spoil_nothing(void **unused) {
    (void)unused;
    hlm_problem *problem = bundle_problem(3, (bundle_recipe){5, 30, HLM_CAMERA_BAL, .lenses = 1});
    double *far = value_of(problem, 4);
    for (int i = 0; i < 3; i++) far[i] *= 1e5;
    hlm_covariance *covariance = computed(problem, HLM_WORLD_FRAME, NULL);
    const hlm_covariance_summary summary = summary_of(covariance);
    assert_true(summary.undetermined_count == 0 && summary.weak_count == 1 && summary.weak[0] == 5);
    const hlm_diagnosis diagnosis = diagnosis_of(covariance, 5);
    assert_contains(diagnosis.text, "point 5 is weakly observed along");
    assert_near(fabs(hlm_dot3(diagnosis.directions, far)) / sqrt(hlm_dot3(far, far)), 1, 1e-4);
    assert_int_equal(assert_matches_dense(covariance), 7);
    release(covariance);
}

static int32_t evaluate_edge(void *user, const hlm_evaluation *at) {
    for (int64_t f = 0; f < at->count; f++) {
        double x[6], j[18];
        for (int i = 0; i < 6; i++) x[i] = at->values[i / 3][3 * f + i % 3];
        hlm_se2_between(x, at->measurements + 3 * f, at->residuals + 3 * f, j);
        for (int i = 0; i < 18 && at->jacobians; i++)
            at->jacobians[i % 6 / 3][9 * f + i / 6 * 3 + i % 3] = user ? (double)NAN : j[i];
    }
    return 0;
}

/* Two triangles of poses, 1 to 3 and 4 to 6. With a `fault`, the Jacobians are not numbers. */
static hlm_problem *triangles_by_callback(void *fault) {
    uint64_t seed = 1;
    world w = world_create(&seed, 2);
    for (uint64_t id = 6; id > 0; id--) world_add(&w, id, true, true);
    const hlm_factor_definition definition = {sizeof definition,
                                              2,
                                              (hlm_manifold[]){HLM_SE2, HLM_SE2},
                                              (int32_t[]){3, 3},
                                              3,
                                              3,
                                              evaluate_edge,
                                              .user = fault};
    hlm_factor_type type = 0;
    assert_int_equal(hlm_problem_define_callback(w.problem, &definition, &type), HLM_OK);
    assert_int_equal(hlm_problem_add_factors(w.problem, type, 6,
                                             (uint64_t[]){1, 2, 2, 3, 3, 1, 4, 5, 5, 6, 6, 4},
                                             (double[18]){1}, NULL),
                     HLM_OK);
    return w.problem;
}

static void the_gauge_of_callbacks_is_found(void **unused) {
    (void)unused;
    hlm_problem *problem = triangles_by_callback(NULL);
    assert_int_equal(hlm_problem_add_factors(problem, HLM_SE2_POSITION_PRIOR, 1, (uint64_t[]){2},
                                             (double[2]){0}, NULL),
                     HLM_OK);
    hlm_covariance *covariance = computed(problem, HLM_WORLD_FRAME, NULL);
    assert_int_equal(assert_matches_dense(covariance), 4);
    assert_string_equal(summary_of(covariance).gauge, "held pose 4, theta of pose 1");
    release(covariance);
}

/* Poses a metre apart along a line at this angle. Edge `hinge` does not measure the heading. */
static hlm_problem *chain(uint64_t length, double angle, uint64_t hinge) {
    hlm_problem *problem = new_problem();
    for (uint64_t id = 0; id <= length; id++) {
        const double pose[3] = {(double)id * cos(angle), (double)id * sin(angle), angle};
        assert_int_equal(hlm_problem_add_variables(problem, HLM_SE2, 3, 1, &id, pose), HLM_OK);
        if (id == 0) continue;
        assert_int_equal(hlm_problem_add_factors(problem, HLM_SE2_BETWEEN, 1,
                                                 (uint64_t[]){id - 1, id}, (double[]){1, 0, 0},
                                                 (double[]){1, 0, 0, 1, 0, id != hinge}),
                         HLM_OK);
    }
    return problem;
}

/* Its last pivots are smaller than the rounding at a hinge. */
static void a_long_chain_is_told_from_a_hinged_one(void **unused) {
    (void)unused;
    const double n = 3000, sideways = n + (n - 1) * n * (2 * n - 1) / 6;
    double block[9];
    hlm_covariance *covariance = computed(chain(3000, 0.7, 0), HLM_BODY_FRAME, NULL);
    assert_int_equal(summary_of(covariance).undetermined_count, 0);
    get_block(covariance, 3000, 3000, block);
    assert_near(block[4] / sideways, 1, 1e-9);
    assert_true(summary_of(covariance).rounding < 1e-8);
    release(covariance);

    covariance = computed(chain(1000, 0.7, 10), HLM_BODY_FRAME, NULL);
    assert_int_equal(summary_of(covariance).undetermined_count, 991);
    assert_string_equal(diagnosis_of(covariance, 10).text, "pose 10 is undetermined in theta");
    assert_string_equal(diagnosis_of(covariance, 12).text,
                        "pose 12 is undetermined along 0.894 y + 0.447 theta");
    get_block(covariance, 9, 9, block);
    assert_near(block[4], 9 + 8 * 9 * 17 / 6.0, 1e-6);
    get_block(covariance, 1000, 1000, block);
    assert_near(block[0], 1000, 1e-6);
    assert_true(block[4] == HUGE_VAL && block[8] == HUGE_VAL && isnan(block[1]));
    release(covariance);
}

/* In H, the stiff edge leaves no digit of the one before it. */
static void a_stiff_edge_loses_nothing(void **unused) {
    (void)unused;
    for (int32_t digits = 6; digits <= 18; digits += 3) {
        const double w = pow(10, digits);
        double block[9];
        hlm_problem *problem = chain(4, 0.7, 0);
        assert_int_equal(hlm_problem_set_factors(problem, HLM_SE2_BETWEEN, 2, 1, NULL,
                                                 (double[]){w, 0, 0, w, 0, w}),
                         HLM_OK);
        hlm_covariance *covariance = computed(problem, HLM_BODY_FRAME, NULL);
        const hlm_covariance_summary summary = summary_of(covariance);
        assert_true(summary.undetermined_count == 0 && summary.rounding < 1e-5);
        get_block(covariance, 4, 4, block);
        assert_near(block[0] / (3 + 1 / w), 1, summary.rounding);
        assert_near(block[4] / (3 + 9 + 4 + 2 / w), 1, summary.rounding);
        get_block(covariance, 1, 4, block);
        assert_near(block[7], 3, 4 * summary.rounding);
        release(covariance);
    }
}

/* The Jacobian's column for a scale that only the position's residual sees is rounding. */
static void a_column_of_rounding_moves_no_other_component(void **unused) {
    (void)unused;
    for (uint64_t seed = 0; seed < 20; seed++) {
        uint64_t state = seed;
        world w = group_world(&state, HLM_SIM3);
        world_add(&w, 0, true, true), world_add(&w, 1, true, true);
        double information[HLM_TRIANGLE(7)] = {0};
        for (int32_t i = 0; i < 6; i++) information[hlm_information_index(7, i, i)] = 1;
        world_measure(&w, HLM_SE2_BETWEEN, 0, 1, information);
        world_fix(&w, 0);
        hlm_covariance *covariance = computed(w.problem, HLM_WORLD_FRAME, NULL);
        assert_string_equal(diagnosis_of(covariance, 1).text, "pose 1 is undetermined in scale");
        assert_matches_dense(covariance);
        release(covariance);
    }
}

/* Holding the wrong component of such a slide would cost the other variables their digits. */
static void a_slide_almost_along_an_axis_spoils_nothing(void **unused) {
    (void)unused;
    for (int32_t digits = 1; digits < 9; digits++) {
        hlm_problem *problem = chain(8, pow(10, -digits), 0);
        assert_int_equal(hlm_problem_set_factors(problem, HLM_SE2_BETWEEN, 3, 1, NULL,
                                                 (double[]){0, 0, 0, 1, 0, 1}),
                         HLM_OK);
        hlm_covariance *covariance = computed(problem, HLM_BODY_FRAME, NULL);
        assert_matches_dense(covariance);
        assert_string_equal(diagnosis_of(covariance, 6).text, "pose 6 is undetermined in x");
        release(covariance);
    }
}

static void add_edge(hlm_problem *problem, uint64_t from, uint64_t to, double ahead) {
    assert_int_equal(hlm_problem_add_factors(problem, HLM_SE2_BETWEEN, 1, (uint64_t[]){from, to},
                                             (double[]){ahead, 0, 0}, NULL),
                     HLM_OK);
}

static int32_t blocks_in_pattern(const hlm_covariance *covariance) {
    return hlm_pattern_blocks(&covariance->result->posterior.engine->layout.pattern);
}

static void rejected_closures_leave_the_pattern(void **unused) {
    (void)unused;
    hlm_problem *clean = chain(20, 0, 0), *spoilt = chain(20, 0, 0);
    add_edge(clean, 2, 18, 16.5), add_edge(spoilt, 2, 18, 16.5);
    for (uint64_t id = 1; id < 10; id++) add_edge(spoilt, id, 21 - id, -30);
    hlm_covariance *expected = computed(clean, HLM_WORLD_FRAME, NULL);
    hlm_covariance *covariance = computed(spoilt, HLM_WORLD_FRAME, OPTIONS("loss", "gnc"));
    assert_int_equal(blocks_in_pattern(covariance), blocks_in_pattern(expected));
    assert_matches_dense(covariance);
    double block[9], clean_block[9];
    get_block(covariance, 7, 20, block), get_block(expected, 7, 20, clean_block);
    for (int i = 0; i < 9; i++) assert_near(block[i], clean_block[i], 1e-9);
    release(expected);
    release(covariance);
}

static void a_part_that_only_rejected_closures_tie_gets_a_gauge(void **unused) {
    (void)unused;
    hlm_problem *problem = chain(3, 0, 0);
    assert_int_equal(hlm_problem_add_variables(problem, HLM_SE2, 3, 2, (uint64_t[]){8, 9},
                                               (double[]){8, 0, 0, 9, 0, 0}),
                     HLM_OK);
    add_edge(problem, 8, 9, 1), add_edge(problem, 1, 9, -30);
    hlm_covariance *covariance = computed(problem, HLM_WORLD_FRAME, OPTIONS("loss", "gnc"));
    assert_int_equal(assert_matches_dense(covariance), 6);
    assert_int_equal(summary_of(covariance).undetermined_count, 0);
    release(covariance);
}

static void the_solver_lends_its_loss_and_the_problem_keeps_it(void **unused) {
    (void)unused;
    hlm_problem *problem = chain(4, 0, 0);
    add_edge(problem, 0, 4, -30);
    hlm_solver *solver = NULL;
    hlm_covariance *covariance = NULL;
    hlm_options *options = OPTIONS("loss", "gnc", "init", "chordal");
    assert_int_equal(hlm_solver_create(problem, &solver), HLM_OK);
    assert_int_equal(hlm_solver_solve(solver, options), HLM_OK);
    assert_int_equal(hlm_covariance_create(problem, &covariance), HLM_OK);
    for (int32_t lends = 0; lends < 2; lends++) {
        double block[9], weights[5];
        assert_int_equal(hlm_covariance_compute(covariance, lends ? solver : NULL, 0, NULL),
                         HLM_OK);
        get_block(covariance, 4, 4, block);
        assert_near(block[0], lends ? 4 : 1 / (1 + 0.25), 1e-12);
        assert_int_equal(hlm_problem_score_factors(problem, 5, NULL, weights), HLM_OK);
        assert_true(weights[3] == 1 && weights[4] == 0);
    }
    hlm_options_destroy(options);
    hlm_solver_destroy(solver);
    release(covariance);
}

/* All marginals, and then every pose against the last. */
static double *many_blocks(hlm_covariance *covariance) {
    const int64_t count = covariance->problem->variable_count;
    uint64_t *ids = calloc(4 * (size_t)count, sizeof *ids), *others = ids + 2 * count;
    double *blocks = calloc(72 * (size_t)count, sizeof *blocks);
    for (int64_t i = 0; i < 2 * count; i++)
        ids[i] = (uint64_t)(i % count), others[i] = (uint64_t)HLM_MIN(i, count - 1);
    assert_int_equal(
        hlm_covariance_get(covariance, HLM_WHOLE_COVARIANCE, 2 * count, ids, others, blocks),
        HLM_OK);
    free(ids);
    return blocks;
}

/* On a graph with wide panels and many tasks. */
static void threads_plans_and_instruction_sets_agree(void **unused) {
    (void)unused;
    enum { POSES = 400, NUMBERS = 72 * POSES };
    hlm_problem *problem = generated_problem("sphere", "400");
    hlm_solver *solver = NULL;
    hlm_options *on_cpu = OPTIONS("device", "cpu", "threads", "3");
    assert_int_equal(hlm_solver_create(problem, &solver), HLM_OK);
    assert_int_equal(hlm_solver_solve(solver, on_cpu), HLM_OK);
    hlm_covariance *covariance = computed(problem, HLM_WORLD_FRAME, OPTIONS("threads", "1"));
    double *expected = many_blocks(covariance);
    for (int32_t i = 0; i < 36 * POSES; i += 37 * 36) { /* a marginal by solves */
        hlm_posterior *p = &covariance->result->posterior;
        const hlm_span rows = hlm_rows_of(p, i / 36);
        memset(p->vector, 0, (size_t)p->engine->layout.rows * sizeof *p->vector);
        p->vector[rows.first] = 1;
        hlm_posterior_solve(p, p->vector, p->other_vector);
        for (int32_t c = 0; c < rows.count; c++)
            assert_near(expected[i + c], p->other_vector[rows.first + c], 1e-9 * expected[i]);
    }
    assert_int_equal(hlm_covariance_compute(covariance, solver, HLM_WORLD_FRAME, on_cpu), HLM_OK);
    hlm_solver_destroy(solver);
    double *blocks = many_blocks(covariance);
    assert_memory_equal(blocks, expected, NUMBERS * sizeof *blocks);
    free(blocks);
    for (const char *const *isa = HLM_ISA_NAMES; *isa; isa++) {
        assert_int_equal(hlm_options_set(on_cpu, "instructions", *isa), HLM_OK);
        if (hlm_covariance_compute(covariance, NULL, HLM_WORLD_FRAME, on_cpu) == HLM_UNAVAILABLE)
            continue;
        blocks = many_blocks(covariance);
        for (int32_t i = 0; i < NUMBERS; i++)
            assert_near(blocks[i], expected[i], 1e-9 * expected[36 * (POSES - 1)]);
        free(blocks);
    }
    free(expected);
    hlm_options_destroy(on_cpu);
    release(covariance);
}

static void bad_requests_are_refused_and_lose_nothing(void **unused) {
    (void)unused;
    int fault = 1;
    hlm_problem *problem = chain(3, 0, 0), *other = triangles_by_callback(&fault);
    hlm_covariance *covariance = NULL;
    hlm_solver *stranger = NULL;
    double blocks[18] = {7};
    const uint64_t ids[2] = {1, 99};
    assert_int_equal(hlm_covariance_create(other, &covariance), HLM_OK);
    assert_int_equal(hlm_covariance_compute(covariance, NULL, HLM_WORLD_FRAME, NULL),
                     HLM_NUMERICAL_FAILURE);
    assert_contains(hlm_covariance_message(covariance), "not finite at pose 6");
    assert_int_equal(hlm_covariance_get(covariance, 0, 1, ids, NULL, blocks), HLM_BAD_INPUT);
    hlm_covariance_destroy(covariance);

    covariance = computed(problem, HLM_WORLD_FRAME, NULL);
    assert_int_equal(hlm_solver_create(other, &stranger), HLM_OK);
    assert_int_equal(hlm_covariance_compute(covariance, stranger, 0, NULL), HLM_BAD_INPUT);
    assert_int_equal(hlm_covariance_compute(covariance, NULL, 2, NULL), HLM_BAD_INPUT);
    assert_int_equal(hlm_covariance_get(covariance, 2, 1, ids, NULL, blocks), HLM_BAD_INPUT);
    assert_int_equal(hlm_covariance_get(covariance, 0, -1, ids, NULL, blocks), HLM_BAD_INPUT);
    assert_int_equal(hlm_covariance_get(covariance, 0, 2, ids, NULL, blocks), HLM_BAD_INPUT);
    assert_contains(hlm_covariance_message(covariance), "there is no variable 99");
    assert_true(blocks[0] == 7);
    get_block(covariance, 2, 2, blocks);
    assert_near(blocks[0], 2, 1e-14);
    assert_int_equal(hlm_problem_set_fixed(problem, 1, ids, 1), HLM_OK);
    assert_int_equal(hlm_covariance_get(covariance, 0, 1, ids, NULL, blocks), HLM_BAD_INPUT);
    assert_int_equal(hlm_covariance_compute(covariance, NULL, HLM_WORLD_FRAME, NULL), HLM_OK);
    get_block(covariance, 1, 1, blocks);
    assert_memory_equal(blocks, (double[9]){0}, 9 * sizeof *blocks);
    hlm_solver_destroy(stranger);
    hlm_problem_destroy(other);
    release(covariance);

    covariance = computed(new_problem(), HLM_WORLD_FRAME, NULL);
    assert_int_equal(summary_of(covariance).undetermined_count, 0);
    release(covariance);
}

static void each_allocation_may_fail(void **unused) {
    (void)unused;
    skip_unless_allocations_can_fail();
    hlm_problem *problems[] = {
        chain(60, 0, 5), bundle_problem(1, (bundle_recipe){5, 14, HLM_CAMERA_BAL, .lenses = 1})};
    add_edge(problems[0], 1, 30, -30);
    assert_int_equal(hlm_problem_set_loss(problems[0], HLM_SE2_BETWEEN, 60, 1, "gnc"), HLM_OK);
    for (int32_t i = 0; i < HLM_COUNT_OF(problems); i++) {
        for (int64_t allocation = 0, reached = true; reached; allocation++) {
            const int64_t live_before = live;
            hlm_covariance *covariance = NULL;
            double block[9];
            until_failure = allocation;
            hlm_status status = hlm_covariance_create(problems[i], &covariance);
            if (status == HLM_OK) status = hlm_covariance_compute(covariance, NULL, 0, NULL);
            if (status == HLM_OK)
                status =
                    hlm_covariance_get(covariance, 0, 1, (uint64_t[]){1}, (uint64_t[]){14}, block);
            reached = until_failure < 0;
            until_failure = -1;
            assert_int_equal(status, reached ? HLM_OUT_OF_MEMORY : HLM_OK);
            hlm_covariance_destroy(covariance);
            assert_int_equal(live, live_before);
        }
        hlm_problem_destroy(problems[i]);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(regular_graphs_match_a_dense_inverse),
        cmocka_unit_test(undetermined_directions_match_a_dense_null_space),
        cmocka_unit_test(bundles_hold_just_their_free_gauge),
        cmocka_unit_test(one_anchor_leaves_a_bundle_part_of_its_gauge),
        cmocka_unit_test(fixed_components_have_no_variance),
        cmocka_unit_test(a_flat_floor_leaves_a_registered_pose_undetermined),
        cmocka_unit_test(far_points_are_named_as_weak_and_spoil_nothing),
        cmocka_unit_test(the_gauge_of_callbacks_is_found),
        cmocka_unit_test(a_long_chain_is_told_from_a_hinged_one),
        cmocka_unit_test(a_stiff_edge_loses_nothing),
        cmocka_unit_test(a_column_of_rounding_moves_no_other_component),
        cmocka_unit_test(a_slide_almost_along_an_axis_spoils_nothing),
        cmocka_unit_test(rejected_closures_leave_the_pattern),
        cmocka_unit_test(a_part_that_only_rejected_closures_tie_gets_a_gauge),
        cmocka_unit_test(the_solver_lends_its_loss_and_the_problem_keeps_it),
        cmocka_unit_test(threads_plans_and_instruction_sets_agree),
        cmocka_unit_test(bad_requests_are_refused_and_lose_nothing),
        cmocka_unit_test(each_allocation_may_fail),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
