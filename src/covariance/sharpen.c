/* Forming H squares the Jacobian's condition, which costs a long chain or a very stiff edge most of
 * its digits. The Jacobian's QR factorization gives the same factor without that loss, in several
 * times the time. */
#include "covariance/posterior.h"
#include "cpu/work.h"

/* With QR, a pivot that is only rounding makes the trace about 1e32. Below this there is none. */
static const double REGULAR_TRACE = 1e22;
/* With this much rounding, H may have left out rows that are not dependent. */
static const double DOUBTFUL_RANK = 0.01;

static hlm_status create_qr(hlm_posterior *p, hlm_arena *scratch) {
    hlm_engine *engine = p->engine;
    hlm_arena *arena = &engine->arena;
    const hlm_context *context = &engine->context;
    const hlm_isa isa = engine->work->kernels.isa;
    hlm_qr_plan *plan = HLM_NEW(arena, hlm_qr_plan, 1);
    p->qr = HLM_NEW(arena, hlm_cpu_qr, 1);
    if (arena->failed) return HLM_FAIL_MEMORY(context->error);
    HLM_TRY(hlm_qr_plan_build(&p->jacobian.matrix, &engine->analysis.supernodes,
                              hlm_cpu_qr_shape(isa, context->threads), arena, scratch, plan,
                              context->error));
    return hlm_cpu_qr_create(plan, &p->jacobian.matrix, isa, context->threads, 0, arena, p->qr)
               ? HLM_OK
               : HLM_FAIL_MEMORY(context->error);
}

/* QR passes over a column of zeros. */
static void leave_out(hlm_posterior *p, hlm_row_kind kind) {
    const hlm_csr *j = &p->jacobian.matrix;
    for (int32_t e = 0; e < j->entries; e++)
        if (p->kinds[j->column[e]] == kind) j->values[e] = 0;
}

/* Rows that H took for dependent may only have been lost in its rounding. */
static bool is_regular_after_all(hlm_posterior *p) {
    hlm_posterior_factor(p);
    hlm_posterior_invert(p);
    const int32_t rows = p->engine->layout.rows;
    for (int32_t row = 0; row < rows; row++)
        if (p->kinds[row] == HLM_ROW_DEPENDENT && p->inverse.diagonal[row] == 0) return false;
    if (p->trace >= REGULAR_TRACE) return false;
    for (int32_t row = 0; row < rows; row++)
        if (p->kinds[row] == HLM_ROW_DEPENDENT) p->kinds[row] = HLM_ROW_FREE;
    p->null_count = 0;
    return true;
}

hlm_status hlm_sharpen(hlm_posterior *p) {
    const double rounding_of_h = p->rounding;
    hlm_arena scratch = {0};
    const hlm_status status = create_qr(p, &scratch);
    hlm_arena_release(&scratch);
    HLM_TRY(status);
    leave_out(p, HLM_ROW_HELD);
    if (p->null_count > 0 && is_regular_after_all(p)) return HLM_OK;
    leave_out(p, HLM_ROW_DEPENDENT);
    hlm_posterior_factor(p);
    hlm_posterior_invert(p);
    if (p->null_count > 0 && rounding_of_h >= DOUBTFUL_RANK) p->rounding = rounding_of_h;
    return HLM_OK;
}
