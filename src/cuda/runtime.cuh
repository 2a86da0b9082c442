/* The host's side of a device: errors, memory, copies, and the times of the stages. */
#ifndef HLM_CUDA_RUNTIME_CUH
#define HLM_CUDA_RUNTIME_CUH

#include <math.h>
#include <string.h>

#include "cuda/primitives.cuh"

extern "C" {
#include "base/clock.h"
#include "base/context.h"
}

enum { HLM_WARP = 32 };
static const unsigned HLM_ALL_LANES = 0xffffffffU;

#define HLM_DEVICE static __device__ __forceinline__

HLM_DEVICE int hlm_lane_number() {
    return (int)threadIdx.x % HLM_WARP;
}

HLM_DEVICE int hlm_warp_number() {
    return (int)threadIdx.x / HLM_WARP;
}

HLM_DEVICE int64_t hlm_thread_number() {
    return (int64_t)blockIdx.x * blockDim.x + threadIdx.x;
}

/* Over each `size` consecutive lanes, all of which get the sum. */
template <typename Number> HLM_DEVICE Number hlm_team_sum(Number x, int size) {
    HLM_UNROLL
    for (int distance = size / 2; distance > 0; distance /= 2)
        x += __shfl_xor_sync(HLM_ALL_LANES, x, distance);
    return x;
}

/* The block's next task. All threads call it, and it is a barrier. */
HLM_DEVICE int32_t hlm_draw_ticket(int32_t *tickets, int32_t *drawn) {
    if (threadIdx.x == 0) *drawn = atomicAdd(tickets, 1);
    __syncthreads();
    return *drawn;
}

hlm_status hlm_cuda_status(cudaError_t result, hlm_error *error);

/* A stream whose first failure sticks, so that calls need checking only where the host waits. */
struct hlm_stream {
    enum { MARKS = 12 };
    hlm_context *context;
    cudaStream_t handle;
    cudaError_t result;
    int32_t multiprocessors;
    int32_t mark_count;
    cudaEvent_t marks[MARKS];
    hlm_stage stages[MARKS]; /* that begins at each mark */
};

hlm_status hlm_stream_create(hlm_stream *stream, hlm_context *context);
/* For the caller's stream, which starts as the default one. It has no clock, and is not destroyed.
 */
hlm_status hlm_stream_borrow(hlm_stream *stream, hlm_context *context);
void hlm_stream_destroy(hlm_stream *stream);
void hlm_stream_note(hlm_stream *stream, cudaError_t result);

/* What is queued from now on counts towards this stage; HLM_STAGE_OTHER counts for none. */
void hlm_stream_enter(hlm_stream *stream, hlm_stage stage);
hlm_status hlm_stream_wait(hlm_stream *stream);
/* The same, but what follows counts towards the stage at hand. */
hlm_status hlm_stream_wait_within_stage(hlm_stream *stream);

/* Either way between host and device. The host's memory may be reused once this returns. */
template <typename T> void hlm_copy(hlm_stream *stream, T *to, const T *from, int64_t count) {
    if (count == 0) return;
    const size_t bytes = (size_t)count * sizeof(T);
    hlm_stream_note(stream, cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, stream->handle));
}

/* Many arrays in one allocation, since each costs about as much as an iteration. Arrays are first
 * requested, and get their addresses, and their contents if they have any, all at once. */
struct hlm_slab {
    enum { ARRAYS = 96 };
    size_t bytes;
    int32_t count, allocations;
    struct {
        void *pointer; /* the address of the pointer to set */
        const void *contents;
        size_t offset, bytes;
        void *address;
    } arrays[ARRAYS];
};

void hlm_slab_request_bytes(hlm_slab *slab, void *pointer, size_t bytes, const void *contents);

template <typename T>
void hlm_slab_request(hlm_slab *slab, T **pointer, int64_t count, const void *contents = nullptr) {
    hlm_slab_request_bytes(slab, (void *)pointer, (size_t)count * sizeof(T), contents);
}

hlm_status hlm_slab_allocate(hlm_slab *slab, hlm_stream *stream);
hlm_status hlm_slab_allocate_arrays(hlm_slab *slab, hlm_stream *stream, const hlm_array *arrays,
                                    int32_t count);
void hlm_slab_release(hlm_slab *slab);

/* Loads a kernel's code now rather than at its first launch. */
template <typename Kernel> cudaError_t hlm_load_kernel(Kernel *kernel) {
    cudaFuncAttributes attributes;
    return cudaFuncGetAttributes(&attributes, (const void *)kernel);
}

/* Makes a device current while it is in scope, and then gives the thread its own context back. */
class hlm_device_scope {
  public:
    explicit hlm_device_scope(int32_t device);
    ~hlm_device_scope();
    hlm_device_scope(const hlm_device_scope &) = delete;
    hlm_device_scope &operator=(const hlm_device_scope &) = delete;
    cudaError_t result;

  private:
    void *callers_context = nullptr;
};

#endif
