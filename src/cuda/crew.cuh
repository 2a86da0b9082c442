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
enum { HLM_SMALL_TEAM = HLM_WARP, HLM_LARGE_TEAM = HLM_GRID_THREADS };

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
    bool phase; /* the sign of the arrivals, which flips as each barrier opens */
};

} // namespace

/* No barrier can open before this block has come to it, so the sign is steady here. */
HLM_DEVICE hlm_crew hlm_join_crew(const hlm_krylov *k, hlm_crew_room *room) {
    return {k, {room}, __ldcg(k->arrivals) < 0};
}

HLM_DEVICE hlm_dots hlm_warp_dots(hlm_dots dots) {
    return {hlm_team_sum(dots.first, HLM_WARP), hlm_team_sum(dots.second, HLM_WARP)};
}

/* A block's first warp calls this. The blocks together add 2^31 to the arrivals. */
HLM_DEVICE hlm_dots hlm_meet_blocks(const hlm_crew *crew, hlm_dots own) {
    const int blocks = (int)gridDim.x;
    hlm_dots *partial = crew->k->partial_dots + (crew->phase ? HLM_MOST_CREW_BLOCKS : 0);
    if (threadIdx.x == 0) {
        partial[blockIdx.x] = own;
        hlm_add_release(crew->k->arrivals, blockIdx.x > 0 ? 1 : 0x80000000U - (gridDim.x - 1));
        while ((hlm_load_acquire(crew->k->arrivals) < 0) == crew->phase) hlm_spin();
    }
    __syncwarp();
    hlm_dots sum = {0, 0};
    for (int b = hlm_lane_number(); b < blocks; b += HLM_WARP) {
        sum.first += partial[b].first;
        sum.second += partial[b].second;
    }
    return hlm_warp_dots(sum);
}

HLM_DEVICE hlm_dots hlm_end_sweep(hlm_crew *crew, hlm_dots dots) {
    hlm_crew_room *room = crew->hand.room;
    dots = hlm_warp_dots(dots);
    if (hlm_lane_number() == 0) room->of_warp[hlm_warp_number()] = dots;
    __syncthreads();
    if (hlm_warp_number() == 0) {
        dots = room->of_warp[hlm_lane_number() % HLM_CREW_WARPS];
        dots = {hlm_team_sum(dots.first, HLM_CREW_WARPS),
                hlm_team_sum(dots.second, HLM_CREW_WARPS)};
        if (gridDim.x > 1) dots = hlm_meet_blocks(crew, dots);
        if (threadIdx.x == 0) room->total = dots;
    }
    __syncthreads();
    crew->phase = !crew->phase;
    return room->total;
}

template <auto SWEEP> HLM_DEVICE hlm_dots hlm_run_sweep(hlm_crew *crew, const hlm_progress *s) {
    hlm_dots dots = {0, 0};
    SWEEP(crew->k, s, crew->hand, &dots);
    return hlm_end_sweep(crew, dots);
}

/* The grid has one size for all sweeps. */
#define HLM_CREW_RUN(crew, name, s, work) hlm_run_sweep<name>((crew), (s))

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
