/* One block's arithmetic on one tile.
 *
 * The tile being made lies in registers: each of four warps has a quarter, and each thread two rows
 * by four columns of that, as the matrix unit lays them out. Operands pass through shared memory.
 */
#ifndef HLM_CUDA_TILE_CUH
#define HLM_CUDA_TILE_CUH

#include "cuda/cholesky.cuh"

inline namespace HLM_REAL_NAMES {

/* By columns. The padding spreads a warp's reads over all banks. */
typedef hlm_real hlm_shared_tile[HLM_TILE][HLM_TILE + 4];

struct hlm_fragment {
    hlm_real at[2][4];
};

/* A tile in global memory. Outside its rows and columns it reads as zero. */
struct hlm_tile_view {
    hlm_real *corner;
    int32_t stride, rows, columns;
};

/* A thread's part of a tile on its way between global and shared memory. */
enum { HLM_TILE_WARPS = HLM_TILE_THREADS / HLM_WARP, HLM_PER_WARP = HLM_TILE / HLM_TILE_WARPS };
struct hlm_slice {
    hlm_real at[HLM_PER_WARP];
};

} // namespace HLM_REAL_NAMES

/* Which of a child's rows falls on a row of the tile, or HLM_NONE. */
HLM_DEVICE int32_t hlm_child_index(hlm_overlap overlap, int index) {
    return overlap.mask >> index & 1 ? overlap.first + __popc(overlap.mask & ((1U << index) - 1))
                                     : HLM_NONE;
}

HLM_DEVICE int hlm_fragment_row(int r) {
    return hlm_warp_number() % 2 * 16 + r * 8 + hlm_lane_number() / 4;
}

HLM_DEVICE int hlm_fragment_column(int c) {
    return hlm_warp_number() / 2 * 16 + c / 2 * 8 + hlm_lane_number() % 4 * 2 + c % 2;
}

HLM_DEVICE int hlm_slice_column(int i) {
    return hlm_warp_number() * HLM_PER_WARP + i;
}

/* Calls visit(entry, row, column) on each of the thread's entries. */
template <typename Visit> HLM_DEVICE void hlm_for_each(hlm_fragment &fragment, Visit visit) {
    HLM_UNROLL
    for (int i = 0; i < 8; i++)
        visit(fragment.at[i / 4][i % 4], hlm_fragment_row(i / 4), hlm_fragment_column(i % 4));
}

/* Other blocks write these tiles while the kernel runs, so reads go past the first-level cache. */
HLM_DEVICE hlm_real hlm_tile_entry(hlm_tile_view tile, int row, int column) {
    return row < tile.rows && column < tile.columns
               ? __ldcg(tile.corner + column * tile.stride + row)
               : 0;
}

HLM_DEVICE hlm_slice hlm_fetch_slice(hlm_tile_view tile) {
    hlm_slice slice;
    HLM_UNROLL
    for (int i = 0; i < HLM_PER_WARP; i++)
        slice.at[i] = hlm_tile_entry(tile, hlm_lane_number(), hlm_slice_column(i));
    return slice;
}

HLM_DEVICE void hlm_share_slice(const hlm_slice &slice, hlm_real sign, hlm_shared_tile shared) {
    HLM_UNROLL
    for (int i = 0; i < HLM_PER_WARP; i++)
        shared[hlm_slice_column(i)][hlm_lane_number()] = sign * slice.at[i];
}

/* sum += a b^T, over the first `depth` columns. The others up to a multiple of four are zero. */
HLM_DEVICE void hlm_multiply_add(const hlm_shared_tile a, const hlm_shared_tile b, int depth,
                                 hlm_fragment &sum) {
#if defined(HLM_HAS_MATRIX_UNIT)
    const int b_row = hlm_warp_number() / 2 * 16 + hlm_lane_number() / 4;
    HLM_UNROLL
    for (int first = 0; first < HLM_TILE; first += 4) {
        if (first % 16 == 0 && first >= depth) break;
        const int k = first + hlm_lane_number() % 4;
        HLM_UNROLL
        for (int i = 0; i < 4; i++)
            hlm_matrix_multiply_add(a[k][hlm_fragment_row(i / 2)], b[k][b_row + i % 2 * 8],
                                    &sum.at[i / 2][i % 2 * 2]);
    }
#else
    for (int k = 0; k < depth; k++)
        hlm_for_each(sum, [&](hlm_real &entry, int r, int c) { entry += a[k][r] * b[k][c]; });
#endif
}

/* One warp eliminates a symmetric tile, whose columns from `width` on are the identity's, with a
 * row to each lane. After its own pivot a lane has no more to do for the factor L, so it goes on
 * with a row of the identity, which the same steps turn into a row of L^-T. Afterwards tile[c][c]
 * is pivot c, and for r < c tile[c][r] is entry (c, r) of L^-1, times the pivot's root. */
HLM_DEVICE void hlm_eliminate_tile(hlm_shared_tile tile, int width) {
    const int lane = hlm_lane_number();
    hlm_real row[HLM_TILE];
    HLM_UNROLL
    for (int c = 0; c < HLM_TILE; c++) row[c] = tile[c][lane];
    hlm_real inverse = hlm_reciprocal(__shfl_sync(HLM_ALL_LANES, row[0], 0));
    HLM_UNROLL
    for (int j = 0; j + 1 < HLM_TILE; j++) {
        if (j % 4 == 3 && j + 1 >= width) break;
        __syncwarp();
        const bool turns = lane == j;
        const hlm_real multiple = (turns ? 1 : row[j]) * inverse;
        HLM_UNROLL
        for (int c = j + 1; c < HLM_TILE; c++) {
            row[c] = (turns ? 0 : row[c]) - multiple * tile[j][c];
            if (c > j + 1) continue;
            /* The next pivot sets out at once, and the rest of the row hides its latency. */
            inverse = hlm_reciprocal(__shfl_sync(HLM_ALL_LANES, row[c], c));
            tile[c][lane] = row[c];
        }
    }
}

#endif
