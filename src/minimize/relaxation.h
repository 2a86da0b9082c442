/* The linear problems of the chordal start. */
#ifndef HLM_MINIMIZE_RELAXATION_H
#define HLM_MINIMIZE_RELAXATION_H

#include "minimize/laplacian.h"

static const hlm_factor_type HLM_SIGHTING_TYPES[] = {HLM_SE2_POINT, HLM_SE3_POINT};

/* Whether the relaxation can orient such a variable. SO(2)'s block is too small to hold it. */
static inline bool hlm_can_relax(hlm_manifold manifold) {
    return manifold != HLM_VECTOR && manifold != HLM_SO2;
}

/* Replaces the orientations in `state`, from the relative ones alone. One that cannot be told is
 * marked by a NaN. */
hlm_status hlm_relax_orientations(hlm_laplacian *graph, double *state);

/* The same for SE(2) and SE(3), but the edges' translations and the landmarks have their say too.
 * That costs twice as much, and makes the vectors shrink faster. With a `push` of about chi2 per
 * pose along the present orientations, it is a step of inverse iteration, which evens their lengths
 * out. */
hlm_status hlm_relax_jointly(hlm_laplacian *graph, double push, double *state);

/* Replaces the positions of poses and landmarks, for the orientations and scales in `state`. */
hlm_status hlm_relax_positions(hlm_laplacian *graph, double *state);

#endif
