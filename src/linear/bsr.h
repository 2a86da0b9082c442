/* The product with a block-sparse matrix, on one device and in one precision.
 *
 * A transpose is one more matrix over the same values, so a device has only the plain product. */
#ifndef HLM_LINEAR_BSR_H
#define HLM_LINEAR_BSR_H

#include "linear/queue.h"

typedef struct {
    hlm_csr blocks;        /* the pattern, on the device */
    const int32_t *source; /* each block's place among the values. NULL if they are in order. */
    int32_t height, width;
    int32_t row_step, column_step; /* between the numbers of a block */
} hlm_block_rows;

/* y = alpha A x + beta y. The arrays are on the device, in the method's precision. */
typedef struct {
    const void *values, *x;
    void *y;
    double alpha, beta;
} hlm_bsr_operands;

typedef struct hlm_bsr_method {
    /* `start` is the pattern's in host memory. The state lives in the queue's arena. */
    hlm_status (*prepare)(hlm_queue *queue, const hlm_block_rows *a, const int32_t *start,
                          void **state);
    /* Neither allocates nor waits. */
    hlm_status (*multiply)(hlm_queue *queue, const void *state, const hlm_bsr_operands *product);
} hlm_bsr_method;

#endif
