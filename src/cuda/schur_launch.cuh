/* How to start each of the Schur solvers' kernels, per precision. */
#ifndef HLM_CUDA_SCHUR_LAUNCH_CUH
#define HLM_CUDA_SCHUR_LAUNCH_CUH

#include "cuda/sums.cuh"

/* All have blocks of HLM_SUM_THREADS. */
struct hlm_schur_launch {
    void (*kernel)(hlm_schur_data data, int64_t items);
    int32_t threads_per_item;
    bool totals;
};

extern const hlm_schur_launch hlm_schur_double[], hlm_schur_mixed[], hlm_schur_single[];

/* A lane has three rows and one column of a segment's product, so a wide one takes several warps.
 */
HLM_INLINE int32_t hlm_warps_per_product(int32_t columns) {
    return HLM_CEIL_DIV(columns / 3 * columns, HLM_WARP);
}

#endif
