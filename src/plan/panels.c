#include "plan/panels.h"

#include <stdlib.h>

/* A task of subtrees holds at most this share of the work, whatever the number of threads. */
static const double TASK_SHARE = 1.0 / 64;
/* In flops: what a panel costs beside its arithmetic, and the least work that is worth a task. */
static const double PANEL_OVERHEAD = 4e3, SMALLEST_TASK = 1e5;

typedef struct {
    double priority;
    hlm_panel_task task;
} ranked_task;

static double work_of(const hlm_supernode *node) {
    return hlm_front_flops(node->width, node->below) + PANEL_OVERHEAD;
}

static int most_urgent_first(const void *left, const void *right) {
    const ranked_task *a = left, *b = right;
    if (a->priority != b->priority) return a->priority > b->priority ? -1 : 1;
    return a->task.first - b->task.first;
}

/* Subtrees come first, the largest ahead. The panels above them follow by their distance from the
 * root, which interleaves separate branches. `work` is zeroed and `distance` is spare. */
static int32_t rank_tasks(const hlm_supernodes *supernodes, double *work, double *distance,
                          ranked_task *ranked) {
    const hlm_supernode *nodes = supernodes->nodes;
    double total = 0;
    for (int32_t s = 0; s < supernodes->count; s++) {
        work[s] += work_of(&nodes[s]);
        *(nodes[s].parent == HLM_NONE ? &total : &work[nodes[s].parent]) += work[s];
    }
    const double limit = HLM_MAX(TASK_SHARE * total, SMALLEST_TASK);
    int32_t count = 0;
    ranked_task *open = NULL; /* the task that the next subtree may join */
    for (int32_t s = supernodes->count - 1; s >= 0; s--) {
        const int32_t parent = nodes[s].parent;
        if (work[s] > limit) {
            distance[s] = work_of(&nodes[s]) + (parent == HLM_NONE ? 0 : distance[parent]);
            ranked[count++] = (ranked_task){distance[s], {s, s + 1}};
            open = NULL;
            continue;
        }
        if (parent == HLM_NONE || work[parent] > limit) {
            if (!open || open->priority + work[s] > total + limit) {
                open = &ranked[count++];
                *open = (ranked_task){total, {s, s + 1}};
            }
            open->priority += work[s];
        }
        if (open) open->task.first = s;
    }
    qsort(ranked, (size_t)count, sizeof *ranked, most_urgent_first);
    return count;
}

/* Counts the updates that a panel makes, or with `updates` places them. */
static void bucket_updates(const hlm_supernodes *supernodes, int32_t source, int32_t *start,
                           hlm_update *updates) {
    const hlm_supernode *node = &supernodes->nodes[source];
    int32_t row = node->width, target = HLM_NONE;
    for (int32_t r = node->first_run; r < node->end_run - 1; row += supernodes->runs[r++].count) {
        if (supernodes->runs[r].owner == target) continue;
        target = supernodes->runs[r].owner;
        if (updates)
            updates[start[target + 1]++] = (hlm_update){source, r, row};
        else
            start[target + 2]++;
    }
}

bool hlm_panels_build(const hlm_supernodes *supernodes, hlm_arena *arena, hlm_arena *scratch,
                      hlm_panels *panels) {
    const int32_t count = supernodes->count;
    double *work = HLM_NEW_ZEROED(scratch, double, count);
    double *distance = HLM_NEW(scratch, double, count);
    ranked_task *ranked = HLM_NEW(scratch, ranked_task, count);
    *panels = (hlm_panels){.update_start = HLM_NEW_ZEROED(arena, int32_t, count + 2)};
    if (scratch->failed || arena->failed) return false;

    for (int32_t s = 0; s < count; s++) {
        const hlm_supernode *node = &supernodes->nodes[s];
        panels->max_rows = HLM_MAX(panels->max_rows, node->width + node->below + 1);
        bucket_updates(supernodes, s, panels->update_start, NULL);
    }
    hlm_open_buckets(panels->update_start, count);
    panels->task_count = rank_tasks(supernodes, work, distance, ranked);
    panels->tasks = HLM_NEW(arena, hlm_panel_task, panels->task_count);
    panels->updates = HLM_NEW(arena, hlm_update, panels->update_start[count + 1]);
    if (arena->failed) return false;

    /* In the order of the tasks, so that a panel takes last the updates that are ready last. */
    for (int32_t t = 0; t < panels->task_count; t++) {
        panels->tasks[t] = ranked[t].task;
        for (int32_t s = ranked[t].task.first; s < ranked[t].task.end; s++)
            bucket_updates(supernodes, s, panels->update_start, panels->updates);
    }
    return true;
}
