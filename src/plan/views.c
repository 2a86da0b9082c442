#include "plan/views.h"

#include <inttypes.h>
#include <stdlib.h>

#include "plan/view_builder.h"

enum { IS_LAST = 1, IS_OTHER = 2 }; /* in some factor: a would-be point, or not */
enum { PIECE_LENGTH = 2048 };

typedef hlm_view_builder builder;

static bool can_observe(const hlm_batch *batch) {
    const hlm_factor_type type = batch->type;
    const hlm_space last = batch->spaces[batch->arity - 1];
    if (batch->program)
        return last.manifold == HLM_VECTOR && (last.value_size == 2 || last.value_size == 3) &&
               batch->residual_size <= 3 && batch->arity <= HLM_VIEW_SLOTS + 1 &&
               hlm_batch_steps(batch) - last.value_size <= HLM_MAX_VIEW_COLUMNS;
    return hlm_is_reprojection(type) || type == HLM_SE2_POINT || type == HLM_SE3_POINT ||
           type == HLM_POINT2_PRIOR || type == HLM_POINT3_PRIOR;
}

static bool is_like_a_camera(const hlm_batch *batch, uint8_t *roles) {
    if (!batch->program || batch->arity < 2 || batch->residual_size != 2 ||
        batch->spaces[batch->arity - 1].value_size != 3 || !can_observe(batch))
        return false;
    int64_t points = 0, firsts = 0;
    for (int64_t f = 0; f < batch->count; f++) {
        uint8_t *first = &roles[batch->variables[f * batch->arity]],
                *last = &roles[hlm_observed_variable(batch, f)];
        firsts += !(*first & IS_OTHER), points += !(*last & IS_LAST);
        *first |= IS_OTHER, *last |= IS_LAST;
    }
    return points > 4 * firsts;
}

bool hlm_has_camera_formula(const hlm_problem *problem) {
    bool found = false;
    for (int32_t b = HLM_BUILT_IN_TYPES; b < problem->batch_count && !found; b++) {
        if (!problem->batches[b].program) continue;
        uint8_t *roles = calloc((size_t)problem->variable_count + 1, sizeof *roles);
        found = roles && is_like_a_camera(&problem->batches[b], roles);
        free(roles);
    }
    return found;
}

/* A formula's last variable need not be a point just because it has three numbers. */
static void choose_observations(const builder *b) {
    const hlm_problem *problem = b->problem;
    bool *observes = b->result->observes, any_formula = false;
    for (int32_t index = 0; index < problem->batch_count; index++) {
        observes[index] = can_observe(&problem->batches[index]);
        any_formula |= observes[index] && problem->batches[index].program;
    }
    for (int32_t index = 0; index < problem->batch_count && any_formula; index++) {
        const hlm_batch *batch = &problem->batches[index];
        for (int64_t f = 0; f < batch->count; f++)
            for (int32_t s = 0; s < batch->arity - observes[index]; s++)
                b->roles[batch->variables[f * batch->arity + s]] = IS_OTHER;
    }
    for (int32_t index = 0; index < problem->batch_count; index++) {
        const hlm_batch *batch = &problem->batches[index];
        for (int64_t f = 0; f < batch->count && batch->program && observes[index]; f++)
            observes[index] = !b->roles[hlm_observed_variable(batch, f)];
    }
}

static hlm_view_origin origin_of(const builder *b, int32_t batch_index, int64_t factor) {
    const hlm_batch *batch = &b->problem->batches[batch_index];
    hlm_view_origin origin = {.batch = batch_index};
    for (int32_t s = 0; s < HLM_VIEW_SLOTS; s++)
        origin.variables[s] =
            s < batch->arity - 1 ? batch->variables[factor * batch->arity + s] : HLM_NONE;
    return origin;
}

/* The first of a factor's views, or HLM_NONE if they are new. */
static int32_t known_view(const builder *b, hlm_view_origin wanted) {
    int32_t v = b->first_view[wanted.variables[0] + 1];
    for (; v != HLM_NONE && b->origins; v = b->origins[v].next)
        if (b->origins[v].batch == wanted.batch &&
            b->origins[v].variables[1] == wanted.variables[1] &&
            b->origins[v].variables[2] == wanted.variables[2])
            break;
    return v;
}

/* The same, but new views are made. HLM_NONE if memory ran out. */
static int32_t find_view(builder *b, hlm_view_origin wanted) {
    const int32_t known = known_view(b, wanted);
    if (known != HLM_NONE) return known;
    const hlm_batch *batch = &b->problem->batches[wanted.batch];
    const int32_t view = b->result->count, parts = hlm_observations_per_factor(batch);
    if (!hlm_reserve(&b->origins, &b->origins_capacity, view + parts, sizeof wanted))
        return HLM_NONE;
    int32_t *first = &b->first_view[wanted.variables[0] + 1];
    wanted.next = *first;
    for (int32_t part = 0; part < parts; part++) b->origins[b->result->count++] = wanted;
    for (int32_t s = 0; s < batch->arity - 1; s++) {
        b->view_count[wanted.variables[s]] += parts;
        b->roles[wanted.variables[s]] |= IS_OTHER;
    }
    return *first = view;
}

static void look_up_piece(void *context, int32_t index, int32_t thread) {
    (void)thread;
    const builder *b = context;
    hlm_view_piece piece = b->pieces[b->first_piece + index];
    for (int32_t f = piece.first; f < piece.end; f++) {
        const int32_t point = hlm_observed_variable(&b->problem->batches[piece.batch], f);
        piece.least_point = HLM_MIN(piece.least_point, point);
        piece.most_point = HLM_MAX(piece.most_point, point);
        piece.view_of_factor[f] = known_view(b, origin_of(b, piece.batch, f));
        piece.has_new_views |= piece.view_of_factor[f] == HLM_NONE;
    }
    b->pieces[b->first_piece + index] = piece;
}

/* All threads look up ever more pieces, and one makes the views that are new, in their order. */
static bool find_views(builder *b) {
    while (b->first_piece < b->piece_count) {
        const int32_t count = HLM_MIN(b->first_piece + 1, b->piece_count - b->first_piece);
        hlm_pool_run(b->pool, count, look_up_piece, b);
        for (int32_t i = 0; i < count; i++) {
            const hlm_view_piece piece = b->pieces[b->first_piece++];
            for (int32_t f = piece.first; f < piece.end && piece.has_new_views; f++) {
                int32_t *view = &piece.view_of_factor[f];
                if (*view == HLM_NONE) *view = find_view(b, origin_of(b, piece.batch, f));
                if (*view == HLM_NONE) return false;
            }
        }
    }
    return true;
}

/* Also gives the variables of all other factors their role. */
static void cut_pieces(builder *b, hlm_arena *scratch) {
    const hlm_problem *problem = b->problem;
    b->pieces = HLM_NEW(scratch, hlm_view_piece,
                        b->result->observation_count / PIECE_LENGTH + problem->batch_count);
    for (int32_t index = 0; index < problem->batch_count && b->pieces; index++) {
        const hlm_batch *batch = &problem->batches[index];
        if (!b->result->observes[index]) {
            for (int64_t i = 0; i < (int64_t)batch->count * batch->arity; i++)
                b->roles[batch->variables[i]] |= IS_OTHER;
            continue;
        }
        int32_t *view_of_factor = HLM_NEW(scratch, int32_t, batch->count);
        if (!view_of_factor) return;
        hlm_pool_touch(b->pool, view_of_factor, (size_t)batch->count * sizeof *view_of_factor);
        for (int32_t f = 0; f < batch->count; f += PIECE_LENGTH)
            b->pieces[b->piece_count++] =
                (hlm_view_piece){.batch = index,
                                 .first = f,
                                 .end = HLM_MIN(f + PIECE_LENGTH, batch->count),
                                 .least_point = INT32_MAX,
                                 .view_of_factor = view_of_factor};
    }
}

static bool is_point(const builder *b, int32_t variable) {
    return b->track_length[variable] > 0;
}

static bool is_free(const builder *b, int32_t variable) {
    return variable != HLM_NONE && b->holds[variable] != HLM_HOLD_ALL;
}

/* The intrinsics that go into one block with this pose, or HLM_NONE. */
static int32_t private_intrinsics(const builder *b, int32_t pose) {
    if (b->partners)
        return is_free(b, pose) && is_free(b, b->partners[pose]) ? b->partners[pose] : HLM_NONE;
    if (!is_free(b, pose) || b->view_count[pose] != 1 || b->first_view[pose + 1] == HLM_NONE)
        return HLM_NONE;
    const int32_t intrinsics = b->origins[b->first_view[pose + 1]].variables[1];
    return is_free(b, intrinsics) && b->view_count[intrinsics] == 1 ? intrinsics : HLM_NONE;
}

static void sequence_variables(builder *b, int32_t *sequence) {
    hlm_views *result = b->result;
    const int32_t variables = b->problem->variable_count;
    int32_t count = 0, *taken = b->point_number; /* zeroed, and not yet in use */
    for (int32_t v = 0; v < variables; v++)
        if (private_intrinsics(b, v) != HLM_NONE) taken[private_intrinsics(b, v)] = 1;
    for (int32_t v = 0; v < variables; v++) {
        if (!is_free(b, v) || is_point(b, v) || taken[v]) continue;
        sequence[count++] = v;
        if (private_intrinsics(b, v) == HLM_NONE) continue;
        result->joins_previous[count] = true;
        sequence[count++] = private_intrinsics(b, v);
    }
    for (int32_t wanted = 1; wanted >= 0; wanted--) /* the free points, and then the held ones */
        for (int32_t v = 0; v < variables; v++) {
            if (!is_point(b, v) || is_free(b, v) != wanted) continue;
            result->point_value[result->point_count] = b->problem->variables[v].offset;
            result->track_start[2 + result->point_count] = b->track_length[v];
            b->point_number[v] = result->point_count++;
            if (!wanted) continue;
            result->free_points++;
            sequence[count++] = v;
        }
    hlm_open_buckets(result->track_start, result->point_count);
    result->sequence = (hlm_sequence){sequence, count, result->free_points};
}

static void describe_views(builder *b) {
    hlm_views *result = b->result;
    for (int32_t v = 0, part = 0; v < result->count; v++) {
        hlm_view_origin *origin = &result->origins[v];
        *origin = b->origins[v];
        const hlm_batch *batch = &b->problem->batches[origin->batch];
        hlm_view *view = &result->views[v];
        *view = (hlm_view){.type = batch->type, .first_residual = 2 * part};
        part = (part + 1) % hlm_observations_per_factor(batch);
        for (int32_t s = 0; s < HLM_VIEW_SLOTS; s++) {
            const int32_t variable = origin->variables[s];
            view->value[s] =
                variable == HLM_NONE ? HLM_NONE : b->problem->variables[variable].offset;
            view->column[s] = is_free(b, variable) ? origin->columns : HLM_NONE;
            if (is_free(b, variable)) origin->columns += hlm_space_steps(batch->spaces[s]);
        }
        result->columns = HLM_MAX(result->columns, HLM_ROUND_UP(origin->columns, 3));
    }
}

/* The views of one batch follow each other, and so do its observations. */
static void place_results(const builder *b) {
    hlm_views *result = b->result;
    for (int32_t first = 0, end = 0; first < result->count; first = end) {
        end = hlm_end_of_batch(result, first);
        const hlm_batch *batch = &b->problem->batches[result->origins[first].batch];
        if (!batch->program) continue;
        for (hlm_view *view = result->views + first; view < result->views + end; view++) {
            view->residual_size = (uint8_t)batch->residual_size;
            for (int32_t s = 0; s < batch->arity - 1; s++)
                view->steps[s] = (uint8_t)hlm_space_steps(batch->spaces[s]);
            view->steps[HLM_VIEW_SLOTS] = (uint8_t)batch->spaces[batch->arity - 1].value_size;
            view->first_observation = result->start[first];
            const int32_t *start = result->start + (view - result->views);
            view->first_own = start[0], view->own_count = start[1] - start[0];
            view->first_result = result->result_count;
        }
        result->result_count +=
            hlm_results_size(result->start[end] - result->start[first],
                             batch->residual_size * (1 + hlm_batch_steps(batch)));
    }
}

static hlm_status build(builder *b, hlm_arena *arena, hlm_arena *scratch, hlm_error *error) {
    const int32_t variables = b->problem->variable_count;
    hlm_views *result = b->result;
    choose_observations(b);
    int64_t observations = 0;
    for (int32_t index = 0; index < b->problem->batch_count; index++) {
        const hlm_batch *batch = &b->problem->batches[index];
        observations +=
            result->observes[index] * (int64_t)batch->count * hlm_observations_per_factor(batch);
    }
    if (observations > INT32_MAX / 2) return HLM_FAIL_TOO_LARGE(error, "the observations");
    result->observation_count = (int32_t)observations;
    cut_pieces(b, scratch);
    if (scratch->failed || !find_views(b)) return HLM_FAIL_MEMORY(error);
    hlm_measure_tracks(b);
    for (int32_t v = 0; v < variables; v++)
        if (is_point(b, v) && b->roles[v] == IS_OTHER && is_free(b, v))
            return HLM_FAIL(error, HLM_BAD_INPUT,
                            "a Schur solver cannot eliminate point %" PRIu64 ", which has a factor "
                            "other than observations and priors; use solver cholesky",
                            b->problem->variables[v].id);

    int32_t *sequence = HLM_NEW(arena, int32_t, variables);
    result->joins_previous = HLM_NEW_ZEROED(arena, bool, variables);
    result->views = HLM_NEW(arena, hlm_view, result->count);
    result->origins = HLM_NEW(arena, hlm_view_origin, result->count);
    result->start = HLM_NEW_ZEROED(arena, int32_t, result->count + 2);
    result->point_value = HLM_NEW(arena, int32_t, variables);
    result->track_start = HLM_NEW_ZEROED(arena, int32_t, variables + 2LL);
    int32_t **lists[] = {&result->factor_of, &result->view_of, &result->point_of, &result->tracks};
    for (int32_t i = 0; i < HLM_COUNT_OF(lists); i++)
        *lists[i] = HLM_NEW(arena, int32_t, result->observation_count);
    b->places = HLM_NEW_ZEROED(scratch, int32_t, ((int64_t)hlm_pool_size(b->pool) * result->count));
    if (arena->failed || scratch->failed) return HLM_FAIL_MEMORY(error);
    for (int32_t i = 0; i < HLM_COUNT_OF(lists); i++)
        hlm_pool_touch(b->pool, *lists[i], (size_t)observations * sizeof(int32_t));

    sequence_variables(b, sequence);
    describe_views(b);
    hlm_sort_observations(b);
    place_results(b);
    return HLM_OK;
}

hlm_status hlm_views_build(const hlm_problem *problem, const hlm_hold *holds,
                           const int32_t *partners, hlm_pool *pool, hlm_arena *arena,
                           hlm_views *views, hlm_error *error) {
    *views = (hlm_views){.observes = HLM_NEW(arena, bool, problem->batch_count)};
    hlm_arena scratch = {0};
    const int32_t variables = problem->variable_count;
    builder b = {.problem = problem,
                 .holds = holds,
                 .partners = partners,
                 .pool = pool,
                 .result = views,
                 .first_view = HLM_NEW_UNSET(&scratch, variables + 1),
                 .view_count = HLM_NEW_ZEROED(&scratch, int32_t, variables),
                 .track_length = HLM_NEW_ZEROED(&scratch, int32_t, variables),
                 .point_number = HLM_NEW_ZEROED(&scratch, int32_t, variables),
                 .roles = HLM_NEW_ZEROED(&scratch, uint8_t, variables)};
    const hlm_status status = scratch.failed || arena->failed ? HLM_FAIL_MEMORY(error)
                                                              : build(&b, arena, &scratch, error);
    free(b.origins);
    hlm_arena_release(&scratch);
    return status;
}
