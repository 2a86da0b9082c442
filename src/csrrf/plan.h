/* All that an analysis makes. It stays at one address, and is replaced as a whole.
 *
 * Cholesky goes by way of LU on the symmetric pattern, whose factors differ from it only in how
 * they share the diagonal. */
#ifndef HLM_CSRRF_PLAN_H
#define HLM_CSRRF_PLAN_H

#include "csrrf/call.h"
#include "lu/factors.h"

/* Every call names A's pattern and the pivots anew. The plan rests on its copies of them. */
typedef struct {
    const int32_t *address; /* the caller's, when they were last seen to be equal; or NULL */
    int32_t count;
    int32_t *on_host, *on_device;
} hlm_rf_indices;

enum { HLM_RF_P, HLM_RF_Q, HLM_RF_PTR, HLM_RF_IND, HLM_RF_INDEX_ARRAYS };

/* As the kernels to_cholesky and from_cholesky take it. */
typedef struct {
    const int32_t *entry, *pivot;
} hlm_rf_conversion;

typedef struct hlm_rf_plan {
    hlm_options options;
    hlm_context context;
    hlm_queue *queue;
    hlm_rf_rfinfo_mode mode;
    int32_t t_entries, a_room;

    hlm_lu_pattern pattern;
    hlm_rf_indices known[HLM_RF_INDEX_ARRAYS];
    bool is_refactored;
    hlm_rf_summary report;

    /* On the device. */
    hlm_lu lu;
    const int32_t *t_diagonal;
    hlm_totals *totals; /* one for each array of indices, and one for the pivots */
    hlm_rf_conversion to_cholesky, from_cholesky;
    double *as_lu;
} hlm_rf_plan;

/* ---- plan.c ---- */

/* Between entering the plan's device and leaving it. */
hlm_status hlm_rf_plan_build(const hlm_rf_call *call, hlm_rf_plan *plan);
void hlm_rf_plan_destroy(hlm_rf_plan *plan);

/* ---- indices.c ---- */

hlm_status hlm_rf_make_room_for_a(hlm_rf_plan *plan, int32_t entries);
/* Follows any change of the pivots, and of A's pattern if the call has an A. */
hlm_status hlm_rf_follow_indices(const hlm_rf_call *call, hlm_rf_plan *plan);

#endif
