/* The helmert command: picks a command, runs it, and turns its status into the exit status. */
#include <stdio.h>
#include <string.h>

#include "command.h"
#include "console.h"

enum { COMMON_FLAGS = 1 << FLAG_JSON | 1 << FLAG_QUIET | 1 << FLAG_HELP };
enum {
    COVARIANCE_FLAGS = 1 << FLAG_COVARIANCE | 1 << FLAG_COVARIANCE_OF | 1 << FLAG_COVARIANCE_FRAME |
                       1 << FLAG_DIAGNOSE
};

static const special_flag SOLVE_FLAGS[] = {{.name = "reductions"}, {0}};

static const special_flag LINSOLVE_FLAGS[] = {
    {"max-iterations", "linear-iterations", NULL, "The same as --linear-iterations."},
    {"tolerance", "linear-tolerance", NULL, "The same as --linear-tolerance."},
    {0}};

static const special_flag COMPARE_FLAGS[] = {
    {"device", "device", NULL, "Keep to this device. auto takes the CPU and the first GPU."},
    {"solver", "solver", NULL, "Keep to this solver. auto takes all that suit the problem."},
    {"precision", "precision", NULL, "Keep to this precision. auto takes all."},
    {"preconditioner", "preconditioner", NULL, "Keep to pcg and cgls with this. auto takes all."},
    {"time-limit", "time-limit", "10", "End a row after this much solving time."},
    {.name = "method"},
    {.name = "tolerance"},
    {.name = "relinearize-above"},
    {.name = "init"},
    {.name = "loss"},
    {.name = "loss-on"},
    {.name = "measure-steps"},
    {.name = "reductions"},
    {0}};

#define AS_FOR_SOLVE(flag)                                                                         \
    { .name = (flag), .option = (flag) }
static const special_flag CONVERT_FLAGS[] = {AS_FOR_SOLVE("init"),
                                             AS_FOR_SOLVE("hold-poses"),
                                             AS_FOR_SOLVE("hold-points"),
                                             AS_FOR_SOLVE("hold-rigs"),
                                             AS_FOR_SOLVE("hold-focal-length"),
                                             AS_FOR_SOLVE("hold-distortion"),
                                             AS_FOR_SOLVE("refine-principal-point"),
                                             {0}};

/* What the covariance depends on. */
static const special_flag INFO_FLAGS[] = {AS_FOR_SOLVE("threads"),
                                          AS_FOR_SOLVE("loss"),
                                          AS_FOR_SOLVE("loss-on"),
                                          AS_FOR_SOLVE("hold-poses"),
                                          AS_FOR_SOLVE("hold-points"),
                                          AS_FOR_SOLVE("hold-rigs"),
                                          AS_FOR_SOLVE("hold-focal-length"),
                                          AS_FOR_SOLVE("hold-distortion"),
                                          AS_FOR_SOLVE("refine-principal-point"),
                                          {0}};

static const command COMMANDS[] = {
    {"solve", "a file", "FILE [-o OUT]", "Optimise a pose graph or a bundle.",
     COMMON_FLAGS | COVARIANCE_FLAGS | 1 << FLAG_OUTPUT | 1 << FLAG_ORDER | 1 << FLAG_WORST |
         1 << FLAG_TRUTH | 1 << FLAG_INCREMENTAL | 1 << FLAG_REPORT,
     HLM_FOR_READ | HLM_FOR_SOLVE | HLM_FOR_WRITE | HLM_FOR_TRUTH, run_solve, NO_SECOND,
     SOLVE_FLAGS},
    {"info", "a file", "FILE", "Give counts, components and chi2, or a Matrix Market file's sizes.",
     COMMON_FLAGS | COVARIANCE_FLAGS | 1 << FLAG_TRUTH | 1 << FLAG_REPORT,
     HLM_FOR_READ | HLM_FOR_TRUTH, run_info, NO_SECOND, INFO_FLAGS},
    {"linsolve", "a matrix", "A [B] [-o X]", "Solve A X = B, by least squares if A is tall.",
     COMMON_FLAGS | 1 << FLAG_OUTPUT | 1 << FLAG_ORDER | 1 << FLAG_SEQUENCE, HLM_FOR_LINEAR,
     run_linsolve, MORE_ARE_INPUT, LINSOLVE_FLAGS},
    {"compare", "a file", "FILE", "Run Gauss-Newton with every solver, device and precision.",
     COMMON_FLAGS | 1 << FLAG_REPORT, HLM_FOR_READ | HLM_FOR_SOLVE, run_compare, NO_SECOND,
     COMPARE_FLAGS},
    {"convert", "a file", "FILE OUT", "To another format, by the name OUT or by --output-format.",
     COMMON_FLAGS | 1 << FLAG_OUTPUT | 1 << FLAG_MATRIX | 1 << FLAG_RHS,
     HLM_FOR_READ | HLM_FOR_WRITE, run_convert, SECOND_IS_OUTPUT, CONVERT_FLAGS},
    {"generate", "a kind of world", "manhattan|sphere|grid|bundle -o OUT",
     "Make a seeded problem of any size.", COMMON_FLAGS | 1 << FLAG_OUTPUT | 1 << FLAG_TRUTH,
     HLM_FOR_GENERATE | HLM_FOR_WRITE, run_generate, NO_SECOND, NULL},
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
    return fail(
        HLM_BAD_INPUT,
        "there is no command \"%s\"; use solve, info, linsolve, compare, convert or generate",
        word);
}

int main(int count, char **arguments) {
    open_console(false);
    return close_console(dispatch(arguments + (count > 0)));
}
