#include "lu/order.h"

#include "linear/csr.h"
#include "plan/elimination.h"

/* Of the matrix plus its transpose, once each row has the number of its column. */
static bool find_graph(const hlm_csr *columns, const int32_t *match, hlm_arena *arena,
                       hlm_block_graph *graph) {
    const int32_t count = columns->rows;
    int32_t *column_of = HLM_NEW(arena, int32_t, count), *seen_from = HLM_NEW_UNSET(arena, count);
    int32_t *renamed = HLM_NEW(arena, int32_t, columns->entries), *unwanted = NULL;
    *graph = (hlm_block_graph){count, HLM_NEW_ZEROED(arena, int32_t, count + 1LL),
                               HLM_NEW(arena, int32_t, 2LL * columns->entries),
                               HLM_NEW(arena, int32_t, count)};
    if (arena->failed) return false;
    for (int32_t column = 0; column < count; column++) column_of[match[column]] = column;
    for (int32_t e = 0; e < columns->entries; e++) renamed[e] = column_of[columns->column[e]];
    hlm_csr matrix = *columns, transpose;
    matrix.column = renamed;
    if (!hlm_csr_transpose(&matrix, arena, &transpose, &unwanted)) return false;
    const hlm_csr halves[] = {matrix, transpose};
    for (int32_t v = 0, listed = 0; v < count; graph->start[++v] = listed) {
        graph->weight[v] = 1;
        seen_from[v] = v;
        for (const hlm_csr *half = halves; half < halves + 2; half++)
            for (int32_t e = half->start[v]; e < half->start[v + 1]; e++) {
                const int32_t other = half->column[e];
                if (seen_from[other] != v) graph->neighbours[listed++] = other;
                seen_from[other] = v;
            }
    }
    return true;
}

/* A rough model of a refactorization on the GPU, in its two parts. */
static double working_seconds(const hlm_elimination *elimination) {
    return elimination->flops / 1e11;
}

static double waiting_seconds(const hlm_elimination *elimination) {
    return elimination->depth * 2e-6;
}

static double cost_of(const hlm_elimination *elimination, bool for_host) {
    return for_host ? elimination->flops
                    : working_seconds(elimination) + waiting_seconds(elimination);
}

hlm_status hlm_order_matched(const hlm_csr *columns, const int32_t *match, hlm_ordering ordering,
                             bool for_host, hlm_pool *pool, hlm_arena *arena, const int32_t **order,
                             const char **name, hlm_error *error) {
    if (columns->entries > INT32_MAX / 2) return HLM_FAIL_TOO_LARGE(error, "the matrix's graph");
    hlm_block_graph graph;
    if (!find_graph(columns, match, arena, &graph)) return HLM_FAIL_MEMORY(error);
    const bool is_auto = ordering == HLM_ORDERING_AUTO;
    const hlm_ordering tries[] = {is_auto ? HLM_ORDERING_DISSECTION : ordering, HLM_ORDERING_AMD};
    double least = 0;
    for (int32_t i = 0; i < 1 + is_auto; i++) {
        int32_t *trial = NULL;
        hlm_elimination elimination;
        HLM_TRY(hlm_order_graph(&graph, tries[i], NULL, pool, arena, &trial, error));
        if (!hlm_eliminate(&graph, trial, arena, &elimination)) return HLM_FAIL_MEMORY(error);
        if (i > 0 && cost_of(&elimination, for_host) >= least) break;
        least = cost_of(&elimination, for_host);
        *order = elimination.vertex;
        *name = HLM_ORDERING_NAMES[tries[i]];
        /* Minimum degree may save work, but it hardly ever gives the shallower tree. */
        if (!for_host && working_seconds(&elimination) < waiting_seconds(&elimination)) break;
    }
    return HLM_OK;
}
