/* One block applies a strip's reflections to another strip.
 *
 * Together they are I - V M V^T. The mixture M is the inverse of the lower triangle of V^T V, with
 * 1 / tau on the diagonal. */
#ifndef HLM_CUDA_REFLECTIONS_CUH
#define HLM_CUDA_REFLECTIONS_CUH

#include "cuda/band.cuh"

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
    first += hlm_slice_column(0);
    const hlm_real *own = &rows[first][hlm_lane_number()];
    hlm_slice slice;
    HLM_UNROLL
    for (int i = 0; i < HLM_PER_WARP; i++)
        slice.at[i] = i < end - first ? __ldcg(own + i * HLM_TILE) : 0;
    return slice;
}

/* As for a band. Places lie at constant distances, which saves working out an address for each. */
template <typename Visit>
HLM_DEVICE void hlm_for_each(hlm_fragment &part, hlm_strip_row *rows, int32_t height, Visit visit) {
    const int row = hlm_fragment_row(0), column = hlm_fragment_column(0);
    hlm_real *corner = &rows[row][column];
    hlm_for_each(part, [&](hlm_real &entry, int r, int c) {
        visit(entry, corner + ((r - row) * HLM_TILE + c - column), r < height);
    });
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
        hlm_for_each(part, rows + first, height - first,
                     [](hlm_real &entry, const hlm_real *place, bool is_there) {
                         entry = is_there ? __ldcg(place) : 0;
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
        hlm_for_each(part, rows + first, height - first,
                     [](hlm_real entry, hlm_real *place, bool is_there) {
                         if (is_there) *place = entry;
                     });
        __syncthreads();
    }
}

#endif
