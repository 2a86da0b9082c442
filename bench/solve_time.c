/* Times Helmert through its public interface, on a freshly read problem and a new solver each time,
 * and prints one JSON object: every solve's seconds and stages, and the last one's summary.
 *
 * FILE may be generate:KIND, with the generator's options among the others. OUT may be none.
 * With the word `again` among them, one problem and solver serve all solves. */
#include <helmert/helmert.h>

#include <inttypes.h>
#include <math.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { LONGEST_TRACE = 1000 };

/* The estimate's chi2 after each iteration, and the time by then. */
typedef struct {
    int32_t count;
    double chi2[LONGEST_TRACE], seconds[LONGEST_TRACE];
} trace;

typedef struct {
    int64_t count;
    uint64_t *ids;
    double *values;
} snapshot;

static void fail(const char *message) {
    fprintf(stderr, "solve_time: %s\n", message);
    exit(EXIT_FAILURE);
}

static int32_t record(void *user, const hlm_iteration *iteration) {
    trace *history = user;
    if (iteration->iteration < LONGEST_TRACE) {
        history->chi2[iteration->iteration] = iteration->chi2;
        history->seconds[iteration->iteration] = iteration->seconds;
        history->count = iteration->iteration + 1;
    }
    return 0;
}

static void print_times(const hlm_solver *solver, const hlm_summary *summary) {
    printf("{\"seconds\": %.6g, \"device_start\": %.6g, \"plan_reused\": %s, \"stages\": {",
           summary->seconds, summary->device_start_seconds,
           summary->plan_reused ? "true" : "false");
    const char *name = NULL;
    double seconds = 0;
    for (int32_t i = 0; hlm_solver_get_stage(solver, i, &name, &seconds) == HLM_OK; i++)
        printf("%s\"%s\": %.6g", i ? ", " : "", name, seconds);
    printf("}}");
}

static void print_summary(const hlm_summary *summary, const trace *history) {
    printf("\"version\": \"%s\", \"termination\": \"%s\", \"iterations\": %d, "
           "\"device_name\": \"%s\", \"threads\": %d, \"ordering\": \"%s\", ",
           hlm_version(), summary->termination, summary->iterations, summary->device_name,
           summary->threads, summary->ordering);
    printf("\"solver\": \"%s\", \"precision\": \"%s\", \"final_chi2\": %.17g, "
           "\"device_bytes\": %" PRId64 ", \"linear_iterations\": %" PRId64 ", \"trace\": [",
           summary->solver, summary->precision, fmin(summary->final_chi2, 1e308),
           summary->device_bytes, summary->linear_iterations);
    for (int32_t i = 0; i < history->count; i++)
        printf("%s%.17g", i ? ", " : "", fmin(history->chi2[i], 1e308)); /* JSON has no infinity */
    printf("], \"trace_seconds\": [");
    for (int32_t i = 0; i < history->count; i++)
        printf("%s%.6g", i ? ", " : "", history->seconds[i]);
    printf("]");
}

static hlm_status load(hlm_problem *problem, const char *input, const hlm_options *options) {
    static const char prefix[] = "generate:";
    if (strncmp(input, prefix, strlen(prefix)) != 0)
        return hlm_problem_read(problem, input, options);
    return hlm_problem_generate(problem, input + strlen(prefix), options, NULL);
}

static void print_counts(hlm_problem *problem, const hlm_summary *summary) {
    hlm_problem_info info = {.size = sizeof info};
    if (hlm_problem_describe(problem, &info) != HLM_OK) fail(hlm_problem_message(problem));
    printf("\"variables\": %" PRId64 ", \"poses\": %" PRId64 ", \"factors\": %" PRId64
           ", \"unknowns\": %" PRId64 ", ",
           info.variables, info.poses, info.factors, summary->unknowns);
    printf("\"factorizations\": %" PRId64 ", \"factor_nonzeros\": %" PRId64
           ", \"factor_flops\": %.17g, ",
           summary->factorizations, summary->factor_nonzeros, summary->factor_flops);
}

static void *allocate(int64_t count, size_t size) {
    void *memory = calloc((size_t)count + 1, size);
    if (!memory) fail("out of memory");
    return memory;
}

static snapshot take_snapshot(hlm_problem *problem) {
    snapshot taken = {0};
    if (hlm_problem_count(problem, &taken.count, NULL) != HLM_OK) fail("no problem to count");
    taken.ids = allocate(taken.count, sizeof *taken.ids);
    hlm_manifold *manifolds = allocate(taken.count, sizeof *manifolds);
    int32_t *sizes = allocate(taken.count, sizeof *sizes);
    if (hlm_problem_get_ids(problem, taken.count, taken.ids) != HLM_OK ||
        hlm_problem_get_spaces(problem, taken.count, taken.ids, manifolds, sizes) != HLM_OK)
        fail(hlm_problem_message(problem));
    int64_t numbers = 0;
    for (int64_t i = 0; i < taken.count; i++) numbers += sizes[i];
    taken.values = allocate(numbers, sizeof *taken.values);
    if (hlm_problem_get_values(problem, taken.count, taken.ids, taken.values) != HLM_OK)
        fail(hlm_problem_message(problem));
    free(manifolds);
    free(sizes);
    return taken;
}

/* The last solve, the one with an `output`, also closes the JSON object. */
static void solve(hlm_problem *problem, hlm_solver *solver, const hlm_options *options,
                  const char *output) {
    static trace history;
    history.count = 0;
    hlm_solver_on_iteration(solver, record, &history);
    const hlm_status status = hlm_solver_solve(solver, options);
    hlm_summary summary = {.size = sizeof summary};
    if ((status != HLM_OK && status != HLM_NOT_CONVERGED) ||
        hlm_solver_get_summary(solver, &summary) != HLM_OK)
        fail(hlm_solver_message(solver));

    print_times(solver, &summary);
    printf("%s", output ? "], " : ", ");
    if (!output) return;
    if (strcmp(output, "none") != 0 && hlm_problem_write(problem, output, options) != HLM_OK)
        fail(hlm_problem_message(problem));
    print_counts(problem, &summary);
    print_summary(&summary, &history);
    printf("}\n");
}

/* One problem and one solver, for `solves` solves from the same values. */
static void load_and_solve(const char *input, const hlm_options *options, long solves,
                           const char *output) {
    hlm_problem *problem = NULL;
    hlm_solver *solver = NULL;
    if (hlm_problem_create(&problem) != HLM_OK) fail("out of memory");
    if (load(problem, input, options) != HLM_OK) fail(hlm_problem_message(problem));
    if (hlm_solver_create(problem, &solver) != HLM_OK) fail("out of memory");
    const snapshot start = solves > 1 ? take_snapshot(problem) : (snapshot){0};
    for (long left = solves; left > 1; left--) {
        solve(problem, solver, options, NULL);
        if (hlm_problem_set_values(problem, start.count, start.ids, start.values) != HLM_OK)
            fail(hlm_problem_message(problem));
    }
    solve(problem, solver, options, output);
    free(start.ids);
    free(start.values);
    hlm_solver_destroy(solver);
    hlm_problem_destroy(problem);
}

int main(int argc, char **argv) {
    const long repeats = argc >= 4 ? strtol(argv[3], NULL, 10) : 0;
    if (repeats < 1) fail("usage: solve_time FILE OUT REPEATS [again] [OPTION=VALUE...]");
    hlm_options *options = NULL;
    if (hlm_options_create(&options) != HLM_OK) fail("out of memory");
    bool again = false;
    for (int i = 4; i < argc; i++) {
        if (strcmp(argv[i], "again") == 0) {
            again = true;
            continue;
        }
        char *equals = strchr(argv[i], '=');
        if (!equals) fail("an option is written NAME=VALUE");
        *equals = '\0';
        if (hlm_options_set(options, argv[i], equals + 1) != HLM_OK)
            fail(hlm_options_message(options));
    }
    printf("{\"solves\": [");
    for (long left = again ? 1 : repeats; left > 0; left--)
        load_and_solve(argv[1], options, again ? repeats : 1, left == 1 ? argv[2] : NULL);
    hlm_options_destroy(options);
    return 0;
}
