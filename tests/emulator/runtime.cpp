/* The CUDA runtime of one emulated card. HELMERT_EMULATED_BYTES limits each allocation. */
#include <chrono>
#include <cstdlib>
#include <cstring>

#include "cuda/primitives.cuh"

const char *cudaGetErrorString(cudaError_t error) {
    return error == cudaSuccess ? "no error" : "out of memory";
}

cudaError_t cudaGetLastError() {
    return cudaSuccess;
}

cudaError_t cudaGetDeviceCount(int *count) {
    *count = 1;
    return cudaSuccess;
}

cudaError_t cudaSetDevice(int /*device*/) {
    return cudaSuccess;
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp *properties, int /*device*/) {
    properties->name = "emulator";
    return cudaSuccess;
}

cudaError_t cudaDeviceGetAttribute(int *value, int /*attribute*/, int /*device*/) {
    *value = 2; /* multiprocessors: kernels then ask for more blocks than can be resident */
    return cudaSuccess;
}

cudaError_t cudaFuncGetAttributes(cudaFuncAttributes * /*attributes*/, const void * /*kernel*/) {
    return cudaSuccess;
}

cudaError_t cudaMalloc(void **memory, size_t bytes) {
    const char *limit = std::getenv("HELMERT_EMULATED_BYTES"); // NOLINT(concurrency-mt-unsafe)
    *memory = limit && bytes > std::strtoull(limit, nullptr, 10) ? nullptr : std::malloc(bytes);
    if (!*memory) return cudaErrorMemoryAllocation;
    std::memset(*memory, 0xff, bytes); /* NaN, and -1 as an index */
    return cudaSuccess;
}

cudaError_t cudaMemGetInfo(size_t *available, size_t *total) {
    *available = *total = (size_t)4 << 30;
    return cudaSuccess;
}

cudaError_t cudaFree(void *memory) {
    std::free(memory);
    return cudaSuccess;
}

cudaError_t cudaMemcpyAsync(void *to, const void *from, size_t bytes, int /*kind*/,
                            cudaStream_t /*stream*/) {
    std::memcpy(to, from, bytes);
    return cudaSuccess;
}

cudaError_t cudaMemsetAsync(void *to, int byte, size_t bytes, cudaStream_t /*stream*/) {
    std::memset(to, byte, bytes);
    return cudaSuccess;
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t *stream, int /*flags*/) {
    return cudaEventCreate(stream);
}

cudaError_t cudaStreamDestroy(cudaStream_t stream) {
    return cudaFree(stream);
}

cudaError_t cudaStreamSynchronize(cudaStream_t /*stream*/) {
    return cudaSuccess;
}

cudaError_t cudaEventCreate(cudaEvent_t *event) {
    *event = (double *)std::calloc(1, sizeof(double));
    return *event ? cudaSuccess : cudaErrorMemoryAllocation;
}

cudaError_t cudaEventDestroy(cudaEvent_t event) {
    return cudaFree(event);
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t /*stream*/) {
    const auto now = std::chrono::steady_clock::now().time_since_epoch();
    *event = std::chrono::duration<double, std::milli>(now).count();
    return cudaSuccess;
}

cudaError_t cudaEventElapsedTime(float *milliseconds, cudaEvent_t start, cudaEvent_t end) {
    *milliseconds = (float)(*end - *start);
    return cudaSuccess;
}
