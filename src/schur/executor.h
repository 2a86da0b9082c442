/* What the Schur solvers need of a device. They are written once, over this. */
#ifndef HLM_SCHUR_EXECUTOR_H
#define HLM_SCHUR_EXECUTOR_H

#include "linear/queue.h"
#include "math/schur_data.h"
#include "minimize/backend.h"

/* The back end's own arrays. */
typedef struct {
    hlm_normal_system system;
    const double *state;
    double *trial;
    const hlm_loss *losses;
} hlm_resident;

/* A call without a status may only queue its work; a failure shows at the next one that has one. */
typedef struct hlm_executor {
    hlm_status (*allocate)(hlm_work *work, const hlm_array *arrays, int32_t count); /* once */
    hlm_resident (*resident)(hlm_work *work);
    void (*upload)(hlm_work *work, void *to, const void *from, size_t bytes);
    hlm_status (*download)(hlm_work *work, void *to, const void *from, size_t bytes);
    /* What follows counts towards this stage; HLM_STAGE_OTHER stops the clock. */
    void (*enter)(hlm_work *work, hlm_stage stage);
    void (*run)(hlm_work *work, hlm_schur_kernel kernel, const hlm_schur_data *data, int64_t items);
    /* Of a batch that has a formula. Without `data` it leaves the residuals in the results. With
     * it, it linearizes the observations from `first_item` on, and the results are scratch. */
    void (*evaluate)(hlm_work *work, int32_t batch, hlm_factor_run factors,
                     const hlm_schur_data *data);
    /* The back end's Cholesky solver, on the device's arrays. */
    hlm_status (*solve)(hlm_work *work, hlm_normal_system system, double damping,
                        int32_t *failed_row);
    /* Of one of the device's arrays, if the context has company. */
    hlm_status (*sum_over_ranks)(hlm_work *work, double *numbers, int64_t count);
} hlm_executor;

#endif
