/* The GPU's assembly map. Factors write their terms side by side, and each block of H then adds up
 * its own, in the order of the factors. */
#ifndef HLM_PLAN_GATHER_H
#define HLM_PLAN_GATHER_H

#include "plan/layout.h"

/* The part of one factor's terms that belongs to a block. */
typedef struct {
    uint64_t terms : 34;            /* where the factor's triangle begins */
    uint64_t row : 15, column : 15; /* the block's corner in that triangle */
} hlm_term_source;

typedef struct {
    int32_t row, column; /* unknowns */
    int32_t value;
    int32_t first_source; /* the next block's is the end */
} hlm_gather_block;

typedef struct {
    hlm_gather_block *blocks; /* one more than the pattern has */
    hlm_term_source *sources;
    int32_t source_count;
    int64_t *first_term; /* per batch, and then the number of all terms */
} hlm_gather_map;

hlm_status hlm_gather_map_build(const hlm_problem *problem, const hlm_layout *layout,
                                hlm_arena *arena, hlm_gather_map *map, hlm_error *error);

#endif
