#include "covariance/posterior.h"

#include <float.h>

#include "cpu/backend.h"
#include "cpu/work.h"
#include "plan/orderings.h"
#include "problem/reprojections.h"

/* Below this trace, six digits are right. A pivot that is only rounding makes it about 1e16. */
static const double SAFE_TRACE = 1e10;
/* The rounding in a column of the Jacobian, over the length of its variable's longest. */
static const double COLUMN_ERROR = 64 * DBL_EPSILON;

/* ---- The analysis ---- */

#define KEEP(array, count) ((array) = hlm_arena_copy(arena, (array), (count), sizeof *(array)))

/* The lender may solve again or go, so nothing of its own is kept. */
static bool copy_analysis(const hlm_analysis *from, hlm_arena *arena, hlm_analysis *to) {
    *to = *from;
    hlm_supernodes *supernodes = &to->supernodes;
    const int32_t count = supernodes->count;
    KEEP(supernodes->runs, supernodes->nodes[count - 1].end_run);
    KEEP(supernodes->nodes, count);
    KEEP(supernodes->entries, supernodes->entry_count);
    KEEP(supernodes->origin, supernodes->order);
    KEEP(to->panels.updates, to->panels.update_start[count]);
    KEEP(to->panels.update_start, count + 1);
    KEEP(to->panels.tasks, to->panels.task_count);
    return !arena->failed;
}

static bool can_lend(const hlm_engine *lender, const hlm_pattern *pattern) {
    if (!lender || lender->backend != &hlm_cpu_backend || lender->analysis.panels.task_count == 0)
        return false;
    const hlm_pattern *theirs = &lender->layout.pattern;
    const size_t starts = ((size_t)pattern->columns + 1) * sizeof(int32_t);
    return theirs->columns == pattern->columns &&
           memcmp(theirs->offset, pattern->offset, starts) == 0 &&
           memcmp(theirs->start, pattern->start, starts) == 0 &&
           memcmp(theirs->row, pattern->row, hlm_pattern_blocks(pattern) * sizeof(int32_t)) == 0;
}

/* With the points first, the rest of the factor is that of the cameras' Schur complement. NULL if
 * memory ran out. */
static int32_t *order_bundle(const hlm_posterior *p, hlm_arena *scratch) {
    const hlm_layout *layout = &p->engine->layout;
    hlm_block_graph graph;
    if (!hlm_pattern_graph(&layout->pattern, scratch, &graph)) return NULL;
    const int32_t *by_degree = hlm_minimum_degree(&graph, scratch);
    int32_t *order = HLM_NEW(scratch, int32_t, graph.count), count = 0;
    bool *is_point = HLM_NEW(scratch, bool, graph.count);
    if (!by_degree || scratch->failed) return NULL;
    for (int32_t v = 0; v < p->engine->problem->variable_count; v++)
        if (layout->column_of[v] != HLM_NONE)
            is_point[layout->column_of[v]] = p->roles[v] == HLM_ROLE_POINT;
    for (int32_t turn = 0; turn < 2; turn++)
        for (int32_t i = 0; i < graph.count; i++)
            if (is_point[by_degree[i]] == (turn == 0)) order[count++] = by_degree[i];
    return order;
}

static hlm_status analyse(const hlm_posterior *p, const hlm_engine *lender) {
    hlm_engine *engine = p->engine;
    const hlm_context *context = &engine->context;
    if (!context->is_bundle && can_lend(lender, &engine->layout.pattern))
        return copy_analysis(&lender->analysis, &engine->arena, &engine->analysis)
                   ? HLM_OK
                   : HLM_FAIL_MEMORY(context->error);
    hlm_arena scratch = {0};
    hlm_order_choice choice = {HLM_ORDERING_AUTO};
    if (context->is_bundle) choice.given = order_bundle(p, &scratch);
    const hlm_status status =
        context->is_bundle && !choice.given
            ? HLM_FAIL_MEMORY(context->error)
            : hlm_analyse(&engine->layout.pattern, HLM_FOR_PANELS, choice, context->pool,
                          &engine->arena, &engine->analysis, context->error);
    hlm_arena_release(&scratch);
    return status;
}

/* ---- The matrix ---- */

static void share_scale(double *scale, int32_t count) {
    double sum = 0;
    for (int32_t i = 0; i < count; i++) sum += scale[i];
    for (int32_t i = 0; i < count; i++) scale[i] = sum / count;
}

static hlm_status measure_rows(hlm_posterior *p, int32_t v) {
    const hlm_engine *engine = p->engine;
    const hlm_variable *variable = &engine->problem->variables[v];
    const hlm_unknown unknown = engine->layout.unknowns[engine->layout.column_of[v]];
    double *scale = p->scale + unknown.row, largest = 0;
    for (int32_t i = 0; i < unknown.size; i++) {
        const double entry = p->matrix[unknown.diagonal + i * (unknown.size + 1)];
        if (!isfinite(entry))
            return HLM_FAIL(
                engine->context.error, HLM_NUMERICAL_FAILURE,
                "the normal equations are not finite at %s; check its factors' "
                "Jacobians and information",
                hlm_variable_name(variable, p->roles[v], engine->context.is_bundle).text);
        const bool held = hlm_is_held(engine->layout.held, unknown, i);
        p->kinds[unknown.row + i] = held ? HLM_ROW_HELD : HLM_ROW_FREE;
        p->diagonal[unknown.row + i] = entry;
        scale[i] = held || entry < 0 ? 0 : entry;
        largest = HLM_MAX(largest, scale[i]);
    }
    const hlm_step_shape shape = hlm_step_shape_of(variable, p->roles[v]);
    share_scale(scale, shape.shifts);
    share_scale(scale + shape.shifts, shape.turns);
    /* A column of the Jacobian that is zero but for rounding must not pass for a small unit. */
    if (largest == 0) largest = 1;
    for (int32_t i = 0; i < unknown.size; i++)
        scale[i] = scale[i] < COLUMN_ERROR * COLUMN_ERROR * largest
                       ? largest
                       : HLM_MAX(scale[i], DBL_EPSILON * largest);
    return HLM_OK;
}

static hlm_status linearize(hlm_posterior *p) {
    hlm_engine *engine = p->engine;
    hlm_arena *arena = &engine->arena;
    const int32_t rows = engine->layout.rows;
    hlm_score score;
    engine->backend = &hlm_cpu_backend;
    HLM_TRY(engine->backend->create(&engine->context, &engine->work));
    HLM_TRY(hlm_engine_begin(engine, p->state, &score));
    HLM_TRY(engine->backend->attach(engine->work, &engine->analysis));
    hlm_work *work = engine->work;
    work->cholesky.singular_below = 4 * DBL_EPSILON;
    p->factor = &work->cholesky;
    p->matrix = work->system.matrix;
    p->vector = work->system.rhs;
    p->other_vector = work->system.newton;
    p->scale = work->system.scale;
    p->kinds = HLM_NEW(arena, uint8_t, rows);
    p->diagonal = HLM_NEW(arena, double, rows);
    p->block = HLM_NEW(arena, double, ((int64_t)p->largest_step * p->largest_step));
    if (!hlm_cpu_inverse_create(&work->cholesky, work->kernels.isa, arena, &p->inverse))
        return HLM_FAIL_MEMORY(engine->context.error);
    for (int32_t v = 0; v < engine->problem->variable_count; v++)
        if (engine->layout.column_of[v] != HLM_NONE) HLM_TRY(measure_rows(p, v));
    return HLM_OK;
}

/* The factorization empties the column of a pivot that is not positive. */
void hlm_posterior_factor(hlm_posterior *p) {
    if (p->qr) {
        hlm_cpu_qr_adopt(p->qr, p->factor);
        hlm_cpu_qr_factor(p->qr, p->engine->context.pool, NULL);
        return;
    }
    const hlm_layout *layout = &p->engine->layout;
    for (const hlm_unknown *u = layout->unknowns; u < layout->unknowns + layout->unknown_count; u++)
        for (int32_t i = 0; i < u->size; i++)
            p->matrix[u->diagonal + i * (u->size + 1)] =
                p->kinds[u->row + i] == HLM_ROW_FREE ? p->diagonal[u->row + i] : -1;
    hlm_cpu_cholesky_factor(p->factor, p->engine->context.pool, p->matrix, NULL, 0, NULL);
    if (p->roots) hlm_put_point_roots(p);
}

void hlm_posterior_solve(hlm_posterior *p, const double *b, double *x) {
    hlm_cpu_cholesky_forward(p->factor, p->engine->context.pool, b);
    hlm_cpu_cholesky_substitute(p->factor, p->engine->context.pool, x);
}

bool hlm_posterior_restore_factor(hlm_posterior *p) {
    if (p->factor != p->inverse.cholesky) return true;
    hlm_engine *engine = p->engine;
    hlm_arena *arena = &engine->analysis_arena;
    hlm_cpu_cholesky *factor = HLM_NEW(arena, hlm_cpu_cholesky, 1);
    if (!factor || !hlm_cpu_cholesky_create(&engine->analysis, engine->work->kernels.isa,
                                            engine->context.threads, arena, factor)) {
        hlm_arena_release(arena);
        return false;
    }
    factor->singular_below = p->factor->singular_below;
    p->factor = factor;
    hlm_posterior_factor(p);
    return true;
}

void hlm_posterior_invert(hlm_posterior *p) {
    const hlm_pattern *pattern = &p->engine->layout.pattern;
    hlm_cpu_invert(&p->inverse, p->engine->context.pool);
    p->trace = 0;
    for (int32_t c = 0; c < pattern->columns; c++)
        for (int32_t row = pattern->offset[c]; row < pattern->offset[c + 1]; row++) {
            const double scaled = p->inverse.diagonal[row] * p->scale[row];
            if (!(scaled > 0 || (scaled == 0 && p->kinds[row] != HLM_ROW_FREE)))
                p->trace = HUGE_VAL;
            else
                p->trace += p->roots && p->roots[c].is_used ? sqrt(scaled) : scaled;
        }
    p->rounding = fmin(DBL_EPSILON * (p->qr ? sqrt(p->trace) : p->trace), 1);
}

hlm_status hlm_posterior_build(hlm_posterior *p, const hlm_engine *lender) {
    hlm_engine *engine = p->engine;
    hlm_context *context = &engine->context;
    const hlm_problem *problem = context->problem = engine->problem;
    context->layout = &engine->layout;
    context->is_bundle = hlm_is_bundle(problem);
    p->roles = HLM_NEW_ZEROED(&engine->arena, uint8_t, problem->variable_count);
    if (!p->roles) return HLM_FAIL_MEMORY(context->error);
    hlm_find_roles(problem, p->roles);
    for (int32_t v = 0; v < problem->variable_count; v++)
        p->largest_step = HLM_MAX(p->largest_step, hlm_variable_steps(&problem->variables[v]));
    HLM_TRY(
        hlm_layout_build(problem, p->holds, NULL, &engine->arena, &engine->layout, context->error));
    HLM_TRY(analyse(p, lender));
    HLM_TRY(linearize(p));

    const bool gauge_is_open = hlm_problem_has_callbacks(problem);
    if (!gauge_is_open) {
        hlm_posterior_factor(p);
        hlm_posterior_invert(p);
        if (p->trace < SAFE_TRACE) return HLM_OK;
    }
    HLM_TRY(hlm_begin_ranking(p));
    if (context->is_bundle) HLM_TRY(hlm_take_point_roots(p));
    HLM_TRY(gauge_is_open ? hlm_hold_datum(p) : hlm_find_rank(p));
    HLM_TRY(hlm_find_nulls(p));
    hlm_posterior_invert(p);
    if (context->is_bundle) return HLM_OK; /* QR of its cameras would take far too long */
    return p->trace < SAFE_TRACE && p->null_count == 0 ? HLM_OK : hlm_sharpen(p);
}
