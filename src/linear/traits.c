#include "linear/traits.h"

#include <string.h>

bool hlm_asks_for_krylov(const hlm_linear_options *options) {
    return options->preconditioner != HLM_PRECONDITIONER_AUTO || options->tiles.run_count > 0;
}

hlm_status hlm_check_options_suit(const hlm_linear_options *o, hlm_linear_solver solver,
                                  bool has_given_order, hlm_error *error) {
    const bool krylov = hlm_is_krylov(solver), reduced_cg = solver == HLM_SOLVER_ITERATIVE_SCHUR;
    const bool orders =
        solver == HLM_SOLVER_CHOLESKY || solver == HLM_SOLVER_QR || solver == HLM_SOLVER_LU;
    const bool tiled = o->preconditioner == HLM_PRECONDITIONER_AUTO ||
                       o->preconditioner == HLM_PRECONDITIONER_BLOCK_JACOBI;
    const struct {
        bool is_set, is_read;
        const char *name, *readers;
    } rules[] = {
        {o->ordering != HLM_ORDERING_AUTO,
         orders || solver == HLM_SOLVER_SPARSE_SCHUR ||
             o->preconditioner == HLM_PRECONDITIONER_INCOMPLETE_CHOLESKY,
         "ordering", "cholesky, qr, sparse-schur or pcg with incomplete-cholesky"},
        {has_given_order, orders, "an order of your own", "cholesky, lu or qr"},
        {o->singular_below >= 0, !krylov && !reduced_cg, "singular-below", "a direct solver"},
        {o->preconditioner != HLM_PRECONDITIONER_AUTO, krylov || (reduced_cg && tiled),
         "that preconditioner", "pcg or cgls"},
        {o->tiles.run_count > 0, krylov && tiled, "tiles", "pcg or cgls with block-jacobi"},
        {o->iterations > 0, krylov || reduced_cg, "a limit on linear iterations",
         "an iterative solver"},
        {o->tolerance >= 0 || o->absolute_tolerance >= 0, krylov, "a linear tolerance",
         "pcg or cgls"},
        {o->poll_every > 0, krylov, "poll-every", "pcg or cgls"},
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
    return a->ordering == b->ordering && (a->iterations > 0) == (b->iterations > 0) &&
           (a->tolerance >= 0) == (b->tolerance >= 0) &&
           (a->absolute_tolerance >= 0) == (b->absolute_tolerance >= 0) &&
           (a->poll_every > 0) == (b->poll_every > 0) && a->preconditioner == b->preconditioner &&
           memcmp(&a->tiles, &b->tiles, sizeof a->tiles) == 0 &&
           a->singular_below == b->singular_below && a->cudss_mode == b->cudss_mode &&
           a->cudss_threads == b->cudss_threads &&
           strcmp(a->cudss_library, b->cudss_library) == 0 &&
           strcmp(a->cudss_threading_library, b->cudss_threading_library) == 0;
}
