/* The child's side of a trial: the solves themselves. */
#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>

#include "trial.h"

const char *const CHOICE_NAMES[CHOICE_COUNT] = {"device", "solver", "preconditioner", "precision"};

static const double SETTLED_CHANGE = 1e-6;
/* Whatever loads on first use would show in a run this short, so it is made again. */
static const double REPEAT_BELOW_SECONDS = 0.25;

/* Flags that tune some rows, and that the library would refuse for the others. */
static const struct {
    const char *option;
    int part;
    const char *takers;
} TUNINGS[] = {
    {"ordering", CHOICE_SOLVER, " cholesky qr sparse-schur "},
    {"singular-below", CHOICE_SOLVER,
     " cholesky qr dense-cholesky dense-qr dense-ldlt dense-givens cudss "
     "dense-schur sparse-schur "},
    {"tiles", CHOICE_PRECONDITIONER, " block-jacobi "},
    {"linear-iterations", CHOICE_SOLVER, " pcg cgls iterative-schur "},
    {"linear-tolerance", CHOICE_SOLVER, " pcg cgls "},
    {"linear-absolute-tolerance", CHOICE_SOLVER, " pcg cgls "},
    {"poll-every", CHOICE_SOLVER, " pcg cgls "},
    {"cudss-mode", CHOICE_SOLVER, " cudss "},
    {"cudss-threads", CHOICE_SOLVER, " cudss "},
    {"cudss-threading-library", CHOICE_SOLVER, " cudss "},
};

typedef struct {
    int channel;
    double chi2;
    bool has_begun, has_settled;
} progress;

/* If the parent has gone, the next receipt says so. */
static void tell(int channel, const trial_news *news) {
    while (send(channel, news, sizeof *news, MSG_NOSIGNAL) < 0 && errno == EINTR) continue;
}

static int32_t after_iteration(void *user, const hlm_iteration *step) {
    progress *so_far = user;
    tell(so_far->channel, &(trial_news){.kind = TRIAL_STEPPED, .step = *step});
    so_far->has_settled =
        so_far->has_begun && step->accepted && fabs(step->chi2 - so_far->chi2) < SETTLED_CHANGE;
    so_far->has_begun = true, so_far->chi2 = step->chi2;
    return so_far->has_settled;
}

static int32_t stop_after_one(void *user, const hlm_iteration *step) {
    (void)user;
    return step->iteration > 0;
}

/* One iteration on a tiny problem starts the device and loads the solver's libraries. Whatever
 * goes wrong here will do so again, where it is reported. */
static void warm_up(const hlm_options *options, bool with_bundle) {
    hlm_options *size = NULL;
    hlm_problem *problem = NULL;
    hlm_solver *solver = NULL;
    if (hlm_options_create(&size) == HLM_OK && hlm_problem_create(&problem) == HLM_OK) {
        hlm_options_set(size, "poses", "12");
        hlm_options_set(size, "cameras", "3");
        hlm_options_set(size, "points", "12");
        if (hlm_problem_generate(problem, with_bundle ? "bundle" : "grid", size, NULL) == HLM_OK &&
            hlm_solver_create(problem, &solver) == HLM_OK) {
            hlm_solver_on_iteration(solver, stop_after_one, NULL);
            hlm_solver_solve(solver, options);
        }
    }
    hlm_solver_destroy(solver);
    hlm_problem_destroy(problem);
    hlm_options_destroy(size);
}

static trial_outcome outcome_of(hlm_solver *solver, hlm_status status, const progress *so_far) {
    hlm_summary summary = {
        .size = sizeof summary, .termination = "failed", .final_chi2 = (double)NAN};
    hlm_solver_get_summary(solver, &summary);
    const bool failed = status > HLM_NOT_CONVERGED;
    trial_outcome outcome = {.status = status,
                             .was_refused = !so_far->has_begun &&
                                            (status == HLM_BAD_INPUT || status == HLM_UNAVAILABLE),
                             .has_estimate = !failed,
                             .promoted = summary.promoted,
                             .iterations = summary.iterations,
                             .linear_iterations = summary.linear_iterations,
                             .chi2 = failed ? so_far->chi2 : summary.final_chi2,
                             .seconds = summary.seconds};
    const char *stage = NULL, *termination = summary.termination;
    for (int32_t i = 0;
         i < MOST_STAGES &&
         hlm_solver_get_stage(solver, i, &stage, &outcome.stages[i].seconds) == HLM_OK;
         i++)
        (void)snprintf(outcome.stages[i].name, sizeof outcome.stages[i].name, "%s", stage);
    /* The solver keeps its best estimate, which need not be where the steps came to rest. */
    if (so_far->has_settled && !failed)
        termination =
            so_far->chi2 <= 1.0001 * summary.final_chi2 + SETTLED_CHANGE ? "converged" : "stalled";
    (void)snprintf(outcome.termination, sizeof outcome.termination, "%s", termination);
    if (failed)
        (void)snprintf(outcome.message, sizeof outcome.message, "%s",
                       solver ? hlm_solver_message(solver) : "out of host memory; free some");
    return outcome;
}

static trial_outcome solve(const trial_runner *runner) {
    const variable_list *list = runner->variables;
    progress so_far = {.channel = runner->channel, .chi2 = (double)NAN};
    hlm_solver *solver = NULL;
    hlm_problem_set_values(list->problem, list->count, list->ids, list->start);
    tell(runner->channel, &(trial_news){.kind = TRIAL_BEGAN});
    hlm_status status = hlm_solver_create(list->problem, &solver);
    hlm_solver_on_iteration(solver, after_iteration, &so_far);
    if (status == HLM_OK) status = hlm_solver_solve(solver, runner->call->options);
    const trial_outcome outcome = outcome_of(solver, status, &so_far);
    hlm_solver_destroy(solver);
    hlm_problem_get_values(list->problem, list->count, list->ids, runner->estimate);
    return outcome;
}

static bool is_listed(const char *word, const char *list) {
    char padded[sizeof(trial_choice)];
    (void)snprintf(padded, sizeof padded, " %s ", word);
    return strstr(list, padded) != NULL;
}

static void adopt_choice(const invocation *call, const trial_choice *choice) {
    for (int i = 0; i < CHOICE_COUNT; i++)
        hlm_options_set(call->options, CHOICE_NAMES[i], *choice->of[i] ? choice->of[i] : "auto");
    for (size_t i = 0; i < sizeof TUNINGS / sizeof TUNINGS[0]; i++) {
        hlm_option_info option;
        const char *given = call->settings[find_option(TUNINGS[i].option, &option)];
        const bool applies = is_listed(choice->of[TUNINGS[i].part], TUNINGS[i].takers);
        hlm_options_set(call->options, option.name,
                        given && applies ? given : option.default_value);
    }
}

void serve_trials(const trial_runner *runner) {
    const invocation *call = runner->call;
    hlm_problem *problem = runner->variables->problem;
    hlm_problem_info info = {.size = sizeof info};
    hlm_problem_describe(problem, &info);
    hlm_problem_on_warning(problem, NULL, NULL);
    hlm_options_set(call->options, "method", "gn");
    hlm_options_set(call->options, "init", "file");
    hlm_options_set(call->options, "tolerance", "0");
    if (call->flags[FLAG_JSON]) hlm_options_set(call->options, "measure-steps", "true");
    trial_choice choice;
    while (recv(runner->channel, &choice, sizeof choice, 0) == sizeof choice) {
        adopt_choice(call, &choice);
        warm_up(call->options, info.observations > 0);
        trial_outcome outcome = solve(runner);
        if (outcome.has_estimate && outcome.seconds < REPEAT_BELOW_SECONDS) outcome = solve(runner);
        tell(runner->channel, &(trial_news){.kind = TRIAL_ENDED, .outcome = outcome});
    }
}
