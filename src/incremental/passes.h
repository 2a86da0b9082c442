/* Ways to the optimum. Each pass linearizes what is stale, and rebuilds the top. If the passes run
 * out, the status is HLM_NOT_CONVERGED. */
#ifndef HLM_INCREMENTAL_PASSES_H
#define HLM_INCREMENTAL_PASSES_H

#include "incremental/state.h"

/* Gauss-Newton where edges are strained. It never learns the whole cost, and so may get `lost`. */
hlm_status hlm_relieve_strain(hlm_incremental *s);

/* Levenberg-Marquardt on the whole graph, which never raises the cost. */
hlm_status hlm_descend(hlm_incremental *s);

/* Factors the whole graph at the estimate, without damping, and leaves the estimate where it is. */
hlm_status hlm_factor_in_place(hlm_incremental *s);

#endif
