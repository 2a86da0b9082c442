/* Drives a method on a matrix of compressed rows: scales it, checks and refines the solution, and
 * goes over to double where single precision does not do. The public linear solver and the
 * minimizer both solve through this. All vectors are on the device. */
#ifndef HLM_LINEAR_DRIVER_H
#define HLM_LINEAR_DRIVER_H

#include "linear/method.h"
#include "linear/traits.h"

#define HLM_SINGLE_EPSILON 0x1p-23

typedef enum {
    HLM_VERDICT_GOOD,
    HLM_VERDICT_SINGULAR,    /* a pivot failed */
    HLM_VERDICT_CAPPED,      /* by iterations or time */
    HLM_VERDICT_STALLED,     /* short of the accuracy that was asked for */
    HLM_VERDICT_BROKEN_DOWN, /* not definite, or not finite */
    HLM_VERDICT_WRONG        /* x does not solve the system */
} hlm_verdict;

/* Where kernels leave their totals. One copy fetches them all. */
typedef enum {
    HLM_OF_X,
    HLM_OF_RESIDUAL,
    HLM_OF_GRADIENT,
    HLM_OF_CORRECTION,
    HLM_OF_CURVATURE,
    HLM_OF_SCALED, /* b or a residual, with its rows scaled */
    HLM_OF_MATRIX,
    HLM_OF_COLUMN_SCALES, /* a kernel reads this and the next as a pair */
    HLM_OF_ROW_SCALES,
    HLM_OF_INPUT,
    HLM_OF_MIRRORS,
    HLM_TOTALS_SLOTS
} hlm_totals_slot;

typedef struct hlm_driver {
    /* The caller sets these, and of `system` the solver, the pattern and any order. With no blocks,
     * they are sought. */
    hlm_queue *queue;
    bool for_steps; /* of the minimizer, which need less accuracy, and must not be singular */
    hlm_linear_system system;

    hlm_csr a, transposed; /* not scaled. The caller fills A's values before each factorization. */
    const int32_t *diagonal, *transposed_source;
    double *row_scale, *column_scale; /* or NULL */
    double *residual, *scaled, *gradient, *solved, *correction, *earlier;
    hlm_totals *totals, fetched[HLM_TOTALS_SLOTS];

    const hlm_linear_method *method;
    void *state; /* NULL after a promotion that failed */
    hlm_linear_plan plan;
    bool is_single, promoted;
    double shift;    /* of the diagonal, relative, that lets a single-precision factor through */
    bool can_finish; /* the last factorization had the b of the next solve */

    /* Of the last factorization, and then of the last solve. */
    hlm_verdict verdict;
    hlm_findings findings;
    int32_t refinements;
    int64_t iterations;
    double residual_length, backward_error, lenient_error;

    /* LU's. The errors are the largest that its pivots gave while they were fresh. */
    bool has_pivots;
    double attained_error, attained_lenient_error;
} hlm_driver;

hlm_status hlm_driver_analyse(hlm_driver *driver);
/* Closes the queue too, if there is one. */
void hlm_driver_close(hlm_driver *driver);

/* These fail only for want of a device or of memory. What the numbers came to is the verdict. `b`
 * is NULL, or that of the solve that follows. */
hlm_status hlm_driver_factor(hlm_driver *driver, const double *b);
hlm_status hlm_driver_solve(hlm_driver *driver, const double *b, double *x,
                            hlm_iteration_limits limits);

/* The options' limits, with these in place of `auto`. */
hlm_iteration_limits hlm_driver_limits(const hlm_driver *driver, hlm_iteration_limits defaults);

/* Exact arithmetic would take one for each column. */
static inline int32_t hlm_driver_ample_iterations(const hlm_driver *driver) {
    return (int32_t)HLM_MIN(1000 + 20LL * driver->a.columns, INT32_MAX);
}

/* ---- For the driver's own files, and its callers' kernels ---- */

static inline const hlm_options *hlm_driver_options(const hlm_driver *driver) {
    return driver->queue->context->options;
}

static inline bool hlm_driver_checks(const hlm_driver *driver) {
    return hlm_driver_options(driver)->linear.checks == HLM_CHECKS_ON;
}

#define HLM_RUN(driver, kernel, items, ...)                                                        \
    (driver)->queue->device->run((driver)->queue, HLM_VECTOR_##kernel,                             \
                                 &(const hlm_operands){__VA_ARGS__}, (items))

static inline hlm_status hlm_driver_fetch(hlm_driver *driver) {
    return hlm_queue_fetch(driver->queue, driver->fetched, driver->totals, sizeof driver->fetched);
}

/* By what the factored matrix's rows are multiplied, or NULL. */
static inline const double *hlm_driver_row_scale(const hlm_driver *driver) {
    return driver->diagonal ? driver->column_scale : driver->row_scale;
}

/* Factors the same values with other pivots. */
hlm_status hlm_driver_pivot(hlm_driver *driver, hlm_pivoting pivoting);

/* Takes the double-precision method, and factors again. */
hlm_status hlm_driver_promote(hlm_driver *driver, const double *b);

#endif
