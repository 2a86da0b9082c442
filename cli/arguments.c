/* Flags come in any order, as --name value or --name=value. After -- there are none. */
#include <string.h>

#include "command.h"
#include "console.h"

const flag_info FLAGS[FLAG_COUNT] = {
    [FLAG_OUTPUT] = {"output", "OUT", 'o',
                     "The file or COLMAP folder to write, compressed if it ends in .gz or .bz2. - "
                     "is standard output."},
    [FLAG_TRUTH] = {"truth", "FILE", 0, "Also write the same measurements with the true values."},
    [FLAG_JSON] = {"json", NULL, 0, "Print the summary as one JSON object."},
    [FLAG_QUIET] = {"quiet", NULL, 'q',
                    "Print no progress and no summary in words. Warnings and errors remain."},
    [FLAG_HELP] = {"help", NULL, 'h', "Print this help."},
};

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

static hlm_status set_option(const hlm_option_info *option, flag_word *word, char ***rest,
                             invocation *call) {
    if (option->values && require_value(word, option->values, rest) != HLM_OK) return HLM_BAD_INPUT;
    call->names_output_format |= strcmp(option->name, "output-format") == 0;
    if (strcmp(option->name, "device") == 0 && word->value)
        call->names_gpu = strncmp(word->value, "cuda", 4) == 0;
    if (hlm_options_set(call->options, option->name, word->value ? word->value : "true") == HLM_OK)
        return HLM_OK;
    return fail(HLM_BAD_INPUT, "--%s", hlm_options_message(call->options));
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
    for (int32_t i = 0; hlm_option_describe(i, &option) == HLM_OK; i++)
        if (option.used_for & chosen->options && is_named(&word, option.name))
            return set_option(&option, &word, rest, call);
    return fail(HLM_BAD_INPUT, "%s has no flag %.*s; see helmert %s --help", chosen->name,
                word.length, text, chosen->name);
}

hlm_status parse_arguments(const command *chosen, char **arguments, invocation *call) {
    bool flags_ended = false;
    while (*arguments && !call->flags[FLAG_HELP]) {
        const char *text = *arguments++;
        if (!flags_ended && strcmp(text, "--") == 0) {
            flags_ended = true;
        } else if (!flags_ended && text[0] == '-' && text[1]) {
            if (parse_flag(chosen, text, &arguments, call) != HLM_OK) return HLM_BAD_INPUT;
        } else if (call->operand && chosen->output_follows && !call->flags[FLAG_OUTPUT]) {
            call->flags[FLAG_OUTPUT] = text;
        } else if (call->operand) {
            return fail(HLM_BAD_INPUT, "\"%s\" is one argument too many; use helmert %s %s", text,
                        chosen->name, chosen->usage);
        } else {
            call->operand = text;
        }
    }
    if (call->operand || call->flags[FLAG_HELP]) return HLM_OK;
    return fail(HLM_BAD_INPUT, "%s needs %s; use helmert %s %s", chosen->name, chosen->operand,
                chosen->name, chosen->usage);
}
