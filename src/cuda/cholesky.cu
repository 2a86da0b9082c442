#include "cuda/cholesky.cuh"

namespace {

enum { THREADS_PER_ENTRY = 16 };

/* Puts the matrix, its damping and the right-hand side into the zeroed factor. */
__global__ void __launch_bounds__(HLM_SUM_THREADS)
    load_kernel(hlm_cuda_cholesky cholesky, hlm_normal_system system, hlm_real damping) {
    const int64_t index = hlm_thread_number() / THREADS_PER_ENTRY;
    if (hlm_thread_number() == 0) *cholesky.failure = 0;
    if (index >= cholesky.entry_count) return;
    const hlm_entry entry = cholesky.entries[index];
    const hlm_front front = cholesky.fronts[entry.supernode];
    const int32_t rows = entry.rows, columns = entry.columns;
    const int64_t stride = front.width + front.rest;

    for (int32_t i = (int32_t)threadIdx.x % THREADS_PER_ENTRY; i < rows * columns;
         i += THREADS_PER_ENTRY) {
        const int32_t r = i % rows, c = i / rows;
        hlm_real *column = cholesky.factor + front.panel + (entry.column + c) * stride;
        hlm_real value = system.matrix[entry.value + (entry.transposed ? r * columns + c : i)];
        if (entry.row + r == entry.column + c) {
            const int32_t number = front.column + entry.column + c;
            const int32_t origin = cholesky.origin[number];
            if (damping != 0) value += damping * system.scale[origin];
            column[stride - 1] = system.rhs[origin];
            cholesky.solution[number] = __longlong_as_double(HLM_UNSOLVED);
        }
        column[entry.row + r] = value;
    }
}

} // namespace

cudaError_t hlm_load_cholesky_kernels() {
    if (const cudaError_t result = hlm_load_kernel(load_kernel)) return result;
    if (const cudaError_t result = hlm_load_front_kernel()) return result;
    return hlm_load_substitution_kernel();
}

hlm_status hlm_cuda_cholesky_create(const hlm_analysis *analysis, int32_t *failure,
                                    hlm_stream *stream, hlm_slab *slab,
                                    hlm_cuda_cholesky *cholesky) {
    const hlm_supernodes *supernodes = &analysis->supernodes;
    const hlm_tiles *tiles = &analysis->tiles;
    cholesky->order = supernodes->order;
    cholesky->entry_count = supernodes->entry_count;
    cholesky->task_count = tiles->task_count;
    cholesky->diagonal_count = tiles->diagonal_count;
    cholesky->failure = failure;
    hlm_slab_request(slab, &cholesky->fronts, supernodes->count, tiles->fronts);
    hlm_slab_request(slab, &cholesky->links, tiles->link_count, tiles->links);
    hlm_slab_request(slab, &cholesky->overlaps, tiles->overlap_count, tiles->overlaps);
    hlm_slab_request(slab, &cholesky->tasks, tiles->task_count, tiles->tasks);
    hlm_slab_request(slab, &cholesky->diagonals, tiles->diagonal_count, tiles->diagonals);
    hlm_slab_request(slab, &cholesky->entries, supernodes->entry_count, supernodes->entries);
    hlm_slab_request(slab, &cholesky->rows, tiles->row_count, tiles->rows);
    hlm_slab_request(slab, &cholesky->origin, supernodes->order, supernodes->origin);
    hlm_slab_request(slab, &cholesky->workspace, tiles->workspace_size);
    hlm_slab_request(slab, &cholesky->solution, supernodes->order);
    const int64_t counters = HLM_ROUND_UP((tiles->counter_count + 1LL) * HLM_COUNTER_SPACING, 64);
    cholesky->zeroed_bytes = counters * sizeof(int32_t) + tiles->factor_size * sizeof(hlm_real);
    hlm_slab_request_bytes(slab, &cholesky->tickets, cholesky->zeroed_bytes, nullptr);
    HLM_TRY(hlm_slab_allocate(slab, stream));
    cholesky->counters = cholesky->tickets + HLM_COUNTER_SPACING;
    cholesky->factor = (hlm_real *)(cholesky->tickets + counters);
    return HLM_OK;
}

void hlm_queue_solve(hlm_stream *stream, const hlm_cuda_cholesky &cholesky,
                     hlm_normal_system system, hlm_real damping) {
    hlm_stream_enter(stream, HLM_STAGE_FACTOR);
    hlm_stream_note(stream,
                    cudaMemsetAsync(cholesky.tickets, 0, cholesky.zeroed_bytes, stream->handle));
    hlm_launch(load_kernel, hlm_blocks_for((int64_t)cholesky.entry_count * THREADS_PER_ENTRY),
               HLM_SUM_THREADS, stream->handle, cholesky, system, damping);
    hlm_queue_fronts(stream, cholesky);
    hlm_stream_enter(stream, HLM_STAGE_SUBSTITUTE);
    hlm_queue_substitution(stream, cholesky, system.newton);
}
