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
    double *residuals, *jacobian, *weighted, *scratch;
    double *terms; /* of all its factors, as math/terms.h lays them out */
} hlm_callback_batch;

typedef struct {
    const hlm_problem *problem;
    int32_t count;
    hlm_callback_batch *batches; /* those that have factors */
} hlm_callbacks;

enum {
    HLM_WITH_TERMS = 1,       /* for hlm_callbacks_linearize */
    HLM_WITHOUT_FORMULAS = 2, /* which a back end runs itself */
    HLM_WITHOUT_DEVICES = 4   /* otherwise it is an error to come to a type that needs a GPU */
};

/* `choices` holds those bits. False if memory ran out. */
bool hlm_callbacks_create(const hlm_problem *problem, int choices, hlm_arena *arena,
                          hlm_callbacks *callbacks);

/* The most factors that a callback on the host gets at once. */
int32_t hlm_run_length(const hlm_batch *batch);

/* Takes the arrays for one batch's runs, and evaluates one such run into them. */
void hlm_callback_batch_create(const hlm_batch *batch, hlm_arena *arena, hlm_callback_batch *ours);
hlm_status hlm_evaluate_run(const hlm_problem *problem, const hlm_batch *batch,
                            const hlm_callback_batch *ours, const double *state, int64_t first,
                            int32_t count, bool with_jacobians, hlm_error *error);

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
