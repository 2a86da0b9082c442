/* A program of the first release, which must work with every later library. It passes each public
 * struct, with a guard behind it: a library that reads or writes past the caller's size shows. */
#include <helmert/bsr.h>
#include <helmert/csrrf.h>
#include <helmert/incremental.h>
#include <helmert/ranks.h>
#include <helmert/report.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define GUARD UINT64_C(0xa5a5a5a5a5a5a5a5)
#define GUARDED(type, name, ...)                                                                   \
    struct {                                                                                       \
        type fields;                                                                               \
        uint64_t guard;                                                                            \
    } name##_guarded = {{.size = sizeof(type), __VA_ARGS__}, GUARD};                               \
    type *const name = &name##_guarded.fields
#define CHECK(claim) check(claim, #claim, __LINE__)
#define OK(call) CHECK((call) == 0)
#define FILL(name, call) (OK(call), CHECK(name##_guarded.guard == GUARD))

static void check(int holds, const char *claim, int line) {
    if (holds) return;
    (void)fprintf(stderr, "line %d: not true: %s\n", line, claim);
    exit(1);
}

static int near(double value, double expected) {
    return fabs(value - expected) < 1e-5;
}

static int same(const char *text, const char *expected) {
    return strcmp(text, expected) == 0;
}

/* Two edges say 1 and 3 for one step. So it is 2, with chi2 2 and variance 1/2. */
static const uint64_t POSES[] = {0, 1}, EDGES[] = {0, 1, 0, 1};
static const double START[6] = {0}, STEPS[] = {1, 0, 0, 3, 0, 0};

static hlm_problem *two_poses(void) {
    hlm_problem *problem = NULL;
    OK(hlm_problem_create(&problem));
    OK(hlm_problem_add_variables(problem, HLM_SE2, 3, 2, POSES, START));
    OK(hlm_problem_add_factors(problem, HLM_SE2_BETWEEN, 2, EDGES, STEPS, NULL));
    return problem;
}

static int32_t on_iteration(void *report, const hlm_iteration *step) {
    CHECK(step->size >= sizeof *step && step->cost == step->chi2 && step->chi2 > 1.99);
    return hlm_report_add_iteration(report, step);
}

static void take_the_covariance(hlm_problem *problem, const hlm_solver *solver) {
    hlm_covariance *covariance = NULL;
    GUARDED(hlm_covariance_summary, summary, );
    GUARDED(hlm_diagnosis, diagnosis, );
    double block[9];
    OK(hlm_covariance_create(problem, &covariance));
    OK(hlm_covariance_compute(covariance, solver, HLM_BODY_FRAME, NULL));
    OK(hlm_covariance_get(covariance, HLM_WHOLE_COVARIANCE, 1, POSES + 1, NULL, block));
    FILL(summary, hlm_covariance_get_summary(covariance, summary));
    FILL(diagnosis, hlm_covariance_diagnose(covariance, 1, diagnosis));
    CHECK(near(block[0], 0.5) && summary->frame == HLM_BODY_FRAME && same(summary->device, "cpu"));
    CHECK(diagnosis->step_size == 3 && same(diagnosis->text, ""));
    hlm_covariance_destroy(covariance);
}

static void solve_a_graph(const hlm_options *options) {
    hlm_problem *problem = two_poses();
    hlm_solver *solver = NULL;
    hlm_report *report = NULL;
    GUARDED(hlm_problem_info, info, );
    GUARDED(hlm_type_info, shape, );
    GUARDED(hlm_summary, summary, );
    FILL(info, hlm_problem_describe(problem, info));
    FILL(shape, hlm_problem_describe_type(problem, HLM_SE2_BETWEEN, shape));
    CHECK(info->poses == 2 && info->components == 1 && near(info->chi2, 10));
    CHECK(shape->residual_size == 3 && shape->factors == 2);
    OK(hlm_report_create(problem, &report));
    OK(hlm_solver_create(problem, &solver));
    hlm_solver_on_iteration(solver, on_iteration, report);
    OK(hlm_solver_solve(solver, options));
    FILL(summary, hlm_solver_get_summary(solver, summary));
    CHECK(near(summary->initial_chi2, 10) && near(summary->final_chi2, 2));
    CHECK(same(summary->termination, "converged") && same(summary->method, "lm"));
    CHECK(summary->unknowns == 3 && summary->ranks == 1);
    OK(hlm_report_write(report, "/dev/null", "", solver, NULL, NULL));
    take_the_covariance(problem, solver);
    hlm_report_destroy(report);
    hlm_solver_destroy(solver);
    hlm_problem_destroy(problem);
}

static void replay_a_graph(void) {
    hlm_problem *problem = two_poses();
    hlm_incremental *solver = NULL;
    GUARDED(hlm_replay_summary, summary, );
    GUARDED(hlm_incremental_info, info, );
    OK(hlm_incremental_create(&solver));
    FILL(summary, hlm_incremental_replay(solver, problem, NULL, NULL, NULL, summary));
    FILL(info, hlm_incremental_describe(solver, info));
    CHECK(near(summary->initial_chi2, 10) && near(summary->final_chi2, 2));
    CHECK(info->factors == 2 && info->held_poses == 1);
    hlm_incremental_destroy(solver);
    hlm_problem_destroy(problem);
}

static void measure_against_the_truth(const hlm_options *options) {
    hlm_problem *problem = two_poses(), *truth = two_poses();
    GUARDED(hlm_trajectory_error, error, );
    OK(hlm_problem_set_values(truth, 1, POSES + 1, STEPS + 3));
    FILL(error, hlm_problem_trajectory_error(problem, truth, options, error));
    CHECK(error->matched == 2 && same(error->alignment, "none"));
    CHECK(near(error->position.max, 3) && near(error->relative_position.mean, 3));
    hlm_problem_destroy(truth);
    hlm_problem_destroy(problem);
}

/* x - z, with a derivative that is wrong. */
static int32_t evaluate(void *slope, const hlm_evaluation *at) {
    CHECK(at->size >= sizeof *at && at->count == 1 && at->device == -1);
    at->residuals[0] = at->values[0][0] - at->measurements[0];
    if (at->jacobians) at->jacobians[0][0] = *(double *)slope;
    return 0;
}

static void check_a_callback(void) {
    hlm_problem *problem = NULL;
    hlm_factor_type type = 0;
    double slope = 5;
    GUARDED(hlm_factor_definition, definition, .variable_count = 1,
            .manifolds = (hlm_manifold[]){HLM_VECTOR}, .value_sizes = (int32_t[]){1},
            .residual_size = 1, .measurement_size = 1, .evaluate = evaluate, .user = &slope);
    GUARDED(hlm_jacobian_check, worst, );
    OK(hlm_problem_create(&problem));
    OK(hlm_problem_add_variables(problem, HLM_VECTOR, 1, 1, POSES + 1, STEPS));
    OK(hlm_problem_define_callback(problem, definition, &type));
    OK(hlm_problem_add_factors(problem, type, 1, POSES + 1, STEPS, NULL));
    FILL(worst, hlm_problem_check_jacobians(problem, type, 0, NULL, worst) - HLM_NUMERICAL_FAILURE);
    CHECK(worst->id == 1 && worst->given == 5 && near(worst->estimated, 1));
    hlm_problem_destroy(problem);
}

static int32_t combine(void *calls, double *numbers, int32_t count, int32_t operation) {
    (void)numbers, (void)count, (void)operation;
    ++*(int *)calls;
    return 0;
}

static int32_t broadcast(void *calls, void *bytes, int32_t count, int32_t root) {
    (void)calls, (void)bytes, (void)count;
    return root;
}

static void share_with_no_one(void) {
    hlm_problem *problem = NULL;
    hlm_solver *solver = NULL;
    int calls = 0;
    GUARDED(hlm_ranks, ranks, .count = 1, .local_count = 1, .combine = combine,
            .broadcast = broadcast, .user = &calls);
    OK(hlm_problem_create(&problem));
    OK(hlm_problem_share(problem, ranks));
    OK(hlm_solver_create(problem, &solver));
    CHECK(calls > 0);
    hlm_solver_destroy(solver);
    hlm_problem_destroy(problem);
}

/* [2 1; 1 3] [1; 2] = [4; 7] */
static const int32_t STARTS[] = {0, 2, 4}, COLUMNS[] = {0, 1, 0, 1};
static const double ENTRIES[] = {2, 1, 1, 3};

static void solve_a_system(const hlm_options *options) {
    double u[] = {4, 7}, v[2];
    GUARDED(hlm_matrix, a, .format = HLM_BSR, .rows = 2, .columns = 2, .entries = 4,
            .starts = STARTS, .column_indices = COLUMNS, .values = ENTRIES, .block_height = 1,
            .block_width = 1);
    GUARDED(hlm_vectors, b, .count = 1, .length = 2, .values = u);
    GUARDED(hlm_vectors, x, .count = 1, .length = 2, .values = v);
    GUARDED(hlm_linear_summary, summary, );
    hlm_linear *linear = NULL;
    hlm_bsr *bsr = NULL;
    OK(hlm_linear_create(&linear));
    OK(hlm_linear_analyse(linear, a, options));
    OK(hlm_linear_factor_and_solve(linear, a, b, x));
    FILL(summary, hlm_linear_get_summary(linear, summary));
    CHECK(near(v[0], 1) && near(v[1], 2));
    CHECK(same(summary->solver, "cholesky") && summary->failed_row == -1);
    OK(hlm_bsr_create(&bsr));
    OK(hlm_bsr_borrow(bsr, a, options));
    OK(hlm_bsr_multiply(bsr, HLM_UNTRANSPOSED, 2, x, 0, b));
    CHECK(near(u[0], 8) && near(u[1], 14));
    hlm_bsr_destroy(bsr);
    hlm_linear_destroy(linear);
}

static void receive_a_matrix(void) {
    hlm_problem *problem = two_poses();
    hlm_matrices *owner = NULL;
    GUARDED(hlm_matrix, a, );
    GUARDED(hlm_vectors, b, );
    OK(hlm_matrices_create(&owner));
    FILL(a, hlm_matrices_linearize(owner, problem, HLM_JACOBIAN, NULL, a, b));
    CHECK(a->rows == 6 && a->columns == 3 && b->length == 6 && b_guarded.guard == GUARD);
    hlm_matrices_destroy(owner);
    hlm_problem_destroy(problem);
}

static void find_a_camera(void) {
    const uint64_t ids[] = {HLM_POSE_ID(1), HLM_INTRINSICS_ID(1)};
    hlm_problem *problem = NULL;
    hlm_manifold manifolds[2];
    int32_t sizes[2];
    OK(hlm_problem_create(&problem));
    OK(hlm_problem_generate(problem, "bundle", NULL, NULL));
    OK(hlm_problem_get_spaces(problem, 2, ids, manifolds, sizes));
    CHECK(manifolds[0] == HLM_SE3 && manifolds[1] == HLM_VECTOR && sizes[1] == 3);
    hlm_problem_destroy(problem);
}

static void refactor(void) {
    const hlm_rf_int pivots[] = {0, 1};
    double t[] = {1, 0, 0, 1}, b[] = {4, 7};
    hlm_rf_handle handle = NULL;
    hlm_rf_rfinfo info = NULL;
    GUARDED(hlm_rf_summary, summary, );
    OK(hlm_rf_create_handle(&handle));
    OK(hlm_rf_create_rfinfo(&info, handle));
    OK(hlm_rf_dcsrrf_analysis(handle, 2, 1, 4, STARTS, COLUMNS, ENTRIES, 4, STARTS, COLUMNS, t,
                              pivots, pivots, b, 2, info));
    OK(hlm_rf_dcsrrf_refactlu(handle, 2, 4, STARTS, COLUMNS, ENTRIES, 4, STARTS, COLUMNS, t, pivots,
                              pivots, info));
    OK(hlm_rf_dcsrrf_solve(handle, 2, 1, 4, STARTS, COLUMNS, t, pivots, pivots, b, 2, info));
    FILL(summary, hlm_rf_get_summary(handle, info, summary));
    CHECK(near(b[0], 1) && near(b[1], 2) && summary->zero_pivot == -1);
    OK(hlm_rf_destroy_rfinfo(info));
    OK(hlm_rf_destroy_handle(handle));
}

int main(void) {
    hlm_options *options = NULL;
    GUARDED(hlm_option_info, option, );
    FILL(option, hlm_option_describe(0, option));
    OK(hlm_options_create(&options));
    OK(hlm_options_set(options, option->name, option->default_value));
    OK(hlm_options_set(options, "device", "cpu"));
    OK(hlm_options_set(options, "align", "none"));
    solve_a_graph(options);
    replay_a_graph();
    measure_against_the_truth(options);
    check_a_callback();
    share_with_no_one();
    solve_a_system(options);
    receive_a_matrix();
    find_a_camera();
    refactor();
    hlm_options_destroy(options);
    return 0;
}
