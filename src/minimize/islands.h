/* Edges alone do not tell how an island of poses is turned against position priors, or against the
 * landmarks that it shares with others. */
#ifndef HLM_MINIMIZE_ISLANDS_H
#define HLM_MINIMIZE_ISLANDS_H

#include "minimize/laplacian.h"

/* Moves each island that the orientations in `graph` left loose, as a whole, onto those points.
 * False if memory ran out. */
bool hlm_align_islands(const hlm_laplacian *graph, hlm_arena *scratch, double *state);

#endif
