/* The Schur solvers against solver cholesky, which reaches the same factors by the general path. */
#include "reference.h"
#include "support/bundles.h"

typedef struct {
    const char *name, *option, *value;
    bundle_recipe bundle;
    int32_t dimension; /* of a landmark graph, in the bundle's place */
    scene_recipe scene;
    bool large;    /* too much for whole solves at the small sizes */
    uint64_t seed; /* of one that is not in the table */
} variant;

#define MODEL(label)                                                                               \
    {                                                                                              \
        .name = #label, .bundle = { 4, 20, HLM_CAMERA_##label, .lenses = 1 }                       \
    }
#define RIG                                                                                        \
    { 4, 14, HLM_CAMERA_OPENCV, .lenses = 3, .sensors = 3 }
#define WITH(what)                                                                                 \
    {                                                                                              \
        .name = #what, .bundle = { 5, 20, .extras = (what) }                                       \
    }
#define SWITCH(name)                                                                               \
    { name, .bundle = RIG, .option = (name), .value = "true" }

static const variant VARIANTS[] = {
    MODEL(SIMPLE_PINHOLE),
    MODEL(PINHOLE),
    MODEL(SIMPLE_RADIAL),
    MODEL(RADIAL),
    MODEL(OPENCV),
    MODEL(OPENCV_FISHEYE),
    MODEL(FULL_OPENCV),
    MODEL(FOV),
    MODEL(SIMPLE_RADIAL_FISHEYE),
    MODEL(RADIAL_FISHEYE),
    MODEL(THIN_PRISM_FISHEYE),
    MODEL(BAL),
    {"FULL_OPENCV, held", .bundle = {4, 20, HLM_CAMERA_FULL_OPENCV, .lenses = 1},
     .option = "hold-distortion", .value = "true"},
    {"private lenses", .bundle = {5, 24, .model = HLM_CAMERA_BAL}},
    {"private and shared lenses", .bundle = {5, 20, HLM_CAMERA_SIMPLE_RADIAL, .lenses = 4}},
    {"several models", .bundle = {5, 30, HLM_CAMERA_PINHOLE, .more_models = 2}},
    {"a rig", .bundle = RIG},
    {"the widest rig", .bundle = {3, 24, HLM_CAMERA_THIN_PRISM_FISHEYE, .lenses = 1, .sensors = 2}},
    {"a rig of several models, partly fixed",
     .bundle = {4, 16, HLM_CAMERA_PINHOLE, .more_models = 2, .lenses = 3, .sensors = 3,
                .extras = SOME_FIXED | WEIGHTS}},
    WITH(SEEN_TWICE),
    WITH(SEEN_ONCE),
    WITH(SOME_FIXED),
    WITH(CAMERAS_FIXED),
    WITH(POINTS_FIXED),
    WITH(WEIGHTS),
    WITH(CAMERA_PRIORS),
    WITH(CAMERA_EDGES),
    WITH(POINT_PRIORS),
    WITH(CALLBACKS),
    WITH(CAMERAS_FIXED | POINT_PRIORS | SEEN_TWICE),
    {"all at once", .bundle = {6, 20, .lenses = 5, .sensors = 2,
                               .extras = WEIGHTS | SEEN_TWICE | SEEN_ONCE | SOME_FIXED |
                                         CAMERA_PRIORS | CAMERA_EDGES | POINT_PRIORS | CALLBACKS}},
    SWITCH("hold-poses"),
    SWITCH("hold-points"),
    SWITCH("hold-rigs"),
    SWITCH("hold-focal-length"),
    SWITCH("hold-distortion"),
    SWITCH("refine-principal-point"),
    {"identity damping", .bundle = {5, 20, .extras = CAMERA_EDGES}, .option = "damping",
     .value = "identity"},
    {"a loss", .bundle = {5, 20, .extras = CAMERA_EDGES | POINT_PRIORS | WEIGHTS}, .option = "loss",
     .value = "soft-l1:2"},
    {"long lists", .bundle = {24, 48, .lenses = 1, .extras = CAMERA_EDGES}, .large = true},
    {"long views", .bundle = {3, 270, .model = HLM_CAMERA_BAL}, .large = true},
    {"landmarks in the plane", .dimension = 2, .scene = {6, 9, 3, 0.03, false}},
    {"landmarks in the plane, with priors", .dimension = 2, .scene = {6, 9, 3, 0.03, true}},
    {"landmarks in space", .dimension = 3, .scene = {5, 8, 2, 0.03, false}},
    {"landmarks in space, with priors and a loss", .option = "loss", .value = "cauchy",
     .dimension = 3, .scene = {5, 8, 2, 0.03, true}},
    {"poses alone", .dimension = 3, .scene = {5, 0, 2, 0.03, false}}};

/* The CPU's conjugate gradients take such a bundle in stripes. */
static variant with_long_views(int32_t index) {
    variant v = VARIANTS[index];
    v.bundle.points = 400, v.seed = 1000 + (uint64_t)index;
    return v;
}

static session open_variant(const variant *v) {
    const uint64_t seed = v->seed ? v->seed : (uint64_t)(v - VARIANTS);
    return session_open(v->dimension ? scene_problem(seed, v->dimension, v->scene)
                                     : bundle_problem(seed, v->bundle));
}

#define assert_close(v, actual, expected, share)                                                   \
    do {                                                                                           \
        if (!(fabs((actual) - (expected)) <= (share)*fabs(expected)))                              \
            fail_msg("%s: %s is %.17g, not %.17g", (v)->name, #actual, actual, expected);          \
    } while (0)

/* ---- One step ---- */

typedef struct {
    double descent[HLM_DESCENT_SUM_COUNT];
    hlm_outcome outcome;
    double *estimate;
} trial_result;

/* The step taken is short, since a Schur solver's points follow a curve. */
static trial_result try_a_step(session *s) {
    const hlm_engine *engine = &s->solver->engine;
    const hlm_backend *backend = engine->backend;
    trial_result result = {.estimate = copy_of_values(s)};
    assert_int_equal(backend->measure_descent(engine->work, result.descent), HLM_OK);
    const double unit = result.descent[HLM_SUM_CURVATURE] / result.descent[HLM_SUM_SLOPE];
    const hlm_trial trial = {.solve = true, .damping = 1e-3 * unit, .mix = {1e-3, 2e-4 / unit}};
    assert_int_equal(backend->try_step(engine->work, &trial, &result.outcome), HLM_OK);
    assert_int_equal(result.outcome.failed_row, HLM_NONE);
    backend->accept(engine->work);
    assert_int_equal(backend->store(engine->work, result.estimate), HLM_OK);
    return result;
}

/* Conjugate gradients stop early, so their step has only its like to match: on a GPU, that is the
 * kernels by view against the host's stripes. */
static void check_step(const variant *v, const char *route, const char *precision, double share) {
    const bool iterative = strcmp(route, "iterative-schur") == 0;
    session s = open_variant(v), general = open_variant(v);
    const char *reference = iterative ? route : "cholesky";
    assert_int_equal(SOLVE_ON_HOST(&general, "solver", reference, "max-iterations", "0", "init",
                                   "file", v->option, v->value),
                     HLM_NOT_CONVERGED);
    assert_ends(&s, "max-iterations", "solver", route, "precision", precision, "max-iterations",
                "0", "init", "file", v->option, v->value);
    assert_string_equal(s.summary.solver, route);
    assert_int_equal(s.summary.unknowns, general.summary.unknowns);
    assert_close(v, s.summary.final_cost, general.summary.final_cost, 1e-11);
    const trial_result ours = try_a_step(&s), expected = try_a_step(&general);
    const double *sums = ours.outcome.sums, *expected_sums = expected.outcome.sums;
    for (int32_t i = 0; i < HLM_DESCENT_SUM_COUNT; i++)
        assert_close(v, ours.descent[i], expected.descent[i], share);
    for (int32_t i = HLM_SUM_GAIN; i < HLM_SUM_COUNT; i++)
        assert_close(v, sums[i], expected_sums[i], share);
    assert_close(v, sums[HLM_SUM_COST], expected_sums[HLM_SUM_COST], 1e-7 + 1e-3 * share);
    assert_close(v, sums[HLM_SUM_CHI2], reference_chi2(s.problem, ours.estimate), 1e-10);
    for (const hlm_variable *x = s.problem->variables;
         x < s.problem->variables + s.problem->variable_count; x++) {
        double moved = 0, apart = 0;
        for (int32_t i = x->offset; i < x->offset + x->value_size; i++) {
            moved += fabs(expected.estimate[i] - s.problem->values[i]);
            apart += fabs(expected.estimate[i] - ours.estimate[i]);
        }
        const double curve = x - s.problem->variables < v->bundle.points ? 5e-8 : 1e-15;
        assert_near(apart, 0, (1e-4 + 10 * share) * moved + curve);
    }
    const hlm_schur_plan *plan = &s.solver->engine.schur;
    if (iterative)
        assert_true(v->dimension || general.solver->engine.schur.stripes.count > 1);
    else if (v->large)
        assert_true(plan->reduced.block_count > plan->reduced.short_count ||
                    plan->segments.own_count > plan->views.count);
    session_close(&s);
    session_close(&general);
}

static void schur_steps_match_the_general_path(void **unused) {
    (void)unused;
    for (int32_t i = 0; i < HLM_COUNT_OF(VARIANTS); i++)
        for (int32_t r = 0; r < DIRECT_ROUTE_COUNT; r++)
            if (!tested.small || r == i % 2) check_step(&VARIANTS[i], ROUTES[r], "double", 1e-8);
}

static void iterative_schur_steps_match_the_hosts(void **unused) {
    (void)unused;
    for (int32_t i = 0; i < HLM_COUNT_OF(VARIANTS); i++) {
        const variant v = with_long_views(i);
        if (!tested.small || !v.large) check_step(&v, "iterative-schur", "double", 1e-8);
    }
}

static void schur_steps_match_in_lower_precision(void **unused) {
    (void)unused;
    for (int32_t i = 0; i < HLM_COUNT_OF(VARIANTS); i += tested.small ? 5 : 1) {
        check_step(&VARIANTS[i], ROUTES[i % 2], "mixed", 1e-4);
        check_step(&VARIANTS[i], ROUTES[1 - i % 2], "single", 2e-3);
    }
}

/* ---- Whole solves ---- */

/* What the options and the recipe hold, worked out apart from the library. */
static bool is_held(const variant *v, const hlm_problem *problem, int32_t variable, int32_t i) {
    const bundle_recipe r = v->bundle;
    if (problem->variables[variable].fixed) return true;
    const char *option = v->option ? v->option : "";
    const int32_t lens = variable - r.points;
    if (lens < 0) return strcmp(option, "hold-points") == 0;
    if (variable >= problem->variable_count - r.images) return strcmp(option, "hold-poses") == 0;
    if (problem->variables[variable].manifold == HLM_SE3) return strcmp(option, "hold-rigs") == 0;
    const hlm_camera_shape shape = hlm_camera_shape_of(bundle_model(r, lens));
    if (i < shape.focal_lengths) return strcmp(option, "hold-focal-length") == 0;
    if (i >= shape.focal_lengths + shape.principal_point)
        return strcmp(option, "hold-distortion") == 0;
    return strcmp(option, "refine-principal-point") != 0;
}

static void check_optimum(const variant *v, int32_t route, const char *method,
                          const char *precision) {
    /* A free rational distortion has many optima, where its two halves nearly cancel. */
    if (v->bundle.model == HLM_CAMERA_FULL_OPENCV && !v->option) return;
    session s = open_variant(v), general = open_variant(v);
    const double *start = copy_of_values(&s);
    assert_int_equal(SOLVE_ON_HOST(&general, "solver", "cholesky", v->option, v->value), HLM_OK);
    if (SOLVE(&s, "solver", ROUTES[route], "method", method, "precision", precision, v->option,
              v->value) != HLM_OK)
        fail_msg("%s, %s, %s, %s: %s", v->name, ROUTES[route], method, precision,
                 hlm_solver_message(s.solver));
    assert_string_equal(s.summary.precision, precision);
    const bool exact = route < DIRECT_ROUTE_COUNT && strcmp(precision, "single") != 0;
    assert_close(v, s.summary.final_cost, general.summary.final_cost, exact ? 2e-5 : 1e-3);
    assert_close(v, s.summary.final_chi2, reference_chi2(s.problem, s.problem->values), 1e-10);
    for (int32_t variable = 0; variable < s.problem->variable_count; variable++) {
        const hlm_variable *x = &s.problem->variables[variable];
        for (int32_t i = 0; i < x->value_size; i++) {
            const bool same = s.problem->values[x->offset + i] == start[x->offset + i];
            if (!v->dimension) assert_int_equal(same, is_held(v, s.problem, variable, i));
        }
    }
    session_close(&s);
    session_close(&general);
}

static void schur_solvers_reach_the_general_optimum(void **unused) {
    (void)unused;
    for (int32_t i = 0; i < HLM_COUNT_OF(VARIANTS); i++)
        for (int32_t r = 0; r < ROUTE_COUNT; r++)
            if (!tested.small || (!VARIANTS[i].large && i % 15 == 5 * r + 1))
                check_optimum(&VARIANTS[i], r, "lm", "double");
}

static void iterative_schur_does_so_with_long_views(void **unused) {
    (void)unused;
    for (int32_t i = 0; i < HLM_COUNT_OF(VARIANTS); i += tested.small ? 100 : 1) {
        const variant v = with_long_views(i);
        check_optimum(&v, DIRECT_ROUTE_COUNT, "lm", HLM_PRECISION_NAMES[i % 3]);
    }
}

static void schur_solvers_do_so_by_any_method_and_precision(void **unused) {
    (void)unused;
    static const char *const ways[][2] = {
        {"gn", "double"}, {"dogleg", "double"}, {"lm", "mixed"}, {"lm", "single"}};
    for (int32_t i = 0; i < HLM_COUNT_OF(VARIANTS); i++)
        for (int32_t w = 0; w < HLM_COUNT_OF(ways); w++)
            if (!tested.small || (!VARIANTS[i].large && i == 14 + 6 * w))
                check_optimum(&VARIANTS[i], (i + w) % ROUTE_COUNT, ways[w][0], ways[w][1]);
}

int run_schur_cases(void) {
    const struct CMUnitTest cases[] = {
        cmocka_unit_test(schur_steps_match_the_general_path),
        cmocka_unit_test(iterative_schur_steps_match_the_hosts),
        cmocka_unit_test(schur_steps_match_in_lower_precision),
        cmocka_unit_test(schur_solvers_reach_the_general_optimum),
        cmocka_unit_test(iterative_schur_does_so_with_long_views),
        cmocka_unit_test(schur_solvers_do_so_by_any_method_and_precision),
    };
    return cmocka_run_group_tests_name("schur", cases, NULL, NULL);
}
