/* LU factors with fixed pivots: P A Q = L U, kept by rows as T = (L - I) + U.
 *
 * Both devices eliminate a row at a time, from the finished rows of U above it (Doolittle's order),
 * on T's own pattern. So any pivots and any pattern will do, and memory is proportional to T. */
#ifndef HLM_LU_FACTORS_H
#define HLM_LU_FACTORS_H

#include "linear/queue.h"

/* In host memory. */
typedef struct {
    hlm_csr t;
    const int32_t *diagonal;     /* per row: its entry */
    int32_t *source;             /* per entry: its number in A, or HLM_NONE for fill */
    int32_t *row_of, *column_of; /* P and Q: A's row or column, for each of T's */
    bool lacks_fill;             /* so that the factorization is an incomplete one */

    /* The CPU alone takes T in block upper triangular form. Only its diagonal blocks are factored,
     * and the entries to their right stay A's. A count of 0 means one block. */
    int32_t block_count;
    const int32_t *block_start; /* block_count + 1 */
} hlm_lu_pattern;

/* What a factorization finds. Each is the largest over the rows, and starts as -1. */
typedef struct {
    int32_t failure; /* the number of rows from the first bad pivot on */
    int32_t growth;  /* the bits of a float: a row's largest entry in U over that in A */
} hlm_lu_findings;

/* On the device. */
typedef struct hlm_lu {
    int32_t order, entries;
    const int32_t *start, *column, *diagonal;
    int32_t *source, *row_of, *column_of; /* may be replaced between two calls */
    hlm_lu_findings *findings;
    bool needs_positive_pivots;
    bool measures_growth; /* or else it may be left at 0 */
    int32_t threads;      /* that the CPU has work for */
    void *schedule;       /* the device's own, in host memory */
} hlm_lu;

/* B and X, which may be the same array. */
typedef struct {
    const void *b;
    void *x;
    int32_t count;
    int64_t stride;
} hlm_lu_vectors;

/* The numbers are of the kernels' precision. Only `plan` allocates, and none of them waits. */
typedef struct hlm_lu_kernels {
    /* Makes the schedule and places its arrays, with room to solve `vectors` at once. A plan serves
     * both precisions. */
    hlm_status (*plan)(hlm_queue *store, const hlm_lu_pattern *pattern, int32_t vectors,
                       hlm_lu *lu);
    void (*factor)(hlm_queue *queue, const hlm_lu *lu, const void *a, void *t);
    void (*solve)(hlm_queue *queue, const hlm_lu *lu, const void *t, hlm_lu_vectors vectors);
} hlm_lu_kernels;

/* Puts the pattern on the store's device, and waits. It must last as long as the store. */
hlm_status hlm_lu_create(hlm_queue *store, const hlm_lu_pattern *pattern, int32_t vectors,
                         hlm_lu *lu);

/* Of the last factorization, for which this waits: T's first row with a bad pivot, or HLM_NONE. */
hlm_status hlm_lu_report(hlm_queue *queue, const hlm_lu *lu, int32_t *failed_row, double *growth);

#endif
