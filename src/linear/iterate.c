/* An iterative solve, which is judged by its true residual. */
#include "linear/solve.h"

static hlm_status measure_iterate(const hlm_solve *t, hlm_distance *far) {
    hlm_driver *d = t->driver;
    hlm_queue_residual(t);
    if (!hlm_is_least_squares(d->system.solver)) return hlm_fetch_distance(t, false, far);
    HLM_RUN(d, combine, d->a.rows, .alpha = 1 / t->b_unit, .x = d->residual, .result = d->scaled);
    HLM_RUN(d, multiply, d->a.columns, .a = d->transposed, .x = d->scaled, .result = d->gradient,
            .alpha = 1 / t->a_unit, .beta = 1 / t->a_unit, .totals = hlm_slot(d, HLM_OF_GRADIENT));
    return hlm_fetch_distance(t, true, far);
}

/* If b is outside the range of a singular A, x grows until its rounding is as large as r. */
static bool is_down_to_rounding(const hlm_driver *d, const hlm_distance *far) {
    return far->normwise <= 4 * DBL_EPSILON &&
           (!hlm_is_square(d) || far->residual <= 1e-6 * far->b);
}

/* Where the least residual is large, A^T r has a floor that a tolerance may lie under. */
static bool is_flat_to_rounding(const hlm_driver *d, const hlm_distance *far) {
    return !hlm_is_square(d) &&
           far->normwise <= 256 * (hlm_stays_single(d) ? HLM_SINGLE_EPSILON : DBL_EPSILON);
}

/* Rounding alone would not stop an unsymmetric solver this far from a solution. */
static hlm_verdict verdict_on_stall(const hlm_driver *d, const hlm_distance *far) {
    if (is_flat_to_rounding(d, far)) return HLM_VERDICT_GOOD;
    const bool is_far = far->residual > (hlm_stays_single(d) ? 1e-3 : 1e-6) * far->b;
    return hlm_is_unsymmetric(d->system.solver) && is_far ? HLM_VERDICT_BROKEN_DOWN
                                                          : HLM_VERDICT_STALLED;
}

/* An x that is worse than none, after more iterations than exact arithmetic takes, is no estimate.
 */
static hlm_verdict verdict_on_cap(const hlm_driver *d, const hlm_distance *far) {
    const bool is_lost = far->residual > far->b && d->iterations > d->a.columns;
    return hlm_is_unsymmetric(d->system.solver) && is_lost ? HLM_VERDICT_BROKEN_DOWN
                                                           : HLM_VERDICT_CAPPED;
}

/* A recurrence's residual drifts from the true one, so the true one decides, and the method starts
 * again from it for as long as that helps. */
hlm_status hlm_iterate(hlm_solve t) {
    hlm_driver *d = t.driver;
    const hlm_iteration_limits asked = t.limits;
    const bool least_squares = hlm_is_least_squares(d->system.solver);
    hlm_distance far, before = {0};
    HLM_RUN(d, clear, d->a.columns, .result = t.x);
    HLM_TRY(measure_iterate(&t, &far));
    const double enough = fmax(asked.relative * far.b, asked.absolute / t.b_unit);
    const double flat_enough = asked.relative * far.gradient;
    /* Mixed precision leaves most of its iterations for after a promotion. */
    const double patience =
        d->is_single && !hlm_stays_single(d) ? 200 + 4.0 * d->a.columns : HUGE_VAL;
    for (int32_t run = 0;; run++) {
        if (far.residual <= enough || is_down_to_rounding(d, &far) ||
            (least_squares && far.gradient <= flat_enough))
            return HLM_OK;
        d->verdict = HLM_VERDICT_BROKEN_DOWN;
        if (d->findings.end == HLM_BROKEN_DOWN || isnan(far.normwise)) return HLM_OK;
        d->verdict = HLM_VERDICT_STALLED;
        if (run > 0 && d->findings.iterations >= patience) return HLM_OK;
        d->verdict = verdict_on_cap(d, &far);
        if (d->findings.end == HLM_CAPPED || d->iterations >= asked.iterations) return HLM_OK;
        d->verdict = verdict_on_stall(d, &far);
        if (run > 1 && !(far.residual < before.residual / 2 || far.gradient < before.gradient / 2))
            return HLM_OK;
        d->verdict = HLM_VERDICT_GOOD;
        const double margin = run > 0 ? 0.5 : 1;
        const double needed = least_squares ? flat_enough / far.gradient : enough / far.residual;
        t.limits.relative = hlm_attainable(d, run > 0 ? margin * needed : asked.relative);
        t.limits.absolute = margin * enough * t.b_unit;
        t.limits.iterations = (int32_t)fmin(asked.iterations - (double)d->iterations, patience);
        HLM_TRY(hlm_correct(&t, d->residual, d->correction));
        hlm_add_to_x(&t, 1, d->correction);
        before = far;
        HLM_TRY(measure_iterate(&t, &far));
        HLM_TRY(d->method->report(d->state, &d->findings));
        d->iterations += d->findings.iterations;
        d->refinements += run > 0;
    }
}
