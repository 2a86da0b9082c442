/* helmert info */
#include <inttypes.h>
#include <string.h>

#include "console.h"
#include "covariance.h"
#include "json.h"
#include "matrices.h"
#include "report.h"
#include "truth.h"

static void print_json(const invocation *call, const hlm_problem_info *info,
                       const ground_truth *truth, const covariance_job *covariance,
                       double read_seconds) {
    json_writer json = {.stream = summary_stream(call)};
    json_open(&json, NULL);
    json_text(&json, "file", call->operand);
    json_integer(&json, "variables", info->variables);
    json_integer(&json, "poses", info->poses);
    json_integer(&json, "fixed_variables", info->fixed_variables);
    json_integer(&json, "unused_variables", info->unused_variables);
    json_integer(&json, "factors", info->factors);
    json_integer(&json, "observations", info->observations);
    json_integer(&json, "observations_behind", info->observations_behind);
    json_integer(&json, "components", info->components);
    json_real(&json, "chi2", info->chi2);
    json_truth(&json, truth);
    json_covariance(call, covariance, &json);
    json_open(&json, "seconds");
    json_real(&json, "read", read_seconds);
    json_close(&json);
    json_close(&json);
}

static void print_words(FILE *stream, const hlm_problem_info *info) {
    const int64_t others = info->variables - info->poses;
    const char *landmarks = others == 1 ? "landmark" : "landmarks";
    (void)fprintf(stream,
                  "variables   %" PRId64 " (%" PRId64 " pose%s, %" PRId64 " %s; %" PRId64
                  " fixed, %" PRId64 " without factors)\n",
                  info->variables, info->poses, plural(info->poses), others,
                  info->observations ? "points and intrinsics" : landmarks, info->fixed_variables,
                  info->unused_variables);
    (void)fprintf(stream, "factors     %" PRId64, info->factors);
    if (info->observations > 0)
        (void)fprintf(stream, " (%" PRId64 " observation%s, %" PRId64 " behind the camera)",
                      info->observations, plural(info->observations), info->observations_behind);
    (void)fprintf(stream, "\ncomponents  %" PRId64 "\n", info->components);
    (void)fprintf(stream, "chi2        %.10g\n", info->chi2);
}

static hlm_status describe_matrix(const invocation *call, const hlm_matrix *a,
                                  double read_seconds) {
    if (call->flags[FLAG_TRUTH])
        return fail(HLM_BAD_INPUT, "%s: a matrix has no poses; leave out --truth", call->operand);
    for (flag_id flag = FLAG_COVARIANCE; flag <= FLAG_REPORT; flag++)
        if (call->flags[flag])
            return fail(HLM_BAD_INPUT, "%s holds a matrix; --%s is for graphs and bundles",
                        call->operand, FLAGS[flag].name);
    if (call->flags[FLAG_JSON]) {
        json_writer json = {.stream = stdout};
        json_open(&json, NULL);
        json_text(&json, "file", call->operand);
        json_matrix(&json, a);
        json_open(&json, "seconds");
        json_real(&json, "read", read_seconds);
        json_close(&json);
        json_close(&json);
    } else if (!call->flags[FLAG_QUIET]) {
        print_matrix(stdout, a);
    }
    return HLM_OK;
}

/* Without a covariance, nothing that info gives depends on how a problem is solved. */
static hlm_status refuse_idle_options(const invocation *call) {
    if (call->flags[FLAG_COVARIANCE] || call->flags[FLAG_DIAGNOSE]) return HLM_OK;
    hlm_option_info option = {.size = sizeof option};
    for (int32_t i = 0; hlm_option_describe(i, &option) == HLM_OK; i++)
        if (call->settings[i] && !(option.used_for & (HLM_FOR_READ | HLM_FOR_TRUTH)))
            return fail(HLM_BAD_INPUT,
                        "--%s has nothing to apply to; add --covariance OUT or --diagnose",
                        option.name);
    return HLM_OK;
}

static hlm_status draw(const invocation *call, hlm_problem *problem, const hlm_problem_info *info,
                       hlm_covariance *covariance) {
    report_page page = {0};
    hlm_status status = begin_page(call, problem, &page);
    note_fact(&page, "components", "%" PRId64, info->components);
    note_fact(&page, "fixed variables", "%" PRId64, info->fixed_variables);
    note_fact(&page, "without factors", "%" PRId64, info->unused_variables);
    if (status == HLM_OK) status = write_page(call, &page, NULL, covariance);
    release_page(&page);
    return status;
}

static hlm_status describe_file(const invocation *call, hlm_problem *problem, hlm_matrices *owner) {
    const double start = now();
    hlm_matrix a = {.size = sizeof a};
    TRY(read_problem_or_matrix(call, problem, owner, &a));
    const double read_seconds = now() - start;
    if (a.starts) return describe_matrix(call, &a, read_seconds);
    hlm_problem_info info = {.size = sizeof info};
    TRY(reported(problem, hlm_problem_describe(problem, &info)));
    ground_truth truth = {0};
    covariance_job covariance = {0};
    hlm_status status = prepare_covariance(call, problem, &covariance);
    if (status == HLM_OK) status = measure_against_truth(call, problem, &truth);
    release_truth(&truth);
    if (status == HLM_OK) status = run_covariance(call, NULL, &covariance);
    if (status == HLM_OK) status = draw(call, problem, &info, covariance.covariance);
    if (status == HLM_OK && call->flags[FLAG_JSON]) {
        print_json(call, &info, &truth, &covariance, read_seconds);
    } else if (status == HLM_OK && !call->flags[FLAG_QUIET]) {
        const int indent = (int)strlen("components  ");
        print_words(summary_stream(call), &info);
        print_truth(summary_stream(call), indent, &truth);
        print_covariance(call, &covariance, summary_stream(call), indent);
    }
    release_covariance(&covariance);
    return status;
}

hlm_status run_info(const invocation *call, hlm_problem *problem) {
    TRY(refuse_idle_options(call));
    TRY(check_own_output(call, FLAG_REPORT));
    TRY(check_truth_flags(call));
    return with_matrices(describe_file, call, problem);
}
