/* What the cases of the iterative solvers share. */
#ifndef HLM_TESTS_CONFORMANCE_ITERATIVE_H
#define HLM_TESTS_CONFORMANCE_ITERATIVE_H

#include "systems.h"

/* The emulator takes a thousand times as long over an iteration. */
int32_t sized(int32_t emulated, int32_t otherwise);

double length_of(const double *x, int32_t count);
double relative_residual(const test_system *s);
/* Against Gaussian elimination in long double, on A or on its normal equations. */
double relative_error(test_system *s);

/* Solves the first `n` columns of the rows of `m` against the rest, in place. */
void eliminate_densely(long double *m, int32_t n, int32_t width);

/* Makes b the product of A and a random x. */
void make_consistent(test_system *s, uint64_t seed);

#endif
