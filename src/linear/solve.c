/* Chooses how to solve, and tries again with other pivots, or in double, where that has not done.
 */
#include "linear/solve.h"

/* With nothing measured, as many refinements are done as usually suffice. */
static hlm_status solve_unchecked(hlm_solve t) {
    hlm_driver *d = t.driver;
    int32_t refinements = hlm_is_qr(d->system.solver) && !d->can_finish ? 2 : 0;
    if (hlm_driver_options(d)->precision == HLM_PRECISION_MIXED) {
        const double each = hlm_attainable(d, t.limits.relative);
        refinements = 3;
        if (hlm_is_krylov(d->system.solver))
            refinements = (int32_t)fmin(log(t.limits.relative) / log(fmin(each, 0.5)) - 0.01, 3);
        t.limits.relative = each;
    }
    HLM_TRY(hlm_first_solution(&t));
    for (; d->refinements < refinements; d->refinements++) {
        HLM_RUN(d, residual, d->a.rows, .a = d->a, .x = t.x, .y = t.b, .result = d->residual);
        HLM_TRY(hlm_correct(&t, d->residual, d->correction));
        hlm_add_to_x(&t, 1, d->correction);
    }
    return HLM_OK;
}

static hlm_status solve_once(hlm_solve t) {
    t.driver->verdict = HLM_VERDICT_GOOD;
    t.driver->findings.end = HLM_SOLVED;
    HLM_TRY(hlm_find_units(&t));
    return hlm_is_krylov(t.driver->system.solver) ? hlm_iterate(t) : hlm_solve_directly(&t);
}

/* Old pivots are spoilt once they do clearly worse than they did when fresh. Fresh ones give way to
 * strict ones only where nothing else is left to try, since those may fill the factors. */
static bool wants_other_pivots(const hlm_driver *d) {
    const double enough = hlm_stays_single(d) ? 1e-5 : 1e-13;
    if (d->system.solver != HLM_SOLVER_LU || d->system.pivoting == HLM_PIVOTS_STRICT) return false;
    if (d->system.pivoting == HLM_PIVOTS_FRESH)
        return !(d->lenient_error <= enough) && d->is_single == hlm_stays_single(d);
    return d->verdict != HLM_VERDICT_GOOD ||
           d->backward_error > fmax(enough, 4 * d->attained_error) ||
           d->lenient_error > fmax(enough, 4 * d->attained_lenient_error);
}

static hlm_status solve_checked(hlm_solve t) {
    hlm_driver *d = t.driver;
    HLM_TRY(solve_once(t));
    while (wants_other_pivots(d)) {
        const bool were_kept = d->system.pivoting == HLM_PIVOTS_KEPT;
        HLM_TRY(hlm_driver_pivot(d, were_kept ? HLM_PIVOTS_FRESH : HLM_PIVOTS_STRICT));
        if (d->verdict != HLM_VERDICT_GOOD) return HLM_OK;
        d->refinements = 0;
        HLM_TRY(solve_once(t));
    }
    if (d->system.pivoting != HLM_PIVOTS_KEPT && d->verdict == HLM_VERDICT_GOOD) {
        d->attained_error = fmax(d->attained_error, d->backward_error);
        d->attained_lenient_error = fmax(d->attained_lenient_error, d->lenient_error);
    }
    return HLM_OK;
}

hlm_status hlm_driver_solve(hlm_driver *d, const double *b, double *x,
                            hlm_iteration_limits limits) {
    const hlm_solve t = {d, b, x, limits, 1, 1, 1};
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
