/* A crew's products with sliced rows and with inverted tiles. */
#ifndef HLM_CUDA_PRODUCTS_CUH
#define HLM_CUDA_PRODUCTS_CUH

#include "cuda/crew.cuh"

static_assert((int)HLM_SLICE_LANES == (int)HLM_WARP, "a slice is a warp's work");

/* A lane's place in a slice. The first members of a team each own a row of its group. */
struct hlm_seat {
    int32_t row, member; /* the group's first row is HLM_NONE for a spare team */
};

/* Each lane gets its warp's part of the row whose number in the group is its own in the team. */
template <int HEIGHT>
HLM_DEVICE hlm_real hlm_multiply_group(const hlm_product &product, hlm_slice slice, hlm_seat seat) {
    constexpr int REACH = HLM_LANE_REACH(HEIGHT);
    int32_t entry = slice.entry, length = 0;
    if (seat.row != HLM_NONE) {
        entry = product.slicing->start[seat.row];
        length = product.slicing->start[seat.row + 1] - entry;
    }
    const hlm_real *values = product.values + entry;
    const int32_t *columns =
        product.slicing->column + slice.column + (entry - slice.entry) / HEIGHT;
    hlm_real sums[HEIGHT] = {};
    for (int32_t first = seat.member; first < length; first += REACH * slice.team) {
        int32_t column[REACH];
        hlm_real value[REACH][HEIGHT];
        HLM_UNROLL
        for (int u = 0; u < REACH; u++) {
            const int32_t j = first + u * slice.team;
            column[u] = j < length ? columns[j] : HLM_NONE;
            HLM_UNROLL
            for (int i = 0; i < HEIGHT; i++) value[u][i] = j < length ? values[i * length + j] : 0;
        }
        HLM_UNROLL
        for (int u = 0; u < REACH; u++) {
            const hlm_real x = column[u] != HLM_NONE ? product.x[column[u]] : 0;
            HLM_UNROLL
            for (int i = 0; i < HEIGHT; i++) sums[i] += value[u][i] * x;
        }
    }
    for (int distance = HLM_MIN(slice.team, (int)HLM_WARP) / 2; distance > 0; distance /= 2) {
        HLM_UNROLL
        for (int i = 0; i < HEIGHT; i++)
            sums[i] += __shfl_xor_sync(HLM_ALL_LANES, sums[i], distance);
    }
    hlm_real own = sums[0];
    HLM_UNROLL
    for (int i = 1; i < HEIGHT; i++) own = seat.member % HLM_WARP == i ? sums[i] : own;
    return own;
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

HLM_DEVICE void hlm_multiply_rows(hlm_hand hand, const hlm_product &product, hlm_row_taker take,
                                  const hlm_krylov *k, const hlm_progress *s, hlm_dots *dots) {
    const int32_t step = (int32_t)gridDim.x * HLM_CREW_WARPS, end = product.end;
    int32_t number = product.first + (int32_t)blockIdx.x * HLM_CREW_WARPS + hlm_warp_number();
    if (number >= end) return;
    for (hlm_slice next = product.slicing->slices[number]; number < end; number += step) {
        const hlm_slice slice = next;
        if (number + step < end) next = product.slicing->slices[number + step];
        const int32_t group = hlm_lane_number() >> __popc(slice.team - 1);
        const hlm_seat seat = {group < slice.groups ? slice.row + group * slice.height : HLM_NONE,
                               (int32_t)threadIdx.x & (slice.team - 1)};
        const bool owns_row = seat.row != HLM_NONE && seat.member < slice.height;
        HLM_UNROLL
        for (const hlm_real *vector : product.soon)
            if (vector && owns_row) hlm_prefetch(vector + seat.row + seat.member);
        hlm_real sum = 0;
        switch (slice.height) {
        case 1: sum = hlm_multiply_group<1>(product, slice, seat); break;
        case 2: sum = hlm_multiply_group<2>(product, slice, seat); break;
        case 3: sum = hlm_multiply_group<3>(product, slice, seat); break;
        default: sum = hlm_multiply_group<HLM_TALLEST_GROUP>(product, slice, seat); break;
        }
        if (slice.team > HLM_WARP) sum = hlm_join_warps(hand.room, sum);
        if (owns_row) take(k, s, seat.row + seat.member, sum, dots);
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
                const hlm_real entry = k->tiles[tile.value + hlm_in_tile(i, j)];
                hlm_real v = product.from[tile.first + j];
                if (product.to) v -= product.alpha * product.along[tile.first + j];
                z += j == first + u ? entry * v : 0;
                own = j == i ? v : own;
            }
        }
        if (product.to) product.to[row] = own;
        k->z[row] = z;
        dots->first += (double)own * (double)own;
        dots->second += (double)own * (double)z;
    }
}

#endif
