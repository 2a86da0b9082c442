#include "problem/information.h"

#include <float.h>

#include "math/factor_table.h"
#include "math/terms.h"

/* Six digits move each entry of a matrix with a unit diagonal by up to this much. */
static const double ROUNDING = 5e-6;
/* A diagonal entry that should be zero may come out as this much of the largest, of either sign. */
static const double NOISE = 1e-14;

static double largest_entry(int32_t n, const double *information) {
    double largest = 0;
    for (int32_t i = 0; i < HLM_TRIANGLE(n); i++) largest = HLM_MAX(largest, fabs(information[i]));
    return largest;
}

static bool is_nonnegative_diagonal(int32_t n, const double *entry) {
    for (int32_t row = 0; row < n; row++) {
        if (*entry++ < 0) return false;
        for (int32_t column = row + 1; column < n; column++)
            if (*entry++ != 0) return false;
    }
    return true;
}

/* Plain elimination, which unrolls for a constant n. What is not finite ends up in a pivot. */
HLM_INLINE bool has_positive_pivots(int32_t n, const double *information) {
    double a[HLM_MAX_RESIDUALS][HLM_MAX_RESIDUALS];
    bool positive = true;
    HLM_UNROLL
    for (int32_t r = 0; r < n; r++) {
        HLM_UNROLL
        for (int32_t c = r; c < n; c++) a[r][c] = *information++;
    }
    HLM_UNROLL
    for (int32_t i = 0; i < n; i++) {
        positive &= (a[i][i] > 0) & (a[i][i] <= DBL_MAX);
        const double inverse = 1 / a[i][i];
        HLM_UNROLL
        for (int32_t r = i + 1; r < n; r++) {
            HLM_UNROLL
            for (int32_t c = r; c < n; c++) a[r][c] -= a[i][r] * inverse * a[i][c];
        }
    }
    return positive;
}

bool hlm_information_is_plainly_definite(int32_t n, const double *information) {
    switch (n) {
    case 2: return has_positive_pivots(2, information);
    case 3: return has_positive_pivots(3, information);
    case 6: return has_positive_pivots(6, information);
    default: return false;
    }
}

/* Gaussian elimination succeeds once the diagonal is raised by what rounding could have taken. */
bool hlm_information_is_semidefinite(int32_t n, const double *information, double *scratch) {
    if (is_nonnegative_diagonal(n, information)) return true;
    const double largest = largest_entry(n, information);
    for (int32_t i = 0; i < HLM_TRIANGLE(n); i++) scratch[i] = information[i] / largest;
    for (int32_t i = 0; i < n; i++) {
        double *diagonal = &scratch[hlm_information_index(n, i, i)];
        *diagonal += HLM_MIN(n, HLM_MAX_RESIDUALS) * ROUNDING * fabs(*diagonal) + NOISE;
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

HLM_INLINE bool pack_if_exactly_symmetric(int32_t n, const double *whole, double *information) {
    double gaps = 0;
    HLM_UNROLL
    for (int32_t r = 0; r < n; r++) {
        *information++ = whole[r * n + r];
        HLM_UNROLL
        for (int32_t c = r + 1; c < n; c++) {
            *information++ = whole[r * n + c];
            gaps += fabs(whole[r * n + c] - whole[c * n + r]);
        }
    }
    return gaps == 0;
}

bool hlm_information_pack(int32_t n, const double *whole, double *information) {
    if (n == 3 && pack_if_exactly_symmetric(3, whole, information)) return true;
    if (n == 6 && pack_if_exactly_symmetric(6, whole, information)) return true;
    double largest = 0;
    for (int32_t i = 0; i < n; i++) largest = HLM_MAX(largest, fabs(whole[i * n + i]));
    bool symmetric = true;
    for (int32_t r = 0; r < n; r++)
        for (int32_t c = r; c < n; c++) {
            const double gap = whole[c * n + r] - whole[r * n + c];
            *information++ = whole[r * n + c] + gap / 2;
            if (fabs(gap) <= NOISE * largest) continue;
            symmetric &= fabs(gap) <= ROUNDING * sqrt(fabs(whole[r * n + r] * whole[c * n + c]));
        }
    return symmetric;
}

typedef double square[HLM_MAX_RESIDUALS][HLM_MAX_RESIDUALS];

static void rotate_pair(double *x, double *y, double cosine, double sine) {
    const double old_x = *x;
    *x = cosine * old_x - sine * *y;
    *y = sine * old_x + cosine * *y;
}

/* One sweep of Jacobi's method, which turns `a` into its eigenvalues and gathers the eigenvectors
 * in the columns of `vectors`. Returns whether there was anything left to do. */
static bool jacobi_sweep(int32_t n, square a, square vectors) {
    bool rotated = false;
    for (int32_t p = 0; p < n; p++)
        for (int32_t q = p + 1; q < n; q++) {
            if (fabs(a[p][q]) < 1e-30) continue;
            const double ratio = (a[q][q] - a[p][p]) / (2 * a[p][q]);
            const double tangent = copysign(1, ratio) / (fabs(ratio) + sqrt(ratio * ratio + 1));
            const double cosine = 1 / sqrt(tangent * tangent + 1), sine = tangent * cosine;
            for (int32_t i = 0; i < n; i++) rotate_pair(&a[i][p], &a[i][q], cosine, sine);
            for (int32_t i = 0; i < n; i++) rotate_pair(&a[p][i], &a[q][i], cosine, sine);
            for (int32_t i = 0; i < n; i++)
                rotate_pair(&vectors[i][p], &vectors[i][q], cosine, sine);
            a[p][q] = a[q][p] = 0;
            rotated = true;
        }
    return rotated;
}

void hlm_information_repair(int32_t n, double *information) {
    const double largest = largest_entry(n, information);
    if (largest == 0) return;
    square a, vectors;
    for (int32_t r = 0; r < n; r++)
        for (int32_t c = 0; c < n; c++) {
            a[r][c] = information[hlm_information_index(n, r, c)] / largest;
            vectors[r][c] = r == c;
        }
    for (int32_t sweep = 0; sweep < 50; sweep++)
        if (!jacobi_sweep(n, a, vectors)) break;
    for (int32_t r = 0; r < n; r++)
        for (int32_t c = r; c < n; c++) {
            double sum = 0;
            for (int32_t k = 0; k < n; k++)
                sum += HLM_MAX(a[k][k], 0) * vectors[r][k] * vectors[c][k];
            *information++ = sum * largest;
        }
}

void hlm_information_root(int32_t n, const double *w, double *u) {
    memcpy(u, w, (size_t)HLM_TRIANGLE((int64_t)n) * sizeof *u);
    for (int32_t r = 0; r < n; r++) {
        const int32_t diagonal = hlm_information_index(n, r, r);
        double *row = u + diagonal;
        const double scale =
            *row > 4 * n * DBL_EPSILON * w[diagonal] && *row > 0 ? 1 / sqrt(*row) : 0;
        for (int32_t c = 0; c < n - r; c++) row[c] *= scale;
        for (int32_t k = 1; k < n - r; k++) {
            double *below = u + hlm_information_index(n, r + k, r + k);
            for (int32_t c = k; row[k] != 0 && c < n - r; c++) below[c - k] -= row[k] * row[c];
        }
    }
}
