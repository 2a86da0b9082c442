/* The covariance as CSV, with a line for each entry. */
#include <stdlib.h>

#include "api/covariance.h"
#include "io/output.h"

static void put_field(hlm_output *output, const char *text) {
    hlm_put_text(output, text);
    hlm_put(output, ",", 1);
}

static void put_entry(hlm_output *output, double entry) {
    if (isfinite(entry))
        hlm_put_real(output, 0, entry + 0.0, '.'); /* never -0 */
    else
        hlm_put_text(output, isnan(entry) ? "nan" : "inf");
    hlm_put(output, "\n", 1);
}

static void put_block(const hlm_covariance_result *result, hlm_block_request request,
                      const double *entry, hlm_output *output) {
    const hlm_variable *variables = result->solver->problem->variables;
    const hlm_variable *variable = &variables[request.variable], *other = &variables[request.other];
    const uint8_t *roles = result->posterior.roles;
    const bool in_bundle = result->solver->engine.context.is_bundle;
    const hlm_name id = hlm_id_label(variable->id, in_bundle);
    const hlm_name other_id = hlm_id_label(other->id, in_bundle);
    for (int32_t r = 0; r < hlm_variable_steps(variable); r++)
        for (int32_t c = 0; c < hlm_variable_steps(other); c++) {
            put_field(output, id.text);
            put_field(output, hlm_component_name(variable, roles[request.variable], r).text);
            put_field(output, other_id.text);
            put_field(output, hlm_component_name(other, roles[request.other], c).text);
            put_field(output, result->summary.frame == HLM_BODY_FRAME ? "body" : "world");
            put_entry(output, *entry++);
        }
}

static hlm_status write_blocks(hlm_covariance *covariance, const char *path, int64_t count,
                               const uint64_t *ids, const uint64_t *other_ids, hlm_arena *arena) {
    hlm_covariance_result *result = covariance->result;
    hlm_block_request *requests = HLM_NEW(arena, hlm_block_request, count);
    if (!requests) return HLM_FAIL_MEMORY(&covariance->error);
    int64_t size = 0;
    HLM_TRY(hlm_list_requests(covariance, count, ids, other_ids, requests, &size));
    double *numbers = HLM_NEW(arena, double, size);
    if (!numbers) return HLM_FAIL_MEMORY(&covariance->error);
    HLM_TRY(hlm_fill_blocks(&result->posterior, result->summary.frame, HLM_WHOLE_COVARIANCE, count,
                            requests, &result->finding, numbers));
    hlm_output output;
    const hlm_status status = hlm_output_open(&output, path, &covariance->error);
    if (status == HLM_OK)
        hlm_put_text(&output, "id,component,other_id,other_component,frame,covariance\n");
    for (int64_t i = 0; status == HLM_OK && i < count; i++)
        put_block(result, requests[i], numbers + requests[i].at, &output);
    return hlm_output_close(&output, status);
}

hlm_status hlm_covariance_write(hlm_covariance *covariance, const char *path, int64_t count,
                                const uint64_t *ids, const uint64_t *other_ids) {
    HLM_TRY(hlm_check_computed(covariance));
    if (!path || count < 0 || (!ids && other_ids))
        return HLM_FAIL(&covariance->error, HLM_BAD_INPUT,
                        "give a path, and either a count from 0 on with that many ids, or no ids");
    hlm_arena arena = {0};
    const hlm_status status =
        write_blocks(covariance, path, ids ? count : covariance->problem->variable_count, ids,
                     other_ids, &arena);
    hlm_arena_release(&arena);
    return status;
}
