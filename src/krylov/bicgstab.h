/* BiCGSTAB (van der Vorst, SIAM J. Sci. Stat. Comput. 13, 1992), preconditioned on the right.
 *
 * The two halves of an iteration are the same sweeps over other vectors:
 *
 *     direction = r[0] + beta t     p = M^-1 direction    q = A p
 *     r[1] = r[0] - alpha q         z = M^-1 r[1]         t = A z
 *
 * After them x takes both steps, and t becomes direction - omega q. `rz` is r[0] times the shadow
 * residual, which is random and is never stored. The textbook's is the first residual, with which
 * a sparse b or a skew matrix breaks down at once. */
#ifndef HLM_KRYLOV_BICGSTAB_H
#define HLM_KRYLOV_BICGSTAB_H

#include "krylov/substitution.h"

enum { HLM_NEW_SHADOW, HLM_FIRST_HALF, HLM_SECOND_HALF };

#define HLM_ROUNDING HLM_BY_PRECISION(0x1p-52, 0x1p-23)

/* Between -1 and 1, so its product with a vector is about that vector's length. */
HLM_CREW_INLINE double hlm_shadow(const hlm_progress *s, int64_t row) {
    const uint32_t golden = 0x9e3779b9U;
    uint32_t bits = ((uint32_t)row + (uint32_t)s->course.shadows * golden) * golden;
    bits = (bits ^ bits >> 15) * golden;
    bits = (bits ^ bits >> 13) * golden;
    return (double)bits * 0x1p-31 - 1;
}

/* Whether a product with the shadow is more than the rounding of a vector with this square. */
HLM_CREW_INLINE bool hlm_casts_shadow(double product, double square) {
    return fabs(product) > HLM_ROUNDING * sqrt(square);
}

HLM_SWEEP(hlm_bicgstab_start) {
    const hlm_share share = hlm_share_of(hand, 0, k->tiling.order, 1);
    HLM_FOR_SHARE(i, share) {
        k->t[i] = 0;
        dots->first += hlm_shadow(s, i) * (double)k->r[0][i];
    }
}

HLM_SWEEP(hlm_bicgstab_precondition) {
    const bool is_first = s->step == HLM_FIRST_HALF;
    const hlm_tile_product product = {k->r[0], is_first ? k->t : k->q,
                                      (hlm_real)(is_first ? -s->beta : s->alpha),
                                      is_first ? k->direction : k->r[1]};
    hlm_multiply_tiles(hand, k, product, dots);
}

HLM_CREW_INLINE void hlm_bicgstab_multiply_row(const hlm_krylov *k, const hlm_progress *s,
                                               int32_t row, hlm_real product, hlm_dots *dots) {
    const hlm_real image = hlm_gain(s) * product;
    dots->second += (double)image * (double)image;
    if (s->step == HLM_FIRST_HALF) {
        dots->first += (double)image * hlm_shadow(s, row);
        k->p[row] = k->z[row];
        k->q[row] = image;
    } else {
        dots->first += (double)image * (double)k->r[1][row];
        k->t[row] = image;
    }
}

HLM_SWEEP(hlm_bicgstab_multiply) {
    hlm_product product = hlm_product_with(&k->a, k->z);
    product.soon[0] = s->step == HLM_FIRST_HALF ? k->z : k->r[1];
    hlm_multiply_rows(hand, product, hlm_bicgstab_multiply_row, k, s, dots);
}

HLM_SWEEP(hlm_bicgstab_advance) {
    const hlm_real alpha = (hlm_real)s->alpha, omega = (hlm_real)s->course.omega;
    const hlm_share share = hlm_share_of(hand, 0, k->tiling.order, 1);
    hlm_dots sums = *dots;
    HLM_FOR_SHARE(i, share) {
        const hlm_real x = k->x[i] + (alpha * k->p[i] + omega * k->z[i]);
        const hlm_real r = k->r[1][i] - omega * k->t[i], t = k->direction[i] - omega * k->q[i];
        k->x[i] = x;
        k->r[0][i] = r;
        k->t[i] = t;
        sums.first += (double)r * hlm_shadow(s, i);
        sums.second += (double)r * (double)r;
    }
    *dots = sums;
}

HLM_CREW_INLINE void hlm_bicgstab_take_shadow(hlm_crew *crew, hlm_progress *s) {
    if (s->iterations == 0) {
        const hlm_course fresh = {0, 0, 0, s->rr, 0};
        s->course = fresh;
    }
    s->course.shadows++;
    s->course.shadow_since = s->iterations;
    s->rz = HLM_CREW_RUN(crew, hlm_bicgstab_start, s, 2 * (int64_t)crew->k->tiling.order).first;
    s->beta = 0;
    s->step = HLM_FIRST_HALF;
}

/* `image` has q times the shadow, and q^T q. If that leaves no step, another shadow may, unless
 * this one was new. */
HLM_CREW_INLINE int32_t hlm_bicgstab_end_first_half(hlm_progress *s, hlm_dots image) {
    const bool is_sound = hlm_casts_shadow(image.first, image.second);
    s->alpha = is_sound ? s->rz / image.first : 0;
    s->step = is_sound ? HLM_SECOND_HALF : HLM_NEW_SHADOW;
    return is_sound || s->iterations > s->course.shadow_since ? HLM_ITERATING
                                                              : (int32_t)HLM_BROKEN_DOWN;
}

/* Exact arithmetic would have solved twice over since the last gain, or rounding has swamped it. */
HLM_CREW_INLINE bool hlm_bicgstab_is_lost(const hlm_krylov *k, hlm_progress *s) {
    hlm_course *course = &s->course;
    if (s->rr < course->least_rr / 4) course->least_rr = s->rr, course->least_at = s->iterations;
    return s->iterations - course->least_at > 200 + 2 * (int64_t)k->tiling.order ||
           !(s->rr * HLM_ROUNDING * HLM_ROUNDING < course->least_rr);
}

/* `image` has t^T r[1] and t^T t. The omega with the least residual can be too small to divide by,
 * and so has a bound (Sleijpen and van der Vorst, Numer. Algorithms 10, 1995). */
HLM_CREW_INLINE int32_t hlm_bicgstab_end_second_half(hlm_crew *crew, const hlm_krylov *k,
                                                     hlm_progress *s, double rr, hlm_dots image) {
    const double least_cosine = 0.7;
    if (!(image.second > 0)) return HLM_BROKEN_DOWN;
    const double size = fmax(fabs(image.first), least_cosine * sqrt(rr) * sqrt(image.second));
    s->course.omega = copysign(size, image.first) / image.second;
    const hlm_dots r = HLM_CREW_RUN(crew, hlm_bicgstab_advance, s, 8 * (int64_t)k->tiling.order);
    s->beta = r.first / s->rz * s->alpha / s->course.omega;
    s->rz = r.first;
    s->rr = r.second;
    s->alpha = 0; /* x has taken its step */
    s->iterations++;
    s->step = hlm_casts_shadow(s->rz, s->rr) ? HLM_FIRST_HALF : HLM_NEW_SHADOW;
    return hlm_bicgstab_is_lost(k, s) ? (int32_t)HLM_BROKEN_DOWN : HLM_ITERATING;
}

HLM_CREW_INLINE int32_t hlm_bicgstab_half(hlm_crew *crew, const hlm_krylov *k, hlm_progress *s) {
    if (s->rr <= s->goal) return HLM_SOLVED;
    if (s->iterations >= k->limits.iterations) return HLM_CAPPED;
    if (s->step == HLM_NEW_SHADOW) hlm_bicgstab_take_shadow(crew, s);
    const double square = HLM_CREW_RUN(crew, hlm_bicgstab_precondition, s, hlm_tile_work(k)).first;
    if (s->step == HLM_SECOND_HALF && square <= s->goal) {
        s->iterations++;
        return HLM_SOLVED;
    }
    if (k->levels.count) hlm_substitute(crew, k, s);
    const hlm_dots image =
        HLM_CREW_RUN(crew, hlm_bicgstab_multiply, s, hlm_stage_work(&k->a.slicing, 0));
    return s->step == HLM_FIRST_HALF ? hlm_bicgstab_end_first_half(s, image)
                                     : hlm_bicgstab_end_second_half(crew, k, s, square, image);
}

HLM_CREW_INLINE void hlm_bicgstab(hlm_crew *crew, const hlm_krylov *k, hlm_progress *s) {
    hlm_solve_by(hlm_bicgstab_half, crew, k, s);
}

#endif
