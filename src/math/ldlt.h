/* P A P^T = L D L^T with 1 x 1 and 2 x 2 pivots (Bunch and Kaufman, Math. Comp. 31, 1977).
 *
 * A pivot may come from anywhere, so a panel leaves the rest of the matrix as it is, and brings
 * only the columns that it looks at up to date. Its products W = L D then update the rest. */
#ifndef HLM_MATH_LDLT_H
#define HLM_MATH_LDLT_H

#include "math/dense.h"

HLM_TEAM hlm_real *hlm_panel_column(const hlm_dense *d, int64_t column) {
    return (hlm_real *)d->spare + column * d->stride;
}

HLM_TEAM void hlm_load_column(const hlm_dense *d, int32_t column, int32_t team) {
    (void)team;
    hlm_real *numbers = hlm_dense_column(d, column);
    HLM_FOR_SHARE(i, 0, d->stride) numbers[i] = 0;
    hlm_meet();
    HLM_FOR_SHARE(e, d->a.start[column], d->a.start[column + 1])
        numbers[d->a.column[e]] = (hlm_real)d->a.values[e];
    if (hlm_member() > 0) return;
    d->origin[column] = column;
    ((hlm_real *)d->reciprocals)[column] = 1;
    ((hlm_real *)d->beside)[column] = 0;
    if (column == 0) d->state->end = 0, d->state->failed_column = d->state->rank = HLM_NONE;
}

/* Writes `column` as the panel has left it, from row k on. Returns its largest other entry. */
HLM_TEAM hlm_candidate hlm_update_column(const hlm_dense *d, int32_t first, int32_t k,
                                         int32_t column, hlm_real *result) {
    const int32_t n = d->a.columns;
    HLM_FOR_SHARE(i, k, n)
        result[i] = i < column ? hlm_dense_column(d, i)[column] : hlm_dense_column(d, column)[i];
    for (int32_t t = first; t < k; t++)
        hlm_subtract_multiple(result, hlm_dense_column(d, t),
                              hlm_panel_column(d, t - first)[column], k, n);
    hlm_candidate best = {0, column};
    HLM_FOR_SHARE(i, k, n) {
        const double size = (double)hlm_size(result[i]);
        if (i != column && size > best.size) best.size = size, best.index = (int32_t)i;
    }
    return hlm_best(best);
}

HLM_TEAM void hlm_swap(hlm_real *a, hlm_real *b) {
    const hlm_real kept = *a;
    *a = *b, *b = kept;
}

/* Row `pivot` trades places with the earlier row `last`, whose column is about to be overwritten.
 */
HLM_TEAM void hlm_bring_pivot(const hlm_dense *d, int32_t first, int32_t k, int32_t last,
                              int32_t pivot) {
    if (pivot == last) return;
    const hlm_real *leaving = hlm_dense_column(d, last);
    HLM_FOR_SHARE(i, last + 1, d->a.columns) {
        hlm_real *place =
            i < pivot ? hlm_dense_column(d, i) + pivot : hlm_dense_column(d, pivot) + i;
        *place = leaving[i == pivot ? last : i];
    }
    HLM_FOR_SHARE(c, 0, k) hlm_swap(hlm_dense_column(d, c) + last, hlm_dense_column(d, c) + pivot);
    HLM_FOR_SHARE(c, 0, last - first + 1)
        hlm_swap(hlm_panel_column(d, c) + last, hlm_panel_column(d, c) + pivot);
    if (hlm_member() == 0) {
        const int32_t kept = d->origin[last];
        d->origin[last] = d->origin[pivot], d->origin[pivot] = kept;
    }
    hlm_meet();
}

/* Returns the pivot's size, with its columns up to date and in place. */
HLM_TEAM int32_t hlm_choose_pivot(const hlm_dense *d, int32_t first, int32_t k) {
    const double bound = 0.6403882032022076; /* (1 + root of 17) / 8, for the least growth */
    hlm_real *w = hlm_panel_column(d, k - first), *other = w + d->stride;
    const hlm_candidate largest = hlm_update_column(d, first, k, k, w);
    const double diagonal = (double)hlm_size(w[k]);
    if (!(diagonal < bound * largest.size) || largest.size <= d->singular_below) return 1;
    const double beside = hlm_update_column(d, first, k, largest.index, other).size;
    if (diagonal * beside >= bound * largest.size * largest.size) return 1;
    const int32_t size = (double)hlm_size(other[largest.index]) >= bound * beside ? 1 : 2;
    if (size == 1)
        HLM_FOR_SHARE(i, k, d->a.columns) w[i] = other[i];
    hlm_meet();
    hlm_bring_pivot(d, first, k, k + size - 1, largest.index);
    return size;
}

HLM_TEAM void hlm_eliminate_one(const hlm_dense *d, const hlm_real *w, int32_t k) {
    const bool singular = !((double)hlm_size(w[k]) > d->singular_below);
    const hlm_real inverse = singular ? 0 : 1 / w[k];
    HLM_FOR_SHARE(i, k + 1, d->a.columns) hlm_dense_column(d, k)[i] = w[i] * inverse;
    if (hlm_member() > 0) return;
    ((hlm_real *)d->inverse)[k] = inverse;
    if (singular && d->state->failed_column == HLM_NONE) d->state->failed_column = d->origin[k];
}

/* The entry beside the diagonal is the largest, so the pivot is inverted in units of it. */
HLM_TEAM void hlm_eliminate_two(const hlm_dense *d, const hlm_real *w, int32_t k) {
    const hlm_real *v = w + d->stride;
    const hlm_real upper = w[k] / w[k + 1], lower = v[k + 1] / w[k + 1];
    const hlm_real scale = 1 / (upper * lower - 1) / w[k + 1];
    HLM_FOR_SHARE(i, k + 2, d->a.columns) {
        hlm_dense_column(d, k)[i] = scale * (lower * w[i] - v[i]);
        hlm_dense_column(d, k + 1)[i] = scale * (upper * v[i] - w[i]);
    }
    if (hlm_member() > 0) return;
    hlm_dense_column(d, k)[k + 1] = 0;
    ((hlm_real *)d->inverse)[k] = scale * lower, ((hlm_real *)d->inverse)[k + 1] = scale * upper;
    ((hlm_real *)d->beside)[k] = -scale;
}

HLM_TEAM void hlm_factor_panel(const hlm_dense *d, int32_t task, int32_t team) {
    (void)task, (void)team;
    const int32_t first = d->state->end;
    int32_t k = first;
    hlm_meet();
    while (k < d->a.columns && k - first < HLM_LDLT_PANEL - 1) {
        const int32_t size = hlm_choose_pivot(d, first, k);
        if (size == 1)
            hlm_eliminate_one(d, hlm_panel_column(d, k - first), k);
        else
            hlm_eliminate_two(d, hlm_panel_column(d, k - first), k);
        k += size;
        hlm_meet();
    }
    if (hlm_member() == 0) d->state->first = first, d->state->end = k;
}

/* Three vectors of rows by four columns. Those past the end repeat the first, and are not stored.
 */
HLM_TEAM void hlm_update_tile(const hlm_dense *d, hlm_dense_state panel, int32_t row,
                              int32_t column) {
    const int32_t n = d->a.columns, span = hlm_members() * HLM_LANES;
    hlm_lane sums[12];
    HLM_UNROLL
    for (int32_t i = 0; i < 12; i++) sums[i] = hlm_splat(0);
    for (int32_t t = panel.first; t < panel.end; t++) {
        const hlm_real *l = hlm_dense_column(d, t) + row;
        const hlm_real *w = hlm_panel_column(d, t - panel.first) + column;
        HLM_UNROLL
        for (int32_t i = 0; i < 12; i++)
            sums[i] += hlm_load(l + (row + i % 3 * span < n ? i % 3 * span : 0)) * w[i / 3];
    }
    HLM_UNROLL
    for (int32_t i = 0; i < 12; i++) {
        if (row + i % 3 * span >= n || column + i / 3 >= n) continue;
        hlm_real *place = hlm_dense_column(d, column + i / 3) + row + i % 3 * span;
        hlm_store(place, hlm_load(place) - sums[i]);
    }
}

HLM_TEAM void hlm_update_strip(const hlm_dense *d, int32_t strip, int32_t team) {
    (void)team;
    const hlm_dense_state panel = *d->state;
    const int32_t n = d->a.columns, first = panel.end + strip * HLM_LDLT_STRIP;
    for (int32_t row = first + hlm_member() * HLM_LANES; row < n;
         row += 3 * hlm_members() * HLM_LANES)
        for (int32_t column = first; column < HLM_MIN(first + HLM_LDLT_STRIP, n); column += 4)
            hlm_update_tile(d, panel, row, column);
}

#endif
