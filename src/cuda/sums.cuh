/* Sums in a fixed order. Each block leaves a row of partial sums, and one block then adds the rows.
 */
#ifndef HLM_CUDA_SUMS_CUH
#define HLM_CUDA_SUMS_CUH

#include "cuda/runtime.cuh"

extern "C" {
#include "math/batch.h"
#include "minimize/backend.h"
#include "plan/gather.h"
#include "problem/callbacks.h"
#include "schur/executor.h"
}

/* Of every kernel that sums. */
enum { HLM_SUM_THREADS = 128 };

struct hlm_sums {
    double at[HLM_SUM_COUNT];
};

static inline int64_t hlm_blocks_for(int64_t threads) {
    return HLM_CEIL_DIV(threads, HLM_SUM_THREADS);
}

/* All threads call this once. Only the first `count` sums can be other than zero. */
HLM_DEVICE void hlm_block_sum(const hlm_sums &own, int count, hlm_sums *row) {
    struct per_warp {
        hlm_sums sums[HLM_SUM_THREADS / HLM_WARP];
    };
    HLM_SHARED(per_warp, warps);
    HLM_UNROLL
    for (int s = 0; s < HLM_SUM_COUNT; s++) {
        const double sum = s < count ? hlm_team_sum(own.at[s], HLM_WARP) : 0;
        if (threadIdx.x % HLM_WARP == 0) warps.sums[threadIdx.x / HLM_WARP].at[s] = sum;
    }
    __syncthreads();
    if (threadIdx.x >= HLM_SUM_COUNT) return;
    double sum = 0;
    for (const hlm_sums &warp : warps.sums) sum += warp.at[threadIdx.x];
    row->at[threadIdx.x] = sum;
}

#endif
