/* The back end that takes its steps from the linear driver, and so from any linear method. */
#ifndef HLM_MINIMIZE_DRIVEN_H
#define HLM_MINIMIZE_DRIVEN_H

#include "minimize/backend.h"

/* It wraps the context's `device`, and analyses the context's `driver`, whose solver and any order
 * are set. */
extern const hlm_backend hlm_driven_backend;

#endif
