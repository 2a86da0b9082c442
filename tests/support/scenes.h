/* Worlds with every edge and prior of their dimension, full information matrices and noise. */
#ifndef HLM_TESTS_SUPPORT_SCENES_H
#define HLM_TESTS_SUPPORT_SCENES_H

#include "support/world.h"

typedef struct {
    int32_t poses, points; /* the poses come first */
    int32_t extra_edges;
    double noise; /* of the measurements */
    bool priors;
} scene_recipe;

/* Ids fall as indices rise, so that neither can pass for the other. */
static inline uint64_t scene_id(int32_t v) {
    return 9000 - 7 * (uint64_t)v;
}

static inline void jostle(uint64_t *seed, hlm_space space, double size, double *value) {
    double step[HLM_MAX_POSE_STEPS], moved[HLM_MAX_POSE_VALUES];
    for (int i = 0; i < HLM_MAX(6, hlm_space_steps(space)); i++)
        step[i] = size * random_normal(seed);
    hlm_retract(space.manifold, hlm_space_steps(space), value, step, moved);
    memcpy(value, moved, space.value_size * sizeof(double));
}

/* The upper triangle of a positive definite matrix. */
static inline void random_information(uint64_t *seed, int32_t n, double *information) {
    double root[HLM_MAX_RESIDUALS];
    for (int32_t r = 0; r < n; r++) root[r] = random_normal(seed);
    for (int32_t r = 0; r < n; r++)
        for (int32_t c = r; c < n; c++)
            *information++ = root[r] * root[c] + (r == c ? 1 + 4 * random_uniform(seed) : 0);
}

static inline void scene_measure(world *w, hlm_factor_type planar, int32_t a, int32_t b,
                                 double noise) {
    const hlm_factor_type type = world_type(w, planar);
    double information[HLM_TRIANGLE(HLM_MAX_RESIDUALS)];
    random_information(w->seed, hlm_shape_of(type).residual_size, information);
    jostle(w->seed, measured_space(type), noise, world_measure(w, planar, a, b, information));
}

static inline void scene_register(world *w, hlm_factor_type type, int32_t pose, int32_t count,
                                  double noise) {
    for (int32_t i = 0; i < count; i++) {
        double z[HLM_MAX_MEASUREMENT], information[HLM_TRIANGLE(3)];
        registration_measurement(w->seed, type, w->truth[pose], noise, z);
        random_information(w->seed, hlm_shape_of(type).residual_size, information);
        assert_int_equal(hlm_problem_add_factors(w->problem, type, 1,
                                                 &w->problem->variables[pose].id, z, information),
                         HLM_OK);
    }
}

/* Adds one connected scene, whose variables are at their true values. */
static inline void scene_add(world *w, scene_recipe recipe) {
    const int32_t first = w->problem->variable_count, first_point = first + recipe.poses;
    const int32_t end = first_point + recipe.points;
    for (int32_t v = first; v < end; v++) world_add(w, scene_id(v), v < first_point, true);
    for (int32_t v = first + 1; v < first_point; v++)
        scene_measure(w, HLM_SE2_BETWEEN, v - 1, v, recipe.noise);
    scene_measure(w, HLM_SE2_BETWEEN, first, first + 1, recipe.noise); /* repeated */
    scene_measure(w, HLM_SE2_BETWEEN, first + 1, first, recipe.noise); /* and reversed */
    for (int32_t i = 0; i < recipe.extra_edges; i++) {
        const int32_t a = random_below(w->seed, recipe.poses);
        const int32_t b = (a + 1 + random_below(w->seed, recipe.poses - 1)) % recipe.poses;
        scene_measure(w, HLM_SE2_BETWEEN, first + a, first + b, recipe.noise);
    }
    for (int32_t v = first_point; v < end; v++)
        for (int i = 0; i < 3; i++)
            scene_measure(w, HLM_SE2_POINT, first + random_below(w->seed, recipe.poses), v,
                          recipe.noise);
    for (int32_t v = first; v < end && recipe.priors; v++) {
        const hlm_factor_type on_pose = v % 2 ? HLM_SE2_PRIOR : HLM_SE2_POSITION_PRIOR;
        scene_measure(w, v < first_point ? on_pose : HLM_POINT2_PRIOR, v, v, recipe.noise);
    }
}

/* Puts the variables that are not fixed at about this distance from the truth. */
static inline void scene_displace(world *w, double size) {
    for (int32_t v = 0; v < w->problem->variable_count; v++) {
        const hlm_variable *variable = &w->problem->variables[v];
        if (variable->fixed) continue;
        double value[HLM_MAX_POSE_VALUES];
        memcpy(value, w->truth[v], sizeof value);
        jostle(w->seed, world_space(w, v), size, value);
        assert_int_equal(hlm_problem_set_values(w->problem, 1, &variable->id, value), HLM_OK);
    }
}

/* A scene with a start near its optimum. The same seed gives the same problem. */
static inline hlm_problem *scene_problem(uint64_t seed, int32_t dimension, scene_recipe recipe) {
    world w = world_create(&seed, dimension);
    scene_add(&w, recipe);
    scene_displace(&w, 0.1);
    return w.problem;
}

#endif
