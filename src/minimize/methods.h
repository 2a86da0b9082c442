/* Gauss-Newton, Levenberg-Marquardt and dogleg: each proposes one step, and learns from it. */
#ifndef HLM_MINIMIZE_METHODS_H
#define HLM_MINIMIZE_METHODS_H

#include "minimize/minimizer.h"

typedef enum {
    HLM_STEP_ORDINARY,
    HLM_STEP_LAST,   /* the undamped model promises no more than the tolerance */
    HLM_STEP_FUTILE, /* so short that rounding hides what it gains */
    HLM_STEP_RETREAT /* go back to the best estimate */
} hlm_step_kind;

/* The trial estimate that the back end holds. */
typedef struct {
    hlm_score score;
    double damping;
    bool accept;
    hlm_step_kind kind;
} hlm_step;

/* What a method remembers. It starts zeroed. */
typedef struct {
    double damping;        /* Levenberg-Marquardt's */
    double lifted_damping; /* to come back to, if the undamped step that is on trial fails */
    double first_cost;     /* the loop sets it */
    double least_damping;  /* that a singular system has needed */
    double radius;         /* dogleg's, in the norm of D; 0 for none yet */
    bool moved;            /* since the last proposal; the loop sets it */
    bool undamped_tried;   /* at this estimate */
    bool levelling_failed; /* it is of no use here, or has once won back little */

    /* Levenberg-Marquardt's look ahead. */
    int64_t next_look;   /* the iteration from which it may; the loop sets the first */
    int32_t steps_ahead; /* undamped steps that have stayed above the best cost */
    double best_cost;

    double unit;   /* D is this multiple of the back end's; 0 until it is known */
    double growth; /* of a bundle's damping at the next failed step */
    bool settled;  /* a bundle's last step gained less than the tolerance */

    /* Of the last solve. */
    bool unfinished, has_descent;
    double solved_damping, sums[HLM_SUM_COUNT];
    double descent[HLM_DESCENT_SUM_COUNT];
} hlm_method_state;

hlm_status hlm_propose_step(hlm_minimizer *run, hlm_method_state *method, hlm_step *step);

#endif
