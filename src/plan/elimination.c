/* The tree is Liu's (SIAM J. Matrix Anal. Appl. 11, 1990). The column counts follow Gilbert, Ng and
 * Peyton (ibid. 15, 1994), with each row weighted by its block's size. Both take near-linear time.
 */
#include "plan/elimination.h"

#include <string.h>

/* Arrays of one entry per column, which the steps below use in turn. */
typedef struct {
    int32_t *position, *link, *parent, *spare;
} workspace;

static void find_tree(const hlm_block_graph *graph, const int32_t *order, workspace work) {
    int32_t *shortcut = work.link;
    for (int32_t j = 0; j < graph->count; j++) work.position[order[j]] = j;
    for (int32_t j = 0; j < graph->count; j++) {
        work.parent[j] = shortcut[j] = HLM_NONE;
        for (int32_t e = graph->start[order[j]]; e < graph->start[order[j] + 1]; e++)
            for (int32_t i = work.position[graph->neighbours[e]]; i < j;) {
                const int32_t next = shortcut[i];
                shortcut[i] = j;
                if (next == HLM_NONE) {
                    work.parent[i] = j;
                    break;
                }
                i = next;
            }
    }
}

/* Hands each subtree a range of numbers, from the roots down. */
static void number_in_postorder(const int32_t *order, workspace work, hlm_elimination *result) {
    const int32_t count = result->count;
    int32_t *size = work.link, *free_end = work.spare, roots_end = count;
    for (int32_t j = 0; j < count; j++) size[j] = 1;
    for (int32_t j = 0; j < count; j++)
        if (work.parent[j] != HLM_NONE) size[work.parent[j]] += size[j];
    for (int32_t j = count - 1; j >= 0; j--) {
        const int32_t parent = work.parent[j];
        int32_t *end = parent == HLM_NONE ? &roots_end : &free_end[parent];
        const int32_t number = free_end[j] = *end - 1;
        *end -= size[j];
        work.position[order[j]] = number;
        result->vertex[number] = order[j];
        result->parent[number] = parent == HLM_NONE ? HLM_NONE : work.position[order[parent]];
    }
}

static int32_t find_root(int32_t *link, int32_t i) {
    while (link[i] != i) i = link[i] = link[link[i]];
    return i;
}

/* Row i of the factor covers the paths from its entries up to i. Each entry adds the row to its
 * path, the ancestor shared with the previous entry takes it off again, and so does i itself. */
static void count_columns(const hlm_block_graph *graph, workspace work, hlm_elimination *result) {
    int32_t *previous = work.spare, *below = result->below, *blocks = result->blocks_below;
    for (int32_t j = 0; j < graph->count; j++) work.link[j] = j, previous[j] = HLM_NONE;
    for (int32_t j = 0; j < graph->count; j++) {
        const int32_t vertex = result->vertex[j];
        for (int32_t e = graph->start[vertex]; e < graph->start[vertex + 1]; e++) {
            const int32_t i = work.position[graph->neighbours[e]];
            if (i < j) continue;
            const int32_t weight = graph->weight[graph->neighbours[e]];
            const int32_t end = previous[i] == HLM_NONE ? i : find_root(work.link, previous[i]);
            below[j] += weight, blocks[j]++;
            below[end] -= weight, blocks[end]--;
            previous[i] = j;
        }
        const int32_t parent = result->parent[j];
        if (parent == HLM_NONE) continue;
        work.link[j] = parent;
        below[parent] += below[j];
        blocks[parent] += blocks[j];
    }
}

static void add_up_cost(const hlm_block_graph *graph, int32_t *depth, hlm_elimination *result) {
    memset(depth, 0, (size_t)graph->count * sizeof *depth);
    for (int32_t j = 0; j < graph->count; j++) {
        const int64_t width = graph->weight[result->vertex[j]];
        result->nonzeros += width * (width + 1) / 2 + width * result->below[j];
        result->flops += hlm_front_flops((double)width, result->below[j]);
        int32_t *above = result->parent[j] == HLM_NONE ? &result->depth : &depth[result->parent[j]];
        *above = HLM_MAX(*above, depth[j] + (int32_t)width);
    }
}

static bool make_room(int32_t count, hlm_arena *arena, hlm_elimination *elimination) {
    *elimination = (hlm_elimination){.count = count,
                                     .vertex = HLM_NEW(arena, int32_t, count),
                                     .parent = HLM_NEW(arena, int32_t, count),
                                     .below = HLM_NEW_ZEROED(arena, int32_t, count),
                                     .blocks_below = HLM_NEW_ZEROED(arena, int32_t, count)};
    return !arena->failed;
}

bool hlm_eliminate(const hlm_block_graph *graph, const int32_t *order, hlm_arena *arena,
                   hlm_elimination *elimination) {
    const int32_t count = graph->count;
    const workspace work = {HLM_NEW(arena, int32_t, count), HLM_NEW(arena, int32_t, count),
                            HLM_NEW(arena, int32_t, count), HLM_NEW(arena, int32_t, count)};
    if (!make_room(count, arena, elimination)) return false;
    find_tree(graph, order, work);
    number_in_postorder(order, work, elimination);
    count_columns(graph, work, elimination);
    add_up_cost(graph, work.spare, elimination);
    return true;
}

bool hlm_eliminate_densely(const hlm_block_graph *graph, hlm_arena *arena,
                           hlm_elimination *elimination) {
    int32_t *depth = HLM_NEW(arena, int32_t, graph->count);
    if (!make_room(graph->count, arena, elimination)) return false;
    for (int32_t j = graph->count - 1, below = 0; j >= 0; below += graph->weight[j--]) {
        elimination->vertex[j] = j;
        elimination->parent[j] = below > 0 ? j + 1 : HLM_NONE;
        elimination->below[j] = below;
        elimination->blocks_below[j] = graph->count - 1 - j;
    }
    add_up_cost(graph, depth, elimination);
    return true;
}

bool hlm_elimination_copy(const hlm_elimination *elimination, hlm_arena *arena,
                          hlm_elimination *copy) {
    *copy = *elimination;
    int32_t **arrays[] = {&copy->vertex, &copy->parent, &copy->below, &copy->blocks_below};
    for (int32_t i = 0; i < HLM_COUNT_OF(arrays); i++)
        *arrays[i] = hlm_arena_copy(arena, *arrays[i], copy->count, sizeof(int32_t));
    return !arena->failed;
}
