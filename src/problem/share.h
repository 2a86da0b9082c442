/* What the ranks that share a bundle must settle about its cameras, which they all have. */
#ifndef HLM_PROBLEM_SHARE_H
#define HLM_PROBLEM_SHARE_H

#include "problem/gauge.h"

/* Checks that the shares make one bundle. `holds` come as this rank's factors have them, and leave
 * as the whole bundle's do. Per variable, `partners` gets the intrinsics that a pose has to itself
 * on all ranks, or HLM_NONE. */
hlm_status hlm_settle_cameras(const hlm_problem *problem, hlm_hold *holds, int32_t *partners,
                              hlm_error *error);

/* Refuses a share. It must come before hlm_solver_create, which would wait for the other ranks. */
hlm_status hlm_check_whole(const hlm_problem *problem, hlm_error *error);

#endif
