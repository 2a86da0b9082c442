/* Cuts compressed rows into the pieces of a product.
 *
 * Consecutive rows with one pattern form a group: a dense row-major block in the matrix's own
 * values, with one list of columns. A slice is a few consecutive groups of one height. On the GPU
 * it is the work of a warp, in which each group has a team of lanes. */
#ifndef HLM_KRYLOV_SLICES_H
#define HLM_KRYLOV_SLICES_H

#include "linear/queue.h"

enum { HLM_SLICE_LANES = 32, HLM_TALLEST_GROUP = 7 };

/* How many columns a lane loads at once. */
#define HLM_LANE_REACH(height) ((height) == 1 ? 8 : (height) == 2 ? 4 : (height) == 3 ? 3 : 2)

typedef struct __attribute__((aligned(16))) {
    int32_t row, entry, column; /* the first of each */
    uint8_t groups, height;
    /* Lanes to a group: a power of two, and no less than the height. A long group has a whole block
     * of threads, and a copy of its slice for each warp. Those come first in their stage. */
    uint16_t team;
} hlm_slice;

/* A stage is a range of rows that can be multiplied alone. All pointers are on the device. */
typedef struct {
    int32_t rows, entries, slice_count;
    const int32_t *start;       /* rows + 1 */
    const int32_t *column;      /* a list per group */
    const int32_t *stage_start; /* the first slice of each, and the end */
    const hlm_slice *slices;
} hlm_slicing;

typedef struct {
    const hlm_csr *pattern;   /* on the host, where it lasts as long as the queue */
    const hlm_csr *on_device; /* NULL if it is not there yet */
    int32_t stages;
    const int32_t *stage_row; /* stages + 1 */
    int32_t block_threads;    /* 0 for the CPU */
} hlm_rows_to_slice;

/* Adds its arrays to the request. False if memory ran out. */
bool hlm_slice_rows(hlm_rows_to_slice rows, hlm_arena *arena, hlm_request *request,
                    hlm_slicing *slicing);

#endif
