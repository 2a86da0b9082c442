/* The way into an iteration and out of it. A and b are scaled by powers of two, which costs no
 * accuracy and keeps every square within range. */
#ifndef HLM_KRYLOV_SCALING_H
#define HLM_KRYLOV_SCALING_H

#include "krylov/data.h"

HLM_CREW_INLINE bool hlm_is_finite(double x) {
    return fabs(x) < (double)INFINITY;
}

/* NaN unless the sum is finite. */
HLM_CREW_INLINE double hlm_scale_for(double sum, int32_t count) {
    if (!hlm_is_finite(sum)) return (double)NAN;
    int exponent = 0;
    (void)frexp(sum / HLM_MAX(count, 1), &exponent);
    return ldexp(1.0, -HLM_MAX(-1000, HLM_MIN(exponent, 1000)));
}

/* What an operator's values still lack of their scale. */
HLM_CREW_INLINE hlm_real hlm_gain(const hlm_progress *s) {
    return (hlm_real)HLM_BY_PRECISION(s->a_scale, 1.0);
}

HLM_CREW_INLINE double hlm_sum_of_sizes(hlm_hand hand, const double *x, int32_t count) {
    const hlm_share share = hlm_share_of(hand, 0, count, 1);
    double sum = 0;
    HLM_FOR_SHARE(i, share) sum += fabs(x[i]);
    return sum;
}

HLM_SWEEP(hlm_measure_a) {
    (void)s;
    dots->first += hlm_sum_of_sizes(hand, k->a.given.values, k->a.given.entries);
}

HLM_CREW_INLINE void hlm_narrow_operator(hlm_hand hand, const hlm_operator *a, double scale) {
    const hlm_share share = hlm_share_of(hand, 0, a->given.entries, 1);
    HLM_FOR_SHARE(e, share) a->values[e] = (hlm_real)(scale * a->given.values[e]);
}

HLM_SWEEP(hlm_narrow_operators) {
    (void)dots;
    hlm_narrow_operator(hand, &k->a, s->a_scale);
    hlm_narrow_operator(hand, &k->transposed, s->a_scale);
}

HLM_CREW_INLINE void hlm_take_matrix(hlm_crew *crew, const hlm_krylov *k, hlm_progress *s) {
    const int32_t entries = k->a.given.entries;
    s->a_scale = hlm_scale_for(HLM_CREW_RUN(crew, hlm_measure_a, s, entries).first, entries);
    if (sizeof(hlm_real) != sizeof(double)) HLM_CREW_PASS(crew, hlm_narrow_operators, s, entries);
}

HLM_SWEEP(hlm_measure_b) {
    (void)s;
    dots->first += hlm_sum_of_sizes(hand, k->b, k->a.given.rows);
}

HLM_SWEEP(hlm_start_from_zero) {
    const hlm_share rows = hlm_share_of(hand, 0, k->a.given.rows, 1);
    const hlm_share columns = hlm_share_of(hand, 0, k->a.given.columns, 1);
    HLM_FOR_SHARE(i, rows) {
        const double r = (double)(k->r[0][i] = (hlm_real)(s->b_scale * k->b[i]));
        k->q[i] = 0;
        dots->first += r * r;
    }
    HLM_FOR_SHARE(j, columns) k->x[j] = k->p[j] = 0;
}

/* The square at which a length has fallen far enough. An updated residual can go on falling long
 * after the true one, so this also stops it short of underflow. */
HLM_CREW_INLINE double hlm_relative_goal(const hlm_krylov *k, double square) {
    const double relative = fmax(k->limits.relative, HLM_BY_PRECISION(1e-100, 1e-20));
    return relative * relative * square;
}

HLM_CREW_INLINE void hlm_begin_solve(hlm_crew *crew, const hlm_krylov *k, hlm_progress *s) {
    const int32_t rows = k->a.given.rows;
    s->b_scale = hlm_scale_for(HLM_CREW_RUN(crew, hlm_measure_b, s, rows).first, rows);
    s->rr = HLM_CREW_RUN(crew, hlm_start_from_zero, s, 4 * (int64_t)rows).first;
    const double absolute = k->limits.absolute * s->b_scale;
    s->goal = fmax(hlm_relative_goal(k, s->rr), absolute * absolute);
    s->iterations = s->step = 0;
    s->alpha = 0;
    s->end = hlm_is_finite(s->a_scale + s->b_scale) ? HLM_ITERATING : (int32_t)HLM_BROKEN_DOWN;
}

/* x still lacks the last step, alpha p. */
HLM_SWEEP(hlm_write_answer) {
    const hlm_share share = hlm_share_of(hand, 0, k->a.given.columns, 1);
    const double scale = s->a_scale / s->b_scale;
    HLM_FOR_SHARE(j, share) {
        const double x = (double)k->x[j] + s->alpha * (double)k->p[j];
        k->answer[j] = x == 0 ? 0 : scale * x;
        dots->first += !hlm_is_finite(k->answer[j]);
    }
}

/* Returns how the solve ends, or HLM_ITERATING. */
typedef int32_t (*hlm_iteration_step)(hlm_crew *crew, const hlm_krylov *k, hlm_progress *s);

/* Begins a solve or resumes it, and goes on to its end or its next pause. */
HLM_CREW_INLINE void hlm_solve_by(hlm_iteration_step iterate, hlm_crew *crew, const hlm_krylov *k,
                                  hlm_progress *s) {
    if (!k->resumes) hlm_begin_solve(crew, k, s);
    while (s->end == HLM_ITERATING && s->iterations != k->pause_at) s->end = iterate(crew, k, s);
    if (s->end == HLM_ITERATING) return;
    if (HLM_CREW_RUN(crew, hlm_write_answer, s, 3 * (int64_t)k->a.given.columns).first > 0)
        s->end = HLM_BROKEN_DOWN;
}

#endif
