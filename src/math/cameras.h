/* Camera models: from a point in the camera's frame to a pixel, with derivatives. */
#ifndef HLM_MATH_CAMERAS_H
#define HLM_MATH_CAMERAS_H

#include "math/lie.h"

enum { HLM_MAX_INTRINSICS = 12 };

/* Intrinsics are the focal lengths, then the principal point, then the distortion. */
typedef struct {
    int32_t size; /* 0 if there is no such model */
    int32_t focal_lengths, principal_point;
} hlm_camera_shape;

HLM_INLINE hlm_camera_shape hlm_camera_shape_of(hlm_camera_model model) {
    const hlm_camera_shape none = {0, 0, 0}, bal = {3, 1, 0};
    return model == HLM_CAMERA_BAL ? bal : none;
}

typedef struct {
    double pixel[2];
    double by_point[2][3];
    double by_intrinsics[2][HLM_MAX_INTRINSICS]; /* only the model's own are written */
} hlm_projection;

/* Positive in front of the camera. */
HLM_INLINE double hlm_depth(hlm_camera_model model, const double point[3]) {
    return model == HLM_CAMERA_BAL ? -point[2] : point[2];
}

HLM_INLINE void hlm_project_bal(const double k[3], const double point[3], hlm_projection *result) {
    const double nearness = -1 / point[2], p[2] = {point[0] * nearness, point[1] * nearness};
    const double q = p[0] * p[0] + p[1] * p[1], stretch = 1 + q * (k[1] + k[2] * q);
    const double gain = k[0] * stretch, bend = 2 * k[0] * (k[1] + 2 * k[2] * q);
    HLM_UNROLL
    for (int r = 0; r < 2; r++) {
        result->pixel[r] = gain * p[r];
        result->by_point[r][0] = nearness * (bend * p[r] * p[0] + (r == 0 ? gain : 0));
        result->by_point[r][1] = nearness * (bend * p[r] * p[1] + (r == 1 ? gain : 0));
        result->by_point[r][2] = nearness * p[r] * (gain + bend * q);
        result->by_intrinsics[r][0] = stretch * p[r];
        result->by_intrinsics[r][1] = k[0] * q * p[r];
        result->by_intrinsics[r][2] = k[0] * q * q * p[r];
    }
}

/* A point behind the camera projects as its mirror image does, so that it keeps its residual. */
HLM_INLINE void hlm_project(hlm_camera_model model, const double *intrinsics, const double point[3],
                            hlm_projection *result) {
    (void)model;
    hlm_project_bal(intrinsics, point, result);
}

#endif
