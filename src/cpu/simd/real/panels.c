/* The arithmetic of one panel: load it, subtract the earlier panels' updates, factor it.
 *
 * All products come from one register tile, of up to four vectors of rows by a few columns. Each
 * vector has its own place in the source and in the target, so an update is scattered straight from
 * the registers, and nothing is packed or copied. */
#include "cpu/simd/tile.h"

enum { GROUP = 3 };

/* product[v][c] = sum over k < depth of rows[v][k * stride] * column[k * stride + c] */
HLM_INLINE void multiply(int32_t vectors, int32_t columns, const hlm_real *const *rows,
                         const hlm_real *column, int64_t stride, int32_t depth, tile product) {
    HLM_UNROLL
    for (int32_t i = 0; i < vectors * columns; i++)
        product[i / columns][i % columns] = hlm_splat(0);
    for (int64_t at = 0; at < depth * stride; at += stride) {
        HLM_UNROLL
        for (int32_t v = 0; v < vectors; v++) {
            hlm_lane a = hlm_load(rows[v] + at);
            HLM_KEEP_IN_REGISTER(a);
            HLM_UNROLL
            for (int32_t c = 0; c < columns; c++) product[v][c] += a * column[at + c];
        }
    }
}

/* ---- Loading ---- */

HLM_INLINE void copy_block(int32_t rows, int32_t columns, bool transposed, const double *from,
                           hlm_real *restrict to, int64_t stride) {
    const int32_t row_step = transposed ? columns : 1, column_step = transposed ? 1 : rows;
    for (int32_t c = 0; c < columns; c++)
        for (int32_t r = 0; r < rows; r++)
            to[c * stride + r] = (hlm_real)from[c * column_step + r * row_step];
}

/* `floors` gets what each column's pivot has to exceed. */
static void load_panel(const hlm_cpu_cholesky *cholesky, const hlm_supernode *node, hlm_panel panel,
                       hlm_real *floors) {
    const int64_t stride = panel.stride;
    memset(panel.numbers, 0, (size_t)(stride * panel.width + HLM_LANES) * sizeof(hlm_real));
    for (int32_t e = node->first_entry; e < node->end_entry; e++) {
        const hlm_entry entry = cholesky->supernodes->entries[e];
        const double *from = cholesky->matrix + entry.value;
        hlm_real *to = panel.numbers + entry.column * stride + entry.row;
        if (entry.rows == 1 && entry.columns == 1)
            *to = (hlm_real)*from;
        else if (entry.rows == 3 && entry.columns == 3)
            copy_block(3, 3, entry.transposed, from, to, stride);
        else if (entry.rows == 6 && entry.columns == 6)
            copy_block(6, 6, entry.transposed, from, to, stride);
        else
            copy_block(entry.rows, entry.columns, entry.transposed, from, to, stride);
    }
    const int32_t *origin = cholesky->supernodes->origin + node->column;
    for (int32_t c = 0; c < panel.width; c++) {
        hlm_real *column = panel.numbers + c * stride;
        if (cholesky->rhs) column[panel.width + node->below] = (hlm_real)cholesky->rhs[origin[c]];
        if (cholesky->damping != 0)
            column[c] += (hlm_real)(cholesky->damping * cholesky->scale[origin[c]]);
        floors[c] = column[c] > 0 ? (hlm_real)cholesky->singular_below * column[c] : 0;
    }
}

/* ---- Updating ---- */

/* `source` begins at the update's first row, so its row c is also the update's column c. */
HLM_INLINE void update_tile(int32_t columns, int32_t vectors, const hlm_strip *strips,
                            hlm_panel source, int32_t first, hlm_real *const *targets) {
    const hlm_real *rows[TILE_VECTORS];
    HLM_UNROLL
    for (int32_t v = 0; v < vectors; v++) rows[v] = source.numbers + strips[v].source;
    tile product;
    multiply(vectors, columns, rows, source.numbers + first, source.stride, source.width, product);
    hlm_real *to[TILE_COLUMNS];
    HLM_UNROLL
    for (int32_t c = 0; c < columns; c++) to[c] = targets[first + c];
    HLM_UNROLL
    for (int32_t v = 0; v < vectors; v++) {
        const hlm_mask wanted = hlm_lanes_below(strips[v].count);
        const int32_t row = strips[v].target;
        HLM_UNROLL
        for (int32_t c = 0; c < columns; c++)
            hlm_store(to[c] + row,
                      hlm_load(to[c] + row) - hlm_select(wanted, product[v][c], hlm_splat(0)));
    }
}

HLM_INLINE void update_strips(int32_t vectors, const hlm_strip *strips, hlm_panel source,
                              int32_t columns, hlm_real *const *targets) {
    /* Columns right of the last row are above the diagonal. */
    columns = HLM_MIN(columns, strips[vectors - 1].source + strips[vectors - 1].count);
    int32_t c = 0;
    for (; c + TILE_COLUMNS <= columns; c += TILE_COLUMNS)
        update_tile(TILE_COLUMNS, vectors, strips, source, c, targets);
    for (; c < columns; c += 3)
        HLM_WITH_CONSTANT_TO_3(columns - c, update_tile, vectors, strips, source, c, targets);
}

/* Cuts the runs into strips, after joining those that meet in the target. Returns their number. */
static int32_t find_strips(const hlm_run *run, const hlm_run *end, row_finder finder,
                           hlm_strip *strips) {
    hlm_strip *next = strips;
    for (int32_t source = 0; run < end;) {
        int32_t target = find_row(&finder, run->row), count = 0;
        do count += run++->count;
        while (run < end && find_row(&finder, run->row) == target + count);
        for (; count > HLM_LANES; count -= HLM_LANES, source += HLM_LANES, target += HLM_LANES)
            *next++ = (hlm_strip){source, target, HLM_LANES};
        *next++ = (hlm_strip){source, target, count};
        source += count;
    }
    return (int32_t)(next - strips);
}

static void apply_update(const hlm_cpu_cholesky *cholesky, hlm_update update, int32_t target,
                         hlm_panel_scratch *scratch) {
    const hlm_supernodes *supernodes = cholesky->supernodes;
    const hlm_run *runs = supernodes->runs + update.run;
    const hlm_run *end = supernodes->runs + supernodes->nodes[update.source].end_run;
    const hlm_panel panel = cholesky->panels[target];
    const hlm_supernode *node = &supernodes->nodes[target];
    int32_t columns = 0;
    for (const hlm_run *run = runs; run->owner == target; run++)
        for (int64_t c = run->row - node->column, last = c + run->count; c < last; c++)
            scratch->columns[columns++] = panel.numbers + c * panel.stride;
    const int32_t count = find_strips(runs, end, finder_for(supernodes, node), scratch->strips);

    hlm_panel source = cholesky->panels[update.source];
    source.numbers += update.row;
    hlm_await_panel(cholesky, update.source);
    for (int32_t s = 0; s < count; s += TILE_VECTORS)
        HLM_WITH_CONSTANT_TO_4(count - s, update_strips, scratch->strips + s, source, columns,
                               scratch->columns);
}

/* ---- Factoring, in groups of up to three columns ---- */

/* The factor of a group's diagonal block, by rows, with reciprocals on the diagonal. */
typedef struct {
    hlm_real at[GROUP][GROUP];
} triangle;

/* Returns the first of the group's columns whose pivot is too small, or HLM_NONE. Square roots
 * are taken last, to keep them out of the chain of dependent operations. */
HLM_INLINE int32_t factor_triangle(int32_t size, hlm_panel panel, int32_t first,
                                   const hlm_real *floors, triangle *l) {
    const int64_t stride = panel.stride;
    const hlm_real *rows = panel.numbers + first;
    hlm_real a[GROUP][GROUP];
    HLM_UNROLL
    for (int32_t i = 0; i < size * size; i++)
        if (i % size <= i / size)
            a[i / size][i % size] = rows[(first + i % size) * stride + i / size];
    for (int64_t at = 0; at < first * stride; at += stride) {
        HLM_UNROLL
        for (int32_t i = 0; i < size * size; i++)
            if (i % size <= i / size)
                a[i / size][i % size] -= rows[at + i / size] * rows[at + i % size];
    }
    int32_t failed = HLM_NONE;
    HLM_UNROLL
    for (int32_t c = 0; c < size; c++) {
        if (__builtin_expect(!(a[c][c] > floors[first + c] && isfinite(a[c][c])), 0)) {
            a[c][c] = INFINITY; /* empties the column, which keeps the rest finite */
            if (failed == HLM_NONE) failed = first + c;
        }
        const hlm_real inverse = 1 / a[c][c];
        l->at[c][c] = hlm_root(inverse);
        HLM_UNROLL
        for (int32_t r = c + 1; r < size; r++) {
            l->at[r][c] = a[r][c] * l->at[c][c];
            HLM_UNROLL
            for (int32_t k = c + 1; k <= r; k++) a[r][k] -= a[r][c] * (a[k][c] * inverse);
        }
    }
    return failed;
}

/* Finishes the group's columns in some vectors of rows. `l` is by rows and columns with these
 * steps, so that it can be a triangle or the panel's own diagonal block. */
HLM_INLINE void solve_tile(int32_t size, int32_t vectors, hlm_panel panel, int32_t row,
                           int32_t first, const hlm_real *l, int64_t row_step,
                           int64_t column_step) {
    const hlm_real *rows[TILE_VECTORS];
    HLM_UNROLL
    for (int32_t v = 0; v < vectors; v++) rows[v] = panel.numbers + row + v * HLM_LANES;
    tile x;
    multiply(vectors, size, rows, panel.numbers + first, panel.stride, first, x);
    HLM_UNROLL
    for (int32_t c = 0; c < size; c++) {
        hlm_real *column = panel.numbers + (int64_t)(first + c) * panel.stride + row;
        HLM_UNROLL
        for (int32_t v = 0; v < vectors; v++) x[v][c] = hlm_load(column + v * HLM_LANES) - x[v][c];
        HLM_UNROLL
        for (int32_t k = 0; k <= c; k++) {
            const hlm_real entry = l[c * row_step + k * column_step];
            HLM_UNROLL
            for (int32_t v = 0; v < vectors; v++)
                x[v][c] = k < c ? x[v][c] - x[v][k] * entry : x[v][c] * entry;
        }
        HLM_UNROLL
        for (int32_t v = 0; v < vectors; v++) hlm_store(column + v * HLM_LANES, x[v][c]);
    }
}

HLM_INLINE void solve_vectors(int32_t vectors, int32_t size, hlm_panel panel, int32_t row,
                              int32_t first, const triangle *l) {
    solve_tile(size, vectors, panel, row, first, &l->at[0][0], GROUP, 1);
}

/* One group, down to row `end`. Whole vectors also cover the triangle, so that is stored last. */
HLM_INLINE int32_t factor_group(int32_t size, hlm_panel panel, int32_t first, int32_t end,
                                const hlm_real *floors) {
    triangle l;
    const int32_t failed = factor_triangle(size, panel, first, floors, &l);
    for (int32_t row = (first + size) / HLM_LANES * HLM_LANES; row < end;
         row += TILE_VECTORS * HLM_LANES)
        HLM_WITH_CONSTANT_TO_4((end - row) / HLM_LANES, solve_vectors, size, panel, row, first, &l);
    hlm_real *corner = panel.numbers + (int64_t)first * (panel.stride + 1);
    HLM_UNROLL
    for (int32_t i = 0; i < size * size; i++)
        if (i % size <= i / size)
            corner[(int64_t)(i % size) * panel.stride + i / size] = l.at[i / size][i % size];
    return failed;
}

/* Rows under the diagonal block go a tile at a time through all groups, and so stay in the cache.
 */
static void solve_rows(hlm_panel panel, int32_t row) {
    for (int32_t first = 0; first < panel.width; first += GROUP)
        HLM_WITH_CONSTANT_TO_3(panel.width - first, solve_tile, TILE_VECTORS, panel, row, first,
                               panel.numbers + (int64_t)first * (panel.stride + 1), 1,
                               panel.stride);
}

static int32_t factor_panel(const hlm_cpu_cholesky *cholesky, int32_t s,
                            hlm_panel_scratch *scratch) {
    const hlm_supernode *node = &cholesky->supernodes->nodes[s];
    const hlm_panel panel = cholesky->panels[s];
    const int32_t *start = cholesky->schedule->update_start;
    load_panel(cholesky, node, panel, scratch->known);
    for (int32_t u = start[s]; u < start[s + 1]; u++)
        apply_update(cholesky, cholesky->schedule->updates[u], s, scratch);

    const int32_t tile_rows = TILE_VECTORS * HLM_LANES;
    const int32_t head = panel.stride - (panel.stride - panel.width) / tile_rows * tile_rows;
    int32_t failed = HLM_NONE;
    for (int32_t first = 0; first < panel.width; first += GROUP) {
        const int32_t here = HLM_WITH_CONSTANT_TO_3(panel.width - first, factor_group, panel, first,
                                                    head, scratch->known);
        if (failed == HLM_NONE) failed = here;
    }
    for (int32_t row = head; row < panel.stride; row += tile_rows) solve_rows(panel, row);
    return failed;
}

/* ---- Substituting forward, into the row of the right-hand side ---- */

static void subtract_source(const hlm_cpu_cholesky *cholesky, hlm_update update, int32_t target,
                            hlm_real *y) {
    const hlm_supernodes *supernodes = cholesky->supernodes;
    const hlm_panel source = cholesky->panels[update.source];
    const hlm_real *rows = source.numbers + update.row;
    const hlm_real *known = source.numbers + source.width + supernodes->nodes[update.source].below;
    hlm_await_panel(cholesky, update.source);
    for (const hlm_run *run = supernodes->runs + update.run; run->owner == target; run++) {
        hlm_real *to = y + (run->row - supernodes->nodes[target].column);
        for (int32_t r = 0; r < run->count; r += HLM_LANES) {
            hlm_lane sum = hlm_splat(0);
            for (int64_t at = 0; at < (int64_t)source.width * source.stride; at += source.stride)
                sum += hlm_load(rows + r + at) * known[at];
            hlm_store(to + r, hlm_load(to + r) -
                                  hlm_select(hlm_lanes_below(run->count - r), sum, hlm_splat(0)));
        }
        rows += run->count;
    }
}

static void forward_panel(const hlm_cpu_cholesky *cholesky, int32_t s, hlm_panel_scratch *scratch) {
    const hlm_supernode *node = &cholesky->supernodes->nodes[s];
    const hlm_panel panel = cholesky->panels[s];
    const int32_t *start = cholesky->schedule->update_start;
    hlm_real *y = scratch->known;
    for (int32_t c = 0; c < panel.width; c++)
        y[c] = (hlm_real)cholesky->rhs[cholesky->supernodes->origin[node->column + c]];
    hlm_store(y + panel.width, hlm_splat(0));
    for (int32_t u = start[s]; u < start[s + 1]; u++)
        subtract_source(cholesky, cholesky->schedule->updates[u], s, y);
    for (int64_t c = 0; c < panel.width; c++) {
        hlm_real *column = panel.numbers + c * panel.stride;
        const hlm_real value = column[panel.width + node->below] = y[c] * column[c];
        for (int64_t r = c + 1; r < panel.width; r++) y[r] -= column[r] * value;
    }
}

/* ---- Substituting back ---- */

/* x[c] = -(column c times `known`), over the rows under the diagonal block. */
HLM_INLINE void dot_columns(int32_t count, hlm_panel panel, int32_t first, const hlm_real *known,
                            hlm_real *x) {
    const hlm_real *columns = panel.numbers + (int64_t)first * panel.stride;
    int32_t row = panel.width / HLM_LANES * HLM_LANES;
    const hlm_mask own = hlm_lanes_below(panel.width - row);
    hlm_lane sums[4];
    HLM_UNROLL
    for (int64_t c = 0; c < count; c++)
        sums[c] = hlm_select(own, hlm_splat(0),
                             hlm_load(columns + c * panel.stride + row) * hlm_load(known + row));
    for (row += HLM_LANES; row < panel.stride; row += HLM_LANES) {
        HLM_UNROLL
        for (int64_t c = 0; c < count; c++)
            sums[c] += hlm_load(columns + c * panel.stride + row) * hlm_load(known + row);
    }
    HLM_UNROLL
    for (int32_t c = 0; c < count; c++) x[first + c] = -hlm_lane_sum(sums[c]);
}

static void substitute_panel(const hlm_cpu_cholesky *cholesky, int32_t s,
                             hlm_panel_scratch *scratch) {
    const hlm_supernodes *supernodes = cholesky->supernodes;
    const hlm_supernode *node = &supernodes->nodes[s];
    const hlm_panel panel = cholesky->panels[s];
    if (s > 0) prefetch_panel(cholesky->panels[s - 1]);
    if (node->parent != HLM_NONE) hlm_await_panel(cholesky, node->parent);
    hlm_real *known = scratch->known, *next = known + panel.width;
    hlm_store(known + panel.width / HLM_LANES * HLM_LANES, hlm_splat(0));
    for (const hlm_run *run = supernodes->runs + node->first_run;
         run < supernodes->runs + node->end_run; run++)
        for (int32_t i = 0; i < run->count; i++) *next++ = cholesky->solution[run->row + i];
    hlm_store(next, hlm_splat(0));
    hlm_store(next + HLM_LANES, hlm_splat(0));

    hlm_real *x = cholesky->solution + node->column;
    for (int32_t first = 0; first < panel.width; first += 4)
        HLM_WITH_CONSTANT_TO_4(panel.width - first, dot_columns, panel, first, known, x);
    for (int64_t r = panel.width - 1; r >= 0; r--) {
        const hlm_real value = x[r] *= panel.numbers[r * (panel.stride + 1)];
        for (int64_t c = r - 1; c >= 0; c--) x[c] -= panel.numbers[c * panel.stride + r] * value;
        cholesky->x[supernodes->origin[node->column + r]] = (double)value;
    }
}

const hlm_panel_kernels HLM_FOR_ISA(HLM_R(hlm_panel_kernels)) = {HLM_LANES, factor_panel,
                                                                 forward_panel, substitute_panel};
