/* Two stable counting sorts, by view and by point, so the number of threads leaves no trace. */
#include "plan/view_builder.h"

/* Counts the observations of each view in a share of the pieces, or once those have become places,
 * puts them there. The place of a factor's first observation then replaces its view. */
static void sort_share(void *context, int32_t share, int32_t thread) {
    (void)thread;
    const hlm_view_builder *b = context;
    hlm_views *result = b->result;
    const int64_t pieces = b->piece_count, shares = hlm_pool_size(b->pool);
    int32_t *next = b->places + (int64_t)share * result->count;
    for (int64_t p = pieces * share / shares; p < pieces * (share + 1) / shares; p++) {
        const hlm_view_piece piece = b->pieces[p];
        const hlm_batch *batch = &b->problem->batches[piece.batch];
        const int32_t parts = hlm_observations_per_factor(batch);
        for (int32_t f = piece.first; f < piece.end; f++)
            for (int32_t first = piece.view_of_factor[f], view = first + parts - 1; view >= first;
                 view--) {
                const int32_t o = next[view]++;
                if (!b->placing) continue;
                result->factor_of[o] = f;
                result->point_of[o] = b->point_number[hlm_observed_variable(batch, f)];
                piece.view_of_factor[f] = o;
            }
    }
}

static void label_view(void *context, int32_t view, int32_t thread) {
    (void)thread;
    hlm_views *result = context;
    for (int32_t o = result->start[view]; o < result->start[view + 1]; o++)
        result->view_of[o] = view;
}

static void extend_track(hlm_views *result, int32_t point, int32_t o, int32_t parts) {
    int32_t *end = &result->track_start[point + 1];
    result->tracks[(*end)++] = o;
    if (parts == 1) return;
    const int32_t *start = result->start + result->view_of[o];
    result->tracks[(*end)++] = o + start[1] - start[0]; /* the same place in the next view */
}

/* Measures or lists the tracks of a share of the variables. Factors usually come in the order of
 * their points, and then a share has few pieces to read. */
static void track_share(void *context, int32_t share, int32_t thread) {
    (void)thread;
    const hlm_view_builder *b = context;
    const int64_t variables = b->problem->variable_count, shares = hlm_pool_size(b->pool);
    const int64_t low = variables * share / shares, high = variables * (share + 1) / shares;
    for (int32_t p = 0; p < b->piece_count; p++) {
        const hlm_view_piece piece = b->pieces[p];
        if (piece.most_point < low || piece.least_point >= high) continue;
        const hlm_batch *batch = &b->problem->batches[piece.batch];
        const int32_t parts = hlm_observations_per_factor(batch);
        for (int32_t f = piece.first; f < piece.end; f++) {
            const int32_t variable = hlm_observed_variable(batch, f);
            if (variable < low || variable >= high) continue;
            if (b->placing)
                extend_track(b->result, b->point_number[variable], piece.view_of_factor[f], parts);
            else
                b->track_length[variable] += parts;
        }
    }
}

void hlm_measure_tracks(hlm_view_builder *b) {
    hlm_pool_run(b->pool, hlm_pool_size(b->pool), track_share, b);
}

void hlm_sort_observations(hlm_view_builder *b) {
    hlm_views *result = b->result;
    const int32_t shares = hlm_pool_size(b->pool);
    hlm_pool_run(b->pool, shares, sort_share, b);
    for (int32_t v = 0, next = 0; v < result->count; result->start[++v] = next)
        for (int64_t share = 0; share < shares; share++) {
            int32_t *place = &b->places[share * result->count + v];
            next += *place;
            *place = next - *place;
        }
    b->placing = true;
    hlm_pool_run(b->pool, shares, sort_share, b);
    hlm_pool_run(b->pool, result->count, label_view, result);
    hlm_pool_run(b->pool, shares, track_share, b);
}
