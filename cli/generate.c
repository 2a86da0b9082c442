/* helmert generate */
#include <inttypes.h>
#include <string.h>

#include "console.h"
#include "json.h"

static hlm_status print_summary(const invocation *call, hlm_problem *problem, hlm_problem *truth) {
    hlm_problem_info info = {.size = sizeof info}, true_info = info;
    TRY(reported(problem, hlm_problem_describe(problem, &info)));
    if (truth) TRY(reported(truth, hlm_problem_describe(truth, &true_info)));
    FILE *stream = summary_stream(call);
    if (!call->flags[FLAG_JSON]) {
        (void)fprintf(stream, "%s: %" PRId64 " poses, %" PRId64 " factor%s, chi2 %.10g",
                      call->operand, info.poses, info.factors, plural(info.factors), info.chi2);
        if (truth) (void)fprintf(stream, " (%.10g at the truth)", true_info.chi2);
        (void)fputc('\n', stream);
        return HLM_OK;
    }
    json_writer json = {.stream = stream};
    json_open(&json, NULL);
    json_text(&json, "kind", call->operand);
    json_text(&json, "output", call->flags[FLAG_OUTPUT]);
    json_integer(&json, "poses", info.poses);
    json_integer(&json, "factors", info.factors);
    json_integer(&json, "variables", info.variables);
    json_real(&json, "chi2", info.chi2);
    if (truth) json_real(&json, "truth_chi2", true_info.chi2);
    json_close(&json);
    return HLM_OK;
}

static hlm_status generate(const invocation *call, hlm_problem *problem, hlm_problem *truth) {
    show_warnings(problem);
    TRY(reported(problem, hlm_problem_generate(problem, call->operand, call->options, truth)));
    TRY(reported(problem, hlm_problem_write(problem, call->flags[FLAG_OUTPUT], call->options)));
    if (truth)
        TRY(reported(truth, hlm_problem_write(truth, call->flags[FLAG_TRUTH], call->options)));
    if (call->flags[FLAG_QUIET] && !call->flags[FLAG_JSON]) return HLM_OK;
    return print_summary(call, problem, truth);
}

hlm_status run_generate(const invocation *call, hlm_problem *problem) {
    const char *output = call->flags[FLAG_OUTPUT], *truth_path = call->flags[FLAG_TRUTH];
    if (!output)
        return fail(HLM_BAD_INPUT, "generate needs an output; pass -o OUT, or -o - for a pipe");
    if (truth_path && strcmp(output, truth_path) == 0 && strcmp(output, "/dev/null") != 0)
        return fail(HLM_BAD_INPUT, "-o and --truth both name %s; give each its own file", output);
    TRY(check_output(output));
    TRY(check_output(truth_path));
    hlm_problem *truth = NULL;
    if (truth_path && hlm_problem_create(&truth) != HLM_OK) return fail_for_memory();
    const hlm_status status = generate(call, problem, truth);
    hlm_problem_destroy(truth);
    return status;
}
