#include "harness.h"

#include <inttypes.h>
#include <stdio.h>

#include "problem/closures.h"

const char *const METHODS[METHOD_COUNT] = {"lm", "dogleg", "gn"};
const char *const ROUTES[ROUTE_COUNT] = {"dense-schur", "sparse-schur", "iterative-schur"};

session session_open(hlm_problem *problem) {
    session s = {.problem = problem, .stop_at = HLM_NONE};
    assert_int_equal(hlm_solver_create(problem, &s.solver), HLM_OK);
    return s;
}

void session_close(session *s) {
    hlm_solver_destroy(s->solver);
    hlm_problem_destroy(s->problem);
    hlm_arena_release(&s->arena);
}

double *session_numbers(session *s, int64_t count) {
    double *numbers = HLM_NEW_ZEROED(&s->arena, double, count);
    assert_non_null(numbers);
    return numbers;
}

double *copy_of_values(session *s) {
    double *values = session_numbers(s, s->problem->value_count);
    for (int32_t i = 0; i < s->problem->value_count; i++) values[i] = s->problem->values[i];
    return values;
}

hlm_options *tested_options(const char *const *settings) {
    hlm_options *options = OPTIONS("device", tested.device, "instructions", tested.instructions,
                                   "cuda-plugin", tested.plugin);
    for (; *settings; settings += 2)
        assert_int_equal(hlm_options_set(options, settings[0], settings[1]), HLM_OK);
    return options;
}

/* It only records, since a failed assertion would jump out of the library. */
static int32_t record_iteration(void *user, const hlm_iteration *iteration) {
    session *s = user;
    s->reports += iteration->iteration == s->reports;
    s->rises += !(iteration->cost <= s->last_cost);
    s->rejections += !iteration->accepted;
    s->last_cost = iteration->cost;
    s->least_cost = fmin(s->least_cost, iteration->cost);
    return iteration->iteration == s->stop_at;
}

void assert_values_are(const session *s, const double *values) {
    if (s->problem->value_count > 0)
        assert_memory_equal(s->problem->values, values, s->problem->value_count * sizeof(double));
}

static void check_promises(const session *s, hlm_status status, const double *start) {
    const hlm_summary *summary = &s->summary;
    assert_int_equal(status == HLM_OK, strcmp(summary->termination, "converged") == 0);
    assert_int_equal(status == HLM_OK, hlm_solver_message(s->solver)[0] == '\0');
    if (status != HLM_OK && status != HLM_NOT_CONVERGED) {
        assert_string_equal(summary->termination, "failed");
        assert_values_are(s, start);
        return;
    }
    assert_int_equal(strncmp(summary->device, tested.device, strlen(tested.device)), 0);
    if (strcmp(tested.device, "cpu") == 0)
        assert_string_equal(summary->device_name, tested.instructions);
    assert_int_equal(s->reports, summary->iterations + 1);
    if (hlm_has_doubtful_factors(s->problem)) { /* whose rounds descend on other costs */
        assert_near(summary->final_cost, s->least_cost, 1e-6 * s->least_cost);
        return;
    }
    assert_near(summary->final_cost, s->least_cost, 0);
    if (strcmp(summary->method, "gn") != 0) assert_int_equal(s->rises, 0);
}

hlm_status session_solve(session *s, const char *const *settings) {
    const double *start = copy_of_values(s);
    s->reports = s->rises = s->rejections = 0;
    s->last_cost = s->least_cost = HUGE_VAL;
    hlm_solver_on_iteration(s->solver, record_iteration, s);
    hlm_options *options = tested_options(settings);
    const hlm_status status = hlm_solver_solve(s->solver, options);
    hlm_options_destroy(options);
    s->summary.size = sizeof s->summary;
    assert_int_equal(hlm_solver_get_summary(s->solver, &s->summary), HLM_OK);
    check_promises(s, status, start);
    return status;
}

hlm_status session_solve_on_host(session *s, const char *const *settings) {
    const backend_under_test own = tested;
    tested.device = "cpu", tested.instructions = "scalar", tested.plugin = "";
    hlm_options *options = tested_options(settings);
    tested = own;
    const hlm_status status = hlm_solver_solve(s->solver, options);
    hlm_options_destroy(options);
    s->summary.size = sizeof s->summary;
    assert_int_equal(hlm_solver_get_summary(s->solver, &s->summary), HLM_OK);
    return status;
}

void session_renew_solver(session *s) {
    hlm_solver_destroy(s->solver);
    assert_int_equal(hlm_solver_create(s->problem, &s->solver), HLM_OK);
}

void assert_blames(const session *s, uint64_t id) {
    char words[40];
    snprintf(words, sizeof words, "variable %" PRIu64 ";", id);
    assert_contains(hlm_solver_message(s->solver), words);
}

void assert_same_answer(const session *a, const session *b) {
    assert_int_equal(a->problem->value_count, b->problem->value_count);
    assert_int_equal(a->summary.iterations, b->summary.iterations);
    assert_near(a->summary.initial_chi2, b->summary.initial_chi2, 0);
    assert_near(a->summary.final_chi2, b->summary.final_chi2, 0);
    assert_near(a->summary.final_cost, b->summary.final_cost, 0);
    assert_values_are(a, b->problem->values);
}

hlm_normal_system session_linearize(session *s) {
    assert_ends(s, "max-iterations", "max-iterations", "0", "init", "file");
    const hlm_pattern *pattern = &s->solver->engine.layout.pattern;
    const int32_t order = hlm_pattern_order(pattern);
    return (hlm_normal_system){.matrix = session_numbers(s, hlm_pattern_values(pattern)),
                               .rhs = session_numbers(s, order),
                               .scale = session_numbers(s, order),
                               .newton = session_numbers(s, order)};
}

int lift_memory_limit(void **unused) {
    (void)unused;
    return unsetenv("HELMERT_EMULATED_BYTES");
}
