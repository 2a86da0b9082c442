#include "lu/flow.h"

#include "linear/csr.h"

/* A row comes after those that it subtracts. It also comes after those that have its column, so
 * that any row can subtract the others by rising level. */
static int32_t *rows_by_level(hlm_flow_planner *p) {
    const hlm_csr *t = &p->pattern->t;
    int32_t *level = HLM_NEW_ZEROED(&p->arena, int32_t, t->rows), *count = &p->flow->factor_levels;
    if (!level) return NULL;
    for (int32_t row = 0; row < t->rows; row++) {
        const int32_t diagonal = p->pattern->diagonal[row];
        int32_t own = level[row];
        for (int32_t e = t->start[row]; e < diagonal; e++)
            own = HLM_MAX(own, level[t->column[e]] + 1);
        for (int32_t e = diagonal + 1; e < t->start[row + 1]; e++)
            level[t->column[e]] = HLM_MAX(level[t->column[e]], own + 1);
        level[row] = own;
        *count = HLM_MAX(*count, own + 1);
    }
    return hlm_sort_by_key(level, t->rows, *count, &p->arena);
}

/* `next` has each row's first visit, and is used up. */
static void list_visits(hlm_flow_planner *p, const int32_t *order, int32_t *next, int32_t count) {
    const hlm_csr *t = &p->pattern->t;
    hlm_lu_visit *visits = HLM_NEW(&p->arena, hlm_lu_visit, count);
    hlm_csr columns;
    int32_t *entry = NULL;
    if (!visits || !hlm_csr_transpose(t, &p->arena, &columns, &entry)) return;
    for (const int32_t *above = order; above < order + t->rows; above++)
        for (int32_t e = columns.start[*above + 1] - 1; columns.column[e] > *above; e--) {
            const int32_t row = columns.column[e];
            visits[next[row]++] = (hlm_lu_visit){
                entry[e] - t->start[row], p->pattern->diagonal[*above], t->start[*above + 1]};
        }
    HLM_REQUEST_COPY(&p->request, p->flow->visits, count, visits);
}

/* Without `rows` this only counts the warps. */
static int64_t group_rows(const hlm_csr *t, const int32_t *order, const int32_t *first_visit,
                          hlm_lu_row *rows, int64_t *long_entries) {
    int64_t warps = 0, slots = 0;
    *long_entries = 0;
    for (const int32_t *row = order; row < order + t->rows; row++, warps++) {
        const int32_t length = hlm_row_length(t, *row);
        const bool is_long = length > HLM_LU_SLOTS;
        if (!is_long && slots + length > HLM_LU_SLOTS) warps = HLM_ROUND_UP(warps, HLM_LU_WARPS);
        if (warps % HLM_LU_WARPS == 0) slots = 0;
        const int64_t slot = is_long ? HLM_LU_SLOTS + *long_entries : slots;
        if (rows) rows[warps] = (hlm_lu_row){*row, (int32_t)slot, first_visit[*row]};
        *(is_long ? long_entries : &slots) += length;
    }
    return HLM_ROUND_UP(warps, HLM_LU_WARPS);
}

static void plan_factorization(hlm_flow_planner *p) {
    const hlm_csr *t = &p->pattern->t;
    const int32_t *order = rows_by_level(p);
    int32_t *first_visit = HLM_NEW(&p->arena, int32_t, t->rows), visits = 0;
    if (p->arena.failed) return;
    for (const int32_t *row = order; row < order + t->rows; row++) {
        first_visit[*row] = visits;
        visits += p->pattern->diagonal[*row] - t->start[*row];
    }
    int64_t long_entries = 0;
    const int64_t warps = group_rows(t, order, first_visit, NULL, &long_entries);
    hlm_lu_row *rows = hlm_arena_take_filled(&p->arena, warps, sizeof *rows, 0xff);
    if (!rows) return;
    group_rows(t, order, first_visit, rows, &long_entries);
    p->flow->row_groups = (int32_t)(warps / HLM_LU_WARPS);
    HLM_REQUEST_COPY(&p->request, p->flow->rows, warps, rows);
    HLM_REQUEST(&p->request, p->flow->long_rows, long_entries);
    list_visits(p, order, first_visit, visits);
}

static void plan_half(void *halves, int32_t index, int32_t thread) {
    (void)thread;
    (index == 0 ? plan_factorization : hlm_plan_flow_solve)((hlm_flow_planner *)halves + index);
}

static hlm_status upload(hlm_queue *store, hlm_flow_planner halves[2]) {
    if (halves[0].arena.failed || halves[1].arena.failed)
        return HLM_FAIL_MEMORY(store->context->error);
    hlm_request *all = &halves[0].request;
    for (int32_t i = 0; i < halves[1].request.count; i++)
        all->arrays[all->count++] = halves[1].request.arrays[i];
    HLM_TRY(hlm_queue_allocate(store, all));
    return store->device->wait(store);
}

hlm_status hlm_plan_lu_flow(hlm_queue *store, const hlm_lu_pattern *pattern, int32_t vectors,
                            hlm_lu *lu) {
    const int64_t most_unknowns = 1 << 22; /* at once, over all vectors; more would not be faster */
    hlm_error *error = store->context->error;
    if (lu->order > INT32_MAX / 32 || lu->entries > INT32_MAX - 2 * HLM_LU_SLOTS)
        return HLM_FAIL_TOO_LARGE(error, "the LU factors");
    hlm_lu_flow *flow = lu->schedule = HLM_NEW_ZEROED(&store->arena, hlm_lu_flow, 1);
    if (!flow) return HLM_FAIL_MEMORY(error);
    hlm_flow_planner halves[2] = {{.pattern = pattern, .flow = flow},
                                  {.pattern = pattern, .flow = flow}};
    flow->vectors = (int32_t)HLM_MAX(1, HLM_MIN(vectors, most_unknowns / (lu->order + 1)));
    HLM_REQUEST(&halves[0].request, flow->ticket, 1);
    HLM_REQUEST(&halves[0].request, flow->stages,
                (int64_t)HLM_LU_STAGES * lu->order * flow->vectors);
    hlm_pool_run(store->context->pool, 2, plan_half, halves);
    const hlm_status status = upload(store, halves);
    hlm_arena_release(&halves[0].arena);
    hlm_arena_release(&halves[1].arena);
    return status;
}
