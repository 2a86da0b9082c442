#include "cpu/qr.h"

#include "linear/rectangular.h"

HLM_ISA_TABLE(hlm_strip_kernels, KERNELS, HLM_R(hlm_strip_kernels));

hlm_qr_shape hlm_cpu_qr_shape(hlm_isa isa, int32_t threads) {
    return (hlm_qr_shape){HLM_FOR_PANELS, KERNELS[isa]->strip_width, KERNELS[isa]->spare_rows,
                          threads};
}

bool hlm_cpu_qr_create(const hlm_qr_plan *plan, const hlm_csr *a, hlm_isa isa, int32_t threads,
                       double singular_below, hlm_arena *arena, hlm_cpu_qr *qr) {
    *qr = (hlm_cpu_qr){.plan = plan,
                       .a = a,
                       .kernels = KERNELS[isa],
                       .workspace = HLM_NEW(arena, hlm_real, plan->workspace_size),
                       .taken = HLM_NEW_ZEROED(arena, int32_t, plan->column_count),
                       .progress = HLM_NEW(arena, hlm_qr_progress, plan->front_count),
                       .scratch = HLM_NEW(arena, hlm_qr_scratch, threads),
                       .dead_pivot = (hlm_real)hlm_dead_square(singular_below, sizeof(hlm_real)),
                       .dead_other = (hlm_real)hlm_dead_square(0, sizeof(hlm_real))};
    for (int32_t t = 0; t < threads && !arena->failed; t++)
        qr->scratch[t] = (hlm_qr_scratch){
            HLM_NEW(arena, hlm_real, (int64_t)plan->most_height * qr->kernels->strip_width),
            HLM_NEW(arena, hlm_real, plan->thread_work_size),
            HLM_NEW(arena, int32_t, plan->most_rows + 1)};
    return !arena->failed;
}

/* The substitutions read the padding, which no factorization writes. */
void hlm_cpu_qr_adopt(hlm_cpu_qr *qr, const hlm_cpu_cholesky *factor) {
    qr->panels = factor->panels;
    for (const hlm_panel *p = qr->panels; p < qr->panels + factor->supernodes->count; p++) {
        const int64_t size = (int64_t)p->stride * p->width + factor->kernels->lanes;
        memset(p->numbers, 0, (size_t)size * sizeof(hlm_real));
    }
}

static void factor_task(void *context, int32_t index, int32_t thread) {
    const hlm_cpu_qr *qr = context;
    const hlm_qr_plan *plan = qr->plan;
    const hlm_qr_task task = plan->tasks[index];
    for (const int32_t *f = plan->sequence + task.first; f < plan->sequence + task.end; f++) {
        const int32_t end = task.strip == HLM_NONE ? plan->fronts[*f].strip_count : task.strip + 1;
        for (int32_t s = HLM_MAX(task.strip, 0); s < end; s++)
            qr->kernels->reduce(qr, *f, s, &qr->scratch[thread]);
    }
}

void hlm_cpu_qr_factor(hlm_cpu_qr *qr, hlm_pool *pool, const double *rhs) {
    qr->rhs = rhs;
    memset(qr->progress, 0, (size_t)qr->plan->front_count * sizeof *qr->progress);
    hlm_pool_run(pool, qr->plan->task_count, factor_task, qr);
}
