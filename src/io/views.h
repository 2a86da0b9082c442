/* Any problem as a list of views and a list of points, for formats that know nothing else. */
#ifndef HLM_IO_VIEWS_H
#define HLM_IO_VIEWS_H

#include "base/arena.h"
#include "io/format.h"
#include "problem/bal_bundle.h"

/* One picture: a pose, and the intrinsics and the place on a rig that observations pair it with. */
typedef struct {
    int32_t pose, intrinsics, sensor; /* variables; the last two may be HLM_NONE */
    hlm_camera_model model;
    int32_t next; /* of the same pose, or HLM_NONE */
    int32_t number;
} hlm_view;

typedef struct {
    const hlm_problem *problem;
    hlm_arena arena;
    hlm_view *views; /* as found */
    int64_t views_capacity;
    int32_t view_count, point_count;
    int32_t *order;   /* of the views by their numbers, which follow the poses */
    int32_t *points;  /* their variables */
    int32_t *numbers; /* per variable: a point's number, or a pose's first view as found */
} hlm_views;

typedef hlm_status (*hlm_views_writer)(const hlm_views *list, hlm_output *output);

/* Makes the lists, and hands them to a format's writer. */
hlm_status hlm_write_views(hlm_problem *problem, hlm_views_writer write, hlm_output *output);

/* The view of an observation. */
const hlm_view *hlm_view_of(const hlm_views *list, const hlm_batch *batch, int64_t factor);

/* From the view's camera to the world. */
void hlm_view_pose(const hlm_views *list, const hlm_view *view, double pose[7]);

/* ---- The same in BAL's camera model ---- */

/* Refuses a problem that would change, and warns of what is lost. `format` is its name. */
hlm_status hlm_check_bal_views(const hlm_views *list, const char *format, const hlm_output *output);

/* A view without intrinsics is all zeros but for its pose. */
void hlm_bal_view(const hlm_views *list, const hlm_view *view, hlm_bal_camera *camera);
void hlm_bal_pixel(const hlm_views *list, const hlm_batch *batch, int64_t factor, double pixel[2]);

#endif
