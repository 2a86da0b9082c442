#include "minimize/engine.h"

#include "base/clock.h"
#include "problem/chi2.h"

/* From this many block columns, the analysis makes better use of the threads by itself. */
enum { PARALLEL_ANALYSIS = 30000 };

hlm_status hlm_engine_begin(hlm_engine *engine, const double *state, double *chi2) {
    HLM_TRY(engine->backend->load(engine->work, state, chi2));
    if (isfinite(*chi2)) return engine->backend->linearize(engine->work);
    HLM_TRY(hlm_problem_chi2(engine->context.problem, state, chi2, engine->context.error));
    return HLM_FAIL(engine->context.error, HLM_NUMERICAL_FAILURE,
                    "chi2 overflows at the start; scale the information down");
}

/* Two jobs that can run side by side. The first stays on the calling thread, as callbacks must. */
typedef struct {
    hlm_engine *engine;
    const double *state;
    double *chi2;
    hlm_pool *analysis_pool;
    hlm_status status[2];
    hlm_error analysis_error;
    double set_up_seconds;
} jobs;

static hlm_status set_up(hlm_engine *engine, const double *state, double *chi2) {
    HLM_TRY(engine->backend->create(&engine->context, &engine->work));
    HLM_TRY(engine->backend->load_factors(engine->work));
    return hlm_engine_begin(engine, state, chi2);
}

static void run_job(void *context, int32_t index, int32_t thread) {
    (void)thread;
    jobs *both = context;
    hlm_engine *engine = both->engine;
    if (index == 0) {
        double mark = hlm_now();
        both->status[0] = set_up(engine, both->state, both->chi2);
        both->set_up_seconds = hlm_lap(&mark);
    } else {
        both->status[1] =
            hlm_analyse(&engine->layout.pattern, engine->backend->style, both->analysis_pool,
                        &engine->analysis_arena, &engine->analysis, &both->analysis_error);
    }
}

hlm_status hlm_engine_build(hlm_engine *engine, const hlm_backend *backend, const hlm_hold *holds,
                            const double *state, double *chi2) {
    hlm_context *context = &engine->context;
    double mark = hlm_now();
    engine->backend = backend;
    context->layout = &engine->layout;
    HLM_TRY(hlm_layout_build(context->problem, holds, &engine->arena, &engine->layout,
                             context->error));

    hlm_pool *pool = context->pool;
    const bool side_by_side = engine->layout.pattern.columns < PARALLEL_ANALYSIS;
    jobs both = {.engine = engine, .state = state, .chi2 = chi2};
    context->pool = both.analysis_pool = side_by_side ? NULL : pool;
    hlm_pool_run(side_by_side ? pool : NULL, 2, run_job, &both);
    context->pool = pool;
    /* Of the analysis, only the time that the set-up did not hide. */
    context->stage_seconds[HLM_STAGE_ANALYSIS] += hlm_lap(&mark) - both.set_up_seconds;

    HLM_TRY(both.status[0]);
    if (both.status[1] != HLM_OK) *context->error = both.analysis_error;
    HLM_TRY(both.status[1]);
    return backend->attach(engine->work, &engine->analysis);
}

void hlm_engine_release(hlm_engine *engine) {
    if (engine->work) engine->backend->destroy(engine->work);
    engine->work = NULL;
    engine->context.device_bytes = 0;
    hlm_arena_release(&engine->arena);
    hlm_arena_release(&engine->analysis_arena);
}
