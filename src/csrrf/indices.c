/* Keeps the plan in step with the pivots and the pattern of A that each call names. Comparing them
 * is all that it usually costs; what follows from them is worked out on the host. */
#include "csrrf/plan.h"
#include "linear/csr.h"

hlm_status hlm_rf_make_room_for_a(hlm_rf_plan *plan, int32_t entries) {
    hlm_rf_indices ptr = {0}, ind = {0};
    const int64_t starts = plan->lu.order + 1LL;
    ptr.on_host = HLM_NEW_ZEROED(&plan->queue->arena, int32_t, starts);
    ind.on_host = HLM_NEW_ZEROED(&plan->queue->arena, int32_t, entries);
    if (!ind.on_host) return HLM_FAIL_MEMORY(plan->context.error);
    hlm_request request = {0};
    HLM_REQUEST_COPY(&request, ptr.on_device, starts, ptr.on_host);
    HLM_REQUEST_COPY(&request, ind.on_device, entries, ind.on_host);
    HLM_TRY(hlm_queue_allocate(plan->queue, &request));
    plan->known[HLM_RF_PTR] = ptr;
    plan->known[HLM_RF_IND] = ind;
    plan->a_room = entries;
    return HLM_OK;
}

typedef struct {
    const int32_t *address;
    int32_t count;
    bool differs;
} given_indices;

/* Without checks, an array that is where it was is taken to hold what it did. */
static hlm_status compare(hlm_rf_plan *plan, given_indices *given, int32_t count) {
    hlm_queue *queue = plan->queue;
    bool is_queued[HLM_RF_INDEX_ARRAYS] = {0}, any_queued = false;
    for (int32_t i = 0; i < count; i++) {
        const hlm_rf_indices *known = &plan->known[i];
        given[i].differs = !known->address || given[i].count != known->count;
        if (given[i].differs || known->count == 0 ||
            (plan->options.linear.checks == HLM_CHECKS_OFF && given[i].address == known->address))
            continue;
        if (queue->device->is_host) {
            given[i].differs =
                memcmp(given[i].address, known->on_host, known->count * sizeof(int32_t)) != 0;
            continue;
        }
        const hlm_operands operands = {
            .map = given[i].address, .map_start = known->on_device, .totals = plan->totals + i};
        queue->device->run(queue, HLM_VECTOR_compare_indices, &operands, known->count);
        is_queued[i] = any_queued = true;
    }
    if (!any_queued) return HLM_OK;
    hlm_totals found[HLM_RF_INDEX_ARRAYS];
    HLM_TRY(hlm_queue_fetch(queue, found, plan->totals, sizeof found));
    for (int32_t i = 0; i < count; i++) given[i].differs |= is_queued[i] && found[i].largest > 0;
    return HLM_OK;
}

static void remember(hlm_rf_plan *plan, int32_t which, const int32_t *on_host, int32_t count) {
    hlm_rf_indices *known = &plan->known[which];
    known->count = count;
    memcpy(known->on_host, on_host, count * sizeof *on_host);
    plan->queue->device->copy(plan->queue, known->on_device, known->on_host,
                              count * sizeof *on_host);
}

static hlm_status fetch_permutation(hlm_rf_plan *plan, const int32_t *given, char name,
                                    hlm_arena *scratch, int32_t **fetched) {
    const int32_t order = plan->lu.order;
    int32_t *pivots = *fetched = HLM_NEW(scratch, int32_t, order);
    bool *seen = HLM_NEW_ZEROED(scratch, bool, order);
    if (scratch->failed) return HLM_FAIL_MEMORY(plan->context.error);
    HLM_TRY(hlm_queue_fetch(plan->queue, pivots, given, order * sizeof *pivots));
    for (int32_t i = 0; i < order; i++) {
        const bool in_range = pivots[i] >= 0 && pivots[i] < order;
        if (!in_range || seen[pivots[i]])
            return HLM_FAIL(plan->context.error, HLM_BAD_INPUT,
                            "piv%c[%d] is %d, which %s; give a permutation of 0 to n - 1", name, i,
                            pivots[i], in_range ? "comes twice" : "is out of range");
        seen[pivots[i]] = true;
    }
    return HLM_OK;
}

static hlm_status take_pivots(hlm_rf_plan *plan, const given_indices *given, hlm_arena *scratch) {
    int32_t *p = NULL, *q = NULL;
    HLM_TRY(fetch_permutation(plan, given[HLM_RF_Q].address, 'Q', scratch, &q));
    HLM_TRY(fetch_permutation(plan, given[HLM_RF_P].address, 'P', scratch, &p));
    remember(plan, HLM_RF_P, p, plan->lu.order);
    remember(plan, HLM_RF_Q, q, plan->lu.order);
    plan->known[HLM_RF_PTR].address = NULL; /* A's entries now belong elsewhere */
    return HLM_OK;
}

static void place_entries(hlm_rf_plan *plan, const hlm_csr *a, const int32_t *row_rank,
                          const int32_t *column_rank) {
    const hlm_lu_pattern *pattern = &plan->pattern;
    const bool is_symmetric = plan->mode == hlm_rf_rfinfo_mode_cholesky;
    hlm_rf_summary *report = &plan->report;
    *report = (hlm_rf_summary){.outside_row = HLM_NONE, .outside_column = HLM_NONE};
    memset(pattern->source, 0xff, pattern->t.entries * sizeof *pattern->source);
    for (int32_t row = 0; row < a->rows; row++)
        for (int32_t e = a->start[row]; e < a->start[row + 1]; e++) {
            if (is_symmetric && a->column[e] > row) break;
            const int32_t i = row_rank[row], j = column_rank[a->column[e]];
            const int32_t place = hlm_find_entry(&pattern->t, i, j);
            if (place == HLM_NONE && report->entries_outside++ == 0)
                report->outside_row = row, report->outside_column = a->column[e];
            if (place == HLM_NONE) continue;
            pattern->source[place] = e;
            if (is_symmetric) pattern->source[hlm_find_entry(&pattern->t, j, i)] = e;
        }
}

static hlm_status take_pattern(hlm_rf_plan *plan, hlm_rf_matrix given, hlm_arena *scratch) {
    const hlm_lu_pattern *pattern = &plan->pattern;
    const int32_t order = plan->lu.order;
    hlm_csr a;
    HLM_TRY(hlm_rf_fetch_pattern(plan->queue, order, given, scratch, &a));
    int32_t *row_rank = HLM_NEW(scratch, int32_t, order);
    int32_t *column_rank = HLM_NEW(scratch, int32_t, order);
    if (scratch->failed) return HLM_FAIL_MEMORY(plan->context.error);
    if (a.entries > plan->a_room)
        HLM_TRY(hlm_rf_make_room_for_a(plan, (int32_t)HLM_MIN(1.5 * a.entries, INT32_MAX)));
    for (int32_t i = 0; i < order; i++)
        row_rank[pattern->row_of[i]] = column_rank[pattern->column_of[i]] = i;
    place_entries(plan, &a, row_rank, column_rank);
    remember(plan, HLM_RF_PTR, a.start, order + 1);
    remember(plan, HLM_RF_IND, a.column, a.entries);
    plan->queue->device->copy(plan->queue, plan->lu.source, pattern->source,
                              pattern->t.entries * sizeof *pattern->source);
    return HLM_OK;
}

static hlm_status follow(const hlm_rf_call *call, hlm_rf_plan *plan, hlm_arena *scratch) {
    const int32_t *p = plan->mode == hlm_rf_rfinfo_mode_cholesky ? call->q : call->p;
    const int32_t count = call->a.ptr ? HLM_RF_INDEX_ARRAYS : HLM_RF_PTR;
    given_indices given[] = {[HLM_RF_P] = {p, call->n, false},
                             [HLM_RF_Q] = {call->q, call->n, false},
                             [HLM_RF_PTR] = {call->a.ptr, call->n + 1, false},
                             [HLM_RF_IND] = {call->a.ind, call->a.entries, false}};
    HLM_TRY(compare(plan, given, count));
    const bool has_new_pivots = given[HLM_RF_P].differs || given[HLM_RF_Q].differs;
    const bool has_new_pattern =
        call->a.ptr && (has_new_pivots || given[HLM_RF_PTR].differs || given[HLM_RF_IND].differs);
    if (has_new_pivots) HLM_TRY(take_pivots(plan, given, scratch));
    if (has_new_pattern) HLM_TRY(take_pattern(plan, call->a, scratch));
    for (int32_t i = 0; i < count; i++) plan->known[i].address = given[i].address;
    return has_new_pivots || has_new_pattern ? plan->queue->device->wait(plan->queue) : HLM_OK;
}

hlm_status hlm_rf_follow_indices(const hlm_rf_call *call, hlm_rf_plan *plan) {
    hlm_arena scratch = {0};
    const hlm_status status = follow(call, plan, &scratch);
    hlm_arena_release(&scratch);
    for (int32_t i = 0; i < HLM_RF_INDEX_ARRAYS && status != HLM_OK; i++)
        plan->known[i].address = NULL;
    return status;
}
