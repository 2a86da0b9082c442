#include <stdlib.h>

#include <new>

#include "cuda/queue.cuh"
#include "cuda/work.cuh"

struct hlm_slab_link {
    hlm_slab slab;
    hlm_slab_link *next;
};

static_assert(HLM_COUNT_OF(hlm_request{}.arrays) <= hlm_slab::ARRAYS, "a request fits a slab");

namespace {

hlm_cuda_queue *own(hlm_queue *queue) {
    return (hlm_cuda_queue *)queue;
}

void begin(hlm_queue *queue) {
    new (own(queue)->scope) hlm_device_scope(queue->context->options->device.index);
}

void end(hlm_queue *queue) {
    ((hlm_device_scope *)own(queue)->scope)->~hlm_device_scope();
}

hlm_status allocate(hlm_queue *queue, const hlm_array *arrays, int32_t count) {
    hlm_slab_link *link = HLM_NEW_ZEROED(&queue->arena, hlm_slab_link, 1);
    if (!link) return HLM_FAIL_MEMORY(queue->context->error);
    link->next = own(queue)->slabs;
    own(queue)->slabs = link;
    return hlm_slab_allocate_arrays(&link->slab, own(queue)->stream, arrays, count);
}

hlm_status open_queue(hlm_context *context, hlm_work *work, hlm_queue **opened) {
    hlm_cuda_queue *queue = (hlm_cuda_queue *)calloc(1, sizeof(hlm_cuda_queue));
    *opened = (hlm_queue *)queue;
    if (!queue) return HLM_FAIL_MEMORY(context->error);
    queue->base.device = &hlm_cuda_device;
    queue->base.context = context;
    queue->stream = work ? &work->stream : &queue->own_stream;
    const hlm_device_scope scope(context->options->device.index);
    if (!work) HLM_TRY(hlm_stream_borrow(queue->stream, context));
    hlm_request request = {};
    HLM_REQUEST(&request, queue->partial, HLM_MOST_PARTIAL_TOTALS);
    HLM_REQUEST_ZEROED(&request, queue->arrivals, 1);
    HLM_TRY(allocate(*opened, request.arrays, request.count));
    return hlm_stream_wait(queue->stream); /* the caller may name another stream next */
}

void close_queue(hlm_queue *queue) {
    const hlm_device_scope scope(queue->context->options->device.index);
    for (hlm_slab_link *link = own(queue)->slabs; link; link = link->next)
        hlm_slab_release(&link->slab);
    hlm_arena_release(&queue->arena);
    free(queue);
}

void use_stream(hlm_queue *queue, void *stream) {
    own(queue)->stream->handle = (cudaStream_t)stream;
}

bool owns(hlm_queue *queue, const void *address) {
    return hlm_is_on_device(address, queue->context->options->device.index);
}

int64_t free_bytes(hlm_queue *queue) {
    size_t available = 0, total = 0;
    hlm_stream_note(own(queue)->stream, cudaMemGetInfo(&available, &total));
    return (int64_t)available;
}

void copy(hlm_queue *queue, void *to, const void *from, size_t bytes) {
    if (to != from) hlm_copy(own(queue)->stream, (char *)to, (const char *)from, (int64_t)bytes);
}

void enter(hlm_queue *queue, hlm_stage stage) {
    hlm_stream_enter(own(queue)->stream, stage);
}

hlm_status wait_for_queue(hlm_queue *queue) {
    return hlm_stream_wait_within_stage(own(queue)->stream);
}

} // namespace

const hlm_device hlm_cuda_device = {false,
                                    open_queue,
                                    close_queue,
                                    begin,
                                    end,
                                    use_stream,
                                    owns,
                                    free_bytes,
                                    allocate,
                                    copy,
                                    hlm_queue_vector_kernel,
                                    {hlm_queue_dense_f64, hlm_queue_dense_f32},
                                    enter,
                                    wait_for_queue,
                                    hlm_cuda_methods,
                                    {&hlm_cuda_lu_f64, &hlm_cuda_lu_f32},
                                    {&hlm_cuda_bsr_method_f64, &hlm_cuda_bsr_method_f32}};
