#include "job.h"

#include <stdlib.h>

#include "console.h"

hlm_status begin_job(const invocation *call, hlm_problem *problem, solve_job *job) {
    *job = (solve_job){.call = call, .problem = problem, .summary.size = sizeof job->summary};
    TRY(plan_edge_lists(call, problem, &job->edges));
    const double start = now();
    TRY(read_problem(call, problem));
    job->read_seconds = now() - start;
    if (!call->is_share) TRY(check_output_suits(call->flags[FLAG_OUTPUT], problem));
    TRY(prepare_covariance(call, problem, &job->covariance));
    TRY(measure_against_truth(call, problem, &job->truth));
    return begin_page(call, problem, &job->page);
}

hlm_status take_estimate(solve_job *job) {
    const char *output = job->call->flags[FLAG_OUTPUT];
    TRY(fill_edge_lists(&job->edges));
    TRY(measure_again(job->call, job->problem, &job->truth));
    if (!output) return HLM_OK;
    const double start = now();
    TRY(reported(job->problem, hlm_problem_write(job->problem, output, job->call->options)));
    job->write_seconds = now() - start;
    return HLM_OK;
}

void release_job(solve_job *job) {
    release_page(&job->page);
    release_truth(&job->truth);
    release_covariance(&job->covariance);
    free(job->edges.edges);
}
