#include "minimize/engine.h"

#include "base/clock.h"
#include "problem/chi2.h"

hlm_status hlm_engine_begin(hlm_engine *engine, const double *state, double *chi2) {
    HLM_TRY(engine->backend->load(engine->work, state, chi2));
    if (isfinite(*chi2)) return engine->backend->linearize(engine->work);
    HLM_TRY(hlm_problem_chi2(engine->context.problem, state, chi2, engine->context.error));
    return HLM_FAIL(engine->context.error, HLM_NUMERICAL_FAILURE,
                    "chi2 overflows at the start; scale the information down");
}

/* The back end is set up on another thread while the analysis runs. */
typedef struct {
    hlm_engine *engine;
    const double *state; /* to begin from there too, or NULL */
    double *chi2;
    hlm_pool *pool;
    hlm_status set_up_status, analysis_status;
    hlm_error analysis_error;
    double analysis_seconds;
} jobs;

static hlm_status set_up(hlm_engine *engine, const double *state, double *chi2) {
    HLM_TRY(engine->backend->create(&engine->context, &engine->work));
    HLM_TRY(engine->backend->load_factors(engine->work));
    return state ? hlm_engine_begin(engine, state, chi2) : HLM_OK;
}

static void set_up_job(void *context) {
    jobs *both = context;
    both->set_up_status = set_up(both->engine, both->state, both->chi2);
}

static void analysis_job(void *context) {
    jobs *both = context;
    hlm_engine *engine = both->engine;
    double mark = hlm_now();
    both->analysis_status =
        hlm_analyse(&engine->layout.pattern, engine->backend->style, both->pool,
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

hlm_status hlm_engine_build(hlm_engine *engine, const hlm_backend *backend, const hlm_hold *holds,
                            const double *state, double *chi2) {
    hlm_context *context = &engine->context;
    double mark = hlm_now();
    engine->backend = backend;
    context->layout = &engine->layout;
    HLM_TRY(
        hlm_layout_build(context->problem, holds, &engine->arena, &engine->layout, context->error));
    context->stage_seconds[HLM_STAGE_ANALYSIS] += hlm_lap(&mark);

    /* Callbacks must run on the caller's thread. */
    const bool begins_aside = !hlm_problem_has_callbacks(context->problem);
    jobs both = {engine, begins_aside ? state : NULL, chi2, .pool = context->pool};
    HLM_TRY(analyse_and_set_up(&both));
    HLM_TRY(backend->attach(engine->work, &engine->analysis));
    return begins_aside ? HLM_OK : hlm_engine_begin(engine, state, chi2);
}

void hlm_engine_release(hlm_engine *engine) {
    if (engine->work) engine->backend->destroy(engine->work);
    engine->work = NULL;
    engine->context.device_bytes = 0;
    hlm_arena_release(&engine->arena);
    hlm_arena_release(&engine->analysis_arena);
}
