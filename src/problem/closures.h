/* Odometry joins two poses whose ids follow each other, with no other pose's between them. Any
 * other edge between two poses is a loop closure. */
#ifndef HLM_PROBLEM_CLOSURES_H
#define HLM_PROBLEM_CLOSURES_H

#include "base/arena.h"
#include "base/options.h"
#include "problem/problem.h"

static inline bool hlm_joins_poses(const hlm_batch *batch) {
    return batch->type == hlm_between_type(batch->spaces[0].manifold);
}

/* Per variable, a pose's place among the poses by rising id. NULL if memory ran out. */
int32_t *hlm_rank_poses(const hlm_problem *problem, hlm_arena *arena);

/* Gives the options' loss to the factors that it is meant for, of those without their own. */
hlm_status hlm_apply_loss_option(hlm_problem *problem, const hlm_options *options,
                                 hlm_error *error);

/* Options whose loss is the one applied last, to go back to it after a call that is no solve. */
hlm_options hlm_last_loss_option(const hlm_problem *problem);

/* A doubtful factor is one whose loss is gnc. */
bool hlm_is_doubtful(const hlm_problem *problem, const hlm_batch *batch, int64_t factor);
bool hlm_has_doubtful_factors(const hlm_problem *problem);

#endif
