#include "minimize/audit.h"

#include "schur/executor.h"

static hlm_status create(hlm_audit *audit, const hlm_context *context) {
    hlm_arena *arena = &audit->arena;
    double **vectors[] = {&audit->x, &audit->scale, &audit->b, &audit->left};
    for (int32_t i = 0; i < HLM_COUNT_OF(vectors); i++)
        *vectors[i] = HLM_NEW(arena, double, context->layout->rows);
    audit->is_free = hlm_free_directions(context->layout, arena);
    audit->state = HLM_NEW(arena, double, audit->problem->value_count);
    return hlm_jacobian_create(audit->problem, context->layout, false, arena, &audit->jacobian,
                               context->error);
}

static hlm_status fetch(hlm_audit *audit, const hlm_context *context) {
    const hlm_executor *executor = context->device->executor;
    hlm_work *work = context->device_work;
    const hlm_normal_system system = executor->resident(work).system;
    const size_t bytes = (size_t)context->layout->rows * sizeof(double);
    HLM_TRY(executor->download(work, audit->x, system.newton, bytes));
    HLM_TRY(executor->download(work, audit->scale, system.scale, bytes));
    return context->device->store(work, audit->state);
}

static double relative_residual(const hlm_audit *audit, double damping) {
    const hlm_csr *j = &audit->jacobian.matrix;
    for (int32_t c = 0; c < j->columns; c++) {
        audit->b[c] = 0;
        audit->left[c] = audit->is_free[c] != 0 ? -damping * audit->scale[c] * audit->x[c] : 0;
    }
    for (int32_t row = 0; row < j->rows; row++) {
        double r = audit->jacobian.rhs[row];
        for (int32_t e = j->start[row]; e < j->start[row + 1]; e++)
            r -= j->values[e] * audit->x[j->column[e]];
        for (int32_t e = j->start[row]; e < j->start[row + 1]; e++) {
            audit->b[j->column[e]] += j->values[e] * audit->jacobian.rhs[row];
            audit->left[j->column[e]] += j->values[e] * r;
        }
    }
    double left = 0, b = 0;
    for (int32_t c = 0; c < j->columns; c++)
        left += audit->left[c] * audit->left[c], b += audit->b[c] * audit->b[c];
    return left == 0 ? 0 : sqrt(left / b);
}

hlm_status hlm_audit_step(hlm_audit *audit, hlm_context *context, double damping,
                          double *residual) {
    const double transfer = context->stage_seconds[HLM_STAGE_TRANSFER];
    if (!audit->state) HLM_TRY(create(audit, context));
    HLM_TRY(fetch(audit, context));
    context->stage_seconds[HLM_STAGE_TRANSFER] = transfer;
    HLM_TRY(hlm_jacobian_evaluate(&audit->jacobian, audit->state, context->pool, context->error));
    *residual = relative_residual(audit, damping);
    return HLM_OK;
}
