#include "support/files.h"

static const char *const KINDS[] = {"manhattan", "sphere", "grid"};

typedef struct {
    hlm_problem *problem, *truth;
    const hlm_batch *edges;
} world;

/* Takes over the options. */
static world make_world(const char *kind, hlm_options *options) {
    world made = {new_problem(), new_problem(), NULL};
    assert_int_equal(hlm_problem_generate(made.problem, kind, options, made.truth), HLM_OK);
    made.edges = &made.problem->batches[kind[0] == 'm' ? HLM_SE2_BETWEEN : HLM_SE3_BETWEEN];
    hlm_options_destroy(options);
    return made;
}

static void destroy_world(world made) {
    hlm_problem_destroy(made.problem);
    hlm_problem_destroy(made.truth);
}

static const double *end_of(const hlm_problem *problem, const hlm_batch *edges, int64_t edge,
                            int32_t end) {
    return problem->values + problem->variables[edges->variables[2 * edge + end]].offset;
}

static void residual(const hlm_problem *problem, const hlm_batch *edges, int64_t edge, double *e) {
    const int32_t size = edges->measurement_size;
    double x[HLM_MAX_VALUES], z[HLM_MAX_MEASUREMENT] = {0}, j[HLM_MAX_RESIDUALS * HLM_MAX_STEPS];
    memcpy(x, end_of(problem, edges, edge, 0), (size_t)size * sizeof *x);
    memcpy(x + size, end_of(problem, edges, edge, 1), (size_t)size * sizeof *x);
    memcpy(z, edges->measurements + edge * size, (size_t)size * sizeof *z);
    hlm_evaluate(edges->type, x, z, e, j);
}

static void information_matches_the_noise_in_each_residual(void **state) {
    (void)state;
    for (int32_t k = 0; k < HLM_COUNT_OF(KINDS); k++) {
        const world made =
            make_world(KINDS[k], OPTIONS("translation-noise", "0.3", "rotation-noise", "0.1"));
        const int32_t n = made.edges->residual_size, count = made.edges->count;
        double means[HLM_MAX_RESIDUALS] = {0}, e[HLM_MAX_RESIDUALS] = {0};
        for (int32_t edge = 0; edge < count; edge++) {
            residual(made.truth, made.edges, edge, e);
            const double *information = made.edges->information + edge * HLM_TRIANGLE(n);
            for (int32_t i = 0; i < n; i++)
                means[i] += e[i] * e[i] * information[hlm_information_index(n, i, i)] / count;
        }
        assert_all_near(means, (double[]){1, 1, 1, 1, 1, 1}, n, 4 * sqrt(2.0 / count));
        assert_same_factors(made.problem, made.truth);
        destroy_world(made);
    }
}

static void the_start_is_odometry_or_near_the_truth(void **state) {
    (void)state;
    for (int32_t k = 0; k < HLM_COUNT_OF(KINDS); k++) {
        const world chained = make_world(KINDS[k], OPTIONS("poses", "1000"));
        for (int32_t edge = 0; edge < chained.edges->count; edge++) {
            const int32_t *ends = chained.edges->variables + 2 * edge;
            double e[HLM_MAX_RESIDUALS] = {0}, zeros[HLM_MAX_RESIDUALS] = {0};
            residual(chained.problem, chained.edges, edge, e);
            if (ends[1] == ends[0] + 1) assert_all_near(e, zeros, HLM_MAX_RESIDUALS, 1e-12);
        }
        const world near =
            make_world(KINDS[k], OPTIONS("poses", "1000", "start", "truth", "start-noise", "5"));
        assert_same_factors(chained.problem, near.problem);
        double squares = 0;
        for (int32_t at = 0; at < near.truth->value_count; at += near.edges->measurement_size)
            squares += pow(near.problem->values[at] - near.truth->values[at], 2);
        assert_all_near(&(double){sqrt(squares / 1000)}, &(double){5 * 0.02}, 1, 0.01);
        destroy_world(chained);
        destroy_world(near);
    }
}

static void edges_are_short_and_as_dense_as_stated(void **state) {
    (void)state;
    static const struct {
        const char *kind, *poses;
        int32_t least, most;
    } cases[] = {{"manhattan", "2", 1, 1},
                 {"sphere", "2", 1, 1},
                 {"grid", "3", 2, 2},
                 {"manhattan", "200", 270, 300},
                 {"manhattan", "3500", 5100, 5250},
                 {"manhattan", "50000", 74000, 75000},
                 {"sphere", "2500", 4949, 4949},
                 {"grid", "100", 180, 180}};
    for (int32_t c = 0; c < HLM_COUNT_OF(cases); c++) {
        const world made = make_world(cases[c].kind, OPTIONS("poses", cases[c].poses));
        assert_int_equal(made.problem->variable_count, strtol(cases[c].poses, NULL, 10));
        assert_in_range(made.edges->count, cases[c].least, cases[c].most);
        for (int32_t edge = 0; edge < made.edges->count; edge++)
            assert_all_near(end_of(made.truth, made.edges, edge, 0),
                            end_of(made.truth, made.edges, edge, 1),
                            made.edges->type == HLM_SE2_BETWEEN ? 2 : 3, 1.001);
        destroy_world(made);
    }
}

static void the_seed_decides_everything(void **state) {
    (void)state;
    for (int32_t k = 0; k < HLM_COUNT_OF(KINDS); k++) {
        const world first = make_world(KINDS[k], NULL);
        const world other = make_world(KINDS[k], OPTIONS("seed", "2"));
        hlm_problem *again = new_problem();
        assert_int_equal(hlm_problem_generate(again, KINDS[k], NULL, NULL), HLM_OK);
        assert_same_problem(first.problem, again);
        assert_true(first.edges->measurements[0] != other.edges->measurements[0]);
        assert_int_equal(hlm_problem_generate(again, KINDS[k], NULL, NULL), HLM_BAD_INPUT);
        hlm_problem_destroy(again);
        destroy_world(first);
        destroy_world(other);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(information_matches_the_noise_in_each_residual),
        cmocka_unit_test(the_start_is_odometry_or_near_the_truth),
        cmocka_unit_test(edges_are_short_and_as_dense_as_stated),
        cmocka_unit_test(the_seed_decides_everything),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
