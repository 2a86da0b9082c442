#include "summary.h"

#include <inttypes.h>
#include <string.h>

#include "console.h"

static void json_solver(json_writer *json, const invocation *call, const hlm_summary *summary) {
    json_text(json, "file", call->operand);
    json_text(json, "output", call->flags[FLAG_OUTPUT]);
    json_text(json, "termination", summary->termination);
    json_integer(json, "iterations", summary->iterations);
    json_real(json, "initial_chi2", summary->initial_chi2);
    json_real(json, "final_chi2", summary->final_chi2);
    json_real(json, "final_cost", summary->final_cost);
    json_integer(json, "observations_behind", summary->observations_behind);
    json_text(json, "device", summary->device);
    json_text(json, "device_name", summary->device_name);
    json_integer(json, "threads", summary->threads);
    if (call->is_share) {
        json_integer(json, "ranks", summary->ranks);
        json_text(json, "reductions", summary->reductions);
    }
    json_text(json, "method", summary->method);
    json_text(json, "solver", summary->solver);
    json_text(json, "precision", summary->precision);
    json_boolean(json, "promoted", summary->promoted);
    json_text(json, "preconditioner", summary->preconditioner);
    json_text(json, "init", summary->init);
    json_text(json, "ordering", summary->ordering);
    json_text(json, "gauge", summary->gauge);
    json_boolean(json, "plan_reused", summary->plan_reused);
    json_integer(json, "unknowns", summary->unknowns);
    json_integer(json, "factorizations", summary->factorizations);
    json_integer(json, "linear_iterations", summary->linear_iterations);
    json_integer(json, "factor_nonzeros", summary->factor_nonzeros);
    json_real(json, "factor_flops", summary->factor_flops);
    json_integer(json, "device_bytes", summary->device_bytes);
}

void json_summary(json_writer *json, const solve_job *job) {
    json_solver(json, job->call, &job->summary);
    json_edge_lists(json, &job->edges);
    json_truth(json, &job->truth);
    json_covariance(job->call, &job->covariance, json);

    json_open(json, "seconds");
    json_real(json, "read", job->read_seconds);
    json_real(json, "solve", job->summary.seconds);
    json_real(json, "write", job->write_seconds);
    json_real(json, "device_start", job->summary.device_start_seconds);
    json_real(json, "compile", job->summary.compile_seconds);
    json_close(json);
}

void print_fit_and_device(FILE *stream, const solve_job *job) {
    const hlm_summary *summary = &job->summary;
    if (summary->final_cost != summary->final_chi2)
        (void)fprintf(stream, "cost    %.10g, with the robust loss\n", summary->final_cost);
    if (summary->observations_behind > 0)
        (void)fprintf(stream, "behind  %" PRId64 " observation%s of points behind the camera\n",
                      summary->observations_behind, plural(summary->observations_behind));
    print_edge_lists(stream, &job->edges);
    (void)fprintf(stream, "device  %s (%s), %d thread%s\n", summary->device, summary->device_name,
                  summary->threads, plural(summary->threads));
    if (job->call->is_share)
        (void)fprintf(stream, "ranks   %d, with reductions by %s\n", summary->ranks,
                      strcmp(summary->reductions, "nccl") == 0 ? "NCCL" : "MPI");
}

void print_gauge_and_errors(FILE *stream, const solve_job *job) {
    const int indent = (int)strlen("gauge   ");
    (void)fprintf(stream, "gauge   %s\n", job->summary.gauge);
    print_truth(stream, indent, &job->truth);
    print_covariance(job->call, &job->covariance, stream, indent);
}

void print_times_and_output(FILE *stream, const solve_job *job) {
    const char *output = job->call->flags[FLAG_OUTPUT];
    print_time(stream, "time    read", job->read_seconds);
    if (job->summary.device_start_seconds >= 1e-3)
        print_time(stream, ", device start", job->summary.device_start_seconds);
    print_time(stream, ", solve", job->summary.seconds);
    if (output) print_time(stream, ", write", job->write_seconds);
    (void)fprintf(stream, "\noutput  %s\n",
                  output ? output : "none; pass -o OUT to keep the estimate");
}
