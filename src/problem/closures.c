#include "problem/closures.h"

#include <stdlib.h>

#include "problem/reprojections.h"

typedef struct {
    uint64_t id;
    int32_t variable;
} labelled;

static int by_id(const void *a, const void *b) {
    const uint64_t first = ((const labelled *)a)->id, second = ((const labelled *)b)->id;
    return (first > second) - (first < second);
}

int32_t *hlm_rank_poses(const hlm_problem *problem, hlm_arena *arena) {
    int32_t *rank = HLM_NEW_UNSET(arena, problem->variable_count), count = 0;
    labelled *poses = HLM_NEW(arena, labelled, problem->variable_count);
    if (arena->failed) return NULL;
    for (int32_t v = 0; v < problem->variable_count; v++)
        if (hlm_variable_is_pose(&problem->variables[v]))
            poses[count++] = (labelled){problem->variables[v].id, v};
    qsort(poses, (size_t)count, sizeof *poses, by_id);
    for (int32_t i = 0; i < count; i++) rank[poses[i].variable] = i;
    return rank;
}

/* Spares all but the closures, or with NULL for `rank` none. Returns whether that changed any. */
static bool spare(hlm_batch *batch, const int32_t *rank) {
    bool changed = false;
    for (int64_t f = 0; f < batch->count && batch->losses; f++) {
        if (batch->losses[f] >= HLM_FIRST_OWN_LOSS) continue;
        const int32_t *ends = batch->variables + f * batch->arity;
        const bool gets_loss =
            !rank || (hlm_joins_poses(batch) && abs(rank[ends[0]] - rank[ends[1]]) > 1);
        const uint8_t entry = gets_loss ? HLM_BY_OPTION : HLM_SPARED;
        changed |= batch->losses[f] != entry;
        batch->losses[f] = entry;
    }
    return changed;
}

static bool spare_all_but_closures(hlm_problem *problem, bool spares) {
    hlm_arena scratch = {0};
    const int32_t *rank = spares ? hlm_rank_poses(problem, &scratch) : NULL;
    bool failed = scratch.failed;
    for (hlm_batch *batch = problem->batches; batch < problem->batches + problem->batch_count;
         batch++) {
        failed = failed || (spares && batch->count > 0 && !hlm_batch_list_losses(batch));
        if (!failed) problem->structure_revision += spare(batch, rank);
    }
    hlm_arena_release(&scratch);
    problem->spares_factors = spares;
    return !failed;
}

hlm_status hlm_apply_loss_option(hlm_problem *problem, const hlm_options *options,
                                 hlm_error *error) {
    const bool spares =
        options->loss.kind == HLM_LOSS_GNC ||
        (options->loss.kind != HLM_LOSS_NONE && options->loss_on == HLM_LOSS_ON_CLOSURES);
    if (spares && hlm_is_bundle(problem) && problem->batches[HLM_SE3_BETWEEN].count == 0)
        return HLM_FAIL(error, HLM_BAD_INPUT,
                        "this loss is for loop closures, and a bundle has none; use one such as "
                        "huber or cauchy, on all factors");
    if ((spares || problem->spares_factors) && !spare_all_but_closures(problem, spares))
        return HLM_FAIL_MEMORY(error);
    problem->losses[HLM_BY_OPTION] = options->loss;
    return HLM_OK;
}

hlm_options hlm_last_loss_option(const hlm_problem *problem) {
    return (hlm_options){.loss = problem->losses[HLM_BY_OPTION],
                         .loss_on =
                             problem->spares_factors ? HLM_LOSS_ON_CLOSURES : HLM_LOSS_ON_ALL};
}

bool hlm_is_doubtful(const hlm_problem *problem, const hlm_batch *batch, int64_t factor) {
    return batch->losses && problem->losses[batch->losses[factor]].kind == HLM_LOSS_GNC;
}

bool hlm_has_doubtful_factors(const hlm_problem *problem) {
    for (const hlm_batch *batch = problem->batches; batch < problem->batches + HLM_BUILT_IN_TYPES;
         batch++)
        for (int64_t f = 0; f < batch->count && batch->losses; f++)
            if (hlm_is_doubtful(problem, batch, f)) return true;
    return false;
}
