/* The elimination tree of an ordering, and what its Cholesky factor would cost. */
#ifndef HLM_PLAN_ELIMINATION_H
#define HLM_PLAN_ELIMINATION_H

#include "plan/pattern.h"

/* Block columns are numbered in a postorder of the tree. */
typedef struct {
    int32_t count;
    int32_t *vertex;       /* of the graph, for each column */
    int32_t *parent;       /* HLM_NONE for a root */
    int32_t *below;        /* scalar rows of the factor under the diagonal block */
    int32_t *blocks_below; /* the same in blocks */
    int64_t nonzeros;
    double flops;
    int32_t depth; /* scalar columns on the longest way from a leaf to a root */
} hlm_elimination;

/* `order` lists the vertices as they are eliminated. False if memory ran out. */
bool hlm_eliminate(const hlm_block_graph *graph, const int32_t *order, hlm_arena *arena,
                   hlm_elimination *elimination);

/* The same in the natural order, as if each vertex were every other's neighbour. */
bool hlm_eliminate_densely(const hlm_block_graph *graph, hlm_arena *arena,
                           hlm_elimination *elimination);

bool hlm_elimination_copy(const hlm_elimination *elimination, hlm_arena *arena,
                          hlm_elimination *copy);

/* Of factoring `width` dense columns that have `below` rows under them. */
static inline double hlm_front_flops(double width, double below) {
    return width * (width * width / 3 + width * below + below * below);
}

#endif
