/* The parent's side of a trial: starts the child, follows its news, and ends it if it must. */
#include "trial.h"

#include <errno.h>
#include <math.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "console.h"

/* Seconds for a device to start, and for a solve that is at its limit to end by itself. */
static const double START_SECONDS = 120, GRACE_SECONDS = 0.5;
enum { POLL_MILLISECONDS = 100 };

static size_t estimate_bytes(const trial_runner *runner) {
    return ((size_t)runner->variables->value_count + 1) * sizeof(double);
}

static hlm_status fail_to_start(int cause) {
    return fail(HLM_UNAVAILABLE,
                "cannot start a process for the solves: %s; free some memory or "
                "processes",
                strerror(cause));
}

static hlm_status start_child(trial_runner *runner) {
    if (!runner->estimate) {
        void *shared = mmap(NULL, estimate_bytes(runner), PROT_READ | PROT_WRITE,
                            MAP_SHARED | MAP_ANONYMOUS, -1, 0);
        if (shared == MAP_FAILED) return fail_for_memory();
        runner->estimate = shared;
    }
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET, 0, ends) != 0) return fail_to_start(errno);
    (void)signal(SIGCHLD, SIG_DFL); /* so that the child's id stays its own until it is awaited */
    (void)fflush(NULL);
    const pid_t parent = getpid(), child = fork();
    const int cause = errno;
    runner->channel = ends[child == 0];
    (void)close(ends[child != 0]);
    if (child == 0) {
        (void)signal(SIGINT, SIG_IGN);
        (void)prctl(PR_SET_PDEATHSIG, SIGKILL);
        if (getppid() == parent) serve_trials(runner);
        _exit(0);
    }
    if (child < 0) (void)close(runner->channel);
    runner->child = child < 0 ? 0 : child;
    return child < 0 ? fail_to_start(cause) : HLM_OK;
}

/* Returns the signal that ended it, or 0. */
static int end_child(trial_runner *runner) {
    int how = 0;
    if (!runner->child) return 0;
    (void)kill(runner->child, SIGKILL);
    while (waitpid(runner->child, &how, 0) < 0 && errno == EINTR) continue;
    (void)close(runner->channel);
    runner->child = 0;
    return WIFSIGNALED(how) ? WTERMSIG(how) : 0;
}

void release_runner(trial_runner *runner) {
    end_child(runner);
    if (runner->estimate) (void)munmap(runner->estimate, estimate_bytes(runner));
}

typedef enum { HEARD, SILENT, GONE, INTERRUPTED } hearing;

static hearing listen_until(const trial_runner *runner, double deadline, trial_news *news) {
    struct pollfd channel = {.fd = runner->channel, .events = POLLIN};
    while (!is_interrupted()) {
        if (poll(&channel, 1, POLL_MILLISECONDS) > 0)
            return recv(runner->channel, news, sizeof *news, 0) == sizeof *news ? HEARD : GONE;
        if (now() > deadline) return SILENT;
    }
    return INTERRUPTED;
}

static hlm_status keep_step(trial_result *result, const hlm_iteration *step) {
    hlm_iteration *steps = realloc(result->steps, ((size_t)result->step_count + 1) * sizeof *step);
    if (!steps) return fail_for_memory();
    result->steps = steps;
    steps[result->step_count++] = *step;
    return HLM_OK;
}

/* Ends the child, and makes an outcome of what it had told. `seconds` is NaN before the solve. */
static void cut_short(trial_runner *runner, hearing why, double seconds, trial_result *result) {
    const int signal_number = end_child(runner);
    trial_outcome *outcome = &result->outcome;
    *outcome =
        (trial_outcome){.status = HLM_NOT_CONVERGED, .chi2 = (double)NAN, .seconds = seconds};
    for (const hlm_iteration *step = result->steps; step < result->steps + result->step_count;
         step++) {
        outcome->iterations = step->iteration, outcome->chi2 = step->chi2;
        outcome->linear_iterations += step->linear_iterations;
    }
    const char *termination = why == INTERRUPTED ? "stopped" : "failed";
    char *message = outcome->message;
    const size_t room = sizeof outcome->message;
    if (why == GONE) {
        (void)snprintf(message, room, "its process ended (%s)%s",
                       signal_number ? strsignal(signal_number) : "it exited",
                       signal_number == SIGKILL ? ", perhaps for lack of memory" : "");
    } else if (why == SILENT && isnan(seconds)) {
        (void)snprintf(message, room, "the device had not started after %g s", START_SECONDS);
    } else if (why == SILENT && result->step_count == 0) {
        termination = "time-limit";
        (void)snprintf(message, room, "ended before the first iteration");
    } else if (why == SILENT) {
        termination = "time-limit";
        (void)snprintf(message, room, "ended during iteration %d", outcome->iterations + 1);
    }
    (void)snprintf(outcome->termination, sizeof outcome->termination, "%s", termination);
}

hlm_status run_trial(trial_runner *runner, const trial_choice *choice, trial_result *result) {
    if (!runner->child) TRY(start_child(runner));
    (void)send(runner->channel, choice, sizeof *choice, MSG_NOSIGNAL);
    /* When the solver's clock read 0. That moves, since the clock stops while steps are measured.
     */
    double origin = (double)NAN, deadline = now() + START_SECONDS;
    trial_news news;
    hearing heard = HEARD;
    while ((heard = listen_until(runner, deadline, &news)) == HEARD && news.kind != TRIAL_ENDED) {
        if (news.kind == TRIAL_BEGAN)
            result->step_count = 0;
        else
            TRY(keep_step(result, &news.step));
        origin = now() - (news.kind == TRIAL_BEGAN ? 0 : news.step.seconds);
        deadline = fmax(origin + runner->time_limit, now()) + GRACE_SECONDS;
    }
    if (heard != HEARD) {
        cut_short(runner, heard, now() - origin, result);
        return HLM_OK;
    }
    result->outcome = news.outcome;
    /* A fault on a GPU lasts as long as its process. */
    if (news.outcome.status == HLM_UNAVAILABLE && !news.outcome.was_refused) end_child(runner);
    return HLM_OK;
}
