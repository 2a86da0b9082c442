/* --help, made from the tables of commands, flags and options. */
#include <stdio.h>
#include <string.h>

#include "command.h"

enum { WIDTH = 80, INDENT = 6 };

void print_overview(const command *commands, int count) {
    puts("Helmert optimises pose graphs and bundles, and solves sparse linear systems, on\n"
         "the CPU and on NVIDIA GPUs.\n");
    for (int i = 0; i < count; i++)
        printf("  helmert %s %s\n%*s%s\n", commands[i].name, commands[i].usage, INDENT, "",
               commands[i].purpose);
    puts("  helmert COMMAND --help\n"
         "  helmert --version\n\n"
         "Exit status:\n"
         "  0  done; for solve and linsolve, converged\n"
         "  1  stopped at a limit or by Ctrl-C; the best estimate is written\n"
         "  2  bad input or usage; nothing is written\n"
         "  3  numerical failure\n"
         "  4  a device, a library, memory or the output file is not available");
}

static void print_paragraph(const char *text) {
    while (*text) {
        int length = (int)strlen(text);
        if (length > WIDTH - INDENT)
            for (length = WIDTH - INDENT; length > 1 && text[length] != ' ';) length--;
        printf("%*s%.*s\n", INDENT, "", length, text);
        text += length + (text[length] == ' ');
    }
}

static void print_entry(char letter, const char *name, const char *values,
                        const char *default_value, const char *help) {
    printf("  ");
    if (letter) printf("-%c, ", letter);
    printf("--%s", name);
    if (values) printf(" %s", values);
    if (values && *default_value) printf("  (default: %s)", default_value);
    putchar('\n');
    print_paragraph(help);
}

void print_help(const command *chosen) {
    printf("Usage: helmert %s %s [FLAGS]\n%s\n\n", chosen->name, chosen->usage, chosen->purpose);
    if (chosen->options & HLM_FOR_READ)
        puts("FILE is g2o, TORO, iSAM, BAL or Bundler text (plain, gzip or bzip2), or a\n"
             "COLMAP folder. - is standard input.\n");
    if (chosen->options & HLM_FOR_LINEAR)
        puts("A, B and X are Matrix Market files (plain, gzip or bzip2). B is ones unless it\n"
             "is given, and may have many columns. - is standard input.\n");
    for (flag_id id = 0; id < FLAG_COUNT; id++)
        if (chosen->flags >> id & 1)
            print_entry(FLAGS[id].letter, FLAGS[id].name, FLAGS[id].value, "", FLAGS[id].help);
    hlm_option_info option = {.size = sizeof option};
    const char *target = NULL;
    for (int32_t i = 0; hlm_option_describe(i, &option) == HLM_OK; i++)
        if (adapt_option(chosen, &option, &target))
            print_entry(0, option.name, option.values, option.default_value, option.help);
}
