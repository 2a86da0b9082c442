#include "plan/gather.h"

enum { LONGEST_WHOLE_BLOCK = 256 }; /* in sources */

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

static int32_t length_of(const hlm_gather_block *block) {
    return block[1].first_source - block->first_source;
}

/* The square root makes both stages equally short. */
static int32_t count_pieces(const hlm_gather_block *block) {
    return length_of(block) > LONGEST_WHOLE_BLOCK ? (int32_t)sqrt(length_of(block)) : 0;
}

/* The pieces' own sources go to the end of the map's, after those of all blocks. */
static void cut_block(const hlm_layout *layout, int32_t b, int32_t first_source,
                      hlm_gather_map *map, hlm_term_source *sums) {
    const hlm_gather_block *block = &map->blocks[b];
    const int64_t count = count_pieces(block), length = length_of(block);
    const int32_t row = block->row == block->column ? 0 : layout->unknowns[block->column].size;
    for (int64_t p = 0; p < count; p++) {
        sums[p] = (hlm_term_source){(uint64_t)map->term_count, (uint64_t)row, 0};
        map->term_count += HLM_TERM_COUNT(row + layout->unknowns[block->row].size);
        map->pieces[map->piece_count++] =
            (hlm_gather_piece){sums[p], b, first_source + (int32_t)(length * p / count),
                               first_source + (int32_t)(length * (p + 1) / count)};
    }
}

static bool cut_long_blocks(const hlm_layout *layout, hlm_arena *arena, hlm_gather_map *map) {
    const int32_t blocks = hlm_pattern_blocks(&layout->pattern);
    int32_t pieces = 0;
    for (int32_t b = 0; b < blocks; b++) pieces += count_pieces(&map->blocks[b]);
    if (pieces == 0) return true;
    const hlm_term_source *uncut = map->sources;
    map->source_count += pieces;
    map->sources = HLM_NEW(arena, hlm_term_source, map->source_count);
    map->pieces = HLM_NEW(arena, hlm_gather_piece, pieces);
    if (arena->failed) return false;
    int32_t front = 0, back = map->source_count;
    for (int32_t b = 0; b < blocks; b++) {
        hlm_gather_block *block = &map->blocks[b];
        const int32_t length = length_of(block), count = count_pieces(block);
        if (count > 0) cut_block(layout, b, back -= length, map, map->sources + front);
        memcpy(map->sources + (count > 0 ? back : front), uncut + block->first_source,
               (size_t)length * sizeof *uncut);
        block->first_source = front;
        front += count > 0 ? count : length;
    }
    map->blocks[blocks].first_source = front;
    return true;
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
    map->term_count = map->first_term[problem->batch_count];
    if (sources + sources / 16 > INT32_MAX) /* with room for pieces */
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
    if (!cut_long_blocks(layout, arena, map)) return HLM_FAIL_MEMORY(error);
    return map->term_count >> 34 ? HLM_FAIL_TOO_LARGE(error, "the assembly map") : HLM_OK;
}
