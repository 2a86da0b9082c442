/* The records of COLMAP's files. Arrays grow with what is read, never by what a count promises. */
#include <inttypes.h>
#include <sys/stat.h>

#include "io/colmap_fields.h"
#include "problem/bundle_ids.h"

#define KEEP(in, list, item)                                                                       \
    do {                                                                                           \
        if ((in)->status == HLM_OK && !HLM_APPEND(list, item))                                     \
            (in)->status = HLM_FAIL_MEMORY((in)->error);                                           \
    } while (0)

static void read_pose(hlm_colmap_fields *in, double pose[7]) {
    hlm_field_reals(in, 4, pose, "a pose's quaternion");
    if (!hlm_is_rotation(pose))
        hlm_fields_refuse(in, "the quaternion cannot be normalised; the identity is 1 0 0 0");
    hlm_field_reals(in, 3, pose + 4, "a pose's translation");
}

static int32_t read_sensor_type(hlm_colmap_fields *in) {
    return hlm_field_choice(in, hlm_colmap_sensor_names, HLM_COLMAP_SENSOR_TYPES, "a sensor type");
}

static void read_camera(hlm_colmap_fields *in, uint64_t id, int64_t place,
                        hlm_colmap_model *model) {
    (void)place;
    hlm_colmap_camera camera = {.id = id};
    camera.model =
        hlm_field_choice(in, hlm_colmap_model_names, HLM_COLMAP_MODELS, "a camera model");
    const int32_t size = hlm_camera_shape_of(camera.model).size;
    if (size == 0)
        hlm_fields_refuse(in,
                          "camera %" PRIu64
                          " has the model %s, which Helmert lacks; use one of COLMAP's models 0 to "
                          "10, such as OPENCV or THIN_PRISM_FISHEYE",
                          id, hlm_colmap_model_names[camera.model]);
    camera.width = hlm_field_unsigned(in, 8, "a camera's width");
    camera.height = hlm_field_unsigned(in, 8, "a camera's height");
    hlm_field_reals(in, size, camera.intrinsics, "a camera's parameter");
    KEEP(in, model->cameras, camera);
}

static void read_rig(hlm_colmap_fields *in, uint64_t id, int64_t place, hlm_colmap_model *model) {
    hlm_colmap_rig rig = {.id = id, .place = place, .first_sensor = model->sensors.count};
    rig.sensor_count = (int64_t)hlm_field_count(in, 4, 8, "the number of sensors");
    for (int64_t i = 0; i < rig.sensor_count && in->status == HLM_OK; i++) {
        hlm_colmap_sensor sensor = {.type = read_sensor_type(in), .variable = HLM_NONE};
        sensor.id = hlm_field_unsigned(in, 4, "a sensor's id");
        const uint64_t has_pose = i > 0 ? hlm_field_unsigned(in, 1, "a sensor's pose flag") : 0;
        if (has_pose > 1)
            hlm_fields_refuse(in, "a sensor's pose flag is %" PRIu64 "; write 0 or 1", has_pose);
        sensor.has_pose = has_pose;
        if (has_pose) read_pose(in, sensor.pose);
        KEEP(in, model->sensors, sensor);
    }
    KEEP(in, model->rigs, rig);
}

static void read_frame(hlm_colmap_fields *in, uint64_t id, int64_t place, hlm_colmap_model *model) {
    hlm_colmap_frame frame = {.id = id, .place = place, .first_datum = model->data.count};
    frame.rig = hlm_field_unsigned(in, 4, "a rig's id");
    read_pose(in, frame.pose);
    frame.datum_count = (int64_t)hlm_field_count(in, 4, 16, "the number of data ids");
    for (int64_t i = 0; i < frame.datum_count && in->status == HLM_OK; i++) {
        hlm_colmap_datum datum = {.type = read_sensor_type(in)};
        datum.sensor = hlm_field_unsigned(in, 4, "a sensor's id");
        datum.id = hlm_field_unsigned(in, 8, "a data id");
        KEEP(in, model->data, datum);
    }
    KEEP(in, model->frames, frame);
}

static void read_image(hlm_colmap_fields *in, uint64_t id, int64_t place, hlm_colmap_model *model) {
    hlm_colmap_image image = {.id = id,
                              .variable = HLM_NONE,
                              .sensor_variable = HLM_NONE,
                              .batch = HLM_NONE,
                              .place = place,
                              .name = model->names.count,
                              .first_keypoint = model->keypoints.count};
    read_pose(in, image.pose);
    image.camera = hlm_field_unsigned(in, 4, "a camera's id");
    hlm_field_name(in, model);
    uint64_t left = hlm_fields_begin_list(in, 24, "the number of keypoints");
    for (; hlm_fields_next_item(in, &left); image.keypoint_count++) {
        hlm_colmap_keypoint keypoint;
        hlm_field_reals(in, 2, keypoint.pixel, "a keypoint's coordinate");
        keypoint.point = hlm_field_point_id(in);
        KEEP(in, model->keypoints, keypoint);
    }
    KEEP(in, model->images, image);
}

static void read_point(hlm_colmap_fields *in, uint64_t id, int64_t place, hlm_colmap_model *model) {
    hlm_colmap_point point = {.id = id, .place = place, .first_view = model->views.count};
    if (!hlm_id_is(id, HLM_ID_POINT))
        hlm_fields_refuse(in, "point id %" PRIu64 " is 2^60 or more; renumber the points", id);
    hlm_field_reals(in, 3, point.position, "a point's coordinate");
    for (int i = 0; i < 3; i++) point.colour[i] = (uint8_t)hlm_field_unsigned(in, 1, "a colour");
    hlm_field_reals(in, 1, &point.error, "a point's error");
    uint64_t left = hlm_fields_begin_list(in, 8, "the length of the track");
    for (; hlm_fields_next_item(in, &left); point.view_count++) {
        hlm_colmap_view view = {.image = (uint32_t)hlm_field_unsigned(in, 4, "an image's id")};
        view.keypoint = (uint32_t)hlm_field_unsigned(in, 4, "a keypoint's index");
        KEEP(in, model->views, view);
    }
    KEEP(in, model->points, point);
}

static const struct {
    void (*read)(hlm_colmap_fields *in, uint64_t id, int64_t place, hlm_colmap_model *model);
    const char *id_name;
    int32_t id_bytes, least_bytes;
} RECORDS[HLM_COLMAP_FILES] = {{read_camera, "a camera's id", 4, 24},
                               {read_rig, "a rig's id", 4, 8},
                               {read_frame, "a frame's id", 4, 68},
                               {read_image, "an image's id", 4, 73},
                               {read_point, "a point's id", 8, 51}};

static void read_records(hlm_colmap_fields *in, hlm_colmap_file file, hlm_colmap_model *model) {
    uint64_t left = hlm_fields_begin_list(in, RECORDS[file].least_bytes, "the number of records");
    for (int32_t index = 0; hlm_fields_next_record(in, &left); index++) {
        const int64_t place = hlm_fields_place(in);
        const uint64_t id = hlm_field_unsigned(in, RECORDS[file].id_bytes, RECORDS[file].id_name);
        if (index == INT32_MAX / 2)
            hlm_fields_refuse(in, "there are 2^30 records or more; split the model");
        if (in->status != HLM_OK) return;
        if (!hlm_id_map_reserve(&model->ids[file], index + 1))
            in->status = HLM_FAIL_MEMORY(in->error);
        else if (!hlm_id_map_insert(&model->ids[file], id, index))
            hlm_fields_refuse(in, "id %" PRIu64 " is used twice; give each record its own", id);
        RECORDS[file].read(in, id, place, model);
    }
}

hlm_status hlm_colmap_read(hlm_problem *problem, const char *folder, hlm_colmap_model *model) {
    hlm_colmap_progress progress = {.problem = problem};
    for (int32_t file = 0; file < HLM_COLMAP_FILES; file++) {
        const hlm_colmap_path path = hlm_colmap_path_of(folder, file, model->binary);
        struct stat about;
        if (stat(path.text, &about) == 0) progress.total += about.st_size;
    }
    for (int32_t file = 0; file < HLM_COLMAP_FILES; file++) {
        if (!model->has_file[file]) continue;
        const hlm_colmap_path path = hlm_colmap_path_of(folder, file, model->binary);
        hlm_colmap_fields in = {.path = path.text,
                                .binary = model->binary,
                                .error = &problem->error,
                                .progress = &progress};
        hlm_fields_open(&in);
        read_records(&in, file, model);
        hlm_fields_close(&in);
        HLM_TRY(in.status);
    }
    return HLM_OK;
}
