/* What the solve of one rank's share adds to that of a whole bundle. */
#include "api/solver.h"
#include "problem/closures.h"
#include "problem/share.h"

static hlm_status check_options(hlm_solver *solver) {
    const hlm_options *o = &solver->options;
    if (o->solver != HLM_SOLVER_AUTO && o->solver != HLM_SOLVER_DENSE_SCHUR &&
        o->solver != HLM_SOLVER_ITERATIVE_SCHUR)
        return HLM_FAIL(&solver->error, HLM_BAD_INPUT,
                        "ranks cannot share solver %s; use dense-schur or iterative-schur",
                        HLM_SOLVER_NAMES[o->solver]);
    if (o->measure_steps || hlm_has_doubtful_factors(solver->problem))
        return HLM_FAIL(&solver->error, HLM_BAD_INPUT,
                        "ranks cannot share %s; leave it out, or use one process",
                        o->measure_steps ? "measure-steps" : "loss gnc");
    return HLM_OK;
}

hlm_status hlm_prepare_share(hlm_solver *solver) {
    HLM_TRY(check_options(solver));
    int32_t *partners = HLM_NEW(&solver->arena, int32_t, solver->problem->variable_count);
    if (solver->arena.failed) return HLM_FAIL_MEMORY(&solver->error);
    solver->engine.context.partners = partners;
    return hlm_settle_cameras(solver->problem, solver->fresh_holds, partners, &solver->error);
}

hlm_status hlm_summarise_shares(hlm_solver *solver) {
    const hlm_context *context = &solver->engine.context;
    hlm_summary *summary = &solver->summary;
    double sums[3] = {(double)(summary->unknowns - hlm_borrowed_rows(context)),
                      (double)summary->observations_behind, (double)summary->device_bytes};
    HLM_TRY(hlm_combine(context->company, HLM_RANKS_SUM, sums, 3, &solver->error));
    summary->unknowns = (int64_t)sums[0];
    summary->observations_behind = (int64_t)sums[1];
    summary->device_bytes = (int64_t)sums[2];
    summary->reductions = context->reduces_by_nccl ? "nccl" : "host";
    return HLM_OK;
}
