#include "csrrf/plan.h"

#include <stdlib.h>

#include "linear/csr.h"

void hlm_rf_plan_destroy(hlm_rf_plan *plan) {
    if (plan && plan->queue) plan->queue->device->close(plan->queue);
    free(plan);
}

/* Once a row of U has been subtracted from a row that it reaches, that row vouches for the rest of
 * it (Eisenstat and Liu, SIAM J. Matrix Anal. Appl. 13, 1992). False if memory ran out. */
static bool test_fill(hlm_lu_pattern *p, hlm_arena *scratch) {
    const hlm_csr *t = &p->t;
    int32_t *in_row = HLM_NEW_UNSET(scratch, t->rows), *end = HLM_NEW(scratch, int32_t, t->rows);
    if (scratch->failed) return false;
    for (int32_t row = 0; row < t->rows && !p->lacks_fill; row++) {
        end[row] = t->start[row + 1];
        for (int32_t e = t->start[row]; e < end[row]; e++) in_row[t->column[e]] = row;
        for (const int32_t *above = t->column + t->start[row]; *above < row; above++)
            for (int32_t e = p->diagonal[*above] + 1, last = end[*above]; e < last; e++) {
                p->lacks_fill |= in_row[t->column[e]] != row;
                if (t->column[e] == row) end[*above] = e + 1;
            }
    }
    return true;
}

/* Replaces the pattern by its lower triangle and the mirror of that. */
static hlm_status mirror_lower_triangle(hlm_rf_plan *plan, hlm_arena *scratch,
                                        hlm_request *request) {
    hlm_arena *arena = &plan->queue->arena;
    const hlm_csr t = plan->pattern.t;
    const int32_t *t_diagonal = plan->pattern.diagonal;
    int64_t entries = t.rows;
    for (int32_t row = 0; row < t.rows; row++) entries += 2LL * (t_diagonal[row] - t.start[row]);
    if (entries > INT32_MAX) return HLM_FAIL_TOO_LARGE(plan->context.error, "both triangles of T");
    hlm_csr columns;
    int32_t *entry = NULL, *start = HLM_NEW_ZEROED(arena, int32_t, t.rows + 1LL);
    int32_t *column = HLM_NEW(arena, int32_t, entries), *diagonal = HLM_NEW(arena, int32_t, t.rows);
    int32_t *to_entry = HLM_NEW_UNSET(arena, t.entries),
            *to_pivot = HLM_NEW_UNSET(arena, t.entries);
    int32_t *from_entry = HLM_NEW(arena, int32_t, entries);
    int32_t *from_pivot = HLM_NEW(arena, int32_t, entries);
    if (arena->failed || !hlm_csr_transpose(&t, scratch, &columns, &entry))
        return HLM_FAIL_MEMORY(plan->context.error);
    for (int32_t row = 0, at = 0; row < t.rows; start[++row] = at) {
        for (int32_t e = t.start[row]; e < t_diagonal[row]; e++, at++)
            column[at] = t.column[e], from_entry[at] = e, from_pivot[at] = ~t_diagonal[t.column[e]];
        diagonal[row] = at;
        for (int32_t e = columns.start[row]; e < columns.start[row + 1]; e++) {
            if (columns.column[e] < row) continue;
            to_entry[entry[e]] = at, to_pivot[entry[e]] = diagonal[row];
            from_entry[at] = entry[e], from_pivot[at] = t_diagonal[row];
            column[at++] = columns.column[e];
        }
    }
    plan->pattern.t = (hlm_csr){t.rows, t.rows, (int32_t)entries, start, column, NULL};
    plan->pattern.diagonal = diagonal;
    HLM_REQUEST_COPY(request, plan->to_cholesky.entry, t.entries, to_entry);
    HLM_REQUEST_COPY(request, plan->to_cholesky.pivot, t.entries, to_pivot);
    HLM_REQUEST_COPY(request, plan->from_cholesky.entry, entries, from_entry);
    HLM_REQUEST_COPY(request, plan->from_cholesky.pivot, entries, from_pivot);
    HLM_REQUEST(request, plan->as_lu, entries);
    return HLM_OK;
}

static hlm_status find_diagonal(hlm_rf_plan *plan) {
    const hlm_csr *t = &plan->pattern.t;
    for (int32_t row = 0; row < t->rows; row++)
        if (hlm_find_entry(t, row, row) == HLM_NONE)
            return HLM_FAIL(
                plan->context.error, HLM_BAD_INPUT,
                "indT: row %d has no diagonal entry, so T is singular; store every pivot", row);
    plan->pattern.diagonal = hlm_csr_diagonal(t, &plan->queue->arena);
    return plan->pattern.diagonal ? HLM_OK : HLM_FAIL_MEMORY(plan->context.error);
}

static hlm_status plan_pattern(const hlm_rf_call *call, hlm_rf_plan *plan, hlm_arena *scratch) {
    hlm_arena *arena = &plan->queue->arena;
    hlm_lu_pattern *pattern = &plan->pattern;
    hlm_request request = {0};
    HLM_TRY(hlm_rf_fetch_pattern(plan->queue, call->n, call->t, arena, &pattern->t));
    HLM_TRY(find_diagonal(plan));
    HLM_REQUEST_COPY(&request, plan->t_diagonal, call->n, pattern->diagonal);
    HLM_REQUEST_ZEROED(&request, plan->totals, HLM_RF_INDEX_ARRAYS + 1);
    if (plan->mode == hlm_rf_rfinfo_mode_cholesky)
        HLM_TRY(mirror_lower_triangle(plan, scratch, &request));
    pattern->source = HLM_NEW_UNSET(arena, pattern->t.entries);
    pattern->row_of = HLM_NEW_UNSET(arena, call->n);
    pattern->column_of = HLM_NEW_UNSET(arena, call->n);
    if (arena->failed || !test_fill(pattern, scratch)) return HLM_FAIL_MEMORY(plan->context.error);
    return hlm_queue_allocate(plan->queue, &request);
}

hlm_status hlm_rf_plan_build(const hlm_rf_call *call, hlm_rf_plan *plan) {
    const hlm_lu_pattern *pattern = &plan->pattern;
    plan->mode = call->rfinfo->mode;
    plan->t_entries = call->t.entries;
    hlm_arena scratch = {0};
    const hlm_status status = plan_pattern(call, plan, &scratch);
    hlm_arena_release(&scratch);
    HLM_TRY(status);
    HLM_TRY(hlm_lu_create(plan->queue, pattern, call->nrhs, &plan->lu));
    plan->lu.measures_growth = true;
    plan->lu.needs_positive_pivots = plan->mode == hlm_rf_rfinfo_mode_cholesky;
    plan->known[HLM_RF_P] = (hlm_rf_indices){NULL, call->n, pattern->row_of, plan->lu.row_of};
    plan->known[HLM_RF_Q] = (hlm_rf_indices){NULL, call->n, pattern->column_of, plan->lu.column_of};
    HLM_TRY(hlm_rf_make_room_for_a(plan, call->a.entries));
    /* As in rocSOLVER, M's arrays are not read. */
    hlm_rf_call pivots_alone = *call;
    pivots_alone.a.ptr = NULL;
    return hlm_rf_follow_indices(&pivots_alone, plan);
}
