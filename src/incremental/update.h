/* An update, as a transaction. */
#ifndef HLM_INCREMENTAL_UPDATE_H
#define HLM_INCREMENTAL_UPDATE_H

#include "incremental/state.h"

/* Follows "incremental solving". */
#define HLM_NO_GNC "cannot use gnc, which needs the whole graph; use a loss such as dcs or cauchy"

/* Makes the noted changes or, if it fails, drops them. `options` may be NULL. With `thorough` it is
 * hlm_incremental_converge. */
hlm_status hlm_run_update(hlm_incremental *s, const hlm_options *options, bool thorough);

/* Forgets the noted changes. */
void hlm_drop_changes(hlm_incremental *s);

/* Whether the options ask for anything that cannot be done. If not, gives the instruction set. */
hlm_status hlm_check_incremental_options(const hlm_options *options, hlm_isa *isa,
                                         hlm_error *error);

#endif
