/* LU with fixed pivots. A row is spread into a dense vector, loses its multiples of the rows of U
 * above it, and is gathered again. What lands outside its pattern is never read. */
#include <stdatomic.h>

#include "cpu/queue.h"
#include "lu/judge.h"
#include "lu/runs.h"

typedef struct {
    const hlm_lu *lu;
    const hlm_real *a;
    hlm_real *t;
} job;

/* Subtracts `count` nested rows of U, from row `first` on, and leaves their multiples. */
HLM_INLINE void subtract_rows(const hlm_lu *lu, const hlm_real *t, int32_t first, int32_t count,
                              int32_t end, hlm_real *restrict dense, hlm_real *multiples) {
    const hlm_real *tail[HLM_MOST_NESTED];
    hlm_real multiple[HLM_MOST_NESTED];
    HLM_UNROLL
    for (int32_t r = 0; r < count; r++) {
        hlm_real entry = dense[first + r];
        HLM_UNROLL
        for (int32_t above = 0; above < r; above++)
            entry -= multiple[above] * tail[above][r - count];
        const hlm_real *pivot = t + lu->diagonal[first + r];
        multiples[r] = multiple[r] = entry / *pivot;
        tail[r] = pivot + (count - r);
    }
    const int32_t begin = lu->diagonal[first] + count, *column = lu->column + begin;
    for (int64_t e = 0; e < end - begin; e++) {
        hlm_real entry = dense[column[e]];
        HLM_UNROLL
        for (int32_t r = 0; r < count; r++) entry -= multiple[r] * tail[r][e];
        dense[column[e]] = entry;
    }
}

static void await_rows(const hlm_lu_runs *schedule, int32_t first, int32_t count) {
    uint32_t turns = 0;
    for (int32_t row = first; row < first + count; row++)
        while (!atomic_load_explicit(&schedule->is_done[row], memory_order_acquire))
            hlm_pause(&turns);
}

/* Apart, so that the loop over short rows keeps its registers. */
static __attribute__((noinline)) void subtract_nested(const job *j, int32_t first, int32_t count,
                                                      int32_t end, hlm_real *dense,
                                                      hlm_real *multiples) {
    if (count == 4)
        subtract_rows(j->lu, j->t, first, 4, end, dense, multiples);
    else if (count == 3)
        subtract_rows(j->lu, j->t, first, 3, end, dense, multiples);
    else if (count == 2)
        subtract_rows(j->lu, j->t, first, 2, end, dense, multiples);
    else
        subtract_rows(j->lu, j->t, first, 1, end, dense, multiples);
}

/* Fill comes at random, so this has no branch. */
HLM_INLINE hlm_real entry_of(const hlm_real *a, int32_t source) {
    const hlm_real_bits is_fill = source >> 31;
    hlm_real_bits bits;
    memcpy(&bits, a + (source - is_fill), sizeof bits);
    bits &= ~is_fill;
    hlm_real entry;
    memcpy(&entry, &bits, sizeof entry);
    return entry;
}

HLM_INLINE hlm_real larger_size(hlm_real size, hlm_real entry) {
    const hlm_real other = _Generic(entry, float : fabsf, double : fabs)(entry);
    return size > other ? size : other;
}

static hlm_real *dense_of(const hlm_lu *lu, int32_t thread) {
    return (hlm_real *)(((const hlm_lu_runs *)lu->schedule)->dense + (int64_t)thread * lu->order);
}

/* The copy tells the compiler that stores leave the plan alone. */
HLM_INLINE void factor_rows(const job *j, hlm_lu_run run, bool measures, int32_t thread) {
    const hlm_lu lu = *j->lu;
    const hlm_lu_runs *schedule = lu.schedule;
    const hlm_lu_pivot_row *above = schedule->rows;
    const int32_t *column = lu.column;
    hlm_real *restrict dense = dense_of(&lu, thread), *restrict t = j->t;
    for (int32_t row = run.first; row < run.end; row++) {
        const int64_t first = lu.start[row], diagonal = above[row].diagonal,
                      end = lu.start[row + 1];
        hlm_real in_a = 0, in_u = 0;
        for (int64_t e = first; e < end; e++) {
            dense[column[e]] = entry_of(j->a, lu.source[e]);
            if (measures) in_a = larger_size(in_a, dense[column[e]]);
        }
        for (int64_t e = first; e < diagonal; e++) {
            const hlm_lu_pivot_row u = above[column[e]];
            if (run.waits || u.nested > 1) {
                const int32_t count = (int32_t)HLM_MIN(u.nested, diagonal - e);
                if (run.waits) await_rows(schedule, column[e], count);
                subtract_nested(j, column[e], count, u.end, dense, t + e);
                e += count - 1;
                continue;
            }
            const hlm_real multiple = t[e] = dense[column[e]] / t[u.diagonal];
            for (int64_t f = u.diagonal + 1; f < u.end; f++) dense[column[f]] -= multiple * t[f];
        }
        for (int64_t e = diagonal; e < end; e++) {
            t[e] = dense[column[e]];
            if (measures) in_u = larger_size(in_u, t[e]);
        }
        if (measures || !hlm_is_sound_pivot(&lu, dense[row]))
            schedule->found[thread].worst = hlm_worse_findings(
                schedule->found[thread].worst, hlm_judge_row(&lu, row, dense[row], in_a, in_u));
        if (schedule->is_done)
            atomic_store_explicit(&schedule->is_done[row], 1, memory_order_release);
    }
}

static void factor_run(const job *j, hlm_lu_run run, int32_t thread) {
    if (j->lu->measures_growth)
        factor_rows(j, run, true, thread);
    else
        factor_rows(j, run, false, thread);
}

static void factor_task(void *context, int32_t index, int32_t thread) {
    const job *j = context;
    factor_run(j, ((const hlm_lu_runs *)j->lu->schedule)->runs[index], thread);
}

static void factor(hlm_queue *queue, const hlm_lu *lu, const void *a, void *t) {
    const hlm_lu_runs *schedule = lu->schedule;
    static const hlm_real nothing = 0; /* for an A without entries */
    job j = {lu, a ? a : &nothing, t};
    memset(schedule->found, 0xff, schedule->threads * sizeof *schedule->found);
    if (schedule->run_count == 0) {
        factor_run(&j, (hlm_lu_run){0, lu->order, false}, 0);
    } else {
        for (int32_t row = 0; row < lu->order; row++) atomic_init(&schedule->is_done[row], 0);
        hlm_pool_run(queue->context->pool, schedule->run_count, factor_task, &j);
    }
    *lu->findings = schedule->found[0].worst;
    for (int32_t thread = 1; thread < schedule->threads; thread++)
        *lu->findings = hlm_worse_findings(*lu->findings, schedule->found[thread].worst);
}

/* Two sums, so that each addition need not wait for the one before. The entry at `last` comes last,
 * since its unknown is the likeliest to have only just been found. */
HLM_INLINE hlm_real less_products(hlm_real sum, const hlm_real *t, const int32_t *column,
                                  const hlm_real *y, int64_t first, int64_t last, int64_t step) {
    hlm_real other = 0;
    int64_t e = first;
    for (; (last - e) * step > 0; e += 2 * step) {
        sum -= t[e] * y[column[e]];
        other -= t[e + step] * y[column[e + step]];
    }
    return e == last ? (sum + other) - t[e] * y[column[e]] : sum + other;
}

static void solve_block(const hlm_lu *lu, const hlm_lu_pivot_row *rows, const hlm_real *t,
                        int32_t first, int32_t end, const hlm_real *b, hlm_real *restrict y) {
    const int32_t *start = lu->start, *column = lu->column;
    for (int32_t row = first; row < end; row++) {
        hlm_real sum = b[lu->row_of[row]];
        for (int32_t e = rows[row].end; e < start[row + 1]; e++) sum -= t[e] * y[column[e]];
        y[row] = less_products(sum, t, column, y, start[row], rows[row].diagonal - 1, 1);
    }
    for (int32_t row = end - 1; row >= first; row--)
        y[row] =
            less_products(y[row], t, column, y, rows[row].end - 1, rows[row].diagonal + 1, -1) /
            t[rows[row].diagonal];
}

typedef struct {
    const hlm_lu *lu;
    const hlm_real *t;
    hlm_lu_vectors vectors;
} solve_job;

static void solve_vector(void *context, int32_t index, int32_t thread) {
    const solve_job *j = context;
    const hlm_lu *lu = j->lu;
    const hlm_lu_runs *schedule = lu->schedule;
    const hlm_real *b = (const hlm_real *)j->vectors.b + index * j->vectors.stride;
    hlm_real *x = (hlm_real *)j->vectors.x + index * j->vectors.stride, *y = dense_of(lu, thread);
    if (schedule->block_count == 0) solve_block(lu, schedule->rows, j->t, 0, lu->order, b, y);
    for (int32_t block = schedule->block_count - 1; block >= 0; block--)
        solve_block(lu, schedule->rows, j->t, schedule->block_start[block],
                    schedule->block_start[block + 1], b, y);
    for (int32_t row = 0; row < lu->order; row++) x[lu->column_of[row]] = y[row];
}

static void solve(hlm_queue *queue, const hlm_lu *lu, const void *t, hlm_lu_vectors vectors) {
    const bool has_threads = ((const hlm_lu_runs *)lu->schedule)->threads > 1;
    solve_job j = {lu, t, vectors};
    hlm_pool_run(has_threads ? queue->context->pool : NULL, vectors.count, solve_vector, &j);
}

const hlm_lu_kernels HLM_R(hlm_cpu_lu) = {hlm_plan_lu_runs, factor, solve};
