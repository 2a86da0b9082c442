/* Flags come in any order, as --name value or --name=value. After -- there are none. */
#include <string.h>

#include "command.h"
#include "console.h"

const flag_info FLAGS[FLAG_COUNT] = {
    [FLAG_OUTPUT] = {"output", "OUT", 'o',
                     "The file or COLMAP folder to write, compressed if it ends in .gz or .bz2. - "
                     "is standard output."},
    [FLAG_TRUTH] = {"truth", "FILE", 0,
                    "The true poses. solve and info give the error against this file, which may be "
                    "TUM, KITTI or any problem. generate writes it, with the same measurements."},
    [FLAG_MATRIX] = {"matrix", "jacobian|normal", 0,
                     "Write this matrix of a Gauss-Newton step from the problem's start."},
    [FLAG_RHS] = {"rhs", "FILE", 0, "Also write the right-hand side that goes with --matrix."},
    [FLAG_ORDER] = {"order", "FILE", 0,
                    "The order of elimination: for solve, variable ids, and for linsolve, column "
                    "numbers from 1."},
    [FLAG_SEQUENCE] = {"sequence", NULL, 0,
                       "Solve several matrices with one pattern: A1 [B1] A2 [B2] and so on. A B "
                       "holds until the next, and X has the solutions side by side."},
    [FLAG_WORST] = {"worst", "N", 0, "List the N edges with the highest chi2, by line and ids."},
    [FLAG_COVARIANCE] = {"covariance", "OUT", 0,
                         "Write the estimate's covariance as CSV: all marginals, unless chosen."},
    [FLAG_COVARIANCE_OF] = {"covariance-of", "ID,ID/ID,...", 0,
                            "Keep to these marginals and cross blocks. A bundle has pose:N, "
                            "intrinsics:N, sensor:N, and N for a point."},
    [FLAG_COVARIANCE_FRAME] = {"covariance-frame", "world|body", 0,
                               "The axes of a pose's covariance and directions: the world's unless "
                               "given."},
    [FLAG_DIAGNOSE] =
        {"diagnose", NULL, 0,
         "List the variables and directions that are undetermined or weakly observed."},
    [FLAG_INCREMENTAL] = {"incremental", NULL, 0,
                          "Replay a pose graph through the incremental solver, a pose at a time."},
    [FLAG_REPORT] = {"report", "FILE.html", 0,
                     "Write a page with pictures of the estimate, its residuals and its matrices."},
    [FLAG_JSON] = {"json", NULL, 0, "Print the summary as one JSON object."},
    [FLAG_QUIET] = {"quiet", NULL, 'q',
                    "Print no progress and no summary in words. Warnings and errors remain."},
    [FLAG_HELP] = {"help", NULL, 'h', "Print this help."},
};

int32_t find_option(const char *name, hlm_option_info *option) {
    *option = (hlm_option_info){.size = sizeof *option};
    int32_t index = 0;
    while (index < MOST_OPTIONS - 1 && hlm_option_describe(index, option) == HLM_OK &&
           strcmp(option->name, name) != 0)
        index++;
    return index;
}

const char *setting(const invocation *call, const char *option) {
    hlm_option_info unused;
    return call->settings[find_option(option, &unused)];
}

bool adapt_option(const command *chosen, hlm_option_info *option, const char **target) {
    *target = option->name;
    for (const special_flag *flag = chosen->specials; flag && flag->name; flag++) {
        if (strcmp(flag->name, option->name) != 0) continue;
        if (!flag->option) return false;
        find_option(*target = flag->option, option);
        option->name = flag->name;
        if (flag->default_value) option->default_value = flag->default_value;
        if (flag->help) option->help = flag->help;
        return true;
    }
    return option->used_for & chosen->options;
}

/* One flag on the command line. */
typedef struct {
    const char *text;
    int length;        /* of the text before any "=" */
    const char *value; /* after the "=", or NULL */
} flag_word;

static bool is_named(const flag_word *word, const char *name) {
    return word->text[1] == '-' && (size_t)word->length == strlen(name) + 2 &&
           strncmp(word->text + 2, name, strlen(name)) == 0;
}

/* Takes the next argument unless the value came after "=". */
static hlm_status require_value(flag_word *word, const char *placeholder, char ***rest) {
    if (!word->value && **rest && strncmp(**rest, "--", 2) != 0) word->value = *(*rest)++;
    if (word->value && *word->value) return HLM_OK;
    return fail(HLM_BAD_INPUT, "%.*s has no value; follow it with %s", word->length, word->text,
                placeholder);
}

static hlm_status set_flag(flag_id id, flag_word *word, char ***rest, invocation *call) {
    if (!FLAGS[id].value && word->value)
        return fail(HLM_BAD_INPUT, "--%s takes no value; give it alone", FLAGS[id].name);
    if (FLAGS[id].value && require_value(word, FLAGS[id].value, rest) != HLM_OK)
        return HLM_BAD_INPUT;
    call->flags[id] = word->value ? word->value : word->text;
    return HLM_OK;
}

static hlm_status set_option(invocation *call, const char *flag, const char *option,
                             const char *value) {
    hlm_option_info unused;
    call->settings[find_option(option, &unused)] = value;
    if (hlm_options_set(call->options, option, value) == HLM_OK) return HLM_OK;
    /* The message begins with the option's name. */
    return fail(HLM_BAD_INPUT, "--%s%s", flag, hlm_options_message(call->options) + strlen(option));
}

static hlm_status parse_flag(const command *chosen, const char *text, char ***rest,
                             invocation *call) {
    const char *equals = strchr(text, '=');
    flag_word word = {text, (int)strcspn(text, "="), equals ? equals + 1 : NULL};
    for (flag_id id = 0; id < FLAG_COUNT; id++)
        if (chosen->flags >> id & 1 &&
            (is_named(&word, FLAGS[id].name) || (word.length == 2 && text[1] == FLAGS[id].letter)))
            return set_flag(id, &word, rest, call);
    hlm_option_info option = {.size = sizeof option};
    const char *target = NULL;
    for (int32_t i = 0; hlm_option_describe(i, &option) == HLM_OK; i++) {
        if (!is_named(&word, option.name) || !adapt_option(chosen, &option, &target)) continue;
        if (option.values) TRY(require_value(&word, option.values, rest));
        return set_option(call, option.name, target, word.value ? word.value : "true");
    }
    return fail(HLM_BAD_INPUT, "%s has no flag %.*s; see helmert %s --help", chosen->name,
                word.length, text, chosen->name);
}

hlm_status parse_arguments(const command *chosen, char **arguments, invocation *call) {
    for (const special_flag *flag = chosen->specials; flag && flag->name; flag++)
        if (flag->default_value)
            TRY(set_option(call, flag->name, flag->option, flag->default_value));
    bool flags_ended = false;
    char **next_operand = call->more_operands = arguments;
    while (*arguments && !call->flags[FLAG_HELP]) {
        char *text = *arguments++;
        if (!flags_ended && strcmp(text, "--") == 0) {
            flags_ended = true;
        } else if (!flags_ended && text[0] == '-' && text[1]) {
            if (parse_flag(chosen, text, &arguments, call) != HLM_OK) return HLM_BAD_INPUT;
        } else if (call->operand && chosen->second_operand == SECOND_IS_OUTPUT &&
                   !call->flags[FLAG_OUTPUT]) {
            call->flags[FLAG_OUTPUT] = text;
        } else if (call->operand && chosen->second_operand == MORE_ARE_INPUT) {
            *next_operand++ = text;
        } else if (call->operand) {
            return fail(HLM_BAD_INPUT, "\"%s\" is one argument too many; use helmert %s %s", text,
                        chosen->name, chosen->usage);
        } else {
            call->operand = text;
        }
    }
    *next_operand = NULL;
    if (call->operand || call->flags[FLAG_HELP]) return HLM_OK;
    return fail(HLM_BAD_INPUT, "%s needs %s; use helmert %s %s", chosen->name, chosen->operand,
                chosen->name, chosen->usage);
}
