/* A problem's Jacobian or normal matrix, for the caller. */
#include <helmert/linear.h>

#include "api/solver.h"
#include "cpu/backend.h"
#include "io/matrices.h"
#include "linear/csr.h"
#include "minimize/jacobian.h"
#include "problem/closures.h"
#include "problem/share.h"

typedef struct {
    hlm_csr matrix;
    const int32_t *source; /* of each entry among the values, or NULL */
    double *rhs;
} linearization;

static hlm_status form_jacobian(hlm_solver *solver, linearization *result) {
    hlm_engine *engine = &solver->engine;
    hlm_jacobian jacobian;
    HLM_TRY(hlm_jacobian_create(solver->problem, &engine->layout, false, &engine->arena, &jacobian,
                                &solver->error));
    *result = (linearization){jacobian.matrix, NULL, jacobian.rhs};
    return hlm_jacobian_evaluate(&jacobian, solver->state, NULL, &solver->error);
}

static hlm_status form_normal_matrix(hlm_solver *solver, linearization *result) {
    hlm_engine *engine = &solver->engine;
    const hlm_layout *layout = &engine->layout;
    int32_t *source = NULL;
    HLM_TRY(
        hlm_csr_expand(&layout->pattern, &engine->arena, &result->matrix, &source, &solver->error));
    const hlm_normal_system system = {
        .matrix = HLM_NEW(&engine->arena, double, hlm_pattern_values(&layout->pattern)),
        .rhs = HLM_NEW(&engine->arena, double, layout->rows),
        .scale = HLM_NEW(&engine->arena, double, layout->rows)};
    if (engine->arena.failed) return HLM_FAIL_MEMORY(&solver->error);
    result->matrix.values = system.matrix, result->source = source, result->rhs = system.rhs;
    engine->backend = &hlm_cpu_backend;
    engine->context.problem = solver->problem;
    engine->context.layout = layout;
    engine->context.threads = 1;
    hlm_score score;
    HLM_TRY(engine->backend->create(&engine->context, &engine->work));
    HLM_TRY(hlm_engine_begin(engine, solver->state, &score));
    return engine->backend->fetch_system(engine->work, system);
}

/* Copies what is not held, and of a normal matrix only the lower triangle. */
static bool export_free_part(const linearization *from, bool is_normal, hlm_engine *engine,
                             hlm_arena *arena, hlm_matrix *a, hlm_vectors *b) {
    const hlm_csr *m = &from->matrix;
    const double *is_free = hlm_free_directions(&engine->layout, &engine->arena);
    int32_t *renumbered = HLM_NEW(&engine->arena, int32_t, m->columns);
    int32_t *starts = HLM_NEW_ZEROED(arena, int32_t, m->rows + 1LL);
    int32_t *columns = HLM_NEW(arena, int32_t, m->entries);
    double *values = HLM_NEW(arena, double, m->entries), *rhs = HLM_NEW(arena, double, m->rows);
    if (engine->arena.failed || arena->failed) return false;
    *a = (hlm_matrix){.part = is_normal ? HLM_LOWER : HLM_WHOLE,
                      .starts = starts,
                      .column_indices = columns,
                      .values = values};
    for (int32_t c = 0; c < m->columns; c++)
        renumbered[c] = is_free[c] != 0 ? (int32_t)a->columns++ : HLM_NONE;
    for (int32_t row = 0; row < m->rows; row++) {
        if (is_normal && renumbered[row] == HLM_NONE) continue;
        for (int32_t e = m->start[row]; e < m->start[row + 1]; e++) {
            if (renumbered[m->column[e]] == HLM_NONE || (is_normal && m->column[e] > row)) continue;
            columns[a->entries] = renumbered[m->column[e]];
            values[a->entries++] = m->values[from->source ? from->source[e] : e];
        }
        rhs[a->rows++] = from->rhs[row];
        starts[a->rows] = (int32_t)a->entries;
    }
    *b = (hlm_vectors){.count = 1, .length = a->rows, .values = rhs};
    return true;
}

static hlm_status linearize(hlm_solver *solver, bool is_normal, const hlm_options *options,
                            hlm_arena *arena, hlm_matrix *a, hlm_vectors *b) {
    hlm_engine *engine = &solver->engine;
    linearization formed = {0};
    HLM_TRY(hlm_solver_find_start(solver, options));
    HLM_TRY(hlm_layout_build(solver->problem, solver->holds, NULL, &engine->arena, &engine->layout,
                             &solver->error));
    HLM_TRY((is_normal ? form_normal_matrix : form_jacobian)(solver, &formed));
    return export_free_part(&formed, is_normal, engine, arena, a, b)
               ? HLM_OK
               : HLM_FAIL_MEMORY(&solver->error);
}

hlm_status hlm_matrices_linearize(hlm_matrices *owner, hlm_problem *problem, int32_t which,
                                  const hlm_options *options, hlm_matrix *a, hlm_vectors *b) {
    if (!owner) return HLM_BAD_INPUT;
    if (!problem || problem->solving || (which != HLM_JACOBIAN && which != HLM_NORMAL_MATRIX))
        return HLM_FAIL(&owner->error, HLM_BAD_INPUT,
                        "give a problem that is not being solved, and HLM_JACOBIAN or "
                        "HLM_NORMAL_MATRIX");
    if (!a || a->size < sizeof *a || (b && b->size < sizeof *b))
        return HLM_FAIL(&owner->error, HLM_BAD_INPUT,
                        "the matrix or the vectors have no size; set each to its struct's");
    HLM_TRY(hlm_check_whole(problem, &owner->error));
    hlm_arena_forget_failure(&owner->arena);
    hlm_solver *solver = NULL;
    if (hlm_solver_create(problem, &solver) != HLM_OK) return HLM_FAIL_MEMORY(&owner->error);
    hlm_matrix matrix;
    hlm_vectors rhs;
    const hlm_options last_loss = hlm_last_loss_option(problem);
    problem->solving = true;
    const hlm_status status =
        linearize(solver, which == HLM_NORMAL_MATRIX, options, &owner->arena, &matrix, &rhs);
    problem->solving = false;
    owner->error = solver->error;
    hlm_solver_destroy(solver);
    HLM_TRY(hlm_apply_loss_option(problem, &last_loss, &owner->error));
    HLM_TRY(status);
    if (b) HLM_TRY(hlm_export_struct(b, &rhs, sizeof rhs));
    return hlm_export_struct(a, &matrix, sizeof matrix);
}
