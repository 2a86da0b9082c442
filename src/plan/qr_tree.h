/* Which rows each front of a QR factorization stacks.
 *
 * A row of A goes to the front of its first column. A front that would be far taller than wide, as
 * the cameras' is under a bundle's points, first has its rows reduced in groups, by fronts without
 * pivots. That saves memory, and work too where a group has few of the columns. */
#ifndef HLM_PLAN_QR_TREE_H
#define HLM_PLAN_QR_TREE_H

#include "math/operands.h"
#include "plan/supernodes.h"

/* Rows on their way to a front: one of A, or another front's update. */
typedef struct {
    const int32_t *columns; /* of the factor; an update's rise */
    int32_t count;
    int32_t most_rows;
    int32_t target;
} hlm_qr_source;

typedef struct {
    int32_t supernode, width; /* its pivots lie just ahead of its update's columns */
} hlm_qr_pivots;

typedef struct {
    int32_t front_count;    /* children come before their parents */
    hlm_qr_source *rows;    /* of A, and straight after them: */
    hlm_qr_source *updates; /* per front */
    hlm_qr_pivots *pivots;  /* per front */
} hlm_qr_tree;

/* False if memory ran out. */
bool hlm_qr_tree_build(const hlm_csr *a, const hlm_supernodes *supernodes, hlm_factor_style style,
                       hlm_arena *arena, hlm_qr_tree *tree);

#endif
