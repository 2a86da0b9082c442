/* The chordal relaxation (Martinec and Pajdla, CVPR 2007). A pose sees each axis of the world as a
 * vector v, and an edge says that v_B = Z^T v_A. With no constraint on their lengths, the vectors
 * solve a linear system. It has the pattern of the normal equations, so it is laid into their
 * blocks, as many axes as fit, and needs no analysis or memory of its own on the device. */
#include "minimize/relaxation.h"

#include <float.h>

#include "problem/components.h"
#include "problem/placement.h"

enum { AXES = 2 }; /* the third is their cross product; in the plane one will do */

typedef struct {
    const hlm_problem *problem;
    const hlm_layout *layout;
    const double *state;
    hlm_normal_system system;
    int32_t *islands;
    bool *is_oriented; /* per island */
    int32_t pass;
    double (*seen)[AXES][3]; /* per variable */
} relaxation;

/* The axes that a manifold's blocks hold in this pass. */
typedef struct {
    int32_t size, dimension, first, count;
} packing;

static packing packing_of(const relaxation *r, hlm_space space) {
    const int32_t size = hlm_space_steps(space), dimension = space.manifold == HLM_SE2 ? 2 : 3;
    const int32_t room = size / dimension, first = r->pass * room;
    const int32_t count = hlm_can_relax(space.manifold) ? HLM_MIN(room, dimension - 1 - first) : 0;
    return (packing){size, dimension, first, HLM_MAX(count, 0)};
}

static packing packing_at(const relaxation *r, int32_t v) {
    const hlm_variable *variable = &r->problem->variables[v];
    return packing_of(r, (hlm_space){variable->manifold, variable->value_size});
}

/* A harmonic mean, so that a measurement that knows nothing of the heading counts for nothing. */
static double rotation_weight(const hlm_batch *batch, int64_t factor) {
    const hlm_manifold manifold = batch->spaces[0].manifold;
    const int32_t n = batch->residual_size;
    const int32_t first = manifold == HLM_SE2 ? 2 : manifold == HLM_SE3 ? 3 : 0;
    const double *information = batch->information + factor * HLM_TRIANGLE(n);
    double variance = 0;
    for (int32_t i = first; i < HLM_MIN(first + 3, n); i++)
        variance += 1 / fabs(information[hlm_information_index(n, i, i)]);
    return 1 / variance;
}

static void inverse_rotation(hlm_manifold manifold, const double *pose, double matrix[9]) {
    double in_space[7];
    hlm_pose_in_space(manifold, pose, in_space);
    hlm_quat_inverse_matrix(in_space + 3, matrix);
}

static void add_to_diagonal(const relaxation *r, packing p, int32_t column, double weight) {
    double *block = r->system.matrix + r->layout->unknowns[column].diagonal;
    for (int32_t i = 0; i < p.count * p.dimension; i++) block[i * (p.size + 1)] += weight;
}

/* Draws a variable's vectors towards those of `pose`. */
static void pull(const relaxation *r, int32_t v, const double *pose, double weight) {
    const int32_t column = r->layout->column_of[v];
    if (column == HLM_NONE || !(weight > 0)) return;
    const packing p = packing_at(r, v);
    double inverse[9], *rhs = r->system.rhs + r->layout->unknowns[column].row;
    inverse_rotation(r->problem->variables[v].manifold, pose, inverse);
    add_to_diagonal(r, p, column, weight);
    for (int32_t axis = 0; axis < p.count; axis++)
        for (int32_t i = 0; i < p.dimension; i++)
            rhs[axis * p.dimension + i] += weight * inverse[3 * i + p.first + axis];
    r->is_oriented[r->islands[v]] = true;
}

static const double *value_of(const relaxation *r, int32_t v) {
    return r->state + r->problem->variables[v].offset;
}

static void add_edge(const relaxation *r, const hlm_batch *edges, packing p, int64_t f) {
    const double weight = rotation_weight(edges, f);
    const double *z = edges->measurements + f * edges->measurement_size;
    const int32_t *ends = edges->variables + 2 * f;
    const int32_t a = r->layout->column_of[ends[0]], b = r->layout->column_of[ends[1]];
    double turn[9], placed[HLM_MAX_POSE_VALUES];
    if (a == HLM_NONE || b == HLM_NONE) {
        const int32_t held = a == HLM_NONE ? 0 : 1;
        (held ? hlm_place_first : hlm_place_second)(edges->type, value_of(r, ends[held]), z,
                                                    placed);
        pull(r, ends[1 - held], placed, weight);
        return;
    }
    if (!(weight > 0)) return;
    inverse_rotation(edges->spaces[0].manifold, z, turn);
    add_to_diagonal(r, p, a, weight);
    add_to_diagonal(r, p, b, weight);
    double *block =
        r->system.matrix + r->layout->pattern.value[r->layout->pair_blocks[edges->type][f]];
    const int32_t b_stride = b > a ? 1 : p.size, a_stride = b > a ? p.size : 1;
    for (int32_t axis = 0; axis < p.count; axis++, block += p.dimension * (p.size + 1))
        for (int32_t i = 0; i < p.dimension; i++)
            for (int32_t j = 0; j < p.dimension; j++)
                block[i * b_stride + j * a_stride] -= weight * turn[3 * i + j];
}

static void add_factors(const relaxation *r, hlm_manifold manifold) {
    const hlm_batch *edges = &r->problem->batches[hlm_between_type(manifold)];
    const hlm_batch *priors = &r->problem->batches[hlm_prior_type(manifold)];
    const packing p = packing_of(r, edges->spaces[0]);
    if (p.count == 0) return;
    for (int64_t f = 0; f < edges->count; f++) add_edge(r, edges, p, f);
    for (int64_t f = 0; f < priors->count; f++) {
        double placed[HLM_MAX_POSE_VALUES];
        hlm_place_at_prior(priors->type, priors->measurements + f * priors->measurement_size,
                           placed);
        pull(r, priors->variables[f], placed, rotation_weight(priors, f));
    }
}

/* Holds the first pose of each island that is free to turn, and fills the rows that are spare. */
static void complete_diagonal(const relaxation *r) {
    for (int32_t v = 0; v < r->problem->variable_count; v++) {
        const int32_t column = r->layout->column_of[v];
        if (column == HLM_NONE) continue;
        const packing p = packing_at(r, v);
        double *block = r->system.matrix + r->layout->unknowns[column].diagonal;
        if (p.count > 0 && !r->is_oriented[r->islands[v]])
            pull(r, v, value_of(r, v), block[0] > 0 ? 1e8 * block[0] : 1);
        for (int32_t i = p.count * p.dimension; i < p.size; i++) block[i * (p.size + 1)] = 1;
    }
}

static void find_islands(const relaxation *r) {
    for (int32_t v = 0; v < r->problem->variable_count; v++) r->islands[v] = v;
    for (hlm_manifold manifold = HLM_SE2; manifold < HLM_MANIFOLDS; manifold++) {
        const hlm_batch *edges = &r->problem->batches[hlm_between_type(manifold)];
        for (int64_t f = 0; f < edges->count; f++) {
            const int32_t *ends = edges->variables + 2 * f, *column_of = r->layout->column_of;
            if (column_of[ends[0]] != HLM_NONE && column_of[ends[1]] != HLM_NONE &&
                rotation_weight(edges, f) > 0)
                hlm_join_labels(r->islands, ends[0], ends[1]);
        }
    }
    hlm_settle_labels(r->islands, r->problem->variable_count);
}

static hlm_status solve_pass(const relaxation *r, hlm_engine *engine) {
    const hlm_pattern *pattern = &r->layout->pattern;
    memset(r->system.matrix, 0, hlm_pattern_values(pattern) * sizeof(double));
    memset(r->system.rhs, 0, hlm_pattern_order(pattern) * sizeof(double));
    memset(r->is_oriented, 0, r->problem->variable_count * sizeof(bool));
    for (hlm_manifold manifold = HLM_SE2; manifold < HLM_MANIFOLDS; manifold++)
        add_factors(r, manifold);
    complete_diagonal(r);
    int32_t failed_row = HLM_NONE;
    HLM_TRY(engine->backend->solve_system(engine->work, r->system, 0, &failed_row));
    if (failed_row != HLM_NONE)
        return HLM_FAIL(engine->context.error, HLM_NUMERICAL_FAILURE,
                        "the information on rotations spans too many orders of magnitude for a "
                        "chordal start; use init tree or file");
    for (int32_t v = 0; v < r->problem->variable_count; v++) {
        const int32_t column = r->layout->column_of[v];
        const packing p = packing_at(r, v);
        for (int32_t axis = 0; axis < p.count && column != HLM_NONE; axis++)
            memcpy(r->seen[v][p.first + axis],
                   r->system.newton + r->layout->unknowns[column].row + axis * p.dimension,
                   p.dimension * sizeof(double));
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

/* An orientation that cannot be told is marked by a NaN. */
static void orient(hlm_manifold manifold, double seen[AXES][3], double *pose) {
    if (manifold == HLM_SE2)
        pose[2] = fabs(seen[0][0]) + fabs(seen[0][1]) >= DBL_MIN ? atan2(-seen[0][1], seen[0][0])
                                                                 : (double)NAN;
    else if (!nearest_rotation(seen[0], seen[1], pose + hlm_quaternion_at(manifold)))
        pose[hlm_quaternion_at(manifold)] = (double)NAN;
}

hlm_status hlm_relax_orientations(hlm_engine *engine, hlm_arena *scratch, double *state,
                                  int64_t *solves) {
    const hlm_problem *problem = engine->problem;
    const hlm_pattern *pattern = &engine->layout.pattern;
    const int32_t count = problem->variable_count, order = hlm_pattern_order(pattern);
    relaxation r = {.problem = problem,
                    .layout = &engine->layout,
                    .state = state,
                    .system = {.matrix = HLM_NEW(scratch, double, hlm_pattern_values(pattern)),
                               .rhs = HLM_NEW(scratch, double, order),
                               .scale = HLM_NEW_ZEROED(scratch, double, order),
                               .newton = HLM_NEW(scratch, double, order)},
                    .islands = HLM_NEW(scratch, int32_t, count),
                    .is_oriented = HLM_NEW(scratch, bool, count),
                    .seen = hlm_arena_take(scratch, count, sizeof *r.seen)};
    if (scratch->failed) return HLM_FAIL_MEMORY(engine->context.error);
    find_islands(&r);
    int32_t passes = 1;
    for (int32_t v = 0; v < count; v++)
        if (problem->variables[v].manifold == HLM_SO3) passes = AXES;
    for (; r.pass < passes; r.pass++, ++*solves) HLM_TRY(solve_pass(&r, engine));
    for (int32_t v = 0; v < count; v++) {
        const hlm_variable *variable = &problem->variables[v];
        if (hlm_can_relax(variable->manifold) && engine->layout.column_of[v] != HLM_NONE)
            orient(variable->manifold, r.seen[v], state + variable->offset);
    }
    return HLM_OK;
}
