/* The LU factorization, with a warp to a row. The warp subtracts rows of U in pieces of an entry to
 * a lane. It fetches a few pieces at once, and seeks their places in its own row while it would be
 * waiting for their numbers anyway. */
#include "cuda/lu.cuh"

extern "C" {
#include "lu/judge.h"
}

namespace {

enum { BLOCKS_PER_MULTIPROCESSOR = 5, AT_ONCE = 4 };

struct shared_memory {
    hlm_real values[HLM_LU_SLOTS];
    int32_t columns[HLM_LU_SLOTS];
    int32_t ticket;
};

struct open_row {
    hlm_real *values;
    const int32_t *columns;
    int32_t length;
    hlm_real *in_t;
};

/* A lane's part of a piece. */
struct piece {
    const hlm_real *entry; /* null beyond the end of U's row */
    int32_t multiple_at;   /* the visit's place if this is its first piece, or else HLM_NONE */
    int32_t column, place;
    hlm_real value;
};

/* The lanes hold a visit each, and this steps through their pieces. */
struct cursor {
    hlm_lu_visit held;
    int32_t count, visit, offset;
};

HLM_DEVICE piece fetch_piece(const hlm_lu &lu, const hlm_real *t, cursor &at) {
    piece p = {nullptr, HLM_NONE, 0, 0, 0};
    if (at.visit == at.count) return p;
    const int32_t first = __shfl_sync(HLM_ALL_LANES, at.held.first, at.visit) + at.offset;
    const int32_t end = __shfl_sync(HLM_ALL_LANES, at.held.end, at.visit);
    const int32_t place = __shfl_sync(HLM_ALL_LANES, at.held.place, at.visit);
    if (at.offset == 0) p.multiple_at = place;
    if (first + hlm_lane_number() < end) {
        p.entry = t + first + hlm_lane_number();
        p.column = lu.column[first + hlm_lane_number()];
        p.value = hlm_load_relaxed(p.entry);
    }
    const bool is_last = first + HLM_WARP >= end;
    at.visit += is_last;
    at.offset = is_last ? 0 : at.offset + HLM_WARP;
    return p;
}

/* Binary searches in step with each other. A column that the row lacks gets HLM_NONE. */
HLM_DEVICE void find_places(const open_row &row, piece (&pieces)[AT_ONCE]) {
    for (int32_t span = row.length; span > 1; span -= span / 2) {
        HLM_UNROLL
        for (piece &p : pieces)
            if (row.columns[p.place + span / 2] <= p.column) p.place += span / 2;
    }
    HLM_UNROLL
    for (piece &p : pieces)
        if (!p.entry || row.columns[p.place] != p.column) p.place = HLM_NONE;
}

/* Until the piece is whole. Those after it are read again too, since they tend to come with it. */
HLM_DEVICE void await_piece(piece (&pieces)[AT_ONCE], int number) {
    while (__ballot_sync(HLM_ALL_LANES, hlm_is_unsolved(pieces[number].value))) {
        if (hlm_lane_number() == 0) hlm_await_number(pieces[number].entry);
        __syncwarp();
        HLM_UNROLL
        for (int later = number; later < AT_ONCE; later++)
            if (hlm_is_unsolved(pieces[later].value))
                pieces[later].value = hlm_load_relaxed(pieces[later].entry);
        hlm_spin();
    }
}

HLM_DEVICE void eliminate(const hlm_lu &lu, const hlm_real *t, const open_row &row,
                          const hlm_lu_visit *visits, int32_t count) {
    const int lane = hlm_lane_number();
    hlm_lu_visit next = lane < count ? visits[lane] : hlm_lu_visit{};
    hlm_real multiple = 0;
    for (int32_t first = 0; first < count; first += HLM_WARP) {
        cursor at = {next, HLM_MIN(count - first, (int32_t)HLM_WARP), 0, 0};
        if (first + HLM_WARP + lane < count) next = visits[first + HLM_WARP + lane];
        while (at.visit < at.count) {
            piece pieces[AT_ONCE];
            HLM_UNROLL
            for (piece &p : pieces) p = fetch_piece(lu, t, at);
            find_places(row, pieces);
            HLM_UNROLL
            for (int number = 0; number < AT_ONCE; number++) {
                await_piece(pieces, number);
                const piece &p = pieces[number];
                if (p.multiple_at != HLM_NONE) {
                    const hlm_real pivot = __shfl_sync(HLM_ALL_LANES, p.value, 0);
                    multiple =
                        hlm_quotient(row.values[p.multiple_at], pivot, hlm_reciprocal(pivot));
                    if (lane == 0) row.in_t[p.multiple_at] = multiple;
                }
                if (p.place > p.multiple_at) row.values[p.place] -= multiple * p.value;
                __syncwarp();
            }
        }
    }
}

HLM_DEVICE hlm_real largest_of_lanes(hlm_real size) {
    for (int distance = HLM_WARP / 2; distance > 0; distance /= 2)
        size = fmax(size, __shfl_xor_sync(HLM_ALL_LANES, size, distance));
    return size;
}

struct arguments {
    hlm_lu lu;
    hlm_lu_flow flow;
    const hlm_real *a;
    hlm_real *t;
};

HLM_DEVICE void factor_row(const arguments &given, hlm_lu_row task, shared_memory &shared,
                           hlm_lu_findings &worst) {
    const hlm_lu &lu = given.lu;
    const int32_t first = lu.start[task.row], lower = lu.diagonal[task.row] - first;
    const bool is_long = task.slot >= HLM_LU_SLOTS;
    const open_row row = {is_long ? (hlm_real *)given.flow.long_rows + (task.slot - HLM_LU_SLOTS)
                                  : shared.values + task.slot,
                          is_long ? lu.column + first : shared.columns + task.slot,
                          lu.start[task.row + 1] - first, given.t + first};
    hlm_real in_a = 0, in_u = 0;
    for (int32_t e = hlm_lane_number(); e < row.length; e += HLM_WARP) {
        const int32_t source = lu.source[first + e], column = lu.column[first + e];
        const hlm_real entry = source == HLM_NONE ? 0 : given.a[source];
        row.values[e] = entry;
        if (!is_long) shared.columns[task.slot + e] = column;
        in_a = fmax(in_a, fabs(entry));
    }
    __syncwarp();
    eliminate(lu, given.t, row, given.flow.visits + task.first_visit, lower);
    for (int32_t e = lower + hlm_lane_number(); e < row.length; e += HLM_WARP) {
        const hlm_real entry = row.values[e];
        hlm_publish_number(row.in_t + e, entry);
        in_u = fmax(in_u, fabs(entry));
    }
    const hlm_lu_findings found = hlm_judge_row(&lu, task.row, row.values[lower],
                                                largest_of_lanes(in_a), largest_of_lanes(in_u));
    worst = hlm_worse_findings(worst, found);
}

__global__ void __launch_bounds__(HLM_LU_THREADS, BLOCKS_PER_MULTIPROCESSOR)
    rows_kernel(const __grid_constant__ arguments given) {
    HLM_SHARED(shared_memory, shared);
    hlm_lu_findings worst = {HLM_NONE, HLM_NONE};
    for (;; __syncthreads()) {
        const int64_t group = hlm_draw_ticket(given.flow.ticket, &shared.ticket);
        if (group >= given.flow.row_groups) break;
        const hlm_lu_row task = given.flow.rows[group * HLM_LU_WARPS + hlm_warp_number()];
        if (task.row != HLM_NONE) factor_row(given, task, shared, worst);
    }
    if (hlm_lane_number() > 0) return;
    atomicMax(&given.lu.findings->failure, worst.failure);
    atomicMax(&given.lu.findings->growth, worst.growth);
}

__global__ void begin_kernel(const __grid_constant__ arguments given) {
    const int64_t e = hlm_thread_number();
    if (e < given.lu.entries) given.t[e] = hlm_unsolved();
    if (e == 0) *given.flow.ticket = 0, *given.lu.findings = {HLM_NONE, HLM_NONE};
}

void factor(hlm_queue *queue, const hlm_lu *lu, const void *a, void *t) {
    const hlm_stream *stream = hlm_stream_of(queue);
    const arguments given = {*lu, *(const hlm_lu_flow *)lu->schedule, (const hlm_real *)a,
                             (hlm_real *)t};
    hlm_launch(begin_kernel, lu->entries / HLM_MOST_THREADS + 1, HLM_MOST_THREADS, stream->handle,
               given);
    hlm_launch(rows_kernel,
               hlm_lu_blocks(stream, given.flow.row_groups, given.flow.factor_levels,
                             BLOCKS_PER_MULTIPROCESSOR),
               HLM_LU_THREADS, stream->handle, given);
}

} // namespace

extern const hlm_lu_kernels HLM_R(hlm_cuda_lu) = {hlm_plan_lu_flow, factor,
                                                  HLM_R(hlm_queue_lu_solve)};
