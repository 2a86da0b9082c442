/* The reprojection factor. What all observations of one image share is worked out once. */
#ifndef HLM_MATH_REPROJECTION_H
#define HLM_MATH_REPROJECTION_H

#include "math/cameras.h"

enum { HLM_CAMERA_MODEL_ROOM = 256 };

HLM_INLINE bool hlm_is_reprojection(hlm_factor_type type) {
    return type >= HLM_REPROJECTION(0) && type < HLM_RIG_REPROJECTION(HLM_CAMERA_MODEL_ROOM);
}

HLM_INLINE bool hlm_has_rig(hlm_factor_type type) {
    return type >= HLM_RIG_REPROJECTION(0);
}

HLM_INLINE hlm_camera_model hlm_model_of(hlm_factor_type type) {
    return type % HLM_CAMERA_MODEL_ROOM;
}

/* Where a camera is. Without a rig, the body is the camera. */
typedef struct {
    double into_camera[9], centre[3];
    double into_body[9], body[3];
} hlm_camera_frame;

/* `sensor` is the camera's pose on the body, or NULL. */
HLM_INLINE void hlm_place_camera(const double pose[7], const double *sensor,
                                 hlm_camera_frame *frame) {
    double orientation[4] = {pose[3], pose[4], pose[5], pose[6]}, lever[3] = {0, 0, 0};
    if (sensor) {
        hlm_quat_multiply(pose + 3, sensor + 3, orientation);
        hlm_quat_rotate(pose + 3, sensor, lever);
    }
    hlm_quat_inverse_matrix(orientation, frame->into_camera);
    hlm_quat_inverse_matrix(pose + 3, frame->into_body);
    for (int i = 0; i < 3; i++) frame->body[i] = pose[i], frame->centre[i] = pose[i] + lever[i];
}

HLM_INLINE void hlm_into_camera(const hlm_camera_frame *frame, const double point[3],
                                double local[3]) {
    double offset[3];
    for (int i = 0; i < 3; i++) offset[i] = point[i] - frame->centre[i];
    for (int i = 0; i < 3; i++) local[i] = hlm_dot3(frame->into_camera + 3 * i, offset);
}

/* A row of the Jacobian with respect to the point, from one with respect to its local position. */
HLM_INLINE void hlm_row_by_point(const hlm_camera_frame *frame, const double by_local[3],
                                 double by_point[3]) {
    const double *m = frame->into_camera;
    for (int i = 0; i < 3; i++)
        by_point[i] = by_local[0] * m[i] + by_local[1] * m[3 + i] + by_local[2] * m[6 + i];
}

/* Moving a camera is moving the point the other way, so the rows of the poses follow from the
 * point's. This is for a step in the world that turns about `pivot`. */
HLM_INLINE void hlm_row_by_pose(const double by_point[3], const double point[3],
                                const double pivot[3], double by_pose[6]) {
    double offset[3];
    for (int i = 0; i < 3; i++) offset[i] = point[i] - pivot[i], by_pose[i] = -by_point[i];
    hlm_cross(by_point, offset, by_pose + 3);
}

/* A sensor steps in the frame of its body. */
HLM_INLINE void hlm_row_by_sensor(const hlm_camera_frame *frame, const double by_point[3],
                                  const double point[3], double by_sensor[6]) {
    double in_world[6];
    hlm_row_by_pose(by_point, point, frame->centre, in_world);
    HLM_UNROLL
    for (int i = 0; i < 6; i++)
        by_sensor[i] = hlm_dot3(frame->into_body + 3 * (i % 3), in_world + i / 3 * 3);
}

#endif
