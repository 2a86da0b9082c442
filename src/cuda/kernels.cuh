/* The kernels around the linear solver. Each function only queues its work. Those that sum write
 * one row of `partial` per hlm_blocks_for their count. */
#ifndef HLM_CUDA_KERNELS_CUH
#define HLM_CUDA_KERNELS_CUH

#include "cuda/sums.cuh"

/* factors.cu */
cudaError_t hlm_load_factor_kernels();
void hlm_queue_chi2(hlm_stream *stream, hlm_factor_type type, hlm_batch_view view, int32_t count,
                    hlm_sums *partial);
void hlm_queue_terms(hlm_stream *stream, hlm_factor_type type, hlm_batch_view view, int32_t count,
                     hlm_real *terms);

/* assembly.cu */
struct hlm_device_layout {
    const hlm_unknown *unknowns;
    const hlm_gather_block *blocks;
    const hlm_term_source *sources;
    const hlm_gather_piece *pieces;
    int32_t unknown_count, block_count, piece_count;
};

cudaError_t hlm_load_assembly_kernels();
void hlm_queue_assembly(hlm_stream *stream, hlm_device_layout layout, hlm_real *terms,
                        hlm_normal_system system);

/* step.cu */
cudaError_t hlm_load_step_kernels();
void hlm_queue_step(hlm_stream *stream, hlm_device_layout layout, hlm_normal_system system,
                    hlm_mix mix, const double *state, double *trial, hlm_sums *partial);
void hlm_queue_descent(hlm_stream *stream, hlm_device_layout layout, hlm_normal_system system,
                       hlm_sums *partial);
void hlm_queue_total(hlm_stream *stream, const hlm_sums *partial, int64_t rows, hlm_sums *total);

#endif
