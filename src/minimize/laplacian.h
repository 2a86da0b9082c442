/* Linear least squares for vectors on a problem's graph, where each edge says x_B = M x_A + d.
 * Such a system has the pattern of the normal equations, so it is laid into their
 * blocks, and needs no analysis or memory of its own on the device. */
#ifndef HLM_MINIMIZE_LAPLACIAN_H
#define HLM_MINIMIZE_LAPLACIAN_H

#include "minimize/engine.h"

enum { HLM_MAX_NODE_ROWS = 6, HLM_MAX_NODE_DIMENSION = 4 };

/* A variable's vectors, one after the other. They have no more rows than its step. */
typedef struct {
    int32_t dimension, rows;
    double x[HLM_MAX_NODE_ROWS];
    bool is_tied; /* to the world; after a solve, whether its island is */
} hlm_node;

/* M, d, and a weight for each row. It counts only if all weights are positive. */
typedef struct {
    double map[HLM_MAX_NODE_DIMENSION][HLM_MAX_NODE_DIMENSION];
    double shift[HLM_MAX_NODE_DIMENSION], weights[HLM_MAX_NODE_DIMENSION];
} hlm_coupling;

typedef struct {
    hlm_engine *engine; /* must have `solve_system`, and loses its linearization */
    hlm_normal_system system;
    hlm_node *nodes;
    int32_t *islands; /* after a solve, the first variable of each one's island */
    int64_t factorizations;
} hlm_laplacian;

/* False if memory ran out. */
bool hlm_laplacian_create(hlm_engine *engine, hlm_arena *arena, hlm_laplacian *graph);

/* Begins a system. The nodes are zeroed, to be given their sizes and present values. */
void hlm_laplacian_clear(hlm_laplacian *graph);

/* Adds the edge of a factor on two variables. Nodes of one vector may differ in dimension. */
void hlm_laplacian_link(hlm_laplacian *graph, const hlm_batch *batch, int64_t factor,
                        const hlm_coupling *link);

/* Draws a node towards `target`. */
void hlm_laplacian_pull(hlm_laplacian *graph, int32_t variable, const double *target,
                        const double *weights);

/* Adds `strength` times the first `rows` of a node's value to the right-hand side. */
void hlm_laplacian_push(hlm_laplacian *graph, int32_t variable, int32_t rows, double strength);

/* Replaces the nodes' values. Those of held variables stay, and so does the first in each island
 * that is not tied. */
hlm_status hlm_laplacian_solve(hlm_laplacian *graph);

#endif
