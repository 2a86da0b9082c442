/* What the kernels on panels share: the register tile, and the way to a row. Include it first, as
 * it sets the width of a lane. */
#ifndef HLM_CPU_SIMD_TILE_H
#define HLM_CPU_SIMD_TILE_H

#if HLM_REGISTER_BYTES > 8
#define HLM_VECTOR_BYTES HLM_REGISTER_BYTES
#endif
#include "cpu/cholesky.h"

#if defined(__AVX512F__) || defined(__aarch64__)
enum { TILE_COLUMNS = 6 }; /* 32 vector registers */
#else
enum { TILE_COLUMNS = 3 };
#endif
enum { TILE_VECTORS = 4 };

typedef hlm_lane tile[TILE_VECTORS][TILE_COLUMNS];

/* A pass from the root goes backwards through memory in small hops, which the processor does not
 * foresee. */
static inline void prefetch_panel(hlm_panel panel) {
    const int32_t per_line = 64 / sizeof(hlm_real);
    const int64_t size = HLM_MIN((int64_t)panel.stride * panel.width, 64 * per_line);
    for (int64_t i = 0; i < size; i += per_line) __builtin_prefetch(panel.numbers + i);
}

/* Finds rows of the factor in a panel. They must be asked for in order. */
typedef struct {
    const hlm_run *next;
    int32_t end;   /* of the run at hand */
    int32_t shift; /* from its rows to the panel's */
} row_finder;

HLM_INLINE row_finder finder_for(const hlm_supernodes *supernodes, const hlm_supernode *node) {
    return (row_finder){supernodes->runs + node->first_run, node->column + node->width,
                        -node->column};
}

HLM_INLINE int32_t find_row(row_finder *finder, int32_t row) {
    for (; row >= finder->end; finder->next++) {
        finder->shift += finder->end - finder->next->row;
        finder->end = finder->next->row + finder->next->count;
    }
    return row + finder->shift;
}

#endif
