/* The pieces of work that make the reduced matrix: first each view's own observations, and then,
 * for an explicit matrix, the pairs of observations that two views have of the same points.
 * With stripes, a view's own observations are listed as pairs too. */
#ifndef HLM_PLAN_SEGMENTS_H
#define HLM_PLAN_SEGMENTS_H

#include "base/pool.h"
#include "plan/views.h"

typedef struct {
    int32_t count, own_count, pair_count;
    hlm_segment *segments;
    hlm_observation_pair *pairs;
} hlm_segments;

/* The result does not depend on the pool. */
hlm_status hlm_segments_build(const hlm_views *views, bool with_pairs, hlm_pool *pool,
                              hlm_arena *arena, hlm_segments *segments, hlm_error *error);

#endif
