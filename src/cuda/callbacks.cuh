/* The factors that the caller evaluates on the GPU. Their results go into a formula's packs, and
 * are weighed from there. */
#ifndef HLM_CUDA_CALLBACKS_CUH
#define HLM_CUDA_CALLBACKS_CUH

#include "cuda/formulas.cuh"

/* One batch, which the callback gets as a single run. */
struct hlm_device_callback {
    hlm_slab slab;
    int32_t batch;                /* index in the problem */
    double **values, **jacobians; /* on the host: per variable, an array on the device */
    double *residuals;
    double *behind, *ahead; /* the residuals on both sides of a difference */
};

cudaError_t hlm_load_callback_kernels();

/* `callback` starts zeroed, and its slab must be released. */
hlm_status hlm_device_callback_create(int32_t index, hlm_stream *stream, hlm_arena *arena,
                                      hlm_device_callback *callback);

/* Queues what fills the formula's results. Nothing waits, unless the callback does. */
hlm_status hlm_queue_callback(hlm_stream *stream, const hlm_device_callback *callback,
                              const hlm_device_formula *formula, const double *state,
                              bool with_jacobians);

/* Fails, naming it, if any factor's chi2 was not finite in an evaluation without Jacobians. */
hlm_status hlm_check_callback_results(hlm_stream *stream, const hlm_device_callback *callback,
                                      const hlm_device_formula *formula);

#endif
