/* COLMAP among the file formats: which files a folder has, and which to write. */
#include "io/colmap.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "io/system.h"

const char *const hlm_colmap_model_names[HLM_COLMAP_MODELS] = {"SIMPLE_PINHOLE",
                                                               "PINHOLE",
                                                               "SIMPLE_RADIAL",
                                                               "RADIAL",
                                                               "OPENCV",
                                                               "OPENCV_FISHEYE",
                                                               "FULL_OPENCV",
                                                               "FOV",
                                                               "SIMPLE_RADIAL_FISHEYE",
                                                               "RADIAL_FISHEYE",
                                                               "THIN_PRISM_FISHEYE",
                                                               "RAD_TAN_THIN_PRISM_FISHEYE",
                                                               "SIMPLE_DIVISION",
                                                               "DIVISION",
                                                               "SIMPLE_FISHEYE",
                                                               "FISHEYE",
                                                               "EUCM",
                                                               "EQUIRECTANGULAR"};
const char *const hlm_colmap_sensor_names[HLM_COLMAP_SENSOR_TYPES] = {"CAMERA", "IMU"};

static const char *const FILE_NAMES[HLM_COLMAP_FILES] = {"cameras", "rigs", "frames", "images",
                                                         "points3D"};

static void release_model(hlm_colmap_model *model) {
    void *const arrays[] = {model->cameras.at, model->rigs.at,      model->sensors.at,
                            model->frames.at,  model->data.at,      model->images.at,
                            model->names.at,   model->keypoints.at, model->points.at,
                            model->views.at,   model->observed,     model->start};
    for (int32_t i = 0; i < HLM_COUNT_OF(arrays); i++) free(arrays[i]);
    for (int32_t file = 0; file < HLM_COLMAP_FILES; file++) hlm_id_map_release(&model->ids[file]);
}

hlm_colmap_path hlm_colmap_path_of(const char *folder, hlm_colmap_file file, bool binary) {
    hlm_colmap_path path;
    (void)snprintf(path.text, sizeof path.text, "%s%s%s.%s", folder,
                   folder[strlen(folder) - 1] == '/' ? "" : "/", FILE_NAMES[file],
                   binary ? "bin" : "txt");
    return path;
}

static bool has_file(const char *folder, hlm_colmap_file file, bool binary) {
    const hlm_colmap_path path = hlm_colmap_path_of(folder, file, binary);
    struct stat about;
    return lstat(path.text, &about) == 0;
}

bool hlm_colmap_has_set(const char *folder, bool binary) {
    return has_file(folder, HLM_COLMAP_CAMERAS, binary) &&
           has_file(folder, HLM_COLMAP_IMAGES, binary) &&
           has_file(folder, HLM_COLMAP_POINTS, binary);
}

hlm_status hlm_colmap_refuse(hlm_error *error, const char *path, bool binary, int64_t place,
                             const char *message) {
    return HLM_FAIL(error, HLM_BAD_INPUT, "%s:%s%" PRId64 ": %s", hlm_shown_path(path, path),
                    binary ? " byte " : "", place, message);
}

/* One of a model's files is claimed too, in order to say what to name instead. Away from a model,
 * frames.txt may hold anything. */
static bool claims_path(const char *path) {
    struct stat about;
    if (strcmp(path, "-") == 0 || stat(path, &about) != 0) return false;
    const char *slash = strrchr(path, '/'), *name = slash ? slash + 1 : path;
    char folder[PATH_MAX] = ".";
    if (slash) (void)snprintf(folder, sizeof folder, "%.*s", (int)(name - path), path);
    for (int32_t i = 0; i < 2 * HLM_COLMAP_FILES; i++) {
        const hlm_colmap_path member = hlm_colmap_path_of("/", i / 2, i % 2);
        if (strcmp(member.text + 1, name) == 0 && hlm_colmap_has_set(folder, i % 2)) return true;
    }
    return S_ISDIR(about.st_mode);
}

static hlm_status keep_colours(const hlm_colmap_model *model, hlm_problem *problem,
                               hlm_source *source) {
    source->colours = calloc((size_t)problem->variable_count + 1, 3);
    if (!source->colours) return HLM_FAIL_MEMORY(&problem->error);
    source->colour_count = problem->variable_count;
    for (int64_t i = 0; i < model->points.count; i++)
        memcpy(source->colours + 3 * (int64_t)model->points.at[i].variable,
               model->points.at[i].colour, 3);
    return HLM_OK;
}

static hlm_status read_path(hlm_problem *problem, const char *folder, const hlm_options *options,
                            hlm_source *source) {
    const bool binary = hlm_colmap_has_set(folder, true);
    if (!binary && !hlm_colmap_has_set(folder, false))
        return HLM_FAIL(&problem->error, HLM_BAD_INPUT,
                        "%s: this is not a folder with COLMAP's cameras, images and points3D, all "
                        ".bin or all .txt; name the folder that holds them, such as sparse/0",
                        hlm_shown_path(folder, "standard input"));
    hlm_colmap_model *model = source->notes = calloc(1, sizeof *model);
    if (!model) return HLM_FAIL_MEMORY(&problem->error);
    model->binary = binary;
    for (int32_t file = 0; file < HLM_COLMAP_FILES; file++)
        model->has_file[file] = has_file(folder, file, binary);
    HLM_TRY(hlm_colmap_read(problem, folder, model));
    HLM_TRY(hlm_colmap_build(problem, folder, options->lenient, model));
    if (problem->variable_count == 0)
        return HLM_FAIL(&problem->error, HLM_BAD_INPUT,
                        "%s: the model has no cameras, images or points; name another",
                        hlm_shown_path(folder, folder));
    return keep_colours(model, problem, source);
}

static int64_t count_observations(const hlm_problem *problem, bool *weighted) {
    int64_t count = 0;
    for (int32_t b = 0; b < problem->batch_count; b++) {
        if (!hlm_is_reprojection(problem->batches[b].type)) continue;
        count += problem->batches[b].count;
        *weighted |= problem->batches[b].weighted;
    }
    return count;
}

static hlm_status write_path(hlm_problem *problem, const char *folder, const hlm_options *options,
                             const void *notes) {
    const hlm_colmap_model *model = notes;
    bool weighted = false;
    const int64_t observations = count_observations(problem, &weighted);
    if (strcmp(folder, "-") == 0)
        return HLM_FAIL(
            &problem->error, HLM_BAD_INPUT,
            "a COLMAP model is several files, so it cannot go to standard output; name a folder");
    if (!model && observations == 0)
        return HLM_FAIL(
            &problem->error, HLM_BAD_INPUT,
            "%s: a COLMAP model needs cameras that observe points; write another format",
            hlm_shown_path(folder, folder));
    if (weighted || observations < hlm_problem_factor_count(problem))
        hlm_problem_warn(problem, "a COLMAP model has no place for information matrices, or for "
                                  "factors other than reprojections; they are left out");
    const bool binary =
        options->output_format == HLM_FORMAT_COLMAP_BINARY ||
        (options->output_format != HLM_FORMAT_COLMAP_TEXT && (!model || model->binary));
    if (model && model->observations == observations)
        return hlm_colmap_write(problem, model, folder, binary);

    if (model)
        hlm_problem_warn(
            problem,
            "observations were added to the COLMAP model, so it is written with new ids and names");
    hlm_colmap_model derived = {0};
    hlm_status status = hlm_colmap_derive(problem, &derived);
    if (status == HLM_OK) status = hlm_colmap_write(problem, &derived, folder, binary);
    release_model(&derived);
    return status;
}

static void release_notes(void *notes) {
    release_model(notes);
    free(notes);
}

const hlm_file_format hlm_colmap_format = {.claims_path = claims_path,
                                           .read_path = read_path,
                                           .write_path = write_path,
                                           .release_notes = release_notes};
