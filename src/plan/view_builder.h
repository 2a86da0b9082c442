/* What the two halves of hlm_views_build share: views.c finds the views and points, and
 * view_sorting.c sorts the observations into them. */
#ifndef HLM_PLAN_VIEW_BUILDER_H
#define HLM_PLAN_VIEW_BUILDER_H

#include "plan/views.h"

/* Consecutive factors of a batch of observations. */
typedef struct {
    int32_t batch, first, end;
    int32_t least_point, most_point; /* of their last variables */
    bool has_new_views;
    int32_t *view_of_factor; /* the batch's */
} hlm_view_piece;

typedef struct {
    const hlm_problem *problem;
    const hlm_hold *holds;
    const int32_t *partners;
    hlm_pool *pool;
    hlm_views *result;
    hlm_view_origin *origins; /* from malloc, while their number is not known */
    int64_t origins_capacity;
    /* Per variable, and the first also one more for views without a pose. */
    int32_t *first_view, *view_count, *track_length, *point_number;
    uint8_t *roles;
    hlm_view_piece *pieces;
    int32_t piece_count, first_piece; /* the latter is the next to be looked up */
    int32_t *places;                  /* per thread and view */
    bool placing;                     /* a sort counts first, and then places */
} hlm_view_builder;

static inline int32_t hlm_observations_per_factor(const hlm_batch *batch) {
    return HLM_CEIL_DIV(batch->residual_size, 2);
}

static inline int32_t hlm_observed_variable(const hlm_batch *batch, int64_t factor) {
    return batch->variables[(factor + 1) * batch->arity - 1];
}

void hlm_measure_tracks(hlm_view_builder *b);
/* Needs the points' numbers and the tracks' open buckets. */
void hlm_sort_observations(hlm_view_builder *b);

#endif
