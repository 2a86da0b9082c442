/* A pass over the observations: the points' part of it, and then the reduced system's rows. */
#include "schur/work.h"

static bool has_input(hlm_pass pass) {
    return pass == HLM_PASS_MULTIPLY || pass == HLM_PASS_SUBSTITUTE;
}

static void pass_by_view(hlm_schur *schur, hlm_pass pass) {
    const hlm_schur_data *d = &schur->data;
    if (has_input(pass)) hlm_schur_run(schur, HLM_KERNEL_apply_view, d->observation_count);
    if (pass == HLM_PASS_GRADIENT)
        hlm_schur_run(schur, HLM_KERNEL_point_block, d->free_points);
    else if (pass != HLM_PASS_DIAGONAL)
        hlm_schur_run(schur, HLM_KERNEL_solve_point, d->free_points);
    if (pass != HLM_PASS_SUBSTITUTE) hlm_schur_run(schur, HLM_KERNEL_sum_columns, d->own_segments);
}

static void pass_by_point(hlm_schur *schur, hlm_pass pass) {
    const hlm_schur_data *d = &schur->data;
    if (has_input(pass))
        hlm_schur_run(schur, HLM_KERNEL_spread_vector, (int64_t)d->view_count * d->columns);
    if (pass != HLM_PASS_DIAGONAL) hlm_schur_run(schur, HLM_KERNEL_sweep_stripe, d->stripes);
    if (pass != HLM_PASS_SUBSTITUTE) hlm_schur_run(schur, HLM_KERNEL_fold_stripes, d->own_segments);
}

hlm_status hlm_schur_pass(hlm_schur *schur, hlm_pass pass) {
    hlm_schur_data *d = &schur->data;
    d->pass = pass;
    (d->stripes > 0 ? pass_by_point : pass_by_view)(schur, pass);
    if (pass == HLM_PASS_SUBSTITUTE) return HLM_OK;
    if (schur->context->company) {
        d->half = HLM_BEFORE_EXCHANGE;
        hlm_schur_run(schur, HLM_KERNEL_row, d->order);
        HLM_TRY(schur->executor->sum_over_ranks(schur->inner, d->row_sums, d->order));
        d->half = HLM_AFTER_EXCHANGE;
    }
    hlm_schur_run(schur, HLM_KERNEL_row, d->order);
    return HLM_OK;
}
