/* What each solver is, and which options suit it. */
#ifndef HLM_LINEAR_TRAITS_H
#define HLM_LINEAR_TRAITS_H

#include "base/options.h"

static inline bool hlm_is_qr(hlm_linear_solver solver) {
    return solver == HLM_SOLVER_QR || solver == HLM_SOLVER_DENSE_QR ||
           solver == HLM_SOLVER_DENSE_GIVENS;
}

static inline bool hlm_is_least_squares(hlm_linear_solver solver) {
    return hlm_is_qr(solver) || solver == HLM_SOLVER_CGLS;
}

/* For any square matrix. */
static inline bool hlm_is_unsymmetric(hlm_linear_solver solver) {
    return solver == HLM_SOLVER_LU || solver == HLM_SOLVER_FGMRES || solver == HLM_SOLVER_BICGSTAB;
}

static inline bool hlm_is_symmetric(hlm_linear_solver solver) {
    return !hlm_is_least_squares(solver) && !hlm_is_unsymmetric(solver);
}

static inline bool hlm_is_krylov(hlm_linear_solver solver) {
    return solver == HLM_SOLVER_PCG || solver == HLM_SOLVER_CGLS || solver == HLM_SOLVER_FGMRES ||
           solver == HLM_SOLVER_BICGSTAB;
}

static inline bool hlm_is_schur(hlm_linear_solver solver) {
    return solver == HLM_SOLVER_DENSE_SCHUR || solver == HLM_SOLVER_SPARSE_SCHUR ||
           solver == HLM_SOLVER_ITERATIVE_SCHUR;
}

static inline bool hlm_is_incomplete(hlm_preconditioner preconditioner) {
    return preconditioner == HLM_PRECONDITIONER_INCOMPLETE_CHOLESKY ||
           preconditioner == HLM_PRECONDITIONER_ILU;
}

/* That of a Krylov solver, with `auto` settled. */
hlm_preconditioner hlm_preconditioner_of(const hlm_linear_options *options,
                                         hlm_linear_solver solver);

/* Whether an option is set that only a Krylov solver reads, which makes that `auto`'s choice. */
bool hlm_asks_for_krylov(const hlm_linear_options *options);

/* Refuses any option that was set and that the solver would not read. */
hlm_status hlm_check_options_suit(const hlm_linear_options *options, hlm_linear_solver solver,
                                  bool has_given_order, hlm_error *error);

/* Whether a plan that suits one suits the other. */
bool hlm_same_linear_plan(const hlm_linear_options *a, const hlm_linear_options *b);

#endif
