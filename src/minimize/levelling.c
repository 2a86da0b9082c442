#include "minimize/levelling.h"

#include "minimize/weights.h"
#include "problem/placement.h"

enum { BY_ROTATION, BY_POSITION };
enum { EDGES, SIGHTINGS, PRIORS, KINDS };
/* Turns in space do not add up, so levelling them is repeated while it turns a pose this far. */
static const double SETTLED_TURN = 0.1;
enum { MOST_ROUNDS = 4 };

/* What a step has done to a pose's orientation, in the world's frame. */
typedef struct hlm_swing {
    double step[3]; /* as the linear model has it */
    double turn[4]; /* as a quaternion; in the plane, as a cosine and a sine */
} swing;

static const hlm_batch *batch_of(const hlm_problem *problem, hlm_manifold manifold, int32_t kind) {
    const hlm_factor_type types[KINDS] = {hlm_between_type(manifold),
                                          manifold == HLM_SE2 ? HLM_SE2_POINT : HLM_SE3_POINT,
                                          hlm_prior_type(manifold)};
    return &problem->batches[types[kind]];
}

static hlm_manifold manifold_of(const hlm_problem *problem) {
    return problem->batches[HLM_SE2_BETWEEN].count > 0 ? HLM_SE2 : HLM_SE3;
}

bool hlm_suits_levelling(const hlm_problem *problem, const hlm_layout *layout) {
    const hlm_manifold manifold = manifold_of(problem);
    int64_t others = hlm_problem_factor_count(problem);
    for (int32_t kind = 0; kind < KINDS; kind++) others -= batch_of(problem, manifold, kind)->count;
    return others == 0 && batch_of(problem, manifold, EDGES)->count > 0 && !layout->held;
}

/* Returns their number. */
static int64_t list_ties(const hlm_levelling *l, int32_t ground) {
    const hlm_problem *problem = l->engine->problem;
    hlm_tie *tie = l->ties;
    for (int32_t kind = 0; kind < KINDS; kind++) {
        const hlm_batch *batch = batch_of(problem, l->manifold, kind);
        for (int64_t f = 0; f < batch->count; f++)
            *tie++ = (hlm_tie){{kind == SIGHTINGS ? 0 : hlm_rotation_weight(batch, f),
                                hlm_position_weight(batch, f)},
                               kind == PRIORS ? ground : l->node_of[batch->variables[2 * f]],
                               l->node_of[batch->variables[(f + 1) * batch->arity - 1]]};
    }
    for (int32_t v = 0; v < problem->variable_count; v++) /* landmarks do not turn */
        if (!hlm_variable_is_pose(&problem->variables[v]))
            *tie++ = (hlm_tie){{1, 0}, ground, l->node_of[v]};
    return tie - l->ties;
}

static int32_t dimension_of(const hlm_levelling *l) {
    return l->manifold == HLM_SE2 ? 2 : 3;
}

/* The numbers that a node has room for. */
HLM_INLINE int32_t stride_for(int32_t dimension) {
    return HLM_ROUND_UP(dimension, 2);
}

hlm_status hlm_prepare_levelling(hlm_levelling *l) {
    const hlm_problem *problem = l->engine->problem;
    const hlm_elimination *tree = &l->engine->analysis.elimination;
    if (l->is_prepared || tree->count == 0 || !hlm_suits_levelling(problem, &l->engine->layout))
        return HLM_OK;
    l->is_prepared = true;
    l->manifold = manifold_of(problem);
    const int32_t ground = tree->count, variables = problem->variable_count;
    int32_t *node_of_column = HLM_NEW(&l->arena, int32_t, ground);
    l->node_of = HLM_NEW(&l->arena, int32_t, variables);
    l->heights = HLM_NEW(&l->arena, double, (ground + 1LL) * stride_for(dimension_of(l)));
    l->swings = HLM_NEW(&l->arena, swing, ground + 1);
    l->ties = HLM_NEW(&l->arena, hlm_tie, hlm_problem_factor_count(problem) + variables);
    if (l->arena.failed) return HLM_FAIL_MEMORY(l->engine->context.error);
    for (int32_t node = 0; node < ground; node++) node_of_column[tree->vertex[node]] = node;
    for (int32_t v = 0; v < variables; v++) {
        const int32_t column = l->engine->layout.column_of[v];
        l->node_of[v] = column == HLM_NONE ? ground : node_of_column[column];
    }
    l->is_usable = hlm_network_factor(tree, l->ties, list_ties(l, ground), l->engine->context.pool,
                                      &l->arena, &l->network);
    return l->arena.failed ? HLM_FAIL_MEMORY(l->engine->context.error) : HLM_OK;
}

/* ---- From gaps to moves ---- */

static void clear_gaps(const hlm_levelling *l) {
    memset(l->heights, 0,
           (size_t)(l->network.count + 1) * stride_for(dimension_of(l)) * sizeof *l->heights);
}

/* The tie's end is to move by `gap` more than its start. */
HLM_INLINE void add_gap(const hlm_levelling *l, int32_t dimension, const hlm_tie *tie,
                        int32_t weight, const double gap[3]) {
    double *from = l->heights + (int64_t)tie->from * stride_for(dimension);
    double *to = l->heights + (int64_t)tie->to * stride_for(dimension);
    const double strength = tie->weights[weight];
    HLM_UNROLL
    for (int32_t i = 0; i < dimension; i++) {
        const double pull = strength * gap[i];
        to[i] += pull;
        from[i] -= pull;
    }
}

/* Returns the square of the largest turn. */
static double spread_gaps(const hlm_levelling *l, int32_t weight, double *state) {
    const hlm_problem *problem = l->engine->problem;
    const int32_t dimension = dimension_of(l), stride = stride_for(dimension);
    double largest = 0;
    hlm_network_solve(&l->network, weight, stride / 2, (hlm_pair *)(void *)l->heights);
    for (int32_t v = 0; v < problem->variable_count; v++) {
        if (l->node_of[v] == l->network.count) continue;
        const double *move = l->heights + (int64_t)l->node_of[v] * stride;
        double *value = state + problem->variables[v].offset;
        if (weight == BY_POSITION) {
            for (int32_t i = 0; i < dimension; i++) value[i] += move[i];
        } else if (problem->variables[v].manifold == HLM_SE2) {
            value[2] = hlm_wrap_angle(value[2] + move[0]);
        } else if (problem->variables[v].manifold == HLM_SE3) {
            const double step[6] = {0, 0, 0, move[0], move[1], move[2]};
            double moved[7];
            hlm_se3_retract(value, step, moved);
            memcpy(value, moved, sizeof moved);
            largest = HLM_MAX(largest, hlm_dot3(move, move));
        }
    }
    return largest;
}

/* The turn in the world's frame from one orientation to another. */
HLM_INLINE void turn_between(const double from[4], const double to[4], double turn[4]) {
    const double inverse[4] = {-from[0], -from[1], -from[2], from[3]};
    hlm_quat_multiply(to, inverse, turn);
}

/* ---- The start ---- */

static const double *value_of(const hlm_levelling *l, const double *state, int32_t variable) {
    return state + l->engine->problem->variables[variable].offset;
}

/* Where the factor puts its last variable. Returns where that is. */
HLM_INLINE const double *place(const hlm_levelling *l, const hlm_batch *batch, int64_t factor,
                               const double *state, double *placed) {
    const double *measurement = batch->measurements + factor * batch->measurement_size;
    const int32_t *ends = batch->variables + factor * batch->arity;
    if (batch->arity == 1)
        hlm_place_at_prior(batch->type, measurement, placed);
    else
        hlm_place_second(batch->type, value_of(l, state, ends[0]), measurement, placed);
    return value_of(l, state, ends[batch->arity - 1]);
}

static void add_turn_gaps(const hlm_levelling *l, const hlm_batch *batch, const hlm_tie *ties,
                          const double *state) {
    for (int64_t f = 0; f < batch->count; f++) {
        const int32_t *ends = batch->variables + f * batch->arity;
        const double *measurement = batch->measurements + f * batch->measurement_size;
        const double *pose = value_of(l, state, ends[batch->arity - 1]);
        double placed[HLM_MAX_POSE_VALUES] = {0}, turn[4];
        if (batch->arity == 1)
            hlm_place_at_prior(batch->type, measurement, placed);
        else
            hlm_orient_second(l->manifold, value_of(l, state, ends[0]), measurement, placed);
        if (l->manifold == HLM_SE2) {
            add_gap(l, 2, &ties[f], BY_ROTATION, (double[3]){hlm_wrap_angle(placed[2] - pose[2])});
            continue;
        }
        turn_between(pose + 3, placed + 3, turn);
        for (int32_t i = 0; i < 3; i++) turn[i] *= copysign(2, turn[3]);
        add_gap(l, 3, &ties[f], BY_ROTATION, turn);
    }
}

void hlm_level_orientations(const hlm_levelling *l, double *state) {
    for (int32_t round = 0; round < MOST_ROUNDS; round++) {
        clear_gaps(l);
        const hlm_tie *ties = l->ties;
        for (int32_t kind = 0; kind < KINDS; kind++) {
            const hlm_batch *batch = batch_of(l->engine->problem, l->manifold, kind);
            if (kind != SIGHTINGS) add_turn_gaps(l, batch, ties, state);
            ties += batch->count;
        }
        if (spread_gaps(l, BY_ROTATION, state) <= SETTLED_TURN * SETTLED_TURN) return;
    }
}

HLM_INLINE void add_position_gaps(const hlm_levelling *l, int32_t dimension, const double *state) {
    const hlm_tie *tie = l->ties;
    for (int32_t kind = 0; kind < KINDS; kind++) {
        const hlm_batch *batch = batch_of(l->engine->problem, l->manifold, kind);
        for (int64_t f = 0; f < batch->count; f++) {
            double placed[HLM_MAX_POSE_VALUES];
            const double *value = place(l, batch, f, state, placed);
            for (int32_t i = 0; i < dimension; i++) placed[i] -= value[i];
            add_gap(l, dimension, tie++, BY_POSITION, placed);
        }
    }
}

void hlm_level_positions(const hlm_levelling *l, double *state) {
    clear_gaps(l);
    if (l->manifold == HLM_SE2)
        add_position_gaps(l, 2, state);
    else
        add_position_gaps(l, 3, state);
    spread_gaps(l, BY_POSITION, state);
}

/* ---- A step ---- */

/* Undoes the turn of hlm_se3_retract. */
HLM_INLINE void step_for(const double turn[4], double step[3]) {
    const double scale = 2 / turn[3];
    for (int32_t i = 0; i < 3; i++) step[i] = scale * turn[i];
}

static void measure_swings(const hlm_levelling *l, const double *state, const double *trial,
                           bool with_steps) {
    const hlm_problem *problem = l->engine->problem;
    for (int32_t v = 0; v < problem->variable_count; v++) {
        const hlm_variable *variable = &problem->variables[v];
        const double *before = state + variable->offset, *after = trial + variable->offset;
        swing *s = &l->swings[l->node_of[v]];
        if (variable->manifold != l->manifold) continue; /* unused poses share the ground's swing */
        if (l->manifold == HLM_SE2) {
            s->step[2] = hlm_wrap_angle(after[2] - before[2]);
            hlm_sincos(s->step[2], &s->turn[1], &s->turn[0]);
        } else {
            turn_between(before + 3, after + 3, s->turn);
            if (with_steps) step_for(s->turn, s->step);
        }
    }
}

static void level_turns_of_step(const hlm_levelling *l, double *trial) {
    clear_gaps(l);
    const int32_t edges = batch_of(l->engine->problem, HLM_SE3, EDGES)->count;
    for (const hlm_tie *tie = l->ties; tie < l->ties + edges; tie++) {
        const swing *from = &l->swings[tie->from], *to = &l->swings[tie->to];
        double promised[4] = {0, 0, 0, 1}, wanted[4], turn[4], gap[3];
        for (int32_t i = 0; i < 3; i++) promised[i] = (to->step[i] - from->step[i]) / 2;
        hlm_quat_multiply(from->turn, promised, wanted);
        turn_between(to->turn, wanted, turn);
        step_for(turn, gap);
        add_gap(l, 3, tie, BY_ROTATION, gap);
    }
    spread_gaps(l, BY_ROTATION, trial);
}

/* With d between an edge's ends before the step and d' after it, the model has the first pose see
 * d' - step x d in its old frame. */
HLM_INLINE void add_arc_gaps(const hlm_levelling *l, int32_t dimension, const double *state,
                             const double *trial) {
    const hlm_problem *problem = l->engine->problem;
    const hlm_tie *tie = l->ties;
    for (int32_t kind = EDGES; kind <= SIGHTINGS; kind++) {
        const hlm_batch *batch = batch_of(problem, l->manifold, kind);
        for (int64_t f = 0; f < batch->count; f++, tie++) {
            const int32_t a = problem->variables[batch->variables[2 * f]].offset;
            const int32_t b = problem->variables[batch->variables[2 * f + 1]].offset;
            const swing *s = &l->swings[tie->from];
            double before[3], after[3], seen[3], gap[3];
            for (int32_t i = 0; i < dimension; i++)
                before[i] = state[b + i] - state[a + i], after[i] = trial[b + i] - trial[a + i];
            if (dimension == 2) {
                seen[0] = after[0] + s->step[2] * before[1];
                seen[1] = after[1] - s->step[2] * before[0];
                gap[0] = s->turn[0] * seen[0] - s->turn[1] * seen[1];
                gap[1] = s->turn[1] * seen[0] + s->turn[0] * seen[1];
            } else {
                hlm_cross(before, s->step, seen);
                for (int32_t i = 0; i < 3; i++) seen[i] += after[i];
                hlm_quat_rotate(s->turn, seen, gap);
            }
            for (int32_t i = 0; i < dimension; i++) gap[i] -= after[i];
            add_gap(l, dimension, tie, BY_POSITION, gap);
        }
    }
}

void hlm_level_step(void *levelling, const double *state, double *trial) {
    const hlm_levelling *l = levelling;
    measure_swings(l, state, trial, true);
    if (l->manifold == HLM_SE3) {
        level_turns_of_step(l, trial);
        measure_swings(l, state, trial, false);
    }
    clear_gaps(l);
    if (l->manifold == HLM_SE2)
        add_arc_gaps(l, 2, state, trial);
    else
        add_arc_gaps(l, 3, state, trial);
    spread_gaps(l, BY_POSITION, trial);
}
