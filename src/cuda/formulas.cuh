/* The factors that are defined by formulas. A compiled kernel leaves their residuals and Jacobians
 * in packs, and the kernels here weigh those. */
#ifndef HLM_CUDA_FORMULAS_CUH
#define HLM_CUDA_FORMULAS_CUH

#include "cuda/compiler.cuh"
#include "cuda/sums.cuh"

struct hlm_weighing {
    const double *results, *information;
    hlm_batch_losses losses;
    int32_t count, steps;
};

/* One batch. The arrays are on the device. A callback has no kernels here, and fills the packs
 * before they are weighed. */
struct hlm_device_formula {
    hlm_compiled compiled;
    hlm_slab slab;
    hlm_factor_run run;
    hlm_weighing weighing;
};

cudaError_t hlm_load_formula_kernels();

/* Only the first call with a formula, on a device, takes time. */
hlm_status hlm_compile_once(const hlm_program *program, int32_t device, hlm_compiled *compiled,
                            hlm_error *error);

/* `formula` starts zeroed, and its slab must be released. */
hlm_status hlm_formula_create(const hlm_problem *problem, const hlm_batch *batch,
                              hlm_stream *stream, hlm_arena *scratch, hlm_device_formula *formula);

/* These take the state, and the problem's table of losses or NULL. */
void hlm_queue_formula_chi2(hlm_stream *stream, const hlm_device_formula *formula,
                            const double *state, const hlm_loss *losses, hlm_sums *partial);
void hlm_queue_formula_terms(hlm_stream *stream, const hlm_device_formula *formula,
                             const double *state, const hlm_loss *losses, hlm_real *terms);

#endif
