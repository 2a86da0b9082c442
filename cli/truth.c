#include "truth.h"

#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>

#include "console.h"

static bool is_same_file(const char *a, const char *b) {
    struct stat first, second;
    return stat(a, &first) == 0 && stat(b, &second) == 0 && S_ISREG(first.st_mode) &&
           first.st_dev == second.st_dev && first.st_ino == second.st_ino;
}

hlm_status check_truth_flags(const invocation *call) {
    const char *path = call->flags[FLAG_TRUTH], *output = call->flags[FLAG_OUTPUT];
    if (!path && setting(call, "align"))
        return fail(HLM_BAD_INPUT, "--align is for the error against a truth; add --truth FILE");
    if (path && output && is_same_file(path, output))
        return fail(HLM_BAD_INPUT, "-o and --truth both name %s; give each its own file", output);
    if (path && strcmp(path, "-") == 0 && strcmp(call->operand, "-") == 0)
        return fail(HLM_BAD_INPUT, "standard input cannot be both the problem and the truth; name "
                                   "a file for one of them");
    return HLM_OK;
}

/* --format is the problem's alone. */
static hlm_status read_truth(const invocation *call, ground_truth *truth) {
    hlm_options *options = NULL;
    if (hlm_problem_create(&truth->poses) != HLM_OK || hlm_options_create(&options) != HLM_OK)
        return fail_for_memory();
    if (setting(call, "lenient")) hlm_options_set(options, "lenient", setting(call, "lenient"));
    show_warnings(truth->poses);
    const hlm_status status = hlm_problem_read(truth->poses, truth->path, options);
    hlm_options_destroy(options);
    return reported(truth->poses, status);
}

static hlm_status measure(const invocation *call, hlm_problem *problem, ground_truth *truth) {
    truth->error.size = sizeof truth->error;
    const hlm_status status =
        hlm_problem_trajectory_error(problem, truth->poses, call->options, &truth->error);
    if (status == HLM_OK) return HLM_OK;
    return fail(status, "%s: %s", truth->path, hlm_problem_message(problem));
}

hlm_status measure_against_truth(const invocation *call, hlm_problem *problem,
                                 ground_truth *truth) {
    truth->path = call->flags[FLAG_TRUTH];
    if (!truth->path) return HLM_OK;
    TRY(read_truth(call, truth));
    return measure(call, problem, truth);
}

void release_truth(ground_truth *truth) {
    hlm_problem_destroy(truth->poses);
    truth->poses = NULL;
}

hlm_status measure_again(const invocation *call, hlm_problem *problem, ground_truth *truth) {
    if (!truth->path) return HLM_OK;
    hlm_problem_on_warning(problem, NULL, NULL);
    const hlm_status status = measure(call, problem, truth);
    show_warnings(problem);
    return status;
}

static void json_statistics(json_writer *json, const char *key, const hlm_statistics *errors) {
    json_open(json, key);
    json_real(json, "rmse", errors->rmse);
    json_real(json, "mean", errors->mean);
    json_real(json, "median", errors->median);
    json_real(json, "max", errors->max);
    json_close(json);
}

void json_truth(json_writer *json, const ground_truth *truth) {
    if (!truth->path) return;
    const hlm_trajectory_error *error = &truth->error;
    json_open(json, "truth");
    json_text(json, "file", truth->path);
    json_integer(json, "poses", error->poses);
    json_integer(json, "true_poses", error->true_poses);
    json_integer(json, "matched", error->matched);
    json_text(json, "matched_by", error->matched_by);
    json_text(json, "alignment", error->alignment);
    json_real(json, "scale", error->scale);
    json_statistics(json, "position", &error->position);
    json_statistics(json, "rotation", &error->rotation);
    json_statistics(json, "relative_position", &error->relative_position);
    json_statistics(json, "relative_rotation", &error->relative_rotation);
    json_close(json);
}

static void print_statistics(FILE *stream, int indent, const char *label, const char *what,
                             const hlm_statistics *errors) {
    (void)fprintf(stream, "%-*s%s rmse %.6g, mean %.6g, median %.6g, max %.6g\n", indent, label,
                  what, errors->rmse, errors->mean, errors->median, errors->max);
}

void print_truth(FILE *stream, int indent, const ground_truth *truth) {
    if (!truth->path) return;
    const hlm_trajectory_error *error = &truth->error;
    (void)fprintf(stream,
                  "%-*s%" PRId64 " of %" PRId64 " pose%s matched by %s to the truth's %" PRId64
                  ", alignment %s",
                  indent, "truth", error->matched, error->poses, plural(error->poses),
                  error->matched_by, error->true_poses, error->alignment);
    if (error->scale != 1) (void)fprintf(stream, " with scale %.6g", error->scale);
    (void)fputc('\n', stream);
    print_statistics(stream, indent, "error", "position", &error->position);
    print_statistics(stream, indent, "", "rotation (radians)", &error->rotation);
}
