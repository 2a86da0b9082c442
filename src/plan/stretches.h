/* The schedule of the GPU's block-sparse product.
 *
 * The blocks, row after row, are parted into stretches that each fill the same room, however long
 * or short the rows are. A stretch ends with a row unless that would leave it half empty. The
 * other rows are cut, and their pieces are added up afterwards. */
#ifndef HLM_PLAN_STRETCHES_H
#define HLM_PLAN_STRETCHES_H

#include <stdalign.h>

#include "base/arena.h"

typedef struct {
    alignas(16) int32_t first_block;
    int32_t blocks, first_row, rows; /* rows that it has a piece of count too */
} hlm_stretch;

/* The row is the last of its first stretch, and the first of its others. */
typedef struct {
    int32_t row, first_stretch, stretches;
} hlm_cut_row;

/* A row with more pieces than this is long. */
enum { HLM_FEW_PIECES = 32 };

typedef struct {
    int32_t count, short_cuts, long_cuts;
    hlm_stretch *stretches;
    hlm_cut_row *cuts; /* the short ones first */
} hlm_stretches;

/* In bytes. One block and one row must fit. */
typedef struct {
    int64_t room, per_block, per_row;
} hlm_stretch_costs;

/* A small matrix gets less room, for up to `wanted` stretches. False if memory ran out. */
bool hlm_plan_stretches(const int32_t *start, int32_t rows, hlm_stretch_costs costs, int32_t wanted,
                        hlm_arena *arena, hlm_stretches *plan);

#endif
