/* The CPU's linear methods. Each is in cpu/real, and so is compiled for both precisions. */
#include "cpu/queue.h"

#define BOTH(name)                                                                                 \
    { &name##_f64, &name##_f32 }

extern const hlm_linear_method hlm_cpu_cholesky_method_f64, hlm_cpu_cholesky_method_f32;

const hlm_linear_method *const hlm_cpu_methods[HLM_SOLVER_COUNT][2] = {
    [HLM_SOLVER_CHOLESKY] = BOTH(hlm_cpu_cholesky_method),
    [HLM_SOLVER_DENSE_CHOLESKY] = BOTH(hlm_cpu_cholesky_method),
};
