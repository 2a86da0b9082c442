#include "plan/layout.h"

/* Two free variables of one factor. */
typedef struct {
    int32_t row;
    int32_t index; /* among the pairs of all batches */
} pair;

static void mark_held(const hlm_problem *problem, const hlm_variable *variable, hlm_hold hold,
                      bool *held) {
    for (int32_t i = 0; i < hlm_variable_steps(variable); i++, hold >>= 1)
        held[i] = hold & 1 || hlm_is_fixed_number(problem, variable, i);
}

static bool is_partly_held(const hlm_variable *variable, hlm_hold hold) {
    return hold != HLM_HOLD_ALL && (hold || variable->partly_fixed);
}

static bool *make_room_for_holds(const hlm_problem *problem, const hlm_hold *holds,
                                 int64_t most_rows, hlm_arena *arena) {
    for (int32_t v = 0; v < problem->variable_count; v++)
        if (is_partly_held(&problem->variables[v], holds[v]))
            return HLM_NEW_ZEROED(arena, bool, most_rows);
    return NULL;
}

static void number_unknowns(const hlm_problem *problem, const hlm_hold *holds,
                            const hlm_sequence *sequence, hlm_layout *layout) {
    const int32_t count = sequence ? sequence->count : problem->variable_count;
    const int32_t first_point = count - (sequence ? sequence->point_count : 0);
    hlm_pattern *pattern = &layout->pattern;
    pattern->offset[0] = layout->unknown_count = layout->rows = 0;
    for (int32_t i = 0; i < count; i++) {
        const int32_t v = sequence ? sequence->variables[i] : i;
        if (holds[v] == HLM_HOLD_ALL) continue;
        const hlm_variable *variable = &problem->variables[v];
        const int32_t size = hlm_variable_steps(variable);
        const bool partly_held = is_partly_held(variable, holds[v]);
        if (partly_held) mark_held(problem, variable, holds[v], layout->held + layout->rows);
        layout->unknowns[layout->unknown_count++] = (hlm_unknown){.value = variable->offset,
                                                                  .row = layout->rows,
                                                                  .size = (int16_t)size,
                                                                  .manifold = variable->manifold,
                                                                  .partly_held = partly_held};
        layout->rows += i < first_point ? size : 3;
        if (i >= first_point) continue;
        layout->column_of[v] = pattern->columns++;
        pattern->offset[pattern->columns] = layout->rows;
    }
}

/* Counts the pairs of each block column, or with `sorted` places them. */
static void bucket_pairs(const hlm_problem *problem, const int32_t *column_of, int32_t *start,
                         pair *sorted) {
    int32_t index = 0;
    for (const hlm_batch *batch = problem->batches; batch < problem->batches + problem->batch_count;
         batch++) {
        const int32_t arity = batch->arity, *variables = batch->variables;
        for (int32_t f = 0; f < batch->count; f++, variables += arity)
            for (int32_t a = 1; a < arity; a++)
                for (int32_t b = 0; b < a; b++, index++) {
                    const int32_t one = column_of[variables[a]], other = column_of[variables[b]];
                    const int32_t column = HLM_MIN(one, other);
                    if (column == HLM_NONE) continue;
                    if (sorted)
                        sorted[start[column + 1]++] = (pair){HLM_MAX(one, other), index};
                    else
                        start[column + 2]++;
                }
    }
}

/* Gives each distinct pair a block. False if the numbers outgrow their offsets. */
static bool number_blocks(const int32_t *start, const pair *sorted, int32_t *block_in_row,
                          int32_t *pair_blocks, hlm_layout *layout) {
    hlm_pattern *pattern = &layout->pattern;
    int32_t blocks = 0;
    int64_t values = 0;
    for (int32_t column = 0; column < pattern->columns; column++) {
        const int64_t width = hlm_pattern_width(pattern, column);
        const int32_t diagonal = pattern->start[column] = blocks++;
        pattern->row[diagonal] = column;
        pattern->value[diagonal] = layout->unknowns[column].diagonal = (int32_t)values;
        values += width * width;
        for (const pair *p = sorted + start[column]; p < sorted + start[column + 1]; p++) {
            if (block_in_row[p->row] < diagonal) {
                block_in_row[p->row] = blocks;
                pattern->row[blocks] = p->row;
                pattern->value[blocks++] = (int32_t)values;
                values += width * hlm_pattern_width(pattern, p->row);
            }
            pair_blocks[p->index] = block_in_row[p->row];
        }
    }
    pattern->start[pattern->columns] = blocks;
    pattern->value[blocks] = (int32_t)values;
    return values <= INT32_MAX;
}

static hlm_status find_blocks(const hlm_problem *problem, int64_t pairs, int32_t *pair_blocks,
                              hlm_layout *layout, hlm_error *error) {
    const int32_t columns = layout->pattern.columns;
    hlm_arena scratch = {0};
    int32_t *start = HLM_NEW_ZEROED(&scratch, int32_t, columns + 2);
    int32_t *block_in_row = HLM_NEW_UNSET(&scratch, columns);
    pair *sorted = HLM_NEW(&scratch, pair, pairs);
    hlm_status status = scratch.failed ? HLM_FAIL_MEMORY(error) : HLM_OK;
    if (status == HLM_OK) {
        bucket_pairs(problem, layout->column_of, start, NULL);
        hlm_open_buckets(start, columns);
        bucket_pairs(problem, layout->column_of, start, sorted);
        if (!number_blocks(start, sorted, block_in_row, pair_blocks, layout))
            status = HLM_FAIL_TOO_LARGE(error, "the normal matrix");
    }
    hlm_arena_release(&scratch);
    return status;
}

static int64_t pairs_in(const hlm_batch *batch) {
    return (int64_t)batch->count * hlm_pair_count(batch->arity);
}

hlm_status hlm_layout_build(const hlm_problem *problem, const hlm_hold *holds,
                            const hlm_sequence *sequence, hlm_arena *arena, hlm_layout *layout,
                            hlm_error *error) {
    const int64_t variables = problem->variable_count;
    int64_t pairs = 0;
    for (int32_t b = 0; b < problem->batch_count; b++) pairs += pairs_in(&problem->batches[b]);
    /* The ordering's workspace is the largest table that is indexed by pairs. */
    if (3 * (pairs + variables) > INT32_MAX || problem->value_count > INT32_MAX - variables)
        return HLM_FAIL_TOO_LARGE(error, "the graph");

    const int64_t columns = sequence ? sequence->count - sequence->point_count : variables;
    layout->unknowns = HLM_NEW(arena, hlm_unknown, variables);
    layout->held = make_room_for_holds(problem, holds, problem->value_count + variables, arena);
    layout->column_of = HLM_NEW_UNSET(arena, variables);
    layout->pair_blocks = HLM_NEW(arena, int32_t *, problem->batch_count);
    layout->pattern = (hlm_pattern){.offset = HLM_NEW(arena, int32_t, columns + 1),
                                    .start = HLM_NEW(arena, int32_t, columns + 1),
                                    .row = HLM_NEW(arena, int32_t, columns + pairs),
                                    .value = HLM_NEW(arena, int32_t, columns + pairs + 1)};
    int32_t *pair_blocks = HLM_NEW_UNSET(arena, pairs);
    if (arena->failed) return HLM_FAIL_MEMORY(error);

    int64_t first = 0;
    for (int32_t b = 0; b < problem->batch_count; b++) {
        layout->pair_blocks[b] = pair_blocks + first;
        first += pairs_in(&problem->batches[b]);
    }
    number_unknowns(problem, holds, sequence, layout);
    return find_blocks(problem, pairs, pair_blocks, layout, error);
}

int32_t *hlm_order_named_first(const hlm_layout *layout, const int32_t *variables, int64_t count,
                               hlm_arena *arena) {
    const int32_t columns = layout->pattern.columns;
    int32_t *order = HLM_NEW(arena, int32_t, columns), placed = 0;
    bool *named = HLM_NEW_ZEROED(arena, bool, columns);
    if (arena->failed) return NULL;
    for (int64_t i = 0; i < count; i++) {
        const int32_t column = layout->column_of[variables[i]];
        if (column != HLM_NONE) order[placed++] = column, named[column] = true;
    }
    for (int32_t column = 0; column < columns; column++)
        if (!named[column]) order[placed++] = column;
    return order;
}
