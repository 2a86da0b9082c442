#include "minimize/minimizer.h"

#include "base/clock.h"
#include "minimize/methods.h"

/* Uphill steps suit graphs of poses. In a fit, damping gets a long try first. */
static int64_t first_look_ahead(const hlm_context *context) {
    return context->is_fit ? 30 : 0;
}

/* Tells the caller about an iteration, and says whether the solve ends there. Gauss-Newton shows
 * every step that it takes; the others show only those that improve the estimate. */
static hlm_termination finish_iteration(const hlm_minimizer *run, const hlm_step *step,
                                        hlm_score stored) {
    const hlm_options *options = run->context->options;
    const bool shown = options->method == HLM_METHOD_GN || run->score.cost <= stored.cost;
    const hlm_iteration iteration = {.size = sizeof iteration,
                                     .iteration = run->iterations,
                                     .accepted = step->accept && shown,
                                     .chi2 = (shown ? run->score : stored).chi2,
                                     .cost = (shown ? run->score : stored).cost,
                                     .damping = step->damping,
                                     .seconds = hlm_now() - run->began - run->audit_seconds,
                                     .linear_iterations = run->last_linear_iterations,
                                     .linear_residual = run->last_linear_residual};
    const bool stop = run->on_iteration && run->on_iteration(run->user, &iteration) != 0;
    if (step->kind == HLM_STEP_LAST) return HLM_CONVERGED;
    if (step->kind == HLM_STEP_FUTILE) return HLM_STALLED;
    if (stop) return HLM_STOPPED;
    if (run->iterations >= options->max_iterations) return HLM_MAX_ITERATIONS;
    return iteration.seconds >= options->time_limit ? HLM_TIME_LIMIT : HLM_RUNNING;
}

/* Moves the back end's estimate as the step says. Before it leaves the best so far for a worse one,
 * that goes to run->state, whose score is `stored`. */
static hlm_status follow(hlm_minimizer *run, const hlm_step *step, hlm_score *stored) {
    const bool retreats = step->kind == HLM_STEP_RETREAT;
    if (retreats && run->score.cost >= stored->cost)
        return run->backend->load(run->work, run->state, &run->score);
    if (!step->accept) return HLM_OK;
    if (step->score.cost >= run->score.cost && run->score.cost < stored->cost) {
        HLM_TRY(run->backend->store(run->work, run->state));
        *stored = run->score;
    }
    run->backend->accept(run->work);
    run->score = step->score;
    return HLM_OK;
}

static hlm_status propose(hlm_minimizer *run, hlm_method_state *method, hlm_step *step) {
    const int64_t before = run->context->linear_iterations;
    HLM_TRY(hlm_propose_step(run, method, step));
    run->last_linear_iterations = run->context->linear_iterations - before;
    if (!run->audit) return HLM_OK;
    double mark = hlm_now();
    HLM_TRY(hlm_audit_step(run->audit, run->context, method->solved_damping * method->unit,
                           &run->last_linear_residual));
    const double seconds = hlm_lap(&mark);
    run->audit_seconds += seconds;
    run->context->deadline += seconds;
    return HLM_OK;
}

/* Ranks have clocks and callbacks of their own, and all stop when one does. */
static hlm_status decide(hlm_minimizer *run, const hlm_step *step, hlm_score stored) {
    double reason = finish_iteration(run, step, stored);
    HLM_TRY(hlm_combine(run->context->company, HLM_RANKS_MAX, &reason, 1, run->context->error));
    run->termination = (hlm_termination)reason;
    return HLM_OK;
}

hlm_status hlm_minimize(hlm_minimizer *run) {
    hlm_method_state method = {.first_cost = run->score.cost,
                               .next_look = first_look_ahead(run->context)};
    hlm_score stored = run->score;
    run->last_linear_residual = (double)NAN;
    run->context->deadline = run->began + run->context->options->time_limit;
    double unknowns = run->context->layout->unknown_count;
    HLM_TRY(hlm_combine(run->context->company, HLM_RANKS_MAX, &unknowns, 1, run->context->error));
    hlm_step step = {.accept = true, .kind = unknowns == 0 ? HLM_STEP_LAST : HLM_STEP_ORDINARY};

    HLM_TRY(decide(run, &step, stored));
    while (run->termination == HLM_RUNNING) {
        if (method.moved) HLM_TRY(run->backend->linearize(run->work));
        HLM_TRY(propose(run, &method, &step));
        HLM_TRY(follow(run, &step, &stored));
        method.moved = step.accept || step.kind == HLM_STEP_RETREAT;
        run->iterations++;
        HLM_TRY(decide(run, &step, stored));
    }

    if (run->score.cost <= stored.cost) return run->backend->store(run->work, run->state);
    const double tolerance = run->context->options->tolerance;
    if (run->termination == HLM_CONVERGED && run->score.cost > (1 + tolerance) * stored.cost)
        run->termination = HLM_STALLED;
    run->score = stored;
    return HLM_OK;
}
