/* The commands, and what their arguments come to. */
#ifndef HLM_CLI_COMMAND_H
#define HLM_CLI_COMMAND_H

#include <helmert/helmert.h>
#include <stdbool.h>

/* The flags that are the command's own, and not options of the library. */
typedef enum { FLAG_OUTPUT, FLAG_TRUTH, FLAG_JSON, FLAG_QUIET, FLAG_HELP, FLAG_COUNT } flag_id;

typedef struct {
    const char *name;
    const char *value; /* a placeholder, or NULL if it takes none */
    char letter;       /* or 0 */
    const char *help;
} flag_info;

extern const flag_info FLAGS[FLAG_COUNT];

typedef struct {
    const char *operand;
    const char *flags[FLAG_COUNT]; /* NULL unless given */
    hlm_options *options;
    bool names_output_format, names_gpu;
} invocation;

typedef struct {
    const char *name, *operand, *usage, *purpose;
    uint32_t flags;   /* bit i for flag i */
    uint32_t options; /* HLM_FOR_ bits */
    /* Gets an empty problem, and reports its own failures. */
    hlm_status (*run)(const invocation *call, hlm_problem *problem);
    bool output_follows; /* whether a second operand stands for -o */
} command;

hlm_status run_solve(const invocation *call, hlm_problem *problem);
hlm_status run_info(const invocation *call, hlm_problem *problem);
hlm_status run_convert(const invocation *call, hlm_problem *problem);
hlm_status run_generate(const invocation *call, hlm_problem *problem);

/* Fills `call`, whose options must exist, from a list that ends with NULL. */
hlm_status parse_arguments(const command *chosen, char **arguments, invocation *call);

void print_overview(const command *commands, int count);
void print_help(const command *chosen);

#endif
