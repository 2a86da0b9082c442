/* A COLMAP model: the records of its five files, in their order and with their numbers.
 *
 * A model that was read is kept unchanged beside its problem. The writer goes through the records,
 * and takes from the problem what has moved. Poses here are COLMAP's, qw qx qy qz tx ty tz, and
 * map the other way than the problem's. */
#ifndef HLM_IO_COLMAP_H
#define HLM_IO_COLMAP_H

#include <limits.h>

#include "base/arena.h"
#include "io/format.h"
#include "problem/reprojections.h"

/* In the order of reading. */
typedef enum {
    HLM_COLMAP_CAMERAS,
    HLM_COLMAP_RIGS,
    HLM_COLMAP_FRAMES,
    HLM_COLMAP_IMAGES,
    HLM_COLMAP_POINTS,
    HLM_COLMAP_FILES
} hlm_colmap_file;

enum { HLM_COLMAP_CAMERA_SENSOR = 0, HLM_COLMAP_SENSOR_TYPES = 2, HLM_COLMAP_MODELS = 18 };
#define HLM_COLMAP_NO_POINT UINT64_MAX

extern const char *const hlm_colmap_model_names[HLM_COLMAP_MODELS];
extern const char *const hlm_colmap_sensor_names[HLM_COLMAP_SENSOR_TYPES];

/* A record's `place` is its line or byte offset, and its `variable` is an index in the problem. */
typedef struct {
    uint64_t id, width, height;
    hlm_camera_model model; /* that of the factors: BAL's is written as RADIAL */
    int32_t variable;
    double intrinsics[HLM_MAX_INTRINSICS];
} hlm_colmap_camera;

typedef struct {
    int32_t type, variable; /* only a camera with a pose has a variable */
    uint64_t id;
    bool has_pose; /* never that of a rig's first sensor, which is its origin */
    double pose[7];
} hlm_colmap_sensor;

typedef struct {
    uint64_t id;
    int64_t place, first_sensor, sensor_count;
} hlm_colmap_rig;

/* What one sensor recorded in a frame. A camera's is an image. */
typedef struct {
    int32_t type;
    uint64_t sensor, id;
} hlm_colmap_datum;

typedef struct {
    uint64_t id, rig;
    double pose[7];
    int32_t variable;
    int64_t place, first_datum, datum_count;
} hlm_colmap_frame;

typedef struct {
    double pixel[2];
    uint64_t point;
} hlm_colmap_keypoint;

typedef struct {
    uint64_t id, camera;
    double pose[7];
    int32_t variable, sensor_variable; /* the frame's pose, and that on the rig or HLM_NONE */
    int32_t batch, first_factor;       /* its observations are factors in a row */
    int64_t place, name, first_keypoint, keypoint_count;
} hlm_colmap_image;

typedef struct {
    uint32_t image, keypoint;
} hlm_colmap_view;

typedef struct {
    uint64_t id;
    double position[3], error;
    uint8_t colour[3];
    int32_t variable;
    int64_t place, first_view, view_count;
} hlm_colmap_point;

#define HLM_LIST(type)                                                                             \
    struct {                                                                                       \
        type *at;                                                                                  \
        int64_t count, capacity;                                                                   \
    }

/* False if memory ran out. */
#define HLM_APPEND(list, item)                                                                     \
    (hlm_reserve(&(list).at, &(list).capacity, (list).count + 1, sizeof *(list).at) &&             \
     ((list).at[(list).count++] = (item), true))

/* Zeroed, it is empty and ready. */
typedef struct {
    HLM_LIST(hlm_colmap_camera) cameras;
    HLM_LIST(hlm_colmap_rig) rigs;
    HLM_LIST(hlm_colmap_sensor) sensors;
    HLM_LIST(hlm_colmap_frame) frames;
    HLM_LIST(hlm_colmap_datum) data;
    HLM_LIST(hlm_colmap_image) images;
    HLM_LIST(char) names; /* each ends with a NUL */
    HLM_LIST(hlm_colmap_keypoint) keypoints;
    HLM_LIST(hlm_colmap_point) points;
    HLM_LIST(hlm_colmap_view) views;
    bool binary, has_file[HLM_COLMAP_FILES];
    hlm_id_map ids[HLM_COLMAP_FILES]; /* to the records' indices; if derived, cameras alone */

    /* The rest only in a model that was read. */
    bool *observed; /* per keypoint: whether it is a factor */
    int64_t observations;
    double *start; /* the problem's values before those of the points, as read */
} hlm_colmap_model;

/* NULL if there is none with this id. */
#define HLM_COLMAP_FINDER(name, type, list, file)                                                  \
    static inline type *name(const hlm_colmap_model *model, uint64_t id) {                         \
        const int32_t index = hlm_id_map_find(&model->ids[file], id);                              \
        return index == HLM_NONE ? NULL : model->list.at + index;                                  \
    }
HLM_COLMAP_FINDER(hlm_colmap_find_camera, hlm_colmap_camera, cameras, HLM_COLMAP_CAMERAS)
HLM_COLMAP_FINDER(hlm_colmap_find_rig, hlm_colmap_rig, rigs, HLM_COLMAP_RIGS)
HLM_COLMAP_FINDER(hlm_colmap_find_image, hlm_colmap_image, images, HLM_COLMAP_IMAGES)
HLM_COLMAP_FINDER(hlm_colmap_find_point, hlm_colmap_point, points, HLM_COLMAP_POINTS)

/* ---- The folder ---- */

typedef struct {
    char text[PATH_MAX + 16]; /* a folder's name that does not fit is too long to open anyway */
} hlm_colmap_path;

hlm_colmap_path hlm_colmap_path_of(const char *folder, hlm_colmap_file file, bool binary);

/* Whether cameras, images and points3D are all there in this flavour. */
bool hlm_colmap_has_set(const char *folder, bool binary);

/* Fails with "FILE:LINE: " or "FILE: byte OFFSET: ", and then the message. */
hlm_status hlm_colmap_refuse(hlm_error *error, const char *path, bool binary, int64_t place,
                             const char *message);

/* ---- From files to a problem, and back ---- */

/* Reads the files that the model says it has, and checks each record on its own. */
hlm_status hlm_colmap_read(hlm_problem *problem, const char *folder, hlm_colmap_model *model);

/* Checks what the records say of each other, and fills the empty problem. */
hlm_status hlm_colmap_build(hlm_problem *problem, const char *folder, bool lenient,
                            hlm_colmap_model *model);

/* Fills an empty model with records for any problem's reprojections. */
hlm_status hlm_colmap_derive(hlm_problem *problem, hlm_colmap_model *model);

hlm_status hlm_colmap_write(hlm_problem *problem, const hlm_colmap_model *model, const char *folder,
                            bool binary);

#endif
