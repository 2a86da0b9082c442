/* A fill-reducing order with a shallow elimination tree, by nested dissection. */
#ifndef HLM_PLAN_DISSECTION_H
#define HLM_PLAN_DISSECTION_H

#include "base/pool.h"
#include "plan/pattern.h"

/* Fills `order` with the vertices, from the first to be eliminated to the last. It depends on the
 * graph alone, and is not a postorder of the elimination tree. `pool` may be NULL. */
hlm_status hlm_dissect(const hlm_block_graph *graph, hlm_pool *pool, int32_t *order,
                       hlm_error *error);

enum { HLM_LARGEST_LEAF = 256 };

/* Sorts at most HLM_LARGEST_LEAF vertices, whose other neighbours are eliminated after them. */
void hlm_order_leaf(const hlm_block_graph *graph, int32_t *vertices, int32_t count);

#endif
