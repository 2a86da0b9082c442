#include "systems.h"

test_system system_zero(int32_t rows, int32_t columns, uint64_t seed) {
    test_system s = {.rows = rows, .columns = columns};
    s.dense = HLM_NEW_ZEROED(&s.arena, double, (int64_t)rows *columns);
    s.b = HLM_NEW(&s.arena, double, rows);
    s.x = HLM_NEW_ZEROED(&s.arena, double, columns);
    assert_false(s.arena.failed);
    for (int32_t i = 0; i < rows; i++) s.b[i] = random_normal(&seed);
    return s;
}

/* Adds J^T J for a random J of `size` rows over two blocks. */
static void link_blocks(test_system *s, int32_t size, int32_t one, int32_t other, uint64_t *seed) {
    double *row = HLM_NEW(&s->arena, double, 2 * (int64_t)size);
    for (int32_t r = 0; r < size; r++) {
        for (int32_t i = 0; i < 2 * size; i++) row[i] = random_normal(seed);
        for (int32_t i = 0; i < 2 * size; i++)
            for (int32_t j = 0; j < 2 * size; j++)
                ENTRY(s, (i < size ? one : other) * size + i % size,
                      (j < size ? one : other) * size + j % size) += row[i] * row[j];
    }
}

test_system system_definite(int32_t blocks, int32_t size, int32_t links, uint64_t seed) {
    test_system s = system_zero(blocks * size, blocks * size, seed++);
    for (int32_t b = 1; b < blocks; b++) link_blocks(&s, size, b - 1, b, &seed);
    for (int32_t l = 0; l < links && blocks > 1; l++) {
        const int32_t one = random_below(&seed, blocks);
        link_blocks(&s, size, one, (one + 1 + random_below(&seed, blocks - 1)) % blocks, &seed);
    }
    for (int32_t i = 0; i < s.rows; i++) ENTRY(&s, i, i) += 0.1;
    return s;
}

test_system system_general(int32_t rows, int32_t columns, int32_t per_row, uint64_t seed) {
    test_system s = system_zero(rows, columns, seed++);
    for (int32_t r = 0; r < rows && columns > 0; r++) {
        for (int32_t i = 0; i < per_row; i++)
            ENTRY(&s, r, random_below(&seed, columns)) = random_normal(&seed);
        if (r < columns) ENTRY(&s, r, r) = 2 + per_row * random_uniform(&seed);
    }
    return s;
}

void system_close(test_system *s) {
    hlm_linear_destroy(s->linear);
    hlm_arena_release(&s->arena);
}

hlm_matrix system_matrix(test_system *s, int32_t format, int32_t part, int32_t base) {
    const bool by_columns = format == HLM_CSC;
    const int32_t lines = by_columns ? s->columns : s->rows;
    const int32_t length = by_columns ? s->rows : s->columns;
    int64_t room = 0;
    for (int64_t i = 0; i < (int64_t)lines * length; i++) room += s->dense[i] != 0;
    int32_t *starts = HLM_NEW(&s->arena, int32_t, lines + 1), count = 0;
    int32_t *rows = HLM_NEW(&s->arena, int32_t, room), *columns = HLM_NEW(&s->arena, int32_t, room);
    double *values = HLM_NEW(&s->arena, double, room);
    assert_false(s->arena.failed);
    for (int32_t line = 0; line < lines; line++) {
        starts[line] = count + base;
        for (int32_t i = 0; i < length; i++) {
            const int32_t r = by_columns ? i : line, c = by_columns ? line : i;
            if (ENTRY(s, r, c) == 0 || (part == HLM_LOWER && c > r) || (part == HLM_UPPER && c < r))
                continue;
            rows[count] = r + base, columns[count] = c + base;
            values[count++] = ENTRY(s, r, c);
        }
    }
    starts[lines] = count + base;
    return (hlm_matrix){.size = sizeof(hlm_matrix),
                        .format = format,
                        .part = part,
                        .base = base,
                        .rows = s->rows,
                        .columns = s->columns,
                        .entries = count,
                        .starts = format == HLM_COO ? NULL : starts,
                        .row_indices = format == HLM_CSR ? NULL : rows,
                        .column_indices = by_columns ? NULL : columns,
                        .values = values};
}

/* Returns whether it has an entry. */
static bool copy_block(const test_system *s, block_form f, int32_t top, int32_t left, double *to) {
    bool has_entry = false;
    for (int32_t r = top; r < top + f.height; r++)
        for (int32_t c = left; c < left + f.width; c++) {
            const bool ignored = (f.part == HLM_LOWER && c > r) || (f.part == HLM_UPPER && c < r);
            const int32_t place = f.order == HLM_ROW_MAJOR ? (r - top) * f.width + c - left
                                                           : (c - left) * f.height + r - top;
            to[place] = ignored ? (double)NAN : ENTRY(s, r, c);
            has_entry |= !ignored && ENTRY(s, r, c) != 0;
        }
    return has_entry;
}

hlm_matrix system_blocks(test_system *s, block_form f) {
    const int32_t rows = s->rows / f.height, columns = s->columns / f.width;
    int32_t *starts = HLM_NEW(&s->arena, int32_t, rows + 1), count = 0;
    int32_t *indices = HLM_NEW(&s->arena, int32_t, (int64_t)rows * columns);
    double *values = HLM_NEW(&s->arena, double, (int64_t)s->rows * s->columns);
    assert_false(s->arena.failed);
    for (int32_t r = 0; r < rows; r++) {
        starts[r] = count + f.base;
        for (int32_t c = 0; c < columns; c++)
            if (copy_block(s, f, r * f.height, c * f.width,
                           values + (int64_t)count * f.height * f.width))
                indices[count++] = c + f.base;
    }
    starts[rows] = count + f.base;
    return (hlm_matrix){.size = sizeof(hlm_matrix),
                        .format = HLM_BSR,
                        .part = f.part,
                        .base = f.base,
                        .rows = s->rows,
                        .columns = s->columns,
                        .entries = count,
                        .starts = starts,
                        .column_indices = indices,
                        .values = values,
                        .block_height = f.height,
                        .block_width = f.width,
                        .block_order = f.order};
}

hlm_vectors system_vector(double *values, int32_t length) {
    return (hlm_vectors){
        .size = sizeof(hlm_vectors), .count = 1, .length = length, .values = values};
}

hlm_status system_analyse(test_system *s, const hlm_matrix *a, const char *const *settings) {
    hlm_linear_destroy(s->linear);
    assert_int_equal(hlm_linear_create(&s->linear), HLM_OK);
    hlm_options *options = tested_options(settings);
    const hlm_status status = hlm_linear_analyse(s->linear, a, options);
    hlm_options_destroy(options);
    return status;
}

static hlm_status summarised(test_system *s, hlm_status status) {
    assert_int_equal(status == HLM_OK, hlm_linear_message(s->linear)[0] == '\0');
    s->summary.size = sizeof s->summary;
    assert_int_equal(hlm_linear_get_summary(s->linear, &s->summary), HLM_OK);
    return status;
}

hlm_status system_solve(test_system *s, const char *const *settings) {
    const hlm_matrix a = system_matrix(s, HLM_CSR, HLM_WHOLE, 0);
    const hlm_vectors b = system_vector(s->b, s->rows), x = system_vector(s->x, s->columns);
    HLM_TRY(system_analyse(s, &a, settings));
    return summarised(s, hlm_linear_factor_and_solve(s->linear, &a, &b, &x));
}

hlm_status system_solve_apart(test_system *s) {
    const hlm_matrix a = system_matrix(s, HLM_CSR, HLM_WHOLE, 0);
    const hlm_vectors b = system_vector(s->b, s->rows), x = system_vector(s->x, s->columns);
    const hlm_status status = hlm_linear_factor(s->linear, &a);
    return summarised(s, status == HLM_OK ? hlm_linear_solve(s->linear, &b, &x) : status);
}

static long double row_residual(const test_system *s, int32_t row, long double *size) {
    long double r = (long double)s->b[row];
    *size = fabsl(r);
    for (int32_t c = 0; c < s->columns; c++) {
        if (ENTRY(s, row, c) == 0) continue;
        const long double term = (long double)ENTRY(s, row, c) * (long double)s->x[c];
        r -= term, *size += fabsl(term);
    }
    return r;
}

double system_backward_error(const test_system *s) {
    long double worst = 0, size = 0;
    for (int32_t row = 0; row < s->rows; row++) {
        const long double r = fabsl(row_residual(s, row, &size));
        if (isnan(r)) return (double)r;
        if (r > worst * size) worst = r / size;
    }
    return (double)worst;
}

double system_residual(const test_system *s) {
    long double sum = 0, size = 0;
    for (int32_t row = 0; row < s->rows; row++) sum += powl(row_residual(s, row, &size), 2);
    return (double)sqrtl(sum);
}

double system_gradient(const test_system *s) {
    long double *gradient = calloc((size_t)s->columns + 1, sizeof *gradient);
    assert_non_null(gradient);
    long double a = 0, b = 0, sum = 0, size = 0;
    for (int32_t row = 0; row < s->rows; row++) {
        const long double r = row_residual(s, row, &size);
        b += (long double)s->b[row] * (long double)s->b[row];
        for (int32_t c = 0; c < s->columns; c++) {
            const long double entry = (long double)ENTRY(s, row, c);
            gradient[c] += entry * r, a += entry * entry;
        }
    }
    for (int32_t c = 0; c < s->columns; c++) sum += gradient[c] * gradient[c];
    free(gradient);
    return sum == 0 ? 0 : (double)sqrtl(sum / (a * b));
}
