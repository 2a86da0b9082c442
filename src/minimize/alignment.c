/* A reconstruction has a frame and scale of its own, and GNSS has others. Reprojections do not
 * notice a similarity, but a straight step towards one bends the scene, so iterating there takes
 * hundreds of steps. The closed form is Horn's (J. Opt. Soc. Am. A 4, 1987). */
#include "minimize/alignment.h"

#include <stdlib.h>

#include "problem/reprojections.h"

typedef struct {
    double from[3], to[3]; /* the centres */
    double turn[4], scale;
} similarity;

typedef enum { UNMOVED, IN_WORLD, ON_RIG } role;

/* False if something other than the priors holds the frame. Held rigs hold the scale. */
static bool find_roles(const hlm_problem *problem, const hlm_hold *holds, uint8_t *roles,
                       bool *scales) {
    for (const hlm_batch *batch = problem->batches; batch < problem->batches + problem->batch_count;
         batch++) {
        const bool observes = hlm_is_reprojection(batch->type);
        if (batch->count > 0 && !observes && batch->type != HLM_SE3_POSITION_PRIOR) return false;
        for (int64_t i = 0; i < (int64_t)batch->count * batch->arity; i++) {
            const int32_t slot = (int32_t)(i % batch->arity), v = batch->variables[i];
            if (slot == HLM_INTRINSICS_SLOT) continue;
            const role own =
                slot == HLM_SENSOR_SLOT && hlm_has_rig(batch->type) ? ON_RIG : IN_WORLD;
            if ((holds[v] && own == IN_WORLD) || (roles[v] != UNMOVED && roles[v] != own))
                return false;
            *scales &= !holds[v];
            roles[v] = (uint8_t)own;
        }
    }
    return true;
}

/* The eigenvector of the largest eigenvalue, as (x, y, z, w), by squaring the shifted matrix. */
static void leading_quaternion(double m[4][4], double q[4]) {
    double shift = 0;
    for (int i = 0; i < 16; i++) shift += fabs(m[i / 4][i % 4]);
    for (int i = 0; i < 4; i++) m[i][i] += shift > 0 ? shift : 1;
    for (int round = 0; round < 40; round++) {
        const double trace = m[0][0] + m[1][1] + m[2][2] + m[3][3];
        double square[4][4] = {{0}};
        for (int i = 0; i < 64; i++)
            square[i / 16][i / 4 % 4] += (m[i / 16][i % 4] / trace) * (m[i % 4][i / 4 % 4] / trace);
        memcpy(m, square, sizeof square);
    }
    int best = 3; /* where several turns are as good, the least */
    for (int i = 0; i < 3; i++)
        if (m[i][i] > 2 * m[best][best]) best = i;
    memcpy(q, m[best], sizeof m[best]);
    hlm_quat_normalise(q);
}

static double weight_of(const hlm_batch *priors, int64_t f) {
    const double *w = priors->information + 6 * f;
    return w[0] + w[3] + w[5];
}

static const double *position_of(const hlm_problem *problem, const double *state, int64_t f) {
    return state + problem->variables[problem->batches[HLM_SE3_POSITION_PRIOR].variables[f]].offset;
}

static similarity fit(const hlm_problem *problem, const double *state, bool scales) {
    const hlm_batch *priors = &problem->batches[HLM_SE3_POSITION_PRIOR];
    similarity s = {.scale = 1};
    double total = 0, spread = 0, c[3][3] = {{0}}, m[4][4] = {{0}};
    for (int64_t f = 0; f < priors->count; f++) total += weight_of(priors, f);
    for (int64_t f = 0; f < priors->count; f++)
        for (int i = 0; i < 3; i++) {
            s.from[i] += weight_of(priors, f) / total * position_of(problem, state, f)[i];
            s.to[i] += weight_of(priors, f) / total * priors->measurements[3 * f + i];
        }
    for (int64_t f = 0; f < priors->count; f++)
        for (int i = 0; i < 3; i++) {
            const double from = position_of(problem, state, f)[i] - s.from[i];
            spread += weight_of(priors, f) * from * from;
            for (int j = 0; j < 3; j++)
                c[i][j] +=
                    weight_of(priors, f) * from * (priors->measurements[3 * f + j] - s.to[j]);
        }
    m[3][3] = c[0][0] + c[1][1] + c[2][2];
    for (int i = 0; i < 3; i++) {
        m[3][i] = m[i][3] = c[(i + 1) % 3][(i + 2) % 3] - c[(i + 2) % 3][(i + 1) % 3];
        for (int j = 0; j < 3; j++) m[i][j] = c[i][j] + c[j][i] - (i == j ? m[3][3] : 0);
    }
    leading_quaternion(m, s.turn);
    double inverse[9], match = 0;
    hlm_quat_inverse_matrix(s.turn, inverse);
    for (int i = 0; i < 9; i++) match += inverse[i] * c[i / 3][i % 3];
    if (scales && match > 0 && isnormal(match / spread)) s.scale = match / spread;
    return s;
}

static void move_position(const similarity *s, const double position[3], double moved[3]) {
    double offset[3];
    for (int i = 0; i < 3; i++) offset[i] = s->scale * (position[i] - s->from[i]);
    hlm_quat_rotate(s->turn, offset, moved);
    for (int i = 0; i < 3; i++) moved[i] += s->to[i];
}

static double priors_cost(const hlm_problem *problem, const double *state, const similarity *s) {
    const hlm_batch *priors = &problem->batches[HLM_SE3_POSITION_PRIOR];
    double cost = 0, e[3], scratch[3];
    for (int64_t f = 0; f < priors->count; f++) {
        move_position(s, position_of(problem, state, f), e);
        for (int i = 0; i < 3; i++) e[i] -= priors->measurements[3 * f + i];
        const double chi2 = hlm_chi2(3, priors->information + 6 * f, e, scratch);
        cost += hlm_factor_loss(hlm_losses_of(problem, priors), f, chi2).cost;
    }
    return cost;
}

static void move_all(const hlm_problem *problem, const uint8_t *roles, const similarity *s,
                     double *state) {
    for (int32_t v = 0; v < problem->variable_count; v++) {
        double *value = state + problem->variables[v].offset, turned[4];
        for (int i = 0; i < 3 && roles[v] == ON_RIG; i++) value[i] *= s->scale;
        if (roles[v] != IN_WORLD) continue;
        move_position(s, value, value);
        if (problem->variables[v].manifold != HLM_SE3) continue;
        hlm_quat_multiply(s->turn, value + 3, turned);
        memcpy(value + 3, turned, sizeof turned);
    }
}

hlm_status hlm_align_to_priors(const hlm_problem *problem, const hlm_hold *holds, double *state,
                               bool *moved, hlm_error *error) {
    *moved = false;
    if (problem->batches[HLM_SE3_POSITION_PRIOR].count == 0) return HLM_OK;
    uint8_t *roles = calloc((size_t)problem->variable_count, sizeof *roles);
    if (!roles) return HLM_FAIL_MEMORY(error);
    bool scales = true;
    if (find_roles(problem, holds, roles, &scales)) {
        const similarity best = fit(problem, state, scales),
                         none = {.turn = {0, 0, 0, 1}, .scale = 1};
        *moved = priors_cost(problem, state, &best) < priors_cost(problem, state, &none);
        if (*moved) move_all(problem, roles, &best, state);
    }
    free(roles);
    return HLM_OK;
}
