/* helmert solve */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "console.h"
#include "head_start.h"
#include "order.h"
#include "summary.h"

static int32_t after_iteration(void *user, const hlm_iteration *step) {
    solve_job *job = user;
    note_iteration(&job->page, step);
    FILE *progress = job->call->flags[FLAG_QUIET] ? NULL : stderr;
    if (!progress) return is_interrupted();
    char cost[32] = "";
    if (step->cost != step->chi2) (void)snprintf(cost, sizeof cost, "  cost %-16.10g", step->cost);
    (void)fprintf(progress, "iteration %3d  chi2 %-16.10g%s  damping %-7.2g  %9.3f ms",
                  step->iteration, step->chi2, cost, step->damping, 1000 * step->seconds);
    if (step->iteration > 0 && step->linear_residual > 0)
        (void)fprintf(progress, "  linear residual %.1e", step->linear_residual);
    (void)fputs(step->iteration > 0 && !step->accepted ? "  rejected\n" : "\n", progress);
    return is_interrupted();
}

static void print_json(const solve_job *job, const hlm_solver *solver) {
    json_writer json = {.stream = summary_stream(job->call)};
    json_open(&json, NULL);
    json_summary(&json, job);
    json_open(&json, "stages");
    const char *stage = NULL;
    double seconds = 0;
    for (int32_t i = 0; hlm_solver_get_stage(solver, i, &stage, &seconds) == HLM_OK; i++)
        json_real(&json, stage, seconds);
    json_close(&json);
    json_close(&json);
}

static void print_words(const solve_job *job) {
    const hlm_summary *summary = &job->summary;
    FILE *stream = summary_stream(job->call);
    (void)fprintf(stream, "result  %s after %d iteration%s", summary->termination,
                  summary->iterations, plural(summary->iterations));
    if (summary->linear_iterations > 0)
        (void)fprintf(stream, " (%" PRId64 " of the linear solver)", summary->linear_iterations);
    (void)fprintf(stream, "\nchi2    %.10g, from %.10g\n", summary->final_chi2,
                  summary->initial_chi2);
    print_fit_and_device(stream, job);
    (void)fprintf(stream, "method  %s, ", summary->method);
    print_solver(stream, summary->solver, summary->preconditioner, summary->precision,
                 summary->promoted);
    (void)fprintf(stream, ", init %s, %" PRId64 " unknown%s\n", summary->init, summary->unknowns,
                  plural(summary->unknowns));
    print_gauge_and_errors(stream, job);
    print_times_and_output(stream, job);
}

static hlm_status set_order(const char *path, hlm_solver *solver) {
    order_list order;
    TRY(read_order(path, UINT64_MAX, &order));
    const hlm_status status = hlm_solver_set_order(solver, order.count, order.numbers);
    free(order.numbers);
    return status == HLM_OK ? HLM_OK : fail(status, "%s: %s", path, hlm_solver_message(solver));
}

static hlm_status solve(solve_job *job, hlm_solver *solver) {
    const invocation *call = job->call;
    if (call->flags[FLAG_ORDER]) TRY(set_order(call->flags[FLAG_ORDER], solver));
    hlm_solver_on_iteration(solver, after_iteration, job);
    catch_interrupts();
    const hlm_status status = hlm_solver_solve(solver, call->options);
    if (status != HLM_OK) fail(status, "%s", hlm_solver_message(solver));
    if (status > HLM_NOT_CONVERGED) return status;
    TRY(take_estimate(job));
    TRY(run_covariance(call, solver, &job->covariance));
    TRY(write_page(call, &job->page, solver, job->covariance.covariance));
    hlm_solver_get_summary(solver, &job->summary);
    if (call->flags[FLAG_JSON])
        print_json(job, solver);
    else if (!call->flags[FLAG_QUIET])
        print_words(job);
    return status;
}

static hlm_status read_and_solve(const invocation *call, hlm_problem *problem) {
    solve_job job;
    hlm_solver *solver = NULL;
    hlm_status status = begin_job(call, problem, &job);
    if (status == HLM_OK && hlm_solver_create(problem, &solver) != HLM_OK)
        status = fail_for_memory();
    if (status == HLM_OK) status = solve(&job, solver);
    release_job(&job);
    hlm_solver_destroy(solver);
    return status;
}

static hlm_status check_loss_flags(const invocation *call) {
    const char *factors = setting(call, "loss-on");
    if (factors && !setting(call, "loss"))
        return fail(HLM_BAD_INPUT,
                    "--loss-on chooses the factors that get a loss; add --loss NAME");
    if (factors && strcmp(factors, "all") == 0 && asks_for_gnc(call))
        return fail(HLM_BAD_INPUT, "--loss gnc is for loop closures alone; leave out --loss-on "
                                   "all, or use another loss");
    return HLM_OK;
}

hlm_status run_solve(const invocation *call, hlm_problem *problem) {
    if (!call->is_share) TRY(check_output(call->flags[FLAG_OUTPUT])); /* the leader has */
    TRY(check_own_output(call, FLAG_REPORT));
    TRY(check_truth_flags(call));
    if (call->flags[FLAG_INCREMENTAL]) return run_replay(call, problem);
    if (setting(call, "relinearize-above"))
        return fail(HLM_BAD_INPUT,
                    "--relinearize-above is for --incremental; add that, or drop it");
    TRY(check_loss_flags(call));
    pthread_t starter;
    const bool starting = give_gpu_a_head_start(call, &starter);
    const hlm_status status = read_and_solve(call, problem);
    if (starting) pthread_join(starter, NULL);
    return status;
}
