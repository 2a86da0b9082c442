/* Runs the Schur solvers' kernels on the pool, in chunks whose size does not depend on the threads.
 */
#include "base/clock.h"
#include "base/memory.h"
#include "cpu/work.h"

static hlm_status allocate(hlm_work *work, const hlm_array *arrays, int32_t count) {
    double mark = hlm_now();
    if (!hlm_arena_take_arrays(&work->arena, arrays, count))
        return HLM_FAIL_MEMORY(work->context->error);
    work->context->stage_seconds[HLM_STAGE_ALLOCATION] += hlm_lap(&mark);
    return HLM_OK;
}

static hlm_resident resident(hlm_work *work) {
    return (hlm_resident){work->system, work->state, work->trial, work->context->problem->losses};
}

static void upload(hlm_work *work, void *to, const void *from, size_t bytes) {
    (void)work;
    if (to != from) memcpy(to, from, bytes);
}

static hlm_status download(hlm_work *work, void *to, const void *from, size_t bytes) {
    upload(work, to, from, bytes);
    return HLM_OK;
}

static void enter(hlm_work *work, hlm_stage stage) {
    const double seconds = hlm_lap(&work->mark);
    if (work->stage != HLM_STAGE_OTHER) work->context->stage_seconds[work->stage] += seconds;
    work->stage = stage;
}

#define DOES_NOT_TOTAL(...) false,
#define DOES_TOTAL(name) true,
static const bool TOTALS[] = {HLM_SCHUR_KERNELS(DOES_NOT_TOTAL, DOES_NOT_TOTAL, DOES_TOTAL,
                                                DOES_NOT_TOTAL) HLM_SWEEP_KERNELS(DOES_NOT_TOTAL)};

typedef struct {
    hlm_schur_range kernel;
    const hlm_schur_data *data;
    int64_t items, chunk;
    bool totals;
} job;

static void run_chunk(void *context, int32_t index, int32_t thread) {
    (void)thread;
    const job *j = context;
    double sums[HLM_SUM_COUNT] = {0};
    j->kernel(j->data, index * j->chunk, HLM_MIN((index + 1) * j->chunk, j->items), sums);
    if (j->totals)
        memcpy(j->data->partial_sums + (int64_t)index * HLM_SUM_COUNT, sums, sizeof sums);
}

static int64_t chunk_size(hlm_schur_kernel kernel) {
    switch (kernel) {
    case HLM_KERNEL_sweep_stripe: return 1;
    case HLM_KERNEL_sum_columns:
    case HLM_KERNEL_multiply_segment: return 8;
    case HLM_KERNEL_factor_group:
    case HLM_KERNEL_fold_stripes:
    case HLM_KERNEL_long_entry: return 64;
    default: return 8 * HLM_ITEMS_PER_PARTIAL_SUM;
    }
}

static void run(hlm_work *work, hlm_schur_kernel kernel, const hlm_schur_data *data,
                int64_t items) {
    job j = {work->kernels.schur[work->context->options->precision][kernel], data, items,
             chunk_size(kernel), TOTALS[kernel]};
    const int32_t chunks = (int32_t)HLM_CEIL_DIV(items, j.chunk);
    hlm_pool_run(work->context->pool, chunks, run_chunk, &j);
    for (int32_t s = 0; j.totals && s < HLM_SUM_COUNT; s++) {
        double *total = &data->totals[data->total * HLM_SUM_COUNT + s];
        *total = 0;
        for (int64_t chunk = 0; chunk < chunks; chunk++)
            *total += data->partial_sums[chunk * HLM_SUM_COUNT + s];
    }
}

enum { FACTORS_PER_TASK = 16 * HLM_PACK };

typedef struct {
    const hlm_work *work;
    int32_t batch;
    hlm_factor_run run;
    const hlm_schur_data *data;
} evaluation;

/* A pack's Jacobians are taken up at once, while they are in the cache. */
static void evaluate_chunk(void *context, int32_t index, int32_t thread) {
    const evaluation *e = context;
    const hlm_cpu_kernels *kernels = &e->work->kernels;
    const hlm_formula_work *own = &e->work->formulas[e->batch][thread];
    const int32_t end = HLM_MIN((index + 1) * FACTORS_PER_TASK, e->run.count);
    hlm_schur_data part = e->data ? *e->data : (hlm_schur_data){0};
    for (int32_t first = index * FACTORS_PER_TASK; first < end; first += HLM_PACK) {
        const int32_t n = own->interpreter.program->residual_size;
        part.results =
            e->data ? *own->interpreter.results : e->run.results + hlm_first_result(first, n);
        kernels->formulas->evaluate(own, e->run, first, e->data != NULL, part.results);
        if (!e->data) continue;
        part.first_item = e->data->first_item + first;
        kernels->schur[e->work->context->options->precision][HLM_KERNEL_linearize_results](
            &part, 0, HLM_MIN(HLM_PACK, end - first), (double[HLM_SUM_COUNT]){0});
    }
}

static void evaluate(hlm_work *work, int32_t batch, hlm_factor_run factors,
                     const hlm_schur_data *data) {
    hlm_pool_run(work->context->pool, HLM_CEIL_DIV(factors.count, FACTORS_PER_TASK), evaluate_chunk,
                 &(evaluation){work, batch, factors, data});
}

static hlm_status sum_over_ranks(hlm_work *work, double *numbers, int64_t count) {
    return hlm_combine(work->context->company, HLM_RANKS_SUM, numbers, count, work->context->error);
}

const hlm_executor hlm_cpu_executor = {allocate,      resident, upload,   download,
                                       enter,         run,      evaluate, hlm_cpu_solve_system,
                                       sum_over_ranks};
