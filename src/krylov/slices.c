#include "krylov/slices.h"

#include <string.h>

#include "linear/csr.h"

enum { LONGEST_RUN = 11, LONG_ROW = 1024, ENTRIES_PER_CPU_SLICE = 512, FILLS_A_CARD = 1 << 21 };

typedef struct {
    hlm_rows_to_slice rows;
    uint8_t *height;   /* at the first row of each group */
    int32_t *list;     /* likewise: where its columns begin */
    hlm_slice *slices; /* NULL while they are only counted */
    int32_t slice_count;
} slicer;

/* Returns the length of all the groups' lists together. */
static int32_t find_groups(slicer *s, int32_t most_alike) {
    /* Groups of one height can share a slice, so longer runs are cut evenly where they can be. */
    static const uint8_t HEIGHT_FOR[LONGEST_RUN + 1] = {0, 1, 2, 3, 4, 5, 6, 7, 4, 6, 5, 6};
    const hlm_csr *a = s->rows.pattern;
    int32_t listed = 0;
    for (int32_t stage = 0; stage < s->rows.stages; stage++) {
        const int32_t end = s->rows.stage_row[stage + 1];
        for (int32_t row = s->rows.stage_row[stage]; row < end; row += s->height[row]) {
            int32_t alike = 1;
            while (alike < most_alike && row + alike < end && hlm_row_repeats(a, row + alike))
                alike++;
            s->height[row] = HEIGHT_FOR[alike];
            s->list[row] = listed;
            listed += hlm_row_length(a, row);
        }
    }
    return listed;
}

static bool is_long(const slicer *s, int32_t row) {
    return s->rows.block_threads && hlm_row_length(s->rows.pattern, row) >= LONG_ROW;
}

/* A small stage waits for latency, so each lane loads once. A large one is quicker with smaller
 * teams, which have less to add up. */
static int32_t team_for(const slicer *s, int32_t row) {
    if (!s->rows.block_threads) return 1;
    const int32_t height = s->height[row], length = hlm_row_length(s->rows.pattern, row);
    const int32_t loads = s->rows.pattern->entries / s->rows.stages < FILLS_A_CARD ? 1 : 2;
    int32_t team = 1;
    while (team < HLM_SLICE_LANES &&
           (team < height || team * loads * HLM_LANE_REACH(height) < length))
        team *= 2;
    return team;
}

static void add_slice(slicer *s, int32_t row, int32_t groups, int32_t team) {
    if (s->slices)
        s->slices[s->slice_count] = (hlm_slice){row,
                                                s->rows.pattern->start[row],
                                                s->list[row],
                                                (uint8_t)groups,
                                                s->height[row],
                                                (uint16_t)team};
    s->slice_count++;
}

/* Returns the row after the slice. */
static int32_t take_slice(slicer *s, int32_t first, int32_t end) {
    const int32_t height = s->height[first], *start = s->rows.pattern->start;
    int32_t groups = 0, team = 1, row = first;
    for (; row < end && s->height[row] == height && !is_long(s, row); row += height, groups++) {
        const int32_t wanted = team_for(s, row);
        if ((groups + 1) * HLM_MAX(team, wanted) > HLM_SLICE_LANES) break;
        if (!s->rows.block_threads && start[row] - start[first] >= ENTRIES_PER_CPU_SLICE) break;
        team = HLM_MAX(team, wanted);
    }
    while (2 * team * groups <= HLM_SLICE_LANES) team *= 2;
    add_slice(s, first, groups, team);
    return row;
}

static void slice_stages(slicer *s, int32_t *stage_start) {
    const int32_t threads = s->rows.block_threads;
    s->slice_count = stage_start[0] = 0;
    for (int32_t stage = 0; stage < s->rows.stages; stage++) {
        const int32_t first = s->rows.stage_row[stage], end = s->rows.stage_row[stage + 1];
        for (int32_t row = first; row < end; row += s->height[row])
            for (int32_t lane = 0; lane < threads && is_long(s, row); lane += HLM_SLICE_LANES)
                add_slice(s, row, 1, threads);
        for (int32_t row = first; row < end;)
            row = is_long(s, row) ? row + s->height[row] : take_slice(s, row, end);
        stage_start[stage + 1] = s->slice_count;
    }
}

/* Where few rows are alike, their lists are not worth a copy. */
static bool list_columns(slicer *s, hlm_arena *arena, hlm_request *request, hlm_slicing *slicing) {
    const hlm_csr *a = s->rows.pattern;
    const int32_t listed = find_groups(s, LONGEST_RUN);
    if (s->rows.on_device && listed > a->entries / 4 * 3) {
        (void)find_groups(s, 1);
        slicing->column = s->rows.on_device->column;
        return true;
    }
    int32_t *column = HLM_NEW(arena, int32_t, listed);
    if (!column) return false;
    for (int32_t row = 0; row < a->rows; row += s->height[row])
        memcpy(column + s->list[row], a->column + a->start[row],
               (size_t)hlm_row_length(a, row) * sizeof *column);
    HLM_REQUEST_COPY(request, slicing->column, listed, column);
    return true;
}

static bool slice(slicer *s, hlm_arena *arena, hlm_request *request, hlm_slicing *slicing) {
    const hlm_csr *a = s->rows.pattern;
    int32_t *stage_start = HLM_NEW(arena, int32_t, s->rows.stages + 1);
    if (!stage_start || !list_columns(s, arena, request, slicing)) return false;
    slice_stages(s, stage_start);
    s->slices = HLM_NEW(arena, hlm_slice, s->slice_count);
    if (!s->slices) return false;
    slice_stages(s, stage_start);

    slicing->rows = a->rows;
    slicing->entries = a->entries;
    slicing->slice_count = s->slice_count;
    if (s->rows.on_device)
        slicing->start = s->rows.on_device->start;
    else
        HLM_REQUEST_COPY(request, slicing->start, a->rows + 1, a->start);
    HLM_REQUEST_COPY(request, slicing->stage_start, s->rows.stages + 1, stage_start);
    HLM_REQUEST_COPY(request, slicing->slices, s->slice_count, s->slices);
    return true;
}

bool hlm_slice_rows(hlm_rows_to_slice rows, hlm_arena *arena, hlm_request *request,
                    hlm_slicing *slicing) {
    hlm_arena scratch = {0};
    slicer s = {.rows = rows,
                .height = HLM_NEW(&scratch, uint8_t, rows.pattern->rows),
                .list = HLM_NEW(&scratch, int32_t, rows.pattern->rows)};
    const bool done = !scratch.failed && slice(&s, arena, request, slicing);
    hlm_arena_release(&scratch);
    return done;
}
