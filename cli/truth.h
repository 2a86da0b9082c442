/* --truth for solve and info. Without that flag, all of these do nothing. */
#ifndef HLM_CLI_TRUTH_H
#define HLM_CLI_TRUTH_H

#include "command.h"
#include "json.h"

/* Begins zeroed. */
typedef struct {
    const char *path;
    hlm_problem *poses;
    hlm_trajectory_error error;
} ground_truth;

hlm_status check_truth_flags(const invocation *call);

/* Reads the truth and takes the error. Before a solve, that shows a bad match in good time. Reports
 * its own failures. Release the truth even after one; that keeps the error. */
hlm_status measure_against_truth(const invocation *call, hlm_problem *problem, ground_truth *truth);
void release_truth(ground_truth *truth);

/* After a solve, and without repeating the warnings. */
hlm_status measure_again(const invocation *call, hlm_problem *problem, ground_truth *truth);

void json_truth(json_writer *json, const ground_truth *truth);
/* `indent` is the width of the summary's labels. */
void print_truth(FILE *stream, int indent, const ground_truth *truth);

#endif
