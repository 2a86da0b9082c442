#include "plan/pattern.h"

bool hlm_pattern_graph(const hlm_pattern *pattern, hlm_arena *arena, hlm_block_graph *graph) {
    const int32_t count = pattern->columns;
    int32_t *start = HLM_NEW_ZEROED(arena, int32_t, count + 2);
    int32_t *neighbours = HLM_NEW(arena, int32_t, 2 * (int64_t)(pattern->start[count] - count));
    int32_t *weight = HLM_NEW(arena, int32_t, count);
    if (arena->failed) return false;

    for (int32_t column = 0; column < count; column++) {
        weight[column] = hlm_pattern_width(pattern, column);
        start[column + 2] += pattern->start[column + 1] - pattern->start[column] - 1;
        for (int32_t b = pattern->start[column] + 1; b < pattern->start[column + 1]; b++)
            start[pattern->row[b] + 2]++;
    }
    hlm_open_buckets(start, count);
    for (int32_t column = 0; column < count; column++)
        for (int32_t b = pattern->start[column] + 1; b < pattern->start[column + 1]; b++) {
            neighbours[start[column + 1]++] = pattern->row[b];
            neighbours[start[pattern->row[b] + 1]++] = column;
        }
    *graph = (hlm_block_graph){count, start, neighbours, weight};
    return true;
}

int32_t *hlm_sort_by_key(const int32_t *key, int32_t count, int32_t keys, hlm_arena *arena) {
    int32_t *start = HLM_NEW_ZEROED(arena, int32_t, keys + 2LL);
    int32_t *sorted = HLM_NEW(arena, int32_t, count);
    if (arena->failed) return NULL;
    for (int32_t i = 0; i < count; i++) start[key[i] + 2]++;
    hlm_open_buckets(start, keys);
    for (int32_t i = 0; i < count; i++) sorted[start[key[i] + 1]++] = i;
    return sorted;
}
