/* The outer loop. It is policy alone, and knows no device. */
#ifndef HLM_MINIMIZE_MINIMIZER_H
#define HLM_MINIMIZE_MINIMIZER_H

#include "minimize/levelling.h"

typedef enum {
    HLM_RUNNING,
    HLM_CONVERGED,
    HLM_MAX_ITERATIONS,
    HLM_TIME_LIMIT,
    HLM_STOPPED,
    HLM_STALLED,
    HLM_FAILED
} hlm_termination;

typedef struct {
    /* Given. The back end holds the start, linearized. */
    const hlm_backend *backend;
    hlm_work *work;
    hlm_context *context;
    hlm_audit *audit; /* NULL unless steps are to be measured */
    hlm_levelling *levelling;
    hlm_iteration_callback on_iteration;
    void *user;
    double began; /* the clock when the solve did */

    hlm_score score; /* of the start, and afterwards of `state` */
    double *state;   /* the start, and afterwards the best estimate */
    int32_t iterations;
    int64_t factorizations;
    int64_t last_linear_iterations;
    double last_linear_residual, audit_seconds;
    hlm_termination termination;
} hlm_minimizer;

/* HLM_OK whenever it leaves an estimate; the termination says how good that is. */
hlm_status hlm_minimize(hlm_minimizer *run);

#endif
