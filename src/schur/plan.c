#include "schur/plan.h"

bool hlm_schur_plan_is_outdated(const hlm_schur_plan *plan) {
    for (int32_t b = 0; b < plan->remainder.batch_count; b++) {
        const hlm_batch *now = &plan->problem->batches[b];
        if (plan->views.observes[b] && now->weighted != plan->remainder.batches[b].weighted)
            return true;
    }
    return false;
}

void hlm_schur_plan_refresh(hlm_schur_plan *plan) {
    hlm_batch *batches = plan->remainder.batches;
    const int32_t count = plan->remainder.batch_count;
    plan->remainder = *plan->problem;
    plan->remainder.batches = batches;
    plan->remainder.batch_count = count;
    for (int32_t b = 0; b < count; b++) {
        batches[b] = plan->problem->batches[b];
        if (plan->views.observes[b]) batches[b].count = 0;
    }
}

hlm_status hlm_schur_plan_build(const hlm_context *context, const hlm_hold *holds,
                                hlm_factor_style style, hlm_arena *arena, hlm_schur_plan *plan,
                                hlm_layout *layout) {
    hlm_error *error = context->error;
    plan->problem = context->problem;
    HLM_TRY(hlm_views_build(plan->problem, holds, context->partners, context->pool, arena,
                            &plan->views, error));
    plan->remainder.batch_count = plan->problem->batch_count;
    plan->remainder.batches = HLM_NEW(arena, hlm_batch, plan->remainder.batch_count);
    if (arena->failed) return HLM_FAIL_MEMORY(error);
    hlm_schur_plan_refresh(plan);
    HLM_TRY(hlm_layout_build(&plan->remainder, holds, &plan->views.sequence, arena, layout, error));

    plan->route = context->options->solver;
    if (plan->route == HLM_SOLVER_AUTO)
        HLM_TRY(hlm_choose_route(context, &plan->views, hlm_pattern_order(&layout->pattern), style,
                                 &plan->route));
    const hlm_reduced_shape shape = plan->route == HLM_SOLVER_DENSE_SCHUR    ? HLM_REDUCED_DENSE
                                    : plan->route == HLM_SOLVER_SPARSE_SCHUR ? HLM_REDUCED_SPARSE
                                                                             : HLM_REDUCED_DIAGONAL;
    HLM_TRY(hlm_segments_build(&plan->views, shape != HLM_REDUCED_DIAGONAL, context->pool, arena,
                               &plan->segments, error));
    const hlm_reduced_sources from = {layout, &plan->views, &plan->segments, shape,
                                      context->company != NULL};
    HLM_TRY(hlm_reduced_rows_build(from, arena, &plan->reduced, error));
    HLM_TRY(hlm_reduced_blocks_build(from, arena, &plan->reduced, error));

    plan->stripes = (hlm_stripes){0};
    const bool iterates_on_cpu = shape == HLM_REDUCED_DIAGONAL && style == HLM_FOR_PANELS;
    const bool has_formulas = plan->views.result_count > 0; /* which are evaluated by batch */
    if (!iterates_on_cpu || has_formulas || !hlm_stripes_pay(&plan->views)) return HLM_OK;
    return hlm_stripes_build(&plan->views, &plan->segments, context->pool, arena, &plan->stripes,
                             error);
}
