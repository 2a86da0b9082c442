#include "plan/stripes.h"

enum { LEAST_MEAN_STRIPE = 1024, LEAST_MEAN_VIEW = 64 }; /* in observations */

typedef struct {
    const hlm_stripes *stripes;
    const int32_t *old_factor_of, *old_view_of;
    hlm_views *views;
    hlm_observation_pair *pairs;
} renumbering;

bool hlm_stripes_pay(const hlm_views *views) {
    return views->observation_count > (int64_t)LEAST_MEAN_VIEW * views->count;
}

/* Every stripe has sums for every view. By the root, longer views give both more stripes and
 * fewer sums to an observation. */
static int32_t count_stripes(const hlm_views *views) {
    const double observations = views->observation_count;
    return 1 +
           (int32_t)fmin(observations / LEAST_MEAN_STRIPE, 2 * sqrt(observations / views->count));
}

/* Later stripes are shorter, so that the threads end together. */
static void cut_stripes(const hlm_views *views, hlm_stripes *stripes) {
    int32_t point = 0;
    for (int32_t stripe = 0; stripe <= stripes->count; stripe++) {
        const double left = 1 - (double)stripe / stripes->count;
        while (views->track_start[point] < (1 - left * left) * views->observation_count) point++;
        stripes->first_point[stripe] = point;
    }
}

static void renumber_stripe(void *context, int32_t stripe, int32_t thread) {
    (void)thread;
    const renumbering *r = context;
    hlm_views *views = r->views;
    const int32_t *first_point = r->stripes->first_point + stripe;
    for (int32_t point = first_point[0]; point < first_point[1]; point++)
        for (int32_t o = views->track_start[point]; o < views->track_start[point + 1]; o++) {
            const int32_t old = views->tracks[o];
            views->factor_of[o] = r->old_factor_of[old];
            views->view_of[o] = r->old_view_of[old];
            views->point_of[o] = point;
            views->tracks[o] = o;
            r->pairs[old] = (hlm_observation_pair){o, o};
        }
}

hlm_status hlm_stripes_build(hlm_views *views, hlm_segments *segments, hlm_pool *pool,
                             hlm_arena *arena, hlm_stripes *stripes, hlm_error *error) {
    const int32_t observations = views->observation_count;
    stripes->count = count_stripes(views);
    stripes->first_point = HLM_NEW(arena, int32_t, stripes->count + 1);
    segments->pair_count = observations;
    segments->pairs = HLM_NEW(arena, hlm_observation_pair, observations);
    renumbering r = {stripes, views->factor_of, views->view_of, views, segments->pairs};
    views->factor_of = HLM_NEW(arena, int32_t, observations);
    views->view_of = HLM_NEW(arena, int32_t, observations);
    if (arena->failed) return HLM_FAIL_MEMORY(error);
    hlm_pool_touch(pool, segments->pairs, (size_t)observations * sizeof *segments->pairs);
    cut_stripes(views, stripes);
    hlm_pool_run(pool, stripes->count, renumber_stripe, &r);
    return HLM_OK;
}
