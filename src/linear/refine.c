/* A direct solve: the solution is mended for as long as that helps, and then judged. */
#include "linear/solve.h"

/* The most that a single-precision solution may leave of a b that could be met. */
static const double MOST_LEFT_OVER = 1e-3;

static void copy_solution(hlm_driver *d, double *to, const double *from) {
    d->queue->device->copy(d->queue, to, from, (size_t)d->a.columns * sizeof *to);
}

/* Of a rectangular system, the correction is part of the measure. */
static hlm_status measure(const hlm_solve *t, hlm_distance *far) {
    hlm_driver *d = t->driver;
    hlm_queue_residual(t);
    if (!hlm_is_square(d)) HLM_TRY(hlm_correct(t, d->residual, d->correction));
    return hlm_fetch_distance(t, !hlm_is_square(d), far);
}

/* Iterative refinement, for as long as it halves the error. */
static hlm_status refine(const hlm_solve *t, double goal, hlm_distance *best) {
    enum { MOST_REFINEMENTS = 30 };
    hlm_driver *d = t->driver;
    HLM_TRY(measure(t, best));
    for (int32_t i = 0; i < MOST_REFINEMENTS; i++) {
        if (!(best->driving > goal || best->left_over > MOST_LEFT_OVER / 10)) break;
        if (hlm_is_square(d)) HLM_TRY(hlm_correct(t, d->residual, d->correction));
        copy_solution(d, d->earlier, t->x);
        hlm_add_to_x(t, 1, d->correction);
        const double residual = d->residual_length, error = d->backward_error;
        hlm_distance far;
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
static hlm_status curvature(const hlm_solve *t, const double *v, double *result) {
    hlm_driver *d = t->driver;
    const double alpha = 1 / t->scaled_b_unit;
    hlm_totals *totals = hlm_slot(d, HLM_OF_CURVATURE);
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
static hlm_status polish(const hlm_solve *t, hlm_distance *far) {
    enum { MOST_STEPS = 200 };
    hlm_driver *d = t->driver;
    double *direction = d->earlier, before = 0;
    for (int32_t step = 0;; step++) {
        double whole = 0, along = 0;
        hlm_queue_residual(t);
        HLM_TRY(hlm_correct(t, d->residual, d->correction));
        HLM_TRY(curvature(t, t->x, &whole));
        HLM_TRY(hlm_fetch_distance(t, !hlm_is_square(d), far));
        const double left = d->fetched[HLM_OF_CORRECTION].sums[1];
        if (left <= 1e-8 * whole && far->lenient <= 1e-3 && far->left_over <= MOST_LEFT_OVER)
            return HLM_OK;
        if (far->normwise <= 16 * DBL_EPSILON) return HLM_OK;
        HLM_RUN(d, combine, d->a.columns, .alpha = 1, .x = d->correction, .result = direction,
                .beta = step > 0 ? left / before : 0, .y = step > 0 ? direction : NULL);
        HLM_TRY(curvature(t, direction, &along));
        if (step == MOST_STEPS || !(along > 0 && left > 0)) break;
        hlm_add_to_x(t, left / along, direction);
        before = left;
        d->refinements++;
    }
    d->verdict = HLM_VERDICT_STALLED;
    return HLM_OK;
}

/* Rounding can lift a zero pivot of Cholesky's over its floor. Then x is huge, and lies where A
 * has no more curvature than its own rounding. A floor of the caller's is left to decide alone. */
static hlm_status test_definiteness(const hlm_solve *t, const hlm_distance *far) {
    hlm_driver *d = t->driver;
    if (!d->diagonal || d->system.solver == HLM_SOLVER_DENSE_LDLT || d->for_steps ||
        hlm_driver_options(d)->linear.singular_below >= 0 || far->size <= 1e8 * far->b)
        return HLM_OK;
    HLM_RUN(d, energy, d->a.rows, .a = d->a, .x = t->x, .alpha = 1 / t->b_unit,
            .known = hlm_slot(d, HLM_OF_X), .totals = hlm_slot(d, HLM_OF_CURVATURE));
    HLM_TRY(hlm_driver_fetch(d));
    const double *energy = d->fetched[HLM_OF_CURVATURE].sums;
    if (energy[0] < 2 * DBL_EPSILON * energy[1]) d->verdict = HLM_VERDICT_WRONG;
    return HLM_OK;
}

static hlm_status refuse_if_correction_is_large(hlm_driver *d) {
    HLM_RUN(d, combine, d->a.columns, .alpha = 1, .x = d->correction,
            .totals = hlm_slot(d, HLM_OF_CORRECTION));
    HLM_TRY(hlm_driver_fetch(d));
    if (d->fetched[HLM_OF_CORRECTION].largest > 0.02 * d->fetched[HLM_OF_X].largest)
        d->verdict = HLM_VERDICT_WRONG;
    return HLM_OK;
}

/* A multiple of x and b has the same residual but for its rounding. */
static hlm_status correct_multiple(const hlm_solve *t, double multiple) {
    hlm_driver *d = t->driver;
    HLM_RUN(d, combine, d->a.columns, .alpha = multiple, .x = t->x, .result = d->earlier);
    HLM_RUN(d, combine, d->a.rows, .alpha = multiple, .x = t->b, .result = d->residual);
    HLM_RUN(d, residual, d->a.rows, .a = d->a, .x = d->earlier, .y = d->residual,
            .result = d->residual);
    return hlm_correct(t, d->residual, d->correction);
}

/* It can do so to LU's too. Then all of x hangs on rounding, and the next correction is about as
 * large as x itself. It may be small by chance, so where x is large enough to be such a one, the
 * rounding is drawn a few times more. */
static hlm_status test_sensitivity(const hlm_solve *t, const hlm_distance *far,
                                   bool has_correction) {
    enum { MORE_DRAWS = 4 };
    hlm_driver *d = t->driver;
    if (hlm_driver_options(d)->linear.singular_below >= 0 || d->verdict != HLM_VERDICT_GOOD ||
        far->size <= 1e8 * far->b)
        return HLM_OK;
    if (!has_correction) HLM_TRY(hlm_correct(t, d->residual, d->correction));
    HLM_TRY(refuse_if_correction_is_large(d));
    if (far->size <= 1e13 * far->b) return HLM_OK;
    for (int32_t draw = 1; draw <= MORE_DRAWS && d->verdict == HLM_VERDICT_GOOD; draw++) {
        HLM_TRY(correct_multiple(t, 1 - 0.07 * draw));
        HLM_TRY(refuse_if_correction_is_large(d));
    }
    return HLM_OK;
}

/* Of a wide matrix, QR keeps the first columns that are independent, however barely. x can then be
 * so large that a small backward error says nothing. */
static bool kept_poor_columns(const hlm_driver *d, const hlm_distance *far) {
    const double avoidable = d->findings.rank == d->a.rows ? far->residual : far->reducible;
    return d->a.rows < d->a.columns &&
           avoidable > (hlm_stays_single(d) ? MOST_LEFT_OVER : 1e-6) * far->b;
}

hlm_status hlm_solve_directly(const hlm_solve *t) {
    hlm_driver *d = t->driver;
    const double goal = hlm_stays_single(d) ? 4 * HLM_SINGLE_EPSILON
                        : d->for_steps      ? 1e-12
                        : hlm_is_square(d)  ? 16 * DBL_EPSILON
                                            : DBL_EPSILON;
    const int32_t earlier_refinements = d->refinements;
    hlm_distance far;
    HLM_TRY(hlm_first_solution(t));
    const bool is_lu = d->system.solver == HLM_SOLVER_LU;
    if (hlm_stays_single(d) && !is_lu &&
        (d->for_steps || d->system.solver != HLM_SOLVER_DENSE_LDLT))
        HLM_TRY(polish(t, &far));
    else
        HLM_TRY(refine(t, goal, &far));
    if (!hlm_stays_single(d) && d->is_single && !(d->backward_error <= fmax(goal, 2e-14)))
        d->verdict = HLM_VERDICT_STALLED;
    if (!(far.lenient <= (hlm_stays_single(d) ? 1e-2 : 1e-8) && far.left_over <= MOST_LEFT_OVER))
        d->verdict = HLM_VERDICT_WRONG;
    if (kept_poor_columns(d, &far)) d->verdict = HLM_VERDICT_WRONG;
    d->lenient_error = far.lenient;
    return is_lu ? test_sensitivity(t, &far, d->refinements > earlier_refinements)
                 : test_definiteness(t, &far);
}
