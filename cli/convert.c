/* helmert convert */
#include <string.h>

#include "console.h"
#include "json.h"
#include "matrices.h"

static bool is_stream(const char *path) {
    return strcmp(path, "-") == 0 || strncmp(path, "/dev/", strlen("/dev/")) == 0;
}

/* `start` and `read` are when reading began and ended. */
static hlm_status print_summary(const invocation *call, double start, double read) {
    if (!call->flags[FLAG_JSON]) return HLM_OK;
    json_writer json = {.stream = summary_stream(call)};
    json_open(&json, NULL);
    json_text(&json, "file", call->operand);
    json_text(&json, "output", call->flags[FLAG_OUTPUT]);
    json_open(&json, "seconds");
    json_real(&json, "read", read - start);
    json_real(&json, "write", now() - read);
    json_close(&json);
    json_close(&json);
    return HLM_OK;
}

static hlm_status write_problem(const invocation *call, hlm_problem *problem) {
    const char *output = call->flags[FLAG_OUTPUT];
    if (hlm_has_ending(output, ".mtx") && !setting(call, "output-format"))
        return fail(HLM_BAD_INPUT,
                    "%s: a problem has two matrices; add --matrix jacobian or --matrix normal",
                    output);
    const char *format = setting(call, "output-format") ? NULL : hlm_customary_format(output);
    if (format) hlm_options_set(call->options, "output-format", format);
    return reported(problem, hlm_problem_write(problem, output, call->options));
}

static hlm_status copy_matrix(const invocation *call, hlm_matrices *owner, const hlm_matrix *a) {
    const char *output = call->flags[FLAG_OUTPUT];
    if (call->flags[FLAG_MATRIX] || setting(call, "output-format") ||
        !(hlm_has_ending(output, ".mtx") || is_stream(output)))
        return fail(HLM_BAD_INPUT,
                    "%s: a Matrix Market file converts only to another; end the output's name in "
                    ".mtx, and give no --matrix or --output-format",
                    call->operand);
    return matrices_reported(owner, hlm_matrices_write(owner, output, a));
}

static hlm_status check_export(const invocation *call) {
    const char *name = call->flags[FLAG_MATRIX], *rhs = call->flags[FLAG_RHS];
    const char *output = call->flags[FLAG_OUTPUT];
    if (strcmp(name, "jacobian") != 0 && strcmp(name, "normal") != 0)
        return fail(HLM_BAD_INPUT, "--matrix cannot be \"%s\"; use jacobian|normal", name);
    if (setting(call, "output-format"))
        return fail(HLM_BAD_INPUT, "--matrix writes Matrix Market; leave out --output-format");
    if (rhs && strcmp(rhs, output) == 0 && strcmp(output, "/dev/null") != 0)
        return fail(HLM_BAD_INPUT, "the output and --rhs both name %s; give each its own file",
                    rhs);
    return check_output(rhs);
}

static hlm_status export_matrix(const invocation *call, hlm_problem *problem, hlm_matrices *owner) {
    const char *rhs = call->flags[FLAG_RHS];
    hlm_matrix a = {.size = sizeof a};
    hlm_vectors b = {.size = sizeof b};
    const int32_t which =
        strcmp(call->flags[FLAG_MATRIX], "jacobian") == 0 ? HLM_JACOBIAN : HLM_NORMAL_MATRIX;
    TRY(matrices_reported(owner,
                          hlm_matrices_linearize(owner, problem, which, call->options, &a, &b)));
    TRY(matrices_reported(owner, hlm_matrices_write(owner, call->flags[FLAG_OUTPUT], &a)));
    return rhs ? matrices_reported(owner, hlm_matrices_write_vectors(owner, rhs, &b)) : HLM_OK;
}

static hlm_status convert_file(const invocation *call, hlm_problem *problem, hlm_matrices *owner) {
    const double start = now();
    hlm_matrix a = {.size = sizeof a};
    TRY(read_problem_or_matrix(call, problem, owner, &a));
    const double read = now();
    if (a.starts)
        TRY(copy_matrix(call, owner, &a));
    else if (call->flags[FLAG_MATRIX])
        TRY(export_matrix(call, problem, owner));
    else
        TRY(write_problem(call, problem));
    return print_summary(call, start, read);
}

/* The name of a flag that was given, and that means nothing without --matrix; else NULL. */
static const char *flag_for_matrices(const invocation *call) {
    hlm_option_info option = {.size = sizeof option};
    for (int32_t i = 0; i < MOST_OPTIONS && hlm_option_describe(i, &option) == HLM_OK; i++)
        if (call->settings[i] && option.used_for & HLM_FOR_SOLVE) return option.name;
    return call->flags[FLAG_RHS] ? FLAGS[FLAG_RHS].name : NULL;
}

hlm_status run_convert(const invocation *call, hlm_problem *problem) {
    const char *output = call->flags[FLAG_OUTPUT], *stray = flag_for_matrices(call);
    if (!output)
        return fail(HLM_BAD_INPUT, "convert needs an output; use helmert convert FILE OUT");
    if (stray && !call->flags[FLAG_MATRIX])
        return fail(HLM_BAD_INPUT,
                    "--%s is for a problem's matrix; add --matrix jacobian or --matrix normal",
                    stray);
    TRY(check_output(output));
    if (call->flags[FLAG_MATRIX]) TRY(check_export(call));
    return with_matrices(convert_file, call, problem);
}
