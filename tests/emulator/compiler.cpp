/* Stands in for NVRTC: the host's compiler takes the very same source. */
#include "cuda/compiler.cuh"

#include <dlfcn.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <string>

static const char CUDA[] = R"(
#include <math.h>
#define __device__
#define __global__
#define __launch_bounds__(threads)
static struct { long long x; } blockIdx, blockDim;
extern "C" { thread_local struct place { long long x; } threadIdx; }
static double __longlong_as_double(unsigned long long bits) {
    double number;
    __builtin_memcpy(&number, &bits, sizeof number);
    return number;
}
)";

hlm_status hlm_compile(const char *source, int32_t /*device*/, hlm_compiled *compiled,
                       hlm_error *error) {
    char path[] = "/tmp/helmert-formula-XXXXXX";
    close(mkstemp(path));
    /* A later standard's math.h takes longer to parse than the formula. */
    const std::string command =
        std::string(HOST_COMPILER " -x c++ -std=c++11 -fPIC -shared - -o ") + path;
    FILE *compiler = popen(command.c_str(), "w"); // NOLINT(cert-env33-c)
    const bool is_written = compiler && fputs(CUDA, compiler) >= 0 && fputs(source, compiler) >= 0;
    void *module =
        compiler && pclose(compiler) == 0 && is_written ? dlopen(path, RTLD_NOW) : nullptr;
    unlink(path);
    if (!module) return HLM_FAIL(error, HLM_UNAVAILABLE, "the formula did not compile; see above");
    const char *const names[] = HLM_FORMULA_KERNELS;
    for (int32_t i = 0; i < HLM_COUNT_OF(names); i++)
        compiled->kernels[i] = dlsym(module, names[i]);
    return HLM_OK;
}

/* Its threads never meet, so they can run one after the other. */
void hlm_launch_compiled(hlm_stream * /*stream*/, void *kernel, hlm_factor_run run) {
    Dl_info about;
    dladdr(kernel, &about);
    auto *thread = (long long *)dlsym(dlopen(about.dli_fname, RTLD_NOW | RTLD_NOLOAD), "threadIdx");
    for (*thread = HLM_ROUND_UP(run.count, HLM_FORMULA_THREADS); --*thread >= 0;)
        ((void (*)(hlm_factor_run))kernel)(run);
}
