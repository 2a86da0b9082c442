/* Chooses the pivots for a matrix's values, on the host, and finds the pattern of its factors. */
#ifndef HLM_LU_PIVOTING_H
#define HLM_LU_PIVOTING_H

#include "lu/factors.h"

typedef struct {
    bool for_host;
    bool strict; /* always takes a column's largest entry, whatever that does to the fill */
    hlm_ordering ordering;
    const int32_t *given_order; /* of the columns, or NULL */
    double singular_below;      /* of the scaled matrix */
} hlm_pivot_rules;

typedef struct {
    int32_t singular_column; /* of A; unless that is HLM_NONE, there is no more */
    hlm_lu_pattern pattern;
    const char *ordering;
    double flops;
} hlm_pivots;

/* `a` is square, and has values. */
hlm_status hlm_choose_pivots(const hlm_csr *a, hlm_pivot_rules rules, const hlm_context *context,
                             hlm_arena *arena, hlm_pivots *pivots);

#endif
