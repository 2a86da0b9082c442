/* Which values the minimizer opens with: the caller's, a spanning tree's, or a chordal start. */
#ifndef HLM_MINIMIZE_OPENING_H
#define HLM_MINIMIZE_OPENING_H

#include "minimize/chordal.h"

/* The first four fields are given, and the rest start zeroed. */
typedef struct {
    hlm_chordal chordal;
    double *state; /* loaded into the engine, before the calls below and after they succeed */
    bool state_is_tree;
    hlm_score *score;
    const char *name; /* of the start that replaced `state`, or NULL */

    hlm_arena arena; /* for the caller to release */
    double *tree;    /* once it has been grown */
} hlm_opening;

/* Does ahead of time what needs no analysis. It suits an engine's `meanwhile`, with an
 * opening as the `user`. */
hlm_status hlm_prepare_opening(void *user, hlm_error *error);

/* Takes the chordal start, even if `state` costs less. */
hlm_status hlm_open_chordally(hlm_opening *opening);

/* Keeps `state` if it is good enough, or turns out to be best. */
hlm_status hlm_open_well(hlm_opening *opening);

#endif
