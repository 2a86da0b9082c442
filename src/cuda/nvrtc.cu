/* NVRTC is large, and only formulas need it, so it is loaded when the first one is compiled. */
#include <nvrtc.h>
#include <stdio.h>
#include <stdlib.h>

#include "cuda/compiler.cuh"
#include "cuda/libraries.cuh"

namespace {

// clang-format off
#define NVRTC_FUNCTIONS(EACH)                                                                      \
    EACH(nvrtcCreateProgram) EACH(nvrtcCompileProgram) EACH(nvrtcGetCUBINSize) EACH(nvrtcGetCUBIN) \
    EACH(nvrtcGetProgramLogSize) EACH(nvrtcGetProgramLog) EACH(nvrtcGetErrorString)                \
    EACH(nvrtcDestroyProgram)
// clang-format on
#define DECLARE(name) decltype(::name) *name;
#define BIND(name) &&hlm_bind(module, #name, &nvrtc->name)
#define TEXT_OF(number) #number
#define LIBRARY(major) "libnvrtc.so." TEXT_OF(major)

struct functions {
    NVRTC_FUNCTIONS(DECLARE)
};

hlm_status load(functions *nvrtc, hlm_error *error) {
    hlm_error fault = {""};
    void *module =
        hlm_find_library({LIBRARY(__CUDACC_VER_MAJOR__)}, LIBRARY(__CUDACC_VER_MAJOR__), &fault);
    if (module NVRTC_FUNCTIONS(BIND)) return HLM_OK;
    return HLM_FAIL(error, HLM_UNAVAILABLE,
                    "formulas on the GPU need %s (%.400s); install CUDA's toolkit or \"pip install "
                    "nvidia-cuda-nvrtc\", or use device cpu",
                    LIBRARY(__CUDACC_VER_MAJOR__), fault.text[0] ? fault.text : "it was not found");
}

hlm_status refuse(const functions &nvrtc, nvrtcProgram program, nvrtcResult result,
                  hlm_error *error) {
    if (result == NVRTC_ERROR_OUT_OF_MEMORY) return HLM_FAIL_MEMORY(error);
    size_t size = 0;
    if (program) (void)nvrtc.nvrtcGetProgramLogSize(program, &size);
    char *log = (char *)calloc(size + 1, 1);
    if (log && program) (void)nvrtc.nvrtcGetProgramLog(program, log);
    hlm_error_set(error, "NVRTC could not compile a formula (%s: %.*s); use device cpu",
                  nvrtc.nvrtcGetErrorString(result), log ? (int)strcspn(log, "\n") : 0,
                  log ? log : "");
    free(log);
    return HLM_UNAVAILABLE;
}

/* To machine code, since a driver refuses PTX from a newer toolkit than its own. */
hlm_status translate(const char *source, int32_t device, char **binary, hlm_error *error) {
    functions nvrtc;
    HLM_TRY(load(&nvrtc, error));
    int major = 0, minor = 0;
    HLM_TRY(hlm_cuda_status(
        cudaDeviceGetAttribute(&major, cudaDevAttrComputeCapabilityMajor, device), error));
    HLM_TRY(hlm_cuda_status(
        cudaDeviceGetAttribute(&minor, cudaDevAttrComputeCapabilityMinor, device), error));
    char target[48];
    (void)snprintf(target, sizeof target, "--gpu-architecture=sm_%d%d", major, minor);
    const char *options[] = {target};
    nvrtcProgram program = nullptr;
    size_t size = 0;
    nvrtcResult result = nvrtc.nvrtcCreateProgram(&program, source, "formula", 0, nullptr, nullptr);
    if (!result) result = nvrtc.nvrtcCompileProgram(program, HLM_COUNT_OF(options), options);
    if (!result) result = nvrtc.nvrtcGetCUBINSize(program, &size);
    if (!result) *binary = (char *)malloc(size);
    if (!result)
        result = *binary ? nvrtc.nvrtcGetCUBIN(program, *binary) : NVRTC_ERROR_OUT_OF_MEMORY;
    const hlm_status status = result ? refuse(nvrtc, program, result, error) : HLM_OK;
    if (program) (void)nvrtc.nvrtcDestroyProgram(&program);
    return status;
}

cudaError_t load_binary(const char *binary, hlm_compiled *compiled) {
    const char *const names[] = HLM_FORMULA_KERNELS;
    cudaLibrary_t library = nullptr;
    cudaError_t result =
        cudaLibraryLoadData(&library, binary, nullptr, nullptr, 0, nullptr, nullptr, 0);
    for (int32_t i = 0; i < HLM_COUNT_OF(names) && !result; i++) {
        result = cudaLibraryGetKernel((cudaKernel_t *)&compiled->kernels[i], library, names[i]);
        if (!result) result = hlm_load_kernel(compiled->kernels[i]);
    }
    if (result && library) (void)cudaLibraryUnload(library);
    return result;
}

} // namespace

hlm_status hlm_compile(const char *source, int32_t device, hlm_compiled *compiled,
                       hlm_error *error) {
    char *binary = nullptr;
    hlm_status status = translate(source, device, &binary, error);
    if (status == HLM_OK) status = hlm_cuda_status(load_binary(binary, compiled), error);
    free(binary);
    return status;
}

void hlm_launch_compiled(hlm_stream *stream, void *kernel, hlm_factor_run run) {
    void *arguments[] = {&run};
    hlm_stream_note(stream, cudaLaunchKernel(kernel, HLM_CEIL_DIV(run.count, HLM_FORMULA_THREADS),
                                             HLM_FORMULA_THREADS, arguments, 0, stream->handle));
}
