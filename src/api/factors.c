/* What the library says of single factors. */
#include <inttypes.h>

#include "problem/callbacks.h"
#include "problem/chi2.h"
#include "problem/start.h"

hlm_status hlm_problem_find_factor(hlm_problem *problem, int64_t index, hlm_factor_type *type,
                                   int64_t *number) {
    if (!problem) return HLM_BAD_INPUT;
    const int64_t count = hlm_problem_factor_count(problem);
    if (index < 0 || index >= count)
        return HLM_FAIL(&problem->error, HLM_BAD_INPUT,
                        "there is no factor %" PRId64 "; the problem has %" PRId64
                        ", counted from 0",
                        index, count);
    const hlm_batch *batch = problem->batches;
    for (; index >= batch->count; batch++) index -= batch->count;
    if (type) *type = batch->type;
    if (number) *number = index;
    return HLM_OK;
}

typedef struct {
    const hlm_problem *problem;
    double *chi2, *weights;
    int64_t filled;
} scores;

static void record(scores *s, const hlm_batch *batch, int64_t factor, double chi2) {
    if (s->chi2) s->chi2[s->filled] = chi2;
    if (s->weights)
        s->weights[s->filled] =
            hlm_factor_loss(hlm_losses_of(s->problem, batch), factor, chi2).weight;
    s->filled++;
}

static void record_evaluated(void *context, const hlm_linearized *at) {
    const hlm_batch *batch = &((scores *)context)->problem->batches[at->batch];
    const int32_t n = batch->residual_size;
    record(context, batch, at->factor,
           hlm_chi2(n, batch->information + at->factor * HLM_TRIANGLE(n), at->residual,
                    at->arrays->weighted));
}

static hlm_status score_all(scores *s, hlm_arena *scratch, hlm_error *error) {
    const hlm_problem *problem = s->problem;
    double *state = HLM_NEW(scratch, double, problem->value_count);
    hlm_callbacks callbacks;
    if (!hlm_callbacks_create(problem, 0, scratch, &callbacks)) return HLM_FAIL_MEMORY(error);
    HLM_TRY(hlm_start(problem, HLM_INIT_FILE, state, error));
    for (const hlm_batch *batch = problem->batches; batch < problem->batches + HLM_BUILT_IN_TYPES;
         batch++)
        for (int64_t f = 0; f < batch->count; f++)
            record(s, batch, f, hlm_factor_chi2(problem, batch, f, state));
    return hlm_callbacks_visit(&callbacks, state, record_evaluated, s, error);
}

hlm_status hlm_problem_score_factors(hlm_problem *problem, int64_t count, double *chi2,
                                     double *weights) {
    if (!problem) return HLM_BAD_INPUT;
    if (count != hlm_problem_factor_count(problem))
        return HLM_FAIL(&problem->error, HLM_BAD_INPUT,
                        "the count is %" PRId64 "; give room for all %" PRId64 " factors", count,
                        hlm_problem_factor_count(problem));
    hlm_arena scratch = {0};
    const hlm_status status =
        score_all(&(scores){problem, chi2, weights, 0}, &scratch, &problem->error);
    hlm_arena_release(&scratch);
    return status;
}
