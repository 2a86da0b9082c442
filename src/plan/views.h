/* Sorts a problem's observations into views and tracks. math/schur_data.h has the terms. */
#ifndef HLM_PLAN_VIEWS_H
#define HLM_PLAN_VIEWS_H

#include "base/pool.h"
#include "math/schur_data.h"
#include "plan/layout.h"

/* What only the host needs of a view. */
typedef struct {
    int32_t batch;
    int32_t variables[HLM_VIEW_SLOTS]; /* HLM_NONE where absent */
    int32_t columns;
    int32_t next; /* with the same pose */
} hlm_view_origin;

typedef struct {
    bool *observes; /* per batch: whether its factors are observations of their last variable */
    int64_t result_count; /* of the formulas among those */
    int32_t count, columns;
    hlm_view *views;
    hlm_view_origin *origins;
    int32_t *start; /* per view, and one more: its first observation, or with stripes its pair */

    int32_t observation_count;
    int32_t *factor_of, *view_of, *point_of;

    int32_t point_count, free_points;
    int32_t *point_value, *track_start, *tracks;

    /* Intrinsics that one view has to itself follow its pose, and form one block with it. */
    hlm_sequence sequence;
    bool *joins_previous; /* per entry of the sequence before the points */
} hlm_views;

/* The view after the last of those that have the batch of `view`. */
static inline int32_t hlm_end_of_batch(const hlm_views *views, int32_t view) {
    int32_t end = view;
    while (end < views->count && views->origins[end].batch == views->origins[view].batch) end++;
    return end;
}

/* Whether a formula looks like a camera's: two residuals, many points, and few other variables. */
bool hlm_has_camera_formula(const hlm_problem *problem);

/* HLM_BAD_INPUT if some point also has another role, and so cannot be eliminated by itself.
 * `partners` is NULL, or says for each pose which intrinsics it has to itself. */
hlm_status hlm_views_build(const hlm_problem *problem, const hlm_hold *holds,
                           const int32_t *partners, hlm_pool *pool, hlm_arena *arena,
                           hlm_views *views, hlm_error *error);

#endif
