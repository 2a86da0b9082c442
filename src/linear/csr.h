/* Patterns of compressed rows, on the host. Columns rise within each row. */
#ifndef HLM_LINEAR_CSR_H
#define HLM_LINEAR_CSR_H

#include <string.h>

#include "base/options.h"
#include "math/operands.h"
#include "plan/pattern.h"

static inline int32_t hlm_row_length(const hlm_csr *a, int32_t row) {
    return a->start[row + 1] - a->start[row];
}

/* Whether a row has the same columns as the one before it. */
static inline bool hlm_row_repeats(const hlm_csr *a, int32_t row) {
    const int32_t length = hlm_row_length(a, row);
    return length == hlm_row_length(a, row - 1) &&
           memcmp(a->column + a->start[row], a->column + a->start[row - 1],
                  (size_t)length * sizeof *a->column) == 0;
}

/* The entry in this row and column, or HLM_NONE. */
int32_t hlm_find_entry(const hlm_csr *a, int32_t row, int32_t column);

int32_t hlm_longest_row(const hlm_csr *a);

/* `source` gets each entry's number in `a`. False if memory ran out, here and below. */
bool hlm_csr_transpose(const hlm_csr *a, hlm_arena *arena, hlm_csr *transposed, int32_t **source);

/* For a square pattern: the entry of each row's diagonal. NULL if one is missing. */
int32_t *hlm_csr_diagonal(const hlm_csr *a, hlm_arena *arena);

/* For a square pattern: each entry's mirror. NULL if one is missing. */
int32_t *hlm_csr_mirrors(const hlm_csr *a, hlm_arena *arena);

/* Both triangles of a block pattern. `source` gets each entry's place among the blocks' numbers. */
hlm_status hlm_csr_expand(const hlm_pattern *pattern, hlm_arena *arena, hlm_csr *a,
                          int32_t **source, hlm_error *error);

/* blocks.c: cuts the rows into runs with equal or nearly equal patterns. `offset` has room for one
 * more than the rows. Returns the number of runs, or HLM_NONE if memory ran out. */
int32_t hlm_find_blocks(const hlm_csr *a, hlm_linear_solver solver, int32_t *offset);

/* The offsets of blocks of one size, with wide ones cut up. NULL if memory ran out. */
int32_t *hlm_even_blocks(int32_t order, int32_t size, hlm_arena *arena, int32_t *count);

/* Per row or column, which of the blocks that begin at `offset` has it. NULL if memory ran out. */
int32_t *hlm_block_of_each(const int32_t *offset, int32_t blocks, hlm_arena *arena);

#endif
