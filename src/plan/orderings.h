/* Orders of elimination besides dissection. Each lists the vertices from the first to be eliminated
 * to the last, and is NULL if memory ran out. */
#ifndef HLM_PLAN_ORDERINGS_H
#define HLM_PLAN_ORDERINGS_H

#include "math/operands.h"
#include "plan/pattern.h"

/* SuiteSparse's approximate minimum degree. */
int32_t *hlm_minimum_degree(const hlm_block_graph *graph, hlm_arena *arena);

/* SuiteSparse's COLAMD, on a matrix with a row for each edge. */
int32_t *hlm_column_minimum_degree(const hlm_block_graph *graph, hlm_arena *arena);

/* The same, of the columns of a rectangular pattern. */
int32_t *hlm_order_columns(const hlm_csr *pattern, hlm_arena *arena);

/* A narrow band, by reverse Cuthill-McKee. */
int32_t *hlm_narrow_band(const hlm_block_graph *graph, hlm_arena *arena);

#endif
