#include "report/selection.h"

#include <math.h>
#include <stdlib.h>

#include "problem/closures.h"
#include "problem/reprojections.h"

enum { MOST_VERTICES = 100000, MOST_CAMERAS = 5000 };

/* Edges bring their ends along, so where vertices are thinned those take up part of the room. */
static const int32_t EDGE_ROOM[][HLM_EDGE_LISTS] = {
    {70000, 15000, 15000, 10}, {15000, 5000, 5000, 10}, {1000, 1000, 1000, 10}};
enum { WHOLE_GRAPH, THINNED_GRAPH, BUNDLE };

typedef enum { UNPLACED, POSE, POINT } role;

typedef struct {
    const hlm_subject *subject;
    hlm_selection *selection;
    uint8_t *roles;     /* per variable */
    int32_t *rank;      /* per variable, as in closures.h */
    int32_t *by_rank;   /* the reverse */
    bool *has_odometry; /* per rank: from the one before */
    bool *is_kept;      /* per variable */
} selector;

static int32_t position_size(const hlm_variable *variable) {
    switch (variable->manifold) {
    case HLM_SE2: return 2;
    case HLM_SE3:
    case HLM_SIM3: return 3;
    case HLM_VECTOR:
        return variable->value_size == 2 || variable->value_size == 3 ? variable->value_size : 0;
    default: return 0;
    }
}

static void give_role(const selector *s, int32_t v, role given) {
    const int32_t size = position_size(&s->subject->problem->variables[v]);
    if (size == 0 || s->roles[v] != UNPLACED) return;
    s->roles[v] = given;
    s->selection->dimension = HLM_MAX(s->selection->dimension, size);
    ++*(given == POSE ? &s->selection->all_poses : &s->selection->all_points);
}

/* A bundle's other poses are those on rigs, or those of images that were never placed. A vector is
 * a point if it ends a factor among poses, which tells it from intrinsics and a fit's parameters.
 */
static void find_roles(const selector *s) {
    const hlm_problem *problem = s->subject->problem;
    const hlm_batch *end = problem->batches + problem->batch_count;
    for (int32_t v = 0; v < problem->variable_count && !s->selection->is_bundle; v++)
        if (hlm_variable_is_pose(&problem->variables[v])) give_role(s, v, POSE);
    for (const hlm_batch *b = problem->batches; b < end; b++)
        for (int64_t f = 0; hlm_is_reprojection(b->type) && f < b->count; f++)
            give_role(s, b->variables[f * b->arity + HLM_POSE_SLOT], POSE);
    for (const hlm_batch *b = problem->batches; b < end && s->selection->all_poses > 0; b++)
        for (int64_t f = 0; f < b->count && b->spaces[b->arity - 1].manifold == HLM_VECTOR; f++)
            give_role(s, b->variables[(f + 1) * b->arity - 1], POINT);
}

static int by_priority(const void *left, const void *right) {
    const hlm_shown_edge *a = left, *b = right;
    if (a->priority != b->priority) return a->priority > b->priority ? -1 : 1;
    if (a->batch != b->batch) return a->batch < b->batch ? -1 : 1;
    return a->factor - b->factor;
}

static void trim(hlm_shortlist *list) {
    qsort(list->edges, (size_t)list->count, sizeof *list->edges, by_priority);
    if (list->count < list->room) return;
    list->count = list->room;
    list->floor = list->edges[list->room - 1].priority;
}

/* The list has space for twice its room. */
static void offer(hlm_shortlist *list, hlm_shown_edge edge) {
    list->total++;
    if (edge.priority > list->floor) list->edges[list->count++] = edge;
    if (list->count == 2 * list->room) trim(list);
}

/* About the 99.9% quantile of the chi-squared distribution, by Wilson and Hilferty's cube. */
static double high_chi2(int32_t residual_size) {
    const double variance = 2 / (9.0 * residual_size);
    return residual_size * pow(1 - variance + 3.09 * sqrt(variance), 3);
}

static void offer_factor(const selector *s, hlm_shown_edge edge, bool is_rejected, double high) {
    hlm_shortlist *lists = s->selection->lists;
    const int32_t *variables = edge.batch->variables + (int64_t)edge.factor * edge.batch->arity;
    for (int32_t slot = 0; slot < edge.batch->arity; slot++) {
        if (s->roles[variables[slot]] == UNPLACED) continue;
        edge.ends[1] = variables[slot];
        if (edge.ends[0] == HLM_NONE) edge.ends[0] = variables[slot];
    }
    offer(&lists[is_rejected ? HLM_REJECTED_EDGES : HLM_WORST_EDGES], edge);
    if (is_rejected) return;
    const int32_t a = edge.ends[0], b = edge.ends[1];
    const bool is_odometry =
        a != b && s->roles[a] == POSE && s->roles[b] == POSE && abs(s->rank[a] - s->rank[b]) == 1;
    if (is_odometry) s->has_odometry[HLM_MAX(s->rank[a], s->rank[b])] = true;
    if (edge.priority > high) {
        offer(&lists[HLM_HIGH_EDGES], edge);
    } else if (a != b && !is_odometry && !hlm_is_reprojection(edge.batch->type)) {
        edge.priority = (uint32_t)edge.factor * 2654435769U; /* the golden ratio spreads them */
        offer(&lists[HLM_PLAIN_EDGES], edge);
    }
}

static void select_edges(const selector *s) {
    const hlm_problem *problem = s->subject->problem;
    const double *chi2 = s->subject->after.chi2, *weight = s->subject->weights;
    for (const hlm_batch *b = problem->batches; b < problem->batches + problem->batch_count; b++) {
        const double high = high_chi2(b->residual_size);
        for (int32_t f = 0; f < b->count; f++, chi2++, weight++) {
            const hlm_shown_edge edge = {
                isnan(*chi2) ? HUGE_VAL : *chi2, b, f, {HLM_NONE, HLM_NONE}};
            offer_factor(s, edge, *weight == 0, high);
        }
    }
    for (hlm_shortlist *list = s->selection->lists; list < s->selection->lists + HLM_EDGE_LISTS;
         list++) {
        trim(list);
        for (const hlm_shown_edge *e = list->edges; e < list->edges + list->count; e++)
            if (e->ends[0] != HLM_NONE) s->is_kept[e->ends[0]] = s->is_kept[e->ends[1]] = true;
    }
}

static void add_vertex(hlm_selection *selection, int32_t v) {
    selection->vertex[v] = selection->count;
    selection->variable[selection->count++] = v;
}

static void select_vertices(const selector *s, int32_t room) {
    const hlm_problem *problem = s->subject->problem;
    hlm_selection *to = s->selection;
    int32_t poses = HLM_MIN(to->all_poses, HLM_MAX(room / 2, room - to->all_points));
    if (to->is_bundle) poses = HLM_MIN(poses, MOST_CAMERAS);
    const bool is_trajectory = hlm_problem_factor_count(problem) == 0;
    bool is_joined = false;
    for (int32_t rank = 0, seen = 0; seen < to->all_poses; rank++) {
        const int32_t v = s->by_rank[rank];
        is_joined &= s->has_odometry[rank] || is_trajectory;
        if (s->roles[v] != POSE) continue;
        if (!hlm_is_sampled(seen++, to->all_poses, poses) && !s->is_kept[v]) continue;
        to->is_joined[to->poses++] = is_joined;
        add_vertex(to, v);
        is_joined = true;
    }
    for (int32_t v = 0, seen = 0; v < problem->variable_count; v++)
        if (s->roles[v] == POINT &&
            (hlm_is_sampled(seen++, to->all_points, room - poses) || s->is_kept[v]))
            add_vertex(to, v);
}

bool hlm_select_shown(const hlm_subject *subject, hlm_arena *arena, hlm_selection *selection) {
    const hlm_problem *problem = subject->problem;
    const int32_t count = problem->variable_count;
    *selection = (hlm_selection){.is_bundle = hlm_is_bundle(problem),
                                 .variable = HLM_NEW(arena, int32_t, count),
                                 .is_joined = HLM_NEW(arena, uint8_t, count),
                                 .vertex = HLM_NEW_UNSET(arena, count)};
    const selector s = {subject,
                        selection,
                        .roles = HLM_NEW_ZEROED(arena, uint8_t, count),
                        .rank = hlm_rank_poses(problem, arena),
                        .by_rank = HLM_NEW(arena, int32_t, count),
                        .has_odometry = HLM_NEW_ZEROED(arena, bool, count),
                        .is_kept = HLM_NEW_ZEROED(arena, bool, count)};
    if (arena->failed) return false;
    for (int32_t v = 0; v < count; v++)
        if (s.rank[v] != HLM_NONE) s.by_rank[s.rank[v]] = v;
    find_roles(&s);

    const bool is_thinned = selection->all_poses + selection->all_points > MOST_VERTICES;
    const int32_t *edge_room = EDGE_ROOM[selection->is_bundle ? BUNDLE
                                         : is_thinned         ? THINNED_GRAPH
                                                              : WHOLE_GRAPH];
    int32_t room = MOST_VERTICES;
    for (int32_t i = 0; i < HLM_EDGE_LISTS; i++) {
        selection->lists[i] = (hlm_shortlist){HLM_NEW(arena, hlm_shown_edge, 2 * edge_room[i]),
                                              .room = edge_room[i], .floor = -HUGE_VAL};
        if (is_thinned) room -= 2 * edge_room[i];
    }
    if (arena->failed) return false;
    select_edges(&s);
    select_vertices(&s, room);
    return true;
}
