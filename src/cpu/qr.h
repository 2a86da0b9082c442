/* Householder QR by the plan of plan/qr_plan.h. R^T goes into a Cholesky factor's panels, whose
 * substitutions then serve. A dead column is all zero there, its reciprocal diagonal included. */
#ifndef HLM_CPU_QR_H
#define HLM_CPU_QR_H

#include "cpu/cholesky.h"
#include "plan/qr_plan.h"

/* How many of a front's strips have their reflections ready, and how many are done. */
typedef struct {
    atomic_int reflected, finished;
} hlm_qr_progress;

/* One thread's. */
typedef struct {
    hlm_real *strip; /* by rows */
    hlm_real *work;  /* for a front that is not shared */
    int32_t *places; /* per listed row: how many before it are present */
} hlm_qr_scratch;

typedef struct {
    const hlm_qr_plan *plan;
    const hlm_csr *a;
    const double *rhs;
    hlm_cpu_cholesky factor;
    hlm_real *workspace;
    int32_t *taken; /* like the plan's stairs: the rows that columns left of each have taken */
    hlm_qr_progress *progress;
    hlm_real dead_pivot, dead_other; /* by hlm_dead_square */
} hlm_cpu_qr;

typedef struct {
    int32_t strip_width, spare_rows;
    void (*reduce)(const hlm_cpu_qr *qr, int32_t front, int32_t strip,
                   const hlm_qr_scratch *scratch);
} hlm_strip_kernels;

#endif
