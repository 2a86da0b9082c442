/* What the QR methods of both devices share: the analysis of a matrix by its blocks of columns. */
#ifndef HLM_LINEAR_RECTANGULAR_H
#define HLM_LINEAR_RECTANGULAR_H

#include "linear/method.h"
#include "plan/analysis.h"
#include "plan/qr_plan.h"

typedef struct {
    hlm_queue *queue;
    const hlm_linear_system *system;
    hlm_analysis analysis; /* of R^T */
    hlm_qr_plan plan;
} hlm_rectangular;

/* Fails unless the device can afford R and the fronts. */
hlm_status hlm_rectangular_analyse(hlm_queue *queue, const hlm_linear_system *system,
                                   hlm_qr_shape shape, size_t real_bytes,
                                   hlm_rectangular *rectangular, hlm_linear_plan *plan);

/* A column is dead if the square of its remaining length is no more than this. Other columns than
 * pivots have a `singular_below` of 0, which still keeps reciprocals far from overflowing. */
HLM_INLINE double hlm_dead_square(double singular_below, size_t real_bytes) {
    const double negligible = real_bytes == sizeof(float) ? 1e-26 : 1e-200;
    return HLM_MAX(singular_below * singular_below, negligible);
}

#endif
