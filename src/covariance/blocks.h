/* Blocks of the covariance, for any pair of variables. */
#ifndef HLM_COVARIANCE_BLOCKS_H
#define HLM_COVARIANCE_BLOCKS_H

#include "covariance/finding.h"

typedef struct {
    int32_t variable, other; /* of its rows, and of its columns */
    int64_t at;              /* where its numbers begin, by rows */
} hlm_block_request;

/* Blocks that the selected inverse lacks come from solves, on threads of their own. */
hlm_status hlm_fill_blocks(hlm_posterior *posterior, hlm_frame frame, hlm_covariance_part part,
                           int64_t count, const hlm_block_request *requests, hlm_finding *scratch,
                           double *numbers);

#endif
