#include "lu/flow.h"

#include "linear/csr.h"

typedef struct {
    const hlm_lu_pattern *pattern;
    hlm_arena *arena, scratch;
    hlm_lu_flow *flow;
    hlm_request request;
} planner;

/* The numbers below `count` by rising key. NULL if memory ran out. */
static int32_t *sort_by_key(const int32_t *key, int32_t count, int32_t keys, hlm_arena *arena) {
    int32_t *start = HLM_NEW_ZEROED(arena, int32_t, keys + 2LL);
    int32_t *sorted = HLM_NEW(arena, int32_t, count);
    if (arena->failed) return NULL;
    for (int32_t i = 0; i < count; i++) start[key[i] + 2]++;
    hlm_open_buckets(start, keys);
    for (int32_t i = 0; i < count; i++) sorted[start[key[i] + 1]++] = i;
    return sorted;
}

/* A row comes after those that it subtracts. It also comes after those that have its column, so
 * that any row can subtract the others by rising level. */
static int32_t *rows_by_level(planner *p) {
    const hlm_csr *t = &p->pattern->t;
    int32_t *level = HLM_NEW_ZEROED(&p->scratch, int32_t, t->rows),
            *count = &p->flow->factor_levels;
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
    return sort_by_key(level, t->rows, *count, &p->scratch);
}

/* `next` has each row's first visit, and is used up. */
static bool list_visits(planner *p, const int32_t *order, int32_t *next, int32_t count) {
    const hlm_csr *t = &p->pattern->t;
    hlm_lu_visit *visits = HLM_NEW(p->arena, hlm_lu_visit, count);
    hlm_csr columns;
    int32_t *entry = NULL;
    if (!visits || !hlm_csr_transpose(t, &p->scratch, &columns, &entry)) return false;
    for (const int32_t *above = order; above < order + t->rows; above++)
        for (int32_t e = columns.start[*above + 1] - 1; columns.column[e] > *above; e--) {
            const int32_t row = columns.column[e];
            visits[next[row]++] = (hlm_lu_visit){
                entry[e] - t->start[row], p->pattern->diagonal[*above], t->start[*above + 1]};
        }
    HLM_REQUEST_COPY(&p->request, p->flow->visits, count, visits);
    return true;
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

static bool plan_factorization(planner *p) {
    const hlm_csr *t = &p->pattern->t;
    const int32_t *order = rows_by_level(p);
    int32_t *first_visit = HLM_NEW(&p->scratch, int32_t, t->rows), visits = 0;
    if (p->scratch.failed) return false;
    for (const int32_t *row = order; row < order + t->rows; row++) {
        first_visit[*row] = visits;
        visits += p->pattern->diagonal[*row] - t->start[*row];
    }
    int64_t long_entries = 0;
    const int64_t warps = group_rows(t, order, first_visit, NULL, &long_entries);
    hlm_lu_row *rows = hlm_arena_take_filled(p->arena, warps, sizeof *rows, 0xff);
    if (!rows) return false;
    group_rows(t, order, first_visit, rows, &long_entries);
    p->flow->row_groups = (int32_t)(warps / HLM_LU_WARPS);
    HLM_REQUEST_COPY(&p->request, p->flow->rows, warps, rows);
    HLM_REQUEST(&p->request, p->flow->long_rows, long_entries);
    return list_visits(p, order, first_visit, visits);
}

enum { TEAM_KINDS = 3, LANES = 32 };
static const uint16_t TEAMS[TEAM_KINDS] = {LANES, 4, 1};

/* L's rows are numbered first, and then U's. */
static hlm_lu_unknown unknown_at(const hlm_lu_pattern *pattern, int32_t number) {
    const hlm_csr *t = &pattern->t;
    const int32_t row = number < t->rows ? number : number - t->rows;
    return number < t->rows
               ? (hlm_lu_unknown){row, t->start[row], pattern->diagonal[row], 0}
               : (hlm_lu_unknown){row, pattern->diagonal[row] + 1, t->start[row + 1], 1};
}

/* Each key tells an unknown's level, and then its team. Returns the number of levels. */
static int32_t find_keys(const hlm_lu_pattern *pattern, int32_t *key) {
    const int32_t order = pattern->t.rows;
    int32_t levels = 0;
    for (int32_t step = 0; step < 2 * order; step++) {
        const int32_t number = step < order ? step : order + (2 * order - 1 - step);
        const hlm_lu_unknown u = unknown_at(pattern, number);
        const int32_t *of_half = key + (u.is_upper ? order : 0), length = u.end - u.first;
        int32_t latest = u.is_upper ? key[u.row] : -TEAM_KINDS;
        for (int32_t e = u.first; e < u.end; e++)
            latest = HLM_MAX(latest, of_half[pattern->t.column[e]]);
        const int32_t level = latest / TEAM_KINDS + 1;
        key[number] = level * TEAM_KINDS + (length <= 16) + (length <= 4);
        levels = HLM_MAX(levels, level + 1);
    }
    return levels;
}

static bool plan_substitution(planner *p) {
    hlm_lu_flow *flow = p->flow;
    const int32_t count = 2 * p->pattern->t.rows;
    int32_t *key = HLM_NEW(&p->scratch, int32_t, count);
    hlm_lu_unknown *unknowns = HLM_NEW(p->arena, hlm_lu_unknown, count);
    hlm_lu_slice *slices = HLM_NEW(p->arena, hlm_lu_slice, count);
    if (!key || p->arena->failed) return false;
    flow->solve_levels = find_keys(p->pattern, key);
    const int32_t *order = sort_by_key(key, count, flow->solve_levels * TEAM_KINDS, &p->scratch);
    if (!order) return false;
    for (int32_t i = 0, last = HLM_NONE; i < count; i++) {
        const uint16_t team = TEAMS[key[order[i]] % TEAM_KINDS];
        if (i == 0 || key[order[i]] != key[order[i - 1]] || slices[last].count * team == LANES)
            slices[last = flow->slice_count++] = (hlm_lu_slice){i, 0, team};
        slices[last].count++;
        unknowns[i] = unknown_at(p->pattern, order[i]);
    }
    HLM_REQUEST_COPY(&p->request, flow->unknowns, count, unknowns);
    HLM_REQUEST_COPY(&p->request, flow->slices, flow->slice_count, slices);
    return true;
}

hlm_status hlm_plan_lu_flow(hlm_queue *store, const hlm_lu_pattern *pattern, int32_t vectors,
                            hlm_lu *lu) {
    const int64_t most_unknowns = 1 << 23; /* at once, over all vectors; more would not be faster */
    hlm_error *error = store->context->error;
    if (lu->order > INT32_MAX / (2 * TEAM_KINDS + 1) || lu->entries > INT32_MAX - 2 * HLM_LU_SLOTS)
        return HLM_FAIL_TOO_LARGE(error, "the LU factors");
    hlm_lu_flow *flow = lu->schedule = HLM_NEW_ZEROED(&store->arena, hlm_lu_flow, 1);
    planner p = {.pattern = pattern, .arena = &store->arena, .flow = flow};
    const bool planned = flow && plan_factorization(&p) && plan_substitution(&p);
    hlm_arena_release(&p.scratch);
    if (!planned) return HLM_FAIL_MEMORY(error);
    flow->vectors = (int32_t)HLM_MAX(1, HLM_MIN(vectors, most_unknowns / (lu->order + 1)));
    HLM_REQUEST(&p.request, flow->ticket, 1);
    HLM_REQUEST(&p.request, flow->stages, 3LL * lu->order * flow->vectors);
    return hlm_queue_allocate(store, &p.request);
}
