/* What the Cholesky methods of both devices share: the matrix as blocks, and its analysis. */
#ifndef HLM_LINEAR_SYMMETRIC_H
#define HLM_LINEAR_SYMMETRIC_H

#include "linear/method.h"
#include "plan/analysis.h"

typedef struct {
    hlm_queue *queue;
    const hlm_linear_system *system;
    hlm_analysis analysis;
    int32_t value_count; /* 0 where the factorization reads A itself */
    /* On the device. */
    const int32_t *source; /* per number of the blocks: its entry of A, or HLM_NONE */
    double *values;
} hlm_symmetric;

/* Adds its own arrays to the request. */
hlm_status hlm_symmetric_analyse(hlm_queue *queue, const hlm_linear_system *system,
                                 hlm_factor_style style, size_t real_bytes, hlm_request *request,
                                 hlm_symmetric *symmetric, hlm_linear_plan *plan);

/* Fills `values` from the system's. */
void hlm_symmetric_load(const hlm_symmetric *symmetric);

#endif
