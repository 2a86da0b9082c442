/* A page that shows a problem and what was done to it: one HTML file that needs no network.
 * The conventions are those of helmert.h. */
#ifndef HELMERT_REPORT_H
#define HELMERT_REPORT_H

#include <helmert/covariance.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct hlm_report hlm_report;

/* Keeps the problem's present values, to show as those before. The problem must outlive its report,
 * and gain no variables. */
HLM_API hlm_status hlm_report_create(hlm_problem *problem, hlm_report **report);
HLM_API void hlm_report_destroy(hlm_report *report);
HLM_API const char *hlm_report_message(const hlm_report *report);

/* Adds a point to the curve of chi2. Call it from the solver's hlm_iteration_callback. */
HLM_API hlm_status hlm_report_add_iteration(hlm_report *report, const hlm_iteration *iteration);

/* Writes the page, with the problem's present values as those after. A solver that has solved the
 * problem gives its summary, its stages and its ordering, and its options if `options` is NULL.
 * A covariance that has been computed gives ellipses. Either may be NULL. Names and failures are
 * treated as by hlm_problem_write. */
HLM_API hlm_status hlm_report_write(hlm_report *report, const char *path, const char *title,
                                    const hlm_solver *solver, hlm_covariance *covariance,
                                    const hlm_options *options);

#ifdef __cplusplus
}
#endif

#endif
