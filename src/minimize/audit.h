/* How well a step solves its normal equations, from a Jacobian of its own and so for any solver. */
#ifndef HLM_MINIMIZE_AUDIT_H
#define HLM_MINIMIZE_AUDIT_H

#include "minimize/backend.h"
#include "minimize/jacobian.h"

/* It starts zeroed, apart from the problem. */
typedef struct {
    const hlm_problem *problem;
    hlm_arena arena;
    hlm_jacobian jacobian;
    double *state, *is_free, *x, *scale, *b, *left;
} hlm_audit;

/* |b - (H + damping D) x| / |b| for the device's last solution, before its estimate moves. */
hlm_status hlm_audit_step(hlm_audit *audit, hlm_context *context, double damping, double *residual);

#endif
