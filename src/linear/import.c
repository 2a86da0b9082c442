#include "linear/import.h"

/* Row `r` of block row `line`. Of a triangle's diagonal blocks, only that triangle counts. Returns
 * the next entry. */
static int32_t expand_row(const hlm_matrix *m, hlm_indices indices, int32_t line, int32_t r,
                          int32_t next, int32_t *columns, int32_t *source) {
    const int32_t height = m->block_height, width = m->block_width, *starts = indices.arrays[0];
    const bool by_rows = m->block_order == HLM_ROW_MAJOR;
    for (int32_t b = starts[line] - m->base; b < starts[line + 1] - m->base; b++) {
        const int32_t first = (indices.arrays[1][b] - m->base) * width;
        for (int32_t c = 0; c < width; c++) {
            if (!hlm_is_in_part(m->part, line * height + r, first + c)) continue;
            columns[next] = first + c;
            source[next++] = b * height * width + (by_rows ? r * width + c : c * height + r);
        }
    }
    return next;
}

hlm_status hlm_expand_blocks(const hlm_matrix *m, hlm_indices indices, hlm_arena *arena,
                             hlm_scalar_matrix *scalar, hlm_error *error) {
    *scalar = (hlm_scalar_matrix){*m, NULL};
    hlm_matrix *s = &scalar->matrix;
    s->starts = s->row_indices = indices.arrays[0], s->column_indices = indices.arrays[1];
    if (m->format == HLM_CSC) s->row_indices = indices.arrays[1];
    if (m->format != HLM_BSR) return HLM_OK;
    const int64_t count = hlm_value_count(m);
    if (count > HLM_MOST_ENTRIES) return HLM_FAIL_TOO_LARGE(error, "the matrix's numbers");
    int32_t *starts = HLM_NEW_ZEROED(arena, int32_t, m->rows + 1);
    int32_t *columns = HLM_NEW(arena, int32_t, count), *source = HLM_NEW(arena, int32_t, count);
    if (arena->failed) return HLM_FAIL_MEMORY(error);
    for (int32_t row = 0; row < m->rows; row++)
        starts[row + 1] = expand_row(m, indices, row / m->block_height, row % m->block_height,
                                     starts[row], columns, source);
    s->format = HLM_CSR, s->base = 0, s->entries = starts[m->rows];
    s->starts = starts, s->column_indices = columns, scalar->source = source;
    return HLM_OK;
}

/* Entries on their way into columns. Without `row` they are only counted. */
typedef struct {
    int32_t *start, *row, *source;
} sorter;

static inline void place(const sorter *s, int64_t row, int64_t column, int32_t source) {
    if (!s->row) {
        s->start[column + 2]++;
        return;
    }
    s->row[s->start[column + 1]] = (int32_t)row;
    s->source[s->start[column + 1]++] = source;
}

static void place_all(const sorter *s, const hlm_scalar_matrix *scalar, bool pad) {
    const hlm_matrix *m = &scalar->matrix;
    const bool is_triangle = m->part != HLM_WHOLE;
    hlm_walker w = {.matrix = m, .indices = hlm_indices_of(m)};
    for (int32_t e = 0; e < m->entries; e++) {
        const int32_t source = scalar->source ? scalar->source[e] : e;
        hlm_walk_to(&w, e);
        place(s, w.row, w.column, source);
        if (w.row != w.column && (is_triangle || pad))
            place(s, w.column, w.row, is_triangle ? source : HLM_NONE);
    }
    for (int32_t i = 0; pad && i < m->rows; i++) place(s, i, i, HLM_NONE);
}

/* Makes one entry of each run of equal ones. Padding that meets a real entry is dropped. */
static bool merge(const hlm_csr *sorted, const int32_t *sources, hlm_arena *arena,
                  hlm_import *import) {
    int32_t *start = HLM_NEW_ZEROED(arena, int32_t, sorted->rows + 1LL);
    int32_t *column = HLM_NEW(arena, int32_t, sorted->entries);
    int32_t *map = HLM_NEW(arena, int32_t, sorted->entries);
    int32_t *map_start = HLM_NEW(arena, int32_t, sorted->entries + 1LL);
    if (arena->failed) return false;
    int32_t entries = 0, mapped = 0;
    for (int32_t row = 0; row < sorted->rows; start[++row] = entries)
        for (int32_t e = sorted->start[row]; e < sorted->start[row + 1]; e++) {
            if (entries == start[row] || column[entries - 1] != sorted->column[e]) {
                column[entries] = sorted->column[e];
                map_start[entries++] = mapped;
            } else if (sources[e] == HLM_NONE) {
                continue;
            } else if (map[mapped - 1] == HLM_NONE) {
                mapped--;
            }
            map[mapped++] = sources[e];
        }
    map_start[entries] = mapped;
    *import = (hlm_import){{sorted->rows, sorted->columns, entries, start, column, NULL},
                           map,
                           mapped > entries ? map_start : NULL,
                           mapped};
    return true;
}

static hlm_status sort(const hlm_scalar_matrix *scalar, bool pad, hlm_arena *arena,
                       hlm_arena *scratch, hlm_import *import, hlm_error *error) {
    const hlm_matrix *m = &scalar->matrix;
    const int32_t rows = (int32_t)m->rows, columns = (int32_t)m->columns;
    const int64_t room = m->entries * (pad || m->part != HLM_WHOLE ? 2 : 1) + (pad ? rows : 0);
    if (room > HLM_MOST_ENTRIES) return HLM_FAIL_TOO_LARGE(error, "both triangles of the matrix");
    const sorter s = {HLM_NEW_ZEROED(scratch, int32_t, columns + 2LL),
                      HLM_NEW(scratch, int32_t, room), HLM_NEW(scratch, int32_t, room)};
    if (scratch->failed) return HLM_FAIL_MEMORY(error);
    place_all(&(sorter){.start = s.start}, scalar, pad);
    hlm_open_buckets(s.start, columns);
    place_all(&s, scalar, pad);
    const hlm_csr by_columns = {columns, rows, s.start[columns], s.start, s.row, NULL};
    hlm_csr sorted;
    int32_t *sources = NULL;
    if (!hlm_csr_transpose(&by_columns, scratch, &sorted, &sources)) return HLM_FAIL_MEMORY(error);
    for (int32_t e = 0; e < sorted.entries; e++) sources[e] = s.source[sources[e]];
    return merge(&sorted, sources, arena, import) ? HLM_OK : HLM_FAIL_MEMORY(error);
}

/* For the whole of a matrix, by rows. */
static hlm_status adopt(const hlm_scalar_matrix *scalar, hlm_arena *arena, hlm_import *import,
                        hlm_error *error) {
    const hlm_matrix *m = &scalar->matrix;
    hlm_indices indices = hlm_indices_of(m);
    if (!hlm_count_from_zero(&indices, m->base, arena)) return HLM_FAIL_MEMORY(error);
    *import = (hlm_import){.pattern = {(int32_t)m->rows, (int32_t)m->columns, (int32_t)m->entries,
                                       indices.arrays[0], indices.arrays[1], NULL},
                           .map = scalar->source,
                           .map_count = scalar->source ? (int32_t)m->entries : 0};
    return HLM_OK;
}

hlm_status hlm_import_matrix(const hlm_matrix *m, hlm_indices indices, bool pad, hlm_arena *arena,
                             hlm_import *import, hlm_error *error) {
    hlm_scalar_matrix scalar;
    if ((m->format == HLM_CSR || m->format == HLM_BSR) && m->part == HLM_WHOLE && !pad) {
        HLM_TRY(hlm_expand_blocks(m, indices, arena, &scalar, error));
        return adopt(&scalar, arena, import, error);
    }
    hlm_arena scratch = {0};
    hlm_status status = hlm_expand_blocks(m, indices, &scratch, &scalar, error);
    if (status == HLM_OK) status = sort(&scalar, pad, arena, &scratch, import, error);
    hlm_arena_release(&scratch);
    return status;
}
