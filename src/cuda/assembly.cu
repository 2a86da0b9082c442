/* Adds the factors' terms to the normal equations, by the map of plan/gather.h. */
#include "cuda/kernels.cuh"

namespace {

enum { THREADS_PER_BLOCK_OF_H = 16 };

/* A diagonal block also takes the right-hand side, as one more column. */
__global__ void __launch_bounds__(HLM_SUM_THREADS)
    assembly_kernel(hlm_device_layout layout, const hlm_real *terms, hlm_normal_system system) {
    const int64_t index = hlm_thread_number() / THREADS_PER_BLOCK_OF_H;
    if (index >= layout.block_count) return;
    const hlm_gather_block block = layout.blocks[index];
    const int32_t end = layout.blocks[index + 1].first_source;
    const hlm_unknown unknown = layout.unknowns[block.row];
    const bool diagonal = block.row == block.column;
    const int32_t rows = unknown.size, columns = layout.unknowns[block.column].size;

    for (int32_t entry = (int32_t)threadIdx.x % THREADS_PER_BLOCK_OF_H;
         entry < rows * (columns + diagonal); entry += THREADS_PER_BLOCK_OF_H) {
        const int32_t r = entry % rows, c = entry / rows;
        hlm_real sum = 0;
        for (int32_t s = block.first_source; s < end; s++) {
            const hlm_term_source source = layout.sources[s];
            const int32_t column = c < columns ? (int32_t)source.column + c : HLM_RESIDUAL_COLUMN;
            sum += terms[(int64_t)source.terms + hlm_term_index((int32_t)source.row + r, column)];
        }
        if (c == columns && hlm_is_held(system.held, unknown, r)) continue; /* hlm_set_scale's */
        *(c < columns ? &system.matrix[block.value + entry] : &system.rhs[unknown.row + r]) = sum;
        if (diagonal && r == c) hlm_set_scale(unknown, r, system);
    }
}

} // namespace

cudaError_t hlm_load_assembly_kernels() {
    return hlm_load_kernel(assembly_kernel);
}

void hlm_queue_assembly(hlm_stream *stream, hlm_device_layout layout, const hlm_real *terms,
                        hlm_normal_system system) {
    hlm_launch(assembly_kernel,
               hlm_blocks_for((int64_t)layout.block_count * THREADS_PER_BLOCK_OF_H),
               HLM_SUM_THREADS, stream->handle, layout, terms, system);
}
