#include "minimize/witnesses.h"

#include <stdlib.h>

#include "problem/chi2.h"
#include "problem/closures.h"
#include "problem/placement.h"

enum { NEARBY = 5 /* poses, at both ends */, MOST_TRIED = 256 };
static const double FAR_MORE_PRECISE = 4, DRIFT_STEPS = 50;

typedef struct {
    int32_t early, late; /* the ranks of its poses */
    int64_t doubt;
} closure;

static int by_ranks(const void *a, const void *b) {
    const closure *first = a, *second = b;
    if (first->early != second->early) return first->early < second->early ? -1 : 1;
    if (first->late != second->late) return first->late < second->late ? -1 : 1;
    return first->doubt < second->doubt ? -1 : 1;
}

static const int32_t *ends_of(const hlm_doubt *doubt) {
    return doubt->batch->variables + 2 * (int64_t)doubt->factor;
}

typedef struct {
    const hlm_weighed *weighed;
    const double *state;
    const int32_t *rank;
    /* Per type, the information of typical odometry. */
    double odometry[HLM_BUILT_IN_TYPES][HLM_TRIANGLE(HLM_MAX_RESIDUALS)];
} hearing;

static const double *value_of(const hearing *h, int32_t variable) {
    return h->state + h->weighed->whole->variables[variable].offset;
}

static void measure_odometry(const hearing *h, const hlm_batch *batch, double *information) {
    const int32_t n = batch->residual_size;
    for (int32_t r = 0; r < n; r++) {
        const int32_t at = hlm_information_index(n, r, r);
        double logs = 0, steps = 0;
        for (int64_t f = 0; f < batch->count; f++) {
            const double weight = batch->information[f * HLM_TRIANGLE(n) + at];
            const int32_t *ends = batch->variables + 2 * f;
            if (weight > 0 && abs(h->rank[ends[0]] - h->rank[ends[1]]) == 1)
                logs += log(weight), steps++;
        }
        information[at] = exp(logs / steps);
    }
}

/* A closure that is far more precise than odometry is not met just because its neighbours are, so
 * it is allowed the drift of some steps. */
static bool nearly_fits(const hearing *h, const hlm_doubt *doubt, const double *values) {
    hlm_batch loose = *doubt->batch;
    loose.measurements += (int64_t)doubt->factor * loose.measurement_size;
    loose.information = (double *)h->odometry[loose.type];
    const double chi2 = hlm_chi2_at(doubt->batch, doubt->factor, values),
                 as_odometry = hlm_chi2_at(&loose, 0, values);
    return chi2 <= doubt->threshold ||
           as_odometry <= fmin(chi2 / FAR_MORE_PRECISE, DRIFT_STEPS * doubt->threshold);
}

static bool speaks_for_itself(const hearing *h, const hlm_doubt *doubt) {
    const int32_t *ends = ends_of(doubt), size = doubt->batch->measurement_size;
    double values[HLM_MAX_VALUES] = {0};
    for (int32_t i = 0; i < 2; i++)
        memcpy(values + i * size, value_of(h, ends[i]), size * sizeof(double));
    return nearly_fits(h, doubt, values);
}

/* Whether `witness` fits once its late pose has moved rigidly with that of `claim`, to where that
 * fits exactly. */
static bool agrees(const hearing *h, const hlm_doubt *claim, const hlm_doubt *witness) {
    const hlm_batch *batch = claim->batch;
    const int32_t *ends = ends_of(claim), *others = ends_of(witness),
                  size = batch->measurement_size;
    const int32_t late = h->rank[ends[1]] > h->rank[ends[0]],
                  other_late = h->rank[others[1]] > h->rank[others[0]];
    double wanted[HLM_MAX_POSE_VALUES], correction[HLM_MAX_POSE_VALUES],
        values[HLM_MAX_VALUES] = {0};
    (late ? hlm_place_second : hlm_place_first)(batch->type, value_of(h, ends[!late]),
                                                batch->measurements + (int64_t)claim->factor * size,
                                                wanted);
    hlm_place_first(batch->type, wanted, value_of(h, ends[late]), correction);
    hlm_place_second(batch->type, correction, value_of(h, others[other_late]),
                     values + other_late * size);
    memcpy(values + !other_late * size, value_of(h, others[!other_late]), size * sizeof(double));
    return nearly_fits(h, witness, values);
}

static int64_t list_closures(const hlm_weighed *weighed, const int32_t *rank, bool kept,
                             closure *closures) {
    int64_t count = 0;
    for (int64_t d = 0; d < weighed->count; d++) {
        const hlm_doubt *doubt = &weighed->doubts[d];
        if ((doubt->chi2 <= doubt->threshold) != kept || !hlm_joins_poses(doubt->batch)) continue;
        const int32_t a = rank[ends_of(doubt)[0]], b = rank[ends_of(doubt)[1]];
        closures[count++] = (closure){HLM_MIN(a, b), HLM_MAX(a, b), d};
    }
    qsort(closures, (size_t)count, sizeof *closures, by_ranks);
    return count;
}

static void hear(hearing *h, const closure *closures, int64_t count, bool *has_witness) {
    const hlm_doubt *doubts = h->weighed->doubts;
    for (hlm_manifold manifold = HLM_SE2; manifold < HLM_MANIFOLDS; manifold++) {
        const hlm_factor_type type = hlm_between_type(manifold);
        measure_odometry(h, &h->weighed->whole->batches[type], h->odometry[type]);
    }
    for (int64_t i = 0; i < count; i++) {
        const int64_t a = closures[i].doubt, end = HLM_MIN(count, i + MOST_TRIED);
        has_witness[a] |= doubts[a].chi2 > doubts[a].threshold && speaks_for_itself(h, &doubts[a]);
        for (int64_t j = i + 1; j < end && closures[j].early - closures[i].early <= NEARBY; j++) {
            const int64_t b = closures[j].doubt;
            if (abs(closures[j].late - closures[i].late) <= NEARBY &&
                !(has_witness[a] && has_witness[b]) && doubts[a].batch == doubts[b].batch &&
                agrees(h, &doubts[a], &doubts[b]))
                has_witness[a] = has_witness[b] = true;
        }
    }
}

bool hlm_find_witnesses(const hlm_weighed *weighed, const double *state, bool kept,
                        bool *has_witness) {
    hlm_arena scratch = {0};
    hearing h = {weighed, state, .rank = hlm_rank_poses(weighed->whole, &scratch)};
    closure *closures = HLM_NEW(&scratch, closure, weighed->count);
    const bool failed = scratch.failed;
    memset(has_witness, 0, (size_t)weighed->count * sizeof *has_witness);
    if (!failed) hear(&h, closures, list_closures(weighed, h.rank, kept, closures), has_witness);
    hlm_arena_release(&scratch);
    return !failed;
}
