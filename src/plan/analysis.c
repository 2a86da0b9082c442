#include "plan/analysis.h"

#include "plan/dissection.h"
#include "plan/orderings.h"

/* A rough model of a solve, in seconds: several factorizations, at a rate of flops, and on the GPU
 * no faster than the longest chain of columns. */
static double predicted_seconds(const hlm_elimination *elimination, hlm_factor_style style) {
    const double factorizations = 6;
    if (style == HLM_FOR_PANELS) return factorizations * elimination->flops / 25e9;
    return factorizations * (elimination->flops / 5e12 + elimination->depth * 2e-7);
}

/* Dissection is about as quick as minimum degree, and on most graphs gives less work and a far
 * shallower tree. Graphs without small separators are the exception, so minimum degree gets a try
 * wherever the factorizations dwarf its cost. */
static hlm_status choose_ordering(const hlm_block_graph *graph, hlm_factor_style style,
                                  hlm_pool *pool, hlm_arena *scratch, hlm_elimination *best,
                                  const char **name, hlm_error *error) {
    int32_t *order = HLM_NEW(scratch, int32_t, graph->count);
    if (!order) return HLM_FAIL_MEMORY(error);
    HLM_TRY(hlm_dissect(graph, pool, order, error));
    if (!hlm_eliminate(graph, order, scratch, best)) return HLM_FAIL_MEMORY(error);
    *name = "dissection";

    const double minimum_degree_seconds = 1.5e-7 * graph->start[graph->count];
    if (predicted_seconds(best, style) <= 25 * minimum_degree_seconds) return HLM_OK;
    hlm_elimination other;
    order = hlm_minimum_degree(graph, scratch);
    if (!order || !hlm_eliminate(graph, order, scratch, &other)) return HLM_FAIL_MEMORY(error);
    if (predicted_seconds(&other, style) < predicted_seconds(best, style)) {
        *best = other;
        *name = "amd";
    }
    return HLM_OK;
}

static hlm_status follow_choice(const hlm_block_graph *graph, hlm_order_choice choice,
                                hlm_pool *pool, hlm_arena *scratch, hlm_elimination *elimination,
                                hlm_error *error) {
    if (choice.dense)
        return hlm_eliminate_densely(graph, scratch, elimination) ? HLM_OK : HLM_FAIL_MEMORY(error);
    int32_t *order = NULL;
    HLM_TRY(hlm_order_graph(graph, choice.ordering, choice.given, pool, scratch, &order, error));
    return hlm_eliminate(graph, order, scratch, elimination) ? HLM_OK : HLM_FAIL_MEMORY(error);
}

/* The schedule and the places of the matrix's entries do not depend on each other. */
typedef struct {
    const hlm_pattern *pattern;
    const hlm_block_graph *graph;
    hlm_factor_style style;
    hlm_status status;
    hlm_entry_places places;
    hlm_arena *arena, *scratch;
    hlm_analysis *analysis;
    hlm_error *error;
} last_steps;

static void take_last_step(void *context, int32_t index, int32_t thread) {
    (void)thread;
    last_steps *last = context;
    hlm_supernodes *supernodes = &last->analysis->supernodes;
    if (index == 0)
        hlm_supernodes_place_entries(last->pattern, last->graph, last->places, supernodes);
    else if (last->style == HLM_FOR_TILES)
        last->status = hlm_tiles_build(supernodes, last->arena, last->scratch,
                                       &last->analysis->tiles, last->error);
    else if (!hlm_panels_build(supernodes, last->arena, last->scratch, &last->analysis->panels))
        last->status = HLM_FAIL_MEMORY(last->error);
}

static hlm_status analyse(const hlm_pattern *pattern, hlm_factor_style style,
                          hlm_order_choice choice, hlm_pool *pool, hlm_arena *arena,
                          hlm_arena *scratch, hlm_analysis *analysis, hlm_error *error) {
    hlm_block_graph graph;
    hlm_elimination elimination;
    if (!hlm_pattern_graph(pattern, scratch, &graph)) return HLM_FAIL_MEMORY(error);
    analysis->ordering = choice.dense   ? "natural"
                         : choice.given ? "given"
                                        : HLM_ORDERING_NAMES[choice.ordering];
    if (choice.ordering == HLM_ORDERING_AUTO && !choice.given && !choice.dense)
        HLM_TRY(choose_ordering(&graph, style, pool, scratch, &elimination, &analysis->ordering,
                                error));
    else
        HLM_TRY(follow_choice(&graph, choice, pool, scratch, &elimination, error));
    analysis->nonzeros = elimination.nonzeros;
    analysis->flops = elimination.flops;
    if (choice.keeps_elimination &&
        !hlm_elimination_copy(&elimination, arena, &analysis->elimination))
        return HLM_FAIL_MEMORY(error);
    if (style == HLM_FOR_PANELS && choice.may_be_simplicial &&
        hlm_simplicial_size(&graph, &elimination))
        return hlm_simplicial_build(pattern, choice.source, &graph, &elimination, arena, scratch,
                                    &analysis->simplicial)
                   ? HLM_OK
                   : HLM_FAIL_MEMORY(error);
    last_steps last = {.pattern = pattern,
                       .graph = &graph,
                       .style = style,
                       .arena = arena,
                       .scratch = scratch,
                       .analysis = analysis,
                       .error = error};
    HLM_TRY(hlm_supernodes_build(pattern, &graph, &elimination, style, choice.for_qr, arena,
                                 scratch, &analysis->supernodes, &last.places, error));
    hlm_pool_run(pool, 2, take_last_step, &last);
    return last.status;
}

hlm_status hlm_analyse(const hlm_pattern *pattern, hlm_factor_style style, hlm_order_choice choice,
                       hlm_pool *pool, hlm_arena *arena, hlm_analysis *analysis, hlm_error *error) {
    hlm_arena scratch = {0};
    *analysis = (hlm_analysis){0};
    const hlm_status status =
        analyse(pattern, style, choice, pool, arena, &scratch, analysis, error);
    hlm_arena_release(&scratch);
    return status;
}
