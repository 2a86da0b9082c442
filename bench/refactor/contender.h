/* Solvers of one unsymmetric system, behind the calls that are timed. Each run is a process of its
 * own, so nothing is released, and a failure ends it. */
#ifndef HLM_BENCH_REFACTOR_CONTENDER_H
#define HLM_BENCH_REFACTOR_CONTENDER_H

#include <stdbool.h>
#include <stddef.h>

typedef struct {
    int entries, *start, *index;
    double *values;
} compressed;

typedef struct {
    int order;
    compressed rows, columns; /* A both ways, in host memory */
    double *b;
    bool on_card;
    const char *setting; /* the contender's own, or "" */

    /* Where the contender works. */
    compressed a;
    double *given_b, *x;
} problem;

/* P A Q = L U by rows, for those that only refactor. */
typedef struct {
    compressed l, u;
    int *p, *q;
} first_factors;

typedef struct {
    const char *name;
    void (*begin)(const problem *); /* the analysis and the first factorization */
    void (*refactor)(const problem *);
    void (*solve)(const problem *);
} contender;

extern const contender HELMERT_LU, HELMERT_CSRRF, KLU, CUSOLVER_RF, CUDSS;

/* klu.c: without blocks or scaling, and in the better of its two orders. */
first_factors factor_with_klu(const problem *);

/* main.c */
void require(bool holds, const char *what);
#define MUST(call) require((call) == 0, #call)
void *zeroed(size_t count, size_t size);
compressed transposed(int order, compressed);
/* A copy in the contender's memory. */
void *placed(const problem *, const void *on_host, size_t count, size_t size);
void copy_vector(const problem *, double *to, const double *from);

#endif
