/* An order of elimination for a matrix whose pivots are meant to be its matched entries. */
#ifndef HLM_LU_ORDER_H
#define HLM_LU_ORDER_H

#include "plan/orderings.h"

/* `columns` is the matrix by columns, and `match` has each column's row. `order` gets the columns
 * in a postorder of their elimination tree, and `name` the ordering that gave them. */
hlm_status hlm_order_matched(const hlm_csr *columns, const int32_t *match, hlm_ordering ordering,
                             bool for_host, hlm_pool *pool, hlm_arena *arena, const int32_t **order,
                             const char **name, hlm_error *error);

#endif
