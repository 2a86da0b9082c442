/* Times all marginals of a problem through the public interface, and prints one JSON object.
 *
 * Each round reads and solves the problem afresh, for the time of one factorization. The marginals
 * are then computed and fetched with the solver's plan, and again without it. The estimate goes to
 * OUT, and the marginals to CSV. */
#include <helmert/covariance.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"

static void require(hlm_status status, const char *message) {
    if (status == HLM_OK) return;
    fprintf(stderr, "covariance_time: %s\n", message);
    exit(EXIT_FAILURE);
}

static double factorization_seconds(hlm_solver *solver) {
    hlm_summary summary = {.size = sizeof summary};
    const char *name = NULL;
    double seconds = 0;
    hlm_solver_get_summary(solver, &summary);
    for (int32_t i = 0; hlm_solver_get_stage(solver, i, &name, &seconds) == HLM_OK; i++)
        if (strcmp(name, "factor") == 0) break;
    return seconds / (double)summary.factorizations;
}

static double time_marginals(hlm_problem *problem, const hlm_solver *solver,
                             const hlm_options *options, const char *csv) {
    int64_t count = 0, numbers = 0;
    hlm_problem_count(problem, &count, NULL);
    uint64_t *ids = malloc((size_t)(count + 1) * sizeof *ids);
    require(ids ? hlm_problem_get_ids(problem, count, ids) : HLM_OUT_OF_MEMORY, "out of memory");
    for (int64_t v = 0; v < count; v++) {
        int32_t manifold = 0, size = 0;
        hlm_problem_get_spaces(problem, 1, ids + v, &manifold, &size);
        numbers += (int64_t)size * size;
    }
    double *blocks = malloc((size_t)(numbers + 1) * sizeof *blocks);
    require(blocks ? HLM_OK : HLM_OUT_OF_MEMORY, "out of memory");

    double mark = hlm_now();
    hlm_covariance *covariance = NULL;
    hlm_status status = hlm_covariance_create(problem, &covariance);
    if (status == HLM_OK)
        status = hlm_covariance_compute(covariance, solver, HLM_WORLD_FRAME, options);
    if (status == HLM_OK)
        status = hlm_covariance_get(covariance, HLM_WHOLE_COVARIANCE, count, ids, NULL, blocks);
    const double seconds = hlm_lap(&mark);
    if (status == HLM_OK && csv) status = hlm_covariance_write(covariance, csv, 0, NULL, NULL);
    require(status, hlm_covariance_message(covariance));
    hlm_covariance_destroy(covariance);
    free(ids);
    free(blocks);
    return seconds;
}

/* `outputs` is NULL but in the last round. */
static void time_round(const char *input, const hlm_options *options, char **outputs) {
    hlm_problem *problem = NULL;
    hlm_solver *solver = NULL;
    require(hlm_problem_create(&problem), "out of memory");
    hlm_status status = hlm_problem_read(problem, input, options);
    require(status, hlm_problem_message(problem));
    require(hlm_solver_create(problem, &solver), "out of memory");
    status = hlm_solver_solve(solver, options);
    require(status, hlm_solver_message(solver));
    const double with_plan = time_marginals(problem, solver, options, outputs ? outputs[1] : NULL);
    printf("{\"seconds\": %.6g, \"without_plan\": %.6g, \"factorization\": %.6g}%s", with_plan,
           time_marginals(problem, NULL, options, NULL), factorization_seconds(solver),
           outputs ? "]}\n" : ", ");
    if (outputs) status = hlm_problem_write(problem, outputs[0], options);
    require(status, hlm_problem_message(problem));
    hlm_solver_destroy(solver);
    hlm_problem_destroy(problem);
}

int main(int argc, char **argv) {
    const long rounds = argc == 6 ? strtol(argv[4], NULL, 10) : 0;
    require(rounds > 0 ? HLM_OK : HLM_BAD_INPUT,
            "usage: covariance_time FILE OUT CSV ROUNDS THREADS");
    hlm_options *options = NULL;
    require(hlm_options_create(&options), "out of memory");
    hlm_status status = hlm_options_set(options, "device", "cpu");
    if (status == HLM_OK) status = hlm_options_set(options, "threads", argv[5]);
    require(status, hlm_options_message(options));
    printf("{\"solves\": [");
    for (long left = rounds; left > 0; left--)
        time_round(argv[1], options, left == 1 ? argv + 2 : NULL);
    hlm_options_destroy(options);
    return 0;
}
