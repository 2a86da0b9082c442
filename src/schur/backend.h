#ifndef HLM_SCHUR_BACKEND_H
#define HLM_SCHUR_BACKEND_H

#include "minimize/backend.h"

/* The Schur solvers, as a back end on top of the context's device. It needs the context's Schur
 * plan, and the analysis of that plan's reduced pattern, or NULL for the iterative route. */
extern const hlm_backend hlm_schur_backend;

#endif
