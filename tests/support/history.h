/* A seeded history of changes to an incremental solver, drawn from a scene, and a record of what
 * the solver should then hold. A copy of a history repeats the same changes. */
#ifndef HLM_TESTS_SUPPORT_HISTORY_H
#define HLM_TESTS_SUPPORT_HISTORY_H

#include <helmert/incremental.h>

#include "problem/closures.h"
#include "support/handles.h"
#include "support/scenes.h"

enum { SCENE_KINDS = 2 + GROUP_COUNT, MOST_FACTORS = 256 };
enum { REMOVES = 1, FIXES = 2, MARGINALISES = 4, ALL_CHANGES = 7 };

typedef enum { ABSENT, PRESENT, FOLDED } presence;

typedef struct {
    const hlm_batch *batch;
    const int32_t *ends;
    const double *measurement, *information;
    presence is;
    int64_t number;
} scene_factor;

typedef struct {
    const world *scene;
    hlm_incremental *solver;
    uint64_t seed;
    int changes;
    const char *loss;
    presence is[WORLD_VARIABLES];
    bool fixed[WORLD_VARIABLES];
    bool pinned[WORLD_VARIABLES];                        /* fixed, and maybe part of a prior */
    double values[WORLD_VARIABLES][HLM_MAX_POSE_VALUES]; /* as last read */
    int32_t factor_count;
    scene_factor factors[MOST_FACTORS];
} history;

static inline hlm_incremental *new_incremental(void) {
    hlm_incremental *solver = NULL;
    assert_int_equal(hlm_incremental_create(&solver), HLM_OK);
    return solver;
}

static inline hlm_incremental_info info_of(hlm_incremental *solver) {
    hlm_incremental_info info = {.size = sizeof info};
    assert_int_equal(hlm_incremental_describe(solver, &info), HLM_OK);
    return info;
}

static inline double chi2_of(hlm_incremental *solver) {
    double chi2 = 0;
    assert_int_equal(hlm_incremental_score(solver, &chi2, NULL), HLM_OK);
    return chi2;
}

#define assert_done(solver, call)                                                                  \
    do {                                                                                           \
        if ((call) != HLM_OK) fail_msg("%s: %s", #call, hlm_incremental_message(solver));          \
    } while (0)

/* In the plane, in space, and then in each other group. */
static inline world scene_of_kind(uint64_t *seed, int32_t kind, scene_recipe recipe) {
    world w = world_of_kind(seed, kind);
    if (w.group) recipe.points = 0;
    scene_add(&w, recipe);
    return w;
}

static inline history begin_history(const world *scene, uint64_t seed, int changes) {
    history h = {scene, new_incremental(), seed, changes, .loss = NULL};
    const hlm_batch *batches = scene->problem->batches;
    for (const hlm_batch *b = batches; b < batches + HLM_BUILT_IN_TYPES; b++)
        for (int64_t f = 0; f < b->count; f++) {
            assert_true(h.factor_count < MOST_FACTORS);
            h.factors[h.factor_count++] = (scene_factor){
                b, b->variables + f * b->arity, b->measurements + f * b->measurement_size,
                b->information + f * HLM_TRIANGLE(b->residual_size), .is = ABSENT};
        }
    return h;
}

static inline int32_t last_end(const scene_factor *factor) {
    return factor->ends[factor->batch->arity - 1];
}

static inline bool by_chance(history *h, double chance) {
    return random_uniform(&h->seed) < chance;
}

static inline hlm_status note_factor(history *h, scene_factor *factor) {
    const uint64_t ids[2] = {scene_id(factor->ends[0]), scene_id(last_end(factor))};
    factor->is = PRESENT;
    return hlm_incremental_add_factors(h->solver, factor->batch->type, 1, ids, factor->measurement,
                                       factor->information, h->loss, &factor->number);
}

/* It starts near the truth, or else comes with a factor that places it. */
static inline hlm_status note_variable(history *h, int32_t v) {
    const hlm_space space = world_space(h->scene, v);
    const uint64_t id = scene_id(v);
    scene_factor *placer = NULL;
    for (scene_factor *f = h->factors; f < h->factors + h->factor_count; f++)
        if (((last_end(f) == v && h->is[f->ends[0]] == PRESENT) ||
             (f->ends[0] == v && h->is[last_end(f)] == PRESENT && hlm_joins_poses(f->batch))) &&
            by_chance(h, 0.5))
            placer = f;
    memcpy(h->values[v], h->scene->truth[v], sizeof h->values[v]);
    jostle(&h->seed, space, 1e-4, h->values[v]);
    h->is[v] = PRESENT;
    HLM_TRY(hlm_incremental_add_variables(h->solver, space.manifold, space.value_size, 1, &id,
                                          placer ? NULL : h->values[v]));
    return placer ? note_factor(h, placer) : HLM_OK;
}

static inline hlm_status note_marginalisation(history *h, int32_t v) {
    for (scene_factor *f = h->factors; f < h->factors + h->factor_count; f++)
        if (f->is == PRESENT && (f->ends[0] == v || last_end(f) == v)) f->is = FOLDED;
    for (int32_t other = 0; other < WORLD_VARIABLES; other++) h->pinned[other] |= h->fixed[other];
    h->is[v] = FOLDED;
    return hlm_incremental_marginalize(h->solver, 1, (uint64_t[]){scene_id(v)});
}

/* Variables come in any order, so components form, join and part. Removed factors come back. */
static inline hlm_status note_changes(history *h) {
    const int32_t count = h->scene->problem->variable_count;
    presence was[WORLD_VARIABLES];
    memcpy(was, h->is, sizeof was);
    for (scene_factor *f = h->factors; f < h->factors + h->factor_count; f++) {
        if (f->is != PRESENT || !(h->changes & REMOVES) || !by_chance(h, 0.1)) continue;
        f->is = ABSENT;
        HLM_TRY(hlm_incremental_remove_factors(h->solver, 1, &f->number));
    }
    for (int32_t v = 0; v < count; v++)
        if (h->is[v] == ABSENT && by_chance(h, 0.15)) HLM_TRY(note_variable(h, v));
    for (scene_factor *f = h->factors; f < h->factors + h->factor_count; f++)
        if (f->is == ABSENT && h->is[f->ends[0]] == PRESENT && h->is[last_end(f)] == PRESENT &&
            by_chance(h, 0.5))
            HLM_TRY(note_factor(h, f));
    for (int32_t v = 0; v < count && h->changes & FIXES; v++) {
        if (h->is[v] != PRESENT || h->pinned[v] || !by_chance(h, h->fixed[v] ? 0.3 : 0.02))
            continue;
        h->fixed[v] = !h->fixed[v];
        HLM_TRY(hlm_incremental_set_fixed(h->solver, 1, (uint64_t[]){scene_id(v)}, h->fixed[v]));
    }
    for (int32_t v = 0; v < count && h->changes & MARGINALISES; v++)
        if (h->is[v] == PRESENT && (was[v] == PRESENT || !h->fixed[v]) && by_chance(h, 0.04))
            HLM_TRY(note_marginalisation(h, v));
    return HLM_OK;
}

static inline void read_estimate(history *h) {
    for (int32_t v = 0; v < h->scene->problem->variable_count; v++)
        if (h->is[v] == PRESENT)
            assert_done(h->solver, hlm_incremental_get_values(
                                       h->solver, 1, (uint64_t[]){scene_id(v)}, h->values[v]));
}

#endif
