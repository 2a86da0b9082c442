/* Extends an orthonormal basis V by classical Gram-Schmidt, twice over. A vector's second pass is
 * put off until the next one's first (Bielich and others, Parallel Computing 112, 2022), so a step
 * reads V twice and not four times.
 *
 * Step j finds u, which has had one pass, as vector j of V, and the new w as vector j + 1. What it
 * takes out of each goes into that vector's column of the triangle. */
#ifndef HLM_KRYLOV_ARNOLDI_H
#define HLM_KRYLOV_ARNOLDI_H

#include "krylov/scaling.h"

HLM_CREW_INLINE hlm_real *hlm_basis_vector(const hlm_krylov *k, int64_t number) {
    return k->subspace.basis + number * k->tiling.order;
}

HLM_CREW_INLINE double *hlm_triangle_column(const hlm_krylov *k, int64_t number) {
    return k->subspace.triangle + number * (k->subspace.longest + 1);
}

HLM_CREW_INLINE int64_t hlm_basis_work(const hlm_krylov *k, const hlm_progress *s) {
    return (s->step + 2) * (int64_t)k->tiling.order;
}

/* A team multiplies one piece of a few vectors by u and by w. */
HLM_SWEEP(hlm_project_pieces) {
    (void)dots;
    enum { BUNDLE = 4 };
    const hlm_subspace *v = &k->subspace;
    const hlm_real *u = hlm_basis_vector(k, s->step), *w = u + k->tiling.order;
    const int32_t bundles = s->step / BUNDLE + 1;
    const hlm_share share = hlm_share_of(hand, 0, (int64_t)v->pieces * bundles, HLM_SMALL_TEAM);
    HLM_FOR_SHARE(item, share) {
        const int32_t piece = (int32_t)item / bundles, first = (int32_t)item % bundles * BUNDLE;
        const int32_t top = piece * v->piece_rows;
        const hlm_real *vectors[BUNDLE];
        hlm_dots sums[BUNDLE] = {{0, 0}};
        HLM_UNROLL
        for (int32_t i = 0; i < BUNDLE; i++)
            vectors[i] = hlm_basis_vector(k, HLM_MIN(first + i, s->step)) + top;
        HLM_FOR_MEMBER(row, share, HLM_MIN(v->piece_rows, k->tiling.order - top)) {
            HLM_UNROLL
            for (int32_t i = 0; i < BUNDLE; i++) {
                sums[i].first += (double)vectors[i][row] * (double)u[top + row];
                sums[i].second += (double)vectors[i][row] * (double)w[top + row];
            }
        }
        HLM_UNROLL
        for (int32_t i = 0; i < BUNDLE; i++) {
            const hlm_dots part = hlm_team_dots(sums[i], HLM_SMALL_TEAM);
            if (share.member == 0 && first + i <= s->step)
                v->parts[(int64_t)(first + i) * v->pieces + piece] = part;
        }
    }
}

/* The sums are u^T u and u^T w as they will be after u's second pass. */
HLM_SWEEP(hlm_add_up_pieces) {
    const hlm_subspace *v = &k->subspace;
    const hlm_share share = hlm_share_of(hand, 0, s->step + 1, HLM_SMALL_TEAM);
    HLM_FOR_SHARE(i, share) {
        hlm_dots sum = {0, 0};
        HLM_FOR_MEMBER(piece, share, v->pieces) {
            const hlm_dots part = v->parts[i * v->pieces + piece];
            sum.first += part.first;
            sum.second += part.second;
        }
        sum = hlm_team_dots(sum, HLM_SMALL_TEAM);
        if (share.member > 0) continue;
        v->projections[i] = sum;
        const double times = i < s->step ? -sum.first : 1;
        dots->first += times * sum.first;
        dots->second += times * sum.second;
    }
}

/* The rows that a hand takes together, from `top` on. */
HLM_CREW_INLINE int32_t hlm_rows_from(const hlm_krylov *k, int64_t top) {
    return HLM_ROWS_AT_ONCE == 1
               ? 1
               : (int32_t)HLM_MIN(k->tiling.order - top, (int64_t)HLM_ROWS_AT_ONCE);
}

HLM_CREW_INLINE hlm_share hlm_share_of_rows(hlm_hand hand, const hlm_krylov *k) {
    return hlm_share_of(hand, 0, HLM_CEIL_DIV((int64_t)k->tiling.order, HLM_ROWS_AT_ONCE), 1);
}

/* Returns the hand's part of the square of what is left of w. */
HLM_CREW_INLINE double hlm_subtract_projections(hlm_hand hand, const hlm_krylov *k,
                                                const hlm_progress *s) {
    const hlm_real inverse_length = (hlm_real)(1 / s->cycle.length);
    const hlm_share share = hlm_share_of_rows(hand, k);
    double square = 0;
    HLM_FOR_SHARE(run, share) {
        const int64_t top = run * HLM_ROWS_AT_ONCE;
        const int32_t rows = hlm_rows_from(k, top);
        hlm_real *u = hlm_basis_vector(k, s->step) + top, *w = u + k->tiling.order;
        hlm_real of_u[HLM_ROWS_AT_ONCE] = {0}, of_w[HLM_ROWS_AT_ONCE] = {0};
        for (int32_t i = 0; i < s->step; i++) {
            const hlm_real *vector = hlm_basis_vector(k, i) + top;
            const hlm_dots projection = k->subspace.projections[i];
            for (int32_t row = 0; row < rows; row++) {
                of_u[row] += (hlm_real)projection.first * vector[row];
                of_w[row] += (hlm_real)projection.second * vector[row];
            }
        }
        for (int32_t row = 0; row < rows; row++) {
            const hlm_real unit = (u[row] - of_u[row]) * inverse_length;
            const hlm_real left = w[row] - of_w[row] - (hlm_real)s->cycle.along * unit;
            u[row] = unit;
            w[row] = left;
            square += (double)left * (double)left;
        }
    }
    return square;
}

/* The sums are the square of what is left of w, and the normal times w's column. */
HLM_SWEEP(hlm_orthogonalise) {
    const hlm_subspace *v = &k->subspace;
    double *of_u = hlm_triangle_column(k, s->step), *of_w = hlm_triangle_column(k, s->step + 1);
    const hlm_share share = hlm_share_of(hand, 0, s->step + 1, 1);
    HLM_FOR_SHARE(i, share) {
        const bool is_newest = i == s->step;
        of_u[i] = is_newest ? s->cycle.length : of_u[i] + v->projections[i].first;
        of_w[i] = is_newest ? s->cycle.along : v->projections[i].second;
        if (is_newest) v->normal[i] = s->cycle.normal;
        dots->second += v->normal[i] * of_w[i];
    }
    dots->first += hlm_subtract_projections(hand, k, s);
}

/* Returns false, and changes nothing, if the second pass would leave so little of u that it was
 * mere rounding. */
HLM_CREW_INLINE bool hlm_extend_basis(hlm_crew *crew, hlm_progress *s) {
    hlm_cycle *cycle = &s->cycle;
    HLM_CREW_PASS(crew, hlm_project_pieces, s, hlm_basis_work(crew->k, s));
    const hlm_dots second_pass =
        HLM_CREW_RUN(crew, hlm_add_up_pieces, s, (int64_t)s->step * crew->k->subspace.pieces);
    if (!(4 * second_pass.first > cycle->length * cycle->length)) return false;
    cycle->length = sqrt(second_pass.first);
    cycle->along = second_pass.second / cycle->length;
    const hlm_dots left = HLM_CREW_RUN(crew, hlm_orthogonalise, s, hlm_basis_work(crew->k, s));
    cycle->length = sqrt(left.first);
    cycle->normal = -left.second / cycle->length;
    cycle->normal_square += cycle->normal * cycle->normal;
    s->step++;
    return true;
}

#endif
