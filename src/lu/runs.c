#include "lu/runs.h"

#include "linear/csr.h"

/* In products. Less than this is not worth a thread, nor less than a run's share a task. */
static const double WORK_PER_THREAD = 2e5, RUNS_PER_THREAD = 16;

static void describe_rows(const hlm_lu_pattern *p, hlm_lu_pivot_row *rows) {
    enum { SHORTEST = 6 }; /* shorter rows gain nothing by nesting */
    const int32_t *column = p->t.column;
    for (int32_t row = p->t.rows - 1, block = p->block_count - 1; row >= 0; row--) {
        hlm_lu_pivot_row *own = rows + row, *next = own + 1;
        *own = (hlm_lu_pivot_row){p->diagonal[row], p->t.start[row + 1], 1};
        if (block >= 0 && row < p->block_start[block]) block--;
        while (block >= 0 && column[own->end - 1] >= p->block_start[block + 1]) own->end--;
        const int32_t length = own->end - own->diagonal - 1;
        if (!p->lacks_fill && length >= SHORTEST && next->end - next->diagonal == length &&
            memcmp(column + own->diagonal + 1, column + next->diagonal, length * sizeof *column) ==
                0)
            own->nested = HLM_MIN(next->nested + 1, HLM_MOST_NESTED);
    }
}

typedef struct {
    const hlm_lu_pattern *pattern;
    double *work_before; /* per row, and in all */
    int32_t *reach;      /* per row: the first that it depends on, however indirectly */
    hlm_lu_run *runs;
    int32_t count;
} cutter;

static void weigh_rows(const cutter *c, const hlm_lu_pivot_row *rows) {
    const hlm_lu_pattern *p = c->pattern;
    c->work_before[0] = 0;
    for (int32_t row = 0; row < p->t.rows; row++) {
        int64_t work = hlm_row_length(&p->t, row);
        c->reach[row] = row;
        for (int32_t e = p->t.start[row]; e < p->diagonal[row]; e++) {
            const int32_t above = p->t.column[e];
            work += rows[above].end - rows[above].diagonal;
            c->reach[row] = HLM_MIN(c->reach[row], c->reach[above]);
        }
        c->work_before[row + 1] = c->work_before[row] + (double)work;
    }
}

/* From the last row up. Light subtrees are joined into runs that need no others. The rows above
 * them are runs of their own, unless they are too light for that. */
static void cut_runs(cutter *c, double grain) {
    const double *before = c->work_before, least = 4000;
    for (int32_t end = c->pattern->t.rows; end > 0;) {
        int32_t first = c->reach[end - 1];
        for (int32_t row = end - 1; row >= first && before[end] - before[first] <= grain; row--)
            first = HLM_MIN(first, c->reach[row]);
        const bool waits = before[end] - before[first] > grain;
        if (waits) first = end - 1;
        hlm_lu_run *last = c->count > 0 ? &c->runs[c->count - 1] : NULL;
        if (last && last->waits == waits &&
            before[last->end] - before[first] <= (waits ? least : grain))
            last->first = first;
        else
            c->runs[c->count++] = (hlm_lu_run){first, end, waits};
        end = first;
    }
}

/* By levels, so that the threads have runs from different branches of the tree. */
static hlm_lu_run *sort_runs(const cutter *c, hlm_arena *arena, hlm_arena *scratch) {
    const hlm_lu_pattern *p = c->pattern;
    int32_t *level = c->reach, *start = HLM_NEW_ZEROED(scratch, int32_t, c->count + 2LL);
    hlm_lu_run *sorted = HLM_NEW(arena, hlm_lu_run, c->count);
    if (!start || !sorted) return NULL;
    for (int32_t r = c->count - 1; r >= 0; r--) {
        const hlm_lu_run run = c->runs[r];
        int32_t own = 0;
        for (int32_t e = p->t.start[run.first]; run.waits && e < p->t.start[run.end]; e++)
            if (p->t.column[e] < run.first) own = HLM_MAX(own, level[p->t.column[e]] + 1);
        for (int32_t row = run.first; row < run.end; row++) level[row] = own;
        start[own + 2]++;
    }
    hlm_open_buckets(start, c->count);
    for (int32_t r = c->count - 1; r >= 0; r--)
        sorted[start[level[c->runs[r].first] + 1]++] = c->runs[r];
    return sorted;
}

/* False if memory ran out. */
static bool share_among_threads(const hlm_lu_pattern *pattern, int32_t threads, hlm_arena *arena,
                                hlm_arena *scratch, hlm_lu_runs *schedule) {
    const int32_t order = pattern->t.rows;
    cutter c = {pattern, HLM_NEW(scratch, double, order + 1LL), HLM_NEW(scratch, int32_t, order),
                HLM_NEW(scratch, hlm_lu_run, order), 0};
    if (scratch->failed) return false;
    weigh_rows(&c, schedule->rows);
    const double work = schedule->work = c.work_before[order];
    if (work < 2 * WORK_PER_THREAD) return true;
    cut_runs(&c, work / RUNS_PER_THREAD / threads);
    schedule->threads = threads;
    schedule->run_count = c.count;
    schedule->runs = sort_runs(&c, arena, scratch);
    schedule->is_done = HLM_NEW(arena, _Atomic(uint8_t), order);
    return schedule->runs && schedule->is_done;
}

hlm_status hlm_plan_lu_runs(hlm_queue *store, const hlm_lu_pattern *pattern, int32_t vectors,
                            hlm_lu *lu) {
    (void)vectors;
    hlm_arena *arena = &store->arena, scratch = {0};
    const hlm_context *context = store->context;
    hlm_lu_runs *schedule = lu->schedule = HLM_NEW(arena, hlm_lu_runs, 1);
    hlm_lu_pivot_row *rows = HLM_NEW(arena, hlm_lu_pivot_row, lu->order);
    if (arena->failed) return HLM_FAIL_MEMORY(context->error);
    describe_rows(pattern, rows);
    *schedule = (hlm_lu_runs){.rows = rows,

                              .block_count = pattern->block_count,
                              .block_start = pattern->block_start,
                              .threads = 1};
    const bool shared = context->threads == 1 ||
                        share_among_threads(pattern, context->threads, arena, &scratch, schedule);
    hlm_arena_release(&scratch);
    if (schedule->run_count > 0)
        lu->threads = (int32_t)HLM_MIN(context->threads, schedule->work / WORK_PER_THREAD);
    schedule->dense = HLM_NEW_ZEROED(arena, double, (int64_t)schedule->threads * lu->order);
    schedule->found = hlm_arena_take(arena, schedule->threads, sizeof *schedule->found);
    return shared && !arena->failed ? HLM_OK : HLM_FAIL_MEMORY(context->error);
}
