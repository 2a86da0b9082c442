#include "plan/analysis.h"

#include "plan/minimum_degree.h"

static bool choose_ordering(const hlm_block_graph *graph, hlm_factor_style style, hlm_pool *pool,
                            hlm_arena *scratch, hlm_elimination *elimination, const char **name) {
    (void)style, (void)pool;
    const int32_t *order = hlm_minimum_degree(graph, scratch);
    *name = "amd";
    return order && hlm_eliminate(graph, order, scratch, elimination);
}

static hlm_status analyse(const hlm_pattern *pattern, hlm_factor_style style, hlm_pool *pool,
                          hlm_arena *arena, hlm_arena *scratch, hlm_analysis *analysis,
                          hlm_error *error) {
    hlm_block_graph graph;
    hlm_elimination elimination;
    if (!hlm_pattern_graph(pattern, scratch, &graph) ||
        !choose_ordering(&graph, style, pool, scratch, &elimination, &analysis->ordering))
        return HLM_FAIL_MEMORY(error);
    analysis->nonzeros = elimination.nonzeros;
    analysis->flops = elimination.flops;
    hlm_supernodes *supernodes = &analysis->supernodes;
    HLM_TRY(hlm_supernodes_build(pattern, &graph, &elimination, style, arena, scratch, supernodes,
                                 error));
    if (style == HLM_FOR_TILES)
        return hlm_tiles_build(supernodes, arena, scratch, &analysis->tiles, error);
    if (hlm_panels_build(supernodes, arena, scratch, &analysis->panels)) return HLM_OK;
    return HLM_FAIL_MEMORY(error);
}

hlm_status hlm_analyse(const hlm_pattern *pattern, hlm_factor_style style, hlm_pool *pool,
                       hlm_arena *arena, hlm_analysis *analysis, hlm_error *error) {
    hlm_arena scratch = {0};
    *analysis = (hlm_analysis){0};
    const hlm_status status = analyse(pattern, style, pool, arena, &scratch, analysis, error);
    hlm_arena_release(&scratch);
    return status;
}
