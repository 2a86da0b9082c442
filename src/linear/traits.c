#include "linear/traits.h"

#include <string.h>

bool hlm_asks_for_krylov(const hlm_linear_options *options) {
    return options->preconditioner != HLM_PRECONDITIONER_AUTO || options->tiles.run_count > 0 ||
           options->restart > 0;
}

hlm_preconditioner hlm_preconditioner_of(const hlm_linear_options *options,
                                         hlm_linear_solver solver) {
    if (options->preconditioner != HLM_PRECONDITIONER_AUTO) return options->preconditioner;
    return hlm_is_krylov(solver) && hlm_is_unsymmetric(solver) ? HLM_PRECONDITIONER_ILU
                                                               : HLM_PRECONDITIONER_BLOCK_JACOBI;
}

static hlm_status check_factor_suits(hlm_preconditioner preconditioner, hlm_linear_solver solver,
                                     hlm_error *error) {
    const char *name = HLM_SOLVER_NAMES[solver];
    const bool is_cholesky = preconditioner == HLM_PRECONDITIONER_INCOMPLETE_CHOLESKY;
    if (is_cholesky && solver == HLM_SOLVER_CGLS)
        return HLM_FAIL(error, HLM_BAD_INPUT,
                        "incomplete-cholesky needs the normal matrix, which cgls never forms; use "
                        "solver pcg, or preconditioner block-jacobi, jacobi or none");
    if (is_cholesky && hlm_is_unsymmetric(solver))
        return HLM_FAIL(error, HLM_BAD_INPUT,
                        "incomplete-cholesky needs a symmetric matrix, and %s takes any; use "
                        "preconditioner ilu, or solver pcg",
                        name);
    if (preconditioner == HLM_PRECONDITIONER_ILU && !hlm_is_unsymmetric(solver))
        return HLM_FAIL(error, HLM_BAD_INPUT,
                        "%s needs a symmetric preconditioner, which ilu is not; use %s, or for a "
                        "square matrix solver fgmres or bicgstab",
                        name, solver == HLM_SOLVER_PCG ? "incomplete-cholesky" : "block-jacobi");
    return HLM_OK;
}

hlm_status hlm_check_options_suit(const hlm_linear_options *o, hlm_linear_solver solver,
                                  bool has_given_order, hlm_error *error) {
    const bool krylov = hlm_is_krylov(solver), reduced_cg = solver == HLM_SOLVER_ITERATIVE_SCHUR;
    const bool orders =
        solver == HLM_SOLVER_CHOLESKY || solver == HLM_SOLVER_QR || solver == HLM_SOLVER_LU;
    const hlm_preconditioner preconditioner = hlm_preconditioner_of(o, solver);
    const bool tiled = preconditioner == HLM_PRECONDITIONER_BLOCK_JACOBI;
    const bool incomplete = hlm_is_incomplete(preconditioner);
    const char *krylovs = "pcg, cgls, fgmres or bicgstab";
    if (krylov) HLM_TRY(check_factor_suits(preconditioner, solver, error));
    const struct {
        bool is_set, is_read;
        const char *name, *readers;
    } rules[] = {
        {o->ordering == HLM_ORDERING_COLOURING, incomplete, "ordering colouring",
         "preconditioner incomplete-cholesky or ilu"},
        {o->ordering != HLM_ORDERING_AUTO,
         orders || solver == HLM_SOLVER_SPARSE_SCHUR || incomplete, "ordering",
         "cholesky, lu, qr, sparse-schur or an incomplete factor"},
        {has_given_order, orders, "an order of your own", "cholesky, lu or qr"},
        {o->singular_below >= 0, !krylov && !reduced_cg, "singular-below", "a direct solver"},
        {o->preconditioner != HLM_PRECONDITIONER_AUTO, krylov || (reduced_cg && tiled),
         "that preconditioner", krylovs},
        {o->tiles.run_count > 0, krylov && (tiled || preconditioner == HLM_PRECONDITIONER_ILU),
         "tiles", "preconditioner block-jacobi or ilu"},
        {o->restart > 0, solver == HLM_SOLVER_FGMRES, "restart", "fgmres"},
        {o->iterations > 0, krylov || reduced_cg, "a limit on linear iterations",
         "an iterative solver"},
        {o->tolerance >= 0 || o->absolute_tolerance >= 0, krylov, "a linear tolerance", krylovs},
        {o->poll_every > 0, krylov, "poll-every", krylovs},
        {o->cudss_mode != HLM_CUDSS_FACTOR || o->cudss_threads > 0 || o->cudss_threading_library[0],
         solver == HLM_SOLVER_CUDSS, "a cudss option", "cudss"}};
    for (int32_t i = 0; i < HLM_COUNT_OF(rules); i++)
        if (rules[i].is_set && !rules[i].is_read)
            return HLM_FAIL(error, HLM_BAD_INPUT,
                            "solver %s has no use for %s; leave it out, or use %s",
                            HLM_SOLVER_NAMES[solver], rules[i].name, rules[i].readers);
    if (has_given_order && o->ordering != HLM_ORDERING_AUTO)
        return HLM_FAIL(error, HLM_BAD_INPUT,
                        "both an order of your own and ordering %s were given; leave one out",
                        HLM_ORDERING_NAMES[o->ordering]);
    return HLM_OK;
}

bool hlm_same_linear_plan(const hlm_linear_options *a, const hlm_linear_options *b) {
    return a->ordering == b->ordering && a->restart == b->restart &&
           (a->iterations > 0) == (b->iterations > 0) &&
           (a->tolerance >= 0) == (b->tolerance >= 0) &&
           (a->absolute_tolerance >= 0) == (b->absolute_tolerance >= 0) &&
           (a->poll_every > 0) == (b->poll_every > 0) && a->preconditioner == b->preconditioner &&
           memcmp(&a->tiles, &b->tiles, sizeof a->tiles) == 0 &&
           a->singular_below == b->singular_below && a->cudss_mode == b->cudss_mode &&
           a->cudss_threads == b->cudss_threads &&
           strcmp(a->cudss_library, b->cudss_library) == 0 &&
           strcmp(a->cudss_threading_library, b->cudss_threading_library) == 0;
}
