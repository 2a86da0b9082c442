/* Stands in for src/cuda/primitives.cuh and for CUDA itself, so that the kernels run on the host.
 *
 * Each thread is a fiber. Several blocks are resident at once, the order of their threads changes
 * from launch to launch, and fresh memory is poisoned. That finds wrong indices, missing barriers
 * and missing waits. It says nothing of memory ordering, the matrix unit or speed. */
#ifndef HLM_CUDA_PRIMITIVES_CUH
#define HLM_CUDA_PRIMITIVES_CUH

#include <math.h>
#include <stdint.h>
#include <string.h>

namespace emulator {

struct index {
    unsigned x;
};
extern thread_local index thread_index, block_index, block_size, grid_size;

void run(int64_t blocks, int threads, void (*kernel)(const void *), const void *arguments);
void block_barrier();
void warp_barrier();
void yield();
void *shared_memory(size_t bytes);
/* Publishes a value to the warp, and returns those of all its lanes. */
const uint64_t *exchange(uint64_t value);
/* A fetch is carried out as late as it may be: when its thread waits for its group. */
void start_fetch(void *to, const void *from, size_t bytes);
void group_fetches();
void finish_fetches(unsigned groups_left);

template <typename To, typename From> To reinterpret(From from) {
    To to{};
    memcpy(&to, &from, sizeof to < sizeof from ? sizeof to : sizeof from);
    return to;
}

} // namespace emulator

// NOLINTBEGIN(bugprone-reserved-identifier, cert-dcl37-c, cert-dcl51-cpp): these are CUDA's names
#define __global__
#define __device__
#define __grid_constant__
#define __forceinline__ inline
#define __threadfence() emulator::yield()
#define __launch_bounds__(...)
#define threadIdx emulator::thread_index
#define blockIdx emulator::block_index
#define blockDim emulator::block_size
#define gridDim emulator::grid_size
#define __syncthreads emulator::block_barrier
#define __syncwarp emulator::warp_barrier
#define __popc __builtin_popcount
#define __longlong_as_double emulator::reinterpret<double, long long>
#define __double_as_longlong emulator::reinterpret<long long, double>

template <typename T> T __ldcg(const T *address) {
    return *address;
}

template <typename T> T __shfl_sync(unsigned /*mask*/, T value, int lane) {
    return emulator::reinterpret<T>(
        emulator::exchange(emulator::reinterpret<uint64_t>(value))[lane]);
}

template <typename T> T __shfl_xor_sync(unsigned mask, T value, int distance) {
    return __shfl_sync(mask, value, (int)(threadIdx.x % 32) ^ distance);
}

inline unsigned __ballot_sync(unsigned /*mask*/, bool vote) {
    const uint64_t *votes = emulator::exchange(vote);
    unsigned bits = 0;
    for (int lane = 0; lane < 32; lane++) bits |= (unsigned)votes[lane] << lane;
    return bits;
}
// NOLINTEND(bugprone-reserved-identifier, cert-dcl37-c, cert-dcl51-cpp)

inline int32_t atomicAdd(int32_t *counter, int32_t value) {
    return (*counter += value) - value;
}

inline void atomicMax(int32_t *counter, int32_t value) {
    if (value > *counter) *counter = value;
}

template <typename Number> Number rsqrt(Number x) {
    return 1 / sqrt(x);
}

/* The runtime. Everything happens at once, so streams and events are only tokens. */
enum cudaError_t { cudaSuccess, cudaErrorMemoryAllocation };
enum { cudaMemcpyDefault, cudaStreamNonBlocking, cudaDevAttrMultiProcessorCount };
typedef double *cudaStream_t, *cudaEvent_t;
struct cudaFuncAttributes {};
struct cudaDeviceProp {
    const char *name;
    char uuid[16]; /* zeros, so that NCCL is never given the host's memory */
};

const char *cudaGetErrorString(cudaError_t error);
cudaError_t cudaGetLastError();
cudaError_t cudaGetDeviceCount(int *count);
cudaError_t cudaSetDevice(int device);
cudaError_t cudaGetDeviceProperties(cudaDeviceProp *properties, int device);
cudaError_t cudaDeviceGetAttribute(int *value, int attribute, int device);
cudaError_t cudaFuncGetAttributes(cudaFuncAttributes *attributes, const void *kernel);
cudaError_t cudaMalloc(void **memory, size_t bytes);
cudaError_t cudaMemGetInfo(size_t *available, size_t *total);
cudaError_t cudaFree(void *memory);
cudaError_t cudaMemcpyAsync(void *to, const void *from, size_t bytes, int kind,
                            cudaStream_t stream);
cudaError_t cudaMemsetAsync(void *to, int byte, size_t bytes, cudaStream_t stream);
cudaError_t cudaStreamCreateWithFlags(cudaStream_t *stream, int flags);
cudaError_t cudaStreamDestroy(cudaStream_t stream);
cudaError_t cudaStreamSynchronize(cudaStream_t stream);
cudaError_t cudaEventCreate(cudaEvent_t *event);
cudaError_t cudaEventDestroy(cudaEvent_t event);
cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream);
cudaError_t cudaEventElapsedTime(float *milliseconds, cudaEvent_t start, cudaEvent_t end);

/* Helmert's own primitives. A kernel has one shared variable. */
enum { HLM_MOST_THREADS = 128 };
#define HLM_SHARED(type, name) auto &name = *(type *)emulator::shared_memory(sizeof(type)) // NOLINT
#define HLM_UNROLL_BY(count)

template <typename... Parameters, typename... Arguments>
static void hlm_launch(void (*kernel)(Parameters...), int64_t blocks, int threads,
                       cudaStream_t /*stream*/, Arguments... arguments) {
    /* Not std::function, whose header takes longer to compile than most kernels. */
    const auto call = [&] { kernel(arguments...); };
    emulator::run(
        blocks, threads, [](const void *bound) { (*(decltype(&call))bound)(); }, &call);
}

enum { HLM_GRID_THREADS = 64, HLM_GRID_BLOCKS_PER_MULTIPROCESSOR = 2 };

template <typename Argument>
static cudaError_t hlm_launch_grid(void (*kernel)(Argument), int blocks, cudaStream_t stream,
                                   Argument argument) {
    hlm_launch(kernel, blocks, HLM_GRID_THREADS, stream, argument);
    return cudaSuccess;
}

template <typename Kernel>
cudaError_t hlm_limit_shared_memory(Kernel * /*kernel*/, int /*percent*/) {
    return cudaSuccess;
}

/* The emulated card shares the host's memory. */
inline bool hlm_is_on_device(const void * /*address*/, int /*device*/) {
    return true;
}

inline int32_t hlm_load_acquire(const int32_t *counter) {
    return *counter;
}

inline void hlm_increment_release(int32_t *counter) {
    ++*counter;
    emulator::yield(); /* lets others act on it before this block does any more */
}

inline void hlm_store_release(int32_t *counter, int32_t value) {
    *counter = value;
    emulator::yield();
}

inline void hlm_add_release(int32_t *counter, uint32_t amount) {
    *counter = (int32_t)((uint32_t)*counter + amount);
    emulator::yield();
}

inline void hlm_prefetch(const void * /*address*/) {}

struct alignas(16) hlm_wide_word {
    uint32_t parts[4];
};

template <typename Word> void hlm_fetch(Word *to, const Word *from) {
    emulator::start_fetch(to, from, sizeof(Word));
}

inline void hlm_fetch_once(hlm_wide_word *to, const hlm_wide_word *from) {
    hlm_fetch(to, from);
}

inline void hlm_group_fetches() {
    emulator::group_fetches();
}

template <int Latest> void hlm_await_fetches() {
    emulator::finish_fetches(Latest);
}

template <typename Number> Number hlm_load_relaxed(const Number *number) {
    return *number;
}

template <typename Number> void hlm_store_relaxed(Number *number, Number value) {
    *number = value;
}

inline void hlm_wait_a_moment() {
    emulator::yield();
}

inline void hlm_spin() {
    emulator::yield();
}

template <typename Number> Number hlm_reciprocal(Number x) {
    return 1 / x;
}

#endif
