/* What the library exports for its own command and Python package alone. They always ship with it,
 * so this may change in any release, and is not installed. src/api/helmert.map lists it too. */
#ifndef HELMERT_PRIVATE_H
#define HELMERT_PRIVATE_H

#include <helmert/linear.h>
#include <helmert/report.h>
#include <stdbool.h>

/* In any letter case, and looking past .gz or .bz2. `ending` is in lower case. */
HLM_API bool hlm_has_ending(const char *path, const char *ending);

/* The `output-format` that a name stands for only when a conversion is asked for, or NULL. A solve
 * that writes to result.out keeps the input's format. */
HLM_API const char *hlm_customary_format(const char *path);

/* For a file that may hold either, such as a pipe, which can be read only once. A Matrix Market
 * file fills `matrix` and leaves the problem empty. Any other is read as by hlm_problem_read, and
 * sets the matrix's `starts` to NULL. Messages go to the problem. */
HLM_API hlm_status hlm_problem_read_or_matrix(hlm_problem *problem, const char *path,
                                              const hlm_options *options, hlm_matrices *owner,
                                              hlm_matrix *matrix);

/* Each name of a `run` gets a curve and bars of its own. `unit` is what `step` counts. */
HLM_API hlm_status hlm_report_add_fact(hlm_report *report, const char *name, const char *text);
HLM_API hlm_status hlm_report_add_chi2(hlm_report *report, const char *run, const char *unit,
                                       int64_t step, double chi2);
HLM_API hlm_status hlm_report_add_time(hlm_report *report, const char *run, const char *stage,
                                       double seconds);

#endif
