/* A solve with doubtful factors is a series of ordinary ones, by a solver of its own on a weighed
 * copy of the problem. Each counts as one iteration. */
#include <inttypes.h>

#include "api/solver.h"
#include "base/clock.h"
#include "minimize/graduation.h"
#include "problem/chi2.h"
#include "problem/start.h"

enum { ROUGH_ITERATIONS = 4 };
static const double ROUGH_TOLERANCE = 1e-2;

typedef struct {
    hlm_solver *outer, *inner;
    hlm_minimizer *run;
    hlm_weighed weighed;
    bool has_begun;
} series;

static double seconds_so_far(const series *s) {
    return hlm_now() - s->run->began - hlm_loading_seconds(s->outer);
}

static void add_up(const series *s) {
    hlm_context *total = &s->outer->engine.context;
    const hlm_summary *last = &s->inner->summary;
    for (int32_t stage = 0; stage < HLM_STAGE_COUNT; stage++)
        total->stage_seconds[stage] += s->inner->engine.context.stage_seconds[stage];
    total->linear_iterations += last->linear_iterations;
    s->run->factorizations += last->factorizations;
    s->outer->summary.device_start_seconds += last->device_start_seconds;
    s->outer->summary.compile_seconds += last->compile_seconds;
}

static hlm_status solve_weighed(const series *s, hlm_options options) {
    if (options.loss.kind == HLM_LOSS_GNC) options.loss.kind = HLM_LOSS_NONE;
    options.loss_on = HLM_LOSS_ON_ALL; /* the copy has its marks already */
    options.time_limit = fmax(options.time_limit - seconds_so_far(s), 0);
    const hlm_status status = hlm_solver_solve(s->inner, &options);
    add_up(s);
    if (status == HLM_OK || status == HLM_NOT_CONVERGED) return HLM_OK;
    s->outer->error = s->inner->error;
    return status;
}

static hlm_score last_score(const series *s) {
    return (hlm_score){s->inner->summary.final_cost, s->inner->summary.final_chi2};
}

static hlm_status solve_round(void *context, hlm_round_kind kind, hlm_round_result *result) {
    series *s = context;
    hlm_options options = s->outer->options;
    options.init =
        kind == HLM_ROUND_AFRESH && options.init != HLM_INIT_FILE ? HLM_INIT_AUTO : HLM_INIT_FILE;
    if (kind != HLM_ROUND_FULL) {
        options.max_iterations = HLM_MIN(options.max_iterations, ROUGH_ITERATIONS);
        options.tolerance = fmax(options.tolerance, ROUGH_TOLERANCE);
    }
    HLM_TRY(solve_weighed(s, options));
    const hlm_summary *last = &s->inner->summary;
    /* Closing a long loop can take more steps than that before chi2 falls at all. */
    if (kind != HLM_ROUND_FULL && s->inner->termination == HLM_MAX_ITERATIONS &&
        last->final_chi2 == last->initial_chi2) {
        options.max_iterations = s->outer->options.max_iterations;
        HLM_TRY(solve_weighed(s, options));
    }
    *result = (hlm_round_result){s->inner->termination, last_score(s)};
    return HLM_OK;
}

static hlm_termination report(void *context, hlm_score score) {
    series *s = context;
    hlm_minimizer *run = s->run;
    run->iterations += s->has_begun;
    const hlm_iteration iteration = {.size = sizeof iteration,
                                     .iteration = run->iterations,
                                     .accepted = true,
                                     .chi2 = score.chi2,
                                     .cost = score.cost,
                                     .seconds = seconds_so_far(s),
                                     .linear_iterations = s->inner->summary.linear_iterations,
                                     .linear_residual = (double)NAN};
    s->has_begun = true;
    if (run->on_iteration && run->on_iteration(run->user, &iteration) != 0) return HLM_STOPPED;
    if (s->outer->options.max_iterations == 0) return HLM_MAX_ITERATIONS;
    return iteration.seconds >= s->outer->options.time_limit ? HLM_TIME_LIMIT : HLM_RUNNING;
}

/* A tree or a chordal start must not follow a false closure, so it has the trusted factors alone.
 */
static hlm_status find_start(series *s) {
    hlm_solver *outer = s->outer;
    hlm_problem *own = &s->weighed.problem;
    HLM_TRY(hlm_start(outer->problem, HLM_INIT_FILE, own->values, &outer->error));
    HLM_TRY(
        hlm_problem_chi2(outer->problem, own->values, &outer->summary.initial_chi2, &outer->error));
    memcpy(own->values, outer->problem->values, own->value_count * sizeof(double));
    for (const hlm_variable *v = own->variables; v < own->variables + own->variable_count; v++)
        hlm_normalise(v->manifold, own->values + v->offset);
    hlm_options options = outer->options;
    options.max_iterations = 0;
    if (options.init == HLM_INIT_AUTO) options.init = HLM_INIT_FILE;
    HLM_TRY(solve_weighed(s, options));
    outer->summary.init = s->inner->summary.init;
    return HLM_OK;
}

/* What was chosen is told of the last round. */
static void take_result(const series *s, hlm_score score) {
    hlm_solver *outer = s->outer;
    hlm_write_estimate(outer->problem, s->inner->holds, s->weighed.problem.values);
    memcpy(outer->device, s->inner->device, sizeof outer->device);
    memcpy(outer->device_name, s->inner->device_name, sizeof outer->device_name);
    outer->gauge = s->inner->gauge;
    outer->engine.solver = s->inner->engine.solver;
    const hlm_summary whole = outer->summary;
    hlm_summary *summary = &outer->summary;
    *summary = s->inner->summary;
    summary->device = whole.device, summary->device_name = whole.device_name;
    summary->gauge = whole.gauge, summary->init = whole.init;
    summary->initial_chi2 = whole.initial_chi2;
    summary->device_start_seconds = whole.device_start_seconds;
    summary->compile_seconds = whole.compile_seconds;
    summary->final_chi2 = score.chi2, summary->final_cost = score.cost;
    summary->plan_reused = false;
    hlm_warn_of_loose_components(outer);
}

static void warn_of_wholesale_rejection(const series *s) {
    int64_t rejected = 0;
    hlm_weighed_score(&s->weighed, s->weighed.problem.values);
    for (int64_t d = 0; d < s->weighed.count; d++)
        rejected += s->weighed.doubts[d].chi2 > s->weighed.doubts[d].threshold;
    if (rejected >= 10 && 10 * rejected > 9 * s->weighed.count)
        hlm_problem_warn(s->outer->problem,
                         "gnc rejected %" PRId64 " of %" PRId64
                         " loop closures; if their information overstates their precision, give "
                         "a higher threshold, such as gnc:1000",
                         rejected, s->weighed.count);
}

static hlm_status run_series(series *s) {
    hlm_solver *outer = s->outer;
    s->inner->engine.order = outer->engine.order;
    s->inner->engine.order_count = outer->engine.order_count;
    HLM_TRY(find_start(s));
    hlm_graduation graduation = {&s->weighed, solve_round,   report,
                                 s,           &outer->error, .score = last_score(s)};
    HLM_TRY(hlm_graduate(&graduation));
    s->run->termination = graduation.termination;
    take_result(s, graduation.score);
    if (graduation.termination == HLM_CONVERGED) warn_of_wholesale_rejection(s);
    return HLM_OK;
}

hlm_status hlm_solve_graduated(hlm_solver *solver, hlm_minimizer *run) {
    if (solver->options.measure_steps)
        return HLM_FAIL(&solver->error, HLM_BAD_INPUT,
                        "an iteration of gnc is many steps, so it has none to measure; leave out "
                        "measure-steps");
    hlm_arena arena = {0};
    series s = {solver, .run = run};
    const bool is_ready = hlm_weighed_create(solver->problem, &arena, &s.weighed) &&
                          hlm_solver_create(&s.weighed.problem, &s.inner) == HLM_OK;
    const hlm_status status = is_ready ? run_series(&s) : HLM_FAIL_MEMORY(&solver->error);
    if (s.inner) s.inner->engine.order = NULL; /* which was borrowed */
    hlm_solver_destroy(s.inner);
    hlm_arena_release(&arena);
    return status;
}
