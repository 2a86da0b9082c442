/* A call that runs out of memory says so, leaks nothing, and gives the usual bits when it is made
 * again. The emulated card takes its memory from the same allocator, so that fails in its turn. */
#include <dlfcn.h>
#include <helmert/bsr.h>
#include <helmert/covariance.h>
#include <helmert/csrrf.h>
#include <helmert/incremental.h>
#include <helmert_private.h>

#define HLM_SEPARATE_ARRAYS
#include "base/arena.c" // NOLINT(bugprone-suspicious-include): in place of the library's
#include "support/allocator.h"
#include "support/bundles.h"
#include "support/handles.h"

#if ALLOCATIONS_CAN_FAIL

/* C++'s operator new, which only the emulator itself uses, and which must not fail. */
HLM_API void *new_object(size_t size) __asm__("_Znwm");
void *new_object(size_t size) {
    return count_new(__libc_realloc(NULL, size), NULL);
}

/* The allocations that tried calls may still make, or -1 once one has failed. */
static int64_t allowance;

/* Emulated kernels are slow, so there most scenarios skip to their clean-up after the failure. */
enum { EMULATED_RETRY_EVERY = 8 };
static bool retries, has_given_up;

#define TRY_TWICE(call, out_of_memory)                                                             \
    do {                                                                                           \
        if (has_given_up) break;                                                                   \
        until_failure = allowance;                                                                 \
        const int32_t first_status = (call);                                                       \
        const bool has_failed = allowance >= 0 && until_failure < 0;                               \
        allowance = HLM_MAX(until_failure, -1);                                                    \
        until_failure = -1;                                                                        \
        if (!has_failed || first_status != (out_of_memory))                                        \
            assert_int_equal(first_status, 0);                                                     \
        else if (retries)                                                                          \
            assert_int_equal((call), 0);                                                           \
        else                                                                                       \
            has_given_up = true;                                                                   \
    } while (0)

#define EXPECT(condition) assert_true(has_given_up || (condition))
#define TRY(call) TRY_TWICE(call, HLM_OUT_OF_MEMORY)

/* Of all the results of a scenario. */
static uint64_t fingerprint;

static void note(const double *numbers, int64_t count) {
    for (int64_t i = 0; i < count; i++) {
        uint64_t bits = 0;
        memcpy(&bits, numbers + i, sizeof bits);
        fingerprint = 1000003 * fingerprint + (bits ^ bits >> 32);
    }
}

static uint64_t run(void (*scenario)(const hlm_options *), const hlm_options *options,
                    int64_t allocations) {
    allowance = allocations, fingerprint = 0, has_given_up = false;
    scenario(options);
    while (dlerror()) continue; /* frees the loader's word on the missing driver */
    return fingerprint;
}

/* Takes over the options. The first run also loads what stays: the plug-in, and compiled formulas.
 */
static void fail_each_allocation(void (*scenario)(const hlm_options *), const char *device,
                                 hlm_options *options) {
    assert_int_equal(hlm_options_set(options, "device", device), HLM_OK);
    assert_int_equal(hlm_options_set(options, "cuda-plugin", EMULATOR), HLM_OK);
    const uint64_t expected = run(scenario, options, -1);
    int64_t allocation = 0;
    for (; allowance < 0; allocation++) {
        const int64_t live_before = live;
        retries = strcmp(device, "cpu") == 0 || allocation % EMULATED_RETRY_EVERY == 0;
        const uint64_t result = run(scenario, options, allocation);
        EXPECT(result == expected);
        assert_int_equal(live, live_before);
    }
    assert_true(allocation > 5);
    hlm_options_destroy(options);
}

/* ---- Matrices ---- */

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
    assert_int_equal(hlm_linear_create(&linear), HLM_OK);
    TRY(hlm_linear_analyse(linear, &a, options));
    for (int32_t round = 0; round < 2; round++) {
        values[0][0] = round == 0 ? 1 : -1;
        for (int32_t i = 0; i < N; i++) u[i] = values[i][0] + values[i][N - 1];
        TRY(hlm_linear_factor_and_solve(linear, &a, &b, &x));
        EXPECT(fabs(v[0] - 1) < 1e-4);
        note(v, N);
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
    EXPECT(b[0] == 1 && b[1] == 2);
    hlm_rf_destroy_rfinfo(rfinfo);
    hlm_rf_destroy_handle(handle);
}

/* Two blocks by two, and positive definite. */
static const hlm_matrix BLOCKS = {
    sizeof BLOCKS,
    HLM_BSR,
    .rows = 4,
    .columns = 4,
    .entries = 4,
    .starts = (const int32_t[]){0, 2, 4},
    .column_indices = (const int32_t[]){0, 1, 0, 1},
    .values = (const double[]){4, 1, 1, 5, 1, 0, 2, 1, 1, 2, 0, 1, 6, 1, 1, 7},
    .block_height = 2,
    .block_width = 2};

static void solve_a_system(const hlm_options *options) {
    double u[] = {6, 9, 10, 9}, v[4] = {0};
    const hlm_vectors b = {sizeof b, .count = 1, .length = 4, .values = u};
    const hlm_vectors x = {sizeof x, .count = 1, .length = 4, .values = v};
    hlm_linear *linear = NULL;
    TRY(hlm_linear_create(&linear));
    TRY(hlm_linear_analyse(linear, &BLOCKS, options));
    TRY(hlm_linear_factor(linear, &BLOCKS));
    TRY(hlm_linear_solve(linear, &b, &x));
    TRY(hlm_linear_residual(linear, &b, &x, &b));
    EXPECT(fabs(v[3] - 1) < 1e-6);
    note(u, 4), note(v, 4);
    hlm_linear_destroy(linear);
}

static void multiply(const hlm_options *options) {
    double u[] = {1, 1, 1, 1}, v[4] = {0};
    const hlm_vectors x = {sizeof x, .count = 1, .length = 4, .values = u};
    const hlm_vectors y = {sizeof y, .count = 1, .length = 4, .values = v};
    hlm_bsr *bsr = NULL;
    TRY(hlm_bsr_create(&bsr));
    TRY(hlm_bsr_borrow(bsr, &BLOCKS, options));
    for (int32_t operation = HLM_UNTRANSPOSED; operation <= HLM_TRANSPOSED; operation++) {
        TRY(hlm_bsr_multiply(bsr, operation, 1, &x, 0, &y));
        EXPECT(v[0] == 6 && v[3] == 9);
    }
    hlm_bsr_destroy(bsr);
}

/* ---- Problems ---- */

static hlm_status solve_a_little(hlm_solver *solver, const hlm_options *options) {
    const hlm_status status = hlm_solver_solve(solver, options);
    return status == HLM_NOT_CONVERGED ? HLM_OK : status;
}

/* Takes over the problem. */
static void solve(hlm_problem *problem, const hlm_options *options) {
    hlm_solver *solver = NULL;
    TRY(hlm_solver_create(problem, &solver));
    TRY(solve_a_little(solver, options));
    if (problem) note(problem->values, problem->value_count);
    hlm_solver_destroy(solver);
    hlm_problem_destroy(problem);
}

static hlm_problem *small_bundle(void) {
    return bundle_problem(1, (bundle_recipe){3, 8, HLM_CAMERA_BAL, .extras = CAMERA_EDGES});
}

static void solve_a_graph(const hlm_options *options) {
    solve(generated_problem("manhattan", "5"), options);
}

static void solve_a_bundle(const hlm_options *options) {
    solve(small_bundle(), options);
}

static int32_t evaluate_gap(void *user, const hlm_evaluation *at) {
    (void)user;
    for (int32_t f = 0; f < at->count; f++)
        at->residuals[f] = at->values[0][2 * f] - at->values[0][2 * f + 1];
    return 0;
}

static void build_and_solve(const hlm_options *options) {
    const uint64_t ids[] = {7, 3, 7};
    const double ones[] = {1, 1, 1, 1}, whole[] = {2, 1, 1, 2};
    const hlm_factor_definition gap = {sizeof gap,
                                       1,
                                       (hlm_manifold[]){HLM_VECTOR},
                                       (int32_t[]){2},
                                       1,
                                       .evaluate = evaluate_gap,
                                       .finite_differences = true};
    hlm_problem *problem = NULL;
    hlm_factor_type formula = 0, callback = 0;
    TRY(hlm_problem_create(&problem));
    TRY(hlm_problem_add_variables(problem, HLM_VECTOR, 2, 2, ids, whole));
    TRY(hlm_problem_add_factors_whole(problem, HLM_POINT2_PRIOR, 2, ids, ones, 1, whole));
    TRY(hlm_problem_set_loss(problem, HLM_POINT2_PRIOR, 1, 1, "cauchy"));
    TRY(hlm_problem_set_fixed_components(problem, 1, ids, (int32_t[]){1}, true));
    TRY(hlm_problem_define_formula(problem, "variable a: 2, b: 2; data d; residual a[0] * b[1] - d",
                                   &formula));
    TRY(hlm_problem_add_factors(problem, formula, 1, ids, ones, NULL));
    TRY(hlm_problem_check_jacobians(problem, formula, 0, NULL, NULL));
    TRY(hlm_problem_define_callback(problem, &gap, &callback));
    TRY(hlm_problem_add_factors(problem, callback, 2, ids, NULL, NULL));
    hlm_problem_info info = {.size = sizeof info};
    double chi2[5] = {0};
    TRY(hlm_problem_describe(problem, &info));
    TRY(hlm_problem_score_factors(problem, 5, chi2, NULL));
    note(&info.chi2, 1), note(chi2, 5);
    solve(problem, options);
}

/* Of a bundle, and of a graph with a pose that is free to turn. */
static void find_covariances(const hlm_options *options) {
    hlm_problem *problems[] = {small_bundle(), generated_problem("manhattan", "5")};
    TRY(hlm_problem_add_variables(problems[1], HLM_SE2, 3, 1, (uint64_t[]){9},
                                  (double[]){1, 2, 3}));
    TRY(hlm_problem_add_factors(problems[1], HLM_SE2_BETWEEN, 1, (uint64_t[]){4, 9},
                                (double[]){1, 0, 0}, (double[]){1, 0, 0, 1, 0, 0}));
    for (int32_t i = 0; i < HLM_COUNT_OF(problems); i++) {
        hlm_covariance *covariance = NULL;
        hlm_diagnosis diagnosis = {.size = sizeof diagnosis};
        double block[9] = {0};
        TRY(hlm_covariance_create(problems[i], &covariance));
        TRY(hlm_covariance_compute(covariance, NULL, HLM_BODY_FRAME, options));
        TRY(hlm_covariance_diagnose(covariance, 9, &diagnosis));
        TRY(hlm_covariance_get(covariance, HLM_DETERMINED_PART, 1, (uint64_t[]){1}, (uint64_t[]){4},
                               block));
        assert_true(i == 0 || diagnosis.undetermined == 1);
        note(block, 9);
        hlm_covariance_destroy(covariance);
        hlm_problem_destroy(problems[i]);
    }
}

/* A replay that fails leaves its solver part of the way, so it starts over. */
static hlm_status replay_anew(hlm_problem *problem, const hlm_options *options) {
    hlm_incremental *solver = NULL;
    hlm_status status = hlm_incremental_create(&solver);
    if (status == HLM_OK)
        status = hlm_incremental_replay(solver, problem, options, NULL, NULL, NULL);
    hlm_incremental_destroy(solver);
    return status;
}

static void replay(const hlm_options *options) {
    hlm_problem *problem = generated_problem("manhattan", "5");
    TRY(replay_anew(problem, options));
    note(problem->values, problem->value_count);
    hlm_problem_destroy(problem);
}

static void solve_and_linearize(const hlm_options *options) {
    hlm_problem *problem = generated_problem("sphere", "20");
    hlm_solver *solver = NULL;
    hlm_matrices *owner = NULL;
    hlm_matrix a = {.size = sizeof a};
    TRY(hlm_solver_create(problem, &solver));
    TRY(hlm_solver_solve(solver, options));
    TRY(hlm_matrices_create(&owner));
    for (int32_t which = HLM_JACOBIAN; which <= HLM_NORMAL_MATRIX; which++) {
        TRY(hlm_matrices_linearize(owner, problem, which, NULL, &a, NULL));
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
    TRY(hlm_report_create(problem, &report));
    TRY(hlm_report_add_chi2(report, "a run", "step", 0, 1));
    TRY(hlm_report_add_iteration(report, &(hlm_iteration){sizeof(hlm_iteration), .chi2 = 1}));
    assert_int_equal(hlm_report_add_iteration(report, &(hlm_iteration){0}), HLM_BAD_INPUT);
    problem->values[3] += 1;
    assert_int_equal(hlm_covariance_create(problem, &covariance), HLM_OK);
    assert_int_equal(hlm_report_write(report, "/dev/null", "", NULL, covariance, options),
                     HLM_BAD_INPUT);
    assert_int_equal(hlm_covariance_compute(covariance, NULL, HLM_WORLD_FRAME, options), HLM_OK);
    TRY(hlm_report_write(report, "/dev/null", "", NULL, covariance, options));
    assert_int_equal(hlm_problem_add_variables(problem, HLM_SE2, 3, 1, (uint64_t[]){9}, NULL),
                     HLM_OK);
    assert_int_equal(hlm_report_write(report, "/dev/null", "", NULL, NULL, options), HLM_BAD_INPUT);
    hlm_report_destroy(report);
    hlm_covariance_destroy(covariance);
    hlm_problem_destroy(problem);
}

static void fail_on(const char *device) {
    static const char *const linear_solvers[][2] = {{"cholesky", "auto"},
                                                    {"qr", "auto"},
                                                    {"lu", "auto"},
                                                    {"dense-cholesky", "auto"},
                                                    {"dense-qr", "auto"},
                                                    {"dense-ldlt", "auto"},
                                                    {"dense-givens", "auto"},
                                                    {"pcg", "incomplete-cholesky"},
                                                    {"cgls", "jacobi"},
                                                    {"fgmres", "ilu"},
                                                    {"bicgstab", "block-jacobi"}};
    for (int32_t i = 0; i < HLM_COUNT_OF(linear_solvers); i++)
        fail_each_allocation(
            solve_a_system, device,
            OPTIONS("solver", linear_solvers[i][0], "preconditioner", linear_solvers[i][1]));
    fail_each_allocation(solve_and_promote, device, OPTIONS("solver", "qr", "precision", "mixed"));
    fail_each_allocation(refactor_a_fuller_matrix, device, OPTIONS("threads", "1"));
    fail_each_allocation(multiply, device, OPTIONS("threads", "1"));

    /* The minimizer's own Cholesky, and the driver's solvers on H and on the Jacobian. */
    static const char *const routes[][2] = {{"cholesky", "double"}, {"cholesky", "mixed"},
                                            {"qr", "single"},       {"pcg", "double"},
                                            {"cgls", "double"},     {"dense-ldlt", "double"}};
    for (int32_t i = 0; i < HLM_COUNT_OF(routes); i++)
        fail_each_allocation(solve_a_graph, device,
                             OPTIONS("solver", routes[i][0], "precision", routes[i][1], "init",
                                     i ? "file" : "chordal", "max-iterations", "1"));
    static const char *const schur[] = {"dense-schur", "sparse-schur", "iterative-schur"};
    for (int32_t i = 0; i < HLM_COUNT_OF(schur); i++)
        fail_each_allocation(solve_a_bundle, device,
                             OPTIONS("solver", schur[i], "max-iterations", "1"));
    fail_each_allocation(build_and_solve, device,
                         OPTIONS("method", "dogleg", "max-iterations", "1"));
}

static void each_allocation_may_fail_on_the_host(void **state) {
    (void)state;
    fail_on("cpu");
    static const char *const promoting[] = {"auto", "lu", "fgmres"};
    for (int32_t i = 0; i < HLM_COUNT_OF(promoting); i++)
        fail_each_allocation(solve_and_promote, "cpu",
                             OPTIONS("solver", promoting[i], "precision", "mixed"));
    fail_each_allocation(solve_and_linearize, "cpu", OPTIONS("loss", "gnc", "init", "chordal"));
    fail_each_allocation(find_covariances, "cpu", OPTIONS("threads", "1"));
    fail_each_allocation(draw_a_page, "cpu", OPTIONS("threads", "1"));
    fail_each_allocation(replay, "cpu", OPTIONS("threads", "1"));
}

static void each_allocation_may_fail_on_the_device(void **state) {
    (void)state;
    if (!*EMULATOR) {
        print_message("this build has no emulator\n");
        skip();
    }
    fail_on("cuda");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_allocation_may_fail_on_the_host),
        cmocka_unit_test(each_allocation_may_fail_on_the_device),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

#else

int main(void) {
    enum { EXIT_SKIPPED = 77 };
    print_message("the allocator can be replaced only with glibc and without sanitizers\n");
    return EXIT_SKIPPED;
}

#endif
