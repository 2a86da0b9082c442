/* A factor's information as two numbers, for the linear problems that treat all axes alike. */
#ifndef HLM_MINIMIZE_WEIGHTS_H
#define HLM_MINIMIZE_WEIGHTS_H

#include "problem/problem.h"

/* A harmonic mean over `count` residuals, so that a measurement that knows nothing of one of them
 * counts for nothing. */
static inline double hlm_mean_weight(const hlm_batch *batch, int64_t factor, int32_t first,
                                     int32_t count) {
    const int32_t n = batch->residual_size;
    const double *information = batch->information + factor * HLM_TRIANGLE(n);
    double variance = 0;
    for (int32_t i = first; i < first + count; i++)
        variance += 1 / fabs(information[hlm_information_index(n, i, i)]);
    return count / variance;
}

/* Per squared radian. SE(3)'s residual has half the angle. */
static inline double hlm_rotation_weight(const hlm_batch *batch, int64_t factor) {
    const hlm_manifold manifold = batch->spaces[0].manifold;
    if (manifold == HLM_SE2) return hlm_mean_weight(batch, factor, 2, 1);
    return manifold == HLM_SE3 ? hlm_mean_weight(batch, factor, 3, 3) / 4
                               : hlm_mean_weight(batch, factor, 0, 3);
}

static inline double hlm_position_weight(const hlm_batch *batch, int64_t factor) {
    const hlm_manifold manifold = batch->spaces[0].manifold;
    return hlm_mean_weight(batch, factor, manifold == HLM_SIM3 ? 3 : 0,
                           hlm_position_size(manifold, batch->spaces[0].value_size));
}

#endif
