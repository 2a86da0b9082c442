/* All that the kernels need beyond plain CUDA. The tests replace this one file with an emulator,
 * and so run the kernels' own source on the host. */
#ifndef HLM_CUDA_PRIMITIVES_CUH
#define HLM_CUDA_PRIMITIVES_CUH

#include <cuda_runtime.h>
#include <stdint.h>

enum { HLM_MOST_THREADS = 1024 }; /* of a block */

#define HLM_SHARED(type, name) __shared__ __align__(16) type name

#if defined(__CUDA_ARCH__)
#define HLM_PRAGMA(words) _Pragma(#words)
#define HLM_UNROLL_BY(count) HLM_PRAGMA(unroll count)
#else
#define HLM_UNROLL_BY(count)
#endif

/* Errors show at the next wait for the stream. */
template <typename... Parameters, typename... Arguments>
static void hlm_launch(void (*kernel)(Parameters...), int64_t blocks, int threads,
                       cudaStream_t stream, Arguments... arguments) {
    if (blocks > 0) kernel<<<(unsigned)blocks, threads, 0, stream>>>(arguments...);
}

/* The shape of a grid whose blocks are all resident, and so may wait for each other. */
enum { HLM_GRID_THREADS = 256, HLM_GRID_BLOCKS_PER_MULTIPROCESSOR = 3 };

template <typename Argument>
static cudaError_t hlm_launch_grid(void (*kernel)(Argument), int blocks, cudaStream_t stream,
                                   Argument argument) {
    void *arguments[] = {&argument};
    return cudaLaunchCooperativeKernel((const void *)kernel, blocks, HLM_GRID_THREADS, arguments, 0,
                                       stream);
}

/* Of the memory that a multiprocessor splits between that and its cache. */
template <typename Kernel> cudaError_t hlm_limit_shared_memory(Kernel *kernel, int percent) {
    return cudaFuncSetAttribute(kernel, cudaFuncAttributePreferredSharedMemoryCarveout, percent);
}

/* Whether kernels on this device can use the address. */
static inline bool hlm_is_on_device(const void *address, int device) {
    cudaPointerAttributes attributes;
    return cudaPointerGetAttributes(&attributes, address) == cudaSuccess &&
           (attributes.type == cudaMemoryTypeDevice ? attributes.device == device
                                                    : attributes.devicePointer == address);
}

/* After this, the thread sees all that was written before the counter reached its value. */
static __device__ __forceinline__ int32_t hlm_load_acquire(const int32_t *counter) {
    int32_t value;
    asm volatile("ld.acquire.gpu.global.s32 %0, [%1];" : "=r"(value) : "l"(counter) : "memory");
    return value;
}

static __device__ __forceinline__ void hlm_increment_release(int32_t *counter) {
    asm volatile("red.release.gpu.global.add.s32 [%0], 1;" : : "l"(counter) : "memory");
}

static __device__ __forceinline__ void hlm_store_release(int32_t *counter, int32_t value) {
    asm volatile("st.release.gpu.global.s32 [%0], %1;" : : "l"(counter), "r"(value) : "memory");
}

/* The counter wraps around. */
static __device__ __forceinline__ void hlm_add_release(int32_t *counter, uint32_t amount) {
    asm volatile("red.release.gpu.global.add.u32 [%0], %1;"
                 :
                 : "l"(counter), "r"(amount)
                 : "memory");
}

static __device__ __forceinline__ void hlm_prefetch(const void *address) {
    asm volatile("prefetch.global.L1 [%0];" : : "l"(address));
}

struct alignas(16) hlm_wide_word {
    uint32_t parts[4];
};

/* Starts to copy 4, 8 or 16 aligned bytes from global to shared memory. Older cards finish too. */
template <typename Word>
static __device__ __forceinline__ void hlm_fetch(Word *to, const Word *from) {
#if __CUDA_ARCH__ >= 800
    const uint32_t address = (uint32_t)__cvta_generic_to_shared(to);
    if (sizeof(Word) == 16)
        asm volatile("cp.async.cg.shared.global [%0], [%1], 16;"
                     :
                     : "r"(address), "l"(from)
                     : "memory");
    else
        asm volatile("cp.async.ca.shared.global [%0], [%1], %2;"
                     :
                     : "r"(address), "l"(from), "n"(sizeof(Word))
                     : "memory");
#else
    *to = *from;
#endif
}

/* The same for what is not read again, and so should be the first to leave the cache. */
static __device__ __forceinline__ void hlm_fetch_once(hlm_wide_word *to,
                                                      const hlm_wide_word *from) {
#if __CUDA_ARCH__ >= 800
    uint64_t policy;
    asm("createpolicy.fractional.L2::evict_first.b64 %0, 1.0;" : "=l"(policy));
    asm volatile("cp.async.cg.shared.global.L2::cache_hint [%0], [%1], 16, %2;"
                 :
                 : "r"((uint32_t)__cvta_generic_to_shared(to)), "l"(from), "l"(policy)
                 : "memory");
#else
    *to = *from;
#endif
}

/* Makes a group of the thread's fetches since the last one. */
static __device__ __forceinline__ void hlm_group_fetches() {
#if __CUDA_ARCH__ >= 800
    asm volatile("cp.async.commit_group;" : : : "memory");
#endif
}

/* Waits for all of the thread's groups but the latest few. */
template <int Latest> static __device__ __forceinline__ void hlm_await_fetches() {
#if __CUDA_ARCH__ >= 800
    asm volatile("cp.async.wait_group %0;" : : "n"(Latest) : "memory");
#endif
}

/* For a number that is its own signal. */
static __device__ __forceinline__ double hlm_load_relaxed(const double *number) {
    double value;
    asm volatile("ld.relaxed.gpu.global.f64 %0, [%1];" : "=d"(value) : "l"(number) : "memory");
    return value;
}

static __device__ __forceinline__ void hlm_store_relaxed(double *number, double value) {
    asm volatile("st.relaxed.gpu.global.f64 [%0], %1;" : : "l"(number), "d"(value) : "memory");
}

static __device__ __forceinline__ float hlm_load_relaxed(const float *number) {
    float value;
    asm volatile("ld.relaxed.gpu.global.f32 %0, [%1];" : "=f"(value) : "l"(number) : "memory");
    return value;
}

static __device__ __forceinline__ void hlm_store_relaxed(float *number, float value) {
    asm volatile("st.relaxed.gpu.global.f32 [%0], %1;" : : "l"(number), "f"(value) : "memory");
}

/* One turn of a loop that waits for another block. */
static __device__ __forceinline__ void hlm_wait_a_moment() {
    __nanosleep(20);
}

/* The same, where nothing else on the multiprocessor has a use for the time. */
static __device__ __forceinline__ void hlm_spin() {}

/* To an ulp or so for normal numbers, in half the time of a division and without its branch. */
static __device__ __forceinline__ double hlm_reciprocal(double x) {
    double guess;
    asm("rcp.approx.ftz.f64 %0, %1;" : "=d"(guess) : "d"(x));
    const double error = fma(-x, guess, 1.0);
    return fma(guess, fma(error, error, error), guess);
}

static __device__ __forceinline__ float hlm_reciprocal(float x) {
    return __frcp_rn(x);
}

/* Its single-precision products keep too few bits for a factorization. */
#if __CUDA_ARCH__ >= 800 && !defined(HLM_SINGLE)
#define HLM_HAS_MATRIX_UNIT 1
/* A warp's 8 x 8 sum grows by the product of 8 x 4 and 4 x 8. Lane l has row l / 4 of the sum, with
 * columns 2 (l % 4) and the next; it gives entry l % 4 of row l / 4 of a and of b's transpose. */
static __device__ __forceinline__ void hlm_matrix_multiply_add(double a, double b, double sum[2]) {
    asm("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0, %1}, {%2}, {%3}, {%0, %1};"
        : "+d"(sum[0]), "+d"(sum[1])
        : "d"(a), "d"(b));
}
#endif

#endif
