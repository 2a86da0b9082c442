/* Which g2o text comes out for problems that were read, changed or built. */
#include "support/files.h"

#include "support/random.h"

static void set_value(hlm_problem *problem, uint64_t id, const double *value) {
    assert_int_equal(hlm_problem_set_values(problem, 1, &id, value), HLM_OK);
}

static void set_fixed(hlm_problem *problem, uint64_t id, bool fixed) {
    assert_int_equal(hlm_problem_set_fixed(problem, 1, &id, fixed), HLM_OK);
}

static void only_changed_numbers_change(void **state) {
    (void)state;
    hlm_problem *problem = problem_from_text("\xef\xbb\xbf VERTEX_XY\t007\t1,50\t2 # tree\r\n"
                                             "FLASER 2 0.5 0.5\r\n"
                                             "VERTEX_XY 8  1,50  +2e0");
    set_value(problem, 7, (double[]){0.1 + 0.2, -4});
    set_value(problem, 8, (double[]){1.5, 2});
    assert_writes(problem, "\xef\xbb\xbf VERTEX_XY\t007\t0,30000000000000004\t-4 # tree\r\n"
                           "FLASER 2 0.5 0.5\r\n"
                           "VERTEX_XY 8  1,50  +2e0");
    hlm_problem_destroy(problem);
}

static void missing_vertices_precede_their_first_use(void **state) {
    (void)state;
    hlm_problem *problem = problem_from_text("VERTEX_SE2 5 0 0 0\r\nFIX 5\r\nFLASER 0\r\n"
                                             "EDGE_SE2_XY 5 9 1 0 1 0 1\r\n"
                                             "EDGE_SE2_XY 5 2 1 0 1 0 1\r\n");
    set_value(problem, 9, (double[]){1, 2});
    set_value(problem, 2, (double[]){3, 4});
    assert_writes(problem, "VERTEX_SE2 5 0 0 0\r\nFIX 5\r\nFLASER 0\r\n"
                           "VERTEX_XY 2 3 4\r\nVERTEX_XY 9 1 2\r\n"
                           "EDGE_SE2_XY 5 9 1 0 1 0 1\r\nEDGE_SE2_XY 5 2 1 0 1 0 1\r\n");
    hlm_problem_destroy(problem);

    problem = problem_from_text("\xef\xbb\xbf"
                                "FIX 1\nEDGE_PRIOR_XY 1 0 0 1 0 1");
    set_value(problem, 1, (double[]){1, 2});
    assert_writes(problem, "\xef\xbb\xbf"
                           "VERTEX_XY 1 1 2\nFIX 1\nEDGE_PRIOR_XY 1 0 0 1 0 1");
    hlm_problem_destroy(problem);
}

static void fix_lines_follow_the_problem(void **state) {
    (void)state;
    hlm_problem *problem = problem_from_text("VERTEX_XY 1 0 0\nFIX 1\nFIX 1 2 3 # corners\n"
                                             "VERTEX_XY 2 0 0\nVERTEX_XY 3 0 0\nVERTEX_XY 4 0 0");
    set_fixed(problem, 1, false);
    set_fixed(problem, 3, false);
    set_fixed(problem, 4, true);
    assert_writes(problem, "VERTEX_XY 1 0 0\nFIX 2 # corners\n"
                           "VERTEX_XY 2 0 0\nVERTEX_XY 3 0 0\nVERTEX_XY 4 0 0\nFIX 4\n");
    hlm_problem_destroy(problem);
}

static void changed_and_added_factors_are_written(void **state) {
    (void)state;
    hlm_problem *problem = problem_from_text("PARAMS_SE3OFFSET 2 1 0 0 0 0 0 2\n"
                                             "PARAMS_CAMERACALIB 3 0\n"
                                             "EDGE_SE2 7 7 1 0 0 1 0 0 1 0 1\n"
                                             "EDGE_SE2 7 8 1.0 0 0 1 0 0 1 0 1\n"
                                             "EDGE_SE2 8 7 2.0 0 0 1 0 0 1 0 1 # back\n"
                                             "EDGE_SE3_TRACKXYZ 0 1 2 1 2 3 1 0 0 1 0 1\n");
    const double moved[] = {1, 2, 3, 5, 0, 0, 0, 0, 0, 1}, added[] = {4, 5, 6, 1, 0, 0, 0, 0, 0, 1};
    hlm_problem_set_factors(problem, HLM_SE2_BETWEEN, 1, 1, NULL, (double[]){4, 0, 0, 5, 0, 6});
    hlm_problem_set_factors(problem, HLM_SE3_POINT, 0, 1, moved, NULL);
    hlm_problem_add_variables(problem, HLM_VECTOR, 3, 1, (uint64_t[]){9}, (double[]){7, 8, 9});
    hlm_problem_add_factors(problem, HLM_SE3_POINT, 1, (uint64_t[]){0, 9}, added, NULL);
    for (int32_t repeat = 0; repeat < 2; repeat++)
        assert_writes(problem, "PARAMS_SE3OFFSET 2 1 0 0 0 0 0 2\n"
                               "PARAMS_CAMERACALIB 3 0\n"
                               "VERTEX_TRACKXYZ 9 7 8 9\n"
                               "EDGE_SE2 7 7 1 0 0 1 0 0 1 0 1\n"
                               "EDGE_SE2 7 8 1.0 0 0 1 0 0 1 0 1\n"
                               "EDGE_SE2 8 7 2 0 0 4 0 0 5 0 6 # back\n"
                               "PARAMS_SE3OFFSET 4 5 0 0 0 0 0 1\n"
                               "EDGE_SE3_TRACKXYZ 0 1 4 1 2 3 1 0 0 1 0 1\n"
                               "EDGE_SE3_TRACKXYZ 0 9 2 4 5 6 1 0 0 1 0 1\n");
    hlm_problem_destroy(problem);
}

static const double *random_numbers(uint64_t *seed) {
    static double numbers[HLM_MAX_MEASUREMENT];
    for (int32_t i = 0; i < HLM_MAX_MEASUREMENT; i++) numbers[i] = random_normal(seed);
    return numbers;
}

/* Adds factors of every rigid type on new variables, and changes some of what is there. */
static void change_at_random(hlm_problem *problem, uint64_t *seed) {
    for (int32_t step = 0; step < 100; step++) {
        const hlm_batch *batch = &problem->batches[step % (HLM_POINT3_PRIOR + 1)];
        uint64_t ids[HLM_MAX_ARITY];
        for (int32_t i = 0; i < batch->arity; i++) {
            ids[i] = (uint64_t)(random_uniform(seed) * 0x1p64);
            hlm_problem_add_variables(problem, batch->spaces[i].manifold,
                                      batch->spaces[i].value_size, 1, &ids[i],
                                      random_below(seed, 4) ? random_numbers(seed) : NULL);
        }
        assert_int_equal(
            hlm_problem_add_factors(problem, batch->type, 1, ids, random_numbers(seed), NULL),
            HLM_OK);
        hlm_problem_set_factors(problem, batch->type, random_below(seed, batch->count), 1,
                                random_numbers(seed), NULL);
        const uint64_t id = problem->variables[random_below(seed, problem->variable_count)].id;
        set_value(problem, id, random_numbers(seed));
        set_fixed(problem, id, random_below(seed, 2));
    }
}

static void built_and_changed_problems_read_back(void **state) {
    (void)state;
    uint64_t seed = 1;
    hlm_problem *problem = new_problem();
    for (int32_t round = 0; round < 8; round++) {
        change_at_random(problem, &seed);
        assert_int_equal(hlm_problem_write(problem, "out.g2o", NULL), HLM_OK);
        hlm_problem *again = problem_from_file("out.g2o");
        assert_same_problem(problem, again);
        hlm_problem_destroy(problem);
        problem = again;
    }
    hlm_problem_destroy(problem);
}

static int32_t never_evaluated(void *user, const hlm_evaluation *evaluation) {
    (void)user, (void)evaluation;
    return 1;
}

static void what_g2o_cannot_hold_is_refused(void **state) {
    (void)state;
    hlm_problem *problem = problem_from_text("VERTEX_XY 1 0 0\n");
    const hlm_factor_definition definition = {
        sizeof definition, 1,           (hlm_manifold[]){HLM_VECTOR}, (int32_t[]){2}, 1, 0,
        never_evaluated,   .user = NULL};
    hlm_factor_type type = 0;
    assert_int_equal(hlm_problem_define_callback(problem, &definition, &type), HLM_OK);
    assert_writes(problem, "VERTEX_XY 1 0 0\n");
    hlm_problem_add_variables(problem, HLM_VECTOR, 4, 1, (uint64_t[]){12}, NULL);
    assert_int_equal(hlm_problem_write(problem, "out.g2o", NULL), HLM_BAD_INPUT);
    assert_contains(hlm_problem_message(problem), "variable 12");
    hlm_problem_add_factors(problem, type, 1, (uint64_t[]){1}, NULL, NULL);
    assert_int_equal(hlm_problem_write(problem, "out.g2o", NULL), HLM_BAD_INPUT);
    assert_contains(hlm_problem_message(problem), "your own factors of type");
    assert_file_holds("out.g2o", "VERTEX_XY 1 0 0\n");
    hlm_problem_destroy(problem);
}

static void fixed_components_and_registration_are_refused(void **state) {
    (void)state;
    hlm_problem *problem = problem_from_text("VERTEX_XY 1 0 0\nVERTEX_SE3:QUAT 2 0 0 0 0 0 0 1\n");
    fix_component(problem, 0, 1);
    assert_int_equal(hlm_problem_write(problem, "out.g2o", NULL), HLM_BAD_INPUT);
    assert_contains(hlm_problem_message(problem), "single components, as of variable 1;");
    hlm_problem_add_factors(problem, HLM_PNP, 1, (uint64_t[]){2}, (double[]){0, 0, 1, 0, 0}, NULL);
    assert_int_equal(hlm_problem_write(problem, "out.g2o", NULL), HLM_BAD_INPUT);
    assert_contains(hlm_problem_message(problem),
                    "no record for the registration factors of type 16");
    hlm_problem_destroy(problem);
}

static void rotations_and_priors_on_similarities_are_refused(void **state) {
    (void)state;
    const double identity[8] = {[6] = 1, 1};
    for (int prior = 0; prior < 2; prior++) {
        hlm_problem *problem = new_problem();
        hlm_problem_add_variables(problem, prior ? HLM_SIM3 : HLM_SO3, prior ? 8 : 4, 1,
                                  (uint64_t[]){12}, NULL);
        hlm_problem_add_factors(problem, HLM_SIM3_PRIOR, prior, (uint64_t[]){12}, identity, NULL);
        assert_int_equal(hlm_problem_write(problem, "out.g2o", NULL), HLM_BAD_INPUT);
        assert_contains(hlm_problem_message(problem), prior ? "of type 11" : "12, a rotation");
        hlm_problem_destroy(problem);
    }
}

#define IDENTITY_7 " 1 0 0 0 0 0 0 1 0 0 0 0 0 1 0 0 0 0 1 0 0 0 1 0 0 1 0 1"

static void similarities_are_written_as_logarithms(void **state) {
    (void)state;
    hlm_problem *problem =
        problem_from_text("VERTEX_SIM3:EXPMAP 1 .1 .2 .3 4 5 6 .7 5e2 5e2 3 4\n"
                          "VERTEX_SIM3:EXPMAP 2 .1 .2 .3 4 5 6 .7 5e2 5e2 3 4\n"
                          "EDGE_SIM3:EXPMAP 1 2 .1 .2 .3 4 5 6 .7" IDENTITY_7 "\n"
                          "EDGE_SIM3:EXPMAP 2 3 .1 .2 .3 4 5 6 .7" IDENTITY_7 "\n");
    const double shift[8] = {1, 2, 3, 0, 0, 0, 2, 1};
    for (uint64_t id = 2; id <= 3; id++) set_value(problem, id, shift);
    assert_int_equal(hlm_problem_set_factors(problem, HLM_SIM3_BETWEEN, 1, 1, shift, NULL), HLM_OK);
    assert_writes(problem, "VERTEX_SIM3:EXPMAP 1 .1 .2 .3 4 5 6 .7 5e2 5e2 3 4\n"
                           "VERTEX_SIM3:EXPMAP 2 0 0 0 1 2 3 0 5e2 5e2 3 4\n"
                           "VERTEX_SIM3:EXPMAP 3 0 0 0 1 2 3 0 1 1 0 0\n"
                           "EDGE_SIM3:EXPMAP 1 2 .1 .2 .3 4 5 6 .7" IDENTITY_7 "\n"
                           "EDGE_SIM3:EXPMAP 2 3 0 0 0 1 2 3 0" IDENTITY_7 "\n");
    hlm_problem_destroy(problem);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_changed_numbers_change),
        cmocka_unit_test(missing_vertices_precede_their_first_use),
        cmocka_unit_test(fix_lines_follow_the_problem),
        cmocka_unit_test(changed_and_added_factors_are_written),
        cmocka_unit_test(built_and_changed_problems_read_back),
        cmocka_unit_test(what_g2o_cannot_hold_is_refused),
        cmocka_unit_test(fixed_components_and_registration_are_refused),
        cmocka_unit_test(rotations_and_priors_on_similarities_are_refused),
        cmocka_unit_test(similarities_are_written_as_logarithms),
    };
    return cmocka_run_group_tests(tests, enter_scratch, leave_scratch);
}
