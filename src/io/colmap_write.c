/* Writes a COLMAP model's records with the problem's estimates. Every file is complete under a
 * temporary name before all take their places. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/decimal.h"
#include "io/colmap.h"
#include "io/extrinsics.h"
#include "io/stand_in.h"
#include "io/system.h"

typedef struct {
    double sum;
    int64_t count;
} point_error;

typedef struct {
    hlm_problem *problem;
    const hlm_colmap_model *model;
    bool binary, mid_line;
    point_error *errors; /* per variable */
    hlm_output *output;
} writer;

/* ---- Fields, in either flavour ---- */

static void put_word(writer *w, const char *text, size_t length) {
    if (w->mid_line) hlm_put(w->output, " ", 1);
    hlm_put(w->output, text, length);
    w->mid_line = true;
}

static void end_line(writer *w) {
    if (!w->binary) hlm_put(w->output, "\n", 1);
    w->mid_line = false;
}

static void put_unsigned(writer *w, int32_t bytes, uint64_t value) {
    char text[HLM_NUMBER_BYTES];
    if (w->binary) {
        for (int i = 0; i < 8; i++) text[i] = (char)(value >> 8 * i);
        hlm_put(w->output, text, (size_t)bytes);
    } else {
        put_word(w, text, (size_t)(hlm_print_unsigned(text, value) - text));
    }
}

static void put_reals(writer *w, int32_t count, const double *values) {
    for (int32_t i = 0; i < count; i++) {
        char text[HLM_NUMBER_BYTES];
        hlm_expect_finite(w->output, values[i]);
        uint64_t bits = 0;
        memcpy(&bits, values + i, sizeof bits);
        if (w->binary)
            put_unsigned(w, sizeof bits, bits);
        else
            put_word(w, text, (size_t)(hlm_print_real(text, values[i], '.') - text));
    }
}

static void put_choice(writer *w, const char *const *names, int32_t index) {
    if (w->binary)
        put_unsigned(w, 4, (uint64_t)index);
    else
        put_word(w, names[index], strlen(names[index]));
}

/* Text has no such counts. */
static void put_length(writer *w, int64_t count) {
    if (w->binary) put_unsigned(w, 8, (uint64_t)count);
}

/* ---- Estimates ---- */

static bool has_moved(const writer *w, int32_t variable) {
    if (variable == HLM_NONE) return false;
    if (!w->model->start) return true;
    const double *start = w->model->start + w->problem->variables[variable].offset;
    for (int i = 0; i < 7; i++)
        if (start[i] != hlm_values_of(w->problem, variable)[i]) return true;
    return false;
}

/* Of a body, or of a sensor on it, with a unit quaternion. */
static void pose_in_world(const writer *w, int32_t body, int32_t sensor, double pose[7]) {
    memcpy(pose, hlm_values_of(w->problem, body), 7 * sizeof *pose);
    if (sensor != HLM_NONE) hlm_mount_sensor(hlm_values_of(w->problem, sensor), pose);
    hlm_quat_normalise(pose + 3);
}

static void put_pose(writer *w, const double as_read[7], int32_t body, int32_t sensor,
                     bool is_bal) {
    if (!has_moved(w, body) && !has_moved(w, sensor)) {
        put_reals(w, 7, as_read);
        return;
    }
    double pose[7], inverse[7];
    pose_in_world(w, body, sensor, pose);
    if (is_bal) hlm_flip_y_and_z(pose);
    hlm_pose_to_quaternion(pose, inverse);
    put_reals(w, 7, inverse);
}

static void measure_errors(writer *w, const hlm_batch *batch) {
    for (int64_t f = 0; f < batch->count; f++) {
        const int32_t *variables = batch->variables + f * batch->arity;
        const int32_t point = variables[batch->arity - 1];
        double pose[7], offset[3], local[3];
        pose_in_world(w, variables[HLM_POSE_SLOT],
                      hlm_has_rig(batch->type) ? variables[HLM_SENSOR_SLOT] : HLM_NONE, pose);
        for (int i = 0; i < 3; i++) offset[i] = hlm_values_of(w->problem, point)[i] - pose[i];
        hlm_quat_unrotate(pose + 3, offset, local);
        hlm_projection projection;
        hlm_project(hlm_model_of(batch->type),
                    hlm_values_of(w->problem, variables[HLM_INTRINSICS_SLOT]), local, &projection);
        const double x = projection.pixel[0] - batch->measurements[2 * f];
        const double y = projection.pixel[1] - batch->measurements[2 * f + 1];
        w->errors[point].sum += sqrt(x * x + y * y), w->errors[point].count++;
    }
}

/* ---- Records ---- */

static void put_camera(writer *w, int64_t index) {
    const hlm_colmap_camera *camera = w->model->cameras.at + index;
    const hlm_camera_model model =
        camera->model == HLM_CAMERA_BAL ? HLM_CAMERA_RADIAL : camera->model;
    const double *k = hlm_values_of(w->problem, camera->variable);
    const double radial[5] = {k[0], (double)camera->width / 2, (double)camera->height / 2, k[1],
                              k[2]};
    put_unsigned(w, 4, camera->id);
    put_choice(w, hlm_colmap_model_names, model);
    put_unsigned(w, 8, camera->width);
    put_unsigned(w, 8, camera->height);
    if (camera->model == HLM_CAMERA_BAL)
        put_reals(w, HLM_COUNT_OF(radial), radial);
    else
        put_reals(w, hlm_camera_shape_of(model).size, k);
}

static void put_rig(writer *w, int64_t index) {
    const hlm_colmap_rig *rig = w->model->rigs.at + index;
    put_unsigned(w, 4, rig->id);
    put_unsigned(w, 4, (uint64_t)rig->sensor_count);
    for (int64_t i = 0; i < rig->sensor_count; i++) {
        const hlm_colmap_sensor *sensor = w->model->sensors.at + rig->first_sensor + i;
        put_choice(w, hlm_colmap_sensor_names, sensor->type);
        put_unsigned(w, 4, sensor->id);
        if (i > 0) put_unsigned(w, 1, sensor->has_pose);
        if (sensor->has_pose) put_pose(w, sensor->pose, sensor->variable, HLM_NONE, false);
    }
}

static void put_frame(writer *w, int64_t index) {
    const hlm_colmap_frame *frame = w->model->frames.at + index;
    put_unsigned(w, 4, frame->id);
    put_unsigned(w, 4, frame->rig);
    put_pose(w, frame->pose, frame->variable, HLM_NONE, false);
    put_unsigned(w, 4, (uint64_t)frame->datum_count);
    for (int64_t i = 0; i < frame->datum_count; i++) {
        const hlm_colmap_datum *datum = w->model->data.at + frame->first_datum + i;
        put_choice(w, hlm_colmap_sensor_names, datum->type);
        put_unsigned(w, 4, datum->sensor);
        put_unsigned(w, 8, datum->id);
    }
}

static void put_image(writer *w, int64_t index) {
    const hlm_colmap_model *model = w->model;
    const hlm_colmap_image *image = model->images.at + index;
    const char *name = model->names.at + image->name;
    put_unsigned(w, 4, image->id);
    put_pose(w, image->pose, image->variable, image->sensor_variable,
             hlm_colmap_find_camera(model, image->camera)->model == HLM_CAMERA_BAL);
    put_unsigned(w, 4, image->camera);
    put_word(w, name, strlen(name) + w->binary); /* binary keeps the NUL */
    end_line(w);
    put_length(w, image->keypoint_count);
    int64_t factor = image->first_factor;
    for (int64_t k = image->first_keypoint; k < image->first_keypoint + image->keypoint_count;
         k++) {
        const hlm_colmap_keypoint *keypoint = model->keypoints.at + k;
        const double *pixel = keypoint->pixel;
        if (image->batch != HLM_NONE && model->observed[k]) /* the caller may have changed it */
            pixel = w->problem->batches[image->batch].measurements + 2 * factor++;
        put_reals(w, 2, pixel);
        if (keypoint->point == HLM_COLMAP_NO_POINT && !w->binary)
            put_word(w, "-1", 2);
        else
            put_unsigned(w, 8, keypoint->point);
    }
}

static void put_point(writer *w, int64_t index) {
    const hlm_colmap_point *point = w->model->points.at + index;
    const point_error seen = w->errors[point->variable];
    double error = seen.count > 0 ? seen.sum / (double)seen.count : point->error;
    if (!isfinite(error)) error = -1; /* COLMAP's mark for none */
    put_unsigned(w, 8, point->id);
    put_reals(w, 3, hlm_values_of(w->problem, point->variable));
    for (int i = 0; i < 3; i++) put_unsigned(w, 1, point->colour[i]);
    put_reals(w, 1, &error);
    put_length(w, point->view_count);
    for (int64_t i = point->first_view; i < point->first_view + point->view_count; i++) {
        put_unsigned(w, 4, w->model->views.at[i].image);
        put_unsigned(w, 4, w->model->views.at[i].keypoint);
    }
}

static const struct {
    void (*put)(writer *w, int64_t index);
    const char *heading;
} RECORDS[HLM_COLMAP_FILES] = {
    {put_camera, "# id model width height parameters...\n# Number of cameras:"},
    {put_rig, "# id sensors type sensor (type sensor has_pose [qw qx qy qz tx ty tz])...\n# Number "
              "of rigs:"},
    {put_frame, "# id rig qw qx qy qz tx ty tz data (type sensor data_id)...\n# Number of frames:"},
    {put_image, "# id qw qx qy qz tx ty tz camera name\n# (x y point)...\n# Number of images:"},
    {put_point, "# id x y z red green blue error (image keypoint)...\n# Number of points:"}};

static void put_file(writer *w, hlm_colmap_file file) {
    const hlm_colmap_model *model = w->model;
    const int64_t counts[HLM_COLMAP_FILES] = {model->cameras.count, model->rigs.count,
                                              model->frames.count, model->images.count,
                                              model->points.count};
    if (!w->binary) put_word(w, RECORDS[file].heading, strlen(RECORDS[file].heading));
    put_unsigned(w, 8, (uint64_t)counts[file]);
    end_line(w);
    for (int64_t i = 0; i < counts[file]; i++) {
        RECORDS[file].put(w, i);
        end_line(w);
    }
}

/* ---- The folder ---- */

static hlm_status check_names_for_text(hlm_problem *problem, const hlm_colmap_model *model) {
    bool has_blanks = false;
    for (int64_t i = 0; i < model->images.count; i++) {
        const char *name = model->names.at + model->images.at[i].name;
        has_blanks |= strchr(name, ' ') != NULL;
        if (strpbrk(name, "\r\n"))
            return HLM_FAIL(&problem->error, HLM_BAD_INPUT,
                            "the name of image %" PRIu64
                            " has a line break, which text cannot hold; write colmap-binary",
                            model->images.at[i].id);
    }
    if (has_blanks && model->binary)
        hlm_problem_warn(problem, "COLMAP reads a name in text only up to its first blank, and "
                                  "some images' names have one");
    return HLM_OK;
}

/* `place` is the folder if it has moved, and else AT_FDCWD. */
static hlm_status remove_file(hlm_problem *problem, const char *folder, int place,
                              hlm_colmap_file file, bool binary) {
    const hlm_colmap_path path = hlm_colmap_path_of(folder, file, binary);
    if (unlinkat(place, place == AT_FDCWD ? path.text : strrchr(path.text, '/') + 1, 0) == 0)
        hlm_problem_warn(problem, "%s was removed, since it would override the new model",
                         hlm_shown_path(path.text, ""));
    else if (errno != ENOENT)
        return hlm_fail_errno(&problem->error, HLM_UNAVAILABLE, hlm_shown_path(path.text, ""),
                              "remove", "delete it, or it will override the new model");
    return HLM_OK;
}

/* Old frames would override new images, and an old binary set new text. */
static hlm_status remove_overriding_files(const writer *w, const char *folder, int place) {
    for (int32_t file = 0; file < HLM_COLMAP_FILES; file++)
        if (!w->model->has_file[file])
            HLM_TRY(remove_file(w->problem, folder, place, file, w->binary));
    if (w->binary || !hlm_colmap_has_set(folder, true)) return HLM_OK;
    for (int32_t file = 0; file < HLM_COLMAP_FILES; file++)
        HLM_TRY(remove_file(w->problem, folder, place, file, true));
    return HLM_OK;
}

/* Closes the outputs, whose writing has come to `status`. */
static hlm_status replace_model(const writer *w, const char *folder, hlm_output *outputs,
                                int32_t count, hlm_status status) {
    hlm_stand_in stand_in = {0};
    if (status == HLM_OK) status = hlm_stand_in_begin(&stand_in, folder, &w->problem->error);
    const int place = stand_in.in_place ? stand_in.folder : AT_FDCWD;
    for (int32_t i = 0; i < count; i++) status = hlm_output_close_in(outputs + i, place, status);
    if (status == HLM_OK) status = remove_overriding_files(w, folder, place);
    return hlm_stand_in_end(&stand_in, status, &w->problem->error);
}

static hlm_status write_files(writer *w, const char *folder) {
    hlm_colmap_path paths[HLM_COLMAP_FILES];
    hlm_output outputs[HLM_COLMAP_FILES];
    hlm_status status = HLM_OK;
    int32_t opened = 0;
    for (int32_t file = 0; file < HLM_COLMAP_FILES && status == HLM_OK; file++) {
        if (!w->model->has_file[file]) continue;
        paths[file] = hlm_colmap_path_of(folder, file, w->binary);
        w->output = outputs + opened++;
        status = hlm_output_open(w->output, paths[file].text, &w->problem->error);
        if (status == HLM_OK) put_file(w, file);
        status = hlm_output_finish(w->output, status);
    }
    w->output = NULL;
    return replace_model(w, folder, outputs, opened, status);
}

static hlm_status write_folder(writer *w, const char *folder) {
    const bool created = mkdir(folder, 0777) == 0;
    if (!created && errno != EEXIST)
        return hlm_fail_errno(&w->problem->error, HLM_UNAVAILABLE, hlm_shown_path(folder, ""),
                              "create", "name a folder within one that exists and is writable");
    const hlm_status status = write_files(w, folder);
    if (status != HLM_OK && created) (void)rmdir(folder);
    return status;
}

hlm_status hlm_colmap_write(hlm_problem *problem, const hlm_colmap_model *model, const char *folder,
                            bool binary) {
    if (!binary) HLM_TRY(check_names_for_text(problem, model));
    writer w = {.problem = problem,
                .model = model,
                .binary = binary,
                .errors = calloc((size_t)problem->variable_count + 1, sizeof(point_error))};
    if (!w.errors) return HLM_FAIL_MEMORY(&problem->error);
    for (int32_t b = 0; b < problem->batch_count; b++)
        if (hlm_is_reprojection(problem->batches[b].type)) measure_errors(&w, problem->batches + b);
    const hlm_status status = write_folder(&w, folder);
    free(w.errors);
    return status;
}
