/* Finds the variables in a scalar pattern. Orderings and factorizations over blocks are several
 * times as fast, and blocks are the natural tiles of a preconditioner. */
#include <string.h>

#include "linear/csr.h"
#include "linear/traits.h"

enum { WIDEST_BLOCK = 16 };

static int32_t find_equal_rows(const hlm_csr *a, int32_t *offset) {
    int32_t count = 0;
    for (int32_t row = 0; row < a->rows; row++)
        if (row == 0 || row - offset[count - 1] == WIDEST_BLOCK || !hlm_row_repeats(a, row))
            offset[count++] = row;
    offset[count] = a->rows;
    return count;
}

/* The numbers that blocks of this size would hold, per entry, judged from a sample of them. */
static double padding(const hlm_csr *a, int32_t size, int32_t width, int32_t *seen_in) {
    enum { SAMPLES = 1024 };
    const int32_t blocks = a->rows / size, step = blocks / SAMPLES | 1;
    int64_t held = 0, entries = 0;
    memset(seen_in, 0xff, (size_t)a->columns * sizeof *seen_in);
    for (int64_t block = 0; block < blocks; block += step) {
        const int32_t first = a->start[block * size], end = a->start[(block + 1) * size];
        entries += end - first;
        for (int32_t e = first; e < end; e++) {
            int32_t *seen = &seen_in[a->column[e] / width];
            if (*seen != block) held += (int64_t)size * width;
            *seen = (int32_t)block;
        }
    }
    return (double)held / (double)HLM_MAX(entries, 1);
}

static int32_t cut_evenly(int32_t rows, int32_t size, int32_t *offset) {
    for (int32_t block = 0; block <= rows / size; block++) offset[block] = block * size;
    return rows / size;
}

/* Joins runs that make up blocks of one size, as runs of 1, 4, 1, 4 and so on do. */
static int32_t join_runs(int32_t rows, int32_t count, int32_t *offset) {
    for (int32_t size = 2; size <= WIDEST_BLOCK; size++) {
        int32_t aligned = 0;
        for (int32_t run = 0; run < count && rows % size == 0; run++)
            aligned += offset[run] % size == 0;
        if ((int64_t)aligned * size == rows) return cut_evenly(rows, size, offset);
    }
    return count;
}

/* Exporters drop a block's zeros, which leaves its rows unequal. Blocks of one size still show by
 * how little they have to be padded, and are then worth that. To an incomplete LU they are worth
 * more, since it can pivot and fill only within them. */
int32_t hlm_find_blocks(const hlm_csr *a, hlm_linear_solver solver, int32_t *offset) {
    const bool square = !hlm_is_least_squares(solver);
    const bool is_eager = hlm_is_krylov(solver) && hlm_is_unsymmetric(solver);
    const int32_t count = find_equal_rows(a, offset);
    if (is_eager && count <= a->rows / 2) return join_runs(a->rows, count, offset);
    if (2.5 * count <= a->rows) return count;
    hlm_arena scratch = {0};
    int32_t *seen_in = HLM_NEW(&scratch, int32_t, a->columns), best = 1;
    if (!seen_in) return HLM_NONE;
    double least = is_eager ? 0.45 : 0.3; /* of padding per extra row, roughly */
    for (int32_t size = 2; size <= 9; size++) {
        if (a->rows % size != 0 || a->rows / size >= count) continue;
        const double ratio = padding(a, size, square ? size : 1, seen_in);
        const double cost = (ratio - 1) / (size - 1);
        /* Where neighbours keep only their diagonals, a size ties with its divisors. */
        const bool is_better = is_eager ? cost < 1.01 * least : ratio < 1.7 && cost < least;
        if (is_better) least = cost, best = size;
    }
    hlm_arena_release(&scratch);
    if (best == 1 && count < 0.9 * a->rows) return count; /* or a few blocks are mere chance */
    return cut_evenly(a->rows, best, offset);
}

int32_t *hlm_even_blocks(int32_t order, int32_t size, hlm_arena *arena, int32_t *count) {
    const int32_t pieces = HLM_CEIL_DIV(size, WIDEST_BLOCK);
    *count = order / size * pieces;
    int32_t *offset = HLM_NEW(arena, int32_t, *count + 1LL);
    for (int64_t block = 0; offset && block <= *count; block++)
        offset[block] = (int32_t)(block * size / pieces);
    return offset;
}

int32_t *hlm_block_of_each(const int32_t *offset, int32_t blocks, hlm_arena *arena) {
    int32_t *block_of = HLM_NEW(arena, int32_t, offset[blocks]);
    for (int32_t block = 0; block_of && block < blocks; block++)
        for (int32_t i = offset[block]; i < offset[block + 1]; i++) block_of[i] = block;
    return block_of;
}
