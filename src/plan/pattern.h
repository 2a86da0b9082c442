/* The lower triangle of a symmetric block-sparse matrix, by block columns. */
#ifndef HLM_PLAN_PATTERN_H
#define HLM_PLAN_PATTERN_H

#include "base/arena.h"
#include "base/error.h"

/* A column begins with its diagonal block, and the others follow in any order. Each block's
 * numbers lie by columns; of a diagonal block only the lower triangle counts. */
typedef struct {
    int32_t columns;
    int32_t *offset; /* columns + 1: the first scalar row of each block row */
    int32_t *start;  /* columns + 1: the first block of each column */
    int32_t *row;    /* per block */
    int32_t *value;  /* blocks + 1: where each block's numbers begin */
} hlm_pattern;

static inline int32_t hlm_pattern_order(const hlm_pattern *pattern) {
    return pattern->offset[pattern->columns];
}

static inline int32_t hlm_pattern_width(const hlm_pattern *pattern, int32_t column) {
    return pattern->offset[column + 1] - pattern->offset[column];
}

static inline int32_t hlm_pattern_blocks(const hlm_pattern *pattern) {
    return pattern->start[pattern->columns];
}

static inline int32_t hlm_pattern_values(const hlm_pattern *pattern) {
    return pattern->value[hlm_pattern_blocks(pattern)];
}

/* Both triangles without the diagonal, with a vertex per block column. */
typedef struct {
    int32_t count;
    int32_t *start; /* count + 1 */
    int32_t *neighbours;
    int32_t *weight; /* the block's size */
} hlm_block_graph;

/* False if memory ran out. */
bool hlm_pattern_graph(const hlm_pattern *pattern, hlm_arena *arena, hlm_block_graph *graph);

/* A counting sort fills buckets through these. Count bucket b in start[b + 2] of a zeroed array of
 * buckets + 2, call this, and place each item at start[b + 1]++. Then bucket b begins at start[b].
 */
static inline void hlm_open_buckets(int32_t *start, int32_t buckets) {
    for (int32_t b = 2; b < buckets + 2; b++) start[b] += start[b - 1];
}

/* The numbers below `count` by rising key, which is below `keys`. NULL if memory ran out. */
int32_t *hlm_sort_by_key(const int32_t *key, int32_t count, int32_t keys, hlm_arena *arena);

#define HLM_FAIL_TOO_LARGE(error, what)                                                            \
    HLM_FAIL((error), HLM_OUT_OF_MEMORY, "%s would outgrow 32-bit indices; split the problem", what)

#endif
