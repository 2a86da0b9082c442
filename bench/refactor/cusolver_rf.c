/* cusolverRf with KLU's pivots. The setting is two digits: the numbers of its algorithms for
 * factoring and for solving. */
#define DISABLE_CUSOLVER_DEPRECATED
#include <cusolverRf.h>
#include <string.h>

#include "contender.h"

static cusolverRfHandle_t handle;
static int *row_pivots, *column_pivots;
static double *work;

static void refactor(const problem *p) {
    MUST(cusolverRfResetValues(p->order, p->a.entries, p->a.start, p->a.index, p->a.values,
                               row_pivots, column_pivots, handle));
    MUST(cusolverRfRefactor(handle));
}

static void begin(const problem *p) {
    const compressed *a = &p->rows;
    const first_factors f = factor_with_klu(p);
    row_pivots = placed(p, f.p, p->order, sizeof(int));
    column_pivots = placed(p, f.q, p->order, sizeof(int));
    work = placed(p, p->b, p->order, sizeof(double));
    MUST(cusolverRfCreate(&handle));
    MUST(cusolverRfSetResetValuesFastMode(handle, CUSOLVERRF_RESET_VALUES_FAST_MODE_ON));
    MUST(cusolverRfSetMatrixFormat(handle, CUSOLVERRF_MATRIX_FORMAT_CSR,
                                   CUSOLVERRF_UNIT_DIAGONAL_STORED_L));
    if (strlen(p->setting) == 2)
        MUST(cusolverRfSetAlgs(handle, p->setting[0] - '0', p->setting[1] - '0'));
    MUST(cusolverRfSetupHost(p->order, a->entries, a->start, a->index, a->values, f.l.entries,
                             f.l.start, f.l.index, f.l.values, f.u.entries, f.u.start, f.u.index,
                             f.u.values, f.p, f.q, handle));
    MUST(cusolverRfAnalyze(handle));
    refactor(p);
}

static void solve(const problem *p) {
    copy_vector(p, p->x, p->given_b);
    MUST(cusolverRfSolve(handle, row_pivots, column_pivots, 1, work, p->order, p->x, p->order));
}

const contender CUSOLVER_RF = {"cusolverRf", begin, refactor, solve};
