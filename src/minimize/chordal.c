#include "minimize/chordal.h"

#include "base/clock.h"
#include "minimize/islands.h"
#include "minimize/relaxation.h"
#include "problem/chi2.h"
#include "problem/placement.h"
#include "problem/start.h"

/* Gauss-Newton mends an edge's error of this many radians about as soon as a chordal start would.
 */
static const double SMALL_TURN = 0.2;
/* A loop that is wound wrongly has a pose turned half round from the tree's, less the loop's noise.
 */
static const double UNWOUND_TURN = 1.2;
/* Where the chordal start leaves an edge this far off, noise may have wound a loop wrongly. */
static const double DOUBTFUL_TURN = 1;
enum { JOINT_PASSES = 3 };
/* At an optimum, a step along the gradient promises less than this much of the cost. */
static const double FLAT_SLOPE = 1e-3;

static bool are_within(hlm_manifold manifold, const double *a, const double *b, double angle) {
    const int32_t at = hlm_quaternion_at(manifold);
    if (at == HLM_NONE) return fabs(hlm_wrap_angle(a[2] - b[2])) < angle;
    const double cosine = hlm_dot3(a + at, b + at) + a[at + 3] * b[at + 3];
    return 4 * (1 - cosine * cosine) < angle * angle;
}

/* Where landmarks alone close the loops, drift shows only in them. Their gaps are taken as angles
 * over the mean range, since a single range may be next to nothing. */
static bool sightings_turn_little(const hlm_problem *problem, const hlm_batch *batch,
                                  const double *state, double angle) {
    double ranges = 0, widest = 0; /* squared */
    for (int64_t f = 0; f < batch->count; f++) {
        const double *pose = state + problem->variables[batch->variables[2 * f]].offset;
        const double *landmark = state + problem->variables[batch->variables[2 * f + 1]].offset;
        double placed[3], gap = 0;
        hlm_place_second(batch->type, pose, batch->measurements + f * batch->measurement_size,
                         placed);
        for (int32_t i = 0; i < batch->residual_size; i++) {
            ranges += (placed[i] - pose[i]) * (placed[i] - pose[i]);
            gap += (placed[i] - landmark[i]) * (placed[i] - landmark[i]);
        }
        widest = HLM_MAX(widest, gap);
    }
    return widest * batch->count <= angle * angle * ranges;
}

static bool edges_turn_little(const hlm_problem *problem, const double *state, double angle) {
    for (int32_t i = 0; i < HLM_COUNT_OF(HLM_SIGHTING_TYPES); i++)
        if (!sightings_turn_little(problem, &problem->batches[HLM_SIGHTING_TYPES[i]], state, angle))
            return false;
    for (hlm_manifold manifold = HLM_SE2; manifold < HLM_MANIFOLDS; manifold++) {
        const hlm_batch *edges = &problem->batches[hlm_between_type(manifold)];
        for (int64_t f = 0; f < edges->count && hlm_can_relax(manifold); f++) {
            const int32_t *ends = edges->variables + 2 * f;
            double placed[HLM_MAX_POSE_VALUES];
            hlm_place_second(edges->type, state + problem->variables[ends[0]].offset,
                             edges->measurements + f * edges->measurement_size, placed);
            if (!are_within(manifold, placed, state + problem->variables[ends[1]].offset, angle))
                return false;
        }
    }
    return true;
}

static bool turns_as(const hlm_problem *problem, const double *state, const double *other,
                     double angle) {
    for (const hlm_variable *v = problem->variables;
         v < problem->variables + problem->variable_count; v++)
        if (hlm_can_relax(v->manifold) &&
            !are_within(v->manifold, state + v->offset, other + v->offset, angle))
            return false;
    return true;
}

static bool has_measured_positions(const hlm_problem *problem) {
    return problem->batches[HLM_SE2_POSITION_PRIOR].count > 0 ||
           problem->batches[HLM_SE3_POSITION_PRIOR].count > 0 ||
           problem->batches[HLM_POINT_TO_POINT].count > 0;
}

/* A start is good enough if it is near an optimum, and that is not one of those that wind a loop
 * once too often. `tree` is scratch. */
static hlm_status judge_start(const hlm_chordal *start, double *tree, bool *is_good) {
    hlm_engine *engine = start->engine;
    const hlm_problem *problem = engine->problem;
    *is_good =
        !has_measured_positions(problem) && edges_turn_little(problem, start->state, SMALL_TURN);
    if (!*is_good) {
        double sums[HLM_DESCENT_SUM_COUNT];
        HLM_TRY(engine->backend->measure_descent(engine->work, sums));
        const double slope = sums[HLM_SUM_SLOPE];
        if (!(slope * slope <= FLAT_SLOPE * start->score->cost * sums[HLM_SUM_CURVATURE]))
            return HLM_OK;
    }
    HLM_TRY(hlm_start(problem, HLM_INIT_TREE, tree, engine->context.error));
    *is_good = turns_as(problem, start->state, tree, UNWOUND_TURN);
    return HLM_OK;
}

/* The tree between the two linear problems gives the scales, and what the first could not tell. */
static hlm_status complete_start(hlm_laplacian *graph, const double *oriented, hlm_arena *scratch,
                                 double *state) {
    hlm_error *error = graph->engine->context.error;
    HLM_TRY(hlm_start_oriented(graph->engine->problem, oriented, state, error));
    if (!hlm_align_islands(graph, scratch, state)) return HLM_FAIL_MEMORY(error);
    HLM_TRY(hlm_relax_positions(graph, state));
    hlm_restore_fixed_components(graph->engine->problem, state);
    return HLM_OK;
}

/* Replaces `state` by each pass that is better. */
static hlm_status refine_start(hlm_laplacian *graph, double *oriented, hlm_arena *scratch,
                               double *state) {
    const hlm_problem *problem = graph->engine->problem;
    hlm_error *error = graph->engine->context.error;
    const size_t bytes = problem->value_count * sizeof *state;
    double *refined = HLM_NEW(scratch, double, problem->value_count), least = 0, chi2 = 0;
    if (!refined) return HLM_FAIL_MEMORY(error);
    memcpy(refined, state, bytes);
    HLM_TRY(hlm_problem_chi2(problem, state, &least, error));
    for (int32_t pass = 0; pass < JOINT_PASSES; pass++) {
        memcpy(oriented, refined, bytes);
        HLM_TRY(hlm_relax_jointly(graph, chi2 / problem->variable_count, oriented));
        HLM_TRY(complete_start(graph, oriented, scratch, refined));
        HLM_TRY(hlm_problem_chi2(problem, refined, &chi2, error));
        if (chi2 < least) memcpy(state, refined, bytes), least = chi2;
        if (edges_turn_little(problem, state, DOUBTFUL_TURN)) break;
    }
    return HLM_OK;
}

static bool is_doubtful(const hlm_problem *problem, const double *state) {
    return problem->batches[HLM_SE2_BETWEEN].count + problem->batches[HLM_SE3_BETWEEN].count > 0 &&
           !hlm_problem_has_callbacks(problem) && !edges_turn_little(problem, state, DOUBTFUL_TURN);
}

static hlm_status find_start(hlm_chordal *start, hlm_engine *engine, hlm_arena *scratch,
                             double *state) {
    const hlm_problem *problem = engine->problem;
    hlm_laplacian graph;
    double *oriented = HLM_NEW(scratch, double, problem->value_count);
    if (!hlm_laplacian_create(engine, scratch, &graph))
        return HLM_FAIL_MEMORY(engine->context.error);
    memcpy(oriented, start->state, problem->value_count * sizeof *oriented);
    HLM_TRY(hlm_relax_orientations(&graph, oriented));
    HLM_TRY(complete_start(&graph, oriented, scratch, state));
    const hlm_status status =
        is_doubtful(problem, state) ? refine_start(&graph, oriented, scratch, state) : HLM_OK;
    start->factorizations = graph.solves;
    return status == HLM_NUMERICAL_FAILURE ? HLM_OK : status;
}

/* The relaxed vectors span too many orders of magnitude for anything but Cholesky in double. */
static hlm_status find_start_aside(hlm_chordal *start, hlm_arena *scratch, double *state) {
    hlm_context *context = &start->engine->context;
    hlm_options options = *context->options, defaults;
    options.solver = HLM_SOLVER_CHOLESKY;
    options.precision = HLM_PRECISION_DOUBLE;
    options.linear = hlm_options_or_defaults(NULL, &defaults)->linear;
    hlm_engine aside = {.problem = start->engine->problem,
                        .context = {.options = &options,
                                    .threads = context->threads,
                                    .pool = context->pool,
                                    .error = context->error}};
    hlm_status status =
        hlm_engine_build(&aside, context->device, start->holds, start->state, &(hlm_score){0});
    if (status == HLM_OK) status = find_start(start, &aside, scratch, state);
    hlm_engine_release(&aside);
    return status;
}

static hlm_status choose(hlm_chordal *start, bool is_asked_for, hlm_arena *scratch) {
    hlm_engine *engine = start->engine;
    const int32_t count = engine->problem->value_count;
    double *state = HLM_NEW(scratch, double, count);
    if (!state) return HLM_FAIL_MEMORY(engine->context.error);
    bool is_good = false;
    if (!is_asked_for) HLM_TRY(judge_start(start, state, &is_good));
    if (is_good) return HLM_OK;
    hlm_score score = {0};
    hlm_status status = engine->backend->solve_system ? find_start(start, engine, scratch, state)
                                                      : find_start_aside(start, scratch, state);
    if (status == HLM_OK) status = hlm_engine_begin(engine, state, &score);
    if (is_asked_for || status != HLM_NUMERICAL_FAILURE) HLM_TRY(status);
    start->is_chordal = status == HLM_OK && (is_asked_for || score.cost < start->score->cost);
    if (!start->is_chordal) return hlm_engine_begin(engine, start->state, start->score);
    memcpy(start->state, state, count * sizeof *state);
    *start->score = score;
    return HLM_OK;
}

static bool has_edges(const hlm_problem *problem) {
    for (hlm_factor_type type = 0; type < HLM_BUILT_IN_TYPES; type++)
        if (problem->batches[type].arity == 2 && problem->batches[type].count > 0) return true;
    return problem->batches[HLM_POINT_TO_POINT].count > 0; /* from a pose to the world */
}

static double seconds_in_stages(const hlm_context *context) {
    double seconds = 0;
    for (int32_t stage = 0; stage < HLM_STAGE_COUNT; stage++)
        seconds += context->stage_seconds[stage];
    return seconds;
}

static hlm_status choose_timed(hlm_chordal *start, bool is_asked_for) {
    hlm_context *context = &start->engine->context;
    start->is_chordal = is_asked_for;
    if (start->engine->layout.unknown_count == 0) return HLM_OK;
    const double before = hlm_now() - seconds_in_stages(context);
    hlm_arena scratch = {0};
    const hlm_status status = choose(start, is_asked_for, &scratch);
    hlm_arena_release(&scratch);
    context->stage_seconds[HLM_STAGE_START] +=
        fmax(hlm_now() - seconds_in_stages(context) - before, 0);
    return status;
}

hlm_status hlm_start_chordally(hlm_chordal *start) {
    return choose_timed(start, true);
}

/* An iterative solver may have been chosen because no factor fits. */
hlm_status hlm_try_chordal_start(hlm_chordal *start) {
    const hlm_engine *engine = start->engine;
    if (hlm_is_krylov(engine->solver) || engine->solver == HLM_SOLVER_ITERATIVE_SCHUR ||
        engine->context.is_bundle || !has_edges(engine->problem))
        return HLM_OK;
    return choose_timed(start, false);
}
