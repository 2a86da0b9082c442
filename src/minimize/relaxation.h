/* Orientations from the relative ones alone, by one linear solve. */
#ifndef HLM_MINIMIZE_RELAXATION_H
#define HLM_MINIMIZE_RELAXATION_H

#include "minimize/engine.h"

/* Whether the relaxation can orient such a variable. SO(2)'s block is too small to hold it. */
static inline bool hlm_can_relax(hlm_manifold manifold) {
    return manifold != HLM_VECTOR && manifold != HLM_SO2;
}

/* Replaces the orientations in `state`. Those of held poses stay, and so does one in each island
 * that nothing else orients. The engine must have `solve_system`, and loses its linearization.
 * Returns the number of factorizations in `solves`. */
hlm_status hlm_relax_orientations(hlm_engine *engine, hlm_arena *scratch, double *state,
                                  int64_t *solves);

#endif
