/* helmert solve */
#include <inttypes.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "console.h"
#include "covariance.h"
#include "edges.h"
#include "json.h"
#include "order.h"
#include "report.h"
#include "summary.h"
#include "truth.h"

typedef struct {
    hlm_summary summary;
    edge_lists edges;
    double read_seconds, write_seconds;
    ground_truth truth;
    covariance_job covariance;
    const invocation *call;
    report_page page;
} solve_report;

static int32_t after_iteration(void *user, const hlm_iteration *step) {
    solve_report *report = user;
    note_iteration(report->call, &report->page, step);
    FILE *progress = report->call->flags[FLAG_QUIET] ? NULL : stderr;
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

static void print_json(const invocation *call, const hlm_solver *solver,
                       const solve_report *report) {
    const hlm_summary *summary = &report->summary;
    json_writer json = {.stream = summary_stream(call)};
    json_open(&json, NULL);
    json_summary(&json, call, summary);
    json_edge_lists(&json, &report->edges);
    json_truth(&json, &report->truth);
    json_covariance(call, &report->covariance, &json);

    json_open(&json, "seconds");
    json_real(&json, "read", report->read_seconds);
    json_real(&json, "solve", summary->seconds);
    json_real(&json, "write", report->write_seconds);
    json_real(&json, "device_start", summary->device_start_seconds);
    json_real(&json, "compile", summary->compile_seconds);
    json_close(&json);

    json_open(&json, "stages");
    const char *stage = NULL;
    double seconds = 0;
    for (int32_t i = 0; hlm_solver_get_stage(solver, i, &stage, &seconds) == HLM_OK; i++)
        json_real(&json, stage, seconds);
    json_close(&json);
    json_close(&json);
}

static void print_words(const invocation *call, const solve_report *report) {
    const hlm_summary *summary = &report->summary;
    FILE *stream = summary_stream(call);
    (void)fprintf(stream, "result  %s after %d iteration%s", summary->termination,
                  summary->iterations, plural(summary->iterations));
    if (summary->linear_iterations > 0)
        (void)fprintf(stream, " (%" PRId64 " of the linear solver)", summary->linear_iterations);
    (void)fprintf(stream, "\nchi2    %.10g, from %.10g\n", summary->final_chi2,
                  summary->initial_chi2);
    if (summary->final_cost != summary->final_chi2)
        (void)fprintf(stream, "cost    %.10g, with the robust loss\n", summary->final_cost);
    if (summary->observations_behind > 0)
        (void)fprintf(stream, "behind  %" PRId64 " observation%s of points behind the camera\n",
                      summary->observations_behind, plural(summary->observations_behind));
    print_edge_lists(stream, &report->edges);
    (void)fprintf(stream, "device  %s (%s), %d thread%s\n", summary->device, summary->device_name,
                  summary->threads, plural(summary->threads));
    if (call->is_share)
        (void)fprintf(stream, "ranks   %d, with reductions by %s\n", summary->ranks,
                      strcmp(summary->reductions, "nccl") == 0 ? "NCCL" : "MPI");
    (void)fprintf(stream, "method  %s, ", summary->method);
    print_solver(stream, summary->solver, summary->preconditioner, summary->precision,
                 summary->promoted);
    (void)fprintf(stream, ", init %s, %" PRId64 " unknown%s\n", summary->init, summary->unknowns,
                  plural(summary->unknowns));
    (void)fprintf(stream, "gauge   %s\n", summary->gauge);
    print_truth(stream, (int)strlen("gauge   "), &report->truth);
    print_covariance(call, &report->covariance, stream, (int)strlen("gauge   "));
    print_time(stream, "time    read", report->read_seconds);
    if (summary->device_start_seconds >= 1e-3)
        print_time(stream, ", device start", summary->device_start_seconds);
    print_time(stream, ", solve", summary->seconds);
    if (call->flags[FLAG_OUTPUT]) print_time(stream, ", write", report->write_seconds);
    (void)fprintf(stream, "\noutput  %s\n",
                  call->flags[FLAG_OUTPUT] ? call->flags[FLAG_OUTPUT]
                                           : "none; pass -o OUT to keep the estimate");
}

static hlm_status set_order(const char *path, hlm_solver *solver) {
    order_list order;
    TRY(read_order(path, UINT64_MAX, &order));
    const hlm_status status = hlm_solver_set_order(solver, order.count, order.numbers);
    free(order.numbers);
    return status == HLM_OK ? HLM_OK : fail(status, "%s: %s", path, hlm_solver_message(solver));
}

static hlm_status solve(const invocation *call, hlm_problem *problem, hlm_solver *solver,
                        solve_report *report) {
    if (call->flags[FLAG_ORDER]) TRY(set_order(call->flags[FLAG_ORDER], solver));
    hlm_solver_on_iteration(solver, after_iteration, report);
    catch_interrupts();
    const hlm_status status = hlm_solver_solve(solver, call->options);
    if (status != HLM_OK) fail(status, "%s", hlm_solver_message(solver));
    if (status > HLM_NOT_CONVERGED) return status;
    TRY(fill_edge_lists(&report->edges));
    TRY(measure_again(call, problem, &report->truth));

    if (call->flags[FLAG_OUTPUT]) {
        const double start = now();
        TRY(reported(problem, hlm_problem_write(problem, call->flags[FLAG_OUTPUT], call->options)));
        report->write_seconds = now() - start;
    }
    TRY(run_covariance(call, solver, &report->covariance));
    TRY(write_page(call, &report->page, solver, report->covariance.covariance));
    hlm_solver_get_summary(solver, &report->summary);
    if (call->flags[FLAG_JSON])
        print_json(call, solver, report);
    else if (!call->flags[FLAG_QUIET])
        print_words(call, report);
    return status;
}

static hlm_status read_and_solve(const invocation *call, hlm_problem *problem) {
    solve_report report = {.summary.size = sizeof report.summary, .call = call};
    TRY(plan_edge_lists(call, problem, &report.edges));
    const double start = now();
    TRY(read_problem(call, problem));
    report.read_seconds = now() - start;
    if (!call->is_share) TRY(check_output_suits(call->flags[FLAG_OUTPUT], problem));
    hlm_solver *solver = NULL;
    if (hlm_solver_create(problem, &solver) != HLM_OK) return fail_for_memory();
    hlm_status status = prepare_covariance(call, problem, &report.covariance);
    if (status == HLM_OK) status = measure_against_truth(call, problem, &report.truth);
    if (status == HLM_OK) status = begin_page(call, problem, &report.page);
    if (status == HLM_OK) status = solve(call, problem, solver, &report);
    release_page(&report.page);
    release_truth(&report.truth);
    release_covariance(&report.covariance);
    hlm_solver_destroy(solver);
    free(report.edges.edges);
    return status;
}

/* Solving nothing starts the device. If that fails, so will the real solve, and it says why. */
static void *start_device(void *options) {
    hlm_problem *nothing = NULL;
    hlm_solver *solver = NULL;
    if (hlm_problem_create(&nothing) == HLM_OK && hlm_solver_create(nothing, &solver) == HLM_OK)
        hlm_solver_solve(solver, options);
    hlm_solver_destroy(solver);
    hlm_problem_destroy(nothing);
    return NULL;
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
    const char *device = setting(call, "device");
    pthread_t starter; /* a GPU starts while the file is read */
    const bool starting = !call->is_share && device && strncmp(device, "cuda", 4) == 0 &&
                          pthread_create(&starter, NULL, start_device, call->options) == 0;
    const hlm_status status = read_and_solve(call, problem);
    if (starting) pthread_join(starter, NULL);
    return status;
}
