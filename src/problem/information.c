#include "problem/information.h"

#include "math/terms.h"

/* Six digits move each entry of a matrix with a unit diagonal by up to this much. */
static const double ROUNDING = 5e-6;
/* A diagonal entry that should be zero may come out as this much of the largest, of either sign. */
static const double NOISE = 1e-14;

/* Gaussian elimination succeeds once the diagonal is raised by what rounding could have taken. */
bool hlm_information_is_semidefinite(int32_t n, const double *information, double *scratch) {
    double largest = 0;
    for (int32_t i = 0; i < HLM_TRIANGLE(n); i++) largest = HLM_MAX(largest, fabs(information[i]));
    if (largest == 0) return true;
    for (int32_t i = 0; i < HLM_TRIANGLE(n); i++) scratch[i] = information[i] / largest;
    for (int32_t i = 0; i < n; i++) {
        double *diagonal = &scratch[hlm_information_index(n, i, i)];
        *diagonal += HLM_MIN(n, 6) * ROUNDING * fabs(*diagonal) + NOISE;
    }
    for (int32_t i = 0; i < n; i++) {
        const double *row = &scratch[hlm_information_index(n, i, i)];
        if (!(row[0] > 0)) return false;
        for (int32_t r = 1; r < n - i; r++) {
            double *below = &scratch[hlm_information_index(n, i + r, i + r)];
            const double multiple = row[r] / row[0];
            for (int32_t c = r; multiple != 0 && c < n - i; c++) below[c - r] -= multiple * row[c];
        }
    }
    return true;
}
