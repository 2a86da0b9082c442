/* What the kernels of lu/flow.h share. */
#ifndef HLM_CUDA_LU_CUH
#define HLM_CUDA_LU_CUH

#include "cuda/queue.cuh"
#include "cuda/signals.cuh"

extern "C" {
#include "lu/flow.h"
}

enum { HLM_LU_THREADS = HLM_LU_WARPS * HLM_WARP };

/* The correction makes a quotient exact where it can be, so that equal rows cancel to a pivot of
 * zero. The reciprocal need not wait for the numerator, as a division would. */
HLM_DEVICE hlm_real hlm_quotient(hlm_real numerator, hlm_real denominator, hlm_real reciprocal) {
    const hlm_real guess = numerator * reciprocal;
    return fma(fma(-guess, denominator, numerator), reciprocal, guess);
}

/* Blocks that run far ahead of the work only slow it down with their watching. */
static inline int32_t hlm_lu_blocks(const hlm_stream *stream, int64_t tasks, int32_t levels,
                                    int32_t per_multiprocessor) {
    const int64_t ahead = 64 + 32 * tasks / HLM_MAX(levels, 1);
    return (int32_t)HLM_MIN(HLM_MIN(tasks, ahead), stream->multiprocessors * per_multiprocessor);
}

/* real/lu_solve.cu */
void HLM_R(hlm_queue_lu_solve)(hlm_queue *queue, const hlm_lu *lu, const void *t,
                               hlm_lu_vectors vectors);

#endif
