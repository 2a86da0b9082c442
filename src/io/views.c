#include "io/views.h"

#include <inttypes.h>
#include <stdlib.h>

#include "io/extrinsics.h"
#include "problem/bundle_ids.h"
#include "problem/placement.h"
#include "problem/reprojections.h"

enum { NOT_A_POINT = -2 };

static hlm_view view_in(const hlm_batch *batch, int64_t factor) {
    const int32_t *variables = batch->variables + factor * batch->arity;
    return (hlm_view){.pose = variables[HLM_POSE_SLOT],
                      .intrinsics = variables[HLM_INTRINSICS_SLOT],
                      .sensor = hlm_has_rig(batch->type) ? variables[HLM_SENSOR_SLOT] : HLM_NONE,
                      .model = hlm_model_of(batch->type)};
}

const hlm_view *hlm_view_of(const hlm_views *list, const hlm_batch *batch, int64_t factor) {
    const hlm_view wanted = view_in(batch, factor);
    for (int32_t i = list->numbers[wanted.pose]; i >= 0; i = list->views[i].next) {
        const hlm_view *view = &list->views[i];
        if (view->intrinsics == wanted.intrinsics && view->sensor == wanted.sensor &&
            view->model == wanted.model)
            return view;
    }
    return NULL;
}

static bool add_view(hlm_views *list, hlm_view view) {
    if (!hlm_reserve(&list->views, &list->views_capacity, list->view_count + 1, sizeof view))
        return false;
    int32_t *link = &list->numbers[view.pose];
    while (*link >= 0) link = &list->views[*link].next;
    *link = list->view_count;
    view.next = HLM_NONE;
    list->views[list->view_count++] = view;
    for (int32_t i = 0; i < 2; i++) {
        const int32_t part = i ? view.sensor : view.intrinsics;
        if (part != HLM_NONE && list->numbers[part] == HLM_NONE) list->numbers[part] = NOT_A_POINT;
    }
    return true;
}

/* No factor pairs it with intrinsics, but in a bundle of BAL's shape those come next. */
static hlm_view unobserved_view(const hlm_problem *problem, int32_t pose) {
    const hlm_variable *variable = &problem->variables[pose];
    const uint64_t id = hlm_bundle_id(HLM_ID_INTRINSICS, hlm_id_number(variable->id));
    bool is_bal = false;
    for (int32_t b = 0; b < problem->batch_count; b++)
        is_bal |= problem->batches[b].type == HLM_BAL_TYPE;
    const bool paired = is_bal && hlm_problem_find(problem, id) == pose + 1 &&
                        variable[1].manifold == HLM_VECTOR && variable[1].value_size == 3;
    return (hlm_view){.pose = pose,
                      .intrinsics = paired ? pose + 1 : HLM_NONE,
                      .sensor = HLM_NONE,
                      .model = HLM_CAMERA_BAL};
}

static bool find_views(hlm_views *list) {
    const hlm_problem *problem = list->problem;
    for (int32_t b = 0; b < problem->batch_count; b++) {
        const hlm_batch *batch = &problem->batches[b];
        for (int64_t f = 0; hlm_is_reprojection(batch->type) && f < batch->count; f++) {
            if (!hlm_view_of(list, batch, f) && !add_view(list, view_in(batch, f))) return false;
            list->numbers[batch->variables[(f + 1) * batch->arity - 1]] = 0;
        }
    }
    const bool has_bundle_ids = problem->batch_count > HLM_BUILT_IN_TYPES;
    for (int32_t v = 0; v < problem->variable_count; v++) {
        const hlm_variable *variable = &problem->variables[v];
        if (list->numbers[v] != HLM_NONE) continue;
        if (has_bundle_ids &&
            (hlm_id_is(variable->id, HLM_ID_INTRINSICS) || hlm_id_is(variable->id, HLM_ID_SENSOR)))
            continue;
        if (hlm_variable_is_pose(variable)) {
            if (!add_view(list, unobserved_view(problem, v))) return false;
        } else if (variable->value_size == 2 || variable->value_size == 3) {
            list->numbers[v] = 0;
        }
    }
    return true;
}

static hlm_status list_views(hlm_problem *problem, hlm_views *list) {
    *list = (hlm_views){.problem = problem};
    list->numbers = HLM_NEW_UNSET(&list->arena, problem->variable_count);
    list->points = HLM_NEW(&list->arena, int32_t, problem->variable_count);
    if (list->arena.failed || !find_views(list)) return HLM_FAIL_MEMORY(&problem->error);
    list->order = HLM_NEW(&list->arena, int32_t, list->view_count);
    if (!list->order) return HLM_FAIL_MEMORY(&problem->error);
    for (int32_t v = 0, number = 0; v < problem->variable_count; v++) {
        if (hlm_variable_is_pose(&problem->variables[v])) {
            for (int32_t i = list->numbers[v]; i >= 0; i = list->views[i].next)
                list->order[number] = i, list->views[i].number = number++;
        } else if (list->numbers[v] >= 0) {
            list->numbers[v] = list->point_count;
            list->points[list->point_count++] = v;
        }
    }
    return HLM_OK;
}

hlm_status hlm_write_views(hlm_problem *problem, hlm_views_writer write, hlm_output *output) {
    hlm_views list;
    hlm_status status = list_views(problem, &list);
    if (status == HLM_OK) status = write(&list, output);
    hlm_arena_release(&list.arena);
    free(list.views);
    return status;
}

void hlm_view_pose(const hlm_views *list, const hlm_view *view, double pose[7]) {
    const double *body = hlm_values_of(list->problem, view->pose);
    hlm_pose_in_space(list->problem->variables[view->pose].manifold, body, pose);
    if (view->sensor != HLM_NONE)
        hlm_mount_sensor(hlm_values_of(list->problem, view->sensor), pose);
}

/* Whether the intrinsics project as f, k1 and k2 alone do, about the principal point. */
static bool is_radial(hlm_camera_model model, const double *intrinsics) {
    if (model == HLM_CAMERA_BAL) return true;
    if (model > HLM_CAMERA_OPENCV && model != HLM_CAMERA_FULL_OPENCV) return false;
    const hlm_camera_shape shape = hlm_camera_shape_of(model);
    for (int32_t i = shape.focal_lengths + 4; i < shape.size; i++)
        if (intrinsics[i] != 0) return false;
    return intrinsics[0] == intrinsics[shape.focal_lengths - 1];
}

static hlm_status check_factors(const hlm_problem *problem, const char *format,
                                const hlm_output *output) {
    for (int32_t b = 0; b < problem->batch_count; b++) {
        const hlm_batch *batch = &problem->batches[b];
        if (batch->count > 0 && !hlm_is_reprojection(batch->type))
            return HLM_FAIL(output->error, HLM_BAD_INPUT,
                            "%s: %s holds only observations of points by cameras, and the problem "
                            "has other factors; choose another output format",
                            output->name, format);
        for (int64_t i = 0; batch->weighted && i < 3 * (int64_t)batch->count; i++)
            if (batch->information[i] != (i % 3 != 1))
                return HLM_FAIL(output->error, HLM_BAD_INPUT,
                                "%s: %s has no weights for observations; save the estimate with "
                                "hlm_problem_get_values",
                                output->name, format);
    }
    return HLM_OK;
}

hlm_status hlm_check_bal_views(const hlm_views *list, const char *format,
                               const hlm_output *output) {
    const hlm_problem *problem = list->problem;
    HLM_TRY(check_factors(problem, format, output));
    if (list->view_count == 0 && list->point_count == 0)
        return HLM_FAIL(output->error, HLM_BAD_INPUT,
                        "%s: there are no images or points for %s to hold; choose another output "
                        "format",
                        output->name, format);
    for (int32_t i = 0; i < list->point_count; i++)
        if (problem->variables[list->points[i]].value_size != 3)
            return HLM_FAIL(output->error, HLM_BAD_INPUT,
                            "%s: %s has no points in the plane; choose another output format",
                            output->name, format);
    int32_t converted = 0, bare = 0;
    for (int32_t i = 0; i < list->view_count; i++) {
        const hlm_view *view = &list->views[i];
        bare += view->intrinsics == HLM_NONE;
        converted += view->model != HLM_CAMERA_BAL || view->sensor != HLM_NONE;
        if (view->intrinsics != HLM_NONE &&
            !is_radial(view->model, hlm_values_of(problem, view->intrinsics)))
            return HLM_FAIL(output->error, HLM_BAD_INPUT,
                            "%s: %s has one focal length and two radial terms, which cannot "
                            "express camera %" PRIu64 " (model %d); undistort the images first, "
                            "or write COLMAP",
                            output->name, format,
                            hlm_id_number(problem->variables[view->intrinsics].id), view->model);
    }
    if (converted > 0)
        hlm_problem_warn(problem,
                         "%s: %s keeps no ids, image names, sizes, principal points, shared "
                         "intrinsics or rigs; each of %d images became a camera of its own",
                         output->name, format, converted);
    if (bare > 0)
        hlm_problem_warn(problem, "%s: %d poses observe nothing; their intrinsics are written as 0",
                         output->name, bare);
    return HLM_OK;
}

void hlm_bal_view(const hlm_views *list, const hlm_view *view, hlm_bal_camera *camera) {
    *camera = (hlm_bal_camera){0};
    hlm_view_pose(list, view, camera->pose);
    if (view->intrinsics == HLM_NONE) return;
    const double *intrinsics = hlm_values_of(list->problem, view->intrinsics);
    const hlm_camera_shape shape = hlm_camera_shape_of(view->model);
    const int32_t distortion = view->model == HLM_CAMERA_BAL ? 1 : shape.focal_lengths + 2;
    camera->intrinsics[0] = intrinsics[0];
    for (int32_t i = 0; i < 2 && distortion + i < shape.size; i++)
        camera->intrinsics[1 + i] = intrinsics[distortion + i];
    if (view->model != HLM_CAMERA_BAL) hlm_flip_y_and_z(camera->pose);
}

void hlm_bal_pixel(const hlm_views *list, const hlm_batch *batch, int64_t factor, double pixel[2]) {
    memcpy(pixel, batch->measurements + 2 * factor, 2 * sizeof *pixel);
    const hlm_view view = view_in(batch, factor);
    if (view.model == HLM_CAMERA_BAL) return;
    const double *centre = hlm_values_of(list->problem, view.intrinsics) +
                           hlm_camera_shape_of(view.model).focal_lengths;
    pixel[0] -= centre[0], pixel[1] = centre[1] - pixel[1];
}
