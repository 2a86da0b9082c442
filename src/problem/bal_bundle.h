/* Builds, in an empty problem, a bundle of the shape that BAL and Bundler files have.
 *
 * Camera n is variables 2n and 2n + 1, and the points follow. So an observation needs no look-up,
 * and may come before its variables. The caller checks the indices and the numbers. */
#ifndef HLM_PROBLEM_BAL_BUNDLE_H
#define HLM_PROBLEM_BAL_BUNDLE_H

#include "problem/problem.h"

enum {
    HLM_BAL_TYPE = HLM_REPROJECTION(HLM_CAMERA_BAL),
    HLM_BAL_MAX_VALUES = INT32_MAX - 1, /* 10 a camera, 3 a point */
    HLM_BAL_MAX_OBSERVATIONS = INT32_MAX / 2
};

typedef struct {
    double pose[7], intrinsics[3];
} hlm_bal_camera;

typedef struct {
    hlm_problem *problem;
    hlm_batch *batch;
    int32_t camera_count; /* that there will be */
    int64_t room;         /* for observations */
} hlm_bal_bundle;

hlm_status hlm_bal_begin(hlm_bal_bundle *bundle, hlm_problem *problem, int32_t camera_count);

/* Makes room for so many of each in all. */
hlm_status hlm_bal_reserve(hlm_bal_bundle *bundle, int64_t variables, int64_t observations);

/* Cameras in order, and then points in order, of which a rank leaves out the others'. */
hlm_status hlm_bal_add_camera(hlm_bal_bundle *bundle, const hlm_bal_camera *camera);
hlm_status hlm_bal_add_point(hlm_bal_bundle *bundle, int64_t number, const double point[3]);

static inline hlm_status hlm_bal_observe(hlm_bal_bundle *bundle, int32_t camera, int32_t point,
                                         const double pixel[2]) {
    hlm_batch *batch = bundle->batch;
    const int64_t f = batch->count;
    if (f == bundle->room) HLM_TRY(hlm_bal_reserve(bundle, 0, f + f / 2 + 1024));
    int32_t *variables = batch->variables + 3 * f;
    variables[0] = 2 * camera, variables[1] = 2 * camera + 1;
    variables[2] = 2 * bundle->camera_count + point;
    batch->measurements[2 * f] = pixel[0], batch->measurements[2 * f + 1] = pixel[1];
    double *information = batch->information + 3 * f;
    information[0] = information[2] = 1, information[1] = 0;
    batch->count++;
    return HLM_OK;
}

#endif
