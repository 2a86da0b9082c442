#include "math/step.h"
#include "plan/reduced.h"

static void find_groups(hlm_reduced_sources from, hlm_reduced *reduced) {
    const hlm_layout *layout = from.layout;
    hlm_pattern *pattern = &reduced->pattern;
    pattern->offset[0] = 0;
    for (int32_t column = 0; column < layout->pattern.columns; column++) {
        const hlm_unknown unknown = layout->unknowns[column];
        pattern->columns += !from.views->joins_previous[column];
        pattern->offset[pattern->columns] = unknown.row + unknown.size;
        reduced->group_of[column] = pattern->columns - 1;
        for (int32_t i = 0; i < unknown.size; i++)
            reduced->rows[unknown.row + i] = (hlm_reduced_row){
                unknown.diagonal + i * (unknown.size + 1), hlm_is_held(layout->held, unknown, i)};
    }
}

static void map_view_rows(hlm_reduced_sources from, int32_t *view_rows) {
    for (int32_t v = 0; v < from.views->count; v++, view_rows += from.views->columns)
        for (int32_t s = 0; s < HLM_VIEW_SLOTS; s++) {
            const int32_t column = from.views->views[v].column[s];
            if (column == HLM_NONE) continue;
            const hlm_unknown unknown =
                from.layout->unknowns[from.layout->column_of[from.views->origins[v].variables[s]]];
            for (int32_t i = 0; i < unknown.size; i++) view_rows[column + i] = unknown.row + i;
        }
}

/* Counts the column sums of each row, or places them. */
static void bucket_row_parts(hlm_reduced_sources from, hlm_reduced *reduced, bool place) {
    const int32_t columns = from.views->columns;
    for (int32_t s = 0; s < from.segments->own_count; s++) {
        const int64_t view = from.segments->segments[s].view;
        for (int32_t c = 0; c < from.views->origins[view].columns; c++) {
            const int32_t row = reduced->view_rows[view * columns + c];
            if (place)
                reduced->row_parts[reduced->row_start[row + 1]++] = s * columns + c;
            else
                reduced->row_start[row + 2]++;
        }
    }
}

static void bucket_own_entry(hlm_reduced *reduced, int32_t row, hlm_own_entry entry, bool place) {
    if (place)
        reduced->own_by_row[reduced->own_start[row + 1]++] = entry;
    else
        reduced->own_start[row + 2]++;
}

static void bucket_own_entries(const hlm_pattern *own, hlm_reduced *reduced, bool place) {
    for (int32_t j = 0; j < own->columns; j++)
        for (int32_t b = own->start[j]; b < own->start[j + 1]; b++) {
            int32_t value = own->value[b];
            for (int32_t c = own->offset[j]; c < own->offset[j + 1]; c++)
                for (int32_t r = own->offset[own->row[b]]; r < own->offset[own->row[b] + 1];
                     r++, value++) {
                    if (r >= c) bucket_own_entry(reduced, r, (hlm_own_entry){value, c}, place);
                    if (r > c) bucket_own_entry(reduced, c, (hlm_own_entry){value, r}, place);
                }
        }
}

hlm_status hlm_reduced_rows_build(hlm_reduced_sources from, hlm_arena *arena, hlm_reduced *reduced,
                                  hlm_error *error) {
    const hlm_pattern *own = &from.layout->pattern;
    const int64_t order = hlm_pattern_order(own), columns = from.views->columns;
    const bool by_rows = from.shape == HLM_REDUCED_DIAGONAL; /* only products need H so */
    if (hlm_pattern_values(own) > INT32_MAX / 2)
        return HLM_FAIL_TOO_LARGE(error, "the normal matrix");
    *reduced = (hlm_reduced){
        .pattern.offset = HLM_NEW(arena, int32_t, own->columns + 1),
        .group_of = HLM_NEW(arena, int32_t, own->columns),
        .view_rows = HLM_NEW_ZEROED(arena, int32_t, (from.views->count * columns)),
        .row_start = HLM_NEW_ZEROED(arena, int32_t, order + 2),
        .row_parts = HLM_NEW(arena, int32_t, (from.segments->own_count * columns)),
        .own_start = HLM_NEW_ZEROED(arena, int32_t, order + 2),
        .rows = HLM_NEW(arena, hlm_reduced_row, order),
        .own_by_row = HLM_NEW(arena, hlm_own_entry, by_rows ? 2 * hlm_pattern_values(own) : 0)};
    if (arena->failed) return HLM_FAIL_MEMORY(error);

    find_groups(from, reduced);
    map_view_rows(from, reduced->view_rows);
    bucket_row_parts(from, reduced, false);
    hlm_open_buckets(reduced->row_start, (int32_t)order);
    bucket_row_parts(from, reduced, true);
    if (!by_rows) return HLM_OK;
    bucket_own_entries(own, reduced, false);
    hlm_open_buckets(reduced->own_start, (int32_t)order);
    bucket_own_entries(own, reduced, true);
    return HLM_OK;
}
