#include "minimize/engine.h"

#include "base/clock.h"
#include "problem/chi2.h"
#include "problem/reprojections.h"
#include "schur/backend.h"

hlm_status hlm_engine_begin(hlm_engine *engine, const double *state, hlm_score *score) {
    engine->schur.remainder.losses[0] = engine->problem->losses[0];
    HLM_TRY(engine->backend->load(engine->work, state, score));
    if (isfinite(score->chi2)) return engine->backend->linearize(engine->work);
    HLM_TRY(hlm_problem_chi2(engine->problem, state, &score->chi2, engine->context.error));
    return HLM_FAIL(engine->context.error, HLM_NUMERICAL_FAILURE,
                    "chi2 overflows at the start; scale the information down");
}

/* The back end is set up on another thread while the analysis runs. */
typedef struct {
    hlm_engine *engine;
    const double *state; /* to begin from there too, or NULL */
    hlm_score *score;
    hlm_pool *pool;
    hlm_status set_up_status, analysis_status;
    hlm_error analysis_error;
    double analysis_seconds;
} jobs;

static hlm_status set_up(hlm_engine *engine, const double *state, hlm_score *score) {
    HLM_TRY(engine->backend->create(&engine->context, &engine->work));
    HLM_TRY(engine->backend->load_factors(engine->work));
    return state ? hlm_engine_begin(engine, state, score) : HLM_OK;
}

static void set_up_job(void *context) {
    jobs *both = context;
    both->set_up_status = set_up(both->engine, both->state, both->score);
}

static void analysis_job(void *context) {
    jobs *both = context;
    hlm_engine *engine = both->engine;
    double mark = hlm_now();
    both->analysis_status =
        hlm_analyse(&engine->layout.pattern, engine->context.device->style, both->pool,
                    &engine->analysis_arena, &engine->analysis, &both->analysis_error);
    both->analysis_seconds = hlm_lap(&mark);
}

static hlm_status analyse_and_set_up(jobs *both) {
    hlm_context *context = &both->engine->context;
    double *stages = context->stage_seconds, before[HLM_STAGE_COUNT], mark = hlm_now();
    memcpy(before, stages, sizeof before);
    context->pool = NULL;
    hlm_pool_run_both(both->pool, analysis_job, set_up_job, both);
    context->pool = both->pool;

    /* Stages add up to the time that passed, so the set-up counts only as far as it was not hidden.
     */
    const double exposed = hlm_lap(&mark) - both->analysis_seconds;
    double spent = 0;
    for (int32_t s = 0; s < HLM_STAGE_COUNT; s++) spent += stages[s] - before[s];
    for (int32_t s = 0; s < HLM_STAGE_COUNT && exposed < spent; s++)
        stages[s] = before[s] + (stages[s] - before[s]) * exposed / spent;
    stages[HLM_STAGE_ANALYSIS] += both->analysis_seconds;

    HLM_TRY(both->set_up_status);
    if (both->analysis_status != HLM_OK) *context->error = both->analysis_error;
    return both->analysis_status;
}

/* Each of these stages has work for all threads, so they follow each other. */
static hlm_status build_schur(hlm_engine *engine, double mark, const double *state,
                              hlm_score *score) {
    hlm_context *context = &engine->context;
    const bool factors = engine->schur.route != HLM_SOLVER_ITERATIVE_SCHUR;
    engine->solver = engine->schur.route;
    engine->backend = &hlm_schur_backend;
    context->schur = &engine->schur;
    context->problem = &engine->schur.remainder;
    if (factors)
        HLM_TRY(hlm_analyse(&engine->schur.reduced.pattern, context->device->style, context->pool,
                            &engine->analysis_arena, &engine->analysis, context->error));
    context->stage_seconds[HLM_STAGE_ANALYSIS] += hlm_lap(&mark);
    HLM_TRY(set_up(engine, state, score));
    return engine->backend->attach(engine->work, factors ? &engine->analysis : NULL);
}

hlm_status hlm_engine_build(hlm_engine *engine, const hlm_backend *backend, const hlm_hold *holds,
                            const double *state, hlm_score *score) {
    hlm_context *context = &engine->context;
    const hlm_options *options = context->options;
    double mark = hlm_now();
    engine->backend = context->device = backend;
    engine->solver = HLM_SOLVER_CHOLESKY;
    engine->analysis = (hlm_analysis){.ordering = "none"};
    context->problem = engine->problem;
    context->layout = &engine->layout;
    context->is_bundle = hlm_is_bundle(engine->problem);

    if (options->solver == HLM_SOLVER_AUTO ? context->is_bundle
                                           : options->solver != HLM_SOLVER_CHOLESKY) {
        const hlm_status status = hlm_schur_plan_build(
            context, holds, backend->style, &engine->arena, &engine->schur, &engine->layout);
        if (status == HLM_OK) return build_schur(engine, mark, state, score);
        if (status != HLM_BAD_INPUT || options->solver != HLM_SOLVER_AUTO) return status;
    }
    if (options->precision != HLM_PRECISION_DOUBLE)
        return HLM_FAIL(
            context->error, HLM_BAD_INPUT,
            "solver cholesky works in double precision only; use that, or a Schur solver");
    HLM_TRY(hlm_layout_build(context->problem, holds, NULL, &engine->arena, &engine->layout,
                             context->error));
    context->stage_seconds[HLM_STAGE_ANALYSIS] += hlm_lap(&mark);

    /* Callbacks must run on the caller's thread. */
    const bool begins_aside = !hlm_problem_has_callbacks(context->problem);
    jobs both = {engine, begins_aside ? state : NULL, score, .pool = context->pool};
    HLM_TRY(analyse_and_set_up(&both));
    HLM_TRY(backend->attach(engine->work, &engine->analysis));
    return begins_aside ? HLM_OK : hlm_engine_begin(engine, state, score);
}

void hlm_engine_release(hlm_engine *engine) {
    if (engine->work) engine->backend->destroy(engine->work);
    engine->work = NULL;
    engine->context.device_bytes = 0;
    hlm_arena_release(&engine->arena);
    hlm_arena_release(&engine->analysis_arena);
}
