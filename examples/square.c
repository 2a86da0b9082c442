/* Builds a pose graph from arrays: a robot drives round a unit square, and closes the loop. */
#include <helmert/helmert.h>
#include <stdio.h>

#define QUARTER_TURN 1.5707963267948966

int main(void) {
    const uint64_t ids[] = {0, 1, 2, 3};
    double poses[4][3] = {{0, 0, 0}, {1.1, 0.1, 1.5}, {1.2, 1.2, 3.0}, {-0.1, 1.3, -1.7}};
    const uint64_t edges[4][2] = {{0, 1}, {1, 2}, {2, 3}, {3, 0}};
    const double moves[4][3] = {
        {1, 0, QUARTER_TURN}, {1, 0, QUARTER_TURN}, {1, 0, QUARTER_TURN}, {1, 0, QUARTER_TURN}};

    hlm_problem *problem = NULL;
    hlm_solver *solver = NULL;
    hlm_summary summary = {.size = sizeof summary};
    const int failed =
        hlm_problem_create(&problem) ||
        hlm_problem_add_variables(problem, HLM_SE2, 3, 4, ids, poses[0]) ||
        hlm_problem_add_factors(problem, HLM_SE2_BETWEEN, 4, edges[0], moves[0], NULL) ||
        hlm_solver_create(problem, &solver) || hlm_solver_solve(solver, NULL) ||
        hlm_solver_get_summary(solver, &summary) ||
        hlm_problem_get_values(problem, 4, ids, poses[0]);
    if (failed)
        (void)fprintf(stderr, "%s%s\n", hlm_problem_message(problem), hlm_solver_message(solver));
    else
        (void)printf("%s; pose 2 is at %.3f %.3f\n", summary.termination, poses[2][0], poses[2][1]);

    hlm_solver_destroy(solver);
    hlm_problem_destroy(problem);
    return failed;
}
