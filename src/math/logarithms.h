/* The logarithms of rotations and similarities, and their derivatives.
 *
 * A similarity's is (w, u, g): a rotation vector, a velocity and the log of the scale. With
 * S = g I + [w]x and F(S) = (exp S - I) / S, the translation is F(S) u. The closed forms of F lose
 * their digits as g or w vanish. A series and its doubling rule need no cases, which suits lanes.
 */
#ifndef HLM_MATH_LOGARITHMS_H
#define HLM_MATH_LOGARITHMS_H

#include "math/lie.h"

/* F is right to rounding while the length of (w, g) is below this. */
enum { HLM_LONGEST_LOGARITHM = 100 };

/* 1 / x, or 0 where x is next to nothing. For quotients whose numerators vanish faster. */
HLM_INLINE hlm_lane hlm_reciprocal_or_zero(hlm_lane x) {
    const hlm_mask usable = x > 1e-100;
    return hlm_select(usable, 1 / hlm_select(usable, x, hlm_splat(1)), hlm_splat(0));
}

/* The rotation vector of frame^-1 q, no longer than pi, and its derivative `turn` (3 x 3) for a
 * rotation of q in the world. `into_frame` is the frame's inverse matrix. */
HLM_INLINE void hlm_rotation_log(const hlm_lane frame[4], const hlm_lane into_frame[9],
                                 const hlm_lane q[4], hlm_lane w[3], hlm_lane turn[9]) {
    hlm_lane d[4], stretch = hlm_splat(0);
    hlm_quat_between(frame, q, d);
    const hlm_lane squared_sine = hlm_dot3(d, d);
    for (int32_t i = 0; i < HLM_LANES; i++) {
        const double sine = sqrt(HLM_LANE(squared_sine, i)), cosine = HLM_LANE(d[3], i);
        HLM_LANE(stretch, i) =
            copysign(sine > 0 ? 2 * atan2(sine, fabs(cosine)) / sine : 2, cosine);
    }
    HLM_UNROLL
    for (int i = 0; i < 3; i++) w[i] = stretch * d[i];
    const hlm_lane across = 0.5 * stretch * d[3]; /* (angle / 2) cot(angle / 2) */
    const hlm_lane along = (1 - across) * hlm_reciprocal_or_zero(hlm_dot3(w, w));
    HLM_UNROLL
    for (int c = 0; c < 3; c++) {
        const hlm_lane axis[3] = {into_frame[c], into_frame[3 + c], into_frame[6 + c]};
        const hlm_lane share = along * hlm_dot3(w, axis);
        hlm_lane twist[3];
        hlm_cross(axis, w, twist);
        HLM_UNROLL
        for (int r = 0; r < 3; r++)
            turn[3 * r + c] = across * axis[r] + 0.5 * twist[r] + share * w[r];
    }
}

/* ---- Functions of S ---- */

/* Each is the matrix one I + once [w]x + twice [w]x^2, since [w]x^3 = -|w|^2 [w]x. Below, `w2` is
 * |w|^2. */
typedef struct {
    hlm_lane one, once, twice;
} hlm_spiral;

HLM_INLINE hlm_spiral hlm_spiral_product(hlm_spiral a, hlm_spiral b, hlm_lane w2) {
    const hlm_spiral ab = {
        a.one * b.one, a.one * b.once + a.once * b.one - w2 * (a.once * b.twice + a.twice * b.once),
        a.one * b.twice + a.twice * b.one + a.once * b.once - w2 * a.twice * b.twice};
    return ab;
}

HLM_INLINE hlm_spiral hlm_spiral_inverse(hlm_spiral a, hlm_lane w2) {
    const hlm_lane level = a.one - w2 * a.twice, by_one = 1 / a.one;
    const hlm_lane by_norm = 1 / (level * level + w2 * a.once * a.once);
    const hlm_spiral inverse = {by_one, -a.once * by_norm,
                                (a.once * a.once - level * a.twice) * by_norm * by_one};
    return inverse;
}

/* I + factor S a */
HLM_INLINE hlm_spiral hlm_spiral_advance(hlm_spiral a, hlm_real factor, hlm_lane g, hlm_lane w2) {
    const hlm_spiral next = {1 + factor * g * a.one, factor * (g * a.once + a.one - w2 * a.twice),
                             factor * (g * a.twice + a.once)};
    return next;
}

HLM_INLINE void hlm_spiral_apply(hlm_spiral a, const hlm_lane w[3], const hlm_lane v[3],
                                 hlm_lane product[3]) {
    hlm_lane once[3], twice[3];
    hlm_cross(w, v, once);
    hlm_cross(w, once, twice);
    HLM_UNROLL
    for (int i = 0; i < 3; i++) product[i] = a.one * v[i] + a.once * once[i] + a.twice * twice[i];
}

/* Returns F, and gives G = (F - I) / S: by Taylor's series at S / 256, and then by the rule
 * G(2 S) = (F(S)^2 + 2 G(S)) / 4. */
HLM_INLINE hlm_spiral hlm_spiral_integral(hlm_lane g, hlm_lane w2, hlm_spiral *second) {
    enum { DOUBLINGS = 8, LAST_FACTORIAL = 13 };
    hlm_real part = 1.0 / (1 << DOUBLINGS);
    hlm_spiral sum = {hlm_splat(1), hlm_splat(0), hlm_splat(0)};
    HLM_UNROLL
    for (int n = LAST_FACTORIAL; n > 2; n--) sum = hlm_spiral_advance(sum, part / n, g, w2);
    sum.one *= 0.5, sum.once *= 0.5, sum.twice *= 0.5;
    for (int i = 0; i < DOUBLINGS; i++) {
        const hlm_spiral first = hlm_spiral_advance(sum, part, g, w2);
        const hlm_spiral square = hlm_spiral_product(first, first, w2);
        sum.one = 0.25 * square.one + 0.5 * sum.one;
        sum.once = 0.25 * square.once + 0.5 * sum.once;
        sum.twice = 0.25 * square.twice + 0.5 * sum.twice;
        part *= 2;
    }
    *second = sum;
    return hlm_spiral_advance(sum, 1, g, w2);
}

/* ---- Similarities ---- */

/* The velocity u = F^-1 t of a translation t, and its derivatives. The matrices are by rows. */
typedef struct {
    hlm_lane u[3], by_t[9], by_w[9], by_g[3];
} hlm_velocity;

HLM_INLINE void hlm_velocity_of(const hlm_lane w[3], const hlm_lane t[3], hlm_lane g,
                                hlm_velocity *v) {
    const hlm_lane w2 = hlm_dot3(w, w), zero = hlm_splat(0);
    hlm_spiral second;
    const hlm_spiral h = hlm_spiral_inverse(hlm_spiral_integral(g, w2, &second), w2);
    hlm_spiral slope = hlm_spiral_product(second, h, w2); /* becomes h' = (G h - I) h */
    slope.one -= 1;
    slope = hlm_spiral_product(slope, h, w2);
    hlm_spiral_apply(h, w, t, v->u);
    hlm_spiral_apply(slope, w, t, v->by_g);

    /* How h's coefficients change with the angle, over the angle. */
    const hlm_lane by_w2 = hlm_reciprocal_or_zero(w2), along = hlm_dot3(w, t);
    const hlm_spiral widening = {-2 * h.twice, (slope.one - w2 * slope.twice - h.once) * by_w2,
                                 (slope.once - 2 * h.twice) * by_w2};
    hlm_lane outward[3];
    hlm_spiral_apply(widening, w, t, outward);
    const hlm_lane cross_w[9] = {zero, -w[2], w[1], w[2], zero, -w[0], -w[1], w[0], zero};
    const hlm_lane cross_t[9] = {zero, -t[2], t[1], t[2], zero, -t[0], -t[1], t[0], zero};
    HLM_UNROLL
    for (int i = 0; i < 9; i++) {
        const int r = i / 3, c = i % 3;
        v->by_t[i] = h.twice * w[r] * w[c] + (r == c ? h.one - h.twice * w2 : h.once * cross_w[i]);
        v->by_w[i] = outward[r] * w[c] + h.twice * w[r] * t[c] +
                     (r == c ? h.twice * along : -h.once * cross_t[i]);
    }
}

#if !defined(HLM_VECTOR_BYTES)

HLM_INLINE void hlm_sim3_exp(const double logarithm[7], double pose[8]) {
    const double *w = logarithm, g = logarithm[6];
    hlm_spiral second;
    hlm_spiral_apply(hlm_spiral_integral(g, hlm_dot3(w, w), &second), w, logarithm + 3, pose);
    hlm_quat_exp(w, pose + 3);
    pose[7] = exp(g);
}

/* The quaternion may have any length. */
HLM_INLINE void hlm_sim3_log(const double pose[8], double logarithm[7]) {
    const double identity[4] = {0, 0, 0, 1}, unused[9] = {0};
    double q[4] = {pose[3], pose[4], pose[5], pose[6]}, turn[9];
    hlm_quat_normalise(q);
    hlm_rotation_log(identity, unused, q, logarithm, turn);
    logarithm[6] = log(pose[7]);
    hlm_velocity velocity;
    hlm_velocity_of(logarithm, pose, logarithm[6], &velocity);
    for (int i = 0; i < 3; i++) logarithm[3 + i] = velocity.u[i];
}

#endif

#endif
