#include "cpu/kernels.h"

#define DECLARE_KERNELS(isa)                                                                       \
    extern const hlm_factor_kernels hlm_factor_kernels_##isa[];                                    \
    extern const hlm_schur_range hlm_schur_double_##isa[], hlm_schur_mixed_##isa[],                \
        hlm_schur_single_##isa[];                                                                  \
    extern const hlm_panel_kernels hlm_panel_kernels_##isa
#define KERNELS(isa)                                                                               \
    ((hlm_cpu_kernels){#isa,                                                                       \
                       hlm_factor_kernels_##isa,                                                   \
                       &hlm_panel_kernels_##isa,                                                   \
                       {hlm_schur_double_##isa, hlm_schur_mixed_##isa, hlm_schur_single_##isa}})

DECLARE_KERNELS(scalar);
DECLARE_KERNELS(sse2);
DECLARE_KERNELS(avx2);
DECLARE_KERNELS(avx512);
DECLARE_KERNELS(neon);

hlm_status hlm_cpu_choose_kernels(hlm_isa isa, hlm_cpu_kernels *kernels, hlm_error *error) {
    hlm_cpu_kernels usable[HLM_ISA_NEON + 1] = {[HLM_ISA_SCALAR] = KERNELS(scalar)};
#if defined(__x86_64__)
    usable[HLM_ISA_SSE2] = KERNELS(sse2);
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"))
        usable[HLM_ISA_AVX2] = KERNELS(avx2);
    if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") &&
        __builtin_cpu_supports("avx512vl"))
        usable[HLM_ISA_AVX512] = KERNELS(avx512);
#elif defined(__aarch64__)
    usable[HLM_ISA_NEON] = KERNELS(neon);
#endif
    for (int32_t i = HLM_ISA_SCALAR; i < HLM_COUNT_OF(usable); i++)
        if (usable[i].name) usable[HLM_ISA_AUTO] = usable[i];
    *kernels = usable[isa];
    if (kernels->name) return HLM_OK;
    return HLM_FAIL(error, HLM_UNAVAILABLE,
                    "this processor lacks the instructions that were asked for; use auto or %s",
                    usable[HLM_ISA_AUTO].name);
}
