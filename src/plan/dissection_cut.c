/* The smallest vertex cut across a band of levels, from a largest set of disjoint paths (Menger).
 *
 * Think of each vertex as an inlet and an outlet. An inlet's `feeder` is the vertex before it on a
 * path, or itself if it is on none. A search that reaches an inlet may displace the feeder, which
 * must then feed another inlet. That is bipartite matching, and it is solved likewise: in phases of
 * depth-first searches that share their marks (Pothen and Fan, 1990). */
#include "plan/dissection_steps.h"

enum { MOST_PHASES = 64 };

typedef struct {
    const hlm_part *part;
    int32_t low, high;
    /* The inlets that this phase has searched from. They fill the part's queue from the front, and
     * the stack of those that wait fills it from the back. Only these have a `previous`. */
    int32_t searched;
} flow;

/* Lists the vertices where a path may enter the band. No search needs to pass through them. */
static int32_t list_entries(const hlm_part *part, int32_t low, int32_t *entries) {
    const hlm_block_graph *graph = &part->graph;
    int32_t count = 0;
    for (int32_t i = 0; i < part->count; i++) {
        const int32_t v = part->vertices[i];
        part->feeder[v] = v;
        part->previous[v] = HLM_NONE;
        if (part->level[v] != low) continue;
        for (int32_t j = graph->start[v]; j < graph->start[v + 1]; j++)
            if (part->level[graph->neighbours[j]] == low - 1) part->previous[v] = v;
        if (part->previous[v] == v) entries[count++] = v;
    }
    return count;
}

static bool add_path(flow *f, int32_t entry) {
    const int32_t *start = f->part->graph.start, *neighbours = f->part->graph.neighbours;
    const int32_t *level = f->part->level, low = f->low, high = f->high;
    int32_t *feeder = f->part->feeder, *previous = f->part->previous, *queue = f->part->queue;
    int32_t *const bottom = queue + f->part->count;
    int32_t *top = bottom;
    for (int32_t inlet = entry;;) {
        const int32_t outlet = feeder[inlet], end = start[outlet + 1];
        int32_t highest = -1; /* of the feeders' levels; the search goes on with that one */
        if (previous[outlet] == HLM_NONE) { /* the feeder may leave its path altogether */
            previous[outlet] = inlet;
            *--top = outlet;
        }
        for (int32_t i = start[outlet]; i < end; i++) {
            const int32_t next = neighbours[i];
            if (level[next] > high) {
                for (; inlet != entry; inlet = previous[inlet])
                    feeder[inlet] = feeder[previous[inlet]];
                while (top < bottom) previous[*top++] = HLM_NONE;
                return true;
            }
            if (level[next] < low || previous[next] != HLM_NONE) continue;
            previous[next] = inlet;
            *--top = next;
            if (level[feeder[next]] >= highest)
                highest = level[feeder[next]];
            else
                top[0] = top[1], top[1] = next;
        }
        if (top == bottom) return false;
        inlet = *top++;
        queue[f->searched++] = inlet;
    }
}

/* After a phase that found no path: the cut is where the inlet was reached and the outlet not. */
static int32_t list_cut(const flow *f, int32_t *entries, int32_t used, int32_t entry_count,
                        int64_t *passed) {
    const hlm_part *part = f->part;
    int32_t *reached = part->queue, count = f->searched, cut = 0;
    for (int32_t i = 0; i < count; i++) part->previous[part->feeder[reached[i]]] = HLM_NONE;
    for (int32_t i = used; i < entry_count; i++) part->previous[entries[i]] = HLM_NONE;
    for (int32_t i = 0; i < entry_count; i++) reached[count++] = entries[i];
    *passed = 0;
    for (int32_t i = 0; i < count; i++) {
        if (part->previous[reached[i]] == HLM_NONE)
            *passed += part->graph.weight[reached[i]];
        else
            part->spare[cut++] = reached[i];
    }
    return cut;
}

int32_t hlm_find_minimum_cut(const hlm_part *part, int32_t low, int32_t high, int64_t *passed) {
    flow f = {.part = part, .low = low, .high = high};
    int32_t *entries = part->spare, used = 0; /* those with a path come first */
    const int32_t entry_count = list_entries(part, low, entries);
    for (int32_t phase = 0; phase < MOST_PHASES; phase++) {
        const int32_t used_before = used;
        for (int32_t i = used; i < entry_count; i++) {
            const int32_t entry = entries[i];
            if (!add_path(&f, entry)) continue;
            entries[i] = entries[used];
            entries[used++] = entry;
        }
        if (used == used_before) return list_cut(&f, entries, used, entry_count, passed);
        while (f.searched > 0) part->previous[part->queue[--f.searched]] = HLM_NONE;
    }
    return 0;
}
