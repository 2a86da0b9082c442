#include "cpu/isa.h"

hlm_status hlm_choose_isa(hlm_isa wanted, hlm_isa *chosen, hlm_error *error) {
    bool usable[HLM_ISA_NEON + 1] = {[HLM_ISA_AUTO] = true, [HLM_ISA_SCALAR] = true};
#if defined(__x86_64__)
    usable[HLM_ISA_SSE2] = true;
    usable[HLM_ISA_AVX2] = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
    usable[HLM_ISA_AVX512] = __builtin_cpu_supports("avx512f") &&
                             __builtin_cpu_supports("avx512dq") &&
                             __builtin_cpu_supports("avx512vl");
#elif defined(__aarch64__)
    usable[HLM_ISA_NEON] = true;
#endif
    hlm_isa best = HLM_ISA_NEON;
    while (!usable[best]) best--;
    *chosen = wanted == HLM_ISA_AUTO ? best : wanted;
    if (usable[wanted]) return HLM_OK;
    return HLM_FAIL(error, HLM_UNAVAILABLE,
                    "this processor lacks the instructions that were asked for; use auto or %s",
                    HLM_ISA_NAMES[best]);
}
