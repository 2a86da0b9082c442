/* A reconstruction has a frame and scale of its own, and GNSS has others. Reprojections do not
 * notice a similarity, but a straight step towards one bends the scene, so iterating there takes
 * hundreds of steps. */
#include "minimize/alignment.h"

#include <stdlib.h>

#include "problem/reprojections.h"
#include "problem/similarity.h"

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
            const bool held = holds[v] || problem->variables[v].partly_fixed;
            if ((held && own == IN_WORLD) || (roles[v] != UNMOVED && roles[v] != own)) return false;
            *scales &= !held;
            roles[v] = (uint8_t)own;
        }
    }
    return true;
}

static const double *position_of(const hlm_problem *problem, const double *state, int64_t f) {
    return state + problem->variables[problem->batches[HLM_SE3_POSITION_PRIOR].variables[f]].offset;
}

typedef struct {
    const hlm_problem *problem;
    const double *state;
} estimate;

static hlm_point_pair position_and_prior(const void *context, int64_t f) {
    const estimate *at = context;
    const hlm_batch *priors = &at->problem->batches[HLM_SE3_POSITION_PRIOR];
    const double *w = priors->information + 6 * f;
    return (hlm_point_pair){position_of(at->problem, at->state, f), priors->measurements + 3 * f,
                            w[0] + w[3] + w[5]};
}

static double priors_cost(const hlm_problem *problem, const double *state,
                          const hlm_similarity *s) {
    const hlm_batch *priors = &problem->batches[HLM_SE3_POSITION_PRIOR];
    double cost = 0, e[3], scratch[3];
    for (int64_t f = 0; f < priors->count; f++) {
        memcpy(e, position_of(problem, state, f), sizeof e);
        hlm_move_point(s, e);
        for (int i = 0; i < 3; i++) e[i] -= priors->measurements[3 * f + i];
        const double chi2 = hlm_chi2(3, priors->information + 6 * f, e, scratch);
        cost += hlm_factor_loss(hlm_losses_of(problem, priors), f, chi2).cost;
    }
    return cost;
}

static void move_all(const hlm_problem *problem, const uint8_t *roles, const hlm_similarity *s,
                     double *state) {
    for (int32_t v = 0; v < problem->variable_count; v++) {
        double *value = state + problem->variables[v].offset;
        for (int i = 0; i < 3 && roles[v] == ON_RIG; i++) value[i] *= s->scale;
        if (roles[v] != IN_WORLD) continue;
        if (problem->variables[v].manifold == HLM_SE3)
            hlm_move_pose(s, value);
        else
            hlm_move_point(s, value);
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
        const hlm_correlation sums = hlm_correlate(problem->batches[HLM_SE3_POSITION_PRIOR].count,
                                                   position_and_prior, &(estimate){problem, state});
        const hlm_similarity best = hlm_fit_similarity(&sums, scales),
                             none = {.turn = {0, 0, 0, 1}, .scale = 1};
        *moved = priors_cost(problem, state, &best) < priors_cost(problem, state, &none);
        if (*moved) move_all(problem, roles, &best, state);
    }
    free(roles);
    return HLM_OK;
}
