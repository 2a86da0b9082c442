#include "lu/method.h"

#include "lu/pivoting.h"

typedef struct {
    hlm_queue *queue;
    const hlm_linear_system *system;
    hlm_linear_plan *plan;
    bool single;
    float *narrow_a, *narrow_x; /* in single precision */

    /* All that depends on the pivots is in a store of its own, to be released with them. */
    hlm_queue *store;
    int64_t device_bytes;
    hlm_pivots pivots;
    hlm_lu lu;
    void *t;
    bool has_pivots;
} method;

static void release(void *state) {
    method *m = state;
    if (m->store) m->store->device->close(m->store);
    m->queue->context->device_bytes -= m->device_bytes;
    m->store = NULL;
    m->device_bytes = m->plan->host_bytes = 0;
    m->has_pivots = false;
}

static hlm_status analyse(bool single, hlm_queue *queue, const hlm_linear_system *system,
                          void **state, hlm_linear_plan *plan) {
    method *m = *state = HLM_NEW(&queue->arena, method, 1);
    if (!m) return HLM_FAIL_MEMORY(queue->context->error);
    *m = (method){.queue = queue, .system = system, .plan = plan, .single = single};
    if (!single) return HLM_OK;
    hlm_request request = {0};
    HLM_REQUEST(&request, m->narrow_a, system->pattern.entries);
    HLM_REQUEST(&request, m->narrow_x, system->pattern.rows);
    return hlm_queue_allocate(queue, &request);
}

static hlm_status choose_pivots(method *m, hlm_arena *scratch) {
    const hlm_linear_system *system = m->system;
    const hlm_context *context = m->queue->context;
    const hlm_pivot_rules rules = {m->queue->device->is_host, system->pivoting == HLM_PIVOTS_STRICT,
                                   context->options->linear.ordering, system->given_order,
                                   system->singular_below};
    hlm_csr a = system->pattern;
    a.values = HLM_NEW(scratch, double, a.entries);
    if (!a.values) return HLM_FAIL_MEMORY(context->error);
    HLM_TRY(hlm_queue_fetch(m->queue, a.values, system->a.values, a.entries * sizeof *a.values));
    return hlm_choose_pivots(&a, rules, context, &m->store->arena, &m->pivots);
}

static hlm_status fill_store(method *m) {
    HLM_TRY(m->queue->device->open(m->queue->context, NULL, &m->store));
    hlm_arena scratch = {0};
    const hlm_status status = choose_pivots(m, &scratch);
    hlm_arena_release(&scratch);
    if (status != HLM_OK || m->pivots.singular_column != HLM_NONE) return status;
    hlm_request request = {0};
    hlm_request_array(&request, &m->t, m->pivots.pattern.t.entries,
                      m->single ? sizeof(float) : sizeof(double), NULL, false);
    HLM_TRY(hlm_queue_allocate(m->store, &request));
    HLM_TRY(hlm_lu_create(m->store, &m->pivots.pattern, 1, &m->lu));
    m->has_pivots = true;
    m->plan->ordering = m->pivots.ordering;
    m->plan->nonzeros = m->lu.entries;
    m->plan->flops = m->pivots.flops;
    m->plan->host_bytes = (int64_t)m->store->arena.taken;
    return HLM_OK;
}

static hlm_status pivot(method *m) {
    hlm_context *context = m->queue->context;
    release(m);
    const int64_t before = context->device_bytes;
    const bool lacks_pool = !context->pool; /* as a call on a GPU does */
    if (lacks_pool) context->pool = hlm_pool_create(context->threads);
    const hlm_status status = fill_store(m);
    if (lacks_pool) hlm_pool_destroy(context->pool), context->pool = NULL;
    m->device_bytes = context->device_bytes - before;
    m->plan->pivotings++;
    return status;
}

static void narrow(const method *m, const double *from, float *to, int64_t count) {
    m->queue->device->run(m->queue, HLM_VECTOR_narrow,
                          &(const hlm_operands){.x = from, .float_result = to}, count);
}

static hlm_status factor(void *state, const double *b) {
    (void)b;
    method *m = state;
    if (m->system->pivoting != HLM_PIVOTS_KEPT) HLM_TRY(pivot(m));
    if (!m->has_pivots) return HLM_OK;
    const hlm_csr *a = &m->system->a;
    if (m->single) narrow(m, a->values, m->narrow_a, a->entries);
    m->queue->device->lu[m->single]->factor(m->queue, &m->lu,
                                            m->single ? (void *)m->narrow_a : a->values, m->t);
    return HLM_OK;
}

static hlm_status solve(void *state, const double *b, double *x,
                        const hlm_iteration_limits *limits) {
    (void)limits;
    const method *m = state;
    const int32_t order = m->system->pattern.rows;
    const hlm_device *device = m->queue->device;
    if (!m->has_pivots) {
        device->run(m->queue, HLM_VECTOR_clear, &(const hlm_operands){.result = x}, order);
    } else if (m->single) {
        narrow(m, b, m->narrow_x, order);
        device->lu[1]->solve(m->queue, &m->lu, m->t,
                             (hlm_lu_vectors){m->narrow_x, m->narrow_x, 1, 0});
        device->run(m->queue, HLM_VECTOR_gather,
                    &(const hlm_operands){.floats = m->narrow_x, .result = x}, order);
    } else {
        device->lu[0]->solve(m->queue, &m->lu, m->t, (hlm_lu_vectors){b, x, 1, 0});
    }
    return HLM_OK;
}

static hlm_status report(void *state, hlm_findings *findings) {
    const method *m = state;
    findings->failed_column = m->pivots.singular_column;
    if (!m->has_pivots) return HLM_OK;
    int32_t row = HLM_NONE;
    double growth = 0;
    HLM_TRY(hlm_lu_report(m->queue, &m->lu, &row, &growth));
    if (row != HLM_NONE) findings->failed_column = m->pivots.pattern.column_of[row];
    return HLM_OK;
}

static hlm_status analyse_double(hlm_queue *queue, const hlm_linear_system *system, void **state,
                                 hlm_linear_plan *plan) {
    return analyse(false, queue, system, state, plan);
}

static hlm_status analyse_single(hlm_queue *queue, const hlm_linear_system *system, void **state,
                                 hlm_linear_plan *plan) {
    return analyse(true, queue, system, state, plan);
}

const hlm_linear_method hlm_lu_method_f64 = {analyse_double, factor, NULL, solve, report, release};
const hlm_linear_method hlm_lu_method_f32 = {analyse_single, factor, NULL, solve, report, release};
