/* Turns a world into a problem: noisy measurements along its path and closures, and a start.
 *
 * A measurement is Z = A^-1 B N^-1 for a random pose N, so that g2o's residual at the truth is the
 * error of N, whose inverse covariance is the information. */
#include "base/options.h"
#include "generate/bundle.h"
#include "generate/worlds.h"
#include "problem/placement.h"
#include "problem/problem.h"

static const struct {
    const char *name;
    hlm_factor_type type;
    void (*lay_out)(hlm_world *world);
} KINDS[] = {{"manhattan", HLM_SE2_BETWEEN, hlm_lay_out_manhattan},
             {"sphere", HLM_SE3_BETWEEN, hlm_lay_out_sphere},
             {"grid", HLM_SE3_BETWEEN, hlm_lay_out_grid}};

typedef struct {
    const hlm_options *options;
    hlm_problem *problem, *truth;
    hlm_factor_type type;
    hlm_space space;
    hlm_world world;
    hlm_random measurement_random, start_random;
    double deviations[HLM_MAX_RESIDUALS]; /* of the residuals */
    double information[HLM_TRIANGLE(HLM_MAX_RESIDUALS)];
} generator;

static void set_noise(generator *g) {
    const bool planar = g->space.manifold == HLM_SE2;
    const int32_t order = hlm_space_steps(g->space), translations = planar ? 2 : 3;
    /* In space the residual is about half the angle. */
    const double rotation = g->options->rotation_noise / (planar ? 1 : 2);
    for (int32_t i = 0; i < order; i++) {
        g->deviations[i] = i < translations ? g->options->translation_noise : rotation;
        const double weight = 1 / g->deviations[i];
        g->information[hlm_information_index(order, i, i)] = weight * weight;
    }
}

/* pose N^-1, where N has `scale` times the noise of a measurement. */
static void disturb(const generator *g, hlm_random *random, double scale, const double *pose,
                    double *disturbed) {
    double noise[HLM_MAX_POSE_VALUES] = {0};
    for (int32_t i = 0; i < hlm_space_steps(g->space); i++)
        noise[i] = scale * g->deviations[i] * hlm_random_normal(random);
    if (g->space.manifold == HLM_SE3) {
        noise[6] = sqrt(fmax(0, 1 - hlm_dot3(noise + 3, noise + 3)));
        hlm_quat_normalise(noise + 3);
    }
    hlm_place_first(g->type, pose, noise, disturbed);
}

static const double *true_pose(const generator *g, int64_t index) {
    return g->world.poses + index * g->space.value_size;
}

static void measure(generator *g, int32_t from, int32_t to, double *measurement) {
    static const double origin[HLM_MAX_POSE_VALUES] = {0, 0, 0, 0, 0, 0, 1};
    double inverse[HLM_MAX_POSE_VALUES], between[HLM_MAX_POSE_VALUES];
    hlm_place_first(g->type, origin, true_pose(g, from), inverse);
    hlm_place_second(g->type, inverse, true_pose(g, to), between);
    disturb(g, &g->measurement_random, 1, between, measurement);
}

/* Gives the problem the message of a failed call on the truth. */
static hlm_status on_truth(const generator *g, hlm_status status) {
    if (status != HLM_OK) g->problem->error = g->truth->error;
    return status;
}

static hlm_status add_pose(const generator *g, uint64_t id, const double *start) {
    const hlm_space space = g->space;
    HLM_TRY(hlm_problem_add_variables(g->problem, space.manifold, space.value_size, 1, &id, start));
    if (!g->truth) return HLM_OK;
    return on_truth(g, hlm_problem_add_variables(g->truth, space.manifold, space.value_size, 1, &id,
                                                 true_pose(g, (int64_t)id)));
}

static hlm_status add_edge(const generator *g, int32_t from, int32_t to,
                           const double *measurement) {
    const uint64_t ids[2] = {(uint64_t)from, (uint64_t)to};
    HLM_TRY(hlm_problem_add_factors(g->problem, g->type, 1, ids, measurement, g->information));
    if (!g->truth) return HLM_OK;
    return on_truth(
        g, hlm_problem_add_factors(g->truth, g->type, 1, ids, measurement, g->information));
}

/* The first pose starts at the truth, so that the solution can be compared with it. */
static hlm_status walk(generator *g) {
    const hlm_problem *problem = g->problem;
    HLM_TRY(add_pose(g, 0, true_pose(g, 0)));
    for (int32_t i = 1; i < g->world.count; i++) {
        double measurement[HLM_MAX_POSE_VALUES], start[HLM_MAX_POSE_VALUES];
        measure(g, i - 1, i, measurement);
        if (g->options->start == HLM_START_TRUTH)
            disturb(g, &g->start_random, g->options->start_noise, true_pose(g, i), start);
        else
            hlm_place_second(g->type, problem->values + problem->variables[i - 1].offset,
                             measurement, start);
        HLM_TRY(add_pose(g, (uint64_t)i, start));
        HLM_TRY(add_edge(g, i - 1, i, measurement));
        const int32_t seen = g->world.closures[i];
        if (seen == HLM_NONE) continue;
        measure(g, seen, i, measurement);
        HLM_TRY(add_edge(g, seen, i, measurement));
    }
    return HLM_OK;
}

static hlm_status generate(hlm_problem *problem, int32_t kind, const hlm_options *options,
                           hlm_problem *truth) {
    generator g = {.options = options,
                   .problem = problem,
                   .truth = truth,
                   .type = KINDS[kind].type,
                   .space = hlm_shape_of(KINDS[kind].type).spaces[0]};
    set_noise(&g);
    hlm_random seed = {options->seed};
    g.world.random = hlm_random_split(&seed);
    g.measurement_random = hlm_random_split(&seed);
    g.start_random = hlm_random_split(&seed);

    hlm_arena arena = {0};
    g.world.count = options->poses;
    g.world.poses = HLM_NEW(&arena, double, (int64_t)options->poses *g.space.value_size);
    g.world.closures = HLM_NEW_UNSET(&arena, options->poses);
    g.world.scratch = &arena;
    if (!arena.failed) KINDS[kind].lay_out(&g.world);
    const hlm_status status = arena.failed ? HLM_FAIL_MEMORY(&problem->error) : walk(&g);
    hlm_arena_release(&arena);
    return status;
}

static hlm_status generate_kind(hlm_problem *problem, const char *kind, const hlm_options *options,
                                hlm_problem *truth) {
    if (strcmp(kind, "bundle") == 0) return hlm_generate_bundle(problem, options, truth);
    for (int32_t i = 0; i < HLM_COUNT_OF(KINDS); i++)
        if (strcmp(kind, KINDS[i].name) == 0) return generate(problem, i, options, truth);
    return HLM_FAIL(&problem->error, HLM_BAD_INPUT,
                    "there is no world \"%.100s\"; use manhattan, sphere, grid or bundle", kind);
}

hlm_status hlm_problem_generate(hlm_problem *problem, const char *kind, const hlm_options *options,
                                hlm_problem *truth) {
    if (!problem) return HLM_BAD_INPUT;
    if (problem->variable_count > 0 || truth == problem || (truth && truth->variable_count > 0))
        return HLM_FAIL(&problem->error, HLM_BAD_INPUT,
                        "the problem and its truth must be empty and distinct; pass new ones");
    hlm_options defaults;
    options = hlm_options_or_defaults(options, &defaults);
    const hlm_status status = generate_kind(problem, kind ? kind : "", options, truth);
    if (status == HLM_OK) return HLM_OK;
    hlm_problem_clear(problem);
    if (truth) hlm_problem_clear(truth);
    return status;
}
