/* The Schur solvers' kernels as loops. It is included once per precision, which names the table. */
#include "cpu/kernels.h"
#include "cpu/simd/sweeps.h"

enum { WIDTH = HLM_REGISTER_BYTES / sizeof(hlm_product) };
typedef hlm_product vector __attribute__((vector_size(HLM_REGISTER_BYTES)));

/* Where observations lie by view, their points are all over a memory that may be far larger than
 * the caches. Each loop asks for the point that it will need this many observations later. */
enum { AHEAD = 24, MANY_POINTS = 30000 /* fewer stay in the caches */ };

HLM_INLINE void prefetch_span(const void *first, size_t bytes) {
    prefetch_lines(first, bytes);
    __builtin_prefetch((const char *)first + bytes - 1);
}

HLM_INLINE void prefetch_point(const double *point) {
    prefetch_span(point, 3 * sizeof *point);
}

HLM_INLINE void prefetch_track(const hlm_schur_data *d, int64_t point) {
    for (int32_t i = d->track_start[point]; i < d->track_start[point + 1]; i++) {
        const int64_t o = d->tracks[i];
        prefetch_span(hlm_e_of(d, o), 6 * sizeof(hlm_stored));
        __builtin_prefetch(d->residuals + 2 * o);
    }
}

HLM_INLINE void look_ahead(hlm_schur_kernel kernel, const hlm_schur_data *d, int64_t item,
                           int64_t end) {
    if (d->free_points < MANY_POINTS || d->stripes > 0 || item + 2 * AHEAD >= end) return;
    if (kernel == HLM_KERNEL_linearize || kernel == HLM_KERNEL_score) {
        __builtin_prefetch(d->point_value + d->point_of[item + 2 * AHEAD]);
        prefetch_point(d->state + d->point_value[d->point_of[item + AHEAD]]);
    } else if (kernel == HLM_KERNEL_point_block) {
        prefetch_track(d, item + AHEAD / 2);
    }
}

HLM_INLINE void sum_segment(int32_t columns, const hlm_schur_data *d, int64_t index) {
    const hlm_segment segment = d->segments[index], last = d->segments[d->own_segments - 1];
    double sums[HLM_MAX_VIEW_COLUMNS] = {0};
    for (int64_t o = segment.first; o < segment.first + segment.count; o++) {
        const hlm_stored *f = hlm_f_of(d, o), *g = f + columns;
        if (d->pass == HLM_PASS_DIAGONAL) {
            for (int32_t c = 0; c < columns; c++)
                sums[c] += (double)f[c] * (double)f[c] + (double)g[c] * (double)g[c];
            continue;
        }
        if (d->free_points >= MANY_POINTS && o + AHEAD < last.first + last.count &&
            d->point_of[o + AHEAD] < d->free_points)
            prefetch_point(d->system.newton + d->order + 3 * (int64_t)d->point_of[o + AHEAD]);
        double t[2];
        hlm_pass_vector(d, o, t);
        for (int32_t c = 0; c < columns; c++) sums[c] += (double)f[c] * t[0] + (double)g[c] * t[1];
    }
    memcpy(d->column_sums + index * columns, sums, (size_t)columns * sizeof *sums);
}

HLM_INLINE void hlm_sum_columns(const hlm_schur_data *d, int64_t index) {
    WITH_COLUMNS(d->columns, sum_segment, d, index);
}

/* A segment's product is left^T right, where each pair gives two rows of F_one and of Q F_other. */
enum {
    PAIRS_AT_ONCE = 32,
    ROW_VECTORS = HLM_CEIL_DIV(HLM_MAX_VIEW_COLUMNS, WIDTH),
    PREFETCHED = 6
};
typedef union {
    vector vectors[ROW_VECTORS];
    hlm_product numbers[ROW_VECTORS * WIDTH];
} padded_row;

/* Three rows of the product, by up to three vectors. */
HLM_INLINE void add_products(int32_t vectors, int32_t first_vector, int32_t first_row,
                             int32_t depth, const hlm_stored *const *left, const padded_row *right,
                             padded_row *product) {
    vector sums[3][3] = {{{0}}};
    for (int32_t k = 0; k < depth; k++) {
        HLM_UNROLL
        for (int32_t v = 0; v < vectors; v++) {
            vector b = right[k].vectors[first_vector + v];
            HLM_KEEP_IN_REGISTER(b);
            HLM_UNROLL
            for (int32_t r = 0; r < 3; r++) sums[r][v] += (hlm_product)left[k][first_row + r] * b;
        }
    }
    HLM_UNROLL
    for (int32_t i = 0; i < 3 * vectors; i++)
        product[first_row + i / vectors].vectors[first_vector + i % vectors] +=
            sums[i / vectors][i % vectors];
}

HLM_INLINE void prefetch_pair(const hlm_schur_data *d, hlm_observation_pair pair) {
    for (int32_t side = 0; side < 2; side++) {
        const int32_t o = side ? pair.other : pair.one;
        for (int32_t i = 0; i <= 2; i++) __builtin_prefetch(hlm_f_of(d, o) + i * d->columns);
        __builtin_prefetch(hlm_e_of(d, o) + 3);
    }
    __builtin_prefetch(d->point_inverses + 6 * (int64_t)d->point_of[pair.one] + 3);
}

/* With stripes, a view's own observations are far apart, and are asked for a whole round ahead. */
HLM_INLINE void prefetch_own(const hlm_schur_data *d, int32_t index) {
    if (index + PAIRS_AT_ONCE >= d->pair_count) return;
    const int32_t o = d->pairs[index].one;
    __builtin_prefetch(d->point_of + d->pairs[index + PAIRS_AT_ONCE].one);
    prefetch_span(hlm_f_of(d, o), 2 * (size_t)d->columns * sizeof(hlm_stored));
    prefetch_span(hlm_e_of(d, o), 6 * sizeof(hlm_stored));
    if (d->point_of[o] < d->free_points)
        prefetch_span(d->point_inverses + 6 * (int64_t)d->point_of[o], 6 * sizeof(double));
}

/* In two loops, since each is a short chain that the processor can overlap with the next pair's. */
HLM_INLINE void weigh_pairs(int32_t columns, const hlm_schur_data *d, int64_t segment,
                            int32_t first, int32_t count, const hlm_stored **left,
                            padded_row *right) {
    hlm_product q[PAIRS_AT_ONCE][4];
    for (int32_t p = 0; p < count; p++) {
        if (segment >= d->own_segments && first + p + PREFETCHED < d->pair_count)
            prefetch_pair(d, d->pairs[first + p + PREFETCHED]);
        hlm_pair_weights(d, hlm_pair_of(d, segment, first + p), q[p]);
    }
    for (int32_t row = 0; row < 2 * count; row++) {
        const hlm_observation_pair pair = hlm_pair_of(d, segment, first + row / 2);
        if (d->stripes > 0 && row % 2 == 0) prefetch_own(d, first + row / 2 + PAIRS_AT_ONCE);
        const hlm_stored *restrict other = hlm_f_of(d, pair.other);
        const hlm_product u = q[row / 2][row % 2 * 2], v = q[row / 2][row % 2 * 2 + 1];
        left[row] = hlm_f_of(d, pair.one) + row % 2 * columns;
        right[row].vectors[(columns - 1) / WIDTH] = (vector){0};
        for (int32_t c = 0; c < columns; c++)
            right[row].numbers[c] = u * (hlm_product)other[c] + v * (hlm_product)other[columns + c];
    }
}

HLM_INLINE void multiply_segment(int32_t columns, const hlm_schur_data *d, int64_t index) {
    const hlm_segment segment = d->segments[index];
    const int32_t vectors = HLM_CEIL_DIV(columns, WIDTH), end = segment.first + segment.count;
    const hlm_stored *left[2 * PAIRS_AT_ONCE];
    padded_row right[2 * PAIRS_AT_ONCE], product[HLM_MAX_VIEW_COLUMNS];
    for (int32_t r = 0; r < columns; r++)
        for (int32_t v = 0; v < vectors; v++) product[r].vectors[v] = (vector){0};
    for (int32_t next = segment.first; next < end; next += PAIRS_AT_ONCE) {
        const int32_t count = HLM_MIN(end - next, PAIRS_AT_ONCE), depth = 2 * count;
        weigh_pairs(columns, d, index, next, count, left, right);
        for (int32_t r = 0; r < columns; r += 3) {
            int32_t v = 0;
            for (; ROW_VECTORS >= 3 && v + 3 <= vectors; v += 3)
                add_products(3, v, r, depth, left, right, product);
            if (vectors - v == 2) add_products(2, v, r, depth, left, right, product);
            if (vectors - v == 1) add_products(1, v, r, depth, left, right, product);
        }
    }
    double *result = d->products + index * columns * columns;
    for (int32_t r = 0; r < columns; r++)
        for (int32_t c = 0; c < columns; c++) *result++ = (double)product[r].numbers[c];
}

HLM_INLINE void hlm_multiply_segment(const hlm_schur_data *d, int64_t index) {
    WITH_COLUMNS(d->columns, multiply_segment, d, index);
}

/* The copy tells the compiler that stores leave the pointers alone. */
#define RANGE(name, statement)                                                                     \
    static void name##_range(const hlm_schur_data *data, int64_t first, int64_t end,               \
                             double *total) {                                                      \
        const hlm_schur_data copy = *data, *d = &copy;                                             \
        double sums[HLM_SUM_COUNT] = {0};                                                          \
        for (int64_t item = first; item < end; item++) {                                           \
            look_ahead(HLM_KERNEL_##name, d, item, end);                                           \
            statement;                                                                             \
        }                                                                                          \
        memcpy(total, sums, sizeof sums);                                                          \
    }
#define EACH(name) RANGE(name, hlm_##name(d, item))
#define TEAM(name, threads, count)                                                                 \
    RANGE(name, double own[count] = {0}; hlm_##name##_sum(d, item, 0, 1, own);                     \
          hlm_##name##_finish(d, item, own))
#define TOTAL(name) RANGE(name, hlm_##name##_sums(d, item, sums))
HLM_SCHUR_KERNELS(EACH, TEAM, TOTAL, EACH)
HLM_SWEEP_KERNELS(EACH)

#define ROW(name) name##_range,
#define TEAM_ROW(name, threads, count) name##_range,
const hlm_schur_range TABLE_NAME[] = {HLM_SCHUR_KERNELS(ROW, TEAM_ROW, ROW, ROW)
                                          HLM_SWEEP_KERNELS(ROW)};
