/* Both substitutions of LU, for several vectors at once. A team of lanes finds each unknown. */
#include "cuda/lu.cuh"

namespace {

enum { BLOCKS_PER_MULTIPROCESSOR = 4, AT_ONCE = 4 };

struct arguments {
    hlm_lu lu;
    hlm_lu_flow flow;
    const hlm_real *t;
    hlm_lu_vectors vectors;
};

/* A lane's part of the row's product with `known`. It goes towards the diagonal, since the unknowns
 * there are the last to be found. */
HLM_DEVICE hlm_real lanes_product(const arguments &given, hlm_lu_unknown u, const hlm_real *known,
                                  int member, int team) {
    hlm_real sum = 0;
    const int32_t length = u.end - u.first, reach = AT_ONCE * team;
    for (int32_t farthest = HLM_ROUND_UP(length, reach) - 1; farthest >= 0; farthest -= reach) {
        const hlm_real *place[AT_ONCE];
        hlm_real entry[AT_ONCE], value[AT_ONCE];
        HLM_UNROLL
        for (int i = 0; i < AT_ONCE; i++) {
            const int32_t away = farthest - i * team - member;
            const int32_t e = u.is_upper ? u.first + away : u.end - 1 - away;
            const int32_t column = away < length ? given.flow.outer_column[e] : HLM_NONE;
            place[i] = known + HLM_MAX(column, 0);
            entry[i] = column != HLM_NONE ? given.t[e] : 0;
            value[i] = column != HLM_NONE ? hlm_unsolved() : 0;
        }
        for (bool is_short = true; is_short; hlm_spin()) {
            HLM_UNROLL
            for (int i = 0; i < AT_ONCE; i++)
                if (hlm_is_unsolved(value[i])) value[i] = hlm_load_relaxed(place[i]);
            is_short = false;
            HLM_UNROLL
            for (const hlm_real &v : value) is_short |= hlm_is_unsolved(v);
        }
        HLM_UNROLL
        for (int i = 0; i < AT_ONCE; i++) sum += entry[i] * value[i];
    }
    return sum;
}

HLM_DEVICE hlm_real *stage_of(const arguments &given, int64_t vector, int stage) {
    return (hlm_real *)given.flow.stages + (vector * HLM_LU_STAGES + stage) * given.lu.order;
}

/* Where an unknown goes, and what it is divided by. This is fetched before the waiting begins. */
struct outlet {
    hlm_real *watched, *in_x;
    hlm_real pivot, reciprocal;
};

HLM_DEVICE outlet outlet_of(const arguments &given, int64_t vector, int32_t row, int32_t pivot) {
    if (pivot == HLM_NONE) return {stage_of(given, vector, HLM_LU_AFTER_L) + row, nullptr, 1, 1};
    return {stage_of(given, vector, HLM_LU_AFTER_U) + row,
            (hlm_real *)given.vectors.x + vector * given.vectors.stride + given.lu.column_of[row],
            given.t[pivot], 1 / given.t[pivot]};
}

HLM_DEVICE void give_out(outlet to, hlm_real sum) {
    const hlm_real found = hlm_quotient(sum, to.pivot, to.reciprocal);
    hlm_publish_number(to.watched, found);
    if (to.in_x) *to.in_x = found;
}

HLM_DEVICE void solve_unknowns(const arguments &given, hlm_lu_slice slice, int64_t vector) {
    const int number = hlm_lane_number() / slice.team, member = hlm_lane_number() % slice.team;
    const bool has_row = number < slice.count, leads = has_row && member == 0;
    const hlm_lu_unknown u = has_row ? given.flow.unknowns[slice.first + number] : hlm_lu_unknown{};
    outlet to = {stage_of(given, vector, HLM_LU_HANDED_OVER + u.is_upper) + u.row, nullptr, 1, 1};
    if (!u.hands_over) to = outlet_of(given, vector, u.row, u.is_upper ? u.first - 1 : HLM_NONE);
    const hlm_real start =
        leads ? hlm_await_number(stage_of(given, vector, HLM_LU_OF_B + u.is_upper) + u.row) : 0;
    __syncwarp();
    const hlm_real *known = stage_of(given, vector, HLM_LU_AFTER_L + u.is_upper);
    const hlm_real product =
        hlm_team_sum(lanes_product(given, u, known, member, slice.team), slice.team);
    if (leads) give_out(to, start - product);
}

HLM_DEVICE void finish_chain(const arguments &given, hlm_lu_slice slice, int64_t vector) {
    const bool has_link = hlm_lane_number() < slice.count;
    const hlm_lu_link link = given.flow.links[slice.first + (has_link ? hlm_lane_number() : 0)];
    const outlet to = outlet_of(given, vector, link.row, link.pivot);
    hlm_real entries[HLM_WARP - 1];
    HLM_UNROLL
    for (int lane = 0; lane < HLM_WARP - 1; lane++) {
        const int32_t place = link.first + __popc(link.needs & ((1U << lane) - 1));
        entries[lane] = link.needs >> lane & 1 ? given.t[given.flow.inner[place]] : 0;
    }
    const int stage = HLM_LU_HANDED_OVER + (link.pivot != HLM_NONE);
    hlm_real sum = hlm_await_number(stage_of(given, vector, stage) + link.row);
    HLM_UNROLL
    for (int lane = 0; lane < HLM_WARP - 1; lane++) {
        if (lane + 1 >= slice.count) break;
        const hlm_real found = __shfl_sync(HLM_ALL_LANES, sum * to.reciprocal, lane);
        if (link.needs >> lane & 1) sum -= entries[lane] * found;
    }
    if (has_link) give_out(to, sum);
}

__global__ void __launch_bounds__(HLM_LU_THREADS, BLOCKS_PER_MULTIPROCESSOR)
    solve_kernel(const __grid_constant__ arguments given) {
    HLM_SHARED(int32_t, ticket);
    const int32_t vectors = given.vectors.count;
    for (;; __syncthreads()) {
        const int64_t first = (int64_t)hlm_draw_ticket(given.flow.ticket, &ticket) * HLM_LU_WARPS;
        if (first >= (int64_t)given.flow.slice_count * vectors) return;
        const int32_t task = (int32_t)first + hlm_warp_number();
        if (task / vectors >= given.flow.slice_count) continue;
        const hlm_lu_slice slice = given.flow.slices[task / vectors];
        if (slice.team > 0)
            solve_unknowns(given, slice, task % vectors);
        else
            finish_chain(given, slice, task % vectors);
    }
}

/* B is read here, before any of X overwrites it. */
__global__ void begin_kernel(const __grid_constant__ arguments given) {
    const int64_t order = given.lu.order, vector = hlm_thread_number() / order;
    const int64_t row = hlm_thread_number() % order;
    if (hlm_thread_number() == 0) *given.flow.ticket = 0;
    if (vector >= given.vectors.count) return;
    const hlm_real *b = (const hlm_real *)given.vectors.b + vector * given.vectors.stride;
    hlm_publish_number(stage_of(given, vector, HLM_LU_OF_B) + row, b[given.lu.row_of[row]]);
    for (int stage = HLM_LU_AFTER_L; stage < HLM_LU_STAGES; stage++)
        stage_of(given, vector, stage)[row] = hlm_unsolved();
}

} // namespace

void HLM_R(hlm_queue_lu_solve)(hlm_queue *queue, const hlm_lu *lu, const void *t,
                               hlm_lu_vectors vectors) {
    const hlm_stream *stream = hlm_stream_of(queue);
    const hlm_lu_flow &flow = *(const hlm_lu_flow *)lu->schedule;
    for (int64_t first = 0; first < vectors.count; first += flow.vectors) {
        const int64_t count = HLM_MIN(flow.vectors, vectors.count - first);
        const arguments given = {*lu,
                                 flow,
                                 (const hlm_real *)t,
                                 {(const hlm_real *)vectors.b + first * vectors.stride,
                                  (hlm_real *)vectors.x + first * vectors.stride, (int32_t)count,
                                  vectors.stride}};
        const int64_t groups = HLM_CEIL_DIV(flow.slice_count * count, HLM_LU_WARPS);
        hlm_launch(begin_kernel, HLM_CEIL_DIV(lu->order * count, HLM_LU_THREADS), HLM_LU_THREADS,
                   stream->handle, given);
        hlm_launch(solve_kernel,
                   hlm_lu_blocks(stream, groups, flow.solve_levels, BLOCKS_PER_MULTIPROCESSOR),
                   HLM_LU_THREADS, stream->handle, given);
    }
}
