/* The diagnosis of a Gauss-Newton solve that has failed. */
#include "api/covariance.h"

enum { VARIABLES_NAMED = 3 };

/* Variables without factors are no part of the normal equations, so they go unmentioned. */
static void word_singularity(hlm_covariance_result *result, hlm_error *error) {
    const hlm_posterior *posterior = &result->posterior;
    hlm_error causes = {""};
    if (posterior->datum[0])
        hlm_error_set(&causes, ", nothing ties %s to the world", posterior->datum);
    int32_t count = 0;
    for (int64_t i = 0; i < result->summary.undetermined_count; i++) {
        const int32_t v =
            hlm_problem_find(result->solver->problem, result->summary.undetermined[i]);
        if (posterior->roles[v] == HLM_ROLE_NONE || count++ >= VARIABLES_NAMED) continue;
        char text[200];
        hlm_judge(posterior, v, HLM_WORLD_FRAME, &result->finding);
        hlm_word_finding(posterior, &result->finding, text, sizeof text);
        hlm_error_set(&causes, "%s, %s", causes.text, text);
    }
    if (count > VARIABLES_NAMED)
        hlm_error_set(&causes, "%s, and a diagnosis lists %d more", causes.text,
                      count - VARIABLES_NAMED);
    if (causes.text[0])
        hlm_error_set(error,
                      "the normal equations are singular:%s; add factors, fix variables, or use "
                      "method lm",
                      causes.text + 1);
}

void hlm_explain_singularity(hlm_solver *solver) {
    const hlm_engine *engine = &solver->engine;
    if (solver->options.method != HLM_METHOD_GN || engine->context.is_bundle) return;
    const hlm_error original = solver->error;
    hlm_covariance_result *result = NULL;
    const hlm_covariance_task task = {solver->problem, solver, solver->state, HLM_WORLD_FRAME};
    const bool diagnosed =
        engine->backend->store(engine->work, solver->state) == HLM_OK &&
        hlm_covariance_result_create(task, solver->options, &result, &solver->error) == HLM_OK;
    solver->error = original;
    if (diagnosed) word_singularity(result, &solver->error);
    hlm_covariance_result_destroy(result);
}
