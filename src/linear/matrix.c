#include "linear/matrix.h"

#include <inttypes.h>

static hlm_status check_choices(const hlm_matrix *m, hlm_error *error) {
    const struct {
        int32_t value, most;
        const char *name, *choices;
    } fields[] = {{m->format, HLM_BSR, "format", "HLM_CSR, HLM_CSC, HLM_COO or HLM_BSR"},
                  {m->part, HLM_UPPER, "part", "HLM_WHOLE, HLM_LOWER or HLM_UPPER"},
                  {m->base, 1, "base", "0 or 1"},
                  {m->number, HLM_FLOAT, "number", "HLM_DOUBLE or HLM_FLOAT"},
                  {m->memory, HLM_DEVICE_MEMORY, "memory", "HLM_HOST_MEMORY or HLM_DEVICE_MEMORY"},
                  {m->format == HLM_BSR ? m->block_order : 0, HLM_COLUMN_MAJOR, "block_order",
                   "HLM_ROW_MAJOR or HLM_COLUMN_MAJOR"}};
    for (int32_t i = 0; i < HLM_COUNT_OF(fields); i++)
        if (fields[i].value < 0 || fields[i].value > fields[i].most)
            return HLM_FAIL(error, HLM_BAD_INPUT, "the matrix's %s is %d; use %s", fields[i].name,
                            fields[i].value, fields[i].choices);
    return HLM_OK;
}

static hlm_status check_block_shape(const hlm_matrix *m, hlm_error *error) {
    const struct {
        int32_t side;
        int64_t whole;
        const char *name, *whole_name;
    } sides[] = {{m->block_height, m->rows, "block_height", "rows"},
                 {m->block_width, m->columns, "block_width", "columns"}};
    for (int32_t i = 0; i < HLM_COUNT_OF(sides); i++)
        if (sides[i].side < 1 || sides[i].whole % sides[i].side != 0)
            return HLM_FAIL(error, HLM_BAD_INPUT,
                            "the matrix's %s is %d; give one from 1 on that divides its %" PRId64
                            " %s, which count numbers and not blocks",
                            sides[i].name, sides[i].side, sides[i].whole, sides[i].whole_name);
    if ((int64_t)m->block_height * m->block_width > HLM_MOST_ENTRIES)
        return HLM_FAIL(error, HLM_BAD_INPUT,
                        "block_height and block_width are %d and %d; keep a block under 2^31 "
                        "numbers",
                        m->block_height, m->block_width);
    if (m->part != HLM_WHOLE && m->block_height != m->block_width)
        return HLM_FAIL(error, HLM_BAD_INPUT,
                        "a triangle was given of a matrix whose blocks are %d x %d; give all of "
                        "it, as HLM_WHOLE",
                        m->block_height, m->block_width);
    return HLM_OK;
}

hlm_status hlm_check_matrix(const hlm_matrix *m, hlm_error *error) {
    if (!m || m->size < sizeof *m)
        return HLM_FAIL(error, HLM_BAD_INPUT,
                        "the matrix is NULL, or its size is not set; set it to sizeof(hlm_matrix)");
    HLM_TRY(check_choices(m, error));
    const struct {
        int64_t value;
        const char *name;
    } counts[] = {{m->rows, "rows"}, {m->columns, "columns"}, {m->entries, "entries"}};
    for (int32_t i = 0; i < HLM_COUNT_OF(counts); i++)
        if (counts[i].value < 0 || counts[i].value > HLM_MOST_ENTRIES)
            return HLM_FAIL(error, HLM_BAD_INPUT,
                            "the matrix has %" PRId64 " %s; give from 0 to %d", counts[i].value,
                            counts[i].name, HLM_MOST_ENTRIES);
    if (m->part != HLM_WHOLE && m->rows != m->columns)
        return HLM_FAIL(error, HLM_BAD_INPUT,
                        "a triangle was given of a matrix that is %" PRId64 " x %" PRId64
                        "; give all of it, as HLM_WHOLE",
                        m->rows, m->columns);
    return m->format == HLM_BSR ? check_block_shape(m, error) : HLM_OK;
}

static int64_t rows_of_entries(const hlm_matrix *m) {
    return m->format == HLM_BSR ? m->rows / m->block_height : m->rows;
}

hlm_indices hlm_indices_of(const hlm_matrix *m) {
    if (m->format == HLM_COO)
        return (hlm_indices){{m->row_indices, m->column_indices},
                             {m->entries, m->entries},
                             {"row_indices", "column_indices"}};
    if (m->format == HLM_CSC)
        return (hlm_indices){
            {m->starts, m->row_indices}, {m->columns + 1, m->entries}, {"starts", "row_indices"}};
    return (hlm_indices){{m->starts, m->column_indices},
                         {rows_of_entries(m) + 1, m->entries},
                         {"starts", "column_indices"}};
}

bool hlm_count_from_zero(hlm_indices *indices, int32_t base, hlm_arena *arena) {
    for (int32_t a = 0; a < 2 && base != 0; a++) {
        int32_t *lowered = HLM_NEW(arena, int32_t, indices->counts[a]);
        if (!lowered) return false;
        for (int64_t i = 0; i < indices->counts[a]; i++) lowered[i] = indices->arrays[a][i] - base;
        indices->arrays[a] = lowered;
    }
    return true;
}

static hlm_status check_starts(const hlm_matrix *m, hlm_indices indices, hlm_error *error) {
    static const char *const lines[] = {
        [HLM_CSR] = "row", [HLM_CSC] = "column", [HLM_BSR] = "block row"};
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
                            lines[m->format], i + m->base, starts[i], starts[i + 1]);
    return HLM_OK;
}

hlm_status hlm_check_indices(const hlm_matrix *m, hlm_indices indices, hlm_error *error) {
    if (m->format != HLM_COO) HLM_TRY(check_starts(m, indices, error));
    const bool has_blocks = m->format == HLM_BSR;
    const int64_t rows = rows_of_entries(m);
    const int64_t columns = has_blocks ? m->columns / m->block_width : m->columns;
    hlm_walker w = {.matrix = m, .indices = indices};
    for (int32_t e = 0; e < m->entries; e++) {
        hlm_walk_to(&w, e);
        const char *fault = NULL;
        if (w.row < 0 || w.row >= rows || w.column < 0 || w.column >= columns)
            fault = "is out of range; check the matrix's size, and its base";
        else if (m->format != HLM_COO && e > indices.arrays[0][w.line] - m->base &&
                 indices.arrays[1][e] <= indices.arrays[1][e - 1])
            fault =
                has_blocks
                    ? "is unsorted or repeated; sort each row's blocks, and add up repeats"
                    : "is unsorted or repeated; sort the indices, or give the matrix as HLM_COO";
        else if (!hlm_is_in_part(m->part, w.row, w.column))
            fault = "lies outside the triangle that was named; leave it out, or use HLM_WHOLE";
        if (fault)
            return HLM_FAIL(error, HLM_BAD_INPUT,
                            "%s %d, at row %" PRId64 " and column %" PRId64 ", %s",
                            has_blocks ? "block" : "entry", e + m->base, w.row + m->base,
                            w.column + m->base, fault);
    }
    return HLM_OK;
}
