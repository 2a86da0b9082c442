#include "problem/reprojections.h"

#include <stdatomic.h>

static void copy_row(const double *row, int32_t size, int64_t index, double *jacobian) {
    memcpy(jacobian + index * size, row, (size_t)size * sizeof *row);
}

/* `user` carries the type. */
static int32_t evaluate(void *user, const hlm_evaluation *at) {
    const hlm_factor_type type = (hlm_factor_type)(intptr_t)user;
    const hlm_camera_model model = hlm_model_of(type);
    const int32_t size = hlm_camera_shape_of(model).size, point_slot = hlm_has_rig(type) ? 3 : 2;
    for (int64_t f = 0; f < at->count; f++) {
        const double *point = at->values[point_slot] + 3 * f;
        hlm_camera_frame frame;
        hlm_projection projection;
        double local[3], by_point[3], by_pose[6];
        hlm_place_camera(at->values[HLM_POSE_SLOT] + 7 * f,
                         hlm_has_rig(type) ? at->values[HLM_SENSOR_SLOT] + 7 * f : NULL, &frame);
        hlm_into_camera(&frame, point, local);
        hlm_project(model, at->values[HLM_INTRINSICS_SLOT] + size * f, local, &projection);
        for (int64_t r = 0, row = 2 * f; r < 2; r++, row++) {
            at->residuals[row] = projection.pixel[r] - at->measurements[row];
            if (!at->jacobians) continue;
            hlm_row_by_point(&frame, projection.by_point[r], by_point);
            copy_row(by_point, 3, row, at->jacobians[point_slot]);
            copy_row(projection.by_intrinsics[r], size, row, at->jacobians[HLM_INTRINSICS_SLOT]);
            hlm_row_by_pose(by_point, point, frame.body, by_pose);
            copy_row(by_pose, 6, row, at->jacobians[HLM_POSE_SLOT]);
            if (!hlm_has_rig(type)) continue;
            hlm_row_by_sensor(&frame, by_point, point, by_pose);
            copy_row(by_pose, 6, row, at->jacobians[HLM_SENSOR_SLOT]);
        }
    }
    return 0;
}

hlm_batch *hlm_add_reprojection_batch(hlm_problem *problem, hlm_factor_type type) {
    hlm_batch *batch = hlm_problem_add_batch(problem, type, hlm_has_rig(type) ? 4 : 3);
    if (!batch) return NULL;
    batch->residual_size = batch->measurement_size = 2;
    batch->evaluate = evaluate;
    batch->user = (void *)(intptr_t)type; // NOLINT(performance-no-int-to-ptr)
    batch->spaces[HLM_POSE_SLOT] = batch->spaces[HLM_SENSOR_SLOT] = (hlm_space)HLM_POSE3;
    batch->spaces[HLM_INTRINSICS_SLOT] =
        (hlm_space){HLM_VECTOR, hlm_camera_shape_of(hlm_model_of(type)).size};
    batch->spaces[batch->arity - 1] = (hlm_space)HLM_POINT3;
    return batch;
}

bool hlm_is_bundle(const hlm_problem *problem) {
    for (int32_t b = HLM_BUILT_IN_TYPES; b < problem->batch_count; b++)
        if (hlm_is_reprojection(problem->batches[b].type) && problem->batches[b].count > 0)
            return true;
    return false;
}

double hlm_observed_depth(const hlm_problem *problem, const hlm_batch *batch, int64_t factor,
                          const double *state) {
    const int32_t *variables = batch->variables + factor * batch->arity;
    const hlm_variable *all = problem->variables;
    hlm_camera_frame frame;
    double local[3];
    hlm_place_camera(
        state + all[variables[HLM_POSE_SLOT]].offset,
        hlm_has_rig(batch->type) ? state + all[variables[HLM_SENSOR_SLOT]].offset : NULL, &frame);
    hlm_into_camera(&frame, state + all[variables[batch->arity - 1]].offset, local);
    return hlm_depth(hlm_model_of(batch->type), local);
}

enum { FACTORS_PER_TASK = 16384 };

typedef struct {
    const hlm_problem *problem;
    const hlm_batch *batch;
    const double *state;
    atomic_llong count;
} census;

static void count_behind(void *context, int32_t index, int32_t thread) {
    (void)thread;
    census *c = context;
    const int64_t first = (int64_t)index * FACTORS_PER_TASK;
    int64_t count = 0;
    for (int64_t f = first; f < HLM_MIN(first + FACTORS_PER_TASK, c->batch->count); f++)
        count += hlm_observed_depth(c->problem, c->batch, f, c->state) < 0;
    atomic_fetch_add(&c->count, count);
}

int64_t hlm_count_behind(const hlm_problem *problem, const double *state, hlm_pool *pool) {
    census c = {.problem = problem, .state = state};
    for (c.batch = problem->batches; c.batch < problem->batches + problem->batch_count; c.batch++)
        if (hlm_is_reprojection(c.batch->type))
            hlm_pool_run(pool, HLM_CEIL_DIV(c.batch->count, FACTORS_PER_TASK), count_behind, &c);
    return c.count;
}

static hlm_hold unrefined_intrinsics(hlm_camera_model model, const hlm_options *options) {
    const hlm_camera_shape shape = hlm_camera_shape_of(model);
    const uint32_t all = (1U << shape.size) - 1, focal = (1U << shape.focal_lengths) - 1;
    const uint32_t centre = ((1U << shape.principal_point) - 1) << shape.focal_lengths;
    const uint32_t held = (options->hold_focal_length ? focal : 0) |
                          (options->refine_principal_point ? 0 : centre) |
                          (options->hold_distortion ? all & ~(focal | centre) : 0);
    return held == all ? HLM_HOLD_ALL : (hlm_hold)held;
}

void hlm_hold_in_bundle(const hlm_problem *problem, const hlm_options *options, hlm_hold *holds) {
    const hlm_batch *end = problem->batches + problem->batch_count;
    for (int32_t v = 0; v < problem->variable_count; v++) holds[v] = HLM_HOLD_ALL;
    for (const hlm_batch *batch = problem->batches; batch < end; batch++) {
        const int32_t *variables = batch->variables;
        for (int64_t i = 0, count = (int64_t)batch->count * batch->arity; i < count; i++)
            holds[variables[i]] = 0;
    }
    for (int32_t v = 0; v < problem->variable_count; v++)
        if (problem->variables[v].fixed) holds[v] = HLM_HOLD_ALL;
    for (const hlm_batch *batch = problem->batches; batch < end; batch++) {
        if (!hlm_is_reprojection(batch->type)) continue;
        hlm_hold by_slot[4] = {options->hold_poses ? HLM_HOLD_ALL : 0,
                               unrefined_intrinsics(hlm_model_of(batch->type), options),
                               options->hold_rigs ? HLM_HOLD_ALL : 0};
        by_slot[batch->arity - 1] = options->hold_points ? HLM_HOLD_ALL : 0;
        for (int32_t slot = 0; slot < batch->arity; slot++)
            for (int64_t f = 0; by_slot[slot] && f < batch->count; f++)
                holds[batch->variables[f * batch->arity + slot]] |= by_slot[slot];
    }
}
