/* The pool as a crew for the sweeps in krylov/. A hand is a task with a range of the items. Their
 * number follows from the work alone, so sums do not depend on the threads. */
#ifndef HLM_CPU_CREW_H
#define HLM_CPU_CREW_H

#include "krylov/data.h"

#define HLM_CREW_INLINE HLM_INLINE

typedef struct {
    int32_t number, count;
} hlm_hand;

#define HLM_SWEEP(name)                                                                            \
    static void name(const hlm_krylov *k, const hlm_progress *s, hlm_hand hand, hlm_dots *dots)

enum { HLM_MOST_HANDS = 256, HLM_WORK_PER_HAND = 16384 };

typedef struct {
    hlm_pool *pool;
    const hlm_krylov *k;
    /* Of the sweep at hand. */
    void (*sweep)(const hlm_krylov *k, const hlm_progress *s, hlm_hand hand, hlm_dots *dots);
    const hlm_progress *s;
    int32_t hands;
    hlm_dots total, partial[HLM_MOST_HANDS];
} hlm_crew;

static inline void hlm_run_hand(void *context, int32_t index, int32_t thread) {
    (void)thread;
    hlm_crew *crew = context;
    hlm_dots dots = {0, 0};
    crew->sweep(crew->k, crew->s, (hlm_hand){index, crew->hands}, &dots);
    crew->partial[index] = dots;
}

static inline void hlm_do_sweep(hlm_crew *crew, const hlm_progress *s, int64_t work) {
    crew->s = s;
    crew->hands = (int32_t)HLM_MIN(work / HLM_WORK_PER_HAND + 1, HLM_MOST_HANDS);
    if (crew->hands == 1) /* as in the thousands of levels of a chain */
        hlm_run_hand(crew, 0, 0);
    else
        hlm_pool_run(crew->pool, crew->hands, hlm_run_hand, crew);
    for (int32_t h = 0; h < crew->hands; h++) {
        crew->total.first += crew->partial[h].first;
        crew->total.second += crew->partial[h].second;
    }
}

/* `work` is about the count of numbers that the sweep reads. */
#define HLM_DO_SWEEP(crew, name, s, work)                                                          \
    ((crew)->sweep = (name), hlm_do_sweep((crew), (s), (work)))

/* The pool has already waited for every hand. */
HLM_INLINE void hlm_meet(hlm_crew *crew) {
    (void)crew;
}

HLM_INLINE hlm_dots hlm_meet_and_add(hlm_crew *crew) {
    const hlm_dots total = crew->total;
    crew->total = (hlm_dots){0, 0};
    return total;
}

HLM_INLINE int64_t hlm_stage_work(const hlm_slicing *slicing, int32_t stage) {
    const int32_t first = slicing->stage_start[stage], end = slicing->stage_start[stage + 1];
    if (first == end) return 0;
    const hlm_slice *from = slicing->slices + first, *last = slicing->slices + end - 1;
    return last->entry - from->entry + 4 * (int64_t)(last->row - from->row);
}

HLM_INLINE int64_t hlm_tile_work(const hlm_krylov *k) {
    return 2 * (int64_t)k->tiling.values + 3 * (int64_t)k->tiling.order;
}

/* Rows that a hand takes through many vectors together, so that it reads each in long runs. */
enum { HLM_ROWS_AT_ONCE = 256 };

/* A team is one thread here. */
enum { HLM_SMALL_TEAM = 1, HLM_LARGE_TEAM = 1 };

HLM_INLINE hlm_share hlm_share_of(hlm_hand hand, int64_t first, int64_t end, int32_t team) {
    (void)team;
    if (hand.count == 1) return (hlm_share){first, end, 1, 0, 1};
    return (hlm_share){first + (end - first) * hand.number / hand.count,
                       first + (end - first) * (hand.number + 1) / hand.count, 1, 0, 1};
}

HLM_INLINE void hlm_team_barrier(int32_t team) {
    (void)team;
}

HLM_INLINE hlm_dots hlm_team_dots(hlm_dots parts, int32_t team) {
    (void)team;
    return parts;
}

HLM_INLINE double hlm_team_total(double part, int32_t team) {
    (void)team;
    return part;
}

#endif
