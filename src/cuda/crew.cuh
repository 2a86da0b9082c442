/* A resident grid as a crew for the sweeps in krylov/. A hand is a thread.
 *
 * A sweep ends at a barrier of the whole grid. Every block then adds up all blocks' sums in the
 * same order, so all threads go on with the same scalars, and take the same branches. */
#ifndef HLM_CUDA_CREW_CUH
#define HLM_CUDA_CREW_CUH

#include "cuda/runtime.cuh"

extern "C" {
#include "krylov/method.h"
}

#define HLM_CREW_INLINE HLM_DEVICE

enum { HLM_CREW_WARPS = HLM_GRID_THREADS / HLM_WARP };
enum { HLM_SMALL_TEAM = HLM_WARP, HLM_LARGE_TEAM = HLM_GRID_THREADS, HLM_ROWS_AT_ONCE = 1 };

/* A block's shared memory. */
struct hlm_crew_room {
    hlm_dots of_warp[HLM_CREW_WARPS], total;
    double of_row[HLM_CREW_WARPS][HLM_TALLEST_GROUP];
};

struct hlm_hand {
    hlm_crew_room *room;
};

#define HLM_SWEEP(name)                                                                            \
    HLM_DEVICE void name(const hlm_krylov *k, const hlm_progress *s, hlm_hand hand, hlm_dots *dots)

namespace {

struct hlm_crew {
    const hlm_krylov *k;
    hlm_hand hand;
    hlm_dots dots; /* this thread's, since the last total */
    bool phase;    /* the sign of the arrivals, which flips as each barrier opens */
};

} // namespace

/* No barrier can open before this block has come to it, so the sign is steady here. */
HLM_DEVICE hlm_crew hlm_join_crew(const hlm_krylov *k, hlm_crew_room *room) {
    return {k, {room}, {0, 0}, __ldcg(k->arrivals) < 0};
}

HLM_DEVICE hlm_dots hlm_team_dots(hlm_dots dots, int size) {
    return {hlm_team_sum(dots.first, size), hlm_team_sum(dots.second, size)};
}

/* For a block's first thread. The blocks together add 2^31 to the arrivals. */
HLM_DEVICE void hlm_meet_blocks(const hlm_crew *crew) {
    hlm_add_release(crew->k->arrivals, blockIdx.x > 0 ? 1 : 0x80000000U - (gridDim.x - 1));
    while ((hlm_load_acquire(crew->k->arrivals) < 0) == crew->phase) hlm_spin();
}

/* For a block's first warp. */
HLM_DEVICE hlm_dots hlm_add_up_blocks(const hlm_crew *crew, hlm_dots own) {
    constexpr int REACH = 4;
    const int blocks = (int)gridDim.x;
    hlm_dots *partial = crew->k->partial_dots + (crew->phase ? HLM_MOST_CREW_BLOCKS : 0);
    if (threadIdx.x == 0) {
        partial[blockIdx.x] = own;
        hlm_meet_blocks(crew);
    }
    __syncwarp();
    hlm_dots sum = {0, 0};
    for (int first = hlm_lane_number(); first < blocks; first += REACH * HLM_WARP) {
        hlm_dots parts[REACH];
        HLM_UNROLL
        for (int u = 0; u < REACH; u++)
            parts[u] = first + u * HLM_WARP < blocks ? partial[first + u * HLM_WARP] : hlm_dots{};
        HLM_UNROLL
        for (const hlm_dots &part : parts) sum = {sum.first + part.first, sum.second + part.second};
    }
    return hlm_team_dots(sum, HLM_WARP);
}

HLM_DEVICE hlm_dots hlm_meet_and_add(hlm_crew *crew) {
    hlm_crew_room *room = crew->hand.room;
    hlm_dots dots = hlm_team_dots(crew->dots, HLM_WARP);
    crew->dots = {0, 0};
    if (hlm_lane_number() == 0) room->of_warp[hlm_warp_number()] = dots;
    __syncthreads();
    if (hlm_warp_number() == 0) {
        dots = hlm_team_dots(room->of_warp[hlm_lane_number() % HLM_CREW_WARPS], HLM_CREW_WARPS);
        if (gridDim.x > 1) dots = hlm_add_up_blocks(crew, dots);
        if (threadIdx.x == 0) room->total = dots;
    }
    __syncthreads();
    crew->phase = !crew->phase;
    return room->total;
}

HLM_DEVICE void hlm_meet(hlm_crew *crew) {
    __syncthreads();
    if (gridDim.x > 1 && threadIdx.x == 0) hlm_meet_blocks(crew);
    __syncthreads();
    crew->phase = !crew->phase;
}

/* The grid has one size for all sweeps, so `work` is of no use. */
#define HLM_DO_SWEEP(crew, name, s, work) name((crew)->k, (s), (crew)->hand, &(crew)->dots)

HLM_DEVICE hlm_share hlm_share_of(hlm_hand /*hand*/, int64_t first, int64_t end, int32_t team) {
    const int32_t thread = (int32_t)(blockIdx.x * HLM_GRID_THREADS + threadIdx.x);
    return {first + thread / team, end, (int32_t)gridDim.x * HLM_GRID_THREADS / team, thread % team,
            team};
}

HLM_DEVICE void hlm_team_barrier(int32_t team) {
    if (team == HLM_LARGE_TEAM)
        __syncthreads();
    else if (team == HLM_SMALL_TEAM)
        __syncwarp();
}

/* For no more than a small team. */
HLM_DEVICE double hlm_team_total(double part, int32_t team) {
    return team == 1 ? part : hlm_team_sum(part, HLM_SMALL_TEAM);
}

#endif
