/* Turns a scene into a problem: noisy pixels, and a start with the faults of a real one. Cameras
 * are turned a little, have a guessed focal length and no distortion, and points are least certain
 * in depth. */
#include "generate/bundle.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/arena.h"
#include "generate/scenes.h"
#include "generate/tracks.h"
#include "math/reprojection.h"

enum { POINTS_PER_CAMERA = 400 };

/* The start's errors. */
static const double TURN_PIXELS = 12, SHIFT_METRES = 0.02, FOCAL_SHARE = 0.05;
static const double PARALLAX_PIXELS = 20, MOST_NEARNESS = 1000, LEAST_NEARNESS = 0.7;

typedef struct {
    const hlm_options *options;
    const hlm_scene_layout *layout;
    hlm_scene scene;
    int64_t observation_count;
    hlm_random pixel_random, start_random;
    int32_t *lengths;          /* per point */
    int32_t *places, *numbers; /* a camera's index in the scene by its number, and the reverse */
    int32_t *track;
    hlm_camera_frame *frames; /* by number */
    hlm_bal_bundle start, truth;
} generator;

static hlm_status choose_counts(generator *g, hlm_error *error) {
    const hlm_options *options = g->options;
    const int64_t cameras = options->cameras;
    const double mean = fmin(5, (2 + (double)cameras) / 2);
    int64_t points = options->points, observations = options->observations;
    if (!points) points = HLM_MAX(1, (int64_t)((double)observations / mean));
    if (!options->points && !observations) points = POINTS_PER_CAMERA * cameras;
    if (!observations) observations = (int64_t)((double)points * mean);
    if (10 * cameras + 3 * points > HLM_BAL_MAX_VALUES || observations > HLM_BAL_MAX_OBSERVATIONS)
        return HLM_FAIL(error, HLM_BAD_INPUT,
                        "the bundle would pass 2^31 values or 2^30 observations; ask for less");
    if (observations < 2 * points || observations > cameras * points)
        return HLM_FAIL(error, HLM_BAD_INPUT,
                        "each point is seen by 2 to %" PRId64 " cameras; ask for %" PRId64
                        " to %" PRId64 " observations",
                        cameras, 2 * points, cameras * points);
    g->scene.camera_count = (int32_t)cameras, g->scene.point_count = (int32_t)points;
    g->observation_count = observations;
    return HLM_OK;
}

static hlm_bal_camera disturb_camera(hlm_random *random, const hlm_bal_camera *truth) {
    const double angle = TURN_PIXELS / truth->intrinsics[0];
    double turn[3] = {0}, step[6];
    hlm_sincos(2 * HLM_PI * hlm_random_uniform(random), &turn[0], &turn[1]);
    hlm_quat_rotate(truth->pose + 3, turn, step + 3);
    for (int i = 0; i < 3; i++)
        step[i] = SHIFT_METRES * hlm_random_normal(random), step[3 + i] *= angle;
    hlm_bal_camera start = {0};
    hlm_se3_retract(truth->pose, step, start.pose);
    start.intrinsics[0] =
        truth->intrinsics[0] * (1 + hlm_random_between(random, -FOCAL_SHARE, FOCAL_SHARE));
    return start;
}

static hlm_status add_cameras(generator *g) {
    const int32_t count = g->scene.camera_count;
    for (int32_t i = 0; i < count; i++) g->layout->place_camera(&g->scene, i), g->places[i] = i;
    if (!g->layout->is_ordered) hlm_random_shuffle(&g->scene.random, count, g->places);
    for (int32_t number = 0; number < count; number++) {
        const hlm_bal_camera *camera = &g->scene.cameras[g->places[number]];
        const hlm_bal_camera start = disturb_camera(&g->start_random, camera);
        g->numbers[g->places[number]] = number;
        hlm_place_camera(camera->pose, NULL, &g->frames[number]);
        HLM_TRY(hlm_bal_add_camera(&g->start, &start));
        if (g->truth.problem) HLM_TRY(hlm_bal_add_camera(&g->truth, camera));
    }
    return HLM_OK;
}

/* Slides the point along the nearest camera's ray, by an error in inverse depth that the track's
 * parallax would let pass. Far points thus start much too near, and take many iterations to leave.
 */
static void disturb_point(generator *g, int32_t length, const double point[3], double start[3]) {
    double ray[3] = {0}, nearest = HUGE_VAL, parallax = 0;
    for (int32_t pass = 0; pass < 2; pass++)
        for (int32_t i = 0; i < length; i++) {
            double other[3], normal[3];
            for (int k = 0; k < 3; k++) other[k] = point[k] - g->frames[g->track[i]].centre[k];
            const double square = hlm_dot3(other, other);
            if (pass == 0 && square < nearest) nearest = square, memcpy(ray, other, sizeof ray);
            if (pass == 0) continue;
            hlm_cross(ray, other, normal);
            const double own = hlm_dot3(normal, normal) / (square * square);
            if (own > parallax) parallax = own; /* fmax here crashes GCC 12 for arm64 */
        }
    const double focal_length = g->scene.cameras[g->places[g->track[0]]].intrinsics[0];
    const double reach = fmin(MOST_NEARNESS, PARALLAX_PIXELS / (focal_length * sqrt(parallax)));
    const double least = fmax(LEAST_NEARNESS, 1 - reach);
    const double slide = 1 / hlm_random_between(&g->start_random, least, 1 + reach) - 1;
    for (int k = 0; k < 3; k++) start[k] = point[k] + slide * ray[k];
}

static int compare_numbers(const void *a, const void *b) {
    return *(const int32_t *)a - *(const int32_t *)b;
}

/* Observations come by point and then by camera, as in the published files. */
static hlm_status add_point(generator *g, int32_t index) {
    const int32_t length = g->lengths[index];
    double point[3], start[3];
    g->layout->place_point(&g->scene, index, length, g->track, point);
    for (int32_t i = 0; i < length; i++) g->track[i] = g->numbers[g->track[i]];
    qsort(g->track, (size_t)length, sizeof *g->track, compare_numbers);
    disturb_point(g, length, point, start);
    HLM_TRY(hlm_bal_add_point(&g->start, index, start));
    if (g->truth.problem) HLM_TRY(hlm_bal_add_point(&g->truth, index, point));
    for (int32_t i = 0; i < length; i++) {
        const int32_t camera = g->track[i];
        double local[3];
        hlm_projection seen;
        hlm_into_camera(&g->frames[camera], point, local);
        hlm_project(HLM_CAMERA_BAL, g->scene.cameras[g->places[camera]].intrinsics, local, &seen);
        for (int k = 0; k < 2; k++) {
            const double noise = g->options->pixel_noise * hlm_random_normal(&g->pixel_random);
            seen.pixel[k] = rint(1e6 * (seen.pixel[k] + noise)) / 1e6; /* keeps the text short */
        }
        HLM_TRY(hlm_bal_observe(&g->start, camera, index, seen.pixel));
        if (g->truth.problem) HLM_TRY(hlm_bal_observe(&g->truth, camera, index, seen.pixel));
    }
    return HLM_OK;
}

static hlm_status begin(const generator *g, hlm_problem *problem, hlm_bal_bundle *bundle) {
    HLM_TRY(hlm_bal_begin(bundle, problem, g->scene.camera_count));
    return hlm_bal_reserve(bundle, 2 * (int64_t)g->scene.camera_count + g->scene.point_count,
                           g->observation_count);
}

static hlm_status fill(generator *g, hlm_problem *problem, hlm_problem *truth) {
    const int32_t cameras = g->scene.camera_count, points = g->scene.point_count;
    HLM_TRY(begin(g, problem, &g->start));
    if (truth) HLM_TRY(begin(g, truth, &g->truth));
    const int64_t longest =
        HLM_MAX(g->layout->longest_track(cameras), 4 * g->observation_count / points);
    hlm_draw_track_lengths(points, g->observation_count, (int32_t)HLM_MIN(longest, cameras),
                           &g->scene.random, g->lengths);
    HLM_TRY(add_cameras(g));
    for (int32_t p = 0; p < points; p++) HLM_TRY(add_point(g, p));
    return HLM_OK;
}

hlm_status hlm_generate_bundle(hlm_problem *problem, const hlm_options *options,
                               hlm_problem *truth) {
    generator g = {.options = options,
                   .layout = options->scene == HLM_SCENE_STREET ? &hlm_street_layout
                                                                : &hlm_photos_layout};
    HLM_TRY(choose_counts(&g, &problem->error));
    hlm_random seed = {options->seed};
    g.scene.random = hlm_random_split(&seed);
    g.pixel_random = hlm_random_split(&seed);
    g.start_random = hlm_random_split(&seed);

    hlm_arena arena = {0};
    const int32_t cameras = g.scene.camera_count;
    g.scene.cameras = HLM_NEW(&arena, hlm_bal_camera, cameras);
    g.frames = HLM_NEW(&arena, hlm_camera_frame, cameras);
    g.places = HLM_NEW(&arena, int32_t, cameras);
    g.numbers = HLM_NEW(&arena, int32_t, cameras);
    g.track = HLM_NEW(&arena, int32_t, cameras);
    g.lengths = HLM_NEW(&arena, int32_t, g.scene.point_count);
    const hlm_status status = arena.failed ? HLM_OUT_OF_MEMORY : fill(&g, problem, truth);
    hlm_arena_release(&arena);
    return status == HLM_OUT_OF_MEMORY ? HLM_FAIL_MEMORY(&problem->error) : status;
}
