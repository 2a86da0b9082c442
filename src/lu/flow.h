/* The GPU's schedule for LU.
 *
 * A factorization is one kernel, and so is a solve. There are no barriers between levels: a row
 * watches the very numbers that it needs until they are there. Blocks draw their tasks from a
 * counter, in an order in which each needs only earlier ones, so none can deadlock. */
#ifndef HLM_LU_FLOW_H
#define HLM_LU_FLOW_H

#include "lu/factors.h"

enum {
    HLM_LU_WARPS = 4,   /* of a block; each has a row, or a slice */
    HLM_LU_SLOTS = 3072 /* the entries that a block's rows can have in shared memory */
};

/* A row to factor. */
typedef struct __attribute__((aligned(16))) {
    int32_t row;  /* HLM_NONE leaves the warp idle */
    int32_t slot; /* its first in shared memory; or from HLM_LU_SLOTS on, among the long rows' */
    int32_t first_visit;
} hlm_lu_row;

/* An entry of L, and the row of U that it multiplies. */
typedef struct {
    int32_t place;      /* within its own row */
    int32_t first, end; /* the entries of U's row, from the pivot on */
} hlm_lu_visit;

/* A row of L or of U to substitute, with the entries from `first` to `end`. U's pivot comes just
 * before them. */
typedef struct __attribute__((aligned(16))) {
    int32_t row, first, end, is_upper;
} hlm_lu_unknown;

/* Unknowns that do not depend on each other, with a team of lanes to each. */
typedef struct __attribute__((aligned(8))) {
    int32_t first;
    uint16_t count, team;
} hlm_lu_slice;

/* The pointers are on the device. */
typedef struct {
    int32_t row_groups, slice_count, vectors;
    int32_t factor_levels, solve_levels;
    const hlm_lu_row *rows;     /* HLM_LU_WARPS to a group */
    const hlm_lu_visit *visits; /* of each row, in the order in which their rows of U finish */
    const hlm_lu_unknown *unknowns;
    const hlm_lu_slice *slices;
    int32_t *ticket;
    double *long_rows;
    double *stages; /* per vector: P b, and then what L and what U make of it */
} hlm_lu_flow;

hlm_status hlm_plan_lu_flow(hlm_queue *store, const hlm_lu_pattern *pattern, int32_t vectors,
                            hlm_lu *lu);

#endif
