/* Times the public linear solver on a Matrix Market system, from and to host memory.
 *
 * Usage: linear_time A [B] [OPTION=VALUE...]. B is ones unless given. Times are the least of many.
 */
#include <helmert/linear.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"

typedef struct {
    hlm_matrices *owner;
    hlm_options *options;
    hlm_linear *linear;
    hlm_matrix a;
    hlm_vectors b, x;
    double *numbers;
} bench;

typedef enum { ANALYSE, FACTOR, SOLVE, BOTH, CALL_COUNT } call;

static hlm_status make_call(const bench *run, call which) {
    switch (which) {
    case ANALYSE: return hlm_linear_analyse(run->linear, &run->a, run->options);
    case FACTOR: return hlm_linear_factor(run->linear, &run->a);
    case SOLVE: return hlm_linear_solve(run->linear, &run->b, &run->x);
    default: return hlm_linear_factor_and_solve(run->linear, &run->a, &run->b, &run->x);
    }
}

/* Returns what went wrong, or NULL, here and below. */
static const char *measure(const bench *run) {
    double least[CALL_COUNT];
    for (call which = ANALYSE; which < CALL_COUNT; which++) {
        const double until = hlm_now() + 0.2;
        least[which] = HUGE_VAL;
        for (int32_t i = 0; i < 3 || hlm_now() < until; i++) {
            double mark = hlm_now();
            if (make_call(run, which) != HLM_OK) return hlm_linear_message(run->linear);
            least[which] = fmin(least[which], hlm_lap(&mark));
        }
    }
    hlm_linear_summary s = {.size = sizeof s};
    if (hlm_linear_get_summary(run->linear, &s) != HLM_OK) return hlm_linear_message(run->linear);
    (void)printf("{\"ordering\": \"%s\", \"blocks\": %" PRId64 ", \"nonzeros\": %" PRId64
                 ", \"bytes\": %" PRId64 ", \"analyse_seconds\": %.4g, \"factor_seconds\": %.4g, "
                 "\"solve_seconds\": %.4g, \"seconds\": %.4g, \"refinements\": %d, "
                 "\"iterations\": %" PRId64 ", \"backward_error\": %.2g}\n",
                 s.ordering, s.blocks, s.factor_nonzeros, s.bytes, least[ANALYSE], least[FACTOR],
                 least[SOLVE], least[BOTH], s.refinements, s.iterations,
                 isnan(s.backward_error) ? -1 : s.backward_error);
    return NULL;
}

static const char *prepare(bench *run, char **arguments) {
    if (hlm_matrices_read(run->owner, *arguments++, &run->a))
        return hlm_matrices_message(run->owner);
    run->numbers = malloc((size_t)(run->a.rows + run->a.columns + 1) * sizeof(double));
    if (!run->numbers) return "out of memory";
    for (int64_t i = 0; i < run->a.rows; i++) run->numbers[i] = 1;
    run->b =
        (hlm_vectors){sizeof run->b, .count = 1, .length = run->a.rows, .values = run->numbers};
    run->x = (hlm_vectors){sizeof run->x, .count = 1, .length = run->a.columns,
                           .values = run->numbers + run->a.rows};
    for (; *arguments; arguments++) {
        char *equals = strchr(*arguments, '=');
        if (!equals && hlm_matrices_read_vectors(run->owner, *arguments, &run->b))
            return hlm_matrices_message(run->owner);
        if (!equals) continue;
        *equals = '\0';
        if (hlm_options_set(run->options, *arguments, equals + 1))
            return hlm_options_message(run->options);
    }
    return NULL;
}

int main(int argc, char **argv) {
    bench run = {.a.size = sizeof run.a};
    const char *fault = argc > 1 ? NULL : "usage: linear_time A [B] [OPTION=VALUE...]";
    if (hlm_matrices_create(&run.owner) || hlm_options_create(&run.options) ||
        hlm_linear_create(&run.linear))
        fault = "out of memory";
    if (!fault) fault = prepare(&run, argv + 1);
    if (!fault) fault = measure(&run);
    if (fault) (void)fprintf(stderr, "linear_time: %s\n", fault);
    hlm_linear_destroy(run.linear);
    hlm_options_destroy(run.options);
    hlm_matrices_destroy(run.owner);
    free(run.numbers);
    return fault ? 1 : 0;
}
