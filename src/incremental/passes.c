#include "incremental/passes.h"

#include "incremental/linearize.h"
#include "incremental/tree.h"

/* Passes after which Gauss-Newton is taken to be lost. */
enum { MOST_UNGUARDED_PASSES = 20 };

/* A cost per factor that counts as none. */
static const double NEGLIGIBLE_COST = 1e-14;

/* In shares of the diagonal. With right Jacobians, the most is never needed at an optimum. */
static const double LEAST_DAMPING = 1e-12, MOST_DAMPING_AT_REST = 100;
static const double DAMPING_RISE = 100, DAMPING_FALL = 10;

static hlm_status run_pass(hlm_incremental *s) {
    HLM_TRY(hlm_relinearize(s));
    return hlm_rebuild_top(s);
}

static hlm_status run_out(hlm_incremental *s) {
    return HLM_FAIL(
        &s->error, HLM_NOT_CONVERGED,
        "the update has not converged in its iterations; raise max-iterations, or update again");
}

hlm_status hlm_relieve_strain(hlm_incremental *s) {
    s->lost = false;
    for (int32_t i = 0; i < s->options->max_iterations && !s->lost; i++) {
        HLM_TRY(run_pass(s));
        HLM_TRY(hlm_find_strain(s));
        if (s->strained.count == 0 && !s->lost) return HLM_OK;
        s->lost |= i + 1 == MOST_UNGUARDED_PASSES;
    }
    return run_out(s);
}

static hlm_status run_whole_pass(hlm_incremental *s, double damping) {
    for (int64_t n = 0; n < s->nodes.all.count; n++)
        HLM_TRY(hlm_move_origin(s, s->nodes.all.items[n]));
    s->damping = damping;
    const hlm_status status = run_pass(s);
    s->damping = 0;
    return status;
}

hlm_status hlm_factor_in_place(hlm_incremental *s) {
    HLM_TRY(run_whole_pass(s, 0));
    hlm_cancel_steps(s);
    return HLM_OK;
}

static hlm_status come_to_rest(hlm_incremental *s, double damping) {
    s->totals.descent.under_way = false;
    if (damping <= MOST_DAMPING_AT_REST) return HLM_OK;
    s->stalled = true;
    return HLM_FAIL(&s->error, HLM_NOT_CONVERGED,
                    "the update found no way further down, short of an optimum; check any "
                    "Jacobians of your own");
}

static double next_damping(const hlm_descent *descent) {
    if (descent->rejected) return fmax(descent->damping * DAMPING_RISE, LEAST_DAMPING);
    return descent->damping > LEAST_DAMPING ? descent->damping / DAMPING_FALL : 0;
}

static hlm_status take_steps(hlm_incremental *s, hlm_descent *descent) {
    hlm_score best, trial;
    HLM_TRY(hlm_score_edges(s, &best));
    for (int32_t i = 0; i < s->options->max_iterations; i++) {
        descent->damping = next_damping(descent);
        HLM_TRY(run_whole_pass(s, descent->damping));
        HLM_TRY(hlm_score_edges(s, &trial));
        const double slight =
            s->options->tolerance * fabs(best.cost) + NEGLIGIBLE_COST * (double)s->edges.all.count;
        /* A short step counts only where less damping has just failed. */
        if (fabs(trial.cost - best.cost) <= slight && (descent->damping == 0 || descent->rejected))
            return come_to_rest(s, descent->damping);
        descent->rejected = !(trial.cost < best.cost);
        if (descent->rejected)
            hlm_cancel_steps(s);
        else
            best = trial;
    }
    return run_out(s);
}

hlm_status hlm_descend(hlm_incremental *s) {
    hlm_descent *descent = &s->totals.descent;
    if (!descent->under_way) *descent = (hlm_descent){.under_way = true};
    const hlm_status status = take_steps(s, descent);
    if (status > HLM_NOT_CONVERGED || descent->damping == 0) return status;
    /* Damping that stayed in the factor would hold later updates back. */
    HLM_TRY(hlm_factor_in_place(s));
    return status;
}
