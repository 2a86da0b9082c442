#include "minimize/opening.h"

#include "base/clock.h"
#include "minimize/turns.h"
#include "problem/start.h"

/* Gauss-Newton mends an error of this many radians about as soon as a chordal start would. */
static const double SMALL_TURN = 0.2;
/* A wrongly wound loop has a pose turned half round from the tree's, less the loop's noise. */
static const double UNWOUND_TURN = 1.2;
/* At an optimum, a step along the gradient promises less than this much of the cost. */
static const double FLAT_SLOPE = 1e-3;

/* A tree heaps each loop's error on one edge. An optimum costs at most about this much of that. */
static const double OPTIMISED_COST = 0.1;

static hlm_status grow_tree(hlm_opening *opening, hlm_error *error) {
    const hlm_engine *engine = opening->chordal.engine;
    if (opening->tree) return HLM_OK;
    double *tree = HLM_NEW(&opening->arena, double, engine->problem->value_count);
    if (!tree) return HLM_FAIL_MEMORY(error);
    if (opening->state_is_tree)
        memcpy(tree, opening->state, engine->problem->value_count * sizeof *tree);
    else
        HLM_TRY(hlm_start(engine->problem, HLM_INIT_TREE, tree, error));
    opening->tree = tree;
    if (hlm_suits_levelling(engine->problem, &engine->layout) &&
        hlm_edges_turn_little(engine->problem, tree, HLM_DOUBTFUL_TURN) &&
        hlm_priors_turn_little(engine->problem, tree, HLM_DOUBTFUL_TURN))
        opening->chordal.tame_tree = tree;
    return HLM_OK;
}

hlm_status hlm_prepare_opening(void *user, hlm_error *error) {
    hlm_opening *opening = user;
    const hlm_engine *engine = opening->chordal.engine;
    return hlm_suits_levelling(engine->problem, &engine->layout) ? grow_tree(opening, error)
                                                                 : HLM_OK;
}

static bool has_measured_positions(const hlm_problem *problem) {
    return problem->batches[HLM_SE2_POSITION_PRIOR].count > 0 ||
           problem->batches[HLM_SE3_POSITION_PRIOR].count > 0 ||
           problem->batches[HLM_POINT_TO_POINT].count > 0;
}

/* A start is good enough if it is near an optimum, and that is not one of those that wind a loop
 * once too often. */
static hlm_status judge_by_itself(hlm_opening *opening, bool *is_settled) {
    const hlm_engine *engine = opening->chordal.engine;
    const hlm_problem *problem = engine->problem;
    if (has_measured_positions(problem) ||
        !hlm_priors_turn_little(problem, opening->state, HLM_DOUBTFUL_TURN) ||
        !hlm_factors_turn_little(problem, opening->state, SMALL_TURN)) {
        double sums[HLM_DESCENT_SUM_COUNT];
        HLM_TRY(engine->backend->linearize(engine->work));
        HLM_TRY(engine->backend->measure_descent(engine->work, sums));
        const double slope = sums[HLM_SUM_SLOPE];
        if (!(slope * slope <= FLAT_SLOPE * opening->score->cost * sums[HLM_SUM_CURVATURE]))
            return HLM_OK;
    }
    HLM_TRY(grow_tree(opening, engine->context.error));
    *is_settled = hlm_turns_as(problem, opening->state, opening->tree, UNWOUND_TURN);
    return HLM_OK;
}

static void adopt(hlm_opening *opening, const char *name, const double *state, hlm_score score) {
    memcpy(opening->state, state, opening->chordal.engine->problem->value_count * sizeof *state);
    *opening->score = score;
    opening->name = name;
}

/* Values that wind as a tame tree does, and cost much less, have been optimised before. And on a
 * device where steps are quicker than levelling, the tree itself will do. */
static hlm_status judge_by_tree(hlm_opening *opening, bool *is_settled) {
    hlm_engine *engine = opening->chordal.engine;
    const bool winds_alike =
        hlm_turns_as(engine->problem, opening->state, opening->tree, UNWOUND_TURN);
    const bool steps_are_quick = engine->context.device->style == HLM_FOR_TILES;
    if (!winds_alike && !steps_are_quick) return HLM_OK;
    hlm_score score;
    HLM_TRY(engine->backend->load(engine->work, opening->tree, &score));
    const bool tree_is_better = score.cost < opening->score->cost;
    *is_settled = steps_are_quick ? tree_is_better || winds_alike
                                  : opening->score->cost < OPTIMISED_COST * score.cost;
    if (!*is_settled) return HLM_OK;
    if (!tree_is_better) return hlm_engine_load(engine, opening->state, opening->score);
    adopt(opening, "tree", opening->tree, score);
    return HLM_OK;
}

static hlm_status choose(hlm_opening *opening, bool is_asked_for) {
    hlm_engine *engine = opening->chordal.engine;
    HLM_TRY(hlm_prepare_opening(opening, engine->context.error));
    bool is_settled = false;
    if (!is_asked_for)
        HLM_TRY(opening->chordal.tame_tree &&
                        hlm_sightings_turn_little(engine->problem, opening->tree, HLM_DOUBTFUL_TURN)
                    ? judge_by_tree(opening, &is_settled)
                    : judge_by_itself(opening, &is_settled));
    if (is_settled) return HLM_OK;

    double *state = HLM_NEW(&opening->arena, double, engine->problem->value_count);
    if (!state) return HLM_FAIL_MEMORY(engine->context.error);
    hlm_score score = {0};
    hlm_status status =
        hlm_find_chordal_start(&opening->chordal, opening->state, &opening->arena, state);
    if (status == HLM_OK) status = hlm_engine_load(engine, state, &score);
    if (is_asked_for || status != HLM_NUMERICAL_FAILURE) HLM_TRY(status);
    if (status != HLM_OK || !(is_asked_for || score.cost < opening->score->cost))
        return hlm_engine_load(engine, opening->state, opening->score);
    adopt(opening, "chordal", state, score);
    return HLM_OK;
}

static double seconds_in_stages(const hlm_context *context) {
    double seconds = 0;
    for (int32_t stage = 0; stage < HLM_STAGE_COUNT; stage++)
        seconds += context->stage_seconds[stage];
    return seconds;
}

static hlm_status choose_timed(hlm_opening *opening, bool is_asked_for) {
    hlm_engine *engine = opening->chordal.engine;
    hlm_context *context = &engine->context;
    if (engine->layout.unknown_count == 0) return HLM_OK;
    const double before = hlm_now() - seconds_in_stages(context);
    const hlm_status status = choose(opening, is_asked_for);
    context->stage_seconds[HLM_STAGE_START] +=
        fmax(hlm_now() - seconds_in_stages(context) - before, 0);
    return status;
}

hlm_status hlm_open_chordally(hlm_opening *opening) {
    opening->name = "chordal";
    return choose_timed(opening, true);
}

static bool has_edges(const hlm_problem *problem) {
    for (hlm_factor_type type = 0; type < HLM_BUILT_IN_TYPES; type++)
        if (problem->batches[type].arity == 2 && problem->batches[type].count > 0) return true;
    return problem->batches[HLM_POINT_TO_POINT].count > 0; /* from a pose to the world */
}

/* An iterative solver may have been chosen because no factor fits. */
hlm_status hlm_open_well(hlm_opening *opening) {
    const hlm_engine *engine = opening->chordal.engine;
    if (hlm_is_krylov(engine->solver) || engine->solver == HLM_SOLVER_ITERATIVE_SCHUR ||
        engine->context.is_bundle || !has_edges(engine->problem))
        return HLM_OK;
    return choose_timed(opening, false);
}
