/* What the dense solvers share: the solves with their triangles.
 *
 * Whoever includes this first defines HLM_TEAM, which marks a function, and:
 *   hlm_member(), hlm_members()  a thread's number in its team, and their count
 *   hlm_meet()                   a barrier
 *   hlm_best(candidate)          the team's best, which is a barrier too
 *   hlm_watch(progress, turns), hlm_post(progress, value)  to wait for another team */
#ifndef HLM_MATH_DENSE_H
#define HLM_MATH_DENSE_H

#include "base/lane.h"
#include "math/dense_data.h"

#define HLM_FOR_SHARE(i, first, end)                                                               \
    for (int64_t i = (int64_t)(first) + hlm_member(); (i) < (end); (i) += hlm_members())

HLM_TEAM hlm_real *hlm_dense_column(const hlm_dense *d, int64_t column) {
    return (hlm_real *)d->matrix + column * d->stride;
}

HLM_TEAM hlm_real hlm_size(hlm_real x) {
    return x < 0 ? -x : x;
}

HLM_TEAM void hlm_subtract_multiple(hlm_real *__restrict y, const hlm_real *__restrict x,
                                    hlm_real multiple, int64_t first, int64_t end) {
    HLM_FOR_SHARE(i, first, end) y[i] -= x[i] * multiple;
}

/* With the mirror, both substitutions go along columns, and neither needs a sum over the team. */
HLM_TEAM void hlm_mirror_column(const hlm_dense *d, int32_t column, int32_t team) {
    (void)team;
    HLM_FOR_SHARE(row, 0, column)
        hlm_dense_column(d, column)[row] = hlm_dense_column(d, row)[column];
}

HLM_TEAM void hlm_substitute_forward(const hlm_dense *d, int32_t task, int32_t team) {
    (void)task, (void)team;
    const int32_t n = d->a.columns;
    hlm_real *y = (hlm_real *)d->reduced, *half = (hlm_real *)d->half;
    const hlm_real *inverse = (const hlm_real *)d->inverse, *beside = (const hlm_real *)d->beside;
    HLM_FOR_SHARE(i, 0, n) y[i] = (hlm_real)d->b[d->origin[i]];
    hlm_meet();
    for (int32_t k = 0; k < n; k++) {
        const hlm_real value = y[k] * ((const hlm_real *)d->reciprocals)[k];
        if (hlm_member() == 0) half[k] = value;
        hlm_subtract_multiple(y, hlm_dense_column(d, k), value, k + 1, n);
        hlm_meet();
    }
    if (!inverse) return;
    HLM_FOR_SHARE(i, 0, n) {
        half[i] = inverse[i] * y[i] + (i + 1 < n ? beside[i] * y[i + 1] : 0) +
                  (i > 0 ? beside[i - 1] * y[i - 1] : 0);
    }
}

HLM_TEAM void hlm_substitute_back(const hlm_dense *d, int32_t task, int32_t team) {
    (void)task, (void)team;
    hlm_real *half = (hlm_real *)d->half;
    for (int32_t k = d->a.columns - 1; k >= 0; k--) {
        const hlm_real value = half[k] * ((const hlm_real *)d->reciprocals)[k];
        if (hlm_member() == 0) d->x[d->origin[k]] = (double)value;
        hlm_subtract_multiple(half, hlm_dense_column(d, k), value, 0, k);
        hlm_meet();
    }
}

#endif
