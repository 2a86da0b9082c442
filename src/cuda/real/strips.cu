/* The QR factorization. A task gathers its strip, applies the reflections of earlier strips, makes
 * its own, and hands its rows on. The strip then holds V, and its spare rows M. */
#include "cuda/qr.cuh"
#include "cuda/reflections.cuh"
#include "cuda/signals.cuh"

namespace {

enum { BLOCKS_PER_MULTIPROCESSOR = 2 };

/* A row that is present. Its columns from `first` on lie at `numbers`. */
struct source {
    const hlm_real *numbers;
    hlm_overlap overlap;
    int32_t first;
};

struct shared_memory {
    union {
        source sources[HLM_TILE_THREADS];
        hlm_shared_tile tiles[2];
        hlm_reduction reduction;
    };
    int32_t ticket, counts[HLM_TILE_WARPS];
};

struct task {
    hlm_qr_front front;
    int32_t number, strip; /* of the front, and within it */
    int32_t first, end;    /* its columns, without the right-hand side */
    const int32_t *stairs;
    int32_t *taken, *places;
    hlm_strip_row *rows;
};

HLM_DEVICE int32_t *counter_of(const hlm_cuda_qr &qr, int32_t front, int which) {
    return qr.factor.counters + ((int64_t)front * HLM_QR_COUNTERS + which) * HLM_COUNTER_SPACING;
}

HLM_DEVICE hlm_strip_row *rows_of(const hlm_cuda_qr &qr, const hlm_qr_front &front, int32_t strip) {
    const int64_t work = front.work + qr.plan.strips[front.first_strip + strip].work;
    return (hlm_strip_row *)(qr.factor.workspace + work);
}

/* A strip's spare rows end where the next strip begins. */
HLM_DEVICE hlm_strip_row *mixture_of(const hlm_cuda_qr &qr, const task &t, int32_t strip) {
    return rows_of(qr, t.front, strip + 1) - HLM_TILE;
}

/* The rows that are present and begin left of a column. */
HLM_DEVICE int32_t rows_before(const task &t, int32_t column) {
    return __ldcg(t.places + t.stairs[column]);
}

/* ---- Gathering ---- */

/* A strip needs only its own columns of each child, and so runs beside the child's later strips. It
 * lies over the grandchildren, which are free once the children have gathered. */
HLM_DEVICE void await_children(const hlm_cuda_qr &qr, const task &t) {
    const int32_t first_overlap = qr.plan.strips[t.front.first_strip + t.strip].first_overlap;
    for (int32_t l = (int32_t)threadIdx.x; l < t.front.link_count; l += HLM_TILE_THREADS) {
        const hlm_qr_link link = qr.plan.links[t.front.first_link + l];
        const hlm_overlap overlap = qr.plan.overlaps[first_overlap + l];
        const hlm_qr_front &child = qr.plan.fronts[link.front];
        const int32_t needed = hlm_tiles_in(child.width + overlap.first + __popc(overlap.mask));
        hlm_await_count(counter_of(qr, link.front, HLM_QR_GATHERED), link.strip_count);
        hlm_await_count(counter_of(qr, link.front, HLM_QR_FINISHED), needed);
    }
    __syncthreads();
}

/* False if the row is absent. */
HLM_DEVICE bool find_source(const hlm_cuda_qr &qr, const task &t, const hlm_overlap *overlaps,
                            hlm_qr_row row, source &found) {
    if (row.link == HLM_NONE) return hlm_row_is_present(&qr.a, row.index);
    const hlm_qr_link link = qr.plan.links[t.front.first_link + row.link];
    const int32_t *taken = qr.taken + link.first_column, before = __ldcg(taken + row.index);
    found = {qr.factor.workspace + link.update + hlm_update_row(before - __ldcg(taken), link.rest),
             overlaps[row.link], row.index};
    return __ldcg(taken + row.index + 1) > before;
}

HLM_DEVICE void copy_sources(const source *sources, int count, hlm_strip_row *rows) {
    const int lane = hlm_lane_number();
    for (int first = 0; first < count; first += 2 * HLM_PER_WARP) {
        hlm_real entries[2 * HLM_PER_WARP];
        HLM_UNROLL
        for (int i = 0; i < 2 * HLM_PER_WARP; i++) {
            const source &from = sources[HLM_MIN(first + i, count - 1)];
            const int32_t column = hlm_child_index(from.overlap, lane);
            entries[i] = column >= from.first ? __ldcg(from.numbers + column) : 0;
        }
        HLM_UNROLL
        for (int i = 0; i < 2 * HLM_PER_WARP; i++)
            if (first + i < count) rows[first + i][lane] = entries[i];
    }
}

/* An entry that is not zero has its row present. */
HLM_DEVICE void scatter_entries(const hlm_cuda_qr &qr, const task &t, hlm_qr_strip layout) {
    enum { AT_ONCE = 4 };
    for (int32_t first = layout.first_entry + (int32_t)threadIdx.x; first < layout.end_entry;
         first += AT_ONCE * HLM_TILE_THREADS) {
        hlm_real *places[AT_ONCE], values[AT_ONCE];
        HLM_UNROLL
        for (int i = 0; i < AT_ONCE; i++) {
            const int32_t e = first + i * HLM_TILE_THREADS;
            const hlm_qr_entry entry = qr.plan.entries[e < layout.end_entry ? e : first];
            places[i] = &t.rows[__ldcg(t.places + entry.row)][entry.column];
            values[i] = (hlm_real)qr.a.values[entry.value];
        }
        HLM_UNROLL
        for (int i = 0; i < AT_ONCE; i++)
            if (values[i] != 0) *places[i] = values[i];
    }
}

/* Each thread looks at one listed row. All strips of a front find, and store, the same places. */
HLM_DEVICE void gather(const hlm_cuda_qr &qr, const task &t, const double *b,
                       shared_memory &shared) {
    const hlm_qr_strip layout = qr.plan.strips[t.front.first_strip + t.strip];
    const int32_t listed = t.stairs[t.end];
    const int lane = hlm_lane_number(), warp = hlm_warp_number();
    source *sources = shared.sources + warp * HLM_WARP;
    for (int32_t first = 0, placed = 0; first <= listed; first += HLM_TILE_THREADS) {
        const int32_t r = first + (int32_t)threadIdx.x;
        const hlm_qr_row row = qr.plan.rows[t.front.first_row + HLM_MIN(r, listed)];
        source found = {};
        const bool is_present =
            r < listed && find_source(qr, t, qr.plan.overlaps + layout.first_overlap, row, found);
        const unsigned present = __ballot_sync(HLM_ALL_LANES, is_present);
        const int ahead = __popc(present & ((1U << lane) - 1));
        if (is_present) sources[ahead] = found;
        if (lane == 0) shared.counts[warp] = __popc(present);
        __syncthreads();
        int32_t start = 0;
        for (int w = 0; w < HLM_TILE_WARPS; placed += shared.counts[w++])
            if (w == warp) start = placed;
        if (r <= listed) t.places[r] = start + ahead;
        copy_sources(sources, __popc(present), t.rows + start);
        __syncthreads();
        if (b && is_present && row.link == HLM_NONE && t.strip == t.front.strip_count - 1)
            t.rows[start + ahead][t.end - t.first] = (hlm_real)b[row.index];
    }
    scatter_entries(qr, t, layout);
}

/* ---- Reflecting ---- */

HLM_DEVICE void apply_strip(const hlm_cuda_qr &qr, const task &t, int32_t strip,
                            shared_memory &shared) {
    hlm_strip_row *v = rows_of(qr, t.front, strip), *m = mixture_of(qr, t, strip);
    const int32_t end = rows_before(t, (strip + 1) * HLM_TILE);
    if (threadIdx.x == 0) hlm_await_count(counter_of(qr, t.number, HLM_QR_REFLECTED), strip + 1);
    __syncthreads();
    const int32_t top = __ldcg(t.taken + strip * HLM_TILE);
    if (top < end)
        hlm_reflect_rows(v + top, m, t.rows + top, end - top, shared.tiles[0], shared.tiles[1]);
}

/* Returns a bit for each of the strip's columns that lives. */
HLM_DEVICE uint32_t reduce(const hlm_cuda_qr &qr, const task &t, hlm_reduction &shared) {
    const int lane = hlm_lane_number(), warp = hlm_warp_number(), count = t.end - t.first;
    const int32_t own_end = rows_before(t, HLM_MIN(t.first + lane + 1, t.end));
    __syncthreads();
    const int32_t top = __ldcg(t.taken + t.first);
    hlm_band band;
    band.rows = t.rows + top;
    band.height = __shfl_sync(HLM_ALL_LANES, own_end, HLM_WARP - 1) - top;
    band.turn = 0;
    hlm_load_band(band, 0);
    if (warp == 0) {
        shared.ends[lane] = own_end - top;
        shared.deads[lane] = t.first + lane < t.front.width ? qr.dead_pivot : qr.dead_other;
    }
    __syncthreads();
    const uint32_t lives = hlm_reduce_columns(band, count, shared);

    const int32_t own_row = __popc(lives & ((1U << lane) - 1));
    if (warp == 1 && lane < count)
        t.taken[t.first + lane + 1] = top + own_row + (int32_t)(lives >> lane & 1);
    if (t.strip == t.front.strip_count - 1) return lives;
    hlm_store_band(band);
    __syncthreads();
    for (int r = hlm_slice_column(0); r < hlm_slice_column(HLM_PER_WARP); r++)
        if (r <= own_row && r < band.height)
            band.rows[r][lane] = r == own_row ? shared.heads[lane] : 0;
    if (warp == 0)
        hlm_invert_triangle(&shared.results[0][0], HLM_TILE + 1, 1, shared.taus[lane], HLM_TILE,
                            *mixture_of(qr, t, t.strip), HLM_TILE);
    return lives;
}

/* ---- Handing on ---- */

HLM_DEVICE void store_pivot_tile(const hlm_cuda_qr &qr, const task &t, const hlm_front &factor,
                                 uint32_t lives, const hlm_reduction &shared) {
    const int lane = hlm_lane_number(), size = HLM_MIN(HLM_TILE, t.front.width - t.first);
    const int64_t stride = t.front.columns + 1;
    const bool is_live = lives >> lane & 1;
    hlm_invert_triangle(&shared.results[0][0], 1, HLM_TILE + 1,
                        is_live ? 1 / shared.results[lane][lane] : 0, size,
                        qr.factor.factor + factor.panel + t.first * (stride + 1), stride);
    if (lane >= size) return;
    const int32_t column = factor.column + t.first + lane;
    qr.factor.solution[column] = hlm_unsolved();
    if (is_live) return;
    atomicAdd(&qr.deaths->count, 1);
    atomicMax(&qr.deaths->from_first, qr.factor.order - column);
}

/* The rows that a strip's columns have taken are part of R, or of the update. */
HLM_DEVICE void store_rows(const hlm_cuda_qr &qr, const task &t, const hlm_front &factor,
                           int32_t strip, const hlm_reduction &shared) {
    const int lane = hlm_lane_number();
    const int32_t first = strip * HLM_TILE + hlm_slice_column(0);
    const int32_t column = t.first + lane, width = t.front.width, stride = t.front.columns + 1;
    const int32_t pivot_rows =
        __ldcg(t.taken + HLM_MIN(width, HLM_MIN(first + HLM_PER_WARP, t.end)));
    int32_t taken[HLM_PER_WARP + 1];
    hlm_slice entries;
    HLM_UNROLL
    for (int i = 0; i <= HLM_PER_WARP; i++) taken[i] = __ldcg(t.taken + HLM_MIN(first + i, t.end));
    HLM_UNROLL
    for (int i = 0; i < HLM_PER_WARP; i++)
        entries.at[i] =
            strip < t.strip && taken[i + 1] > taken[i] ? __ldcg(&t.rows[taken[i]][lane]) : 0;
    HLM_UNROLL
    for (int i = 0; i < HLM_PER_WARP; i++) {
        const int32_t c = first + i;
        if (strip == t.strip && c < t.end) entries.at[i] = shared.results[c - t.first][lane];
        const bool is_pivot = c < width;
        hlm_real *row = is_pivot ? qr.factor.factor + factor.panel + (int64_t)c * stride
                                 : qr.factor.workspace + t.front.update - width +
                                       hlm_update_row(taken[i] - pivot_rows, stride - width);
        /* The pivot tile is stored apart, as its inverse. */
        const bool is_wanted =
            is_pivot ? strip < t.strip || column >= width : taken[i + 1] > taken[i];
        if (is_wanted && c < t.end && column >= c && column < stride) row[column] = entries.at[i];
    }
}

HLM_DEVICE void run_task(const hlm_cuda_qr &qr, hlm_qr_task drawn, const double *b,
                         shared_memory &shared) {
    const int32_t number = qr.plan.sequence[drawn.first];
    const hlm_qr_front front = qr.plan.fronts[number];
    const task t = {front,
                    number,
                    drawn.strip,
                    drawn.strip * HLM_TILE,
                    HLM_MIN((drawn.strip + 1) * HLM_TILE, front.columns),
                    qr.plan.stairs + front.first_column,
                    qr.taken + front.first_column,
                    qr.places + front.first_row,
                    rows_of(qr, front, drawn.strip)};
    const hlm_front factor = qr.factor.fronts[HLM_MAX(front.supernode, 0)];
    await_children(qr, t);
    gather(qr, t, b, shared);
    hlm_publish_count(counter_of(qr, number, HLM_QR_GATHERED));
    /* The rows that a strip has finished leave while the next one is being reduced. */
    for (int32_t strip = 0; strip < t.strip; strip++) {
        apply_strip(qr, t, strip, shared);
        if (strip + 1 < t.strip) store_rows(qr, t, factor, strip, shared.reduction);
    }
    const uint32_t lives = reduce(qr, t, shared.reduction);
    hlm_publish_count(counter_of(qr, number, HLM_QR_REFLECTED));

    for (int32_t strip = HLM_MAX(t.strip - 1, 0); strip <= t.strip; strip++)
        store_rows(qr, t, factor, strip, shared.reduction);
    if (threadIdx.x == 0) hlm_await_count(counter_of(qr, number, HLM_QR_FINISHED), t.strip);
    hlm_publish_count(counter_of(qr, number, HLM_QR_FINISHED));
    if (hlm_warp_number() == HLM_TILE_WARPS - 1 && t.first < front.width)
        store_pivot_tile(qr, t, factor, lives, shared.reduction);
}

__global__ void __launch_bounds__(HLM_TILE_THREADS, BLOCKS_PER_MULTIPROCESSOR)
    strip_kernel(const __grid_constant__ hlm_cuda_qr qr, const double *b) {
    HLM_SHARED(shared_memory, shared);
    for (;;) {
        const int32_t ticket = hlm_draw_ticket(&qr.factor.tickets[0], &shared.ticket);
        if (ticket >= qr.plan.task_count) return;
        run_task(qr, qr.plan.tasks[ticket], b, shared);
    }
}

} // namespace

inline namespace HLM_REAL_NAMES {

void hlm_queue_strips(hlm_stream *stream, const hlm_cuda_qr &qr, const double *b) {
    hlm_stream_note(stream,
                    cudaMemsetAsync(qr.factor.tickets, 0, qr.factor.counter_bytes, stream->handle));
    const int32_t resident = stream->multiprocessors * BLOCKS_PER_MULTIPROCESSOR;
    hlm_launch(strip_kernel, HLM_MIN(qr.plan.task_count, resident), HLM_TILE_THREADS,
               stream->handle, qr, b);
}

} // namespace HLM_REAL_NAMES
