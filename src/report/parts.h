/* The parts of a page's data. Each has a bound on its size, and together they stay under 10 MB. */
#ifndef HLM_REPORT_PARTS_H
#define HLM_REPORT_PARTS_H

#include "base/options.h"
#include "base/pool.h"
#include "covariance/finding.h"
#include "problem/gauge.h"
#include "report/data.h"

typedef struct {
    const double *state; /* laid out as the problem's values */
    const double *chi2;  /* per factor, through one batch after the other */
} hlm_moment;

typedef struct {
    const hlm_problem *problem;
    hlm_moment before, after; /* `before` is all NULL if nothing has moved */
    const double *weights;    /* per factor, after */
    hlm_posterior *posterior; /* NULL for no ellipses */
    hlm_finding *finding;
    const char *posterior_gauge;
} hlm_subject;

/* Positions, edges, and the factors that fit worst. */
hlm_status hlm_put_scene(hlm_data *data, const hlm_subject *subject, hlm_error *error);

/* How many residuals there are of each length. */
void hlm_put_spread(hlm_data *data, const hlm_subject *subject);

typedef struct {
    const hlm_problem *problem; /* without the factors that gnc rejects */
    const hlm_hold *holds;
    hlm_ordering ordering; /* auto takes a bundle's points first, and dissects other graphs */
    const int32_t *first;  /* variables to eliminate first, in place of an ordering */
    int64_t first_count;
    hlm_pool *pool;
} hlm_structure;

/* The patterns of the Jacobian, the normal matrix, and its factor before and after ordering. */
hlm_status hlm_put_sparsity(hlm_data *data, const hlm_structure *structure, hlm_error *error);

#endif
