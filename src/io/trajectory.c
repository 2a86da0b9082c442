#include "io/trajectory.h"

#include <stdlib.h>

#include "io/format.h"
#include "problem/bundle_ids.h"
#include "problem/placement.h"
#include "problem/reprojections.h"

static bool was_read_as(const hlm_problem *problem, const hlm_file_format *format) {
    return problem->source && ((const hlm_source *)problem->source)->format == format;
}

/* A bundle's file need not have any observations. */
static bool has_cameras(const hlm_problem *problem) {
    return hlm_is_bundle(problem) || was_read_as(problem, &hlm_bal_format) ||
           was_read_as(problem, &hlm_bundler_format) || was_read_as(problem, &hlm_colmap_format);
}

static void mark_mounts(const hlm_problem *problem, bool *left_out) {
    for (const hlm_batch *batch = problem->batches; batch < problem->batches + problem->batch_count;
         batch++) {
        if (!hlm_is_reprojection(batch->type) || !hlm_has_rig(batch->type)) continue;
        for (int64_t f = 0; f < batch->count; f++)
            left_out[batch->variables[f * batch->arity + HLM_SENSOR_SLOT]] = true;
    }
}

/* Its intrinsics follow it, with a focal length of 0. */
static bool is_unregistered(const hlm_problem *problem, int32_t pose) {
    const uint64_t number = hlm_id_number(problem->variables[pose].id);
    return hlm_problem_find(problem, hlm_bundle_id(HLM_ID_INTRINSICS, number)) == pose + 1 &&
           problem->values[problem->variables[pose + 1].offset] == 0;
}

static int compare_ids(const void *a, const void *b) {
    const uint64_t left = ((const hlm_waypoint *)a)->id, right = ((const hlm_waypoint *)b)->id;
    return (left > right) - (left < right);
}

/* Returns how many poses are left. */
static int32_t choose_poses(const hlm_problem *problem, bool cameras, bool *left_out) {
    mark_mounts(problem, left_out);
    int32_t count = 0;
    for (int32_t v = 0; v < problem->variable_count; v++) {
        const hlm_variable *variable = &problem->variables[v];
        left_out[v] =
            left_out[v] || !hlm_variable_is_pose(variable) ||
            (cameras && (hlm_id_is(variable->id, HLM_ID_SENSOR) || is_unregistered(problem, v)));
        count += !left_out[v];
    }
    return count;
}

bool hlm_trajectory_of(const hlm_problem *problem, const double *values, hlm_trajectory *path) {
    const bool cameras = has_cameras(problem);
    *path = (hlm_trajectory){.has_free_scale = cameras,
                             .lacks_ids = was_read_as(problem, &hlm_kitti_format)};
    bool *left_out = calloc((size_t)problem->variable_count + 1, sizeof *left_out);
    if (!left_out) return false;
    path->at = calloc((size_t)choose_poses(problem, cameras, left_out) + 1, sizeof *path->at);
    bool bundle_ids = cameras;
    for (int32_t v = 0; path->at && v < problem->variable_count; v++) {
        if (left_out[v]) continue;
        const hlm_variable *variable = &problem->variables[v];
        hlm_waypoint *next = &path->at[path->count++];
        *next = (hlm_waypoint){.id = variable->id, .has_value = variable->has_value};
        hlm_pose_in_space(variable->manifold, values + variable->offset, next->pose);
        hlm_quat_normalise(next->pose + 3);
        path->has_free_scale |= variable->manifold == HLM_SIM3;
        bundle_ids &= hlm_id_is(variable->id, HLM_ID_POSE);
    }
    free(left_out);
    if (!path->at) return false;
    for (int32_t i = 0; bundle_ids && i < path->count; i++)
        path->at[i].id = hlm_id_number(path->at[i].id);
    qsort(path->at, (size_t)path->count, sizeof *path->at, compare_ids);
    return true;
}
