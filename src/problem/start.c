/* Poses are placed breadth first along between factors, from those that keep their values. Poses
 * that this does not reach form islands, each of which grows from its best-known pose. Landmarks
 * come last, each from its first observation. */
#include "problem/start.h"

#include "base/arena.h"
#include "problem/placement.h"

/* Where the number in the state came from, from the worst start for an island to the best. */
typedef enum {
    FROM_NOTHING,
    FROM_POSITION_PRIOR,
    FROM_POSE_PRIOR,
    FROM_VALUE,
    FROM_SCALE_PRIOR,
    PLACED
} origin;

typedef struct {
    const hlm_problem *problem;
    bool prefer_odometry;
    const double *oriented; /* or NULL */
    double *state;
    uint8_t *origins;
    bool *visited; /* by the search for an island's root */
    /* Per pose, its between factors: the entries of the batch's `variables` that name the other
     * pose. So a link is twice the factor, plus 1 if the factor points away from this pose. */
    int64_t *link_start;
    int32_t *links;
    int32_t *queue, head, tail;
} walk;

bool hlm_has_all_values(const hlm_problem *problem) {
    for (int32_t v = 0; v < problem->variable_count; v++)
        if (!problem->variables[v].has_value) return false;
    return true;
}

static double *value_of(const walk *w, int32_t v) {
    return w->state + w->problem->variables[v].offset;
}

static const hlm_batch *edges_of(const walk *w, int32_t pose) {
    return &w->problem->batches[hlm_between_type(w->problem->variables[pose].manifold)];
}

static void list_links(walk *w, hlm_arena *arena) {
    const int32_t count = w->problem->variable_count;
    int64_t *start = w->link_start = HLM_NEW_ZEROED(arena, int64_t, count + 1);
    if (arena->failed) return;
    for (hlm_manifold manifold = HLM_SE2; manifold < HLM_MANIFOLDS; manifold++) {
        const hlm_batch *edges = &w->problem->batches[hlm_between_type(manifold)];
        for (int32_t end = 0; end < 2 * edges->count; end++) start[edges->variables[end]]++;
    }
    for (int32_t v = 0; v < count; v++) start[v + 1] += start[v];
    w->links = HLM_NEW(arena, int32_t, start[count]);
    if (arena->failed) return;
    for (hlm_manifold manifold = HLM_SE2; manifold < HLM_MANIFOLDS; manifold++) {
        const hlm_batch *edges = &w->problem->batches[hlm_between_type(manifold)];
        for (int32_t end = 2 * edges->count - 1; end >= 0; end--)
            w->links[--start[edges->variables[end]]] = end ^ 1;
    }
}

static void take_orientation(const walk *w, const hlm_variable *pose) {
    const int32_t at = pose->offset + hlm_position_size(pose->manifold, pose->value_size);
    const int32_t count = hlm_quaternion_at(pose->manifold) == HLM_NONE ? 1 : 4;
    if (pose->manifold != HLM_SO2 && !isnan(w->oriented[at]))
        memcpy(w->state + at, w->oriented + at, count * sizeof(double));
}

static void mark_placed(walk *w, int32_t v) {
    w->origins[v] = PLACED;
    if (!hlm_variable_is_pose(&w->problem->variables[v])) return;
    if (w->oriented) take_orientation(w, &w->problem->variables[v]);
    w->queue[w->tail++] = v;
}

static void follow_link(walk *w, const hlm_batch *edges, int32_t from, int32_t link) {
    const int32_t to = edges->variables[link];
    const double *measurement = hlm_measurement_of(edges, link / 2);
    if (link % 2)
        hlm_place_second(edges->type, value_of(w, from), measurement, value_of(w, to));
    else
        hlm_place_first(edges->type, value_of(w, from), measurement, value_of(w, to));
    mark_placed(w, to);
}

/* Follows edges for as long as each leads to an unplaced pose whose id is `step` further on. */
static void chain_odometry(walk *w, int32_t pose, int step) {
    const hlm_variable *variables = w->problem->variables;
    const hlm_batch *edges = edges_of(w, pose);
    for (int64_t i = w->link_start[pose]; i < w->link_start[pose + 1];) {
        const int32_t link = w->links[i++], next = edges->variables[link];
        if (w->origins[next] == PLACED || variables[next].id != variables[pose].id + (uint64_t)step)
            continue;
        follow_link(w, edges, pose, link);
        pose = next;
        i = w->link_start[pose];
    }
}

/* From the poses that the queue holds from position `first` on. */
static void chain_odometry_both_ways(walk *w, int32_t first) {
    const int32_t last = w->tail;
    if (!w->prefer_odometry) return;
    for (int32_t i = first; i < last; i++) chain_odometry(w, w->queue[i], 1);
    for (int32_t i = first; i < last; i++) chain_odometry(w, w->queue[i], -1);
}

static void spread(walk *w) {
    chain_odometry_both_ways(w, w->head);
    while (w->head < w->tail) {
        const int32_t pose = w->queue[w->head++];
        const hlm_batch *edges = edges_of(w, pose);
        for (int64_t i = w->link_start[pose]; i < w->link_start[pose + 1]; i++) {
            if (w->origins[edges->variables[w->links[i]]] == PLACED) continue;
            follow_link(w, edges, pose, w->links[i]);
            chain_odometry_both_ways(w, w->tail - 1);
        }
    }
}

/* The best-known pose of an island, and of those the one with the lowest id. */
static int32_t find_root(walk *w, int32_t pose) {
    const hlm_variable *variables = w->problem->variables;
    const hlm_batch *edges = edges_of(w, pose);
    int32_t *island = w->queue + w->tail, size = 0, root = pose;
    w->visited[island[size++] = pose] = true;
    for (int32_t at = 0; at < size; at++) {
        const int32_t v = island[at];
        if (w->origins[v] == w->origins[root] ? variables[v].id < variables[root].id
                                              : w->origins[v] > w->origins[root])
            root = v;
        for (int64_t i = w->link_start[v]; i < w->link_start[v + 1]; i++) {
            const int32_t next = edges->variables[w->links[i]];
            if (!w->visited[next]) w->visited[island[size++] = next] = true;
        }
    }
    return root;
}

static void apply_priors(walk *w, const hlm_batch *priors) {
    const bool whole_pose = priors->type == hlm_prior_type(priors->spaces[0].manifold);
    origin offered = whole_pose ? FROM_POSE_PRIOR : FROM_POSITION_PRIOR;
    /* A chordal start has no scales but the tree's. */
    if (w->oriented && priors->spaces[0].manifold == HLM_SIM3) offered = FROM_SCALE_PRIOR;
    for (int32_t f = 0; f < priors->count; f++) {
        const int32_t v = priors->variables[f];
        if (w->origins[v] >= offered) continue;
        hlm_place_at_prior(priors->type, hlm_measurement_of(priors, f), value_of(w, v));
        w->origins[v] = (uint8_t)offered;
    }
}

static void place_landmarks(walk *w, const hlm_batch *observations) {
    for (int32_t f = 0; f < observations->count; f++) {
        const int32_t *ends = observations->variables + 2 * (int64_t)f;
        if (w->origins[ends[1]] == PLACED) continue;
        hlm_place_second(observations->type, value_of(w, ends[0]),
                         hlm_measurement_of(observations, f), value_of(w, ends[1]));
        mark_placed(w, ends[1]);
    }
}

static void place_all(walk *w, bool keep_all_values) {
    const hlm_problem *problem = w->problem;
    for (int32_t v = 0; v < problem->variable_count; v++) {
        const hlm_variable *variable = &problem->variables[v];
        w->origins[v] = variable->has_value ? FROM_VALUE : FROM_NOTHING;
        if (variable->has_value && (keep_all_values || variable->fixed)) mark_placed(w, v);
    }
    for (hlm_factor_type type = 0; type < HLM_BUILT_IN_TYPES; type++)
        if (problem->batches[type].arity == 1 && !hlm_is_registration(type))
            apply_priors(w, &problem->batches[type]);
    spread(w);
    for (int32_t v = 0; v < problem->variable_count; v++) {
        if (w->origins[v] == PLACED || !hlm_variable_is_pose(&problem->variables[v])) continue;
        mark_placed(w, find_root(w, v));
        spread(w);
    }
    place_landmarks(w, &problem->batches[HLM_SE2_POINT]);
    place_landmarks(w, &problem->batches[HLM_SE3_POINT]);
}

void hlm_restore_fixed_components(const hlm_problem *problem, double *state) {
    for (int32_t v = 0; v < problem->variable_count && problem->fixed_numbers; v++) {
        const hlm_variable *variable = &problem->variables[v];
        for (int32_t i = 0; i < variable->value_size && variable->has_value; i++)
            if (hlm_is_fixed_number(problem, variable, i))
                state[variable->offset + i] = problem->values[variable->offset + i];
    }
}

static hlm_status start(const hlm_problem *problem, bool from_file, const double *oriented,
                        double *state, hlm_error *error) {
    const int32_t count = problem->variable_count;
    if (count == 0) return HLM_OK;
    memcpy(state, problem->values, (size_t)problem->value_count * sizeof *state);
    for (int32_t v = 0; v < count; v++)
        hlm_normalise(problem->variables[v].manifold, state + problem->variables[v].offset);
    if (from_file && hlm_has_all_values(problem)) return HLM_OK;

    hlm_arena arena = {0};
    walk w = {
        .problem = problem, .prefer_odometry = from_file, .oriented = oriented, .state = state};
    w.origins = HLM_NEW(&arena, uint8_t, count);
    w.visited = HLM_NEW_ZEROED(&arena, bool, count);
    w.queue = HLM_NEW(&arena, int32_t, count);
    list_links(&w, &arena);
    const bool failed = arena.failed;
    if (!failed) place_all(&w, from_file);
    hlm_restore_fixed_components(problem, state);
    hlm_arena_release(&arena);
    return failed ? HLM_FAIL_MEMORY(error) : HLM_OK;
}

hlm_status hlm_start(const hlm_problem *problem, hlm_init init, double *state, hlm_error *error) {
    return start(problem, init != HLM_INIT_TREE, NULL, state, error);
}

hlm_status hlm_start_oriented(const hlm_problem *problem, const double *oriented, double *state,
                              hlm_error *error) {
    return start(problem, false, oriented, state, error);
}
