#include "linear/symmetric.h"

#include "linear/csr.h"

typedef struct {
    const hlm_linear_system *system;
    hlm_pattern pattern;
    int32_t *block_of; /* per column of A */
    int32_t *place;    /* per block row: its latest block */
    int64_t blocks, values;
} blocker;

/* A is symmetric, so a block column is read off the rows with the same numbers. Without `source`
 * this only counts. */
static void add_block_column(blocker *b, int32_t column, int32_t *source) {
    const hlm_csr *a = &b->system->pattern;
    hlm_pattern *pattern = &b->pattern;
    const int32_t first = pattern->offset[column], width = hlm_pattern_width(pattern, column);
    pattern->start[column] = (int32_t)b->blocks;
    for (int32_t c = first; c < first + width; c++)
        for (int32_t e = a->start[c]; e < a->start[c + 1]; e++) {
            if (a->column[e] < c) continue;
            const int32_t row = b->block_of[a->column[e]], height = hlm_pattern_width(pattern, row);
            if (b->place[row] < pattern->start[column]) {
                if (source) {
                    pattern->row[b->blocks] = row;
                    pattern->value[b->blocks] = (int32_t)b->values;
                }
                b->place[row] = (int32_t)b->blocks++;
                b->values += (int64_t)height * width;
            }
            if (source)
                source[pattern->value[b->place[row]] + (c - first) * height + a->column[e] -
                       pattern->offset[row]] = e;
        }
}

static void add_block_columns(blocker *b, int32_t *source) {
    b->blocks = b->values = 0;
    for (int32_t c = 0; c < b->pattern.columns; c++) b->place[c] = HLM_NONE;
    for (int32_t c = 0; c < b->pattern.columns; c++) add_block_column(b, c, source);
    b->pattern.start[b->pattern.columns] = (int32_t)b->blocks;
}

static hlm_status analyse(hlm_symmetric *symmetric, hlm_factor_style style, hlm_arena *scratch,
                          hlm_request *request) {
    const hlm_linear_system *system = symmetric->system;
    hlm_queue *queue = symmetric->queue;
    const hlm_context *context = queue->context;
    const int32_t count = system->block_count;
    blocker b = {.system = system,
                 .pattern = {.columns = count,
                             .offset = (int32_t *)system->block_offset,
                             .start = HLM_NEW(scratch, int32_t, count + 1)},
                 .block_of = hlm_block_of_each(system->block_offset, count, scratch),
                 .place = HLM_NEW(scratch, int32_t, count)};
    if (scratch->failed) return HLM_FAIL_MEMORY(context->error);
    add_block_columns(&b, NULL);
    if (b.values > INT32_MAX) return HLM_FAIL_TOO_LARGE(context->error, "the matrix's blocks");

    b.pattern.row = HLM_NEW(scratch, int32_t, b.blocks);
    b.pattern.value = HLM_NEW(scratch, int32_t, b.blocks + 1);
    int32_t *source = HLM_NEW_UNSET(&queue->arena, b.values);
    if (scratch->failed || !source) return HLM_FAIL_MEMORY(context->error);
    add_block_columns(&b, source);
    b.pattern.value[b.blocks] = (int32_t)b.values;
    const bool dense = system->solver == HLM_SOLVER_DENSE_CHOLESKY;
    const hlm_order_choice choice = {.ordering = context->options->linear.ordering,
                                     .given = system->given_order,
                                     .dense = dense,
                                     .may_be_simplicial = !dense,
                                     .source = source};
    HLM_TRY(hlm_analyse(&b.pattern, style, choice, context->pool, &queue->arena,
                        &symmetric->analysis, context->error));
    symmetric->values = system->a.values;
    if (symmetric->analysis.simplicial.size > 0) return HLM_OK;
    symmetric->value_count = (int32_t)b.values;
    HLM_REQUEST_COPY(request, symmetric->source, b.values, source);
    HLM_REQUEST(request, symmetric->values, b.values);
    return HLM_OK;
}

hlm_status hlm_symmetric_analyse(hlm_queue *queue, const hlm_linear_system *system,
                                 hlm_factor_style style, size_t real_bytes, hlm_request *request,
                                 hlm_symmetric *symmetric, hlm_linear_plan *plan) {
    *symmetric = (hlm_symmetric){.queue = queue, .system = system};
    const double order = system->pattern.rows, stored = style == HLM_FOR_TILES ? 1 : 0.5;
    if (system->solver == HLM_SOLVER_DENSE_CHOLESKY)
        HLM_TRY(hlm_queue_afford(queue, stored * order * order * (double)real_bytes));
    hlm_arena scratch = {0};
    const hlm_status status = analyse(symmetric, style, &scratch, request);
    hlm_arena_release(&scratch);
    HLM_TRY(status);
    plan->ordering = symmetric->analysis.ordering;
    plan->nonzeros = symmetric->analysis.nonzeros;
    plan->flops = symmetric->analysis.flops;
    return hlm_queue_afford(queue, (double)plan->nonzeros * (double)real_bytes);
}

void hlm_symmetric_load(const hlm_symmetric *symmetric) {
    const hlm_operands operands = {
        .map = symmetric->source, .x = symmetric->system->a.values, .result = symmetric->values};
    hlm_queue *queue = symmetric->queue;
    queue->device->run(queue, HLM_VECTOR_gather, &operands, symmetric->value_count);
}
