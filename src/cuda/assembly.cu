/* Adds the factors' terms to the normal equations, by the map of plan/gather.h. */
#include "cuda/kernels.cuh"

namespace {

enum { THREADS_PER_BLOCK_OF_H = 16 };

/* With HLM_RESIDUAL_COLUMN for `c`, of the right-hand side. */
HLM_DEVICE int64_t place_of(hlm_term_source source, int32_t r, int32_t c) {
    const int32_t column = c == HLM_RESIDUAL_COLUMN ? c : (int32_t)source.column + c;
    return (int64_t)source.terms + hlm_term_index((int32_t)source.row + r, column);
}

HLM_DEVICE hlm_real gather(const hlm_term_source *sources, int32_t first, int32_t end,
                           const hlm_real *terms, int32_t r, int32_t c) {
    hlm_real sum = 0;
    for (int32_t s = first; s < end; s++) sum += terms[place_of(sources[s], r, c)];
    return sum;
}

__global__ void __launch_bounds__(HLM_SUM_THREADS)
    piece_kernel(hlm_device_layout layout, hlm_real *terms) {
    const int64_t index = hlm_thread_number() / HLM_WARP;
    if (index >= layout.piece_count) return;
    const hlm_gather_piece piece = layout.pieces[index];
    const hlm_gather_block block = layout.blocks[piece.block];
    const bool diagonal = block.row == block.column;
    const int32_t rows = layout.unknowns[block.row].size,
                  columns = layout.unknowns[block.column].size;
    for (int32_t entry = hlm_lane_number(); entry < rows * (columns + diagonal);
         entry += HLM_WARP) {
        const int32_t r = entry % rows,
                      c = entry / rows < columns ? entry / rows : HLM_RESIDUAL_COLUMN;
        if (diagonal && c > r) continue;
        terms[place_of(piece.sum, r, c)] =
            gather(layout.sources, piece.first_source, piece.end_source, terms, r, c);
    }
}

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
        const hlm_real sum = gather(layout.sources, block.first_source, end, terms, r,
                                    c < columns ? c : HLM_RESIDUAL_COLUMN);
        if (c == columns && hlm_is_held(system.held, unknown, r)) continue; /* hlm_set_scale's */
        *(c < columns ? &system.matrix[block.value + entry] : &system.rhs[unknown.row + r]) = sum;
        if (diagonal && r == c) hlm_set_scale(unknown, r, system);
    }
}

} // namespace

cudaError_t hlm_load_assembly_kernels() {
    const cudaError_t result = hlm_load_kernel(piece_kernel);
    return result ? result : hlm_load_kernel(assembly_kernel);
}

void hlm_queue_assembly(hlm_stream *stream, hlm_device_layout layout, hlm_real *terms,
                        hlm_normal_system system) {
    hlm_launch(piece_kernel, hlm_blocks_for((int64_t)layout.piece_count * HLM_WARP),
               HLM_SUM_THREADS, stream->handle, layout, terms);
    hlm_launch(assembly_kernel,
               hlm_blocks_for((int64_t)layout.block_count * THREADS_PER_BLOCK_OF_H),
               HLM_SUM_THREADS, stream->handle, layout, terms, system);
}
