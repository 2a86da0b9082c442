/* Runs the Schur solvers' kernels on the stream. */
#include "cuda/schur_launch.cuh"
#include "cuda/work.cuh"

static_assert((int)HLM_MAX_ARRAYS <= (int)hlm_slab::ARRAYS, "a Schur solver's arrays fit a slab");

namespace {

const hlm_schur_launch *const LAUNCHES[] = {hlm_schur_double, hlm_schur_mixed, hlm_schur_single};

hlm_status allocate(hlm_work *work, const hlm_array *arrays, int32_t count) {
    const hlm_device_scope scope(work->device);
    if (work->context->company)
        HLM_TRY(hlm_reductions_open(&work->reductions, work->context, work->device));
    return hlm_slab_allocate_arrays(&work->schur_slab, &work->stream, arrays, count);
}

hlm_resident resident(hlm_work *work) {
    return {work->system, work->state, work->trial, work->losses};
}

void upload(hlm_work *work, void *to, const void *from, size_t bytes) {
    const hlm_device_scope scope(work->device);
    hlm_copy(&work->stream, (char *)to, (const char *)from, (int64_t)bytes);
}

hlm_status download(hlm_work *work, void *to, const void *from, size_t bytes) {
    const hlm_device_scope scope(work->device);
    hlm_copy(&work->stream, (char *)to, (const char *)from, (int64_t)bytes);
    return hlm_stream_wait_within_stage(&work->stream);
}

void enter(hlm_work *work, hlm_stage stage) {
    const hlm_device_scope scope(work->device);
    hlm_stream_enter(&work->stream, stage);
}

void run(hlm_work *work, hlm_schur_kernel kernel, const hlm_schur_data *data, int64_t items) {
    const hlm_device_scope scope(work->device);
    const hlm_schur_launch launch = LAUNCHES[work->context->options->precision][kernel];
    int32_t threads = launch.threads_per_item;
    if (kernel == HLM_KERNEL_sum_columns) threads = HLM_SUM_THREADS;
    if (kernel == HLM_KERNEL_multiply_segment)
        threads = HLM_WARP * hlm_warps_per_product(data->columns);
    const int64_t blocks = hlm_blocks_for(items * threads);
    hlm_launch(launch.kernel, blocks, HLM_SUM_THREADS, work->stream.handle, *data, items);
    if (launch.totals)
        hlm_queue_total(&work->stream, (const hlm_sums *)data->partial_sums, blocks,
                        (hlm_sums *)data->totals + data->total);
}

void evaluate(hlm_work *work, int32_t batch, hlm_factor_run factors, const hlm_schur_data *data) {
    const hlm_device_scope scope(work->device);
    hlm_launch_compiled(&work->stream, work->formulas[batch]->compiled.kernels[data != nullptr],
                        factors);
    if (data) run(work, HLM_KERNEL_linearize_results, data, factors.count);
}

hlm_status solve(hlm_work *work, hlm_normal_system system, double damping, int32_t *failed_row) {
    const hlm_device_scope scope(work->device);
    hlm_queue_solve(&work->stream, work->cholesky, system, (hlm_real)damping);
    hlm_scalars results = {};
    HLM_TRY(hlm_fetch_results(work, &results));
    *failed_row = hlm_failed_row(work, results);
    return HLM_OK;
}

hlm_status sum_over_ranks(hlm_work *work, double *numbers, int64_t count) {
    const hlm_device_scope scope(work->device);
    return hlm_reductions_sum(&work->reductions, &work->stream, numbers, count);
}

} // namespace

const hlm_executor hlm_cuda_executor = {allocate, resident, upload, download,      enter,
                                        run,      evaluate, solve,  sum_over_ranks};

cudaError_t hlm_load_schur_kernels(hlm_precision precision) {
    for (int32_t kernel = 0; kernel < HLM_COMMON_KERNEL_COUNT; kernel++)
        if (const cudaError_t result = hlm_load_kernel(LAUNCHES[precision][kernel].kernel))
            return result;
    return cudaSuccess;
}
