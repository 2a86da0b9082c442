/* A symmetric system A x = b as factor_time writes it, with A's lower triangle by rows. */
#ifndef HLM_BENCH_LINEAR_SYSTEM_H
#define HLM_BENCH_LINEAR_SYSTEM_H

#include <helmert/linear.h>
#include <stdbool.h>

typedef struct {
    int size;
    const int *row_starts; /* size + 1 */
    const int *columns;    /* ascending in each row */
    const double *values, *b;
    hlm_matrices *owner;
} linear_system;

/* Reads STEM.mtx and STEM_b.mtx. Release the system whether or not this succeeds. */
bool linear_system_read(const char *stem, linear_system *system);
void linear_system_release(linear_system *system);

/* |b - A x| / |b| in the 2-norm, or NaN without the memory for it. */
double linear_system_residual(const linear_system *system, const double *x);

#endif
