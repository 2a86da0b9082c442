/* Inverts one diagonal tile in place, with a team. A singular tile gets the inverse of one that is
 * like it, so a preconditioner always exists, and the iteration has the last word. */
#ifndef HLM_KRYLOV_INVERSION_H
#define HLM_KRYLOV_INVERSION_H

#include "krylov/scaling.h"

/* As a part of the pivot's own diagonal entry, or in a whole tile of its row's and column's sizes.
 */
#define HLM_PIVOT_FLOOR ((hlm_real)HLM_BY_PRECISION(1e-12, 1e-5))

/* Factors a tile as L D L^T and builds its inverse in the same pass, by the sweep operator
 * (Goodnight, The American Statistician 33, 1979). A pivot under the floor becomes its diagonal
 * entry: the floor itself would magnify rounding along a singular direction, until it stalled the
 * iteration. So the inverse is always positive definite. Returns whether a pivot was negative. */
HLM_CREW_INLINE bool hlm_invert_symmetric_tile(const hlm_krylov *k, hlm_diagonal_tile tile,
                                               hlm_share share) {
    hlm_real *t = k->tiles + tile.value;
    bool was_negative = false;
    for (int32_t c = 0; c < tile.size; c++) {
        const hlm_real scale = hlm_abs(k->diagonal[tile.first + c]);
        hlm_real pivot = t[hlm_in_tile(tile, c, c)];
        was_negative |= !(pivot >= -HLM_PIVOT_FLOOR * scale);
        if (!(pivot > HLM_PIVOT_FLOOR * scale)) pivot = scale > 0 ? scale : 1;
        const hlm_real inverse = 1 / pivot;
        HLM_FOR_MEMBER(i, share, tile.size) {
            const hlm_real multiplier = t[hlm_in_tile(tile, i, c)] * inverse;
            for (int32_t j = 0; j <= i && i != c; j++)
                if (j != c) t[HLM_TRIANGLE(i) + j] -= multiplier * t[hlm_in_tile(tile, j, c)];
        }
        hlm_team_barrier(share.team);
        HLM_FOR_MEMBER(i, share, tile.size) {
            hlm_real *entry = t + hlm_in_tile(tile, i, c);
            *entry = i == c ? -inverse : *entry * inverse;
        }
        hlm_team_barrier(share.team);
    }
    HLM_FOR_MEMBER(e, share, HLM_TRIANGLE(tile.size)) t[e] = -t[e];
    hlm_team_barrier(share.team);
    return was_negative;
}

/* Sizes make pivots comparable whatever the units of equations and of unknowns. A row's is its
 * largest entry in all of A. */
HLM_SWEEP(hlm_find_row_sizes) {
    (void)dots;
    const hlm_share share = hlm_share_of(hand, 0, k->tiling.order, 1);
    HLM_FOR_SHARE(row, share) {
        hlm_real size = 0;
        for (int32_t e = k->a.given.start[row]; e < k->a.given.start[row + 1]; e++)
            size = HLM_MAX(size, hlm_abs(hlm_gain(s) * k->a.values[e]));
        k->row_size[row] = size > 0 ? size : 1;
    }
}

/* A column's is its largest in A's own tile, as a part of the row's. */
HLM_CREW_INLINE void hlm_find_column_sizes(const hlm_krylov *k, hlm_diagonal_tile tile,
                                           hlm_share share) {
    if (!tile.is_whole) return;
    const hlm_real *t = k->tiles + tile.value, *row_size = k->row_size + tile.first;
    HLM_FOR_MEMBER(j, share, tile.size) {
        hlm_real size = 0;
        for (int32_t i = 0; i < tile.size; i++) {
            const hlm_real part = hlm_abs(t[i * tile.size + j]) / row_size[i];
            size = HLM_MAX(size, part);
        }
        k->column_size[tile.first + j] = size > 0 ? size : 1;
    }
    hlm_team_barrier(share.team);
}

HLM_CREW_INLINE void hlm_swap(hlm_real *one, hlm_real *other) {
    const hlm_real kept = *one;
    *one = *other;
    *other = kept;
}

/* Brings the best pivot of column c into row c, and divides that row by it. */
HLM_CREW_INLINE void hlm_take_pivot(const hlm_krylov *k, hlm_diagonal_tile tile, int32_t c,
                                    hlm_share share) {
    const int32_t n = tile.size;
    hlm_real *t = k->tiles + tile.value, *row_size = k->row_size + tile.first;
    int32_t best = c;
    for (int32_t i = c + 1; i < n; i++)
        if (hlm_abs(t[i * n + c]) * row_size[best] > hlm_abs(t[best * n + c]) * row_size[i])
            best = i;
    const hlm_real size = row_size[best] * k->column_size[tile.first + c], pivot = t[best * n + c];
    const hlm_real inverse = 1 / (hlm_abs(pivot) > HLM_PIVOT_FLOOR * size ? pivot : size);
    hlm_team_barrier(share.team);
    HLM_FOR_MEMBER(j, share, n) {
        hlm_swap(t + c * n + j, t + best * n + j);
        t[c * n + j] = j == c ? inverse : t[c * n + j] * inverse;
    }
    if (share.member == 0) {
        hlm_swap(row_size + c, row_size + best);
        k->pivot_row[tile.first + c] = best;
    }
    hlm_team_barrier(share.team);
}

/* Gauss-Jordan elimination. The swaps of rows are undone at the end, as swaps of columns. */
HLM_CREW_INLINE void hlm_invert_whole_tile(const hlm_krylov *k, hlm_diagonal_tile tile,
                                           hlm_share share) {
    const int32_t n = tile.size;
    hlm_real *t = k->tiles + tile.value;
    for (int32_t c = 0; c < n; c++) {
        hlm_take_pivot(k, tile, c, share);
        HLM_FOR_MEMBER(i, share, n) {
            if (i == c) continue;
            const hlm_real multiplier = t[i * n + c];
            t[i * n + c] = 0;
            for (int32_t j = 0; j < n; j++) t[i * n + j] -= multiplier * t[c * n + j];
        }
        hlm_team_barrier(share.team);
    }
    HLM_FOR_MEMBER(i, share, n)
    for (int32_t c = n - 1; c >= 0; c--)
        hlm_swap(t + i * n + c, t + i * n + k->pivot_row[tile.first + c]);
    hlm_team_barrier(share.team);
}

/* Returns whether a symmetric tile had a negative pivot. */
HLM_CREW_INLINE bool hlm_invert_tile(const hlm_krylov *k, hlm_diagonal_tile tile, hlm_share share) {
    if (!tile.is_whole) return hlm_invert_symmetric_tile(k, tile, share);
    hlm_invert_whole_tile(k, tile, share);
    return false;
}

#endif
