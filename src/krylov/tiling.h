/* Square tiles along the diagonal. Each is kept row by row: whole, or its lower triangle. */
#ifndef HLM_KRYLOV_TILING_H
#define HLM_KRYLOV_TILING_H

#include "linear/method.h"

typedef struct {
    int32_t order, count, largest, values;
    bool is_whole;
    /* On the device. They are NULL if all tiles but the last are the largest. */
    const int32_t *first, *value; /* count + 1 */
    const int32_t *of_row;
} hlm_tiling;

typedef struct {
    int32_t number, first, size, value;
    bool is_whole;
} hlm_diagonal_tile;

#define HLM_TILE_VALUES(is_whole, size) ((is_whole) ? (size) * (size) : HLM_TRIANGLE(size))

HLM_INLINE hlm_diagonal_tile hlm_tile_at(const hlm_tiling *tiling, int32_t number) {
    hlm_diagonal_tile tile = {number, 0, 0, 0, tiling->is_whole};
    if (tiling->first) {
        tile.first = tiling->first[number];
        tile.size = tiling->first[number + 1] - tile.first;
        tile.value = tiling->value[number];
    } else {
        tile.first = number * tiling->largest;
        tile.size = HLM_MIN(tiling->largest, tiling->order - tile.first);
        tile.value = number * HLM_TILE_VALUES(tile.is_whole, tiling->largest);
    }
    return tile;
}

HLM_INLINE hlm_diagonal_tile hlm_tile_of_row(const hlm_tiling *tiling, int32_t row) {
    return hlm_tile_at(tiling, tiling->of_row ? tiling->of_row[row] : row / tiling->largest);
}

/* The place of entry (i, j) in a tile, for either triangle. */
HLM_INLINE int32_t hlm_in_tile(hlm_diagonal_tile tile, int32_t i, int32_t j) {
    if (tile.is_whole) return i * tile.size + j;
    return i > j ? HLM_TRIANGLE(i) + j : HLM_TRIANGLE(j) + i;
}

/* How many entries of row i a tile keeps. */
HLM_INLINE int32_t hlm_kept_in_row(hlm_diagonal_tile tile, int32_t i) {
    return tile.is_whole ? tile.size : i + 1;
}

/* Consecutive columns, on the host. */
typedef struct {
    int32_t count;
    const int32_t *offset; /* count + 1 */
} hlm_blocks;

/* The blocks of this preconditioner, which is not auto. They last as long as the queue. */
hlm_status hlm_choose_blocks(hlm_queue *queue, const hlm_linear_system *system,
                             hlm_preconditioner preconditioner, hlm_blocks *blocks);

/* Adds its arrays to the request. */
hlm_status hlm_plan_tiling(hlm_queue *queue, hlm_blocks blocks, bool is_whole, hlm_request *request,
                           hlm_tiling *tiling);

#endif
