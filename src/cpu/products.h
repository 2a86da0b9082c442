/* A crew's products with sliced rows and with inverted tiles. */
#ifndef HLM_CPU_PRODUCTS_H
#define HLM_CPU_PRODUCTS_H

#include "cpu/crew.h"

HLM_INLINE void hlm_multiply_slice(int32_t height, hlm_slice slice, hlm_product product,
                                   hlm_real *result) {
    const int32_t *start = product.slicing->start + slice.row;
    const int32_t *column = product.slicing->column + slice.column;
    for (int32_t g = 0; g < slice.groups; g++, start += height, result += height) {
        const hlm_real *values = product.values + start[0];
        const int64_t length = start[1] - start[0];
        hlm_real sums[HLM_TALLEST_GROUP] = {0};
        for (int64_t j = 0; j < length; j++) {
            const hlm_real x = product.x[column[j]];
            HLM_UNROLL
            for (int32_t i = 0; i < height; i++) sums[i] += values[i * length + j] * x;
        }
        HLM_UNROLL
        for (int32_t i = 0; i < height; i++) result[i] = sums[i];
        column += length;
    }
}

HLM_INLINE void hlm_multiply_rows(hlm_hand hand, hlm_product product, hlm_row_taker take,
                                  const hlm_krylov *k, const hlm_progress *s, hlm_dots *dots) {
    const hlm_share share = hlm_share_of(hand, product.first, product.end, 1);
    hlm_dots sums = *dots;
    HLM_FOR_SHARE(number, share) {
        const hlm_slice slice = product.slicing->slices[number];
        hlm_real result[HLM_SLICE_LANES * HLM_TALLEST_GROUP];
        switch (slice.height) {
        case 1: hlm_multiply_slice(1, slice, product, result); break;
        case 2: hlm_multiply_slice(2, slice, product, result); break;
        case 3: hlm_multiply_slice(3, slice, product, result); break;
        default: hlm_multiply_slice(HLM_TALLEST_GROUP, slice, product, result); break;
        }
        for (int32_t i = 0; i < slice.groups * slice.height; i++)
            take(k, s, slice.row + i, result[i], &sums);
    }
    *dots = sums;
}

HLM_INLINE void hlm_multiply_tile(int32_t size, const hlm_real *restrict tile,
                                  const hlm_real *restrict v, hlm_real *restrict z,
                                  hlm_dots *dots) {
    for (int32_t i = 0; i < size; tile += ++i) {
        hlm_real sum = tile[i] * v[i];
        for (int32_t j = 0; j < i; j++) {
            sum += tile[j] * v[j];
            z[j] += tile[j] * v[i];
        }
        z[i] = sum;
    }
    double vv = 0, vz = 0;
    for (int32_t i = 0; i < size; i++) {
        vv += (double)v[i] * (double)v[i];
        vz += (double)v[i] * (double)z[i];
    }
    dots->first += vv;
    dots->second += vz;
}

HLM_INLINE void hlm_step_tile(int32_t size, hlm_diagonal_tile tile, const hlm_krylov *k,
                              hlm_tile_product product, hlm_dots *dots) {
    const hlm_real *v = product.to ? product.to : product.from;
    if (product.to)
        for (int32_t i = 0, row = tile.first; i < size; i++, row++)
            product.to[row] = product.from[row] - product.alpha * product.along[row];
    hlm_multiply_tile(size, k->tiles + tile.value, v + tile.first, k->z + tile.first, dots);
}

static inline void hlm_multiply_tiles(hlm_hand hand, const hlm_krylov *k, hlm_tile_product product,
                                      hlm_dots *dots) {
    const hlm_share share = hlm_share_of(hand, 0, k->tiling.count, 1);
    hlm_dots sums = *dots;
    HLM_FOR_SHARE(number, share) {
        const hlm_diagonal_tile tile = hlm_tile_at(&k->tiling, (int32_t)number);
        switch (tile.size) {
        case 1: hlm_step_tile(1, tile, k, product, &sums); break;
        case 3: hlm_step_tile(3, tile, k, product, &sums); break;
        case 6: hlm_step_tile(6, tile, k, product, &sums); break;
        default: hlm_step_tile(tile.size, tile, k, product, &sums); break;
        }
    }
    *dots = sums;
}

#endif
