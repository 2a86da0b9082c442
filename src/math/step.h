/* The work of an iteration that is done per unknown, on either device. */
#ifndef HLM_MATH_STEP_H
#define HLM_MATH_STEP_H

#include "math/lie.h"
#include "math/normal_system.h"

/* A step, as a mix of the solution x and the steepest descent s = D^-1 b. */
typedef struct {
    double newton, descent;
} hlm_mix;

/* What a trial step adds up. */
enum {
    HLM_SUM_COST,     /* at the trial estimate */
    HLM_SUM_CHI2,     /* the same without losses */
    HLM_SUM_GAIN,     /* b^T x */
    HLM_SUM_LENGTH,   /* x^T D x */
    HLM_SUM_ROUNDING, /* v^T D v for the values v: times epsilon^2, what rounding them costs */
    HLM_SUM_COUNT
};

HLM_INLINE bool hlm_is_held(const bool *held, hlm_unknown unknown, int32_t component) {
    return unknown.partly_held && held[unknown.row + component];
}

/* An entry of D, from that of H's diagonal. For a held direction it is a spring so stiff that it
 * holds that direction and changes nothing else. */
HLM_INLINE hlm_real hlm_scale_for(hlm_real diagonal, bool held, hlm_normal_system system) {
    const hlm_real scale = diagonal > 0 ? diagonal : 1;
    return held ? (hlm_real)1e12 * scale : system.scale_is_identity ? 1 : scale;
}

/* Completes the assembly. Nothing pulls on a held direction's spring but the other rows. */
HLM_INLINE void hlm_set_scale(hlm_unknown unknown, int32_t component, hlm_normal_system system) {
    hlm_real *diagonal = system.matrix + unknown.diagonal + component * (unknown.size + 1);
    const bool held = hlm_is_held(system.held, unknown, component);
    hlm_real *scale = &system.scale[unknown.row + component];
    const hlm_real least = system.scale_remembers && !held ? *scale / 2 : 0;
    *scale = hlm_scale_for(*diagonal < least ? least : *diagonal, held, system);
    if (held) *diagonal = *scale, system.rhs[unknown.row + component] = 0;
}

/* Writes the unknown's trial value, and adds its share to the last three sums. */
HLM_INLINE void hlm_take_step(hlm_unknown unknown, hlm_normal_system system, hlm_mix mix,
                              const double *state, double *trial, double sums[HLM_SUM_COUNT]) {
    const double *value = state + unknown.value;
    double *moved = trial + unknown.value;
    const int32_t angles_from = hlm_position_size(unknown.manifold, unknown.size);
    for (int32_t i = 0; i < unknown.size; i++) {
        moved[i] = -0.0; /* the step until it is taken; this zero changes no number's bits */
        if (hlm_is_held(system.held, unknown, i)) continue;
        const int32_t row = unknown.row + i;
        const double x = system.newton[row], b = system.rhs[row], scale = system.scale[row];
        moved[i] = mix.newton * x + (mix.descent != 0 ? mix.descent * (b / scale) : 0);
        if (row < system.borrowed_rows) continue;
        sums[HLM_SUM_GAIN] += b * x;
        sums[HLM_SUM_LENGTH] += scale * x * x;
        sums[HLM_SUM_ROUNDING] += i < angles_from ? scale * value[i] * value[i] : scale;
    }
    hlm_retract(unknown.manifold, unknown.size, value, moved, moved);
}

/* Along the steepest descent s: b^T s, and s^T H s. */
enum { HLM_SUM_SLOPE, HLM_SUM_CURVATURE, HLM_DESCENT_SUM_COUNT };

/* Adds the share of one block of H, whose numbers begin at `value`. */
HLM_INLINE void hlm_add_descent_sums(hlm_unknown row, hlm_unknown column, int32_t value,
                                     hlm_normal_system system, double *sums) {
    const bool diagonal = row.row == column.row;
    for (int32_t c = 0; c < column.size; c++) {
        const hlm_real *entries = system.matrix + value + c * row.size;
        const double b = system.rhs[column.row + c], s = b / system.scale[column.row + c];
        double product = diagonal ? entries[c] * s : 0;
        for (int32_t r = diagonal ? c + 1 : 0; r < row.size; r++)
            product += 2 * entries[r] * system.rhs[row.row + r] / system.scale[row.row + r];
        sums[HLM_SUM_CURVATURE] += product * s;
        if (diagonal) sums[HLM_SUM_SLOPE] += b * s;
    }
}

#endif
