/* Summaries, diagnoses and blocks of a covariance that has been computed. */
#include <stdlib.h>

#include "api/covariance.h"

hlm_status hlm_check_computed(hlm_covariance *covariance) {
    if (!covariance) return HLM_BAD_INPUT;
    if (!covariance->result)
        return HLM_FAIL(&covariance->error, HLM_BAD_INPUT,
                        "there is no covariance yet; call hlm_covariance_compute first");
    if (covariance->result->structure_revision != covariance->problem->structure_revision)
        return HLM_FAIL(
            &covariance->error, HLM_BAD_INPUT,
            "the problem's variables or factors have changed; compute the covariance again");
    return HLM_OK;
}

static hlm_status export_struct(hlm_covariance *covariance, void *theirs, const void *ours,
                                size_t size) {
    if (hlm_export_struct(theirs, ours, size) == HLM_OK) return HLM_OK;
    return HLM_FAIL(&covariance->error, HLM_BAD_INPUT,
                    "the struct has no size; set it to its sizeof");
}

hlm_status hlm_covariance_get_summary(hlm_covariance *covariance, hlm_covariance_summary *summary) {
    HLM_TRY(hlm_check_computed(covariance));
    return export_struct(covariance, summary, &covariance->result->summary, sizeof *summary);
}

static hlm_status find_variable(hlm_covariance *covariance, uint64_t id, int32_t *variable) {
    *variable = hlm_problem_find(covariance->problem, id);
    if (*variable != HLM_NONE) return HLM_OK;
    return HLM_FAIL(&covariance->error, HLM_BAD_INPUT,
                    "there is no variable %s; ask for the covariance of one that exists",
                    hlm_id_label(id, covariance->result->solver->engine.context.is_bundle).text);
}

hlm_status hlm_covariance_diagnose(hlm_covariance *covariance, uint64_t id,
                                   hlm_diagnosis *diagnosis) {
    int32_t v = HLM_NONE;
    HLM_TRY(hlm_check_computed(covariance));
    HLM_TRY(find_variable(covariance, id, &v));
    hlm_covariance_result *result = covariance->result;
    hlm_finding *finding = &result->finding;
    hlm_judge(&result->posterior, v, result->summary.frame, finding);
    hlm_word_finding(&result->posterior, finding, covariance->text, sizeof covariance->text);
    const hlm_diagnosis ours = {.step_size = finding->size,
                                .undetermined = finding->undetermined,
                                .direction_count = finding->undetermined + finding->weak,
                                .directions = finding->directions,
                                .dilution = finding->dilution,
                                .text = covariance->text};
    return export_struct(covariance, diagnosis, &ours, sizeof ours);
}

hlm_status hlm_list_requests(hlm_covariance *covariance, int64_t count, const uint64_t *ids,
                             const uint64_t *other_ids, hlm_block_request *requests,
                             int64_t *numbers) {
    const hlm_variable *variables = covariance->problem->variables;
    *numbers = 0;
    for (int64_t i = 0; i < count; i++) {
        hlm_block_request *request = &requests[i];
        request->variable = (int32_t)i;
        if (ids) HLM_TRY(find_variable(covariance, ids[i], &request->variable));
        request->other = request->variable;
        if (other_ids) HLM_TRY(find_variable(covariance, other_ids[i], &request->other));
        request->at = *numbers;
        *numbers += (int64_t)hlm_variable_steps(&variables[request->variable]) *
                    hlm_variable_steps(&variables[request->other]);
    }
    return HLM_OK;
}

hlm_status hlm_covariance_get(hlm_covariance *covariance, hlm_covariance_part part, int64_t count,
                              const uint64_t *ids, const uint64_t *other_ids, double *blocks) {
    HLM_TRY(hlm_check_computed(covariance));
    if (part != HLM_WHOLE_COVARIANCE && part != HLM_DETERMINED_PART)
        return HLM_FAIL(&covariance->error, HLM_BAD_INPUT,
                        "there is no part %d; use HLM_WHOLE_COVARIANCE or HLM_DETERMINED_PART",
                        part);
    if (count < 0 || (count > 0 && (!ids || !blocks)))
        return HLM_FAIL(&covariance->error, HLM_BAD_INPUT,
                        "give a count from 0 on, that many ids, and room for their blocks");
    hlm_covariance_result *result = covariance->result;
    hlm_block_request *requests = calloc((size_t)count + 1, sizeof *requests);
    if (!requests) return HLM_FAIL_MEMORY(&covariance->error);
    int64_t numbers = 0;
    hlm_status status = hlm_list_requests(covariance, count, ids, other_ids, requests, &numbers);
    if (status == HLM_OK)
        status = hlm_fill_blocks(&result->posterior, result->summary.frame, part, count, requests,
                                 &result->finding, blocks);
    free(requests);
    return status;
}
