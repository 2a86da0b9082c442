/* Kernels run on the pool, in chunks whose size does not depend on the threads. */
#include "cpu/queue.h"

#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/memory.h"
#include "cpu/isa.h"
#include "math/vectors.h"

static hlm_status open_queue(hlm_context *context, struct hlm_work *work, hlm_queue **opened) {
    (void)work;
    hlm_cpu_queue *queue = calloc(1, sizeof *queue);
    *opened = (hlm_queue *)queue;
    if (!queue) return HLM_FAIL_MEMORY(context->error);
    *queue = (hlm_cpu_queue){.base = {.device = &hlm_cpu_device, .context = context},
                             .stage = HLM_STAGE_OTHER};
    return hlm_choose_isa(context->options->instructions, &queue->isa, context->error);
}

static void close_queue(hlm_queue *queue) {
    hlm_arena_release(&queue->arena);
    free(queue);
}

static void do_nothing(hlm_queue *queue) {
    (void)queue;
}

static void use_stream(hlm_queue *queue, void *stream) {
    (void)queue, (void)stream;
}

static int64_t free_bytes(hlm_queue *queue) {
    (void)queue;
    return hlm_available_memory();
}

static hlm_status allocate(hlm_queue *queue, const hlm_array *arrays, int32_t count) {
    return hlm_arena_take_arrays(&queue->arena, arrays, count)
               ? HLM_OK
               : HLM_FAIL_MEMORY(queue->context->error);
}

static void copy(hlm_queue *queue, void *to, const void *from, size_t bytes) {
    (void)queue;
    if (to != from && bytes > 0) memcpy(to, from, bytes);
}

/* The copy tells the compiler that stores leave the operands alone. */
#define RANGE(name, statement)                                                                     \
    static hlm_totals name##_range(const hlm_operands *operands, int64_t first, int64_t end) {     \
        const hlm_operands own = *operands, *o = &own;                                             \
        hlm_totals totals = {0};                                                                   \
        for (int64_t item = first; item < end; item++) {                                           \
            statement;                                                                             \
        }                                                                                          \
        return totals;                                                                             \
    }
#define EACH(name) RANGE(name, hlm_##name##_item(o, item, &totals))
#define ROW(name)                                                                                  \
    RANGE(name, double sums[3] = {0};                                                              \
          hlm_##name##_share(o, (hlm_team){(int32_t)item, 0, 1}, sums);                            \
          hlm_##name##_finish(o, (int32_t)item, sums, &totals))
HLM_VECTOR_KERNELS(EACH, ROW)

/* Every factorization begins with this case, so it gets a loop without the tests for the others. */
static hlm_totals gather_doubles(const hlm_operands *o, int64_t first, int64_t end) {
    if (o->floats || o->map_start) return gather_range(o, first, end);
    const int32_t *map = o->map;
    const double *restrict from = o->x;
    double *restrict to = o->result;
    uint64_t faults = 0;
    if (!map) memcpy(to + first, from + first, (size_t)(end - first) * sizeof *to);
    for (int64_t i = first; map && i < end; i++) to[i] = map[i] == HLM_NONE ? 0 : from[map[i]];
    for (int64_t i = first; o->totals && i < end; i++) {
        const double zero = to[i] - to[i];
        uint64_t bits;
        memcpy(&bits, &zero, sizeof bits);
        faults |= bits;
    }
    return faults ? gather_range(o, first, end) : (hlm_totals){0};
}

#define EACH_ROW(name) {name##_range, 32768},
#define ROW_ROW(name) {name##_range, 2048},
static const struct {
    hlm_totals (*range)(const hlm_operands *operands, int64_t first, int64_t end);
    int64_t least_chunk;
} KERNELS[] = {HLM_VECTOR_KERNELS(EACH_ROW, ROW_ROW)};

typedef struct {
    hlm_vector_kernel kernel;
    const hlm_operands *operands;
    int64_t items, chunk;
    hlm_totals *partial;
} job;

static void run_chunk(void *context, int32_t index, int32_t thread) {
    (void)thread;
    const job *j = context;
    j->partial[index] =
        (j->kernel == HLM_VECTOR_gather ? gather_doubles : KERNELS[j->kernel].range)(
            j->operands, index * j->chunk, HLM_MIN((index + 1) * j->chunk, j->items));
}

static void run(hlm_queue *queue, hlm_vector_kernel kernel, const hlm_operands *operands,
                int64_t items) {
    hlm_totals partial[256], totals = {0};
    const int64_t chunk =
        HLM_MAX(KERNELS[kernel].least_chunk, HLM_CEIL_DIV(items, HLM_COUNT_OF(partial)));
    const int32_t chunks = (int32_t)HLM_CEIL_DIV(items, chunk);
    job j = {kernel, operands, items, chunk, partial};
    hlm_pool_run(queue->context->pool, chunks, run_chunk, &j);
    for (int32_t c = 0; c < chunks; c++) hlm_add_totals(&totals, partial[c]);
    if (operands->totals) *operands->totals = totals;
}

HLM_ISA_TABLE(hlm_dense_tasks, DOUBLE_TASKS, hlm_dense_tasks_f64);
HLM_ISA_TABLE(hlm_dense_tasks, SINGLE_TASKS, hlm_dense_tasks_f32);

static void run_double(hlm_queue *queue, hlm_dense_program program, const hlm_dense *dense,
                       int32_t tasks) {
    hlm_pool_run(queue->context->pool, tasks, DOUBLE_TASKS[hlm_queue_isa(queue)]->at[program],
                 (void *)dense);
}

static void run_single(hlm_queue *queue, hlm_dense_program program, const hlm_dense *dense,
                       int32_t tasks) {
    hlm_pool_run(queue->context->pool, tasks, SINGLE_TASKS[hlm_queue_isa(queue)]->at[program],
                 (void *)dense);
}

static void enter(hlm_queue *base, hlm_stage stage) {
    hlm_cpu_queue *queue = (hlm_cpu_queue *)base;
    const double seconds = hlm_lap(&queue->mark);
    if (queue->stage != HLM_STAGE_OTHER) base->context->stage_seconds[queue->stage] += seconds;
    queue->stage = stage;
}

static hlm_status wait_for_queue(hlm_queue *queue) {
    (void)queue;
    return HLM_OK;
}

const hlm_device hlm_cpu_device = {.is_host = true,
                                   .open = open_queue,
                                   .close = close_queue,
                                   .begin = do_nothing,
                                   .end = do_nothing,
                                   .use_stream = use_stream,
                                   .free_bytes = free_bytes,
                                   .allocate = allocate,
                                   .copy = copy,
                                   .run = run,
                                   .run_dense = {run_double, run_single},
                                   .enter = enter,
                                   .wait = wait_for_queue,
                                   .methods = hlm_cpu_methods,
                                   .lu = {&hlm_cpu_lu_f64, &hlm_cpu_lu_f32},
                                   .bsr = {&hlm_cpu_bsr_method_f64, &hlm_cpu_bsr_method_f32}};
