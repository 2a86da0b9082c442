/* Solves on the back end under test, and checks on the way what every solve promises. */
#ifndef HLM_TESTS_CONFORMANCE_HARNESS_H
#define HLM_TESTS_CONFORMANCE_HARNESS_H

#include <stdlib.h>

#include "api/solver.h"
#include "support/handles.h"
#include "support/near.h"

typedef struct {
    const char *device, *instructions, *plugin; /* as options */
    bool emulated, small;
} backend_under_test;

extern backend_under_test tested;

enum { METHOD_COUNT = 3, DAMPED_METHOD_COUNT = 2 };
extern const char *const METHODS[METHOD_COUNT]; /* those that never go uphill come first */
enum { ROUTE_COUNT = 3, DIRECT_ROUTE_COUNT = 2 };
extern const char *const ROUTES[ROUTE_COUNT]; /* the Schur solvers; those that factor come first */

typedef struct {
    hlm_problem *problem;
    hlm_solver *solver;
    hlm_arena arena; /* for the test's own arrays */
    int32_t stop_at; /* the iteration at which the callback stops a solve, or HLM_NONE */

    /* Of the last solve. */
    int32_t reports, rises, rejections;
    hlm_summary summary;
    double last_cost, least_cost;
} session;

/* Takes over the problem. */
session session_open(hlm_problem *problem);
void session_close(session *s);
void session_renew_solver(session *s);
/* Zeroed, and freed with the session. */
double *session_numbers(session *s, int64_t count);
double *copy_of_values(session *s);

/* `settings` holds options' names and values in turn, and ends with NULL. */
#define SETTINGS(...) ((const char *const[]){__VA_ARGS__, NULL})
hlm_options *tested_options(const char *const *settings);
hlm_status session_solve(session *s, const char *const *settings);
#define SOLVE(s, ...) session_solve((s), SETTINGS(__VA_ARGS__))
/* On the scalar CPU back end, whichever is under test: for answers to compare with. */
hlm_status session_solve_on_host(session *s, const char *const *settings);
#define SOLVE_ON_HOST(s, ...) session_solve_on_host((s), SETTINGS(__VA_ARGS__))

#define assert_ends(s, expected, ...)                                                              \
    do {                                                                                           \
        SOLVE((s), __VA_ARGS__);                                                                   \
        if (strcmp((s)->summary.termination, (expected)) != 0)                                     \
            fail_msg("%s: %s after %d iterations at chi2 %.9g: %s", (s)->summary.method,           \
                     (s)->summary.termination, (s)->summary.iterations, (s)->summary.final_chi2,   \
                     hlm_solver_message((s)->solver));                                             \
    } while (0)

/* The last solve's message names this variable. */
void assert_blames(const session *s, uint64_t id);
void assert_values_are(const session *s, const double *values);
/* Both last solves gave the same bits. */
void assert_same_answer(const session *a, const session *b);

/* A tear-down for cases that set HELMERT_EMULATED_BYTES. */
int lift_memory_limit(void **unused);

/* Plans and linearizes at the problem's values, and returns room for a system of that pattern. */
hlm_normal_system session_linearize(session *s);

int run_lu_cases(void);
int run_csrrf_cases(void);
int run_csrrf_data_cases(void);
int run_linear_cases(void);
int run_dense_cases(void);
int run_stream_cases(void);
int run_bsr_cases(void);
int run_bsr_solver_cases(void);
int run_step_cases(void);
int run_cholesky_cases(void);
int run_cudss_cases(void);
int run_qr_cases(void);
int run_assembly_cases(void);
int run_callback_cases(void);
int run_twin_cases(void);
int run_component_cases(void);
int run_registration_cases(void);
int run_classic_cases(void);
int run_optimum_cases(void);
int run_group_cases(void);
int run_chordal_cases(void);
int run_formula_cases(void);
int run_nist_cases(void);
int run_closure_cases(void);
int run_termination_cases(void);
int run_reuse_cases(void);
int run_schur_cases(void);
int run_bundle_cases(void);
int run_loss_cases(void);
int run_krylov_cases(void);
int run_unsymmetric_krylov_cases(void);

#endif
