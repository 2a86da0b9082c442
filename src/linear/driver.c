/* Analysis and factorization. solve.h leads to the rest. */
#include "linear/driver.h"

#include <float.h>
#include <math.h>

#include "linear/csr.h"

/* Rounding leaves about this much of a pivot that should be zero. The caps keep large systems that
 * are only ill-conditioned from counting as singular. In a step, damping deals with those. */
static double singular_below(const hlm_driver *driver) {
    const double asked = hlm_driver_options(driver)->linear.singular_below;
    const double rows = driver->a.rows, columns = driver->a.columns;
    if (asked >= 0) return asked;
    if (hlm_is_qr(driver->system.solver)) {
        if (driver->is_single)
            return fmin(20 * (rows + columns) * HLM_SINGLE_EPSILON,
                        driver->for_steps ? 2e-6 : 5e-5);
        return fmin(20 * (rows + columns) * DBL_EPSILON, 1e-11);
    }
    if (driver->system.solver == HLM_SOLVER_LU) return fmin(2 * rows * DBL_EPSILON, 1e-14);
    if (driver->for_steps || driver->is_single) return 0;
    return fmin(2 * rows * DBL_EPSILON,
                driver->system.solver == HLM_SOLVER_DENSE_LDLT ? 1e-14 : 1e-12);
}

static void release_method(hlm_driver *driver) {
    if (driver->state && driver->method->release) driver->method->release(driver->state);
    driver->state = NULL;
}

void hlm_driver_close(hlm_driver *driver) {
    hlm_queue *queue = driver->queue;
    if (!queue) return;
    queue->device->begin(queue);
    release_method(driver);
    queue->device->end(queue);
    queue->device->close(queue);
}

static hlm_status start_method(hlm_driver *driver, bool single) {
    hlm_queue *queue = driver->queue;
    const hlm_linear_solver solver = driver->system.solver;
    release_method(driver);
    driver->is_single = single;
    driver->has_pivots = false;
    driver->system.singular_below = singular_below(driver);
    driver->plan = (hlm_linear_plan){
        .ordering = "none", .preconditioner = "none", .pivotings = driver->plan.pivotings};
    driver->method = queue->device->methods[solver][single];
    if (driver->method)
        return driver->method->analyse(queue, &driver->system, &driver->state, &driver->plan);
    return HLM_FAIL(queue->context->error, HLM_UNAVAILABLE,
                    "solver %s does not run on the %s; use another solver, or device %s",
                    HLM_SOLVER_NAMES[solver], queue->device->is_host ? "CPU" : "GPU",
                    queue->device->is_host ? "cuda" : "cpu");
}

static bool find_blocks(hlm_linear_system *system, hlm_arena *arena) {
    if (system->block_offset) return true;
    const bool square = !hlm_is_least_squares(system->solver);
    const hlm_csr *by_columns = square ? &system->pattern : &system->transposed_pattern;
    int32_t *offset = HLM_NEW(arena, int32_t, by_columns->rows + 1LL);
    if (!offset) return false;
    system->block_offset = offset;
    system->block_count = by_columns->rows;
    for (int32_t c = 0; c <= by_columns->rows; c++) offset[c] = c;
    if (!system->given_order)
        system->block_count = hlm_find_blocks(by_columns, system->solver, offset);
    return system->block_count != HLM_NONE;
}

static void request_matrix(hlm_request *request, hlm_csr *matrix, const hlm_csr *pattern) {
    *matrix = *pattern;
    HLM_REQUEST_COPY(request, matrix->start, pattern->rows + 1LL, pattern->start);
    HLM_REQUEST_COPY(request, matrix->column, pattern->entries, pattern->column);
    HLM_REQUEST(request, matrix->values, pattern->entries);
}

/* Scaling keeps a factor within the range of its numbers, and makes sizes of pivots comparable. It
 * would change what an iterative solver's tolerance means. */
static bool needs_scaling(hlm_linear_solver solver, bool single) {
    return hlm_is_qr(solver) || solver == HLM_SOLVER_DENSE_LDLT ||
           (single && !hlm_is_krylov(solver));
}

hlm_status hlm_driver_analyse(hlm_driver *driver) {
    hlm_queue *queue = driver->queue;
    hlm_linear_system *system = &driver->system;
    const hlm_csr *pattern = &system->pattern;
    const bool single = hlm_driver_options(driver)->precision != HLM_PRECISION_DOUBLE;
    const bool least_squares = hlm_is_least_squares(system->solver);
    const bool scales_apart = least_squares || (single && system->solver == HLM_SOLVER_LU);
    const int32_t rows = pattern->rows, columns = pattern->columns;
    hlm_request request = {0};
    request_matrix(&request, &driver->a, pattern);
    int32_t *source = NULL;
    if (hlm_is_symmetric(system->solver)) {
        HLM_REQUEST_COPY(&request, driver->diagonal, rows,
                         hlm_csr_diagonal(pattern, &queue->arena));
    } else if (scales_apart &&
               hlm_csr_transpose(pattern, &queue->arena, &system->transposed_pattern, &source)) {
        request_matrix(&request, &driver->transposed, &system->transposed_pattern);
        HLM_REQUEST_COPY(&request, driver->transposed_source, pattern->entries, source);
    }
    if (queue->arena.failed || !find_blocks(system, &queue->arena))
        return HLM_FAIL_MEMORY(queue->context->error);

    double *scaled = NULL, *scaled_transposed = NULL;
    if (needs_scaling(system->solver, single)) {
        HLM_REQUEST(&request, driver->column_scale, columns);
        HLM_REQUEST(&request, scaled, pattern->entries);
        if (least_squares) HLM_REQUEST(&request, scaled_transposed, pattern->entries);
        if (scales_apart && rows == columns) HLM_REQUEST(&request, driver->row_scale, rows);
    }
    HLM_REQUEST(&request, driver->residual, rows);
    HLM_REQUEST(&request, driver->scaled, rows);
    HLM_REQUEST(&request, driver->gradient, columns);
    HLM_REQUEST(&request, driver->solved, columns);
    HLM_REQUEST(&request, driver->correction, columns);
    HLM_REQUEST(&request, driver->earlier, columns);
    HLM_REQUEST_ZEROED(&request, driver->totals, HLM_TOTALS_SLOTS);
    HLM_TRY(hlm_queue_allocate(queue, &request));
    system->a = driver->a;
    system->transposed = driver->transposed;
    if (scaled) system->a.values = scaled, system->transposed.values = scaled_transposed;
    return start_method(driver, single);
}

/* An indefinite matrix may have nothing on its diagonal, so its rows' lengths are evened out in a
 * few rounds (Knight, Ruiz and Ucar, SIAM J. Matrix Anal. Appl. 35, 2014). */
static void balance(hlm_driver *driver) {
    double *scales[] = {driver->column_scale, driver->gradient};
    for (int32_t round = 0; round < 5; round++)
        HLM_RUN(driver, balance_row, driver->a.rows, .a = driver->a,
                .scale = round > 0 ? scales[(round + 1) % 2] : NULL, .result = scales[round % 2]);
}

static void transpose_values(hlm_driver *driver, const hlm_csr *a, const hlm_csr *transposed) {
    if (transposed->values)
        HLM_RUN(driver, gather, a->entries, .map = driver->transposed_source, .x = a->values,
                .result = transposed->values);
}

/* Evening out the rows of a matrix whose columns are uneven can make it all but singular. So the
 * columns go first where that leaves the larger determinant. */
static void scale_rows(hlm_driver *driver) {
    const hlm_csr *a = &driver->a;
    hlm_totals *products = driver->totals + HLM_OF_COLUMN_SCALES;
    HLM_RUN(driver, scale_row, a->columns, .a = driver->transposed, .result = driver->column_scale,
            .totals = products);
    HLM_RUN(driver, scale_row, a->rows, .a = *a, .result = driver->row_scale,
            .totals = driver->totals + HLM_OF_ROW_SCALES);
    HLM_RUN(driver, keep_better, a->columns, .known = products, .result = driver->column_scale);
    HLM_RUN(driver, scale_row, a->rows, .a = *a, .scale = driver->column_scale,
            .result = driver->row_scale);
}

/* Rows of a least-squares problem are weights, so only those of a square one may be scaled. */
static void scale(hlm_driver *driver) {
    const hlm_csr *a = &driver->a;
    if (driver->row_scale) scale_rows(driver);
    if (!driver->diagonal)
        HLM_RUN(driver, scale_row, a->columns, .a = driver->transposed, .scale = driver->row_scale,
                .result = driver->column_scale);
    else if (driver->system.solver == HLM_SOLVER_DENSE_LDLT)
        balance(driver);
    else
        HLM_RUN(driver, scale_diagonal, a->rows, .a = *a, .map = driver->diagonal,
                .result = driver->column_scale);
    HLM_RUN(driver, apply_scales, a->rows, .a = *a, .scale = driver->column_scale,
            .y = hlm_driver_row_scale(driver), .result = driver->system.a.values);
    transpose_values(driver, &driver->system.a, &driver->system.transposed);
}

static hlm_status factor_as_scaled(hlm_driver *driver, const double *b) {
    const double *row_scale = hlm_driver_row_scale(driver);
    /* Only the solves scale b into the range of a float. */
    driver->can_finish = b && driver->method->finish && !driver->is_single;
    if (driver->can_finish && row_scale) {
        HLM_RUN(driver, combine, driver->a.rows, .alpha = 1, .scale = row_scale, .x = b,
                .result = driver->scaled);
        b = driver->scaled;
    }
    HLM_TRY(driver->method->factor(driver->state, driver->can_finish ? b : NULL));
    driver->findings = (hlm_findings){.failed_column = HLM_NONE, .rank = HLM_NONE};
    driver->verdict = HLM_VERDICT_GOOD;
    const bool has_waited = driver->system.solver == HLM_SOLVER_LU && !driver->has_pivots;
    if (!(hlm_driver_checks(driver) || has_waited) || hlm_is_krylov(driver->system.solver))
        return HLM_OK;
    HLM_TRY(driver->method->report(driver->state, &driver->findings));
    if (driver->findings.failed_column != HLM_NONE) driver->verdict = HLM_VERDICT_SINGULAR;
    return HLM_OK;
}

/* A shifted factor still preconditions the solve, which is of the matrix as it is. */
static hlm_status shift_until_definite(hlm_driver *driver, const double *b) {
    const double first = 2e-7, hopeless = 1e-2;
    double applied = 0;
    for (;;) {
        if (driver->shift > 0)
            HLM_RUN(driver, shift_diagonal, driver->a.rows, .a = driver->system.a,
                    .map = driver->diagonal, .beta = (1 + driver->shift) / (1 + applied));
        HLM_TRY(factor_as_scaled(driver, b));
        if (driver->verdict == HLM_VERDICT_GOOD) return HLM_OK;
        if (driver->shift > hopeless) break;
        applied = driver->shift;
        driver->shift = fmax(4 * applied, first);
    }
    driver->shift = 0;
    return HLM_OK;
}

hlm_status hlm_driver_pivot(hlm_driver *driver, hlm_pivoting pivoting) {
    driver->system.pivoting = pivoting;
    driver->has_pivots = false;
    driver->attained_error = driver->attained_lenient_error = 0;
    HLM_TRY(factor_as_scaled(driver, NULL));
    driver->has_pivots = driver->verdict == HLM_VERDICT_GOOD;
    return HLM_OK;
}

static hlm_status refactor(hlm_driver *driver) {
    if (driver->has_pivots) {
        driver->system.pivoting = HLM_PIVOTS_KEPT;
        HLM_TRY(factor_as_scaled(driver, NULL));
        if (driver->verdict == HLM_VERDICT_GOOD) return HLM_OK;
    }
    return hlm_driver_pivot(driver, HLM_PIVOTS_FRESH);
}

hlm_status hlm_driver_promote(hlm_driver *driver, const double *b) {
    const hlm_status status = start_method(driver, false);
    if (status != HLM_OK) release_method(driver);
    HLM_TRY(status);
    driver->promoted = true;
    return hlm_driver_factor(driver, b);
}

hlm_status hlm_driver_factor(hlm_driver *driver, const double *b) {
    const hlm_precision precision = hlm_driver_options(driver)->precision;
    const hlm_linear_solver solver = driver->system.solver;
    if (!driver->state) return hlm_driver_promote(driver, b);
    transpose_values(driver, &driver->a, &driver->transposed);
    if (driver->column_scale) scale(driver);
    if (precision == HLM_PRECISION_SINGLE && driver->for_steps && driver->diagonal &&
        driver->column_scale)
        return shift_until_definite(driver, b);
    HLM_TRY(solver == HLM_SOLVER_LU ? refactor(driver) : factor_as_scaled(driver, b));
    if (driver->verdict == HLM_VERDICT_GOOD) return HLM_OK;
    if (precision == HLM_PRECISION_MIXED && driver->is_single) return hlm_driver_promote(driver, b);
    if (hlm_is_qr(solver) && !driver->for_steps)
        driver->verdict = HLM_VERDICT_GOOD; /* rank tells */
    return HLM_OK;
}

hlm_iteration_limits hlm_driver_limits(const hlm_driver *driver, hlm_iteration_limits defaults) {
    const hlm_linear_options *o = &hlm_driver_options(driver)->linear;
    if (o->iterations > 0) defaults.iterations = o->iterations;
    if (o->tolerance >= 0) defaults.relative = o->tolerance;
    if (o->absolute_tolerance >= 0) defaults.absolute = o->absolute_tolerance;
    if (o->poll_every > 0) defaults.poll_every = o->poll_every;
    if (!hlm_driver_checks(driver)) defaults.poll_every = 0;
    return defaults;
}
