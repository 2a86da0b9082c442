/* Graduated non-convexity: finds the doubtful factors that are false. Like the minimizer, this is
 * policy alone. */
#ifndef HLM_MINIMIZE_GRADUATION_H
#define HLM_MINIMIZE_GRADUATION_H

#include "minimize/minimizer.h"
#include "problem/weighed.h"

typedef enum {
    HLM_ROUND_AFRESH, /* rough, and may take a better start than the estimate */
    HLM_ROUND_ROUGH,
    HLM_ROUND_FULL
} hlm_round_kind;

/* How a weighted solve has ended. */
typedef struct {
    hlm_termination termination;
    hlm_score score; /* of the weighed problem */
} hlm_round_result;

typedef struct {
    hlm_weighed *weighed; /* its values are the start, and afterwards the best estimate */
    /* Solves the weighed problem in place. */
    hlm_status (*solve)(void *context, hlm_round_kind kind, hlm_round_result *result);
    /* Hears of the start and of each round. Anything but HLM_RUNNING ends the search. */
    hlm_termination (*report)(void *context, hlm_score score);
    void *context;
    hlm_error *error;

    hlm_score score; /* of the trusted factors at the start, and afterwards of all */
    hlm_termination termination;
} hlm_graduation;

hlm_status hlm_graduate(hlm_graduation *graduation);

#endif
