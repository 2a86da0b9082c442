/* Turns `tiled`, which is D^-1 v, into z = M^-1 v for an incomplete factor M. Each level subtracts
 * a product: upwards with the factor's left half, and then downwards with its right half.
 *
 * Each unknown is written once, to a place of its own. So the hands need not meet between stages:
 * on the GPU, each waits for just the unknowns that it reads. */
#ifndef HLM_KRYLOV_SUBSTITUTION_H
#define HLM_KRYLOV_SUBSTITUTION_H

#include "krylov/scaling.h"

/* The residual that pcg makes z from. */
HLM_CREW_INLINE hlm_real *hlm_new_residual(const hlm_krylov *k, const hlm_progress *s) {
    return s->iterations % 2 ? k->r[0] : k->r[1];
}

HLM_CREW_INLINE void hlm_weigh_unknown(const hlm_krylov *k, const hlm_progress *s, int32_t unknown,
                                       hlm_real value, hlm_dots *dots) {
    if (k->solver == HLM_SOLVER_PCG && unknown < k->tiling.order)
        dots->first += (double)hlm_new_residual(k, s)[unknown] * (double)value;
}

HLM_SWEEP(hlm_substitute_stage) {
    const int32_t *stage = k->levels.factor.stage_start + s->stage;
    const bool is_only_visit = s->stage == k->levels.count - 1 || s->stage == k->levels.count;
    const hlm_real *sources = is_only_visit ? k->tiled : k->z + k->tiling.order;
    const hlm_product product = {
        &k->levels.factor, stage[0], stage[1], k->factor, k->z, {NULL}, true, sources};
    hlm_multiply_rows(hand, product, hlm_weigh_unknown, k, s, dots);
}

/* The first level has nothing to its left, and the last nothing to its right, so each is visited
 * once. For pcg, this returns r^T z. */
HLM_CREW_INLINE double hlm_substitute(hlm_crew *crew, const hlm_krylov *k, hlm_progress *s) {
    const int32_t levels = k->levels.count;
    for (int32_t step = levels > 1; step < 2 * levels - 1; step++) {
        s->stage = step < levels ? step : 3 * levels - 2 - step;
        HLM_DO_SWEEP(crew, hlm_substitute_stage, s, hlm_stage_work(&k->levels.factor, s->stage));
    }
    return hlm_meet_and_add(crew).first;
}

#endif
