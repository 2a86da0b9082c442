#include "cpu/isa.h"

static bool processor_has(hlm_isa isa) {
#if defined(__x86_64__)
    if (isa == HLM_ISA_AVX2) return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
    if (isa == HLM_ISA_AVX512)
        return __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") &&
               __builtin_cpu_supports("avx512vl");
#endif
    (void)isa;
    return true;
}

hlm_status hlm_choose_isa(hlm_isa wanted, hlm_isa *chosen, hlm_error *error) {
#define USABLE(isa, ...) [isa] = processor_has(isa),
    const bool usable[HLM_ISA_NEON + 1] = {[HLM_ISA_AUTO] = true, HLM_EACH_ISA(USABLE, 0)};
    hlm_isa best = HLM_ISA_NEON;
    while (!usable[best]) best--;
    *chosen = wanted == HLM_ISA_AUTO ? best : wanted;
    if (usable[wanted]) return HLM_OK;
    return HLM_FAIL(
        error, HLM_UNAVAILABLE,
        "this processor or this build lacks the instructions that were asked for; use auto or %s",
        HLM_ISA_NAMES[best]);
}
