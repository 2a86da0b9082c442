#include "problem/share.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/company.h"
#include "problem/reprojections.h"

hlm_status hlm_problem_share(hlm_problem *problem, const hlm_ranks *ranks) {
    if (!problem) return HLM_BAD_INPUT;
    if (!ranks || ranks->size < sizeof *ranks || !ranks->combine || !ranks->broadcast ||
        ranks->rank < 0 || ranks->rank >= ranks->count || ranks->local_rank < 0 ||
        ranks->local_rank >= ranks->local_count)
        return HLM_FAIL(&problem->error, HLM_BAD_INPUT,
                        "the ranks need their size, both callbacks, and ranks below their counts");
    hlm_company company = {*ranks, HLM_OK};
    hlm_company *kept = NULL;
    hlm_status status = HLM_OK;
    if (problem->company || problem->source || problem->solving)
        status =
            HLM_FAIL(&problem->error, HLM_BAD_INPUT,
                     "the problem is in use, a share already, or a whole file; share a new one");
    else if (!(kept = malloc(sizeof *kept)))
        status = HLM_FAIL_MEMORY(&problem->error);
    status = hlm_conclude(&company, status, &problem->error);
    if (status == HLM_OK && kept)
        *(problem->company = kept) = company;
    else
        free(kept);
    return status;
}

hlm_status hlm_check_whole(const hlm_problem *problem, hlm_error *error) {
    if (!problem->company) return HLM_OK;
    return HLM_FAIL(error, HLM_BAD_INPUT,
                    "the problem is one rank's share, which can only be solved; write the "
                    "estimate, and read it whole");
}

/* Each is the maximum over the factors that name a camera's variable, on all ranks. */
typedef struct {
    double hold; /* one more than it, so that 0 means unused */
    /* Of the other variable, among a factor's pose and intrinsics: its index, and that negated. */
    double last_partner, first_partner_negated;
} camera_facts;

/* `*count` becomes one more than the last variable that is no point. */
static hlm_status find_cameras(const hlm_problem *problem, int32_t *count, hlm_error *error) {
    int32_t last_camera = HLM_NONE, first_point = problem->variable_count;
    for (const hlm_batch *batch = problem->batches; batch < problem->batches + problem->batch_count;
         batch++) {
        if (batch->count > 0 && !hlm_is_reprojection(batch->type) &&
            batch->type != HLM_POINT3_PRIOR)
            return HLM_FAIL(error, HLM_BAD_INPUT,
                            "ranks share only reprojections and priors on points, not factors of "
                            "type %d; solve this problem in one process",
                            batch->type);
        const int32_t *variables = batch->variables;
        for (int32_t f = 0; f < batch->count; f++, variables += batch->arity) {
            for (int32_t slot = 0; slot < batch->arity - 1; slot++)
                last_camera = HLM_MAX(last_camera, variables[slot]);
            first_point = HLM_MIN(first_point, variables[batch->arity - 1]);
        }
    }
    double most[2] = {last_camera + 1, -first_point};
    HLM_TRY(hlm_combine(problem->company, HLM_RANKS_MAX, most, 2, error));
    *count = (int32_t)most[0];
    if (most[0] <= -most[1]) return HLM_OK;
    return HLM_FAIL(error, HLM_BAD_INPUT,
                    "a rank lacks a camera, or has a point before one; add all cameras first, on "
                    "every rank");
}

/* After FNV-1a, a word at a time. */
static uint64_t digest(uint64_t sum, uint64_t word) {
    sum = (sum ^ word) * 0x100000001b3;
    return sum ^ sum >> 32;
}

static hlm_status compare_cameras(const hlm_problem *problem, int32_t count, hlm_error *error) {
    uint64_t sum = 0xcbf29ce484222325;
    for (const hlm_variable *v = problem->variables; v < problem->variables + count; v++) {
        sum = digest(digest(digest(sum, v->id), v->manifold), v->fixed);
        for (int32_t i = 0; i < v->value_size; i++) {
            uint64_t bits = 0;
            memcpy(&bits, problem->values + v->offset + i, sizeof bits);
            sum = digest(digest(sum, bits), hlm_is_fixed_number(problem, v, i));
        }
    }
    double extremes[2] = {(double)(sum >> 11), -(double)(sum >> 11)};
    HLM_TRY(hlm_combine(problem->company, HLM_RANKS_MAX, extremes, 2, error));
    if (extremes[0] == -extremes[1]) return HLM_OK;
    return HLM_FAIL(error, HLM_BAD_INPUT,
                    "the ranks' cameras differ; give all the same ones, in the same order, with "
                    "the same values, and fix the same ones");
}

static void note_partner(camera_facts *facts, hlm_hold hold, double first, double last) {
    facts->hold = hold + 1.0;
    facts->last_partner = HLM_MAX(facts->last_partner, last);
    facts->first_partner_negated = HLM_MAX(facts->first_partner_negated, -first);
}

static void gather_facts(const hlm_problem *problem, const hlm_hold *holds, camera_facts *facts) {
    for (const hlm_batch *batch = problem->batches; batch < problem->batches + problem->batch_count;
         batch++)
        for (int64_t f = 0; hlm_is_reprojection(batch->type) && f < batch->count; f++) {
            const int32_t *variables = batch->variables + f * batch->arity;
            const int32_t pose = variables[HLM_POSE_SLOT], lens = variables[HLM_INTRINSICS_SLOT];
            note_partner(&facts[pose], holds[pose], lens, lens);
            note_partner(&facts[lens], holds[lens], pose, pose);
            const int32_t sensor = variables[HLM_SENSOR_SLOT];
            if (hlm_has_rig(batch->type))
                note_partner(&facts[sensor], holds[sensor], -1, INT32_MAX);
        }
}

static int32_t sole_partner(const camera_facts *facts) {
    return facts->last_partner == -facts->first_partner_negated ? (int32_t)facts->last_partner
                                                                : HLM_NONE;
}

hlm_status hlm_settle_cameras(const hlm_problem *problem, hlm_hold *holds, int32_t *partners,
                              hlm_error *error) {
    int32_t count = 0;
    HLM_TRY(find_cameras(problem, &count, error));
    HLM_TRY(compare_cameras(problem, count, error));
    camera_facts *facts = calloc((size_t)count + 1, sizeof *facts);
    if (!facts) return HLM_FAIL_MEMORY(error);
    for (int32_t v = 0; v < count; v++) facts[v].first_partner_negated = -INT32_MAX;
    gather_facts(problem, holds, facts);
    const hlm_status status =
        hlm_combine(problem->company, HLM_RANKS_MAX, (double *)facts, 3LL * count, error);
    for (int32_t v = 0; v < problem->variable_count; v++) partners[v] = HLM_NONE;
    for (int32_t v = 0; v < count && status == HLM_OK; v++) {
        if (facts[v].hold == 0) continue;
        holds[v] = (hlm_hold)(facts[v].hold - 1);
        const int32_t partner = sole_partner(&facts[v]);
        if (hlm_variable_is_pose(&problem->variables[v]) && partner != HLM_NONE &&
            sole_partner(&facts[partner]) == v)
            partners[v] = partner;
    }
    free(facts);
    return status;
}
