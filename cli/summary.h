/* The parts of a summary that a solve and a replay share. Each puts its own between them. */
#ifndef HLM_CLI_SUMMARY_H
#define HLM_CLI_SUMMARY_H

#include "job.h"
#include "json.h"

/* Keys of an open object. */
void json_summary(json_writer *json, const solve_job *job);

/* The lines between those of chi2 and the method, those from the gauge on, and the last two. */
void print_fit_and_device(FILE *stream, const solve_job *job);
void print_gauge_and_errors(FILE *stream, const solve_job *job);
void print_times_and_output(FILE *stream, const solve_job *job);

#endif
