#include "minimize/engine.h"

#include "base/clock.h"
#include "minimize/driven.h"
#include "problem/chi2.h"
#include "problem/reprojections.h"
#include "schur/backend.h"

hlm_status hlm_engine_load(hlm_engine *engine, const double *state, hlm_score *score) {
    HLM_TRY(engine->backend->load(engine->work, state, score));
    if (isfinite(score->chi2)) return HLM_OK;
    HLM_TRY(hlm_problem_chi2(engine->problem, state, &score->chi2, engine->context.error));
    /* Another rank may have the factor to name. */
    HLM_TRY(hlm_call_roll(engine->context.company, HLM_NONE, engine->context.error));
    return HLM_FAIL(engine->context.error, HLM_NUMERICAL_FAILURE,
                    "chi2 overflows at the start; scale the information down");
}

hlm_status hlm_engine_begin(hlm_engine *engine, const double *state, hlm_score *score) {
    HLM_TRY(hlm_engine_load(engine, state, score));
    return engine->backend->linearize(engine->work);
}

/* The analysis and the back end's set-up run side by side. One of them has the pool. */
typedef struct {
    hlm_engine *engine;
    const hlm_pattern *pattern; /* NULL if there is nothing to factor */
    const double *state;        /* to load that too, or NULL */
    hlm_score *score;
    hlm_pool *analysis_pool;
    hlm_status set_up_status, analysis_status;
    hlm_error analysis_error;
    double set_up_seconds, analysis_seconds;
} jobs;

static hlm_status set_up(hlm_engine *engine, const double *state, hlm_score *score) {
    HLM_TRY(engine->backend->create(&engine->context, &engine->work));
    HLM_TRY(engine->backend->load_factors(engine->work));
    return state ? hlm_engine_load(engine, state, score) : HLM_OK;
}

static void set_up_job(void *context) {
    jobs *both = context;
    double mark = hlm_now();
    both->set_up_status = set_up(both->engine, both->state, both->score);
    both->set_up_seconds = hlm_lap(&mark);
}

static void set_up_and_meanwhile_job(void *context) {
    jobs *both = context;
    hlm_engine *engine = both->engine;
    set_up_job(both);
    if (both->set_up_status != HLM_OK || !engine->meanwhile) return;
    double mark = hlm_now();
    both->set_up_status = engine->meanwhile(engine->meanwhile_user, engine->context.error);
    engine->context.stage_seconds[HLM_STAGE_START] += hlm_lap(&mark);
}

static void analysis_job(void *context) {
    jobs *both = context;
    hlm_engine *engine = both->engine;
    double mark = hlm_now();
    if (both->pattern)
        both->analysis_status = hlm_analyse(
            both->pattern, engine->context.device->style,
            (hlm_order_choice){engine->context.options->linear.ordering,
                               engine->driver.system.given_order, .may_be_simplicial = true,
                               .keeps_elimination = both->pattern == &engine->layout.pattern},
            both->analysis_pool, &engine->analysis_arena, &engine->analysis, &both->analysis_error);
    both->analysis_seconds = hlm_lap(&mark);
}

/* Stages add up to the time that passed, so the job aside counts only where it was not hidden. */
static void run_analysis_first(jobs *both) {
    hlm_context *context = &both->engine->context;
    double *stages = context->stage_seconds, before[HLM_STAGE_COUNT], mark = hlm_now();
    memcpy(before, stages, sizeof before);
    both->analysis_pool = context->pool;
    context->pool = NULL;
    hlm_pool_run_both(both->analysis_pool, analysis_job, set_up_and_meanwhile_job, both);
    context->pool = both->analysis_pool;

    const double exposed = hlm_lap(&mark) - both->analysis_seconds;
    double spent = 0;
    for (int32_t s = 0; s < HLM_STAGE_COUNT; s++) spent += stages[s] - before[s];
    for (int32_t s = 0; s < HLM_STAGE_COUNT && exposed < spent; s++)
        stages[s] = before[s] + (stages[s] - before[s]) * exposed / spent;
    stages[HLM_STAGE_ANALYSIS] += both->analysis_seconds;
}

static void run_set_up_first(jobs *both) {
    hlm_context *context = &both->engine->context;
    double mark = hlm_now();
    hlm_pool_run_both(context->pool, set_up_job, analysis_job, both);
    context->stage_seconds[HLM_STAGE_ANALYSIS] += hlm_lap(&mark) - both->set_up_seconds;
}

static hlm_status attach(const jobs *both) {
    hlm_engine *engine = both->engine;
    HLM_TRY(both->set_up_status);
    if (both->analysis_status != HLM_OK) *engine->context.error = both->analysis_error;
    HLM_TRY(both->analysis_status);
    return engine->backend->attach(engine->work, both->pattern ? &engine->analysis : NULL);
}

/* The reduced system is small beside the observations, so the set-up is the larger job. */
static hlm_status build_schur(hlm_engine *engine, const double *state, hlm_score *score) {
    engine->solver = engine->schur.route;
    engine->backend = &hlm_schur_backend;
    engine->context.schur = &engine->schur;
    engine->context.problem = &engine->schur.remainder;
    jobs both = {.engine = engine, .state = state, .score = score};
    if (engine->solver != HLM_SOLVER_ITERATIVE_SCHUR) both.pattern = &engine->schur.reduced.pattern;
    run_set_up_first(&both);
    return attach(&both);
}

static hlm_status build_cholesky(hlm_engine *engine, const double *state, hlm_score *score) {
    jobs both = {.engine = engine, .pattern = &engine->layout.pattern, .score = score};
    if (!hlm_problem_has_callbacks(engine->problem))
        both.state = state; /* they need the caller's thread */
    run_analysis_first(&both);
    HLM_TRY(attach(&both));
    return both.state ? HLM_OK : hlm_engine_load(engine, state, score);
}

static hlm_status build_driven(hlm_engine *engine, const double *state, hlm_score *score) {
    engine->backend = &hlm_driven_backend;
    engine->context.driver = &engine->driver;
    engine->driver.system.solver = engine->solver;
    HLM_TRY(set_up(engine, NULL, NULL));
    HLM_TRY(engine->backend->attach(engine->work, NULL));
    return hlm_engine_load(engine, state, score);
}

static hlm_status check_options(const hlm_engine *engine, hlm_linear_solver solver) {
    if (hlm_is_unsymmetric(solver))
        return HLM_FAIL(engine->context.error, HLM_BAD_INPUT,
                        "solver %s is for unsymmetric matrices, and a step's is symmetric; use "
                        "cholesky or pcg",
                        HLM_SOLVER_NAMES[solver]);
    return hlm_check_options_suit(&engine->context.options->linear, solver, engine->order_count > 0,
                                  engine->context.error);
}

/* Auto takes a Schur solver for a bundle, unless the options are meant for another. */
static bool tries_schur(const hlm_engine *engine) {
    const hlm_options *options = engine->context.options;
    if (engine->context.company) return true;
    if (options->solver != HLM_SOLVER_AUTO) return hlm_is_schur(options->solver);
    return engine->context.is_bundle && engine->order_count == 0 &&
           options->linear.ordering == HLM_ORDERING_AUTO && !hlm_asks_for_krylov(&options->linear);
}

static bool is_fit(const hlm_problem *problem) {
    if (!hlm_problem_has_callbacks(problem)) return false;
    for (int32_t v = 0; v < problem->variable_count; v++)
        if (hlm_variable_is_pose(&problem->variables[v])) return false;
    return true;
}

hlm_status hlm_engine_build(hlm_engine *engine, const hlm_backend *backend, const hlm_hold *holds,
                            const double *state, hlm_score *score) {
    hlm_context *context = &engine->context;
    const hlm_options *options = context->options;
    double mark = hlm_now();
    engine->backend = context->device = backend;
    engine->solver = options->solver != HLM_SOLVER_AUTO      ? options->solver
                     : hlm_asks_for_krylov(&options->linear) ? HLM_SOLVER_PCG
                                                             : HLM_SOLVER_CHOLESKY;
    engine->audit.problem = engine->problem;
    engine->analysis = (hlm_analysis){.ordering = "none"};
    context->problem = engine->problem;
    context->schur = NULL;
    context->layout = &engine->layout;
    context->is_bundle = context->company || hlm_is_bundle(engine->problem) ||
                         hlm_has_camera_formula(engine->problem);
    context->is_fit = !context->is_bundle && is_fit(engine->problem);

    if (tries_schur(engine)) {
        const hlm_status status = hlm_schur_plan_build(
            context, holds, backend->style, &engine->arena, &engine->schur, &engine->layout);
        context->stage_seconds[HLM_STAGE_ANALYSIS] += hlm_lap(&mark);
        if (status == HLM_OK) HLM_TRY(check_options(engine, engine->schur.route));
        if (status == HLM_OK) return build_schur(engine, state, score);
        if (status != HLM_BAD_INPUT || options->solver != HLM_SOLVER_AUTO || context->company)
            return status;
    }
    HLM_TRY(check_options(engine, engine->solver));
    HLM_TRY(hlm_layout_build(context->problem, holds, NULL, &engine->arena, &engine->layout,
                             context->error));
    if (engine->order_count > 0) {
        engine->driver.system.given_order = hlm_order_named_first(
            &engine->layout, engine->order, engine->order_count, &engine->arena);
        if (engine->arena.failed) return HLM_FAIL_MEMORY(context->error);
    }
    context->stage_seconds[HLM_STAGE_ANALYSIS] += hlm_lap(&mark);
    /* The back ends can factor H where they assemble it. */
    if (engine->solver == HLM_SOLVER_CHOLESKY && options->precision == HLM_PRECISION_DOUBLE)
        return build_cholesky(engine, state, score);
    return build_driven(engine, state, score);
}

hlm_linear_plan hlm_engine_plan(const hlm_engine *engine) {
    if (engine->driver.queue) return engine->driver.plan;
    const hlm_analysis *analysis = &engine->analysis;
    return (hlm_linear_plan){
        .ordering = analysis->ordering,
        .preconditioner = engine->solver == HLM_SOLVER_ITERATIVE_SCHUR ? "block-jacobi" : "none",
        .nonzeros = analysis->nonzeros,
        .flops = analysis->flops};
}

void hlm_engine_release(hlm_engine *engine) {
    if (engine->work) engine->backend->destroy(engine->work);
    engine->work = NULL;
    engine->context.device_bytes = 0;
    hlm_arena_release(&engine->audit.arena);
    engine->audit = (hlm_audit){0};
    engine->driver = (hlm_driver){0};
    hlm_arena_release(&engine->arena);
    hlm_arena_release(&engine->analysis_arena);
}
