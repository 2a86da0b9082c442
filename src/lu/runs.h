/* The CPU's schedule for LU. */
#ifndef HLM_LU_RUNS_H
#define HLM_LU_RUNS_H

#include "lu/factors.h"

enum { HLM_MOST_NESTED = 4 };

/* Consecutive rows that are one task. */
typedef struct {
    int32_t first, end;
    bool waits; /* for rows of other runs, which come earlier in the list */
} hlm_lu_run;

/* A row of U, within its diagonal block. */
typedef struct {
    int32_t diagonal, end;
    /* How many rows from this one on have one pattern, beyond their own columns. They are
     * subtracted in one pass. */
    int32_t nested;
} hlm_lu_pivot_row;

typedef struct {
    const hlm_lu_pivot_row *rows;
    int32_t block_count;
    const int32_t *block_start;

    double work;
    int32_t run_count, threads;
    const hlm_lu_run *runs;
    _Atomic(uint8_t) *is_done; /* per row, where there are several runs */
    double *dense;             /* a row's length for each thread */
    struct {
        _Alignas(64) hlm_lu_findings worst;
    } * found; /* per thread */
} hlm_lu_runs;

hlm_status hlm_plan_lu_runs(hlm_queue *store, const hlm_lu_pattern *pattern, int32_t vectors,
                            hlm_lu *lu);

#endif
