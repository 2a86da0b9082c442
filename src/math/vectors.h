/* Arithmetic on vectors and compressed rows, in double, for either device.
 *
 * A row kernel has two parts. Each member of a team takes some of the row's entries, and once their
 * three numbers have been added up, one member finishes the row. */
#ifndef HLM_MATH_VECTORS_H
#define HLM_MATH_VECTORS_H

#include <math.h>
#include <string.h>

#include "math/operands.h"

typedef struct {
    int32_t row, member, size;
} hlm_team;

#define HLM_FOR_ENTRIES(e, a, team)                                                                \
    for (int64_t e = (int64_t)(a).start[(team).row] + (team).member,                               \
                 row_end = (a).start[(team).row + 1];                                              \
         (e) < row_end; (e) += (team).size)

/* A NaN, once met, stays. */
HLM_INLINE double hlm_larger(double a, double b) {
    return b > a || b != b ? b : a;
}

HLM_INLINE void hlm_add_totals(hlm_totals *totals, hlm_totals more) {
    totals->largest = hlm_larger(totals->largest, more.largest);
    for (int32_t s = 0; s < 4; s++) totals->sums[s] += more.sums[s];
}

/* Leaves one more than the last item at fault as the largest. */
HLM_INLINE void hlm_blame(hlm_totals *totals, int64_t item) {
    totals->largest = hlm_larger(totals->largest, (double)(item + 1));
}

HLM_INLINE double hlm_given(const hlm_operands *o, int64_t at) {
    if (at == HLM_NONE) return 0;
    return o->floats ? (double)o->floats[at] : o->x[at];
}

HLM_INLINE double hlm_mapped(const hlm_operands *o, int64_t at) {
    return hlm_given(o, o->map ? o->map[at] : at);
}

/* result = x or floats, through `map` if there is one, and added up by `map_start` if there is one.
 * It blames what is not finite. */
HLM_INLINE void hlm_gather_item(const hlm_operands *o, int64_t i, hlm_totals *totals) {
    double value = 0;
    if (!o->map_start)
        value = hlm_mapped(o, i);
    else
        for (int32_t at = o->map_start[i]; at < o->map_start[i + 1]; at++)
            value += hlm_mapped(o, at);
    o->result[i] = value;
    if (value - value != 0) hlm_blame(totals, i);
}

/* float_result = x. It blames what is not finite then. */
HLM_INLINE void hlm_narrow_item(const hlm_operands *o, int64_t i, hlm_totals *totals) {
    const float value = o->float_result[i] = (float)o->x[i];
    if (value - value != 0) hlm_blame(totals, i);
}

/* v = alpha scale x + beta y, to `result`. Any of scale, y and result may be NULL. The totals are
 * the largest |v|, v^T v, and x^T y. */
HLM_INLINE void hlm_combine_item(const hlm_operands *o, int64_t i, hlm_totals *totals) {
    const double x = o->x[i], y = o->y ? o->y[i] : 0;
    const double value = o->alpha * (o->scale ? o->scale[i] * x : x) + o->beta * y;
    if (o->result) o->result[i] = value;
    totals->largest = hlm_larger(totals->largest, fabs(value));
    totals->sums[0] += value * value;
    totals->sums[1] += x * y;
}

HLM_INLINE void hlm_clear_item(const hlm_operands *o, int64_t i, hlm_totals *totals) {
    (void)totals;
    o->result[i] = 0;
}

/* The power of two at or below a vector's largest entry. */
HLM_INLINE double hlm_unit_of(const hlm_totals *vector) {
    if (!vector || !(vector->largest > 0)) return 1;
    if (vector->largest < 0x1p-1022) return 0x1p-1022;
    uint64_t bits;
    memcpy(&bits, &vector->largest, sizeof bits);
    bits &= 0x7ffULL << 52;
    double unit;
    memcpy(&unit, &bits, sizeof unit);
    return unit;
}

/* Divides `result` by the unit of `known`. */
HLM_INLINE void hlm_normalise_item(const hlm_operands *o, int64_t i, hlm_totals *totals) {
    (void)totals;
    o->result[i] /= hlm_unit_of(o->known);
}

/* With x and y multiplied by that unit again, result = scale x. The second sum is alpha^2 x^T y. */
HLM_INLINE void hlm_restore_item(const hlm_operands *o, int64_t i, hlm_totals *totals) {
    const double unit = hlm_unit_of(o->known), x = unit * o->x[i];
    o->result[i] = o->scale[i] * x;
    totals->sums[1] += (o->alpha * x) * (o->alpha * unit * o->y[i]);
}

/* Blames where `map` and `map_start` differ. */
HLM_INLINE void hlm_compare_indices_item(const hlm_operands *o, int64_t i, hlm_totals *totals) {
    if (o->map[i] != o->map_start[i]) hlm_blame(totals, i);
}

/* result = a power of two that brings the diagonal entry, at `map`, near 1 from both sides. */
HLM_INLINE void hlm_scale_diagonal_item(const hlm_operands *o, int64_t i, hlm_totals *totals) {
    (void)totals;
    int exponent = 0;
    (void)frexp(o->a.values[o->map[i]], &exponent);
    o->result[i] = ldexp(1.0, -(exponent / 2));
}

/* The diagonal entry, at `map`, is multiplied by beta and grows by alpha x. x may be NULL. */
HLM_INLINE void hlm_shift_diagonal_item(const hlm_operands *o, int64_t i, hlm_totals *totals) {
    (void)totals;
    double *entry = o->a.values + o->map[i];
    *entry = o->beta * *entry + (o->x ? o->alpha * o->x[i] : 0);
}

/* result = the root of alpha x, or of x itself where y is 0. */
HLM_INLINE void hlm_root_item(const hlm_operands *o, int64_t i, hlm_totals *totals) {
    (void)totals;
    o->result[i] = sqrt((o->y[i] != 0 ? o->alpha : 1) * o->x[i]);
}

/* The scales in `result` become 1, unless the first of two `known` has the larger product. */
HLM_INLINE void hlm_keep_better_item(const hlm_operands *o, int64_t i, hlm_totals *totals) {
    (void)totals;
    if (!(o->known[0].sums[0] > o->known[1].sums[0])) o->result[i] = 1;
}

/* Of x or floats at `map`, blames the first that is zero or not finite, counted from A's last row.
 */
HLM_INLINE void hlm_test_pivot_item(const hlm_operands *o, int64_t i, hlm_totals *totals) {
    const double pivot = hlm_mapped(o, i);
    if (pivot == 0 || pivot - pivot != 0) hlm_blame(totals, o->a.rows - 1 - i);
}

HLM_INLINE void hlm_store_either(const hlm_operands *o, int64_t i, double value) {
    if (o->floats)
        o->float_result[i] = (float)value;
    else
        o->result[i] = value;
}

/* A column of Cholesky's factor is a row of LU's U over the root of its pivot. The entry is at
 * `map`, and the pivot at `map_start`. */
HLM_INLINE void hlm_to_cholesky_item(const hlm_operands *o, int64_t i, hlm_totals *totals) {
    (void)totals;
    const double pivot = hlm_given(o, o->map_start[i]);
    hlm_store_either(o, i, o->map[i] == HLM_NONE ? 0 : hlm_mapped(o, i) / sqrt(pivot));
}

/* The way back. For an entry of LU's L, `map_start` has the complement of the pivot's place. */
HLM_INLINE void hlm_from_cholesky_item(const hlm_operands *o, int64_t i, hlm_totals *totals) {
    (void)totals;
    const int32_t at = o->map_start[i];
    const double entry = hlm_mapped(o, i);
    hlm_store_either(o, i, at < 0 ? entry / hlm_given(o, ~at) : entry * hlm_given(o, at));
}

/* result = A x. The totals are its largest entry, alpha^2 times its square and its product with y
 * unless that is NULL, and |beta A|^2. */
HLM_INLINE void hlm_multiply_share(const hlm_operands *o, hlm_team team, double sums[3]) {
    HLM_FOR_ENTRIES(e, o->a, team) {
        const double entry = o->a.values[e];
        sums[0] += entry * o->x[o->a.column[e]];
        sums[1] += (o->beta * entry) * (o->beta * entry);
    }
}

HLM_INLINE void hlm_multiply_finish(const hlm_operands *o, int32_t row, const double sums[3],
                                    hlm_totals *totals) {
    const double measured = o->alpha * sums[0];
    o->result[row] = sums[0];
    totals->largest = hlm_larger(totals->largest, fabs(sums[0]));
    totals->sums[0] += measured * measured;
    totals->sums[1] += o->y ? measured * (o->alpha * o->y[row]) : 0;
    totals->sums[2] += sums[1];
}

/* result = y - A x. The totals are the componentwise backward error, alpha^2 times the squares of
 * the result, of |A| |x| + |y| and of y, and the square of the lenient errors below. `known` has
 * the largest |x|. */
HLM_INLINE void hlm_residual_share(const hlm_operands *o, hlm_team team, double sums[3]) {
    HLM_FOR_ENTRIES(e, o->a, team) {
        const double entry = o->a.values[e], product = entry * o->x[o->a.column[e]];
        sums[0] += product;
        sums[1] += fabs(product);
        sums[2] += fabs(entry);
    }
}

/* Where a row's terms all but vanish, rounding looks like error. The lenient error measures such a
 * row against all of x (Arioli, Demmel and Duff, SIAM J. Matrix Anal. Appl. 10, 1989). */
HLM_INLINE void hlm_residual_finish(const hlm_operands *o, int32_t row, const double sums[3],
                                    hlm_totals *totals) {
    const double b = o->y[row], r = b - sums[0], size = sums[1] + fabs(b);
    const double reach = o->known ? sums[2] * o->known->largest : 0;
    o->result[row] = r;
    if (r != 0) {
        const double error = fabs(r) / size,
                     lenient = size > 1e-13 * reach ? error : r / (size + reach);
        totals->largest = hlm_larger(totals->largest, error);
        totals->sums[3] += lenient * lenient;
    }
    totals->sums[0] += (o->alpha * r) * (o->alpha * r);
    totals->sums[1] += (o->alpha * size) * (o->alpha * size);
    totals->sums[2] += (o->alpha * b) * (o->alpha * b);
}

/* The totals are x^T A x and |x|^T |A| |x|, times alpha, and over the unit of `known`. */
HLM_INLINE void hlm_energy_share(const hlm_operands *o, hlm_team team, double sums[3]) {
    hlm_residual_share(o, team, sums);
}

HLM_INLINE void hlm_energy_finish(const hlm_operands *o, int32_t row, const double sums[3],
                                  hlm_totals *totals) {
    const double x = o->x[row] / hlm_unit_of(o->known);
    totals->sums[0] += x * (o->alpha * sums[0]);
    totals->sums[1] += fabs(x) * (o->alpha * sums[1]);
}

/* result = 1 / the length of each row of A scale, or 1 for an empty row. The sum is of its
 * logarithms. Three ranges keep the squares from overflowing and vanishing (Blue, ACM TOMS 4,
 * 1978). */
HLM_INLINE void hlm_scale_row_share(const hlm_operands *o, hlm_team team, double sums[3]) {
    HLM_FOR_ENTRIES(e, o->a, team) {
        const double size = fabs(o->a.values[e]) * (o->scale ? o->scale[o->a.column[e]] : 1);
        if (size > 1e140)
            sums[0] += (size * 1e-170) * (size * 1e-170);
        else if (size > 1e-140)
            sums[1] += size * size;
        else
            sums[2] += (size * 1e170) * (size * 1e170);
    }
}

HLM_INLINE double hlm_inverse_length(const double sums[3]) {
    const double length =
        sums[0] > 0 || sums[2] > 0
            ? hypot(hypot(sqrt(sums[0]) * 1e170, sqrt(sums[1])), sqrt(sums[2]) * 1e-170)
            : sqrt(sums[1]);
    return length > 1e-305 ? 1 / length : 1;
}

HLM_INLINE void hlm_scale_row_finish(const hlm_operands *o, int32_t row, const double sums[3],
                                     hlm_totals *totals) {
    o->result[row] = hlm_inverse_length(sums);
    if (o->totals) totals->sums[0] += log(o->result[row]);
}

/* result = the geometric mean of that and of `scale`, for scaling from both sides. */
HLM_INLINE void hlm_balance_row_share(const hlm_operands *o, hlm_team team, double sums[3]) {
    hlm_scale_row_share(o, team, sums);
}

HLM_INLINE void hlm_balance_row_finish(const hlm_operands *o, int32_t row, const double sums[3],
                                       hlm_totals *totals) {
    (void)totals;
    o->result[row] = sqrt(hlm_inverse_length(sums)) * (o->scale ? sqrt(o->scale[row]) : 1);
}

/* result = A's values, with rows scaled by y, unless that is NULL, and columns by `scale`. */
HLM_INLINE void hlm_apply_scales_share(const hlm_operands *o, hlm_team team, double sums[3]) {
    (void)sums;
    const double row_scale = o->y ? o->y[team.row] : 1;
    HLM_FOR_ENTRIES(e, o->a, team)
        o->result[e] = o->a.values[e] * row_scale * o->scale[o->a.column[e]];
}

HLM_INLINE void hlm_apply_scales_finish(const hlm_operands *o, int32_t row, const double sums[3],
                                        hlm_totals *totals) {
    (void)o, (void)row, (void)sums, (void)totals;
}

/* Whether an entry and its mirror, at `map`, agree to alpha of their size or of their diagonal
 * entries', which are at `map_start`. */
HLM_INLINE bool hlm_is_mirrored(const hlm_operands *o, int32_t row, int64_t entry) {
    const double *values = o->a.values, one = values[entry], other = values[o->map[entry]];
    if (one == other) return true;
    const double diagonal = sqrt(fabs(values[o->map_start[row]])) *
                            sqrt(fabs(values[o->map_start[o->a.column[entry]]]));
    return fabs(one - other) <= o->alpha * fmax(fabs(one), diagonal);
}

/* Blames a row with an entry that is not mirrored. */
HLM_INLINE void hlm_compare_mirror_share(const hlm_operands *o, hlm_team team, double sums[3]) {
    HLM_FOR_ENTRIES(e, o->a, team) {
        if (o->a.column[e] >= team.row) break;
        if (!hlm_is_mirrored(o, team.row, e)) sums[0] = 1;
    }
}

HLM_INLINE void hlm_compare_mirror_finish(const hlm_operands *o, int32_t row, const double sums[3],
                                          hlm_totals *totals) {
    (void)o;
    if (sums[0] > 0) hlm_blame(totals, row);
}

#endif
