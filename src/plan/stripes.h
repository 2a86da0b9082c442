/* Conjugate gradients on a CPU are bound by memory. With the observations in the order of their
 * points, a product reads each once and in sequence. Threads take stripes of the points. */
#ifndef HLM_PLAN_STRIPES_H
#define HLM_PLAN_STRIPES_H

#include "plan/segments.h"

typedef struct {
    int32_t count;
    int32_t *first_point; /* per stripe, and one more */
} hlm_stripes;

/* False where views are so short that they would make too few stripes for the threads. */
bool hlm_stripes_pay(const hlm_views *views);

/* Numbers the observations as the tracks list them. The segments, which have no pairs yet, then
 * find each view's observations as pairs with themselves. The pool leaves no trace. */
hlm_status hlm_stripes_build(hlm_views *views, hlm_segments *segments, hlm_pool *pool,
                             hlm_arena *arena, hlm_stripes *stripes, hlm_error *error);

#endif
