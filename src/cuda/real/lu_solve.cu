/* Both substitutions of LU, for several vectors at once. A team of lanes finds each unknown. */
#include "cuda/lu.cuh"

namespace {

enum { BLOCKS_PER_MULTIPROCESSOR = 8, AT_ONCE = 4 };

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
            place[i] = away < length ? known + given.lu.column[e] : nullptr;
            entry[i] = away < length ? given.t[e] : 0;
            value[i] = away < length ? hlm_unsolved() : 0;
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

HLM_DEVICE void solve_slice(const arguments &given, hlm_lu_slice slice, int64_t vector) {
    const int64_t order = given.lu.order;
    const int number = hlm_lane_number() / slice.team, member = hlm_lane_number() % slice.team;
    const bool has_row = number < slice.count, leads = has_row && member == 0;
    const hlm_lu_unknown u = has_row ? given.flow.unknowns[slice.first + number] : hlm_lu_unknown{};
    hlm_real *before = (hlm_real *)given.flow.stages + (3 * vector + u.is_upper) * order;
    const bool divides = leads && u.is_upper;
    const hlm_real pivot = divides ? given.t[u.first - 1] : 1, reciprocal = 1 / pivot;
    const int32_t column = divides ? given.lu.column_of[u.row] : 0;
    const hlm_real start = leads ? hlm_await_number(before + u.row) : 0;
    __syncwarp();
    const hlm_real part = lanes_product(given, u, before + order, member, slice.team);
    const hlm_real found = hlm_quotient(start - hlm_team_sum(part, slice.team), pivot, reciprocal);
    if (leads) hlm_publish_number(before + order + u.row, found);
    if (divides) ((hlm_real *)given.vectors.x)[vector * given.vectors.stride + column] = found;
}

__global__ void __launch_bounds__(HLM_LU_THREADS, BLOCKS_PER_MULTIPROCESSOR)
    solve_kernel(const __grid_constant__ arguments given) {
    HLM_SHARED(int32_t, ticket);
    const int32_t vectors = given.vectors.count;
    for (;; __syncthreads()) {
        const int64_t first = (int64_t)hlm_draw_ticket(given.flow.ticket, &ticket) * HLM_LU_WARPS;
        if (first >= (int64_t)given.flow.slice_count * vectors) return;
        const int32_t task = (int32_t)first + hlm_warp_number();
        if (task / vectors < given.flow.slice_count)
            solve_slice(given, given.flow.slices[task / vectors], task % vectors);
    }
}

/* B is read here, before any of X overwrites it. */
__global__ void begin_kernel(const __grid_constant__ arguments given) {
    const int64_t order = given.lu.order, vector = hlm_thread_number() / order;
    const int64_t row = hlm_thread_number() % order;
    if (hlm_thread_number() == 0) *given.flow.ticket = 0;
    if (vector >= given.vectors.count) return;
    const hlm_real *b = (const hlm_real *)given.vectors.b + vector * given.vectors.stride;
    hlm_real *stages = (hlm_real *)given.flow.stages + 3 * vector * order + row;
    hlm_publish_number(stages, b[given.lu.row_of[row]]);
    stages[order] = stages[2 * order] = hlm_unsolved();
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
                   hlm_lu_blocks(stream, groups, flow.solve_levels,
                                 tune("SOLB", BLOCKS_PER_MULTIPROCESSOR)),
                   HLM_LU_THREADS, stream->handle, given);
    }
}
