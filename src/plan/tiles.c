#include "plan/tiles.h"

#include <string.h>

static int32_t tile_rows(const hlm_front *front) {
    return hlm_tiles_in(front->width) + hlm_tiles_in(front->rest);
}

/* A root's update goes nowhere, so it has no tasks. */
static int32_t tile_columns(const hlm_front *front) {
    return front->rest > 1 ? tile_rows(front) : hlm_tiles_in(front->width);
}

static int64_t task_count(const hlm_front *front) {
    const int64_t rows = tile_rows(front), columns = tile_columns(front);
    return columns * rows - columns * (columns - 1) / 2;
}

/* Sizes each front and all of the tables. False if one outgrows its indices. */
static bool measure_fronts(const hlm_supernodes *supernodes, hlm_tiles *tiles) {
    int64_t rows = 0, counters = 0, overlaps = 0, tasks = 0;
    for (int32_t s = 0; s < supernodes->count; s++)
        if (supernodes->nodes[s].parent != HLM_NONE)
            tiles->fronts[supernodes->nodes[s].parent].link_count++;
    for (int32_t s = 0; s < supernodes->count; s++) {
        const hlm_supernode *node = &supernodes->nodes[s];
        hlm_front *front = &tiles->fronts[s];
        front->panel = tiles->factor_size;
        front->column = node->column;
        front->width = node->width;
        front->rest = node->below + 1;
        front->first_row = (int32_t)rows;
        front->first_link = tiles->link_count;
        front->counters = (int32_t)counters;
        if (tile_rows(front) > UINT16_MAX) return false;
        tiles->factor_size += (int64_t)front->width * (front->width + front->rest);
        tiles->link_count += front->link_count;
        tiles->diagonal_count += hlm_tiles_in(front->width);
        tiles->forward_count += tile_columns(front);
        rows += node->below;
        counters += 1 + tile_rows(front);
        overlaps += (int64_t)front->link_count * tile_rows(front);
        tasks += task_count(front);
    }
    tiles->row_count = (int32_t)rows;
    tiles->counter_count = (int32_t)counters;
    tiles->overlap_count = (int32_t)overlaps;
    tiles->task_count = (int32_t)tasks;
    return HLM_MAX(HLM_MAX(rows, counters), HLM_MAX(overlaps, tasks)) <= INT32_MAX;
}

/* An update is dead once the parent is done, and the grandparent cannot write its own before then.
 * So fronts at even and odd depths take turns in two regions, and each lies over its grandchildren.
 */
typedef struct {
    int64_t own, other; /* in the region of the front's depth, and in the other one */
} extent;

static void place_updates(const hlm_supernodes *supernodes, extent *need, extent *next,
                          hlm_tiles *tiles) {
    extent all = {0, 0};
    for (int32_t s = 0; s < supernodes->count; s++) {
        const int64_t rest = tiles->fronts[s].rest;
        const int32_t parent = supernodes->nodes[s].parent;
        extent *above = parent == HLM_NONE ? &all : &need[parent];
        need[s].own = HLM_MAX(need[s].own, rest * rest);
        above->own += need[s].other;
        above->other += need[s].own;
    }
    tiles->workspace_size = all.own + all.other;
    all = (extent){0, all.own};
    for (int32_t s = supernodes->count - 1; s >= 0; s--) {
        const int32_t parent = supernodes->nodes[s].parent;
        extent *above = parent == HLM_NONE ? &all : &next[parent];
        next[s] = (extent){above->other, above->own};
        tiles->fronts[s].update = next[s].own;
        above->own += need[s].other;
        above->other += need[s].own;
    }
}

/* A front takes a step per column of pivot tiles, and one for its whole update. */
static int32_t steps_of(const hlm_front *front) {
    return hlm_tiles_in(front->width) + 1;
}

static int32_t step_of_column(const hlm_front *front, int32_t column) {
    return HLM_MIN(column, steps_of(front) - 1);
}

/* Tasks start by the number of steps that depend on them, so the longest way goes first. */
static bool order_tasks(const hlm_supernodes *supernodes, int32_t *lead, hlm_arena *scratch,
                        hlm_tiles *tiles) {
    int32_t longest = 0;
    for (int32_t s = supernodes->count - 1; s >= 0; s--) {
        const int32_t parent = supernodes->nodes[s].parent;
        lead[s] = steps_of(&tiles->fronts[s]) + (parent == HLM_NONE ? 0 : lead[parent]);
        longest = HLM_MAX(longest, lead[s]);
    }
    int32_t *start = HLM_NEW_ZEROED(scratch, int32_t, longest + 2);
    if (!start) return false;
    for (int32_t s = 0; s < supernodes->count; s++) {
        const hlm_front *front = &tiles->fronts[s];
        for (int32_t j = 0; j < tile_columns(front); j++)
            start[longest - lead[s] + step_of_column(front, j) + 2] += tile_rows(front) - j;
    }
    hlm_open_buckets(start, longest);
    for (int32_t s = 0; s < supernodes->count; s++) {
        const hlm_front *front = &tiles->fronts[s];
        for (int32_t j = 0; j < tile_columns(front); j++) {
            int32_t *next = &start[longest - lead[s] + step_of_column(front, j) + 1];
            for (int32_t i = j; i < tile_rows(front); i++)
                tiles->tasks[(*next)++] = (hlm_tile){s, (uint16_t)i, (uint16_t)j};
        }
    }
    hlm_tile *diagonal = tiles->diagonals + tiles->diagonal_count;
    hlm_tile *forward = tiles->forwards;
    for (const hlm_tile *task = tiles->tasks; task < tiles->tasks + tiles->task_count; task++) {
        if (task->row != task->column) continue;
        *forward++ = *task;
        if (task->row < hlm_tiles_in(tiles->fronts[task->front].width)) *--diagonal = *task;
    }
    return true;
}

/* Lists each front's children, with the one that can finish latest at the end. */
static void list_children(const hlm_supernodes *supernodes, const hlm_tiles *tiles, int32_t *ready,
                          int32_t *listed, int32_t *children) {
    for (int32_t s = 0; s < supernodes->count; s++) {
        const int32_t parent = supernodes->nodes[s].parent;
        if (parent == HLM_NONE) continue;
        const int32_t done = ready[s] + steps_of(&tiles->fronts[s]);
        int32_t *slot = &children[tiles->fronts[parent].first_link + listed[parent]++];
        slot[0] = s;
        if (done < ready[parent])
            slot[0] = slot[-1], slot[-1] = s;
        else
            ready[parent] = done;
    }
}

static void find_overlaps(const hlm_supernodes *supernodes, const hlm_supernode *child,
                          const hlm_front *parent, const int32_t *local, hlm_overlap *overlaps) {
    const int32_t padding = hlm_tiles_in(parent->width) * HLM_TILE - parent->width;
    int32_t next = 0;
    for (int32_t r = child->first_run; r < child->end_run; r++) {
        const hlm_run run = supernodes->runs[r];
        int32_t row = local[run.row] + (local[run.row] < parent->width ? 0 : padding);
        for (const int32_t end = row + run.count; row < end;) {
            hlm_overlap *overlap = &overlaps[row / HLM_TILE];
            const int32_t count = HLM_MIN(end - row, HLM_TILE - row % HLM_TILE);
            if (!overlap->mask) overlap->first = next;
            overlap->mask |= UINT32_MAX >> (HLM_TILE - count) << row % HLM_TILE;
            row += count;
            next += count;
        }
    }
}

static void link_fronts(const hlm_supernodes *supernodes, const int32_t *children, int32_t *local,
                        hlm_tiles *tiles) {
    int32_t overlaps = 0, *row = tiles->rows;
    for (int32_t s = 0; s < supernodes->count; s++) {
        const hlm_supernode *node = &supernodes->nodes[s];
        const hlm_front *front = &tiles->fronts[s];
        for (int32_t r = node->first_run; r < node->end_run - 1; r++)
            for (int32_t i = 0; i < supernodes->runs[r].count; i++)
                *row++ = supernodes->runs[r].row + i;
        if (front->link_count > 0) hlm_map_rows(supernodes, node, local);
        for (int32_t l = front->first_link; l < front->first_link + front->link_count; l++) {
            const hlm_front *child = &tiles->fronts[children[l]];
            tiles->links[l] =
                (hlm_link){child->update, child->rest, child->counters, overlaps, child->first_row};
            find_overlaps(supernodes, &supernodes->nodes[children[l]], front, local,
                          tiles->overlaps + overlaps);
            overlaps += tile_rows(front);
        }
    }
}

hlm_status hlm_tiles_build(const hlm_supernodes *supernodes, hlm_arena *arena, hlm_arena *scratch,
                           hlm_tiles *tiles, hlm_error *error) {
    const int32_t count = supernodes->count;
    *tiles = (hlm_tiles){.fronts = HLM_NEW_ZEROED(arena, hlm_front, count)};
    if (arena->failed) return HLM_FAIL_MEMORY(error);
    if (!measure_fronts(supernodes, tiles)) return HLM_FAIL_TOO_LARGE(error, "the factor's tiles");

    tiles->links = HLM_NEW(arena, hlm_link, tiles->link_count);
    tiles->overlaps = HLM_NEW_ZEROED(arena, hlm_overlap, tiles->overlap_count);
    tiles->rows = HLM_NEW(arena, int32_t, tiles->row_count);
    tiles->tasks = HLM_NEW(arena, hlm_tile, tiles->task_count);
    tiles->diagonals = HLM_NEW(arena, hlm_tile, tiles->diagonal_count);
    tiles->forwards = HLM_NEW(arena, hlm_tile, tiles->forward_count);
    extent *need = HLM_NEW_ZEROED(scratch, extent, count), *next = HLM_NEW(scratch, extent, count);
    int32_t *lead = HLM_NEW(scratch, int32_t, count);
    int32_t *ready = HLM_NEW_ZEROED(scratch, int32_t, count);
    int32_t *listed = HLM_NEW_ZEROED(scratch, int32_t, count);
    int32_t *children = HLM_NEW(scratch, int32_t, count);
    int32_t *local = HLM_NEW(scratch, int32_t, supernodes->order + 1);
    if (arena->failed || scratch->failed || !order_tasks(supernodes, lead, scratch, tiles))
        return HLM_FAIL_MEMORY(error);
    place_updates(supernodes, need, next, tiles);
    list_children(supernodes, tiles, ready, listed, children);
    link_fronts(supernodes, children, local, tiles);
    return HLM_OK;
}
