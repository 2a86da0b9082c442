/* One solve under way, for the driver's own files. */
#ifndef HLM_LINEAR_SOLVE_H
#define HLM_LINEAR_SOLVE_H

#include <float.h>

#include "linear/driver.h"
#include "math/vectors.h"

typedef struct {
    hlm_driver *driver;
    const double *b;
    double *x;
    hlm_iteration_limits limits;
    /* Lengths are measured in these, or their squares would overflow and vanish. */
    double b_unit, scaled_b_unit, a_unit;
} hlm_solve;

/* How far x is from solving the system, in the solve's units. */
typedef struct {
    double residual;  /* |r| */
    double reducible; /* the part of that which a change of x could take away */
    double gradient;  /* |A^T r|, for least squares */
    double driving;   /* the backward error that refinement works on */
    double normwise;  /* the least backward error that is known to hold */
    double lenient;   /* the one by which x is right or wrong */
    double left_over; /* of b, with the rows scaled; or 0 where that is not minded */
    double b, size;   /* |b|, and the length of |A| |x| + |b| */
} hlm_distance;

static inline hlm_totals *hlm_slot(const hlm_driver *driver, hlm_totals_slot which) {
    return driver->totals + which;
}

static inline bool hlm_is_square(const hlm_driver *driver) {
    return driver->a.rows == driver->a.columns;
}

static inline bool hlm_stays_single(const hlm_driver *driver) {
    return hlm_driver_options(driver)->precision == HLM_PRECISION_SINGLE;
}

/* ---- measure.c ---- */

hlm_status hlm_find_units(hlm_solve *t);
hlm_status hlm_first_solution(const hlm_solve *t);
/* result = the factor's answer to the residual `r`. For the QR solvers, that is by way of A^T r.
 * HLM_OF_CORRECTION gets the square of its length in the factor's own norm. */
hlm_status hlm_correct(const hlm_solve *t, const double *r, double *result);
void hlm_add_to_x(const hlm_solve *t, double multiple, const double *change);
/* Leaves b - A x in the driver's `residual`, and its totals for hlm_fetch_distance. */
void hlm_queue_residual(const hlm_solve *t);
hlm_status hlm_fetch_distance(const hlm_solve *t, bool has_gradient, hlm_distance *result);

/* ---- refine.c and iterate.c: each solves, and leaves its verdict ---- */

hlm_status hlm_solve_directly(const hlm_solve *t);
hlm_status hlm_iterate(hlm_solve t);

/* One run of a single-precision recurrence gains no more than this. */
static inline double hlm_attainable(const hlm_driver *d, double relative) {
    return d->is_single ? fmax(relative, 1e-4) : relative;
}

#endif
