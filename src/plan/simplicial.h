/* The schedule of a factorization whose columns are so short that a panel's overhead would outweigh
 * its arithmetic: chains of poses, and power grids.
 *
 * The factor is a list of square blocks, of one or three rows, with the diagonal ones first.
 * Columns go in waves that do not depend on each other, and each stage of a wave is one flat list.
 * So the processor overlaps their divisions, and has no short loops to mispredict. */
#ifndef HLM_PLAN_SIMPLICIAL_H
#define HLM_PLAN_SIMPLICIAL_H

#include "plan/elimination.h"

enum { HLM_WAVE = 64 }; /* the most columns in one */

/* Blocks of three have a fourth row of padding, and so are three vectors. */
static inline int32_t hlm_block_stride(int32_t size) {
    return size == 3 ? 4 : 1;
}

/* Block `target` loses the product of block `left` and the transpose of block `right`. */
typedef struct {
    int32_t target, left, right;
} hlm_block_product;

/* A number of the matrix, and its place among those of the factor. */
typedef struct {
    int32_t from, to;
} hlm_move;

/* Where each of a wave's lists begins. The next wave's is its end. */
typedef struct {
    int32_t column, move, product;
} hlm_wave;

typedef struct {
    int32_t size; /* of a block; 0 if there is no such schedule */
    int32_t columns, wave_count;
    hlm_wave *waves;
    int32_t *start;           /* per column, and one more: its first block under the diagonal */
    int32_t *row, *column;    /* per block */
    int32_t *origin, *height; /* per column: its first row in the matrix, and how many it has */
    hlm_move *moves;
    hlm_block_product *products;
} hlm_simplicial;

/* The size of block to use, or 0 where panels are the faster. */
int32_t hlm_simplicial_size(const hlm_block_graph *graph, const hlm_elimination *elimination);

/* The pattern's numbers are read through `source`, unless that is NULL. False if memory ran out. */
bool hlm_simplicial_build(const hlm_pattern *pattern, const int32_t *source,
                          const hlm_block_graph *graph, const hlm_elimination *elimination,
                          hlm_arena *arena, hlm_arena *scratch, hlm_simplicial *result);

#endif
