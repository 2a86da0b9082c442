/* The chordal start: orientations by one linear solve, and positions by another. */
#ifndef HLM_MINIMIZE_CHORDAL_H
#define HLM_MINIMIZE_CHORDAL_H

#include "minimize/levelling.h"

/* Where a start leaves an edge this many radians off, noise may have wound a loop wrongly. */
static const double HLM_DOUBTFUL_TURN = 1;

typedef struct {
    hlm_engine *engine;
    const hlm_hold *holds;
    hlm_levelling *levelling;
    const double *tame_tree; /* a start that suits levelling and leaves no turn in doubt, or NULL */
    int64_t factorizations;  /* that the start took */
} hlm_chordal;

/* `own` has the values of what is held. The engine loses its linearization. */
hlm_status hlm_find_chordal_start(hlm_chordal *chordal, const double *own, hlm_arena *scratch,
                                  double *state);

#endif
