/* Small problems whose factors agree exactly with known true values. */
#ifndef HLM_TESTS_SUPPORT_WORLD_H
#define HLM_TESTS_SUPPORT_WORLD_H

#include "problem/problem.h"
#include "support/near.h"
#include "support/poses.h"

enum { WORLD_VARIABLES = 48 };

/* Variables go by their index in the problem. Factors go by their planar type, which a world in
 * space replaces with its own. */
typedef struct {
    hlm_problem *problem;
    uint64_t *seed;
    int32_t dimension;
    double centre, scale; /* of the positions of variables yet to be added */
    double truth[WORLD_VARIABLES][HLM_MAX_POSE_VALUES];
    hlm_manifold group; /* HLM_SIM3, HLM_SO2 or HLM_SO3 for poses of that kind, with no points */
} world;

static inline world world_create(uint64_t *seed, int32_t dimension) {
    world w = {.seed = seed, .dimension = dimension, .scale = 1};
    assert_int_equal(hlm_problem_create(&w.problem), HLM_OK);
    return w;
}

static const hlm_manifold GROUPS[] = {HLM_SIM3, HLM_SO2, HLM_SO3};
enum { GROUP_COUNT = HLM_COUNT_OF(GROUPS) };

static inline world group_world(uint64_t *seed, hlm_manifold group) {
    world w = world_create(seed, 3);
    w.group = group;
    return w;
}

/* The plane, space, and then each of the groups. */
static inline world world_of_kind(uint64_t *seed, int32_t kind) {
    return kind < 2 ? world_create(seed, 2 + kind) : group_world(seed, GROUPS[kind - 2]);
}

static inline hlm_space world_space(const world *w, int32_t v) {
    return (hlm_space){w->problem->variables[v].manifold, w->problem->variables[v].value_size};
}

static inline hlm_factor_type world_type(const world *w, hlm_factor_type planar) {
    if (w->group)
        return planar == HLM_SE2_BETWEEN ? hlm_between_type(w->group) : hlm_prior_type(w->group);
    return w->dimension == 2 ? planar : planar - HLM_SE2_BETWEEN + HLM_SE3_BETWEEN;
}

static inline int32_t world_add(world *w, uint64_t id, bool is_pose, bool with_value) {
    const hlm_space space =
        measured_space(world_type(w, is_pose ? HLM_SE2_BETWEEN : HLM_SE2_POINT));
    const int32_t v = w->problem->variable_count;
    assert_true(v < WORLD_VARIABLES);
    random_value(w->seed, space, w->truth[v]);
    for (int32_t i = 0; i < hlm_position_size(space.manifold, space.value_size); i++)
        w->truth[v][i] = w->centre + w->scale * w->truth[v][i];
    assert_int_equal(hlm_problem_add_variables(w->problem, space.manifold, space.value_size, 1, &id,
                                               with_value ? w->truth[v] : NULL),
                     HLM_OK);
    return v;
}

static inline void world_fix(world *w, int32_t v) {
    assert_int_equal(hlm_problem_set_fixed(w->problem, 1, &w->problem->variables[v].id, 1), HLM_OK);
}

/* A prior has the same variable for `a` and `b`. Returns the stored measurement, so that the caller
 * can spoil it. */
static inline double *world_measure(world *w, hlm_factor_type planar, int32_t a, int32_t b,
                                    const double *information) {
    const hlm_factor_type type = world_type(w, planar);
    const uint64_t ids[2] = {w->problem->variables[a].id, w->problem->variables[b].id};
    double x[HLM_MAX_VALUES], z[HLM_MAX_MEASUREMENT] = {0};
    memcpy(x, w->truth[a], sizeof w->truth[a]);
    memcpy(x + world_space(w, a).value_size, w->truth[b], sizeof w->truth[b]);
    exact_measurement(w->seed, type, x, z);
    assert_int_equal(hlm_problem_add_factors(w->problem, type, 1, ids, z, information), HLM_OK);
    const hlm_batch *batch = &w->problem->batches[type];
    return batch->measurements + (batch->count - 1) * batch->measurement_size;
}

static inline void assert_variable_is(const world *w, int32_t v, const double *value,
                                      double tolerance) {
    const hlm_space space = world_space(w, v);
    const transform found =
        transform_of(space, w->problem->values + w->problem->variables[v].offset);
    const transform expected = transform_of(space, value);
    assert_near(found.log_scale, expected.log_scale, tolerance);
    for (int i = 0; i < 12; i++)
        assert_near(found.m[i / 4][i % 4], expected.m[i / 4][i % 4], tolerance);
}

#endif
