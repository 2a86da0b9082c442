/* Where a problem's variables and factors lie in the normal equations H x = b.
 *
 * The layout follows the order of the variables and not the factorization's, so that assembly can
 * begin while the ordering is still being sought. */
#ifndef HLM_PLAN_LAYOUT_H
#define HLM_PLAN_LAYOUT_H

#include "math/normal_system.h"
#include "plan/pattern.h"
#include "problem/gauge.h"

typedef struct hlm_layout {
    hlm_pattern pattern;   /* of H, with a block column per unknown */
    hlm_unknown *unknowns; /* per block column, and then the points that are eliminated apart */
    int32_t unknown_count;
    int32_t rows;          /* of b and x: those of H, and three for each such point */
    bool *held;            /* per row; NULL if none is */
    int32_t *column_of;    /* per variable: its block column, or HLM_NONE if it is held */
    int32_t **pair_blocks; /* per batch, factor and pair of its variables: a block, or HLM_NONE */
} hlm_layout;

/* A factor's pairs (a, b) with b < a are numbered by rows. */
HLM_INLINE int32_t hlm_pair_count(int32_t arity) {
    return HLM_TRIANGLE(arity - 1);
}

/* The free variables in the order of their unknowns. The last ones get no part in H. */
typedef struct {
    const int32_t *variables;
    int32_t count, point_count;
} hlm_sequence;

/* With NULL for `sequence`, all free variables have block columns, in their own order. */
hlm_status hlm_layout_build(const hlm_problem *problem, const hlm_hold *holds,
                            const hlm_sequence *sequence, hlm_arena *arena, hlm_layout *layout,
                            hlm_error *error);

/* The block columns of these distinct variables, and then all others. NULL if memory ran out. */
int32_t *hlm_order_named_first(const hlm_layout *layout, const int32_t *variables, int64_t count,
                               hlm_arena *arena);

#endif
