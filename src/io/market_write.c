#include <inttypes.h>
#include <math.h>

#include "base/common.h"
#include "io/market.h"

#define REFUSE(output, ...) HLM_FAIL((output)->error, HLM_BAD_INPUT, __VA_ARGS__)

static hlm_status check_numbers(int32_t number, int32_t memory, hlm_output *output) {
    if (number != HLM_DOUBLE && number != HLM_FLOAT)
        return REFUSE(output, "`number` cannot be %d; use HLM_DOUBLE or HLM_FLOAT", number);
    if (memory != HLM_HOST_MEMORY)
        return REFUSE(output, "only host memory can be written; copy the arrays there first");
    return HLM_OK;
}

static double value_at(const void *values, int32_t number, int64_t index) {
    return number == HLM_FLOAT ? (double)((const float *)values)[index]
                               : ((const double *)values)[index];
}

/* `row` and `column` are for the message. */
static hlm_status put_value(hlm_output *output, char separator, double value, int64_t row,
                            int64_t column) {
    if (!isfinite(value))
        return REFUSE(output,
                      "%s: entry (%" PRId64 ", %" PRId64 "), counted from 1, is not finite; "
                      "write finite values alone",
                      output->name, row + 1, column + 1);
    hlm_put_real(output, separator, value, '.');
    return HLM_OK;
}

static bool is_count(int64_t count) {
    return count >= 0 && count <= INT32_MAX;
}

static hlm_status check_starts(const hlm_matrix *a, hlm_output *output) {
    const int64_t lines = a->format == HLM_CSR ? a->rows : a->columns;
    bool rising = a->starts[0] == a->base && a->starts[lines] == a->entries + a->base;
    for (int64_t i = 0; i < lines && rising; i++) rising = a->starts[i] <= a->starts[i + 1];
    if (rising) return HLM_OK;
    return REFUSE(output,
                  "`starts` does not rise from %d to %" PRId64 "; check it, `base` and "
                  "`entries`",
                  a->base, a->entries + a->base);
}

static hlm_status check_matrix(const hlm_matrix *a, hlm_output *output) {
    HLM_TRY(check_numbers(a->number, a->memory, output));
    if (a->format < HLM_CSR || a->format > HLM_COO || a->part < HLM_WHOLE || a->part > HLM_UPPER ||
        a->base < 0 || a->base > 1)
        return REFUSE(output, "the matrix's `format`, `part` or `base` is unknown; use the values "
                              "of linear.h");
    if (!is_count(a->rows) || !is_count(a->columns) || !is_count(a->entries))
        return REFUSE(output, "the matrix's sizes are out of range; keep them from 0 to 2^31 - 1");
    if (a->part != HLM_WHOLE && a->rows != a->columns)
        return REFUSE(output, "only a square matrix has a triangle; use HLM_WHOLE");
    const bool has_indices =
        (a->format == HLM_CSR || a->row_indices) && (a->format == HLM_CSC || a->column_indices);
    if ((a->format != HLM_COO && !a->starts) || (a->entries > 0 && !(has_indices && a->values)))
        return REFUSE(output, "an array of the matrix is NULL; give all that its format needs");
    return a->format == HLM_COO ? HLM_OK : check_starts(a, output);
}

static hlm_status put_entry(const hlm_matrix *a, int64_t entry, int64_t line, hlm_output *output) {
    const int64_t row = a->format == HLM_CSR ? line : (int64_t)a->row_indices[entry] - a->base;
    const int64_t column =
        a->format == HLM_CSC ? line : (int64_t)a->column_indices[entry] - a->base;
    const bool inside = row >= 0 && row < a->rows && column >= 0 && column < a->columns;
    if (!inside || (a->part == HLM_LOWER && row < column) || (a->part == HLM_UPPER && row > column))
        return REFUSE(output, "entry (%" PRId64 ", %" PRId64 ") is outside the %s", row + a->base,
                      column + a->base,
                      inside ? "triangle that `part` names; correct that, or leave the entry out"
                             : "matrix; check the indices, the sizes and `base`");
    const bool mirrored = a->part == HLM_UPPER;
    hlm_put_unsigned(output, '\n', (uint64_t)(mirrored ? column : row) + 1);
    hlm_put_unsigned(output, ' ', (uint64_t)(mirrored ? row : column) + 1);
    return put_value(output, ' ', value_at(a->values, a->number, entry), row, column);
}

hlm_status hlm_market_write(const hlm_matrix *matrix, hlm_output *output) {
    HLM_TRY(check_matrix(matrix, output));
    hlm_put_text(output, "%%MatrixMarket matrix coordinate real ");
    hlm_put_text(output, matrix->part == HLM_WHOLE ? "general" : "symmetric");
    hlm_put_unsigned(output, '\n', (uint64_t)matrix->rows);
    hlm_put_unsigned(output, ' ', (uint64_t)matrix->columns);
    hlm_put_unsigned(output, ' ', (uint64_t)matrix->entries);
    for (int64_t entry = 0, line = 0; entry < matrix->entries; entry++) {
        while (matrix->format != HLM_COO && matrix->starts[line + 1] - matrix->base <= entry)
            line++;
        HLM_TRY(put_entry(matrix, entry, line, output));
    }
    hlm_put_text(output, "\n");
    return HLM_OK;
}

hlm_status hlm_market_write_vectors(const hlm_vectors *vectors, hlm_output *output) {
    HLM_TRY(check_numbers(vectors->number, vectors->memory, output));
    const int64_t stride = vectors->stride ? vectors->stride : vectors->length;
    if (vectors->count < 0 || vectors->length < 0 || stride < vectors->length)
        return REFUSE(output, "the vectors' sizes are wrong; give a count and a length from 0, and "
                              "a stride of 0 or at least the length");
    if (!vectors->values && vectors->count > 0 && vectors->length > 0)
        return REFUSE(output, "the vectors' `values` is NULL; give their array");
    hlm_put_text(output, "%%MatrixMarket matrix array real general");
    hlm_put_unsigned(output, '\n', (uint64_t)vectors->length);
    hlm_put_unsigned(output, ' ', (uint64_t)vectors->count);
    for (int64_t column = 0; column < vectors->count; column++)
        for (int64_t row = 0; row < vectors->length; row++) {
            const double value = value_at(vectors->values, vectors->number, column * stride + row);
            HLM_TRY(put_value(output, '\n', value, row, column));
        }
    hlm_put_text(output, "\n");
    return HLM_OK;
}
