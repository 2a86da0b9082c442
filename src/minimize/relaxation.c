/* The chordal relaxation (Martinec and Pajdla, CVPR 2007). A pose sees each axis of the world as a
 * vector v, and an edge says that v_B = Z^T v_A. With no constraint on their lengths, the vectors
 * solve a linear system. With the orientations known, so do the positions. */
#include "minimize/relaxation.h"

#include <float.h>
#include <stdlib.h>

#include "minimize/weights.h"
#include "problem/placement.h"

enum { AXES = 2 }; /* the third is their cross product; in the plane one will do */

/* ---- Orientations ---- */

static void inverse_rotation(hlm_manifold manifold, const double *pose, double matrix[9]) {
    double in_space[7];
    hlm_pose_in_space(manifold, pose, in_space);
    hlm_quat_inverse_matrix(in_space + 3, matrix);
}

/* The axes that one solve is for. */
typedef struct {
    int32_t first;
    /* Then a pose's vector ends with its position t along the axis, and an edge that moves by d
     * also says that t_B = t_A + d . v_A. A landmark is its t alone. */
    bool with_positions;
    double push;
} axis_choice;

static int32_t dimension_of(hlm_manifold manifold) {
    return manifold == HLM_SE2 ? 2 : 3;
}

/* How many of them a variable's block takes. */
static int32_t count_axes(hlm_manifold manifold, axis_choice axes) {
    if (axes.with_positions) return manifold == HLM_SE2 || manifold == HLM_SE3;
    if (manifold == HLM_SO3) return 1;
    if (!hlm_can_relax(manifold) || axes.first > 0) return 0;
    return manifold == HLM_SE2 ? 1 : AXES;
}

static hlm_node axes_of(hlm_manifold manifold, const double *pose, axis_choice axes) {
    const int32_t n = dimension_of(manifold), count = count_axes(manifold, axes);
    if (count == 0) return (hlm_node){0};
    hlm_node node = {n + axes.with_positions, .rows = count * (n + axes.with_positions)};
    double inverse[9];
    inverse_rotation(manifold, pose, inverse);
    for (int32_t axis = 0; axis < count; axis++)
        for (int32_t i = 0; i < n; i++) node.x[axis * n + i] = inverse[3 * i + axes.first + axis];
    if (axes.with_positions) node.x[n] = pose[axes.first];
    return node;
}

static hlm_coupling link_of(const hlm_batch *batch, int64_t factor, axis_choice axes) {
    const int32_t n = dimension_of(batch->spaces[0].manifold);
    const double weight = hlm_rotation_weight(batch, factor),
                 *z = hlm_measurement_of(batch, factor);
    hlm_coupling link = {.weights = {weight, weight, weight}};
    double turn[9];
    inverse_rotation(batch->spaces[0].manifold, z, turn);
    for (int32_t i = 0; i < n; i++) memcpy(link.map[i], turn + 3 * i, n * sizeof(double));
    if (!axes.with_positions) return link;
    memcpy(link.map[n], z, n * sizeof(double));
    link.map[n][n] = 1;
    link.weights[n] = hlm_position_weight(batch, factor);
    return link;
}

static void add_rotations(hlm_laplacian *graph, hlm_manifold manifold, axis_choice axes) {
    const hlm_batch *edges = &graph->engine->problem->batches[hlm_between_type(manifold)];
    const hlm_batch *priors = &graph->engine->problem->batches[hlm_prior_type(manifold)];
    for (int64_t f = 0; f < edges->count; f++) {
        const hlm_coupling link = link_of(edges, f, axes);
        hlm_laplacian_link(graph, edges, f, &link);
    }
    for (int64_t f = 0; f < priors->count; f++) {
        double placed[HLM_MAX_POSE_VALUES];
        hlm_place_at_prior(priors->type, hlm_measurement_of(priors, f), placed);
        const hlm_node target = axes_of(manifold, placed, axes);
        const hlm_coupling link = link_of(priors, f, axes);
        hlm_laplacian_pull(graph, priors->variables[f], target.x, link.weights);
    }
}

static void add_sightings(hlm_laplacian *graph, const hlm_batch *batch, const double *state,
                          int32_t axis) {
    const hlm_variable *variables = graph->engine->problem->variables;
    const int32_t n = batch->residual_size;
    double origin[HLM_MAX_POSE_VALUES];
    hlm_set_identity(batch->spaces[0].manifold, batch->spaces[0].value_size, origin);
    for (int64_t f = 0; f < batch->count; f++) {
        const int32_t landmark = batch->variables[2 * f + 1];
        hlm_node *node = &graph->nodes[landmark];
        node->dimension = node->rows = 1;
        node->x[0] = state[variables[landmark].offset + axis];
        hlm_coupling link = {.weights = {hlm_position_weight(batch, f)}};
        hlm_place_second(batch->type, origin, hlm_measurement_of(batch, f), link.map[0]);
        link.map[0][n] = 1;
        hlm_laplacian_link(graph, batch, f, &link);
    }
}

static hlm_status solve_for_axes(hlm_laplacian *graph, const double *state, axis_choice axes,
                                 double (*seen)[AXES][3]) {
    const hlm_problem *problem = graph->engine->problem;
    const hlm_variable *variables = problem->variables;
    hlm_laplacian_clear(graph);
    for (int32_t v = 0; v < problem->variable_count; v++) {
        graph->nodes[v] = axes_of(variables[v].manifold, state + variables[v].offset, axes);
        if (axes.with_positions) hlm_laplacian_push(graph, v, graph->nodes[v].rows - 1, axes.push);
    }
    for (hlm_manifold manifold = HLM_SE2; manifold < HLM_MANIFOLDS; manifold++)
        if (count_axes(manifold, axes) > 0) add_rotations(graph, manifold, axes);
    for (int32_t i = 0; i < HLM_COUNT_OF(HLM_SIGHTING_TYPES) && axes.with_positions; i++)
        add_sightings(graph, &problem->batches[HLM_SIGHTING_TYPES[i]], state, axes.first);
    HLM_TRY(hlm_laplacian_solve(graph));
    for (int32_t v = 0; v < problem->variable_count; v++) {
        const int32_t n = dimension_of(variables[v].manifold);
        for (int32_t axis = 0; axis < count_axes(variables[v].manifold, axes); axis++)
            memcpy(seen[v][axes.first + axis], graph->nodes[v].x + axis * n, n * sizeof(double));
    }
    return HLM_OK;
}

/* Noise makes the vectors shrink with the distance from what holds them, so their squares may be
 * out of range. */
static bool give_unit_length(double v[3]) {
    const double largest = HLM_MAX(fabs(v[0]), HLM_MAX(fabs(v[1]), fabs(v[2])));
    if (!(largest >= DBL_MIN)) return false;
    for (int i = 0; i < 3; i++) v[i] /= largest;
    const double scale = 1 / sqrt(hlm_dot3(v, v));
    for (int i = 0; i < 3; i++) v[i] *= scale;
    return isfinite(scale);
}

/* The rotation whose first two rows are nearest to x and y. */
static bool nearest_rotation(double x[3], double y[3], double q[4]) {
    if (!give_unit_length(x) || !give_unit_length(y)) return false;
    double sum[3], difference[3], rows[9];
    for (int i = 0; i < 3; i++) sum[i] = x[i] + y[i], difference[i] = x[i] - y[i];
    if (!give_unit_length(sum) || !give_unit_length(difference)) return false;
    for (int i = 0; i < 3; i++)
        rows[i] = (sum[i] + difference[i]) * M_SQRT1_2,
        rows[3 + i] = (sum[i] - difference[i]) * M_SQRT1_2;
    hlm_cross(rows, rows + 3, rows + 6);
    hlm_quat_from_inverse_matrix(rows, q);
    q[3] = -q[3];
    return true;
}

static void orient(hlm_manifold manifold, double seen[AXES][3], double *pose) {
    const double cosine = seen[0][0] + seen[1][1], sine = seen[1][0] - seen[0][1];
    if (manifold == HLM_SE2)
        pose[2] = fabs(cosine) + fabs(sine) >= DBL_MIN ? atan2(sine, cosine) : (double)NAN;
    else if (!nearest_rotation(seen[0], seen[1], pose + hlm_quaternion_at(manifold)))
        pose[hlm_quaternion_at(manifold)] = (double)NAN;
}

static hlm_status relax(hlm_laplacian *graph, axis_choice axes, double *state) {
    const hlm_engine *engine = graph->engine;
    const hlm_variable *variables = engine->problem->variables;
    const int32_t count = engine->problem->variable_count;
    double(*seen)[AXES][3] = calloc((size_t)count, sizeof *seen);
    if (!seen) return HLM_FAIL_MEMORY(engine->context.error);
    const axis_choice second = {1, axes.with_positions, axes.push};
    bool needs_second = false;
    for (int32_t v = 0; v < count; v++) needs_second |= count_axes(variables[v].manifold, second);
    hlm_status status = solve_for_axes(graph, state, axes, seen);
    if (status == HLM_OK && needs_second) status = solve_for_axes(graph, state, second, seen);
    for (int32_t v = 0; v < count && status == HLM_OK; v++)
        if (count_axes(variables[v].manifold, axes) > 0 && engine->layout.column_of[v] != HLM_NONE)
            orient(variables[v].manifold, seen[v], state + variables[v].offset);
    free(seen);
    return status;
}

hlm_status hlm_relax_orientations(hlm_laplacian *graph, double *state) {
    return relax(graph, (axis_choice){0}, state);
}

hlm_status hlm_relax_jointly(hlm_laplacian *graph, double push, double *state) {
    return relax(graph, (axis_choice){0, true, push}, state);
}

/* ---- Positions ---- */

static void add_positions(hlm_laplacian *graph, const hlm_batch *batch, const double *state) {
    const int32_t n = hlm_position_size(batch->spaces[0].manifold, batch->spaces[0].value_size);
    for (int64_t f = 0; f < batch->count && n > 0; f++) {
        const int32_t v = batch->variables[f * batch->arity];
        const double *pose = state + graph->engine->problem->variables[v].offset;
        const double weight = hlm_position_weight(batch, f);
        hlm_coupling link = {{{1}, {0, 1}, {0, 0, 1}}, .weights = {weight, weight, weight}};
        double placed[HLM_MAX_POSE_VALUES] = {0};
        if (batch->arity == 1) {
            hlm_place_at_prior(batch->type, hlm_measurement_of(batch, f), placed);
            hlm_laplacian_pull(graph, v, placed, link.weights);
            continue;
        }
        hlm_place_second(batch->type, pose, hlm_measurement_of(batch, f), placed);
        for (int32_t i = 0; i < n; i++) link.shift[i] = placed[i] - pose[i];
        hlm_laplacian_link(graph, batch, f, &link);
    }
}

hlm_status hlm_relax_positions(hlm_laplacian *graph, double *state) {
    const hlm_problem *problem = graph->engine->problem;
    const hlm_variable *variables = problem->variables;
    hlm_laplacian_clear(graph);
    bool has_positions = false;
    for (int32_t v = 0; v < problem->variable_count; v++) {
        hlm_node *node = &graph->nodes[v];
        const int32_t size = hlm_position_size(variables[v].manifold, variables[v].value_size);
        node->rows = node->dimension = size <= 3 ? size : 0;
        memcpy(node->x, state + variables[v].offset, node->rows * sizeof(double));
        has_positions |= node->rows > 0;
    }
    if (!has_positions) return HLM_OK;
    for (hlm_factor_type type = 0; type < HLM_BUILT_IN_TYPES; type++)
        if (!hlm_is_registration(type)) add_positions(graph, &problem->batches[type], state);
    HLM_TRY(hlm_laplacian_solve(graph));
    for (int32_t v = 0; v < problem->variable_count; v++)
        memcpy(state + variables[v].offset, graph->nodes[v].x,
               graph->nodes[v].rows * sizeof(double));
    return HLM_OK;
}
