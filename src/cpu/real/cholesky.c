#include "cpu/cholesky.h"

HLM_ISA_TABLE(hlm_panel_kernels, KERNELS, HLM_R(hlm_panel_kernels));
HLM_ISA_TABLE(hlm_simplicial_kernels, SCALAR_KERNELS, HLM_R(hlm_scalar_kernels));
HLM_ISA_TABLE(hlm_simplicial_kernels, BLOCK_KERNELS, HLM_R(hlm_block_kernels));

static bool create_simplicial(const hlm_simplicial *plan, hlm_isa isa, hlm_arena *arena,
                              hlm_cpu_cholesky *cholesky) {
    const int64_t stride = hlm_block_stride(plan->size);
    *cholesky = (hlm_cpu_cholesky){
        .simplicial = plan,
        .simplicial_kernels = (plan->size == 1 ? SCALAR_KERNELS : BLOCK_KERNELS)[isa],
        .blocks = HLM_NEW(arena, hlm_real, (stride * plan->size * plan->start[plan->columns])),
        .solution = HLM_NEW(arena, hlm_real, (stride * plan->columns))};
    return !arena->failed;
}

static int32_t stride_of(const hlm_supernode *node, int32_t lanes) {
    const int32_t stride = HLM_ROUND_UP(node->width + node->below + 1, lanes);
    /* Columns a multiple of 512 bytes apart would crowd into a few sets of the cache. */
    return stride * sizeof(hlm_real) % 512 == 0 ? stride + lanes : stride;
}

bool hlm_cpu_cholesky_create(const hlm_analysis *analysis, hlm_isa isa, int32_t threads,
                             hlm_arena *arena, hlm_cpu_cholesky *cholesky) {
    if (analysis->simplicial.size > 0)
        return create_simplicial(&analysis->simplicial, isa, arena, cholesky);
    const hlm_panel_kernels *kernels = KERNELS[isa];
    const hlm_supernodes *supernodes = &analysis->supernodes;
    const int32_t lanes = kernels->lanes, rows = analysis->panels.max_rows + 2 * lanes;
    int64_t size = 0;
    for (const hlm_supernode *node = supernodes->nodes;
         node < supernodes->nodes + supernodes->count; node++)
        size += (int64_t)stride_of(node, lanes) * node->width + lanes;
    *cholesky =
        (hlm_cpu_cholesky){.supernodes = supernodes,
                           .schedule = &analysis->panels,
                           .kernels = kernels,
                           .panels = HLM_NEW(arena, hlm_panel, supernodes->count),
                           .solution = HLM_NEW(arena, hlm_real, supernodes->order + 1),
                           .threads = threads,
                           .scratch = HLM_NEW(arena, hlm_panel_scratch, threads),
                           .finished = HLM_NEW_ZEROED(arena, atomic_uint, supernodes->count)};
    for (int32_t t = 0; t < threads && !arena->failed; t++)
        cholesky->scratch[t] = (hlm_panel_scratch){.strips = HLM_NEW(arena, hlm_strip, rows),
                                                   .columns = HLM_NEW(arena, hlm_real *, rows),
                                                   .known = HLM_NEW(arena, hlm_real, rows)};
    hlm_real *numbers = HLM_NEW(arena, hlm_real, size);
    if (arena->failed) return false;

    for (int32_t s = 0; s < supernodes->count; s++) {
        const hlm_supernode *node = &supernodes->nodes[s];
        cholesky->panels[s] = (hlm_panel){numbers, stride_of(node, lanes), node->width};
        numbers += (int64_t)cholesky->panels[s].stride * node->width + lanes;
    }
    /* With this as its unknown, the row of the right-hand side is like any other. */
    cholesky->solution[supernodes->order] = -1;
    return true;
}

static void finish_panel(hlm_cpu_cholesky *cholesky, int32_t panel) {
    atomic_store_explicit(&cholesky->finished[panel], cholesky->pass, memory_order_release);
}

/* A failure does not stop the pass, so that every thread count reports the same, first, column. */
static void factor_task(void *context, int32_t index, int32_t thread) {
    hlm_cpu_cholesky *cholesky = context;
    hlm_panel_scratch *scratch = &cholesky->scratch[thread];
    const hlm_panel_task task = cholesky->schedule->tasks[index];
    for (int32_t s = task.first; s < task.end; s++) {
        const int32_t failed = cholesky->kernels->factor(cholesky, s, scratch);
        if (failed != HLM_NONE)
            scratch->failed_column =
                HLM_MIN(scratch->failed_column, cholesky->supernodes->nodes[s].column + failed);
        finish_panel(cholesky, s);
    }
}

int32_t hlm_cpu_cholesky_factor(hlm_cpu_cholesky *cholesky, hlm_pool *pool, const double *matrix,
                                const double *scale, double damping, const double *rhs) {
    cholesky->matrix = matrix;
    cholesky->scale = scale;
    cholesky->damping = damping;
    cholesky->rhs = rhs;
    if (cholesky->simplicial) {
        const int32_t failed = cholesky->simplicial_kernels->factor(cholesky);
        if (rhs) cholesky->simplicial_kernels->forward(cholesky);
        return failed;
    }
    cholesky->pass++;
    for (int32_t t = 0; t < cholesky->threads; t++) cholesky->scratch[t].failed_column = INT32_MAX;
    hlm_pool_run(pool, cholesky->schedule->task_count, factor_task, cholesky);
    int32_t failed = INT32_MAX;
    for (int32_t t = 0; t < cholesky->threads; t++)
        failed = HLM_MIN(failed, cholesky->scratch[t].failed_column);
    return failed == INT32_MAX ? HLM_NONE : cholesky->supernodes->origin[failed];
}

static void forward_task(void *context, int32_t index, int32_t thread) {
    hlm_cpu_cholesky *cholesky = context;
    const hlm_panel_task task = cholesky->schedule->tasks[index];
    for (int32_t s = task.first; s < task.end; s++) {
        cholesky->kernels->forward(cholesky, s, &cholesky->scratch[thread]);
        finish_panel(cholesky, s);
    }
}

void hlm_cpu_cholesky_forward(hlm_cpu_cholesky *cholesky, hlm_pool *pool, const double *rhs) {
    cholesky->rhs = rhs;
    cholesky->pass++;
    if (cholesky->simplicial)
        cholesky->simplicial_kernels->forward(cholesky);
    else
        hlm_pool_run(pool, cholesky->schedule->task_count, forward_task, cholesky);
}

static void substitute_task(void *context, int32_t index, int32_t thread) {
    hlm_cpu_cholesky *cholesky = context;
    const hlm_panels *schedule = cholesky->schedule;
    const hlm_panel_task task = schedule->tasks[schedule->task_count - 1 - index];
    for (int32_t s = task.end - 1; s >= task.first; s--) {
        cholesky->kernels->substitute(cholesky, s, &cholesky->scratch[thread]);
        finish_panel(cholesky, s);
    }
}

void hlm_cpu_cholesky_substitute(hlm_cpu_cholesky *cholesky, hlm_pool *pool, double *x) {
    cholesky->x = x;
    cholesky->pass++;
    if (cholesky->simplicial)
        cholesky->simplicial_kernels->substitute(cholesky);
    else
        hlm_pool_run(pool, cholesky->schedule->task_count, substitute_task, cholesky);
}
