#include "linear/rectangular.h"

#include <string.h>

#include "linear/csr.h"
#include "plan/orderings.h"

/* Which blocks of columns each row has. A row like the one before it is left out, and so is one
 * that joins no blocks. False if memory ran out. */
static bool list_block_rows(const hlm_linear_system *system, hlm_arena *arena, hlm_csr *rows) {
    const hlm_csr *a = &system->pattern;
    int32_t *block_of = hlm_block_of_each(system->block_offset, system->block_count, arena);
    int32_t *start = HLM_NEW(arena, int32_t, a->rows + 1LL);
    int32_t *blocks = HLM_NEW(arena, int32_t, a->entries);
    if (arena->failed) return false;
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
    const double longest = hlm_longest_row(a);
    return stored * longest * longest;
}

typedef struct {
    hlm_qr_shape shape;
    hlm_csr block_rows;
    hlm_pattern pattern;
    hlm_arena scratch;
} analyser;

static hlm_status plan_in_order(analyser *a, hlm_order_choice choice, hlm_arena *arena,
                                hlm_rectangular *result) {
    const hlm_context *context = result->queue->context;
    choice.for_qr = true;
    HLM_TRY(hlm_analyse(&a->pattern, a->shape.style, choice, context->pool, arena,
                        &result->analysis, context->error));
    return hlm_qr_plan_build(&result->system->pattern, &result->analysis.supernodes, a->shape,
                             arena, &a->scratch, &result->plan, context->error);
}

static hlm_status plan_by_colamd(analyser *a, const int32_t *order, hlm_arena *arena,
                                 hlm_rectangular *result) {
    if (!order) return HLM_FAIL_MEMORY(result->queue->context->error);
    HLM_TRY(plan_in_order(a, (hlm_order_choice){.given = order}, arena, result));
    result->analysis.ordering = HLM_ORDERING_NAMES[HLM_ORDERING_COLAMD];
    return HLM_OK;
}

/* A rough model of a factorization. */
static double predicted_seconds(const hlm_qr_plan *plan, hlm_factor_style style) {
    return style == HLM_FOR_TILES ? plan->flops / 3e12 + plan->span * 2e-9 : plan->flops / 25e9;
}

/* Dissection wins on meshes. But fill is a poor guide to the cost of QR, so COLAMD gets a try
 * wherever one factorization takes longer than that. */
static hlm_status choose_ordering(analyser *a, hlm_rectangular *best) {
    hlm_arena *arena = &best->queue->arena;
    const hlm_factor_style style = a->shape.style;
    HLM_TRY(plan_in_order(a, (hlm_order_choice){.ordering = HLM_ORDERING_DISSECTION}, arena, best));
    const double seconds = predicted_seconds(&best->plan, style);
    if (seconds <= 4e-8 * best->system->pattern.entries + 1e-6 * a->block_rows.entries)
        return HLM_OK;
    const int32_t *order = hlm_order_columns(&a->block_rows, &a->scratch);
    hlm_rectangular other = *best;
    HLM_TRY(plan_by_colamd(a, order, &a->scratch, &other));
    if (predicted_seconds(&other.plan, style) >= seconds) return HLM_OK;
    return plan_by_colamd(a, order, arena, best);
}

static hlm_status analyse(analyser *a, hlm_rectangular *rectangular) {
    const hlm_linear_system *system = rectangular->system;
    const hlm_context *context = rectangular->queue->context;
    hlm_arena *arena = &rectangular->queue->arena;
    const hlm_order_choice choice = {.ordering = context->options->linear.ordering,
                                     .given = system->given_order,
                                     .dense = system->solver == HLM_SOLVER_DENSE_QR};
    a->block_rows.columns = a->pattern.columns = system->block_count;
    a->pattern.offset = (int32_t *)system->block_offset;
    if (!choice.dense && !list_block_rows(system, &a->scratch, &a->block_rows))
        return HLM_FAIL_MEMORY(context->error);
    HLM_TRY(find_normal_pattern(&a->block_rows, &a->scratch, &a->pattern, context->error));

    const bool is_free = !choice.given && !choice.dense;
    if (is_free && choice.ordering == HLM_ORDERING_AUTO) return choose_ordering(a, rectangular);
    if (is_free && choice.ordering == HLM_ORDERING_COLAMD)
        return plan_by_colamd(a, hlm_order_columns(&a->block_rows, &a->scratch), arena,
                              rectangular);
    return plan_in_order(a, choice, arena, rectangular);
}

hlm_status hlm_rectangular_analyse(hlm_queue *queue, const hlm_linear_system *system,
                                   hlm_qr_shape shape, size_t real_bytes,
                                   hlm_rectangular *rectangular, hlm_linear_plan *plan) {
    *rectangular = (hlm_rectangular){.queue = queue, .system = system};
    HLM_TRY(hlm_queue_afford(queue, plain_need(system, shape.style) * (double)real_bytes));
    analyser a = {.shape = shape};
    const hlm_status status = analyse(&a, rectangular);
    hlm_arena_release(&a.scratch);
    HLM_TRY(status);
    const hlm_qr_plan *fronts = &rectangular->plan;
    plan->ordering = rectangular->analysis.ordering;
    plan->nonzeros = rectangular->analysis.nonzeros;
    plan->flops = fronts->flops;
    const int64_t numbers =
        plan->nonzeros + fronts->workspace_size + fronts->thread_work_size * shape.threads;
    return hlm_queue_afford(queue, (double)numbers * (double)real_bytes);
}
