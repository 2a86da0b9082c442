/* Multifrontal Cholesky by the schedule of plan/tiles.h.
 *
 * The factorization is one kernel, and so is the back-substitution. Blocks draw tasks from a
 * counter, in order, and wait for earlier tasks alone. Those are all held by running blocks, so no
 * number of resident blocks can deadlock. Diagonal tiles of the factor hold their inverses, so that
 * every solve is a product. */
#ifndef HLM_CUDA_CHOLESKY_CUH
#define HLM_CUDA_CHOLESKY_CUH

#include "cuda/signals.cuh"

extern "C" {
#include "base/lane.h"
#include "linear/queue.h"
#include "math/normal_system.h"
#include "plan/analysis.h"
}

enum {
    HLM_TILE_THREADS = 128,
    HLM_COUNTER_SPACING = 8 /* so that waiting for one counter does not slow its neighbours */
};

inline namespace HLM_REAL_NAMES {

/* All pointers are on the device. */
struct hlm_cuda_cholesky {
    const hlm_front *fronts;
    const hlm_link *links;
    const hlm_overlap *overlaps;
    const hlm_tile *tasks, *diagonals, *forwards;
    const hlm_entry *entries;
    const int32_t *rows, *origin;
    int32_t order, entry_count, task_count, diagonal_count, forward_count, row_count;

    /* These three lie together, and are zeroed before each factorization. */
    int32_t *tickets; /* the next task of each kernel */
    int32_t *counters;
    hlm_real *factor;
    size_t zeroed_bytes, counter_bytes;

    hlm_real *workspace;
    hlm_real *floors;   /* what each pivot has to exceed */
    hlm_real *solution; /* in the factor's order. Then, to go forward, as much again and `rows`. */
    double singular_below; /* a floor is this much of its diagonal entry */
    int32_t *failure; /* the number of columns from the first bad pivot on; 0 if there is none */
};

cudaError_t hlm_load_cholesky_kernels();

/* Lists the arrays, and once they are allocated places those that share one. `failure` is left
 * to the caller, so that it can come back in one copy with other scalars. */
void hlm_cuda_cholesky_request(const hlm_analysis *analysis, bool goes_forward,
                               hlm_request *request, hlm_cuda_cholesky *cholesky);
void hlm_cuda_cholesky_place(hlm_cuda_cholesky *cholesky);

/* Factors H + damping D, and substitutes b forward unless that is NULL. */
void hlm_queue_factor(hlm_stream *stream, const hlm_cuda_cholesky &cholesky,
                      hlm_normal_system system, double damping);
/* Solves (H + damping D) x = b. */
void hlm_queue_solve(hlm_stream *stream, const hlm_cuda_cholesky &cholesky,
                     hlm_normal_system system, double damping);

/* fronts.cu */
cudaError_t hlm_load_front_kernel();
void hlm_queue_fronts(hlm_stream *stream, const hlm_cuda_cholesky &cholesky);

/* forward.cu: substitutes another right-hand side forward. */
void hlm_queue_forward(hlm_stream *stream, const hlm_cuda_cholesky &cholesky, const double *b);

/* substitution.cu: once after each of those. */
cudaError_t hlm_load_substitution_kernel();
void hlm_queue_substitution(hlm_stream *stream, const hlm_cuda_cholesky &cholesky, double *x);

} // namespace HLM_REAL_NAMES

#endif
