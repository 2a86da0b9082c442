/* --report, for solve, info and compare. */
#ifndef HLM_CLI_REPORT_H
#define HLM_CLI_REPORT_H

#include <helmert_private.h>

#include "command.h"

/* It starts zeroed. Without the flag, all calls below do nothing. */
typedef struct {
    hlm_report *report;
    hlm_status status; /* of the first note that failed, which the writing reports */
} report_page;

/* Comes before any value changes. Release the page even after a failure. */
hlm_status begin_page(const invocation *call, hlm_problem *problem, report_page *page);
void release_page(report_page *page);

void note_fact(report_page *page, const char *name, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
void note_chi2(report_page *page, const char *run, const char *unit, int64_t step, double chi2);
void note_time(report_page *page, const char *run, const char *stage, double seconds);
void note_iteration(report_page *page, const hlm_iteration *step);

/* The solver and the covariance may be NULL. It reports its own failures. */
hlm_status write_page(const invocation *call, report_page *page, const hlm_solver *solver,
                      hlm_covariance *covariance);

#endif
