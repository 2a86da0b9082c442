/* The device's own back end keeps the estimate, forms H, b and D, and takes the steps. A symmetric
 * solver gets H + damping D. A least-squares solver gets the whitened Jacobian, over a diagonal of
 * the roots of damping D. In both, held directions are cut off from the rest. */
#include "minimize/driven.h"

#include <stdlib.h>

#include "base/clock.h"
#include "linear/csr.h"
#include "linear/driver.h"
#include "minimize/jacobian.h"
#include "schur/executor.h"

typedef struct {
    hlm_context *context;
    const hlm_backend *device;
    hlm_work *inner;
    hlm_driver *driver;
    bool least_squares;

    hlm_jacobian jacobian;
    double *state;

    /* On the device. */
    const int32_t *source; /* per entry of the driver's matrix: its number in H */
    const double *is_free;
    double *b;
} driven;

static driven *own(hlm_work *work) {
    return (driven *)work;
}

static hlm_status create(hlm_context *context, hlm_work **created) {
    driven *d = calloc(1, sizeof *d);
    *created = (hlm_work *)d;
    if (!d) return HLM_FAIL_MEMORY(context->error);
    *d = (driven){.context = context,
                  .device = context->device,
                  .driver = context->driver,
                  .least_squares = hlm_is_least_squares(context->driver->system.solver)};
    HLM_TRY(d->device->create(context, &d->inner));
    return d->device->linear->open(context, d->inner, &d->driver->queue);
}

static hlm_status expand_normal_matrix(driven *d, const double *is_free, hlm_request *request) {
    hlm_csr *pattern = &d->driver->system.pattern;
    int32_t *source = NULL;
    HLM_TRY(hlm_csr_expand(&d->context->layout->pattern, &d->driver->queue->arena, pattern, &source,
                           d->context->error));
    for (int32_t row = 0; row < pattern->rows; row++)
        for (int32_t e = pattern->start[row]; e < pattern->start[row + 1]; e++)
            if (pattern->column[e] != row && is_free[row] * is_free[pattern->column[e]] == 0)
                source[e] = HLM_NONE;
    HLM_REQUEST_COPY(request, d->source, pattern->entries, source);
    return HLM_OK;
}

static hlm_status analyse(driven *d) {
    const hlm_context *context = d->context;
    const hlm_layout *layout = context->layout;
    hlm_linear_system *system = &d->driver->system;
    hlm_arena *arena = &d->driver->queue->arena;
    const double *is_free = hlm_free_directions(layout, arena);
    d->state = HLM_NEW(arena, double, d->least_squares ? context->problem->value_count : 0);
    if (arena->failed) return HLM_FAIL_MEMORY(context->error);
    hlm_request request = {0};
    if (d->least_squares) {
        HLM_TRY(hlm_jacobian_create(context->problem, layout, true, arena, &d->jacobian,
                                    context->error));
        system->pattern = d->jacobian.matrix;
        system->pattern.values = NULL;
    } else {
        HLM_TRY(expand_normal_matrix(d, is_free, &request));
    }
    HLM_REQUEST_COPY(&request, d->is_free, layout->rows, is_free);
    HLM_REQUEST(&request, d->b, system->pattern.rows);
    system->block_count = layout->pattern.columns;
    system->block_offset = layout->pattern.offset;
    d->driver->for_steps = true;
    HLM_TRY(hlm_driver_analyse(d->driver));
    return hlm_queue_allocate(d->driver->queue, &request);
}

static hlm_status attach(hlm_work *work, const hlm_analysis *unused) {
    (void)unused;
    hlm_queue *queue = own(work)->driver->queue;
    double *stages = queue->context->stage_seconds, mark = hlm_now();
    const double before = stages[HLM_STAGE_ALLOCATION] + stages[HLM_STAGE_TRANSFER];
    queue->device->begin(queue);
    const hlm_status status = analyse(own(work));
    queue->device->end(queue);
    stages[HLM_STAGE_ANALYSIS] +=
        hlm_lap(&mark) - (stages[HLM_STAGE_ALLOCATION] + stages[HLM_STAGE_TRANSFER] - before);
    return status;
}

static void destroy(hlm_work *work) {
    driven *d = own(work);
    hlm_driver_close(d->driver);
    if (d->inner) d->device->destroy(d->inner);
    free(d);
}

static hlm_status load_factors(hlm_work *work) {
    return own(work)->device->load_factors(own(work)->inner);
}

static hlm_status load(hlm_work *work, const double *state, hlm_score *score) {
    own(work)->driver->shift = 0;
    return own(work)->device->load(own(work)->inner, state, score);
}

static hlm_status store(hlm_work *work, double *state) {
    return own(work)->device->store(own(work)->inner, state);
}

static hlm_status linearize(hlm_work *work) {
    driven *d = own(work);
    HLM_TRY(d->device->linearize(d->inner));
    if (!d->least_squares) return HLM_OK;
    HLM_TRY(store(work, d->state));
    double mark = hlm_now();
    HLM_TRY(hlm_jacobian_evaluate(&d->jacobian, d->state, d->context->pool, d->context->error));
    d->context->stage_seconds[HLM_STAGE_LINEARIZE] += hlm_lap(&mark);
    hlm_queue *queue = d->driver->queue;
    const hlm_csr *matrix = &d->jacobian.matrix;
    queue->device->begin(queue);
    queue->device->copy(queue, d->driver->a.values, matrix->values,
                        matrix->entries * sizeof(double));
    queue->device->copy(queue, d->b, d->jacobian.rhs, matrix->rows * sizeof(double));
    queue->device->end(queue);
    d->context->stage_seconds[HLM_STAGE_TRANSFER] += hlm_lap(&mark);
    return HLM_OK;
}

static void damp(const driven *d, hlm_normal_system system, double damping) {
    hlm_driver *driver = d->driver;
    const hlm_csr *a = &driver->a;
    if (d->least_squares) {
        HLM_RUN(driver, root, a->columns, .alpha = damping, .x = system.scale, .y = d->is_free,
                .result = a->values + (a->entries - a->columns));
        return;
    }
    HLM_RUN(driver, gather, a->entries, .map = d->source, .x = system.matrix, .result = a->values);
    if (damping != 0)
        HLM_RUN(driver, shift_diagonal, a->rows, .a = *a, .map = driver->diagonal, .beta = 1,
                .alpha = damping, .x = system.scale);
    HLM_RUN(driver, combine, a->rows, .alpha = 1, .scale = d->is_free, .x = system.rhs,
            .result = d->b);
}

/* With NULL for `trial`, it solves again with the factor that is there. */
static hlm_status solve(driven *d, const hlm_trial *trial, hlm_iteration_limits defaults) {
    hlm_driver *driver = d->driver;
    hlm_queue *queue = driver->queue;
    const hlm_normal_system system = d->device->executor->resident(d->inner).system;
    const bool iterative = hlm_is_krylov(driver->system.solver);
    hlm_status status = HLM_OK;
    queue->device->begin(queue);
    if (trial) {
        queue->device->enter(queue, HLM_STAGE_FACTOR);
        damp(d, system, trial->damping);
        status = hlm_driver_factor(driver, d->b);
    }
    if (status == HLM_OK && driver->verdict != HLM_VERDICT_SINGULAR) {
        queue->device->enter(queue, iterative ? HLM_STAGE_ITERATE : HLM_STAGE_SUBSTITUTE);
        status = hlm_driver_solve(driver, d->b, system.newton, hlm_driver_limits(driver, defaults));
        d->context->linear_iterations += driver->iterations;
    }
    queue->device->enter(queue, HLM_STAGE_OTHER);
    queue->device->end(queue);
    return status;
}

/* Unchecked, an iterative solve says how it ended only once the step has been waited for. */
static hlm_status hear_from_iteration(driven *d, hlm_outcome *outcome) {
    hlm_driver *driver = d->driver;
    driver->queue->device->begin(driver->queue);
    const hlm_status status = driver->method->report(driver->state, &driver->findings);
    driver->queue->device->end(driver->queue);
    d->context->linear_iterations += driver->findings.iterations;
    outcome->unfinished = driver->findings.end != HLM_SOLVED;
    return status;
}

static hlm_status take_step(driven *d, hlm_mix mix, hlm_outcome *outcome) {
    const hlm_driver *driver = d->driver;
    const hlm_verdict verdict = driver->verdict;
    if (verdict == HLM_VERDICT_SINGULAR) {
        *outcome = (hlm_outcome){.failed_row = driver->findings.failed_column};
        return HLM_OK;
    }
    HLM_TRY(d->device->try_step(d->inner, &(hlm_trial){.mix = mix}, outcome));
    outcome->unfinished = verdict != HLM_VERDICT_GOOD;
    if (verdict == HLM_VERDICT_BROKEN_DOWN || verdict == HLM_VERDICT_WRONG ||
        !isfinite(outcome->sums[HLM_SUM_GAIN]))
        outcome->failed_row = HLM_SOME_ROW;
    if (hlm_driver_checks(driver) || !hlm_is_krylov(driver->system.solver)) return HLM_OK;
    return hear_from_iteration(d, outcome);
}

/* Conjugate gradients find a graph's softest directions last, and chi2 can lie mostly in those, so
 * rough steps only take more iterations in all. A bundle's are damped, and can be rough until one
 * gains so little that it may be the last. */
static hlm_status try_step(hlm_work *work, const hlm_trial *trial, hlm_outcome *outcome) {
    driven *d = own(work);
    if (!trial->solve) return d->device->try_step(d->inner, trial, outcome);
    const hlm_context *context = d->context;
    const hlm_iteration_limits rough = {200, 1e-3, 1e-30, 64, context->deadline};
    const hlm_iteration_limits fine = {hlm_driver_ample_iterations(d->driver), 1e-6, 0, 64,
                                       context->deadline};
    HLM_TRY(solve(d, trial, context->is_bundle ? rough : fine));
    HLM_TRY(take_step(d, trial->mix, outcome));
    if (!context->is_bundle || !hlm_is_krylov(d->driver->system.solver) ||
        outcome->failed_row != HLM_NONE || outcome->sums[HLM_SUM_GAIN] >= trial->small_gain)
        return HLM_OK;
    HLM_TRY(solve(d, NULL, fine));
    return take_step(d, trial->mix, outcome);
}

static void accept_trial(hlm_work *work) {
    own(work)->device->accept(own(work)->inner);
}

static hlm_status measure_descent(hlm_work *work, double sums[HLM_DESCENT_SUM_COUNT]) {
    return own(work)->device->measure_descent(own(work)->inner, sums);
}

const hlm_backend hlm_driven_backend = {.create = create,
                                        .attach = attach,
                                        .destroy = destroy,
                                        .load_factors = load_factors,
                                        .load = load,
                                        .store = store,
                                        .linearize = linearize,
                                        .try_step = try_step,
                                        .accept = accept_trial,
                                        .measure_descent = measure_descent};
