/* The GPU's linear methods. */
#include "cuda/queue.cuh"

extern "C" {
#include "linear/dense.h"
#include "lu/method.h"
}

extern const hlm_linear_method hlm_cuda_cholesky_method_f64, hlm_cuda_cholesky_method_f32;
extern const hlm_linear_method hlm_cuda_cudss_method_f64, hlm_cuda_cudss_method_f32;
extern const hlm_linear_method hlm_cuda_krylov_method_f64, hlm_cuda_krylov_method_f32;
extern const hlm_linear_method hlm_cuda_qr_method_f64, hlm_cuda_qr_method_f32;

namespace {

struct table {
    const hlm_linear_method *at[HLM_SOLVER_COUNT][2];
};

constexpr table list_methods() {
    table methods = {};
#define BOTH(solver, name) methods.at[solver][0] = &name##_f64, methods.at[solver][1] = &name##_f32
    BOTH(HLM_SOLVER_LU, hlm_lu_method);
    BOTH(HLM_SOLVER_DENSE_LDLT, hlm_ldlt_method);
    BOTH(HLM_SOLVER_DENSE_GIVENS, hlm_givens_method);
    BOTH(HLM_SOLVER_CHOLESKY, hlm_cuda_cholesky_method);
    BOTH(HLM_SOLVER_PCG, hlm_cuda_krylov_method);
    BOTH(HLM_SOLVER_CGLS, hlm_cuda_krylov_method);
    BOTH(HLM_SOLVER_FGMRES, hlm_cuda_krylov_method);
    BOTH(HLM_SOLVER_BICGSTAB, hlm_cuda_krylov_method);
    BOTH(HLM_SOLVER_DENSE_CHOLESKY, hlm_cuda_cholesky_method);
    BOTH(HLM_SOLVER_CUDSS, hlm_cuda_cudss_method);
    BOTH(HLM_SOLVER_QR, hlm_cuda_qr_method);
    BOTH(HLM_SOLVER_DENSE_QR, hlm_cuda_qr_method);
    return methods;
}

constexpr table METHODS = list_methods();

} // namespace

const hlm_linear_method *const (*const hlm_cuda_methods)[2] = METHODS.at;
