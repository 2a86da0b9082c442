/* What a Schur solver holds for one problem. */
#ifndef HLM_SCHUR_WORK_H
#define HLM_SCHUR_WORK_H

#include "schur/executor.h"
#include "schur/plan.h"

typedef struct {
    hlm_context *context;
    const hlm_schur_plan *plan;
    const hlm_executor *executor;
    hlm_work *inner; /* the device's own back end, which has the other factors and the estimate */
    hlm_schur_data data;

    /* The observations' numbers in their own order, on the host. */
    hlm_arena arena;
    double *measurements, *information;
    uint8_t *losses;
    int32_t *value_at;   /* HLM_VIEW_SLOTS + 1 for each, if any has a formula */
    double *camera_step; /* on its way from the leading rank to the others */
} hlm_schur;

/* memory.c */
hlm_status hlm_schur_allocate(hlm_schur *schur);
/* Has the device evaluate the formulas at the data's state. */
void hlm_schur_evaluate(hlm_schur *schur, bool with_jacobians);
void hlm_schur_load_factors(hlm_schur *schur);

/* passes.c */
hlm_status hlm_schur_pass(hlm_schur *schur, hlm_pass pass);

/* solve.c: leaves the solution of the damped normal equations in the back end's x. */
hlm_status hlm_schur_solve(hlm_schur *schur, const hlm_trial *trial, hlm_outcome *outcome);

static inline void hlm_schur_run(hlm_schur *schur, hlm_schur_kernel kernel, int64_t items) {
    schur->executor->run(schur->inner, kernel, &schur->data, items);
}

static inline void hlm_schur_total(hlm_schur *schur, hlm_schur_kernel kernel, int64_t items,
                                   int32_t slot) {
    schur->data.total = slot;
    hlm_schur_run(schur, kernel, items);
}

/* Adds the host's numbers up over the ranks, if there are any. */
static inline hlm_status hlm_schur_combine(hlm_schur *schur, double *sums, int32_t count) {
    return hlm_combine(schur->context->company, HLM_RANKS_SUM, sums, count, schur->context->error);
}

static inline void hlm_schur_enter(hlm_schur *schur, hlm_stage stage) {
    schur->executor->enter(schur->inner, stage);
}

static inline hlm_status hlm_schur_fetch_totals(hlm_schur *schur,
                                                double totals[HLM_TOTAL_SLOTS][HLM_SUM_COUNT]) {
    return schur->executor->download(schur->inner, totals, schur->data.totals,
                                     HLM_TOTAL_SLOTS * sizeof totals[0]);
}

#endif
