/* The back-substitution. A task solves for one tile of a front's columns, and watches the unknowns
 * that it needs until they are solved. */
#include "cuda/tile.cuh"

namespace {

enum { BLOCKS_PER_MULTIPROCESSOR = 4 };

struct shared_memory {
    hlm_real products[HLM_TILE][HLM_TILE + 1];
    hlm_real reduced[HLM_TILE];
    int32_t ticket;
};

/* Rows from `first` of the task's columns, and the unknown of this lane's row. */
struct band {
    hlm_slice entries;
    const hlm_real *unknown; /* null for the right-hand side, and for no row */
};

HLM_DEVICE band fetch_band(const hlm_cuda_cholesky &cholesky, const hlm_front &front,
                           hlm_tile_view columns, int32_t first, int32_t end) {
    const int32_t row = first + hlm_lane_number();
    band rows = {
        hlm_fetch_slice({columns.corner + first, columns.stride, end - first, columns.columns}),
        nullptr};
    if (row < end && row < columns.stride - 1)
        rows.unknown = cholesky.solution +
                       (row < front.width ? front.column + row
                                          : cholesky.rows[front.first_row + row - front.width]);
    return rows;
}

/* Adds up each of a warp's columns over its lanes. Lane l gets the sum of column l / 4. */
HLM_DEVICE hlm_real sum_over_lanes(const hlm_slice &slice, shared_memory &shared) {
    const int lane = hlm_lane_number();
    HLM_UNROLL
    for (int i = 0; i < HLM_PER_WARP; i++) shared.products[hlm_slice_column(i)][lane] = slice.at[i];
    __syncwarp();
    const hlm_real *p = &shared.products[hlm_slice_column(lane / 4)][lane % 4 * 8];
    hlm_real sum = ((p[0] + p[1]) + (p[2] + p[3])) + ((p[4] + p[5]) + (p[6] + p[7]));
    sum += __shfl_xor_sync(HLM_ALL_LANES, sum, 1);
    return sum + __shfl_xor_sync(HLM_ALL_LANES, sum, 2);
}

HLM_DEVICE void run_task(const hlm_cuda_cholesky &cholesky, hlm_tile tile, shared_memory &shared,
                         double *x) {
    const hlm_front front = cholesky.fronts[tile.front];
    const int32_t stride = front.width + front.rest, start = tile.column * HLM_TILE;
    const int32_t width = HLM_MIN(HLM_TILE, front.width - start), below = start + width;
    const hlm_tile_view columns = {cholesky.factor + front.panel + (int64_t)start * stride, stride,
                                   stride, width};
    const int own_column = hlm_slice_column(hlm_lane_number() / 4);
    const bool writes = hlm_lane_number() % 4 == 0 && own_column < width;
    const int32_t origin = writes ? cholesky.origin[front.column + start + own_column] : 0;
    hlm_slice inverse = hlm_fetch_slice({columns.corner + start, stride, width, width});

    /* From the last rows up, since that is the order in which their unknowns are found. */
    hlm_slice sums = {};
    int32_t first = below + (stride - below - 1) / HLM_TILE * HLM_TILE;
    band next = fetch_band(cholesky, front, columns, first, stride);
    for (; first >= below; first -= HLM_TILE) {
        const band rows = next;
        if (first > below) next = fetch_band(cholesky, front, columns, first - HLM_TILE, first);
        /* The right-hand side is a row like the others, whose unknown is -1. */
        const hlm_real unknown = rows.unknown ? hlm_await_number(rows.unknown) : -1;
        HLM_UNROLL
        for (int i = 0; i < HLM_PER_WARP; i++) sums.at[i] -= rows.entries.at[i] * unknown;
    }
    const hlm_real reduced = sum_over_lanes(sums, shared);
    if (hlm_lane_number() % 4 == 0) shared.reduced[own_column] = reduced;
    __syncthreads();

    HLM_UNROLL
    for (int i = 0; i < HLM_PER_WARP; i++) inverse.at[i] *= shared.reduced[hlm_lane_number()];
    const hlm_real solved = sum_over_lanes(inverse, shared);
    if (!writes) return;
    hlm_publish_number(cholesky.solution + front.column + start + own_column, solved);
    x[origin] = (double)solved;
}

__global__ void __launch_bounds__(HLM_TILE_THREADS, BLOCKS_PER_MULTIPROCESSOR)
    substitution_kernel(hlm_cuda_cholesky cholesky, double *x) {
    HLM_SHARED(shared_memory, shared);
    for (;;) {
        const int32_t ticket = hlm_draw_ticket(&cholesky.tickets[1], &shared.ticket);
        if (ticket >= cholesky.diagonal_count) return;
        run_task(cholesky, cholesky.diagonals[ticket], shared, x);
    }
}

} // namespace

inline namespace HLM_REAL_NAMES {

cudaError_t hlm_load_substitution_kernel() {
    return hlm_load_kernel(substitution_kernel);
}

void hlm_queue_substitution(hlm_stream *stream, const hlm_cuda_cholesky &cholesky, double *x) {
    const int32_t resident = stream->multiprocessors * BLOCKS_PER_MULTIPROCESSOR;
    hlm_launch(substitution_kernel, HLM_MIN(cholesky.diagonal_count, resident), HLM_TILE_THREADS,
               stream->handle, cholesky, x);
}

} // namespace HLM_REAL_NAMES
