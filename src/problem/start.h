/* The values that a solve starts from. */
#ifndef HLM_PROBLEM_START_H
#define HLM_PROBLEM_START_H

#include "base/options.h"
#include "problem/problem.h"

/* Whether every variable has a value of its own. */
bool hlm_has_all_values(const hlm_problem *problem);

/* Fills `state`, which is laid out as the problem's values, with unit quaternions throughout.
 *
 * HLM_INIT_FILE keeps the values that are there, and chains odometry for the others.
 * HLM_INIT_TREE keeps only what anchors each component, and follows a spanning tree from there. */
hlm_status hlm_start(const hlm_problem *problem, hlm_init init, double *state, hlm_error *error);

/* The tree's positions for the orientations in `oriented`, except those that begin with a NaN. */
hlm_status hlm_start_oriented(const hlm_problem *problem, const double *oriented, double *state,
                              hlm_error *error);

/* Undoes what a start has done to the fixed components of variables that have values. */
void hlm_restore_fixed_components(const hlm_problem *problem, double *state);

#endif
