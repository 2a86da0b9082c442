/* A small bundle: three cameras in a row see twenty points. The last is not where we think. */
#include <helmert/helmert.h>
#include <math.h>
#include <stdio.h>

enum { CAMERAS = 3, POINTS = 20, FOCAL = 500, LENS = 10, FIRST_POINT = 100 };

/* Adds a point at a rough place, and the pixels at which the true cameras see it. */
static hlm_status add_point(hlm_problem *problem, int number) {
    const uint64_t id = FIRST_POINT + number;
    const double point[3] = {0.5 + sin(number), cos(2 * number), 5 + sin(3 * number)};
    const double guess[3] = {point[0] + 0.1, point[1] - 0.1, point[2] + 0.2};
    hlm_status status = hlm_problem_add_variables(problem, HLM_VECTOR, 3, 1, &id, guess);
    for (int camera = 0; camera < CAMERAS && status == HLM_OK; camera++) {
        const uint64_t ids[] = {camera, LENS, id};
        const double pixel[] = {FOCAL * (point[0] - 0.5 * camera) / point[2],
                                FOCAL * point[1] / point[2]};
        status = hlm_problem_add_factors(problem, HLM_REPROJECTION(HLM_CAMERA_SIMPLE_PINHOLE), 1,
                                         ids, pixel, NULL);
    }
    return status;
}

int main(void) {
    const uint64_t cameras[] = {0, 1, 2}, lens = LENS;
    const uint64_t known[] = {0, 1, LENS}; /* two cameras set the frame and the scale */
    const double intrinsics[] = {FOCAL, 0, 0};
    double poses[CAMERAS][7] = {
        {0, 0, 0, 0, 0, 0, 1}, {0.5, 0, 0, 0, 0, 0, 1}, {1.2, 0.1, 0, 0, 0.02, 0, 1}};

    hlm_problem *problem = NULL;
    hlm_solver *solver = NULL;
    hlm_summary summary = {.size = sizeof summary};
    int failed = hlm_problem_create(&problem) || hlm_solver_create(problem, &solver) ||
                 hlm_problem_add_variables(problem, HLM_SE3, 7, CAMERAS, cameras, poses[0]) ||
                 hlm_problem_add_variables(problem, HLM_VECTOR, 3, 1, &lens, intrinsics) ||
                 hlm_problem_set_fixed(problem, 3, known, 1);
    for (int number = 0; number < POINTS && !failed; number++) failed = add_point(problem, number);
    failed = failed || hlm_solver_solve(solver, NULL) || hlm_solver_get_summary(solver, &summary) ||
             hlm_problem_get_values(problem, CAMERAS, cameras, poses[0]);
    if (failed)
        (void)fprintf(stderr, "%s%s\n", hlm_problem_message(problem), hlm_solver_message(solver));
    else
        (void)printf("%s; camera 2 is at x = %.3f\n", summary.termination, poses[2][0]);

    hlm_solver_destroy(solver);
    hlm_problem_destroy(problem);
    return failed;
}
