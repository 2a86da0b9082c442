/* Problems that serve only for the block pattern of their normal matrix. */
#ifndef HLM_TESTS_SUPPORT_PATTERNS_H
#define HLM_TESTS_SUPPORT_PATTERNS_H

#include "support/handles.h"
#include "support/random.h"

typedef enum { CHAIN, STAR, FOREST, CLIQUE, LOBES, GRID, SCATTERED, PATTERN_SHAPES } pattern_shape;

typedef struct {
    pattern_shape shape;
    int32_t count;       /* of blocks */
    int32_t least, most; /* their sizes */
} pattern_recipe;

static inline int32_t evaluate_to_zero(void *user, const hlm_evaluation *evaluation) {
    (void)user;
    for (int32_t f = 0; f < evaluation->count; f++) evaluation->residuals[f] = 0;
    return 0;
}

/* Variables go by their index. With the same one twice, the factor is unary. */
static inline void pattern_join(hlm_problem *problem, int32_t a, int32_t b) {
    const hlm_manifold manifolds[2] = {HLM_VECTOR, HLM_VECTOR};
    const int32_t sizes[2] = {problem->variables[a].value_size, problem->variables[b].value_size};
    const int32_t arity = a == b ? 1 : 2;
    hlm_factor_type type = HLM_NONE;
    for (int32_t i = HLM_BUILT_IN_TYPES; i < problem->batch_count; i++) {
        const hlm_batch *batch = &problem->batches[i];
        if (batch->arity == arity && batch->spaces[0].value_size == sizes[0] &&
            batch->spaces[arity - 1].value_size == sizes[1])
            type = batch->type;
    }
    const hlm_factor_definition definition = {
        sizeof definition, arity, manifolds, sizes, 1, 0, evaluate_to_zero, .user = NULL};
    if (type == HLM_NONE)
        assert_int_equal(hlm_problem_define_callback(problem, &definition, &type), HLM_OK);
    const uint64_t ids[2] = {(uint64_t)a, (uint64_t)b};
    assert_int_equal(hlm_problem_add_factors(problem, type, 1, ids, NULL, NULL), HLM_OK);
}

/* For b < a. Lobes are three cliques that all touch a fourth, so wide fronts have wide updates. */
static inline bool pattern_has_edge(uint64_t *seed, pattern_recipe recipe, int32_t a, int32_t b,
                                    int32_t chosen) {
    const int32_t side = (int32_t)sqrt(recipe.count);
    switch (recipe.shape) {
    case CHAIN: return a == b + 1;
    case STAR: return a == recipe.count / 2 || b == recipe.count / 2;
    case FOREST: return b == chosen && a % 5 != 0;
    case CLIQUE: return true;
    case LOBES: return a % 4 == b % 4 || a % 4 == 0 || b % 4 == 0;
    case GRID: return a == b + side || (a == b + 1 && a % side != 0);
    default: return random_below(seed, recipe.count) < 4;
    }
}

static inline hlm_problem *pattern_problem(uint64_t *seed, pattern_recipe recipe) {
    static const double zeros[128];
    assert_true(recipe.most <= HLM_COUNT_OF(zeros));
    hlm_problem *problem = new_problem();
    for (int32_t a = 0; a < recipe.count; a++) {
        const uint64_t id = (uint64_t)a;
        const int32_t size = recipe.least + random_below(seed, recipe.most - recipe.least + 1);
        assert_int_equal(hlm_problem_add_variables(problem, HLM_VECTOR, size, 1, &id, zeros),
                         HLM_OK);
        pattern_join(problem, a, a);
        const int32_t chosen = random_below(seed, a);
        for (int32_t b = 0; b < a; b++) {
            if (!pattern_has_edge(seed, recipe, a, b, chosen)) continue;
            const bool reversed = random_below(seed, 2);
            pattern_join(problem, reversed ? b : a, reversed ? a : b);
        }
    }
    return problem;
}

/* Takes the shapes in turn, at up to about `order` scalar rows. */
static inline pattern_recipe random_recipe(uint64_t *seed, int32_t trial, int32_t order) {
    const int32_t most = 1 + random_below(seed, 12), least = 1 + random_below(seed, most);
    const pattern_shape shape = (pattern_shape)(trial % PATTERN_SHAPES);
    const int32_t count = 1 + random_below(seed, 2 * order / (least + most));
    const bool dense = shape == CLIQUE || shape == LOBES;
    return (pattern_recipe){shape, dense ? 1 + count % 48 : count, least, most};
}

#endif
