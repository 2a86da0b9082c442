#include "plan/views.h"

#include <inttypes.h>
#include <stdlib.h>

enum { IS_POINT = 1, IS_OTHER = 2 };

typedef struct {
    const hlm_problem *problem;
    const hlm_hold *holds;
    const int32_t *partners;
    hlm_views *result;
    hlm_view_origin *origins; /* from malloc, while their number is not known */
    int64_t origins_capacity;
    /* Per variable, and the first also one more for views without a pose. */
    int32_t *first_view, *view_count, *track_length, *point_number;
    uint8_t *roles;
    int32_t *view_of_factor; /* over all batches of observations */
    int32_t stripes,
        *stripe_places; /* each thread sorts a stripe of every batch; per stripe and view */
    bool placing;
} builder;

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
                *last = &roles[batch->variables[(f + 1) * batch->arity - 1]];
        firsts += !(*first & IS_OTHER), points += !(*last & IS_POINT);
        *first |= IS_OTHER, *last |= IS_POINT;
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
            observes[index] = !b->roles[batch->variables[(f + 1) * batch->arity - 1]];
    }
}

static int32_t observations_per_factor(const hlm_batch *batch) {
    return HLM_CEIL_DIV(batch->residual_size, 2);
}

/* The first of the factor's views, which is made if it is new. HLM_NONE if memory ran out. */
static int32_t find_view(builder *b, int32_t batch_index, const int32_t *variables) {
    const hlm_batch *batch = &b->problem->batches[batch_index];
    hlm_view_origin wanted = {.batch = batch_index};
    for (int32_t s = 0; s < HLM_VIEW_SLOTS; s++)
        wanted.variables[s] = s < batch->arity - 1 ? variables[s] : HLM_NONE;
    int32_t *first = &b->first_view[wanted.variables[0] + 1];
    for (int32_t v = *first; v != HLM_NONE && b->origins; v = b->origins[v].next)
        if (b->origins[v].batch == batch_index &&
            b->origins[v].variables[1] == wanted.variables[1] &&
            b->origins[v].variables[2] == wanted.variables[2])
            return v;

    const int32_t view = b->result->count, parts = observations_per_factor(batch);
    if (!hlm_reserve(&b->origins, &b->origins_capacity, view + parts, sizeof wanted))
        return HLM_NONE;
    wanted.next = *first;
    for (int32_t part = 0; part < parts; part++) b->origins[b->result->count++] = wanted;
    for (int32_t s = 0; s < batch->arity - 1; s++) {
        b->view_count[variables[s]] += parts;
        b->roles[variables[s]] |= IS_OTHER;
    }
    return *first = view;
}

static bool find_views(builder *b) {
    int32_t *next = b->view_of_factor;
    for (int32_t index = 0; index < b->problem->batch_count; index++) {
        const hlm_batch *batch = &b->problem->batches[index];
        const int32_t arity = batch->arity, *variables = batch->variables;
        const int32_t parts = observations_per_factor(batch);
        for (int32_t f = 0; f < batch->count; f++, variables += arity) {
            if (!b->result->observes[index]) {
                for (int32_t s = 0; s < arity; s++) b->roles[variables[s]] |= IS_OTHER;
                continue;
            }
            b->roles[variables[arity - 1]] |= IS_POINT;
            b->track_length[variables[arity - 1]] += parts;
            if ((*next++ = find_view(b, index, variables)) == HLM_NONE) return false;
        }
    }
    return true;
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
        if (!is_free(b, v) || b->roles[v] & IS_POINT || taken[v]) continue;
        sequence[count++] = v;
        if (private_intrinsics(b, v) == HLM_NONE) continue;
        result->joins_previous[count] = true;
        sequence[count++] = private_intrinsics(b, v);
    }
    for (int32_t wanted = 1; wanted >= 0; wanted--) /* the free points, and then the held ones */
        for (int32_t v = 0; v < variables; v++) {
            if (!(b->roles[v] & IS_POINT) || is_free(b, v) != wanted) continue;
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
        part = (part + 1) % observations_per_factor(batch);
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

/* Counts a stripe's observations of each view, or once those have become places, puts them there.
 * The place of a factor's first observation then replaces its view. */
static void sort_stripe(void *context, int32_t stripe, int32_t thread) {
    (void)thread;
    const builder *b = context;
    hlm_views *result = b->result;
    int32_t *next = b->stripe_places + (int64_t)stripe * result->count,
            *of_factor = b->view_of_factor;
    for (int32_t index = 0; index < b->problem->batch_count; index++) {
        const hlm_batch *batch = &b->problem->batches[index];
        if (!result->observes[index]) continue;
        const int32_t parts = observations_per_factor(batch);
        const int64_t count = batch->count, end = count * (stripe + 1) / b->stripes;
        for (int64_t f = count * stripe / b->stripes; f < end; f++)
            for (int32_t first = of_factor[f], view = first + parts - 1; view >= first; view--) {
                const int32_t o = next[view]++;
                if (!b->placing) continue;
                result->factor_of[o] = (int32_t)f;
                result->point_of[o] = b->point_number[batch->variables[(f + 1) * batch->arity - 1]];
                of_factor[f] = o;
            }
        of_factor += count;
    }
}

static void label_view(void *context, int32_t view, int32_t thread) {
    (void)thread;
    hlm_views *result = context;
    for (int32_t o = result->start[view]; o < result->start[view + 1]; o++)
        result->view_of[o] = view;
}

/* In the order of the factors, which is usually that of the points too. */
static void list_tracks(const builder *b) {
    hlm_views *result = b->result;
    const int32_t *place = b->view_of_factor;
    for (int32_t index = 0; index < b->problem->batch_count; index++) {
        const hlm_batch *batch = &b->problem->batches[index];
        for (int64_t f = 0; result->observes[index] && f < batch->count; f++, place++) {
            const int32_t point = b->point_number[batch->variables[(f + 1) * batch->arity - 1]];
            int32_t *end = &result->track_start[point + 1];
            result->tracks[(*end)++] = *place;
            if (observations_per_factor(batch) == 1) continue;
            const int32_t *start = result->start + result->view_of[*place];
            result->tracks[(*end)++] =
                *place + start[1] - start[0]; /* the same place in the next view */
        }
    }
}

/* A stable counting sort, so the number of stripes leaves no trace. */
static void sort_observations(builder *b, hlm_pool *pool) {
    hlm_views *result = b->result;
    hlm_pool_run(pool, b->stripes, sort_stripe, b);
    for (int32_t v = 0, next = 0; v < result->count; result->start[++v] = next)
        for (int64_t stripe = 0; stripe < b->stripes; stripe++) {
            int32_t *place = &b->stripe_places[stripe * result->count + v];
            next += *place;
            *place = next - *place;
        }
    b->placing = true;
    hlm_pool_run(pool, b->stripes, sort_stripe, b);
    hlm_pool_run(pool, result->count, label_view, result);
    list_tracks(b);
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

static hlm_status build(builder *b, hlm_pool *pool, hlm_arena *arena, hlm_arena *scratch,
                        hlm_error *error) {
    const int32_t variables = b->problem->variable_count;
    hlm_views *result = b->result;
    choose_observations(b);
    int64_t observations = 0;
    for (int32_t index = 0; index < b->problem->batch_count; index++) {
        const hlm_batch *batch = &b->problem->batches[index];
        observations +=
            result->observes[index] * (int64_t)batch->count * observations_per_factor(batch);
    }
    if (observations > INT32_MAX / 2) return HLM_FAIL_TOO_LARGE(error, "the observations");
    result->observation_count = (int32_t)observations;
    b->view_of_factor = HLM_NEW(scratch, int32_t, observations);
    if (scratch->failed || !find_views(b)) return HLM_FAIL_MEMORY(error);
    for (int32_t v = 0; v < variables; v++)
        if (b->roles[v] == (IS_POINT | IS_OTHER) && is_free(b, v))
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
    b->stripes = hlm_pool_size(pool);
    b->stripe_places = HLM_NEW_ZEROED(scratch, int32_t, ((int64_t)b->stripes * result->count));
    if (arena->failed || scratch->failed) return HLM_FAIL_MEMORY(error);

    sequence_variables(b, sequence);
    describe_views(b);
    sort_observations(b, pool);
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
                 .result = views,
                 .first_view = HLM_NEW_UNSET(&scratch, variables + 1),
                 .view_count = HLM_NEW_ZEROED(&scratch, int32_t, variables),
                 .track_length = HLM_NEW_ZEROED(&scratch, int32_t, variables),
                 .point_number = HLM_NEW_ZEROED(&scratch, int32_t, variables),
                 .roles = HLM_NEW_ZEROED(&scratch, uint8_t, variables)};
    const hlm_status status = scratch.failed || arena->failed
                                  ? HLM_FAIL_MEMORY(error)
                                  : build(&b, pool, arena, &scratch, error);
    free(b.origins);
    hlm_arena_release(&scratch);
    return status;
}
