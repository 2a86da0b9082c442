/* Products with a block-sparse matrix: y = alpha A x + beta y, and the same with A's transpose.
 *
 * Prepare once for a pattern, and then multiply as often as the values or the vectors change. The
 * conventions are those of linear.h, except that the matrix's values are borrowed. */
#ifndef HELMERT_BSR_H
#define HELMERT_BSR_H

#include <helmert/linear.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct hlm_bsr hlm_bsr;

HLM_API hlm_status hlm_bsr_create(hlm_bsr **bsr);
HLM_API void hlm_bsr_destroy(hlm_bsr *bsr);
HLM_API const char *hlm_bsr_message(const hlm_bsr *bsr);

/* As hlm_linear_set_stream. A handle's products share a workspace, so they must not overlap. */
HLM_API hlm_status hlm_bsr_set_stream(hlm_bsr *bsr, void *stream);

/* Prepares both products with `a`, which is HLM_BSR and HLM_WHOLE. Its indices are copied. Its
 * values are not: each product reads them anew, so change them in place, and keep them where they
 * are until the last product has finished.
 *
 * The options are `device`, whose `auto` is wherever the matrix lies, and `threads`. After a
 * failure, the earlier matrix stands. */
HLM_API hlm_status hlm_bsr_borrow(hlm_bsr *bsr, const hlm_matrix *a, const hlm_options *options);

enum { HLM_UNTRANSPOSED = 0, HLM_TRANSPOSED = 1 };

/* For each vector of x and y, which have the matrix's type of number and do not overlap. Where
 * beta is 0, y is not read.
 *
 * With all arrays in device memory, this only puts kernels on the stream, and can be captured in a
 * graph. On a GPU, what is in host memory is copied for each product, and the call waits. */
HLM_API hlm_status hlm_bsr_multiply(hlm_bsr *bsr, int32_t operation, double alpha,
                                    const hlm_vectors *x, double beta, const hlm_vectors *y);

#ifdef __cplusplus
}
#endif

#endif
