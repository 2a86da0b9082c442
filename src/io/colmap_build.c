/* From a COLMAP model's records to a problem: a pose per frame, intrinsics per camera, a pose per
 * further camera of a rig, the points, and a factor wherever a keypoint and a track agree. */
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "io/colmap.h"
#include "io/extrinsics.h"
#include "problem/bundle_ids.h"

enum { FACTORS_AT_ONCE = 256 };

typedef enum { MISMATCH, ZERO_DEPTH, FAULT_KINDS } fault_kind;

typedef struct {
    hlm_problem *problem;
    hlm_colmap_model *model;
    const char *folder;
    bool lenient;
    struct {
        int64_t count;
        hlm_error first;
    } faults[FAULT_KINDS];
} builder;

__attribute__((format(printf, 4, 5))) static hlm_status
refuse(const builder *b, hlm_colmap_file file, int64_t place, const char *format, ...) {
    const hlm_colmap_path path = hlm_colmap_path_of(b->folder, file, b->model->binary);
    hlm_error message;
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(message.text, sizeof message.text, format, arguments);
    va_end(arguments);
    return hlm_colmap_refuse(&b->problem->error, path.text, b->model->binary, place, message.text);
}

/* ---- Variables ---- */

static hlm_status add_variable(builder *b, hlm_id_kind kind, uint64_t number, hlm_space space,
                               const double *value, int32_t *variable) {
    const uint64_t id = hlm_bundle_id(kind, number);
    *variable = b->problem->variable_count;
    return hlm_problem_add_variables(b->problem, space.manifold, space.value_size, 1, &id, value);
}

static hlm_status add_pose(builder *b, hlm_id_kind kind, uint64_t number, const double stored[7],
                           int32_t *variable) {
    double pose[7];
    hlm_pose_from_quaternion(stored, pose);
    return add_variable(b, kind, number, (hlm_space)HLM_POSE3, pose, variable);
}

/* The first that a rig has of this sensor, or NULL. */
static const hlm_colmap_sensor *find_sensor(const hlm_colmap_model *model,
                                            const hlm_colmap_rig *rig, int32_t type, uint64_t id) {
    for (int64_t i = rig->first_sensor; i < rig->first_sensor + rig->sensor_count; i++)
        if (model->sensors.at[i].type == type && model->sensors.at[i].id == id)
            return model->sensors.at + i;
    return NULL;
}

static hlm_status add_rig(builder *b, const hlm_colmap_rig *rig) {
    for (int64_t i = rig->first_sensor; i < rig->first_sensor + rig->sensor_count; i++) {
        hlm_colmap_sensor *sensor = b->model->sensors.at + i;
        if (sensor->type != HLM_COLMAP_CAMERA_SENSOR) continue;
        const char *fault = NULL;
        if (!hlm_colmap_find_camera(b->model, sensor->id))
            fault = ", which does not exist";
        else if (find_sensor(b->model, rig, sensor->type, sensor->id) != sensor)
            fault = " twice";
        if (fault)
            return refuse(b, HLM_COLMAP_RIGS, rig->place,
                          "rig %" PRIu64 " has camera %" PRIu64 "%s; correct the rig", rig->id,
                          sensor->id, fault);
        if (!sensor->has_pose) continue;
        uint64_t number = sensor->id; /* a camera on several rigs has a pose on each */
        if (hlm_problem_find(b->problem, hlm_bundle_id(HLM_ID_SENSOR, number)) != HLM_NONE)
            number |= (uint64_t)i << 32;
        HLM_TRY(add_pose(b, HLM_ID_SENSOR, number, sensor->pose, &sensor->variable));
    }
    return HLM_OK;
}

/* Returns what is wrong, if anything. */
static const char *join_frame(const hlm_colmap_model *model, const hlm_colmap_frame *frame,
                              const hlm_colmap_rig *rig, const hlm_colmap_datum *datum) {
    hlm_colmap_image *image = hlm_colmap_find_image(model, datum->id);
    if (!image) return "which does not exist";
    if (image->variable != HLM_NONE) return "which is in a frame already";
    if (image->camera != datum->sensor) return "but under another camera than the image's own";
    const hlm_colmap_sensor *sensor = find_sensor(model, rig, datum->type, datum->sensor);
    if (!sensor) return "whose camera is not on the frame's rig";
    if (!sensor->has_pose && sensor != model->sensors.at + rig->first_sensor)
        return "whose camera has no pose on the frame's rig";
    image->variable = frame->variable, image->sensor_variable = sensor->variable;
    return NULL;
}

static hlm_status add_frame(builder *b, hlm_colmap_frame *frame) {
    const hlm_colmap_rig *rig = hlm_colmap_find_rig(b->model, frame->rig);
    if (!rig)
        return refuse(b, HLM_COLMAP_FRAMES, frame->place,
                      "frame %" PRIu64 " has rig %" PRIu64
                      ", which does not exist; add it to the rigs",
                      frame->id, frame->rig);
    HLM_TRY(add_pose(b, HLM_ID_POSE, frame->id, frame->pose, &frame->variable));
    for (int64_t i = 0; i < frame->datum_count; i++) {
        const hlm_colmap_datum *datum = b->model->data.at + frame->first_datum + i;
        if (datum->type != HLM_COLMAP_CAMERA_SENSOR) continue;
        const char *fault = join_frame(b->model, frame, rig, datum);
        if (fault)
            return refuse(b, HLM_COLMAP_FRAMES, frame->place,
                          "frame %" PRIu64 " has image %" PRIu64
                          ", %s; correct the model, or remove its rigs and frames",
                          frame->id, datum->id, fault);
    }
    return HLM_OK;
}

static hlm_status add_image(builder *b, hlm_colmap_image *image) {
    if (!hlm_colmap_find_camera(b->model, image->camera))
        return refuse(b, HLM_COLMAP_IMAGES, image->place,
                      "image %" PRIu64 " has camera %" PRIu64
                      ", which does not exist; add it to the cameras",
                      image->id, image->camera);
    if (b->model->rigs.count == 0)
        return add_pose(b, HLM_ID_POSE, image->id, image->pose, &image->variable);
    if (image->variable != HLM_NONE) return HLM_OK;
    return refuse(b, HLM_COLMAP_IMAGES, image->place,
                  "image %" PRIu64
                  " is in no frame; add it to one, or remove the model's rigs and frames",
                  image->id);
}

static hlm_status add_variables(builder *b) {
    hlm_colmap_model *model = b->model;
    for (int64_t i = 0; i < model->cameras.count; i++) {
        hlm_colmap_camera *camera = model->cameras.at + i;
        const hlm_space space = {HLM_VECTOR, hlm_camera_shape_of(camera->model).size};
        HLM_TRY(add_variable(b, HLM_ID_INTRINSICS, camera->id, space, camera->intrinsics,
                             &camera->variable));
    }
    for (int64_t i = 0; i < model->rigs.count; i++) HLM_TRY(add_rig(b, model->rigs.at + i));
    for (int64_t i = 0; i < model->frames.count; i++) HLM_TRY(add_frame(b, model->frames.at + i));
    for (int64_t i = 0; i < model->images.count; i++) HLM_TRY(add_image(b, model->images.at + i));

    const size_t bytes = (size_t)b->problem->value_count * sizeof(double);
    model->start = malloc(bytes + 1);
    if (!model->start) return HLM_FAIL_MEMORY(&b->problem->error);
    if (bytes > 0) memcpy(model->start, b->problem->values, bytes);
    for (int64_t i = 0; i < model->points.count; i++) {
        hlm_colmap_point *point = model->points.at + i;
        HLM_TRY(add_variable(b, HLM_ID_POINT, point->id, (hlm_space)HLM_POINT3, point->position,
                             &point->variable));
    }
    return HLM_OK;
}

/* ---- Observations ---- */

/* Refuses an observation, or counts it for a warning if the reader is lenient. */
static hlm_status doubt(builder *b, fault_kind kind, hlm_colmap_file file, int64_t place,
                        const char *cause) {
    if (!b->lenient)
        return refuse(b, file, place,
                      "%s; correct the model, or pass --lenient to leave such observations out",
                      cause);
    if (b->faults[kind].count++ > 0) return HLM_OK;
    const hlm_colmap_path path = hlm_colmap_path_of(b->folder, file, b->model->binary);
    (void)hlm_colmap_refuse(&b->faults[kind].first, path.text, b->model->binary, place, cause);
    return HLM_OK;
}

static hlm_status mismatch(builder *b, hlm_colmap_file file, int64_t place, uint64_t image,
                           int64_t keypoint, uint64_t point, const char *fault) {
    hlm_error cause;
    hlm_error_set(
        &cause, "keypoint %" PRId64 " of image %" PRIu64 " is to observe point %" PRIu64 ", but %s",
        keypoint, image, point, fault);
    return doubt(b, MISMATCH, file, place, cause.text);
}

static hlm_status drop_at_zero_depth(builder *b, const hlm_colmap_image *image, int64_t keypoint,
                                     const hlm_colmap_point *point) {
    b->model->observed[image->first_keypoint + keypoint] = false;
    b->model->observations--;
    hlm_error cause;
    hlm_error_set(&cause,
                  "point %" PRIu64 " has zero depth in image %" PRIu64 ", so it has no projection",
                  point->id, image->id);
    return doubt(b, ZERO_DEPTH, HLM_COLMAP_POINTS, point->place, cause.text);
}

/* Returns what is wrong, if anything. */
static const char *observe(hlm_colmap_model *model, uint64_t point, hlm_colmap_view view) {
    const hlm_colmap_image *image = hlm_colmap_find_image(model, view.image);
    if (!image) return "there is no such image";
    if (view.keypoint >= image->keypoint_count) return "the image has no such keypoint";
    const int64_t keypoint = image->first_keypoint + view.keypoint;
    if (model->keypoints.at[keypoint].point != point)
        return "the keypoint does not name this point";
    if (model->observed[keypoint]) return "the track says so twice";
    model->observed[keypoint] = true;
    model->observations++;
    return NULL;
}

static hlm_status follow_track(builder *b, const hlm_colmap_point *point) {
    for (int64_t i = 0; i < point->view_count; i++) {
        const hlm_colmap_view view = b->model->views.at[point->first_view + i];
        const char *fault = observe(b->model, point->id, view);
        if (fault)
            HLM_TRY(mismatch(b, HLM_COLMAP_POINTS, point->place, view.image, view.keypoint,
                             point->id, fault));
    }
    return HLM_OK;
}

/* Factors of one image, gathered for one call. */
typedef struct {
    hlm_factor_type type;
    int64_t count;
    uint64_t ids[4 * FACTORS_AT_ONCE];
    double pixels[2 * FACTORS_AT_ONCE];
} pending_factors;

static hlm_status flush(hlm_problem *problem, hlm_colmap_image *image, pending_factors *pending) {
    if (pending->count == 0) return HLM_OK;
    HLM_TRY(hlm_problem_add_factors(problem, pending->type, pending->count, pending->ids,
                                    pending->pixels, NULL));
    if (image->batch == HLM_NONE) {
        for (image->batch = 0; problem->batches[image->batch].type != pending->type;)
            image->batch++;
        image->first_factor = problem->batches[image->batch].count - (int32_t)pending->count;
    }
    pending->count = 0;
    return HLM_OK;
}

static hlm_status add_observations(builder *b, hlm_colmap_image *image) {
    hlm_problem *problem = b->problem;
    const hlm_colmap_camera *camera = hlm_colmap_find_camera(b->model, image->camera);
    const int32_t variables[3] = {image->variable, camera->variable, image->sensor_variable};
    const int32_t arity = image->sensor_variable == HLM_NONE ? 3 : 4;
    const int64_t line = image->place + !b->model->binary;
    pending_factors pending = {.type = arity == 3 ? HLM_REPROJECTION(camera->model)
                                                  : HLM_RIG_REPROJECTION(camera->model)};
    hlm_camera_frame frame;
    hlm_place_camera(hlm_values_of(problem, image->variable),
                     arity == 4 ? hlm_values_of(problem, image->sensor_variable) : NULL, &frame);
    for (int64_t k = 0; k < image->keypoint_count; k++) {
        const hlm_colmap_keypoint *keypoint = b->model->keypoints.at + image->first_keypoint + k;
        if (keypoint->point == HLM_COLMAP_NO_POINT) continue;
        const hlm_colmap_point *point = hlm_colmap_find_point(b->model, keypoint->point);
        if (!point || !b->model->observed[image->first_keypoint + k]) {
            HLM_TRY(mismatch(b, HLM_COLMAP_IMAGES, line, image->id, k, keypoint->point,
                             point ? "the point's track lacks it" : "there is no such point"));
            continue;
        }
        if (hlm_has_zero_depth(&frame, point->position)) {
            HLM_TRY(drop_at_zero_depth(b, image, k, point));
            continue;
        }
        uint64_t *ids = pending.ids + arity * pending.count;
        for (int32_t slot = 0; slot < arity - 1; slot++)
            ids[slot] = problem->variables[variables[slot]].id;
        ids[arity - 1] = hlm_bundle_id(HLM_ID_POINT, point->id);
        memcpy(pending.pixels + 2 * pending.count, keypoint->pixel, sizeof keypoint->pixel);
        if (++pending.count == FACTORS_AT_ONCE) HLM_TRY(flush(problem, image, &pending));
    }
    return flush(problem, image, &pending);
}

hlm_status hlm_colmap_build(hlm_problem *problem, const char *folder, bool lenient,
                            hlm_colmap_model *model) {
    builder b = {.problem = problem, .model = model, .folder = folder, .lenient = lenient};
    HLM_TRY(add_variables(&b));
    model->observed = calloc((size_t)model->keypoints.count + 1, sizeof *model->observed);
    if (!model->observed) return HLM_FAIL_MEMORY(&problem->error);
    for (int64_t i = 0; i < model->points.count; i++)
        HLM_TRY(follow_track(&b, model->points.at + i));
    for (int64_t i = 0; i < model->images.count; i++)
        HLM_TRY(add_observations(&b, model->images.at + i));
    for (int32_t kind = 0; kind < FAULT_KINDS; kind++)
        if (b.faults[kind].count > 0)
            hlm_problem_warn(problem,
                             "%s; such entries are left out of the problem (%" PRId64 " in all)",
                             b.faults[kind].first.text, b.faults[kind].count);
    return HLM_OK;
}
