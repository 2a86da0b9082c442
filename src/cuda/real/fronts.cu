/* The factorization. A task gathers its tile from the matrix and from the children's updates,
 * subtracts the products of the front's earlier columns, and stores a tile of the factor or of the
 * front's own update. Each sum has one owner and one order. */
#include "cuda/signals.cuh"
#include "cuda/tile.cuh"

namespace {

enum { BLOCKS_PER_MULTIPROCESSOR = 4, LINKS_AT_ONCE = HLM_WARP };

/* A child whose update reaches into the tile. */
struct source {
    const hlm_real *update;
    const int32_t *counter;
    hlm_overlap rows, columns;
    int32_t stride;
    int32_t awaited; /* what the counter has to reach, or 0 if it has */
};

struct shared_memory {
    hlm_shared_tile a, b;
    source sources[LINKS_AT_ONCE];
    hlm_real roots[HLM_TILE];
    int32_t ticket, source_count, ready;
};

struct task {
    hlm_front front;
    int32_t row, column; /* in tiles */
    int32_t pivot_tiles;
    hlm_real *panel, *update;
    int32_t *counters;
};

/* Where a row or column of tiles begins in the front, and how many it has. */
HLM_DEVICE int32_t tile_start(const task &t, int32_t index) {
    return index < t.pivot_tiles ? index * HLM_TILE
                                 : t.front.width + (index - t.pivot_tiles) * HLM_TILE;
}

HLM_DEVICE int32_t tile_size(const task &t, int32_t index) {
    const int32_t end = t.front.width + (index < t.pivot_tiles ? 0 : t.front.rest);
    return HLM_MIN(HLM_TILE, end - tile_start(t, index));
}

HLM_DEVICE hlm_tile_view factor_tile(const task &t, int32_t row, int32_t column) {
    const int32_t stride = t.front.width + t.front.rest;
    return {t.panel + (int64_t)column * HLM_TILE * stride + tile_start(t, row), stride,
            tile_size(t, row), tile_size(t, column)};
}

HLM_DEVICE hlm_tile_view update_tile(const task &t) {
    const int64_t row = t.row - t.pivot_tiles, column = t.column - t.pivot_tiles;
    return {t.update + (column * t.front.rest + row) * HLM_TILE, t.front.rest, tile_size(t, t.row),
            tile_size(t, t.column)};
}

/* How many tiles of the factor are done in a row of tiles. They finish from left to right. */
HLM_DEVICE int32_t *progress(const task &t, int32_t row) {
    return t.counters + (1 + row) * HLM_COUNTER_SPACING;
}

/* The first warp looks at a child each, and lists those that reach into the tile. */
HLM_DEVICE void list_sources(const hlm_cuda_cholesky &cholesky, const task &t, int32_t first,
                             shared_memory &shared) {
    const int lane = hlm_lane_number();
    source found = {};
    if (first + lane < t.front.link_count) {
        const hlm_link link = cholesky.links[t.front.first_link + first + lane];
        found = {cholesky.workspace + link.update,
                 cholesky.counters + (int64_t)link.counter * HLM_COUNTER_SPACING,
                 cholesky.overlaps[link.first_overlap + t.row],
                 cholesky.overlaps[link.first_overlap + t.column],
                 link.rest,
                 HLM_TRIANGLE(hlm_tiles_in(link.rest))};
        if (hlm_load_acquire(found.counter) >= found.awaited) found.awaited = 0;
    }
    const bool reaches = found.rows.mask && found.columns.mask;
    const unsigned reaching = __ballot_sync(HLM_ALL_LANES, reaches);
    if (reaches) shared.sources[__popc(reaching & ((1U << lane) - 1))] = found;
    if (lane == 0) shared.source_count = __popc(reaching);
}

HLM_DEVICE hlm_fragment fetch_source(const source &child) {
    hlm_fragment part;
    hlm_for_each(part, [&](hlm_real &entry, int r, int c) {
        const int32_t row = hlm_child_index(child.rows, r),
                      column = hlm_child_index(child.columns, c);
        entry = column != HLM_NONE && row >= column
                    ? __ldcg(child.update + (int64_t)column * child.stride + row)
                    : 0;
    });
    return part;
}

HLM_DEVICE void add_fragment(const hlm_fragment &part, hlm_fragment &sum) {
    HLM_UNROLL
    for (int i = 0; i < 8; i++) sum.at[i / 4][i % 4] += part.at[i / 4][i % 4];
}

/* Each child is added only after the next has been asked for, so that their reads overlap. */
HLM_DEVICE void add_children(const hlm_cuda_cholesky &cholesky, const task &t,
                             shared_memory &shared, hlm_fragment &sum) {
    hlm_fragment pending = {};
    for (int32_t first = 0; first < t.front.link_count; first += LINKS_AT_ONCE) {
        if (first > 0) __syncthreads();
        if (hlm_warp_number() == 0) list_sources(cholesky, t, first, shared);
        __syncthreads();
        for (int32_t s = 0; s < shared.source_count; s++) {
            const source child = shared.sources[s];
            if (child.awaited) {
                if (threadIdx.x == 0) hlm_await_count(child.counter, child.awaited);
                __syncthreads();
            }
            const hlm_fragment part = fetch_source(child);
            add_fragment(pending, sum);
            pending = part;
        }
    }
    add_fragment(pending, sum);
}

HLM_DEVICE void subtract_products(const task &t, shared_memory &shared, hlm_fragment &sum) {
    const int32_t count = HLM_MIN(t.column, t.pivot_tiles);
    for (int32_t k = 0; k < count;) {
        if (hlm_warp_number() == 0) {
            const int32_t seen =
                hlm_await_count(progress(t, threadIdx.x % 2 ? t.row : t.column), k + 1);
            const int32_t other = __shfl_xor_sync(HLM_ALL_LANES, seen, 1);
            if (threadIdx.x == 0) shared.ready = HLM_MIN(count, HLM_MIN(seen, other));
        }
        __syncthreads();
        const int32_t ready = shared.ready;
        hlm_slice left = hlm_fetch_slice(factor_tile(t, t.row, k));
        hlm_slice right = t.row == t.column ? left : hlm_fetch_slice(factor_tile(t, t.column, k));
        for (; k < ready; k++) {
            hlm_share_slice(left, -1, shared.a);
            hlm_share_slice(right, 1, shared.b);
            __syncthreads();
            if (k + 1 < ready) {
                left = hlm_fetch_slice(factor_tile(t, t.row, k + 1));
                right = hlm_fetch_slice(factor_tile(t, t.column, k + 1));
            }
            hlm_multiply_add(shared.a, shared.b, tile_size(t, k), sum);
            if (k + 1 < ready) __syncthreads();
        }
    }
    __syncthreads();
}

HLM_DEVICE void store_fragment(hlm_fragment &sum, hlm_tile_view tile) {
    hlm_for_each(sum, [&](hlm_real &entry, int r, int c) {
        if (r < tile.rows && c < tile.columns) tile.corner[c * tile.stride + r] = entry;
    });
}

HLM_DEVICE void finish_diagonal(const hlm_cuda_cholesky &cholesky, const task &t,
                                shared_memory &shared, hlm_fragment &sum) {
    const hlm_tile_view tile = factor_tile(t, t.row, t.column);
    const int lane = hlm_lane_number();
    const int32_t number = t.front.column + t.column * HLM_TILE + lane;
    const hlm_real least = lane < tile.columns ? cholesky.floors[number] : 0;
    hlm_for_each(sum, [&](hlm_real &entry, int r, int c) {
        shared.a[c][r] = r < tile.rows && c <= r ? entry : (hlm_real)(r == c);
    });
    __syncthreads();
    if (hlm_warp_number() == 0) {
        hlm_eliminate_tile(shared.a, tile.columns);
        const hlm_real pivot = shared.a[lane][lane];
        shared.roots[lane] = rsqrt(pivot);
        if (lane < tile.columns && !(pivot > least && pivot < (hlm_real)INFINITY))
            atomicMax(cholesky.failure, cholesky.order - number);
    }
    __syncthreads();
    HLM_UNROLL
    for (int i = 0; i < HLM_PER_WARP; i++) {
        const int c = hlm_slice_column(i);
        const hlm_real entry = c < lane ? shared.a[lane][c] : (hlm_real)(c == lane);
        if (lane < tile.rows && c < tile.columns)
            tile.corner[c * tile.stride + lane] = entry * shared.roots[lane];
    }
}

HLM_DEVICE void finish_below_diagonal(const task &t, shared_memory &shared, hlm_fragment &sum) {
    hlm_for_each(sum, [&](hlm_real &entry, int r, int c) { shared.a[c][r] = entry; });
    if (threadIdx.x == 0) hlm_await_count(progress(t, t.column), t.column + 1);
    __syncthreads();
    hlm_share_slice(hlm_fetch_slice(factor_tile(t, t.column, t.column)), 1, shared.b);
    __syncthreads();
    hlm_fragment solved = {};
    hlm_multiply_add(shared.a, shared.b, tile_size(t, t.column), solved);
    store_fragment(solved, factor_tile(t, t.row, t.column));
}

HLM_DEVICE void run_task(const hlm_cuda_cholesky &cholesky, hlm_tile tile, shared_memory &shared) {
    const hlm_front front = cholesky.fronts[tile.front];
    const task t = {front,
                    tile.row,
                    tile.column,
                    hlm_tiles_in(front.width),
                    cholesky.factor + front.panel,
                    cholesky.workspace + front.update,
                    cholesky.counters + (int64_t)front.counters * HLM_COUNTER_SPACING};
    const bool in_factor = t.column < t.pivot_tiles;
    hlm_fragment sum = {};
    if (in_factor) {
        const hlm_tile_view own = factor_tile(t, t.row, t.column);
        hlm_for_each(sum,
                     [&](hlm_real &entry, int r, int c) { entry = hlm_tile_entry(own, r, c); });
    }
    add_children(cholesky, t, shared, sum);
    subtract_products(t, shared, sum);
    if (!in_factor)
        store_fragment(sum, update_tile(t));
    else if (t.row == t.column)
        finish_diagonal(cholesky, t, shared, sum);
    else
        finish_below_diagonal(t, shared, sum);
    hlm_publish_count(in_factor ? progress(t, t.row) : t.counters);
}

__global__ void __launch_bounds__(HLM_TILE_THREADS, BLOCKS_PER_MULTIPROCESSOR)
    front_kernel(hlm_cuda_cholesky cholesky) {
    HLM_SHARED(shared_memory, shared);
    for (;;) {
        const int32_t ticket = hlm_draw_ticket(&cholesky.tickets[0], &shared.ticket);
        if (ticket >= cholesky.task_count) return;
        run_task(cholesky, cholesky.tasks[ticket], shared);
    }
}

} // namespace

inline namespace HLM_REAL_NAMES {

cudaError_t hlm_load_front_kernel() {
    return hlm_load_kernel(front_kernel);
}

void hlm_queue_fronts(hlm_stream *stream, const hlm_cuda_cholesky &cholesky) {
    const int32_t resident = stream->multiprocessors * BLOCKS_PER_MULTIPROCESSOR;
    hlm_launch(front_kernel, HLM_MIN(cholesky.task_count, resident), HLM_TILE_THREADS,
               stream->handle, cholesky);
}

} // namespace HLM_REAL_NAMES
