/* Compares a callback's Jacobians with central differences. */
#ifndef HLM_PROBLEM_JACOBIAN_CHECK_H
#define HLM_PROBLEM_JACOBIAN_CHECK_H

#include "problem/problem.h"

/* For a batch that is evaluated on the host. A wrong entry is no failure here. */
hlm_status hlm_find_worst_entry(const hlm_problem *problem, const hlm_batch *batch,
                                const double *state, double tolerance, hlm_jacobian_check *worst,
                                hlm_error *error);

#endif
