/* Compiles formulas' kernels at run time. The emulator has its own way to do this. */
#ifndef HLM_CUDA_COMPILER_CUH
#define HLM_CUDA_COMPILER_CUH

#include "cuda/runtime.cuh"

extern "C" {
#include "expression/source.h"
}

/* Per routine. They stay loaded for the life of the process. */
struct hlm_compiled {
    void *kernels[2];
};

hlm_status hlm_compile(const char *source, int32_t device, hlm_compiled *compiled,
                       hlm_error *error);
void hlm_launch_compiled(hlm_stream *stream, void *kernel, hlm_factor_run run);

#endif
