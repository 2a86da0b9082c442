#include "report.h"

#include <stdarg.h>
#include <string.h>

#include "console.h"

hlm_status begin_page(const invocation *call, hlm_problem *problem, report_page *page) {
    if (!call->flags[FLAG_REPORT]) return HLM_OK;
    return hlm_report_create(problem, &page->report) == HLM_OK ? HLM_OK : fail_for_memory();
}

void release_page(report_page *page) {
    hlm_report_destroy(page->report);
}

static bool takes_notes(const report_page *page) {
    return page->report && page->status == HLM_OK;
}

void note_fact(report_page *page, const char *name, const char *format, ...) {
    char text[2048];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    if (takes_notes(page)) page->status = hlm_report_add_fact(page->report, name, text);
}

void note_chi2(report_page *page, const char *run, const char *unit, int64_t step, double chi2) {
    if (takes_notes(page)) page->status = hlm_report_add_chi2(page->report, run, unit, step, chi2);
}

void note_time(report_page *page, const char *run, const char *stage, double seconds) {
    if (takes_notes(page)) page->status = hlm_report_add_time(page->report, run, stage, seconds);
}

void note_iteration(report_page *page, const hlm_iteration *step) {
    if (takes_notes(page)) page->status = hlm_report_add_iteration(page->report, step);
}

hlm_status write_page(const invocation *call, report_page *page, const hlm_solver *solver,
                      hlm_covariance *covariance) {
    if (!page->report) return HLM_OK;
    if (setting(call, "loss")) note_fact(page, "loss", "%s", setting(call, "loss"));
    const char *title = strcmp(call->operand, "-") == 0 ? "standard input" : call->operand;
    if (page->status == HLM_OK)
        page->status = hlm_report_write(page->report, call->flags[FLAG_REPORT], title, solver,
                                        covariance, call->options);
    if (page->status == HLM_OK) return HLM_OK;
    return fail(page->status, "%s", hlm_report_message(page->report));
}
