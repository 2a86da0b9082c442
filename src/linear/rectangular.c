#include "linear/rectangular.h"

#include <string.h>

#include "plan/orderings.h"

/* Which blocks of columns each row has. A row like the one before it is left out, and so is one
 * that joins no blocks. False if memory ran out. */
static bool list_block_rows(const hlm_linear_system *system, hlm_arena *arena, hlm_csr *rows) {
    const hlm_csr *a = &system->pattern;
    int32_t *block_of = HLM_NEW(arena, int32_t, a->columns);
    int32_t *start = HLM_NEW(arena, int32_t, a->rows + 1LL);
    int32_t *blocks = HLM_NEW(arena, int32_t, a->entries);
    if (arena->failed) return false;
    for (int32_t block = 0; block < system->block_count; block++)
        for (int32_t c = system->block_offset[block]; c < system->block_offset[block + 1]; c++)
            block_of[c] = block;
    int32_t count = start[0] = 0;
    for (int32_t r = 0; r < a->rows; r++) {
        int32_t *row = blocks + start[count], length = 0;
        for (int32_t e = a->start[r]; e < a->start[r + 1]; e++)
            if (length == 0 || row[length - 1] != block_of[a->column[e]])
                row[length++] = block_of[a->column[e]];
        if (length < 2 || (count > 0 && start[count] - start[count - 1] == length &&
                           memcmp(row - length, row, (size_t)length * sizeof *row) == 0))
            continue;
        start[count + 1] = start[count] + length;
        count++;
    }
    *rows = (hlm_csr){count, system->block_count, start[count], start, blocks, NULL};
    return true;
}

/* An entry of the block rows, and the end of its row. */
typedef struct {
    int32_t entry, end;
} row_tail;

typedef struct {
    const hlm_csr *rows;
    int32_t *start; /* per block column, in `tails` */
    row_tail *tails;
    int32_t *seen; /* per block row: the last column that had it */
} product;

/* Counts the blocks in the lower triangle of A^T A, and lists them if the pattern has room. */
static int64_t multiply_patterns(const product *p, hlm_pattern *pattern) {
    int64_t count = 0;
    for (int32_t c = 0; c < pattern->columns; c++) p->seen[c] = HLM_NONE;
    for (int32_t c = 0; c < pattern->columns && count <= INT32_MAX; c++) {
        pattern->start[c] = (int32_t)count;
        for (const row_tail *t = p->tails + p->start[c]; t < p->tails + p->start[c + 1]; t++)
            for (const int32_t *r = p->rows->column + t->entry; r < p->rows->column + t->end; r++) {
                if (p->seen[*r] == c) continue;
                p->seen[*r] = c;
                if (pattern->row) pattern->row[count] = *r;
                count++;
            }
        if (count > pattern->start[c]) continue;
        if (pattern->row) pattern->row[count] = c;
        count++;
    }
    pattern->start[pattern->columns] = (int32_t)count;
    return count;
}

static hlm_status find_normal_pattern(const hlm_csr *rows, hlm_arena *arena, hlm_pattern *pattern,
                                      hlm_error *error) {
    const product p = {rows, HLM_NEW_ZEROED(arena, int32_t, rows->columns + 2),
                       HLM_NEW(arena, row_tail, rows->entries),
                       HLM_NEW(arena, int32_t, rows->columns)};
    pattern->start = HLM_NEW(arena, int32_t, rows->columns + 1);
    if (arena->failed) return HLM_FAIL_MEMORY(error);
    for (int32_t e = 0; e < rows->entries; e++) p.start[rows->column[e] + 2]++;
    hlm_open_buckets(p.start, rows->columns);
    for (int32_t r = 0; r < rows->rows; r++)
        for (int32_t e = rows->start[r]; e < rows->start[r + 1]; e++)
            p.tails[p.start[rows->column[e] + 1]++] = (row_tail){e, rows->start[r + 1]};
    const int64_t count = multiply_patterns(&p, pattern);
    if (count > INT32_MAX / 4) return HLM_FAIL_TOO_LARGE(error, "the graph of the columns");
    pattern->row = HLM_NEW(arena, int32_t, count);
    pattern->value = HLM_NEW_ZEROED(arena, int32_t, count + 1);
    if (arena->failed) return HLM_FAIL_MEMORY(error);
    multiply_patterns(&p, pattern);
    return HLM_OK;
}

/* The numbers that can be told without an analysis: a row fills R between all of its columns. */
static double plain_need(const hlm_linear_system *system, hlm_factor_style style) {
    const hlm_csr *a = &system->pattern;
    const double stored = style == HLM_FOR_TILES ? 1 : 0.5, order = a->columns;
    if (system->solver == HLM_SOLVER_DENSE_QR)
        return order * (stored * order + HLM_MIN(a->rows, 4 * order));
    double longest = 0;
    for (int32_t r = 0; r < a->rows; r++) longest = HLM_MAX(longest, a->start[r + 1] - a->start[r]);
    return stored * longest * longest;
}

static hlm_status analyse(hlm_rectangular *rectangular, hlm_qr_shape shape, hlm_arena *scratch) {
    const hlm_linear_system *system = rectangular->system;
    const hlm_context *context = rectangular->queue->context;
    hlm_arena *arena = &rectangular->queue->arena;
    hlm_order_choice choice = {.ordering = context->options->linear.ordering,
                               .given = system->given_order,
                               .dense = system->solver == HLM_SOLVER_DENSE_QR};
    hlm_csr rows = {.columns = system->block_count};
    if (!choice.dense && !list_block_rows(system, scratch, &rows))
        return HLM_FAIL_MEMORY(context->error);
    hlm_pattern pattern = {.columns = rows.columns, .offset = (int32_t *)system->block_offset};
    HLM_TRY(find_normal_pattern(&rows, scratch, &pattern, context->error));

    const bool by_colamd = choice.ordering == HLM_ORDERING_COLAMD && !choice.given && !choice.dense;
    if (by_colamd && !(choice.given = hlm_order_columns(&rows, scratch)))
        return HLM_FAIL_MEMORY(context->error);
    if (choice.given) choice.ordering = HLM_ORDERING_NATURAL;
    hlm_analysis *analysis = &rectangular->analysis;
    HLM_TRY(
        hlm_analyse(&pattern, shape.style, choice, context->pool, arena, analysis, context->error));
    if (by_colamd) analysis->ordering = HLM_ORDERING_NAMES[HLM_ORDERING_COLAMD];
    return hlm_qr_plan_build(&system->pattern, &analysis->supernodes, shape, arena, scratch,
                             &rectangular->plan, context->error);
}

hlm_status hlm_rectangular_analyse(hlm_queue *queue, const hlm_linear_system *system,
                                   hlm_qr_shape shape, size_t real_bytes,
                                   hlm_rectangular *rectangular, hlm_linear_plan *plan) {
    *rectangular = (hlm_rectangular){.queue = queue, .system = system};
    HLM_TRY(hlm_queue_afford(queue, plain_need(system, shape.style) * (double)real_bytes));
    hlm_arena scratch = {0};
    const hlm_status status = analyse(rectangular, shape, &scratch);
    hlm_arena_release(&scratch);
    HLM_TRY(status);
    const hlm_qr_plan *fronts = &rectangular->plan;
    plan->ordering = rectangular->analysis.ordering;
    plan->nonzeros = rectangular->analysis.nonzeros;
    plan->flops = fronts->flops;
    const int64_t numbers =
        plan->nonzeros + fronts->workspace_size + fronts->thread_work_size * shape.threads;
    return hlm_queue_afford(queue, (double)numbers * (double)real_bytes);
}
