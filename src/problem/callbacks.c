#include "problem/callbacks.h"

#include "problem/calls.h"

/* A run's Jacobians should stay in the cache. */
enum { NUMBERS_PER_RUN = 16384 };

int32_t hlm_run_length(const hlm_batch *batch) {
    const int32_t numbers = batch->residual_size * hlm_batch_steps(batch);
    return HLM_MIN(batch->count, 1 + NUMBERS_PER_RUN / HLM_MAX(numbers, 1));
}

void hlm_callback_batch_create(const hlm_batch *batch, hlm_arena *arena, hlm_callback_batch *ours) {
    const int64_t residuals = batch->residual_size, steps = hlm_batch_steps(batch);
    const int64_t length = ours->run_length = hlm_run_length(batch);
    ours->values = HLM_NEW(arena, double *, batch->arity);
    ours->jacobians = HLM_NEW(arena, double *, batch->arity);
    ours->residuals = HLM_NEW(arena, double, (length * residuals));
    ours->jacobian = HLM_NEW(arena, double, (residuals * steps));
    ours->weighted = HLM_NEW(arena, double, residuals);
    ours->scratch = HLM_NEW(arena, double, hlm_call_scratch_size(batch, length));
    for (int32_t i = 0; i < batch->arity && !arena->failed; i++) {
        const hlm_space space = batch->spaces[i];
        ours->values[i] = HLM_NEW(arena, double, (length * space.value_size));
        ours->jacobians[i] = HLM_NEW(arena, double, (length * residuals * hlm_space_steps(space)));
    }
}

bool hlm_callbacks_create(const hlm_problem *problem, int choices, hlm_arena *arena,
                          hlm_callbacks *callbacks) {
    *callbacks = (hlm_callbacks){
        .problem = problem, .batches = HLM_NEW(arena, hlm_callback_batch, problem->batch_count)};
    for (int32_t b = HLM_BUILT_IN_TYPES; b < problem->batch_count && !arena->failed; b++) {
        const hlm_batch *batch = &problem->batches[b];
        if (batch->count == 0 || (batch->program && choices & HLM_WITHOUT_FORMULAS) ||
            (batch->on_device && choices & HLM_WITHOUT_DEVICES))
            continue;
        hlm_callback_batch *ours = &callbacks->batches[callbacks->count++];
        ours->batch = b;
        const int64_t steps = hlm_batch_steps(batch), terms = batch->count * HLM_TERM_COUNT(steps);
        hlm_callback_batch_create(batch, arena, ours);
        ours->terms = choices & HLM_WITH_TERMS ? HLM_NEW(arena, double, terms) : NULL;
    }
    return !arena->failed;
}

hlm_status hlm_evaluate_run(const hlm_problem *problem, const hlm_batch *batch,
                            const hlm_callback_batch *ours, const double *state, int64_t first,
                            int32_t count, bool with_jacobians, hlm_error *error) {
    for (int32_t i = 0; i < batch->arity; i++) {
        const size_t size = (size_t)batch->spaces[i].value_size;
        for (int32_t f = 0; f < count; f++) {
            const int32_t variable = batch->variables[(first + f) * batch->arity + i];
            memcpy(ours->values[i] + f * size, state + problem->variables[variable].offset,
                   size * sizeof(double));
        }
        /* So that a callback need only write the entries that are not zero. */
        const size_t entries = (size_t)batch->residual_size * hlm_space_steps(batch->spaces[i]);
        if (with_jacobians) memset(ours->jacobians[i], 0, count * entries * sizeof(double));
    }
    const hlm_evaluation evaluation = {.count = count,
                                       .first = first,
                                       .values = (const double *const *)ours->values,
                                       .measurements = hlm_measurement_of(batch, first),
                                       .residuals = ours->residuals,
                                       .jacobians = with_jacobians ? ours->jacobians : NULL};
    return hlm_call_back(batch, evaluation, ours->scratch, error);
}

static const double *information_of(const hlm_batch *batch, int64_t factor) {
    return batch->information + factor * HLM_TRIANGLE(batch->residual_size);
}

hlm_status hlm_callbacks_add_score(const hlm_callbacks *callbacks, const double *state,
                                   hlm_score *score, hlm_culprit *culprit, hlm_error *error) {
    for (int32_t b = 0; b < callbacks->count; b++) {
        const hlm_callback_batch *ours = &callbacks->batches[b];
        const hlm_batch *batch = &callbacks->problem->batches[ours->batch];
        const int32_t n = batch->residual_size;
        for (int64_t first = 0; first < batch->count; first += ours->run_length) {
            const int32_t count = (int32_t)HLM_MIN(ours->run_length, batch->count - first);
            HLM_TRY(hlm_evaluate_run(callbacks->problem, batch, ours, state, first, count, false,
                                     error));
            for (int64_t f = 0; f < count; f++) {
                const double chi2 = hlm_chi2(n, information_of(batch, first + f),
                                             ours->residuals + f * n, ours->weighted);
                score->chi2 += chi2;
                score->cost +=
                    hlm_factor_loss(hlm_losses_of(callbacks->problem, batch), first + f, chi2).cost;
                if (culprit && !culprit->batch && !isfinite(score->chi2))
                    *culprit = (hlm_culprit){batch, first + f};
            }
        }
    }
    return HLM_OK;
}

/* Sets one factor's Jacobians side by side. */
static void join_jacobians(const hlm_batch *batch, const hlm_callback_batch *ours, int64_t factor) {
    double *next = ours->jacobian;
    for (int32_t row = 0; row < batch->residual_size; row++)
        for (int32_t i = 0; i < batch->arity; i++) {
            const int32_t size = hlm_space_steps(batch->spaces[i]);
            const double *from = ours->jacobians[i] + (factor * batch->residual_size + row) * size;
            for (int32_t column = 0; column < size; column++) *next++ = from[column];
        }
}

hlm_status hlm_callbacks_visit(const hlm_callbacks *callbacks, const double *state,
                               void (*visit)(void *context, const hlm_linearized *factor),
                               void *context, hlm_error *error) {
    for (int32_t b = 0; b < callbacks->count; b++) {
        const hlm_callback_batch *ours = &callbacks->batches[b];
        const hlm_batch *batch = &callbacks->problem->batches[ours->batch];
        for (int64_t first = 0; first < batch->count; first += ours->run_length) {
            const int32_t count = (int32_t)HLM_MIN(ours->run_length, batch->count - first);
            HLM_TRY(hlm_evaluate_run(callbacks->problem, batch, ours, state, first, count, true,
                                     error));
            for (int64_t f = 0; f < count; f++) {
                join_jacobians(batch, ours, f);
                visit(context, &(hlm_linearized){ours->batch, first + f,
                                                 ours->residuals + f * batch->residual_size,
                                                 ours->jacobian, ours});
            }
        }
    }
    return HLM_OK;
}

static void fill_terms(void *context, const hlm_linearized *at) {
    const hlm_problem *problem = context;
    const hlm_batch *batch = &problem->batches[at->batch];
    const int32_t steps = hlm_batch_steps(batch);
    double *terms = at->arrays->terms + at->factor * HLM_TERM_COUNT(steps);
    hlm_normal_terms(batch->residual_size, steps, information_of(batch, at->factor), at->residual,
                     at->jacobian, at->arrays->weighted, terms);
    const double weight =
        hlm_factor_loss(hlm_losses_of(problem, batch), at->factor, terms[0]).weight;
    for (int32_t i = 0; weight != 1 && i < HLM_TERM_COUNT(steps); i++) terms[i] *= weight;
}

hlm_status hlm_callbacks_linearize(const hlm_callbacks *callbacks, const double *state,
                                   hlm_error *error) {
    return hlm_callbacks_visit(callbacks, state, fill_terms, (void *)callbacks->problem, error);
}
