/* Takes a step, and gathers the scalars that the minimizer judges it by. */
#include "cuda/kernels.cuh"

namespace {

__global__ void __launch_bounds__(HLM_SUM_THREADS)
    step_kernel(hlm_device_layout layout, hlm_normal_system system, hlm_mix mix,
                const double *state, double *trial, hlm_sums *partial) {
    const int64_t index = hlm_thread_number();
    hlm_sums own = {};
    if (index < layout.unknown_count)
        hlm_take_step(layout.unknowns[index], system, mix, state, trial, own.at);
    hlm_block_sum(own, HLM_SUM_COUNT, partial + blockIdx.x);
}

__global__ void __launch_bounds__(HLM_SUM_THREADS)
    descent_kernel(hlm_device_layout layout, hlm_normal_system system, hlm_sums *partial) {
    const int64_t index = hlm_thread_number();
    hlm_sums own = {};
    if (index < layout.block_count) {
        const hlm_gather_block block = layout.blocks[index];
        hlm_add_descent_sums(layout.unknowns[block.row], layout.unknowns[block.column], block.value,
                             system, own.at);
    }
    hlm_block_sum(own, HLM_DESCENT_SUM_COUNT, partial + blockIdx.x);
}

__global__ void __launch_bounds__(HLM_SUM_THREADS)
    total_kernel(const hlm_sums *partial, int64_t rows, hlm_sums *total) {
    hlm_sums own = {};
    for (int64_t row = threadIdx.x; row < rows; row += HLM_SUM_THREADS)
        for (int s = 0; s < HLM_SUM_COUNT; s++) own.at[s] += partial[row].at[s];
    hlm_block_sum(own, HLM_SUM_COUNT, total);
}

} // namespace

cudaError_t hlm_load_step_kernels() {
    if (const cudaError_t result = hlm_load_kernel(step_kernel)) return result;
    if (const cudaError_t result = hlm_load_kernel(descent_kernel)) return result;
    return hlm_load_kernel(total_kernel);
}

void hlm_queue_step(hlm_stream *stream, hlm_device_layout layout, hlm_normal_system system,
                    hlm_mix mix, const double *state, double *trial, hlm_sums *partial) {
    hlm_launch(step_kernel, hlm_blocks_for(layout.unknown_count), HLM_SUM_THREADS, stream->handle,
               layout, system, mix, state, trial, partial);
}

void hlm_queue_descent(hlm_stream *stream, hlm_device_layout layout, hlm_normal_system system,
                       hlm_sums *partial) {
    hlm_launch(descent_kernel, hlm_blocks_for(layout.block_count), HLM_SUM_THREADS, stream->handle,
               layout, system, partial);
}

void hlm_queue_total(hlm_stream *stream, const hlm_sums *partial, int64_t rows, hlm_sums *total) {
    hlm_launch(total_kernel, 1, HLM_SUM_THREADS, stream->handle, partial, rows, total);
}
