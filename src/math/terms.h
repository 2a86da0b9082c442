/* What one factor adds to chi2 and to the normal equations.
 *
 * Its `terms` are the lower triangle, by rows, of [-e J]^T W [-e J]: chi2 in the corner, its share
 * of the right-hand side under that, and J^T W J in the rest. */
#ifndef HLM_MATH_TERMS_H
#define HLM_MATH_TERMS_H

#include "base/lane.h"

#define HLM_TERM_COUNT(steps) HLM_TRIANGLE((steps) + 1)

/* Rows and columns count as the Jacobian's columns do, and the residual is the one before. */
enum { HLM_RESIDUAL_COLUMN = -1 };

HLM_INLINE int32_t hlm_term_index(int32_t row, int32_t column) {
    return HLM_TRIANGLE(HLM_MAX(row, column) + 1) + HLM_MIN(row, column) + 1;
}

/* Into an information matrix of order n, which is stored as its upper triangle by rows. */
HLM_INLINE int32_t hlm_information_index(int32_t n, int32_t row, int32_t column) {
    const int32_t low = HLM_MIN(row, column), high = HLM_MAX(row, column);
    return low * n - HLM_TRIANGLE(low) + high;
}

/* weighted = W v, where the entries of v are `stride` apart. */
HLM_INLINE void hlm_weigh(int32_t n, const hlm_lane *w, const hlm_lane *v, int32_t stride,
                          hlm_lane *weighted) {
    HLM_UNROLL
    for (int32_t r = 0; r < n; r++) {
        hlm_lane sum = w[r] * v[0];
        HLM_UNROLL
        for (int32_t c = 1; c < n; c++) sum += w[hlm_information_index(n, r, c)] * v[c * stride];
        weighted[r] = sum;
    }
}

HLM_INLINE hlm_lane hlm_strided_dot(int32_t n, const hlm_lane *a, const hlm_lane *b,
                                    int32_t stride) {
    hlm_lane sum = a[0] * b[0];
    HLM_UNROLL
    for (int32_t i = 1; i < n; i++) sum += a[i] * b[i * stride];
    return sum;
}

/* `scratch` holds a residual, here and below. */
HLM_INLINE hlm_lane hlm_chi2(int32_t residuals, const hlm_lane *w, const hlm_lane *e,
                             hlm_lane *scratch) {
    hlm_weigh(residuals, w, e, 1, scratch);
    return hlm_strided_dot(residuals, scratch, e, 1);
}

HLM_INLINE void hlm_normal_terms(int32_t residuals, int32_t steps, const hlm_lane *w,
                                 const hlm_lane *e, const hlm_lane *j, hlm_lane *scratch,
                                 hlm_lane *terms) {
    terms[0] = hlm_chi2(residuals, w, e, scratch);
    HLM_UNROLL
    for (int32_t row = 0; row < steps; row++) {
        hlm_weigh(residuals, w, j + row, steps, scratch);
        HLM_UNROLL
        for (int32_t column = 0; column <= row; column++)
            terms[hlm_term_index(row, column)] =
                hlm_strided_dot(residuals, scratch, j + column, steps);
        terms[hlm_term_index(row, HLM_RESIDUAL_COLUMN)] =
            -hlm_strided_dot(residuals, scratch, e, 1);
    }
}

#endif
