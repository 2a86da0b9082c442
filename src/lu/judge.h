/* What both devices note of a finished row. */
#ifndef HLM_LU_JUDGE_H
#define HLM_LU_JUDGE_H

#include "base/lane.h"
#include "lu/factors.h"

HLM_INLINE bool hlm_is_sound_pivot(const hlm_lu *lu, hlm_real pivot) {
    return pivot - pivot == 0 && (lu->needs_positive_pivots ? pivot > 0 : pivot != 0);
}

/* The last two are the largest sizes in the row. */
HLM_INLINE hlm_lu_findings hlm_judge_row(const hlm_lu *lu, int32_t row, hlm_real pivot,
                                         hlm_real in_a, hlm_real in_u) {
    const float growth = in_u > 0 ? (float)(in_u / in_a) : 0;
    hlm_lu_findings found = {hlm_is_sound_pivot(lu, pivot) ? HLM_NONE : lu->order - row, 0};
    memcpy(&found.growth, &growth, sizeof growth);
    return found;
}

HLM_INLINE hlm_lu_findings hlm_worse_findings(hlm_lu_findings a, hlm_lu_findings b) {
    const hlm_lu_findings worse = {HLM_MAX(a.failure, b.failure), HLM_MAX(a.growth, b.growth)};
    return worse;
}

#endif
