/* Adds factors' terms to the normal equations.
 *
 * Each thread owns a range of block columns, and evaluates in order every factor that touches it. A
 * factor between two ranges is evaluated twice, and in return every sum has one owner and one
 * order, however the columns are shared out. */
#ifndef HLM_CPU_ASSEMBLY_H
#define HLM_CPU_ASSEMBLY_H

#include "math/batch.h"
#include "plan/layout.h"

typedef struct {
    const hlm_layout *layout;
    hlm_normal_system system;
    int32_t first, end; /* block columns */
} hlm_share;

HLM_INLINE bool hlm_share_has(const hlm_share *share, int32_t column) {
    return (uint32_t)(column - share->first) < (uint32_t)(share->end - share->first);
}

/* Adds the terms from (row, column) on to a block of H, or with `lower` to its lower triangle. */
HLM_INLINE void hlm_add_block(hlm_real *restrict block, int32_t rows, int32_t columns, bool lower,
                              const hlm_real *restrict terms, int32_t stride, int32_t row,
                              int32_t column) {
    HLM_UNROLL
    for (int32_t c = 0; c < columns; c++) {
        HLM_UNROLL
        for (int32_t r = lower ? c : 0; r < rows; r++)
            block[c * rows + r] += terms[stride * hlm_term_index(row + r, column + c)];
    }
}

/* One factor, whose terms are `stride` apart. */
HLM_INLINE void hlm_add_terms(int32_t arity, const hlm_space *spaces, const int32_t *variables,
                              const int32_t *pair_blocks, const hlm_real *terms, int32_t stride,
                              const hlm_share *share) {
    const hlm_layout *layout = share->layout;
    HLM_UNROLL
    for (int32_t a = 0; a < arity; a++) {
        const int32_t column = layout->column_of[variables[a]];
        if (!hlm_share_has(share, column)) continue;
        const int32_t at = hlm_steps_before(spaces, a), size = hlm_space_steps(spaces[a]);
        const hlm_unknown unknown = layout->unknowns[column];
        hlm_real *matrix = share->system.matrix;
        hlm_add_block(matrix + unknown.diagonal, size, size, true, terms, stride, at, at);
        hlm_add_block(share->system.rhs + unknown.row, size, 1, false, terms, stride, at,
                      HLM_RESIDUAL_COLUMN);
        HLM_UNROLL
        for (int32_t b = 0; b < arity; b++) {
            if (b == a || layout->column_of[variables[b]] < column) continue;
            const int32_t block = pair_blocks[hlm_pair_count(HLM_MAX(a, b)) + HLM_MIN(a, b)];
            hlm_add_block(matrix + layout->pattern.value[block], hlm_space_steps(spaces[b]), size,
                          false, terms, stride, hlm_steps_before(spaces, b), at);
        }
    }
}

#endif
