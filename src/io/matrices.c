/* Matrices and vectors to and from files: a file's list of entries becomes CSR, or dense columns.
 */
#include "io/matrices.h"

#include <math.h>
#include <stdlib.h>

#include "base/memory.h"
#include "io/input.h"
#include "io/market.h"

/* Asking the system how much memory there is pays only for more than this. */
enum { SURELY_AVAILABLE_BYTES = 64 << 20 };

hlm_status hlm_matrices_create(hlm_matrices **owner) {
    if (!owner) return HLM_BAD_INPUT;
    *owner = calloc(1, sizeof **owner);
    return *owner ? HLM_OK : HLM_OUT_OF_MEMORY;
}

void hlm_matrices_destroy(hlm_matrices *owner) {
    if (owner) hlm_arena_release(&owner->arena);
    free(owner);
}

const char *hlm_matrices_message(const hlm_matrices *owner) {
    return owner ? owner->error.text : "there is no matrices handle; create one first";
}

/* `theirs` is a struct that begins with its size. */
static hlm_status begin_call(hlm_matrices *owner, const char *path, const uint32_t *theirs,
                             size_t least_size) {
    if (!owner) return HLM_BAD_INPUT;
    hlm_arena_forget_failure(&owner->arena);
    if (!path || !*path)
        return HLM_FAIL(&owner->error, HLM_BAD_INPUT, "the file has no name; give a path, or -");
    if (theirs && *theirs >= least_size) return HLM_OK;
    return HLM_FAIL(&owner->error, HLM_BAD_INPUT,
                    "the struct is NULL or its `size` is too small; set that to its sizeof");
}

static hlm_status read_input(void *input, hlm_bytes *to, hlm_error *error) {
    return hlm_input_read(input, to, error);
}

hlm_status hlm_market_read_file(const char *path, hlm_market_file *file, hlm_error *error) {
    hlm_input input;
    hlm_status status = hlm_input_open(&input, path, error);
    hlm_scanner scanner = {
        .name = input.name, .read = read_input, .source = &input, .error = error};
    if (status == HLM_OK) status = hlm_market_read(&scanner, file);
    hlm_scanner_release(&scanner);
    hlm_input_close(&input);
    return status;
}

/* A file of three lines can name any size. */
static hlm_status check_memory(const hlm_market_file *file, double bytes, hlm_error *error) {
    if (bytes <= SURELY_AVAILABLE_BYTES || bytes <= (double)hlm_available_memory()) return HLM_OK;
    return HLM_FAIL(error, HLM_OUT_OF_MEMORY,
                    "%s: a matrix of %d x %d needs %.1f GB here, more than is free; check its "
                    "sizes, or use a larger machine",
                    file->name, file->rows, file->columns, bytes / 1e9);
}

static bool precedes(const hlm_market_entry *a, const hlm_market_entry *b) {
    return a->row != b->row ? a->row < b->row : a->column < b->column;
}

/* A stable counting sort. */
static bool sort_by(hlm_market_file *file, bool by_row) {
    const int32_t keys = by_row ? file->rows : file->columns;
    int32_t *next = calloc((size_t)keys + 1, sizeof *next);
    hlm_market_entry *sorted = next ? calloc((size_t)file->count + 1, sizeof *sorted) : NULL;
    if (sorted) {
        const hlm_market_entry *end = file->entries + file->count;
        for (const hlm_market_entry *at = file->entries; at < end; at++)
            next[(by_row ? at->row : at->column) + 1]++;
        for (int32_t key = 0; key < keys; key++) next[key + 1] += next[key];
        for (const hlm_market_entry *at = file->entries; at < end; at++)
            sorted[next[by_row ? at->row : at->column]++] = *at;
        free(file->entries);
        file->entries = sorted, file->capacity = file->count;
    }
    free(next);
    return sorted != NULL;
}

/* Sorts by row and then column. Most files are in order of the one or the other already. */
static hlm_status sort_entries(hlm_market_file *file, hlm_error *error) {
    bool by_rows = true, by_columns = true;
    for (int64_t i = 1; i < file->count && (by_rows || by_columns); i++) {
        by_rows &= !precedes(&file->entries[i], &file->entries[i - 1]);
        by_columns &= file->entries[i - 1].column <= file->entries[i].column;
    }
    if (by_rows || ((by_columns || sort_by(file, false)) && sort_by(file, true))) return HLM_OK;
    return HLM_FAIL_MEMORY(error);
}

static hlm_market_entry mirror_of(const hlm_market_file *file, hlm_market_entry entry) {
    return (hlm_market_entry){entry.column, entry.row,
                              file->symmetry == HLM_MARKET_SKEW ? -entry.value : entry.value};
}

static int compare_places(const void *a, const void *b) {
    return precedes(a, b) ? -1 : precedes(b, a);
}

/* Moves what is above the diagonal below it. An entry on both sides could be meant once or twice.
 */
static hlm_status fold(hlm_market_file *file, hlm_error *error) {
    bool above = false, below = false;
    for (int64_t i = 0; i < file->count; i++) {
        above |= file->entries[i].row < file->entries[i].column;
        below |= file->entries[i].row > file->entries[i].column;
    }
    if (above && below) HLM_TRY(sort_entries(file, error));
    for (int64_t i = 0; above && below && i < file->count; i++) {
        const hlm_market_entry mirror = mirror_of(file, file->entries[i]);
        if (mirror.row > mirror.column &&
            bsearch(&mirror, file->entries, (size_t)file->count, sizeof mirror, compare_places))
            return HLM_FAIL(error, HLM_BAD_INPUT,
                            "%s: entries (%d, %d) and (%d, %d) are both there, though the banner "
                            "says that each stands for the other; keep one triangle, or write "
                            "general in the banner",
                            file->name, mirror.row + 1, mirror.column + 1, mirror.column + 1,
                            mirror.row + 1);
    }
    for (int64_t i = 0; above && i < file->count; i++)
        if (file->entries[i].row < file->entries[i].column)
            file->entries[i] = mirror_of(file, file->entries[i]);
    return HLM_OK;
}

static hlm_status add_mirrors(hlm_market_file *file, hlm_error *error) {
    const int64_t stored = file->count;
    if (2 * stored > INT32_MAX)
        return HLM_FAIL(error, HLM_BAD_INPUT,
                        "%s: the matrix is too large; keep its two triangles below 2^31 entries",
                        file->name);
    if (!hlm_reserve(&file->entries, &file->capacity, 2 * stored, sizeof *file->entries))
        return HLM_FAIL_MEMORY(error);
    for (int64_t i = 0; i < stored; i++)
        if (file->entries[i].row != file->entries[i].column)
            file->entries[file->count++] = mirror_of(file, file->entries[i]);
    file->symmetry = HLM_MARKET_GENERAL;
    return HLM_OK;
}

/* Of sorted entries. */
static hlm_status sum_repeats(hlm_market_file *file, hlm_error *error) {
    int64_t kept = 0;
    for (int64_t i = 0; i < file->count; i++) {
        const hlm_market_entry entry = file->entries[i];
        if (kept == 0 || precedes(&file->entries[kept - 1], &entry)) {
            file->entries[kept++] = entry;
            continue;
        }
        file->entries[kept - 1].value += entry.value;
        if (!isfinite(file->entries[kept - 1].value))
            return HLM_FAIL(error, HLM_BAD_INPUT,
                            "%s: the repeats of entry (%d, %d) add up to more than a double "
                            "holds; scale the matrix",
                            file->name, entry.row + 1, entry.column + 1);
    }
    file->count = kept;
    return HLM_OK;
}

/* Leaves each place once, in the order of CSR. */
static hlm_status tidy(hlm_market_file *file, bool keep_triangle, hlm_error *error) {
    HLM_TRY(
        check_memory(file, (double)sizeof(int32_t) * HLM_MAX(file->rows, file->columns), error));
    if (file->symmetry != HLM_MARKET_GENERAL) HLM_TRY(fold(file, error));
    if (file->symmetry == HLM_MARKET_SKEW ||
        (file->symmetry == HLM_MARKET_SYMMETRIC && !keep_triangle))
        HLM_TRY(add_mirrors(file, error));
    HLM_TRY(sort_entries(file, error));
    return sum_repeats(file, error);
}

/* The zeros of an array are no part of its pattern. Those that coordinates name are. */
static hlm_status make_matrix(hlm_matrices *owner, hlm_market_file *file, hlm_matrix *matrix,
                              hlm_error *error) {
    HLM_TRY(tidy(file, true, error));
    int32_t *starts = HLM_NEW_ZEROED(&owner->arena, int32_t, (int64_t)file->rows + 1);
    int32_t *columns = HLM_NEW(&owner->arena, int32_t, file->count);
    double *values = HLM_NEW(&owner->arena, double, file->count);
    if (owner->arena.failed) return HLM_FAIL_MEMORY(error);
    int64_t kept = 0;
    for (int64_t i = 0; i < file->count; i++) {
        const hlm_market_entry entry = file->entries[i];
        if (file->is_array && entry.value == 0) continue;
        starts[entry.row + 1]++;
        columns[kept] = entry.column, values[kept++] = entry.value;
    }
    for (int32_t row = 0; row < file->rows; row++) starts[row + 1] += starts[row];
    const hlm_matrix ours = {.part = file->symmetry == HLM_MARKET_GENERAL ? HLM_WHOLE : HLM_LOWER,
                             .rows = file->rows,
                             .columns = file->columns,
                             .entries = kept,
                             .starts = starts,
                             .column_indices = columns,
                             .values = values};
    return hlm_export_struct(matrix, &ours, sizeof ours);
}

static hlm_status make_vectors(hlm_matrices *owner, hlm_market_file *file, hlm_vectors *vectors) {
    const int64_t length = file->rows, count = length * file->columns;
    HLM_TRY(check_memory(file, (double)sizeof(double) * (double)count, &owner->error));
    if (!file->is_array || file->symmetry != HLM_MARKET_GENERAL)
        HLM_TRY(tidy(file, false, &owner->error));
    double *values = HLM_NEW_ZEROED(&owner->arena, double, count);
    if (!values) return HLM_FAIL_MEMORY(&owner->error);
    for (int64_t i = 0; i < file->count; i++)
        values[file->entries[i].column * length + file->entries[i].row] = file->entries[i].value;
    const hlm_vectors ours = {
        .count = file->columns, .length = length, .stride = length, .values = values};
    return hlm_export_struct(vectors, &ours, sizeof ours);
}

hlm_status hlm_matrices_scan(hlm_matrices *owner, hlm_scanner *scanner, hlm_matrix *matrix) {
    hlm_arena_forget_failure(&owner->arena);
    hlm_market_file file = {0};
    hlm_status status = hlm_market_read(scanner, &file);
    if (status == HLM_OK) status = make_matrix(owner, &file, matrix, scanner->error);
    free(file.entries);
    return status;
}

hlm_status hlm_matrices_read(hlm_matrices *owner, const char *path, hlm_matrix *matrix) {
    HLM_TRY(begin_call(owner, path, (const uint32_t *)matrix, sizeof *matrix));
    hlm_market_file file = {0};
    hlm_status status = hlm_market_read_file(path, &file, &owner->error);
    if (status == HLM_OK) status = make_matrix(owner, &file, matrix, &owner->error);
    free(file.entries);
    return status;
}

hlm_status hlm_matrices_read_vectors(hlm_matrices *owner, const char *path, hlm_vectors *vectors) {
    HLM_TRY(begin_call(owner, path, (const uint32_t *)vectors, sizeof *vectors));
    hlm_market_file file = {0};
    hlm_status status = hlm_market_read_file(path, &file, &owner->error);
    if (status == HLM_OK) status = make_vectors(owner, &file, vectors);
    free(file.entries);
    return status;
}

hlm_status hlm_matrices_write(hlm_matrices *owner, const char *path, const hlm_matrix *matrix) {
    HLM_TRY(begin_call(owner, path, (const uint32_t *)matrix, sizeof *matrix));
    hlm_output output;
    hlm_status status = hlm_output_open(&output, path, &owner->error);
    if (status == HLM_OK) status = hlm_market_write(matrix, &output);
    return hlm_output_close(&output, status);
}

hlm_status hlm_matrices_write_vectors(hlm_matrices *owner, const char *path,
                                      const hlm_vectors *vectors) {
    HLM_TRY(begin_call(owner, path, (const uint32_t *)vectors, sizeof *vectors));
    hlm_output output;
    hlm_status status = hlm_output_open(&output, path, &owner->error);
    if (status == HLM_OK) status = hlm_market_write_vectors(vectors, &output);
    return hlm_output_close(&output, status);
}
