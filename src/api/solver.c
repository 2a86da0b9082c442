/* The public solver: start, gauge, plan, minimizer, and the estimate back into the problem. */
#include "api/solver.h"

#include <inttypes.h>
#include <stdlib.h>

#include "api/covariance.h"
#include "base/clock.h"
#include "minimize/alignment.h"
#include "minimize/minimizer.h"
#include "minimize/opening.h"
#include "problem/chi2.h"
#include "problem/closures.h"
#include "problem/reprojections.h"
#include "problem/start.h"

static const char *const STAGE_NAMES[HLM_STAGE_COUNT] = {
    "start", "analysis", "allocation", "transfer",   "linearize", "blocks",
    "schur", "iterate",  "factor",     "substitute", "update",    "other"};

static const struct {
    const char *name, *message;
} TERMINATIONS[] = {
    [HLM_CONVERGED] = {"converged", ""},
    [HLM_MAX_ITERATIONS] = {"max-iterations",
                            "the solve has not converged in its iterations; raise max-iterations"},
    [HLM_TIME_LIMIT] = {"time-limit", "the solve has not converged in its time; raise time-limit"},
    [HLM_STOPPED] = {"stopped", "the solve was stopped on request; solve again to go on"},
    [HLM_STALLED] = {"stalled", "the solve found no way further down, short of an optimum; try "
                                "another start or method, and check any Jacobians of your own"},
    [HLM_FAILED] = {"failed", ""}};

hlm_status hlm_solver_create(hlm_problem *problem, hlm_solver **solver) {
    if (solver) *solver = NULL;
    if (!problem || !solver) return HLM_BAD_INPUT;
    hlm_solver *fresh = calloc(1, sizeof *fresh);
    const hlm_status status = hlm_conclude(
        problem->company, fresh ? HLM_OK : HLM_FAIL_MEMORY(&problem->error), &problem->error);
    if (status != HLM_OK || !fresh) return free(fresh), status;
    fresh->engine.problem = fresh->problem = problem;
    fresh->engine.context = (hlm_context){.options = &fresh->options, .error = &fresh->error};
    *solver = fresh;
    return HLM_OK;
}

static void forget_plan(hlm_solver *solver) {
    hlm_engine_release(&solver->engine);
    hlm_arena_release(&solver->arena);
    solver->state = NULL;
}

void hlm_solver_destroy(hlm_solver *solver) {
    if (!solver) return;
    forget_plan(solver);
    free(solver->engine.order);
    free(solver);
}

const char *hlm_solver_message(const hlm_solver *solver) {
    return solver ? solver->error.text : "there is no solver handle; create one first";
}

void hlm_solver_on_iteration(hlm_solver *solver, hlm_iteration_callback callback, void *user) {
    if (!solver) return;
    solver->on_iteration = callback;
    solver->user = user;
}

static hlm_status find_variables(hlm_solver *solver, int64_t count, const uint64_t *ids,
                                 bool *named, int32_t *order) {
    for (int64_t i = 0; i < count; i++) {
        const int32_t v = order[i] = hlm_problem_find(solver->problem, ids[i]);
        if (v == HLM_NONE || named[v])
            return HLM_FAIL(&solver->error, HLM_BAD_INPUT,
                            "the order names variable %" PRIu64 "%s; name each at most once",
                            ids[i], v == HLM_NONE ? ", which does not exist" : " twice");
        named[v] = true;
    }
    return HLM_OK;
}

hlm_status hlm_solver_set_order(hlm_solver *solver, int64_t count, const uint64_t *ids) {
    if (!solver) return HLM_BAD_INPUT;
    if (solver->problem->solving || count < 0 || count > INT32_MAX || (count > 0 && !ids))
        return HLM_FAIL(
            &solver->error, HLM_BAD_INPUT,
            "an order takes a count from 0 on and that many ids, and is set between solves");
    int32_t *order = malloc((size_t)(count + 1) * sizeof *order);
    bool *named = calloc((size_t)solver->problem->variable_count + 1, sizeof *named);
    const hlm_status status = order && named ? find_variables(solver, count, ids, named, order)
                                             : HLM_FAIL_MEMORY(&solver->error);
    free(named);
    free(status == HLM_OK ? solver->engine.order : order);
    HLM_TRY(status);
    solver->engine.order = order;
    solver->engine.order_count = count;
    forget_plan(solver);
    return HLM_OK;
}

/* Takes the options, and drops a plan that they or the problem have outdated. */
static hlm_status adopt_options(hlm_solver *solver, hlm_options given) {
    const hlm_options *old = &solver->options, *options = &given;
    const hlm_status status = hlm_apply_loss_option(solver->problem, options, &solver->error);
    if (given.precision == HLM_PRECISION_AUTO) given.precision = HLM_PRECISION_DOUBLE;
    solver->engine.context.company = solver->problem->company;
    /* Ranks plan together, and one cannot know whether another's share has changed. */
    if (solver->problem->company ||
        solver->structure_revision != solver->problem->structure_revision ||
        options->device.kind != old->device.kind || options->device.index != old->device.index ||
        options->threads != old->threads || options->instructions != old->instructions ||
        options->solver != old->solver || options->precision != old->precision ||
        options->damping != old->damping || !hlm_same_linear_plan(&options->linear, &old->linear) ||
        strcmp(options->cuda_plugin, old->cuda_plugin) != 0)
        forget_plan(solver);
    solver->options = *options;
    solver->structure_revision = solver->problem->structure_revision;
    return status;
}

static hlm_status choose_start(hlm_solver *solver) {
    const hlm_problem *problem = solver->problem;
    const hlm_init init = solver->options.init;
    bool any_value = problem->company != NULL;
    for (int32_t v = 0; v < problem->variable_count && !any_value; v++)
        any_value = problem->variables[v].has_value && !problem->variables[v].fixed;
    const bool tree = init == HLM_INIT_AUTO ? !any_value : init != HLM_INIT_FILE;
    solver->summary.init = tree ? "tree" : "file";
    HLM_TRY(hlm_start(problem, HLM_INIT_FILE, solver->state, &solver->error));
    if (!tree) return HLM_OK;
    /* Values that overflow are no obstacle to a start that leaves them aside. */
    const hlm_status status =
        hlm_problem_chi2(problem, solver->state, &solver->summary.initial_chi2, &solver->error);
    if (status != HLM_NUMERICAL_FAILURE) HLM_TRY(status);
    return hlm_start(problem, HLM_INIT_TREE, solver->state, &solver->error);
}

static hlm_status align_bundle(hlm_solver *solver) {
    const hlm_problem *problem = solver->problem;
    if (solver->options.init != HLM_INIT_AUTO || !hlm_is_bundle(problem) ||
        problem->batches[HLM_SE3_POSITION_PRIOR].count == 0)
        return HLM_OK;
    bool moved = false;
    HLM_TRY(
        hlm_problem_chi2(problem, solver->state, &solver->summary.initial_chi2, &solver->error));
    HLM_TRY(
        hlm_align_to_priors(problem, solver->fresh_holds, solver->state, &moved, &solver->error));
    if (moved) solver->summary.init = "aligned";
    return HLM_OK;
}

static hlm_status check_options_suit(hlm_solver *solver, bool is_bundle) {
    const hlm_options *o = &solver->options;
    if (is_bundle && (o->init == HLM_INIT_TREE || o->init == HLM_INIT_CHORDAL))
        return HLM_FAIL(
            &solver->error, HLM_BAD_INPUT,
            "no spanning tree places the cameras and points of a bundle; use init file");
    if (o->init == HLM_INIT_CHORDAL && solver->problem->batches[HLM_SO2_BETWEEN].count > 0)
        return HLM_FAIL(
            &solver->error, HLM_BAD_INPUT,
            "there is no chordal start for SO(2) variables; use init tree, or SE(2) poses");
    if (!is_bundle && solver->problem->variable_count > 0 &&
        (o->hold_poses || o->hold_points || o->hold_rigs || o->hold_focal_length ||
         o->hold_distortion || o->refine_principal_point))
        return HLM_FAIL(&solver->error, HLM_BAD_INPUT,
                        "the hold and refine options are for bundles, and this problem has no "
                        "camera; fix variables instead, as FIX lines do");
    return HLM_OK;
}

void hlm_warn_of_loose_components(const hlm_solver *solver) {
    if (solver->gauge.held_poses > 1)
        hlm_problem_warn(solver->problem,
                         "%d components are not tied to each other or to the world, so each stays "
                         "where its first pose starts; add edges or priors to place them",
                         solver->gauge.held_poses);
}

static hlm_status choose_start_and_gauge(hlm_solver *solver) {
    HLM_TRY(check_options_suit(solver, solver->problem->company || hlm_is_bundle(solver->problem)));
    const hlm_problem *problem = solver->problem;
    const size_t bytes = (size_t)problem->variable_count * sizeof(hlm_hold);
    if (!solver->state) {
        solver->holds = HLM_NEW_ZEROED(&solver->arena, hlm_hold, problem->variable_count);
        solver->fresh_holds = HLM_NEW(&solver->arena, hlm_hold, problem->variable_count);
        solver->state = HLM_NEW(&solver->arena, double, problem->value_count);
        if (solver->arena.failed) return HLM_FAIL_MEMORY(&solver->error);
    }
    HLM_TRY(choose_start(solver));
    if (problem->company || hlm_is_bundle(problem) || hlm_has_camera_formula(problem)) {
        hlm_hold_in_bundle(problem, &solver->options, solver->fresh_holds);
        solver->gauge = (hlm_gauge_summary){"held nothing: bundles keep their gauge free", 0};
        if (problem->company) HLM_TRY(hlm_prepare_share(solver));
        HLM_TRY(align_bundle(solver));
    } else {
        HLM_TRY(hlm_choose_gauge(problem, solver->fresh_holds, &solver->gauge, &solver->error));
    }
    hlm_warn_of_loose_components(solver);
    if (memcmp(solver->holds, solver->fresh_holds, bytes) != 0) hlm_engine_release(&solver->engine);
    memcpy(solver->holds, solver->fresh_holds, bytes);
    return HLM_OK;
}

hlm_status hlm_solver_find_start(hlm_solver *solver, const hlm_options *options) {
    hlm_options defaults;
    HLM_TRY(adopt_options(solver, *hlm_options_or_defaults(options, &defaults)));
    if (solver->options.init == HLM_INIT_CHORDAL)
        return HLM_FAIL(&solver->error, HLM_BAD_INPUT,
                        "only a solve makes a chordal start; solve with max-iterations 0 first");
    return choose_start_and_gauge(solver);
}

static hlm_status begin(hlm_solver *solver, hlm_score *score) {
    hlm_engine *engine = &solver->engine;
    const bool factors_changed = solver->factors_revision != solver->problem->factors_revision;
    solver->factors_revision = solver->problem->factors_revision;
    if (engine->work && hlm_is_schur(engine->solver) && hlm_schur_plan_is_outdated(&engine->schur))
        hlm_engine_release(engine);
    solver->summary.plan_reused = engine->work != NULL;
    if (!engine->work) return hlm_solver_build_engine(solver, score);
    if (hlm_is_schur(engine->solver)) hlm_schur_plan_refresh(&engine->schur);
    if (factors_changed) HLM_TRY(engine->backend->load_factors(engine->work));
    return hlm_engine_load(engine, solver->state, score);
}

/* Leaves the back end linearized at the start. */
static hlm_status open_solve(hlm_solver *solver, hlm_minimizer *run, hlm_opening *opening) {
    hlm_engine *engine = &solver->engine;
    hlm_summary *summary = &solver->summary;
    const hlm_init init = solver->problem->company ? HLM_INIT_FILE : solver->options.init;
    if (init == HLM_INIT_AUTO || init == HLM_INIT_CHORDAL) engine->meanwhile = hlm_prepare_opening;
    engine->meanwhile_user = opening;
    const hlm_status status = begin(solver, &run->score);
    engine->meanwhile = NULL;
    HLM_TRY(status);
    if (isnan(summary->initial_chi2) && strcmp(summary->init, "file") == 0)
        summary->initial_chi2 = run->score.chi2;
    const bool has_time =
        hlm_now() - run->began - hlm_loading_seconds(solver) < solver->options.time_limit;
    if (init == HLM_INIT_CHORDAL) HLM_TRY(hlm_open_chordally(opening));
    if (init == HLM_INIT_AUTO && has_time) HLM_TRY(hlm_open_well(opening));
    hlm_keep_levelling_for_steps(run->levelling);
    if (opening->name) summary->init = opening->name;
    run->factorizations = opening->chordal.factorizations;
    return engine->backend->linearize(engine->work);
}

/* Variables that were held at values of their own keep them bit for bit. */
void hlm_write_estimate(hlm_problem *problem, const hlm_hold *holds, const double *state) {
    for (int32_t v = 0; v < problem->variable_count; v++) {
        hlm_variable *variable = &problem->variables[v];
        double *value = problem->values + variable->offset, own[HLM_MAX_POSE_VALUES];
        const double *estimate = state + variable->offset;
        const size_t bytes = variable->value_size * sizeof(double);
        if (holds[v] == HLM_HOLD_ALL && hlm_quaternion_at(variable->manifold) != HLM_NONE) {
            memcpy(own, value, bytes);
            hlm_normalise(variable->manifold, own);
            if (variable->has_value && memcmp(own, estimate, bytes) == 0) continue;
        }
        memcpy(value, estimate, bytes);
        variable->has_value = true;
    }
}

static hlm_status solve(hlm_solver *solver, hlm_minimizer *run) {
    hlm_engine *engine = &solver->engine;
    hlm_summary *summary = &solver->summary;
    HLM_TRY(choose_start_and_gauge(solver));
    engine->context.stage_seconds[HLM_STAGE_START] = hlm_now() - run->began;
    hlm_opening opening = {
        .chordal = {.engine = engine, .holds = solver->holds, .levelling = run->levelling},
        .state = solver->state,
        .state_is_tree = strcmp(summary->init, "tree") == 0,
        .score = &run->score};
    hlm_status status = open_solve(solver, run, &opening);
    hlm_arena_release(&opening.arena);
    HLM_TRY(status);
    summary->solver = HLM_SOLVER_NAMES[engine->solver];
    const hlm_linear_plan plan = hlm_engine_plan(engine);
    summary->ordering = plan.ordering;
    summary->preconditioner = plan.preconditioner;
    for (int32_t u = 0; u < engine->layout.unknown_count; u++)
        summary->unknowns += engine->layout.unknowns[u].size;
    summary->factor_nonzeros = plan.nonzeros;
    summary->factor_flops = plan.flops;

    run->began += hlm_loading_seconds(solver);
    run->backend = engine->backend;
    run->work = engine->work;
    run->state = solver->state;
    run->audit = solver->options.measure_steps ? &engine->audit : NULL;
    status = hlm_minimize(run);
    if (status == HLM_NUMERICAL_FAILURE) hlm_explain_singularity(solver);
    HLM_TRY(status);
    summary->device_bytes = engine->context.device_bytes;
    summary->promoted = engine->driver.promoted;
    summary->final_chi2 = run->score.chi2;
    summary->final_cost = run->score.cost;
    summary->observations_behind =
        hlm_count_behind(solver->problem, solver->state, engine->context.pool);
    if (solver->problem->company) HLM_TRY(hlm_summarise_shares(solver));
    hlm_write_estimate(solver->problem, solver->holds, solver->state);
    return HLM_OK;
}

static void open_summary(hlm_solver *solver) {
    hlm_context *context = &solver->engine.context;
    memset(context->stage_seconds, 0, sizeof context->stage_seconds);
    context->linear_iterations = 0;
    solver->summary = (hlm_summary){.device = solver->device,
                                    .device_name = solver->device_name,
                                    .method = HLM_METHOD_NAMES[solver->options.method],
                                    .solver = HLM_SOLVER_NAMES[solver->options.solver],
                                    .precision = HLM_PRECISION_NAMES[solver->options.precision],
                                    .init = "",
                                    .ordering = "",
                                    .preconditioner = "",
                                    .gauge = solver->gauge.text,
                                    .threads = hlm_pool_size(context->pool),
                                    .ranks = context->company ? context->company->ranks.count : 1,
                                    .reductions = "none",
                                    .initial_chi2 = (double)NAN,
                                    .final_chi2 = (double)NAN,
                                    .final_cost = (double)NAN};
}

static void close_summary(hlm_solver *solver, const hlm_minimizer *run, double seconds) {
    hlm_summary *summary = &solver->summary;
    double *stages = solver->engine.context.stage_seconds;
    summary->termination = TERMINATIONS[run->termination].name;
    summary->iterations = run->iterations;
    summary->factorizations =
        solver->engine.solver == HLM_SOLVER_ITERATIVE_SCHUR || hlm_is_krylov(solver->engine.solver)
            ? 0
            : run->factorizations;
    summary->linear_iterations = solver->engine.context.linear_iterations;
    double other = summary->seconds = seconds - hlm_loading_seconds(solver) - run->audit_seconds;
    for (int32_t stage = 0; stage < HLM_STAGE_OTHER; stage++) other -= stages[stage];
    stages[HLM_STAGE_OTHER] = fmax(other, 0);
    solver->termination = run->termination;
    solver->solved = true;
}

hlm_status hlm_solver_solve(hlm_solver *solver, const hlm_options *options) {
    if (!solver) return HLM_BAD_INPUT;
    if (solver->problem->solving)
        return HLM_FAIL(&solver->error, HLM_BAD_INPUT,
                        "the problem is being solved; solve again once that has returned");
    const double began = hlm_now();
    const hlm_options last_loss = hlm_last_loss_option(solver->problem);
    hlm_options defaults;
    hlm_status status = adopt_options(solver, *hlm_options_or_defaults(options, &defaults));
    const bool is_graduated =
        !solver->problem->company && hlm_has_doubtful_factors(solver->problem);
    hlm_context *context = &solver->engine.context;
    if (!solver->engine.work) context->threads = hlm_solver_threads(solver);
    context->pool = hlm_pool_create(is_graduated ? 1 : context->threads);
    open_summary(solver);

    hlm_levelling levelling = {.engine = &solver->engine};
    hlm_minimizer run = {.context = context,
                         .levelling = &levelling,
                         .on_iteration = solver->on_iteration,
                         .user = solver->user,
                         .began = began};
    solver->problem->solving = true;
    if (status == HLM_OK)
        status = is_graduated ? hlm_solve_graduated(solver, &run) : solve(solver, &run);
    hlm_arena_release(&levelling.arena);
    status = hlm_conclude(context->company, status, &solver->error);
    if (status == HLM_OK && run.termination != HLM_CONVERGED)
        status = HLM_FAIL(&solver->error, HLM_NOT_CONVERGED, "%s",
                          TERMINATIONS[run.termination].message);
    solver->problem->solving = false;
    hlm_pool_destroy(context->pool);
    context->pool = NULL;
    if (status == HLM_OK) solver->error.text[0] = '\0';
    if (status != HLM_OK && status != HLM_NOT_CONVERGED) {
        run.termination = HLM_FAILED;
        forget_plan(solver);
        (void)hlm_apply_loss_option(solver->problem, &last_loss, &(hlm_error){""});
    }
    close_summary(solver, &run, hlm_now() - began);
    return status;
}

hlm_status hlm_solver_get_summary(hlm_solver *solver, hlm_summary *summary) {
    if (!solver) return HLM_BAD_INPUT;
    if (!solver->solved)
        return HLM_FAIL(&solver->error, HLM_BAD_INPUT, "there is no summary yet; solve first");
    if (hlm_export_struct(summary, &solver->summary, sizeof solver->summary) == HLM_OK)
        return HLM_OK;
    return HLM_FAIL(&solver->error, HLM_BAD_INPUT,
                    "`summary` has no size; set it to sizeof *summary");
}

hlm_status hlm_solver_get_stage(const hlm_solver *solver, int32_t index, const char **name,
                                double *seconds) {
    if (!solver || !solver->solved || index < 0 || index >= HLM_STAGE_COUNT) return HLM_BAD_INPUT;
    if (name) *name = STAGE_NAMES[index];
    if (seconds) *seconds = solver->engine.context.stage_seconds[index];
    return HLM_OK;
}
