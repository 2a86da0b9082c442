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

/* Per vector, a solve has so many arrays of numbers that are watched. */
enum { HLM_LU_OF_B, HLM_LU_AFTER_L, HLM_LU_AFTER_U, HLM_LU_HANDED_OVER, HLM_LU_STAGES = 5 };

/* A row of L or of U to substitute, with the entries from `first` to `end`. U's pivot comes just
 * before them. */
typedef struct __attribute__((aligned(16))) {
    int32_t row, first, end;
    uint16_t is_upper, hands_over; /* to its chain, which finishes it */
} hlm_lu_unknown;

/* Watching costs about a microsecond a step, so unknowns that would wait on each other form chains.
 * One warp finishes a chain, with a lane to each link. */
typedef struct __attribute__((aligned(16))) {
    int32_t row;
    int32_t pivot;  /* its entry, or HLM_NONE in L */
    uint32_t needs; /* a bit for each earlier link that its row has an entry for */
    int32_t first;  /* of those entries, in `inner` */
} hlm_lu_link;

/* A warp's task: unknowns that do not depend on each other, with a team of lanes to each; or with
 * no team, the links of a chain. */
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
    const int32_t *outer_column; /* per entry; HLM_NONE for those within a chain */
    const hlm_lu_link *links;
    const int32_t *inner;
    const hlm_lu_slice *slices;
    int32_t *ticket;
    double *long_rows;
    double *stages;
} hlm_lu_flow;

hlm_status hlm_plan_lu_flow(hlm_queue *store, const hlm_lu_pattern *pattern, int32_t vectors,
                            hlm_lu *lu);

/* ---- For flow.c and flow_solve.c ---- */

typedef struct {
    const hlm_lu_pattern *pattern;
    hlm_lu_flow *flow;
    hlm_arena arena;
    hlm_request request;
} hlm_flow_planner;

/* If memory runs out, the arena says so. */
void hlm_plan_flow_solve(hlm_flow_planner *planner);

#endif
