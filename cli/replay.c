/* helmert solve --incremental */
#include <helmert/incremental.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "console.h"
#include "edges.h"
#include "json.h"
#include "report.h"
#include "summary.h"
#include "truth.h"

enum { PROGRESS_LINES = 10, CURVE_POINTS = 50 };
static const char CURVE[] = "chi2 of the graph so far";

typedef struct {
    hlm_replay_summary summary;
    hlm_incremental_info info;
    const char *init;
    char gauge[64];
    edge_lists edges;
    ground_truth truth;
    double read_seconds, write_seconds;
    FILE *progress; /* or NULL */
    hlm_incremental *solver;
    report_page page;
    double scoring_seconds; /* for the page, during the replay */
} replay_report;

/* The flags of a solve that a replay can honour. The library judges the values of most. */
static bool is_honoured(const char *name, const char *value) {
    static const char *const names[] = {"device",
                                        "threads",
                                        "solver",
                                        "precision",
                                        "ordering",
                                        "init",
                                        "tolerance",
                                        "time-limit",
                                        "max-iterations",
                                        "singular-below",
                                        "relinearize-above",
                                        "instructions",
                                        "loss",
                                        "loss-on"};
    for (size_t i = 0; i < sizeof names / sizeof *names; i++)
        if (strcmp(name, names[i]) == 0) return true;
    return strcmp(name, "method") == 0 && strcmp(value, "gn") == 0;
}

static hlm_status check_flags(const invocation *call) {
    const uint32_t own = 1 << FLAG_OUTPUT | 1 << FLAG_TRUTH | 1 << FLAG_WORST |
                         1 << FLAG_INCREMENTAL | 1 << FLAG_REPORT | 1 << FLAG_JSON |
                         1 << FLAG_QUIET;
    for (int flag = 0; flag < FLAG_COUNT; flag++)
        if (call->flags[flag] && !(own >> flag & 1))
            return fail(HLM_BAD_INPUT, "--incremental cannot honour --%s; leave one of them out",
                        FLAGS[flag].name);
    hlm_option_info option = {.size = sizeof option};
    for (int32_t i = 0; hlm_option_describe(i, &option) == HLM_OK; i++) {
        const char *value = call->settings[i];
        if (value && option.used_for & HLM_FOR_SOLVE && !is_honoured(option.name, value))
            return fail(HLM_BAD_INPUT,
                        "--incremental cannot honour --%s%s%s; leave one of them out", option.name,
                        option.values ? " " : "", option.values ? value : "");
    }
    return HLM_OK;
}

static bool ends_a_part(int64_t done, int64_t total, int64_t parts) {
    return done * parts / total > (done - 1) * parts / total;
}

static int32_t after_update(void *user, int64_t done, int64_t total) {
    replay_report *report = user;
    if (report->progress && ends_a_part(done, total, PROGRESS_LINES))
        (void)fprintf(report->progress, "update %" PRId64 " of %" PRId64 "\n", done, total);
    if (report->page.report && ends_a_part(done, total, CURVE_POINTS)) {
        const double start = now();
        double chi2 = 0;
        if (hlm_incremental_score(report->solver, &chi2, NULL) == HLM_OK)
            note_chi2(&report->page, CURVE, "update", done, chi2);
        report->scoring_seconds += now() - start;
    }
    return is_interrupted();
}

static double mean_update_seconds(const replay_report *report) {
    return report->info.updates ? report->summary.update_seconds / (double)report->info.updates : 0;
}

static void print_updates(json_writer *json, const replay_report *report) {
    json_open(json, "updates");
    json_integer(json, "count", report->info.updates);
    json_real(json, "mean_seconds", mean_update_seconds(report));
    json_real(json, "slowest_seconds", report->summary.slowest_update_seconds);
    json_real(json, "closing_seconds", report->summary.closing_seconds);
    json_real(json, "chi2_before_closing", report->summary.chi2_before_closing);
    json_integer(json, "eliminated_variables", report->info.eliminated_variables);
    json_integer(json, "relinearized_variables", report->info.relinearized_variables);
    json_integer(json, "bytes", report->info.bytes);
    json_close(json);
}

static hlm_summary summarise(const replay_report *report) {
    const hlm_incremental_info *info = &report->info;
    const int32_t iterations = info->iterations < INT32_MAX ? (int32_t)info->iterations : INT32_MAX;
    return (hlm_summary){.termination = report->summary.termination,
                         .iterations = iterations,
                         .initial_chi2 = report->summary.initial_chi2,
                         .final_chi2 = report->summary.final_chi2,
                         .final_cost = report->summary.final_cost,
                         .device = "cpu",
                         .device_name = report->summary.device_name,
                         .threads = 1,
                         .method = "gn",
                         .solver = "cholesky",
                         .precision = "double",
                         .preconditioner = "none",
                         .init = report->init,
                         .ordering = "dissection",
                         .gauge = report->gauge,
                         .unknowns = info->unknowns,
                         .factorizations = iterations,
                         .factor_nonzeros = info->factor_nonzeros,
                         .factor_flops = iterations ? info->factor_flops / iterations : 0};
}

static void print_json(const invocation *call, const replay_report *report) {
    const hlm_replay_summary *summary = &report->summary;
    const hlm_summary as_a_solve = summarise(report);
    json_writer json = {.stream = summary_stream(call)};
    json_open(&json, NULL);
    json_summary(&json, call, &as_a_solve);
    print_updates(&json, report);
    json_edge_lists(&json, &report->edges);
    json_truth(&json, &report->truth);

    json_open(&json, "seconds");
    json_real(&json, "read", report->read_seconds);
    json_real(&json, "solve", summary->seconds);
    json_real(&json, "write", report->write_seconds);
    json_real(&json, "device_start", 0);
    json_real(&json, "compile", 0);
    json_close(&json);

    json_open(&json, "stages");
    json_real(&json, "updates", summary->update_seconds - summary->closing_seconds);
    json_real(&json, "closing", summary->closing_seconds);
    json_real(&json, "other", summary->seconds - summary->update_seconds);
    json_close(&json);
    json_close(&json);
}

static void print_words(const invocation *call, const replay_report *report) {
    const hlm_replay_summary *summary = &report->summary;
    const hlm_incremental_info *info = &report->info;
    FILE *stream = summary_stream(call);
    (void)fprintf(stream, "result  %s after %" PRId64 " update%s (%" PRId64 " iteration%s)\n",
                  summary->termination, info->updates, plural(info->updates), info->iterations,
                  plural(info->iterations));
    (void)fprintf(stream, "chi2    %.10g, from %.10g", summary->final_chi2, summary->initial_chi2);
    if (summary->closing_seconds > 0)
        (void)fprintf(stream, "; %.10g before the closing update", summary->chi2_before_closing);
    if (summary->final_cost != summary->final_chi2)
        (void)fprintf(stream, "\ncost    %.10g, with the robust loss", summary->final_cost);
    (void)fputc('\n', stream);
    print_edge_lists(stream, &report->edges);
    (void)fprintf(stream, "device  cpu (%s), 1 thread\n", summary->device_name);
    (void)fprintf(stream, "method  incremental gn, init %s, %" PRId64 " unknown%s\n", report->init,
                  info->unknowns, plural(info->unknowns));
    (void)fprintf(stream, "gauge   %s\n", report->gauge);
    print_truth(stream, (int)strlen("gauge   "), &report->truth);
    (void)fprintf(stream, "update  mean %.3g ms, slowest %.3g ms, closing %.3g ms\n",
                  1000 * mean_update_seconds(report), 1000 * summary->slowest_update_seconds,
                  1000 * summary->closing_seconds);
    print_time(stream, "time    read", report->read_seconds);
    print_time(stream, ", solve", summary->seconds);
    if (call->flags[FLAG_OUTPUT]) print_time(stream, ", write", report->write_seconds);
    (void)fprintf(stream, "\noutput  %s\n",
                  call->flags[FLAG_OUTPUT] ? call->flags[FLAG_OUTPUT]
                                           : "none; pass -o OUT to keep the estimate");
}

static hlm_status draw(const invocation *call, replay_report *report) {
    const hlm_replay_summary *summary = &report->summary;
    report_page *page = &report->page;
    note_fact(page, "result", "%s after %" PRId64 " update%s", summary->termination,
              report->info.updates, plural(report->info.updates));
    note_fact(page, "method", "incremental gn, init %s", report->init);
    note_fact(page, "gauge", "%s", report->gauge);
    note_fact(page, "update", "mean %.3g ms, slowest %.3g ms", 1000 * mean_update_seconds(report),
              1000 * summary->slowest_update_seconds);
    if (summary->closing_seconds > 0)
        note_chi2(page, CURVE, "update", report->info.updates, summary->final_chi2);
    note_time(page, "", "updates", summary->update_seconds - summary->closing_seconds);
    note_time(page, "", "closing", summary->closing_seconds);
    note_time(page, "", "other", summary->seconds - summary->update_seconds);
    return write_page(call, page, NULL, NULL);
}

static hlm_status replay(const invocation *call, hlm_problem *problem, hlm_incremental *solver,
                         replay_report *report) {
    report->progress = call->flags[FLAG_QUIET] ? NULL : stderr;
    report->solver = solver;
    catch_interrupts();
    const hlm_status status = hlm_incremental_replay(solver, problem, call->options, after_update,
                                                     report, &report->summary);
    report->summary.seconds -= report->scoring_seconds;
    if (status != HLM_OK) fail(status, "%s", hlm_incremental_message(solver));
    if (status > HLM_NOT_CONVERGED) return status;
    TRY(fill_edge_lists(&report->edges));
    TRY(measure_again(call, problem, &report->truth));

    if (call->flags[FLAG_OUTPUT]) {
        const double start = now();
        TRY(reported(problem, hlm_problem_write(problem, call->flags[FLAG_OUTPUT], call->options)));
        report->write_seconds = now() - start;
    }
    hlm_incremental_describe(solver, &report->info);
    const int64_t held = report->info.held_poses;
    if (held > 0)
        (void)snprintf(report->gauge, sizeof report->gauge,
                       "held the first pose of %" PRId64 " component%s", held, plural(held));
    TRY(draw(call, report));
    if (call->flags[FLAG_JSON])
        print_json(call, report);
    else if (!call->flags[FLAG_QUIET])
        print_words(call, report);
    return status;
}

hlm_status run_replay(const invocation *call, hlm_problem *problem) {
    TRY(check_flags(call));
    const char *init = setting(call, "init");
    replay_report report = {.summary.size = sizeof report.summary,
                            .info.size = sizeof report.info,
                            .init = init && strcmp(init, "file") == 0 ? "file" : "odometry",
                            .gauge = "held no whole pose"};
    TRY(plan_edge_lists(call, problem, &report.edges));
    const double start = now();
    TRY(read_problem(call, problem));
    report.read_seconds = now() - start;
    TRY(check_output_suits(call->flags[FLAG_OUTPUT], problem));
    hlm_incremental *solver = NULL;
    if (hlm_incremental_create(&solver) != HLM_OK) return fail_for_memory();
    hlm_status status = measure_against_truth(call, problem, &report.truth);
    if (status == HLM_OK) status = begin_page(call, problem, &report.page);
    if (status == HLM_OK) status = replay(call, problem, solver, &report);
    release_page(&report.page);
    release_truth(&report.truth);
    hlm_incremental_destroy(solver);
    free(report.edges.edges);
    return status;
}
