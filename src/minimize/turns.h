/* How far a start is turned from what its factors say, or from another start. */
#ifndef HLM_MINIMIZE_TURNS_H
#define HLM_MINIMIZE_TURNS_H

#include "problem/problem.h"

bool hlm_edges_turn_little(const hlm_problem *problem, const double *state, double angle);

/* Where landmarks alone close the loops, drift shows only in them. */
bool hlm_sightings_turn_little(const hlm_problem *problem, const double *state, double angle);

/* Priors close loops by way of the world. Those that leave an orientation open do not count. */
bool hlm_priors_turn_little(const hlm_problem *problem, const double *state, double angle);

/* Edges and sightings, which no motion of the whole changes. */
static inline bool hlm_factors_turn_little(const hlm_problem *problem, const double *state,
                                           double angle) {
    return hlm_edges_turn_little(problem, state, angle) &&
           hlm_sightings_turn_little(problem, state, angle);
}

/* Whether each pose is turned within `angle` of the same in `other`. */
bool hlm_turns_as(const hlm_problem *problem, const double *state, const double *other,
                  double angle);

#endif
