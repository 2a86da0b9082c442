#include "cuda/callbacks.cuh"

#include <stdlib.h>

extern "C" {
#include "math/differences.h"
#include "problem/calls.h"
#include "problem/chi2.h"
}

namespace {

/* One of the variables of all factors in a run. */
struct slot_view {
    hlm_factor_run run;
    hlm_space space;
    int32_t arity, slot;
};

/* Where the rows of some columns go among a factor's results: e, or part of the Jacobian. */
struct placement {
    int32_t rows, columns;
    int32_t first, row_stride, result_count;
};

HLM_DEVICE const double *value_of(const slot_view &at, int64_t factor) {
    return at.run.state + at.run.value_at[factor * at.arity + at.slot];
}

HLM_DEVICE double *result_of(const hlm_factor_run &run, const placement &to, int64_t factor,
                             int32_t row, int32_t column) {
    return run.results + hlm_first_result(factor, to.result_count) +
           (int64_t)(to.first + row * to.row_stride + column) * HLM_PACK;
}

__global__ void __launch_bounds__(HLM_SUM_THREADS) gather_kernel(slot_view at, double *values) {
    const int64_t entry = hlm_thread_number(), factor = entry / at.space.value_size;
    if (factor < at.run.count) values[entry] = value_of(at, factor)[entry % at.space.value_size];
}

__global__ void __launch_bounds__(HLM_SUM_THREADS)
    nudge_kernel(slot_view at, int32_t component, double signed_stretch, double *values) {
    const int64_t factor = hlm_thread_number();
    if (factor >= at.run.count) return;
    const double *value = value_of(at, factor);
    const double step = hlm_difference_step(at.space, value, component, fabs(signed_stretch));
    hlm_nudge(at.space, value, component, copysign(step, signed_stretch),
              values + factor * at.space.value_size);
}

__global__ void __launch_bounds__(HLM_SUM_THREADS)
    pack_kernel(hlm_factor_run run, placement to, const double *numbers) {
    const int64_t factor = hlm_thread_number();
    if (factor >= run.count) return;
    numbers += factor * to.rows * to.columns;
    for (int32_t r = 0; r < to.rows; r++)
        for (int32_t c = 0; c < to.columns; c++) *result_of(run, to, factor, r, c) = *numbers++;
}

__global__ void __launch_bounds__(HLM_SUM_THREADS)
    difference_kernel(slot_view at, placement to, int32_t component, double stretch,
                      const double *behind, const double *here, const double *ahead) {
    const int64_t factor = hlm_thread_number(), first = factor * to.rows;
    if (factor >= at.run.count) return;
    const double step = hlm_difference_step(at.space, value_of(at, factor), component, stretch);
    for (int32_t r = 0; r < to.rows; r++)
        *result_of(at.run, to, factor, r, component) =
            hlm_difference_quotient(behind[first + r], here[first + r], ahead[first + r], step);
}

/* One evaluation of a batch, on its way onto the stream. */
struct evaluation {
    hlm_stream *stream;
    const hlm_device_callback *arrays;
    const hlm_batch *batch;
    hlm_factor_run run;
};

template <typename... Parameters, typename... Arguments>
void launch(const evaluation &e, void (*kernel)(Parameters...), int32_t threads_per_factor,
            Arguments... arguments) {
    hlm_launch(kernel, hlm_blocks_for((int64_t)e.run.count * threads_per_factor), HLM_SUM_THREADS,
               e.stream->handle, arguments...);
}

slot_view view_of(const evaluation &e, int32_t slot) {
    return {e.run, e.batch->spaces[slot], e.batch->arity, slot};
}

void gather(const evaluation &e, int32_t slot) {
    launch(e, gather_kernel, e.batch->spaces[slot].value_size, view_of(e, slot),
           e.arrays->values[slot]);
}

placement place_jacobian(const hlm_batch *batch, int32_t slot) {
    const int32_t n = batch->residual_size, steps = hlm_batch_steps(batch);
    return {n, hlm_space_steps(batch->spaces[slot]), n + hlm_steps_before(batch->spaces, slot),
            steps, n * (1 + steps)};
}

int64_t jacobian_size(const hlm_batch *batch, int32_t slot) {
    return (int64_t)batch->count * batch->residual_size * hlm_space_steps(batch->spaces[slot]);
}

hlm_status call(const evaluation &e, double *residuals, double *const *jacobians) {
    const hlm_context *context = e.stream->context;
    const int32_t device = context->options->device.index;
    const hlm_evaluation asked = {sizeof asked,
                                  e.run.count,
                                  0,
                                  e.arrays->values,
                                  e.run.measurements,
                                  residuals,
                                  jacobians,
                                  e.stream->handle,
                                  device,
                                  0};
    const hlm_device_scope scope(device); /* in case the callback leaves another one current */
    return hlm_call_once(e.batch, &asked, context->error);
}

hlm_status queue_differences(const evaluation &e, int32_t slot) {
    const hlm_device_callback *arrays = e.arrays;
    const slot_view at = view_of(e, slot);
    const double stretch = e.batch->difference_stretch;
    for (int32_t c = 0; c < hlm_space_steps(at.space); c++) {
        launch(e, nudge_kernel, 1, at, c, -stretch, arrays->values[slot]);
        HLM_TRY(call(e, arrays->behind, nullptr));
        launch(e, nudge_kernel, 1, at, c, stretch, arrays->values[slot]);
        HLM_TRY(call(e, arrays->ahead, nullptr));
        launch(e, difference_kernel, 1, at, place_jacobian(e.batch, slot), c, stretch,
               (const double *)arrays->behind, (const double *)arrays->residuals,
               (const double *)arrays->ahead);
    }
    gather(e, slot);
    return HLM_OK;
}

const hlm_batch *batch_of(const hlm_stream *stream, const hlm_device_callback *callback) {
    return &stream->context->problem->batches[callback->batch];
}

/* A factor may have more variables than a slab has arrays, so they share one. Each begins as well
 * aligned as an allocation. */
int64_t share_out(const hlm_batch *batch, double *numbers, hlm_device_callback *callback) {
    int64_t taken = 0;
    const auto take = [&](double **array, int64_t size) {
        if (numbers) *array = numbers + taken;
        taken += HLM_ROUND_UP(size, 32);
    };
    const int64_t count = batch->count;
    const bool by_differences = batch->difference_stretch != 0;
    take(&callback->residuals, count * batch->residual_size);
    take(&callback->behind, by_differences * count * batch->residual_size);
    take(&callback->ahead, by_differences * count * batch->residual_size);
    for (int32_t slot = 0; slot < batch->arity; slot++) {
        take(&callback->values[slot], count * batch->spaces[slot].value_size);
        take(&callback->jacobians[slot], by_differences ? 0 : jacobian_size(batch, slot));
    }
    return taken;
}

} // namespace

cudaError_t hlm_load_callback_kernels() {
    if (const cudaError_t result = hlm_load_kernel(gather_kernel)) return result;
    if (const cudaError_t result = hlm_load_kernel(nudge_kernel)) return result;
    if (const cudaError_t result = hlm_load_kernel(pack_kernel)) return result;
    return hlm_load_kernel(difference_kernel);
}

hlm_status hlm_device_callback_create(int32_t index, hlm_stream *stream, hlm_arena *arena,
                                      hlm_device_callback *callback) {
    callback->batch = index;
    const hlm_batch *batch = batch_of(stream, callback);
    callback->values = HLM_NEW(arena, double *, batch->arity);
    callback->jacobians = HLM_NEW(arena, double *, batch->arity);
    if (arena->failed) return HLM_FAIL_MEMORY(stream->context->error);
    hlm_slab_request(&callback->slab, &callback->residuals, share_out(batch, nullptr, callback));
    HLM_TRY(hlm_slab_allocate(&callback->slab, stream));
    share_out(batch, callback->residuals, callback);
    return HLM_OK;
}

hlm_status hlm_queue_callback(hlm_stream *stream, const hlm_device_callback *callback,
                              const hlm_device_formula *formula, const double *state,
                              bool with_jacobians) {
    const hlm_batch *batch = batch_of(stream, callback);
    evaluation e = {stream, callback, batch, formula->run};
    e.run.state = state;
    const bool gives_jacobians = with_jacobians && batch->difference_stretch == 0;
    for (int32_t slot = 0; slot < batch->arity; slot++) {
        gather(e, slot);
        if (!gives_jacobians) continue;
        const size_t bytes = (size_t)jacobian_size(batch, slot) * sizeof(double);
        hlm_stream_note(stream,
                        cudaMemsetAsync(callback->jacobians[slot], 0, bytes, stream->handle));
    }
    HLM_TRY(call(e, callback->residuals, gives_jacobians ? callback->jacobians : nullptr));
    const int32_t n = batch->residual_size;
    const placement residuals = {n, 1, 0, 1, with_jacobians ? n * (1 + hlm_batch_steps(batch)) : n};
    launch(e, pack_kernel, 1, e.run, residuals, (const double *)callback->residuals);
    for (int32_t slot = 0; slot < batch->arity && with_jacobians; slot++) {
        if (gives_jacobians)
            launch(e, pack_kernel, 1, e.run, place_jacobian(batch, slot),
                   (const double *)callback->jacobians[slot]);
        else
            HLM_TRY(queue_differences(e, slot));
    }
    return HLM_OK;
}

hlm_status hlm_check_callback_results(hlm_stream *stream, const hlm_device_callback *callback,
                                      const hlm_device_formula *formula) {
    const hlm_batch *batch = batch_of(stream, callback);
    const int32_t n = batch->residual_size;
    const int64_t size = hlm_results_size(batch->count, n);
    double *results = (double *)malloc((size_t)size * sizeof(double));
    if (!results) return HLM_FAIL_MEMORY(stream->context->error);
    hlm_copy(stream, results, formula->run.results, size);
    hlm_status status = hlm_stream_wait(stream);
    for (int64_t f = 0; f < batch->count && status == HLM_OK; f++)
        if (!isfinite(hlm_packed_chi2(n, batch->information + f * HLM_TRIANGLE(n),
                                      results + hlm_first_result(f, n))))
            status = hlm_blame_factor(stream->context->problem, batch, f, stream->context->error);
    free(results);
    return status;
}
