/* The block-sparse product. A row of blocks has one owner, which goes through it in strips of a few
 * rows, whose sums stay in registers. */
#include "base/lane.h"
#include "cpu/isa.h"
#include "cpu/queue.h"

enum { STRIP = 4, TASKS_PER_THREAD = 8 };
enum { ROWS_AHEAD = 4, MOST_PREFETCHED_BYTES = 16384, LINE_BYTES = 64 };

typedef struct {
    hlm_block_rows a;
    hlm_bsr_operands product;
    int32_t tasks;
} job;

/* Rows `top` to top + count - 1 of a row of blocks. */
HLM_INLINE void multiply_strip(int32_t count, const job *j, int32_t row, int32_t top) {
    const hlm_block_rows *a = &j->a;
    const int64_t size = (int64_t)a->height * a->width, row_step = a->row_step;
    const hlm_real *values = j->product.values, *x = j->product.x;
    hlm_real sums[STRIP] = {0};
    for (int32_t b = a->blocks.start[row]; b < a->blocks.start[row + 1]; b++) {
        const hlm_real *block = values + (a->source ? a->source[b] : b) * size + top * row_step;
        const hlm_real *part_of_x = x + (int64_t)a->blocks.column[b] * a->width;
        for (int64_t c = 0; c < a->width; c++) {
            HLM_UNROLL
            for (int32_t r = 0; r < count; r++)
                sums[r] += block[r * row_step + c * a->column_step] * part_of_x[c];
        }
    }
    const hlm_real alpha = (hlm_real)j->product.alpha, beta = (hlm_real)j->product.beta;
    hlm_real *y = (hlm_real *)j->product.y + (int64_t)row * a->height + top;
    HLM_UNROLL
    for (int32_t r = 0; r < count; r++) y[r] = alpha * sums[r] + (beta == 0 ? 0 : beta * y[r]);
}

/* A transpose's blocks lie scattered, where the processor cannot foresee them. */
HLM_INLINE void prefetch_row(const job *j, int32_t row) {
    const hlm_block_rows *a = &j->a;
    const int64_t bytes = (int64_t)a->height * a->width * (int64_t)sizeof(hlm_real);
    const int32_t first = a->blocks.start[row], end = a->blocks.start[row + 1];
    if (bytes < LINE_BYTES / 2 || (end - first) * bytes > MOST_PREFETCHED_BYTES) return;
    for (int32_t b = first; b < end; b++)
        for (int64_t byte = 0; byte < bytes; byte += LINE_BYTES)
            __builtin_prefetch((const char *)j->product.values + a->source[b] * bytes + byte);
}

/* Tasks get equal shares of the blocks and rows together. */
static int32_t first_row_of(const job *j, int32_t task) {
    const hlm_csr *blocks = &j->a.blocks;
    const int64_t before = ((int64_t)blocks->entries + blocks->rows) * task / j->tasks;
    int32_t low = 0, high = blocks->rows;
    while (low < high) {
        const int32_t middle = low + (high - low) / 2;
        if ((int64_t)blocks->start[middle] + middle < before)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static void run_task(void *context, int32_t task, int32_t thread) {
    (void)thread;
    const job own = *(const job *)context;
    const int32_t end = first_row_of(&own, task + 1);
    for (int32_t row = first_row_of(&own, task); row < end; row++) {
        if (own.a.source && row + ROWS_AHEAD < end) prefetch_row(&own, row + ROWS_AHEAD);
        for (int32_t top = 0; top < own.a.height; top += STRIP)
            HLM_WITH_CONSTANT_TO_4(own.a.height - top, multiply_strip, &own, row, top);
    }
}

static hlm_status prepare(hlm_queue *queue, const hlm_block_rows *a, const int32_t *start,
                          void **state) {
    (void)start;
    hlm_block_rows *kept = *state = HLM_NEW(&queue->arena, hlm_block_rows, 1);
    if (!kept) return HLM_FAIL_MEMORY(queue->context->error);
    *kept = *a;
    return HLM_OK;
}

static hlm_status multiply(hlm_queue *queue, const void *state, const hlm_bsr_operands *product) {
    hlm_pool *pool = queue->context->pool;
    job j = {*(const hlm_block_rows *)state, *product,
             pool ? TASKS_PER_THREAD * hlm_pool_size(pool) : 1};
    hlm_pool_run(pool, j.tasks, run_task, &j);
    return HLM_OK;
}

const hlm_bsr_method HLM_R(hlm_cpu_bsr_method) = {prepare, multiply};
