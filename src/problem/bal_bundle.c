#include "problem/bal_bundle.h"

#include "base/arena.h"
#include "problem/bundle_ids.h"

hlm_status hlm_bal_begin(hlm_bal_bundle *bundle, hlm_problem *problem, int32_t camera_count) {
    HLM_TRY(hlm_problem_add_factors(problem, HLM_BAL_TYPE, 0, NULL, NULL, NULL));
    *bundle = (hlm_bal_bundle){problem, problem->batches, camera_count, 0};
    while (bundle->batch->type != HLM_BAL_TYPE) bundle->batch++;
    return HLM_OK;
}

hlm_status hlm_bal_reserve(hlm_bal_bundle *bundle, int64_t variables, int64_t observations) {
    hlm_batch *batch = bundle->batch;
    if (!hlm_id_map_reserve(&bundle->problem->ids, variables) ||
        !hlm_reserve(&batch->variables, &batch->variables_capacity, 3 * observations,
                     sizeof(int32_t)) ||
        !hlm_reserve(&batch->measurements, &batch->measurements_capacity, 2 * observations + 1,
                     sizeof(double)) ||
        !hlm_reserve(&batch->information, &batch->information_capacity, 3 * observations,
                     sizeof(double)))
        return HLM_FAIL_MEMORY(&bundle->problem->error);
    bundle->room = observations;
    return HLM_OK;
}

hlm_status hlm_bal_add_camera(hlm_bal_bundle *bundle, const hlm_bal_camera *camera) {
    hlm_problem *problem = bundle->problem;
    const uint64_t number = (uint64_t)problem->variable_count / 2;
    const uint64_t pose = hlm_bundle_id(HLM_ID_POSE, number);
    const uint64_t intrinsics = hlm_bundle_id(HLM_ID_INTRINSICS, number);
    HLM_TRY(hlm_problem_add_variables(problem, HLM_SE3, 7, 1, &pose, camera->pose));
    return hlm_problem_add_variables(problem, HLM_VECTOR, 3, 1, &intrinsics, camera->intrinsics);
}

hlm_status hlm_bal_add_point(hlm_bal_bundle *bundle, int64_t number, const double point[3]) {
    const uint64_t id = hlm_bundle_id(HLM_ID_POINT, (uint64_t)number);
    return hlm_problem_add_variables(bundle->problem, HLM_VECTOR, 3, 1, &id, point);
}
