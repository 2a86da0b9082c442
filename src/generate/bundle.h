/* Generated bundles. */
#ifndef HLM_GENERATE_BUNDLE_H
#define HLM_GENERATE_BUNDLE_H

#include "base/options.h"

/* `truth` may be NULL. A failure leaves both problems to be cleared, and its message on the first.
 */
hlm_status hlm_generate_bundle(hlm_problem *problem, const hlm_options *options,
                               hlm_problem *truth);

#endif
