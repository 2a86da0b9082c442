/* Nested dissection (George, 1973). After vertices of low degree are peeled off, each connected
 * part is split by a separator, which is ordered after its pieces, until the pieces are leaves.
 *
 * No subgraph is copied: a part is a run of the order, and is rearranged in place. What happens to
 * it depends on nothing outside it, so threads may take parts in any order. */
#include <math.h>
#include <string.h>

#include "plan/dissection_steps.h"

enum {
    DEEPEST = 48,    /* only lopsided splits get this far; stopping bounds the time */
    HUB_DEGREE = 10, /* times the root of the vertex count */
    PARTS_PER_THREAD = 4
};

typedef struct {
    int32_t count;
    int16_t depth;
    bool finished;
} run;

typedef struct {
    hlm_part whole;
    run *runs;       /* at the position where each begins */
    int32_t *firsts; /* of the runs that this round works on */
    int32_t grain;   /* the largest part that one task finishes alone */
} dissection;

static hlm_part part_at(const dissection *d, int32_t first) {
    hlm_part part = d->whole;
    part.count = d->runs[first].count;
    part.vertices += first, part.queue += first, part.spare += first, part.separator += first;
    return part;
}

/* Replaces a run by one for each connected piece, and one for the removed vertices. Searches begin
 * at the run's two ends where they can, since the next split needs levels from a remote vertex. */
static void divide(const dissection *d, int32_t first) {
    const hlm_part part = part_at(d, first);
    const int16_t depth = (int16_t)(d->runs[first].depth + 1);
    int32_t kept = part.count;
    for (int32_t i = 0; i < part.count; i++) {
        const int32_t v = part.vertices[i];
        if (part.level[v] == HLM_REMOVED)
            part.queue[--kept] = v;
        else
            part.level[v] = HLM_UNREACHED;
    }
    if (kept < part.count) d->runs[first + kept] = (run){part.count - kept, depth, true};
    for (int32_t i = 0, listed = 0; listed < kept; i++) {
        const int32_t root = part.vertices[i ? part.count - i : 0];
        if (part.level[root] != HLM_UNREACHED) continue;
        const int32_t count = hlm_search_levels(&part, root, part.queue + listed);
        d->runs[first + listed] = (run){count, depth, false};
        listed += count;
    }
    memcpy(part.vertices, part.queue, (size_t)part.count * sizeof *part.vertices);
}

static void split_or_finish(const dissection *d, int32_t first) {
    const hlm_part part = part_at(d, first);
    if (part.count <= HLM_LARGEST_LEAF) {
        hlm_order_leaf(&part.graph, part.vertices, part.count);
    } else if (d->runs[first].depth < DEEPEST && hlm_remove_separator(&part)) {
        divide(d, first);
        return;
    }
    d->runs[first].finished = true;
}

static void work_on_run(void *context, int32_t index, int32_t thread) {
    (void)thread;
    const dissection *d = context;
    const int32_t first = d->firsts[index], count = d->runs[first].count;
    if (count > d->grain) {
        split_or_finish(d, first);
        return;
    }
    for (int32_t at = first; at < first + count; at += d->runs[at].count)
        while (!d->runs[at].finished) split_or_finish(d, at);
}

/* A vertex with very many neighbours would bring all of them within two levels of each other. */
static void remove_hubs(const hlm_part *whole) {
    const int32_t *start = whole->graph.start;
    const int32_t limit = (int32_t)(HUB_DEGREE * sqrt(whole->count));
    for (int32_t v = 0; v < whole->count; v++) {
        whole->vertices[v] = v;
        whole->level[v] = start[v + 1] - start[v] > limit ? HLM_REMOVED : HLM_UNREACHED;
    }
}

/* Rearranges `labels`, which has an entry for each vertex, into the order of elimination. */
static void dissect_core(hlm_block_graph core, hlm_pool *pool, hlm_arena *arena, int32_t *labels) {
    const int32_t count = core.count, threads = hlm_pool_size(pool);
    dissection d = {.whole = {.graph = core, .count = count},
                    .runs = HLM_NEW(arena, run, count),
                    .grain = threads > 1 ? count / threads / PARTS_PER_THREAD : count};
    hlm_part *whole = &d.whole;
    int32_t **arrays[] = {&whole->level, &whole->feeder, &whole->previous,  &whole->vertices,
                          &whole->queue, &whole->spare,  &whole->separator, &d.firsts};
    for (int i = 0; i < HLM_COUNT_OF(arrays); i++) *arrays[i] = HLM_NEW(arena, int32_t, count);
    if (arena->failed || count == 0) return;

    remove_hubs(whole);
    d.runs[0] = (run){.count = count};
    divide(&d, 0);
    for (int32_t tasks = 1; tasks > 0;) {
        tasks = 0;
        for (int32_t at = 0; at < count; at += d.runs[at].count)
            if (!d.runs[at].finished) d.firsts[tasks++] = at;
        hlm_pool_run(pool, tasks, work_on_run, &d);
    }
    for (int32_t i = 0; i < count; i++) whole->queue[i] = labels[whole->vertices[i]];
    memcpy(labels, whole->queue, (size_t)count * sizeof *labels);
}

hlm_status hlm_dissect(const hlm_block_graph *graph, hlm_pool *pool, int32_t *order,
                       hlm_error *error) {
    if (graph->count == 0) return HLM_OK;
    hlm_arena arena = {0};
    const hlm_block_graph core = hlm_peel(graph, &arena, order);
    dissect_core(core, pool, &arena, order + (graph->count - core.count));
    const bool failed = arena.failed;
    hlm_arena_release(&arena);
    return failed ? HLM_FAIL_MEMORY(error) : HLM_OK;
}
