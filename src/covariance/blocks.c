#include "covariance/blocks.h"

#include <stdlib.h>

static int32_t size_of(const hlm_posterior *p, int32_t v) {
    return hlm_variable_steps(&p->engine->problem->variables[v]);
}

/* False if the selected inverse lacks it. */
static bool look_up(const hlm_posterior *p, hlm_block_request request, double *block) {
    const hlm_span rows = hlm_rows_of(p, request.variable), columns = hlm_rows_of(p, request.other);
    if (rows.count > 0 && columns.count > 0)
        return hlm_cpu_inverse_block(&p->inverse, rows, columns, block);
    memset(block, 0, sizeof *block * size_of(p, request.variable) * size_of(p, request.other));
    return true;
}

/* A block, by the variable whose columns of the inverse it is read from. */
typedef struct {
    int32_t solved, read;
    bool transposed;
    double *numbers;
} solved_block;

static int by_solved(const void *left, const void *right) {
    return ((const solved_block *)left)->solved - ((const solved_block *)right)->solved;
}

static void solve_for_variable(hlm_posterior *p, const solved_block *first,
                               const solved_block *end) {
    const hlm_span solved = hlm_rows_of(p, first->solved);
    for (int64_t c = 0; c < solved.count; c++) {
        memset(p->vector, 0, (size_t)p->engine->layout.rows * sizeof *p->vector);
        p->vector[solved.first + c] = 1;
        hlm_posterior_solve(p, p->vector, p->other_vector);
        for (const solved_block *block = first; block < end; block++) {
            const hlm_span read = hlm_rows_of(p, block->read);
            for (int64_t r = 0; r < read.count; r++)
                block->numbers[block->transposed ? c * read.count + r : r * solved.count + c] =
                    p->other_vector[read.first + r];
        }
    }
}

/* Of each pair, the variable that more of them share is solved for. `uses` is zeroed.
 * False if memory ran out. */
static bool solve_for_blocks(hlm_posterior *p, int64_t count, solved_block *blocks, int64_t *uses) {
    for (int64_t i = 0; i < count; i++) uses[blocks[i].solved]++, uses[blocks[i].read]++;
    for (int64_t i = 0; i < count; i++) {
        const int32_t row = blocks[i].read, column = blocks[i].solved;
        if (uses[row] != uses[column] ? uses[row] > uses[column] : row > column)
            blocks[i] = (solved_block){row, column, true, blocks[i].numbers};
    }
    qsort(blocks, (size_t)count, sizeof *blocks, by_solved);
    hlm_context *context = &p->engine->context;
    context->pool = hlm_pool_create(context->threads);
    const bool factored = hlm_posterior_restore_factor(p);
    for (const solved_block *first = blocks, *end = blocks; factored && first < blocks + count;
         first = end) {
        while (end < blocks + count && end->solved == first->solved) end++;
        solve_for_variable(p, first, end);
    }
    hlm_pool_destroy(context->pool);
    context->pool = NULL;
    return factored;
}

/* `lines` steps of the finding's variable: they are `apart`, and their components `stride` apart.
 */
static void treat_undetermined(const hlm_finding *finding, hlm_covariance_part part, int32_t lines,
                               int64_t apart, int64_t stride, double *block) {
    const int64_t size = finding->size;
    for (int32_t line = 0; line < lines; line++, block += apart) {
        for (int32_t i = 0; part == HLM_WHOLE_COVARIANCE && i < size; i++)
            if (finding->moved[i]) block[i * stride] = (double)NAN;
        for (int32_t d = 0; part == HLM_DETERMINED_PART && d < finding->undetermined; d++) {
            const double *direction = finding->directions + d * size;
            double along = 0;
            for (int32_t i = 0; i < size; i++) along += direction[i] * block[i * stride];
            for (int32_t i = 0; i < size; i++) block[i * stride] -= along * direction[i];
        }
    }
}

/* Turns a block into the frame, and deals with its undetermined directions. */
static void finish_block(const hlm_posterior *p, hlm_block_request request, hlm_frame frame,
                         hlm_covariance_part part, hlm_finding *scratch, double *block) {
    const int32_t rows = size_of(p, request.variable), columns = size_of(p, request.other);
    const bool is_marginal = request.variable == request.other;
    if (!is_marginal &&
        (p->holds[request.variable] == HLM_HOLD_ALL || p->holds[request.other] == HLM_HOLD_ALL))
        return;
    hlm_turn_block(p, request.variable, frame, columns, false, block);
    hlm_turn_block(p, request.other, frame, rows, true, block);
    hlm_find_undetermined(p, request.variable, frame, scratch);
    if (scratch->undetermined > 0) treat_undetermined(scratch, part, columns, 1, columns, block);
    if (!is_marginal) hlm_find_undetermined(p, request.other, frame, scratch);
    if (scratch->undetermined > 0) treat_undetermined(scratch, part, rows, columns, 1, block);
    for (int64_t r = 0; is_marginal && r < rows; r++) {
        for (int64_t c = 0; c < r; c++) block[c * rows + r] = block[r * rows + c];
        if (part == HLM_WHOLE_COVARIANCE && scratch->moved[r]) block[r * (rows + 1)] = HUGE_VAL;
    }
}

hlm_status hlm_fill_blocks(hlm_posterior *p, hlm_frame frame, hlm_covariance_part part,
                           int64_t count, const hlm_block_request *requests, hlm_finding *scratch,
                           double *numbers) {
    int64_t crossing = 0, missing = 0;
    for (int64_t i = 0; i < count; i++) crossing += requests[i].variable != requests[i].other;
    solved_block *blocks = calloc((size_t)crossing + 1, sizeof *blocks);
    int64_t *uses =
        calloc(crossing > 0 ? (size_t)p->engine->problem->variable_count : 1, sizeof *uses);
    bool has_room = blocks && uses;
    for (const hlm_block_request *r = requests; has_room && r < requests + count; r++)
        if (!look_up(p, *r, numbers + r->at))
            blocks[missing++] = (solved_block){r->other, r->variable, false, numbers + r->at};
    if (missing > 0) has_room = solve_for_blocks(p, missing, blocks, uses);
    free(blocks);
    free(uses);
    if (!has_room) return HLM_FAIL_MEMORY(p->engine->context.error);
    for (int64_t i = 0; i < count; i++)
        finish_block(p, requests[i], frame, part, scratch, numbers + requests[i].at);
    return HLM_OK;
}
