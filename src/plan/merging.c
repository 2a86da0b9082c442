#include "plan/merging.h"

#include <stdlib.h>

#include "plan/elimination.h"
#include "plan/tiles.h"

/* Processor cycles for a panel: arithmetic, scattering its update, storing it, and overhead. */
static double panel_cycles(double width, double below) {
    return hlm_front_flops(width, below) / 12 + 0.15 * below * below + 4 * width * (width + below) +
           5 * below + 120;
}

void hlm_merge_for_panels(int32_t count, hlm_chain *chains) {
    for (hlm_chain *child = chains; child < chains + count; child++) {
        if (child->parent == HLM_NONE) continue;
        hlm_chain *parent = &chains[child->parent];
        /* A wide front is cut into panels, so only a part of it has to grow. */
        const int32_t near = HLM_MIN(parent->width, 24);
        const int32_t far = parent->width - near + parent->below;
        child->absorbed = panel_cycles(child->width + near, far) <
                          panel_cycles(child->width, child->below) + panel_cycles(near, far);
        if (child->absorbed) parent->width += child->width;
    }
}

/* A front reflects all of its columns, with about as many rows at a time as it has pivots. */
static double strip_cycles(double width, double below, bool on_gpu) {
    const double columns = width + below, overhead = columns * (4 * columns / 3 + 60) + 500;
    return width * columns * columns / 6 + (on_gpu ? 4 : 1) * overhead;
}

void hlm_merge_for_strips(int32_t count, hlm_chain *chains, bool on_gpu) {
    for (hlm_chain *child = chains; child < chains + count; child++) {
        if (child->parent == HLM_NONE) continue;
        hlm_chain *parent = &chains[child->parent];
        child->absorbed = strip_cycles(child->width + parent->width, parent->below, on_gpu) <
                          strip_cycles(child->width, child->below, on_gpu) +
                              strip_cycles(parent->width, parent->below, on_gpu);
        if (child->absorbed) parent->width += child->width;
    }
}

/* A front on the GPU takes one step per tile of its columns, and one more to pass its update on. */
enum { STEP_TIME = 3, HANDOVER_TIME = 1 };

typedef struct {
    int32_t ready;  /* when the last child that it has not absorbed is done */
    int32_t done;   /* when it is done itself */
    double entries; /* that are not padding */
} timing;

typedef struct {
    int32_t done, chain;
} child_link;

static int32_t front_time(int32_t width) {
    return STEP_TIME * HLM_CEIL_DIV(width, HLM_TILE) + HANDOVER_TIME;
}

static double entries_of(double width, double below) {
    return width * (width / 2 + below);
}

/* One tile of columns costs the same however full it is. Beyond that, padding is rationed. */
static bool is_affordable(int32_t width, int32_t below, double entries) {
    return width <= HLM_TILE || entries_of(width, below) <= 1.2 * entries + 2 * HLM_TILE * HLM_TILE;
}

static int latest_first(const void *left, const void *right) {
    const child_link *a = left, *b = right;
    return a->done != b->done ? b->done - a->done : b->chain - a->chain;
}

/* How many of the latest children to absorb, for the parent to be done soonest. */
static int32_t best_prefix(const hlm_chain *chains, const timing *times, int32_t parent,
                           const child_link *children, int32_t count) {
    int32_t width = chains[parent].width, ready = 0, best = 0, best_done = INT32_MAX;
    double entries = times[parent].entries;
    for (int32_t taken = 0;; taken++) {
        const int32_t waiting = taken < count ? children[taken].done : 0;
        const int32_t done = HLM_MAX(ready, waiting) + front_time(width);
        if (done < best_done) best = taken, best_done = done;
        if (taken == count) return best;
        const int32_t child = children[taken].chain;
        width += chains[child].width;
        entries += times[child].entries;
        ready = HLM_MAX(ready, times[child].ready);
        if (!is_affordable(width, chains[parent].below, entries)) return best;
    }
}

static void merge_children(hlm_chain *chains, timing *times, int32_t parent, child_link *children,
                           int32_t count) {
    hlm_chain *front = &chains[parent];
    timing *time = &times[parent];
    *time = (timing){.entries = entries_of(front->width, front->below)};
    for (int32_t c = 0; c < count; c++) children[c].done = times[children[c].chain].done;
    if (count > 1) qsort(children, (size_t)count, sizeof *children, latest_first);
    const int32_t prefix = best_prefix(chains, times, parent, children, count);
    for (int32_t c = 0; c < count; c++) {
        const timing *child_time = &times[children[c].chain];
        hlm_chain *child = &chains[children[c].chain];
        child->absorbed = c < prefix;
        time->ready = HLM_MAX(time->ready, child->absorbed ? child_time->ready : child_time->done);
        if (!child->absorbed) continue;
        front->width += child->width;
        time->entries += child_time->entries;
    }
    time->done = time->ready + front_time(front->width);
}

/* Children that fit into the spare columns of their parent's last tile go there, for fewer tasks.
 * This comes second, since the spare columns are first of all for shortening the longest way. */
static void fill_tiles(int32_t count, hlm_chain *chains, int32_t *front_of) {
    for (int32_t c = count - 1; c >= 0; c--) {
        hlm_chain *child = &chains[c];
        if (!child->absorbed && child->parent != HLM_NONE) {
            hlm_chain *front = &chains[front_of[child->parent]];
            child->absorbed = front_time(front->width + child->width) == front_time(front->width);
            if (child->absorbed) front->width += child->width;
        }
        front_of[c] = child->absorbed ? front_of[child->parent] : c;
    }
}

bool hlm_merge_for_tiles(int32_t count, hlm_chain *chains, hlm_arena *scratch) {
    int32_t *start = HLM_NEW_ZEROED(scratch, int32_t, count + 2);
    child_link *children = HLM_NEW(scratch, child_link, count);
    timing *times = HLM_NEW(scratch, timing, count);
    if (scratch->failed) return false;
    for (int32_t c = 0; c < count; c++)
        if (chains[c].parent != HLM_NONE) start[chains[c].parent + 2]++;
    hlm_open_buckets(start, count);
    for (int32_t c = 0; c < count; c++)
        if (chains[c].parent != HLM_NONE) children[start[chains[c].parent + 1]++].chain = c;
    for (int32_t p = 0; p < count; p++)
        merge_children(chains, times, p, children + start[p], start[p + 1] - start[p]);
    fill_tiles(count, chains, start);
    return true;
}
