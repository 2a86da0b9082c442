#include "cuda/cholesky.cuh"

namespace {

enum { THREADS_PER_ENTRY = 16 };

/* Puts the matrix, its damping and the right-hand side into the zeroed factor. */
__global__ void __launch_bounds__(HLM_TILE_THREADS)
    load_kernel(hlm_cuda_cholesky cholesky, hlm_normal_system system, double damping) {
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
        double value = system.matrix[entry.value + (entry.transposed ? r * columns + c : i)];
        if (entry.row + r == entry.column + c) {
            const int32_t number = front.column + entry.column + c;
            const int32_t origin = cholesky.origin[number];
            if (damping != 0) value += damping * system.scale[origin];
            if (system.rhs) column[stride - 1] = (hlm_real)system.rhs[origin];
            cholesky.floors[number] = value > 0 ? (hlm_real)(cholesky.singular_below * value) : 0;
            cholesky.solution[number] = hlm_unsolved();
        }
        column[entry.row + r] = (hlm_real)value;
    }
}

} // namespace

inline namespace HLM_REAL_NAMES {

cudaError_t hlm_load_cholesky_kernels() {
    if (const cudaError_t result = hlm_load_kernel(load_kernel)) return result;
    if (const cudaError_t result = hlm_load_front_kernel()) return result;
    return hlm_load_substitution_kernel();
}

void hlm_cuda_cholesky_request(const hlm_analysis *analysis, bool goes_forward,
                               hlm_request *request, hlm_cuda_cholesky *cholesky) {
    const hlm_supernodes *supernodes = &analysis->supernodes;
    const hlm_tiles *tiles = &analysis->tiles;
    const int64_t order = cholesky->order = supernodes->order;
    cholesky->entry_count = supernodes->entry_count;
    cholesky->task_count = tiles->task_count;
    cholesky->diagonal_count = tiles->diagonal_count;
    cholesky->forward_count = goes_forward ? tiles->forward_count : 0;
    cholesky->row_count = tiles->row_count;
    HLM_REQUEST_COPY(request, cholesky->fronts, supernodes->count, tiles->fronts);
    HLM_REQUEST_COPY(request, cholesky->links, tiles->link_count, tiles->links);
    HLM_REQUEST_COPY(request, cholesky->overlaps, tiles->overlap_count, tiles->overlaps);
    HLM_REQUEST_COPY(request, cholesky->tasks, tiles->task_count, tiles->tasks);
    HLM_REQUEST_COPY(request, cholesky->diagonals, tiles->diagonal_count, tiles->diagonals);
    HLM_REQUEST_COPY(request, cholesky->forwards, cholesky->forward_count, tiles->forwards);
    HLM_REQUEST_COPY(request, cholesky->entries, supernodes->entry_count, supernodes->entries);
    HLM_REQUEST_COPY(request, cholesky->rows, tiles->row_count, tiles->rows);
    HLM_REQUEST_COPY(request, cholesky->origin, order, supernodes->origin);
    HLM_REQUEST(request, cholesky->workspace, tiles->workspace_size);
    HLM_REQUEST(request, cholesky->floors, order);
    HLM_REQUEST(request, cholesky->solution, goes_forward ? 2 * order + tiles->row_count : order);
    const int64_t counters = HLM_ROUND_UP((tiles->counter_count + 1LL) * HLM_COUNTER_SPACING, 64);
    cholesky->counter_bytes = counters * sizeof(int32_t);
    cholesky->zeroed_bytes = cholesky->counter_bytes + tiles->factor_size * sizeof(hlm_real);
    HLM_REQUEST(request, cholesky->tickets, (int64_t)(cholesky->zeroed_bytes / sizeof(int32_t)));
}

void hlm_cuda_cholesky_place(hlm_cuda_cholesky *cholesky) {
    cholesky->counters = cholesky->tickets + HLM_COUNTER_SPACING;
    cholesky->factor = (hlm_real *)((char *)cholesky->tickets + cholesky->counter_bytes);
}

void hlm_queue_factor(hlm_stream *stream, const hlm_cuda_cholesky &cholesky,
                      hlm_normal_system system, double damping) {
    hlm_stream_note(stream,
                    cudaMemsetAsync(cholesky.tickets, 0, cholesky.zeroed_bytes, stream->handle));
    const int64_t threads = (int64_t)cholesky.entry_count * THREADS_PER_ENTRY;
    hlm_launch(load_kernel, HLM_CEIL_DIV(threads, HLM_TILE_THREADS), HLM_TILE_THREADS,
               stream->handle, cholesky, system, damping);
    hlm_queue_fronts(stream, cholesky);
}

void hlm_queue_solve(hlm_stream *stream, const hlm_cuda_cholesky &cholesky,
                     hlm_normal_system system, double damping) {
    hlm_stream_enter(stream, HLM_STAGE_FACTOR);
    hlm_queue_factor(stream, cholesky, system, damping);
    hlm_stream_enter(stream, HLM_STAGE_SUBSTITUTE);
    hlm_queue_substitution(stream, cholesky, system.newton);
}

} // namespace HLM_REAL_NAMES
