/* The forward substitution by itself. A task makes one tile of a front's right-hand side, as the
 * factorization would have, and hands it on to the next tiles or to the parent. */
#include "cuda/tile.cuh"

namespace {

enum { BLOCKS_PER_MULTIPROCESSOR = 4 };

struct shared_memory {
    hlm_real parts[HLM_TILE_WARPS][HLM_TILE];
    int32_t ticket;
};

/* Every thread gets the sum for its lane. */
HLM_DEVICE hlm_real sum_over_warps(hlm_real own, shared_memory &shared) {
    const int lane = hlm_lane_number();
    __syncthreads();
    shared.parts[hlm_warp_number()][lane] = own;
    __syncthreads();
    return (shared.parts[0][lane] + shared.parts[1][lane]) +
           (shared.parts[2][lane] + shared.parts[3][lane]);
}

/* Each warp takes every fourth child. */
HLM_DEVICE hlm_real add_children(const hlm_cuda_cholesky &cholesky, const hlm_front &front,
                                 int32_t tile) {
    const hlm_real *updates = cholesky.solution + 2 * (int64_t)cholesky.order;
    hlm_real sum = 0;
    for (int32_t l = hlm_warp_number(); l < front.link_count; l += HLM_TILE_WARPS) {
        const hlm_link link = cholesky.links[front.first_link + l];
        const int32_t row =
            hlm_child_index(cholesky.overlaps[link.first_overlap + tile], hlm_lane_number());
        if (row != HLM_NONE && row < link.rest - 1)
            sum += hlm_await_number(updates + link.first_row + row);
    }
    return sum;
}

HLM_DEVICE void run_task(const hlm_cuda_cholesky &cholesky, hlm_tile tile, const double *b,
                         shared_memory &shared) {
    const hlm_front front = cholesky.fronts[tile.front];
    const int lane = hlm_lane_number();
    const int32_t stride = front.width + front.rest, pivot_tiles = hlm_tiles_in(front.width);
    const bool is_pivot = tile.row < pivot_tiles;
    const int32_t start =
        is_pivot ? tile.row * HLM_TILE : front.width + (tile.row - pivot_tiles) * HLM_TILE;
    const int32_t rows = HLM_MIN(HLM_TILE, (is_pivot ? front.width : stride - 1) - start);
    hlm_real *panel = cholesky.factor + front.panel;
    hlm_real *solved = cholesky.solution + cholesky.order + front.column;
    const auto fetch = [&](int32_t k) {
        return hlm_fetch_slice({panel + (int64_t)k * HLM_TILE * stride + start, stride, rows,
                                HLM_MIN(HLM_TILE, front.width - k * HLM_TILE)});
    };

    hlm_slice entries = fetch(0);
    hlm_real sum = 0;
    if (is_pivot && (int32_t)threadIdx.x < rows)
        sum = (hlm_real)b[cholesky.origin[front.column + start + lane]];
    sum += add_children(cholesky, front, tile.row);
    for (int32_t k = 0; k < HLM_MIN(tile.row, pivot_tiles); k++) {
        const hlm_slice next = fetch(k + 1); /* a pivot tile's last is its own inverse */
        const int32_t column = k * HLM_TILE + hlm_slice_column(lane % HLM_PER_WARP);
        const hlm_real known = column < front.width ? hlm_await_number(solved + column) : 0;
        HLM_UNROLL
        for (int i = 0; i < HLM_PER_WARP; i++)
            sum -= entries.at[i] * __shfl_sync(HLM_ALL_LANES, known, i);
        entries = next;
    }
    sum = sum_over_warps(sum, shared);
    const bool writes = (int32_t)threadIdx.x < rows;
    if (!is_pivot) {
        hlm_real *updates = cholesky.solution + 2 * (int64_t)cholesky.order + front.first_row;
        if (writes) hlm_publish_number(updates + start - front.width + lane, sum);
        return;
    }
    hlm_real y = 0;
    HLM_UNROLL
    for (int i = 0; i < HLM_PER_WARP; i++)
        y += entries.at[i] * __shfl_sync(HLM_ALL_LANES, sum, hlm_slice_column(i));
    y = sum_over_warps(y, shared);
    if (!writes) return;
    hlm_publish_number(solved + start + lane, y);
    panel[(int64_t)(start + lane + 1) * stride - 1] = y;
}

__global__ void __launch_bounds__(HLM_TILE_THREADS, BLOCKS_PER_MULTIPROCESSOR)
    forward_kernel(hlm_cuda_cholesky cholesky, const double *b) {
    HLM_SHARED(shared_memory, shared);
    for (;;) {
        const int32_t ticket = hlm_draw_ticket(&cholesky.tickets[0], &shared.ticket);
        if (ticket >= cholesky.forward_count) return;
        run_task(cholesky, cholesky.forwards[ticket], b, shared);
    }
}

} // namespace

inline namespace HLM_REAL_NAMES {

void hlm_queue_forward(hlm_stream *stream, const hlm_cuda_cholesky &cholesky, const double *b) {
    const size_t awaited = (2 * (size_t)cholesky.order + cholesky.row_count) * sizeof(hlm_real);
    hlm_stream_note(stream, cudaMemsetAsync(cholesky.solution, 0xff, awaited, stream->handle));
    hlm_stream_note(stream,
                    cudaMemsetAsync(cholesky.tickets, 0, 2 * sizeof(int32_t), stream->handle));
    const int32_t resident = stream->multiprocessors * BLOCKS_PER_MULTIPROCESSOR;
    hlm_launch(forward_kernel, HLM_MIN(cholesky.forward_count, resident), HLM_TILE_THREADS,
               stream->handle, cholesky, b);
}

} // namespace HLM_REAL_NAMES
