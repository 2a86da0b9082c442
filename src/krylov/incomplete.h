/* Incomplete LU without fill, on blocks: M = (D + L) D^-1 (D + U). For a symmetric matrix U is L^T,
 * and that is incomplete Cholesky.
 *
 * The tiles hold D^-1, and the factor holds D^-1 L and D^-1 U, laid out as krylov/levels.h says.
 *
 * After a negative pivot, Cholesky starts again with larger diagonal blocks (Manteuffel, Math.
 * Comp. 34, 1980). */
#ifndef HLM_KRYLOV_INCOMPLETE_H
#define HLM_KRYLOV_INCOMPLETE_H

#include "krylov/jacobi.h"

/* The rows of a block on one side of the diagonal: a dense row-major matrix. */
typedef struct {
    const int32_t *ranks;
    int32_t length, entry;
} hlm_wing;

typedef struct {
    hlm_diagonal_tile tile;
    int32_t rank;
    hlm_wing left, right;
} hlm_block_row;

HLM_CREW_INLINE hlm_wing hlm_wing_of(const hlm_krylov *k, int32_t block, int32_t rank,
                                     int32_t side) {
    const int32_t *list = k->levels.list_start + 2 * block + side;
    const hlm_wing wing = {k->levels.list + list[0], list[1] - list[0],
                           k->levels.factor.start[side * k->tiling.order + rank]};
    return wing;
}

/* Where a column of a block row lies. `entry` is of its first row, or HLM_NONE. */
typedef struct {
    int32_t entry, stride; /* a stride of 0 stands for the tile, and `entry` is then its column */
} hlm_spot;

HLM_CREW_INLINE hlm_spot hlm_spot_of(const hlm_block_row *own, int32_t rank) {
    hlm_spot spot = {rank - own->rank, 0};
    if (rank >= own->rank && rank < own->rank + own->tile.size) return spot;
    const hlm_wing wing = rank < own->rank ? own->left : own->right;
    const int32_t place = hlm_first_at_least(wing.ranks, 0, wing.length, rank);
    spot.entry = place < wing.length && wing.ranks[place] == rank ? wing.entry + place : HLM_NONE;
    spot.stride = wing.length;
    return spot;
}

HLM_CREW_INLINE void hlm_add_at_spot(const hlm_krylov *k, const hlm_block_row *own, hlm_spot spot,
                                     int32_t i, hlm_real value) {
    if (spot.stride > 0)
        k->eliminated[spot.entry + i * spot.stride] += value;
    else if (spot.entry < hlm_kept_in_row(own->tile, i))
        k->tiles[own->tile.value + hlm_in_tile(own->tile, i, spot.entry)] += value;
}

HLM_CREW_INLINE void hlm_load_block_row(const hlm_krylov *k, const hlm_progress *s,
                                        const hlm_block_row *own, hlm_share share) {
    const hlm_csr *a = &k->a.given;
    const int32_t size = own->tile.size;
    HLM_FOR_MEMBER(e, share, size * own->left.length) k->eliminated[own->left.entry + e] = 0;
    HLM_FOR_MEMBER(e, share, size * own->right.length) k->eliminated[own->right.entry + e] = 0;
    HLM_FOR_MEMBER(e, share, HLM_TILE_VALUES(own->tile.is_whole, size))
    k->tiles[own->tile.value + e] = 0;
    hlm_team_barrier(share.team);
    for (int32_t i = 0, row = own->tile.first; i < size; i++, row++)
        HLM_FOR_MEMBER(place, share, a->start[row + 1] - a->start[row]) {
            const int32_t e = a->start[row] + place;
            const hlm_spot spot = hlm_spot_of(own, k->levels.rank[a->column[e]]);
            const hlm_real value =
                hlm_gain(s) * k->a.values[e] * (spot.stride > 0 ? 1 : (hlm_real)(1 + s->shift));
            hlm_add_at_spot(k, own, spot, i, value);
            if (a->column[e] == row) k->diagonal[row] = value;
        }
    hlm_team_barrier(share.team);
}

/* Subtracts the part of the earlier block whose columns begin at `place` of the left wing, and
 * returns that block's size. */
HLM_CREW_INLINE int32_t hlm_eliminate_block(const hlm_krylov *k, const hlm_block_row *own,
                                            int32_t place, hlm_share share) {
    const int32_t rank = own->left.ranks[place];
    const hlm_diagonal_tile earlier =
        hlm_tile_of_row(&k->tiling, k->levels.unknown[k->tiling.order + rank]);
    const hlm_wing right = hlm_wing_of(k, earlier.number, rank, HLM_RIGHT);
    HLM_FOR_MEMBER(j, share, right.length) {
        const hlm_spot spot = hlm_spot_of(own, right.ranks[j]);
        for (int32_t i = 0; i < own->tile.size && spot.entry != HLM_NONE; i++) {
            const hlm_real *left = k->eliminated + own->left.entry + i * own->left.length + place;
            hlm_real sum = 0;
            for (int32_t c = 0; c < earlier.size; c++)
                sum -= left[c] * k->factor[right.entry + c * right.length + j];
            hlm_add_at_spot(k, own, spot, i, sum);
        }
    }
    hlm_team_barrier(share.team);
    return earlier.size;
}

HLM_CREW_INLINE void hlm_divide_wing(const hlm_krylov *k, hlm_diagonal_tile tile, hlm_wing wing,
                                     hlm_share share) {
    HLM_FOR_MEMBER(j, share, wing.length)
    for (int32_t i = 0; i < tile.size; i++) {
        hlm_real sum = 0;
        for (int32_t c = 0; c < tile.size; c++)
            sum += k->tiles[tile.value + hlm_in_tile(tile, i, c)] *
                   k->eliminated[wing.entry + c * wing.length + j];
        k->factor[wing.entry + i * wing.length + j] = sum;
    }
}

/* The first sum is positive after a negative pivot. */
HLM_SWEEP(hlm_factor_level) {
    const int32_t *level = k->levels.level_start + s->stage;
    const hlm_share share =
        hlm_share_of(hand, level[0], level[1], k->levels.most_entries > 16 ? HLM_SMALL_TEAM : 1);
    HLM_FOR_SHARE(b, share) {
        const hlm_diagonal_tile tile = hlm_tile_at(&k->tiling, k->levels.block[b]);
        const int32_t rank = k->levels.rank[tile.first];
        const hlm_block_row own = {tile, rank, hlm_wing_of(k, tile.number, rank, HLM_LEFT),
                                   hlm_wing_of(k, tile.number, rank, HLM_RIGHT)};
        hlm_load_block_row(k, s, &own, share);
        hlm_find_column_sizes(k, tile, share);
        for (int32_t place = 0; place < own.left.length;)
            place += hlm_eliminate_block(k, &own, place, share);
        dots->first += hlm_invert_tile(k, tile, share);
        hlm_divide_wing(k, tile, own.left, share);
        hlm_divide_wing(k, tile, own.right, share);
    }
}

/* No shift mends an indefinite matrix. Its last try goes on with replaced pivots, and leaves the
 * verdict to the iteration. */
HLM_CREW_INLINE void hlm_build_incomplete(hlm_crew *crew, const hlm_krylov *k, hlm_progress *s) {
    const double first_shift = 0x1p-8, growth = 2, last_shift = 100;
    s->shift = 0;
    for (s->stage = 0; s->stage < k->levels.count;) {
        const hlm_dots negative = HLM_CREW_RUN(
            crew, hlm_factor_level, s,
            256 * (int64_t)(k->levels.level_start[s->stage + 1] - k->levels.level_start[s->stage]));
        s->stage++;
        if (negative.first == 0 || s->shift > last_shift) continue;
        s->shift = fmax(first_shift, growth * s->shift);
        s->stage = 0;
    }
}

#endif
