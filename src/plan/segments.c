/* Each view lists its pairs with earlier observations, by itself, so views go to any thread. */
#include "plan/segments.h"

typedef struct {
    const hlm_views *views;
    hlm_segments *result;
    int32_t **counts, **partners;        /* per thread: by view, zero between tasks; those in use */
    int64_t *first_pair, *first_segment; /* per view; at first how many */
} builder;

static bool has_columns(const hlm_views *views, int32_t view) {
    return views->origins[view].columns > 0;
}

/* Counts the view's pairs by the other view, and lists those views. With `pairs`, the counts are
 * instead the places to put the pairs. */
static int32_t visit_pairs(const hlm_views *views, int32_t view, int32_t *counts, int32_t *partners,
                           hlm_observation_pair *pairs) {
    int32_t partner_count = 0;
    for (int32_t o = views->start[view]; o < views->start[view + 1]; o++) {
        const int32_t point = views->point_of[o];
        if (point >= views->free_points) continue;
        for (int32_t i = views->track_start[point]; i < views->track_start[point + 1]; i++) {
            const int32_t other = views->tracks[i];
            if (other >= o) continue;
            const int32_t other_view = views->view_of[other];
            if (!has_columns(views, other_view)) continue;
            if (pairs)
                pairs[counts[other_view]++] = (hlm_observation_pair){o, other};
            else if (counts[other_view]++ == 0)
                partners[partner_count++] = other_view;
        }
    }
    return partner_count;
}

static hlm_segment *cut_segments(hlm_segment whole, hlm_segment *next) {
    for (; whole.count > 0; whole.first += HLM_SEGMENT_LENGTH, whole.count -= HLM_SEGMENT_LENGTH)
        *next++ = (hlm_segment){whole.first, HLM_MIN(whole.count, HLM_SEGMENT_LENGTH), whole.view,
                                whole.other_view};
    return next;
}

/* Sizes the view's lists, or once there is room fills them. Later views have more, and go first. */
static void pair_task(void *context, int32_t index, int32_t thread) {
    const builder *b = context;
    const int32_t view = b->views->count - 1 - index;
    if (!has_columns(b->views, view)) return;
    int32_t *counts = b->counts[thread], *partners = b->partners[thread];
    const int32_t partner_count = visit_pairs(b->views, view, counts, partners, NULL);
    if (b->result->pairs) {
        hlm_segment *next = b->result->segments + b->first_segment[view];
        for (int32_t p = 0, first = (int32_t)b->first_pair[view]; p < partner_count; p++) {
            const int32_t count = counts[partners[p]];
            next = cut_segments((hlm_segment){first, count, view, partners[p]}, next);
            counts[partners[p]] = first;
            first += count;
        }
        visit_pairs(b->views, view, counts, partners, b->result->pairs);
    }
    for (int32_t p = 0; p < partner_count; p++) {
        if (!b->result->pairs) {
            b->first_pair[view] += counts[partners[p]];
            b->first_segment[view] += HLM_CEIL_DIV(counts[partners[p]], HLM_SEGMENT_LENGTH);
        }
        counts[partners[p]] = 0;
    }
}

static int64_t turn_into_starts(int64_t *counts, int32_t length, int64_t next) {
    for (int32_t i = 0; i < length; i++) {
        const int64_t count = counts[i];
        counts[i] = next;
        next += count;
    }
    return next;
}

static hlm_status build(builder *b, bool with_pairs, hlm_pool *pool, hlm_arena *arena,
                        hlm_error *error) {
    const hlm_views *views = b->views;
    hlm_segments *result = b->result;
    for (int32_t v = 0; v < views->count; v++)
        if (has_columns(views, v))
            result->own_count +=
                HLM_CEIL_DIV(views->start[v + 1] - views->start[v], HLM_SEGMENT_LENGTH);
    if (with_pairs) hlm_pool_run(pool, views->count, pair_task, b);
    const int64_t pairs = turn_into_starts(b->first_pair, views->count, 0);
    const int64_t count = turn_into_starts(b->first_segment, views->count, result->own_count);
    if (pairs > INT32_MAX / 2 || count > INT32_MAX / 32)
        return HLM_FAIL(error, HLM_OUT_OF_MEMORY,
                        "too many pairs of observations share a point for an explicit Schur "
                        "complement; use solver iterative-schur");
    result->count = (int32_t)count;
    result->pair_count = (int32_t)pairs;
    result->segments = HLM_NEW(arena, hlm_segment, count);
    result->pairs = HLM_NEW(arena, hlm_observation_pair, pairs);
    if (arena->failed) return HLM_FAIL_MEMORY(error);

    hlm_segment *next = result->segments;
    for (int32_t v = 0; v < views->count; v++)
        if (has_columns(views, v))
            next = cut_segments(
                (hlm_segment){views->start[v], views->start[v + 1] - views->start[v], v, v}, next);
    if (with_pairs) hlm_pool_run(pool, views->count, pair_task, b);
    return HLM_OK;
}

hlm_status hlm_segments_build(const hlm_views *views, bool with_pairs, hlm_pool *pool,
                              hlm_arena *arena, hlm_segments *segments, hlm_error *error) {
    const int32_t threads = hlm_pool_size(pool);
    hlm_arena scratch = {0};
    *segments = (hlm_segments){0};
    builder b = {views,
                 segments,
                 HLM_NEW(&scratch, int32_t *, threads),
                 HLM_NEW(&scratch, int32_t *, threads),
                 HLM_NEW_ZEROED(&scratch, int64_t, views->count),
                 HLM_NEW_ZEROED(&scratch, int64_t, views->count)};
    for (int32_t t = 0; t < threads && !scratch.failed; t++) {
        b.counts[t] = HLM_NEW_ZEROED(&scratch, int32_t, views->count);
        b.partners[t] = HLM_NEW(&scratch, int32_t, views->count);
    }
    const hlm_status status =
        scratch.failed ? HLM_FAIL_MEMORY(error) : build(&b, with_pairs, pool, arena, error);
    hlm_arena_release(&scratch);
    return status;
}
