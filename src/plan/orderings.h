/* Orders of elimination. Each lists the vertices from the first to be eliminated to the last. */
#ifndef HLM_PLAN_ORDERINGS_H
#define HLM_PLAN_ORDERINGS_H

#include "base/options.h"
#include "base/pool.h"
#include "math/operands.h"
#include "plan/pattern.h"

/* By the named method. The natural order is `given`, unless that is NULL. */
hlm_status hlm_order_graph(const hlm_block_graph *graph, hlm_ordering ordering,
                           const int32_t *given, hlm_pool *pool, hlm_arena *arena, int32_t **order,
                           hlm_error *error);

/* SuiteSparse's approximate minimum degree. NULL if memory ran out, here and below. */
int32_t *hlm_minimum_degree(const hlm_block_graph *graph, hlm_arena *arena);

/* SuiteSparse's COLAMD, on a matrix with a row for each edge. */
int32_t *hlm_column_minimum_degree(const hlm_block_graph *graph, hlm_arena *arena);

/* The same, of the columns of a rectangular pattern. */
int32_t *hlm_order_columns(const hlm_csr *pattern, hlm_arena *arena);

/* A narrow band, by reverse Cuthill-McKee. */
int32_t *hlm_narrow_band(const hlm_block_graph *graph, hlm_arena *arena);

#endif
