/* The commands, and what their arguments come to. */
#ifndef HLM_CLI_COMMAND_H
#define HLM_CLI_COMMAND_H

#include <helmert/helmert.h>
#include <stdbool.h>

/* The flags that are the command's own, and not options of the library. */
typedef enum {
    FLAG_OUTPUT,
    FLAG_TRUTH,
    FLAG_MATRIX,
    FLAG_RHS,
    FLAG_ORDER,
    FLAG_SEQUENCE,
    FLAG_WORST,
    FLAG_COVARIANCE,
    FLAG_COVARIANCE_OF,
    FLAG_COVARIANCE_FRAME,
    FLAG_DIAGNOSE,
    FLAG_INCREMENTAL,
    FLAG_REPORT,
    FLAG_JSON,
    FLAG_QUIET,
    FLAG_HELP,
    FLAG_COUNT
} flag_id;

typedef struct {
    const char *name;
    const char *value; /* a placeholder, or NULL if it takes none */
    char letter;       /* or 0 */
    const char *help;
} flag_info;

extern const flag_info FLAGS[FLAG_COUNT];

enum { MOST_OPTIONS = 128 };

typedef struct {
    const char *operand;
    char **more_operands;          /* for a command that takes them; NULL ends the list */
    const char *flags[FLAG_COUNT]; /* NULL unless given */
    bool is_share;                 /* one of helmert-mpi's ranks */
    hlm_options *options;
    const char *settings[MOST_OPTIONS]; /* per option of the library: NULL unless set */
} invocation;

/* A flag that a command treats unlike the library's option of that name. */
typedef struct {
    const char *name;                 /* NULL ends a list */
    const char *option;               /* that it sets, or NULL if the command has no such flag */
    const char *default_value, *help; /* NULL for the option's own */
} special_flag;

typedef struct {
    const char *name, *operand, *usage, *purpose;
    uint32_t flags;   /* bit i for flag i */
    uint32_t options; /* HLM_FOR_ bits */
    /* Gets an empty problem, and reports its own failures. */
    hlm_status (*run)(const invocation *call, hlm_problem *problem);
    enum { NO_SECOND, SECOND_IS_OUTPUT, MORE_ARE_INPUT } second_operand;
    const special_flag *specials; /* or NULL */
} command;

hlm_status run_solve(const invocation *call, hlm_problem *problem);
hlm_status run_replay(const invocation *call, hlm_problem *problem);
hlm_status run_info(const invocation *call, hlm_problem *problem);
hlm_status run_linsolve(const invocation *call, hlm_problem *problem);
hlm_status run_compare(const invocation *call, hlm_problem *problem);
hlm_status run_convert(const invocation *call, hlm_problem *problem);
hlm_status run_generate(const invocation *call, hlm_problem *problem);

/* Fills `call`, whose options must exist, from a list that ends with NULL, which it reuses. */
hlm_status parse_arguments(const command *chosen, char **arguments, invocation *call);

/* The value that the command line, or the command's own default, gave an option; else NULL. */
const char *setting(const invocation *call, const char *option);

/* Whether the command has a flag with the name of `option`. If so, `option` becomes a description
 * of that flag, and `target` the name of the option that it sets. */
bool adapt_option(const command *chosen, hlm_option_info *option, const char **target);

/* Describes an option, and returns its index. The name must be right. */
int32_t find_option(const char *name, hlm_option_info *option);

void print_overview(const command *commands, int count);
void print_help(const command *chosen);

#endif
