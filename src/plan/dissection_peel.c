/* Eliminating a vertex with at most three neighbours adds no more edges than it takes away. Each
 * round does so for a set of vertices that are not adjacent, and so adds just one level to the
 * elimination tree. A chain halves in every round. */
#include <string.h>

#include "plan/dissection_steps.h"

enum { LARGEST_DEGREE = 3, LEAST_SHARE = 16 /* a round must take one vertex in this many */ };
enum { UNDECIDED = 0, PEELED = -1, KEPT = -2 };

/* Marks vertices as PEELED, lowest degrees first, and numbers the others. Returns their count. */
static int32_t choose_vertices(const hlm_block_graph *graph, int32_t *numbers) {
    const int32_t count = graph->count, *start = graph->start;
    memset(numbers, UNDECIDED, (size_t)count * sizeof *numbers);
    for (int32_t degree = 1; degree <= LARGEST_DEGREE; degree++)
        for (int32_t v = 0; v < count; v++) {
            if (start[v + 1] - start[v] > degree || numbers[v] != UNDECIDED) continue;
            numbers[v] = PEELED;
            for (int32_t i = start[v]; i < start[v + 1]; i++) numbers[graph->neighbours[i]] = KEPT;
        }
    int32_t kept = 0;
    for (int32_t v = 0; v < count; v++)
        if (numbers[v] != PEELED) numbers[v] = kept++;
    return kept;
}

/* In each list, a peeled neighbour gives way to its own neighbours. `to` lends its arrays. */
static hlm_block_graph eliminate(hlm_block_graph graph, const int32_t *numbers, int32_t kept,
                                 int32_t *listed_by, hlm_block_graph to) {
    memset(listed_by, 0xff, (size_t)kept * sizeof *listed_by);
    int32_t length = 0;
    for (int32_t v = 0; v < graph.count; v++) {
        const int32_t number = numbers[v];
        if (number == PEELED) continue;
        to.start[number] = length;
        to.weight[number] = graph.weight[v];
        listed_by[number] = number;
        for (int32_t i = graph.start[v]; i < graph.start[v + 1]; i++) {
            const int32_t u = graph.neighbours[i];
            const bool peeled = numbers[u] == PEELED;
            const int32_t end = peeled ? graph.start[u + 1] : i + 1;
            for (int32_t j = peeled ? graph.start[u] : i; j < end; j++) {
                const int32_t neighbour = numbers[graph.neighbours[j]];
                to.neighbours[length] = neighbour;
                length += listed_by[neighbour] != number;
                listed_by[neighbour] = number;
            }
        }
    }
    to.start[kept] = length;
    to.count = kept;
    return to;
}

/* Moves the labels of peeled vertices to the front. */
static void sort_labels(const int32_t *numbers, int32_t count, int32_t *labels, int32_t *scratch) {
    int32_t peeled = 0;
    for (int32_t v = 0; v < count; v++) {
        if (numbers[v] == PEELED)
            labels[peeled++] = labels[v];
        else
            scratch[numbers[v]] = labels[v];
    }
    memcpy(labels + peeled, scratch, (size_t)(count - peeled) * sizeof *labels);
}

hlm_block_graph hlm_peel(const hlm_block_graph *graph, hlm_arena *arena, int32_t *order) {
    hlm_block_graph left = *graph;
    int32_t *numbers = HLM_NEW(arena, int32_t, left.count);
    int32_t *scratch = HLM_NEW(arena, int32_t, left.count);
    for (int32_t v = 0; v < left.count; v++) order[v] = v;
    hlm_block_graph stores[2];
    for (int32_t round = 0; !arena->failed; round++) {
        const int32_t count = left.count, kept = choose_vertices(&left, numbers);
        if (count - kept <= count / LEAST_SHARE) break;
        if (round < 2)
            stores[round] = (hlm_block_graph){0, HLM_NEW(arena, int32_t, kept + 1),
                                              HLM_NEW(arena, int32_t, left.start[count] + 1LL),
                                              HLM_NEW(arena, int32_t, kept)};
        if (arena->failed) break;
        sort_labels(numbers, count, order, scratch);
        order += count - kept;
        left = eliminate(left, numbers, kept, scratch, stores[round % 2]);
    }
    return left;
}
