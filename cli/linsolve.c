/* helmert linsolve */
#include "linsolve.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "console.h"
#include "matrices.h"
#include "order.h"

static hlm_status copy_matrix(matrix_file *file) {
    hlm_matrix *a = &file->a;
    double *values = file->memory = malloc(
        (size_t)(a->entries * sizeof(double) + (a->rows + 1 + a->entries) * sizeof(int32_t)));
    if (!values) return fail_for_memory();
    int32_t *starts = (int32_t *)(values + a->entries), *columns = starts + a->rows + 1;
    for (int64_t row = 0; row <= a->rows; row++) starts[row] = a->starts[row] + 1;
    for (int64_t entry = 0; entry < a->entries; entry++) {
        columns[entry] = a->column_indices[entry] + 1;
        values[entry] = ((const double *)a->values)[entry];
    }
    a->base = 1, a->starts = starts, a->column_indices = columns, a->values = values;
    return HLM_OK;
}

/* Each file has an owner of its own, so that a long sequence does not pile up. */
static hlm_status read_matrix(const char *path, matrix_file *file) {
    free(file->memory);
    *file = (matrix_file){.path = path, .a.size = sizeof file->a};
    hlm_matrices *owner = NULL;
    if (hlm_matrices_create(&owner) != HLM_OK) return fail_for_memory();
    hlm_status status = matrices_reported(owner, hlm_matrices_read(owner, path, &file->a));
    if (status == HLM_OK) status = copy_matrix(file);
    hlm_matrices_destroy(owner);
    return status;
}

static bool has_sizes_of(const hlm_matrix *a, const hlm_matrix *other) {
    return a->rows == other->rows && a->columns == other->columns;
}

static hlm_status check_pattern(const matrix_file *file, const matrix_file *first) {
    const hlm_matrix *a = &file->a, *known = &first->a;
    if (a->part != known->part)
        return fail(
            HLM_BAD_INPUT,
            "%s: this and %s are not both stored as symmetric; store both whole, as general",
            file->path, first->path);
    if (a->entries == known->entries &&
        memcmp(a->starts, known->starts, (size_t)(a->rows + 1 + a->entries) * sizeof(int32_t)) == 0)
        return HLM_OK;
    return fail(
        HLM_BAD_INPUT,
        "%s: the pattern is not that of %s; store the same entries in both, as coordinates and "
        "zeros included, or solve it by itself",
        file->path, first->path);
}

static hlm_status make_room_for_b(linear_job *job, int64_t count) {
    hlm_vectors *b = &job->b;
    free(b->values);
    b->count = (int32_t)count, b->length = job->first.a.rows;
    b->values = calloc((size_t)(b->count * b->length + 1), sizeof(double));
    return b->values ? HLM_OK : fail_for_memory();
}

static hlm_status take_ones(linear_job *job) {
    TRY(make_room_for_b(job, 1));
    for (int64_t row = 0; row < job->b.length; row++) ((double *)job->b.values)[row] = 1;
    return HLM_OK;
}

static hlm_status take_right_sides(linear_job *job, const matrix_file *file) {
    const hlm_matrix *b = &file->a;
    const int64_t rows = job->first.a.rows;
    if (b->rows != rows || b->columns == 0)
        return fail(HLM_BAD_INPUT,
                    "%s: B is %" PRId64 " x %" PRId64 ", and A has %" PRId64
                    " row%s; give B as many, and a "
                    "column for each right-hand side",
                    file->path, b->rows, b->columns, rows, plural(rows));
    /* The system would grant more than it has, and then end the process for touching it. */
    const double bytes =
        (double)b->columns * (double)(rows + job->first.a.columns) * sizeof(double);
    if (bytes > (double)sysconf(_SC_PHYS_PAGES) * (double)sysconf(_SC_PAGESIZE))
        return fail(HLM_OUT_OF_MEMORY,
                    "%s: B and X would take %.0f GB; give B fewer columns, or use --sequence if it "
                    "is a second A",
                    file->path, bytes / 1e9);
    TRY(make_room_for_b(job, b->columns));
    double *dense = job->b.values;
    for (int64_t row = 0; row < rows; row++)
        for (int64_t e = b->starts[row] - 1; e < b->starts[row + 1] - 1; e++) {
            const int64_t column = b->column_indices[e] - 1;
            dense[column * rows + row] = ((const double *)b->values)[e];
            if (b->part != HLM_WHOLE) dense[row * rows + column] = dense[column * rows + row];
        }
    job->rhs = file->path;
    return HLM_OK;
}

static hlm_status set_order(linear_job *job, const char *path) {
    order_list order;
    TRY(read_order(path, INT32_MAX, &order));
    int32_t *columns = malloc((size_t)order.count * sizeof *columns);
    for (int64_t i = 0; columns && i < order.count; i++) columns[i] = (int32_t)order.numbers[i];
    free(order.numbers);
    if (!columns) return fail_for_memory();
    const hlm_status status = hlm_linear_set_order(job->linear, order.count, columns);
    free(columns);
    return status == HLM_OK ? HLM_OK
                            : fail(status, "%s: %s", path, hlm_linear_message(job->linear));
}

static double larger(double a, double b) {
    return isnan(b) || b > a ? b : a;
}

/* What is not added up is the last system's. */
static void add_to_total(solved_system *total, solved_system *system) {
    const hlm_linear_summary before = total->summary;
    hlm_linear_summary *sum = &total->summary;
    *sum = system->summary;
    system->summary.pivotings -= before.pivotings;
    sum->refinements += before.refinements;
    sum->iterations += before.iterations;
    sum->factor_seconds += before.factor_seconds;
    sum->solve_seconds += before.solve_seconds;
    sum->residual = larger(before.residual, sum->residual);
    sum->backward_error = larger(before.backward_error, sum->backward_error);
    system->seconds -= sum->device_start_seconds - before.device_start_seconds;
    total->seconds += system->seconds;
    total->converged &= system->converged;
}

/* Appends room for the next system's solutions to X. */
static hlm_status extend_x(linear_job *job, hlm_vectors *part) {
    hlm_vectors *x = &job->x;
    x->length = job->first.a.columns;
    const int64_t count = (int64_t)x->count + job->b.count;
    double *values = count <= INT32_MAX
                         ? realloc(x->values, (size_t)(count * x->length + 1) * sizeof *values)
                         : NULL;
    if (!values) return fail_for_memory();
    *part = (hlm_vectors){sizeof *part, .count = job->b.count, .length = x->length,
                          .values = values + x->count * x->length};
    x->values = values, x->count = (int32_t)count;
    return HLM_OK;
}

static hlm_status solve(linear_job *job, const matrix_file *file) {
    const hlm_matrix *a = &file->a;
    hlm_vectors x;
    TRY(extend_x(job, &x));
    const double start = now();
    hlm_status status =
        job->count > 0 ? HLM_OK : hlm_linear_analyse(job->linear, a, job->call->options);
    if (status == HLM_OK) status = hlm_linear_factor_and_solve(job->linear, a, &job->b, &x);
    solved_system *system = &job->systems[job->count++];
    *system = (solved_system){
        file->path, job->rhs, {.size = sizeof system->summary}, status == HLM_OK, now() - start};
    if (status != HLM_OK) fail(status, "%s: %s", file->path, hlm_linear_message(job->linear));
    if (status > HLM_NOT_CONVERGED) return status;
    status = hlm_linear_get_summary(job->linear, &system->summary);
    if (status != HLM_OK) return fail(status, "%s", hlm_linear_message(job->linear));
    if (system->summary.rank >= 0 && system->summary.rank < a->columns)
        (void)fprintf(stderr,
                      "helmert: warning: %s: the rank is %" PRId64 ", with %" PRId64 " columns, so "
                      "X is one solution of many; it is zero where a column depends on others\n",
                      file->path, system->summary.rank, a->columns);
    add_to_total(&job->total, system);
    return HLM_OK;
}

/* Reads up to the next matrix, which it leaves in `next`, and takes any B on the way. */
static hlm_status read_ahead(linear_job *job, char ***paths, bool *has_next) {
    const bool is_sequence = job->call->flags[FLAG_SEQUENCE];
    for (int32_t sides = 0; **paths; sides++) {
        TRY(read_matrix(*(*paths)++, &job->next));
        *has_next = is_sequence && has_sizes_of(&job->next.a, &job->first.a);
        if (*has_next) return check_pattern(&job->next, &job->first);
        if (is_sequence && (sides > 0 || job->next.a.rows != job->first.a.rows))
            return fail(HLM_BAD_INPUT,
                        "%s: this is %" PRId64 " x %" PRId64 ", and %s is %" PRId64 " x %" PRId64
                        "; give matrices of one size, each with at most one B",
                        job->next.path, job->next.a.rows, job->next.a.columns, job->first.path,
                        job->first.a.rows, job->first.a.columns);
        TRY(take_right_sides(job, &job->next));
    }
    *has_next = false;
    return HLM_OK;
}

static hlm_status solve_all(linear_job *job) {
    const invocation *call = job->call;
    char **paths = call->more_operands;
    double start = now();
    TRY(read_matrix(call->operand, &job->first));
    TRY(take_ones(job));
    if (call->flags[FLAG_ORDER]) TRY(set_order(job, call->flags[FLAG_ORDER]));
    for (bool has_next = true; has_next;) {
        TRY(read_ahead(job, &paths, &has_next));
        job->read_seconds += now() - start;
        TRY(solve(job, job->count == 0 ? &job->first : &job->later));
        const matrix_file done = job->later;
        job->later = job->next, job->next = done;
        start = now();
    }
    return HLM_OK;
}

static hlm_status write_solutions(linear_job *job, const char *path) {
    const double start = now();
    hlm_matrices *owner = NULL;
    if (hlm_matrices_create(&owner) != HLM_OK) return fail_for_memory();
    const hlm_status status =
        matrices_reported(owner, hlm_matrices_write_vectors(owner, path, &job->x));
    hlm_matrices_destroy(owner);
    job->write_seconds = now() - start;
    return status;
}

static hlm_status run_job(linear_job *job) {
    const char *output = job->call->flags[FLAG_OUTPUT];
    TRY(solve_all(job));
    if (output) TRY(write_solutions(job, output));
    print_linear_job(job);
    return job->total.converged ? HLM_OK : HLM_NOT_CONVERGED;
}

hlm_status run_linsolve(const invocation *call, hlm_problem *problem) {
    size_t files = 1;
    while (call->more_operands[files - 1]) files++;
    if (files > 2 && !call->flags[FLAG_SEQUENCE])
        return fail(HLM_BAD_INPUT,
                    "\"%s\" is one argument too many; use helmert linsolve A [B] [-o X], or "
                    "--sequence for several matrices",
                    call->more_operands[1]);
    TRY(check_output(call->flags[FLAG_OUTPUT]));
    TRY(check_output_suits(call->flags[FLAG_OUTPUT], problem));
    linear_job job = {.call = call,
                      .b.size = sizeof job.b,
                      .x.size = sizeof job.x,
                      .systems = calloc(files, sizeof *job.systems),
                      .total.converged = true};
    const bool created = job.systems && hlm_linear_create(&job.linear) == HLM_OK;
    const hlm_status status = created ? run_job(&job) : fail_for_memory();
    hlm_linear_destroy(job.linear);
    void *const arrays[] = {job.first.memory, job.later.memory, job.next.memory,
                            job.b.values,     job.x.values,     job.systems};
    for (size_t i = 0; i < sizeof arrays / sizeof *arrays; i++) free(arrays[i]);
    return status;
}
