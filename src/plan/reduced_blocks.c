/* Everything that adds to the reduced matrix is sorted by block column. Each column then finds its
 * blocks among its own items. */
#include "plan/reduced.h"

/* A block with more parts than this is worth a team of threads on the GPU. */
enum { LONG_LIST = 96 };

/* A part of a segment's product, or a block of H. */
typedef struct {
    int32_t row;        /* group */
    int32_t own_column; /* of H's block; HLM_NONE for a product */
    int64_t part;       /* as hlm_reduced_block has it, or H's block */
} item;

/* The groups that a view's columns belong to. */
typedef struct {
    int32_t count;
    int32_t group[HLM_VIEW_SLOTS], column[HLM_VIEW_SLOTS];
} view_groups;

typedef struct {
    hlm_reduced_sources from;
    hlm_reduced *result;
    view_groups *groups_of;
    int32_t *start;
    item *items;                          /* NULL while they are counted */
    int32_t *block_in_row, *parts_in_row; /* per group, for the column at hand */
    hlm_reduced_block *next_long;         /* these fill the list from its end */
} builder;

static view_groups find_view_groups(const builder *b, int32_t view) {
    const hlm_views *views = b->from.views;
    view_groups found = {0};
    for (int32_t s = 0; s < HLM_VIEW_SLOTS; s++) {
        if (views->views[view].column[s] == HLM_NONE) continue;
        const int32_t column = b->from.layout->column_of[views->origins[view].variables[s]];
        if (views->joins_previous[column]) continue;
        found.group[found.count] = b->result->group_of[column];
        found.column[found.count++] = views->views[view].column[s];
    }
    return found;
}

static void bucket_item(builder *b, int32_t column, item added) {
    if (b->from.shape == HLM_REDUCED_DIAGONAL && added.row != column) return;
    if (b->items)
        b->items[b->start[column + 1]++] = added;
    else
        b->start[column + 2]++;
}

/* A view's own product is symmetric. That of two views also stands for its transpose. */
static void bucket_items(builder *b) {
    const int64_t columns = b->from.views->columns;
    for (int32_t s = 0; s < b->from.segments->count; s++) {
        const hlm_segment segment = b->from.segments->segments[s];
        const view_groups *one = &b->groups_of[segment.view],
                          *other = &b->groups_of[segment.other_view];
        for (int32_t i = 0; i < one->count; i++)
            for (int32_t j = 0; j < other->count; j++) {
                const int64_t part =
                    2 * ((s * columns + one->column[i]) * columns + other->column[j]);
                if (one->group[i] >= other->group[j])
                    bucket_item(b, other->group[j], (item){one->group[i], HLM_NONE, part});
                if (one->group[i] <= other->group[j] && s >= b->from.segments->own_count)
                    bucket_item(b, one->group[i], (item){other->group[j], HLM_NONE, part + 1});
            }
    }
    const hlm_pattern *own = &b->from.layout->pattern;
    const int32_t *group_of = b->result->group_of;
    for (int32_t j = 0; j < own->columns; j++)
        for (int32_t block = own->start[j]; block < own->start[j + 1]; block++)
            bucket_item(b, group_of[j], (item){group_of[own->row[block]], j, block});
}

/* False if the numbers outgrow their offsets. */
static bool add_block(builder *b, int32_t row, int32_t column) {
    hlm_pattern *pattern = &b->result->pattern;
    if (b->block_in_row[row] >= pattern->start[column]) return true;
    const int32_t block = b->block_in_row[row] = pattern->start[column + 1]++;
    const int64_t end = pattern->value[block] + (int64_t)hlm_pattern_width(pattern, row) *
                                                    hlm_pattern_width(pattern, column);
    pattern->row[block] = row;
    pattern->value[block + 1] = (int32_t)end;
    return end <= INT32_MAX;
}

static void list_own_entries(builder *b, item own_block, int32_t column) {
    const hlm_pattern *own = &b->from.layout->pattern, *pattern = &b->result->pattern;
    const int32_t i = own->row[own_block.part], j = own_block.own_column;
    const int32_t rows = hlm_pattern_width(pattern, own_block.row);
    const int32_t corner = pattern->value[b->block_in_row[own_block.row]];
    int32_t value = own->value[own_block.part];
    for (int32_t c = own->offset[j]; c < own->offset[j + 1]; c++)
        for (int32_t r = own->offset[i]; r < own->offset[i + 1]; r++, value++)
            if (r >= c)
                b->result->own_entries[b->result->own_entry_count++] =
                    (hlm_own_entry){value, corner + (c - pattern->offset[column]) * rows + r -
                                               pattern->offset[own_block.row]};
}

/* Lists each block that has an item, so that every solve sets it anew. `parts_in_row` is at first
 * one more than the block's products, and afterwards the place of the next. */
static void list_blocks(builder *b, int32_t column) {
    hlm_reduced *result = b->result;
    const hlm_pattern *pattern = &result->pattern;
    for (int32_t block = pattern->start[column]; block < pattern->start[column + 1]; block++) {
        const int32_t row = pattern->row[block], parts = HLM_MAX(b->parts_in_row[row] - 1, 0);
        if (b->parts_in_row[row] == 0 && !b->from.is_shared) continue;
        const hlm_reduced_block listed = {pattern->value[block],
                                          (int16_t)hlm_pattern_width(pattern, row),
                                          (int16_t)hlm_pattern_width(pattern, column),
                                          result->part_count, result->part_count + parts};
        *(parts > LONG_LIST ? --b->next_long : &result->blocks[result->short_count++]) = listed;
        result->largest_block =
            HLM_MAX(result->largest_block, HLM_MAX(listed.rows, listed.columns));
        if (parts > 0) b->parts_in_row[row] = result->part_count;
        result->part_count += parts;
    }
}

static bool build_column(builder *b, int32_t column) {
    hlm_pattern *pattern = &b->result->pattern;
    const item *first = b->items + b->start[column], *end = b->items + b->start[column + 1];
    pattern->start[column + 1] = pattern->start[column];
    const int32_t end_row = b->from.shape == HLM_REDUCED_DENSE ? pattern->columns : column + 1;
    for (int32_t row = column; row < end_row; row++)
        if (!add_block(b, row, column)) return false;
    for (const item *it = first; it < end; it++) {
        if (!add_block(b, it->row, column)) return false;
        b->parts_in_row[it->row] =
            HLM_MAX(b->parts_in_row[it->row], 1) + (it->own_column == HLM_NONE);
    }
    list_blocks(b, column);
    for (const item *it = first; it < end; it++) {
        if (it->own_column == HLM_NONE)
            b->result->block_parts[b->parts_in_row[it->row]++] = it->part;
        else
            list_own_entries(b, *it, column);
    }
    for (const item *it = first; it < end; it++) b->parts_in_row[it->row] = 0;
    b->result->groups[column] =
        (hlm_group){pattern->offset[column], hlm_pattern_width(pattern, column),
                    pattern->value[pattern->start[column]]};
    return true;
}

static hlm_status refuse_size(hlm_error *error) {
    return HLM_FAIL(
        error, HLM_OUT_OF_MEMORY,
        "the Schur complement would have 2^31 entries or more; use solver iterative-schur");
}

static hlm_status build(builder *b, hlm_arena *arena, hlm_arena *scratch, hlm_error *error) {
    hlm_reduced *result = b->result;
    hlm_pattern *pattern = &result->pattern;
    const int64_t groups = pattern->columns, order = hlm_pattern_order(pattern);
    const bool dense = b->from.shape == HLM_REDUCED_DENSE;
    if (dense && HLM_TRIANGLE(order) > INT32_MAX) return refuse_size(error);
    for (int32_t v = 0; v < b->from.views->count; v++) b->groups_of[v] = find_view_groups(b, v);
    bucket_items(b);
    hlm_open_buckets(b->start, pattern->columns);
    const int64_t items = b->start[groups + 1], all_blocks = HLM_TRIANGLE(groups);
    const int64_t most_listed =
        dense && b->from.is_shared ? all_blocks : HLM_MIN(items, all_blocks);
    const int64_t most = dense ? all_blocks : most_listed;

    b->items = HLM_NEW(scratch, item, items);
    pattern->start = HLM_NEW_ZEROED(arena, int32_t, groups + 1);
    pattern->row = HLM_NEW(arena, int32_t, most);
    pattern->value = HLM_NEW(arena, int32_t, most + 1);
    result->groups = HLM_NEW(arena, hlm_group, groups);
    result->blocks = HLM_NEW(arena, hlm_reduced_block, most_listed);
    result->block_parts = HLM_NEW(arena, int64_t, items);
    result->own_entries =
        HLM_NEW(arena, hlm_own_entry, hlm_pattern_values(&b->from.layout->pattern));
    if (arena->failed || scratch->failed) return HLM_FAIL_MEMORY(error);

    bucket_items(b);
    pattern->value[0] = 0;
    b->next_long = result->blocks + most_listed;
    for (int32_t column = 0; column < pattern->columns; column++)
        if (!build_column(b, column)) return refuse_size(error);
    result->block_count = result->short_count;
    while (b->next_long < result->blocks + most_listed)
        result->blocks[result->block_count++] = *b->next_long++;
    return HLM_OK;
}

hlm_status hlm_reduced_blocks_build(hlm_reduced_sources from, hlm_arena *arena,
                                    hlm_reduced *reduced, hlm_error *error) {
    const int32_t groups = reduced->pattern.columns;
    hlm_arena scratch = {0};
    builder b = {.from = from,
                 .result = reduced,
                 .groups_of = HLM_NEW(&scratch, view_groups, from.views->count),
                 .start = HLM_NEW_ZEROED(&scratch, int32_t, groups + 2),
                 .block_in_row = HLM_NEW_UNSET(&scratch, groups),
                 .parts_in_row = HLM_NEW_ZEROED(&scratch, int32_t, groups)};
    const hlm_status status =
        scratch.failed ? HLM_FAIL_MEMORY(error) : build(&b, arena, &scratch, error);
    hlm_arena_release(&scratch);
    return status;
}
