/* Square tiles along the diagonal. Each keeps its lower triangle, row by row. */
#ifndef HLM_KRYLOV_TILING_H
#define HLM_KRYLOV_TILING_H

#include "linear/method.h"

typedef struct {
    int32_t order, count, largest, values;
    /* On the device. They are NULL if all tiles but the last are the largest. */
    const int32_t *first, *value; /* count + 1 */
    const int32_t *of_row;
} hlm_tiling;

typedef struct {
    int32_t number, first, size, value;
} hlm_diagonal_tile;

HLM_INLINE hlm_diagonal_tile hlm_tile_at(const hlm_tiling *tiling, int32_t number) {
    hlm_diagonal_tile tile = {number, 0, 0, 0};
    if (tiling->first) {
        tile.first = tiling->first[number];
        tile.size = tiling->first[number + 1] - tile.first;
        tile.value = tiling->value[number];
    } else {
        tile.first = number * tiling->largest;
        tile.size = HLM_MIN(tiling->largest, tiling->order - tile.first);
        tile.value = number * HLM_TRIANGLE(tiling->largest);
    }
    return tile;
}

HLM_INLINE hlm_diagonal_tile hlm_tile_of_row(const hlm_tiling *tiling, int32_t row) {
    return hlm_tile_at(tiling, tiling->of_row ? tiling->of_row[row] : row / tiling->largest);
}

/* The place of entry (i, j) in a tile, for either triangle. */
HLM_INLINE int32_t hlm_in_tile(int32_t i, int32_t j) {
    return i > j ? HLM_TRIANGLE(i) + j : HLM_TRIANGLE(j) + i;
}

/* The tiles of this preconditioner, which is not auto. Adds its arrays to the request. */
hlm_status hlm_choose_tiling(hlm_queue *queue, const hlm_linear_system *system,
                             hlm_preconditioner preconditioner, hlm_request *request,
                             hlm_tiling *tiling);

#endif
