/* The chordal start: orientations by one linear solve, and positions by another. */
#ifndef HLM_MINIMIZE_CHORDAL_H
#define HLM_MINIMIZE_CHORDAL_H

#include "minimize/engine.h"

/* An engine that has begun from `state`, as it has again when a call here succeeds. */
typedef struct {
    hlm_engine *engine;
    const hlm_hold *holds;
    double *state;
    hlm_score *score;
    int64_t factorizations; /* that the start took */
    bool is_chordal;        /* whether `state` was replaced */
} hlm_chordal;

/* Whatever it costs. */
hlm_status hlm_start_chordally(hlm_chordal *start);

/* Unless `state` is good enough, or turns out to be better. */
hlm_status hlm_try_chordal_start(hlm_chordal *start);

#endif
