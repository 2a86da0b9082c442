/* One block's Householder reflections, on a strip that is stored by rows with a column to a lane.
 *
 * Each is I - tau v v^T, with v not scaled. Together a strip's make I - V M V^T, where M is the
 * inverse of the lower triangle of V^T V with 1 / tau on the diagonal. */
#ifndef HLM_CUDA_REFLECTIONS_CUH
#define HLM_CUDA_REFLECTIONS_CUH

#include "cuda/tile.cuh"

inline namespace HLM_R(hlm) {

    typedef hlm_real hlm_strip_row[HLM_TILE];

    /* While a strip is reduced, its first rows are here and any others stay in global memory. */
    enum { HLM_NEAR_ROWS = 1024 / sizeof(hlm_real) };
    struct hlm_reduction {
        hlm_strip_row near[HLM_NEAR_ROWS];
        /* Per column: the row that it took from its diagonal on, and left of that V^T V. */
        hlm_real results[HLM_TILE][HLM_TILE + 1];
        hlm_real taus[HLM_TILE], heads[HLM_TILE]; /* a head is the first number of a v */
        hlm_strip_row products[2][HLM_TILE_WARPS];
        int32_t ends[HLM_TILE]; /* per column: of the rows that begin there or further left */
        hlm_real deads[HLM_TILE];
    };

} // namespace )

/* A warp's share of the rows from `first` to `end` lose `step` times their column k. Returns their
 * products with the next column as it then is. */
HLM_DEVICE hlm_real hlm_sweep(hlm_strip_row *rows, int32_t first, int32_t end, int k, hlm_real step,
                              hlm_real next_step) {
    const int lane = hlm_lane_number();
    hlm_real sums[2] = {};
    for (int32_t r = first + hlm_warp_number(); r < end; r += HLM_TILE) {
        hlm_real own[HLM_PER_WARP], column[HLM_PER_WARP], next[HLM_PER_WARP];
        HLM_UNROLL
        for (int i = 0; i < HLM_PER_WARP; i++) {
            const hlm_real *row = rows[r + i * HLM_TILE_WARPS];
            const bool is_there = r + i * HLM_TILE_WARPS < end;
            own[i] = is_there ? row[lane] : 0;
            column[i] = is_there ? row[HLM_MAX(k, 0)] : 0;
            next[i] = is_there ? row[k + 1] : 0;
        }
        __syncwarp();
        HLM_UNROLL
        for (int i = 0; i < HLM_PER_WARP; i++) {
            own[i] -= column[i] * step;
            sums[i % 2] += own[i] * (next[i] - column[i] * next_step);
            if (r + i * HLM_TILE_WARPS < end && lane > k)
                rows[r + i * HLM_TILE_WARPS][lane] = own[i];
        }
    }
    return sums[0] + sums[1];
}

/* Reflects `count` columns, with one barrier each. Returns a bit for each that lives. */
HLM_DEVICE uint32_t hlm_reduce_columns(hlm_strip_row *far, int count, hlm_reduction &shared) {
    const int lane = hlm_lane_number();
    uint32_t lives = 0;
    hlm_real step = 0;
    for (int k = 0; k < count; k++) {
        const int32_t top = __popc(lives), end = shared.ends[k];
        const hlm_real next_step = __shfl_sync(HLM_ALL_LANES, step, k);
        hlm_real own =
            hlm_sweep(shared.near, top, HLM_MIN(end, HLM_NEAR_ROWS), k - 1, step, next_step);
        if (end > HLM_NEAR_ROWS) own += hlm_sweep(far, HLM_NEAR_ROWS, end, k - 1, step, next_step);
        hlm_strip_row *parts = shared.products[k % 2];
        parts[hlm_warp_number()][lane] = own;
        __syncthreads();

        const hlm_real square = (parts[0][k] + parts[1][k]) + (parts[2][k] + parts[3][k]);
        hlm_real result = 0, tau = 0, head = 0;
        step = 0;
        if (!(square <= shared.deads[k])) {
            const hlm_real corner = shared.near[top][k], first = shared.near[top][lane];
            const hlm_real length = square * rsqrt(square),
                           diagonal = corner > 0 ? -length : length;
            const hlm_real product = (parts[0][lane] + parts[1][lane]) +
                                     (parts[2][lane] + parts[3][lane]) - first * diagonal;
            head = corner - diagonal;
            tau = hlm_reciprocal(square - corner * diagonal);
            step = lane > k ? product * tau : 0;
            result = lane < k ? product : lane == k ? diagonal : first - step * head;
            lives |= 1U << k;
        }
        if (hlm_warp_number() == k % HLM_TILE_WARPS) {
            shared.results[k][lane] = result;
            if (lane == 0) shared.taus[k] = tau, shared.heads[k] = head;
        }
    }
    __syncthreads();
    return lives;
}

/* One warp inverts the leading `size` rows of a lower triangle, whose entries lie these steps
 * apart, and stores that by columns. Each lane gives its own reciprocal diagonal, and makes its own
 * row. */
HLM_DEVICE void hlm_invert_triangle(const hlm_real *lower, int row_step, int column_step,
                                    hlm_real reciprocal, int size, hlm_real *inverse,
                                    int64_t stride) {
    const int lane = hlm_lane_number();
    hlm_real row[HLM_TILE];
    HLM_UNROLL
    for (int c = 0; c < HLM_TILE; c++) row[c] = c == lane;
    HLM_UNROLL
    for (int k = HLM_TILE - 1; k >= 0; k--) {
        if (k >= size) continue;
        row[k] *= __shfl_sync(HLM_ALL_LANES, reciprocal, k);
        if (lane < size) inverse[k * stride + lane] = row[k];
        HLM_UNROLL
        for (int c = k - 1; c >= 0; c--) row[c] -= row[k] * lower[k * row_step + c * column_step];
    }
}

/* Up to a tile of a strip's rows, which to an hlm_slice are columns. */
HLM_DEVICE hlm_slice hlm_fetch_rows(hlm_strip_row *rows, int32_t first, int32_t end) {
    return hlm_fetch_slice({rows[first], HLM_TILE, HLM_TILE, end - first});
}

/* Applies another strip's reflections to `height` rows. `m` holds M by columns. */
HLM_DEVICE void hlm_reflect_rows(hlm_strip_row *v, hlm_strip_row *m, hlm_strip_row *rows,
                                 int32_t height, hlm_shared_tile a, hlm_shared_tile b) {
    const hlm_slice mixture = hlm_fetch_rows(m, 0, HLM_TILE);
    hlm_slice left = hlm_fetch_rows(v, 0, height), right = hlm_fetch_rows(rows, 0, height);
    hlm_fragment products = {}, steps = {};
    for (int32_t first = 0; first < height; first += HLM_TILE) {
        hlm_share_slice(left, 1, a);
        hlm_share_slice(right, 1, b);
        __syncthreads();
        const bool is_last = first + HLM_TILE >= height;
        left = hlm_fetch_rows(v, is_last ? 0 : first + HLM_TILE, height);
        if (!is_last) right = hlm_fetch_rows(rows, first + HLM_TILE, height);
        hlm_multiply_add(a, b, HLM_MIN(HLM_TILE, height - first), products);
        __syncthreads();
    }
    const auto fetch_part = [&](int32_t first) {
        hlm_fragment part;
        hlm_for_each(part, [&](hlm_real &entry, int r, int c) {
            entry = first + r < height ? __ldcg(&rows[first + r][c]) : 0;
        });
        return part;
    };
    hlm_fragment next = fetch_part(0);
    hlm_share_slice(mixture, -1, a);
    hlm_for_each(products, [&](hlm_real &entry, int r, int c) { b[r][c] = entry; });
    __syncthreads();
    hlm_multiply_add(a, b, HLM_TILE, steps);
    __syncthreads();
    hlm_for_each(steps, [&](hlm_real &entry, int r, int c) { b[r][c] = entry; });
    for (int32_t first = 0; first < height; first += HLM_TILE) {
        HLM_UNROLL
        for (int i = 0; i < HLM_PER_WARP; i++)
            a[hlm_lane_number()][hlm_slice_column(i)] = left.at[i];
        __syncthreads();
        hlm_fragment part = next;
        if (first + HLM_TILE < height)
            left = hlm_fetch_rows(v, first + HLM_TILE, height), next = fetch_part(first + HLM_TILE);
        hlm_multiply_add(a, b, HLM_TILE, part);
        hlm_for_each(part, [&](hlm_real &entry, int r, int c) {
            if (first + r < height) rows[first + r][c] = entry;
        });
        __syncthreads();
    }
}

#endif
