/* Any problem's poses, as a path through space. */
#ifndef HLM_IO_TRAJECTORY_H
#define HLM_IO_TRAJECTORY_H

#include "problem/problem.h"

typedef struct {
    uint64_t id;    /* in a bundle that was read or generated, the file's own number */
    double pose[7]; /* with a unit quaternion */
    bool has_value;
} hlm_waypoint;

typedef struct {
    hlm_waypoint *at; /* from malloc, by id */
    int32_t count;
    bool has_free_scale; /* as bundles and similarities have */
    bool lacks_ids;      /* it is a KITTI file's */
} hlm_trajectory;

/* `values` are laid out as the problem's. Cameras' poses on their rigs and unregistered cameras are
 * left out. False if memory ran out. */
bool hlm_trajectory_of(const hlm_problem *problem, const double *values, hlm_trajectory *path);

/* Whether the ids count up in ones. */
static inline bool hlm_has_no_gaps(const hlm_trajectory *path) {
    return path->count == 0 ||
           path->at[path->count - 1].id - path->at[0].id == (uint64_t)path->count - 1;
}

#endif
