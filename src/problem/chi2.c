#include "problem/chi2.h"

#include <inttypes.h>

#include "problem/bundle_ids.h"
#include "problem/callbacks.h"
#include "problem/reprojections.h"

double hlm_chi2_at(const hlm_batch *batch, int64_t factor, const double *values) {
    double e[HLM_MAX_RESIDUALS] = {0}, j[HLM_MAX_RESIDUALS * HLM_MAX_STEPS];
    hlm_evaluate(batch->type, values, hlm_measurement_of(batch, factor), e, j);
    const int32_t n = HLM_MIN(batch->residual_size, HLM_MAX_RESIDUALS);
    return hlm_chi2(n, batch->information + factor * HLM_TRIANGLE(n), e, j);
}

double hlm_factor_chi2(const hlm_problem *problem, const hlm_batch *batch, int64_t factor,
                       const double *state) {
    double x[HLM_MAX_VALUES] = {0}, *next = x;
    for (int32_t i = 0; i < batch->arity; i++) {
        const hlm_variable *variable =
            &problem->variables[batch->variables[factor * batch->arity + i]];
        memcpy(next, state + variable->offset, variable->value_size * sizeof(double));
        next += variable->value_size;
    }
    return hlm_chi2_at(batch, factor, x);
}

hlm_status hlm_blame_factor(const hlm_problem *problem, const hlm_batch *batch, int64_t factor,
                            hlm_error *error) {
    const int32_t *variables = batch->variables + factor * batch->arity;
    const uint64_t first = problem->variables[variables[0]].id;
    /* The ids and types of a bundle's file mean nothing to whoever wrote it. */
    if (hlm_is_reprojection(batch->type) && hlm_id_is(first, HLM_ID_POSE))
        return HLM_FAIL(error, HLM_NUMERICAL_FAILURE,
                        "chi2 is not finite where point %" PRIu64 " is seen from pose %" PRIu64
                        "; check their values, the camera's intrinsics and the observed pixel",
                        problem->variables[variables[batch->arity - 1]].id, hlm_id_number(first));
    return HLM_FAIL(error, HLM_NUMERICAL_FAILURE,
                    "chi2 is not finite at factor %" PRId64 " of type %d, on variable %" PRIu64
                    "; check its value, and the factor's measurement and information",
                    factor, batch->type, first);
}

hlm_status hlm_problem_chi2(const hlm_problem *problem, const double *state, double *chi2,
                            hlm_error *error) {
    hlm_culprit culprit = {0};
    *chi2 = 0;
    for (const hlm_batch *batch = problem->batches; batch < problem->batches + HLM_BUILT_IN_TYPES;
         batch++)
        for (int64_t f = 0; f < batch->count && !culprit.batch; f++) {
            *chi2 += hlm_factor_chi2(problem, batch, f, state);
            if (!isfinite(*chi2)) culprit = (hlm_culprit){batch, f};
        }
    hlm_arena scratch = {0};
    hlm_callbacks callbacks;
    hlm_score score = {.chi2 = *chi2};
    const hlm_status status =
        hlm_callbacks_create(problem, HLM_WITHOUT_DEVICES, &scratch, &callbacks)
            ? hlm_callbacks_add_score(&callbacks, state, &score, &culprit, error)
            : HLM_FAIL_MEMORY(error);
    hlm_arena_release(&scratch);
    *chi2 = hlm_problem_has_device_callbacks(problem) ? (double)NAN : score.chi2;
    if (status != HLM_OK || !culprit.batch) return status;
    return hlm_blame_factor(problem, culprit.batch, culprit.factor, error);
}
