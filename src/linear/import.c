#include "linear/import.h"

#include <inttypes.h>

/* One less than would fit, for the loops that count to one past the end. */
enum { MOST = INT32_MAX - 2 };

hlm_indices hlm_indices_of(const hlm_matrix *m) {
    if (m->format == HLM_CSR)
        return (hlm_indices){{m->starts, m->column_indices}, {m->rows + 1, m->entries}};
    if (m->format == HLM_CSC)
        return (hlm_indices){{m->starts, m->row_indices}, {m->columns + 1, m->entries}};
    return (hlm_indices){{m->row_indices, m->column_indices}, {m->entries, m->entries}};
}

hlm_status hlm_check_matrix(const hlm_matrix *m, hlm_error *error) {
    if (!m || m->size < sizeof *m)
        return HLM_FAIL(error, HLM_BAD_INPUT,
                        "the matrix is NULL, or its size is not set; set it to sizeof(hlm_matrix)");
    const struct {
        int32_t value, most;
        const char *name, *choices;
    } fields[] = {{m->format, HLM_COO, "format", "HLM_CSR, HLM_CSC or HLM_COO"},
                  {m->part, HLM_UPPER, "part", "HLM_WHOLE, HLM_LOWER or HLM_UPPER"},
                  {m->base, 1, "base", "0 or 1"},
                  {m->number, HLM_FLOAT, "number", "HLM_DOUBLE or HLM_FLOAT"},
                  {m->memory, HLM_DEVICE_MEMORY, "memory", "HLM_HOST_MEMORY or HLM_DEVICE_MEMORY"}};
    for (int32_t i = 0; i < HLM_COUNT_OF(fields); i++)
        if (fields[i].value < 0 || fields[i].value > fields[i].most)
            return HLM_FAIL(error, HLM_BAD_INPUT, "the matrix's %s is %d; use %s", fields[i].name,
                            fields[i].value, fields[i].choices);
    if (HLM_MIN(HLM_MIN(m->rows, m->columns), m->entries) < 0 ||
        HLM_MAX(HLM_MAX(m->rows, m->columns), m->entries) > MOST)
        return HLM_FAIL(error, HLM_BAD_INPUT,
                        "the matrix is %" PRId64 " x %" PRId64 " with %" PRId64
                        " entries; each of these must be from 0 to %d",
                        m->rows, m->columns, m->entries, MOST);
    if (m->part != HLM_WHOLE && m->rows != m->columns)
        return HLM_FAIL(error, HLM_BAD_INPUT,
                        "a triangle was given of a matrix that is %" PRId64 " x %" PRId64
                        "; give all of it, as HLM_WHOLE",
                        m->rows, m->columns);
    return HLM_OK;
}

/* Walks through the entries in the caller's order, counting from 0. */
typedef struct {
    const hlm_matrix *matrix;
    hlm_indices indices;
    int32_t line; /* the row of CSR, or the column of CSC */
    int64_t row, column;
} walker;

static inline void visit(walker *w, int32_t entry) {
    const int32_t *first = w->indices.arrays[0], base = w->matrix->base;
    const int64_t second = (int64_t)w->indices.arrays[1][entry] - base;
    if (w->matrix->format == HLM_COO) {
        w->row = (int64_t)first[entry] - base, w->column = second;
        return;
    }
    while (entry >= first[w->line + 1] - base) w->line++;
    w->row = w->matrix->format == HLM_CSR ? w->line : second;
    w->column = w->matrix->format == HLM_CSR ? second : w->line;
}

static hlm_status check_starts(const hlm_matrix *m, hlm_indices indices, hlm_error *error) {
    const int32_t *starts = indices.arrays[0];
    const int64_t last = indices.counts[0] - 1;
    if (starts[0] != m->base || starts[last] != m->entries + m->base)
        return HLM_FAIL(error, HLM_BAD_INPUT,
                        "the starts run from %d to %d; with base %d and %" PRId64
                        " entries, they must run from %d to %" PRId64,
                        starts[0], starts[last], m->base, m->entries, m->base,
                        m->entries + m->base);
    for (int64_t i = 0; i < last; i++)
        if (starts[i + 1] < starts[i])
            return HLM_FAIL(error, HLM_BAD_INPUT,
                            "%s %" PRId64 " starts at %d and ends at %d; starts must never fall",
                            m->format == HLM_CSR ? "row" : "column", i + m->base, starts[i],
                            starts[i + 1]);
    return HLM_OK;
}

hlm_status hlm_check_indices(const hlm_matrix *m, hlm_indices indices, hlm_error *error) {
    if (m->format != HLM_COO) HLM_TRY(check_starts(m, indices, error));
    walker w = {.matrix = m, .indices = indices};
    for (int32_t e = 0; e < m->entries; e++) {
        visit(&w, e);
        const char *fault = NULL;
        if (w.row < 0 || w.row >= m->rows || w.column < 0 || w.column >= m->columns)
            fault = "is out of range; check the matrix's size, and its base";
        else if (m->format != HLM_COO && e > indices.arrays[0][w.line] - m->base &&
                 indices.arrays[1][e] <= indices.arrays[1][e - 1])
            fault = "is unsorted or repeated; sort the indices, or give the matrix as HLM_COO";
        else if (m->part == HLM_LOWER ? w.column > w.row : m->part == HLM_UPPER && w.column < w.row)
            fault = "lies outside the triangle that was named; leave it out, or use HLM_WHOLE";
        if (fault)
            return HLM_FAIL(error, HLM_BAD_INPUT,
                            "entry %d, at row %" PRId64 " and column %" PRId64 ", %s", e + m->base,
                            w.row + m->base, w.column + m->base, fault);
    }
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

static void place_all(const sorter *s, walker w, bool pad) {
    const bool is_triangle = w.matrix->part != HLM_WHOLE;
    for (int32_t e = 0; e < w.matrix->entries; e++) {
        visit(&w, e);
        place(s, w.row, w.column, e);
        if (w.row != w.column && (is_triangle || pad))
            place(s, w.column, w.row, is_triangle ? e : HLM_NONE);
    }
    for (int32_t i = 0; pad && i < w.matrix->rows; i++) place(s, i, i, HLM_NONE);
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

static bool sort(walker w, bool pad, int64_t room, hlm_arena *arena, hlm_arena *scratch,
                 hlm_import *import) {
    const int32_t rows = (int32_t)w.matrix->rows, columns = (int32_t)w.matrix->columns;
    const sorter s = {HLM_NEW_ZEROED(scratch, int32_t, columns + 2LL),
                      HLM_NEW(scratch, int32_t, room), HLM_NEW(scratch, int32_t, room)};
    if (scratch->failed) return false;
    place_all(&(sorter){.start = s.start}, w, pad);
    hlm_open_buckets(s.start, columns);
    place_all(&s, w, pad);
    const hlm_csr by_columns = {columns, rows, s.start[columns], s.start, s.row, NULL};
    hlm_csr sorted;
    int32_t *sources = NULL;
    if (!hlm_csr_transpose(&by_columns, scratch, &sorted, &sources)) return false;
    for (int32_t e = 0; e < sorted.entries; e++) sources[e] = s.source[sources[e]];
    return merge(&sorted, sources, arena, import);
}

hlm_status hlm_import_matrix(const hlm_matrix *m, hlm_indices indices, bool pad, hlm_arena *arena,
                             hlm_import *import, hlm_error *error) {
    if (m->format == HLM_CSR && m->part == HLM_WHOLE && !pad) {
        *import =
            (hlm_import){.pattern = {(int32_t)m->rows, (int32_t)m->columns, (int32_t)m->entries,
                                     indices.arrays[0], indices.arrays[1], NULL}};
        const int32_t **arrays[] = {&import->pattern.start, &import->pattern.column};
        for (int32_t a = 0; a < 2 && m->base != 0; a++) {
            int32_t *from_zero = HLM_NEW(arena, int32_t, indices.counts[a]);
            if (!from_zero) return HLM_FAIL_MEMORY(error);
            for (int64_t i = 0; i < indices.counts[a]; i++) from_zero[i] = indices.arrays[a][i] - 1;
            *arrays[a] = from_zero;
        }
        return HLM_OK;
    }
    const int64_t room = m->entries * (pad || m->part != HLM_WHOLE ? 2 : 1) + (pad ? m->rows : 0);
    if (room > MOST) return HLM_FAIL_TOO_LARGE(error, "both triangles of the matrix");
    hlm_arena scratch = {0};
    const bool sorted =
        sort((walker){.matrix = m, .indices = indices}, pad, room, arena, &scratch, import);
    hlm_arena_release(&scratch);
    return sorted ? HLM_OK : HLM_FAIL_MEMORY(error);
}
