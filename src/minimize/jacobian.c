#include "minimize/jacobian.h"

#include "math/batch.h"
#include "math/step.h"
#include "problem/information.h"

double *hlm_free_directions(const hlm_layout *layout, hlm_arena *arena) {
    double *is_free = HLM_NEW_ZEROED(arena, double, layout->rows);
    for (const hlm_unknown *u = layout->unknowns;
         is_free && u < layout->unknowns + layout->unknown_count; u++)
        for (int32_t i = 0; i < u->size; i++)
            is_free[u->row + i] = !hlm_is_held(layout->held, *u, i);
    return is_free;
}

/* How many entries of a factor's row lie left of this column. */
static int32_t entries_before(const hlm_jacobian *j, const hlm_batch *batch, int64_t factor,
                              int32_t column) {
    int32_t count = 0;
    for (int32_t a = 0; a < batch->arity; a++) {
        const hlm_unknown *unknown = j->unknown_of[batch->variables[factor * batch->arity + a]];
        if (unknown && unknown->row < column) count += unknown->size;
    }
    return count;
}

static void list_columns(const hlm_jacobian *j, int32_t *start, int32_t *column) {
    int32_t row = start[0] = 0;
    for (int32_t b = 0; b < j->problem->batch_count; b++) {
        const hlm_batch *batch = &j->problem->batches[b];
        j->first_row[b] = row;
        for (int64_t f = 0; f < batch->count; f++) {
            const int32_t length = entries_before(j, batch, f, INT32_MAX), first = start[row];
            for (int32_t r = 0; r < batch->residual_size; r++, row++)
                start[row + 1] = start[row] + length;
            for (int32_t a = 0; a < batch->arity; a++) {
                const hlm_unknown *unknown = j->unknown_of[batch->variables[f * batch->arity + a]];
                if (!unknown) continue;
                for (int32_t at = first + entries_before(j, batch, f, unknown->row);
                     at < start[row]; at += length)
                    for (int32_t i = 0; i < unknown->size; i++) column[at + i] = unknown->row + i;
            }
        }
    }
    for (; row < j->matrix.rows; row++) {
        column[start[row]] = row - j->factor_rows;
        start[row + 1] = start[row] + 1;
    }
}

/* Unknowns know their variable only by its place in the state. */
static bool find_unknowns(hlm_jacobian *j, const hlm_layout *layout, hlm_arena *arena) {
    const hlm_problem *problem = j->problem;
    j->unknown_of = HLM_NEW(arena, const hlm_unknown *, problem->variable_count);
    j->value_of = HLM_NEW(arena, int32_t, problem->variable_count);
    int32_t *at_value = HLM_NEW_UNSET(arena, problem->value_count);
    if (arena->failed) return false;
    for (int32_t u = 0; u < layout->unknown_count; u++) at_value[layout->unknowns[u].value] = u;
    for (int32_t v = 0; v < problem->variable_count; v++) {
        const int32_t u = at_value[j->value_of[v] = problem->variables[v].offset];
        j->unknown_of[v] = u == HLM_NONE ? NULL : &layout->unknowns[u];
    }
    return true;
}

hlm_status hlm_jacobian_create(const hlm_problem *problem, const hlm_layout *layout,
                               bool with_diagonal, hlm_arena *arena, hlm_jacobian *j,
                               hlm_error *error) {
    *j = (hlm_jacobian){.problem = problem, .held = layout->held};
    if (!find_unknowns(j, layout, arena)) return HLM_FAIL_MEMORY(error);
    const int64_t extra = with_diagonal ? layout->rows : 0;
    int64_t rows = extra, entries = extra, largest = 0;
    for (const hlm_batch *b = problem->batches; b < problem->batches + problem->batch_count; b++) {
        rows += (int64_t)b->count * b->residual_size;
        largest = HLM_MAX(largest, b->residual_size);
        for (int64_t f = 0; f < b->count; f++)
            entries += (int64_t)b->residual_size * entries_before(j, b, f, INT32_MAX);
    }
    if (HLM_MAX(rows, entries) > INT32_MAX - 2) return HLM_FAIL_TOO_LARGE(error, "the Jacobian");
    int32_t *start = HLM_NEW(arena, int32_t, rows + 1), *column = HLM_NEW(arena, int32_t, entries);
    j->matrix = (hlm_csr){(int32_t)rows, layout->rows, (int32_t)entries,
                          start,         column,       HLM_NEW_ZEROED(arena, double, entries)};
    j->rhs = HLM_NEW_ZEROED(arena, double, rows);
    j->factor_rows = (int32_t)(rows - extra);
    j->first_row = HLM_NEW(arena, int32_t, problem->batch_count);
    j->root = HLM_NEW(arena, double, HLM_TRIANGLE(largest));
    if (!hlm_callbacks_create(problem, 0, arena, &j->callbacks)) return HLM_FAIL_MEMORY(error);
    list_columns(j, start, column);
    return HLM_OK;
}

/* Turns e and the factor's Jacobian into U e and U J where they are, and returns chi2. */
static double whiten(int32_t n, int32_t steps, const double *u, double *e, double *jacobian) {
    double chi2 = 0;
    for (int32_t r = 0; r < n; u += n - r, r++) {
        double *row = jacobian + (int64_t)r * steps;
        e[r] *= u[0];
        for (int32_t c = 0; c < steps; c++) row[c] *= u[0];
        for (int32_t k = 1; k < n - r; k++) {
            if (u[k] == 0) continue;
            e[r] += u[k] * e[r + k];
            for (int32_t c = 0; c < steps; c++) row[c] += u[k] * row[(int64_t)k * steps + c];
        }
        chi2 += e[r] * e[r];
    }
    return chi2;
}

static void write_rows(const hlm_jacobian *j, const hlm_linearized *at, double *root) {
    const hlm_batch *batch = &j->problem->batches[at->batch];
    const int32_t n = batch->residual_size, steps = hlm_batch_steps(batch);
    const int64_t first = j->first_row[at->batch] + at->factor * n;
    hlm_information_root(n, batch->information + at->factor * HLM_TRIANGLE(n), root);
    const double chi2 = whiten(n, steps, root, at->residual, at->jacobian);
    const double weight =
        sqrt(hlm_factor_loss(hlm_losses_of(j->problem, batch), at->factor, chi2).weight);
    for (int32_t r = 0; r < n; r++) j->rhs[first + r] = -weight * at->residual[r];
    for (int32_t a = 0; a < batch->arity; a++) {
        const hlm_unknown *unknown = j->unknown_of[batch->variables[at->factor * batch->arity + a]];
        if (!unknown) continue;
        const double *from = at->jacobian + hlm_steps_before(batch->spaces, a);
        double *to = j->matrix.values + entries_before(j, batch, at->factor, unknown->row);
        for (int64_t r = 0; r < n; r++)
            for (int32_t i = 0; i < unknown->size; i++)
                to[j->matrix.start[first + r] + i] =
                    hlm_is_held(j->held, *unknown, i) ? 0 : weight * from[r * steps + i];
    }
}

static void write_callback_rows(void *context, const hlm_linearized *at) {
    const hlm_jacobian *j = context;
    write_rows(j, at, j->root);
}

enum { SHARES = 64 };

static void write_built_in_rows(void *context, int32_t share, int32_t thread) {
    (void)thread;
    const hlm_jacobian *j = context;
    for (hlm_factor_type type = 0; type < HLM_BUILT_IN_TYPES; type++) {
        const hlm_batch *batch = &j->problem->batches[type];
        const hlm_batch_view view = {
            batch->variables, batch->measurements, batch->information, j->value_of, j->state, {0}};
        const int64_t count = batch->count;
        for (int32_t f = (int32_t)(count * share / SHARES); f < count * (share + 1) / SHARES; f++) {
            hlm_evaluated at;
            hlm_evaluate_batch(type, view, &f, &at);
            write_rows(j, &(hlm_linearized){type, f, at.e, at.j, NULL}, at.w);
        }
    }
}

hlm_status hlm_jacobian_evaluate(hlm_jacobian *j, const double *state, hlm_pool *pool,
                                 hlm_error *error) {
    j->state = state;
    hlm_pool_run(pool, SHARES, write_built_in_rows, j);
    return hlm_callbacks_visit(&j->callbacks, state, write_callback_rows, j, error);
}
