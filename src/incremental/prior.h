/* Marginalisation, and the priors that it leaves. */
#ifndef HLM_INCREMENTAL_PRIOR_H
#define HLM_INCREMENTAL_PRIOR_H

#include "incremental/state.h"

/* Folds the leaving nodes and their edges into priors, which are left loose. */
hlm_status hlm_marginalise(hlm_incremental *s);

/* Fills a prior's terms. Its nodes' origins must be at their estimates. */
hlm_status hlm_linearize_prior(hlm_incremental *s, hlm_edge *prior);

typedef struct {
    double chi2;     /* at the estimate */
    double modelled; /* the same, by the prior's terms */
    double rounding; /* of the two sums */
} hlm_prior_score;

hlm_status hlm_score_prior(hlm_incremental *s, const hlm_edge *prior, hlm_prior_score *score);

#endif
