/* Times one factorization and solve of a problem's normal equations at its start.
 *
 * Usage: factor_time FILE DEVICE [OUT]. Given OUT, it also writes the system as OUT.mtx and
 * OUT_b.mtx, for the peers. On a GPU the time is the device's, without copies to and from it. */
#include <helmert/linear.h>
#include <stdio.h>
#include <stdlib.h>

#include "api/solver.h"

enum { REPEATS = 21 };

/* Calls `visit` on each entry of the lower triangle. */
typedef void (*entry_visitor)(void *context, int32_t row, int32_t column, double value);

static void visit_entries(const hlm_pattern *pattern, const double *matrix, entry_visitor visit,
                          void *context) {
    for (int32_t j = 0; j < pattern->columns; j++)
        for (int32_t b = pattern->start[j]; b < pattern->start[j + 1]; b++) {
            const double *value = matrix + pattern->value[b];
            const int32_t i = pattern->row[b];
            for (int32_t column = pattern->offset[j]; column < pattern->offset[j + 1]; column++)
                for (int32_t row = pattern->offset[i]; row < pattern->offset[i + 1]; row++, value++)
                    if (row >= column) visit(context, row, column, *value);
        }
}

typedef struct {
    int64_t count;
    int32_t *rows, *columns;
    double *values;
} entry_list;

static void list_entry(void *context, int32_t row, int32_t column, double value) {
    entry_list *list = context;
    list->rows[list->count] = row, list->columns[list->count] = column;
    list->values[list->count++] = value;
}

/* Turns the right-hand side into the residual. */
static void subtract_product(void *context, int32_t row, int32_t column, double value) {
    const hlm_normal_system *system = context;
    system->rhs[row] -= value * system->newton[column];
    if (row != column) system->rhs[column] -= value * system->newton[row];
}

static bool write_system(const char *stem, const hlm_pattern *pattern, hlm_normal_system system,
                         hlm_arena *arena) {
    const int32_t order = hlm_pattern_order(pattern);
    const int64_t room = hlm_pattern_values(pattern);
    entry_list list = {0, HLM_NEW(arena, int32_t, room), HLM_NEW(arena, int32_t, room),
                       HLM_NEW(arena, double, room)};
    if (arena->failed) return false;
    visit_entries(pattern, system.matrix, list_entry, &list);
    const hlm_matrix a = {sizeof a,
                          HLM_COO,
                          HLM_LOWER,
                          .rows = order,
                          .columns = order,
                          .entries = list.count,
                          .row_indices = list.rows,
                          .column_indices = list.columns,
                          .values = list.values};
    const hlm_vectors b = {sizeof b, .count = 1, .length = order, .values = system.rhs};
    char a_path[4096], b_path[4096];
    (void)snprintf(a_path, sizeof a_path, "%s.mtx", stem);
    (void)snprintf(b_path, sizeof b_path, "%s_b.mtx", stem);
    hlm_matrices *owner = NULL;
    const bool is_written = hlm_matrices_create(&owner) == HLM_OK &&
                            hlm_matrices_write(owner, a_path, &a) == HLM_OK &&
                            hlm_matrices_write_vectors(owner, b_path, &b) == HLM_OK;
    hlm_matrices_destroy(owner);
    return is_written;
}

static double norm(const double *x, int32_t count) {
    double sum = 0;
    for (int32_t i = 0; i < count; i++) sum += x[i] * x[i];
    return sqrt(sum);
}

static int ascending(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static double median(double *times) {
    qsort(times, REPEATS, sizeof *times, ascending);
    return times[REPEATS / 2];
}

/* Returns what went wrong, or NULL. */
static const char *measure(hlm_solver *solver, const char *stem) {
    hlm_engine *engine = &solver->engine;
    const hlm_pattern *pattern = &engine->layout.pattern;
    const int32_t order = hlm_pattern_order(pattern);
    hlm_arena *arena = &engine->arena;
    hlm_normal_system system = {.matrix = HLM_NEW(arena, double, hlm_pattern_values(pattern)),
                                .rhs = HLM_NEW(arena, double, order),
                                .scale = HLM_NEW(arena, double, order),
                                .newton = HLM_NEW(arena, double, order)};
    if (arena->failed) return "out of memory";
    if (engine->backend->fetch_system(engine->work, system) != HLM_OK)
        return hlm_solver_message(solver);
    if (stem && !write_system(stem, pattern, system, arena)) return "cannot write the system";

    double *stages = engine->context.stage_seconds, both[REPEATS], substitution[REPEATS];
    for (int32_t i = 0; i < REPEATS; i++) {
        int32_t failed_row = HLM_NONE;
        stages[HLM_STAGE_FACTOR] = stages[HLM_STAGE_SUBSTITUTE] = 0;
        if (engine->backend->solve_system(engine->work, system, 0, &failed_row) != HLM_OK)
            return hlm_solver_message(solver);
        if (failed_row != HLM_NONE) return "the normal matrix is not positive definite";
        substitution[i] = stages[HLM_STAGE_SUBSTITUTE];
        both[i] = stages[HLM_STAGE_FACTOR] + substitution[i];
    }
    const double rhs_norm = norm(system.rhs, order);
    visit_entries(pattern, system.matrix, subtract_product, &system);
    (void)printf("{\"unknowns\": %d, \"seconds\": %.4g, \"substitution_seconds\": %.4g, "
                 "\"residual\": %.2g}\n",
                 order, median(both), median(substitution), norm(system.rhs, order) / rhs_norm);
    return NULL;
}

/* A solve of no iterations leaves the solver planned and linearized. */
static const char *prepare(hlm_problem *problem, hlm_solver *solver, hlm_options *options,
                           const char *path, const char *device) {
    if (hlm_options_set(options, "device", device) || hlm_options_set(options, "init", "file") ||
        hlm_options_set(options, "max-iterations", "0"))
        return hlm_options_message(options);
    if (hlm_problem_read(problem, path, options)) return hlm_problem_message(problem);
    return hlm_solver_solve(solver, options) == HLM_NOT_CONVERGED ? NULL
                                                                  : hlm_solver_message(solver);
}

int main(int argc, char **argv) {
    hlm_problem *problem = NULL;
    hlm_solver *solver = NULL;
    hlm_options *options = NULL;
    const char *fault = argc == 3 || argc == 4 ? NULL : "usage: factor_time FILE DEVICE [OUT]";
    if (hlm_problem_create(&problem) || hlm_solver_create(problem, &solver) || !solver ||
        hlm_options_create(&options))
        fault = "out of memory";
    if (!fault) fault = prepare(problem, solver, options, argv[1], argv[2]);
    if (!fault) fault = measure(solver, argv[3]);
    if (fault) (void)fprintf(stderr, "factor_time: %s\n", fault);
    hlm_options_destroy(options);
    hlm_solver_destroy(solver);
    hlm_problem_destroy(problem);
    return fault ? 1 : 0;
}
