/* Central differences in the tangent space, on either device. */
#ifndef HLM_MATH_DIFFERENCES_H
#define HLM_MATH_DIFFERENCES_H

#include "math/factor_table.h"

/* How far to step along one component, times `stretch`.
 *
 * A number may be large or small because of its unit, which calls for a relative step, or because
 * of its origin, which calls for an absolute one. The geometric mean of the two serves both. */
HLM_INLINE double hlm_difference_step(hlm_space space, const double *value, int32_t component,
                                      double stretch) {
    const double unit_step = 6e-6 * stretch; /* the cube root of epsilon */
    if (component >= hlm_position_size(space.manifold, space.value_size)) return unit_step;
    const double size = fabs(value[component]), least = space.manifold == HLM_VECTOR ? 4e-6 : 1;
    return (size + unit_step * sqrt(fmax(size, least))) - size; /* one that rounding keeps */
}

/* Moves a value along one component. Unlike a solve's step, this wraps no angle. */
HLM_INLINE void hlm_nudge(hlm_space space, const double *value, int32_t component, double step,
                          double *moved) {
    const int32_t at = hlm_quaternion_at(space.manifold);
    for (int32_t i = 0; i < space.value_size; i++) moved[i] = value[i];
    if (at == HLM_NONE || component < at) {
        moved[component] += step;
    } else if (component == at + 3) {
        moved[HLM_SCALE_AT] *= exp(step);
    } else {
        double turn[3];
        for (int32_t i = 0; i < 3; i++) turn[i] = at + i == component ? step : 0;
        hlm_so3_retract(value + at, turn, moved + at);
    }
}

/* At the edge of a residual's domain, the side that is finite has to do. */
HLM_INLINE double hlm_difference_quotient(double behind, double here, double ahead, double step) {
    if (!isfinite(behind)) return (ahead - here) / step;
    return isfinite(ahead) ? (ahead - behind) / (2 * step) : (here - behind) / step;
}

#endif
