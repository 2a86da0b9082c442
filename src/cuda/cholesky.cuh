/* Multifrontal Cholesky by the schedule of plan/tiles.h.
 *
 * The factorization is one kernel, and so is the back-substitution. Blocks draw tasks from a
 * counter, in order, and wait for earlier tasks alone. Those are all held by running blocks, so no
 * number of resident blocks can deadlock. Diagonal tiles of the factor hold their inverses, so that
 * every solve is a product. */
#ifndef HLM_CUDA_CHOLESKY_CUH
#define HLM_CUDA_CHOLESKY_CUH

#include "cuda/sums.cuh"

enum {
    HLM_TILE_THREADS = 128,
    HLM_COUNTER_SPACING = 8 /* so that waiting for one counter does not slow its neighbours */
};

/* All pointers are on the device. */
struct hlm_cuda_cholesky {
    const hlm_front *fronts;
    const hlm_link *links;
    const hlm_overlap *overlaps;
    const hlm_tile *tasks, *diagonals;
    const hlm_entry *entries;
    const int32_t *rows, *origin;
    int32_t order, entry_count, task_count, diagonal_count;

    /* These three lie together, and are zeroed before each factorization. */
    int32_t *tickets; /* the next task of each kernel */
    int32_t *counters;
    hlm_real *factor;
    size_t zeroed_bytes;

    hlm_real *workspace;
    hlm_real *solution; /* in the factor's order */
    int32_t *failure;   /* the number of columns from the first bad pivot on; 0 if there is none */
};

cudaError_t hlm_load_cholesky_kernels();

/* `failure` is the caller's, so that it can come back in one copy with other scalars. */
hlm_status hlm_cuda_cholesky_create(const hlm_analysis *analysis, int32_t *failure,
                                    hlm_stream *stream, hlm_slab *slab,
                                    hlm_cuda_cholesky *cholesky);

/* Solves (H + damping D) x = b. */
void hlm_queue_solve(hlm_stream *stream, const hlm_cuda_cholesky &cholesky,
                     hlm_normal_system system, hlm_real damping);

/* fronts.cu and substitution.cu */
cudaError_t hlm_load_front_kernel();
cudaError_t hlm_load_substitution_kernel();
void hlm_queue_fronts(hlm_stream *stream, const hlm_cuda_cholesky &cholesky);
void hlm_queue_substitution(hlm_stream *stream, const hlm_cuda_cholesky &cholesky, hlm_real *x);

/* The solution begins as this NaN, and no computed number is stored with its bits. */
static const long long HLM_UNSOLVED = -1;

/* The block's next task. All threads call it, and it is a barrier. */
static __device__ __forceinline__ int32_t hlm_draw_ticket(int32_t *tickets, int32_t *drawn) {
    if (threadIdx.x == 0) *drawn = atomicAdd(tickets, 1);
    __syncthreads();
    return *drawn;
}

#endif
