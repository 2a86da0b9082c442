/* Restarted flexible GMRES (Saad, SIAM J. Sci. Comput. 14, 1993).
 *
 * A cycle keeps its directions Z, and a basis V with [r, A Z] = V T. T is the triangle, and its
 * columns after the first are the Hessenberg matrix H. That holds however Z was made, so a
 * direction can come from a vector of V that is not yet finished.
 *
 * The normal is the vector n with n^T H = 0 that begins with 1. The least residual is |r| / |n|
 * (Ayachour, J. Comput. Appl. Math. 159, 2003), so Givens rotations, which only one team can do,
 * wait for the end of the cycle. */
#ifndef HLM_KRYLOV_FGMRES_H
#define HLM_KRYLOV_FGMRES_H

#include "krylov/arnoldi.h"
#include "krylov/substitution.h"

HLM_SWEEP(hlm_fgmres_precondition) {
    const hlm_tile_product product = {hlm_basis_vector(k, s->step), NULL, 0, NULL};
    hlm_dots unused = *dots;
    hlm_multiply_tiles(hand, k, product, &unused);
}

HLM_CREW_INLINE void hlm_fgmres_multiply_row(const hlm_krylov *k, const hlm_progress *s,
                                             int32_t row, hlm_real product, hlm_dots *dots) {
    (void)dots;
    const hlm_real scale = (hlm_real)s->beta, z = k->z[row];
    k->subspace.directions[(int64_t)s->step * k->tiling.order + row] = scale * z;
    hlm_basis_vector(k, s->step + 1)[row] = scale * (hlm_gain(s) * product);
}

HLM_SWEEP(hlm_fgmres_multiply) {
    hlm_multiply_rows(hand, hlm_product_with(&k->a, k->z), hlm_fgmres_multiply_row, k, s, dots);
}

/* Returns whether the cycle should go on. A quick one ends as soon as it may, since its steps grow
 * ever dearer. */
HLM_CREW_INLINE bool hlm_fgmres_step(hlm_crew *crew, const hlm_krylov *k, hlm_progress *s) {
    const double quick = 100;
    hlm_cycle *cycle = &s->cycle;
    if (s->step == 0) {
        const hlm_cycle fresh = {s->rr, sqrt(s->rr), 0, 1, 1};
        *cycle = fresh;
    }
    HLM_CREW_PASS(crew, hlm_fgmres_precondition, s, hlm_tile_work(k));
    if (k->levels.count) hlm_substitute(crew, k, s);
    s->beta = 1 / cycle->length;
    HLM_CREW_PASS(crew, hlm_fgmres_multiply, s, hlm_stage_work(&k->a.slicing, 0));
    if (!hlm_extend_basis(crew, s)) return false;
    s->iterations++;
    s->rr = cycle->first_rr / cycle->normal_square;
    return s->rr > s->goal && s->step < k->subspace.longest &&
           (s->step < k->subspace.shortest || cycle->normal_square < quick);
}

/* Makes H triangular, and rotates T's first column with it. Returns the number of steps before the
 * first that added nothing, as one in A's null space does. */
HLM_CREW_INLINE int32_t hlm_rotate_hessenberg(const hlm_krylov *k, const hlm_progress *s,
                                              hlm_share share) {
    double *right_side = hlm_triangle_column(k, 0), left_over = sqrt(s->cycle.first_rr);
    for (int32_t i = 0; i < s->step; i++) {
        double *own = hlm_triangle_column(k, i + 1);
        const double below = i + 1 < s->step ? own[i + 1] : s->cycle.length;
        const double radius = sqrt(own[i] * own[i] + below * below);
        if (!(radius > 0)) return i;
        const double cosine = own[i] / radius, sine = below / radius;
        HLM_FOR_MEMBER(later, share, s->step - i - 1) {
            double *pair = hlm_triangle_column(k, i + 2 + later) + i;
            const double upper = pair[0], lower = pair[1];
            pair[0] = cosine * upper + sine * lower;
            pair[1] = cosine * lower - sine * upper;
        }
        hlm_team_barrier(share.team);
        if (share.member == 0) own[i] = radius, right_side[i] = cosine * left_over;
        left_over *= -sine;
    }
    return s->step;
}

/* The weights of the directions that leave the least residual. */
HLM_SWEEP(hlm_fgmres_weigh) {
    (void)dots;
    const hlm_share share = hlm_share_of(hand, 0, 1, HLM_LARGE_TEAM);
    if (share.first >= share.end) return;
    double *right_side = hlm_triangle_column(k, 0);
    const int32_t useful = hlm_rotate_hessenberg(k, s, share);
    for (int32_t i = s->step - 1; i >= 0; i--) {
        hlm_team_barrier(share.team);
        const double *own = hlm_triangle_column(k, i + 1);
        const double weight = i < useful ? right_side[i] / own[i] : 0;
        HLM_FOR_MEMBER(earlier, share, i) right_side[earlier] -= weight * own[earlier];
        if (share.member == 0) k->subspace.weights[i] = weight;
    }
}

HLM_SWEEP(hlm_fgmres_advance) {
    (void)dots;
    const hlm_share share = hlm_share_of_rows(hand, k);
    HLM_FOR_SHARE(run, share) {
        const int64_t top = run * HLM_ROWS_AT_ONCE;
        const int32_t rows = hlm_rows_from(k, top);
        hlm_real change[HLM_ROWS_AT_ONCE] = {0};
        for (int64_t i = 0; i < s->step; i++) {
            const hlm_real *direction = k->subspace.directions + i * k->tiling.order + top;
            const hlm_real weight = (hlm_real)k->subspace.weights[i];
            for (int32_t row = 0; row < rows; row++) change[row] += weight * direction[row];
        }
        for (int32_t row = 0; row < rows; row++) k->x[top + row] += change[row];
    }
}

HLM_CREW_INLINE void hlm_fgmres_restart_row(const hlm_krylov *k, const hlm_progress *s, int32_t row,
                                            hlm_real product, hlm_dots *dots) {
    const hlm_real r = (hlm_real)(s->b_scale * k->b[row]) - hlm_gain(s) * product;
    k->r[0][row] = r;
    dots->first += (double)r * (double)r;
}

HLM_SWEEP(hlm_fgmres_restart) {
    hlm_multiply_rows(hand, hlm_product_with(&k->a, k->x), hlm_fgmres_restart_row, k, s, dots);
}

/* A cycle that gains nothing would repeat itself for ever. Whether that is for rounding or for a
 * singular matrix, the driver tells by the residual. */
HLM_CREW_INLINE int32_t hlm_fgmres_iterate(hlm_crew *crew, const hlm_krylov *k, hlm_progress *s) {
    const double least_gain = 1e-4;
    const bool is_capped = s->iterations >= k->limits.iterations;
    if (s->rr <= s->goal) return HLM_SOLVED;
    if (!is_capped && hlm_fgmres_step(crew, k, s)) return HLM_ITERATING;
    HLM_CREW_PASS(crew, hlm_fgmres_weigh, s, 0);
    HLM_CREW_PASS(crew, hlm_fgmres_advance, s, hlm_basis_work(k, s));
    if (s->rr <= s->goal) return HLM_SOLVED;
    if (is_capped) return HLM_CAPPED;
    s->step = 0;
    s->rr = HLM_CREW_RUN(crew, hlm_fgmres_restart, s, hlm_stage_work(&k->a.slicing, 0)).first;
    if (!hlm_is_finite(s->rr)) return HLM_BROKEN_DOWN;
    return s->rr < (1 - least_gain) * s->cycle.first_rr ? HLM_ITERATING : (int32_t)HLM_SOLVED;
}

HLM_CREW_INLINE void hlm_fgmres(hlm_crew *crew, const hlm_krylov *k, hlm_progress *s) {
    hlm_solve_by(hlm_fgmres_iterate, crew, k, s);
}

#endif
