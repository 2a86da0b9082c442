/* The multifrontal QR as a linear method. */
#include "cpu/qr.h"
#include "cpu/queue.h"
#include "linear/rectangular.h"

typedef struct {
    hlm_rectangular matrix;
    hlm_cpu_qr qr;
    hlm_cpu_cholesky factor;
} method;

static hlm_status analyse(hlm_queue *queue, const hlm_linear_system *system, void **state,
                          hlm_linear_plan *plan) {
    hlm_arena *arena = &queue->arena;
    const hlm_isa isa = hlm_queue_isa(queue);
    const int32_t threads = queue->context->threads;
    method *m = *state = HLM_NEW_ZEROED(arena, method, 1);
    if (!m) return HLM_FAIL_MEMORY(queue->context->error);
    HLM_TRY(hlm_rectangular_analyse(queue, system, hlm_cpu_qr_shape(isa, threads), sizeof(hlm_real),
                                    &m->matrix, plan));
    if (!hlm_cpu_qr_create(&m->matrix.plan, &system->a, isa, threads, system->singular_below, arena,
                           &m->qr) ||
        !hlm_cpu_cholesky_create(&m->matrix.analysis, isa, threads, arena, &m->factor))
        return HLM_FAIL_MEMORY(queue->context->error);
    hlm_cpu_qr_adopt(&m->qr, &m->factor);
    return HLM_OK;
}

static hlm_pool *pool_of(const method *m) {
    return m->matrix.queue->context->pool;
}

static hlm_status factor(void *state, const double *b) {
    method *m = state;
    hlm_cpu_qr_factor(&m->qr, pool_of(m), b);
    return HLM_OK;
}

static hlm_status finish(void *state, double *x) {
    method *m = state;
    hlm_cpu_cholesky_substitute(&m->factor, pool_of(m), x);
    return HLM_OK;
}

static hlm_status solve(void *state, const double *b, double *x,
                        const hlm_iteration_limits *limits) {
    (void)limits;
    method *m = state;
    hlm_cpu_cholesky_forward(&m->factor, pool_of(m), b);
    return finish(state, x);
}

static hlm_status report(void *state, hlm_findings *findings) {
    const method *m = state;
    const hlm_qr_plan *plan = &m->matrix.plan;
    const int32_t *origin = m->matrix.analysis.supernodes.origin;
    findings->rank = 0;
    findings->failed_column = HLM_NONE;
    for (const hlm_qr_front *front = plan->fronts; front < plan->fronts + plan->front_count;
         origin += front++->width) {
        const int32_t *taken = m->qr.taken + front->first_column;
        findings->rank += taken[front->width];
        if (taken[front->width] == front->width || findings->failed_column != HLM_NONE) continue;
        int32_t dead = 0;
        while (taken[dead + 1] > dead) dead++;
        findings->failed_column = origin[dead];
    }
    return HLM_OK;
}

const hlm_linear_method HLM_R(hlm_cpu_qr_method) = {analyse, factor, finish, solve, report, NULL};
