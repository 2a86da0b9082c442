/* Gauss-Newton with one choice of solver, in a child process.
 *
 * One factorization can outlast any time limit, and only a process can be ended in the middle of
 * it. The child serves trial after trial until that happens, so a GPU seldom starts twice. The
 * parent never starts one, and so can always fork again. */
#ifndef HLM_CLI_TRIAL_H
#define HLM_CLI_TRIAL_H

#include <stdbool.h>
#include <sys/types.h>

#include "command.h"
#include "estimates.h"

enum { CHOICE_DEVICE, CHOICE_SOLVER, CHOICE_PRECONDITIONER, CHOICE_PRECISION, CHOICE_COUNT };

/* The options that a choice sets. */
extern const char *const CHOICE_NAMES[CHOICE_COUNT];

typedef struct {
    char of[CHOICE_COUNT][32]; /* the preconditioner is empty for solvers that take none */
} trial_choice;

enum { MOST_STAGES = 16 };

typedef struct {
    hlm_status status;
    char termination[16]; /* as in hlm_summary */
    char message[1024];   /* why it failed or was ended; else empty */
    bool was_refused;     /* this choice is not to be had here */
    bool has_estimate, promoted;
    int32_t iterations;
    int64_t linear_iterations;
    double chi2, seconds;
    struct {
        char name[16]; /* empty past the last */
        double seconds;
    } stages[MOST_STAGES];
} trial_outcome;

typedef struct {
    trial_outcome outcome;
    int32_t step_count;
    hlm_iteration *steps; /* from malloc; the first is the start */
} trial_result;

/* Set the first three fields and zero the rest. */
typedef struct {
    const variable_list *variables;
    const invocation *call;
    double time_limit;

    double *estimate; /* of the last trial, if it has one; shared with the child */
    pid_t child;      /* or 0 */
    int channel;
} trial_runner;

/* A solve that fails is a result like any other. The runner's own failures are reported. */
hlm_status run_trial(trial_runner *runner, const trial_choice *choice, trial_result *result);

/* Leaves no child behind. */
void release_runner(trial_runner *runner);

/* For the child: runs the trials that arrive on the channel, until that closes. */
void serve_trials(const trial_runner *runner);

/* What the child sends back. A trial may begin twice, and then the second run counts. */
typedef struct {
    enum { TRIAL_BEGAN, TRIAL_STEPPED, TRIAL_ENDED } kind;
    union {
        hlm_iteration step;
        trial_outcome outcome;
    };
} trial_news;

#endif
