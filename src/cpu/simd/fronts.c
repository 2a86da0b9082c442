/* Left-looking, a few rows at a time. Vectors run past the diagonal, where nothing is read back. */
#if HLM_REGISTER_BYTES > 8
#define HLM_VECTOR_BYTES HLM_REGISTER_BYTES
#endif
#include "cpu/fronts.h"

#include "base/lane.h"
#include "cpu/isa.h"

enum { TILE_ROWS = 4, TILE_VECTORS = 3 };

HLM_INLINE double *row_of(const hlm_dense_front *front, int32_t row) {
    return front->rows + (int64_t)row * front->stride;
}

static void clear(const hlm_dense_front *front) {
    for (int32_t r = 0; r < front->size; r++)
        memset(row_of(front, r), 0,
               (size_t)HLM_MIN(HLM_ROUND_UP(r + TILE_ROWS, HLM_LANES), front->stride) *
                   sizeof(double));
}

HLM_INLINE void add_run(double *to, const double *from, int32_t count) {
    for (; count > HLM_LANES; count -= HLM_LANES, to += HLM_LANES, from += HLM_LANES)
        hlm_store(to, hlm_load(to) + hlm_load(from));
    hlm_store(to, hlm_load(to) + hlm_select(hlm_lanes_below(count), hlm_load(from), hlm_splat(0)));
}

/* By runs of columns that stay side by side. */
static void add(const hlm_dense_front *front, const double *terms, int32_t size,
                const int32_t *targets) {
    double *const rows = front->rows;
    const int64_t stride = front->stride;
    for (int32_t first = 0, end = 1; first < size; first = end++) {
        const int32_t target = targets[first];
        if (target == HLM_NONE) continue;
        while (end < size && targets[end] == target + end - first) end++;
        const double *from = terms + HLM_TRIANGLE((int64_t)first) + first;
        for (int32_t r = first; r < end; from += ++r)
            add_run(rows + targets[r] * stride + target, from, r - first + 1);
        for (int32_t r = end; r < size; from += ++r) {
            if (targets[r] > target) {
                add_run(rows + targets[r] * stride + target, from, end - first);
            } else if (targets[r] != HLM_NONE) {
                double *column = rows + target * stride + targets[r];
                for (int32_t c = 0; c < end - first; c++) column[c * stride] += from[c];
            }
        }
    }
}

HLM_INLINE void update_tile(int32_t vectors, int32_t count, const hlm_dense_front *front,
                            int32_t low, int32_t column, int32_t from) {
    hlm_lane sums[TILE_ROWS][TILE_VECTORS];
    const int64_t stride = front->stride;
    double *tile = row_of(front, low) + column;
    HLM_UNROLL
    for (int32_t r = 0; r < count; r++) {
        HLM_UNROLL
        for (int32_t v = 0; v < vectors; v++)
            sums[r][v] = hlm_load(tile + r * stride + v * HLM_LANES);
    }
    const double *end = row_of(front, front->size);
    for (const double *done = row_of(front, from); done < end; done += stride) {
        hlm_lane entries[TILE_VECTORS];
        HLM_UNROLL
        for (int32_t v = 0; v < vectors; v++) {
            entries[v] = hlm_load(done + column + v * HLM_LANES);
            HLM_KEEP_IN_REGISTER(entries[v]);
        }
        HLM_UNROLL
        for (int32_t r = 0; r < count; r++) {
            HLM_UNROLL
            for (int32_t v = 0; v < vectors; v++) sums[r][v] -= done[low + r] * entries[v];
        }
    }
    HLM_UNROLL
    for (int32_t r = 0; r < count; r++) {
        HLM_UNROLL
        for (int32_t v = 0; v < vectors; v++)
            hlm_store(tile + r * stride + v * HLM_LANES, sums[r][v]);
    }
}

HLM_INLINE void update_strip(int32_t count, const hlm_dense_front *front, int32_t low,
                             int32_t from) {
    for (int32_t column = 0; column < low + count; column += TILE_VECTORS * HLM_LANES)
        HLM_WITH_CONSTANT_TO_3(HLM_CEIL_DIV(low + count - column, HLM_LANES), update_tile, count,
                               front, low, column, from);
}

/* Takes the share of the factor's rows, from row `from` on, out of the rows low to end - 1. */
static void update_rows(const hlm_dense_front *front, int32_t low, int32_t end, int32_t from) {
    HLM_WITH_CONSTANT_TO_4(end - low, update_strip, front, low, from);
}

/* Puts a value in for the unknown, and leaves a row that gives that value back. */
static void hold(const hlm_dense_front *front, int32_t r) {
    double *row = row_of(front, r);
    const double value = front->held_at[r];
    for (int32_t c = 1; c < r; c++) row_of(front, c)[0] -= row[c] * value;
    /* The last term makes up for the new row's own share. */
    front->rows[0] += (row[r] * value - 2 * row[0]) * value + value * value;
    memset(row, 0, (size_t)r * sizeof *row);
    row[0] = value, row[r] = 1;
}

static void finish_rows(const hlm_dense_front *front, int32_t low, int32_t end) {
    for (int32_t r = end - 1; r >= low; r--) {
        double *row = row_of(front, r);
        front->pivots[r] = row[r];
        if (!(row[r] > front->floors[r])) hold(front, r);
        const double reciprocal = 1 / sqrt(row[r]);
        for (int32_t above = low; above < r; above++) {
            double *other = row_of(front, above);
            const double multiple = row[above] * reciprocal * reciprocal;
            for (int32_t c = 0; c <= above; c += HLM_LANES)
                hlm_store(other + c, hlm_load(other + c) - multiple * hlm_load(row + c));
        }
        for (int32_t c = 0; c < r; c += HLM_LANES)
            hlm_store(row + c, reciprocal * hlm_load(row + c));
        row[r] = reciprocal;
    }
}

static double *pack_rows(const hlm_dense_front *front, int32_t low, int32_t end, double *packed) {
    for (int32_t r = low; r < end; packed += ++r) {
        const double *row = row_of(front, r);
        for (int32_t c = 0; c <= r; c += HLM_LANES) {
            hlm_lane entries = hlm_load(row + c);
            HLM_KEEP_IN_REGISTER(entries); /* rather than a call of memcpy */
            hlm_store(packed + c, entries);
        }
    }
    return packed;
}

static void eliminate(const hlm_dense_front *front, double *packed) {
    for (int32_t end = front->size; end > front->kept; end -= TILE_ROWS) {
        const int32_t low = HLM_MAX(end - TILE_ROWS, front->kept);
        if (end < front->size) update_rows(front, low, end, end);
        finish_rows(front, low, end);
    }
    for (int32_t low = 0; low < front->kept; low += TILE_ROWS) {
        const int32_t end = HLM_MIN(low + TILE_ROWS, front->kept);
        update_rows(front, low, end, front->kept);
        packed = pack_rows(front, low, end, packed);
    }
    pack_rows(front, front->kept, front->size, packed);
}

static void substitute(const double *packed, int32_t kept, int32_t size, double *x) {
    /* Whole vectors stop short of the newest unknowns, whose stores they would wait for. */
    const double *row = packed + HLM_TRIANGLE((int64_t)kept);
    for (int32_t r = kept; r < size; row += ++r) {
        hlm_lane sums = hlm_splat(0);
        int32_t c = 0;
        for (; c + HLM_LANES <= HLM_MAX(kept, r - TILE_ROWS); c += HLM_LANES)
            sums += hlm_load(row + c) * hlm_load(x + c);
        double sum = hlm_lane_sum(sums);
        for (; c < r; c++) sum += row[c] * x[c];
        x[r] = -sum * row[r];
    }
}

const hlm_front_kernels HLM_FOR_ISA(hlm_front_kernels) = {clear, add, eliminate, substitute};
