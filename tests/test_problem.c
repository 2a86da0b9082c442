/* Building problems through the public calls. One that fails must say why and change nothing. */
#include "problem/problem.h"
#include "support/near.h"
#include "support/random.h"

#define IDS(...) ((const uint64_t[]){__VA_ARGS__})
#define NUMBERS(...) ((const double[]){__VA_ARGS__})
#define OK(call) assert_int_equal(call, HLM_OK)

static const double NOT_A_NUMBER = (double)NAN;

static uint64_t mix(uint64_t hash, uint64_t number) {
    return (hash ^ hash >> 32 ^ number) * 0x100000001b3U;
}

static uint64_t mix_in(uint64_t hash, const void *bytes, size_t size) {
    for (size_t i = 0; i < size; i++) hash = mix(hash, ((const uint8_t *)bytes)[i]);
    return hash;
}

/* Of all that a solver could see, and of what the small ids lead to. */
static uint64_t fingerprint(const hlm_problem *p) {
    uint64_t hash = mix(mix((uint64_t)p->batch_count, p->structure_revision), p->factors_revision);
    hash = mix_in(hash, p->values, (size_t)p->value_count * sizeof(double));
    for (const hlm_variable *v = p->variables; v < p->variables + p->variable_count; v++)
        hash = mix(mix(mix(mix(hash, v->id), v->fixed), v->partly_fixed), v->has_value);
    for (uint64_t id = 0; id < 100; id++) hash = mix(hash, (uint64_t)hlm_problem_find(p, id));
    for (const hlm_batch *b = p->batches; b < p->batches + p->batch_count; b++) {
        const size_t count = (size_t)b->count, numbers = count * sizeof(double);
        hash = mix_in(hash, b->variables, count * (size_t)b->arity * sizeof(int32_t));
        hash = mix_in(hash, b->measurements, numbers * (size_t)b->measurement_size);
        hash = mix_in(hash, b->information, numbers * (size_t)HLM_TRIANGLE(b->residual_size));
    }
    return hash;
}

/* The call works on the problem `p`, and `cause` must be part of its message. */
#define REFUSED(call, cause)                                                                       \
    do {                                                                                           \
        const uint64_t before = fingerprint(p);                                                    \
        p->error.text[0] = '\0';                                                                   \
        assert_int_equal(call, HLM_BAD_INPUT);                                                     \
        if (!strstr(hlm_problem_message(p), cause) || !strstr(hlm_problem_message(p), "; "))       \
            fail_msg("the message is \"%s\"", hlm_problem_message(p));                             \
        assert_true(fingerprint(p) == before);                                                     \
    } while (0)

/* Planar poses 1 and 2 with an edge, landmark 3, and poses 4 and 5 in space without values. */
static int set_up(void **state) {
    hlm_problem *p = NULL;
    OK(hlm_problem_create(&p));
    OK(hlm_problem_add_variables(p, HLM_SE2, 3, 2, IDS(1, 2), NUMBERS(1, 2, 3, 4, 5, 6)));
    OK(hlm_problem_add_variables(p, HLM_VECTOR, 2, 1, IDS(3), NUMBERS(7, 8)));
    OK(hlm_problem_add_variables(p, HLM_SE3, 7, 2, IDS(4, 5), NULL));
    OK(hlm_problem_add_factors(p, HLM_SE2_BETWEEN, 1, IDS(1, 2), NUMBERS(1, 0, 0), NULL));
    *state = p;
    return 0;
}

static int tear_down(void **state) {
    hlm_problem_destroy(*state);
    return 0;
}

static void values_come_back_as_given(void **state) {
    hlm_problem *p = *state;
    double values[12];
    OK(hlm_problem_get_values(p, 3, IDS(3, 5, 2), values));
    assert_memory_equal(values, NUMBERS(7, 8, 0, 0, 0, 0, 0, 0, 1, 4, 5, 6), sizeof values);
    const double changed[12] = {1, 2, 3, 0, 0, 3, -4, 9, 9, -1, -2, 70};
    const uint64_t revision = p->structure_revision;
    OK(hlm_problem_set_values(p, 3, IDS(5, 3, 1), changed));
    OK(hlm_problem_get_values(p, 3, IDS(5, 3, 1), values));
    assert_memory_equal(values, changed, sizeof values);
    assert_true(p->variables[4].has_value && !p->variables[3].has_value);
    assert_int_equal(p->structure_revision, revision);
}

static void bad_variables_are_refused(void **state) {
    hlm_problem *p = *state;
    REFUSED(hlm_problem_add_variables(p, HLM_SE2, 3, 3, IDS(10, 11, 2), NULL), "id 2 is used");
    REFUSED(hlm_problem_add_variables(p, HLM_SE2, 3, 3, IDS(10, 11, 10), NULL), "id 10 is used");
    REFUSED(hlm_problem_add_variables(p, HLM_SE2, 4, 1, IDS(10), NULL), "does not exist");
    REFUSED(hlm_problem_add_variables(p, HLM_VECTOR, 0, 1, IDS(10), NULL), "does not exist");
    REFUSED(hlm_problem_add_variables(p, 99, 3, 1, IDS(10), NULL), "manifold 99");
    REFUSED(hlm_problem_add_variables(p, HLM_SE2, 3, -1, IDS(10), NULL), "negative");
    REFUSED(hlm_problem_add_variables(p, HLM_SE2, 3, 1, NULL, NULL), "NULL");
    REFUSED(hlm_problem_add_variables(p, HLM_SE2, 3, INT64_MAX, IDS(10), NULL), "2^31");
    REFUSED(hlm_problem_add_variables(p, HLM_VECTOR, 1, 2, IDS(10, 11), NUMBERS(0, HUGE_VAL)),
            "variable 11 has a value that is not finite");
    REFUSED(hlm_problem_add_variables(p, HLM_SE3, 7, 1, IDS(10), NUMBERS(1, 2, 3, 0, 0, 0, 0)),
            "quaternion");
    REFUSED(hlm_problem_add_variables(p, HLM_SO3, 4, 1, IDS(10), NUMBERS(0, 0, 0, 0)),
            "quaternion");
    REFUSED(hlm_problem_add_variables(p, HLM_SIM3, 7, 1, IDS(10), NULL), "HLM_SIM3 with 8");
    const double flat[8] = {[6] = 1};
    REFUSED(hlm_problem_add_variables(p, HLM_SIM3, 8, 1, IDS(10), flat), "scale");
    REFUSED(hlm_problem_add_factors(p, HLM_SIM3_PRIOR, 1, IDS(10), flat, NULL), "scale");
    REFUSED(hlm_problem_add_factors(p, HLM_SO3_PRIOR, 1, IDS(10), flat, NULL), "quaternion");
    OK(hlm_problem_add_variables(p, HLM_SE2, 3, 2, IDS(10, 11), NULL));
}

static void bad_changes_are_refused(void **state) {
    hlm_problem *p = *state;
    double values[5] = {0};
    REFUSED(hlm_problem_set_values(p, 2, IDS(3, 9), values), "no variable 9");
    REFUSED(hlm_problem_set_values(p, 2, IDS(3, 1), NUMBERS(0, 0, 0, NOT_A_NUMBER, 0)), "finite");
    REFUSED(hlm_problem_set_values(p, 1, IDS(4), NUMBERS(0, 0, 0, 1e200, 0, 0, 0)), "quaternion");
    REFUSED(hlm_problem_set_values(p, 1, IDS(1), NULL), "NULL");
    REFUSED(hlm_problem_set_fixed(p, 2, IDS(1, 9), 1), "no variable 9");
    REFUSED(hlm_problem_get_values(p, 2, IDS(3, 9), values), "no variable 9");
    assert_near(values[0], 0, 0);
    const double *z = NUMBERS(5, 5, 1);
    REFUSED(hlm_problem_set_factors(p, HLM_SE2_BETWEEN, 1, 1, z, NULL), "out of range");
    REFUSED(hlm_problem_set_factors(p, HLM_SE2_BETWEEN, -1, 1, z, NULL), "out of range");
    REFUSED(hlm_problem_set_factors(p, HLM_SE2_BETWEEN, INT64_MAX, INT64_MAX, z, NULL), "range");
    REFUSED(hlm_problem_set_factors(p, HLM_SE2_BETWEEN, 0, 1, z, NUMBERS(1, 0, 0, -1, 0, 1)),
            "indefinite");
}

static void bad_factors_are_refused(void **state) {
    hlm_problem *p = *state;
    const double z[14] = {0};
    REFUSED(hlm_problem_add_factors(p, 77, 1, IDS(1, 2), z, NULL), "no factor type 77");
    REFUSED(hlm_problem_add_factors(p, HLM_SE2_BETWEEN, 2, IDS(1, 2, 2, 9), z, NULL),
            "factor 1 of this call names variable 9, which does not exist");
    REFUSED(hlm_problem_add_factors(p, HLM_SE2_BETWEEN, 1, IDS(2, 2), z, NULL), "twice");
    REFUSED(hlm_problem_add_factors(p, HLM_SE2_POINT, 1, IDS(3, 1), z, NULL), "another kind");
    REFUSED(hlm_problem_add_factors(p, HLM_POINT3_PRIOR, 1, IDS(1), z, NULL), "another kind");
    REFUSED(hlm_problem_add_factors(p, HLM_POINT3_PRIOR, 1, IDS(3), z, NULL), "another kind");
    REFUSED(hlm_problem_add_factors(p, HLM_SE2_BETWEEN, 1, IDS(1, 2), NULL, NULL), "NULL");
    REFUSED(hlm_problem_add_factors(p, HLM_SE2_BETWEEN, -1, IDS(1, 2), z, NULL), "negative");
    REFUSED(hlm_problem_add_factors(p, HLM_SE2_BETWEEN, INT64_MAX, IDS(1, 2), z, NULL), "2^30");
    REFUSED(hlm_problem_add_factors(p, HLM_SE3_BETWEEN, 1, IDS(4, 5), z, NULL), "quaternion");
    REFUSED(hlm_problem_add_factors(p, HLM_SE3_PRIOR, 1, IDS(4), (double[14]){[6] = 1}, NULL),
            "quaternion"); /* the sensor's */
    REFUSED(hlm_problem_add_factors(p, HLM_POINT2_PRIOR, 1, IDS(3), NUMBERS(0, NOT_A_NUMBER), NULL),
            "measurement that is not finite");
    REFUSED(hlm_problem_add_factors(p, HLM_POINT2_PRIOR, 1, IDS(3), z, NUMBERS(1, 0, HUGE_VAL)),
            "information that is not finite");
    REFUSED(
        hlm_problem_add_factors(p, HLM_POINT2_PRIOR, 2, IDS(3, 3), z, NUMBERS(1, 0, 1, 1, 2, 1)),
        "factor 1 of this call has an indefinite");
}

/* Sums of fewer than six outer products are singular, and rounding leaves them either side. */
static void semidefinite_information_passes_at_any_scale(void **state) {
    hlm_problem *p = *state;
    uint64_t seed = 1;
    const double z[7] = {0, 0, 0, 0, 0, 0, 1};
    for (int trial = 0; trial < 500; trial++) {
        double w[21] = {0}, units[6], v[6];
        for (int i = 0; i < 6; i++) units[i] = pow(10, random_below(&seed, 5) + trial % 40 - 20);
        for (int k = 0; k < trial % 7; k++) {
            for (int i = 0; i < 6; i++) v[i] = units[i] * random_normal(&seed);
            for (int r = 0, at = 0; r < 6; r++)
                for (int c = r; c < 6; c++) w[at++] += v[r] * v[c];
        }
        for (int i = 0; i < 21; i++) w[i] *= 1 + 1e-6 * (2 * random_uniform(&seed) - 1);
        OK(hlm_problem_add_factors(p, HLM_SE3_BETWEEN, 1, IDS(4, 5), z, w));
        w[1] = units[0] * units[1] + 1.01 * sqrt(w[0] * w[6]);
        REFUSED(hlm_problem_set_factors(p, HLM_SE3_BETWEEN, 0, 1, z, w), "indefinite");
    }
}

static void factors_are_stored_ready_to_use(void **state) {
    hlm_problem *p = *state;
    const hlm_batch *batch = &p->batches[HLM_SE3_PRIOR];
    const double z[14] = {1, 2, 3, 0, 2, 0, 0, 4, 5, 6, 0, 0, 0, -4};
    OK(hlm_problem_add_factors(p, HLM_SE3_PRIOR, 1, IDS(5), z, NULL));
    assert_int_equal(batch->variables[0], 4);
    assert_memory_equal(batch->measurements, NUMBERS(1, 2, 3, 0, 1, 0, 0, 4, 5, 6, 0, 0, 0, -1),
                        sizeof z);

    batch = &p->batches[HLM_SE2_BETWEEN];
    const double w[6] = {4, 1, 0, 5, 2, 6};
    OK(hlm_problem_add_factors(p, HLM_SE2_BETWEEN, 1, IDS(2, 1), z, NULL));
    const uint64_t structure = p->structure_revision, numbers = p->factors_revision;
    OK(hlm_problem_set_factors(p, HLM_SE2_BETWEEN, 1, 1, NULL, w));
    OK(hlm_problem_set_factors(p, HLM_SE2_BETWEEN, 0, 1, z + 7, NULL));
    assert_memory_equal(batch->measurements, NUMBERS(4, 5, 6, 1, 2, 3), sizeof w);
    assert_memory_equal(batch->information, NUMBERS(1, 0, 0, 1, 0, 1, 4, 1, 0, 5, 2, 6),
                        2 * sizeof w);
    assert_true(p->structure_revision == structure && p->factors_revision > numbers);
}

static void only_a_real_change_of_fixing_needs_a_new_plan(void **state) {
    hlm_problem *p = *state;
    for (int32_t fixed = 2; fixed >= 0; fixed--) {
        const uint64_t revision = p->structure_revision;
        OK(hlm_problem_set_fixed(p, 1, IDS(3), fixed));
        assert_int_equal(p->structure_revision != revision, fixed != 1);
        assert_int_equal(p->variables[2].fixed, fixed != 0);
    }
}

static void variables_are_listed_in_the_order_of_addition(void **state) {
    hlm_problem *p = *state;
    int64_t count = 0;
    uint64_t ids[6];
    hlm_manifold manifolds[5];
    int32_t sizes[5];
    OK(hlm_problem_count(p, &count, NULL));
    assert_int_equal(count, 5);
    OK(hlm_problem_get_ids(p, count, ids));
    OK(hlm_problem_get_spaces(p, count, ids, manifolds, sizes));
    assert_true(ids[2] == 3 && manifolds[2] == HLM_VECTOR && sizes[2] == 2);
    REFUSED(hlm_problem_get_ids(p, 6, ids), "has 5 variables");
    REFUSED(hlm_problem_find_factor(p, -1, NULL, NULL), "no factor -1");
}

/* Every refused call takes back many insertions, with the table at all stages of filling. */
static void ids_of_any_pattern_are_found(void **state) {
    hlm_problem *p = *state;
    enum { BATCH = 50, BATCHES = 40 };
    const uint64_t strides[] = {1, 8, 1000003, (uint64_t)1 << 32, (uint64_t)1 << 52};
    for (int s = 0; s < HLM_COUNT_OF(strides); s++) {
        hlm_problem_clear(p);
        for (int32_t b = 0; b < BATCHES; b++) {
            uint64_t ids[BATCH + 1];
            for (int32_t i = 0; i < BATCH; i++) ids[i] = ~(strides[s] * (uint64_t)(b * BATCH + i));
            ids[BATCH] = UINT64_MAX;
            REFUSED(hlm_problem_add_variables(p, HLM_VECTOR, 1, BATCH + 1, ids, NULL), "twice");
            OK(hlm_problem_add_variables(p, HLM_VECTOR, 1, BATCH, ids, NULL));
        }
        for (int32_t i = 0; i < 2 * BATCH * BATCHES; i++)
            assert_int_equal(hlm_problem_find(p, ~(strides[s] * (uint64_t)i)),
                             i < BATCH * BATCHES ? i : HLM_NONE);
    }
}

static void bad_components_are_refused(void **state) {
    hlm_problem *p = *state;
    REFUSED(hlm_problem_set_fixed_components(p, 2, IDS(3, 3), (int32_t[]){0, 2}, 1),
            "variable 3 has no component 2");
    REFUSED(hlm_problem_set_fixed_components(p, 1, IDS(3), (int32_t[]){-1}, 1), "no component -1");
    REFUSED(hlm_problem_set_fixed_components(p, 2, IDS(3, 1), (int32_t[]){0, 0}, 1),
            "variable 1 is not a vector");
    REFUSED(hlm_problem_set_fixed_components(p, 1, IDS(77), (int32_t[]){0}, 1), "no variable 77");
    REFUSED(hlm_problem_set_fixed_components(p, 1, IDS(3), NULL, 1), "NULL");
    OK(hlm_problem_set_fixed_components(p, 0, NULL, NULL, 1));
    OK(hlm_problem_set_fixed_components(p, 2, IDS(3, 3), (int32_t[]){0, 1}, 1));
    for (int32_t i = 0; i < 2; i++) {
        assert_non_null(hlm_first_partly_fixed(p));
        OK(hlm_problem_set_fixed_components(p, 1, IDS(3), &i, 0));
    }
    assert_null(hlm_first_partly_fixed(p));
}

static int32_t never_called(void *user, const hlm_evaluation *evaluation) {
    (void)user, (void)evaluation;
    return 1;
}

static void defined_factors_are_checked_like_the_others(void **state) {
    hlm_problem *p = *state;
    const hlm_factor_definition good = {.size = sizeof good,
                                        .variable_count = 3,
                                        .manifolds = (hlm_manifold[]){HLM_SE2, HLM_VECTOR, HLM_SE3},
                                        .value_sizes = (int32_t[]){3, 2, 7},
                                        .residual_size = 2,
                                        .evaluate = never_called};
    hlm_factor_definition bad[] = {good, good, good, good, good};
    bad[0].size = 0, bad[1].evaluate = NULL, bad[2].residual_size = 0, bad[3].variable_count = 0;
    bad[4].value_sizes = (int32_t[]){3, 2, 6};
    const char *const causes[] = {"size is not set", "incomplete", "range", "range", "6 values"};
    hlm_factor_type type = 0, second = 0;
    for (int i = 0; i < HLM_COUNT_OF(bad); i++)
        REFUSED(hlm_problem_define_callback(p, &bad[i], &type), causes[i]);
    REFUSED(hlm_problem_define_callback(p, NULL, &type), "missing");
    REFUSED(hlm_problem_define_callback(p, &good, NULL), "NULL");
    OK(hlm_problem_define_callback(p, &good, &type));
    OK(hlm_problem_define_callback(p, &good, &second));
    assert_true(type >= HLM_BUILT_IN_TYPES && second != type);
    REFUSED(hlm_problem_add_factors(p, type, 1, IDS(1, 3, 2), NULL, NULL), "another kind");
    OK(hlm_problem_add_factors(p, type, 1, IDS(1, 3, 4), NULL, NULL));
    assert_int_equal(hlm_problem_factor_count(p), 2);

    hlm_factor_definition longer = good;
    longer.finite_differences = 1;
    OK(hlm_problem_define_callback(p, &longer, &second));
    REFUSED(hlm_problem_check_jacobians(p, second, 0, NULL, NULL), "no Jacobians to check");
    longer.size = offsetof(hlm_factor_definition, finite_differences); /* an older caller's */
    OK(hlm_problem_define_callback(p, &longer, &second));
    hlm_jacobian_check check = {.size = sizeof check};
    OK(hlm_problem_check_jacobians(p, second, 0, NULL, &check));
    assert_int_equal(check.factor, -1);
    REFUSED(hlm_problem_check_jacobians(p, type, 0, NULL, NULL), "returned 1");
    REFUSED(hlm_problem_check_jacobians(p, type, NOT_A_NUMBER, NULL, NULL), "tolerance");
    REFUSED(hlm_problem_check_jacobians(p, type, 0, NULL, &(hlm_jacobian_check){0}), "no size");
    REFUSED(hlm_problem_check_jacobians(p, HLM_SE2_PRIOR, 0, NULL, NULL), "not one of");
    REFUSED(hlm_problem_check_jacobians(p, second + 1, 0, NULL, NULL), "not one of");
}

static void a_missing_handle_is_refused(void **unused) {
    (void)unused;
    double value[3] = {0};
    const hlm_status statuses[] = {
        hlm_problem_create(NULL),
        hlm_problem_add_variables(NULL, HLM_SE2, 3, 1, IDS(1), value),
        hlm_problem_add_factors(NULL, HLM_SE2_PRIOR, 1, IDS(1), value, NULL),
        hlm_problem_set_factors(NULL, HLM_SE2_PRIOR, 0, 1, value, NULL),
        hlm_problem_set_values(NULL, 1, IDS(1), value),
        hlm_problem_get_values(NULL, 1, IDS(1), value),
        hlm_problem_set_fixed(NULL, 1, IDS(1), 1),
        hlm_problem_set_fixed_components(NULL, 1, IDS(1), (int32_t[]){0}, 1),
        hlm_problem_check_jacobians(NULL, 0, 0, NULL, NULL),
        hlm_problem_find_factor(NULL, 0, NULL, NULL),
        hlm_problem_define_callback(NULL, NULL, NULL)};
    for (int i = 0; i < HLM_COUNT_OF(statuses); i++) assert_int_equal(statuses[i], HLM_BAD_INPUT);
    assert_non_null(strstr(hlm_problem_message(NULL), "no problem handle"));
    hlm_problem_destroy(NULL);
}

#define PROBLEM_TEST(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

int main(void) {
    const struct CMUnitTest tests[] = {
        PROBLEM_TEST(values_come_back_as_given),
        PROBLEM_TEST(bad_variables_are_refused),
        PROBLEM_TEST(bad_changes_are_refused),
        PROBLEM_TEST(bad_components_are_refused),
        PROBLEM_TEST(bad_factors_are_refused),
        PROBLEM_TEST(semidefinite_information_passes_at_any_scale),
        PROBLEM_TEST(factors_are_stored_ready_to_use),
        PROBLEM_TEST(only_a_real_change_of_fixing_needs_a_new_plan),
        PROBLEM_TEST(variables_are_listed_in_the_order_of_addition),
        PROBLEM_TEST(ids_of_any_pattern_are_found),
        PROBLEM_TEST(defined_factors_are_checked_like_the_others),
        cmocka_unit_test(a_missing_handle_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
