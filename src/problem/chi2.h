/* chi2 by a plain loop on the host, for reports and diagnoses. Solves use their back end. */
#ifndef HLM_PROBLEM_CHI2_H
#define HLM_PROBLEM_CHI2_H

#include "problem/problem.h"

/* Of a built-in factor: at its variables' values one after the other, or at a state. */
double hlm_chi2_at(const hlm_batch *batch, int64_t factor, const double *values);
double hlm_factor_chi2(const hlm_problem *problem, const hlm_batch *batch, int64_t factor,
                       const double *state);

/* The numerical failure of a factor whose chi2 is not finite. */
hlm_status hlm_blame_factor(const hlm_problem *problem, const hlm_batch *batch, int64_t factor,
                            hlm_error *error);

/* A sum that is not finite is such a failure. If some factors need a GPU, the others are still
 * checked, and `chi2` is NaN. */
hlm_status hlm_problem_chi2(const hlm_problem *problem, const double *state, double *chi2,
                            hlm_error *error);

#endif
