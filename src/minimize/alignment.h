/* Moves a whole bundle onto its cameras' position priors. */
#ifndef HLM_MINIMIZE_ALIGNMENT_H
#define HLM_MINIMIZE_ALIGNMENT_H

#include "problem/gauge.h"

/* Turns, scales and shifts all free poses and points in `state`, if that lowers chi2 and nothing
 * but the priors ties the bundle to the world. `moved` says whether it did. */
hlm_status hlm_align_to_priors(const hlm_problem *problem, const hlm_hold *holds, double *state,
                               bool *moved, hlm_error *error);

#endif
