/* What the commands share: messages on standard error, and files with their failures reported. */
#ifndef HLM_CLI_CONSOLE_H
#define HLM_CLI_CONSOLE_H

#include <helmert_private.h>
#include <stdio.h>

#include "command.h"

#define TRY(call)                                                                                  \
    do {                                                                                           \
        const hlm_status tried = (call);                                                           \
        if (tried != HLM_OK) return tried;                                                         \
    } while (0)

/* The first and the last thing that a command does. A muted one prints no messages or warnings.
 * The result is the exit status. */
void open_console(bool muted);
int close_console(hlm_status status);

/* Prints "helmert: " and the message, and returns the status. */
hlm_status fail(hlm_status status, const char *format, ...) __attribute__((format(printf, 2, 3)));

static inline hlm_status fail_for_memory(void) {
    fail(HLM_OUT_OF_MEMORY, "out of host memory; free some, or use a larger machine");
    return HLM_OUT_OF_MEMORY;
}

/* Returns the status of a call on the problem, after reporting it if it is a failure. */
hlm_status reported(const hlm_problem *problem, hlm_status status);

/* Seconds on a clock that never goes back. Safe in a signal handler. */
double now(void);

/* From now on a first Ctrl-C is only noted. */
void catch_interrupts(void);
bool is_interrupted(void);

void show_warnings(hlm_problem *problem);

/* Reads the operand, with its warnings, and with a bar on a terminal if it takes long. */
hlm_status read_problem(const invocation *call, hlm_problem *problem);

/* The same for an operand that may be a matrix, which then has its `starts`. */
hlm_status read_problem_or_matrix(const invocation *call, hlm_problem *problem, hlm_matrices *owner,
                                  hlm_matrix *matrix);

/* Catches the usual faults of an output before the work begins. NULL passes. */
hlm_status check_output(const char *path);

/* The same, where a folder will not do. */
hlm_status check_file_output(const char *path);

/* The same for the file of a flag, if that is given. It must be no input and no other output. */
hlm_status check_own_output(const invocation *call, flag_id flag);

/* Catches a folder as the output of anything but a bundle. NULL passes. */
hlm_status check_output_suits(const char *path, hlm_problem *problem);

/* Standard output, unless a file is being written there. */
FILE *summary_stream(const invocation *call);

/* Parts of a summary in words. */
void print_time(FILE *stream, const char *label, double seconds);
void print_solver(FILE *stream, const char *solver, const char *preconditioner,
                  const char *precision, bool promoted);

/* "s" unless the count is 1. */
const char *plural(int64_t count);

#endif
