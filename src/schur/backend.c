/* The device's own back end keeps the estimate, takes the steps, and has all factors but the
 * observations. Each call here lets it do its part, and adds theirs. */
#include "schur/backend.h"

#include <stdlib.h>

#include "schur/work.h"

static hlm_schur *schur_of(hlm_work *work) {
    return (hlm_schur *)work;
}

static const hlm_backend *device_of(const hlm_schur *schur) {
    return schur->context->device;
}

static hlm_status create(hlm_context *context, hlm_work **created) {
    hlm_schur *schur = calloc(1, sizeof *schur);
    *created = (hlm_work *)schur;
    if (!schur) return HLM_FAIL_MEMORY(context->error);
    *schur = (hlm_schur){
        .context = context, .plan = context->schur, .executor = context->device->executor};
    return device_of(schur)->create(context, &schur->inner);
}

static hlm_status attach(hlm_work *work, const hlm_analysis *analysis) {
    hlm_schur *schur = schur_of(work);
    return analysis ? device_of(schur)->attach(schur->inner, analysis) : HLM_OK;
}

static void destroy(hlm_work *work) {
    hlm_schur *schur = schur_of(work);
    if (schur->inner) device_of(schur)->destroy(schur->inner);
    hlm_arena_release(&schur->arena);
    free(schur);
}

/* The first time, the numbers go to the device with everything else. */
static hlm_status load_factors(hlm_work *work) {
    hlm_schur *schur = schur_of(work);
    if (schur->measurements)
        hlm_schur_load_factors(schur);
    else
        HLM_TRY(hlm_schur_allocate(schur));
    return device_of(schur)->load_factors(schur->inner);
}

static void look_at(hlm_schur *schur, bool trial) {
    const hlm_resident resident = schur->executor->resident(schur->inner);
    const bool any_loss = schur->losses || schur->plan->problem->losses[0].kind != HLM_LOSS_NONE;
    schur->data.state = trial ? resident.trial : resident.state;
    schur->data.losses.table = any_loss ? resident.losses : NULL;
    hlm_schur_run(schur, HLM_KERNEL_place_view, schur->plan->views.count);
    hlm_schur_evaluate(schur, !trial);
}

static hlm_status add_trial_score(hlm_schur *schur, double *sums) {
    double totals[HLM_TOTAL_SLOTS][HLM_SUM_COUNT];
    hlm_schur_enter(schur, HLM_STAGE_UPDATE);
    look_at(schur, true);
    hlm_schur_total(schur, HLM_KERNEL_score, schur->plan->views.observation_count, HLM_TOTAL_OTHER);
    hlm_schur_enter(schur, HLM_STAGE_OTHER);
    HLM_TRY(hlm_schur_fetch_totals(schur, totals));
    sums[HLM_SUM_COST] += totals[HLM_TOTAL_OTHER][HLM_SUM_COST];
    sums[HLM_SUM_CHI2] += totals[HLM_TOTAL_OTHER][HLM_SUM_CHI2];
    return HLM_OK;
}

static hlm_status load(hlm_work *work, const double *state, hlm_score *score) {
    hlm_schur *schur = schur_of(work);
    HLM_TRY(device_of(schur)->load(schur->inner, state, score));
    double sums[2] = {[HLM_SUM_COST] = score->cost, [HLM_SUM_CHI2] = score->chi2};
    HLM_TRY(add_trial_score(schur, sums));
    HLM_TRY(hlm_schur_combine(schur, sums, 2));
    *score = (hlm_score){sums[HLM_SUM_COST], sums[HLM_SUM_CHI2]};
    return HLM_OK;
}

static hlm_status store(hlm_work *work, double *state) {
    return device_of(schur_of(work))->store(schur_of(work)->inner, state);
}

static hlm_status linearize(hlm_work *work) {
    hlm_schur *schur = schur_of(work);
    HLM_TRY(device_of(schur)->linearize(schur->inner));
    hlm_schur_enter(schur, HLM_STAGE_LINEARIZE);
    look_at(schur, false);
    hlm_schur_run(schur, HLM_KERNEL_linearize, schur->plan->views.observation_count);
    if (schur->value_at) hlm_schur_run(schur, HLM_KERNEL_locate_view, schur->plan->views.count);
    hlm_schur_enter(schur, HLM_STAGE_BLOCKS);
    HLM_TRY(hlm_schur_pass(schur, HLM_PASS_GRADIENT));
    HLM_TRY(hlm_schur_pass(schur, HLM_PASS_DIAGONAL));
    hlm_schur_enter(schur, HLM_STAGE_OTHER);
    return HLM_OK;
}

static hlm_status try_step(hlm_work *work, const hlm_trial *trial, hlm_outcome *outcome) {
    hlm_schur *schur = schur_of(work);
    *outcome = (hlm_outcome){.failed_row = HLM_NONE};
    if (trial->solve) HLM_TRY(hlm_schur_solve(schur, trial, outcome));
    if (outcome->failed_row != HLM_NONE) return HLM_OK;
    const bool unfinished = outcome->unfinished;
    const hlm_trial step = {.mix = trial->mix};
    HLM_TRY(device_of(schur)->try_step(schur->inner, &step, outcome));
    outcome->unfinished = unfinished;
    const hlm_resident resident = schur->executor->resident(schur->inner);
    schur->data.state = resident.state;
    schur->data.trial = resident.trial;
    hlm_schur_enter(schur, HLM_STAGE_UPDATE);
    hlm_schur_run(schur, HLM_KERNEL_bend_point, schur->data.free_points);
    HLM_TRY(add_trial_score(schur, outcome->sums));
    return hlm_schur_combine(schur, outcome->sums, HLM_SUM_COUNT);
}

static void accept_trial(hlm_work *work) {
    device_of(schur_of(work))->accept(schur_of(work)->inner);
}

static hlm_status measure_descent(hlm_work *work, double sums[HLM_DESCENT_SUM_COUNT]) {
    hlm_schur *schur = schur_of(work);
    double totals[HLM_TOTAL_SLOTS][HLM_SUM_COUNT];
    HLM_TRY(device_of(schur)->measure_descent(schur->inner, sums));
    if (!hlm_leads(schur->context->company)) sums[HLM_SUM_SLOPE] = sums[HLM_SUM_CURVATURE] = 0;
    hlm_schur_enter(schur, HLM_STAGE_UPDATE);
    hlm_schur_total(schur, HLM_KERNEL_descent, schur->plan->views.observation_count,
                    HLM_TOTAL_OTHER);
    hlm_schur_total(schur, HLM_KERNEL_point_descent, 3LL * schur->data.free_points, HLM_TOTAL_PQ);
    hlm_schur_enter(schur, HLM_STAGE_OTHER);
    HLM_TRY(hlm_schur_fetch_totals(schur, totals));
    sums[HLM_SUM_CURVATURE] += totals[HLM_TOTAL_OTHER][HLM_SUM_CURVATURE];
    sums[HLM_SUM_SLOPE] += totals[HLM_TOTAL_PQ][HLM_SUM_SLOPE];
    return hlm_schur_combine(schur, sums, HLM_DESCENT_SUM_COUNT);
}

const hlm_backend hlm_schur_backend = {.create = create,
                                       .attach = attach,
                                       .destroy = destroy,
                                       .load_factors = load_factors,
                                       .load = load,
                                       .store = store,
                                       .linearize = linearize,
                                       .try_step = try_step,
                                       .accept = accept_trial,
                                       .measure_descent = measure_descent};
