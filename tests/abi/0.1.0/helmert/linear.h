/* Helmert's linear solvers: A x = b, or the least |b - A x| where A is rectangular.
 *
 * Analyse a pattern once, factor as often as its values change, and solve as often as b does. The
 * conventions are those of helmert.h. No array is read after the call that it was given to, or for
 * device memory, after the work that this call put on the stream. */
#ifndef HELMERT_LINEAR_H
#define HELMERT_LINEAR_H

#include <helmert/helmert.h>

#ifdef __cplusplus
extern "C" {
#endif

/* In each of these, a zeroed struct has the first. */
enum { HLM_CSR = 0, HLM_CSC = 1, HLM_COO = 2, HLM_BSR = 3 };
enum { HLM_ROW_MAJOR = 0, HLM_COLUMN_MAJOR = 1 };     /* of the numbers in a block of BSR */
enum { HLM_WHOLE = 0, HLM_LOWER = 1, HLM_UPPER = 2 }; /* a triangle stands for its mirror too */
enum { HLM_DOUBLE = 0, HLM_FLOAT = 1 };
enum { HLM_HOST_MEMORY = 0, HLM_DEVICE_MEMORY = 1 };

/* A sparse matrix in the caller's arrays. Indices rise within each row of CSR and each column of
 * CSC. COO's entries come in any order, and repeated ones add up.
 *
 * BSR is CSR whose entries are dense blocks: its starts, its indices and `entries` count blocks,
 * while `rows` and `columns` count numbers. A triangle needs square blocks. Those on the diagonal
 * are stored whole, and their other triangle is ignored. */
typedef struct {
    uint32_t size;
    int32_t format, part;
    int32_t base; /* 0 or 1: what indices and starts count from */
    int32_t number, memory;
    int64_t rows, columns, entries;
    const int32_t *starts;         /* one more than the rows, or than CSC's columns */
    const int32_t *row_indices;    /* CSC and COO: per entry */
    const int32_t *column_indices; /* CSR, BSR and COO: per entry */
    const void *values;
    int32_t block_height, block_width, block_order; /* BSR */
    int32_t reserved;                               /* 0 */
} hlm_matrix;

/* Vectors of one length, each in one piece. */
typedef struct {
    uint32_t size;
    int32_t number, memory;
    int32_t count; /* 0 only where `values` is NULL */
    int64_t length;
    int64_t stride; /* numbers from one vector to the next; 0 means `length` */
    void *values;
} hlm_vectors;

/* ---- Solving ---- */

typedef struct hlm_linear hlm_linear;

HLM_API hlm_status hlm_linear_create(hlm_linear **linear);
HLM_API void hlm_linear_destroy(hlm_linear *linear);
HLM_API const char *hlm_linear_message(const hlm_linear *linear);

/* Puts later work on this cudaStream_t. NULL, as at first, is CUDA's default stream. It does not
 * wait for the stream before, so that one must have finished, or this one must wait for it. */
HLM_API hlm_status hlm_linear_set_stream(hlm_linear *linear, void *stream);

/* The columns in the order of their elimination, for later analyses. They count from the matrix's
 * base, and are in host memory. A count of 0 takes the order back. */
HLM_API hlm_status hlm_linear_set_order(hlm_linear *linear, int64_t count, const int32_t *order);

/* Plans for the pattern and allocates. The options, such as `solver` and `linear-tolerance`, hold
 * until the next analysis. Values may be NULL; solver `auto` uses them, where it has them, to tell
 * whether A is symmetric. After a failure, the earlier analysis and its factor stand. LU plans at
 * its first factorization. */
HLM_API hlm_status hlm_linear_analyse(hlm_linear *linear, const hlm_matrix *a,
                                      const hlm_options *options);

/* Takes new values in the analysed pattern. With NULL for all index arrays, the pattern is not
 * compared. For an iterative solver, this builds the preconditioner. If `auto` chose Cholesky
 * and the values do not suit that, it analyses again for LU. A call that is refused before
 * A's values are read leaves the earlier factor; any other failure leaves none. */
HLM_API hlm_status hlm_linear_factor(hlm_linear *linear, const hlm_matrix *a);

/* x may be b. If A is rectangular, their stride must then hold the longer of the two. After
 * HLM_NOT_CONVERGED, x holds the last iterate. Any other failure ends the call at that vector. */
HLM_API hlm_status hlm_linear_solve(hlm_linear *linear, const hlm_vectors *b, const hlm_vectors *x);

/* Both at once, which saves the direct solvers a pass over their factor. */
HLM_API hlm_status hlm_linear_factor_and_solve(hlm_linear *linear, const hlm_matrix *a,
                                               const hlm_vectors *b, const hlm_vectors *x);

/* r = b - A x, computed in double with the values last factored. r may be b. */
HLM_API hlm_status hlm_linear_residual(hlm_linear *linear, const hlm_vectors *b,
                                       const hlm_vectors *x, const hlm_vectors *r);

/* The strings last until the next analysis. What `checks=off` leaves unknown is -1 or NaN, and it
 * counts only the iterations of the last vector's last refinement. */
typedef struct {
    uint32_t size;
    int32_t threads;
    const char *device, *device_name;                           /* as in hlm_summary */
    const char *solver, *precision, *ordering, *preconditioner; /* as chosen, never "auto" */
    int64_t blocks;          /* of columns, as found in the pattern */
    int64_t factor_nonzeros; /* and its flops, for one factorization */
    double factor_flops;
    int64_t bytes;     /* that the solver holds on its device */
    int64_t pivotings; /* how often LU has chosen pivots, and so its factor and ordering */

    /* Of the last factorization. */
    int64_t rank;       /* from the QR solvers; otherwise -1 */
    int64_t failed_row; /* of a bad pivot, counted from the matrix's base; otherwise -1 */
    int32_t promoted;   /* whether mixed precision has gone over to a double factor */

    /* Of the last solve. The counts are totals over its vectors, and the rest are the largest. */
    int32_t refinements;
    int64_t iterations;
    double residual;       /* |b - A x| */
    double backward_error; /* componentwise if A is square; otherwise normwise, of least squares */

    /* Of the last call that did each. */
    double analyse_seconds, factor_seconds, solve_seconds;
    double device_start_seconds; /* not part of the analysis' */
} hlm_linear_summary;

/* Waits for the stream where an iteration count is still on its way. */
HLM_API hlm_status hlm_linear_get_summary(hlm_linear *linear, hlm_linear_summary *summary);

/* ---- Matrices from files and from problems ---- */

/* Owns the arrays of each matrix that it hands out, until it is destroyed. They are double, in host
 * memory, and counted from 0. */
typedef struct hlm_matrices hlm_matrices;

HLM_API hlm_status hlm_matrices_create(hlm_matrices **owner);
HLM_API void hlm_matrices_destroy(hlm_matrices *owner);
HLM_API const char *hlm_matrices_message(const hlm_matrices *owner);

/* Matrix Market files, plain or compressed. "-" is standard input or output. A matrix comes as CSR,
 * and as its lower triangle if the file is symmetric. What is written is in host memory. */
HLM_API hlm_status hlm_matrices_read(hlm_matrices *owner, const char *path, hlm_matrix *matrix);
HLM_API hlm_status hlm_matrices_read_vectors(hlm_matrices *owner, const char *path,
                                             hlm_vectors *vectors);
HLM_API hlm_status hlm_matrices_write(hlm_matrices *owner, const char *path,
                                      const hlm_matrix *matrix);
HLM_API hlm_status hlm_matrices_write_vectors(hlm_matrices *owner, const char *path,
                                              const hlm_vectors *vectors);

/* The system A x = b of a Gauss-Newton step from the start that the options choose. With W = U^T U,
 * the Jacobian is U J with b = -U e, and the normal matrix is J^T W J with b = -J^T W e. Columns
 * are the steps of the variables in the order of their addition, less all that is held. b may be
 * NULL. */
enum { HLM_JACOBIAN = 0, HLM_NORMAL_MATRIX = 1 };
HLM_API hlm_status hlm_matrices_linearize(hlm_matrices *owner, hlm_problem *problem, int32_t which,
                                          const hlm_options *options, hlm_matrix *a,
                                          hlm_vectors *b);

#ifdef __cplusplus
}
#endif

#endif
