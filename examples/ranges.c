/* A factor of your own beside built-in ones: a robot finds a beacon from its distances alone. */
#include <helmert/helmert.h>
#include <stdio.h>

#define QUARTER_TURN 1.5707963267948966

static const char DISTANCE[] = "variable pose: se2, beacon: 2\n"
                               "data measured\n"
                               "residual norm(beacon - position(pose)) - measured";

int main(void) {
    const uint64_t poses[] = {0, 1, 2}, beacon = 10;
    const uint64_t edges[2][2] = {{0, 1}, {1, 2}};
    const uint64_t sightings[3][2] = {{0, beacon}, {1, beacon}, {2, beacon}};
    const double origin[3] = {0}, moves[2][3] = {{3, 0, QUARTER_TURN}, {1, 0, 0}};
    const double distances[] = {5, 4, 3};
    double place[2] = {2, 2};

    hlm_problem *problem = NULL;
    hlm_solver *solver = NULL;
    hlm_factor_type distance = 0;
    const int failed =
        hlm_problem_create(&problem) || hlm_solver_create(problem, &solver) ||
        hlm_problem_add_variables(problem, HLM_SE2, 3, 1, poses, origin) ||
        hlm_problem_set_fixed(problem, 1, poses, 1) ||
        hlm_problem_add_variables(problem, HLM_SE2, 3, 2, poses + 1, NULL) ||
        hlm_problem_add_variables(problem, HLM_VECTOR, 2, 1, &beacon, place) ||
        hlm_problem_add_factors(problem, HLM_SE2_BETWEEN, 2, edges[0], moves[0], NULL) ||
        hlm_problem_define_formula(problem, DISTANCE, &distance) ||
        hlm_problem_add_factors(problem, distance, 3, sightings[0], distances, NULL) ||
        hlm_solver_solve(solver, NULL) || hlm_problem_get_values(problem, 1, &beacon, place);
    if (failed)
        (void)fprintf(stderr, "%s%s\n", hlm_problem_message(problem), hlm_solver_message(solver));
    else
        (void)printf("the beacon is at %.3f %.3f\n", place[0], place[1]);

    hlm_solver_destroy(solver);
    hlm_problem_destroy(problem);
    return failed;
}
