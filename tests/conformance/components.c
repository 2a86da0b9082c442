/* Vector variables with single components fixed. */
#include "reference.h"
#include "support/bundles.h"

static void assert_fixed_bits_are(const session *s, const double *values) {
    const hlm_problem *problem = s->problem;
    int32_t count = 0;
    for (const hlm_variable *v = problem->variables;
         v < problem->variables + problem->variable_count; v++)
        for (int32_t i = 0; i < v->value_size; i++) {
            if (!hlm_is_fixed_number(problem, v, i)) continue;
            assert_memory_equal(problem->values + v->offset + i, values + v->offset + i,
                                sizeof(double));
            count++;
        }
    assert_true(count > 0);
}

/* ---- A linear fit in two wide variables ---- */

enum { WIDTH = 35, COLUMNS = 2 * WIDTH, ROWS = 100 };

/* The measurement is a row of A and then b, and the residual A x - b. */
static int32_t evaluate_row(void *user, const hlm_evaluation *run) {
    (void)user;
    for (int32_t f = 0; f < run->count; f++) {
        const double *row = run->measurements + f * (COLUMNS + 1);
        run->residuals[f] = -row[COLUMNS];
        for (int32_t c = 0; c < COLUMNS; c++) {
            run->residuals[f] += row[c] * run->values[c / WIDTH][f * WIDTH + c % WIDTH];
            if (run->jacobians) run->jacobians[c / WIDTH][f * WIDTH + c % WIDTH] = row[c];
        }
    }
    return 0;
}

static session open_fit(uint64_t seed) {
    hlm_problem *problem = new_problem();
    const uint64_t ids[2] = {8, 5};
    const hlm_factor_definition definition = {
        sizeof definition,         2, (hlm_manifold[]){HLM_VECTOR, HLM_VECTOR},
        (int32_t[]){WIDTH, WIDTH}, 1, COLUMNS + 1,
        .evaluate = evaluate_row};
    hlm_factor_type type = 0;
    double numbers[COLUMNS + 1];
    assert_int_equal(hlm_problem_define_callback(problem, &definition, &type), HLM_OK);
    for (int32_t row = -1; row < ROWS; row++) {
        for (int32_t c = 0; c <= COLUMNS; c++) numbers[c] = random_normal(&seed);
        assert_int_equal(
            row < 0 ? hlm_problem_add_variables(problem, HLM_VECTOR, WIDTH, 2, ids, numbers)
                    : hlm_problem_add_factors(problem, type, 1, ids, numbers, NULL),
            HLM_OK);
    }
    problem->values[WIDTH - 1] = -0.0;
    for (int32_t c = 0; c < COLUMNS; c++)
        if (c == WIDTH - 1 || random_below(&seed, 4) == 0)
            fix_component(problem, c / WIDTH, c % WIDTH);
    return session_open(problem);
}

static const double *dense_fit(session *s) {
    const hlm_problem *problem = s->problem;
    const dense_system dense = dense_zeros(s, COLUMNS);
    for (int32_t f = 0; f < ROWS; f++) {
        const double *row = problem->batches[HLM_BUILT_IN_TYPES].measurements + f * (COLUMNS + 1);
        double left = row[COLUMNS];
        for (int32_t c = 0; c < COLUMNS; c++) left -= row[c] * problem->values[c];
        for (int32_t r = 0; r < COLUMNS; r++) {
            dense.rhs[r] += row[r] * left;
            for (int32_t c = 0; c < COLUMNS; c++) *dense_at(dense, r, c) += row[r] * row[c];
        }
    }
    for (int32_t c = 0; c < COLUMNS; c++)
        if (hlm_is_fixed_number(problem, &problem->variables[c / WIDTH], c % WIDTH))
            dense_leave_out(dense, c);
    dense_solve(dense);
    for (int32_t c = 0; c < COLUMNS; c++) dense.rhs[c] += problem->values[c];
    return dense.rhs;
}

static void assert_fits(session *s, const char *solver, const char *option, const char *value) {
    const double *start = copy_of_values(s), *expected = dense_fit(s);
    assert_ends(s, "converged", "solver", solver, option, value, "tolerance", "1e-13");
    assert_fixed_bits_are(s, start);
    for (int32_t c = 0; c < COLUMNS; c++) assert_near(s->problem->values[c], expected[c], 1e-6);
}

static void fixed_components_of_wide_vectors_stay_with_every_solver(void **unused) {
    (void)unused;
    static const char *const choices[][3] = {{"cholesky", "method", "gn"},
                                             {"cholesky", "damping", "identity"},
                                             {"sparse-schur", "method", "dogleg"},
                                             {"pcg", "method", "lm"},
                                             {"cholesky", "precision", "single"},
                                             {"qr", "method", "lm"},
                                             {"cgls", "method", "lm"},
                                             {"dense-schur", "method", "lm"},
                                             {"iterative-schur", "method", "lm"},
                                             {"dense-cholesky", "method", "lm"},
                                             {"dense-qr", "method", "lm"}};
    for (int32_t i = 0; i < (tested.small ? 3 : HLM_COUNT_OF(choices)); i++) {
        session s = open_fit((uint64_t)i);
        assert_fits(&s, choices[i][0], choices[i][1], choices[i][2]);
        session_close(&s);
    }
}

static void fixed_components_can_be_released_between_solves(void **unused) {
    (void)unused;
    session s = open_fit(1);
    assert_fits(&s, "cholesky", "method", "lm");
    assert_int_equal(
        hlm_problem_set_fixed_components(s.problem, 1, (uint64_t[]){8}, (int32_t[]){WIDTH - 1}, 0),
        HLM_OK);
    assert_fits(&s, "cholesky", "method", "lm");
    assert_true(s.problem->values[WIDTH - 1] != 0);
    for (int32_t c = 0; c < COLUMNS; c++) fix_component(s.problem, c / WIDTH, c % WIDTH);
    assert_fits(&s, "cholesky", "method", "lm");
    session_close(&s);
}

/* ---- Landmarks and points ---- */

/* The fixed coordinates are displaced, and are all that ties the scene to the world. The gradient
 * vanishes on the pose that carries the gauge too, or else holding it would have cost something. */
static void fixed_components_of_landmarks_anchor_a_graph(void **unused) {
    (void)unused;
    enum { POSES = 5, POINTS = 4 };
    static const char *const inits[] = {"file", "tree", "chordal", "auto"};
    static const char *const solvers[] = {"cholesky", "sparse-schur", "qr", "dense-schur", "pcg"};
    for (int32_t trial = 0; trial < (tested.small ? 4 : 80); trial++) {
        uint64_t seed = (uint64_t)trial;
        world w = world_create(&seed, 2 + trial / 2 % 2);
        scene_add(&w, (scene_recipe){POSES, POINTS, 3, 0.05, false});
        scene_displace(&w, 0.1);
        for (int32_t i = 0; i <= trial % 7; i++)
            fix_component(w.problem, POSES + random_below(&seed, POINTS),
                          random_below(&seed, w.dimension));
        session s = session_open(w.problem);
        const double *start = copy_of_values(&s);
        assert_ends(&s, "converged", "init", inits[(trial + trial / 4) % 4], "solver",
                    solvers[trial % 5], "loss", trial % 9 == 2 ? "gnc" : "none", "tolerance",
                    "1e-11", "max-iterations", "500");
        assert_fixed_bits_are(&s, start);
        assert_at_optimum(&s);
        session_close(&s);
    }
}

static session open_partly_fixed_bundle(uint32_t extras) {
    const bundle_recipe recipe = {4, 16, HLM_CAMERA_RADIAL, .lenses = 2, .extras = extras};
    hlm_problem *problem = bundle_problem(5, recipe);
    for (int32_t point = 0; point < recipe.points; point += 2)
        for (int32_t i = 0; i <= point % 3; i++) fix_component(problem, point, (point / 2 + i) % 3);
    fix_component(problem, recipe.points, 0);
    fix_component(problem, recipe.points + 1, 4);
    return session_open(problem);
}

static void fixed_components_of_a_bundle_stay_on_every_route(void **unused) {
    (void)unused;
    for (int32_t i = 0; i < 3 * ROUTE_COUNT; i += tested.small ? 4 : 1) {
        const uint32_t extras = i % 2 ? CAMERA_PRIORS : 0;
        session general = open_partly_fixed_bundle(extras), s = open_partly_fixed_bundle(extras);
        const double *start = copy_of_values(&s);
        assert_int_equal(SOLVE_ON_HOST(&general, "solver", "qr", "tolerance", "1e-10"), HLM_OK);
        assert_ends(&s, "converged", "solver", ROUTES[i % ROUTE_COUNT], "precision",
                    HLM_PRECISION_NAMES[i / ROUTE_COUNT], "tolerance", "1e-9");
        assert_fixed_bits_are(&s, start);
        assert_near(s.summary.final_chi2, reference_chi2(general.problem, general.problem->values),
                    1e-6 * s.summary.final_chi2);
        session_close(&s);
        session_close(&general);
    }
}

int run_component_cases(void) {
    const struct CMUnitTest cases[] = {
        cmocka_unit_test(fixed_components_of_wide_vectors_stay_with_every_solver),
        cmocka_unit_test(fixed_components_can_be_released_between_solves),
        cmocka_unit_test(fixed_components_of_landmarks_anchor_a_graph),
        cmocka_unit_test(fixed_components_of_a_bundle_stay_on_every_route),
    };
    return cmocka_run_group_tests_name("components", cases, NULL, NULL);
}
