/* The calls that take an rfinfo: analysis, refactorization, solve and report. */
#include <stdlib.h>

#include "csrrf/plan.h"

static const char *name_of(hlm_rf_rfinfo_mode mode) {
    return mode == hlm_rf_rfinfo_mode_lu ? "lu" : "cholesky";
}

static hlm_rf_status check_rfinfo(hlm_rf_handle handle, hlm_rf_rfinfo rfinfo) {
    if (rfinfo) return hlm_rf_status_success;
    return HLM_FAIL(&handle->error, hlm_rf_status_invalid_pointer,
                    "rfinfo is NULL; create one with hlm_rf_create_rfinfo");
}

/* For the calls that take a B. */
static hlm_rf_status check_sizes_with_b(const hlm_rf_call *call) {
    HLM_TRY(hlm_rf_check_sizes(call));
    if (call->ldb < call->n)
        return HLM_FAIL(&call->handle->error, hlm_rf_status_invalid_size,
                        "ldb is %d; it must be at least n, which is %d", call->ldb, call->n);
    return check_rfinfo(call->handle, call->rfinfo);
}

static hlm_rf_status check_state(const hlm_rf_call *call, hlm_rf_rfinfo_mode mode) {
    const hlm_rf_plan *plan = call->rfinfo->plan;
    hlm_error *error = &call->handle->error;
    if (!plan)
        return HLM_FAIL(error, hlm_rf_status_internal_error,
                        "rfinfo has no analysis; call csrrf_analysis first");
    if (plan->mode != mode || call->rfinfo->mode != mode)
        return HLM_FAIL(error, hlm_rf_status_internal_error,
                        "rfinfo is in mode %s and was analysed in mode %s; for this call, set mode "
                        "%s and analyse",
                        name_of(call->rfinfo->mode), name_of(plan->mode), name_of(mode));
    if (call->n != plan->lu.order || call->t.entries != plan->t_entries)
        return HLM_FAIL(error, hlm_rf_status_invalid_size,
                        "n is %d and nnzT is %d, and the analysis had %d and %d; analyse again",
                        call->n, call->t.entries, plan->lu.order, plan->t_entries);
    return hlm_rf_status_success;
}

static void enter(hlm_rf_handle handle, hlm_rf_plan *plan) {
    plan->context.error = &handle->error;
    hlm_arena_forget_failure(&plan->queue->arena);
    plan->queue->device->begin(plan->queue);
    plan->queue->device->use_stream(plan->queue, handle->stream);
}

static void leave(hlm_rf_plan *plan) {
    hlm_pool_destroy(plan->context.pool);
    plan->context.pool = NULL;
    plan->queue->device->end(plan->queue);
}

static hlm_rf_status run(const hlm_rf_call *call, hlm_rf_plan *plan, const hlm_rf_array *arrays,
                         int32_t count, hlm_status (*work)(const hlm_rf_call *, hlm_rf_plan *)) {
    enter(call->handle, plan);
    hlm_rf_status status = hlm_rf_check_arrays(call, plan->queue, arrays, count);
    if (status == hlm_rf_status_success) status = hlm_rf_status_of(work(call, plan));
    leave(plan);
    return status;
}

#define PIVOTS(call, mode)                                                                         \
    {(call)->p, "piv", 'P', (call)->n > 0 && (mode) == hlm_rf_rfinfo_mode_lu}, {                   \
        (call)->q, "piv", 'Q', (call)->n > 0                                                       \
    }

hlm_rf_status hlm_rf_analyse(const hlm_rf_call *call) {
    HLM_TRY(check_sizes_with_b(call));
    enum { READ = 5 };
    const hlm_rf_array arrays[] = {HLM_RF_ARRAYS(call->t, call->t.entries > 0),
                                   PIVOTS(call, call->rfinfo->mode),
                                   HLM_RF_ARRAYS(call->a, call->a.entries > 0),
                                   {call->b, "", 'B', call->n > 0 && call->nrhs > 0}};
    HLM_TRY(hlm_rf_check_arrays(call, NULL, arrays, HLM_COUNT_OF(arrays)));
    if (call->n == 0) return hlm_rf_status_success;
    hlm_rf_plan *plan = calloc(1, sizeof *plan);
    if (!plan) return hlm_rf_status_of(HLM_FAIL_MEMORY(&call->handle->error));
    plan->options = call->handle->options;
    plan->context.error = &call->handle->error;
    plan->context.threads =
        plan->options.threads > 0 ? plan->options.threads : hlm_processor_count();
    hlm_rf_status status = hlm_rf_status_of(hlm_rf_open_queue(
        arrays, HLM_COUNT_OF(arrays), &plan->options, &plan->context, &plan->queue));
    if (status == hlm_rf_status_success) status = run(call, plan, arrays, READ, hlm_rf_plan_build);
    hlm_rf_plan_destroy(status == hlm_rf_status_success ? call->rfinfo->plan : plan);
    if (status == hlm_rf_status_success) call->rfinfo->plan = plan;
    return status;
}

static hlm_operands numbers_of(const hlm_rf_call *call, const void *from, const void *to) {
    return (hlm_operands){.a.rows = call->n,
                          .floats = call->single ? from : NULL,
                          .x = from,
                          .float_result = (float *)to,
                          .result = (double *)to};
}

static void convert(hlm_rf_plan *plan, hlm_vector_kernel kernel, hlm_rf_conversion conversion,
                    hlm_operands operands, int32_t entries) {
    operands.map = conversion.entry;
    operands.map_start = conversion.pivot;
    plan->queue->device->run(plan->queue, kernel, &operands, entries);
}

static hlm_status refactor(const hlm_rf_call *call, hlm_rf_plan *plan) {
    hlm_queue *queue = plan->queue;
    HLM_TRY(hlm_rf_follow_indices(call, plan));
    plan->context.pool = hlm_pool_create(plan->lu.threads);
    queue->device->lu[call->single]->factor(queue, &plan->lu, call->a.val,
                                            plan->as_lu ? plan->as_lu : (void *)call->t.val);
    if (plan->as_lu)
        convert(plan, HLM_VECTOR_to_cholesky, plan->to_cholesky,
                numbers_of(call, plan->as_lu, call->t.val), plan->t_entries);
    plan->is_refactored = true;
    return HLM_OK;
}

hlm_rf_status hlm_rf_refactor(const hlm_rf_call *call, hlm_rf_rfinfo_mode mode) {
    HLM_TRY(hlm_rf_check_sizes(call));
    HLM_TRY(check_rfinfo(call->handle, call->rfinfo));
    const hlm_rf_array arrays[] = {HLM_RF_ARRAYS(call->a, call->a.entries > 0),
                                   HLM_RF_ARRAYS(call->t, call->t.entries > 0), PIVOTS(call, mode)};
    HLM_TRY(hlm_rf_check_arrays(call, NULL, arrays, HLM_COUNT_OF(arrays)));
    if (call->n == 0) return hlm_rf_status_success;
    HLM_TRY(check_state(call, mode));
    return run(call, call->rfinfo->plan, arrays, HLM_COUNT_OF(arrays), refactor);
}

static hlm_status test_pivots(const hlm_rf_call *call, hlm_rf_plan *plan) {
    hlm_operands operands = numbers_of(call, call->t.val, NULL);
    operands.map = plan->t_diagonal;
    operands.totals = plan->totals + HLM_RF_INDEX_ARRAYS;
    plan->queue->device->run(plan->queue, HLM_VECTOR_test_pivot, &operands, call->n);
    hlm_totals found;
    HLM_TRY(hlm_queue_fetch(plan->queue, &found, operands.totals, sizeof found));
    if (found.largest == 0) return HLM_OK;
    return HLM_FAIL(plan->context.error, HLM_NUMERICAL_FAILURE,
                    "valT has a pivot that is zero or not finite, in row %d; choose other pivots, "
                    "or mend the matrix if it is singular",
                    call->n - (int32_t)found.largest);
}

static hlm_status solve(const hlm_rf_call *call, hlm_rf_plan *plan) {
    hlm_queue *queue = plan->queue;
    HLM_TRY(hlm_rf_follow_indices(call, plan));
    if (plan->options.linear.checks == HLM_CHECKS_ON) HLM_TRY(test_pivots(call, plan));
    plan->context.pool = hlm_pool_create(HLM_MIN(plan->lu.threads, call->nrhs));
    if (plan->as_lu)
        convert(plan, HLM_VECTOR_from_cholesky, plan->from_cholesky,
                numbers_of(call, call->t.val, plan->as_lu), plan->lu.entries);
    const hlm_lu_vectors vectors = {call->b, (void *)call->b, call->nrhs, call->ldb};
    queue->device->lu[call->single]->solve(queue, &plan->lu,
                                           plan->as_lu ? plan->as_lu : call->t.val, vectors);
    return HLM_OK;
}

hlm_rf_status hlm_rf_solve(const hlm_rf_call *call) {
    HLM_TRY(check_sizes_with_b(call));
    const hlm_rf_array arrays[] = {HLM_RF_ARRAYS(call->t, call->t.entries > 0),
                                   PIVOTS(call, call->rfinfo->mode),
                                   {call->b, "", 'B', call->n > 0 && call->nrhs > 0}};
    HLM_TRY(hlm_rf_check_arrays(call, NULL, arrays, HLM_COUNT_OF(arrays)));
    if (call->n == 0 || call->nrhs == 0) return hlm_rf_status_success;
    HLM_TRY(check_state(call, call->rfinfo->mode));
    return run(call, call->rfinfo->plan, arrays, HLM_COUNT_OF(arrays), solve);
}

hlm_rf_status hlm_rf_get_summary(hlm_rf_handle handle, hlm_rf_rfinfo rfinfo,
                                 hlm_rf_summary *summary) {
    if (!handle) return hlm_rf_status_invalid_handle;
    HLM_TRY(check_rfinfo(handle, rfinfo));
    if (!summary || summary->size < sizeof summary->size)
        return HLM_FAIL(
            &handle->error, hlm_rf_status_invalid_pointer,
            "summary is NULL, or its size is not set; set it to sizeof(hlm_rf_summary)");
    hlm_rf_plan *plan = rfinfo->plan;
    if (!plan || !plan->is_refactored)
        return HLM_FAIL(&handle->error, hlm_rf_status_internal_error,
                        "rfinfo has no refactorization; call refactlu or refactchol first");
    hlm_rf_summary *ours = &plan->report;
    enter(handle, plan);
    hlm_status status =
        hlm_lu_report(plan->queue, &plan->lu, &ours->zero_pivot, &ours->pivot_growth);
    leave(plan);
    ours->lacks_fill = plan->pattern.lacks_fill;
    ours->bytes = plan->queue->device->is_host ? (int64_t)plan->queue->arena.taken
                                               : plan->context.device_bytes;
    if (status == HLM_OK) status = hlm_export_struct(summary, ours, sizeof *ours);
    return hlm_rf_status_of(status);
}
