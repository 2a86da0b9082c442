/* One way to solve a linear system, on one device and in one precision.
 *
 * A method does the bare arithmetic. Input formats, scaling, refinement, promotion and the wording
 * of numerical failures are the driver's. All that crosses this seam is double, whatever the method
 * computes in. */
#ifndef HLM_LINEAR_METHOD_H
#define HLM_LINEAR_METHOD_H

#include "linear/queue.h"

typedef enum {
    HLM_PIVOTS_FRESH,  /* chosen for the values at hand, with an eye on fill */
    HLM_PIVOTS_STRICT, /* the same, for stability alone */
    HLM_PIVOTS_KEPT
} hlm_pivoting;

/* It outlives the method's state. */
typedef struct {
    hlm_linear_solver solver;
    /* In host memory, without values. Columns rise within each row. For a symmetric solver it has
     * both triangles and all of the diagonal. Only least-squares solvers get a transpose. */
    hlm_csr pattern, transposed_pattern;
    /* The same on the device. `factor` finds the values there, and they stay until the next. Those
     * of the QR solvers have columns of length 1 or 0. */
    hlm_csr a, transposed;

    /* Consecutive columns that belong together. Their patterns are alike, and need not be equal. */
    int32_t block_count;
    const int32_t *block_offset; /* block_count + 1 */
    const int32_t *given_order;  /* the caller's, of the blocks, or NULL */

    /* A pivot at or below this is singular. It is relative to the pivot's own diagonal entry for
     * Cholesky, to its column's length for QR, and to the largest entry of A for LDLT and LU. */
    double singular_below;
    hlm_pivoting pivoting; /* of LU's next factorization */
} hlm_linear_system;

/* What an analysis chose, and what it costs. The strings are constants, and start as "none". */
typedef struct {
    const char *ordering, *preconditioner;
    int64_t nonzeros;
    double flops;
    int32_t pivotings;
    int64_t host_bytes; /* that the method holds outside the queue's arena */
} hlm_linear_plan;

/* An iterative solve starts from zero, and stops at |r| <= max(relative |b|, absolute). For least
 * squares it also stops at |A^T r| <= relative |A^T b|, and where A^T r is down to rounding. */
typedef struct {
    int32_t iterations;
    double relative, absolute;
    int32_t poll_every; /* 0 forbids waiting for the device */
    double deadline;    /* by hlm_now, and looked at when polling */
} hlm_iteration_limits;

typedef enum {
    HLM_SOLVED,
    HLM_CAPPED,      /* by iterations or time; x is the last iterate */
    HLM_BROKEN_DOWN, /* A is indefinite, or numbers are no longer finite */
} hlm_solve_end;

/* The driver fills in what "nothing found" looks like, and the method what it knows. */
typedef struct {
    int32_t failed_column; /* of A, with the first singular pivot, or HLM_NONE */
    int32_t rank;          /* from the QR solvers, whose x is 0 in each singular column */
    int32_t iterations;    /* this and `end` are of the last solve */
    hlm_solve_end end;
} hlm_findings;

/* Only `analyse` and pivoting allocate. Only they, `report` and polling wait for the device.
 * Vectors are on the device, and never overlap. After a singular pivot a solve may give anything,
 * but ends. */
typedef struct hlm_linear_method {
    /* Reads the options from the queue's context. The state lives in the queue's arena. */
    hlm_status (*analyse)(hlm_queue *queue, const hlm_linear_system *system, void **state,
                          hlm_linear_plan *plan);
    /* Factors, or builds the preconditioner. A method with `finish` may be given a b. */
    hlm_status (*factor)(void *state, const double *b);
    /* Solves for the b of the last `factor`, straight after it. It may be NULL. */
    hlm_status (*finish)(void *state, double *x);
    /* Solves A x = b. The QR solvers keep no Q, and so solve R^T R x = b instead. */
    hlm_status (*solve)(void *state, const double *b, double *x,
                        const hlm_iteration_limits *limits);
    hlm_status (*report)(void *state, hlm_findings *findings);
    /* For what the queue does not own. It may be NULL, and also follows a failed analysis. */
    void (*release)(void *state);
} hlm_linear_method;

#endif
