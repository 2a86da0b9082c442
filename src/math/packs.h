/* Factors that users define are evaluated in packs. A pack's results are the residuals and then the
 * Jacobian by rows, each as the numbers of all its factors side by side. */
#ifndef HLM_MATH_PACKS_H
#define HLM_MATH_PACKS_H

#include "math/terms.h"

enum { HLM_PACK = 64 };

/* Factors to evaluate, in the memory of the device that does it. */
typedef struct {
    const int32_t *value_at; /* per factor and variable: where its numbers begin in the state */
    const double *state, *measurements;
    double *results; /* pack after pack */
    int32_t count, measurement_stride;
} hlm_factor_run;

/* Where a factor's first result is. The others follow HLM_PACK apart. */
HLM_INLINE int64_t hlm_first_result(int64_t factor, int32_t result_count) {
    return factor / HLM_PACK * HLM_PACK * result_count + factor % HLM_PACK;
}

/* The numbers that the results of so many factors take. */
HLM_INLINE int64_t hlm_results_size(int64_t count, int32_t result_count) {
    return HLM_ROUND_UP(count, HLM_PACK) * result_count;
}

#if !defined(HLM_VECTOR_BYTES) /* one factor at a time from here on */

/* Entry `row` of W v, where the entries of v are `stride` apart. */
HLM_INLINE double hlm_weighted_entry(int32_t n, const double *w, int32_t row, const double *v,
                                     int64_t stride) {
    double sum = 0;
    for (int32_t c = 0; c < n; c++) sum += w[hlm_information_index(n, row, c)] * v[c * stride];
    return sum;
}

/* With NULL for `w`, the information is the identity. */
HLM_INLINE double hlm_packed_chi2(int32_t n, const double *w, const double *e) {
    double sum = 0;
    for (int32_t r = 0; r < n; r++)
        sum += e[r * HLM_PACK] * (w ? hlm_weighted_entry(n, w, r, e, HLM_PACK) : e[r * HLM_PACK]);
    return sum;
}

#endif

#endif
