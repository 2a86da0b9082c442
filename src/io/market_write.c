#include <inttypes.h>
#include <math.h>

#include "io/market.h"
#include "linear/import.h"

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

static hlm_status put_matrix(const hlm_scalar_matrix *scalar, hlm_output *output) {
    const hlm_matrix *a = &scalar->matrix;
    hlm_put_text(output, "%%MatrixMarket matrix coordinate real ");
    hlm_put_text(output, a->part == HLM_WHOLE ? "general" : "symmetric");
    hlm_put_unsigned(output, '\n', (uint64_t)a->rows);
    hlm_put_unsigned(output, ' ', (uint64_t)a->columns);
    hlm_put_unsigned(output, ' ', (uint64_t)a->entries);
    const bool mirrored = a->part == HLM_UPPER;
    hlm_walker w = {.matrix = a, .indices = hlm_indices_of(a)};
    for (int32_t e = 0; e < a->entries; e++) {
        const double value = value_at(a->values, a->number, scalar->source ? scalar->source[e] : e);
        hlm_walk_to(&w, e);
        hlm_put_unsigned(output, '\n', (uint64_t)(mirrored ? w.column : w.row) + 1);
        hlm_put_unsigned(output, ' ', (uint64_t)(mirrored ? w.row : w.column) + 1);
        HLM_TRY(put_value(output, ' ', value, w.row, w.column));
    }
    hlm_put_text(output, "\n");
    return HLM_OK;
}

hlm_status hlm_market_write(const hlm_matrix *matrix, hlm_output *output) {
    HLM_TRY(hlm_check_matrix(matrix, output->error));
    HLM_TRY(check_numbers(matrix->number, matrix->memory, output));
    const hlm_indices indices = hlm_indices_of(matrix);
    if ((indices.counts[0] > 0 && !indices.arrays[0]) ||
        (matrix->entries > 0 && !(indices.arrays[1] && matrix->values)))
        return REFUSE(output, "an array of the matrix is NULL; give all that its format needs");
    HLM_TRY(hlm_check_indices(matrix, indices, output->error));
    hlm_arena scratch = {0};
    hlm_scalar_matrix scalar;
    hlm_status status = hlm_expand_blocks(matrix, indices, &scratch, &scalar, output->error);
    if (status == HLM_OK) status = put_matrix(&scalar, output);
    hlm_arena_release(&scratch);
    return status;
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
