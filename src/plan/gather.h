/* The GPU's assembly map. Factors write their terms side by side, and each block of H then adds up
 * its own, in the order of the factors. A block with very many, such as that of a pose which a
 * whole cloud of points registers, first has them added up in pieces. */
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

/* Some of a long block's sources. Their sum is laid out as a factor's terms, and takes their place.
 */
typedef struct {
    hlm_term_source sum;
    int32_t block;
    int32_t first_source, end_source;
} hlm_gather_piece;

typedef struct {
    hlm_gather_block *blocks; /* one more than the pattern has */
    hlm_term_source *sources;
    hlm_gather_piece *pieces;
    int32_t source_count, piece_count;
    int64_t *first_term; /* per batch, and then that of the pieces */
    int64_t term_count;
} hlm_gather_map;

hlm_status hlm_gather_map_build(const hlm_problem *problem, const hlm_layout *layout,
                                hlm_arena *arena, hlm_gather_map *map, hlm_error *error);

#endif
