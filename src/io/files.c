/* Reading and writing problems: the part that is the same for every format. */
#include <stdlib.h>

#include "base/options.h"
#include "io/g2o.h"
#include "io/input.h"
#include "io/transcript.h"

/* A problem's `source`. */
typedef struct {
    hlm_transcript text;
    hlm_g2o_notes notes;
} file_source;

static void release_source(void *pointer) {
    file_source *source = pointer;
    hlm_transcript_release(&source->text);
    hlm_g2o_notes_release(&source->notes);
    free(source);
}

typedef struct {
    const hlm_problem *problem;
    hlm_input input;
    hlm_transcript *text;
} file_reading;

static hlm_status read_and_keep(void *context, hlm_bytes *to, hlm_error *error) {
    file_reading *reading = context;
    const char *start = to->at;
    HLM_TRY(hlm_input_read(&reading->input, to, error));
    if (!hlm_transcript_append(reading->text, start, (size_t)(to->at - start)))
        return HLM_FAIL_MEMORY(error);
    const hlm_problem *problem = reading->problem;
    if (problem->on_read)
        problem->on_read(problem->read_user, reading->input.position, reading->input.total);
    return HLM_OK;
}

static hlm_status check_path(hlm_problem *problem, const char *path) {
    if (!problem) return HLM_BAD_INPUT;
    if (path && *path) return HLM_OK;
    return HLM_FAIL(&problem->error, HLM_BAD_INPUT, "the file has no name; give a path, or -");
}

hlm_status hlm_problem_read(hlm_problem *problem, const char *path, const hlm_options *options) {
    HLM_TRY(check_path(problem, path));
    hlm_error *error = &problem->error;
    if (problem->variable_count > 0)
        return HLM_FAIL(error, HLM_BAD_INPUT, "the problem is not empty; read into a new one");
    hlm_options defaults;
    options = hlm_options_or_defaults(options, &defaults);
    file_source *source = calloc(1, sizeof *source);
    if (!source) return HLM_FAIL_MEMORY(error);
    problem->source = source;
    problem->release_source = release_source;

    file_reading reading = {.problem = problem, .text = &source->text};
    hlm_status status = hlm_input_open(&reading.input, path, error);
    hlm_scanner scanner = {
        .name = reading.input.name, .read = read_and_keep, .source = &reading, .error = error};
    if (status == HLM_OK)
        status = hlm_g2o_read(problem, &scanner, options->lenient, &source->notes);
    hlm_scanner_release(&scanner);
    hlm_input_close(&reading.input);
    if (status != HLM_OK) hlm_problem_clear(problem);
    return status;
}

hlm_status hlm_problem_write(hlm_problem *problem, const char *path, const hlm_options *options) {
    (void)options; /* none bears on writing g2o */
    HLM_TRY(check_path(problem, path));
    hlm_error *error = &problem->error;
    HLM_TRY(hlm_g2o_check_writable(problem, path, error));
    static const file_source no_file;
    const file_source *source = problem->source ? problem->source : &no_file;
    hlm_replay replay = hlm_transcript_replay(&source->text);
    hlm_scanner original = {
        .name = "the input", .read = hlm_replay_read, .source = &replay, .error = error};

    hlm_output output;
    hlm_status status = hlm_output_open(&output, path, error);
    if (status == HLM_OK) status = hlm_g2o_write(problem, &original, &source->notes, &output);
    hlm_scanner_release(&original);
    return hlm_output_close(&output, status);
}
