/* Evaluates built-in factors from a batch's arrays, one per lane. */
#ifndef HLM_MATH_BATCH_H
#define HLM_MATH_BATCH_H

#include "math/factor_table.h"
#include "math/losses.h"
#include "math/terms.h"

/* All pointers are in the memory of the device that evaluates. */
typedef struct {
    const int32_t *variables; /* per factor and variable */
    const double *measurements, *information;
    const int32_t *value_of; /* per variable of the problem: where its numbers begin in the state */
    const double *state;
    hlm_batch_losses losses;
} hlm_batch_view;

typedef struct {
    hlm_lane w[HLM_TRIANGLE(HLM_MAX_RESIDUALS)];
    hlm_lane e[HLM_MAX_RESIDUALS], j[HLM_MAX_RESIDUALS * HLM_MAX_STEPS];
    hlm_lane scratch[HLM_MAX_RESIDUALS];
} hlm_evaluated;

/* Lane i gets `count` numbers from rows[i]. */
HLM_INLINE void hlm_gather(const double *const rows[HLM_LANES], int32_t count, hlm_lane *lanes) {
    HLM_UNROLL
    for (int32_t c = 0; c < count; c++) {
        hlm_lane lane = hlm_splat(0);
        HLM_UNROLL
        for (int32_t i = 0; i < HLM_LANES; i++) HLM_LANE(lane, i) = rows[i][c];
        lanes[c] = lane;
    }
}

HLM_INLINE void hlm_gather_rows(const double *table, int32_t size, const int32_t factors[HLM_LANES],
                                hlm_lane *lanes) {
    const double *rows[HLM_LANES];
    HLM_UNROLL
    for (int32_t i = 0; i < HLM_LANES; i++) rows[i] = table + (int64_t)factors[i] * size;
    hlm_gather(rows, size, lanes);
}

HLM_INLINE void hlm_gather_values(hlm_batch_view view, const int32_t factors[HLM_LANES],
                                  int32_t arity, int32_t which, int32_t size, hlm_lane *lanes) {
    const double *rows[HLM_LANES];
    HLM_UNROLL
    for (int32_t i = 0; i < HLM_LANES; i++)
        rows[i] = view.state + view.value_of[view.variables[factors[i] * arity + which]];
    hlm_gather(rows, size, lanes);
}

HLM_INLINE void hlm_evaluate_batch(hlm_factor_type type, hlm_batch_view view,
                                   const int32_t factors[HLM_LANES], hlm_evaluated *result) {
    const hlm_factor_shape shape = hlm_shape_of(type);
    hlm_lane x[HLM_MAX_VALUES], z[HLM_MAX_MEASUREMENT];
    hlm_zero(HLM_MAX_VALUES, x), hlm_zero(HLM_MAX_MEASUREMENT, z); /* dropped for a constant type */
    const int32_t first_size = shape.spaces[0].value_size;
    hlm_gather_values(view, factors, shape.arity, 0, first_size, x);
    if (shape.arity == 2)
        hlm_gather_values(view, factors, 2, 1, shape.spaces[1].value_size, x + first_size);
    hlm_gather_rows(view.measurements, shape.measurement_size, factors, z);
    hlm_evaluate(type, x, z, result->e, result->j);
    hlm_gather_rows(view.information, HLM_TRIANGLE(shape.residual_size), factors, result->w);
}

HLM_INLINE hlm_lane hlm_batch_chi2(hlm_factor_type type, hlm_batch_view view,
                                   const int32_t factors[HLM_LANES]) {
    hlm_evaluated at;
    hlm_evaluate_batch(type, view, factors, &at);
    return hlm_chi2(hlm_shape_of(type).residual_size, at.w, at.e, at.scratch);
}

/* Losses branch on their data, so they go lane by lane. */
HLM_INLINE void hlm_batch_loss(hlm_batch_losses losses, const int32_t factors[HLM_LANES],
                               hlm_lane chi2, hlm_lane *cost, hlm_lane *weight) {
    *cost = chi2, *weight = hlm_splat(1);
    for (int32_t i = 0; losses.table && i < HLM_LANES; i++) {
        const hlm_robust robust = hlm_factor_loss(losses, factors[i], HLM_LANE(chi2, i));
        HLM_LANE(*cost, i) = robust.cost, HLM_LANE(*weight, i) = robust.weight;
    }
}

/* Scales the information of n residuals by the slope of their loss. */
HLM_INLINE void hlm_weigh_by_loss(hlm_batch_losses losses, const int32_t factors[HLM_LANES],
                                  int32_t n, hlm_lane *w, const hlm_lane *e, hlm_lane *scratch) {
    if (!losses.table) return;
    hlm_lane cost, weight;
    hlm_batch_loss(losses, factors, hlm_chi2(n, w, e, scratch), &cost, &weight);
    HLM_UNROLL
    for (int32_t i = 0; i < HLM_TRIANGLE(n); i++) w[i] *= weight;
}

HLM_INLINE void hlm_batch_terms(hlm_factor_type type, hlm_batch_view view,
                                const int32_t factors[HLM_LANES], hlm_lane *terms) {
    const hlm_factor_shape shape = hlm_shape_of(type);
    hlm_evaluated at;
    hlm_evaluate_batch(type, view, factors, &at);
    hlm_weigh_by_loss(view.losses, factors, shape.residual_size, at.w, at.e, at.scratch);
    hlm_normal_terms(shape.residual_size, hlm_shape_steps(shape), at.w, at.e, at.j, at.scratch,
                     terms);
}

#endif
