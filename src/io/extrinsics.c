#include "io/extrinsics.h"

#include <string.h>

#include "math/lie.h"

/* Allows for matrices that were printed with four decimals. */
static const double ROTATION_TOLERANCE = 1e-3;

static void set_centre(const double translation[3], double pose[7]) {
    hlm_quat_rotate(pose + 3, translation, pose);
    for (int i = 0; i < 3; i++) pose[i] = 0 - pose[i];
}

/* Gives the unit quaternion too. */
static void get_translation(const double pose[7], double q[4], double translation[3]) {
    memcpy(q, pose + 3, 4 * sizeof *q);
    hlm_quat_normalise(q);
    hlm_quat_unrotate(q, pose, translation);
    for (int i = 0; i < 3; i++) translation[i] = 0 - translation[i];
}

void hlm_pose_from_vector(const double numbers[6], double pose[7]) {
    const double angle = sqrt(hlm_dot3(numbers, numbers));
    const double scale = angle > 0 ? sin(angle / 2) / angle : 0.5;
    for (int i = 0; i < 3; i++) pose[3 + i] = 0 - scale * numbers[i];
    pose[6] = cos(angle / 2);
    set_centre(numbers + 3, pose);
}

void hlm_pose_to_vector(const double pose[7], double numbers[6]) {
    double q[4];
    get_translation(pose, q, numbers + 3);
    const double sine = sqrt(hlm_dot3(q, q));
    const double scale = sine > 0 ? 2 * atan2(sine, fabs(q[3])) / sine : 2;
    for (int i = 0; i < 3; i++) numbers[i] = 0 - copysign(scale, q[3]) * q[i];
}

bool hlm_pose_from_matrix(const double numbers[12], double pose[7]) {
    const double *m = numbers;
    hlm_quat_from_inverse_matrix(m, pose + 3);
    set_centre(numbers + 9, pose);
    double again[9];
    hlm_quat_inverse_matrix(pose + 3, again);
    bool close = true;
    for (int i = 0; i < 9; i++) close &= fabs(again[i] - m[i]) <= ROTATION_TOLERANCE;
    return close;
}

void hlm_pose_to_matrix(const double pose[7], double numbers[12]) {
    double q[4];
    get_translation(pose, q, numbers + 9);
    hlm_quat_inverse_matrix(q, numbers);
}

void hlm_pose_from_quaternion(const double numbers[7], double pose[7]) {
    for (int i = 0; i < 3; i++) pose[3 + i] = -numbers[1 + i];
    pose[6] = numbers[0];
    hlm_quat_normalise(pose + 3);
    set_centre(numbers + 4, pose);
}

void hlm_pose_to_quaternion(const double pose[7], double numbers[7]) {
    double q[4];
    get_translation(pose, q, numbers + 4);
    numbers[0] = q[3];
    for (int i = 0; i < 3; i++) numbers[1 + i] = 0 - q[i];
}

void hlm_mount_sensor(const double sensor[7], double pose[7]) {
    double turn[4] = {pose[3], pose[4], pose[5], pose[6]}, lever[3];
    hlm_quat_normalise(turn);
    hlm_quat_rotate(turn, sensor, lever);
    hlm_quat_multiply(turn, sensor + 3, pose + 3);
    for (int i = 0; i < 3; i++) pose[i] += lever[i];
}

void hlm_flip_y_and_z(double pose[7]) {
    const double before[4] = {pose[3], pose[4], pose[5], pose[6]}, half_turn[4] = {1, 0, 0, 0};
    hlm_quat_multiply(before, half_turn, pose + 3);
}
