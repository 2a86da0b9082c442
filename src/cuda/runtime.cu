#include "cuda/runtime.cuh"

#include <dlfcn.h>

hlm_status hlm_cuda_status(cudaError_t result, hlm_error *error) {
    if (result == cudaSuccess) return HLM_OK;
    (void)cudaGetLastError(); /* or the next solve on this thread would find it */
    if (result == cudaErrorMemoryAllocation)
        return HLM_FAIL(error, HLM_OUT_OF_MEMORY,
                        "out of device memory; free some, or use device cpu");
    return HLM_FAIL(error, HLM_UNAVAILABLE,
                    "CUDA is not available (%s); check the card and its driver, or use device cpu",
                    cudaGetErrorString(result));
}

void hlm_stream_note(hlm_stream *stream, cudaError_t result) {
    if (stream->result == cudaSuccess) stream->result = result;
}

hlm_status hlm_stream_borrow(hlm_stream *stream, hlm_context *context) {
    stream->context = context;
    hlm_stream_note(stream,
                    cudaDeviceGetAttribute(&stream->multiprocessors, cudaDevAttrMultiProcessorCount,
                                           context->options->device.index));
    return hlm_cuda_status(stream->result, context->error);
}

hlm_status hlm_stream_create(hlm_stream *stream, hlm_context *context) {
    HLM_TRY(hlm_stream_borrow(stream, context));
    hlm_stream_note(stream, cudaStreamCreateWithFlags(&stream->handle, cudaStreamNonBlocking));
    for (cudaEvent_t &mark : stream->marks) hlm_stream_note(stream, cudaEventCreate(&mark));
    return hlm_cuda_status(stream->result, context->error);
}

void hlm_stream_destroy(hlm_stream *stream) {
    for (cudaEvent_t mark : stream->marks)
        if (mark) (void)cudaEventDestroy(mark);
    if (stream->handle) (void)cudaStreamDestroy(stream->handle);
}

static void add_mark(hlm_stream *stream, hlm_stage stage) {
    hlm_stream_note(stream, cudaGetLastError()); /* of a launch; only this thread can see it */
    stream->stages[stream->mark_count] = stage;
    hlm_stream_note(stream, cudaEventRecord(stream->marks[stream->mark_count++], stream->handle));
}

void hlm_stream_enter(hlm_stream *stream, hlm_stage stage) {
    if (!stream->marks[0]) return;
    if (stream->mark_count == hlm_stream::MARKS - 1) (void)hlm_stream_wait(stream);
    add_mark(stream, stage);
}

hlm_status hlm_stream_wait(hlm_stream *stream) {
    if (stream->mark_count > 0 && stream->stages[stream->mark_count - 1] != HLM_STAGE_OTHER)
        add_mark(stream, HLM_STAGE_OTHER);
    hlm_stream_note(stream, cudaGetLastError());
    hlm_stream_note(stream, cudaStreamSynchronize(stream->handle));
    for (int32_t m = 0; m + 1 < stream->mark_count && stream->result == cudaSuccess; m++) {
        if (stream->stages[m] == HLM_STAGE_OTHER) continue;
        float milliseconds = 0;
        hlm_stream_note(
            stream, cudaEventElapsedTime(&milliseconds, stream->marks[m], stream->marks[m + 1]));
        stream->context->stage_seconds[stream->stages[m]] += 1e-3 * (double)milliseconds;
    }
    stream->mark_count = 0;
    return hlm_cuda_status(stream->result, stream->context->error);
}

hlm_status hlm_stream_wait_within_stage(hlm_stream *stream) {
    const hlm_stage stage =
        stream->mark_count ? stream->stages[stream->mark_count - 1] : HLM_STAGE_OTHER;
    HLM_TRY(hlm_stream_wait(stream));
    if (stage != HLM_STAGE_OTHER) hlm_stream_enter(stream, stage);
    return HLM_OK;
}

void hlm_slab_request_bytes(hlm_slab *slab, void *pointer, size_t bytes, const void *contents) {
    const size_t alignment = 256;
    slab->arrays[slab->count++] = {pointer, contents, slab->bytes, bytes, nullptr};
    slab->bytes += HLM_ROUND_UP(bytes, alignment);
}

/* A sanitizer sees an overrun only where each array is an allocation of its own. */
#if defined(HLM_SEPARATE_ARRAYS) || defined(__SANITIZE_ADDRESS__)
static const bool SEPARATE_ARRAYS = true;
#else
static const bool SEPARATE_ARRAYS = false;
#endif

static cudaError_t find_addresses(hlm_slab *slab) {
    for (int32_t a = 0; a < slab->count; a++) {
        auto &array = slab->arrays[a];
        const size_t bytes = SEPARATE_ARRAYS ? HLM_MAX(array.bytes, 1) : slab->bytes;
        if (a > 0 && !SEPARATE_ARRAYS)
            array.address = (char *)slab->arrays[0].address + array.offset;
        else if (const cudaError_t result = cudaMalloc(&array.address, bytes))
            return result;
        else
            slab->allocations++;
    }
    return cudaSuccess;
}

hlm_status hlm_slab_allocate(hlm_slab *slab, hlm_stream *stream) {
    hlm_context *context = stream->context;
    double mark = hlm_now();
    const hlm_status status = hlm_cuda_status(find_addresses(slab), context->error);
    if (status == HLM_OUT_OF_MEMORY)
        return HLM_FAIL(context->error, HLM_OUT_OF_MEMORY,
                        "out of device memory, of which the solve needs at least %lld MB; free "
                        "some, or use device cpu",
                        (long long)((context->device_bytes + slab->bytes) / 1000000 + 1));
    HLM_TRY(status);
    context->device_bytes += (int64_t)slab->bytes;
    context->stage_seconds[HLM_STAGE_ALLOCATION] += hlm_lap(&mark);
    for (int32_t a = 0; a < slab->count; a++) {
        const auto &array = slab->arrays[a];
        memcpy(array.pointer, &array.address, sizeof array.address);
        if (array.contents)
            hlm_copy(stream, (char *)array.address, (const char *)array.contents,
                     (int64_t)array.bytes);
    }
    context->stage_seconds[HLM_STAGE_TRANSFER] += hlm_lap(&mark);
    return HLM_OK;
}

hlm_status hlm_slab_allocate_arrays(hlm_slab *slab, hlm_stream *stream, const hlm_array *arrays,
                                    int32_t count) {
    for (int32_t a = 0; a < count; a++)
        hlm_slab_request_bytes(slab, arrays[a].pointer, arrays[a].bytes, arrays[a].on_host);
    HLM_TRY(hlm_slab_allocate(slab, stream));
    for (int32_t a = 0; a < count; a++)
        if (arrays[a].zeroed && arrays[a].bytes > 0)
            hlm_stream_note(stream, cudaMemsetAsync(slab->arrays[a].address, 0, arrays[a].bytes,
                                                    stream->handle));
    return HLM_OK;
}

void hlm_slab_release(hlm_slab *slab) {
    for (int32_t a = 0; a < slab->allocations; a++) (void)cudaFree(slab->arrays[a].address);
}

/* The runtime can only switch between devices, and switching back to one that the caller never used
 * would start it. The driver can put back exactly what was there. */
template <typename Function> static Function *driver_function(const char *name) {
    void *driver = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL | RTLD_NOLOAD);
    return driver ? (Function *)dlsym(driver, name) : nullptr;
}

hlm_device_scope::hlm_device_scope(int32_t device) {
    static auto *const get_current = driver_function<int(void **)>("cuCtxGetCurrent");
    if (get_current) (void)get_current(&callers_context);
    result = cudaSetDevice(device);
}

hlm_device_scope::~hlm_device_scope() {
    static auto *const set_current = driver_function<int(void *)>("cuCtxSetCurrent");
    if (set_current && callers_context) (void)set_current(callers_context);
}
