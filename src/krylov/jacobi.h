/* Block-Jacobi: the inverses of the diagonal tiles of A, or for least squares of A^T A. */
#ifndef HLM_KRYLOV_JACOBI_H
#define HLM_KRYLOV_JACOBI_H

#include "krylov/inversion.h"

/* The first place from `low` on whose entry is at least `wanted`, or `high`. */
HLM_CREW_INLINE int32_t hlm_first_at_least(const int32_t *rising, int32_t low, int32_t high,
                                           int32_t wanted) {
    while (low < high) {
        const int32_t middle = low + (high - low) / 2;
        if (rising[middle] < wanted)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

HLM_SWEEP(hlm_invert_tiles) {
    (void)s, (void)dots;
    const int32_t size = k->tiling.largest;
    const hlm_share share = hlm_share_of(hand, 0, k->tiling.count,
                                         size <= 6    ? 1
                                         : size <= 64 ? HLM_SMALL_TEAM
                                                      : HLM_LARGE_TEAM);
    HLM_FOR_SHARE(t, share) {
        const hlm_diagonal_tile tile = hlm_tile_at(&k->tiling, (int32_t)t);
        hlm_find_column_sizes(k, tile, share);
        hlm_invert_tile(k, tile, share);
    }
}

HLM_SWEEP(hlm_gather_tiles) {
    (void)dots;
    const hlm_csr *a = &k->a.given;
    const hlm_share share = hlm_share_of(hand, 0, a->rows, 1);
    HLM_FOR_SHARE(row, share) {
        const hlm_diagonal_tile tile = hlm_tile_of_row(&k->tiling, (int32_t)row);
        const int32_t i = (int32_t)row - tile.first, end = a->start[row + 1];
        hlm_real *to = k->tiles + tile.value + hlm_in_tile(tile, i, 0);
        int32_t e = hlm_first_at_least(a->column, a->start[row], end, tile.first);
        for (int32_t j = 0; j < hlm_kept_in_row(tile, i); j++)
            to[j] = e < end && a->column[e] == tile.first + j ? hlm_gain(s) * k->a.values[e++] : 0;
        k->diagonal[row] = to[i];
    }
}

/* A member's part of the product of two rows. Where their patterns agree it needs no search. */
HLM_CREW_INLINE double hlm_row_times_row(const hlm_operator *a, hlm_real gain, int32_t one,
                                         int32_t other, hlm_share share) {
    const int32_t *start = a->given.start, *column = a->given.column, end = start[other + 1];
    double sum = 0;
    HLM_FOR_MEMBER(place, share, start[one + 1] - start[one]) {
        const int32_t e = start[one] + place;
        int32_t match = place < end - start[other] ? start[other] + place : end;
        if (match == end || column[match] != column[e])
            match = hlm_first_at_least(column, start[other], end, column[e]);
        if (match < end && column[match] == column[e])
            sum += (double)(gain * a->values[e]) * (double)(gain * a->values[match]);
    }
    return sum;
}

HLM_SWEEP(hlm_gather_normal_tiles) {
    (void)dots;
    const hlm_share share =
        hlm_share_of(hand, 0, k->tiling.order, k->longest_column > 64 ? HLM_SMALL_TEAM : 1);
    HLM_FOR_SHARE(row, share) {
        const hlm_diagonal_tile tile = hlm_tile_of_row(&k->tiling, (int32_t)row);
        const int32_t i = (int32_t)row - tile.first;
        for (int32_t j = 0; j <= i; j++) {
            const double part =
                hlm_row_times_row(&k->transposed, hlm_gain(s), (int32_t)row, tile.first + j, share);
            const hlm_real entry = (hlm_real)hlm_team_total(part, share.team);
            if (share.member > 0) continue;
            k->tiles[tile.value + HLM_TRIANGLE(i) + j] = entry;
            if (j == i) k->diagonal[row] = entry;
        }
    }
}

HLM_SWEEP(hlm_set_unit_tiles) {
    (void)s, (void)dots;
    const hlm_share share = hlm_share_of(hand, 0, k->tiling.order, 1);
    HLM_FOR_SHARE(row, share) k->tiles[row] = 1;
}

HLM_CREW_INLINE void hlm_build_jacobi(hlm_crew *crew, const hlm_krylov *k, hlm_progress *s) {
    if (k->preconditioner == HLM_PRECONDITIONER_NONE) {
        HLM_CREW_PASS(crew, hlm_set_unit_tiles, s, k->tiling.order);
        return;
    }
    if (k->solver == HLM_SOLVER_CGLS)
        HLM_CREW_PASS(crew, hlm_gather_normal_tiles, s,
                      (int64_t)k->a.given.entries * k->tiling.largest);
    else
        HLM_CREW_PASS(crew, hlm_gather_tiles, s, k->a.given.entries);
    HLM_CREW_PASS(crew, hlm_invert_tiles, s, (int64_t)k->tiling.values * k->tiling.largest);
}

#endif
