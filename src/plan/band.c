/* Reverse Cuthill-McKee, from the far vertex of George and Liu (ACM TOMS 5, 1979). */
#include <stdlib.h>

#include "plan/orderings.h"

typedef struct {
    const hlm_block_graph *graph;
    int32_t *level; /* HLM_NONE where no search has been */
} searcher;

static int32_t degree(const hlm_block_graph *graph, int32_t vertex) {
    return graph->start[vertex + 1] - graph->start[vertex];
}

static int by_degree(const void *one, const void *other, void *graph) {
    const int32_t a = *(const int32_t *)one, b = *(const int32_t *)other;
    const int32_t difference = degree(graph, a) - degree(graph, b);
    return difference ? difference : a - b;
}

/* Lists the component of queue[0] breadth first, low degrees first, and returns its size. */
static int32_t search(searcher s, int32_t *queue) {
    int32_t count = 1;
    s.level[queue[0]] = 0;
    for (int32_t next = 0; next < count; next++) {
        const int32_t vertex = queue[next], first = count;
        for (int32_t e = s.graph->start[vertex]; e < s.graph->start[vertex + 1]; e++) {
            const int32_t neighbour = s.graph->neighbours[e];
            if (s.level[neighbour] != HLM_NONE) continue;
            s.level[neighbour] = s.level[vertex] + 1;
            queue[count++] = neighbour;
        }
        qsort_r(queue + first, (size_t)(count - first), sizeof *queue, by_degree, (void *)s.graph);
    }
    return count;
}

/* Searches again from the thinnest vertex of the last level, for as long as that goes deeper. */
static int32_t order_component(searcher s, int32_t *queue) {
    for (int32_t depth = HLM_NONE;;) {
        const int32_t count = search(s, queue), reached = s.level[queue[count - 1]];
        if (reached <= depth) return count;
        depth = reached;
        int32_t root = queue[count - 1];
        for (int32_t i = 0; i < count; i++) {
            if (s.level[queue[i]] == depth && degree(s.graph, queue[i]) < degree(s.graph, root))
                root = queue[i];
            s.level[queue[i]] = HLM_NONE;
        }
        queue[0] = root;
    }
}

int32_t *hlm_narrow_band(const hlm_block_graph *graph, hlm_arena *arena) {
    const searcher s = {graph, HLM_NEW_UNSET(arena, graph->count)};
    int32_t *queue = HLM_NEW(arena, int32_t, graph->count);
    int32_t *order = HLM_NEW(arena, int32_t, graph->count);
    if (arena->failed) return NULL;
    for (int32_t vertex = 0, done = 0; vertex < graph->count; vertex++) {
        if (s.level[vertex] != HLM_NONE) continue;
        queue[done] = vertex;
        done += order_component(s, queue + done);
    }
    for (int32_t i = 0; i < graph->count; i++) order[i] = queue[graph->count - 1 - i];
    return order;
}
