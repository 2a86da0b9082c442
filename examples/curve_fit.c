/* Fits y = a exp(-b x) + c to samples, one of which is far off. */
#include <helmert/helmert.h>
#include <math.h>
#include <stdio.h>

enum { SAMPLES = 50 };

static const char DECAY[] = "variable p: 3\n"
                            "data x, y\n"
                            "residual p[0] * exp(-p[1] * x) + p[2] - y";

int main(void) {
    const uint64_t ids[SAMPLES] = {0}; /* every sample bears on variable 0 */
    double parameters[3] = {1, 1, 0}, samples[SAMPLES][2];
    for (int i = 0; i < SAMPLES; i++) {
        samples[i][0] = 4.0 * i / (SAMPLES - 1);
        samples[i][1] = 2.5 * exp(-1.3 * samples[i][0]) + 0.5;
    }
    samples[20][1] += 3;

    hlm_problem *problem = NULL;
    hlm_solver *solver = NULL;
    hlm_factor_type decay = 0;
    const int failed = hlm_problem_create(&problem) || hlm_solver_create(problem, &solver) ||
                       hlm_problem_add_variables(problem, HLM_VECTOR, 3, 1, ids, parameters) ||
                       hlm_problem_define_formula(problem, DECAY, &decay) ||
                       hlm_problem_add_factors(problem, decay, SAMPLES, ids, samples[0], NULL) ||
                       hlm_problem_set_loss(problem, decay, 0, SAMPLES, "cauchy:0.01") ||
                       hlm_solver_solve(solver, NULL) ||
                       hlm_problem_get_values(problem, 1, ids, parameters);
    if (failed)
        (void)fprintf(stderr, "%s%s\n", hlm_problem_message(problem), hlm_solver_message(solver));
    else
        (void)printf("a = %.3f, b = %.3f, c = %.3f\n", parameters[0], parameters[1], parameters[2]);

    hlm_solver_destroy(solver);
    hlm_problem_destroy(problem);
    return failed;
}
