/* One call of a factor type's callback on the host, or the many that its differences take. */
#ifndef HLM_PROBLEM_CALLS_H
#define HLM_PROBLEM_CALLS_H

#include "problem/problem.h"

/* The doubles that hlm_call_back needs as `scratch`, for so many factors. */
int64_t hlm_call_scratch_size(const hlm_batch *batch, int64_t count);

/* Fills the residuals, and the Jacobians if they are asked for. `size` and `device` are set here.
 */
hlm_status hlm_call_back(const hlm_batch *batch, hlm_evaluation asked, double *scratch,
                         hlm_error *error);

/* Just the one call, with arrays wherever the callback wants them. */
hlm_status hlm_call_once(const hlm_batch *batch, const hlm_evaluation *asked, hlm_error *error);

#endif
