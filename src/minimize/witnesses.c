#include "minimize/witnesses.h"

#include <stdlib.h>

#include "problem/chi2.h"
#include "problem/closures.h"
#include "problem/placement.h"

enum { NEARBY = 5 /* poses, at both ends */, MOST_TRIED = 256 };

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

/* Whether `witness` fits once its late pose has moved rigidly with that of `claim`, to where that
 * fits exactly. */
static bool agrees(const hlm_problem *problem, const double *state, const int32_t *rank,
                   const hlm_doubt *claim, const hlm_doubt *witness) {
    const hlm_batch *batch = claim->batch;
    const int32_t *ends = ends_of(claim), *others = ends_of(witness),
                  size = batch->measurement_size;
    const int32_t late = rank[ends[1]] > rank[ends[0]],
                  other_late = rank[others[1]] > rank[others[0]];
    const hlm_variable *variables = problem->variables;
    double wanted[HLM_MAX_POSE_VALUES], correction[HLM_MAX_POSE_VALUES],
        values[HLM_MAX_VALUES] = {0};
    (late ? hlm_place_second : hlm_place_first)(batch->type, state + variables[ends[!late]].offset,
                                                batch->measurements + (int64_t)claim->factor * size,
                                                wanted);
    hlm_place_first(batch->type, wanted, state + variables[ends[late]].offset, correction);
    hlm_place_second(batch->type, correction, state + variables[others[other_late]].offset,
                     values + other_late * size);
    memcpy(values + !other_late * size, state + variables[others[!other_late]].offset,
           size * sizeof(double));
    return hlm_chi2_at(batch, witness->factor, values) <= witness->threshold;
}

static int64_t list_rejected(const hlm_weighed *weighed, const int32_t *rank, closure *rejected) {
    int64_t count = 0;
    for (int64_t d = 0; d < weighed->count; d++) {
        const hlm_doubt *doubt = &weighed->doubts[d];
        if (doubt->chi2 <= doubt->threshold || !hlm_joins_poses(doubt->batch)) continue;
        const int32_t a = rank[ends_of(doubt)[0]], b = rank[ends_of(doubt)[1]];
        rejected[count++] = (closure){HLM_MIN(a, b), HLM_MAX(a, b), d};
    }
    qsort(rejected, (size_t)count, sizeof *rejected, by_ranks);
    return count;
}

bool hlm_find_witnesses(const hlm_weighed *weighed, const double *state, bool *has_witness) {
    hlm_arena scratch = {0};
    const int32_t *rank = hlm_rank_poses(weighed->whole, &scratch);
    closure *rejected = HLM_NEW(&scratch, closure, weighed->count);
    const bool failed = scratch.failed;
    const int64_t count = failed ? 0 : list_rejected(weighed, rank, rejected);
    memset(has_witness, 0, (size_t)weighed->count * sizeof *has_witness);
    for (int64_t i = 0; i < count; i++)
        for (int64_t j = i + 1;
             j < HLM_MIN(count, i + MOST_TRIED) && rejected[j].early - rejected[i].early <= NEARBY;
             j++) {
            const int64_t a = rejected[i].doubt, b = rejected[j].doubt;
            if (abs(rejected[j].late - rejected[i].late) <= NEARBY &&
                !(has_witness[a] && has_witness[b]) &&
                weighed->doubts[a].batch == weighed->doubts[b].batch &&
                agrees(weighed->whole, state, rank, &weighed->doubts[a], &weighed->doubts[b]))
                has_witness[a] = has_witness[b] = true;
        }
    hlm_arena_release(&scratch);
    return !failed;
}
