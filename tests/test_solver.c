/* A solver as a guest in its process: short of memory, and across fork. */
#include <sys/wait.h>
#include <unistd.h>

#include "base/options.h"
#include "support/allocator.h"
#include "support/bundles.h"
#include "support/patterns.h"

enum { SECONDS_UNTIL_HUNG = 300 };

typedef struct {
    hlm_problem *problem;
    hlm_solver *solver;
    const hlm_options *options;
    hlm_status status;
} job;

static job open_job(hlm_problem *problem, const hlm_options *options) {
    job j = {.problem = problem, .options = options};
    assert_int_equal(hlm_solver_create(problem, &j.solver), HLM_OK);
    return j;
}

static void run_job(job *j) {
    j->status = hlm_solver_solve(j->solver, j->options);
}

static void close_job(job *j) {
    hlm_solver_destroy(j->solver);
    hlm_problem_destroy(j->problem);
}

static bool have_same_values(const hlm_problem *a, const hlm_problem *b) {
    return memcmp(a->values, b->values, a->value_count * sizeof(double)) == 0;
}

static hlm_problem *sphere(void) {
    return generated_problem("sphere", "1200");
}

/* Callback factors, and so much fill that both orderings are tried. */
static hlm_problem *tangle(void) {
    uint64_t seed = 1;
    return pattern_problem(&seed, (pattern_recipe){SCATTERED, 150, 12, 12});
}

static hlm_problem *bundle(void) {
    return bundle_problem(1, (bundle_recipe){.images = 40,
                                             .points = 600,
                                             .lenses = 3,
                                             .extras = CAMERA_EDGES | CALLBACKS | WEIGHTS});
}

/* Returns whether the solve got as far as that allocation. */
static bool fails_at(int64_t allocation, hlm_problem *(*make)(void), const job *expected) {
    const int64_t live_before = live;
    hlm_problem *start = make();
    job j = open_job(make(), expected->options);
    until_failure = allocation;
    run_job(&j);
    const bool reached = until_failure < 0;
    until_failure = -1;
    if (j.status == HLM_OUT_OF_MEMORY) {
        assert_true(reached && have_same_values(j.problem, start));
        assert_contains(hlm_solver_message(j.solver), "memory");
        run_job(&j);
    } else if (reached) { /* only the pool can be done without */
        hlm_summary summary = {.size = sizeof summary};
        assert_int_equal(hlm_solver_get_summary(j.solver, &summary), HLM_OK);
        assert_true(expected->options->threads > summary.threads);
    }
    assert_int_equal(j.status, expected->status);
    assert_true(have_same_values(j.problem, expected->problem));
    close_job(&j);
    hlm_problem_destroy(start);
    assert_int_equal(live, live_before);
    return reached;
}

/* Takes over the options. */
static void fail_each_allocation(hlm_problem *(*make)(void), hlm_options *options) {
    job expected = open_job(make(), options);
    run_job(&expected);
    assert_in_range(expected.status, HLM_OK, HLM_NOT_CONVERGED);
    int64_t allocation = 0;
    while (fails_at(allocation, make, &expected)) allocation++;
    assert_true(allocation > 5);
    close_job(&expected);
    hlm_options_destroy(options);
}

static void each_allocation_may_fail(void **unused) {
    (void)unused;
    skip_unless_allocations_can_fail();
    hlm_problem *(*const makers[])(void) = {sphere, tangle};
    for (int32_t trial = 0; trial < 2 * HLM_COUNT_OF(makers); trial++) {
        hlm_options *options = OPTIONS("device", "cpu", "threads", trial % 2 ? "2" : "1", "init",
                                       trial % 2 ? "file" : "tree", "max-iterations", "1");
        fail_each_allocation(makers[trial / 2], options);
    }
    static const char *const solvers[] = {"auto", "dense-schur", "sparse-schur", "iterative-schur"};
    for (int32_t i = 0; i < HLM_COUNT_OF(solvers); i++)
        fail_each_allocation(bundle, OPTIONS("device", "cpu", "threads", i % 2 ? "2" : "1",
                                             "solver", solvers[i], "max-iterations", "1"));
}

/* The child goes on with a solver whose plan has already run on the parent's threads. */
static void a_solver_works_after_fork(void **unused) {
    (void)unused;
    hlm_options *options = OPTIONS("device", "cpu", "threads", "3", "init", "tree");
    job inherited = open_job(generated_problem("manhattan", "1000"), options);
    job expected = open_job(generated_problem("manhattan", "1000"), options);
    run_job(&inherited);
    for (int i = 0; i < 2; i++) run_job(&expected);
    const pid_t child = fork();
    if (child == 0) {
        alarm(SECONDS_UNTIL_HUNG);
        run_job(&inherited);
        _exit(inherited.status != HLM_OK || !have_same_values(inherited.problem, expected.problem));
    }
    int ending = -1;
    assert_true(child > 0 && waitpid(child, &ending, 0) == child);
    assert_int_equal(ending, 0);
    close_job(&inherited);
    close_job(&expected);
    hlm_options_destroy(options);
}

/* Only a problem of this size gives its threads to the analysis. */
static void a_threaded_analysis_gives_the_same_bits(void **unused) {
    (void)unused;
    job jobs[2];
    for (int i = 0; i < 2; i++) {
        hlm_options *options =
            OPTIONS("device", "cpu", "threads", i ? "3" : "1", "max-iterations", "4");
        jobs[i] = open_job(generated_problem("manhattan", "32000"), options);
        run_job(&jobs[i]);
        hlm_summary summary = {.size = sizeof summary};
        assert_int_equal(hlm_solver_get_summary(jobs[i].solver, &summary), HLM_OK);
        assert_true(summary.final_chi2 < summary.initial_chi2);
        hlm_options_destroy(options);
    }
    assert_true(have_same_values(jobs[0].problem, jobs[1].problem));
    for (int i = 0; i < 2; i++) close_job(&jobs[i]);
}

static int32_t meddle(void *user, const hlm_iteration *iteration) {
    (void)iteration;
    job *j = user;
    const uint64_t id = 3;
    const double value[3] = {0};
    const bool refused = hlm_solver_solve(j->solver, j->options) == HLM_BAD_INPUT &&
                         hlm_problem_set_fixed(j->problem, 1, &id, 1) == HLM_BAD_INPUT &&
                         hlm_problem_set_values(j->problem, 1, &id, value) == HLM_BAD_INPUT;
    return !refused;
}

static void callbacks_cannot_change_a_problem_under_its_solver(void **unused) {
    (void)unused;
    job j = open_job(generated_problem("manhattan", "100"), NULL);
    hlm_solver_on_iteration(j.solver, meddle, &j);
    run_job(&j);
    assert_int_equal(j.status, HLM_OK);
    close_job(&j);
}

static void a_summary_that_cannot_be_given_says_why(void **unused) {
    (void)unused;
    job j = open_job(generated_problem("manhattan", "100"), NULL);
    hlm_summary summary = {.size = sizeof summary};
    assert_int_equal(hlm_solver_get_summary(j.solver, &summary), HLM_BAD_INPUT);
    assert_contains(hlm_solver_message(j.solver), "solve first");
    run_job(&j);
    assert_int_equal(hlm_solver_get_summary(j.solver, &(hlm_summary){0}), HLM_BAD_INPUT);
    assert_contains(hlm_solver_message(j.solver), "no size");
    close_job(&j);
}

int main(void) {
    alarm(SECONDS_UNTIL_HUNG);
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_allocation_may_fail),
        cmocka_unit_test(a_solver_works_after_fork),
        cmocka_unit_test(a_threaded_analysis_gives_the_same_bits),
        cmocka_unit_test(callbacks_cannot_change_a_problem_under_its_solver),
        cmocka_unit_test(a_summary_that_cannot_be_given_says_why),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
