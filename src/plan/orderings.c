#include "plan/orderings.h"

#include "plan/dissection.h"

hlm_status hlm_order_graph(const hlm_block_graph *graph, hlm_ordering ordering,
                           const int32_t *given, hlm_pool *pool, hlm_arena *arena, int32_t **order,
                           hlm_error *error) {
    switch (ordering) {
    case HLM_ORDERING_AMD: *order = hlm_minimum_degree(graph, arena); break;
    case HLM_ORDERING_COLAMD: *order = hlm_column_minimum_degree(graph, arena); break;
    case HLM_ORDERING_RCM: *order = hlm_narrow_band(graph, arena); break;
    default:
        *order = HLM_NEW(arena, int32_t, graph->count);
        for (int32_t i = 0; *order && i < graph->count; i++) (*order)[i] = given ? given[i] : i;
    }
    if (!*order) return HLM_FAIL_MEMORY(error);
    return ordering == HLM_ORDERING_DISSECTION ? hlm_dissect(graph, pool, *order, error) : HLM_OK;
}
