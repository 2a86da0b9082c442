/* A levelling network: heights at nodes from weighted differences along ties, by least squares.
 * Each tie has two weights, and the two Laplacians are factored at once. */
#ifndef HLM_MINIMIZE_NETWORK_H
#define HLM_MINIMIZE_NETWORK_H

#include "base/pool.h"
#include "plan/elimination.h"

typedef double hlm_pair __attribute__((vector_size(2 * sizeof(double))));

/* Nodes are the columns of an elimination. Their count stands for the ground, at height 0. */
typedef struct {
    hlm_pair weights;
    int32_t from, to;
} hlm_tie;

typedef struct {
    int32_t count, strip_count;
    struct hlm_strip *strips;
} hlm_network;

/* The ties between nodes must be the edges of the graph that was eliminated. False if memory ran
 * out, or if either weight leaves a node adrift from the ground. */
bool hlm_network_factor(const hlm_elimination *elimination, const hlm_tie *ties, int64_t count,
                        hlm_pool *pool, hlm_arena *arena, hlm_network *network);

/* Turns each node's `pairs` (1 or 2) of right-hand sides into heights, for weight 0 or 1. */
void hlm_network_solve(const hlm_network *network, int32_t weight, int32_t pairs, hlm_pair *x);

#endif
