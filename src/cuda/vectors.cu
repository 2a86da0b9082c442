/* The kernels of math/vectors.h. Each block leaves its totals, and the last to arrive adds them up
 * in a fixed order. */
#include "cuda/queue.cuh"
#include "math/vectors.h"

namespace {

enum { THREADS = 128, WARPS = THREADS / HLM_WARP };

struct launch {
    int64_t items;
    int32_t blocks, team;
    hlm_totals *partial;
    int32_t *arrivals;
};

struct shared_memory {
    hlm_totals warps[WARPS];
    bool is_last;
};

/* Thread 0 gets the result. */
HLM_DEVICE hlm_totals block_totals(hlm_totals own, shared_memory &shared) {
    for (int distance = HLM_WARP / 2; distance > 0; distance /= 2) {
        hlm_totals other;
        other.largest = __shfl_xor_sync(HLM_ALL_LANES, own.largest, distance);
        for (int s = 0; s < 4; s++)
            other.sums[s] = __shfl_xor_sync(HLM_ALL_LANES, own.sums[s], distance);
        hlm_add_totals(&own, other);
    }
    if (hlm_lane_number() == 0) shared.warps[hlm_warp_number()] = own;
    __syncthreads();
    for (int w = 1; w < WARPS && threadIdx.x == 0; w++) hlm_add_totals(&own, shared.warps[w]);
    return own;
}

HLM_DEVICE void publish_totals(hlm_totals own, launch l, hlm_totals *totals) {
    HLM_SHARED(shared_memory, shared);
    own = block_totals(own, shared);
    if (threadIdx.x == 0) {
        l.partial[blockIdx.x] = own;
        __threadfence();
        shared.is_last = atomicAdd(l.arrivals, 1) == l.blocks - 1;
        __threadfence();
    }
    __syncthreads();
    if (!shared.is_last) return;
    own = {};
    for (const hlm_totals *p = l.partial + threadIdx.x; p < l.partial + l.blocks; p += THREADS) {
        hlm_totals other = {__ldcg(&p->largest), {}};
        for (int s = 0; s < 4; s++) other.sums[s] = __ldcg(&p->sums[s]);
        hlm_add_totals(&own, other);
    }
    own = block_totals(own, shared);
    if (threadIdx.x == 0) *totals = own, *l.arrivals = 0;
}

#define KERNEL(name)                                                                               \
    __global__ void __launch_bounds__(THREADS)                                                     \
        name##_kernel(const __grid_constant__ hlm_operands o, launch l)

#define EACH(name)                                                                                 \
    KERNEL(name) {                                                                                 \
        hlm_totals own = {};                                                                       \
        for (int64_t i = hlm_thread_number(); i < l.items; i += (int64_t)l.blocks * THREADS)       \
            hlm_##name##_item(&o, i, &own);                                                        \
        if (o.totals) publish_totals(own, l, o.totals);                                            \
    }

#define ROW(name)                                                                                  \
    KERNEL(name) {                                                                                 \
        hlm_totals own = {};                                                                       \
        const int64_t each = THREADS / l.team;                                                     \
        const int32_t member = (int32_t)threadIdx.x % l.team;                                      \
        for (int64_t first = blockIdx.x * each; first < l.items; first += l.blocks * each) {       \
            const int64_t row = first + threadIdx.x / l.team;                                      \
            double sums[3] = {};                                                                   \
            if (row < l.items) hlm_##name##_share(&o, {(int32_t)row, member, l.team}, sums);       \
            for (double &sum : sums) sum = hlm_team_sum(sum, l.team);                              \
            if (row < l.items && member == 0) hlm_##name##_finish(&o, (int32_t)row, sums, &own);   \
        }                                                                                          \
        if (o.totals) publish_totals(own, l, o.totals);                                            \
    }

HLM_VECTOR_KERNELS(EACH, ROW)

#define EACH_ROW(name) {name##_kernel, false},
#define ROW_ROW(name) {name##_kernel, true},
const struct {
    void (*kernel)(hlm_operands, launch);
    bool has_teams;
} KERNELS[] = {HLM_VECTOR_KERNELS(EACH_ROW, ROW_ROW)};

/* About four entries to a thread. */
int32_t team_size(const hlm_csr &a) {
    int32_t size = 1;
    while (size < HLM_WARP && 4LL * size * a.rows < a.entries) size *= 2;
    return size;
}

} // namespace

void hlm_queue_vector_kernel(hlm_queue *queue, hlm_vector_kernel kernel,
                             const hlm_operands *operands, int64_t items) {
    const hlm_cuda_queue *own = (const hlm_cuda_queue *)queue;
    const int32_t team = KERNELS[kernel].has_teams ? team_size(operands->a) : 1;
    const int64_t wanted = HLM_MAX(HLM_CEIL_DIV(items * team, THREADS), 1);
    const int32_t blocks = (int32_t)HLM_MIN(wanted, (int64_t)HLM_MOST_PARTIAL_TOTALS);
    hlm_launch(KERNELS[kernel].kernel, blocks, THREADS, own->stream->handle, *operands,
               launch{items, blocks, team, own->partial, own->arrivals});
}
