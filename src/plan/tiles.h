/* The schedule of the GPU's multifrontal factorization, in which each supernode is one front.
 *
 * A front is a symmetric matrix over the supernode's rows. Its first `width` columns become columns
 * of the factor, and the rest is the update that it hands to its parent. Both parts are cut into
 * square tiles, and each tile of the lower triangle is one task that alone writes it. */
#ifndef HLM_PLAN_TILES_H
#define HLM_PLAN_TILES_H

#include "plan/supernodes.h"

enum { HLM_TILE = 32 };

typedef struct {
    int64_t panel;  /* where its columns begin in the factor; they are width + rest long */
    int64_t update; /* where its update begins in the workspace; that is rest x rest */
    int32_t column, width;
    int32_t rest;       /* rows below its columns, the right-hand side included */
    int32_t first_row;  /* in `rows` */
    int32_t first_link; /* its children, with the last to finish last */
    int32_t link_count;
    int32_t counters; /* the first: update tiles done; then per row of tiles, factor tiles done */
} hlm_front;

/* What a front needs to know of a child. */
typedef struct {
    int64_t update;
    int32_t rest;
    int32_t counter;
    int32_t first_overlap; /* followed by one for each of the parent's rows of tiles */
    int32_t first_row;
} hlm_link;

/* The rows of a parent's tile that a child's update has. They are consecutive in the child. */
typedef struct {
    uint32_t mask;
    int32_t first;
} hlm_overlap;

typedef struct {
    int32_t front;
    uint16_t row, column; /* in tiles */
} hlm_tile;

typedef struct {
    hlm_front *fronts;
    hlm_link *links;
    hlm_overlap *overlaps;
    int32_t *rows;       /* of the factor, for each front's rest but the right-hand side */
    hlm_tile *tasks;     /* each needs only earlier ones */
    hlm_tile *diagonals; /* the tasks of the back-substitution, likewise */
    hlm_tile *forwards;  /* and of a forward substitution, one per row of tiles */
    int32_t link_count, overlap_count, row_count, task_count, diagonal_count, forward_count,
        counter_count;
    int64_t factor_size, workspace_size;
} hlm_tiles;

HLM_INLINE int32_t hlm_tiles_in(int32_t rows) {
    return HLM_CEIL_DIV(rows, HLM_TILE);
}

hlm_status hlm_tiles_build(const hlm_supernodes *supernodes, hlm_arena *arena, hlm_arena *scratch,
                           hlm_tiles *tiles, hlm_error *error);

#endif
