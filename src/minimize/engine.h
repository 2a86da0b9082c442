/* A plan and a back end's work for one problem: what a solver keeps from one solve to the next. */
#ifndef HLM_MINIMIZE_ENGINE_H
#define HLM_MINIMIZE_ENGINE_H

#include "linear/driver.h"
#include "minimize/audit.h"
#include "schur/plan.h"

/* It starts zeroed, apart from the problem, any order, and the context's options, threads, pool and
 * error. */
typedef struct {
    const hlm_problem *problem;
    int32_t *order; /* of variables, from the caller */
    int64_t order_count;
    /* If set, a build may call it beside the analysis. */
    hlm_status (*meanwhile)(void *user, hlm_error *error);
    void *meanwhile_user;
    hlm_context context;
    hlm_linear_solver solver;
    hlm_schur_plan schur;
    const hlm_backend *backend;
    hlm_work *work;
    hlm_layout layout;
    hlm_analysis analysis;
    hlm_driver driver; /* for all but the Schur solvers and Cholesky in double */
    hlm_audit audit;
    hlm_arena arena, analysis_arena;
} hlm_engine;

/* Makes the plan and the work, and loads `state` as hlm_engine_load does. */
hlm_status hlm_engine_build(hlm_engine *engine, const hlm_backend *backend, const hlm_hold *holds,
                            const double *state, hlm_score *score);

/* Makes `state` the estimate, and scores it. */
hlm_status hlm_engine_load(hlm_engine *engine, const double *state, hlm_score *score);

/* The same, and linearizes there. */
hlm_status hlm_engine_begin(hlm_engine *engine, const double *state, hlm_score *score);

/* What the linear solver has chosen, and what it costs. */
hlm_linear_plan hlm_engine_plan(const hlm_engine *engine);

void hlm_engine_release(hlm_engine *engine);

#endif
