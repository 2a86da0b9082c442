/* One linear solve: eliminate the points, solve the reduced system, and substitute back. */
#include "schur/work.h"

/* Conjugate gradients stop when iteration i adds less than this share, over i, to the model's fall
 * (Nash and Sofer, Oper. Res. Lett. 9, 1990). The second is for a step that may be the last. */
static const double LOOSE = 0.1, TIGHT = 0.02;
enum { MOST_ITERATIONS = 500 };

/* Ranks on unlike processors round differently, but must take the same turns. */
static hlm_status follow_leader(hlm_schur *schur, void *bytes, size_t count) {
    return hlm_broadcast(schur->context->company, 0, bytes, count, schur->context->error);
}

static hlm_status reduce(hlm_schur *schur) {
    const hlm_reduced *reduced = &schur->plan->reduced;
    const int64_t entries = (int64_t)reduced->largest_block * reduced->largest_block;
    hlm_schur_run(schur, HLM_KERNEL_invert_point, schur->data.free_points);
    HLM_TRY(hlm_schur_pass(schur, HLM_PASS_REDUCE));
    hlm_schur_run(schur, HLM_KERNEL_multiply_segment, schur->plan->segments.count);
    schur->data.first_item = 0;
    hlm_schur_run(schur, HLM_KERNEL_short_entry, reduced->short_count * entries);
    schur->data.first_item = reduced->short_count;
    hlm_schur_run(schur, HLM_KERNEL_long_entry,
                  (reduced->block_count - reduced->short_count) * entries);
    if (schur->context->company)
        HLM_TRY(schur->executor->sum_over_ranks(schur->inner, schur->data.reduced.matrix,
                                                hlm_pattern_values(&reduced->pattern)));
    hlm_schur_run(schur, HLM_KERNEL_add_own_entry, reduced->own_entry_count);
    return HLM_OK;
}

static hlm_status queue_iteration(hlm_schur *schur, int32_t iteration) {
    hlm_schur_data *d = &schur->data;
    d->iteration = iteration;
    if (iteration > 0) {
        hlm_schur_run(schur, HLM_KERNEL_turn_direction, d->order);
        HLM_TRY(hlm_schur_pass(schur, HLM_PASS_MULTIPLY));
        hlm_schur_total(schur, HLM_KERNEL_curvature, d->order, HLM_TOTAL_PQ);
    }
    hlm_schur_total(schur, HLM_KERNEL_advance, schur->plan->reduced.pattern.columns, iteration % 2);
    return HLM_OK;
}

/* The first row of the reduced system whose right-hand side is not finite, or else row 0. */
static hlm_status find_failed_row(hlm_schur *schur, int32_t *row) {
    enum { ROWS_AT_ONCE = 512 };
    const hlm_schur_data *d = &schur->data;
    for (int32_t first = 0; first < d->order; first += ROWS_AT_ONCE) {
        double rhs[ROWS_AT_ONCE];
        const int32_t count = HLM_MIN(d->order - first, ROWS_AT_ONCE);
        HLM_TRY(schur->executor->download(schur->inner, rhs, d->reduced.rhs + first,
                                          (size_t)count * sizeof *rhs));
        for (*row = first; *row < first + count; ++*row)
            if (!isfinite(rhs[*row - first])) return HLM_OK;
    }
    *row = 0;
    return HLM_OK;
}

static hlm_status iterate(hlm_schur *schur, double small_gain, hlm_outcome *outcome) {
    hlm_schur_run(schur, HLM_KERNEL_factor_group, schur->plan->reduced.pattern.columns);
    HLM_TRY(queue_iteration(schur, 0));
    double gain = 0;
    const int32_t cap = schur->context->options->linear.iterations;
    for (int32_t i = 1; i <= (cap > 0 ? cap : MOST_ITERATIONS); i++) {
        double totals[HLM_TOTAL_SLOTS][HLM_SUM_COUNT];
        HLM_TRY(queue_iteration(schur, i));
        HLM_TRY(hlm_schur_fetch_totals(schur, totals));
        HLM_TRY(follow_leader(schur, totals, sizeof totals));
        schur->context->linear_iterations++;
        const double before = totals[(i - 1) % 2][0], curvature = totals[HLM_TOTAL_PQ][0];
        if (!isfinite(before) || !isfinite(curvature))
            return find_failed_row(schur, &outcome->failed_row);
        if (!(curvature > 0 && totals[i % 2][0] > 0))
            return HLM_OK; /* solved, or lost in rounding */
        const double added = before * (before / curvature);
        gain += added;
        if (i * added < (gain < small_gain ? TIGHT : LOOSE) * gain) return HLM_OK;
    }
    outcome->unfinished = true;
    return HLM_OK;
}

static hlm_status take_leaders_step(hlm_schur *schur, hlm_outcome *outcome) {
    double *step = schur->data.system.newton;
    const size_t bytes = (size_t)schur->data.order * sizeof *step;
    HLM_TRY(follow_leader(schur, &outcome->failed_row, sizeof outcome->failed_row));
    if (outcome->failed_row != HLM_NONE) return HLM_OK;
    HLM_TRY(schur->executor->download(schur->inner, schur->camera_step, step, bytes));
    HLM_TRY(follow_leader(schur, schur->camera_step, bytes));
    schur->executor->upload(schur->inner, step, schur->camera_step, bytes);
    return HLM_OK;
}

hlm_status hlm_schur_solve(hlm_schur *schur, const hlm_trial *trial, hlm_outcome *outcome) {
    schur->data.damping = trial->damping;
    hlm_schur_enter(schur, HLM_STAGE_SCHUR);
    HLM_TRY(reduce(schur));
    const bool iterative = schur->plan->route == HLM_SOLVER_ITERATIVE_SCHUR;
    hlm_schur_enter(schur, iterative ? HLM_STAGE_ITERATE : HLM_STAGE_OTHER);
    if (iterative)
        HLM_TRY(iterate(schur, trial->small_gain, outcome));
    else
        HLM_TRY(schur->executor->solve(schur->inner, schur->data.reduced, 1, &outcome->failed_row));
    hlm_schur_enter(schur, HLM_STAGE_SUBSTITUTE);
    if (schur->context->company) HLM_TRY(take_leaders_step(schur, outcome));
    if (outcome->failed_row == HLM_NONE) HLM_TRY(hlm_schur_pass(schur, HLM_PASS_SUBSTITUTE));
    hlm_schur_enter(schur, HLM_STAGE_OTHER);
    return HLM_OK;
}
