/* An anchor resists the motion of one point along some directions, and turning about some axes.
 * Each is a linear constraint on the six rigid motions (x y z rx ry rz); a planar component starts
 * with z, rx and ry constrained. Gaussian elimination, with pivots on translations first, leaves
 * the free motions as the columns without a pivot. So a free turn is always held by a rotation
 * component, which is valid wherever the pose lies, and only the directions of weights matter.
 *
 * A freedom counts only if it does not hang on a coincidence, because the estimate will not share
 * the coincidence: three points are never in line, two priors never have the same free axis, and a
 * point whose position is not measured in full is tried in two arbitrary places. */
#include "problem/anchors.h"

#include "problem/placement.h"

enum { MOTIONS = 6, TURN = 3 /* the first rotation among the motions */, PLACES_TRIED = 2 };

static const double NEGLIGIBLE = 1e-10;       /* in a constraint whose entries are about 1 */
static const double LOST_TO_ROUNDING = 1e-12; /* of a diagonal entry of the information */
static const double AXIS_JITTER = 1e-3;

typedef struct {
    int32_t count;
    double along[3][3]; /* unit vectors in the world frame */
} direction_set;

typedef struct {
    uint64_t point; /* a variable's index, or above those for a point on a lever */
    bool measured;  /* whether `position` is that of the point */
    double position[3];
    direction_set shifts, turns;
} restraint;

/* Each row is 1 at its pivot, and 0 at those of the rows before it. */
typedef struct {
    int32_t count, pivots[MOTIONS];
    double rows[MOTIONS][MOTIONS];
} echelon;

/* The first points with a measured position, moved and scaled to 0 and a unit vector. */
typedef struct {
    int32_t count;
    uint64_t points[2];
    double positions[2][3];
} survey;

/* In [-1, 1), and the same for the same arguments. */
static double arbitrary(uint64_t key, int32_t draw) {
    uint64_t bits = (key * 64 + (uint64_t)draw + 1) * 0x9e3779b97f4a7c15U;
    for (int i = 0; i < 2; i++) bits = (bits ^ (bits >> 31)) * 0xbf58476d1ce4e5b9U;
    return (double)(bits >> 11) * 0x1p-52 - 1;
}

static bool normalise(double v[3]) {
    const double length = hypot(hypot(v[0], v[1]), v[2]);
    if (!isnormal(length)) return false;
    for (int i = 0; i < 3; i++) v[i] /= length;
    return true;
}

/* ---- What one anchor restrains ---- */

/* The range of the diagonal block of `size` at `first` in an information matrix of order n. Its
 * axes are those of `frame`; a block of size 1 is a heading, and so goes with the z axis. */
static direction_set weighted_directions(const double *information, int32_t n, int32_t first,
                                         int32_t size, const double frame[4]) {
    double block[3][3] = {{0}};
    const int32_t at = size == 1 ? 2 : 0;
    for (int32_t r = 0; r < size; r++)
        for (int32_t c = 0; c < size; c++)
            block[at + r][at + c] = information[hlm_information_index(n, first + r, first + c)];
    const double diagonal[3] = {block[0][0], block[1][1], block[2][2]};
    direction_set set = {0};
    for (int r = 0; r < 3; r++) {
        if (!(block[r][r] > LOST_TO_ROUNDING * fabs(diagonal[r]))) continue;
        for (int below = r + 1; below < 3; below++) {
            const double multiple = block[below][r] / block[r][r];
            for (int c = r + 1; c < 3; c++) block[below][c] -= multiple * block[r][c];
            block[below][r] = 0;
        }
        (void)normalise(block[r]);
        hlm_quat_rotate(frame, block[r], set.along[set.count++]);
    }
    return set;
}

static void jitter_axes(direction_set *turns, int32_t factor) {
    for (int32_t i = 0; i < 3 * turns->count; i++)
        turns->along[i / 3][i % 3] += AXIS_JITTER * arbitrary((uint64_t)factor, 16 + i);
}

/* Weights that couple position and rotation are taken as restraining each of the two. */
static restraint restraint_of_prior(const hlm_batch *batch, int32_t factor, int32_t dimension) {
    const int32_t n = batch->residual_size;
    const double *z = hlm_measurement_of(batch, factor);
    const double *information = batch->information + (int64_t)factor * HLM_TRIANGLE(n);
    restraint prior = {.point = (uint64_t)batch->variables[factor]};
    double frame[4] = {0, 0, 0, 1};
    if (batch->type == HLM_SE2_PRIOR) hlm_sincos(z[2] / 2, &frame[2], &frame[3]);
    if (batch->type == HLM_SE3_PRIOR) {
        memcpy(frame, z + 3, sizeof frame);
        if (z[7] != 0 || z[8] != 0 || z[9] != 0) prior.point = ((uint64_t)factor + 1) << 31;
    }
    memcpy(prior.position, z, (size_t)dimension * sizeof *z);
    prior.shifts = weighted_directions(information, n, 0, dimension, frame);
    prior.turns = weighted_directions(information, n, dimension, n - dimension, frame);
    prior.measured = prior.shifts.count == dimension;
    jitter_axes(&prior.turns, factor);
    return prior;
}

/* An edge counts as having full rank. */
static restraint restraint_of_edge(const hlm_problem *problem, const hlm_batch *batch,
                                   int32_t factor, int32_t dimension) {
    const int32_t *ends = batch->variables + 2 * (int64_t)factor;
    const hlm_variable *pose = &problem->variables[ends[0]], *seen = &problem->variables[ends[1]];
    const direction_set all = {3, {{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}};
    restraint edge = {.point = (uint64_t)ends[1], .shifts = all};
    if (hlm_variable_is_pose(seen)) {
        edge.turns = all;
    } else if (seen->fixed) {
        edge.measured = seen->has_value;
        memcpy(edge.position, problem->values + seen->offset, (size_t)dimension * sizeof(double));
    } else {
        double value[7] = {0};
        memcpy(value, problem->values + pose->offset, (size_t)pose->value_size * sizeof(double));
        if (pose->manifold == HLM_SE3) hlm_quat_normalise(value + 3);
        edge.measured = pose->has_value;
        hlm_place_second(batch->type, value, hlm_measurement_of(batch, factor), edge.position);
    }
    return edge;
}

static restraint restraint_of_coordinates(const hlm_problem *problem, int32_t landmark,
                                          int32_t dimension) {
    restraint fixed = {.point = (uint64_t)landmark};
    for (int32_t i = 0; i < dimension; i++)
        if (hlm_is_fixed_number(problem, &problem->variables[landmark], i))
            fixed.shifts.along[fixed.shifts.count++][i] = 1;
    return fixed;
}

static restraint restraint_of(const hlm_problem *problem, const hlm_anchor *anchor,
                              int32_t dimension) {
    if (anchor->type == HLM_NONE)
        return restraint_of_coordinates(problem, anchor->factor, dimension);
    const hlm_batch *batch = &problem->batches[anchor->type];
    return batch->arity == 1 ? restraint_of_prior(batch, anchor->factor, dimension)
                             : restraint_of_edge(problem, batch, anchor->factor, dimension);
}

/* ---- Where the anchored points lie ---- */

static int32_t find_point(const survey *known, uint64_t point) {
    for (int32_t i = 0; i < known->count; i++)
        if (known->points[i] == point) return i;
    return HLM_NONE;
}

/* Returns false as soon as it is plain that nothing is free. */
static bool survey_points(const hlm_problem *problem, const hlm_anchor *anchors, int32_t dimension,
                          survey *known) {
    for (const hlm_anchor *anchor = anchors; anchor; anchor = anchor->next) {
        const restraint next = restraint_of(problem, anchor, dimension);
        if (next.shifts.count == 3 && next.turns.count == 3) return false;
        if (!next.measured || find_point(known, next.point) != HLM_NONE) continue;
        if (known->count == dimension - 1) return false;
        known->points[known->count] = next.point;
        memcpy(known->positions[known->count++], next.position, sizeof next.position);
    }
    for (int i = 0; i < 3; i++) {
        known->positions[1][i] -= known->positions[0][i];
        known->positions[0][i] = 0;
    }
    if (known->count == 2 && !normalise(known->positions[1])) known->count = 1;
    return true;
}

/* ---- Elimination ---- */

static int32_t largest_of_three(const double row[MOTIONS], int32_t first) {
    int32_t largest = first;
    for (int32_t i = first + 1; i < first + 3; i++)
        if (fabs(row[i]) > fabs(row[largest])) largest = i;
    return fabs(row[largest]) > NEGLIGIBLE ? largest : HLM_NONE;
}

static void constrain(echelon *system, double row[MOTIONS]) {
    for (int32_t r = 0; r < system->count; r++) {
        const double multiple = row[system->pivots[r]];
        for (int c = 0; c < MOTIONS; c++) row[c] -= multiple * system->rows[r][c];
    }
    int32_t pivot = largest_of_three(row, 0);
    if (pivot == HLM_NONE) {
        row[0] = row[1] = row[2] = 0;
        pivot = largest_of_three(row, TURN);
    }
    if (pivot == HLM_NONE) return;
    for (int c = 0; c < MOTIONS; c++) system->rows[system->count][c] = row[c] / row[pivot];
    system->pivots[system->count++] = pivot;
}

static void apply_restraint(echelon *system, const restraint *applied, const double position[3]) {
    for (int32_t i = 0; i < applied->turns.count; i++) {
        const double *axis = applied->turns.along[i];
        constrain(system, (double[]){0, 0, 0, axis[0], axis[1], axis[2]});
    }
    for (int32_t i = 0; i < applied->shifts.count; i++) {
        const double *direction = applied->shifts.along[i];
        double row[MOTIONS] = {direction[0], direction[1], direction[2]};
        hlm_cross(position, direction, row + TURN);
        constrain(system, row);
    }
}

/* What is known of turns alone holds wherever the points are put next. */
static void keep_only_turns(echelon *system) {
    const echelon before = *system;
    system->count = 0;
    for (int32_t r = 0; r < before.count; r++) {
        if (before.pivots[r] < TURN) continue;
        memcpy(system->rows[system->count], before.rows[r], sizeof before.rows[r]);
        system->pivots[system->count++] = before.pivots[r];
    }
}

static unsigned motions_without_pivot(const echelon *system) {
    unsigned unconstrained = (1U << MOTIONS) - 1;
    for (int32_t r = 0; r < system->count; r++) unconstrained &= ~(1U << system->pivots[r]);
    return unconstrained;
}

static unsigned free_rigid_motions(const hlm_problem *problem, int32_t dimension,
                                   const hlm_anchor *anchors) {
    const restraint plane = {.shifts = {1, {{0, 0, 1}}}, .turns = {2, {{1, 0, 0}, {0, 1, 0}}}};
    survey known = {0};
    if (!survey_points(problem, anchors, dimension, &known)) return 0;
    echelon system = {0};
    for (int32_t place = 0; place < PLACES_TRIED && system.count < MOTIONS; place++) {
        keep_only_turns(&system);
        if (dimension == 2) apply_restraint(&system, &plane, plane.position);
        for (const hlm_anchor *at = anchors; at && system.count < MOTIONS; at = at->next) {
            const restraint next = restraint_of(problem, at, dimension);
            const int32_t which = find_point(&known, next.point);
            double position[3];
            for (int i = 0; i < 3; i++)
                position[i] = which == HLM_NONE ? arbitrary(next.point, 3 * place + i)
                                                : known.positions[which][i];
            apply_restraint(&system, &next, position);
        }
    }
    const unsigned motions = motions_without_pivot(&system);
    return dimension == 2 ? (motions & 3) | (motions >> 5 << 2) : motions;
}

/* For rotations and similarities, whose residuals begin with the rotation. The translation in a
 * similarity's log also changes with its rotation and scale. A shift of the whole makes up for that
 * in one prior, but not in two. */
static unsigned free_log_motions(const hlm_problem *problem, hlm_manifold manifold,
                                 const hlm_anchor *anchors) {
    static const double identity[4] = {0, 0, 0, 1};
    const int32_t at = hlm_quaternion_at(manifold);
    echelon system = {0};
    int32_t positions = 0, scales = 0;
    for (const hlm_anchor *anchor = anchors; anchor; anchor = anchor->next) {
        const hlm_batch *batch = &problem->batches[anchor->type];
        if (batch->arity == 2) return 0;
        const int32_t n = batch->residual_size;
        const double *z = hlm_measurement_of(batch, anchor->factor);
        const double *information = batch->information + (int64_t)anchor->factor * HLM_TRIANGLE(n);
        restraint prior = {.turns = weighted_directions(information, n, 0, HLM_MIN(n, 3),
                                                        at == HLM_NONE ? identity : z + at)};
        jitter_axes(&prior.turns, anchor->factor);
        apply_restraint(&system, &prior, prior.position);
        if (manifold != HLM_SIM3) continue;
        positions += weighted_directions(information, n, 3, 3, identity).count > 0;
        scales += weighted_directions(information, n, 6, 1, identity).count;
    }
    const unsigned turns = motions_without_pivot(&system) >> TURN;
    if (manifold != HLM_SIM3) return manifold == HLM_SO2 ? turns >> 2 : turns;
    if (positions > 1) return 0;
    return (positions ? 0 : 7U) | turns << TURN | (scales ? 0 : 1U << MOTIONS);
}

uint8_t hlm_free_motions(const hlm_problem *problem, hlm_manifold manifold,
                         const hlm_anchor *anchors) {
    if (manifold == HLM_SE2 || manifold == HLM_SE3)
        return (uint8_t)free_rigid_motions(problem, manifold == HLM_SE2 ? 2 : 3, anchors);
    return (uint8_t)free_log_motions(problem, manifold, anchors);
}
