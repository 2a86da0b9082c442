/* Plain dense computations to judge the back ends by. They take their Jacobians from differences.
 */
#ifndef HLM_TESTS_CONFORMANCE_REFERENCE_H
#define HLM_TESTS_CONFORMANCE_REFERENCE_H

#include "harness.h"

typedef struct {
    int32_t order;
    double *matrix; /* both triangles */
    double *rhs;
} dense_system;

dense_system dense_zeros(session *s, int32_t order);

static inline double *dense_at(dense_system dense, int32_t row, int32_t column) {
    return dense.matrix + (int64_t)row * dense.order + column;
}

/* So that this unknown solves to 0, and the others as if it were not there. */
void dense_leave_out(dense_system dense, int32_t row);

/* By Gaussian elimination without pivoting. `rhs` becomes the solution, and `matrix` is used up. */
void dense_solve(dense_system dense);

/* Fills the blocks, and their unused upper triangles with NaN. */
void dense_to_blocks(dense_system dense, const hlm_pattern *pattern, double *blocks);
void dense_from_blocks(dense_system dense, const hlm_pattern *pattern, const double *blocks);

double reference_factor_chi2(const hlm_problem *problem, const double *values,
                             const hlm_batch *batch, int32_t f);
double reference_chi2(const hlm_problem *problem, const double *values);

/* H and b of the table's factors at the problem's values, over the variables that are not fixed and
 * in their order. Fixed components are left out. */
dense_system reference_system(session *s);

/* The reported chi2 is that of the problem's values, and no variable by itself can lower it. */
void assert_at_optimum(session *s);

#endif
