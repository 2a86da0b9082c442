/* The whitened Jacobian U J and the right-hand side -U e, where W = U^T U, on the host.
 *
 * Rows follow the batches and their factors. Columns are the rows of the layout's normal equations,
 * and those of held directions are zero. */
#ifndef HLM_MINIMIZE_JACOBIAN_H
#define HLM_MINIMIZE_JACOBIAN_H

#include "base/pool.h"
#include "math/operands.h"
#include "plan/layout.h"
#include "problem/callbacks.h"

typedef struct {
    hlm_csr matrix;
    double *rhs;
    int32_t factor_rows; /* any others are the diagonal's, and are left zero */

    const hlm_problem *problem;
    const bool *held;               /* the layout's */
    const hlm_unknown **unknown_of; /* per variable, or NULL */
    int32_t *value_of, *first_row;  /* per variable, and per batch */
    hlm_callbacks callbacks;
    double *root; /* room for any callback's U */
    const double *state;
} hlm_jacobian;

/* `with_diagonal` adds a row for each column, with one entry, for damping. */
hlm_status hlm_jacobian_create(const hlm_problem *problem, const hlm_layout *layout,
                               bool with_diagonal, hlm_arena *arena, hlm_jacobian *jacobian,
                               hlm_error *error);

hlm_status hlm_jacobian_evaluate(hlm_jacobian *jacobian, const double *state, hlm_pool *pool,
                                 hlm_error *error);

/* 1 for each row of the normal equations that is free, and 0 for the others. NULL if memory ran
 * out. */
double *hlm_free_directions(const hlm_layout *layout, hlm_arena *arena);

#endif
