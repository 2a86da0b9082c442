/* Householder QR by the plan of plan/qr_plan.h. R^T goes into a Cholesky factor's panels, whose
 * substitutions then serve. A dead column is all zero there, its reciprocal diagonal included. */
#ifndef HLM_CPU_QR_H
#define HLM_CPU_QR_H

#include "cpu/cholesky.h"
#include "plan/qr_plan.h"

#define hlm_cpu_qr_shape HLM_R(hlm_cpu_qr_shape)
#define hlm_cpu_qr_create HLM_R(hlm_cpu_qr_create)
#define hlm_cpu_qr_adopt HLM_R(hlm_cpu_qr_adopt)
#define hlm_cpu_qr_factor HLM_R(hlm_cpu_qr_factor)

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
    const struct hlm_strip_kernels *kernels;
    const hlm_panel *panels;
    hlm_real *workspace;
    int32_t *taken; /* like the plan's stairs: the rows that columns left of each have taken */
    hlm_qr_progress *progress;
    hlm_qr_scratch *scratch;
    hlm_real dead_pivot, dead_other; /* by hlm_dead_square */
} hlm_cpu_qr;

typedef struct hlm_strip_kernels {
    int32_t strip_width, spare_rows;
    void (*reduce)(const hlm_cpu_qr *qr, int32_t front, int32_t strip,
                   const hlm_qr_scratch *scratch);
} hlm_strip_kernels;

/* What to ask of a plan. */
hlm_qr_shape hlm_cpu_qr_shape(hlm_isa isa, int32_t threads);

/* False if memory ran out. */
bool hlm_cpu_qr_create(const hlm_qr_plan *plan, const hlm_csr *a, hlm_isa isa, int32_t threads,
                       double singular_below, hlm_arena *arena, hlm_cpu_qr *qr);

/* Clears a factor with the plan's supernodes, for later factorizations to fill. */
void hlm_cpu_qr_adopt(hlm_cpu_qr *qr, const hlm_cpu_cholesky *factor);

/* Takes `rhs` along, unless that is NULL. */
void hlm_cpu_qr_factor(hlm_cpu_qr *qr, hlm_pool *pool, const double *rhs);

#endif
