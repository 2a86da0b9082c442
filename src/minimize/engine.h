/* A plan and a back end's work for one problem: what a solver keeps from one solve to the next. */
#ifndef HLM_MINIMIZE_ENGINE_H
#define HLM_MINIMIZE_ENGINE_H

#include "minimize/backend.h"

/* It starts zeroed, apart from the context's problem, options, threads, pool and error. */
typedef struct {
    hlm_context context;
    const hlm_backend *backend;
    hlm_work *work;
    hlm_layout layout;
    hlm_analysis analysis;
    hlm_arena arena, analysis_arena;
} hlm_engine;

/* Makes the plan and the work, and begins from `state` as hlm_engine_begin does. */
hlm_status hlm_engine_build(hlm_engine *engine, const hlm_backend *backend, const hlm_hold *holds,
                            const double *state, double *chi2);

/* Loads `state`, gives its chi2, and linearizes there. */
hlm_status hlm_engine_begin(hlm_engine *engine, const double *state, double *chi2);

void hlm_engine_release(hlm_engine *engine);

#endif
