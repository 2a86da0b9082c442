/* Callbacks that restate the built-in factors: by differences, on the device, and under the check
 * of their Jacobians. */
#include <helmert/covariance.h>
#include <inttypes.h>
#include <stdio.h>

#include "reference.h"
#include "styles.h"
#include "support/scenes.h"

typedef struct {
    hlm_factor_type built_in, own;
    styled_callback callback;
    hlm_jacobian_check fault; /* the entry to which its `given` is added */
} twin;

/* It writes only the entries that are not zero. */
static int32_t evaluate_twin(void *user, const hlm_evaluation *run) {
    const twin *t = user;
    const hlm_factor_shape shape = hlm_shape_of(t->built_in);
    const int32_t n = shape.residual_size, steps = hlm_shape_steps(shape);
    for (int64_t f = 0; f < run->count; f++) {
        double x[HLM_MAX_VALUES] = {0}, j[HLM_MAX_RESIDUALS * HLM_MAX_STEPS] = {0};
        for (int32_t i = 0, at = 0; i < shape.arity; at += shape.spaces[i++].value_size)
            memcpy(x + at, run->values[i] + f * shape.spaces[i].value_size,
                   shape.spaces[i].value_size * sizeof(double));
        hlm_evaluate(t->built_in, x, run->measurements + f * shape.measurement_size,
                     run->residuals + f * n, j);
        if (run->first + f == t->fault.factor)
            j[t->fault.row * steps + hlm_steps_before(shape.spaces, t->fault.variable) +
              t->fault.column] += t->fault.given;
        for (int32_t i = 0; i < shape.arity && run->jacobians; i++) {
            const int32_t size = hlm_space_steps(shape.spaces[i]),
                          at = hlm_steps_before(shape.spaces, i);
            for (int32_t k = 0; k < n * size; k++) {
                const double entry = j[k / size * steps + at + k % size];
                if (entry != 0) run->jacobians[i][f * n * size + k] = entry;
            }
        }
    }
    return 0;
}

/* Moves all factors of a built-in type to its twin. */
static void replace_by_twin(hlm_problem *problem, hlm_factor_type type, int32_t style, twin *t) {
    const hlm_factor_shape shape = hlm_shape_of(type);
    const hlm_factor_definition definition = {
        sizeof definition,
        shape.arity,
        (hlm_manifold[]){shape.spaces[0].manifold, shape.spaces[1].manifold},
        (int32_t[]){shape.spaces[0].value_size, shape.spaces[1].value_size},
        shape.residual_size,
        shape.measurement_size,
        evaluate_twin,
        .user = t};
    *t = (twin){.built_in = type};
    t->own = define_in_style(problem, definition, style, &t->callback);
    hlm_batch *batch = &problem->batches[type];
    for (int64_t f = 0; f < batch->count; f++) {
        uint64_t ids[HLM_MAX_ARITY];
        for (int32_t i = 0; i < shape.arity; i++)
            ids[i] = problem->variables[batch->variables[f * shape.arity + i]].id;
        assert_int_equal(
            hlm_problem_add_factors(problem, t->own, 1, ids,
                                    batch->measurements + f * shape.measurement_size,
                                    batch->information + f * HLM_TRIANGLE(shape.residual_size)),
            HLM_OK);
    }
    batch->count = 0;
}

/* All manifolds, and priors that leave no gauge. */
static hlm_problem *mixed_problem(uint64_t seed, int32_t extra_edges, double centre) {
    world w = world_create(&seed, 2);
    w.centre = centre;
    for (; w.dimension <= 3; w.dimension++)
        scene_add(&w, (scene_recipe){4, 2, extra_edges, 0.1, true});
    for (int32_t g = 0; g < GROUP_COUNT; g++) {
        w.group = GROUPS[g];
        scene_add(&w, (scene_recipe){3, 0, 1, 0.1, true});
    }
    scene_displace(&w, 0.1);
    return w.problem;
}

static void twins_in_every_style_assemble_what_built_in_factors_do(void **unused) {
    (void)unused;
    for (int32_t style = 0; style < style_count(); style++) {
        session s = session_open(mixed_problem((uint64_t)style, tested.small ? 35 : 300, 0));
        const dense_system expected = reference_system(&s), ours = dense_zeros(&s, expected.order);
        const double chi2 = reference_chi2(s.problem, s.problem->values);
        twin twins[HLM_BUILT_IN_TYPES];
        for (hlm_factor_type type = 0; type < HLM_BUILT_IN_TYPES; type++)
            replace_by_twin(s.problem, type, style, &twins[type]);
        const hlm_normal_system system = session_linearize(&s);
        const hlm_engine *engine = &s.solver->engine;
        assert_int_equal(engine->backend->fetch_system(engine->work, system), HLM_OK);
        dense_from_blocks(ours, &engine->layout.pattern, system.matrix);
        assert_near(s.summary.initial_chi2, chi2, 1e-12 * chi2);
        for (int32_t r = 0; r < expected.order; r++) {
            const double diagonal = *dense_at(expected, r, r);
            assert_near(system.rhs[r], expected.rhs[r], 1e-8 * sqrt(diagonal * chi2));
            for (int32_t c = 0; c <= r; c++)
                assert_near(*dense_at(ours, r, c), *dense_at(expected, r, c),
                            1e-8 * sqrt(diagonal * *dense_at(expected, c, c)));
        }
        session_close(&s);
    }
}

/* The second solve reuses the plan, with other measurements. */
static void twins_in_every_style_reach_the_same_optimum(void **unused) {
    (void)unused;
    static const char *const choices[][2] = {{"loss", "cauchy"},
                                             {"solver", "sparse-schur"},
                                             {"init", "chordal"},
                                             {"loss", "gnc"},
                                             {"solver", "pcg"}};
    const int32_t count = style_count() * HLM_COUNT_OF(choices);
    for (int32_t trial = count - 1; trial >= 0; trial -= tested.small ? 3 : 1) {
        const char *const *choice = choices[trial % HLM_COUNT_OF(choices)];
        const scene_recipe recipe = {5, 2, 3, 0.05, true};
        session plain = session_open(scene_problem(3, 2, recipe)),
                s = session_open(scene_problem(3, 2, recipe));
        twin t;
        replace_by_twin(s.problem, HLM_SE2_PRIOR, trial / HLM_COUNT_OF(choices), &t);
        for (int32_t turn = 0; turn < 2; turn++) {
            assert_int_equal(SOLVE_ON_HOST(&plain, choice[0], choice[1], "tolerance", "1e-11"),
                             HLM_OK);
            assert_ends(&s, "converged", choice[0], choice[1], "tolerance", "1e-11", "method",
                        METHODS[trial % METHOD_COUNT]);
            assert_near(s.summary.final_cost, plain.summary.final_cost,
                        1e-9 * plain.summary.final_cost);
            double z[3];
            memcpy(z, plain.problem->batches[HLM_SE2_PRIOR].measurements, sizeof z);
            z[0] += 0.2;
            assert_int_equal(hlm_problem_set_factors(plain.problem, HLM_SE2_PRIOR, 0, 1, z, NULL),
                             HLM_OK);
            assert_int_equal(hlm_problem_set_factors(s.problem, t.own, 0, 1, z, NULL), HLM_OK);
        }
        session_close(&s);
        session_close(&plain);
    }
}

static void twins_on_the_device_are_refused_where_the_host_must_evaluate(void **unused) {
    (void)unused;
    session s = session_open(scene_problem(1, 2, (scene_recipe){4, 0, 1, 0.1, true}));
    twin t;
    replace_by_twin(s.problem, HLM_SE2_BETWEEN, ON_DEVICE, &t);
    const char *cause = "factor type 1024 is evaluated on a GPU";
    assert_int_equal(SOLVE_ON_HOST(&s, NULL), HLM_BAD_INPUT);
    assert_contains(hlm_solver_message(s.solver), cause);
    assert_int_equal(SOLVE(&s, "solver", "qr"), HLM_BAD_INPUT);
    assert_contains(hlm_solver_message(s.solver), cause);
    assert_int_equal(
        hlm_problem_score_factors(s.problem, hlm_problem_factor_count(s.problem), NULL, NULL),
        HLM_BAD_INPUT);
    assert_contains(hlm_problem_message(s.problem), cause);
    hlm_covariance *covariance = NULL;
    assert_int_equal(hlm_covariance_create(s.problem, &covariance), HLM_OK);
    assert_int_equal(hlm_covariance_compute(covariance, NULL, HLM_WORLD_FRAME, NULL),
                     HLM_BAD_INPUT);
    assert_contains(hlm_covariance_message(covariance), cause);
    hlm_covariance_destroy(covariance);
    hlm_problem_info info = {.size = sizeof info};
    assert_int_equal(hlm_problem_describe(s.problem, &info), HLM_OK);
    assert_true(isnan(info.chi2));
    if (style_count() > ON_DEVICE) assert_ends(&s, "converged", "device", "auto");
    session_close(&s);
}

/* ---- The check ---- */

static hlm_status check_twin(hlm_problem *problem, const twin *t, hlm_jacobian_check *check) {
    hlm_options *options = tested_options(SETTINGS(NULL));
    *check = (hlm_jacobian_check){.size = sizeof *check};
    const hlm_status status = hlm_problem_check_jacobians(problem, t->own, 0, options, check);
    hlm_options_destroy(options);
    return status;
}

static void assert_fault_is_found(uint64_t *seed, hlm_problem *problem, twin *t, double size) {
    const hlm_batch *batch = hlm_batch_of(problem, t->own);
    hlm_jacobian_check *fault = &t->fault, check;
    fault->factor = random_below(seed, batch->count);
    fault->variable = random_below(seed, batch->arity);
    fault->row = random_below(seed, batch->residual_size);
    fault->column = random_below(seed, hlm_space_steps(batch->spaces[fault->variable]));
    fault->given = size;
    assert_int_equal(check_twin(problem, t, &check), HLM_NUMERICAL_FAILURE);
    assert_int_equal(check.wrong_entries, 1);
    assert_true(check.factor == fault->factor && check.variable == fault->variable &&
                check.row == fault->row && check.column == fault->column);
    assert_int_equal(
        check.id,
        problem->variables[batch->variables[fault->factor * batch->arity + fault->variable]].id);
    if (isfinite(size)) assert_near(check.given - check.estimated, size, 0.1 * size);
    char words[200];
    snprintf(words, sizeof words,
             "factor %" PRId64
             " of type %d has %.9g in row %d, column %d of its Jacobian %d, for variable %" PRIu64
             ", where differences give %.9g",
             check.factor, t->own, check.given, check.row, check.column, check.variable, check.id,
             check.estimated);
    assert_contains(hlm_problem_message(problem), words);
}

/* Far from the origin differences are rough, which must raise no false alarm. */
static void twins_pass_the_check_until_an_entry_is_spoiled(void **unused) {
    (void)unused;
    static const double centres[] = {0, 4e6, 30}, faults[] = {1e-4, 0.1, (double)NAN};
    for (int32_t trial = 0; trial < HLM_COUNT_OF(centres) * style_count() / 2; trial++) {
        uint64_t seed = (uint64_t)trial;
        hlm_problem *problem = mixed_problem(seed, 250, centres[trial % 3]);
        twin twins[HLM_PNP];
        for (hlm_factor_type type = 0; type < HLM_PNP; type++) {
            replace_by_twin(problem, type, trial < 3 ? 0 : ON_DEVICE, &twins[type]);
            hlm_jacobian_check check;
            if (check_twin(problem, &twins[type], &check) != HLM_OK)
                fail_msg("%s", hlm_problem_message(problem));
            assert_true(check.wrong_entries == 0 && check.factor >= 0);
            assert_fault_is_found(&seed, problem, &twins[type], faults[trial % 3]);
        }
        hlm_problem_destroy(problem);
    }
}

int run_twin_cases(void) {
    const struct CMUnitTest cases[] = {
        cmocka_unit_test(twins_in_every_style_assemble_what_built_in_factors_do),
        cmocka_unit_test(twins_in_every_style_reach_the_same_optimum),
        cmocka_unit_test(twins_on_the_device_are_refused_where_the_host_must_evaluate),
        cmocka_unit_test(twins_pass_the_check_until_an_entry_is_spoiled),
    };
    return cmocka_run_group_tests_name("twins", cases, NULL, NULL);
}
