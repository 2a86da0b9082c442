/* Differences have errors of their own, which no fixed tolerance covers. So they are taken with
 * three lengths of step, and an entry may be off by as much as those disagree. */
#include "problem/jacobian_check.h"

#include <float.h>

#include "math/differences.h"
#include "problem/callbacks.h"
#include "problem/chi2.h"

enum { GIVEN, ESTIMATED, SHORTER, LONGER, WAYS };
static const double STRETCHES[WAYS] = {0, 1, 0.3, 13};
static const double SPREADS_ALLOWED = 2, ROUNDINGS_ALLOWED = 16;

typedef struct {
    const hlm_problem *problem;
    hlm_batch batches[WAYS];
    hlm_callback_batch runs[WAYS];
    int64_t first; /* of the run */
    double tolerance;
    double worst_excess;
    hlm_jacobian_check *worst;
} comparison;

/* A residual of one of the run's factors. */
typedef struct {
    int64_t factor;
    int32_t row;
} place;

static const double *value_at(const comparison *c, place at, int32_t slot) {
    return c->runs[GIVEN].values[slot] + at.factor * c->batches->spaces[slot].value_size;
}

static double entry_at(const comparison *c, int way, place at, int32_t slot, int32_t column) {
    const int64_t row = at.factor * c->batches->residual_size + at.row;
    return c->runs[way].jacobians[slot][row * hlm_space_steps(c->batches->spaces[slot]) + column];
}

/* The size of the terms that the residual is likely made of, which is what rounding acts on. */
static double size_of_terms(const comparison *c, place at) {
    const hlm_batch *batch = c->batches;
    double size = fabs(c->runs[GIVEN].residuals[at.factor * batch->residual_size + at.row]);
    for (int32_t slot = 0; slot < batch->arity; slot++) {
        const hlm_space space = batch->spaces[slot];
        const int32_t coordinates = hlm_position_size(space.manifold, space.value_size);
        for (int32_t i = 0; i < hlm_space_steps(space); i++) {
            const double term = entry_at(c, ESTIMATED, at, slot, i) *
                                (i < coordinates ? value_at(c, at, slot)[i] : 1);
            if (isfinite(term)) size += fabs(term);
        }
    }
    return size;
}

static void compare_entry(comparison *c, place at, int32_t slot, int32_t column, double terms) {
    const hlm_batch *batch = c->batches;
    const double given = entry_at(c, GIVEN, at, slot, column),
                 estimated = entry_at(c, ESTIMATED, at, slot, column);
    const double spread = fmax(fabs(entry_at(c, SHORTER, at, slot, column) - estimated),
                               fabs(entry_at(c, LONGER, at, slot, column) - estimated));
    const double step = hlm_difference_step(batch->spaces[slot], value_at(c, at, slot), column, 1);
    const double allowed = c->tolerance * fmax(fabs(given), fabs(estimated)) +
                           SPREADS_ALLOWED * spread +
                           ROUNDINGS_ALLOWED * DBL_EPSILON * terms / step;
    const double miss = fabs(given - estimated);
    const double excess = !isfinite(miss) ? HUGE_VAL : miss > 0 ? miss / allowed : 0;
    c->worst->wrong_entries += excess > 1;
    if (excess <= c->worst_excess) return;
    c->worst_excess = excess;
    const int64_t factor = c->first + at.factor;
    *c->worst = (hlm_jacobian_check){
        .variable = slot,
        .factor = factor,
        .id = c->problem->variables[batch->variables[factor * batch->arity + slot]].id,
        .row = at.row,
        .column = column,
        .given = given,
        .estimated = estimated,
        .wrong_entries = c->worst->wrong_entries};
}

static void compare_row(comparison *c, place at) {
    const double terms = size_of_terms(c, at);
    for (int32_t slot = 0; slot < c->batches->arity; slot++)
        for (int32_t column = 0; column < hlm_space_steps(c->batches->spaces[slot]); column++)
            compare_entry(c, at, slot, column, terms);
}

static hlm_status compare_run(comparison *c, const double *state, hlm_error *error) {
    const hlm_batch *batch = c->batches;
    const int32_t n = batch->residual_size;
    const int32_t count = (int32_t)HLM_MIN(c->runs->run_length, batch->count - c->first);
    for (int way = 0; way < WAYS; way++)
        HLM_TRY(hlm_evaluate_run(c->problem, &c->batches[way], &c->runs[way], state, c->first,
                                 count, true, error));
    for (int64_t f = 0; f < count; f++) {
        if (!hlm_all_finite(c->runs[GIVEN].residuals + f * n, n))
            return hlm_blame_factor(c->problem, batch, c->first + f, error);
        for (int32_t row = 0; row < n; row++) compare_row(c, (place){f, row});
    }
    return HLM_OK;
}

hlm_status hlm_find_worst_entry(const hlm_problem *problem, const hlm_batch *batch,
                                const double *state, double tolerance, hlm_jacobian_check *worst,
                                hlm_error *error) {
    comparison c = {problem, .tolerance = tolerance, .worst_excess = -1, .worst = worst};
    hlm_arena arena = {0};
    for (int way = 0; way < WAYS; way++) {
        c.batches[way] = *batch;
        c.batches[way].difference_stretch = STRETCHES[way];
        hlm_callback_batch_create(&c.batches[way], &arena, &c.runs[way]);
    }
    hlm_status status = arena.failed ? HLM_FAIL_MEMORY(error) : HLM_OK;
    for (; c.first < batch->count && status == HLM_OK; c.first += c.runs->run_length)
        status = compare_run(&c, state, error);
    hlm_arena_release(&arena);
    return status;
}
