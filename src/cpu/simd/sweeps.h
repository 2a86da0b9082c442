/* A pass of the Schur solvers as one sweep over observations that lie by point: see
 * plan/stripes.h. A stripe has sums of its own for every view, which are then folded into one. */
#ifndef HLM_CPU_SIMD_SWEEPS_H
#define HLM_CPU_SIMD_SWEEPS_H

#include "base/chunks.h"
#include "math/schur.h"

/* Calls function(columns, ...) with the usual numbers of columns as constants. */
#define WITH_COLUMNS(columns, function, ...)                                                       \
    ((columns) == 9    ? function(9, __VA_ARGS__)                                                  \
     : (columns) == 12 ? function(12, __VA_ARGS__)                                                 \
                       : function(columns, __VA_ARGS__))

enum { JACOBIANS_AHEAD = 20, VIEWS_AHEAD = 4 };

/* The gradient's pass also sums the squares, for the diagonal's pass that follows it. */
HLM_INLINE int64_t sums_per_view(hlm_pass pass, int32_t columns) {
    return pass == HLM_PASS_GRADIENT || pass == HLM_PASS_DIAGONAL ? 2 * columns : columns;
}

HLM_INLINE double *sums_of_stripe(const hlm_schur_data *d, int64_t stripe) {
    return d->stripe_sums + stripe * d->view_count * sums_per_view(d->pass, d->columns);
}

HLM_INLINE void prefetch_lines(const void *first, size_t bytes) {
    for (size_t i = 0; i < bytes; i += HLM_CACHE_LINE) __builtin_prefetch((const char *)first + i);
}

/* The processor's own prefetching leaves a third of the bandwidth unused. */
HLM_INLINE void prefetch_after(int32_t columns, hlm_pass pass, const hlm_schur_data *d, int64_t o,
                               const double *sums) {
    if (o + JACOBIANS_AHEAD >= d->observation_count) return;
    prefetch_lines(hlm_f_of(d, o + JACOBIANS_AHEAD), 2 * (size_t)columns * sizeof(hlm_stored));
    __builtin_prefetch(hlm_e_of(d, o + JACOBIANS_AHEAD));
    const int64_t view = d->view_of[o + VIEWS_AHEAD], count = sums_per_view(pass, columns);
    if (pass != HLM_PASS_SUBSTITUTE)
        prefetch_lines(sums + view * count, (size_t)count * sizeof *sums);
    if (pass == HLM_PASS_MULTIPLY || pass == HLM_PASS_SUBSTITUTE)
        prefetch_lines(d->view_vectors + view * columns, (size_t)columns * sizeof *sums);
}

/* Four numbers at any address. Left to itself, the compiler does rows this short one by one. */
#define QUAD_OF(type) type __attribute__((vector_size(4 * sizeof(type)), aligned(4), may_alias))
typedef QUAD_OF(double) quad;
typedef QUAD_OF(hlm_stored) stored_quad;
#define QUAD_AT(row) __builtin_convertvector(*(const stored_quad *)(row), quad)

HLM_INLINE void add_rows(int32_t columns, const hlm_stored *f, const double t[2], double *sums) {
    const double u = t[0], v = t[1];
    int32_t c = 0;
    for (; c + 4 <= columns; c += 4)
        *(quad *)(sums + c) += QUAD_AT(f + c) * u + QUAD_AT(f + columns + c) * v;
    for (; c < columns; c++) sums[c] += (double)f[c] * u + (double)f[columns + c] * v;
}

HLM_INLINE void add_squares(int32_t columns, const hlm_stored *f, double *sums) {
    const hlm_stored *g = f + columns;
    int32_t c = 0;
    for (; c + 4 <= columns; c += 4)
        *(quad *)(sums + c) += QUAD_AT(f + c) * QUAD_AT(f + c) + QUAD_AT(g + c) * QUAD_AT(g + c);
    for (; c < columns; c++) sums[c] += (double)f[c] * (double)f[c] + (double)g[c] * (double)g[c];
}

HLM_INLINE hlm_product row_times(int32_t columns, const hlm_stored *row, const double *x) {
    quad sums = {0};
    double rest = 0;
    int32_t c = 0;
    for (; c + 4 <= columns; c += 4) sums += QUAD_AT(row + c) * *(const quad *)(x + c);
    for (; c < columns; c++) rest += (double)row[c] * x[c];
    return (hlm_product)((sums[0] + sums[2]) + (sums[1] + sums[3]) + rest);
}

/* A few points, whose Jacobians stay in the first cache between the loops over them. Those loops
 * run over the observations, since the end of a track is a branch that cannot be predicted. */
enum { GROUP_POINTS = 16 };
typedef struct {
    int32_t first_point, end_point;
    int64_t first, end;
    double *sums;       /* the stripe's */
    double (*moved)[2]; /* room for F times the vector: the stripe's first residuals, now spent */
} point_group;

HLM_INLINE void sum_group(int32_t columns, const hlm_schur_data *d, point_group g) {
    for (int64_t o = g.first; o < g.end; o++) {
        prefetch_after(columns, HLM_PASS_GRADIENT, d, o, g.sums);
        double *own = g.sums + d->view_of[o] * sums_per_view(HLM_PASS_GRADIENT, columns);
        add_rows(columns, hlm_f_of(d, o), d->residuals + 2 * o, own);
        add_squares(columns, hlm_f_of(d, o), own + columns);
    }
    for (int32_t point = g.first_point; point < HLM_MIN(g.end_point, d->free_points); point++) {
        double block[9] = {0};
        hlm_point_block_sum(d, point, 0, 1, block);
        hlm_point_block_finish(d, point, block);
    }
}

HLM_INLINE void solve_group(int32_t columns, hlm_pass pass, const hlm_schur_data *d,
                            point_group g) {
    double shares[GROUP_POINTS][3] = {{0}};
    for (int64_t o = g.first; o < g.end && pass != HLM_PASS_REDUCE; o++) {
        prefetch_after(columns, pass, d, o, g.sums);
        const double *x = d->view_vectors + (int64_t)d->view_of[o] * columns;
        const hlm_product u = row_times(columns, hlm_f_of(d, o), x);
        const hlm_product v = row_times(columns, hlm_f_of(d, o) + columns, x);
        for (int32_t c = 0; c < 3; c++)
            shares[d->point_of[o] - g.first_point][c] += (double)hlm_point_share(d, o, c, u, v);
        g.moved[o - g.first][0] = (double)u, g.moved[o - g.first][1] = (double)v;
    }
    for (int32_t point = g.first_point; point < HLM_MIN(g.end_point, d->free_points); point++)
        hlm_solve_point_finish(d, point, shares[point - g.first_point]);
    for (int64_t o = g.first; o < g.end && pass != HLM_PASS_SUBSTITUTE; o++) {
        double t[2] = {0};
        if (pass == HLM_PASS_REDUCE)
            prefetch_after(columns, pass, d, o, g.sums);
        else
            t[0] = g.moved[o - g.first][0], t[1] = g.moved[o - g.first][1];
        hlm_subtract_point(d, o, d->point_of[o], t);
        add_rows(columns, hlm_f_of(d, o), t, g.sums + (int64_t)d->view_of[o] * columns);
    }
}

HLM_INLINE void sweep(int32_t columns, const hlm_schur_data *d, int64_t stripe) {
    const int32_t first = d->first_point[stripe], end = d->first_point[stripe + 1];
    point_group g = {.end_point = first,
                     .sums = sums_of_stripe(d, stripe),
                     .moved = (double(*)[2])d->residuals + d->track_start[first]};
    if (d->pass != HLM_PASS_SUBSTITUTE)
        memset(g.sums, 0, (size_t)(sums_of_stripe(d, stripe + 1) - g.sums) * sizeof *g.sums);
    while (g.end_point < end) {
        g.first_point = g.end_point, g.end_point = HLM_MIN(g.end_point + GROUP_POINTS, end);
        g.first = d->track_start[g.first_point], g.end = d->track_start[g.end_point];
        switch (d->pass) {
        case HLM_PASS_GRADIENT: sum_group(columns, d, g); break;
        case HLM_PASS_REDUCE: solve_group(columns, HLM_PASS_REDUCE, d, g); break;
        case HLM_PASS_MULTIPLY: solve_group(columns, HLM_PASS_MULTIPLY, d, g); break;
        default: solve_group(columns, HLM_PASS_SUBSTITUTE, d, g);
        }
    }
}

HLM_INLINE void hlm_sweep_stripe(const hlm_schur_data *d, int64_t stripe) {
    WITH_COLUMNS(d->columns, sweep, d, stripe);
}

/* An item is a column of a view. */
HLM_INLINE void hlm_spread_vector(const hlm_schur_data *d, int64_t item) {
    d->view_vectors[item] = hlm_pass_input(d)[d->view_rows[item]];
}

/* A view's first segment gets all of its column sums. */
HLM_INLINE void hlm_fold_stripes(const hlm_schur_data *d, int64_t segment) {
    const int32_t view = d->segments[segment].view, columns = d->columns;
    const int64_t place =
        view * sums_per_view(d->pass, columns) + (d->pass == HLM_PASS_DIAGONAL ? columns : 0);
    double total[HLM_MAX_VIEW_COLUMNS] = {0};
    const bool is_first = segment == 0 || d->segments[segment - 1].view != view;
    for (int32_t stripe = 0; stripe < d->stripes && is_first; stripe++)
        for (int32_t c = 0; c < columns; c++) total[c] += sums_of_stripe(d, stripe)[place + c];
    memcpy(d->column_sums + segment * columns, total, (size_t)columns * sizeof *total);
}

#endif
