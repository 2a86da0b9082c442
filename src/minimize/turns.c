#include "minimize/turns.h"

#include "minimize/relaxation.h"
#include "minimize/weights.h"
#include "problem/placement.h"

static bool are_within(hlm_manifold manifold, const double *a, const double *b, double angle) {
    const int32_t at = hlm_quaternion_at(manifold);
    if (at == HLM_NONE) return fabs(hlm_wrap_angle(a[2] - b[2])) < angle;
    const double cosine = hlm_dot3(a + at, b + at) + a[at + 3] * b[at + 3];
    return 4 * (1 - cosine * cosine) < angle * angle;
}

/* Gaps are taken as angles over the mean range, since a single range may be next to nothing. */
static bool sightings_turn_little(const hlm_problem *problem, const hlm_batch *batch,
                                  const double *state, double angle) {
    double ranges = 0, widest = 0; /* squared */
    for (int64_t f = 0; f < batch->count; f++) {
        const double *pose = state + problem->variables[batch->variables[2 * f]].offset;
        const double *landmark = state + problem->variables[batch->variables[2 * f + 1]].offset;
        double placed[3], gap = 0;
        hlm_place_second(batch->type, pose, hlm_measurement_of(batch, f), placed);
        for (int32_t i = 0; i < batch->residual_size; i++) {
            ranges += (placed[i] - pose[i]) * (placed[i] - pose[i]);
            gap += (placed[i] - landmark[i]) * (placed[i] - landmark[i]);
        }
        widest = HLM_MAX(widest, gap);
    }
    return widest * batch->count <= angle * angle * ranges;
}

bool hlm_sightings_turn_little(const hlm_problem *problem, const double *state, double angle) {
    for (int32_t i = 0; i < HLM_COUNT_OF(HLM_SIGHTING_TYPES); i++)
        if (!sightings_turn_little(problem, &problem->batches[HLM_SIGHTING_TYPES[i]], state, angle))
            return false;
    return true;
}

bool hlm_edges_turn_little(const hlm_problem *problem, const double *state, double angle) {
    for (hlm_manifold manifold = HLM_SE2; manifold < HLM_MANIFOLDS; manifold++) {
        const hlm_batch *edges = &problem->batches[hlm_between_type(manifold)];
        for (int64_t f = 0; f < edges->count && hlm_can_relax(manifold); f++) {
            const int32_t *ends = edges->variables + 2 * f;
            double placed[HLM_MAX_POSE_VALUES];
            hlm_orient_second(manifold, state + problem->variables[ends[0]].offset,
                              hlm_measurement_of(edges, f), placed);
            if (!are_within(manifold, placed, state + problem->variables[ends[1]].offset, angle))
                return false;
        }
    }
    return true;
}

bool hlm_priors_turn_little(const hlm_problem *problem, const double *state, double angle) {
    for (hlm_manifold manifold = HLM_SE2; manifold < HLM_MANIFOLDS; manifold++) {
        const hlm_batch *priors = &problem->batches[hlm_prior_type(manifold)];
        for (int64_t f = 0; f < priors->count && hlm_can_relax(manifold); f++) {
            const double *pose = state + problem->variables[priors->variables[f]].offset;
            double placed[HLM_MAX_POSE_VALUES];
            hlm_place_at_prior(priors->type, hlm_measurement_of(priors, f), placed);
            if (hlm_rotation_weight(priors, f) > 0 && !are_within(manifold, placed, pose, angle))
                return false;
        }
    }
    return true;
}

bool hlm_turns_as(const hlm_problem *problem, const double *state, const double *other,
                  double angle) {
    for (const hlm_variable *v = problem->variables;
         v < problem->variables + problem->variable_count; v++)
        if (hlm_can_relax(v->manifold) &&
            !are_within(v->manifold, state + v->offset, other + v->offset, angle))
            return false;
    return true;
}
