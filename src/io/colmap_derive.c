/* COLMAP records for a problem that has none: a camera per intrinsics, and an image for each pose,
 * intrinsics and sensor that observe together. Ids count from 1 in the order of the variables. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "io/colmap.h"
#include "problem/bundle_ids.h"

/* Who observes, before it is numbered as an image. */
typedef struct {
    int32_t intrinsics, sensor, next; /* the next with the same pose */
    int32_t image;
    int64_t observations;
} observer;

typedef enum { UNUSED, USED_AS_INTRINSICS, USED_AS_POINT, USED_AS_SENSOR } role;

typedef struct {
    role role;
    hlm_camera_model model; /* of intrinsics */
    int32_t record;         /* a camera, a point, or a pose's first observer; else HLM_NONE */
    int64_t views;          /* of a point */
    double reach[2];        /* of intrinsics: the largest pixel coordinates, without sign */
} usage;

typedef struct {
    hlm_problem *problem;
    hlm_colmap_model *model;
    usage *uses; /* per variable */
    HLM_LIST(observer) observers;
    int64_t observations;
    bool has_rigs;
} deriver;

/* Adds it if it is new. NULL if memory ran out. */
static observer *find_observer(deriver *d, int32_t pose, int32_t intrinsics, int32_t sensor) {
    int32_t last = HLM_NONE;
    for (int32_t i = d->uses[pose].record; i != HLM_NONE && d->observers.at;
         last = i, i = d->observers.at[i].next)
        if (d->observers.at[i].intrinsics == intrinsics && d->observers.at[i].sensor == sensor)
            return d->observers.at + i;
    const observer added = {.intrinsics = intrinsics, .sensor = sensor, .next = HLM_NONE};
    const int32_t index = (int32_t)d->observers.count;
    if (!HLM_APPEND(d->observers, added)) return NULL;
    *(last == HLM_NONE ? &d->uses[pose].record : &d->observers.at[last].next) = index;
    return d->observers.at + index;
}

static observer *observer_of(deriver *d, const hlm_batch *batch, const int32_t *variables) {
    return find_observer(d, variables[HLM_POSE_SLOT], variables[HLM_INTRINSICS_SLOT],
                         hlm_has_rig(batch->type) ? variables[HLM_SENSOR_SLOT] : HLM_NONE);
}

static hlm_status use_as(deriver *d, int32_t variable, role wanted, hlm_camera_model model) {
    usage *use = d->uses + variable;
    if (use->role != UNUSED && (use->role != wanted || use->model != model))
        return HLM_FAIL(&d->problem->error, HLM_BAD_INPUT,
                        "variable %" PRIu64 " serves two camera models, or as a point too, which "
                        "COLMAP cannot hold; give each use its own variable",
                        d->problem->variables[variable].id);
    use->role = wanted, use->model = model;
    return HLM_OK;
}

static hlm_status survey(deriver *d, const hlm_batch *batch) {
    for (int64_t f = 0; f < batch->count; f++) {
        const int32_t *variables = batch->variables + f * batch->arity;
        const int32_t point = variables[batch->arity - 1], camera = variables[HLM_INTRINSICS_SLOT];
        observer *seer = observer_of(d, batch, variables);
        if (!seer) return HLM_FAIL_MEMORY(&d->problem->error);
        HLM_TRY(use_as(d, camera, USED_AS_INTRINSICS, hlm_model_of(batch->type)));
        HLM_TRY(use_as(d, point, USED_AS_POINT, 0));
        if (seer->sensor != HLM_NONE)
            d->uses[seer->sensor].role = USED_AS_SENSOR, d->has_rigs = true;
        seer->observations++, d->uses[point].views++, d->observations++;
        double *reach = d->uses[camera].reach;
        for (int i = 0; i < 2; i++) reach[i] = fmax(reach[i], fabs(batch->measurements[2 * f + i]));
    }
    return HLM_OK;
}

/* A BAL or Bundler camera that sees nothing is known by its ids. Unregistered ones have f = 0. */
static hlm_status adopt_idle_camera(deriver *d, int32_t v) {
    const hlm_variable *all = d->problem->variables;
    if (!hlm_id_is(all[v].id, HLM_ID_INTRINSICS) || d->uses[v].role != UNUSED ||
        all[v].manifold != HLM_VECTOR || all[v].value_size != 3)
        return HLM_OK;
    const hlm_source *source = d->problem->source;
    if (source && source->format == &hlm_colmap_format) return HLM_OK;
    const int32_t pose =
        hlm_problem_find(d->problem, hlm_bundle_id(HLM_ID_POSE, hlm_id_number(all[v].id)));
    if (pose == HLM_NONE || all[pose].manifold != HLM_SE3 || d->problem->values[all[v].offset] == 0)
        return HLM_OK;
    if (!find_observer(d, pose, v, HLM_NONE)) return HLM_FAIL_MEMORY(&d->problem->error);
    return use_as(d, v, USED_AS_INTRINSICS, HLM_CAMERA_BAL);
}

/* No problem knows its images' size, so it is one that holds all keypoints. */
static uint64_t image_size(const deriver *d, int32_t v, int axis) {
    const usage *use = d->uses + v;
    const double *intrinsics = d->problem->values + d->problem->variables[v].offset;
    const double half =
        use->model == HLM_CAMERA_BAL
            ? use->reach[axis]
            : fmax(use->reach[axis] / 2,
                   intrinsics[hlm_camera_shape_of(use->model).focal_lengths + axis]);
    return 2 * (uint64_t)fmin(fmax(ceil(half), 1), 1e9);
}

static bool add_cameras_and_points(deriver *d) {
    hlm_colmap_model *model = d->model;
    uint64_t camera_id = 0;
    int64_t views = 0;
    for (int32_t v = 0; v < d->problem->variable_count; v++) {
        const hlm_variable *variable = d->problem->variables + v;
        usage *use = d->uses + v;
        if (variable->manifold != HLM_VECTOR) continue;
        camera_id += use->role == USED_AS_INTRINSICS || hlm_id_is(variable->id, HLM_ID_INTRINSICS);
        if (use->role == USED_AS_INTRINSICS) {
            const hlm_colmap_camera camera = {.id = camera_id,
                                              .width = image_size(d, v, 0),
                                              .height = image_size(d, v, 1),
                                              .model = use->model,
                                              .variable = v};
            use->record = (int32_t)model->cameras.count;
            if (!HLM_APPEND(model->cameras, camera) ||
                !hlm_id_map_reserve(&model->ids[HLM_COLMAP_CAMERAS], model->cameras.count))
                return false;
            hlm_id_map_insert(&model->ids[HLM_COLMAP_CAMERAS], camera.id, use->record);
        } else if (use->role == USED_AS_POINT ||
                   (variable->value_size == 3 && hlm_id_is(variable->id, HLM_ID_POINT))) {
            hlm_colmap_point point = {.id = (uint64_t)model->points.count + 1,
                                      .error = -1,
                                      .variable = v,
                                      .first_view = views};
            const uint8_t *colour = hlm_colour_of(d->problem, v);
            for (int i = 0; i < 3; i++) point.colour[i] = colour ? colour[i] : HLM_PLAIN_GREY;
            use->record = (int32_t)model->points.count, views += use->views;
            if (!HLM_APPEND(model->points, point)) return false;
        }
    }
    return true;
}

static bool add_image(deriver *d, int32_t pose, observer *seer, uint64_t id) {
    hlm_colmap_model *model = d->model;
    const hlm_colmap_image image = {.id = id,
                                    .camera =
                                        model->cameras.at[d->uses[seer->intrinsics].record].id,
                                    .variable = pose,
                                    .sensor_variable = seer->sensor,
                                    .batch = HLM_NONE,
                                    .name = model->names.count,
                                    .first_keypoint = model->keypoints.count};
    char name[32];
    const int length = snprintf(name, sizeof name, "image%06" PRIu64, id);
    for (int i = 0; i <= length; i++)
        if (!HLM_APPEND(model->names, name[i])) return false;
    seer->image = (int32_t)model->images.count;
    model->keypoints.count += seer->observations;
    return HLM_APPEND(model->images, image);
}

/* A pose without an image still takes its number, so that later ones keep theirs. */
static bool add_images(deriver *d) {
    uint64_t id = 0;
    for (int32_t v = 0; v < d->problem->variable_count; v++) {
        if (d->problem->variables[v].manifold != HLM_SE3) continue;
        id += d->uses[v].record == HLM_NONE && d->uses[v].role == UNUSED;
        for (int32_t i = d->uses[v].record; i != HLM_NONE; i = d->observers.at[i].next)
            if (!add_image(d, v, d->observers.at + i, ++id)) return false;
    }
    return true;
}

static void add_observations(deriver *d, const hlm_batch *batch) {
    hlm_colmap_model *model = d->model;
    for (int64_t f = 0; f < batch->count; f++) {
        const int32_t *variables = batch->variables + f * batch->arity;
        const hlm_colmap_camera *camera =
            model->cameras.at + d->uses[variables[HLM_INTRINSICS_SLOT]].record;
        hlm_colmap_image *image = model->images.at + observer_of(d, batch, variables)->image;
        hlm_colmap_point *point = model->points.at + d->uses[variables[batch->arity - 1]].record;
        hlm_colmap_keypoint keypoint = {
            {batch->measurements[2 * f], batch->measurements[2 * f + 1]}, point->id};
        if (camera->model == HLM_CAMERA_BAL) { /* from the centre, with y up */
            keypoint.pixel[0] = (double)camera->width / 2 + keypoint.pixel[0];
            keypoint.pixel[1] = (double)camera->height / 2 - keypoint.pixel[1];
        }
        model->views.at[point->first_view + point->view_count++] =
            (hlm_colmap_view){(uint32_t)image->id, (uint32_t)image->keypoint_count};
        model->keypoints.at[image->first_keypoint + image->keypoint_count++] = keypoint;
    }
}

static hlm_status derive(deriver *d) {
    hlm_problem *problem = d->problem;
    hlm_colmap_model *model = d->model;
    for (int32_t v = 0; v < problem->variable_count; v++) d->uses[v].record = HLM_NONE;
    for (int32_t b = 0; b < problem->batch_count; b++)
        if (hlm_is_reprojection(problem->batches[b].type)) HLM_TRY(survey(d, problem->batches + b));
    for (int32_t v = 0; v < problem->variable_count; v++) HLM_TRY(adopt_idle_camera(d, v));
    if (!add_cameras_and_points(d) || !add_images(d) ||
        !hlm_reserve(&model->keypoints.at, &model->keypoints.capacity, d->observations,
                     sizeof *model->keypoints.at) ||
        !hlm_reserve(&model->views.at, &model->views.capacity, d->observations,
                     sizeof *model->views.at))
        return HLM_FAIL_MEMORY(&problem->error);
    model->views.count = d->observations;
    for (int32_t b = 0; b < problem->batch_count; b++)
        if (hlm_is_reprojection(problem->batches[b].type))
            add_observations(d, problem->batches + b);
    model->has_file[HLM_COLMAP_CAMERAS] = model->has_file[HLM_COLMAP_IMAGES] =
        model->has_file[HLM_COLMAP_POINTS] = true;
    if (d->has_rigs)
        hlm_problem_warn(
            problem, "rigs that no COLMAP model defined are written as images with a pose each");
    return HLM_OK;
}

hlm_status hlm_colmap_derive(hlm_problem *problem, hlm_colmap_model *model) {
    deriver d = {.problem = problem,
                 .model = model,
                 .uses = calloc((size_t)problem->variable_count, sizeof(usage))};
    const hlm_status status = d.uses ? derive(&d) : HLM_FAIL_MEMORY(&problem->error);
    free(d.uses);
    free(d.observers.at);
    return status;
}
