/* The reduced system of a Schur solver: its pattern, and what adds up to each row and block. */
#ifndef HLM_PLAN_REDUCED_H
#define HLM_PLAN_REDUCED_H

#include "plan/segments.h"

typedef enum { HLM_REDUCED_DIAGONAL, HLM_REDUCED_SPARSE, HLM_REDUCED_DENSE } hlm_reduced_shape;

typedef struct {
    hlm_pattern pattern; /* with a block column per group */
    hlm_group *groups;
    int32_t *group_of; /* per block column of H */

    /* reduced_rows.c */
    int32_t *view_rows, *row_start, *row_parts, *own_start;
    hlm_reduced_row *rows;
    hlm_own_entry *own_by_row;

    /* reduced_blocks.c. Blocks that nothing adds to stay zero, and are not listed. */
    hlm_reduced_block *blocks; /* those with short lists first */
    int32_t block_count, short_count, largest_block;
    int64_t *block_parts;
    hlm_own_entry *own_entries;
    int32_t part_count, own_entry_count;
} hlm_reduced;

typedef struct {
    const hlm_layout *layout;
    const hlm_views *views;
    const hlm_segments *segments;
    hlm_reduced_shape shape;
    bool is_shared; /* then other ranks add to every block, so all are listed */
} hlm_reduced_sources;

/* In this order. */
hlm_status hlm_reduced_rows_build(hlm_reduced_sources from, hlm_arena *arena, hlm_reduced *reduced,
                                  hlm_error *error);
hlm_status hlm_reduced_blocks_build(hlm_reduced_sources from, hlm_arena *arena,
                                    hlm_reduced *reduced, hlm_error *error);

#endif
