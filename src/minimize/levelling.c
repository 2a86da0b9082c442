#include "minimize/levelling.h"

#include "minimize/weights.h"
#include "problem/placement.h"

enum { BY_ROTATION, BY_POSITION };
enum { EDGES, SIGHTINGS, PRIORS, KINDS };
/* Turns in space do not add up, so levelling them is repeated while it turns a pose this far. */
static const double SETTLED_TURN = 0.1;
enum { MOST_ROUNDS = 4, CHUNK = 4096 };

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
    l->gaps = hlm_arena_take(&l->arena, hlm_problem_factor_count(problem), sizeof *l->gaps);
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

/* One pass over some of a batch's factors, or over the variables. */
typedef struct pass {
    const hlm_levelling *l;
    const double *state;
    double *moved; /* which is `state`, or a trial estimate */
    void (*run)(const struct pass *p, int64_t first, int64_t end);
    int64_t count;
    const hlm_batch *batch;
    const hlm_tie *ties; /* the batch's */
} pass;

typedef void (*pass_function)(const pass *p, int64_t first, int64_t end);

static void run_chunk(void *context, int32_t index, int32_t thread) {
    (void)thread;
    const pass *p = context;
    p->run(p, (int64_t)index * CHUNK, HLM_MIN((index + 1LL) * CHUNK, p->count));
}

static void run_pass(pass p, pass_function run, int64_t count) {
    p.run = run, p.count = count;
    hlm_pool_run(p.l->engine->context.pool, (int32_t)HLM_CEIL_DIV(count, CHUNK), run_chunk, &p);
}

static void run_over_variables(pass p, pass_function run) {
    run_pass(p, run, p.l->engine->problem->variable_count);
}

HLM_INLINE void add_gaps(const pass *p, int32_t dimension, int32_t weight) {
    for (int64_t f = 0; f < p->batch->count; f++) {
        double *from = p->l->heights + (int64_t)p->ties[f].from * stride_for(dimension);
        double *to = p->l->heights + (int64_t)p->ties[f].to * stride_for(dimension);
        const double strength = p->ties[f].weights[weight];
        HLM_UNROLL
        for (int32_t i = 0; i < dimension; i++) {
            const double pull = strength * p->l->gaps[f][i];
            to[i] += pull;
            from[i] -= pull;
        }
    }
}

/* NULL for a variable that is held. */
static const double *move_of(const hlm_levelling *l, int64_t variable) {
    const int64_t node = l->node_of[variable];
    return node == l->network.count ? NULL : l->heights + node * stride_for(dimension_of(l));
}

static void shift_variables(const pass *p, int64_t first, int64_t end) {
    const hlm_variable *variables = p->l->engine->problem->variables;
    for (int64_t v = first; v < end; v++) {
        const double *move = move_of(p->l, v);
        for (int32_t i = 0; move && i < dimension_of(p->l); i++)
            p->moved[variables[v].offset + i] += move[i];
    }
}

static void turn_poses(const pass *p, int64_t first, int64_t end) {
    const hlm_variable *variables = p->l->engine->problem->variables;
    for (int64_t v = first; v < end; v++) {
        const double *move = move_of(p->l, v);
        double *value = p->moved + variables[v].offset, turned[7];
        if (move && variables[v].manifold == HLM_SE2) value[2] = hlm_wrap_angle(value[2] + move[0]);
        if (!move || variables[v].manifold != HLM_SE3) continue;
        hlm_se3_retract(value, (double[6]){0, 0, 0, move[0], move[1], move[2]}, turned);
        memcpy(value, turned, sizeof turned);
    }
}

/* Finds the gaps of the factors up to `last_kind`, and moves the variables to spread them. */
static void level(pass p, int32_t weight, int32_t last_kind, pass_function find_gaps) {
    const hlm_levelling *l = p.l;
    const int32_t stride = stride_for(dimension_of(l));
    memset(l->heights, 0, (size_t)(l->network.count + 1) * stride * sizeof *l->heights);
    p.ties = l->ties;
    for (int32_t kind = 0; kind <= last_kind; kind++, p.ties += p.batch->count) {
        p.batch = batch_of(l->engine->problem, l->manifold, kind);
        if (kind == SIGHTINGS && weight == BY_ROTATION) continue;
        run_pass(p, find_gaps, p.batch->count);
        if (l->manifold == HLM_SE2)
            add_gaps(&p, 2, weight);
        else
            add_gaps(&p, 3, weight);
    }
    hlm_network_solve(&l->network, weight, stride / 2, (hlm_pair *)(void *)l->heights);
    run_over_variables(p, weight == BY_POSITION ? shift_variables : turn_poses);
}

/* The turn in the world's frame from one orientation to another. */
HLM_INLINE void turn_between(const double from[4], const double to[4], double turn[4]) {
    const double inverse[4] = {-from[0], -from[1], -from[2], from[3]};
    hlm_quat_multiply(to, inverse, turn);
}

/* ---- The start ---- */

static const double *value_of(const pass *p, int32_t variable) {
    return p->state + p->l->engine->problem->variables[variable].offset;
}

static void find_turn_gaps(const pass *p, int64_t first, int64_t end) {
    const hlm_batch *batch = p->batch;
    for (int64_t f = first; f < end; f++) {
        const int32_t *ends = batch->variables + f * batch->arity;
        const double *measurement = hlm_measurement_of(batch, f);
        const double *pose = value_of(p, ends[batch->arity - 1]);
        double placed[HLM_MAX_POSE_VALUES] = {0}, turn[4] = {0};
        if (batch->arity == 1)
            hlm_place_at_prior(batch->type, measurement, placed);
        else
            hlm_orient_second(p->l->manifold, value_of(p, ends[0]), measurement, placed);
        if (p->l->manifold == HLM_SE2) {
            p->l->gaps[f][0] = hlm_wrap_angle(placed[2] - pose[2]), p->l->gaps[f][1] = 0;
            continue;
        }
        turn_between(pose + 3, placed + 3, turn);
        for (int32_t i = 0; i < 3; i++) p->l->gaps[f][i] = turn[i] * copysign(2, turn[3]);
    }
}

static bool has_settled(const hlm_levelling *l) {
    for (int64_t node = 0; node < l->network.count && l->manifold == HLM_SE3; node++) {
        const double *turn = l->heights + node * stride_for(3);
        if (hlm_dot3(turn, turn) > SETTLED_TURN * SETTLED_TURN) return false;
    }
    return true;
}

void hlm_level_orientations(const hlm_levelling *l, double *state) {
    for (int32_t round = 0; round < MOST_ROUNDS; round++) {
        level((pass){.l = l, .state = state, .moved = state}, BY_ROTATION, PRIORS, find_turn_gaps);
        if (has_settled(l)) return;
    }
}

static void find_position_gaps(const pass *p, int64_t first, int64_t end) {
    const hlm_batch *batch = p->batch;
    for (int64_t f = first; f < end; f++) {
        const int32_t *ends = batch->variables + f * batch->arity;
        const double *measurement = hlm_measurement_of(batch, f);
        const double *value = value_of(p, ends[batch->arity - 1]);
        double placed[HLM_MAX_POSE_VALUES];
        if (batch->arity == 1)
            hlm_place_at_prior(batch->type, measurement, placed);
        else
            hlm_place_second(batch->type, value_of(p, ends[0]), measurement, placed);
        for (int32_t i = 0; i < dimension_of(p->l); i++) p->l->gaps[f][i] = placed[i] - value[i];
    }
}

void hlm_level_positions(const hlm_levelling *l, double *state) {
    level((pass){.l = l, .state = state, .moved = state}, BY_POSITION, PRIORS, find_position_gaps);
}

/* ---- A step ---- */

void hlm_keep_levelling_for_steps(hlm_levelling *l) {
    enum { MOST_PLANAR_NODES = 50000 };
    const hlm_engine *engine = l->engine;
    if (manifold_of(engine->problem) != HLM_SE2 ||
        engine->layout.unknown_count <= MOST_PLANAR_NODES)
        return;
    hlm_arena_release(&l->arena);
    *l = (hlm_levelling){.engine = engine, .is_prepared = true};
}

/* Undoes the turn of hlm_se3_retract. */
HLM_INLINE void step_for(const double turn[4], double step[3]) {
    const double scale = 2 / turn[3];
    for (int32_t i = 0; i < 3; i++) step[i] = scale * turn[i];
}

/* Held poses all have the ground's swing, which is none. */
HLM_INLINE void measure_swings(const pass *p, int64_t first, int64_t end, bool with_steps) {
    const hlm_levelling *l = p->l;
    for (int64_t v = first; v < end; v++) {
        const hlm_variable *variable = &l->engine->problem->variables[v];
        if (variable->manifold != l->manifold || !move_of(l, v)) continue;
        const double *before = p->state + variable->offset, *after = p->moved + variable->offset;
        swing *s = &l->swings[l->node_of[v]];
        if (l->manifold == HLM_SE2) {
            s->step[2] = hlm_wrap_angle(after[2] - before[2]);
            hlm_sincos(s->step[2], &s->turn[1], &s->turn[0]);
        } else {
            turn_between(before + 3, after + 3, s->turn);
            if (with_steps) step_for(s->turn, s->step);
        }
    }
}

static void measure_steps_and_turns(const pass *p, int64_t first, int64_t end) {
    measure_swings(p, first, end, true);
}

static void measure_turns(const pass *p, int64_t first, int64_t end) {
    measure_swings(p, first, end, false);
}

static void find_swing_gaps(const pass *p, int64_t first, int64_t end) {
    for (int64_t f = first; f < end; f++) {
        const swing *from = &p->l->swings[p->ties[f].from], *to = &p->l->swings[p->ties[f].to];
        double promised[4] = {0, 0, 0, 1}, wanted[4], turn[4];
        for (int32_t i = 0; i < 3; i++) promised[i] = (to->step[i] - from->step[i]) / 2;
        hlm_quat_multiply(from->turn, promised, wanted);
        turn_between(to->turn, wanted, turn);
        step_for(turn, p->l->gaps[f]);
    }
}

/* With d between an edge's ends before the step and d' after it, the model has the first pose see
 * d' - step x d in its old frame. */
HLM_INLINE void find_arc_gap(const pass *p, int32_t dimension, int64_t f) {
    const hlm_variable *variables = p->l->engine->problem->variables;
    const int32_t a = variables[p->batch->variables[2 * f]].offset;
    const int32_t b = variables[p->batch->variables[2 * f + 1]].offset;
    const swing *s = &p->l->swings[p->ties[f].from];
    double before[3], after[3], seen[3], turned[3];
    for (int32_t i = 0; i < dimension; i++)
        before[i] = p->state[b + i] - p->state[a + i], after[i] = p->moved[b + i] - p->moved[a + i];
    if (dimension == 2) {
        seen[0] = after[0] + s->step[2] * before[1];
        seen[1] = after[1] - s->step[2] * before[0];
        turned[0] = s->turn[0] * seen[0] - s->turn[1] * seen[1];
        turned[1] = s->turn[1] * seen[0] + s->turn[0] * seen[1];
    } else {
        hlm_cross(before, s->step, seen);
        for (int32_t i = 0; i < 3; i++) seen[i] += after[i];
        hlm_quat_rotate(s->turn, seen, turned);
    }
    for (int32_t i = 0; i < dimension; i++) p->l->gaps[f][i] = turned[i] - after[i];
}

static void find_arc_gaps(const pass *p, int64_t first, int64_t end) {
    for (int64_t f = first; f < end; f++)
        if (p->l->manifold == HLM_SE2)
            find_arc_gap(p, 2, f);
        else
            find_arc_gap(p, 3, f);
}

void hlm_level_step(void *levelling, const double *state, double *trial) {
    const hlm_levelling *l = levelling;
    pass p = {.l = l, .state = state};
    p.moved = trial;
    l->swings[l->network.count] = (swing){.turn = {l->manifold == HLM_SE2, 0, 0, 1}};
    run_over_variables(p, measure_steps_and_turns);
    if (l->manifold == HLM_SE3) {
        level(p, BY_ROTATION, EDGES, find_swing_gaps);
        run_over_variables(p, measure_turns);
    }
    level(p, BY_POSITION, SIGHTINGS, find_arc_gaps);
}
