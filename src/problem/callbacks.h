/* Evaluates the factors that the caller defined, on the host, for every back end. */
#ifndef HLM_PROBLEM_CALLBACKS_H
#define HLM_PROBLEM_CALLBACKS_H

#include "base/arena.h"
#include "problem/problem.h"

/* One batch, and the arrays for a run of its factors. */
typedef struct {
    int32_t batch; /* index in the problem */
    int32_t run_length;
    double **values, **jacobians; /* per variable of a factor */
    double *residuals, *jacobian, *weighted;
    double *terms; /* of all its factors, as math/terms.h lays them out */
} hlm_callback_batch;

typedef struct {
    const hlm_problem *problem;
    int32_t count;
    hlm_callback_batch *batches; /* those that have factors */
} hlm_callbacks;

/* False if memory ran out. */
bool hlm_callbacks_create(const hlm_problem *problem, bool will_linearize, hlm_arena *arena,
                          hlm_callbacks *callbacks);

/* A back end runs formulas itself. */
bool hlm_callbacks_create_for_backend(const hlm_problem *problem, hlm_arena *arena,
                                      hlm_callbacks *callbacks);

typedef struct {
    const hlm_batch *batch; /* NULL for none */
    int64_t factor;
} hlm_culprit;

/* Adds these factors' share to `score`. If `culprit` is given, it gets the
 * first factor whose share is not finite, unless it already names one. */
hlm_status hlm_callbacks_add_score(const hlm_callbacks *callbacks, const double *state,
                                   hlm_score *score, hlm_culprit *culprit, hlm_error *error);

/* One factor's residual, and its Jacobian by rows. Whoever is given them may overwrite them. */
typedef struct {
    int32_t batch;
    int64_t factor;
    double *residual, *jacobian;
    const hlm_callback_batch *arrays;
} hlm_linearized;

/* Calls `visit` for each factor in turn. */
hlm_status hlm_callbacks_visit(const hlm_callbacks *callbacks, const double *state,
                               void (*visit)(void *context, const hlm_linearized *factor),
                               void *context, hlm_error *error);

/* Fills each batch's terms. */
hlm_status hlm_callbacks_linearize(const hlm_callbacks *callbacks, const double *state,
                                   hlm_error *error);

#endif
