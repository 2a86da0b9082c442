/* All that a Cholesky factorization needs to know of a pattern. */
#ifndef HLM_PLAN_ANALYSIS_H
#define HLM_PLAN_ANALYSIS_H

#include "base/options.h"
#include "base/pool.h"
#include "plan/panels.h"
#include "plan/simplicial.h"
#include "plan/tiles.h"

typedef struct {
    const char *ordering;
    int64_t nonzeros; /* of the factor, and its flops, both without the zeros of merging */
    double flops;
    hlm_elimination elimination; /* empty unless it was asked for */
    hlm_supernodes supernodes;
    hlm_panels panels; /* one of these two, by the style */
    hlm_tiles tiles;
    hlm_simplicial simplicial; /* if it has a size, in place of all three */
} hlm_analysis;

typedef struct {
    hlm_ordering ordering;
    const int32_t *given; /* the block columns in the caller's order, or NULL */
    bool dense;           /* as if no block were zero */
    bool for_qr;          /* which is to fill the factor, and pays for fronts in its own way */
    bool may_be_simplicial;
    const int32_t *source; /* for that schedule */
    bool keeps_elimination;
} hlm_order_choice;

/* The result does not depend on the pool. */
hlm_status hlm_analyse(const hlm_pattern *pattern, hlm_factor_style style, hlm_order_choice choice,
                       hlm_pool *pool, hlm_arena *arena, hlm_analysis *analysis, hlm_error *error);

#endif
