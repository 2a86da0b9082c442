/* Generated bundles, and bundles that were changed through the library. */
#include "support/files.h"

typedef struct {
    hlm_problem *problem, *truth;
    const hlm_batch *seen;
    hlm_problem_info start, at_truth;
    int64_t cameras, points;
} bundle;

/* Takes over the options. */
static bundle make_bundle(hlm_options *options) {
    bundle made = {.problem = new_problem(), .truth = new_problem()};
    assert_int_equal(hlm_problem_generate(made.problem, "bundle", options, made.truth), HLM_OK);
    hlm_options_destroy(options);
    made.seen = &made.problem->batches[HLM_BUILT_IN_TYPES];
    made.start.size = made.at_truth.size = sizeof made.start;
    assert_int_equal(hlm_problem_describe(made.problem, &made.start), HLM_OK);
    assert_int_equal(hlm_problem_describe(made.truth, &made.at_truth), HLM_OK);
    made.cameras = made.start.poses, made.points = made.start.variables - 2 * made.cameras;
    assert_int_equal(made.start.observations_behind + made.at_truth.observations_behind, 0);
    return made;
}

static void destroy_bundle(bundle made) {
    hlm_problem_destroy(made.problem);
    hlm_problem_destroy(made.truth);
}

typedef struct {
    int64_t longest, widest, pairs;
    int64_t octaves[32]; /* tracks of 2 or 3, 4 to 7, and so on, from entry 1 */
} track_census;

static track_census count_tracks(const bundle *made) {
    track_census census = {0};
    bool *shares = calloc((size_t)(made->cameras * made->cameras), sizeof *shares);
    assert_non_null(shares);
    const int32_t *variables = made->seen->variables;
    for (int64_t first = 0, end = 0; first < made->seen->count; first = end) {
        while (end < made->seen->count && variables[3 * end + 2] == variables[3 * first + 2]) end++;
        assert_true(end - first >= 2);
        census.longest = HLM_MAX(census.longest, end - first);
        census.octaves[ilogb((double)(end - first))]++;
        for (int64_t i = first; i < end; i++)
            for (int64_t j = first; j < i; j++) {
                const int64_t a = variables[3 * j] / 2, b = variables[3 * i] / 2;
                assert_true(a < b);
                census.widest = HLM_MAX(census.widest, b - a);
                census.pairs += !shares[a * made->cameras + b];
                shares[a * made->cameras + b] = true;
            }
    }
    free(shares);
    return census;
}

static void photos_meet_their_definition(void **state) {
    (void)state;
    const bundle made = make_bundle(OPTIONS("cameras", "488", "observations", "200000"));
    assert_true(made.cameras == 488 && made.points == 40000 && made.seen->count == 200000);
    assert_true(made.start.components == 1 && made.start.unused_variables == 0);
    const track_census census = count_tracks(&made);
    assert_true(census.longest > 200);
    assert_true(census.pairs >= 488 * 487 / 4);
    /* Under a power law, each octave holds the same share of the one before. */
    const double share = (double)census.octaves[5] / (double)census.octaves[4];
    for (int32_t i = 4; i < 8; i++)
        assert_true(fabs((double)census.octaves[i] / (double)census.octaves[i - 1] - share) < 0.03);
    assert_true(fabs(sqrt(made.at_truth.chi2 / 400000) - 0.5) < 0.003);
    assert_true(sqrt(made.start.chi2 / 400000) >= 7);
    destroy_bundle(made);
}

static void a_street_is_seen_locally(void **state) {
    (void)state;
    const bundle made = make_bundle(OPTIONS("scene", "street", "cameras", "500", "points", "9000"));
    assert_true(made.start.components == 1 && made.seen->count == 45000);
    assert_true(count_tracks(&made).widest < 30);
    destroy_bundle(made);
}

static void any_possible_counts_are_met_exactly(void **state) {
    (void)state;
    static const char *const counts[][3] = {{"2", "1", "2"},        {"3", "50", "150"},
                                            {"9", "300", "601"},    {"400", "7", "2800"},
                                            {"300", "200", "9001"}, {"5000", "900", "5803"}};
    for (int32_t i = 0; i < 2 * HLM_COUNT_OF(counts); i++) {
        const char *const *asked = counts[i / 2];
        const bundle made =
            make_bundle(OPTIONS("scene", i % 2 ? "street" : "photos", "cameras", asked[0], "points",
                                asked[1], "observations", asked[2]));
        assert_int_equal(made.points, strtol(asked[1], NULL, 10));
        assert_int_equal(made.seen->count, strtol(asked[2], NULL, 10));
        count_tracks(&made);
        destroy_bundle(made);
    }
}

static void the_seed_settles_the_bundle(void **state) {
    (void)state;
    double chi2[3];
    for (int32_t i = 0; i < 3; i++) {
        const bundle made = make_bundle(OPTIONS("points", "100", "seed", i < 2 ? "1" : "2"));
        chi2[i] = made.start.chi2;
        destroy_bundle(made);
    }
    assert_true(chi2[0] == chi2[1] && chi2[0] != chi2[2]);
}

static void a_changed_observation_is_written(void **state) {
    (void)state;
    hlm_problem *problem = problem_from_text("1 1 1 0 0 3 4 0 0 0 0 0 -5 500 0 0 0 0 0");
    const double pixel[2] = {6, 8};
    const hlm_factor_type type = HLM_REPROJECTION(HLM_CAMERA_BAL);
    assert_int_equal(hlm_problem_set_factors(problem, type, 0, 1, pixel, NULL), HLM_OK);
    assert_int_equal(hlm_problem_write(problem, "out", NULL), HLM_OK);
    assert_file_holds("out", "1 1 1\n0 0 6 8\n0\n0\n0\n0\n0\n-5\n500\n0\n0\n0\n0\n0\n");
    const double information[3] = {2, 0, 2};
    assert_int_equal(hlm_problem_set_factors(problem, type, 0, 1, NULL, information), HLM_OK);
    assert_int_equal(hlm_problem_write(problem, "out", NULL), HLM_BAD_INPUT);
    assert_contains(hlm_problem_message(problem), "no weights");
    hlm_problem_destroy(problem);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(photos_meet_their_definition),
        cmocka_unit_test(a_street_is_seen_locally),
        cmocka_unit_test(any_possible_counts_are_met_exactly),
        cmocka_unit_test(the_seed_settles_the_bundle),
        cmocka_unit_test(a_changed_observation_is_written),
    };
    return cmocka_run_group_tests(tests, enter_scratch, leave_scratch);
}
