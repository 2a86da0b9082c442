#include "generate/scenes.h"

static const double DEGREE = HLM_PI / 180;

/* A camera at `pose` looks along the compass `heading`, raised by `pitch` and rolled. */
static void aim(double heading, double pitch, double roll, double pose[7]) {
    double spin[4] = {0}, tilt[4] = {0}, twist[4] = {0}, level[4];
    hlm_sincos((heading - HLM_PI / 2) / 2, &spin[2], &spin[3]);
    hlm_sincos((pitch + HLM_PI / 2) / 2, &tilt[0], &tilt[3]);
    hlm_sincos(roll / 2, &twist[2], &twist[3]);
    hlm_quat_multiply(spin, tilt, level);
    hlm_quat_multiply(level, twist, pose + 3);
}

static void choose_lens(hlm_random *random, double focal_length, double intrinsics[3]) {
    intrinsics[0] = focal_length;
    intrinsics[1] = hlm_random_between(random, -0.1, 0.02);
    intrinsics[2] = hlm_random_between(random, 0, 0.02);
}

/* ---- Photos: visitors on an arc in front of a monument, with a town behind it ---- */

static const double ARC = 150 * DEGREE, BACKGROUND_SHARE = 0.2, NEAREST_BACKGROUND = 20,
                    HORIZON = 3000;
enum {
    WHOLE_ARC_TRACK = 24, /* shorter tracks span that part of the arc */
    LONGEST_BACKGROUND_TRACK = 6
};

static int32_t longest_photo_track(int32_t camera_count) {
    return HLM_MAX(256, camera_count / 8);
}

static double bearing_of(const hlm_scene *scene, double place) {
    return ARC * (place / scene->camera_count - 0.5);
}

static void place_photo(hlm_scene *scene, int32_t index) {
    hlm_random *random = &scene->random;
    double *pose = scene->cameras[index].pose, north = 0, east = 0;
    const double bearing = bearing_of(scene, index + hlm_random_uniform(random));
    const double distance = hlm_random_between(random, 20, 50);
    hlm_sincos(bearing, &north, &east);
    pose[0] = distance * east, pose[1] = distance * north;
    pose[2] = hlm_random_between(random, 1, 4);
    const double heading = bearing + HLM_PI + hlm_random_between(random, -8, 8) * DEGREE;
    const double pitch = hlm_random_between(random, 2, 8) / distance;
    aim(heading, pitch, hlm_random_between(random, -4, 4) * DEGREE, pose);
    choose_lens(random, hlm_random_between(random, 700, 1700), scene->cameras[index].intrinsics);
}

static void place_photo_point(hlm_scene *scene, int32_t index, int32_t length, int32_t *cameras,
                              double point[3]) {
    (void)index;
    hlm_random *random = &scene->random;
    const int64_t count = scene->camera_count;
    const int64_t span = HLM_MIN(count, HLM_MAX(length, count * length / WHOLE_ARC_TRACK));
    const int64_t wanted = hlm_random_below(random, count) - span / 2;
    const int64_t first = HLM_MAX(0, HLM_MIN(wanted, count - span));
    for (int64_t i = 0; i < length; i++) {
        const int64_t from = span * i / length, to = span * (i + 1) / length;
        cameras[i] = (int32_t)(first + from + hlm_random_below(random, to - from));
    }
    double behind = hlm_random_between(random, -7, 3), north = 0, east = 0;
    if (span * WHOLE_ARC_TRACK <= count * LONGEST_BACKGROUND_TRACK &&
        hlm_random_uniform(random) < BACKGROUND_SHARE)
        behind = NEAREST_BACKGROUND * pow(HORIZON / NEAREST_BACKGROUND, hlm_random_uniform(random));
    const double size = 1 + fmax(behind, 0) / 35;
    const double aside = size * hlm_random_between(random, -8, 8);
    hlm_sincos(bearing_of(scene, (double)first + 0.5 * (double)span), &north, &east);
    point[0] = -behind * east - aside * north, point[1] = aside * east - behind * north;
    point[2] = size * hlm_random_between(random, 0, 12);
}

const hlm_scene_layout hlm_photos_layout = {false, longest_photo_track, place_photo,
                                            place_photo_point};

/* ---- Street: a picture every metre of a winding road, looking ahead and to the right ---- */

static int32_t longest_street_track(int32_t camera_count) {
    (void)camera_count;
    return 30;
}

static void place_street_camera(hlm_scene *scene, int32_t index) {
    hlm_random *random = &scene->random;
    double *pose = scene->cameras[index].pose, bend = 0, unused = 0, north = 0, east = 0;
    hlm_sincos(index / 60.0, &bend, &unused);
    const double course = 0.25 * bend;
    hlm_sincos(course, &north, &east);
    pose[0] = index ? scene->cameras[index - 1].pose[0] + east : 0;
    pose[1] = index ? scene->cameras[index - 1].pose[1] + north : 0;
    pose[2] = hlm_random_between(random, 1.9, 2.1);
    const double heading = course + hlm_random_between(random, -43, -37) * DEGREE;
    const double pitch = hlm_random_between(random, 3, 7) * DEGREE;
    aim(heading, pitch, hlm_random_between(random, -2, 2) * DEGREE, pose);
    choose_lens(random, hlm_random_between(random, 690, 710), scene->cameras[index].intrinsics);
}

/* Seen by a run of cameras, the last of which is nearest. Far points stay in view for longer. */
static void place_street_point(hlm_scene *scene, int32_t index, int32_t length, int32_t *cameras,
                               double point[3]) {
    hlm_random *random = &scene->random;
    const int64_t middle = (int64_t)index * scene->camera_count / scene->point_count;
    const int64_t first = HLM_MAX(0, HLM_MIN(middle - length / 2, scene->camera_count - length));
    for (int32_t i = 0; i < length; i++) cameras[i] = (int32_t)first + i;
    const double depth = length + hlm_random_between(random, 3, 15);
    double local[3] = {0, 0, -depth};
    local[0] = depth * hlm_random_between(random, -0.5, 0.6);
    local[1] = depth * hlm_random_between(random, -0.25, 0.45);
    const double *pose = scene->cameras[cameras[length - 1]].pose;
    hlm_quat_rotate(pose + 3, local, point);
    for (int i = 0; i < 3; i++) point[i] += pose[i];
}

const hlm_scene_layout hlm_street_layout = {true, longest_street_track, place_street_camera,
                                            place_street_point};
