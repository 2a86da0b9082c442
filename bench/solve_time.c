/* Times Helmert through its public interface, on a freshly read problem and a new solver each time,
 * and prints one JSON object: every solve's seconds and stages, and the last one's summary.
 *
 * FILE may be generate:KIND, with the generator's options among the others. OUT may be none. */
#include <helmert/helmert.h>

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { LONGEST_TRACE = 1000 };

/* The estimate's chi2 after each iteration, and the time by then. */
typedef struct {
    int32_t count;
    double chi2[LONGEST_TRACE], seconds[LONGEST_TRACE];
} trace;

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
    printf("{\"seconds\": %.6g, \"device_start\": %.6g, \"stages\": {", summary->seconds,
           summary->device_start_seconds);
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

/* The last solve, the one with an `output`, also closes the JSON object. */
static void solve_once(const char *input, const hlm_options *options, const char *output) {
    hlm_problem *problem = NULL;
    hlm_solver *solver = NULL;
    trace history = {0};
    if (hlm_problem_create(&problem) != HLM_OK) fail("out of memory");
    if (load(problem, input, options) != HLM_OK) fail(hlm_problem_message(problem));
    if (hlm_solver_create(problem, &solver) != HLM_OK) fail("out of memory");
    hlm_solver_on_iteration(solver, record, &history);
    const hlm_status status = hlm_solver_solve(solver, options);
    hlm_summary summary = {.size = sizeof summary};
    if ((status != HLM_OK && status != HLM_NOT_CONVERGED) ||
        hlm_solver_get_summary(solver, &summary) != HLM_OK)
        fail(hlm_solver_message(solver));

    print_times(solver, &summary);
    printf("%s", output ? "], " : ", ");
    if (output) {
        if (strcmp(output, "none") != 0 && hlm_problem_write(problem, output, options) != HLM_OK)
            fail(hlm_problem_message(problem));
        print_summary(&summary, &history);
        printf("}\n");
    }
    hlm_solver_destroy(solver);
    hlm_problem_destroy(problem);
}

int main(int argc, char **argv) {
    const long repeats = argc >= 4 ? strtol(argv[3], NULL, 10) : 0;
    if (repeats < 1) fail("usage: solve_time FILE OUT REPEATS [OPTION=VALUE...]");
    hlm_options *options = NULL;
    if (hlm_options_create(&options) != HLM_OK) fail("out of memory");
    for (int i = 4; i < argc; i++) {
        char *equals = strchr(argv[i], '=');
        if (!equals) fail("an option is written NAME=VALUE");
        *equals = '\0';
        if (hlm_options_set(options, argv[i], equals + 1) != HLM_OK)
            fail(hlm_options_message(options));
    }
    printf("{\"solves\": [");
    for (long left = repeats; left > 0; left--)
        solve_once(argv[1], options, left == 1 ? argv[2] : NULL);
    hlm_options_destroy(options);
    return 0;
}
