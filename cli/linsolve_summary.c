/* What helmert linsolve prints. */
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "console.h"
#include "linsolve.h"
#include "matrices.h"

/* The library's -1 for what it does not know becomes null. */
static void json_count(json_writer *json, const char *key, int64_t count) {
    if (count < 0)
        json_text(json, key, NULL);
    else
        json_integer(json, key, count);
}

static void json_outcome(json_writer *json, const solved_system *system) {
    const hlm_linear_summary *summary = &system->summary;
    json_text(json, "termination", system->converged ? "converged" : "not-converged");
    json_real(json, "backward_error", summary->backward_error);
    json_real(json, "residual", summary->residual);
    json_count(json, "rank", summary->rank);
    json_count(json, "iterations", summary->iterations);
    json_count(json, "refinements", summary->refinements);
    json_integer(json, "pivotings", summary->pivotings);
}

static void json_systems(json_writer *json, const linear_job *job) {
    json_open_list(json, "systems");
    for (const solved_system *system = job->systems; system < job->systems + job->count; system++) {
        json_open(json, NULL);
        json_text(json, "file", system->file);
        json_text(json, "rhs", system->rhs);
        json_text(json, "solver", system->summary.solver);
        json_outcome(json, system);
        json_real(json, "seconds", system->seconds);
        json_close(json);
    }
    json_close_list(json);
}

static void print_json(const linear_job *job) {
    const invocation *call = job->call;
    const hlm_linear_summary *summary = &job->total.summary;
    json_writer json = {.stream = summary_stream(call)};
    json_open(&json, NULL);
    json_text(&json, "file", call->operand);
    json_text(&json, "rhs", job->systems[0].rhs);
    json_text(&json, "output", call->flags[FLAG_OUTPUT]);
    json_matrix(&json, &job->first.a);
    json_integer(&json, "right_hand_sides", job->x.count);
    json_outcome(&json, &job->total);
    json_text(&json, "device", summary->device);
    json_text(&json, "device_name", summary->device_name);
    json_integer(&json, "threads", summary->threads);
    json_text(&json, "solver", summary->solver);
    json_text(&json, "precision", summary->precision);
    json_boolean(&json, "promoted", summary->promoted);
    json_text(&json, "preconditioner", summary->preconditioner);
    json_text(&json, "ordering", summary->ordering);
    json_integer(&json, "blocks", summary->blocks);
    json_integer(&json, "factor_nonzeros", summary->factor_nonzeros);
    json_real(&json, "factor_flops", summary->factor_flops);
    json_integer(&json, "bytes", summary->bytes);

    json_open(&json, "seconds");
    json_real(&json, "read", job->read_seconds);
    json_real(&json, "solve", job->total.seconds);
    json_real(&json, "write", job->write_seconds);
    json_real(&json, "device_start", summary->device_start_seconds);
    json_close(&json);

    json_open(&json, "stages");
    json_real(&json, "analyse", summary->analyse_seconds);
    json_real(&json, "factor", summary->factor_seconds);
    json_real(&json, "solve", summary->solve_seconds);
    json_close(&json);
    if (call->flags[FLAG_SEQUENCE]) json_systems(&json, job);
    json_close(&json);
}

static void print_systems(FILE *stream, const linear_job *job) {
    for (const solved_system *system = job->systems; system < job->systems + job->count; system++) {
        (void)fprintf(stream, "system  %s", system->file);
        print_time(stream, ":", system->seconds);
        if (!isnan(system->summary.backward_error))
            (void)fprintf(stream, ", backward error %.2g", system->summary.backward_error);
        (void)fprintf(stream, "%s%s\n", system->summary.pivotings > 0 ? ", new pivots" : "",
                      system->converged ? "" : ", not converged");
    }
}

static void print_words(const linear_job *job) {
    const hlm_linear_summary *summary = &job->total.summary;
    const char *output = job->call->flags[FLAG_OUTPUT];
    FILE *stream = summary_stream(job->call);
    if (job->call->flags[FLAG_SEQUENCE]) print_systems(stream, job);
    (void)fprintf(stream, "result  %s for %d right-hand side%s",
                  job->total.converged ? "solved" : "not converged", job->x.count,
                  plural(job->x.count));
    if (summary->iterations > 0)
        (void)fprintf(stream, ", %" PRId64 " iteration%s", summary->iterations,
                      plural(summary->iterations));
    if (summary->refinements > 0)
        (void)fprintf(stream, ", %d refinement%s", summary->refinements,
                      plural(summary->refinements));
    if (summary->rank >= 0) (void)fprintf(stream, ", rank %" PRId64, summary->rank);
    if (isnan(summary->backward_error))
        (void)fputs("\nerror   not checked\n", stream);
    else
        (void)fprintf(stream, "\nerror   backward %.2g, residual %.10g\n", summary->backward_error,
                      summary->residual);
    print_matrix(stream, &job->first.a);
    (void)fprintf(stream, "device  %s (%s), %d thread%s\nsolver  ", summary->device,
                  summary->device_name, summary->threads, plural(summary->threads));
    print_solver(stream, summary->solver, summary->preconditioner, summary->precision,
                 summary->promoted);
    if (strcmp(summary->ordering, "none") != 0)
        (void)fprintf(stream, ", ordering %s", summary->ordering);
    print_time(stream, "\ntime    read", job->read_seconds);
    if (summary->device_start_seconds >= 1e-3)
        print_time(stream, ", device start", summary->device_start_seconds);
    print_time(stream, ", solve", job->total.seconds);
    if (output) print_time(stream, ", write", job->write_seconds);
    (void)fprintf(stream, "\noutput  %s\n",
                  output ? output : "none; pass -o X to keep the solution");
}

void print_linear_job(const linear_job *job) {
    if (job->call->flags[FLAG_JSON])
        print_json(job);
    else if (!job->call->flags[FLAG_QUIET])
        print_words(job);
}
