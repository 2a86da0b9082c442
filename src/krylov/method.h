/* The host's side of the iterative solvers, for either device. */
#ifndef HLM_KRYLOV_METHOD_H
#define HLM_KRYLOV_METHOD_H

#include "krylov/data.h"

typedef enum {
    HLM_KRYLOV_PREPARE,
    HLM_KRYLOV_PCG,
    HLM_KRYLOV_CGLS,
    HLM_KRYLOV_FGMRES,
    HLM_KRYLOV_BICGSTAB
} hlm_krylov_job;

enum { HLM_MOST_CREW_BLOCKS = 1024 };

typedef struct HLM_R(hlm_krylov_device) {
    int32_t block_threads; /* 0 for the CPU */
    void (*run)(hlm_queue *queue, const hlm_krylov *k, hlm_krylov_job job);
} hlm_krylov_device;

/* The parts of an hlm_linear_method. */
hlm_status HLM_R(hlm_krylov_analyse)(hlm_krylov_device device, hlm_queue *queue,
                                     const hlm_linear_system *system, void **state,
                                     hlm_linear_plan *plan);
hlm_status HLM_R(hlm_krylov_factor)(void *state, const double *b);
hlm_status HLM_R(hlm_krylov_solve)(void *state, const double *b, double *x,
                                   const hlm_iteration_limits *limits);
hlm_status HLM_R(hlm_krylov_report)(void *state, hlm_findings *findings);

#define HLM_KRYLOV_METHOD(analyse)                                                                 \
    {                                                                                              \
        (analyse), HLM_R(hlm_krylov_factor), NULL, HLM_R(hlm_krylov_solve),                        \
            HLM_R(hlm_krylov_report), NULL                                                         \
    }

#endif
