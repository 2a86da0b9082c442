/* The public covariance: its handle, and what goes into computing it. */
#include "api/covariance.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/clock.h"
#include "problem/closures.h"
#include "problem/share.h"
#include "problem/start.h"

hlm_status hlm_covariance_create(hlm_problem *problem, hlm_covariance **covariance) {
    if (covariance) *covariance = NULL;
    if (!problem || !covariance) return HLM_BAD_INPUT;
    *covariance = calloc(1, sizeof **covariance);
    if (!*covariance) return HLM_OUT_OF_MEMORY;
    (*covariance)->problem = problem;
    return HLM_OK;
}

void hlm_covariance_destroy(hlm_covariance *covariance) {
    if (covariance) hlm_covariance_result_destroy(covariance->result);
    free(covariance);
}

const char *hlm_covariance_message(const hlm_covariance *covariance) {
    return covariance ? covariance->error.text : "there is no covariance handle; create one first";
}

static hlm_status list_findings(hlm_covariance_result *result) {
    const hlm_problem *problem = result->solver->problem;
    hlm_arena *arena = &result->arena;
    hlm_covariance_summary *summary = &result->summary;
    uint64_t *undetermined = HLM_NEW(arena, uint64_t, problem->variable_count);
    uint64_t *weak = HLM_NEW(arena, uint64_t, problem->variable_count);
    if (!hlm_finding_create(&result->posterior, arena, &result->finding))
        return HLM_FAIL_MEMORY(&result->solver->error);
    for (int32_t v = 0; v < problem->variable_count; v++) {
        if (hlm_is_clearly_sound(&result->posterior, v, &result->finding)) continue;
        hlm_judge(&result->posterior, v, summary->frame, &result->finding);
        if (result->finding.weak) weak[summary->weak_count++] = problem->variables[v].id;
        if (result->finding.undetermined > 0)
            undetermined[summary->undetermined_count++] = problem->variables[v].id;
    }
    summary->undetermined = undetermined;
    summary->weak = weak;
    return HLM_OK;
}

static void word_gauge(hlm_covariance_result *result) {
    const hlm_solver *solver = result->solver;
    const char *datum = result->posterior.datum, *by_rule = solver->gauge.text;
    if (datum[0] && solver->gauge.held_poses > 0)
        (void)snprintf(result->gauge, sizeof result->gauge, "%s, and %s", by_rule, datum);
    else if (datum[0])
        (void)snprintf(result->gauge, sizeof result->gauge, "held %s", datum);
    else
        (void)snprintf(result->gauge, sizeof result->gauge, "%s",
                       solver->engine.context.is_bundle
                           ? "held nothing: what is fixed, held or measured sets the frame"
                           : by_rule);
    result->summary.gauge = result->gauge;
}

/* The factors that gnc rejects at the problem's values must leave the pattern too, or false
 * closures would make the factor dense. The gauge is then chosen without them as well. */
static hlm_status drop_rejected(const hlm_problem *problem, hlm_covariance_result *result,
                                hlm_error *error) {
    hlm_weighed *weighed = &result->weighed;
    if (!hlm_weighed_create(problem, &result->arena, weighed)) return HLM_FAIL_MEMORY(error);
    hlm_problem *kept = &weighed->problem;
    HLM_TRY(hlm_start(problem, HLM_INIT_FILE, kept->values, error));
    for (int32_t v = 0; v < kept->variable_count; v++) kept->variables[v].has_value = true;
    hlm_weighed_score(weighed, kept->values);
    for (hlm_doubt *doubt = weighed->doubts; doubt < weighed->doubts + weighed->count; doubt++)
        doubt->weight =
            hlm_apply_loss((hlm_loss){HLM_LOSS_GNC, .scale = doubt->threshold}, doubt->chi2).weight;
    hlm_weighed_update(weighed);
    return HLM_OK;
}

static hlm_status compute(hlm_covariance_task task, const hlm_options *options,
                          hlm_covariance_result *result) {
    hlm_solver *own = result->solver;
    const hlm_warning_callback on_warning = own->problem->on_warning;
    own->problem->on_warning = NULL; /* they would be those of the solve again */
    const hlm_status started = hlm_solver_find_start(own, options);
    own->problem->on_warning = on_warning;
    HLM_TRY(started);
    result->posterior = (hlm_posterior){
        .engine = &own->engine, .holds = own->holds, .state = task.state ? task.state : own->state};
    result->summary = (hlm_covariance_summary){.frame = task.frame, .device = "cpu"};

    hlm_context *context = &own->engine.context;
    context->pool = hlm_pool_create(context->threads = hlm_solver_threads(own));
    const hlm_status built =
        hlm_posterior_build(&result->posterior, task.lender ? &task.lender->engine : NULL);
    hlm_pool_destroy(context->pool);
    context->pool = NULL;
    HLM_TRY(built);
    result->summary.rounding = result->posterior.rounding;
    word_gauge(result);
    return list_findings(result);
}

static hlm_status fill_result(hlm_covariance_task task, hlm_options options,
                              hlm_covariance_result *result, hlm_error *error) {
    hlm_problem *problem = task.problem;
    options.init = HLM_INIT_FILE;
    HLM_TRY(hlm_apply_loss_option(problem, &options, error));
    if (hlm_has_doubtful_factors(problem)) {
        HLM_TRY(drop_rejected(problem, result, error));
        problem = &result->weighed.problem;
        if (options.loss.kind == HLM_LOSS_GNC) options.loss.kind = HLM_LOSS_NONE;
        options.loss_on = HLM_LOSS_ON_ALL; /* the copy has its marks already */
    }
    if (hlm_solver_create(problem, &result->solver) != HLM_OK) return HLM_FAIL_MEMORY(error);
    const hlm_status status = compute(task, &options, result);
    if (status != HLM_OK) *error = result->solver->error;
    result->solver->engine.context.error = error;
    return status;
}

hlm_status hlm_covariance_result_create(hlm_covariance_task task, hlm_options options,
                                        hlm_covariance_result **result, hlm_error *error) {
    hlm_problem *problem = task.problem;
    const hlm_options last_loss = hlm_last_loss_option(problem);
    *result = calloc(1, sizeof **result);
    if (!*result) return HLM_FAIL_MEMORY(error);
    const hlm_status status = fill_result(task, options, *result, error);

    /* The problem goes back to the loss of its last solve, which scores its factors. */
    const hlm_status restored = hlm_apply_loss_option(problem, &last_loss, error);
    (*result)->structure_revision = problem->structure_revision;
    return status == HLM_OK ? restored : status;
}

void hlm_covariance_result_destroy(hlm_covariance_result *result) {
    if (!result) return;
    hlm_solver_destroy(result->solver);
    hlm_arena_release(&result->arena);
    free(result);
}

hlm_status hlm_covariance_compute(hlm_covariance *covariance, const hlm_solver *solver,
                                  hlm_frame frame, const hlm_options *options) {
    if (!covariance) return HLM_BAD_INPUT;
    hlm_problem *problem = covariance->problem;
    hlm_error *error = &covariance->error;
    if (frame != HLM_WORLD_FRAME && frame != HLM_BODY_FRAME)
        return HLM_FAIL(error, HLM_BAD_INPUT,
                        "there is no frame %d; use HLM_WORLD_FRAME or HLM_BODY_FRAME", frame);
    if (solver && solver->problem != problem)
        return HLM_FAIL(error, HLM_BAD_INPUT,
                        "the solver is another problem's; give this problem's, or NULL");
    if (problem->solving)
        return HLM_FAIL(error, HLM_BAD_INPUT,
                        "the problem is being solved; ask once that has returned");
    HLM_TRY(hlm_check_whole(problem, error));
    const double began = hlm_now();
    hlm_options defaults;
    if (!options && solver && solver->solved) options = &solver->options;
    hlm_covariance_result *result = NULL;
    problem->solving = true;
    const hlm_status status =
        hlm_covariance_result_create((hlm_covariance_task){problem, solver, NULL, frame},
                                     *hlm_options_or_defaults(options, &defaults), &result, error);
    problem->solving = false;
    hlm_covariance_result_destroy(status == HLM_OK ? covariance->result : result);
    HLM_TRY(status);
    covariance->result = result;
    error->text[0] = '\0';
    result->summary.seconds = hlm_now() - began;
    return HLM_OK;
}
