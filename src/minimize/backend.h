/* The seam between the minimizer and a device. Inside the loop only scalars cross it. */
#ifndef HLM_MINIMIZE_BACKEND_H
#define HLM_MINIMIZE_BACKEND_H

#include "base/context.h"
#include "math/step.h"
#include "plan/analysis.h"
#include "plan/layout.h"

typedef struct {
    bool solve; /* factor and solve (H + damping D) x = b first, or keep the last x */
    double damping;
    hlm_mix mix;
    double
        small_gain; /* an iterative solve that gains less must be accurate, as it may be the last */
} hlm_trial;

/* In place of a row, where a solve failed and none is to blame. */
enum { HLM_SOME_ROW = -2 };

typedef struct {
    int32_t failed_row; /* of H, if it was not positive definite; then the sums mean nothing */
    bool unfinished;    /* an iterative solve ran out of iterations */
    double sums[HLM_SUM_COUNT];
} hlm_outcome;

typedef struct hlm_work hlm_work;
typedef void (*hlm_amendment)(void *user, const double *state, double *trial);

typedef struct hlm_backend {
    hlm_factor_style style;
    const struct hlm_executor *executor; /* what the Schur solvers need of a device */
    const struct hlm_device *linear;     /* and what the linear solvers do */

    int32_t (*count_devices)(void); /* a GPU has this */
    /* Starts the device that the options name, and describes it. Nothing depends on a problem. */
    hlm_status (*open)(const hlm_options *options, char *name, size_t name_size, hlm_error *error);
    /* Then loads what only the minimizer needs, in a precision that is not auto. A GPU has this. */
    hlm_status (*load_kernels)(const hlm_options *options, hlm_error *error);
    /* And this, so that `create` finds the formulas compiled. */
    hlm_status (*compile)(const hlm_problem *problem, const hlm_options *options, hlm_error *error);

    /* These two allocate everything. All but try_step can run between them, during the analysis.
     * Whatever `create` leaves in `work` must be destroyed, also after a failure. */
    hlm_status (*create)(hlm_context *context, hlm_work **work);
    hlm_status (*attach)(hlm_work *work, const hlm_analysis *analysis);
    void (*destroy)(hlm_work *work);

    /* Takes the problem's measurements and information again, after they have changed. */
    hlm_status (*load_factors)(hlm_work *work);
    /* Sets the estimate, and scores it. */
    hlm_status (*load)(hlm_work *work, const double *state, hlm_score *score);
    hlm_status (*store)(hlm_work *work, double *state);

    /* Forms H, b and D at the estimate. It may return before the device is done. */
    hlm_status (*linearize)(hlm_work *work);
    /* Makes a trial estimate, which `accept` turns into the estimate. */
    hlm_status (*try_step)(hlm_work *work, const hlm_trial *trial, hlm_outcome *outcome);
    void (*accept)(hlm_work *work);
    hlm_status (*measure_descent)(hlm_work *work, double sums[HLM_DESCENT_SUM_COUNT]);

    /* Factors and solves for the caller's H, b and D, all in host memory. This is the linear solver
     * by itself, for tests and benchmarks; its time goes to the stages. */
    hlm_status (*solve_system)(hlm_work *work, hlm_normal_system system, double damping,
                               int32_t *failed_row);
    /* Copies H, b and D to host memory. */
    hlm_status (*fetch_system)(hlm_work *work, hlm_normal_system system);

    /* Lets host code move the trial estimate, and scores that. Only the CPU has this: on a GPU,
     * another step is quicker. */
    hlm_status (*amend)(hlm_work *work, hlm_amendment amendment, void *user, hlm_score *score);
} hlm_backend;

/* All ranks have the cameras' rows, which come first, and the leader counts them. */
static inline int32_t hlm_borrowed_rows(const hlm_context *context) {
    return hlm_leads(context->company) ? 0 : hlm_pattern_order(&context->layout->pattern);
}

/* The plug-in's only export. It returns NULL unless it was built with this very library. */
#define HLM_PLUGIN_ENTRY "hlm_backend_entry"
typedef const hlm_backend *(*hlm_backend_entry_point)(const char *version);

#endif
