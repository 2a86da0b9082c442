/* Preconditioned conjugate gradients (Hestenes and Stiefel, J. Res. NBS 49, 1952).
 *
 * An iteration is two sweeps, not the usual three: q = A p follows from A z as p does from z, so
 * the product need not wait for p. x takes each step an iteration late, while p is at hand anyway.
 * The residual alternates between two vectors. */
#ifndef HLM_KRYLOV_PCG_H
#define HLM_KRYLOV_PCG_H

#include "krylov/substitution.h"

HLM_SWEEP(hlm_pcg_descend) {
    const hlm_tile_product product = {s->iterations % 2 ? k->r[1] : k->r[0], k->q,
                                      (hlm_real)s->alpha, hlm_new_residual(k, s)};
    hlm_multiply_tiles(hand, k, product, dots);
}

HLM_CREW_INLINE void hlm_pcg_turn_row(const hlm_krylov *k, const hlm_progress *s, int32_t row,
                                      hlm_real product, hlm_dots *dots) {
    const hlm_real beta = (hlm_real)s->beta, old_p = k->p[row], x = k->x[row];
    const hlm_real p = k->z[row] + beta * old_p, q = hlm_gain(s) * product + beta * k->q[row];
    k->x[row] = x + (hlm_real)s->alpha * old_p;
    k->p[row] = p;
    k->q[row] = q;
    dots->first += (double)p * (double)q;
}

HLM_SWEEP(hlm_pcg_turn) {
    hlm_product product = hlm_product_with(&k->a, k->z);
    product.soon[0] = k->p, product.soon[1] = k->q, product.soon[2] = k->x;
    hlm_multiply_rows(hand, product, hlm_pcg_turn_row, k, s, dots);
}

HLM_CREW_INLINE int32_t hlm_pcg_iterate(hlm_crew *crew, const hlm_krylov *k, hlm_progress *s) {
    const hlm_dots residual = HLM_CREW_RUN(crew, hlm_pcg_descend, s, hlm_tile_work(k));
    if (residual.first <= s->goal) return HLM_SOLVED;
    if (!hlm_is_finite(residual.first)) return HLM_BROKEN_DOWN;
    if (s->iterations >= k->limits.iterations) return HLM_CAPPED;
    const double rz = k->levels.count ? hlm_substitute(crew, k, s) : residual.second;
    s->beta = s->iterations ? rz / s->rz : 0;
    s->rz = rz;

    const double curvature =
        HLM_CREW_RUN(crew, hlm_pcg_turn, s, hlm_stage_work(&k->a.slicing, 0)).first;
    const bool is_sound = rz > 0 && curvature > 0 && hlm_is_finite(curvature);
    s->alpha = is_sound ? rz / curvature : 0;
    s->iterations += is_sound;
    return is_sound ? HLM_ITERATING : (int32_t)HLM_BROKEN_DOWN;
}

HLM_CREW_INLINE void hlm_pcg(hlm_crew *crew, const hlm_krylov *k, hlm_progress *s) {
    hlm_solve_by(hlm_pcg_iterate, crew, k, s);
}

#endif
