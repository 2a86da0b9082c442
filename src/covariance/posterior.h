/* The Gaussian that a problem's factors make at an estimate: the normal matrix H, its factor, and
 * the entries of its inverse.
 *
 * Rows that are held, or that other rows already account for, are left out of the factor. What it
 * inverts is then a generalised inverse G of H. G is the covariance in every direction that the
 * null space of H does not move, and a few random null vectors tell which those are. */
#ifndef HLM_COVARIANCE_POSTERIOR_H
#define HLM_COVARIANCE_POSTERIOR_H

#include "covariance/steps.h"
#include "cpu/inverse.h"
#include "cpu/qr.h"
#include "minimize/engine.h"
#include "minimize/jacobian.h"

typedef enum { HLM_ROW_FREE, HLM_ROW_HELD, HLM_ROW_DEPENDENT } hlm_row_kind;

typedef struct {
    double r[3][3]; /* upper triangular */
    bool is_used;
} hlm_point_root;

typedef struct {
    /* Given. The engine is empty, apart from its problem and its context. */
    hlm_engine *engine;
    const hlm_hold *holds;
    const double *state;

    uint8_t *roles;       /* per variable */
    int32_t largest_step; /* of any variable */
    double *matrix;       /* H, with -1 on the diagonal of rows that are left out */
    hlm_cpu_cholesky *factor;
    hlm_cpu_inverse inverse;
    double trace;    /* of G, by `scale`: about the condition of H. Roots count by their own. */
    double rounding; /* about the worst error in G, over its two standard deviations */
    char datum[192]; /* what was held beyond `holds`, in words; empty if nothing */

    /* Per row of H. */
    uint8_t *kinds;   /* hlm_row_kind */
    double *diagonal; /* as assembled */
    double *scale;    /* its mean over a variable's components of one unit; never 0 */
    double *vector, *other_vector;
    double *block; /* room for one of the largest variable's */

    /* Only where the rank, the gauge or the precision is in doubt. */
    hlm_jacobian jacobian;
    double *residuals; /* room for a product with it */
    int32_t null_count;
    double *nulls;         /* null_count vectors, each with errors below one standard deviation */
    hlm_point_root *roots; /* of a bundle, per block column */
    hlm_cpu_qr *qr;        /* if the factor comes from the Jacobian */
} hlm_posterior;

/* `lender` is an engine that may have an analysis of the same pattern, or NULL. All memory is the
 * engine's. */
hlm_status hlm_posterior_build(hlm_posterior *posterior, const hlm_engine *lender);

/* A variable's rows of H. There are none if it is held whole or has no factor. */
static inline hlm_span hlm_rows_of(const hlm_posterior *posterior, int32_t variable) {
    const hlm_layout *layout = &posterior->engine->layout;
    const int32_t column = layout->column_of[variable];
    if (column == HLM_NONE) return (hlm_span){0, 0};
    return (hlm_span){layout->unknowns[column].row, layout->unknowns[column].size};
}

/* Factors the rows that are free. */
void hlm_posterior_factor(hlm_posterior *posterior);

/* Turns the factor into the selected inverse, and finds the trace and the rounding. */
void hlm_posterior_invert(hlm_posterior *posterior);

/* The inverse has taken the factor's place, so solves after it need another. This makes one, once.
 * False if memory ran out. */
bool hlm_posterior_restore_factor(hlm_posterior *posterior);

/* x = G b. */
void hlm_posterior_solve(hlm_posterior *posterior, const double *b, double *x);

/* ---- rank.c ---- */

/* Forms the Jacobian, and marks the rows that depend on others of their own variable. */
hlm_status hlm_begin_ranking(hlm_posterior *posterior);

/* Marks all other dependent rows, and leaves the factor of the rest. */
hlm_status hlm_find_rank(hlm_posterior *posterior);

/* Completes a step, given on the rows that are left out, so that it changes the residuals least.
 * It stops once that change is below `enough` of the step's length, and leaves it in `residuals`.
 * Returns the change's square. */
double hlm_complete_step(hlm_posterior *posterior, double *step, double enough);

hlm_status hlm_find_nulls(hlm_posterior *posterior);

/* ---- datum.c ---- */

/* Holds the gauge of components whose symmetries the gauge rule cannot know, and ends as
 * hlm_find_rank does. */
hlm_status hlm_hold_datum(hlm_posterior *posterior);

/* ---- points.c ---- */

/* Finds the roots, settles the points' rank, and divides H by them. */
hlm_status hlm_take_point_roots(hlm_posterior *posterior);

/* Turns the factor of that into the factor of H. */
void hlm_put_point_roots(const hlm_posterior *posterior);

/* ---- sharpen.c ---- */

/* Factors and inverts again, by way of QR. The Jacobian loses the columns that are left out. */
hlm_status hlm_sharpen(hlm_posterior *posterior);

#endif
