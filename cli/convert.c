/* helmert convert */
#include <string.h>

#include "console.h"
#include "json.h"

/* Names that say a format only when a conversion is asked for: solve -o result.out keeps the
 * input's. NULL leaves the choice to the library. */
static const char *customary_format(const char *path) {
    if (strcmp(path, "-") == 0 || strncmp(path, "/dev/", strlen("/dev/")) == 0) return NULL;
    const char *slash = strrchr(path, '/'), *name = slash ? slash + 1 : path;
    if (!strchr(name, '.')) return "colmap";
    static const char *const endings[][2] = {{".txt", "bal"},        {".txt.gz", "bal"},
                                             {".txt.bz2", "bal"},    {".out", "bundler"},
                                             {".out.gz", "bundler"}, {".out.bz2", "bundler"}};
    for (size_t i = 0; i < sizeof endings / sizeof endings[0]; i++) {
        const size_t length = strlen(name), wanted = strlen(endings[i][0]);
        if (length >= wanted && strcmp(name + length - wanted, endings[i][0]) == 0)
            return endings[i][1];
    }
    return NULL;
}

hlm_status run_convert(const invocation *call, hlm_problem *problem) {
    const char *output = call->flags[FLAG_OUTPUT];
    if (!output)
        return fail(HLM_BAD_INPUT, "convert needs an output; use helmert convert FILE OUT");
    const char *format = call->names_output_format ? NULL : customary_format(output);
    if (format) hlm_options_set(call->options, "output-format", format);
    TRY(check_output(output));
    const double start = now();
    TRY(read_problem(call, problem));
    const double read = now();
    TRY(reported(problem, hlm_problem_write(problem, output, call->options)));
    if (!call->flags[FLAG_JSON]) return HLM_OK;
    json_writer json = {.stream = summary_stream(call)};
    json_open(&json, NULL);
    json_text(&json, "file", call->operand);
    json_text(&json, "output", output);
    json_open(&json, "seconds");
    json_real(&json, "read", read - start);
    json_real(&json, "write", now() - read);
    json_close(&json);
    json_close(&json);
    return HLM_OK;
}
