#include "linear/csr.h"

#include <string.h>

int32_t hlm_find_entry(const hlm_csr *a, int32_t row, int32_t column) {
    int32_t low = a->start[row], high = a->start[row + 1];
    while (low < high) {
        const int32_t middle = low + (high - low) / 2;
        if (a->column[middle] == column) return middle;
        if (a->column[middle] < column)
            low = middle + 1;
        else
            high = middle;
    }
    return HLM_NONE;
}

int32_t hlm_longest_row(const hlm_csr *a) {
    int32_t longest = 0;
    for (int32_t row = 0; row < a->rows; row++) longest = HLM_MAX(longest, hlm_row_length(a, row));
    return longest;
}

bool hlm_csr_transpose(const hlm_csr *a, hlm_arena *arena, hlm_csr *transposed, int32_t **source) {
    int32_t *start = HLM_NEW_ZEROED(arena, int32_t, a->columns + 2LL);
    int32_t *column = HLM_NEW(arena, int32_t, a->entries);
    *source = HLM_NEW(arena, int32_t, a->entries);
    if (arena->failed) return false;
    for (int32_t e = 0; e < a->entries; e++) start[a->column[e] + 2]++;
    hlm_open_buckets(start, a->columns);
    for (int32_t row = 0; row < a->rows; row++)
        for (int32_t e = a->start[row]; e < a->start[row + 1]; e++) {
            const int32_t place = start[a->column[e] + 1]++;
            column[place] = row;
            (*source)[place] = e;
        }
    *transposed = (hlm_csr){a->columns, a->rows, a->entries, start, column, NULL};
    return true;
}

int32_t *hlm_csr_diagonal(const hlm_csr *a, hlm_arena *arena) {
    int32_t *diagonal = HLM_NEW(arena, int32_t, a->rows);
    for (int32_t row = 0; diagonal && row < a->rows; row++) {
        int32_t e = a->start[row];
        while (e < a->start[row + 1] && a->column[e] < row) e++;
        if (e == a->start[row + 1] || a->column[e] != row) return NULL;
        diagonal[row] = e;
    }
    return diagonal;
}

/* Going through the rows in order meets each other row's entries in order too. */
int32_t *hlm_csr_mirrors(const hlm_csr *a, hlm_arena *arena) {
    int32_t *next = HLM_NEW(arena, int32_t, a->rows), *mirror = HLM_NEW(arena, int32_t, a->entries);
    if (arena->failed) return NULL;
    memcpy(next, a->start, (size_t)a->rows * sizeof *next);
    for (int32_t row = 0; row < a->rows; row++)
        for (int32_t e = a->start[row]; e < a->start[row + 1]; e++) {
            const int32_t other = a->column[e];
            if (next[other] == a->start[other + 1] || a->column[next[other]] != row) return NULL;
            mirror[e] = next[other]++;
        }
    return mirror;
}

/* Both triangles by blocks, with rising columns: each as the block of `pattern` that it is, or is
 * the mirror of. Two counting sorts put them in order. */
static bool list_blocks(const hlm_pattern *pattern, hlm_arena *scratch, hlm_csr *blocks,
                        int32_t **block_of) {
    const int32_t count = pattern->columns, total = 2 * hlm_pattern_blocks(pattern) - count;
    int32_t *start = HLM_NEW_ZEROED(scratch, int32_t, count + 2);
    int32_t *other = HLM_NEW(scratch, int32_t, total), *block = HLM_NEW(scratch, int32_t, total);
    if (scratch->failed) return false;
    for (int32_t c = 0; c < count; c++) {
        start[c + 2] += pattern->start[c + 1] - pattern->start[c];
        for (int32_t b = pattern->start[c] + 1; b < pattern->start[c + 1]; b++)
            start[pattern->row[b] + 2]++;
    }
    hlm_open_buckets(start, count);
    for (int32_t c = 0; c < count; c++)
        for (int32_t b = pattern->start[c]; b < pattern->start[c + 1]; b++) {
            const int32_t row = pattern->row[b];
            other[start[c + 1]] = row, block[start[c + 1]++] = b;
            if (row != c) other[start[row + 1]] = c, block[start[row + 1]++] = b;
        }
    const hlm_csr unsorted = {count, count, total, start, other, NULL};
    if (!hlm_csr_transpose(&unsorted, scratch, blocks, block_of)) return false;
    for (int32_t e = 0; e < total; e++) (*block_of)[e] = block[(*block_of)[e]];
    return true;
}

/* Row `r` of a block row. Returns the next entry. */
static int32_t expand_row(const hlm_pattern *pattern, const hlm_csr *blocks,
                          const int32_t *block_of, int32_t row, int32_t r, int32_t next,
                          int32_t *columns, int32_t *source) {
    const int32_t height = hlm_pattern_width(pattern, row);
    for (int32_t e = blocks->start[row]; e < blocks->start[row + 1]; e++) {
        const int32_t column = blocks->column[e], width = hlm_pattern_width(pattern, column);
        for (int32_t c = 0; c < width; c++, next++) {
            const bool mirrored = column == row ? c > r : pattern->row[block_of[e]] != row;
            columns[next] = pattern->offset[column] + c;
            source[next] =
                pattern->value[block_of[e]] + (mirrored ? r * width + c : c * height + r);
        }
    }
    return next;
}

hlm_status hlm_csr_expand(const hlm_pattern *pattern, hlm_arena *arena, hlm_csr *a,
                          int32_t **source, hlm_error *error) {
    const int32_t order = hlm_pattern_order(pattern);
    int64_t entries = 2LL * hlm_pattern_values(pattern);
    for (int32_t c = 0; c < pattern->columns; c++)
        entries -= (int64_t)hlm_pattern_width(pattern, c) * hlm_pattern_width(pattern, c);
    if (entries > INT32_MAX) return HLM_FAIL_TOO_LARGE(error, "the matrix");
    int32_t *start = HLM_NEW_ZEROED(arena, int32_t, order + 1);
    int32_t *columns = HLM_NEW(arena, int32_t, entries), *block_of = NULL;
    *source = HLM_NEW(arena, int32_t, entries);
    hlm_arena scratch = {0};
    hlm_csr blocks;
    const bool listed = !arena->failed && list_blocks(pattern, &scratch, &blocks, &block_of);
    for (int32_t row = 0; listed && row < pattern->columns; row++)
        for (int32_t r = pattern->offset[row]; r < pattern->offset[row + 1]; r++)
            start[r + 1] = expand_row(pattern, &blocks, block_of, row, r - pattern->offset[row],
                                      start[r], columns, *source);
    hlm_arena_release(&scratch);
    *a = (hlm_csr){order, order, (int32_t)entries, start, columns, NULL};
    return listed ? HLM_OK : HLM_FAIL_MEMORY(error);
}
