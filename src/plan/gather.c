#include "plan/gather.h"

static void bucket_source(int32_t block, int64_t terms, int32_t row, int32_t column, int32_t *start,
                          hlm_term_source *sources) {
    if (sources)
        sources[start[block + 1]++] =
            (hlm_term_source){(uint64_t)terms, (uint64_t)row, (uint64_t)column};
    else
        start[block + 2]++;
}

/* Counts the sources of each block, or with `sources` places them. */
static void bucket_batch(const hlm_batch *batch, const hlm_layout *layout,
                         const int32_t *pair_blocks, int64_t terms, int32_t *start,
                         hlm_term_source *sources) {
    const int32_t arity = batch->arity, steps = hlm_batch_steps(batch);
    const int32_t *variables = batch->variables;
    for (int32_t f = 0; f < batch->count; f++, variables += arity, terms += HLM_TERM_COUNT(steps))
        for (int32_t a = 0, at_a = 0; a < arity; at_a += hlm_space_steps(batch->spaces[a++])) {
            const int32_t column = layout->column_of[variables[a]];
            if (column != HLM_NONE)
                bucket_source(layout->pattern.start[column], terms, at_a, at_a, start, sources);
            for (int32_t b = 0, at_b = 0; b < a; at_b += hlm_space_steps(batch->spaces[b++])) {
                const int32_t block = *pair_blocks++;
                const bool a_is_row = column > layout->column_of[variables[b]];
                if (block != HLM_NONE)
                    bucket_source(block, terms, a_is_row ? at_a : at_b, a_is_row ? at_b : at_a,
                                  start, sources);
            }
        }
}

static void bucket_batches(const hlm_problem *problem, const hlm_layout *layout,
                           const hlm_gather_map *map, int32_t *start, hlm_term_source *sources) {
    for (int32_t b = 0; b < problem->batch_count; b++)
        bucket_batch(&problem->batches[b], layout, layout->pair_blocks[b], map->first_term[b],
                     start, sources);
}

hlm_status hlm_gather_map_build(const hlm_problem *problem, const hlm_layout *layout,
                                hlm_arena *arena, hlm_gather_map *map, hlm_error *error) {
    const hlm_pattern *pattern = &layout->pattern;
    const int32_t blocks = hlm_pattern_blocks(pattern);
    *map = (hlm_gather_map){.blocks = HLM_NEW(arena, hlm_gather_block, blocks + 1),
                            .first_term = HLM_NEW_ZEROED(arena, int64_t, problem->batch_count + 1)};
    int32_t *start = HLM_NEW_ZEROED(arena, int32_t, blocks + 2);
    if (arena->failed) return HLM_FAIL_MEMORY(error);

    int64_t sources = 0;
    for (int32_t b = 0; b < problem->batch_count; b++) {
        const hlm_batch *batch = &problem->batches[b];
        const int64_t count = batch->count, steps = hlm_batch_steps(batch);
        map->first_term[b + 1] = map->first_term[b] + count * HLM_TERM_COUNT(steps);
        sources += count * HLM_TRIANGLE(batch->arity);
    }
    if (sources > INT32_MAX || map->first_term[problem->batch_count] >> 34)
        return HLM_FAIL_TOO_LARGE(error, "the assembly map");
    map->sources = HLM_NEW(arena, hlm_term_source, sources);
    if (arena->failed) return HLM_FAIL_MEMORY(error);

    bucket_batches(problem, layout, map, start, NULL);
    hlm_open_buckets(start, blocks);
    bucket_batches(problem, layout, map, start, map->sources);
    for (int32_t column = 0; column < pattern->columns; column++)
        for (int32_t b = pattern->start[column]; b < pattern->start[column + 1]; b++)
            map->blocks[b] =
                (hlm_gather_block){pattern->row[b], column, pattern->value[b], start[b]};
    map->source_count = start[blocks];
    map->blocks[blocks] = (hlm_gather_block){.first_source = map->source_count};
    return HLM_OK;
}
