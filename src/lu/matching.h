/* A row for each column, such that the product of the matched entries' sizes is largest. */
#ifndef HLM_LU_MATCHING_H
#define HLM_LU_MATCHING_H

#include "base/arena.h"
#include "base/pool.h"
#include "math/operands.h"

/* `columns` is a square matrix by columns, and finite. Its values are scaled in place, by rows and
 * by columns, so that matched entries have size 1 and no others are larger. Zeros are never
 * matched. `unmatched` gets a column that shows the matrix to be singular, or HLM_NONE. Returns
 * each column's row, or NULL if memory ran out. */
int32_t *hlm_match_and_scale(const hlm_csr *columns, hlm_pool *pool, hlm_arena *arena,
                             int32_t *unmatched);

#endif
