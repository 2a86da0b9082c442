/* The plan of an incomplete factorization without fill, on the pattern of a matrix's blocks and of
 * their mirrors.
 *
 * The blocks are sorted into levels, such that each depends on earlier levels alone. A row's *rank*
 * is its place in that order. The factor is one matrix of 2 n rows: first each row's part left of
 * its diagonal block, by rank, and then each row's part right of it. Its stages are the levels of
 * the one half, and then those of the other.
 *
 * Its columns stand for three vectors: what the backward substitution leaves, what the forward one
 * leaves, and what that starts from. Forwards, the first level has no change to make, and the last
 * makes its final one, so their unknowns lie in the outer two. */
#ifndef HLM_KRYLOV_LEVELS_H
#define HLM_KRYLOV_LEVELS_H

#include "krylov/slices.h"
#include "krylov/tiling.h"

enum { HLM_LEFT, HLM_RIGHT };

/* All pointers are on the device. */
typedef struct {
    int32_t count;
    int32_t most_entries;       /* in the rows of one block */
    const int32_t *level_start; /* count + 1, in `block` */
    const int32_t *block;
    const int32_t *rank; /* per row of A */
    /* The column that each row of the factor solves for. In the right half, that is A's row. */
    const int32_t *unknown;
    /* The ranks of a block's columns on one side rise, from list_start[2 block + side]. */
    const int32_t *list_start, *list;
    hlm_slicing factor;
} hlm_levels;

/* Adds its arrays to the request. `block_threads` is as for hlm_slice_rows. */
hlm_status hlm_plan_levels(hlm_queue *queue, const hlm_linear_system *system, hlm_blocks blocks,
                           int32_t block_threads, hlm_request *request, hlm_levels *levels,
                           const char **ordering);

#endif
