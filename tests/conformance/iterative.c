#include "iterative.h"

int32_t sized(int32_t emulated, int32_t otherwise) {
    return tested.emulated || tested.small ? emulated : otherwise;
}

double length_of(const double *x, int32_t count) {
    double length = 0;
    for (int32_t i = 0; i < count; i++) length = hypot(length, x[i]);
    return length;
}

double relative_residual(const test_system *s) {
    return system_residual(s) / length_of(s->b, s->rows);
}

void eliminate_densely(long double *m, int32_t n, int32_t width) {
    for (int32_t c = 0; c < n; c++) {
        int32_t best = c;
        for (int32_t i = c; i < n; i++)
            if (fabsl(m[i * width + c]) > fabsl(m[best * width + c])) best = i;
        const long double pivot = m[best * width + c];
        for (int32_t j = c; j < width; j++) {
            const long double entry = m[best * width + j] / pivot;
            m[best * width + j] = m[c * width + j];
            m[c * width + j] = entry;
        }
        for (int32_t i = 0; i < n; i++) {
            const long double multiple = i == c ? 0 : m[i * width + c];
            for (int32_t j = c; j < width && multiple != 0; j++)
                m[i * width + j] -= multiple * m[c * width + j];
        }
    }
}

double relative_error(test_system *s) {
    const int32_t n = s->columns, width = n + 1;
    long double *m = HLM_NEW_ZEROED(&s->arena, long double, (int64_t)n *width);
    assert_non_null(m);
    for (int32_t r = 0; r < s->rows; r++)
        for (int32_t i = 0; i < n; i++) {
            const long double weight = s->rows == n ? r == i : (long double)ENTRY(s, r, i);
            for (int32_t j = 0; j < width && weight != 0; j++)
                m[i * width + j] += weight * (long double)(j < n ? ENTRY(s, r, j) : s->b[r]);
        }
    eliminate_densely(m, n, width);
    double error = 0;
    for (int32_t i = 0; i < n; i++) error = hypot(error, s->x[i] - (double)m[i * width + n]);
    return error / length_of(s->x, n);
}

void make_consistent(test_system *s, uint64_t seed) {
    for (int32_t c = 0; c < s->columns; c++) s->x[c] = random_normal(&seed);
    for (int32_t r = 0; r < s->rows; r++) {
        s->b[r] = 0;
        for (int32_t c = 0; c < s->columns; c++) s->b[r] += ENTRY(s, r, c) * s->x[c];
    }
}
