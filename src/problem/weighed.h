/* A problem whose doubtful factors have weights in place of their loss. Those of weight 0 are gone
 * from it, so that they cause no fill: false closures join far parts of a graph, and would make its
 * factor dense. */
#ifndef HLM_PROBLEM_WEIGHED_H
#define HLM_PROBLEM_WEIGHED_H

#include "base/arena.h"
#include "problem/problem.h"

typedef struct {
    const hlm_batch *batch; /* of the whole problem */
    int32_t factor;
    bool is_present;
    double threshold, chi2, weight;
} hlm_doubt;

typedef struct {
    const hlm_problem *whole;
    hlm_problem problem; /* has values of its own, and is never destroyed */
    int64_t count;
    hlm_doubt *doubts; /* in the order of the factors */
} hlm_weighed;

/* Every weight starts as 0. False if memory ran out. */
bool hlm_weighed_create(const hlm_problem *whole, hlm_arena *arena, hlm_weighed *weighed);

/* Fills in each doubt's chi2 at `state`. */
void hlm_weighed_score(const hlm_weighed *weighed, const double *state);

/* Brings the problem into line with the weights. */
void hlm_weighed_update(hlm_weighed *weighed);

#endif
