#include "cpu/kernels.h"

#define DECLARE_KERNELS(isa, suffix, ...)                                                          \
    extern const hlm_factor_kernels hlm_factor_kernels##suffix[];                                  \
    extern const hlm_formula_kernels hlm_formula_kernels##suffix;                                  \
    extern const hlm_schur_range hlm_schur_double##suffix[], hlm_schur_mixed##suffix[],            \
        hlm_schur_single##suffix[];
#define KERNELS(isa, suffix, ...)                                                                  \
    [isa] = {isa,                                                                                  \
             hlm_factor_kernels##suffix,                                                           \
             &hlm_formula_kernels##suffix,                                                         \
             {hlm_schur_double##suffix, hlm_schur_mixed##suffix, hlm_schur_single##suffix}},

HLM_EACH_ISA(DECLARE_KERNELS, 0)

hlm_status hlm_cpu_choose_kernels(hlm_isa isa, hlm_cpu_kernels *kernels, hlm_error *error) {
    static const hlm_cpu_kernels built[] = {HLM_EACH_ISA(KERNELS, 0)};
    HLM_TRY(hlm_choose_isa(isa, &isa, error));
    *kernels = built[isa];
    return HLM_OK;
}
