/* A crew's products with sliced rows and with inverted tiles. */
#ifndef HLM_CUDA_PRODUCTS_CUH
#define HLM_CUDA_PRODUCTS_CUH

#include "cuda/crew.cuh"
#include "cuda/signals.cuh"

static_assert((int)HLM_SLICE_LANES == (int)HLM_WARP, "a slice is a warp's work");

/* A lane's place in a slice. The first members of a team each own a row of its group. */
struct hlm_seat {
    int32_t row, member; /* the group's first row is HLM_NONE for a spare team */
};

/* A substitution asks for all its unknowns again until the last has come. */
template <int COUNT>
HLM_DEVICE void hlm_gather(const hlm_product &product, const int32_t *column, hlm_real *x) {
    for (;; hlm_wait_a_moment()) {
        bool is_early = false;
        HLM_UNROLL
        for (int u = 0; u < COUNT; u++) {
            x[u] = 0;
            if (column[u] == HLM_NONE) continue;
            x[u] = product.substitutes ? hlm_load_relaxed(product.x + column[u])
                                       : product.x[column[u]];
        }
        HLM_UNROLL
        for (int u = 0; u < COUNT; u++) is_early |= hlm_is_unsolved(x[u]);
        if (!product.substitutes || !is_early) return;
    }
}

/* Each lane gets its warp's part of the row whose number in the group is its own in the team. At
 * each step it hands half of its rows to a partner, and so shuffles little more than one each. */
template <int SUMS> HLM_DEVICE hlm_real hlm_add_up_rows(hlm_real *sums, int team) {
    HLM_UNROLL
    for (int half = SUMS / 2; half > 0; half /= 2) {
        if (half >= team) continue;
        const bool is_upper = hlm_lane_number() & half;
        HLM_UNROLL
        for (int i = 0; i < half; i++) {
            const hlm_real kept = is_upper ? sums[half + i] : sums[i];
            const hlm_real handed = is_upper ? sums[i] : sums[half + i];
            sums[i] = kept + __shfl_xor_sync(HLM_ALL_LANES, handed, half);
        }
    }
    for (int distance = SUMS; distance < HLM_MIN(team, (int)HLM_WARP); distance *= 2)
        sums[0] += __shfl_xor_sync(HLM_ALL_LANES, sums[0], distance);
    return sums[0];
}

/* The heights from LOWEST to HEIGHT share this code, which keeps the kernels small. */
template <int LOWEST, int HEIGHT>
HLM_DEVICE hlm_real hlm_multiply_group(const hlm_product &product, hlm_slice slice, hlm_seat seat) {
    constexpr int REACH = HLM_LANE_REACH(HEIGHT), SUMS = HEIGHT <= 2 ? HEIGHT : HEIGHT + 1;
    static_assert((SUMS & (SUMS - 1)) == 0, "the sums are halved down to one");
    const int32_t height = LOWEST == HEIGHT ? HEIGHT : slice.height;
    int32_t entry = slice.entry, length = 0;
    if (seat.row != HLM_NONE) {
        entry = product.slicing->start[seat.row];
        length = product.slicing->start[seat.row + 1] - entry;
    }
    const hlm_real *values = product.values + entry;
    const int32_t *columns =
        product.slicing->column + slice.column + (uint32_t)(entry - slice.entry) / height;
    hlm_real sums[SUMS] = {};
    for (int32_t first = seat.member; first < length; first += REACH * slice.team) {
        int32_t column[REACH];
        hlm_real value[REACH][HEIGHT];
        HLM_UNROLL
        for (int u = 0; u < REACH; u++) {
            const int32_t j = first + u * slice.team;
            column[u] = j < length ? columns[j] : HLM_NONE;
            HLM_UNROLL
            for (int i = 0; i < HEIGHT; i++)
                // NOLINTNEXTLINE(misc-redundant-expression): the first is known when compiling
                value[u][i] = j < length && (i < LOWEST || i < height) ? values[i * length + j] : 0;
        }
        hlm_real x[REACH];
        hlm_gather<REACH>(product, column, x);
        HLM_UNROLL
        for (int u = 0; u < REACH; u++) {
            HLM_UNROLL
            for (int i = 0; i < HEIGHT; i++) sums[i] += value[u][i] * x[u];
        }
    }
    return hlm_add_up_rows<SUMS>(sums, slice.team);
}

HLM_DEVICE hlm_real hlm_multiply_slice(const hlm_product &product, hlm_slice slice, hlm_seat seat) {
    switch (slice.height) {
    case 1: return hlm_multiply_group<1, 1>(product, slice, seat);
    case 2: return hlm_multiply_group<2, 2>(product, slice, seat);
    case 3: return hlm_multiply_group<3, 3>(product, slice, seat);
    default: return hlm_multiply_group<4, HLM_TALLEST_GROUP>(product, slice, seat);
    }
}

/* Adds up the warps' parts of a long group. */
HLM_DEVICE hlm_real hlm_join_warps(hlm_crew_room *room, hlm_real part) {
    if (hlm_lane_number() < HLM_TALLEST_GROUP)
        room->of_row[hlm_warp_number()][hlm_lane_number()] = (double)part;
    __syncthreads();
    double sum = 0;
    if (threadIdx.x < HLM_TALLEST_GROUP)
        for (const auto &of_warp : room->of_row) sum += of_warp[threadIdx.x];
    __syncthreads();
    return (hlm_real)sum;
}

/* Each stage of a substitution begins at the block after the last stage's last, so that later ones
 * load their rows while they wait for the earlier. */
HLM_DEVICE int32_t hlm_first_slice(const hlm_product &product, const hlm_progress *s) {
    uint32_t block = blockIdx.x;
    if (product.substitutes)
        block =
            (block + (uint32_t)(INT32_MAX - product.first / HLM_CREW_WARPS - s->stage)) % gridDim.x;
    return product.first + (int32_t)block * HLM_CREW_WARPS + hlm_warp_number();
}

HLM_DEVICE void hlm_multiply_rows(hlm_hand hand, const hlm_product &product, hlm_row_taker take,
                                  const hlm_krylov *k, const hlm_progress *s, hlm_dots *dots) {
    const int32_t step = (int32_t)gridDim.x * HLM_CREW_WARPS, end = product.end;
    int32_t number = hlm_first_slice(product, s);
    if (number >= end) return;
    for (hlm_slice next = product.slicing->slices[number]; number < end; number += step) {
        const hlm_slice slice = next;
        if (number + step < end) next = product.slicing->slices[number + step];
        const int32_t group = hlm_lane_number() >> __popc(slice.team - 1);
        const hlm_seat seat = {group < slice.groups ? slice.row + group * slice.height : HLM_NONE,
                               (int32_t)threadIdx.x & (slice.team - 1)};
        const bool owns_row = seat.row != HLM_NONE && seat.member < slice.height;
        int32_t row = seat.row + seat.member;
        HLM_UNROLL
        for (const hlm_real *vector : product.soon)
            if (vector && owns_row) hlm_prefetch(vector + row);
        hlm_real before = 0;
        if (product.substitutes && owns_row) {
            row = k->levels.unknown[row];
            before = hlm_load_relaxed(product.sources + row);
        }
        hlm_real sum = hlm_multiply_slice(product, slice, seat);
        if (slice.team > HLM_WARP) sum = hlm_join_warps(hand.room, sum);
        if (!owns_row) continue;
        if (product.substitutes) {
            if (hlm_is_unsolved(before)) before = hlm_await_number(product.sources + row);
            sum = before - sum;
            hlm_publish_number(k->z + row, sum);
        }
        take(k, s, row, sum, dots);
    }
}

/* A thread has a row, and works out all of its tile's v for itself. That needs no barrier, and so
 * lets a tile span blocks. */
HLM_DEVICE void hlm_multiply_tiles(hlm_hand hand, const hlm_krylov *k, hlm_tile_product product,
                                   hlm_dots *dots) {
    constexpr int REACH = 3;
    const hlm_share share = hlm_share_of(hand, 0, k->tiling.order, 1);
    HLM_FOR_SHARE(row, share) {
        const hlm_diagonal_tile tile = hlm_tile_of_row(&k->tiling, (int32_t)row);
        const int32_t i = (int32_t)row - tile.first;
        hlm_real own = 0, z = 0;
        for (int32_t first = 0; first < tile.size; first += REACH) {
            HLM_UNROLL
            for (int u = 0; u < REACH; u++) {
                const int32_t j = HLM_MIN(first + u, tile.size - 1);
                const hlm_real entry = k->tiles[tile.value + hlm_in_tile(tile, i, j)];
                hlm_real v = product.from[tile.first + j];
                if (product.to) v -= product.alpha * product.along[tile.first + j];
                z += j == first + u ? entry * v : 0;
                own = j == i ? v : own;
            }
        }
        if (product.to) product.to[row] = own;
        if (k->levels.count) k->z[row] = k->z[k->tiling.order + row] = hlm_unsolved();
        hlm_publish_number(k->tiled + row, z);
        dots->first += (double)own * (double)own;
        dots->second += (double)own * (double)z;
    }
}

#endif
