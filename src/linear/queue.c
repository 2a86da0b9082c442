#include "linear/queue.h"

hlm_status hlm_queue_afford(hlm_queue *queue, double bytes) {
    const double not_worth_asking = 64e6;
    if (bytes < not_worth_asking) return HLM_OK;
    const double free_bytes = (double)queue->device->free_bytes(queue);
    if (bytes <= free_bytes) return HLM_OK;
    return HLM_FAIL(queue->context->error, HLM_OUT_OF_MEMORY,
                    "the solver would need %.0f MB of %s memory, and %.0f MB are free; use a "
                    "sparse or an iterative solver, or free some",
                    bytes / 1e6, queue->device->is_host ? "host" : "device", free_bytes / 1e6);
}

hlm_status hlm_queue_allocate(hlm_queue *queue, const hlm_request *request) {
    double bytes = 0;
    for (const hlm_array *a = request->arrays; a < request->arrays + request->count; a++)
        if (!a->on_host || !queue->device->is_host) bytes += (double)a->bytes;
    HLM_TRY(hlm_queue_afford(queue, bytes));
    return queue->device->allocate(queue, request->arrays, request->count);
}

hlm_status hlm_queue_fetch(hlm_queue *queue, void *to, const void *from, size_t bytes) {
    queue->device->copy(queue, to, from, bytes);
    return queue->device->wait(queue);
}
