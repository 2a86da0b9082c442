/* The true cameras and points of the generated bundles, in metres with z up. */
#ifndef HLM_GENERATE_SCENES_H
#define HLM_GENERATE_SCENES_H

#include "math/random.h"
#include "problem/bal_bundle.h"

typedef struct {
    int32_t camera_count, point_count;
    hlm_bal_camera *cameras; /* neighbours in the scene are neighbours here */
    hlm_random random;
} hlm_scene;

typedef struct {
    bool is_ordered; /* whether the cameras' numbers follow the scene */
    int32_t (*longest_track)(int32_t camera_count);
    void (*place_camera)(hlm_scene *scene, int32_t index);
    /* Chooses `length` different cameras, and a position in front of them all. */
    void (*place_point)(hlm_scene *scene, int32_t index, int32_t length, int32_t *cameras,
                        double point[3]);
} hlm_scene_layout;

extern const hlm_scene_layout hlm_photos_layout, hlm_street_layout;

#endif
