#include "minimize/minimizer.h"

#include "base/clock.h"
#include "minimize/methods.h"

/* Tells the caller about an iteration, and says whether the solve ends there. */
static hlm_termination finish_iteration(const hlm_minimizer *run, const hlm_step *step) {
    const hlm_options *options = run->context->options;
    const hlm_iteration iteration = {.size = sizeof iteration,
                                     .iteration = run->iterations,
                                     .accepted = step->accept,
                                     .chi2 = run->chi2,
                                     .damping = step->damping,
                                     .seconds = hlm_now() - run->began};
    const bool stop = run->on_iteration && run->on_iteration(run->user, &iteration) != 0;
    if (step->kind == HLM_STEP_LAST) return HLM_CONVERGED;
    if (step->kind == HLM_STEP_FUTILE) return HLM_STALLED;
    if (stop) return HLM_STOPPED;
    if (run->iterations >= options->max_iterations) return HLM_MAX_ITERATIONS;
    return iteration.seconds >= options->time_limit ? HLM_TIME_LIMIT : HLM_RUNNING;
}

hlm_status hlm_minimize(hlm_minimizer *run) {
    const hlm_backend *backend = run->backend;
    hlm_method_state method = {0};
    double stored_chi2 = run->chi2; /* of run->state */
    const bool nothing_to_move = run->context->layout->pattern.columns == 0;
    hlm_step step = {.accept = true, .kind = nothing_to_move ? HLM_STEP_LAST : HLM_STEP_ORDINARY};

    while ((run->termination = finish_iteration(run, &step)) == HLM_RUNNING) {
        if (method.moved) HLM_TRY(backend->linearize(run->work));
        HLM_TRY(hlm_propose_step(run, &method, &step));
        run->iterations++;
        if (!step.accept) continue;
        if (step.chi2 > run->chi2 && run->chi2 < stored_chi2) { /* uphill from the best so far */
            HLM_TRY(backend->store(run->work, run->state));
            stored_chi2 = run->chi2;
        }
        backend->accept(run->work);
        run->chi2 = step.chi2;
        method.moved = true;
    }

    if (run->chi2 <= stored_chi2) return backend->store(run->work, run->state);
    const double tolerance = run->context->options->tolerance;
    if (run->termination == HLM_CONVERGED && run->chi2 > (1 + tolerance) * stored_chi2)
        run->termination = HLM_STALLED;
    run->chi2 = stored_chi2;
    return HLM_OK;
}
