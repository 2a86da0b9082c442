#include "estimates.h"

#include <math.h>
#include <stdlib.h>

#include "console.h"

/* A solve without iterations gives a value to each variable that has none. */
static hlm_status complete_start(hlm_problem *problem) {
    hlm_options *options = NULL;
    hlm_solver *solver = NULL;
    hlm_status status = HLM_OUT_OF_MEMORY;
    if (hlm_options_create(&options) == HLM_OK && hlm_solver_create(problem, &solver) == HLM_OK) {
        hlm_options_set(options, "device", "cpu");
        hlm_options_set(options, "init", "file");
        hlm_options_set(options, "max-iterations", "0");
        status = hlm_solver_solve(solver, options);
    }
    if (status > HLM_NOT_CONVERGED)
        status = solver ? fail(status, "%s", hlm_solver_message(solver)) : fail_for_memory();
    hlm_solver_destroy(solver);
    hlm_options_destroy(options);
    return status == HLM_NOT_CONVERGED ? HLM_OK : status;
}

hlm_status list_variables(hlm_problem *problem, variable_list *list) {
    *list = (variable_list){.problem = problem};
    hlm_problem_count(problem, &list->count, NULL);
    list->ids = calloc((size_t)list->count + 1, sizeof *list->ids);
    list->manifolds = calloc((size_t)list->count + 1, sizeof *list->manifolds);
    list->sizes = calloc((size_t)list->count + 1, sizeof *list->sizes);
    if (!list->ids || !list->manifolds || !list->sizes) return fail_for_memory();
    hlm_problem_get_ids(problem, list->count, list->ids);
    hlm_problem_get_spaces(problem, list->count, list->ids, list->manifolds, list->sizes);
    for (int64_t i = 0; i < list->count; i++) list->value_count += list->sizes[i];
    list->start = calloc((size_t)list->value_count + 1, sizeof *list->start);
    if (!list->start) return fail_for_memory();
    TRY(complete_start(problem));
    return reported(problem, hlm_problem_get_values(problem, list->count, list->ids, list->start));
}

void release_variables(variable_list *list) {
    free(list->ids);
    free(list->manifolds);
    free(list->sizes);
    free(list->start);
}

/* |a - scale b|^2 */
static double squared_gap(const double *a, const double *b, int32_t count, double scale) {
    double sum = 0;
    for (int32_t i = 0; i < count; i++) sum += (a[i] - scale * b[i]) * (a[i] - scale * b[i]);
    return sum;
}

/* From chords, which unlike a cosine keep small angles. q and -q are one rotation. */
static double angle_between(const double *p, const double *q) {
    const double scale = sqrt(squared_gap(p, p, 4, 0) / squared_gap(q, q, 4, 0));
    const double chord = sqrt(squared_gap(p, q, 4, scale)),
                 other = sqrt(squared_gap(p, q, 4, -scale));
    return 4 * atan2(fmin(chord, other), fmax(chord, other));
}

static double variable_distance(hlm_manifold manifold, int32_t size, const double *a,
                                const double *b) {
    switch (manifold) {
    case HLM_SE2: return hypot(sqrt(squared_gap(a, b, 2, 1)), remainder(a[2] - b[2], 2 * M_PI));
    case HLM_SE3: return hypot(sqrt(squared_gap(a, b, 3, 1)), angle_between(a + 3, b + 3));
    case HLM_SIM3:
        return hypot(hypot(sqrt(squared_gap(a, b, 3, 1)), angle_between(a + 3, b + 3)),
                     log(a[7] / b[7]));
    case HLM_SO2: return fabs(remainder(a[0] - b[0], 2 * M_PI));
    case HLM_SO3: return angle_between(a, b);
    default: return sqrt(squared_gap(a, b, size, 1));
    }
}

double estimate_distance(const variable_list *list, const double *a, const double *b) {
    double largest = 0;
    for (int64_t i = 0, at = 0; i < list->count; at += list->sizes[i++]) {
        const double distance =
            variable_distance(list->manifolds[i], list->sizes[i], a + at, b + at);
        if (isnan(distance) || distance > largest) largest = distance;
    }
    return largest;
}
