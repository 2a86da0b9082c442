#include "linear/dense.h"

#include "plan/pattern.h"

typedef struct {
    hlm_queue *queue;
    bool single;
    hlm_dense data;
} method;

static void run(const method *m, hlm_dense_program program, int32_t tasks) {
    m->queue->device->run_dense[m->single](m->queue, program, &m->data, tasks);
}

/* By their last columns, so that a row meets only as much of R as it must. */
static int32_t *sequence_rows(const hlm_csr *a, hlm_arena *arena) {
    int32_t *key = HLM_NEW(arena, int32_t, a->rows);
    if (!key) return NULL;
    for (int32_t row = 0; row < a->rows; row++) {
        const int32_t end = a->start[row + 1];
        key[row] = end > a->start[row] ? a->column[end - 1] + 1 : 0;
    }
    return hlm_sort_by_key(key, a->rows, a->columns + 1, arena);
}

static hlm_status analyse(hlm_queue *queue, const hlm_linear_system *system, bool single,
                          void **state, hlm_linear_plan *plan) {
    enum { GPU_TEAMS = 1024, VECTOR_ROOM = 16 };
    const bool rotates = system->solver == HLM_SOLVER_DENSE_GIVENS;
    const int64_t n = system->a.columns, rows = system->a.rows;
    const size_t size = single ? sizeof(float) : sizeof(double);
    HLM_TRY(hlm_queue_afford(queue, (double)n * (double)n * (double)size));
    method *m = *state = HLM_NEW(&queue->arena, method, 1);
    const int32_t *sequence = rotates ? sequence_rows(&system->pattern, &queue->arena) : NULL;
    if (queue->arena.failed) return HLM_FAIL_MEMORY(queue->context->error);
    *m = (method){queue, single, {.a = system->a, .singular_below = system->singular_below}};
    hlm_dense *d = &m->data;
    /* An odd number of lines, so that columns do not crowd into a few sets of the cache. */
    d->stride = (HLM_CEIL_DIV(n + VECTOR_ROOM, VECTOR_ROOM) | 1) * VECTOR_ROOM;
    d->teams = queue->device->is_host ? queue->context->threads : (int32_t)HLM_MIN(rows, GPU_TEAMS);

    hlm_request request = {0};
    void **vectors[] = {&d->reciprocals, &d->reduced, &d->half, &d->inverse, &d->beside};
    for (int32_t v = 0; v < (rotates ? 3 : 5); v++)
        hlm_request_array(&request, vectors[v], n, size, NULL, false);
    hlm_request_array(&request, &d->matrix, n * d->stride, size, NULL, false);
    hlm_request_array(&request, &d->spare, (rotates ? d->teams : HLM_LDLT_PANEL) * d->stride, size,
                      NULL, true);
    HLM_REQUEST(&request, d->origin, n);
    HLM_REQUEST_ZEROED(&request, d->state, 1);
    if (rotates) {
        HLM_REQUEST_COPY(&request, d->sequence, rows, sequence);
        HLM_REQUEST(&request, d->ends, n);
        HLM_REQUEST(&request, d->progress, rows * HLM_PROGRESS_SPACING);
    }
    plan->ordering = rotates ? "natural" : "pivoted";
    plan->nonzeros = HLM_TRIANGLE(n);
    plan->flops = (double)n * (double)n * (rotates ? 3 * (double)rows : (double)n / 3);
    return hlm_queue_allocate(queue, &request);
}

static hlm_status analyse_double(hlm_queue *queue, const hlm_linear_system *system, void **state,
                                 hlm_linear_plan *plan) {
    return analyse(queue, system, false, state, plan);
}

static hlm_status analyse_single(hlm_queue *queue, const hlm_linear_system *system, void **state,
                                 hlm_linear_plan *plan) {
    return analyse(queue, system, true, state, plan);
}

/* Only the device knows how far the panels have come, so this goes by the least. */
static hlm_status factor_ldlt(void *state, const double *b) {
    (void)b;
    const method *m = state;
    const int32_t n = m->data.a.columns, least_panel = HLM_LDLT_PANEL - 1;
    run(m, HLM_DENSE_load_column, n);
    for (int32_t left = n; left > 0; left -= least_panel) {
        run(m, HLM_DENSE_factor_panel, 1);
        run(m, HLM_DENSE_update_strip,
            HLM_CEIL_DIV(HLM_MAX(left - least_panel, 0), HLM_LDLT_STRIP));
    }
    run(m, HLM_DENSE_mirror_column, n);
    return HLM_OK;
}

static hlm_status factor_givens(void *state, const double *b) {
    method *m = state;
    const hlm_csr *a = &m->data.a;
    m->data.b = b;
    run(m, HLM_DENSE_clear_row, HLM_MAX(a->rows, a->columns));
    run(m, HLM_DENSE_rotate_row, a->rows);
    run(m, HLM_DENSE_deflate, 1);
    run(m, HLM_DENSE_mirror_column, a->columns);
    return HLM_OK;
}

static hlm_status finish(void *state, double *x) {
    method *m = state;
    m->data.x = x;
    run(m, HLM_DENSE_substitute_back, 1);
    return HLM_OK;
}

static hlm_status solve(void *state, const double *b, double *x,
                        const hlm_iteration_limits *limits) {
    (void)limits;
    method *m = state;
    m->data.b = b;
    run(m, HLM_DENSE_substitute_forward, 1);
    return finish(state, x);
}

static hlm_status report(void *state, hlm_findings *findings) {
    const method *m = state;
    hlm_dense_state found;
    HLM_TRY(hlm_queue_fetch(m->queue, &found, m->data.state, sizeof found));
    if (m->data.a.columns > 0) findings->failed_column = found.failed_column;
    findings->rank = found.rank;
    return HLM_OK;
}

const hlm_linear_method hlm_ldlt_method_f64 = {analyse_double, factor_ldlt, NULL,
                                               solve,          report,      NULL};
const hlm_linear_method hlm_ldlt_method_f32 = {analyse_single, factor_ldlt, NULL,
                                               solve,          report,      NULL};
const hlm_linear_method hlm_givens_method_f64 = {analyse_double, factor_givens, finish,
                                                 solve,          report,        NULL};
const hlm_linear_method hlm_givens_method_f32 = {analyse_single, factor_givens, finish,
                                                 solve,          report,        NULL};
