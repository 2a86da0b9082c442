/* What comes before and after the solver, in a solve and in a replay alike. */
#ifndef HLM_CLI_JOB_H
#define HLM_CLI_JOB_H

#include "covariance.h"
#include "edges.h"
#include "report.h"
#include "truth.h"

typedef struct {
    const invocation *call;
    hlm_problem *problem;
    hlm_summary summary;
    edge_lists edges;
    ground_truth truth;
    covariance_job covariance;
    report_page page;
    double read_seconds, write_seconds;
} solve_job;

/* Reads the problem, and finds what is wrong with the flags before the work begins. These two
 * report their own failures. Release the job even after one. */
hlm_status begin_job(const invocation *call, hlm_problem *problem, solve_job *job);

/* Scores the edges, measures the error against the truth, and writes the output. */
hlm_status take_estimate(solve_job *job);

void release_job(solve_job *job);

#endif
