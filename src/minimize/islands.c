#include "minimize/islands.h"

#include "problem/placement.h"
#include "problem/similarity.h"

static const hlm_factor_type TIES[] = {HLM_SE2_POSITION_PRIOR, HLM_SE3_POSITION_PRIOR,
                                       HLM_SE2_POINT, HLM_SE3_POINT, HLM_POINT_TO_POINT};

/* Islands that wait for others' landmarks are visited this often, forwards and backwards. */
enum { SWEEPS = 8 };

/* A point as an island has it, and where else it is. */
typedef struct tie {
    struct tie *next;
    double own[3], given[3], weight;
    int32_t landmark; /* or HLM_NONE where the measurement gives the point */
} tie;

typedef struct {
    tie *ties;
    bool is_settled;
    hlm_similarity *move; /* or NULL */
} island;

typedef struct {
    const hlm_problem *problem;
    double *state;
    island *islands; /* at their first variables */
    bool *is_known;  /* per landmark */
    hlm_point_pair *pairs;
    hlm_arena *scratch;
} archipelago;

static double *value_of(const archipelago *a, int32_t v) {
    return a->state + a->problem->variables[v].offset;
}

static void list_ties(const archipelago *a, const hlm_batch *batch, const int32_t *island_of) {
    const int32_t n = batch->residual_size;
    tie *ties = HLM_NEW_ZEROED(a->scratch, tie, batch->count);
    for (int64_t f = 0; f < batch->count && ties; f++) {
        const int32_t *ends = batch->variables + f * batch->arity;
        const double *z = hlm_measurement_of(batch, f);
        island *own = &a->islands[island_of[ends[0]]];
        tie *t = ties + f;
        t->next = own->ties, own->ties = t;
        t->weight = batch->information[f * HLM_TRIANGLE(n)];
        t->landmark = batch->arity == 2 ? ends[1] : HLM_NONE;
        if (batch->arity == 2) {
            hlm_place_second(batch->type, value_of(a, ends[0]), z, t->own);
        } else if (batch->type == HLM_POINT_TO_POINT) {
            hlm_quat_rotate(value_of(a, ends[0]) + 3, z, t->own);
            for (int32_t i = 0; i < n; i++)
                t->own[i] += value_of(a, ends[0])[i], t->given[i] = z[n + i];
        } else {
            memcpy(t->own, value_of(a, ends[0]), n * sizeof(double));
            memcpy(t->given, z, n * sizeof(double));
        }
    }
}

static hlm_point_pair pair_at(const void *pairs, int64_t i) {
    return ((const hlm_point_pair *)pairs)[i];
}

/* Returns the number of pairs, and in `distinct` how many of the first three points differ. */
static int64_t pair_up(const archipelago *a, const island *own, int32_t n, int32_t *distinct) {
    int64_t count = 0;
    int32_t seen[3];
    *distinct = 0;
    for (tie *t = own->ties; t; t = t->next) {
        const bool is_prior = t->landmark == HLM_NONE;
        if (!(t->weight > 0) || (!is_prior && !a->is_known[t->landmark])) continue;
        if (!is_prior) memcpy(t->given, value_of(a, t->landmark), n * sizeof(double));
        a->pairs[count++] = (hlm_point_pair){t->own, t->given, t->weight};
        bool is_new = *distinct < 3;
        for (int32_t i = 0; i < *distinct; i++) is_new &= is_prior || seen[i] != t->landmark;
        if (is_new) seen[(*distinct)++] = t->landmark;
    }
    return count;
}

static void fit(const archipelago *a, island *own, int32_t n, int64_t pairs) {
    hlm_correlation sums = hlm_correlate(pairs, pair_at, a->pairs);
    /* A plane must not be turned over. */
    for (int i = 0; i < 4 && n == 2; i++) sums.products[2][2] += fabs(sums.products[i / 2][i % 2]);
    own->move = HLM_NEW(a->scratch, hlm_similarity, 1);
    if (own->move) *own->move = hlm_fit_similarity(&sums, false);
}

static void settle(const archipelago *a, island *own, int32_t n) {
    own->is_settled = true;
    for (tie *t = own->ties; t; t = t->next) {
        if (t->landmark == HLM_NONE || a->is_known[t->landmark]) continue;
        if (own->move) hlm_move_point(own->move, t->own);
        memcpy(value_of(a, t->landmark), t->own, n * sizeof(double));
        a->is_known[t->landmark] = true;
    }
}

static void visit(const archipelago *a, int32_t v, bool can_wait) {
    island *own = &a->islands[v];
    if (!own->ties || own->is_settled) return;
    const int32_t n = hlm_position_size(a->problem->variables[v].manifold, 0);
    int32_t distinct = 0;
    const int64_t pairs = pair_up(a, own, n, &distinct);
    if (distinct < n && can_wait) return;
    if (pairs > 0) fit(a, own, n, pairs);
    settle(a, own, n);
}

static void move_pose(const hlm_similarity *move, hlm_manifold manifold, double *value) {
    double pose[7];
    hlm_pose_in_space(manifold, value, pose);
    hlm_move_pose(move, pose);
    if (manifold == HLM_SE2) pose[2] = hlm_wrap_angle(2 * atan2(pose[5], pose[6]));
    memcpy(value, pose, (manifold == HLM_SE2 ? 3 : 7) * sizeof *pose);
}

static void know_from_priors(const archipelago *a, const hlm_batch *priors) {
    for (int64_t f = 0; f < priors->count; f++) {
        const int32_t v = priors->variables[f];
        if (a->is_known[v]) continue;
        hlm_place_at_prior(priors->type, hlm_measurement_of(priors, f), value_of(a, v));
        a->is_known[v] = true;
    }
}

static void align(const archipelago *a, const hlm_laplacian *graph) {
    const hlm_variable *variables = a->problem->variables;
    const int32_t count = a->problem->variable_count;
    for (int32_t v = 0; v < count; v++) a->is_known[v] = variables[v].fixed;
    know_from_priors(a, &a->problem->batches[HLM_POINT2_PRIOR]);
    know_from_priors(a, &a->problem->batches[HLM_POINT3_PRIOR]);
    for (int32_t v = 0; v < count; v++)
        if (graph->nodes[v].is_tied)
            settle(a, &a->islands[v], hlm_position_size(variables[v].manifold, 0));
    for (int32_t sweep = 0; sweep <= SWEEPS; sweep++)
        for (int32_t i = 0; i < count; i++) visit(a, sweep % 2 ? count - 1 - i : i, sweep < SWEEPS);
    for (int32_t v = 0; v < count; v++) {
        const hlm_similarity *move = a->islands[graph->islands[v]].move;
        if (move) move_pose(move, variables[v].manifold, value_of(a, v));
    }
}

bool hlm_align_islands(const hlm_laplacian *graph, hlm_arena *scratch, double *state) {
    const hlm_problem *problem = graph->engine->problem;
    int64_t ties = 0;
    for (int32_t i = 0; i < HLM_COUNT_OF(TIES); i++) ties += problem->batches[TIES[i]].count;
    if (ties == 0) return true;
    const archipelago a = {problem,
                           state,
                           HLM_NEW_ZEROED(scratch, island, problem->variable_count),
                           HLM_NEW(scratch, bool, problem->variable_count),
                           HLM_NEW(scratch, hlm_point_pair, ties),
                           scratch};
    for (int32_t i = 0; i < HLM_COUNT_OF(TIES) && !scratch->failed; i++)
        list_ties(&a, &problem->batches[TIES[i]], graph->islands);
    if (!scratch->failed) align(&a, graph);
    return !scratch->failed;
}
