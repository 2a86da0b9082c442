#include "problem/calls.h"

#include "math/differences.h"

/* The residuals on both sides, a list of pointers, and one variable's values. */
int64_t hlm_call_scratch_size(const hlm_batch *batch, int64_t count) {
    if (batch->difference_stretch == 0) return 0;
    int32_t largest = 0;
    for (int32_t i = 0; i < batch->arity; i++)
        largest = HLM_MAX(largest, batch->spaces[i].value_size);
    return 2 * count * batch->residual_size + batch->arity + count * largest;
}

hlm_status hlm_call_once(const hlm_batch *batch, const hlm_evaluation *asked, hlm_error *error) {
    const int32_t answer = batch->evaluate(batch->user, asked);
    if (answer == 0) return HLM_OK;
    return HLM_FAIL(error, HLM_BAD_INPUT,
                    "the callback of factor type %d returned %d; return 0 to go on", batch->type,
                    answer);
}

static hlm_status fill_column(const hlm_batch *batch, const hlm_evaluation *asked, int32_t slot,
                              int32_t column, double *scratch, hlm_error *error) {
    const hlm_space space = batch->spaces[slot];
    const int64_t n = batch->residual_size, count = asked->count, size = space.value_size;
    double *behind = scratch, *ahead = behind + count * n;
    const double **values = (const double **)(ahead + count * n), *own = asked->values[slot];
    double *moved = ahead + count * n + batch->arity;
    for (int32_t i = 0; i < batch->arity; i++) values[i] = i == slot ? moved : asked->values[i];
    hlm_evaluation aside = *asked;
    aside.values = values, aside.jacobians = NULL;
    for (int sign = -1; sign <= 1; sign += 2) {
        for (int64_t at = 0; at < count * size; at += size)
            hlm_nudge(space, own + at, column,
                      sign *
                          hlm_difference_step(space, own + at, column, batch->difference_stretch),
                      moved + at);
        aside.residuals = sign < 0 ? behind : ahead;
        HLM_TRY(hlm_call_once(batch, &aside, error));
    }
    for (int64_t f = 0; f < count; f++) {
        const double step =
            hlm_difference_step(space, own + f * size, column, batch->difference_stretch);
        for (int64_t row = f * n; row < (f + 1) * n; row++)
            asked->jacobians[slot][row * hlm_space_steps(space) + column] =
                hlm_difference_quotient(behind[row], asked->residuals[row], ahead[row], step);
    }
    return HLM_OK;
}

hlm_status hlm_call_back(const hlm_batch *batch, hlm_evaluation asked, double *scratch,
                         hlm_error *error) {
    if (batch->on_device)
        return HLM_FAIL(error, HLM_BAD_INPUT,
                        "factor type %d is evaluated on a GPU, and this needs its factors on the "
                        "host; only solve it, with device cuda and neither a QR solver, cgls nor "
                        "measure-steps, or define it for host arrays",
                        batch->type);
    asked.size = sizeof asked, asked.device = HLM_NONE;
    if (!asked.jacobians || batch->difference_stretch == 0)
        return hlm_call_once(batch, &asked, error);
    hlm_evaluation residuals_alone = asked;
    residuals_alone.jacobians = NULL;
    HLM_TRY(hlm_call_once(batch, &residuals_alone, error));
    for (int32_t slot = 0; slot < batch->arity; slot++)
        for (int32_t column = 0; column < hlm_space_steps(batch->spaces[slot]); column++)
            HLM_TRY(fill_column(batch, &asked, slot, column, scratch, error));
    return HLM_OK;
}
