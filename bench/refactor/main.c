/* Times a solver that refactors, on a square Matrix Market file with b = ones, in a warm process.
 *
 * Usage: refactor_time A CONTENDER cpu|cuda [SETTING]. All arrays are where the contender works,
 * and each call is timed until its work is done. Times are medians. */
#include <helmert/linear.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "contender.h"

#if defined(WITH_CUDA)
#include <cuda_runtime_api.h>
#define ON_CARD(call) MUST(call)
#else
#define ON_CARD(call) require(false, "this build has no CUDA")
#endif

static const contender *const CONTENDERS[] = {&HELMERT_LU,  &HELMERT_CSRRF, &KLU,
#if defined(WITH_CUDA)
                                              &CUSOLVER_RF,
#endif
#if defined(WITH_CUDSS)
                                              &CUDSS,
#endif
                                              NULL};

void require(bool holds, const char *what) {
    if (holds) return;
    (void)fprintf(stderr, "refactor_time: failed: %s\n", what);
    exit(EXIT_FAILURE);
}

void *zeroed(size_t count, size_t size) {
    void *memory = calloc(count + 1, size);
    require(memory, "allocation");
    return memory;
}

compressed transposed(int order, compressed a) {
    int *start = zeroed(order + 1, sizeof(int));
    const compressed t = {a.entries, start, zeroed(a.entries, sizeof(int)),
                          zeroed(a.entries, sizeof(double))};
    for (int e = 0; e < a.entries; e++) start[a.index[e] + 2]++;
    for (int i = 0; i < order; i++) start[i + 2] += start[i + 1];
    for (int i = 0; i < order; i++)
        for (int e = a.start[i]; e < a.start[i + 1]; e++) {
            const int place = start[a.index[e] + 1]++;
            t.index[place] = i, t.values[place] = a.values[e];
        }
    return t;
}

void *placed(const problem *p, const void *on_host, size_t count, size_t size) {
    void *memory = NULL;
    if (!p->on_card) return memcpy(zeroed(count, size), on_host, count * size);
    ON_CARD(cudaMalloc(&memory, count * size));
    ON_CARD(cudaMemcpy(memory, on_host, count * size, cudaMemcpyDefault));
    return memory;
}

void copy_vector(const problem *p, double *to, const double *from) {
    if (p->on_card)
        ON_CARD(cudaMemcpyAsync(to, from, p->order * sizeof *to, cudaMemcpyDefault, NULL));
    else
        memcpy(to, from, p->order * sizeof *to);
}

static compressed with_both_triangles(int order, compressed lower) {
    const compressed upper = transposed(order, lower);
    compressed whole = {0, zeroed(order, sizeof(int)),
                        zeroed(2 * (size_t)lower.entries, sizeof(int)),
                        zeroed(2 * (size_t)lower.entries, sizeof(double))};
    for (int row = 0; row < order; whole.start[++row] = whole.entries)
        for (int half = 0; half < 2; half++) {
            const compressed *from = half ? &upper : &lower;
            for (int e = from->start[row]; e < from->start[row + 1]; e++) {
                if (half && from->index[e] == row) continue;
                whole.index[whole.entries] = from->index[e];
                whole.values[whole.entries++] = from->values[e];
            }
        }
    return whole;
}

static void load(const char *path, problem *p) {
    hlm_matrices *owner = NULL;
    hlm_matrix a = {.size = sizeof a};
    MUST(hlm_matrices_create(&owner));
    require(hlm_matrices_read(owner, path, &a) == HLM_OK, hlm_matrices_message(owner));
    require(a.rows == a.columns, "a square matrix");
    const int order = p->order = (int)a.rows;
    p->rows =
        (compressed){(int)a.entries, (int *)a.starts, (int *)a.column_indices, (double *)a.values};
    if (a.part != HLM_WHOLE) p->rows = with_both_triangles(order, p->rows);
    p->columns = transposed(order, p->rows);
    p->b = zeroed(order, sizeof(double));
    for (int i = 0; i < order; i++) p->b[i] = 1;
    p->a = (compressed){p->rows.entries, placed(p, p->rows.start, order + 1, sizeof(int)),
                        placed(p, p->rows.index, p->rows.entries, sizeof(int)),
                        placed(p, p->rows.values, p->rows.entries, sizeof(double))};
    p->given_b = placed(p, p->b, order, sizeof(double));
    p->x = placed(p, p->b, order, sizeof(double));
}

static int ascending(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static double median(double *values, int count) {
    qsort(values, (size_t)count, sizeof *values, ascending);
    return values[count / 2];
}

static double seconds_of(void (*call)(const problem *), const problem *p) {
    const double began = hlm_now();
    call(p);
    if (p->on_card) ON_CARD(cudaDeviceSynchronize());
    return hlm_now() - began;
}

/* Componentwise. 1 stands for a solution that is not finite. */
static double backward_error(const problem *p) {
    double *x = zeroed(p->order, sizeof *x), worst = 0;
    copy_vector(p, x, p->x);
    if (p->on_card) ON_CARD(cudaDeviceSynchronize());
    for (int row = 0; row < p->order; row++) {
        double residual = p->b[row], size = fabs(residual);
        for (int e = p->rows.start[row]; e < p->rows.start[row + 1]; e++) {
            const double term = p->rows.values[e] * x[p->rows.index[e]];
            residual -= term, size += fabs(term);
        }
        worst = fmax(worst, fmin(fabs(residual) / size, 1));
    }
    free(x);
    return worst;
}

int main(int argc, char **argv) {
    enum { BEGINS = 3, MOST_STEPS = 101 };
    require(argc > 3, "usage: refactor_time A CONTENDER cpu|cuda [SETTING]");
    const contender *const *chosen = CONTENDERS;
    while (*chosen && strcmp((*chosen)->name, argv[2]) != 0) chosen++;
    require(*chosen, "a contender that this build has");
    static problem p;
    p = (problem){.on_card = strcmp(argv[3], "cuda") == 0, .setting = argc > 4 ? argv[4] : ""};
    load(argv[1], &p);

    double begin[BEGINS], refactor[MOST_STEPS], solve[MOST_STEPS];
    for (int i = 0; i < BEGINS; i++) begin[i] = seconds_of((*chosen)->begin, &p);
    int steps = 0;
    for (const double until = hlm_now() + 0.2;
         steps < MOST_STEPS && (steps < 3 || hlm_now() < until); steps++) {
        refactor[steps] = seconds_of((*chosen)->refactor, &p);
        solve[steps] = seconds_of((*chosen)->solve, &p);
    }
    (void)printf(
        "{\"begin\": %.4g, \"refactor\": %.4g, \"solve\": %.4g, \"backward_error\": %.2g}\n",
        median(begin, BEGINS), median(refactor, steps), median(solve, steps), backward_error(&p));
    return 0;
}
