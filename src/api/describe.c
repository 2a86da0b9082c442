/* What the library can say without solving. */
#include <stdlib.h>

#include "problem/chi2.h"
#include "problem/components.h"
#include "problem/reprojections.h"
#include "problem/start.h"

const char *hlm_version(void) {
    return HLM_VERSION;
}

hlm_status hlm_problem_count(const hlm_problem *problem, int64_t *variables, int64_t *factors) {
    if (!problem) return HLM_BAD_INPUT;
    if (variables) *variables = problem->variable_count;
    if (factors) *factors = hlm_problem_factor_count(problem);
    return HLM_OK;
}

static hlm_status describe_start(hlm_problem *problem, hlm_problem_info *info) {
    double *state = malloc(((size_t)problem->value_count + 1) * sizeof *state);
    if (!state) return HLM_FAIL_MEMORY(&problem->error);
    hlm_status status = hlm_start(problem, HLM_INIT_FILE, state, &problem->error);
    if (status == HLM_OK) status = hlm_problem_chi2(problem, state, &info->chi2, &problem->error);
    if (status == HLM_OK) info->observations_behind = hlm_count_behind(problem, state, NULL);
    for (int32_t b = 0; b < problem->batch_count; b++)
        if (hlm_is_reprojection(problem->batches[b].type))
            info->observations += problem->batches[b].count;
    free(state);
    return status;
}

hlm_status hlm_problem_describe(hlm_problem *problem, hlm_problem_info *info) {
    if (!problem) return HLM_BAD_INPUT;
    hlm_problem_info ours = {.variables = problem->variable_count,
                             .factors = hlm_problem_factor_count(problem)};
    for (int32_t v = 0; v < problem->variable_count; v++) {
        ours.poses += hlm_variable_is_pose(&problem->variables[v]);
        ours.fixed_variables += problem->variables[v].fixed;
    }
    HLM_TRY(
        hlm_count_components(problem, &ours.components, &ours.unused_variables, &problem->error));
    HLM_TRY(describe_start(problem, &ours));
    if (hlm_export_struct(info, &ours, sizeof ours) == HLM_OK) return HLM_OK;
    return HLM_FAIL(&problem->error, HLM_BAD_INPUT, "`info` has no size; set it to sizeof *info");
}
