/* The supernodal Cholesky as a linear method. */
#include "cpu/cholesky.h"
#include "cpu/queue.h"
#include "linear/symmetric.h"

typedef struct {
    hlm_symmetric matrix;
    hlm_cpu_cholesky cholesky;
    int32_t failed_column;
} method;

static hlm_status analyse(hlm_queue *queue, const hlm_linear_system *system, void **state,
                          hlm_linear_plan *plan) {
    method *m = *state = HLM_NEW_ZEROED(&queue->arena, method, 1);
    if (!m) return HLM_FAIL_MEMORY(queue->context->error);
    hlm_request request = {0};
    HLM_TRY(hlm_symmetric_analyse(queue, system, HLM_FOR_PANELS, sizeof(hlm_real), &request,
                                  &m->matrix, plan));
    if (!hlm_cpu_cholesky_create(&m->matrix.analysis, hlm_queue_isa(queue), queue->context->threads,
                                 &queue->arena, &m->cholesky))
        return HLM_FAIL_MEMORY(queue->context->error);
    m->cholesky.singular_below = system->singular_below;
    return hlm_queue_allocate(queue, &request);
}

static hlm_pool *pool_of(const method *m) {
    return m->matrix.queue->context->pool;
}

static hlm_status factor(void *state, const double *b) {
    method *m = state;
    hlm_symmetric_load(&m->matrix);
    m->failed_column =
        hlm_cpu_cholesky_factor(&m->cholesky, pool_of(m), m->matrix.values, NULL, 0, b);
    return HLM_OK;
}

static hlm_status finish(void *state, double *x) {
    method *m = state;
    hlm_cpu_cholesky_substitute(&m->cholesky, pool_of(m), x);
    return HLM_OK;
}

static hlm_status solve(void *state, const double *b, double *x,
                        const hlm_iteration_limits *limits) {
    (void)limits;
    method *m = state;
    hlm_cpu_cholesky_forward(&m->cholesky, pool_of(m), b);
    return finish(state, x);
}

static hlm_status report(void *state, hlm_findings *findings) {
    findings->failed_column = ((const method *)state)->failed_column;
    return HLM_OK;
}

const hlm_linear_method HLM_R(hlm_cpu_cholesky_method) = {analyse, factor, finish,
                                                          solve,   report, NULL};
