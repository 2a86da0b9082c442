/* Anchors: the priors, the edges to fixed variables and the fixed coordinates of landmarks that tie
 * a component to the world. */
#ifndef HLM_PROBLEM_ANCHORS_H
#define HLM_PROBLEM_ANCHORS_H

#include "problem/problem.h"

/* A built-in factor, in a list. With HLM_NONE for its type, `factor` is a partly fixed variable. */
typedef struct hlm_anchor {
    hlm_factor_type type;
    int32_t factor;
    const struct hlm_anchor *next;
} hlm_anchor;

/* Which step components of any one pose to hold, as bits, in order to stop the motions that
 * a component's anchors leave free. In doubt it names too few, which does not move the optimum. */
uint8_t hlm_free_motions(const hlm_problem *problem, hlm_manifold manifold,
                         const hlm_anchor *anchors);

#endif
