/* Checks of the caller's arguments, in rocSOLVER's order, and the device that they call for. */
#include "api/arrays.h"
#include "api/plugin.h"
#include "csrrf/call.h"

hlm_rf_status hlm_rf_check_sizes(const hlm_rf_call *call) {
    if (!call->handle) return hlm_rf_status_invalid_handle;
    hlm_error *error = &call->handle->error;
    error->text[0] = '\0';
    if (call->n < 0 || call->nrhs < 0)
        return HLM_FAIL(error, hlm_rf_status_invalid_size, "%s is %d; it cannot be negative",
                        call->n < 0 ? "n" : "nrhs", call->n < 0 ? call->n : call->nrhs);
    const hlm_rf_matrix *matrices[] = {&call->a, &call->t, &call->l, &call->u};
    for (int32_t i = 0; i < HLM_COUNT_OF(matrices); i++)
        if (matrices[i]->entries < 0)
            return HLM_FAIL(error, hlm_rf_status_invalid_size, "nnz%c is %d; it cannot be negative",
                            matrices[i]->name, matrices[i]->entries);
    return hlm_rf_status_success;
}

hlm_rf_status hlm_rf_check_arrays(const hlm_rf_call *call, hlm_queue *queue,
                                  const hlm_rf_array *arrays, int32_t count) {
    hlm_error *error = &call->handle->error;
    for (const hlm_rf_array *a = arrays; a < arrays + count; a++) {
        if (!a->is_needed) continue;
        if (!a->address)
            return HLM_FAIL(error, hlm_rf_status_invalid_pointer, "%s%c is NULL; point to it",
                            a->name, a->of);
        if (queue && !queue->device->is_host && !queue->device->owns(queue, a->address))
            return HLM_FAIL(error, hlm_rf_status_invalid_pointer,
                            "%s%c is not in the memory of cuda:%d, where the analysis is; give all "
                            "arrays there, or all in host memory",
                            a->name, a->of, queue->context->options->device.index);
    }
    return hlm_rf_status_success;
}

hlm_rf_status hlm_rf_status_of(hlm_status status) {
    switch (status) {
    case HLM_OK: return hlm_rf_status_success;
    case HLM_OUT_OF_MEMORY: return hlm_rf_status_memory_error;
    case HLM_UNAVAILABLE: return hlm_rf_status_not_implemented;
    default: return hlm_rf_status_invalid_value;
    }
}

hlm_status hlm_rf_open_queue(const hlm_rf_array *arrays, int32_t count, hlm_options *options,
                             hlm_context *context, hlm_queue **queue) {
    hlm_device_choice *device = &options->device;
    for (const hlm_rf_array *a = arrays; a < arrays + count && device->kind != HLM_DEVICE_CUDA;
         a++) {
        const int32_t holder = a->is_needed ? hlm_device_holding(a->address) : HLM_NONE;
        if (holder == HLM_NONE) continue;
        if (device->kind == HLM_DEVICE_CPU)
            return HLM_FAIL(context->error, HLM_BAD_INPUT,
                            "%s%c is in device memory, and the handle's device is cpu; use device "
                            "auto, or copy it to the host",
                            a->name, a->of);
        *device = (hlm_device_choice){HLM_DEVICE_CUDA, holder, true};
    }
    hlm_device_label label;
    context->options = options;
    return hlm_open_queue(context, device->kind == HLM_DEVICE_CUDA, &label, queue);
}

hlm_status hlm_rf_fetch_pattern(hlm_queue *queue, int32_t order, hlm_rf_matrix matrix,
                                hlm_arena *arena, hlm_csr *pattern) {
    hlm_error *error = queue->context->error;
    const hlm_matrix shape = {sizeof shape,         .rows = order,
                              .columns = order,     .entries = matrix.entries,
                              .starts = matrix.ptr, .column_indices = matrix.ind};
    hlm_indices indices;
    const hlm_status status = hlm_fetch_indices(queue, &shape, arena, &indices);
    *pattern = (hlm_csr){order, order, matrix.entries, indices.arrays[0], indices.arrays[1], NULL};
    if (status != HLM_BAD_INPUT) return status;
    const hlm_error cause = *error;
    return HLM_FAIL(error, status, "nnz%c, ptr%c or ind%c: %s", matrix.name, matrix.name,
                    matrix.name, cause.text);
}
