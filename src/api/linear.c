/* The public linear solver: its handle, and factoring and solving. */
#include "api/linear.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "math/vectors.h"

hlm_status hlm_linear_create(hlm_linear **linear) {
    if (!linear) return HLM_BAD_INPUT;
    *linear = calloc(1, sizeof **linear);
    return *linear ? HLM_OK : HLM_OUT_OF_MEMORY;
}

void hlm_linear_work_destroy(hlm_linear_work *work) {
    if (!work) return;
    hlm_driver_close(&work->driver);
    hlm_arena_release(&work->arena);
    free(work);
}

void hlm_linear_destroy(hlm_linear *linear) {
    if (!linear) return;
    hlm_linear_work_destroy(linear->work);
    free(linear->order);
    free(linear);
}

const char *hlm_linear_message(const hlm_linear *linear) {
    return linear ? linear->error.text : "there is no linear solver; create one first";
}

hlm_status hlm_linear_set_stream(hlm_linear *linear, void *stream) {
    if (!linear) return HLM_BAD_INPUT;
    linear->stream = stream;
    return HLM_OK;
}

hlm_status hlm_linear_set_order(hlm_linear *linear, int64_t count, const int32_t *order) {
    if (!linear) return HLM_BAD_INPUT;
    if (count < 0 || count > INT32_MAX || (count > 0 && !order))
        return HLM_FAIL(&linear->error, HLM_BAD_INPUT,
                        "the order is NULL, or its count is out of range; give one number for each "
                        "column");
    int32_t *copy = malloc((size_t)(count + 1) * sizeof *copy);
    if (!copy) return HLM_FAIL_MEMORY(&linear->error);
    if (count > 0) memcpy(copy, order, (size_t)count * sizeof *copy);
    free(linear->order);
    linear->order = copy;
    linear->order_count = count;
    return HLM_OK;
}

void hlm_linear_enter(hlm_linear *linear, hlm_linear_work *work) {
    hlm_queue *queue = work->driver.queue;
    hlm_arena_forget_failure(&queue->arena);
    queue->device->begin(queue);
    queue->device->use_stream(queue, linear->stream);
    if (queue->device->is_host) work->context.pool = hlm_pool_create(work->context.threads);
}

void hlm_linear_leave(hlm_linear_work *work) {
    hlm_pool_destroy(work->context.pool);
    work->context.pool = NULL;
    work->driver.queue->device->end(work->driver.queue);
}

static hlm_status explain_pivot(hlm_linear_work *work) {
    const hlm_driver *driver = &work->driver;
    const int64_t row = work->summary.failed_row =
        driver->findings.failed_column + work->shape.base;
    const char *precision = driver->is_single ? " in single precision" : "";
    const char *first_remedy = driver->is_single ? "use precision mixed or double, or " : "";
    work->factored = false;
    if (driver->system.solver == HLM_SOLVER_LU)
        return HLM_FAIL(work->context.error, HLM_NUMERICAL_FAILURE,
                        "the matrix is singular%s at column %" PRId64
                        "; %slower singular-below, or use solver qr for its rank",
                        precision, row, first_remedy);
    if (driver->system.solver == HLM_SOLVER_DENSE_LDLT)
        return HLM_FAIL(work->context.error, HLM_NUMERICAL_FAILURE,
                        "the matrix is singular%s at row %" PRId64
                        "; %slower singular-below, or use solver qr",
                        precision, row, first_remedy);
    return HLM_FAIL(work->context.error, HLM_NUMERICAL_FAILURE,
                    "the matrix is not positive definite%s at row %" PRId64
                    "; %suse solver lu or qr, or if it is only ill-conditioned, lower "
                    "singular-below",
                    precision, row, first_remedy);
}

static const char *remedy_for(const hlm_driver *d) {
    if (d->is_single) return "use precision mixed or double";
    if (hlm_is_krylov(d->system.solver))
        return "b may be outside the matrix's range; if not, use another preconditioner, a larger "
               "tolerance or a direct solver";
    if (d->a.rows < d->a.columns)
        return "the columns that were kept are all but dependent, so use solver cgls, or raise "
               "singular-below";
    return hlm_is_qr(d->system.solver) ? "the matrix is all but singular, so raise singular-below"
                                       : "the matrix is all but singular, so use solver qr";
}

static hlm_status explain_unsymmetric_breakdown(const hlm_driver *d, hlm_error *error) {
    return HLM_FAIL(error, HLM_NUMERICAL_FAILURE,
                    "the iteration broke down after %" PRId64
                    " iterations: the matrix is singular, "
                    "the preconditioner does not suit it, or numbers overflow; use %s%s, another "
                    "preconditioner, or solver lu",
                    d->iterations, d->is_single ? "precision mixed or double, " : "",
                    d->system.solver == HLM_SOLVER_FGMRES ? "a larger restart" : "solver fgmres");
}

static hlm_status explain(hlm_linear_work *work) {
    const hlm_driver *d = &work->driver;
    hlm_error *error = work->context.error;
    const char *remedy = remedy_for(d);
    work->summary.rank = d->findings.rank;
    switch (d->verdict) {
    case HLM_VERDICT_GOOD: return HLM_OK;
    case HLM_VERDICT_SINGULAR: return explain_pivot(work);
    case HLM_VERDICT_CAPPED:
        return HLM_FAIL(error, HLM_NOT_CONVERGED,
                        "the residual is still %.3g after %" PRId64 " iterations; allow more "
                        "iterations or time, or use another preconditioner",
                        d->residual_length, d->iterations);
    case HLM_VERDICT_STALLED:
        return HLM_FAIL(error, HLM_NOT_CONVERGED,
                        "the solution has stopped improving, at a residual of %.3g; %s",
                        d->residual_length, remedy);
    case HLM_VERDICT_BROKEN_DOWN:
        if (hlm_is_unsymmetric(d->system.solver)) return explain_unsymmetric_breakdown(d, error);
        return HLM_FAIL(error, HLM_NUMERICAL_FAILURE,
                        "the iteration broke down: the matrix is indefinite, b is outside its "
                        "range, or numbers overflow; use solver %s",
                        d->diagonal ? "lu or qr" : "qr");
    default: break;
    }
    if (d->a.rows == d->a.columns && d->findings.rank >= 0 && d->findings.rank < d->a.columns)
        return HLM_FAIL(
            error, HLM_NUMERICAL_FAILURE,
            "the matrix is singular%s, with rank %d of %d, and b is outside its range; %s",
            d->is_single ? " in single precision" : "", d->findings.rank, d->a.columns,
            d->is_single ? remedy
                         : "lower singular-below, or use solver cgls for the least residual");
    if (isnan(d->backward_error))
        return HLM_FAIL(error, HLM_NUMERICAL_FAILURE, "the solution is not finite; %s",
                        d->is_single ? remedy : "scale b down, or the matrix up");
    return HLM_FAIL(error, HLM_NUMERICAL_FAILURE,
                    "the solution leaves a residual of %.3g, and a backward error of %.3g; %s",
                    d->residual_length, d->backward_error, remedy);
}

static bool may_go_over_to_lu(const hlm_linear_work *work) {
    return work->options.solver == HLM_SOLVER_AUTO &&
           work->driver.system.solver == HLM_SOLVER_CHOLESKY;
}

/* The choice of `auto` rests on the checks, so it keeps them where the call waits anyway. */
static hlm_status load_and_factor(hlm_linear_work *work, const hlm_matrix *a, const double *b) {
    hlm_linear_options *options = &work->options.linear;
    const int32_t asked = options->checks;
    if (may_go_over_to_lu(work) && a->memory == HLM_HOST_MEMORY) options->checks = HLM_CHECKS_ON;
    hlm_status status = hlm_linear_load_matrix(work, a);
    if (status == HLM_OK) status = hlm_driver_factor(&work->driver, b);
    options->checks = asked;
    return status;
}

/* `b` is on the device, or NULL. */
static hlm_status factor(hlm_linear_work *work, const hlm_matrix *a, const double *b) {
    double mark = hlm_now();
    work->factored = false;
    work->summary.failed_row = HLM_NONE;
    HLM_TRY(load_and_factor(work, a, b));
    work->factored = true;
    work->suits_only_lu = work->driver.verdict == HLM_VERDICT_SINGULAR;
    work->summary.factor_seconds = hlm_lap(&mark);
    return explain(work);
}

static hlm_status check_match(hlm_linear_work *work, const hlm_vectors *u, const hlm_vectors *v,
                              const char *names) {
    if (u->count != v->count)
        return HLM_FAIL(work->context.error, HLM_BAD_INPUT,
                        "%s have %d and %d vectors; give both the same count", names, u->count,
                        v->count);
    if (u->values == v->values && u->count > 1 &&
        (hlm_stride(u) != hlm_stride(v) || u->number != v->number))
        return HLM_FAIL(work->context.error, HLM_BAD_INPUT,
                        "%s share an array, but not its layout; give both one number and one "
                        "stride",
                        names);
    return HLM_OK;
}

static hlm_status check_pair(hlm_linear_work *work, const hlm_vectors *b, const hlm_vectors *x) {
    HLM_TRY(hlm_check_vectors(work->driver.queue, &work->shape, b, work->shape.rows, "b"));
    HLM_TRY(hlm_check_vectors(work->driver.queue, &work->shape, x, work->shape.columns, "x"));
    return check_match(work, b, x, "b and x");
}

static hlm_status solve_vector(hlm_linear_work *work, double deadline) {
    hlm_driver *driver = &work->driver;
    hlm_linear_summary *summary = &work->summary;
    const bool single = work->options.precision == HLM_PRECISION_SINGLE;
    const hlm_iteration_limits defaults = {.iterations = hlm_driver_ample_iterations(driver),
                                           .relative = single ? 1e-6 : 1e-13,
                                           .poll_every = 64,
                                           .deadline = deadline};
    const hlm_status status =
        hlm_driver_solve(driver, work->b, work->x, hlm_driver_limits(driver, defaults));
    work->factored = status == HLM_OK; /* a promotion that fails leaves no factor */
    HLM_TRY(status);
    summary->refinements += driver->refinements;
    summary->iterations += driver->iterations;
    summary->residual = hlm_larger(summary->residual, driver->residual_length);
    summary->backward_error = hlm_larger(summary->backward_error, driver->backward_error);
    work->iterations_pending = hlm_is_krylov(driver->system.solver) && !hlm_driver_checks(driver);
    return explain(work);
}

/* `a` is NULL to keep the factor. A vector that does not converge does not stop the others. */
static hlm_status solve(hlm_linear_work *work, const hlm_matrix *a, const hlm_vectors *b,
                        const hlm_vectors *x) {
    HLM_TRY(check_pair(work, b, x));
    if (b->count > 0) HLM_TRY(hlm_linear_load_vector(work, b, 0, "b", work->b));
    if (a) HLM_TRY(factor(work, a, b->count > 0 ? work->b : NULL));
    const double began = hlm_now();
    hlm_linear_summary *summary = &work->summary;
    summary->refinements = 0, summary->iterations = 0;
    summary->residual = summary->backward_error = 0;
    hlm_status worst = HLM_OK;
    for (int32_t i = 0; i < b->count; i++) {
        if (i > 0) HLM_TRY(hlm_linear_load_vector(work, b, i, "b", work->b));
        const hlm_status status = solve_vector(work, began + work->options.time_limit);
        if (status != HLM_NOT_CONVERGED) HLM_TRY(status);
        if (status != HLM_OK) worst = status;
        HLM_TRY(hlm_linear_store_vector(work, work->x, x, i));
    }
    summary->solve_seconds = hlm_now() - began;
    return worst;
}

static hlm_status residual(hlm_linear_work *work, const hlm_vectors *b, const hlm_vectors *x,
                           const hlm_vectors *r) {
    hlm_driver *driver = &work->driver;
    HLM_TRY(check_pair(work, b, x));
    HLM_TRY(hlm_check_vectors(work->driver.queue, &work->shape, r, work->shape.rows, "r"));
    HLM_TRY(check_match(work, b, r, "b and r"));
    HLM_TRY(check_match(work, x, r, "x and r"));
    for (int32_t i = 0; i < b->count; i++) {
        HLM_TRY(hlm_linear_load_vector(work, b, i, "b", work->b));
        HLM_TRY(hlm_linear_load_vector(work, x, i, "x", work->x));
        HLM_RUN(driver, residual, driver->a.rows, .a = driver->a, .x = work->x, .y = work->b,
                .result = driver->residual);
        HLM_TRY(hlm_linear_store_vector(work, driver->residual, r, i));
    }
    return HLM_OK;
}

/* Enters the device, if the calls before this one have been made. */
static hlm_status begin(hlm_linear *linear, bool needs_factor) {
    if (!linear) return HLM_BAD_INPUT;
    if (!linear->work)
        return HLM_FAIL(&linear->error, HLM_BAD_INPUT,
                        "no matrix has been analysed; call hlm_linear_analyse first");
    if (needs_factor && !linear->work->factored)
        return HLM_FAIL(&linear->error, HLM_BAD_INPUT,
                        "no matrix has been factored with success; call hlm_linear_factor first");
    hlm_linear_enter(linear, linear->work);
    return HLM_OK;
}

static bool is_on_host(const hlm_vectors *vectors) {
    return !vectors || vectors->size < sizeof *vectors || vectors->memory == HLM_HOST_MEMORY;
}

/* Host memory is the caller's again once the call returns, so it takes a wait. */
static hlm_status end(hlm_linear *linear, hlm_status status, bool used_host_memory) {
    hlm_queue *queue = linear->work->driver.queue;
    if (used_host_memory || status != HLM_OK) {
        const hlm_status waited = queue->device->wait(queue);
        if (waited != HLM_OK) status = waited;
    }
    hlm_linear_leave(linear->work);
    if (status == HLM_OK) linear->error.text[0] = '\0';
    return status;
}

typedef struct {
    const hlm_vectors *b, *x;
} vector_pair;

/* Without `vectors` it only factors. */
static hlm_status take_values(hlm_linear *linear, const hlm_matrix *a, const vector_pair *vectors) {
    HLM_TRY(begin(linear, false));
    hlm_linear_work *work = linear->work;
    work->suits_only_lu = false;
    hlm_status status = hlm_linear_check_pattern(work, a);
    if (status == HLM_OK)
        status = vectors ? solve(work, a, vectors->b, vectors->x) : factor(work, a, NULL);
    return end(linear, status,
               status == HLM_OK &&
                   (a->memory == HLM_HOST_MEMORY ||
                    (vectors && (is_on_host(vectors->b) || is_on_host(vectors->x)))));
}

/* Only factoring tells whether a matrix is definite, so `auto` tries Cholesky first. */
static hlm_status take_values_as_suits(hlm_linear *linear, const hlm_matrix *a,
                                       const vector_pair *vectors) {
    const hlm_status status = take_values(linear, a, vectors);
    const hlm_linear_work *work = linear ? linear->work : NULL;
    if (!work || !work->suits_only_lu || !may_go_over_to_lu(work)) return status;
    HLM_TRY(hlm_linear_go_over_to_lu(linear));
    return take_values(linear, a, vectors);
}

hlm_status hlm_linear_factor(hlm_linear *linear, const hlm_matrix *a) {
    return take_values_as_suits(linear, a, NULL);
}

hlm_status hlm_linear_factor_and_solve(hlm_linear *linear, const hlm_matrix *a,
                                       const hlm_vectors *b, const hlm_vectors *x) {
    return take_values_as_suits(linear, a, &(const vector_pair){b, x});
}

hlm_status hlm_linear_solve(hlm_linear *linear, const hlm_vectors *b, const hlm_vectors *x) {
    HLM_TRY(begin(linear, true));
    return end(linear, solve(linear->work, NULL, b, x), is_on_host(b) || is_on_host(x));
}

hlm_status hlm_linear_residual(hlm_linear *linear, const hlm_vectors *b, const hlm_vectors *x,
                               const hlm_vectors *r) {
    HLM_TRY(begin(linear, true));
    return end(linear, residual(linear->work, b, x, r),
               is_on_host(b) || is_on_host(x) || is_on_host(r));
}

hlm_status hlm_linear_get_summary(hlm_linear *linear, hlm_linear_summary *summary) {
    if (!linear || !linear->work) return begin(linear, false);
    hlm_linear_work *work = linear->work;
    hlm_driver *driver = &work->driver;
    hlm_linear_summary *ours = &work->summary;
    if (work->iterations_pending) {
        hlm_linear_enter(linear, work);
        const hlm_status status = driver->method->report(driver->state, &driver->findings);
        hlm_linear_leave(work);
        HLM_TRY(status);
        ours->iterations = driver->findings.iterations;
        work->iterations_pending = false;
    }
    ours->ordering = driver->plan.ordering;
    ours->preconditioner = driver->plan.preconditioner;
    ours->factor_nonzeros = driver->plan.nonzeros;
    ours->factor_flops = driver->plan.flops;
    ours->promoted = driver->promoted;
    ours->pivotings = driver->plan.pivotings;
    ours->bytes =
        driver->queue->device->is_host
            ? (int64_t)(driver->queue->arena.taken + work->arena.taken) + driver->plan.host_bytes
            : work->context.device_bytes;
    if (hlm_export_struct(summary, ours, sizeof *ours) == HLM_OK) return HLM_OK;
    return HLM_FAIL(&linear->error, HLM_BAD_INPUT,
                    "`summary` has no size; set it to sizeof *summary");
}
