/* The tests have no kernels of their own. So a callback on the device copies its arrays to the host
 * and back, on the stream that it was given, and does not wait for the way back. */
#include "styles.h"

#include "api/plugin.h"
#include "card.h"

enum { MISUSED = 99 };

static void copy_on(void *stream, double *to, const double *from, int64_t count) {
    const size_t bytes = (size_t)count * sizeof(double);
    if (count == 0) return;
    if (card_is_tested())
        DRIVER(cuMemcpyAsync, (void *, const void *, size_t, void *), to, from, bytes, stream);
    else
        memcpy(to, from, bytes);
}

static double *fetch(const hlm_evaluation *run, const double *from, int32_t each,
                     hlm_arena *arena) {
    const int64_t count = (int64_t)run->count * each;
    double *numbers = HLM_NEW(arena, double, count);
    copy_on(run->stream, numbers, from, count);
    return numbers;
}

static int32_t evaluate_on_device(const styled_callback *callback, const hlm_evaluation *run) {
    const hlm_factor_definition *own = &callback->own;
    if (card_is_tested() && hlm_device_holding(run->residuals) != run->device) return MISUSED;
    hlm_arena arena = {0};
    const double *values[HLM_MAX_ARITY] = {0};
    double *jacobians[HLM_MAX_ARITY] = {0};
    int32_t entries[HLM_MAX_ARITY] = {0};
    hlm_evaluation here = *run;
    here.values = values, here.jacobians = run->jacobians ? jacobians : NULL;
    here.measurements = fetch(run, run->measurements, own->measurement_size, &arena);
    here.residuals = HLM_NEW(&arena, double, ((int64_t)run->count * own->residual_size));
    for (int32_t i = 0; i < own->variable_count; i++) {
        entries[i] = own->residual_size * hlm_space_steps(callback->spaces[i]);
        values[i] = fetch(run, run->values[i], callback->spaces[i].value_size, &arena);
        if (run->jacobians) jacobians[i] = fetch(run, run->jacobians[i], entries[i], &arena);
    }
    if (card_is_tested()) DRIVER(cuStreamSynchronize, (void *), run->stream);
    const int32_t answer = own->evaluate(own->user, &here);
    copy_on(run->stream, run->residuals, here.residuals, (int64_t)run->count * own->residual_size);
    for (int32_t i = 0; i < own->variable_count && run->jacobians; i++)
        copy_on(run->stream, run->jacobians[i], jacobians[i], (int64_t)run->count * entries[i]);
    hlm_arena_release(&arena); /* a copy from pageable memory has read it when it returns */
    return answer;
}

static int32_t evaluate_in_style(void *user, const hlm_evaluation *run) {
    const styled_callback *callback = user;
    const bool on_device = callback->style & ON_DEVICE;
    if (run->size != sizeof *run || run->device != (on_device ? 0 : -1) ||
        (callback->style & BY_DIFFERENCES && run->jacobians))
        return MISUSED;
    return on_device ? evaluate_on_device(callback, run)
                     : callback->own.evaluate(callback->own.user, run);
}

hlm_factor_type define_in_style(hlm_problem *problem, hlm_factor_definition own, int32_t style,
                                styled_callback *callback) {
    *callback = (styled_callback){own, .style = style};
    assert_true(own.variable_count <= HLM_MAX_ARITY);
    for (int32_t i = 0; i < own.variable_count; i++)
        callback->spaces[i] = (hlm_space){own.manifolds[i], own.value_sizes[i]};
    own.evaluate = evaluate_in_style, own.user = callback;
    own.finite_differences = style & BY_DIFFERENCES, own.on_device = style & ON_DEVICE;
    hlm_factor_type type = 0;
    assert_int_equal(hlm_problem_define_callback(problem, &own, &type), HLM_OK);
    return type;
}
