/* Householder QR by the plan of plan/qr_plan.h, in one kernel whose blocks draw a strip each.
 *
 * R^T goes into a Cholesky factor, with its diagonal tiles inverted, whose substitutions then
 * serve. A dead column is all zero there. The fronts use that factor's workspace and counters. */
#ifndef HLM_CUDA_QR_CUH
#define HLM_CUDA_QR_CUH

#include "cuda/cholesky.cuh"

extern "C" {
#include "plan/qr_plan.h"
}

/* How many of a front's strips have come this far. The last two count from the left. */
enum { HLM_QR_GATHERED, HLM_QR_REFLECTED, HLM_QR_FINISHED, HLM_QR_COUNTERS };

/* Found by a factorization, from zero. */
struct hlm_qr_deaths {
    int32_t count;
    int32_t from_first; /* the number of columns from the first dead one on */
};

inline namespace HLM_REAL_NAMES {

/* All pointers are on the device. */
struct hlm_cuda_qr {
    hlm_qr_plan plan;
    hlm_csr a;
    hlm_cuda_cholesky factor;
    int32_t *taken;  /* like the plan's stairs: the rows that columns left of each have taken */
    int32_t *places; /* like its rows: how many before each are present */
    hlm_qr_deaths *deaths;
    hlm_real dead_pivot, dead_other; /* by hlm_dead_square */
};

/* strips.cu: `b` may be NULL. */
void hlm_queue_strips(hlm_stream *stream, const hlm_cuda_qr &qr, const double *b);

} // namespace HLM_REAL_NAMES

#endif
