/* The arguments of the kernels in math/vectors.h. All pointers are on the device that runs them. */
#ifndef HLM_MATH_OPERANDS_H
#define HLM_MATH_OPERANDS_H

#include "base/common.h"

/* Compressed rows, counted from 0. */
typedef struct {
    int32_t rows, columns, entries;
    const int32_t *start, *column;
    double *values;
} hlm_csr;

/* What a kernel finds over all its items: the largest of one thing, and the sums of four. */
typedef struct {
    double largest, sums[4];
} hlm_totals;

enum { HLM_MOST_PARTIAL_TOTALS = 1024 };

typedef struct {
    hlm_csr a;
    const int32_t *map, *map_start;
    const float *floats;
    float *float_result;
    const double *x, *y, *scale;
    double *result;
    double alpha, beta;
    const hlm_totals *known; /* an earlier kernel's */
    hlm_totals *totals;      /* NULL if they are not wanted */
} hlm_operands;

/* EACH has a thread to an item. ROW has a team of threads to a row of `a`. */
#define HLM_VECTOR_KERNELS(EACH, ROW)                                                              \
    EACH(gather)                                                                                   \
    EACH(narrow)                                                                                   \
    EACH(combine)                                                                                  \
    EACH(clear)                                                                                    \
    EACH(normalise)                                                                                \
    EACH(restore)                                                                                  \
    EACH(compare_indices)                                                                          \
    EACH(scale_diagonal)                                                                           \
    EACH(shift_diagonal)                                                                           \
    EACH(root)                                                                                     \
    EACH(keep_better)                                                                              \
    EACH(test_pivot)                                                                               \
    EACH(to_cholesky)                                                                              \
    EACH(from_cholesky)                                                                            \
    ROW(multiply)                                                                                  \
    ROW(residual)                                                                                  \
    ROW(energy)                                                                                    \
    ROW(scale_row)                                                                                 \
    ROW(balance_row)                                                                               \
    ROW(apply_scales)                                                                              \
    ROW(compare_mirror)

#define HLM_NAME_VECTOR_KERNEL(name) HLM_VECTOR_##name,
typedef enum {
    HLM_VECTOR_KERNELS(HLM_NAME_VECTOR_KERNEL, HLM_NAME_VECTOR_KERNEL)
} hlm_vector_kernel;

#endif
