/* The network against its own equations, and levelled starts and steps against plain ones. */
#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "minimize/network.h"
#include "support/random.h"

enum { MOST_NODES = 250, MOST_TIES = 8 * MOST_NODES };

typedef struct {
    hlm_arena arena;
    hlm_elimination elimination;
    hlm_tie ties[MOST_TIES];
    int32_t tie_count;
} survey;

/* A tree from the ground and `extra` more ties, some of them twice, in a random order of
 * elimination. */
static void lay_out(survey *s, uint64_t *seed, int32_t count, int32_t extra) {
    bool joined[MOST_NODES + 1][MOST_NODES + 1] = {0};
    *s = (survey){.tie_count = count + extra};
    for (int32_t t = 0; t < s->tie_count; t++) {
        const int32_t a = t < count ? t : random_below(seed, count);
        const int32_t b = a + 1 + random_below(seed, count - a);
        s->ties[t] = (hlm_tie){{1 + random_below(seed, 9), 1 + random_below(seed, 999)}, a, b};
        joined[a][b] = joined[b][a] = true;
    }
    int32_t start[MOST_NODES + 1] = {0}, neighbours[2 * MOST_TIES], weights[MOST_NODES];
    int32_t order[MOST_NODES] = {0}, node_of[MOST_NODES + 1];
    for (int32_t a = 0; a < count; a++) {
        start[a + 1] = start[a];
        for (int32_t b = 0; b < count; b++)
            if (joined[a][b]) neighbours[start[a + 1]++] = b;
        const int32_t other = random_below(seed, a + 1);
        weights[a] = 1, order[a] = order[other], order[other] = a;
    }
    const hlm_block_graph graph = {count, start, neighbours, weights};
    assert_true(hlm_eliminate(&graph, order, &s->arena, &s->elimination));
    for (int32_t node = 0; node <= count; node++)
        node_of[node < count ? s->elimination.vertex[node] : count] = node;
    for (hlm_tie *tie = s->ties; tie < s->ties + s->tie_count; tie++)
        tie->from = node_of[tie->from], tie->to = node_of[tie->to];
}

static void assert_recovers_heights(const survey *s, const hlm_network *network, uint64_t *seed,
                                    int32_t weight, int32_t pairs) {
    hlm_pair heights[2 * (MOST_NODES + 1)] = {0}, x[2 * (MOST_NODES + 1)] = {0};
    for (int32_t i = 0; i < network->count * pairs; i++)
        heights[i] = (hlm_pair){random_below(seed, 100), -random_below(seed, 100)};
    for (const hlm_tie *tie = s->ties; tie < s->ties + s->tie_count; tie++)
        for (int32_t p = 0; p < pairs; p++) {
            const int32_t from = tie->from * pairs + p, to = tie->to * pairs + p;
            x[to] += tie->weights[weight] * (heights[to] - heights[from]);
            x[from] -= tie->weights[weight] * (heights[to] - heights[from]);
        }
    hlm_network_solve(network, weight, pairs, x);
    for (int32_t i = 0; i < 2 * network->count * pairs; i++)
        assert_true(fabs(x[i / 2][i % 2] - heights[i / 2][i % 2]) < 1e-6);
}

static void differences_give_back_the_heights(void **unused) {
    (void)unused;
    uint64_t seed = 1;
    hlm_pool *pool = hlm_pool_create(3);
    for (int32_t trial = 0; trial < 100; trial++) {
        const int32_t count = 1 + random_below(&seed, MOST_NODES);
        survey s;
        lay_out(&s, &seed, count, random_below(&seed, trial % 2 ? count : 7 * count));
        hlm_network network;
        assert_true(hlm_network_factor(&s.elimination, s.ties, s.tie_count, trial % 4 ? NULL : pool,
                                       &s.arena, &network));
        for (int32_t variant = 0; variant < 4; variant++)
            assert_recovers_heights(&s, &network, &seed, variant % 2, 1 + variant / 2);
        hlm_arena_release(&s.arena);
    }
    hlm_pool_destroy(pool);
}

static void a_network_that_is_adrift_by_one_weight_is_refused(void **unused) {
    (void)unused;
    uint64_t seed = 2;
    for (int32_t trial = 0; trial < 40; trial++) {
        survey s;
        lay_out(&s, &seed, MOST_NODES, 2 * MOST_NODES);
        for (hlm_tie *tie = s.ties; tie < s.ties + s.tie_count; tie++)
            if (tie->to == MOST_NODES) tie->weights[trial % 2] = 0;
        hlm_network network;
        assert_false(
            hlm_network_factor(&s.elimination, s.ties, s.tie_count, NULL, &s.arena, &network));
        assert_false(s.arena.failed);
        hlm_arena_release(&s.arena);
    }
}

static hlm_summary solve(const char *kind, const char *init, const char *method,
                         const char *iterations) {
    const char *const settings[][2] = {{"poses", "400"},   {"rotation-noise", "0.01"},
                                       {"device", "cpu"},  {"init", init},
                                       {"method", method}, {"max-iterations", iterations}};
    hlm_options *options = NULL;
    hlm_problem *problem = NULL;
    hlm_solver *solver = NULL;
    hlm_summary summary = {.size = sizeof summary};
    assert_int_equal(hlm_options_create(&options), HLM_OK);
    for (int32_t i = 0; i < HLM_COUNT_OF(settings); i++)
        assert_int_equal(hlm_options_set(options, settings[i][0], settings[i][1]), HLM_OK);
    assert_int_equal(hlm_problem_create(&problem), HLM_OK);
    assert_int_equal(hlm_problem_generate(problem, kind, options, NULL), HLM_OK);
    assert_int_equal(hlm_solver_create(problem, &solver), HLM_OK);
    const hlm_status status = hlm_solver_solve(solver, options);
    assert_true(status == HLM_OK || status == HLM_NOT_CONVERGED);
    assert_int_equal(hlm_solver_get_summary(solver, &summary), HLM_OK);
    hlm_solver_destroy(solver);
    hlm_problem_destroy(problem);
    hlm_options_destroy(options);
    return summary;
}

/* Gauss-Newton from the file's values levels nothing. */
static void levelling_gets_to_the_same_optimum_sooner(void **unused) {
    (void)unused;
    const char *const kinds[] = {"manhattan", "sphere", "grid"};
    for (int32_t k = 0; k < HLM_COUNT_OF(kinds); k++) {
        const double optimum = solve(kinds[k], "file", "gn", "50").final_chi2;
        const double plain = solve(kinds[k], "file", "gn", "1").final_chi2;
        assert_true(solve(kinds[k], "file", "lm", "1").final_chi2 - optimum <
                    (plain - optimum) / 4);
        const hlm_summary start = solve(kinds[k], "auto", "lm", "0");
        assert_int_equal(start.factorizations, 0);
        assert_true(start.final_chi2 < 2 * optimum);
        assert_true(fabs(solve(kinds[k], "auto", "lm", "50").final_chi2 / optimum - 1) < 1e-6);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(differences_give_back_the_heights),
        cmocka_unit_test(a_network_that_is_adrift_by_one_weight_is_refused),
        cmocka_unit_test(levelling_gets_to_the_same_optimum_sooner),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
