/* What the CPU back end holds for one problem. */
#ifndef HLM_CPU_WORK_H
#define HLM_CPU_WORK_H

#include "cpu/cholesky.h"
#include "cpu/kernels.h"
#include "problem/callbacks.h"
#include "schur/executor.h"

/* One thread's part of the assembly. */
typedef struct {
    hlm_share share;
    int32_t *factors[HLM_BUILT_IN_TYPES]; /* those that touch the share; NULL for all */
    int32_t counts[HLM_BUILT_IN_TYPES];
} hlm_assembly_part;

struct hlm_work {
    hlm_context *context;
    hlm_arena arena;
    hlm_cpu_kernels kernels;
    hlm_callbacks callbacks;
    int32_t *value_of;
    double *state, *trial;
    hlm_normal_system system;
    hlm_cpu_cholesky cholesky;
    hlm_assembly_part *parts;
    hlm_formula_work **formulas; /* per batch that has one, and thread */
    int32_t *first_chunk;        /* per batch, and one more */
    double (*chunk_sums)[HLM_SUM_COUNT];
    hlm_mix mix; /* of the step being taken */

    /* The executor's clock. */
    hlm_stage stage;
    double mark;
};

extern const hlm_executor hlm_cpu_executor;

hlm_status hlm_cpu_solve_system(hlm_work *work, hlm_normal_system system, double damping,
                                int32_t *failed_row);

#endif
