/* The arithmetic of one strip of a QR front: gather it, apply the reflections of earlier strips,
 * make its own, and hand its rows on.
 *
 * A strip is stored by rows, so no sum runs across a vector. Reflections come in blocks, which lie
 * one after the other in the front's work. Each is I - tau v v^T, with v not scaled. */
#if HLM_REGISTER_BYTES > 8
#define HLM_VECTOR_BYTES HLM_REGISTER_BYTES
#endif
#include "cpu/qr.h"

#if defined(__AVX512F__)
#include <immintrin.h>
#endif

#if defined(__AVX512F__) || defined(__aarch64__)
enum { BLOCK = 8 }; /* 32 vector registers */
#else
enum { BLOCK = 4 };
#endif
enum { STRIP = HLM_LANES == 16 ? 32 : 24, TILE_VECTORS = 3 };

typedef hlm_real block_row __attribute__((vector_size(BLOCK * sizeof(hlm_real)), may_alias));
typedef hlm_real_bits block_mask __attribute__((vector_size(BLOCK * sizeof(hlm_real))));

typedef struct {
    block_row products[BLOCK]; /* the lower triangle of V^T V, with tau on the diagonal */
    block_row v[];
} reflections;

typedef struct {
    const hlm_cpu_qr *qr;
    const hlm_qr_front *front;
    const int32_t *stairs;
    int32_t *taken, *places;
    hlm_real *numbers;
    int32_t first, end; /* its columns, without the right-hand side */
    int32_t width;      /* with it */
} strip;

static void await_count(const atomic_int *counter, int32_t goal) {
    for (uint32_t turns = 0; atomic_load_explicit(counter, memory_order_acquire) < goal;)
        hlm_pause(&turns);
}

/* ---- Moving rows ---- */

#if defined(__AVX512F__)
#if defined(HLM_SINGLE)
#define MASKED(operation) _mm512_##operation##_ps
#else
#define MASKED(operation) _mm512_##operation##_pd
#endif

/* Fills a row of the strip: consecutive numbers where the mask has bits, and zeros elsewhere. */
HLM_INLINE void spread_row(const hlm_real *from, uint32_t mask, hlm_real *row) {
    HLM_UNROLL
    for (int32_t c = 0; c < STRIP; c += HLM_LANES)
        hlm_store(row + c, MASKED(maskz_expandloadu)(
                               mask >> c, from + __builtin_popcount(mask & ((1U << c) - 1))));
}

HLM_INLINE void copy_numbers(const hlm_real *from, int32_t count, hlm_real *to) {
    const uint64_t mask = (1ULL << count) - 1;
    HLM_UNROLL
    for (int32_t c = 0; c < STRIP; c += HLM_LANES)
        MASKED(mask_storeu)(to + c, mask >> c, MASKED(maskz_loadu)(mask >> c, from + c));
}

#else

HLM_INLINE void spread_row(const hlm_real *from, uint32_t mask, hlm_real *row) {
    HLM_UNROLL
    for (int32_t c = 0; c < STRIP; c += HLM_LANES) hlm_store(row + c, hlm_splat(0));
    for (; mask; mask &= mask - 1) row[__builtin_ctz(mask)] = *from++;
}

HLM_INLINE void copy_numbers(const hlm_real *from, int32_t count, hlm_real *to) {
    memcpy(to, from, (size_t)count * sizeof *to);
}

#endif

/* Gathers the listed rows from `first` to `end`, which have nothing outside the mask's columns. */
static void gather_rows(const strip *s, const hlm_overlap *overlaps, int32_t first, int32_t end,
                        uint32_t mask) {
    const hlm_cpu_qr *qr = s->qr;
    const hlm_qr_row *rows = qr->plan->rows + s->front->first_row;
    const hlm_qr_link *links = qr->plan->links + s->front->first_link;
    const double *rhs = s->first + s->width > s->end ? qr->rhs : NULL;
    int32_t place = s->places[first];
    for (int32_t r = first; r < end; s->places[++r] = place) {
        const hlm_qr_row row = rows[r];
        hlm_real *to = s->numbers + (int64_t)place * STRIP;
        if (row.link == HLM_NONE) {
            if (!hlm_row_is_present(qr->a, row.index)) continue;
            HLM_UNROLL
            for (int32_t c = 0; c < STRIP; c += HLM_LANES) hlm_store(to + c, hlm_splat(0));
            if (rhs) to[s->width - 1] = (hlm_real)rhs[row.index];
        } else {
            const hlm_qr_link *link = &links[row.link];
            const int32_t *taken = qr->taken + link->first_column;
            if (taken[row.index + 1] == taken[row.index]) continue;
            const hlm_overlap overlap = overlaps[row.link];
            const int64_t start = hlm_update_row(taken[row.index] - taken[0], link->rest);
            spread_row(qr->workspace + link->update + start + HLM_MAX(overlap.first, row.index),
                       overlap.mask & mask, to);
        }
        place++;
    }
}

static void gather(const strip *s, const hlm_qr_strip *layout) {
    const hlm_qr_plan *plan = s->qr->plan;
    const hlm_overlap *overlaps = plan->overlaps + layout->first_overlap;
    s->places[0] = 0;
    gather_rows(s, overlaps, 0, s->stairs[s->first], UINT32_MAX);
    for (int32_t c = s->first; c < s->end; c++)
        gather_rows(s, overlaps, s->stairs[c], s->stairs[c + 1], UINT32_MAX << (c - s->first));
    const double *values = s->qr->a->values;
    for (int32_t e = layout->first_entry; e < layout->end_entry; e++) {
        const hlm_qr_entry entry = plan->entries[e];
        if (values[entry.value] != 0) /* and so its row is present */
            s->numbers[(int64_t)s->places[entry.row] * STRIP + entry.column] =
                (hlm_real)values[entry.value];
    }
}

static void store_factor_rows(const strip *s) {
    const int32_t pivots = HLM_MIN(s->front->width, s->end), last = s->first + s->width;
    const hlm_panel *panel = s->qr->panels + HLM_MAX(s->front->supernode, 0);
    for (int32_t c = 0, corner = 0; c < pivots; c++) {
        if (c == corner + panel->width) corner += panel++->width;
        const int32_t from = HLM_MAX(c, s->first);
        hlm_real *to = panel->numbers + (int64_t)(c - corner) * panel->stride + (from - corner);
        if (s->taken[c + 1] == s->taken[c]) {
            memset(to, 0, (size_t)(last - from) * sizeof *to);
            continue;
        }
        const hlm_real *row = s->numbers + (int64_t)s->taken[c] * STRIP + (from - s->first);
        copy_numbers(row, last - from, to);
        if (from == c) *to = 1 / *row;
    }
}

static void store_update_rows(const strip *s) {
    const int32_t width = s->front->width, last = s->first + s->width;
    hlm_real *update = s->qr->workspace + s->front->update;
    for (int32_t c = width; c < s->end; c++) {
        if (s->taken[c + 1] == s->taken[c]) continue;
        const int32_t from = HLM_MAX(c, s->first);
        const int64_t start =
            hlm_update_row(s->taken[c] - s->taken[width], s->front->columns + 1 - width);
        copy_numbers(s->numbers + (int64_t)s->taken[c] * STRIP + (from - s->first), last - from,
                     update + start + (from - width));
    }
}

/* ---- Applying reflections ---- */

/* The products with all of a block's vectors stay in registers from the first pass to the second.
 */
HLM_INLINE void reflect_tile(int32_t vectors, const reflections *block, int32_t height,
                             hlm_real *tile) {
    const hlm_real *v = (const hlm_real *)block->v, *products = (const hlm_real *)block->products;
    hlm_lane z[BLOCK][TILE_VECTORS], row[TILE_VECTORS];
    HLM_UNROLL
    for (int32_t i = 0; i < BLOCK * vectors; i++) z[i / vectors][i % vectors] = hlm_splat(0);
    for (int64_t r = 0; r < height; r++) {
        HLM_UNROLL
        for (int64_t i = 0; i < vectors; i++) {
            row[i] = hlm_load(tile + r * STRIP + i * HLM_LANES);
            HLM_KEEP_IN_REGISTER(row[i]);
        }
        HLM_UNROLL
        for (int32_t i = 0; i < BLOCK * vectors; i++)
            z[i / vectors][i % vectors] += row[i % vectors] * v[r * BLOCK + i / vectors];
    }
    HLM_UNROLL
    for (int32_t k = 0; k < BLOCK; k++) {
        HLM_UNROLL
        for (int32_t i = 0; i < k * vectors; i++)
            z[k][i % vectors] -= z[i / vectors][i % vectors] * products[k * BLOCK + i / vectors];
        HLM_UNROLL
        for (int32_t i = 0; i < vectors; i++) z[k][i] *= products[k * BLOCK + k];
    }
    for (int64_t r = 0; r < height; r++) {
        HLM_UNROLL
        for (int64_t i = 0; i < vectors; i++) row[i] = hlm_load(tile + r * STRIP + i * HLM_LANES);
        HLM_UNROLL
        for (int32_t i = 0; i < BLOCK * vectors; i++)
            row[i % vectors] -= z[i / vectors][i % vectors] * v[r * BLOCK + i / vectors];
        HLM_UNROLL
        for (int64_t i = 0; i < vectors; i++) hlm_store(tile + r * STRIP + i * HLM_LANES, row[i]);
    }
}

/* Columns from `first` to `end`, in whole vectors. */
static void reflect(const reflections *block, int32_t height, hlm_real *rows, int32_t first,
                    int32_t end) {
    for (int32_t c = first / HLM_LANES * HLM_LANES; c < end; c += TILE_VECTORS * HLM_LANES)
        HLM_WITH_CONSTANT_TO_3(HLM_CEIL_DIV(end - c, HLM_LANES), reflect_tile, block, height,
                               rows + c);
}

/* ---- Making reflections ---- */

/* The products of column k with all columns. Four sums hide each other's latency. */
HLM_INLINE void multiply_column(const block_row *row, const block_row *end, int32_t k,
                                block_row *products) {
    block_row sums[4] = {{0}};
    for (; end - row >= 4; row += 4) {
        HLM_UNROLL
        for (int32_t i = 0; i < 4; i++) sums[i] += row[i] * ((const hlm_real *)&row[i])[k];
    }
    for (; row < end; row++) sums[0] += *row * ((const hlm_real *)row)[k];
    *products = (sums[0] + sums[1]) + (sums[2] + sums[3]);
}

/* Reflects column k of some rows onto the first of them, which goes to `result`, and leaves v in
 * the column. False if the column is dead. */
HLM_INLINE bool reflect_column(block_row *top, const block_row *end, int32_t k, hlm_real dead,
                               block_row *products, block_row *result) {
    static const hlm_real_bits NUMBERS[] = {0, 1, 2, 3, 4, 5, 6, 7};
    block_mask lane;
    memcpy(&lane, NUMBERS, sizeof lane);
    multiply_column(top, end, k, products);
    const hlm_real square = ((const hlm_real *)products)[k], corner = ((const hlm_real *)top)[k];
    if (square <= dead) {
        *products = (block_row){0};
        return false;
    }
    const hlm_real length = hlm_root(square), diagonal = corner > 0 ? -length : length;
    const hlm_real head = corner - diagonal, tau = 1 / (square - corner * diagonal);
    *products -= *top * diagonal;
    const block_row step = (block_row)((block_mask)(*products * tau) & (lane > k));
    for (block_row *row = top + 1; row < end; row++) *row -= step * ((const hlm_real *)row)[k];
    *result = *top - step * head;
    *top = (block_row)((block_mask)*top & (lane < k));
    ((hlm_real *)result)[k] = diagonal;
    ((hlm_real *)top)[k] = head;
    ((hlm_real *)products)[k] = tau;
    return true;
}

/* The rows that are present and begin left of a column. */
HLM_INLINE int32_t rows_before(const strip *s, int32_t column) {
    return s->places[s->stairs[column]];
}

/* Reduces a block of the strip's own columns. Returns where the next block's reflections go. */
static reflections *reduce_block(const strip *s, int32_t first, reflections *block) {
    const int32_t count = HLM_MIN(BLOCK, s->end - first), top = s->taken[first];
    const int32_t height = rows_before(s, first + count) - top, column = first - s->first;
    hlm_real *rows = s->numbers + (int64_t)top * STRIP;
    for (int64_t r = 0; r < height; r++)
        memcpy(&block->v[r], rows + r * STRIP + column, sizeof(block_row));
    block_row results[BLOCK];
    int32_t live = 0;
    for (int32_t k = 0; k < count; k++) {
        const int32_t c = first + k, end = rows_before(s, c + 1) - top;
        const hlm_real dead = c < s->front->width ? s->qr->dead_pivot : s->qr->dead_other;
        if (live < end)
            live += reflect_column(block->v + live, block->v + end, k, dead, &block->products[k],
                                   &results[live]);
        else
            block->products[k] = (block_row){0};
        s->taken[c + 1] = top + live;
    }
    if (live == 0) return block;
    if (column + BLOCK < s->width) reflect(block, height, rows, column + BLOCK, s->width);
    for (int64_t r = 0; r < live; r++)
        memcpy(rows + r * STRIP + column, &results[r], sizeof(block_row));
    return (reflections *)(block->v + height);
}

static reflections *apply_block(const strip *s, int32_t first, reflections *block) {
    const int32_t top = s->taken[first], height = rows_before(s, first + BLOCK) - top;
    if (s->taken[first + BLOCK] == top) return block;
    reflect(block, height, s->numbers + (int64_t)top * STRIP, 0, s->width);
    return (reflections *)(block->v + height);
}

static void reduce_strip(const hlm_cpu_qr *qr, int32_t f, int32_t index,
                         const hlm_qr_scratch *scratch) {
    const hlm_qr_plan *plan = qr->plan;
    const hlm_qr_front *front = &plan->fronts[f];
    const strip s = {.qr = qr,
                     .front = front,
                     .stairs = plan->stairs + front->first_column,
                     .taken = qr->taken + front->first_column,
                     .places = scratch->places,
                     .numbers = scratch->strip,
                     .first = index * STRIP,
                     .end = HLM_MIN((index + 1) * STRIP, front->columns),
                     .width = HLM_MIN(STRIP, front->columns + 1 - index * STRIP)};
    const bool is_shared = front->work != HLM_NONE;
    hlm_qr_progress *progress = &qr->progress[f];
    const hlm_qr_link *links = plan->links + front->first_link;
    for (int32_t l = 0; is_shared && l < front->link_count; l++)
        await_count(&qr->progress[links[l].front].finished, links[l].strip_count);
    gather(&s, &plan->strips[front->first_strip + index]);

    reflections *block = (reflections *)(is_shared ? qr->workspace + front->work : scratch->work);
    for (int32_t c = 0; c < s.first; c += BLOCK) {
        await_count(&progress->reflected, c / STRIP + 1);
        block = apply_block(&s, c, block);
    }
    for (int32_t c = s.first; c < s.end; c += BLOCK) block = reduce_block(&s, c, block);
    atomic_store_explicit(&progress->reflected, index + 1, memory_order_release);
    store_factor_rows(&s);
    store_update_rows(&s);
    if (is_shared)
        atomic_fetch_add_explicit(&progress->finished, 1, memory_order_release);
    else
        atomic_store_explicit(&progress->finished, index + 1, memory_order_release);
}

const hlm_strip_kernels HLM_FOR_ISA(HLM_R(hlm_strip_kernels)) = {STRIP, BLOCK, reduce_strip};
