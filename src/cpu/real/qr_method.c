/* The multifrontal QR as a linear method. */
#include "cpu/qr.h"
#include "cpu/queue.h"
#include "linear/rectangular.h"

HLM_ISA_TABLE(hlm_strip_kernels, KERNELS, HLM_R(hlm_strip_kernels));

typedef struct {
    hlm_rectangular matrix;
    hlm_cpu_qr qr;
    const hlm_strip_kernels *kernels;
    hlm_qr_scratch *scratch;
} method;

/* False if memory ran out. */
static bool allocate(method *m, hlm_queue *queue) {
    const hlm_qr_plan *plan = &m->matrix.plan;
    const int32_t threads = queue->context->threads;
    hlm_arena *arena = &queue->arena;
    hlm_cpu_qr *qr = &m->qr;
    qr->workspace = HLM_NEW(arena, hlm_real, plan->workspace_size);
    qr->taken = HLM_NEW_ZEROED(arena, int32_t, plan->column_count);
    qr->progress = HLM_NEW(arena, hlm_qr_progress, plan->front_count);
    m->scratch = HLM_NEW(arena, hlm_qr_scratch, threads);
    for (int32_t t = 0; t < threads && !arena->failed; t++)
        m->scratch[t] = (hlm_qr_scratch){
            HLM_NEW(arena, hlm_real, (int64_t)plan->most_height * m->kernels->strip_width),
            HLM_NEW(arena, hlm_real, plan->thread_work_size),
            HLM_NEW(arena, int32_t, plan->most_rows + 1)};
    hlm_cpu_cholesky factor;
    if (!hlm_cpu_cholesky_create(&m->matrix.analysis, hlm_queue_isa(queue), threads, arena,
                                 &factor))
        return false;
    /* The substitutions read the padding, which no factorization writes. */
    for (const hlm_panel *p = factor.panels; p < factor.panels + factor.supernodes->count; p++) {
        const int64_t size = (int64_t)p->stride * p->width + factor.kernels->lanes;
        memset(p->numbers, 0, (size_t)size * sizeof(hlm_real));
    }
    qr->factor = factor;
    return true;
}

static hlm_status analyse(hlm_queue *queue, const hlm_linear_system *system, void **state,
                          hlm_linear_plan *plan) {
    method *m = *state = HLM_NEW_ZEROED(&queue->arena, method, 1);
    if (!m) return HLM_FAIL_MEMORY(queue->context->error);
    m->kernels = KERNELS[hlm_queue_isa(queue)];
    const hlm_qr_shape shape = {HLM_FOR_PANELS, m->kernels->strip_width, m->kernels->spare_rows,
                                queue->context->threads};
    HLM_TRY(hlm_rectangular_analyse(queue, system, shape, sizeof(hlm_real), &m->matrix, plan));
    m->qr = (hlm_cpu_qr){.plan = &m->matrix.plan,
                         .a = &system->a,
                         .dead_pivot =
                             (hlm_real)hlm_dead_square(system->singular_below, sizeof(hlm_real)),
                         .dead_other = (hlm_real)hlm_dead_square(0, sizeof(hlm_real))};
    return allocate(m, queue) ? HLM_OK : HLM_FAIL_MEMORY(queue->context->error);
}

static hlm_pool *pool_of(const method *m) {
    return m->matrix.queue->context->pool;
}

static void factor_task(void *context, int32_t index, int32_t thread) {
    const method *m = context;
    const hlm_qr_plan *plan = &m->matrix.plan;
    const hlm_qr_task task = plan->tasks[index];
    for (const int32_t *f = plan->sequence + task.first; f < plan->sequence + task.end; f++) {
        const int32_t end = task.strip == HLM_NONE ? plan->fronts[*f].strip_count : task.strip + 1;
        for (int32_t s = HLM_MAX(task.strip, 0); s < end; s++)
            m->kernels->reduce(&m->qr, *f, s, &m->scratch[thread]);
    }
}

static hlm_status factor(void *state, const double *b) {
    method *m = state;
    m->qr.rhs = b;
    memset(m->qr.progress, 0, (size_t)m->matrix.plan.front_count * sizeof *m->qr.progress);
    hlm_pool_run(pool_of(m), m->matrix.plan.task_count, factor_task, m);
    return HLM_OK;
}

static hlm_status finish(void *state, double *x) {
    method *m = state;
    hlm_cpu_cholesky_substitute(&m->qr.factor, pool_of(m), x);
    return HLM_OK;
}

static hlm_status solve(void *state, const double *b, double *x,
                        const hlm_iteration_limits *limits) {
    (void)limits;
    method *m = state;
    hlm_cpu_cholesky_forward(&m->qr.factor, pool_of(m), b);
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
