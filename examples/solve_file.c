/* Reads a pose graph, optimises it and writes it back: solve_file IN.g2o OUT.g2o */
#include <helmert/helmert.h>
#include <stdio.h>

int main(int argc, char **argv) {
    hlm_problem *problem = NULL;
    hlm_solver *solver = NULL;
    const char *fault = NULL;
    if (argc != 3)
        fault = "usage: solve_file IN.g2o OUT.g2o";
    else if (hlm_problem_create(&problem) || hlm_solver_create(problem, &solver))
        fault = "out of memory";
    else if (hlm_problem_read(problem, argv[1], NULL))
        fault = hlm_problem_message(problem);
    if (!fault && hlm_solver_solve(solver, NULL)) fault = hlm_solver_message(solver);
    if (!fault && hlm_problem_write(problem, argv[2], NULL)) fault = hlm_problem_message(problem);

    if (fault) (void)fprintf(stderr, "%s\n", fault);
    hlm_solver_destroy(solver);
    hlm_problem_destroy(problem);
    return fault ? 1 : 0;
}
