/* Applies a factor, and measures a solution against the matrix in double precision. */
#include "linear/solve.h"

/* Beside a whole that has overflowed, nothing is known to be small. */
static double ratio(double part, double whole) {
    return part == 0 ? 0 : isinf(whole) ? HUGE_VAL : part / whole;
}

hlm_status hlm_find_units(hlm_solve *t) {
    hlm_driver *d = t->driver;
    const double *row_scale = hlm_driver_row_scale(d);
    const bool is_cgls = d->system.solver == HLM_SOLVER_CGLS;
    HLM_RUN(d, combine, d->a.rows, .alpha = 1, .x = t->b, .totals = hlm_slot(d, HLM_OF_RESIDUAL));
    if (row_scale)
        HLM_RUN(d, combine, d->a.rows, .alpha = 1, .scale = row_scale, .x = t->b,
                .totals = hlm_slot(d, HLM_OF_SCALED));
    if (is_cgls)
        HLM_RUN(d, combine, d->a.entries, .alpha = 1, .x = d->a.values,
                .totals = hlm_slot(d, HLM_OF_MATRIX));
    HLM_TRY(hlm_driver_fetch(d));
    t->b_unit = hlm_unit_of(&d->fetched[HLM_OF_RESIDUAL]);
    t->scaled_b_unit = row_scale ? hlm_unit_of(&d->fetched[HLM_OF_SCALED]) : t->b_unit;
    t->a_unit = is_cgls ? hlm_unit_of(&d->fetched[HLM_OF_MATRIX]) : 1;
    return HLM_OK;
}

hlm_status hlm_correct(const hlm_solve *t, const double *r, double *result) {
    hlm_driver *d = t->driver;
    const int32_t rows = d->a.rows, columns = d->a.columns;
    if (!d->column_scale) return d->method->solve(d->state, r, result, &t->limits);
    if (d->row_scale) {
        HLM_RUN(d, combine, rows, .alpha = 1, .scale = d->row_scale, .x = r, .result = d->scaled);
        r = d->scaled;
    }
    if (!hlm_is_least_squares(d->system.solver))
        HLM_RUN(d, combine, rows, .alpha = 1, .scale = d->diagonal ? d->column_scale : NULL, .x = r,
                .result = d->gradient, .totals = hlm_slot(d, HLM_OF_GRADIENT));
    else
        HLM_RUN(d, multiply, columns, .a = d->system.transposed, .x = r, .result = d->gradient,
                .alpha = 1 / t->scaled_b_unit, .beta = 1, .totals = hlm_slot(d, HLM_OF_GRADIENT));
    /* Powers of two bring a residual of any size into the range of a float, and back. */
    const hlm_totals *size = d->is_single ? hlm_slot(d, HLM_OF_GRADIENT) : NULL;
    if (size) HLM_RUN(d, normalise, columns, .known = size, .result = d->gradient);
    HLM_TRY(d->method->solve(d->state, d->gradient, d->solved, &t->limits));
    HLM_RUN(d, restore, columns, .known = size, .scale = d->column_scale, .x = d->solved,
            .y = d->gradient, .result = result, .alpha = 1 / t->scaled_b_unit,
            .totals = hlm_slot(d, HLM_OF_CORRECTION));
    return HLM_OK;
}

hlm_status hlm_first_solution(const hlm_solve *t) {
    hlm_driver *d = t->driver;
    if (!d->can_finish) return hlm_correct(t, t->b, t->x);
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
    return hlm_stays_single(d) && !d->for_steps && hlm_driver_row_scale(d);
}

void hlm_queue_residual(const hlm_solve *t) {
    hlm_driver *d = t->driver;
    HLM_RUN(d, combine, d->a.columns, .alpha = 1, .x = t->x, .totals = hlm_slot(d, HLM_OF_X));
    HLM_RUN(d, residual, d->a.rows, .a = d->a, .x = t->x, .y = t->b, .known = hlm_slot(d, HLM_OF_X),
            .result = d->residual, .alpha = 1 / t->b_unit, .totals = hlm_slot(d, HLM_OF_RESIDUAL));
    if (minds_left_over(d))
        HLM_RUN(d, combine, d->a.rows, .alpha = 1 / t->scaled_b_unit,
                .scale = hlm_driver_row_scale(d), .x = d->residual,
                .totals = hlm_slot(d, HLM_OF_SCALED));
}

void hlm_add_to_x(const hlm_solve *t, double multiple, const double *change) {
    hlm_driver *d = t->driver;
    HLM_RUN(d, combine, d->a.columns, .alpha = multiple, .x = change, .beta = 1, .y = t->x,
            .result = t->x);
}

/* For least squares, x is exact once b loses the reducible part of r, and also once A loses
 * r r^T A / |r|^2 (Stewart, 1977). Either is a backward error. */
hlm_status hlm_fetch_distance(const hlm_solve *t, bool has_gradient, hlm_distance *result) {
    hlm_driver *d = t->driver;
    HLM_TRY(hlm_driver_fetch(d));
    const hlm_totals *r = &d->fetched[HLM_OF_RESIDUAL], *g = &d->fetched[HLM_OF_GRADIENT];
    hlm_distance far = {
        .residual = sqrt(r->sums[0]), .b = sqrt(r->sums[2]), .size = sqrt(r->sums[1])};
    const bool projects = !hlm_is_square(d) && hlm_is_qr(d->system.solver);
    far.reducible = projects ? sqrt(fabs(d->fetched[HLM_OF_CORRECTION].sums[1])) : far.residual;
    far.normwise = ratio(far.reducible, far.size);
    far.driving = hlm_is_square(d) ? r->largest : far.normwise;
    if (has_gradient) far.gradient = sqrt(g->sums[0]);
    if (hlm_is_square(d))
        far.normwise = fmin(far.normwise, r->largest);
    else
        far.normwise = fmin(far.normwise, ratio(far.gradient, sqrt(g->sums[2]) * far.residual));
    /* Uneven columns make the lenient errors too kind, and uneven rows the normwise one. */
    far.lenient = far.normwise;
    if (hlm_is_square(d)) far.lenient = hlm_larger(far.lenient, fmin(r->largest, sqrt(r->sums[3])));
    if (minds_left_over(d)) far.left_over = d->fetched[HLM_OF_SCALED].largest;
    if (!isfinite(d->fetched[HLM_OF_X].largest))
        far.driving = far.normwise = far.lenient = (double)NAN;
    d->residual_length = far.residual * t->b_unit;
    d->backward_error = hlm_is_square(d) ? far.driving : far.normwise;
    *result = far;
    return HLM_OK;
}
