/* The chordal relaxation (Martinec and Pajdla, CVPR 2007). A pose sees each axis of the world as a
 * vector v, and an edge says that v_B = Z^T v_A. With no constraint on their lengths, the vectors
 * solve a linear system. With the orientations known, so do the positions. */
#include "minimize/relaxation.h"

#include <float.h>

#include "problem/placement.h"

enum { AXES = 2 }; /* the third is their cross product; in the plane one will do */

/* A harmonic mean over `count` residuals, so that a measurement that knows nothing of one of them
 * counts for nothing. */
static double mean_weight(const hlm_batch *batch, int64_t factor, int32_t first, int32_t count) {
    const int32_t n = batch->residual_size;
    const double *information = batch->information + factor * HLM_TRIANGLE(n);
    double variance = 0;
    for (int32_t i = first; i < first + count; i++)
        variance += 1 / fabs(information[hlm_information_index(n, i, i)]);
    return count / variance;
}

static const double *measurement_of(const hlm_batch *batch, int64_t factor) {
    return batch->measurements + factor * batch->measurement_size;
}

/* ---- Orientations ---- */

static double rotation_weight(const hlm_batch *batch, int64_t factor) {
    const hlm_manifold manifold = batch->spaces[0].manifold;
    if (manifold == HLM_SE2) return mean_weight(batch, factor, 2, 1);
    return mean_weight(batch, factor, manifold == HLM_SE3 ? 3 : 0, 3);
}

static void inverse_rotation(hlm_manifold manifold, const double *pose, double matrix[9]) {
    double in_space[7];
    hlm_pose_in_space(manifold, pose, in_space);
    hlm_quat_inverse_matrix(in_space + 3, matrix);
}

/* The axes that `pose` sees, from the `first` on and as many as its block has room for. */
static hlm_node axes_of(hlm_manifold manifold, const double *pose, int32_t first) {
    if (!hlm_can_relax(manifold) || (first > 0 && manifold != HLM_SO3)) return (hlm_node){0};
    hlm_node node = {.dimension = manifold == HLM_SE2 ? 2 : 3};
    node.rows = node.dimension * (manifold == HLM_SE2 || manifold == HLM_SO3 ? 1 : AXES);
    double inverse[9];
    inverse_rotation(manifold, pose, inverse);
    for (int32_t i = 0; i < node.rows; i++)
        node.x[i] = inverse[3 * (i % node.dimension) + first + i / node.dimension];
    return node;
}

static void add_rotations(hlm_laplacian *graph, hlm_manifold manifold, int32_t first_axis) {
    const hlm_batch *edges = &graph->engine->problem->batches[hlm_between_type(manifold)];
    const hlm_batch *priors = &graph->engine->problem->batches[hlm_prior_type(manifold)];
    double turn[9], placed[HLM_MAX_POSE_VALUES];
    for (int64_t f = 0; f < edges->count; f++) {
        inverse_rotation(manifold, measurement_of(edges, f), turn);
        hlm_laplacian_link(graph, edges, f, turn, (double[3]){0}, rotation_weight(edges, f));
    }
    for (int64_t f = 0; f < priors->count; f++) {
        hlm_place_at_prior(priors->type, measurement_of(priors, f), placed);
        const hlm_node target = axes_of(manifold, placed, first_axis);
        hlm_laplacian_pull(graph, priors->variables[f], target.x, rotation_weight(priors, f));
    }
}

static hlm_status solve_for_axes(hlm_laplacian *graph, const double *state, int32_t first,
                                 double (*seen)[AXES][3]) {
    const hlm_problem *problem = graph->engine->problem;
    const hlm_variable *variables = problem->variables;
    hlm_laplacian_clear(graph);
    for (int32_t v = 0; v < problem->variable_count; v++)
        graph->nodes[v] = axes_of(variables[v].manifold, state + variables[v].offset, first);
    for (hlm_manifold manifold = HLM_SE2; manifold < HLM_MANIFOLDS; manifold++)
        if (hlm_can_relax(manifold)) add_rotations(graph, manifold, first);
    HLM_TRY(hlm_laplacian_solve(graph));
    for (int32_t v = 0; v < problem->variable_count; v++)
        for (int32_t i = 0; i < graph->nodes[v].rows; i++)
            seen[v][first + i / 3][i % 3] = graph->nodes[v].x[i];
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
    if (manifold == HLM_SE2)
        pose[2] = fabs(seen[0][0]) + fabs(seen[0][1]) >= DBL_MIN ? atan2(-seen[0][1], seen[0][0])
                                                                 : (double)NAN;
    else if (!nearest_rotation(seen[0], seen[1], pose + hlm_quaternion_at(manifold)))
        pose[hlm_quaternion_at(manifold)] = (double)NAN;
}

hlm_status hlm_relax_orientations(hlm_laplacian *graph, hlm_arena *scratch, double *state) {
    const hlm_engine *engine = graph->engine;
    const hlm_variable *variables = engine->problem->variables;
    const int32_t count = engine->problem->variable_count;
    double(*seen)[AXES][3] = hlm_arena_take(scratch, count, sizeof *seen);
    if (!seen) return HLM_FAIL_MEMORY(engine->context.error);
    bool takes_one_axis_at_a_time = false;
    for (int32_t v = 0; v < count; v++)
        takes_one_axis_at_a_time |= variables[v].manifold == HLM_SO3;
    HLM_TRY(solve_for_axes(graph, state, 0, seen));
    if (takes_one_axis_at_a_time) HLM_TRY(solve_for_axes(graph, state, 1, seen));
    for (int32_t v = 0; v < count; v++)
        if (hlm_can_relax(variables[v].manifold) && engine->layout.column_of[v] != HLM_NONE)
            orient(variables[v].manifold, seen[v], state + variables[v].offset);
    return HLM_OK;
}

/* ---- Positions ---- */

static void add_positions(hlm_laplacian *graph, const hlm_batch *batch, const double *state) {
    static const double NO_TURN[9] = {1, 0, 0, 0, 1, 0, 0, 0, 1};
    const hlm_manifold manifold = batch->spaces[0].manifold;
    const int32_t n = hlm_position_size(manifold, 0), first = manifold == HLM_SIM3 ? 3 : 0;
    for (int64_t f = 0; f < batch->count && n > 0; f++) {
        const int32_t v = batch->variables[f * batch->arity];
        const double *pose = state + graph->engine->problem->variables[v].offset;
        double placed[HLM_MAX_POSE_VALUES] = {0};
        if (batch->arity == 1) {
            hlm_place_at_prior(batch->type, measurement_of(batch, f), placed);
            hlm_laplacian_pull(graph, v, placed, mean_weight(batch, f, first, n));
            continue;
        }
        hlm_place_second(batch->type, pose, measurement_of(batch, f), placed);
        for (int32_t i = 0; i < n; i++) placed[i] -= pose[i];
        hlm_laplacian_link(graph, batch, f, NO_TURN, placed, mean_weight(batch, f, first, n));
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
        add_positions(graph, &problem->batches[type], state);
    HLM_TRY(hlm_laplacian_solve(graph));
    for (int32_t v = 0; v < problem->variable_count; v++)
        memcpy(state + variables[v].offset, graph->nodes[v].x,
               graph->nodes[v].rows * sizeof(double));
    return HLM_OK;
}
