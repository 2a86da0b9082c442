/* A crew's products with sliced rows and with inverted tiles. */
#ifndef HLM_CPU_PRODUCTS_H
#define HLM_CPU_PRODUCTS_H

#include "cpu/crew.h"

/* Rows are too short, and x too scattered, for wider vectors to pay. */
typedef hlm_real hlm_pair __attribute__((vector_size(2 * sizeof(hlm_real))));

HLM_INLINE void hlm_multiply_slice(int32_t height, hlm_slice slice, hlm_product product,
                                   hlm_real *result) {
    const int32_t *start = product.slicing->start + slice.row;
    const int32_t *column = product.slicing->column + slice.column;
    for (int32_t g = 0; g < slice.groups; g++, start += height, result += height) {
        const hlm_real *values = product.values + start[0];
        const int64_t length = start[1] - start[0];
        hlm_pair sums[HLM_TALLEST_GROUP] = {{0}};
        for (int64_t j = 0; j + 1 < length; j += 2) {
            const hlm_pair x = {product.x[column[j]], product.x[column[j + 1]]};
            HLM_UNROLL
            for (int32_t i = 0; i < height; i++)
                sums[i] += (hlm_pair){values[i * length + j], values[i * length + j + 1]} * x;
        }
        if (length % 2) {
            const hlm_real x = product.x[column[length - 1]];
            HLM_UNROLL
            for (int32_t i = 0; i < height; i++) sums[i][0] += values[(i + 1) * length - 1] * x;
        }
        HLM_UNROLL
        for (int32_t i = 0; i < height; i++) result[i] = sums[i][0] + sums[i][1];
        column += length;
    }
}

static void hlm_multiply_any_slice(hlm_slice slice, const hlm_product *product, hlm_real *result) {
    switch (slice.height) {
    case 1: hlm_multiply_slice(1, slice, *product, result); break;
    case 2: hlm_multiply_slice(2, slice, *product, result); break;
    case 3: hlm_multiply_slice(3, slice, *product, result); break;
    case 4: hlm_multiply_slice(4, slice, *product, result); break;
    case 5: hlm_multiply_slice(5, slice, *product, result); break;
    case 6: hlm_multiply_slice(6, slice, *product, result); break;
    default: hlm_multiply_slice(HLM_TALLEST_GROUP, slice, *product, result); break;
    }
}

HLM_INLINE void hlm_multiply_rows(hlm_hand hand, hlm_product product, hlm_row_taker take,
                                  const hlm_krylov *k, const hlm_progress *s, hlm_dots *dots) {
    const hlm_share share = hlm_share_of(hand, product.first, product.end, 1);
    const hlm_progress scalars = *s; /* which no store can then be taken to change */
    const bool substitutes = product.substitutes;
    hlm_dots sums = *dots;
    HLM_FOR_SHARE(number, share) {
        const hlm_slice slice = product.slicing->slices[number];
        hlm_real result[HLM_SLICE_LANES * HLM_TALLEST_GROUP];
        hlm_multiply_any_slice(slice, &product, result);
        for (int32_t i = 0; i < slice.groups * slice.height; i++) {
            const int32_t row = substitutes ? k->levels.unknown[slice.row + i] : slice.row + i;
            if (substitutes) k->z[row] = result[i] = product.sources[row] - result[i];
            take(k, &scalars, row, result[i], &sums);
        }
    }
    *dots = sums;
}

/* v and z are the tile's parts of the vectors, or stand-ins that can stay in registers. */
HLM_INLINE void hlm_multiply_tile(int32_t size, bool is_whole, const hlm_real *restrict tile,
                                  const hlm_real *restrict v, hlm_real *restrict z,
                                  hlm_dots *dots) {
    if (is_whole)
        for (int32_t i = 0; i < size; i++, tile += size) {
            hlm_real sum = 0;
            for (int32_t j = 0; j < size; j++) sum += tile[j] * v[j];
            z[i] = sum;
        }
    else
        for (int32_t i = 0; i < size; tile += ++i) {
            hlm_real sum = tile[i] * v[i];
            for (int32_t j = 0; j < i; j++) {
                sum += tile[j] * v[j];
                z[j] += tile[j] * v[i];
            }
            z[i] = sum;
        }
    for (int32_t i = 0; i < size; i++) {
        dots->first += (double)v[i] * (double)v[i];
        dots->second += (double)v[i] * (double)z[i];
    }
}

/* Takes all tiles of this size from `tile` on, and returns the number of the next. */
HLM_INLINE int32_t hlm_multiply_like_tiles(int32_t size, hlm_diagonal_tile tile, int32_t end,
                                           const hlm_krylov *k, hlm_tile_product product,
                                           hlm_dots *dots) {
    const hlm_real *values = k->tiles + tile.value;
    const int32_t *first = k->tiling.first;
    if (!first) end = HLM_MIN(end, tile.number + (k->tiling.order - tile.first) / size);
    hlm_dots sums = *dots;
    for (int64_t row = tile.first; tile.number < end; tile.number++, row += size) {
        if (first && first[tile.number + 1] != row + size) break;
        hlm_real v[HLM_TALLEST_GROUP], z[HLM_TALLEST_GROUP];
        for (int32_t i = 0; i < size; i++) v[i] = product.from[row + i];
        if (product.to) {
            for (int32_t i = 0; i < size; i++) v[i] -= product.alpha * product.along[row + i];
            for (int32_t i = 0; i < size; i++) product.to[row + i] = v[i];
        }
        hlm_multiply_tile(size, tile.is_whole, values, v, z, &sums);
        for (int32_t i = 0; i < size; i++) k->tiled[row + i] = z[i];
        values += HLM_TILE_VALUES(tile.is_whole, size);
    }
    *dots = sums;
    return tile.number;
}

static inline int32_t hlm_multiply_any_tile(hlm_diagonal_tile tile, const hlm_krylov *k,
                                            hlm_tile_product product, hlm_dots *dots) {
    const hlm_real *v = product.to ? product.to : product.from;
    for (int32_t row = tile.first; row < tile.first + tile.size && product.to; row++)
        product.to[row] = product.from[row] - product.alpha * product.along[row];
    hlm_multiply_tile(tile.size, tile.is_whole, k->tiles + tile.value, v + tile.first,
                      k->tiled + tile.first, dots);
    return tile.number + 1;
}

static inline void hlm_multiply_tiles(hlm_hand hand, const hlm_krylov *k, hlm_tile_product product,
                                      hlm_dots *dots) {
    const hlm_share share = hlm_share_of(hand, 0, k->tiling.count, 1);
    for (int32_t next = (int32_t)share.first, end = (int32_t)share.end; next < end;) {
        const hlm_diagonal_tile tile = hlm_tile_at(&k->tiling, next);
        switch (tile.size) {
        case 1: next = hlm_multiply_like_tiles(1, tile, end, k, product, dots); break;
        case 3: next = hlm_multiply_like_tiles(3, tile, end, k, product, dots); break;
        case 4: next = hlm_multiply_like_tiles(4, tile, end, k, product, dots); break;
        case 5: next = hlm_multiply_like_tiles(5, tile, end, k, product, dots); break;
        case 6: next = hlm_multiply_like_tiles(6, tile, end, k, product, dots); break;
        default: next = hlm_multiply_any_tile(tile, k, product, dots); break;
        }
    }
}

#endif
