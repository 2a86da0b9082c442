/* A call that runs out of memory says so, leaks nothing, and succeeds when it is made again. */
#include <dlfcn.h>
#include <helmert/csrrf.h>
#include <helmert/linear.h>
#include <helmert/report.h>

#define HLM_SEPARATE_ARRAYS
#include "base/arena.c" // NOLINT(bugprone-suspicious-include): in place of the library's
#include "support/allocator.h"
#include "support/handles.h"
#include "support/near.h"

#if ALLOCATIONS_CAN_FAIL

/* The allocations that tried calls may still make, or -1 once one has failed. */
static int64_t allowance;

#define TRY_TWICE(call, out_of_memory)                                                             \
    do {                                                                                           \
        until_failure = allowance;                                                                 \
        const int32_t first_status = (call);                                                       \
        const bool has_failed = allowance >= 0 && until_failure < 0;                               \
        allowance = HLM_MAX(until_failure, -1);                                                    \
        until_failure = -1;                                                                        \
        if (has_failed && first_status == (out_of_memory))                                         \
            assert_int_equal((call), 0);                                                           \
        else                                                                                       \
            assert_int_equal(first_status, 0);                                                     \
    } while (0)

/* Takes over the options. */
static void fail_each_allocation(void (*scenario)(const hlm_options *), hlm_options *options) {
    int64_t allocation = 0;
    for (allowance = -1; allowance < 0; allocation++) {
        const int64_t live_before = live;
        allowance = allocation;
        scenario(options);
        assert_int_equal(live, live_before);
    }
    assert_true(allocation > 20);
    hlm_options_destroy(options);
}

/* Hilbert's matrix is too much for single precision, and with a corner changed it is indefinite. */
static void solve_and_promote(const hlm_options *options) {
    enum { N = 8 };
    double values[N][N], u[N], v[N] = {0};
    for (int32_t i = 0; i < N; i++)
        for (int32_t j = 0; j < N; j++) values[i][j] = 1.0 / (1 + i + j);
    const hlm_matrix a = {sizeof a,
                          HLM_BSR,
                          .rows = N,
                          .columns = N,
                          .entries = 1,
                          .starts = (const int32_t[]){0, 1},
                          .column_indices = (const int32_t[]){0},
                          .values = values,
                          .block_height = N,
                          .block_width = N};
    const hlm_vectors b = {sizeof b, .count = 1, .length = N, .values = u};
    const hlm_vectors x = {sizeof x, .count = 1, .length = N, .values = v};
    hlm_linear *linear = NULL;
    assert_int_equal(hlm_linear_create(NULL, &linear), HLM_OK);
    TRY_TWICE(hlm_linear_analyse(linear, &a, options), HLM_OUT_OF_MEMORY);
    for (int32_t round = 0; round < 2; round++) {
        values[0][0] = round == 0 ? 1 : -1;
        for (int32_t i = 0; i < N; i++) u[i] = values[i][0] + values[i][N - 1];
        TRY_TWICE(hlm_linear_factor_and_solve(linear, &a, &b, &x), HLM_OUT_OF_MEMORY);
        assert_near(v[0], 1, 1e-4);
    }
    hlm_linear_destroy(linear);
}

/* A has more entries than the M of the analysis. */
static void refactor_a_fuller_matrix(const hlm_options *options) {
    const int32_t ptr[] = {0, 2, 4}, ind[] = {0, 1, 0, 1}, rising[] = {0, 1, 2};
    const double a[] = {4, 1, 2, 3};
    double t[4] = {0}, b[] = {6, 8};
    hlm_rf_handle handle = NULL;
    hlm_rf_rfinfo rfinfo = NULL;
    TRY_TWICE(hlm_rf_create_handle(&handle), hlm_rf_status_memory_error);
    TRY_TWICE(hlm_rf_create_rfinfo(&rfinfo, handle), hlm_rf_status_memory_error);
    hlm_rf_set_options(handle, options);
    TRY_TWICE(hlm_rf_dcsrrf_analysis(handle, 2, 1, 2, rising, rising, a, 4, ptr, ind, t, rising,
                                     rising, b, 2, rfinfo),
              hlm_rf_status_memory_error);
    TRY_TWICE(
        hlm_rf_dcsrrf_refactlu(handle, 2, 4, ptr, ind, a, 4, ptr, ind, t, rising, rising, rfinfo),
        hlm_rf_status_memory_error);
    TRY_TWICE(hlm_rf_dcsrrf_solve(handle, 2, 1, 4, ptr, ind, t, rising, rising, b, 2, rfinfo),
              hlm_rf_status_memory_error);
    assert_true(b[0] == 1 && b[1] == 2);
    hlm_rf_destroy_rfinfo(rfinfo);
    hlm_rf_destroy_handle(handle);
    while (dlerror()) continue; /* frees the loader's word on the missing driver */
}

static void solve_and_linearize(const hlm_options *options) {
    hlm_problem *problem = generated_problem("sphere", "20");
    hlm_solver *solver = NULL;
    hlm_matrices *owner = NULL;
    hlm_matrix a = {.size = sizeof a};
    TRY_TWICE(hlm_solver_create(problem, &solver), HLM_OUT_OF_MEMORY);
    TRY_TWICE(hlm_solver_solve(solver, options), HLM_OUT_OF_MEMORY);
    TRY_TWICE(hlm_matrices_create(&owner), HLM_OUT_OF_MEMORY);
    for (int32_t which = HLM_JACOBIAN; which <= HLM_NORMAL_MATRIX; which++) {
        TRY_TWICE(hlm_matrices_linearize(owner, problem, which, NULL, &a, NULL), HLM_OUT_OF_MEMORY);
        assert_int_equal(a.columns, 6 * 19);
    }
    hlm_matrices_destroy(owner);
    hlm_solver_destroy(solver);
    hlm_problem_destroy(problem);
}

static void draw_a_page(const hlm_options *options) {
    hlm_problem *problem = generated_problem("manhattan", "5");
    hlm_covariance *covariance = NULL;
    hlm_report *report = NULL;
    TRY_TWICE(hlm_report_create(problem, &report), HLM_OUT_OF_MEMORY);
    TRY_TWICE(hlm_report_add_chi2(report, "a run", "step", 0, 1), HLM_OUT_OF_MEMORY);
    problem->values[3] += 1;
    assert_int_equal(hlm_covariance_create(problem, &covariance), HLM_OK);
    assert_int_equal(hlm_report_write(report, "/dev/null", "", NULL, covariance, options),
                     HLM_BAD_INPUT);
    assert_int_equal(hlm_covariance_compute(covariance, NULL, HLM_WORLD_FRAME, options), HLM_OK);
    TRY_TWICE(hlm_report_write(report, "/dev/null", "", NULL, covariance, options),
              HLM_OUT_OF_MEMORY);
    assert_int_equal(hlm_problem_add_variables(problem, HLM_SE2, 3, 1, (uint64_t[]){9}, NULL),
                     HLM_OK);
    assert_int_equal(hlm_report_write(report, "/dev/null", "", NULL, NULL, options), HLM_BAD_INPUT);
    hlm_report_destroy(report);
    hlm_covariance_destroy(covariance);
    hlm_problem_destroy(problem);
}

#endif

static void a_call_can_be_repeated_after_any_allocation_has_failed(void **state) {
    (void)state;
#if ALLOCATIONS_CAN_FAIL
    static const char *const solvers[] = {"auto", "lu", "qr", "fgmres"};
    for (int32_t i = 0; i < HLM_COUNT_OF(solvers); i++)
        fail_each_allocation(solve_and_promote,
                             OPTIONS("solver", solvers[i], "precision", "mixed"));
    fail_each_allocation(refactor_a_fuller_matrix, OPTIONS("threads", "1"));
    fail_each_allocation(solve_and_linearize, OPTIONS("loss", "gnc", "init", "chordal"));
    fail_each_allocation(draw_a_page, OPTIONS("threads", "1"));
#else
    print_message("the allocator can be replaced only with glibc and without sanitizers\n");
    skip();
#endif
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_call_can_be_repeated_after_any_allocation_has_failed),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
