/* All that a Schur solver works out once per pattern. */
#ifndef HLM_SCHUR_PLAN_H
#define HLM_SCHUR_PLAN_H

#include "minimize/backend.h"
#include "plan/reduced.h"
#include "plan/stripes.h"

typedef struct hlm_schur_plan {
    hlm_linear_solver route;
    const hlm_problem *problem;
    hlm_problem remainder; /* borrows the problem's arrays, and lacks its observations */
    hlm_views views;
    hlm_segments segments;
    hlm_reduced reduced;
    hlm_stripes stripes; /* none where observations lie by view */
} hlm_schur_plan;

/* Also makes the layout, which is the remainder's. The options' solver is a Schur solver or auto.
 */
hlm_status hlm_schur_plan_build(const hlm_context *context, const hlm_hold *holds,
                                hlm_factor_style style, hlm_arena *arena, hlm_schur_plan *plan,
                                hlm_layout *layout);

/* Whether observations have gained information matrices, for which the work has no room. */
bool hlm_schur_plan_is_outdated(const hlm_schur_plan *plan);

/* Borrows the problem's arrays again. Even a call that fails may have moved them. */
void hlm_schur_plan_refresh(hlm_schur_plan *plan);

/* route.c: the route that a model of their costs expects to be fastest. */
hlm_status hlm_choose_route(const hlm_context *context, const hlm_views *views, int32_t order,
                            hlm_factor_style style, hlm_linear_solver *route);

#endif
