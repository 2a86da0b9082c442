/* The gauge rule: which directions to hold so that the optimum is unique, without changing it. */
#ifndef HLM_PROBLEM_GAUGE_H
#define HLM_PROBLEM_GAUGE_H

#include "problem/problem.h"

/* Per variable, bit i says that component i of its step is held. HLM_HOLD_ALL takes the variable
 * out of the solve: it is fixed, has no factors, or is a pose that is held whole. The layout adds
 * the components that the caller has fixed. */
typedef uint16_t hlm_hold;
enum { HLM_HOLD_ALL = 0xffff };

typedef struct {
    char text[256]; /* for the summary, such as "held pose 0" */
    int32_t held_poses;
} hlm_gauge_summary;

/* Fills `holds`. Of the problem's values it reads only those of fixed variables. */
hlm_status hlm_choose_gauge(const hlm_problem *problem, hlm_hold *holds, hlm_gauge_summary *summary,
                            hlm_error *error);

#endif
