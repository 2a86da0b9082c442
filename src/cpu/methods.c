/* The CPU's linear methods. */
#include "cpu/queue.h"
#include "linear/dense.h"
#include "lu/method.h"

#define BOTH(name)                                                                                 \
    { &name##_f64, &name##_f32 }

extern const hlm_linear_method hlm_cpu_cholesky_method_f64, hlm_cpu_cholesky_method_f32;
extern const hlm_linear_method hlm_cpu_krylov_method_f64, hlm_cpu_krylov_method_f32;
extern const hlm_linear_method hlm_cpu_qr_method_f64, hlm_cpu_qr_method_f32;

const hlm_linear_method *const hlm_cpu_methods[HLM_SOLVER_COUNT][2] = {
    [HLM_SOLVER_LU] = BOTH(hlm_lu_method),
    [HLM_SOLVER_DENSE_LDLT] = BOTH(hlm_ldlt_method),
    [HLM_SOLVER_DENSE_GIVENS] = BOTH(hlm_givens_method),
    [HLM_SOLVER_CHOLESKY] = BOTH(hlm_cpu_cholesky_method),
    [HLM_SOLVER_PCG] = BOTH(hlm_cpu_krylov_method),
    [HLM_SOLVER_CGLS] = BOTH(hlm_cpu_krylov_method),
    [HLM_SOLVER_FGMRES] = BOTH(hlm_cpu_krylov_method),
    [HLM_SOLVER_BICGSTAB] = BOTH(hlm_cpu_krylov_method),
    [HLM_SOLVER_DENSE_CHOLESKY] = BOTH(hlm_cpu_cholesky_method),
    [HLM_SOLVER_QR] = BOTH(hlm_cpu_qr_method),
    [HLM_SOLVER_DENSE_QR] = BOTH(hlm_cpu_qr_method),
};
