/* Conjugate gradients for least squares, which never form A^T A (Bjorck, Elfving and Strakos, SIAM
 * J. Matrix Anal. Appl. 19, 1998). r[0] is the residual, and r[1] the gradient g = A^T r.
 *
 * With q = A p, both r^T q and g^T z give the slope along p. They differ by rounding alone, so once
 * they disagree, g is noise and the precision has no better answer. Going on from there is what
 * makes the textbook's form diverge. Steps follow r^T q, with which |r| cannot grow. */
#ifndef HLM_KRYLOV_CGLS_H
#define HLM_KRYLOV_CGLS_H

#include "krylov/scaling.h"

HLM_CREW_INLINE void hlm_cgls_gradient_row(const hlm_krylov *k, const hlm_progress *s, int32_t row,
                                           hlm_real product, hlm_dots *dots) {
    (void)dots;
    k->r[1][row] = hlm_gain(s) * product;
}

HLM_SWEEP(hlm_cgls_gradient) {
    const hlm_product product = hlm_product_with(&k->transposed, k->r[0]);
    hlm_multiply_rows(hand, product, hlm_cgls_gradient_row, k, s, dots);
}

HLM_SWEEP(hlm_cgls_precondition) {
    (void)s;
    const hlm_tile_product product = {k->r[1], NULL, 0, NULL};
    hlm_multiply_tiles(hand, k, product, dots);
}

HLM_CREW_INLINE void hlm_cgls_turn_row(const hlm_krylov *k, const hlm_progress *s, int32_t row,
                                       hlm_real product, hlm_dots *dots) {
    const hlm_real r = k->r[0][row], q = hlm_gain(s) * product + (hlm_real)s->beta * k->q[row];
    k->q[row] = q;
    dots->first += (double)q * (double)q;
    dots->second += (double)r * (double)q;
}

HLM_SWEEP(hlm_cgls_turn) {
    hlm_product product = hlm_product_with(&k->a, k->z);
    product.soon[0] = k->r[0], product.soon[1] = k->q;
    hlm_multiply_rows(hand, product, hlm_cgls_turn_row, k, s, dots);
}

HLM_SWEEP(hlm_cgls_descend) {
    const hlm_share rows = hlm_share_of(hand, 0, k->a.given.rows, 1);
    const hlm_share columns = hlm_share_of(hand, 0, k->a.given.columns, 1);
    const hlm_real alpha = (hlm_real)s->alpha, beta = (hlm_real)s->beta;
    double rr = 0;
    HLM_FOR_SHARE(i, rows) {
        const double r = (double)(k->r[0][i] -= alpha * k->q[i]);
        rr += r * r;
    }
    HLM_FOR_SHARE(j, columns) {
        const hlm_real x = k->x[j], p = k->z[j] + beta * k->p[j];
        k->p[j] = p;
        k->x[j] = x + alpha * p;
    }
    dots->first += rr;
}

HLM_CREW_INLINE int32_t hlm_cgls_iterate(hlm_crew *crew, const hlm_krylov *k, hlm_progress *s) {
    const double most_disagreement = 0.1;
    if (s->rr <= s->goal) return HLM_SOLVED;
    HLM_CREW_PASS(crew, hlm_cgls_gradient, s, hlm_stage_work(&k->transposed.slicing, 0));
    const hlm_dots gradient = HLM_CREW_RUN(crew, hlm_cgls_precondition, s, hlm_tile_work(k));
    if (!hlm_is_finite(gradient.first + gradient.second)) return HLM_BROKEN_DOWN;
    if (s->iterations == 0) s->normal_goal = hlm_relative_goal(k, gradient.first);
    if (gradient.first <= s->normal_goal) return HLM_SOLVED;
    if (s->iterations >= k->limits.iterations) return HLM_CAPPED;
    s->beta = s->iterations ? gradient.second / s->rz : 0;
    s->rz = gradient.second;

    const hlm_dots line = HLM_CREW_RUN(crew, hlm_cgls_turn, s, hlm_stage_work(&k->a.slicing, 0));
    if (!hlm_is_finite(line.first)) return HLM_BROKEN_DOWN;
    if (!(fabs(line.second - s->rz) < most_disagreement * s->rz)) return HLM_SOLVED;
    s->alpha = line.second / line.first;
    s->rr = HLM_CREW_RUN(crew, hlm_cgls_descend, s, 2 * (int64_t)k->a.given.rows + k->tiling.order)
                .first;
    s->alpha = 0; /* x has taken its step */
    s->iterations++;
    return HLM_ITERATING;
}

HLM_CREW_INLINE void hlm_cgls(hlm_crew *crew, const hlm_krylov *k, hlm_progress *s) {
    hlm_solve_by(hlm_cgls_iterate, crew, k, s);
}

#endif
