/* The dense work on one front of the incremental solver.
 *
 * A front is a quadratic form in (-1, x), laid out as the terms of math/terms.h: a lower triangle
 * by rows, with the right-hand side first. Its last rows are eliminated, from the last one up. They
 * become rows of the factor, with the reciprocal on the diagonal, and the rows before them become
 * the form that is left on the other unknowns. */
#ifndef HLM_CPU_FRONTS_H
#define HLM_CPU_FRONTS_H

#include "base/common.h"

/* Every array below must be followed by this many numbers that may be read and overwritten. */
enum { HLM_FRONT_SLACK = 8 };

typedef struct {
    int32_t size, kept; /* rows, and those of them that are not eliminated */
    int32_t stride;     /* between rows: a multiple of HLM_FRONT_SLACK */
    double *rows;
    /* Per row. An unknown whose pivot is not above its floor is held at `held_at`. */
    double *floors, *held_at;
    double *pivots; /* as elimination found them */
} hlm_dense_front;

typedef struct {
    void (*clear)(const hlm_dense_front *front);
    /* Adds a packed triangle, whose row i goes to targets[i], or nowhere for HLM_NONE. */
    void (*add)(const hlm_dense_front *front, const double *terms, int32_t size,
                const int32_t *targets);
    /* Leaves the result in a packed triangle. */
    void (*eliminate)(const hlm_dense_front *front, double *packed);
    /* Completes x, which holds -1 and then the kept unknowns. */
    void (*substitute)(const double *packed, int32_t kept, int32_t size, double *x);
} hlm_front_kernels;

#endif
