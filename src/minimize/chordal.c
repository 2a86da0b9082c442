#include "minimize/chordal.h"

#include "minimize/islands.h"
#include "minimize/relaxation.h"
#include "minimize/turns.h"
#include "problem/start.h"

enum { JOINT_PASSES = 3 };

static bool is_levelled(const hlm_chordal *chordal) {
    return chordal->tame_tree && chordal->levelling->is_usable;
}

/* The tree between the two linear problems gives the scales, and what the first could not tell. */
static hlm_status complete_start(const hlm_chordal *chordal, hlm_laplacian *graph,
                                 const double *oriented, hlm_arena *scratch, double *state) {
    hlm_error *error = graph->engine->context.error;
    HLM_TRY(hlm_start_oriented(graph->engine->problem, oriented, state, error));
    if (is_levelled(chordal)) return hlm_level_positions(chordal->levelling, state), HLM_OK;
    if (!hlm_align_islands(graph, scratch, state)) return HLM_FAIL_MEMORY(error);
    HLM_TRY(hlm_relax_positions(graph, state));
    hlm_restore_fixed_components(graph->engine->problem, state);
    return HLM_OK;
}

/* Replaces `state` by each pass that is better. */
static hlm_status refine_start(const hlm_chordal *chordal, hlm_laplacian *graph, double *oriented,
                               hlm_arena *scratch, double *state) {
    const hlm_problem *problem = graph->engine->problem;
    const size_t bytes = problem->value_count * sizeof *state;
    double *refined = hlm_arena_copy(scratch, state, problem->value_count, sizeof *state);
    if (!refined) return HLM_FAIL_MEMORY(graph->engine->context.error);
    hlm_score best, last = {0};
    HLM_TRY(hlm_engine_load(graph->engine, state, &best));
    for (int32_t pass = 0; pass < JOINT_PASSES; pass++) {
        memcpy(oriented, refined, bytes);
        HLM_TRY(hlm_relax_jointly(graph, last.chi2 / problem->variable_count, oriented));
        HLM_TRY(complete_start(chordal, graph, oriented, scratch, refined));
        HLM_TRY(hlm_engine_load(graph->engine, refined, &last));
        if (last.chi2 < best.chi2) memcpy(state, refined, bytes), best = last;
        if (hlm_factors_turn_little(problem, state, HLM_DOUBTFUL_TURN)) break;
    }
    return HLM_OK;
}

static bool is_doubtful(const hlm_problem *problem, const double *state) {
    return problem->batches[HLM_SE2_BETWEEN].count + problem->batches[HLM_SE3_BETWEEN].count > 0 &&
           !hlm_problem_has_callbacks(problem) &&
           !hlm_factors_turn_little(problem, state, HLM_DOUBTFUL_TURN);
}

static hlm_status relax(hlm_chordal *chordal, hlm_engine *engine, const double *own,
                        hlm_arena *scratch, double *state) {
    const hlm_problem *problem = engine->problem;
    hlm_laplacian graph;
    double *oriented = HLM_NEW(scratch, double, problem->value_count);
    if (!hlm_laplacian_create(engine, scratch, &graph))
        return HLM_FAIL_MEMORY(engine->context.error);
    if (!is_levelled(chordal)) {
        memcpy(oriented, own, problem->value_count * sizeof *oriented);
        HLM_TRY(hlm_relax_orientations(&graph, oriented));
        HLM_TRY(complete_start(chordal, &graph, oriented, scratch, state));
    }
    /* A levelled start comes here only when it is in doubt. */
    const hlm_status status = is_levelled(chordal) || is_doubtful(problem, state)
                                  ? refine_start(chordal, &graph, oriented, scratch, state)
                                  : HLM_OK;
    chordal->factorizations = graph.factorizations;
    return status == HLM_NUMERICAL_FAILURE ? HLM_OK : status;
}

/* The relaxed vectors span too many orders of magnitude for anything but Cholesky in double. */
static hlm_status relax_aside(hlm_chordal *chordal, const double *own, hlm_arena *scratch,
                              double *state) {
    hlm_context *context = &chordal->engine->context;
    hlm_options options = *context->options, defaults;
    options.solver = HLM_SOLVER_CHOLESKY;
    options.precision = HLM_PRECISION_DOUBLE;
    options.linear = hlm_options_or_defaults(NULL, &defaults)->linear;
    hlm_engine aside = {.problem = chordal->engine->problem,
                        .context = {.options = &options,
                                    .threads = context->threads,
                                    .pool = context->pool,
                                    .error = context->error}};
    hlm_status status =
        hlm_engine_build(&aside, context->device, chordal->holds, own, &(hlm_score){0});
    if (status == HLM_OK) status = relax(chordal, &aside, own, scratch, state);
    hlm_engine_release(&aside);
    return status;
}

/* A tame tree has told how each loop winds. Then no relaxation is needed, and levelling gives the
 * same start to first order. */
hlm_status hlm_find_chordal_start(hlm_chordal *chordal, const double *own, hlm_arena *scratch,
                                  double *state) {
    hlm_engine *engine = chordal->engine;
    if (chordal->tame_tree) HLM_TRY(hlm_prepare_levelling(chordal->levelling));
    if (is_levelled(chordal)) {
        memcpy(state, chordal->tame_tree, engine->problem->value_count * sizeof *state);
        hlm_level_orientations(chordal->levelling, state);
        hlm_level_positions(chordal->levelling, state);
        if (hlm_sightings_turn_little(engine->problem, state, HLM_DOUBTFUL_TURN)) return HLM_OK;
    }
    return engine->backend->solve_system ? relax(chordal, engine, own, scratch, state)
                                         : relax_aside(chordal, own, scratch, state);
}
