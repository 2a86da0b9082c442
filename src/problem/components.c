/* Union-find with path halving. A parent never has a higher index than its child. */
#include "problem/components.h"

#include "base/arena.h"

static int32_t find_root(int32_t *parents, int32_t v) {
    if (parents[v] == HLM_NONE) parents[v] = v;
    for (; parents[v] != v; v = parents[v]) parents[v] = parents[parents[v]];
    return v;
}

void hlm_join_labels(int32_t *parents, int32_t a, int32_t b) {
    a = find_root(parents, a), b = find_root(parents, b);
    parents[HLM_MAX(a, b)] = HLM_MIN(a, b);
}

void hlm_settle_labels(int32_t *parents, int32_t count) {
    for (int32_t v = 0; v < count; v++)
        if (parents[v] != HLM_NONE) parents[v] = parents[parents[v]];
}

static void join_batch(const hlm_problem *problem, const hlm_batch *batch, bool cut_at_fixed,
                       int32_t *parents) {
    const int32_t arity = batch->arity;
    const int32_t *end = batch->variables + (int64_t)batch->count * arity;
    for (const int32_t *factor = batch->variables; factor < end; factor += arity) {
        int32_t joined = HLM_NONE;
        for (int32_t i = 0; i < arity; i++) {
            if (cut_at_fixed && problem->variables[factor[i]].fixed) continue;
            hlm_join_labels(parents, joined == HLM_NONE ? factor[i] : joined, factor[i]);
            joined = factor[i];
        }
    }
}

void hlm_label_components(const hlm_problem *problem, bool cut_at_fixed, int32_t *labels) {
    const int32_t count = problem->variable_count;
    for (int32_t v = 0; v < count; v++) labels[v] = HLM_NONE;
    for (int32_t b = 0; b < problem->batch_count; b++)
        if (problem->batches[b].count > 0)
            join_batch(problem, &problem->batches[b], cut_at_fixed, labels);
    hlm_settle_labels(labels, count);
}

hlm_status hlm_count_components(const hlm_problem *problem, int64_t *components,
                                int64_t *unused_variables, hlm_error *error) {
    hlm_arena arena = {0};
    int32_t *labels = HLM_NEW(&arena, int32_t, problem->variable_count);
    if (!labels) return HLM_FAIL_MEMORY(error);
    hlm_label_components(problem, false, labels);
    *components = *unused_variables = 0;
    for (int32_t v = 0; v < problem->variable_count; v++) {
        *components += labels[v] == v;
        *unused_variables += labels[v] == HLM_NONE;
    }
    hlm_arena_release(&arena);
    return HLM_OK;
}
