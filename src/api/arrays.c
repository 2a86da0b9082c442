#include "api/arrays.h"

#include <inttypes.h>
#include <stdio.h>

#include "api/plugin.h"
#include "base/clock.h"
#include "cpu/backend.h"

hlm_status hlm_open_queue(hlm_context *context, bool on_gpu, hlm_device_label *label,
                          hlm_queue **queue) {
    const hlm_backend *backend = &hlm_cpu_backend;
    const hlm_options *options = context->options;
    double mark = hlm_now();
    if (on_gpu) HLM_TRY(hlm_load_cuda_backend(options, &backend, context->error));
    HLM_TRY(backend->open(options, label->name, sizeof label->name, context->error));
    label->start_seconds = on_gpu ? hlm_lap(&mark) : 0;
    (void)snprintf(label->option, sizeof label->option, on_gpu ? "cuda:%d" : "cpu",
                   options->device.index);
    return backend->linear->open(context, NULL, queue);
}

hlm_status hlm_check_array(hlm_queue *queue, const void *array, int64_t count, int32_t memory,
                           const char *owner, const char *field) {
    hlm_error *error = queue->context->error;
    if (count == 0) return HLM_OK;
    if (!array)
        return HLM_FAIL(error, HLM_BAD_INPUT, "%s's %s are NULL; point to them", owner, field);
    if (memory == HLM_HOST_MEMORY) return HLM_OK;
    if (queue->device->is_host)
        return HLM_FAIL(error, HLM_BAD_INPUT,
                        "%s's %s are in device memory, and the work is on the CPU; use device "
                        "cuda, or copy them to the host",
                        owner, field);
    if (queue->device->owns(queue, array)) return HLM_OK;
    return HLM_FAIL(error, HLM_BAD_INPUT,
                    "%s's %s are not in the memory of cuda:%d; use HLM_HOST_MEMORY, or name their "
                    "device",
                    owner, field, queue->context->options->device.index);
}

hlm_status hlm_check_values(hlm_queue *queue, const hlm_matrix *a) {
    return hlm_check_array(queue, a->values, a->entries, a->memory, "the matrix", "values");
}

hlm_status hlm_check_vectors(hlm_queue *queue, const hlm_matrix *a, const hlm_vectors *v,
                             int64_t length, const char *name) {
    hlm_error *error = queue->context->error;
    if (!v || v->size < sizeof *v)
        return HLM_FAIL(error, HLM_BAD_INPUT,
                        "%s is NULL, or its size is not set; set it to sizeof(hlm_vectors)", name);
    if ((uint32_t)v->number > HLM_FLOAT || (uint32_t)v->memory > HLM_DEVICE_MEMORY || v->count < 0)
        return HLM_FAIL(error, HLM_BAD_INPUT,
                        "%s has number %d, memory %d and count %d; use the constants of "
                        "helmert/linear.h, and a count from 0 on",
                        name, v->number, v->memory, v->count);
    if (v->count == 0 && v->values)
        return HLM_FAIL(error, HLM_BAD_INPUT,
                        "%s has values, and a count of 0; set `count` to the number of vectors",
                        name);
    if (v->length != length)
        return HLM_FAIL(error, HLM_BAD_INPUT,
                        "%s has %" PRId64 " rows, and A is %" PRId64 " x %" PRId64
                        "; give it %" PRId64,
                        name, v->length, a->rows, a->columns, length);
    if (v->stride != 0 && v->stride < length)
        return HLM_FAIL(error, HLM_BAD_INPUT,
                        "the vectors of %s overlap, with a stride of %" PRId64
                        "; make it 0, or at least %" PRId64,
                        name, v->stride, length);
    return hlm_check_array(queue, v->values, v->count * length, v->memory, name, "values");
}

hlm_status hlm_fetch_indices(hlm_queue *queue, const hlm_matrix *a, hlm_arena *arena,
                             hlm_indices *indices) {
    const hlm_indices given = *indices = hlm_indices_of(a);
    for (int32_t i = 0; i < 2; i++) {
        HLM_TRY(hlm_check_array(queue, given.arrays[i], given.counts[i], a->memory, "the matrix",
                                given.names[i]));
        int32_t *copy = HLM_NEW(arena, int32_t, given.counts[i]);
        if (!copy) return HLM_FAIL_MEMORY(queue->context->error);
        HLM_TRY(hlm_queue_fetch(queue, copy, given.arrays[i], given.counts[i] * sizeof *copy));
        indices->arrays[i] = copy;
    }
    return hlm_check_indices(a, *indices, queue->context->error);
}
