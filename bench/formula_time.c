/* Times a pose graph or a BAL file with its built-in factors and with formulas in their place, in
 * turn, and prints one JSON object. The first pose of a graph is fixed, as users of formulas do. */
#include <stdio.h>

#include "io/extrinsics.h"
#include "problem/reprojections.h"
#include "support/formulas.h"

enum { BUILT_IN, FORMULA, NINE_NUMBERS, VARIANTS };
static const char *const NAMES[VARIANTS] = {"built-in", "formula", "nine numbers"};

/* The camera as BAL and Ceres have it. */
static const char CAMERA[] = "variable c: 9, point: 3; data pixel: 2\n"
                             "p = so3_exp(c[:3]) * point + c[3:6]\n"
                             "u = -p[:2] / p[2]; s = dot(u, u)\n"
                             "residual c[6] * (1 + s * (c[7] + s * c[8])) * u - pixel";

static void check(hlm_status status, const char *message) {
    if (status == HLM_OK) return;
    fprintf(stderr, "formula_time: %s\n", message);
    exit(EXIT_FAILURE);
}

static hlm_problem *with_nine_numbers(hlm_problem *bundle) {
    hlm_problem *problem = NULL;
    hlm_factor_type type = 0;
    check(hlm_problem_create(&problem), "out of memory");
    const char *message = hlm_problem_message(problem);
    check(hlm_problem_define_formula(problem, CAMERA, &type), message);
    const hlm_batch *batch = &bundle->batches[HLM_BUILT_IN_TYPES];
    for (int64_t f = 0; f < batch->count; f++) {
        const int32_t *ends = batch->variables + 3 * f;
        const hlm_variable *pose = &bundle->variables[ends[0]],
                           *point = &bundle->variables[ends[2]];
        if (hlm_problem_find(problem, pose->id) == HLM_NONE) {
            double camera[9];
            hlm_pose_to_vector(bundle->values + pose->offset, camera);
            memcpy(camera + 6, bundle->values + bundle->variables[ends[1]].offset,
                   3 * sizeof(double));
            check(hlm_problem_add_variables(problem, HLM_VECTOR, 9, 1, &pose->id, camera), message);
        }
        if (hlm_problem_find(problem, point->id) == HLM_NONE)
            check(hlm_problem_add_variables(problem, HLM_VECTOR, 3, 1, &point->id,
                                            bundle->values + point->offset),
                  message);
        check(hlm_problem_add_factors(problem, type, 1, (uint64_t[]){pose->id, point->id},
                                      batch->measurements + 2 * f, NULL),
              message);
    }
    hlm_problem_destroy(bundle);
    return problem;
}

static hlm_problem *load(const char *path, int32_t variant) {
    hlm_problem *problem = NULL;
    check(hlm_problem_create(&problem), "out of memory");
    const char *message = hlm_problem_message(problem);
    check(hlm_problem_read(problem, path, NULL), message);
    if (hlm_is_bundle(problem) && variant == NINE_NUMBERS) return with_nine_numbers(problem);
    if (!hlm_is_bundle(problem))
        check(hlm_problem_set_fixed(problem, 1, &problem->variables[0].id, 1), message);
    if (variant == FORMULA) check(rewrite_as_formulas(problem), message);
    if (variant != NINE_NUMBERS) return problem;
    hlm_problem_destroy(problem);
    return NULL;
}

static void solve(hlm_problem *problem, const hlm_options *options) {
    hlm_solver *solver = NULL;
    hlm_summary summary = {.size = sizeof summary};
    check(hlm_solver_create(problem, &solver), "out of memory");
    check(hlm_solver_solve(solver, options), hlm_solver_message(solver));
    check(hlm_solver_get_summary(solver, &summary), "there is no summary");
    printf(
        "\"seconds\": %.6g, \"compile\": %.6g, \"iterations\": %d, \"chi2\": %.17g, \"stages\": {",
        summary.seconds, summary.compile_seconds, summary.iterations, summary.final_chi2);
    const char *name = NULL;
    double seconds = 0;
    for (int32_t i = 0; hlm_solver_get_stage(solver, i, &name, &seconds) == HLM_OK; i++)
        printf("%s\"%s\": %.6g", i ? ", " : "", name, seconds);
    printf("}");
    hlm_solver_destroy(solver);
}

int main(int argc, char **argv) {
    const long repeats = argc >= 3 ? strtol(argv[2], NULL, 10) : 0;
    check(repeats < 1 || argc % 2 == 0, "usage: formula_time FILE REPEATS [OPTION VALUE...]");
    hlm_options *options = NULL;
    check(hlm_options_create(&options), "out of memory");
    for (int i = 3; i < argc; i += 2)
        check(hlm_options_set(options, argv[i], argv[i + 1]), hlm_options_message(options));
    printf("{\"solves\": [");
    for (long i = 0; i < repeats * VARIANTS; i++) {
        hlm_problem *problem = load(argv[1], (int32_t)(i % VARIANTS));
        if (!problem) continue;
        printf("%s{\"variant\": \"%s\", ", i ? ", " : "", NAMES[i % VARIANTS]);
        solve(problem, options);
        printf("}");
        hlm_problem_destroy(problem);
    }
    printf("]}\n");
    hlm_options_destroy(options);
    return 0;
}
