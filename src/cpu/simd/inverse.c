/* One panel of the selected inverse. With the factor's diagonal block L1 and the rows L2 under it,
 *
 *     M = -L1^-1,   Y = L2 M,   Z2 = Z22 Y,   Z1 = M^T M + Z2^T Y,
 *
 * where Z22 is the part of the inverse that the rows under the block span, and lies in later
 * panels. Vectors run along the panel's columns, so the entries of Z22 are taken one by one from
 * wherever they are, and nothing is gathered or transposed. */
#include "cpu/simd/tile.h"

#include "cpu/inverse.h"

/* Rows of Z22 at a time, so that both products with them find them in the cache. */
enum { BATCH = 48 };

/* sums[i] += the sum over k < depth of numbers[sum_at[i] + term_at[k]] * terms[k], for i < count.
 * Sums and terms are rows, `stride` apart. */
typedef struct {
    double *sums;
    const double *terms, *numbers;
    const int32_t *sum_at, *term_at;
    int32_t count, depth;
    int64_t stride;
} product;

HLM_INLINE void add_tile(int32_t count, int32_t vectors, const product *p, int32_t first,
                         int32_t column) {
    const double *numbers[TILE_COLUMNS], *term = p->terms + column;
    double *sums = p->sums + first * p->stride + column;
    const int64_t stride = p->stride;
    tile sum;
    HLM_UNROLL
    for (int32_t i = 0; i < count; i++) {
        numbers[i] = p->numbers + p->sum_at[first + i];
        HLM_UNROLL
        for (int32_t v = 0; v < vectors; v++)
            sum[v][i] = hlm_load(sums + i * stride + v * HLM_LANES);
    }
    for (const int32_t *at = p->term_at, *end = at + p->depth; at < end; at++, term += stride) {
        HLM_UNROLL
        for (int32_t v = 0; v < vectors; v++) {
            hlm_lane a = hlm_load(term + v * HLM_LANES);
            HLM_KEEP_IN_REGISTER(a);
            HLM_UNROLL
            for (int32_t i = 0; i < count; i++) sum[v][i] += a * numbers[i][*at];
        }
    }
    HLM_UNROLL
    for (int32_t i = 0; i < count * vectors; i++)
        hlm_store(sums + i / vectors * stride + i % vectors * HLM_LANES,
                  sum[i % vectors][i / vectors]);
}

HLM_INLINE void add_vectors(int32_t vectors, const product *p, int32_t column) {
    int32_t i = 0;
    for (; i + TILE_COLUMNS <= p->count; i += TILE_COLUMNS)
        add_tile(TILE_COLUMNS, vectors, p, i, column);
    for (; i < p->count; i += 3)
        HLM_WITH_CONSTANT_TO_3(p->count - i, add_tile, vectors, p, i, column);
}

/* In as many vectors from `column` on as make even tiles. Returns the column after them. */
static int32_t add_columns(const product *p, int32_t column) {
    const int32_t left = (int32_t)(p->stride - column) / HLM_LANES;
    const int32_t vectors = left <= TILE_VECTORS ? left : left < 7 ? 3 : TILE_VECTORS;
    HLM_WITH_CONSTANT_TO_4(vectors, add_vectors, p, column);
    return column + vectors * HLM_LANES;
}

HLM_INLINE void add_product(product p) {
    for (int32_t column = 0; column < p.stride;) column = add_columns(&p, column);
}

static void count_by(int32_t step, int32_t count, int32_t *at) {
    for (int32_t i = 0; i < count; i++) at[i] = i * step;
}

/* M, and under it Y, into zeroed rows. */
static void solve_rows(hlm_panel factor, int32_t below, int64_t stride,
                       const hlm_inverse_scratch *scratch) {
    double *m = scratch->solved;
    for (int64_t k = 0; k < factor.width; k++) {
        const double *l = factor.numbers + k * factor.stride;
        for (int32_t c = 0; c <= k; c += HLM_LANES) {
            const hlm_mask diagonal =
                hlm_lanes_below((int32_t)k + 1 - c) != hlm_lanes_below((int32_t)k - c);
            const hlm_lane row =
                hlm_select(diagonal, hlm_splat(-1), hlm_load(m + k * stride + c)) * l[k];
            hlm_store(m + k * stride + c, row);
            for (int64_t i = k + 1; i < factor.width; i++)
                hlm_store(m + i * stride + c, hlm_load(m + i * stride + c) - row * l[i]);
        }
    }
    count_by(1, below, scratch->row_at);
    count_by(factor.stride, factor.width, scratch->column_at);
    product y = {m + factor.width * stride,
                 NULL,
                 factor.numbers + factor.width,
                 scratch->row_at,
                 NULL,
                 below,
                 0,
                 stride};
    for (int32_t c = 0; c < stride; c = add_columns(&y, c)) { /* M is zero above its diagonal */
        y.terms = m + c * stride;
        y.term_at = scratch->column_at + c;
        y.depth = factor.width - c;
    }
}

/* Adds to Z2 what one later panel holds of Z22, and its transpose. The runs from `run` to `end` are
 * the rows from `first` on, and begin with those that are that panel's columns. */
static void add_owner(const hlm_cpu_inverse *inverse, const hlm_run *run, const hlm_run *end,
                      int32_t first, int64_t stride, const hlm_inverse_scratch *scratch) {
    const hlm_supernodes *supernodes = inverse->cholesky->supernodes;
    const int32_t owner = run->owner;
    const hlm_supernode *node = &supernodes->nodes[owner];
    const int32_t width = node->width;
    row_finder finder = finder_for(supernodes, node);
    int32_t rows = 0, columns = 0, *row_at = scratch->row_at, *column_at = scratch->column_at;
    for (; run < end; run++) {
        const int32_t row = find_row(&finder, run->row), count = run->count;
        for (int32_t i = 0; i < count; i++) row_at[rows++] = (row + i) * width;
        for (int32_t i = 0; row < width && i < count; i++) column_at[columns++] = row + i;
    }
    hlm_await_panel(inverse->cholesky, owner);
    const double *z = inverse->cholesky->panels[owner].numbers,
                 *y = scratch->solved + first * stride;
    double *sums = scratch->sums + first * stride;
    for (int32_t row = 0; row < rows; row += BATCH) {
        const int32_t stop = HLM_MIN(row + BATCH, rows), under = HLM_MAX(row, columns);
        add_product((product){sums + row * stride, y, z, row_at + row, column_at, stop - row,
                              columns, stride});
        if (under < stop)
            add_product((product){sums, y + under * stride, z, column_at, row_at + under, columns,
                                  stop - under, stride});
    }
}

/* Z1 from the rows of M and Y, and those of M and Z2. Only its lower triangle is complete. */
static void add_diagonal_block(int32_t width, int32_t height, int64_t stride,
                               const hlm_inverse_scratch *scratch) {
    count_by(1, width, scratch->column_at);
    count_by((int32_t)stride, BATCH < height ? BATCH : height, scratch->row_at);
    for (int32_t row = 0, stop = 0; row < height; row = stop) {
        stop = HLM_MIN(row + BATCH, row < width ? width : height);
        const double *numbers = (row < width ? scratch->solved : scratch->sums) + row * stride;
        product z = {
            NULL,  scratch->solved + row * stride, numbers, NULL, scratch->row_at, 0, stop - row,
            stride};
        for (int32_t c = 0; c < stride; c = add_columns(&z, c)) {
            z.sums = scratch->sums + c * stride;
            z.sum_at = scratch->column_at + c;
            z.count = width - c;
        }
    }
}

static void invert_panel(const hlm_cpu_inverse *inverse, int32_t s, hlm_inverse_scratch *scratch) {
    const hlm_supernodes *supernodes = inverse->cholesky->supernodes;
    const hlm_supernode *node = &supernodes->nodes[s];
    const int32_t width = node->width, height = width + node->below;
    const int64_t stride = HLM_ROUND_UP(width, HLM_LANES);
    if (s > 0) prefetch_panel(inverse->cholesky->panels[s - 1]);
    memset(scratch->solved, 0, (size_t)(height * stride) * sizeof(double));
    memset(scratch->sums, 0, (size_t)(height * stride) * sizeof(double));
    solve_rows(inverse->cholesky->panels[s], node->below, stride, scratch);

    /* The panels nearest the root are ready first, so threads pipeline through the large fronts. */
    const hlm_run *runs = supernodes->runs + node->first_run;
    const hlm_run *end = supernodes->runs + node->end_run - 1;
    int32_t row = height;
    for (const hlm_run *run = end; run > runs;) {
        row -= (--run)->count;
        if (run == runs || run[-1].owner != run->owner)
            add_owner(inverse, run, end, row, stride, scratch);
    }
    add_diagonal_block(width, height, stride, scratch);

    double *z = inverse->cholesky->panels[s].numbers;
    for (int64_t r = 0; r < height; r++)
        for (int32_t c = 0; c < width; c += HLM_LANES)
            hlm_store(z + r * width + c, hlm_load(scratch->sums + r * stride + c));
    for (int64_t r = 0; r < width; r++) {
        const double *sums = scratch->sums + r * stride;
        for (int64_t c = 0; c < r; c++) z[c * width + r] = sums[c];
        inverse->diagonal[supernodes->origin[node->column + r]] = sums[r];
    }
}

const hlm_inverse_kernels HLM_FOR_ISA(hlm_inverse_kernels) = {invert_panel};
