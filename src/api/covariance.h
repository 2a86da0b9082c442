#ifndef HLM_API_COVARIANCE_H
#define HLM_API_COVARIANCE_H

#include "api/solver.h"
#include "covariance/blocks.h"
#include "problem/weighed.h"

/* What one hlm_covariance_compute leaves. */
typedef struct {
    hlm_arena arena;
    uint64_t structure_revision; /* of the problem */
    hlm_weighed weighed;         /* with doubtful factors, the solver's problem is this one's */
    hlm_solver *solver;          /* for the start, the gauge and the engine; it never solves */
    hlm_posterior posterior;
    hlm_finding finding;
    hlm_covariance_summary summary;
    char gauge[512];
} hlm_covariance_result;

struct hlm_covariance {
    hlm_problem *problem;
    hlm_covariance_result *result; /* or NULL */
    char text[512];
    hlm_error error;
};

typedef struct {
    hlm_problem *problem;
    const hlm_solver *lender; /* or NULL */
    const double *state;      /* NULL for the problem's values; it must outlive the result */
    hlm_frame frame;
} hlm_covariance_task;

/* The result is to be destroyed after a failure too. Its later failures also go to `error`. */
hlm_status hlm_covariance_result_create(hlm_covariance_task task, hlm_options options,
                                        hlm_covariance_result **result, hlm_error *error);
void hlm_covariance_result_destroy(hlm_covariance_result *result);

/* Whether there is a result, and it still fits the problem. */
hlm_status hlm_check_computed(hlm_covariance *covariance);

/* Makes a request of each pair of ids, or with NULL for `ids` of each of the first variables, and
 * counts their numbers. */
hlm_status hlm_list_requests(hlm_covariance *covariance, int64_t count, const uint64_t *ids,
                             const uint64_t *other_ids, hlm_block_request *requests,
                             int64_t *numbers);

/* For a solve that has failed at the estimate in its back end. If that is because the normal
 * equations are singular, the solver's message comes to say what is undetermined. */
void hlm_explain_singularity(hlm_solver *solver);

#endif
