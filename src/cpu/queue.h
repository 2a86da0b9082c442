/* The CPU as a device for the linear solvers. */
#ifndef HLM_CPU_QUEUE_H
#define HLM_CPU_QUEUE_H

#include "linear/bsr.h"
#include "linear/method.h"
#include "lu/factors.h"

typedef struct {
    hlm_queue base;
    hlm_isa isa; /* never auto */
    hlm_stage stage;
    double mark;
} hlm_cpu_queue;

/* simd/real/dense.c */
typedef struct {
    hlm_task at[HLM_DENSE_PROGRAM_COUNT];
} hlm_dense_tasks;

extern const hlm_device hlm_cpu_device;

/* real/bsr.c */
extern const hlm_bsr_method hlm_cpu_bsr_method_f64, hlm_cpu_bsr_method_f32;

/* methods.c */
extern const hlm_linear_method *const hlm_cpu_methods[HLM_SOLVER_COUNT][2];

/* real/lu.c */
extern const hlm_lu_kernels hlm_cpu_lu_f64, hlm_cpu_lu_f32;

static inline hlm_isa hlm_queue_isa(const hlm_queue *queue) {
    return ((const hlm_cpu_queue *)queue)->isa;
}

#endif
