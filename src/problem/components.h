/* The connected components of a problem's graph. */
#ifndef HLM_PROBLEM_COMPONENTS_H
#define HLM_PROBLEM_COMPONENTS_H

#include "problem/problem.h"

/* For components by other links. Labels start as their own index or HLM_NONE, and once settled are
 * the lowest index in their component. */
void hlm_join_labels(int32_t *parents, int32_t a, int32_t b);
void hlm_settle_labels(int32_t *parents, int32_t count);

/* Labels each variable with the lowest index in its component, or HLM_NONE if it has no factor.
 * With `cut_at_fixed`, fixed variables join nothing and are HLM_NONE too. */
void hlm_label_components(const hlm_problem *problem, bool cut_at_fixed, int32_t *labels);

/* Counts the components that have a factor, and the variables that have none. */
hlm_status hlm_count_components(const hlm_problem *problem, int64_t *components,
                                int64_t *unused_variables, hlm_error *error);

#endif
