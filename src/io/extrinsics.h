/* BAL and Bundler give a camera as R and t with P = R X + t. A problem holds the inverse pose. */
#ifndef HLM_IO_EXTRINSICS_H
#define HLM_IO_EXTRINSICS_H

#include "base/common.h"

/* R is a rotation vector, and t follows it. */
void hlm_pose_from_vector(const double numbers[6], double pose[7]);
void hlm_pose_to_vector(const double pose[7], double numbers[6]);

/* R is a matrix by rows, and t follows it. False if R is too far from any rotation. */
bool hlm_pose_from_matrix(const double numbers[12], double pose[7]);
void hlm_pose_to_matrix(const double pose[7], double numbers[12]);

#endif
