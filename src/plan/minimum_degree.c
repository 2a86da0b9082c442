#include "plan/orderings.h"

#include <amd.h>
#include <colamd.h>
#include <stdlib.h>
#include <string.h>

/* Calls AMD's inner routine, which takes a symmetric graph as it is and allocates nothing. */
int32_t *hlm_minimum_degree(const hlm_block_graph *graph, hlm_arena *arena) {
    const int32_t count = graph->count, ends = graph->start[count];
    const int32_t room = ends + ends / 2 + 2 * count; /* spare room saves compactions */
    enum { START, LENGTH, SIZE, NEXT, LAST, HEAD, ELEMENTS, DEGREE, MARK, ARRAYS };
    int32_t *array[ARRAYS];
    for (int32_t a = 0; a < ARRAYS; a++) array[a] = HLM_NEW(arena, int32_t, count);
    int32_t *lists = HLM_NEW(arena, int32_t, room);
    if (arena->failed) return NULL;

    memcpy(lists, graph->neighbours, (size_t)ends * sizeof *lists);
    for (int32_t v = 0; v < count; v++) {
        array[START][v] = graph->start[v];
        array[LENGTH][v] = graph->start[v + 1] - graph->start[v];
    }
    if (count > 0)
        amd_2(count, array[START], lists, array[LENGTH], room, ends, array[SIZE], array[NEXT],
              array[LAST], array[HEAD], array[ELEMENTS], array[DEGREE], array[MARK], NULL, NULL);
    return array[LAST];
}

int32_t *hlm_column_minimum_degree(const hlm_block_graph *graph, hlm_arena *arena) {
    int32_t *order = HLM_NEW(arena, int32_t, graph->count + 1), statistics[COLAMD_STATS];
    return order && (graph->count == 0 || symamd(graph->count, graph->neighbours, graph->start,
                                                 order, NULL, statistics, calloc, free))
               ? order
               : NULL;
}

int32_t *hlm_order_columns(const hlm_csr *pattern, hlm_arena *arena) {
    const size_t room = colamd_recommended(pattern->entries, pattern->rows, pattern->columns);
    if (room == 0 || room > INT32_MAX) return NULL;
    int32_t *start = HLM_NEW_ZEROED(arena, int32_t, pattern->columns + 2);
    int32_t *rows = HLM_NEW(arena, int32_t, (int64_t)room), statistics[COLAMD_STATS];
    if (arena->failed) return NULL;
    for (int32_t e = 0; e < pattern->entries; e++) start[pattern->column[e] + 2]++;
    hlm_open_buckets(start, pattern->columns);
    for (int32_t r = 0; r < pattern->rows; r++)
        for (int32_t e = pattern->start[r]; e < pattern->start[r + 1]; e++)
            rows[start[pattern->column[e] + 1]++] = r;
    /* It leaves the order where the starts were. */
    return colamd(pattern->rows, pattern->columns, (int32_t)room, rows, start, NULL, statistics)
               ? start
               : NULL;
}
