/* The dense solvers' programs, with a block for each team. */
#include "cuda/queue.cuh"

extern "C" {
#include "base/lane.h"
}

namespace {

enum { THREADS = 128 };

struct shared_memory {
    hlm_candidate warps[HLM_WARP];
    int32_t ticket;
};

HLM_DEVICE shared_memory &team_memory() {
    HLM_SHARED(shared_memory, shared);
    return shared;
}

HLM_DEVICE hlm_candidate best_in_warp(hlm_candidate own) {
    for (int distance = HLM_WARP / 2; distance > 0; distance /= 2) {
        const hlm_candidate other = {__shfl_xor_sync(HLM_ALL_LANES, own.size, distance),
                                     __shfl_xor_sync(HLM_ALL_LANES, own.index, distance)};
        if (other.size > own.size || (other.size == own.size && other.index < own.index))
            own = other;
    }
    return own;
}

HLM_DEVICE hlm_candidate hlm_best(hlm_candidate own) {
    own = best_in_warp(own);
    __syncthreads();
    if (hlm_lane_number() == 0) team_memory().warps[hlm_warp_number()] = own;
    __syncthreads();
    return best_in_warp(team_memory().warps[hlm_lane_number() % (blockDim.x / HLM_WARP)]);
}

HLM_DEVICE int32_t hlm_watch(const int32_t *progress, uint32_t * /*turns*/) {
    hlm_wait_a_moment();
    return hlm_load_acquire(progress);
}

} // namespace

#define HLM_TEAM HLM_DEVICE
#define hlm_member() ((int32_t)threadIdx.x)
#define hlm_members() ((int32_t)blockDim.x)
#define hlm_meet __syncthreads
#define hlm_post hlm_store_release

#include "math/givens.h"
#include "math/ldlt.h"

namespace {

#define KERNEL(name, threads)                                                                      \
    __global__ void __launch_bounds__(threads)                                                     \
        name##_kernel(const __grid_constant__ hlm_dense d, [[maybe_unused]] int32_t tasks)

#define MANY(name)                                                                                 \
    KERNEL(name, THREADS) {                                                                        \
        hlm_##name(&d, (int32_t)blockIdx.x, 0);                                                    \
    }
#define ONE(name)                                                                                  \
    KERNEL(name, HLM_MOST_THREADS) {                                                               \
        hlm_##name(&d, 0, 0);                                                                      \
    }
/* Earlier tasks are all held by running blocks, so waiting for them cannot deadlock. */
#define IN_TURN(name)                                                                              \
    KERNEL(name, THREADS) {                                                                        \
        for (int32_t task;                                                                         \
             (task = hlm_draw_ticket(&d.state->ticket, &team_memory().ticket)) < tasks;)           \
            hlm_##name(&d, task, (int32_t)blockIdx.x);                                             \
    }
HLM_DENSE_PROGRAMS(MANY, IN_TURN, ONE)

#define MANY_ROW(name) {name##_kernel, THREADS, false},
#define IN_TURN_ROW(name) {name##_kernel, THREADS, true},
#define ONE_ROW(name) {name##_kernel, HLM_MOST_THREADS, false},
const struct {
    void (*kernel)(hlm_dense, int32_t);
    int threads;
    bool draws_tickets;
} PROGRAMS[] = {HLM_DENSE_PROGRAMS(MANY_ROW, IN_TURN_ROW, ONE_ROW)};

} // namespace

void HLM_R(hlm_queue_dense)(hlm_queue *queue, hlm_dense_program program, const hlm_dense *dense,
                            int32_t tasks) {
    const auto &chosen = PROGRAMS[program];
    hlm_launch(chosen.kernel, chosen.draws_tickets ? HLM_MIN(tasks, dense->teams) : tasks,
               chosen.threads, hlm_stream_of(queue)->handle, *dense, tasks);
}
