/* Solves, and then measures and mends the solution against the matrix in double precision. */
#include <float.h>
#include <math.h>

#include "linear/driver.h"
#include "math/vectors.h"

static const double SINGLE_EPSILON = 0x1p-23;

/* The most that a single-precision solution may leave of a b that could be met. */
static const double MOST_LEFT_OVER = 1e-3;

typedef struct {
    hlm_driver *driver;
    const double *b;
    double *x;
    hlm_iteration_limits limits;
    /* Lengths are measured in these, or their squares would overflow and vanish. */
    double b_unit, scaled_b_unit, a_unit;
} task;

static hlm_totals *slot(const hlm_driver *driver, hlm_totals_slot which) {
    return driver->totals + which;
}

static bool is_square(const hlm_driver *driver) {
    return driver->a.rows == driver->a.columns;
}

static bool stays_single(const hlm_driver *driver) {
    return hlm_driver_options(driver)->precision == HLM_PRECISION_SINGLE;
}

/* Beside a whole that has overflowed, nothing is known to be small. */
static double ratio(double part, double whole) {
    return part == 0 ? 0 : isinf(whole) ? HUGE_VAL : part / whole;
}

static hlm_status find_units(task *t) {
    hlm_driver *d = t->driver;
    const double *row_scale = hlm_driver_row_scale(d);
    const bool is_cgls = d->system.solver == HLM_SOLVER_CGLS;
    HLM_RUN(d, combine, d->a.rows, .alpha = 1, .x = t->b, .totals = slot(d, HLM_OF_RESIDUAL));
    if (row_scale)
        HLM_RUN(d, combine, d->a.rows, .alpha = 1, .scale = row_scale, .x = t->b,
                .totals = slot(d, HLM_OF_SCALED));
    if (is_cgls)
        HLM_RUN(d, combine, d->a.entries, .alpha = 1, .x = d->a.values,
                .totals = slot(d, HLM_OF_MATRIX));
    HLM_TRY(hlm_driver_fetch(d));
    t->b_unit = hlm_unit_of(&d->fetched[HLM_OF_RESIDUAL]);
    t->scaled_b_unit = row_scale ? hlm_unit_of(&d->fetched[HLM_OF_SCALED]) : t->b_unit;
    t->a_unit = is_cgls ? hlm_unit_of(&d->fetched[HLM_OF_MATRIX]) : 1;
    return HLM_OK;
}

/* result = the factor's answer to the residual `r`. For the QR solvers, that is by way of A^T r.
 * HLM_OF_CORRECTION gets the square of its length in the factor's own norm. */
static hlm_status correct(const task *t, const double *r, double *result) {
    hlm_driver *d = t->driver;
    const int32_t rows = d->a.rows, columns = d->a.columns;
    if (!d->column_scale) return d->method->solve(d->state, r, result, &t->limits);
    if (d->row_scale) {
        HLM_RUN(d, combine, rows, .alpha = 1, .scale = d->row_scale, .x = r, .result = d->scaled);
        r = d->scaled;
    }
    if (d->diagonal)
        HLM_RUN(d, combine, rows, .alpha = 1, .scale = d->column_scale, .x = r,
                .result = d->gradient, .totals = slot(d, HLM_OF_GRADIENT));
    else
        HLM_RUN(d, multiply, columns, .a = d->system.transposed, .x = r, .result = d->gradient,
                .alpha = 1 / t->scaled_b_unit, .beta = 1, .totals = slot(d, HLM_OF_GRADIENT));
    /* Powers of two bring a residual of any size into the range of a float, and back. */
    const hlm_totals *size = d->is_single ? slot(d, HLM_OF_GRADIENT) : NULL;
    if (size) HLM_RUN(d, normalise, columns, .known = size, .result = d->gradient);
    HLM_TRY(d->method->solve(d->state, d->gradient, d->solved, &t->limits));
    HLM_RUN(d, restore, columns, .known = size, .scale = d->column_scale, .x = d->solved,
            .y = d->gradient, .result = result, .alpha = 1 / t->scaled_b_unit,
            .totals = slot(d, HLM_OF_CORRECTION));
    return HLM_OK;
}

static hlm_status first_solution(const task *t) {
    hlm_driver *d = t->driver;
    if (!d->can_finish) return correct(t, t->b, t->x);
    d->can_finish = false;
    HLM_TRY(d->method->finish(d->state, t->x));
    if (d->column_scale)
        HLM_RUN(d, combine, d->a.columns, .alpha = 1, .scale = d->column_scale, .x = t->x,
                .result = t->x);
    return HLM_OK;
}

/* A matrix that is singular in single precision has an x so large that any residual is a small
 * backward error. */
static bool minds_left_over(const hlm_driver *d) {
    return stays_single(d) && !d->for_steps && hlm_driver_row_scale(d);
}

static void queue_residual(const task *t) {
    hlm_driver *d = t->driver;
    HLM_RUN(d, combine, d->a.columns, .alpha = 1, .x = t->x, .totals = slot(d, HLM_OF_X));
    HLM_RUN(d, residual, d->a.rows, .a = d->a, .x = t->x, .y = t->b, .known = slot(d, HLM_OF_X),
            .result = d->residual, .alpha = 1 / t->b_unit, .totals = slot(d, HLM_OF_RESIDUAL));
    if (minds_left_over(d))
        HLM_RUN(d, combine, d->a.rows, .alpha = 1 / t->scaled_b_unit,
                .scale = hlm_driver_row_scale(d), .x = d->residual,
                .totals = slot(d, HLM_OF_SCALED));
}

static void add_to_x(const task *t, double multiple, const double *change) {
    hlm_driver *d = t->driver;
    HLM_RUN(d, combine, d->a.columns, .alpha = multiple, .x = change, .beta = 1, .y = t->x,
            .result = t->x);
}

static void copy_solution(hlm_driver *d, double *to, const double *from) {
    d->queue->device->copy(d->queue, to, from, (size_t)d->a.columns * sizeof *to);
}

/* How far x is from solving the system, in the task's units. */
typedef struct {
    double residual;  /* |r| */
    double reducible; /* the part of that which a change of x could take away */
    double gradient;  /* |A^T r|, for least squares */
    double driving;   /* the backward error that refinement works on */
    double normwise;  /* the least backward error that is known to hold */
    double lenient;   /* the one by which x is right or wrong */
    double left_over; /* of b, with the rows scaled; or 0 where that is not minded */
    double b, size;   /* |b|, and the length of |A| |x| + |b| */
} distance;

/* For least squares, x is exact once b loses the reducible part of r, and also once A loses
 * r r^T A / |r|^2 (Stewart, 1977). Either is a backward error. */
static hlm_status fetch_distance(const task *t, bool has_gradient, distance *result) {
    hlm_driver *d = t->driver;
    HLM_TRY(hlm_driver_fetch(d));
    const hlm_totals *r = &d->fetched[HLM_OF_RESIDUAL], *g = &d->fetched[HLM_OF_GRADIENT];
    distance far = {.residual = sqrt(r->sums[0]), .b = sqrt(r->sums[2]), .size = sqrt(r->sums[1])};
    const bool projects = !is_square(d) && hlm_is_qr(d->system.solver);
    far.reducible = projects ? sqrt(fabs(d->fetched[HLM_OF_CORRECTION].sums[1])) : far.residual;
    far.normwise = ratio(far.reducible, far.size);
    far.driving = is_square(d) ? r->largest : far.normwise;
    if (has_gradient) far.gradient = sqrt(g->sums[0]);
    if (is_square(d))
        far.normwise = fmin(far.normwise, r->largest);
    else
        far.normwise = fmin(far.normwise, ratio(far.gradient, sqrt(g->sums[2]) * far.residual));
    /* Uneven columns make the lenient errors too kind, and uneven rows the normwise one. */
    far.lenient = far.normwise;
    if (is_square(d)) far.lenient = hlm_larger(far.lenient, fmin(r->largest, sqrt(r->sums[3])));
    if (minds_left_over(d)) far.left_over = d->fetched[HLM_OF_SCALED].largest;
    if (!isfinite(d->fetched[HLM_OF_X].largest))
        far.driving = far.normwise = far.lenient = (double)NAN;
    d->residual_length = far.residual * t->b_unit;
    d->backward_error = is_square(d) ? far.driving : far.normwise;
    *result = far;
    return HLM_OK;
}

/* Of a rectangular system, the correction is part of the measure. */
static hlm_status measure(const task *t, distance *far) {
    hlm_driver *d = t->driver;
    queue_residual(t);
    if (!is_square(d)) HLM_TRY(correct(t, d->residual, d->correction));
    return fetch_distance(t, !is_square(d), far);
}

/* Iterative refinement, for as long as it halves the error. */
static hlm_status refine(const task *t, double goal, distance *best) {
    enum { MOST_REFINEMENTS = 30 };
    hlm_driver *d = t->driver;
    HLM_TRY(measure(t, best));
    for (int32_t i = 0; i < MOST_REFINEMENTS; i++) {
        if (!(best->driving > goal || best->left_over > MOST_LEFT_OVER / 10)) break;
        if (is_square(d)) HLM_TRY(correct(t, d->residual, d->correction));
        copy_solution(d, d->earlier, t->x);
        add_to_x(t, 1, d->correction);
        const double residual = d->residual_length, error = d->backward_error;
        distance far;
        HLM_TRY(measure(t, &far));
        const bool gains = far.driving < best->driving / 2 || far.reducible < best->reducible / 2;
        if (!gains && !(far.driving < best->driving)) {
            copy_solution(d, t->x, d->earlier);
            d->residual_length = residual, d->backward_error = error;
            break;
        }
        d->refinements++;
        *best = far;
        if (!gains) break;
    }
    return HLM_OK;
}

/* v^T A v, or for the QR solvers |A v|^2. */
static hlm_status curvature(const task *t, const double *v, double *result) {
    hlm_driver *d = t->driver;
    const double alpha = 1 / t->scaled_b_unit;
    hlm_totals *totals = slot(d, HLM_OF_CURVATURE);
    HLM_RUN(d, multiply, d->a.rows, .a = d->a, .x = v, .y = d->diagonal ? v : NULL,
            .result = d->scaled, .alpha = alpha, .totals = totals);
    if (d->row_scale)
        HLM_RUN(d, combine, d->a.rows, .alpha = alpha, .scale = d->row_scale, .x = d->scaled,
                .totals = totals);
    HLM_TRY(hlm_driver_fetch(d));
    *result = d->fetched[HLM_OF_CURVATURE].sums[d->diagonal ? 1 : 0];
    return HLM_OK;
}

/* A single-precision factor can have a tiny backward error and still get the softest directions all
 * wrong, so that refinement diverges. Those are few, and conjugate gradients with the factor as the
 * preconditioner put them right, until x has about four digits in the norm of A. */
static hlm_status polish(const task *t, distance *far) {
    enum { MOST_STEPS = 200 };
    hlm_driver *d = t->driver;
    double *direction = d->earlier, before = 0;
    for (int32_t step = 0;; step++) {
        double whole = 0, along = 0;
        queue_residual(t);
        HLM_TRY(correct(t, d->residual, d->correction));
        HLM_TRY(curvature(t, t->x, &whole));
        HLM_TRY(fetch_distance(t, !is_square(d), far));
        const double left = d->fetched[HLM_OF_CORRECTION].sums[1];
        if (left <= 1e-8 * whole && far->lenient <= 1e-3 && far->left_over <= MOST_LEFT_OVER)
            return HLM_OK;
        if (far->normwise <= 16 * DBL_EPSILON) return HLM_OK;
        HLM_RUN(d, combine, d->a.columns, .alpha = 1, .x = d->correction, .result = direction,
                .beta = step > 0 ? left / before : 0, .y = step > 0 ? direction : NULL);
        HLM_TRY(curvature(t, direction, &along));
        if (step == MOST_STEPS || !(along > 0 && left > 0)) break;
        add_to_x(t, left / along, direction);
        before = left;
        d->refinements++;
    }
    d->verdict = HLM_VERDICT_STALLED;
    return HLM_OK;
}

/* Rounding can lift a zero pivot of Cholesky's over its floor. Then x is huge, and lies where A
 * has no more curvature than its own rounding. A floor of the caller's is left to decide alone. */
static hlm_status test_definiteness(const task *t, const distance *far) {
    hlm_driver *d = t->driver;
    if (!d->diagonal || d->system.solver == HLM_SOLVER_DENSE_LDLT || d->for_steps ||
        hlm_driver_options(d)->linear.singular_below >= 0 || far->size <= 1e8 * far->b)
        return HLM_OK;
    HLM_RUN(d, energy, d->a.rows, .a = d->a, .x = t->x, .alpha = 1 / t->b_unit,
            .known = slot(d, HLM_OF_X), .totals = slot(d, HLM_OF_CURVATURE));
    HLM_TRY(hlm_driver_fetch(d));
    const double *energy = d->fetched[HLM_OF_CURVATURE].sums;
    if (energy[0] < 2 * DBL_EPSILON * energy[1]) d->verdict = HLM_VERDICT_WRONG;
    return HLM_OK;
}

/* Of a wide matrix, QR keeps the first columns that are independent, however barely. x can then be
 * so large that a small backward error says nothing. */
static bool kept_poor_columns(const hlm_driver *d, const distance *far) {
    const double avoidable = d->findings.rank == d->a.rows ? far->residual : far->reducible;
    return d->a.rows < d->a.columns &&
           avoidable > (stays_single(d) ? MOST_LEFT_OVER : 1e-6) * far->b;
}

static hlm_status solve_directly(const task *t) {
    hlm_driver *d = t->driver;
    const double goal = stays_single(d) ? 4 * SINGLE_EPSILON
                        : d->for_steps  ? 1e-12
                        : is_square(d)  ? 16 * DBL_EPSILON
                                        : DBL_EPSILON;
    distance far;
    HLM_TRY(first_solution(t));
    if (stays_single(d) && (d->for_steps || d->system.solver != HLM_SOLVER_DENSE_LDLT))
        HLM_TRY(polish(t, &far));
    else
        HLM_TRY(refine(t, goal, &far));
    if (!stays_single(d) && d->is_single && !(d->backward_error <= fmax(goal, 2e-14)))
        d->verdict = HLM_VERDICT_STALLED;
    if (!(far.lenient <= (stays_single(d) ? 1e-2 : 1e-8) && far.left_over <= MOST_LEFT_OVER))
        d->verdict = HLM_VERDICT_WRONG;
    if (kept_poor_columns(d, &far)) d->verdict = HLM_VERDICT_WRONG;
    return test_definiteness(t, &far);
}

/* One run of a single-precision recurrence gains no more than this. */
static double attainable(const hlm_driver *d, double relative) {
    return d->is_single ? fmax(relative, 1e-4) : relative;
}

static hlm_status measure_iterate(const task *t, distance *far) {
    hlm_driver *d = t->driver;
    queue_residual(t);
    if (d->diagonal) return fetch_distance(t, false, far);
    HLM_RUN(d, combine, d->a.rows, .alpha = 1 / t->b_unit, .x = d->residual, .result = d->scaled);
    HLM_RUN(d, multiply, d->a.columns, .a = d->transposed, .x = d->scaled, .result = d->gradient,
            .alpha = 1 / t->a_unit, .beta = 1 / t->a_unit, .totals = slot(d, HLM_OF_GRADIENT));
    return fetch_distance(t, true, far);
}

/* If b is outside the range of a singular A, x grows until its rounding is as large as r. */
static bool is_down_to_rounding(const hlm_driver *d, const distance *far) {
    return far->normwise <= 4 * DBL_EPSILON && (!is_square(d) || far->residual <= 1e-6 * far->b);
}

/* Where the least residual is large, A^T r has a floor that a tolerance may lie under. */
static bool is_flat_to_rounding(const hlm_driver *d, const distance *far) {
    return !is_square(d) && far->normwise <= 256 * (stays_single(d) ? SINGLE_EPSILON : DBL_EPSILON);
}

/* A recurrence's residual drifts from the true one, so the true one decides, and the method starts
 * again from it for as long as that helps. */
static hlm_status iterate(task t) {
    hlm_driver *d = t.driver;
    const hlm_iteration_limits asked = t.limits;
    distance far, before = {0};
    HLM_RUN(d, clear, d->a.columns, .result = t.x);
    HLM_TRY(measure_iterate(&t, &far));
    const double enough = fmax(asked.relative * far.b, asked.absolute / t.b_unit);
    const double flat_enough = asked.relative * far.gradient;
    for (int32_t run = 0;; run++) {
        if (far.residual <= enough || is_down_to_rounding(d, &far) ||
            (!d->diagonal && far.gradient <= flat_enough))
            return HLM_OK;
        d->verdict = HLM_VERDICT_BROKEN_DOWN;
        if (d->findings.end == HLM_BROKEN_DOWN || isnan(far.normwise)) return HLM_OK;
        d->verdict = HLM_VERDICT_CAPPED;
        if (d->findings.end == HLM_CAPPED || d->iterations >= asked.iterations) return HLM_OK;
        d->verdict = is_flat_to_rounding(d, &far) ? HLM_VERDICT_GOOD : HLM_VERDICT_STALLED;
        if (run > 1 && !(far.residual < before.residual / 2 || far.gradient < before.gradient / 2))
            return HLM_OK;
        d->verdict = HLM_VERDICT_GOOD;
        const double margin = run > 0 ? 0.5 : 1;
        const double needed = d->diagonal ? enough / far.residual : flat_enough / far.gradient;
        t.limits.relative = attainable(d, run > 0 ? margin * needed : asked.relative);
        t.limits.absolute = margin * enough * t.b_unit;
        t.limits.iterations = asked.iterations - (int32_t)d->iterations;
        HLM_TRY(correct(&t, d->residual, d->correction));
        add_to_x(&t, 1, d->correction);
        before = far;
        HLM_TRY(measure_iterate(&t, &far));
        HLM_TRY(d->method->report(d->state, &d->findings));
        d->iterations += d->findings.iterations;
        d->refinements += run > 0;
    }
}

/* With nothing measured, as many refinements are done as usually suffice. */
static hlm_status solve_unchecked(task t) {
    hlm_driver *d = t.driver;
    int32_t refinements = hlm_is_qr(d->system.solver) && !d->can_finish ? 2 : 0;
    if (hlm_driver_options(d)->precision == HLM_PRECISION_MIXED) {
        const double each = attainable(d, t.limits.relative);
        refinements = 3;
        if (hlm_is_krylov(d->system.solver))
            refinements = (int32_t)fmin(log(t.limits.relative) / log(fmin(each, 0.5)) - 0.01, 3);
        t.limits.relative = each;
    }
    HLM_TRY(first_solution(&t));
    for (; d->refinements < refinements; d->refinements++) {
        HLM_RUN(d, residual, d->a.rows, .a = d->a, .x = t.x, .y = t.b, .result = d->residual);
        HLM_TRY(correct(&t, d->residual, d->correction));
        add_to_x(&t, 1, d->correction);
    }
    return HLM_OK;
}

static hlm_status solve_checked(task t) {
    t.driver->verdict = HLM_VERDICT_GOOD;
    t.driver->findings.end = HLM_SOLVED;
    HLM_TRY(find_units(&t));
    return hlm_is_krylov(t.driver->system.solver) ? iterate(t) : solve_directly(&t);
}

hlm_status hlm_driver_solve(hlm_driver *d, const double *b, double *x,
                            hlm_iteration_limits limits) {
    const task t = {d, b, x, limits, 1, 1, 1};
    d->refinements = 0;
    d->iterations = 0;
    d->residual_length = d->backward_error = (double)NAN;
    if (!hlm_driver_checks(d)) return solve_unchecked(t);
    HLM_TRY(solve_checked(t));
    if (d->verdict == HLM_VERDICT_GOOD || d->verdict == HLM_VERDICT_CAPPED || !d->is_single ||
        hlm_driver_options(d)->precision != HLM_PRECISION_MIXED)
        return HLM_OK;
    HLM_TRY(hlm_driver_promote(d, b));
    return d->verdict == HLM_VERDICT_GOOD ? solve_checked(t) : HLM_OK;
}
