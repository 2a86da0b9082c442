/* What the commands share: messages on standard error, and files with their failures reported. */
#ifndef HLM_CLI_CONSOLE_H
#define HLM_CLI_CONSOLE_H

#include <stdio.h>

#include "command.h"

#define TRY(call)                                                                                  \
    do {                                                                                           \
        const hlm_status tried = (call);                                                           \
        if (tried != HLM_OK) return tried;                                                         \
    } while (0)

/* Prints "helmert: " and the message, and returns the status. */
hlm_status fail(hlm_status status, const char *format, ...) __attribute__((format(printf, 2, 3)));
hlm_status fail_for_memory(void);

/* Returns the status of a call on the problem, after reporting it if it is a failure. */
hlm_status reported(const hlm_problem *problem, hlm_status status);

/* Seconds on a clock that never goes back. Safe in a signal handler. */
double now(void);

void show_warnings(hlm_problem *problem);

/* Reads the operand, with its warnings, and with a bar on a terminal if it takes long. */
hlm_status read_problem(const invocation *call, hlm_problem *problem);

/* Catches the usual faults of an output before the work begins. NULL passes. */
hlm_status check_output(const char *path);

/* Catches a folder as the output of anything but a bundle. NULL passes. */
hlm_status check_output_suits(const char *path, hlm_problem *problem);

/* Standard output, unless a file is being written there. */
FILE *summary_stream(const invocation *call);

/* "s" unless the count is 1. */
const char *plural(int64_t count);

#endif
