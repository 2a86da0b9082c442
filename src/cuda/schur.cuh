/* The Schur solvers' kernels. It is included once per precision, which names the table. */
#include "cuda/schur_launch.cuh"
#include "math/schur.h"

static_assert((int)HLM_SUM_THREADS >= (int)HLM_ITEMS_PER_PARTIAL_SUM,
              "a block has one partial sum");

namespace {

#define KERNEL(name)                                                                               \
    __global__ void __launch_bounds__(HLM_SUM_THREADS)                                             \
        name##_kernel(const __grid_constant__ hlm_schur_data d, int64_t items)

#define EACH(name)                                                                                 \
    KERNEL(name) {                                                                                 \
        if (hlm_thread_number() < items) hlm_##name(&d, hlm_thread_number());                      \
    }

#define TEAM(name, threads, count)                                                                 \
    KERNEL(name) {                                                                                 \
        const int64_t item = hlm_thread_number() / (threads);                                      \
        const int32_t member = (int32_t)threadIdx.x % (threads);                                   \
        double sums[count] = {};                                                                   \
        if (item < items) hlm_##name##_sum(&d, item, member, threads, sums);                       \
        for (double &sum : sums) sum = hlm_team_sum(sum, threads);                                 \
        if (item < items && member == 0) hlm_##name##_finish(&d, item, sums);                      \
    }

#define TOTAL(name)                                                                                \
    KERNEL(name) {                                                                                 \
        hlm_sums own = {};                                                                         \
        if (hlm_thread_number() < items) hlm_##name##_sums(&d, hlm_thread_number(), own.at);       \
        hlm_block_sum(own, 2, (hlm_sums *)d.partial_sums + blockIdx.x);                            \
    }

#define BELOW(name)
HLM_SCHUR_KERNELS(EACH, TEAM, TOTAL, BELOW)

/* A block per segment. Its part of F is one stretch of memory, which the threads read side by side,
 * each keeping to one column. */
KERNEL(sum_columns) {
    struct shared_memory {
        double vector[2 * HLM_SEGMENT_LENGTH], sums[HLM_SUM_THREADS];
    };
    HLM_SHARED(shared_memory, shared);
    (void)items;
    const hlm_segment segment = d.segments[blockIdx.x];
    const int32_t thread = (int32_t)threadIdx.x, rows_at_once = HLM_SUM_THREADS / d.columns;
    const bool squares = d.pass == HLM_PASS_DIAGONAL;
    for (int32_t i = thread; i < segment.count && !squares; i += HLM_SUM_THREADS)
        hlm_pass_vector(&d, segment.first + i, &shared.vector[2 * i]);
    __syncthreads();

    const hlm_stored *f = hlm_f_of(&d, segment.first) + thread % d.columns;
    double sum = 0;
    if (thread < rows_at_once * d.columns)
        for (int32_t row = thread / d.columns; row < 2 * segment.count; row += rows_at_once) {
            const double entry = (double)f[row * d.columns];
            sum += entry * (squares ? entry : shared.vector[row]);
        }
    shared.sums[thread] = sum;
    __syncthreads();
    if (thread >= d.columns) return;
    for (int32_t row = 1; row < rows_at_once; row++) sum += shared.sums[row * d.columns + thread];
    d.column_sums[(int64_t)blockIdx.x * d.columns + thread] = sum;
}

/* A warp takes a segment's pairs 32 at a time: each lane weighs one pair, and then all lanes go
 * through all of them for their own entries of the product. */
KERNEL(multiply_segment) {
    struct shared_memory {
        hlm_product weights[HLM_SUM_THREADS][4];
        hlm_observation_pair pairs[HLM_SUM_THREADS];
    };
    HLM_SHARED(shared_memory, shared);
    const int32_t columns = d.columns, warps = hlm_warps_per_product(columns);
    const int32_t lane = (int32_t)threadIdx.x % HLM_WARP,
                  first_thread = (int32_t)threadIdx.x - lane;
    const int64_t warp = hlm_thread_number() / HLM_WARP, index = warp / warps;
    if (index >= items) return;
    const hlm_segment segment = d.segments[index];
    const int32_t entry = (int32_t)(warp % warps) * HLM_WARP + lane;
    const bool has_entries = entry < columns / 3 * columns;
    const int32_t row = has_entries ? entry / columns * 3 : 0, column = entry % columns;

    hlm_product sums[3] = {};
    for (int32_t done = 0; done < segment.count; done += HLM_WARP) {
        const int32_t count = HLM_MIN(segment.count - done, HLM_WARP);
        __syncwarp();
        if (lane < count) {
            const hlm_observation_pair pair = hlm_pair_of(&d, index, segment.first + done + lane);
            shared.pairs[threadIdx.x] = pair;
            hlm_pair_weights(&d, pair, shared.weights[threadIdx.x]);
        }
        __syncwarp();
        for (int32_t p = first_thread; p < first_thread + count; p++) {
            const hlm_stored *one = hlm_f_of(&d, shared.pairs[p].one) + row;
            const hlm_stored *other = hlm_f_of(&d, shared.pairs[p].other) + column;
            const hlm_product *q = shared.weights[p];
            const hlm_product u = (hlm_product)other[0], v = (hlm_product)other[columns];
            const hlm_product upper = q[0] * u + q[1] * v, lower = q[2] * u + q[3] * v;
            HLM_UNROLL
            for (int32_t r = 0; r < 3; r++)
                sums[r] += (hlm_product)one[r] * upper + (hlm_product)one[columns + r] * lower;
        }
    }
    for (int32_t r = 0; r < 3 && has_entries; r++)
        d.products[(index * columns + row + r) * columns + column] = (double)sums[r];
}

} // namespace

#define EACH_ROW(name) {name##_kernel, 1, false},
#define TEAM_ROW(name, threads, count) {name##_kernel, threads, false},
#define TOTAL_ROW(name) {name##_kernel, 1, true},
#define OWN_ROW(name) {name##_kernel, 0, false},
const hlm_schur_launch TABLE_NAME[] = {HLM_SCHUR_KERNELS(EACH_ROW, TEAM_ROW, TOTAL_ROW, OWN_ROW)};
