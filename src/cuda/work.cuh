/* What the GPU back end holds for one problem. */
#ifndef HLM_CUDA_WORK_CUH
#define HLM_CUDA_WORK_CUH

#include "cuda/callbacks.cuh"
#include "cuda/cholesky.cuh"
#include "cuda/kernels.cuh"
#include "cuda/reductions.cuh"

/* What comes back in one copy. */
struct hlm_scalars {
    hlm_sums total;
    int32_t failure;
};

struct hlm_work {
    hlm_context *context;
    int32_t device;
    hlm_stream stream;
    hlm_slab problem_slab, factor_slab, schur_slab;

    /* On the host. */
    hlm_arena arena;
    hlm_reductions reductions;
    hlm_callbacks callbacks;
    int32_t batch_count;
    hlm_device_formula **formulas;         /* per batch; NULL where it has none */
    hlm_device_callback *device_callbacks; /* each of their batches also has a formula's arrays */
    int32_t device_callback_count;
    int64_t *first_term;
    double *callback_state;
    const int32_t *origin;

    /* On the device. */
    hlm_device_layout layout;
    hlm_batch_view batches[HLM_BUILT_IN_TYPES];
    const int32_t *value_of;
    double *state, *trial;
    hlm_real *terms;
    hlm_normal_system system;
    hlm_sums *partial;
    hlm_loss *losses;
    hlm_scalars *results;
    hlm_cuda_cholesky cholesky;
};

extern const hlm_executor hlm_cuda_executor;
cudaError_t hlm_load_schur_kernels(hlm_precision precision);

/* Waits for the stream. */
hlm_status hlm_fetch_results(hlm_work *work, hlm_scalars *results);

static inline int32_t hlm_failed_row(const hlm_work *work, const hlm_scalars &results) {
    return results.failure ? work->origin[work->cholesky.order - results.failure] : HLM_NONE;
}

#endif
