/* helmert linsolve */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "console.h"
#include "matrices.h"
#include "order.h"

typedef struct {
    const invocation *call;
    hlm_matrices *owner;
    hlm_linear *linear;
    hlm_matrix a;
    hlm_vectors b, x;
    int32_t *indices; /* of `a`. These and the values of x are from malloc. */
    double *ones;
    hlm_linear_summary summary;
    bool converged;
    double read_seconds, solve_seconds, write_seconds;
} linear_job;

/* Counts from 1, so that the library's messages name rows as the file does. */
static hlm_status read_matrix(linear_job *job, const char *path) {
    hlm_matrix *a = &job->a;
    TRY(matrices_reported(job->owner, hlm_matrices_read(job->owner, path, a)));
    int32_t *starts = job->indices = malloc((size_t)(a->rows + 1 + a->entries) * sizeof *starts);
    if (!starts) return fail_for_memory();
    int32_t *columns = starts + a->rows + 1;
    for (int64_t row = 0; row <= a->rows; row++) starts[row] = a->starts[row] + 1;
    for (int64_t entry = 0; entry < a->entries; entry++)
        columns[entry] = a->column_indices[entry] + 1;
    a->base = 1, a->starts = starts, a->column_indices = columns;
    return HLM_OK;
}

static hlm_status read_right_sides(linear_job *job, const char *path) {
    hlm_vectors *b = &job->b;
    if (!path) {
        job->ones = malloc((size_t)(job->a.rows + 1) * sizeof(double));
        if (!job->ones) return fail_for_memory();
        for (int64_t row = 0; row < job->a.rows; row++) job->ones[row] = 1;
        b->count = 1, b->length = job->a.rows, b->values = job->ones;
        return HLM_OK;
    }
    TRY(matrices_reported(job->owner, hlm_matrices_read_vectors(job->owner, path, b)));
    if (b->length == job->a.rows && b->count > 0) return HLM_OK;
    return fail(HLM_BAD_INPUT,
                "%s: B is %" PRId64 " x %d, and A has %" PRId64 " row%s; give B as many, and a "
                "column for each right-hand side",
                path, b->length, b->count, job->a.rows, plural(job->a.rows));
}

static hlm_status set_order(linear_job *job, const char *path) {
    order_list order;
    TRY(read_order(path, INT32_MAX, &order));
    int32_t *columns = malloc((size_t)order.count * sizeof *columns);
    for (int64_t i = 0; columns && i < order.count; i++) columns[i] = (int32_t)order.numbers[i];
    free(order.numbers);
    if (!columns) return fail_for_memory();
    const hlm_status status = hlm_linear_set_ordering(job->linear, order.count, columns);
    free(columns);
    return status == HLM_OK ? HLM_OK
                            : fail(status, "%s: %s", path, hlm_linear_message(job->linear));
}

static hlm_status solve(linear_job *job) {
    hlm_vectors *x = &job->x;
    x->count = job->b.count, x->length = job->a.columns;
    x->values = calloc((size_t)(x->count * x->length + 1), sizeof(double));
    if (!x->values) return fail_for_memory();
    const double start = now();
    hlm_status status = hlm_linear_analyse(job->linear, &job->a, job->call->options);
    if (status == HLM_OK) status = hlm_linear_factor_and_solve(job->linear, &job->a, &job->b, x);
    const double seconds = now() - start;
    if (status != HLM_OK)
        fail(status, "%s: %s", job->call->operand, hlm_linear_message(job->linear));
    if (status > HLM_NOT_CONVERGED) return status;
    job->converged = status == HLM_OK;
    status = hlm_linear_summarise(job->linear, &job->summary);
    if (status != HLM_OK) return fail(status, "%s", hlm_linear_message(job->linear));
    job->solve_seconds = seconds - job->summary.device_start_seconds;
    if (job->summary.rank >= 0 && job->summary.rank < job->a.columns)
        (void)fprintf(stderr,
                      "helmert: warning: %s: the rank is %" PRId64 ", with %" PRId64 " columns, so "
                      "X is one solution of many; it is zero where a column depends on others\n",
                      job->call->operand, job->summary.rank, job->a.columns);
    return HLM_OK;
}

/* The library's -1 for what it does not know becomes null. */
static void json_count(json_writer *json, const char *key, int64_t count) {
    if (count < 0)
        json_text(json, key, NULL);
    else
        json_integer(json, key, count);
}

static void print_json(const linear_job *job) {
    const invocation *call = job->call;
    const hlm_linear_summary *summary = &job->summary;
    json_writer json = {.stream = summary_stream(call)};
    json_open(&json, NULL);
    json_text(&json, "file", call->operand);
    json_text(&json, "rhs", call->second_operand);
    json_text(&json, "output", call->flags[FLAG_OUTPUT]);
    json_matrix(&json, &job->a);
    json_integer(&json, "right_hand_sides", job->b.count);
    json_text(&json, "termination", job->converged ? "converged" : "not-converged");
    json_real(&json, "backward_error", summary->backward_error);
    json_real(&json, "residual", summary->residual);
    json_count(&json, "rank", summary->rank);
    json_count(&json, "iterations", summary->iterations);
    json_count(&json, "refinements", summary->refinements);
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
    json_real(&json, "solve", job->solve_seconds);
    json_real(&json, "write", job->write_seconds);
    json_real(&json, "device_start", summary->device_start_seconds);
    json_close(&json);

    json_open(&json, "stages");
    json_real(&json, "analyse", summary->analyse_seconds);
    json_real(&json, "factor", summary->factor_seconds);
    json_real(&json, "solve", summary->solve_seconds);
    json_close(&json);
    json_close(&json);
}

static void print_words(const linear_job *job) {
    const hlm_linear_summary *summary = &job->summary;
    const char *output = job->call->flags[FLAG_OUTPUT];
    FILE *stream = summary_stream(job->call);
    (void)fprintf(stream, "result  %s for %d right-hand side%s",
                  job->converged ? "solved" : "not converged", job->b.count, plural(job->b.count));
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
    print_matrix(stream, &job->a);
    (void)fprintf(stream, "device  %s (%s), %d thread%s\nsolver  ", summary->device,
                  summary->device_name, summary->threads, plural(summary->threads));
    print_solver(stream, summary->solver, summary->preconditioner, summary->precision,
                 summary->promoted);
    if (strcmp(summary->ordering, "none") != 0)
        (void)fprintf(stream, ", ordering %s", summary->ordering);
    print_time(stream, "\ntime    read", job->read_seconds);
    if (summary->device_start_seconds >= 1e-3)
        print_time(stream, ", device start", summary->device_start_seconds);
    print_time(stream, ", solve", job->solve_seconds);
    if (output) print_time(stream, ", write", job->write_seconds);
    (void)fprintf(stream, "\noutput  %s\n",
                  output ? output : "none; pass -o X to keep the solution");
}

static hlm_status run_job(linear_job *job) {
    const invocation *call = job->call;
    const char *output = call->flags[FLAG_OUTPUT];
    double start = now();
    TRY(read_matrix(job, call->operand));
    TRY(read_right_sides(job, call->second_operand));
    if (call->flags[FLAG_ORDER]) TRY(set_order(job, call->flags[FLAG_ORDER]));
    job->read_seconds = now() - start;
    TRY(solve(job));
    if (output) {
        start = now();
        TRY(matrices_reported(job->owner, hlm_matrices_write_vectors(job->owner, output, &job->x)));
        job->write_seconds = now() - start;
    }
    if (call->flags[FLAG_JSON])
        print_json(job);
    else if (!call->flags[FLAG_QUIET])
        print_words(job);
    return job->converged ? HLM_OK : HLM_NOT_CONVERGED;
}

hlm_status run_linsolve(const invocation *call, hlm_problem *problem) {
    TRY(check_output(call->flags[FLAG_OUTPUT]));
    TRY(check_output_suits(call->flags[FLAG_OUTPUT], problem));
    linear_job job = {.call = call,
                      .a.size = sizeof job.a,
                      .b.size = sizeof job.b,
                      .x.size = sizeof job.x,
                      .summary.size = sizeof job.summary};
    const bool created =
        hlm_matrices_create(&job.owner) == HLM_OK && hlm_linear_create(NULL, &job.linear) == HLM_OK;
    const hlm_status status = created ? run_job(&job) : fail_for_memory();
    hlm_linear_destroy(job.linear);
    hlm_matrices_destroy(job.owner);
    free(job.indices);
    free(job.ones);
    free(job.x.values);
    return status;
}
