/* helmert solve --incremental */
#include <helmert/incremental.h>
#include <inttypes.h>
#include <string.h>

#include "console.h"
#include "summary.h"

enum { PROGRESS_LINES = 10, CURVE_POINTS = 50 };
static const char CURVE[] = "chi2 of the graph so far";

typedef struct {
    solve_job job;
    hlm_incremental *solver;
    hlm_replay_summary summary;
    hlm_incremental_info info;
    char gauge[64];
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
    if (!report->job.call->flags[FLAG_QUIET] && ends_a_part(done, total, PROGRESS_LINES))
        (void)fprintf(stderr, "update %" PRId64 " of %" PRId64 "\n", done, total);
    if (report->job.page.report && ends_a_part(done, total, CURVE_POINTS)) {
        const double start = now();
        double chi2 = 0;
        if (hlm_incremental_score(report->solver, &chi2, NULL) == HLM_OK)
            note_chi2(&report->job.page, CURVE, "update", done, chi2);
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

static hlm_summary as_a_solve(const replay_report *report) {
    const char *init = setting(report->job.call, "init");
    const hlm_incremental_info *info = &report->info;
    const int32_t iterations = info->iterations < INT32_MAX ? (int32_t)info->iterations : INT32_MAX;
    return (hlm_summary){.termination = report->summary.termination,
                         .iterations = iterations,
                         .initial_chi2 = report->summary.initial_chi2,
                         .final_chi2 = report->summary.final_chi2,
                         .final_cost = report->summary.final_cost,
                         .seconds = report->summary.seconds,
                         .device = "cpu",
                         .device_name = report->summary.device_name,
                         .threads = 1,
                         .method = "gn",
                         .solver = "cholesky",
                         .precision = "double",
                         .preconditioner = "none",
                         .init = init && strcmp(init, "file") == 0 ? "file" : "odometry",
                         .ordering = "dissection",
                         .gauge = report->gauge,
                         .unknowns = info->unknowns,
                         .factorizations = iterations,
                         .factor_nonzeros = info->factor_nonzeros,
                         .factor_flops = iterations ? info->factor_flops / iterations : 0};
}

static void print_json(const replay_report *report) {
    const hlm_replay_summary *summary = &report->summary;
    json_writer json = {.stream = summary_stream(report->job.call)};
    json_open(&json, NULL);
    json_summary(&json, &report->job);
    print_updates(&json, report);
    json_open(&json, "stages");
    json_real(&json, "updates", summary->update_seconds - summary->closing_seconds);
    json_real(&json, "closing", summary->closing_seconds);
    json_real(&json, "other", summary->seconds - summary->update_seconds);
    json_close(&json);
    json_close(&json);
}

static void print_words(const replay_report *report) {
    const solve_job *job = &report->job;
    const hlm_replay_summary *summary = &report->summary;
    const hlm_incremental_info *info = &report->info;
    FILE *stream = summary_stream(job->call);
    (void)fprintf(stream, "result  %s after %" PRId64 " update%s (%" PRId64 " iteration%s)\n",
                  summary->termination, info->updates, plural(info->updates), info->iterations,
                  plural(info->iterations));
    (void)fprintf(stream, "chi2    %.10g, from %.10g", summary->final_chi2, summary->initial_chi2);
    if (summary->closing_seconds > 0)
        (void)fprintf(stream, "; %.10g before the closing update", summary->chi2_before_closing);
    (void)fputc('\n', stream);
    print_fit_and_device(stream, job);
    (void)fprintf(stream, "method  incremental gn, init %s, %" PRId64 " unknown%s\n",
                  job->summary.init, info->unknowns, plural(info->unknowns));
    print_gauge_and_errors(stream, job);
    (void)fprintf(stream, "update  mean %.3g ms, slowest %.3g ms, closing %.3g ms\n",
                  1000 * mean_update_seconds(report), 1000 * summary->slowest_update_seconds,
                  1000 * summary->closing_seconds);
    print_times_and_output(stream, job);
}

static hlm_status draw(replay_report *report) {
    const hlm_replay_summary *summary = &report->summary;
    report_page *page = &report->job.page;
    note_fact(page, "result", "%s after %" PRId64 " update%s", summary->termination,
              report->info.updates, plural(report->info.updates));
    note_fact(page, "method", "incremental gn, init %s", report->job.summary.init);
    note_fact(page, "gauge", "%s", report->gauge);
    note_fact(page, "update", "mean %.3g ms, slowest %.3g ms", 1000 * mean_update_seconds(report),
              1000 * summary->slowest_update_seconds);
    if (summary->closing_seconds > 0)
        note_chi2(page, CURVE, "update", report->info.updates, summary->final_chi2);
    note_time(page, "", "updates", summary->update_seconds - summary->closing_seconds);
    note_time(page, "", "closing", summary->closing_seconds);
    note_time(page, "", "other", summary->seconds - summary->update_seconds);
    return write_page(report->job.call, page, NULL, NULL);
}

static hlm_status replay(replay_report *report) {
    solve_job *job = &report->job;
    catch_interrupts();
    const hlm_status status = hlm_incremental_replay(
        report->solver, job->problem, job->call->options, after_update, report, &report->summary);
    report->summary.seconds -= report->scoring_seconds;
    if (status != HLM_OK) fail(status, "%s", hlm_incremental_message(report->solver));
    if (status > HLM_NOT_CONVERGED) return status;
    TRY(take_estimate(job));
    hlm_incremental_describe(report->solver, &report->info);
    const int64_t held = report->info.held_poses;
    if (held > 0)
        (void)snprintf(report->gauge, sizeof report->gauge,
                       "held the first pose of %" PRId64 " component%s", held, plural(held));
    job->summary = as_a_solve(report);
    TRY(draw(report));
    if (job->call->flags[FLAG_JSON])
        print_json(report);
    else if (!job->call->flags[FLAG_QUIET])
        print_words(report);
    return status;
}

hlm_status run_replay(const invocation *call, hlm_problem *problem) {
    TRY(check_flags(call));
    replay_report report = {.summary.size = sizeof report.summary,
                            .info.size = sizeof report.info,
                            .gauge = "held no whole pose"};
    hlm_status status = begin_job(call, problem, &report.job);
    if (status == HLM_OK && hlm_incremental_create(&report.solver) != HLM_OK)
        status = fail_for_memory();
    if (status == HLM_OK) status = replay(&report);
    release_job(&report.job);
    hlm_incremental_destroy(report.solver);
    return status;
}
