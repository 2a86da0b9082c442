/* Files give a camera as R and t with P = R X + t. A problem holds the inverse pose. */
#ifndef HLM_IO_EXTRINSICS_H
#define HLM_IO_EXTRINSICS_H

#include <float.h>

#include "math/reprojection.h"

/* R is a rotation vector, and t follows it. */
void hlm_pose_from_vector(const double numbers[6], double pose[7]);
void hlm_pose_to_vector(const double pose[7], double numbers[6]);

/* R is a matrix by rows, and t follows it. False if R is too far from any rotation. */
bool hlm_pose_from_matrix(const double numbers[12], double pose[7]);
void hlm_pose_to_matrix(const double pose[7], double numbers[12]);

/* R is a quaternion with w first, as COLMAP has it, and t follows it. */
void hlm_pose_from_quaternion(const double numbers[7], double pose[7]);
void hlm_pose_to_quaternion(const double pose[7], double numbers[7]);

/* Turns a body's pose into that of a sensor on it. */
void hlm_mount_sensor(const double sensor[7], double pose[7]);

/* Half a turn about x, which takes BAL's axes to those of the other camera models, and back. */
void hlm_flip_y_and_z(double pose[7]);

/* Zero to within rounding, since the file's pose was inverted on the way. */
static inline bool hlm_has_zero_depth(const hlm_camera_frame *frame, const double point[3]) {
    double local[3], size = 0;
    hlm_into_camera(frame, point, local);
    for (int i = 0; i < 3; i++) size += fabs(point[i]) + fabs(frame->centre[i]);
    return fabs(local[2]) <= 4 * DBL_EPSILON * size;
}

#endif
