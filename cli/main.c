/* The helmert command: picks a command, runs it, and turns its status into the exit status. */
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>

#include "command.h"
#include "console.h"

enum { COMMON_FLAGS = 1 << FLAG_JSON | 1 << FLAG_QUIET | 1 << FLAG_HELP };

static const command COMMANDS[] = {
    {"solve", "a file", "FILE [-o OUT]", "Optimise a pose graph or a bundle.",
     COMMON_FLAGS | 1 << FLAG_OUTPUT, HLM_FOR_READ | HLM_FOR_SOLVE | HLM_FOR_WRITE, run_solve,
     false},
    {"info", "a file", "FILE", "Give counts, components and chi2, without optimising.",
     COMMON_FLAGS, HLM_FOR_READ, run_info, false},
    {"convert", "a file", "FILE OUT",
     "Write as BAL (.txt), Bundler (.out), COLMAP (a folder) or PLY (.ply).",
     COMMON_FLAGS | 1 << FLAG_OUTPUT, HLM_FOR_READ | HLM_FOR_WRITE, run_convert, true},
    {"generate", "a kind of world", "manhattan|sphere|grid|bundle -o OUT",
     "Make a seeded problem of any size.", COMMON_FLAGS | 1 << FLAG_OUTPUT | 1 << FLAG_TRUTH,
     HLM_FOR_GENERATE | HLM_FOR_WRITE, run_generate, false},
};
enum { COMMAND_COUNT = sizeof COMMANDS / sizeof COMMANDS[0] };

static hlm_status run_command(const command *chosen, char **arguments) {
    invocation call = {0};
    hlm_problem *problem = NULL;
    hlm_status status = hlm_options_create(&call.options);
    if (status == HLM_OK) status = hlm_problem_create(&problem);
    status = status == HLM_OK ? parse_arguments(chosen, arguments, &call) : fail_for_memory();
    if (status == HLM_OK && call.flags[FLAG_HELP])
        print_help(chosen);
    else if (status == HLM_OK)
        status = chosen->run(&call, problem);
    hlm_problem_destroy(problem);
    hlm_options_destroy(call.options);
    return status;
}

static hlm_status dispatch(char **arguments) {
    const char *word = arguments[0];
    if (!word) return fail(HLM_BAD_INPUT, "there is no command; see helmert --help");
    if (strcmp(word, "--version") == 0) {
        printf("helmert %s\n", hlm_version());
        return HLM_OK;
    }
    const bool wants_help =
        strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0 || strcmp(word, "help") == 0;
    if (wants_help && !arguments[1]) {
        print_overview(COMMANDS, COMMAND_COUNT);
        return HLM_OK;
    }
    if (wants_help) word = arguments[1];
    for (const command *chosen = COMMANDS; chosen < COMMANDS + COMMAND_COUNT; chosen++) {
        if (strcmp(word, chosen->name) != 0) continue;
        if (!wants_help) return run_command(chosen, arguments + 1);
        print_help(chosen);
        return HLM_OK;
    }
    return fail(HLM_BAD_INPUT, "there is no command \"%s\"; use solve, info, convert or generate",
                word);
}

int main(int count, char **arguments) {
    /* A closed pipe or a size limit is an output error like any other. */
    (void)signal(SIGPIPE, SIG_IGN);
    (void)signal(SIGXFSZ, SIG_IGN);
    hlm_status status = dispatch(arguments + (count > 0));
    if ((fflush(stdout) != 0 || ferror(stdout)) && status <= HLM_NOT_CONVERGED)
        status = fail(HLM_UNAVAILABLE, "standard output: cannot write: %s; send it somewhere else",
                      strerror(errno));
    return status == HLM_OUT_OF_MEMORY ? HLM_UNAVAILABLE : status;
}
