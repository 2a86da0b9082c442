/* The iteration on the GPU. The host waits once per trial step, for a few scalars. Only factors
 * that the caller evaluates on the host make the state travel. */
#include <stdio.h>
#include <stdlib.h>

#include "cuda/queue.cuh"
#include "cuda/work.cuh"

extern "C" {
#include "base/chunks.h"
}

static_assert(4 * HLM_BUILT_IN_TYPES + 16 <= hlm_slab::ARRAYS, "the problem's arrays fit a slab");

hlm_status hlm_fetch_results(hlm_work *work, hlm_scalars *results) {
    hlm_stream_enter(&work->stream, HLM_STAGE_OTHER);
    hlm_copy(&work->stream, results, work->results, 1);
    return hlm_stream_wait(&work->stream);
}

namespace {

int32_t count_devices() {
    int count = 0;
    return cudaGetDeviceCount(&count) == cudaSuccess ? count : 0;
}

hlm_status open_device(const hlm_options *options, char *name, size_t name_size, hlm_error *error) {
    int count = 0;
    HLM_TRY(hlm_cuda_status(cudaGetDeviceCount(&count), error));
    if (options->device.index >= count)
        return HLM_FAIL(error, HLM_UNAVAILABLE,
                        "there is no device cuda:%d; this machine has %d, counted from 0",
                        options->device.index, count);
    const hlm_device_scope scope(options->device.index);
    HLM_TRY(hlm_cuda_status(scope.result, error));
    cudaDeviceProp properties;
    HLM_TRY(hlm_cuda_status(cudaGetDeviceProperties(&properties, options->device.index), error));
    (void)snprintf(name, name_size, "%s", properties.name);
    return hlm_cuda_status(hlm_load_cholesky_kernels(), error);
}

hlm_status load_kernels(const hlm_options *options, hlm_error *error) {
    const hlm_device_scope scope(options->device.index);
    HLM_TRY(hlm_cuda_status(hlm_load_factor_kernels(), error));
    HLM_TRY(hlm_cuda_status(hlm_load_assembly_kernels(), error));
    HLM_TRY(hlm_cuda_status(hlm_load_step_kernels(), error));
    return hlm_cuda_status(hlm_load_schur_kernels((hlm_precision)options->precision), error);
}

hlm_status compile(const hlm_problem *problem, const hlm_options *options, hlm_error *error) {
    const hlm_device_scope scope(options->device.index);
    for (int32_t b = HLM_BUILT_IN_TYPES; b < problem->batch_count; b++) {
        const hlm_batch *batch = &problem->batches[b];
        if (!batch->program && !batch->on_device) continue;
        hlm_compiled compiled;
        HLM_TRY(hlm_cuda_status(hlm_load_formula_kernels(), error));
        HLM_TRY(batch->program
                    ? hlm_compile_once(batch->program, options->device.index, &compiled, error)
                    : hlm_cuda_status(hlm_load_callback_kernels(), error));
    }
    return HLM_OK;
}

hlm_status create_formulas(hlm_work *work, hlm_arena *scratch) {
    const hlm_problem *problem = work->context->problem;
    // NOLINTNEXTLINE(bugprone-sizeof-expression): these are pointers
    work->formulas = HLM_NEW_ZEROED(&work->arena, hlm_device_formula *, problem->batch_count);
    if (!work->formulas) return HLM_FAIL_MEMORY(work->context->error);
    work->batch_count = problem->batch_count;
    for (int32_t b = HLM_BUILT_IN_TYPES; b < problem->batch_count; b++) {
        if (!problem->batches[b].program && !problem->batches[b].on_device) continue;
        work->formulas[b] = HLM_NEW_ZEROED(&work->arena, hlm_device_formula, 1);
        if (!work->formulas[b]) return HLM_FAIL_MEMORY(work->context->error);
        HLM_TRY(hlm_formula_create(problem, &problem->batches[b], &work->stream, scratch,
                                   work->formulas[b]));
    }
    return HLM_OK;
}

hlm_status create_device_callbacks(hlm_work *work) {
    const hlm_problem *problem = work->context->problem;
    work->device_callbacks = HLM_NEW_ZEROED(&work->arena, hlm_device_callback,
                                            problem->batch_count - HLM_BUILT_IN_TYPES);
    if (!work->device_callbacks) return HLM_FAIL_MEMORY(work->context->error);
    for (int32_t b = HLM_BUILT_IN_TYPES; b < problem->batch_count; b++)
        if (problem->batches[b].on_device && problem->batches[b].count > 0)
            HLM_TRY(
                hlm_device_callback_create(b, &work->stream, &work->arena,
                                           &work->device_callbacks[work->device_callback_count++]));
    return HLM_OK;
}

void request_arrays(hlm_work *work, const hlm_gather_map &map, const int32_t *value_of) {
    const hlm_problem *problem = work->context->problem;
    const hlm_layout *layout = work->context->layout;
    const int32_t unknowns = work->layout.unknown_count = layout->unknown_count;
    const int32_t blocks = work->layout.block_count = hlm_pattern_blocks(&layout->pattern);
    const int32_t order = layout->rows;
    hlm_slab *slab = &work->problem_slab;
    int64_t partial_rows = hlm_blocks_for(HLM_MAX(blocks, unknowns));
    for (hlm_factor_type type = 0; type < HLM_BUILT_IN_TYPES; type++) {
        const hlm_batch *batch = &problem->batches[type];
        const int64_t count = batch->count;
        hlm_batch_view *view = &work->batches[type];
        hlm_slab_request(slab, &view->variables, count * batch->arity, batch->variables);
        hlm_slab_request(slab, &view->measurements, count * batch->measurement_size);
        hlm_slab_request(slab, &view->information, count * HLM_TRIANGLE(batch->residual_size));
        if (batch->losses) hlm_slab_request(slab, &view->losses.entry, count, batch->losses);
    }
    for (int32_t b = 0; b < problem->batch_count; b++)
        partial_rows += hlm_blocks_for(problem->batches[b].count);
    hlm_slab_request(slab, &work->layout.unknowns, unknowns, layout->unknowns);
    hlm_slab_request(slab, &work->layout.blocks, blocks + 1, map.blocks);
    hlm_slab_request(slab, &work->layout.sources, map.source_count, map.sources);
    work->layout.piece_count = map.piece_count;
    hlm_slab_request(slab, &work->layout.pieces, map.piece_count, map.pieces);
    hlm_slab_request(slab, &work->value_of, problem->variable_count, value_of);
    hlm_slab_request(slab, &work->state, problem->value_count);
    hlm_slab_request(slab, &work->trial, problem->value_count);
    hlm_slab_request(slab, &work->terms, map.term_count);
    hlm_slab_request(slab, &work->system.matrix, hlm_pattern_values(&layout->pattern));
    hlm_slab_request(slab, &work->system.rhs, order);
    hlm_slab_request(slab, &work->system.scale, order);
    hlm_slab_request(slab, &work->system.newton, order);
    if (layout->held) hlm_slab_request(slab, &work->system.held, order, layout->held);
    hlm_slab_request(slab, &work->partial, partial_rows);
    hlm_slab_request(slab, &work->losses, problem->loss_count);
    hlm_slab_request(slab, &work->results, 1);
    work->system.borrowed_rows = hlm_borrowed_rows(work->context);
    work->system.scale_is_identity = work->context->options->damping == HLM_DAMPING_IDENTITY;
    work->system.scale_remembers = work->context->is_fit && !work->context->schur;
}

hlm_status set_up(hlm_work *work, hlm_arena *scratch) {
    hlm_context *context = work->context;
    const hlm_problem *problem = context->problem;
    double mark = hlm_now();
    HLM_TRY(hlm_stream_create(&work->stream, context));
    hlm_callbacks_create(problem, HLM_WITH_TERMS | HLM_WITHOUT_FORMULAS | HLM_WITHOUT_DEVICES,
                         &work->arena, &work->callbacks);
    work->first_term = HLM_NEW(&work->arena, int64_t, problem->batch_count);
    if (work->callbacks.count > 0)
        work->callback_state = HLM_NEW(&work->arena, double, problem->value_count);
    int32_t *value_of = HLM_NEW(scratch, int32_t, problem->variable_count);
    if (work->arena.failed || scratch->failed) return HLM_FAIL_MEMORY(context->error);
    context->stage_seconds[HLM_STAGE_ALLOCATION] += hlm_lap(&mark);

    hlm_gather_map map;
    HLM_TRY(hlm_gather_map_build(problem, context->layout, scratch, &map, context->error));
    for (int32_t b = 0; b < problem->batch_count; b++) work->first_term[b] = map.first_term[b];
    for (int32_t v = 0; v < problem->variable_count; v++)
        value_of[v] = problem->variables[v].offset;
    context->stage_seconds[HLM_STAGE_ANALYSIS] += hlm_lap(&mark);

    HLM_TRY(create_formulas(work, scratch));
    HLM_TRY(create_device_callbacks(work));
    request_arrays(work, map, value_of);
    HLM_TRY(hlm_slab_allocate(&work->problem_slab, &work->stream));
    hlm_stream_note(&work->stream,
                    cudaMemsetAsync(work->results, 0, sizeof(hlm_scalars), work->stream.handle));
    return HLM_OK;
}

hlm_status create(hlm_context *context, hlm_work **created) {
    hlm_work *work = *created = (hlm_work *)calloc(1, sizeof(hlm_work));
    if (!work) return HLM_FAIL_MEMORY(context->error);
    work->context = context;
    context->device_work = work;
    work->device = context->options->device.index;
    const hlm_device_scope scope(work->device);
    hlm_arena scratch = {};
    const hlm_status status = set_up(work, &scratch);
    hlm_arena_release(&scratch);
    return status;
}

hlm_status attach(hlm_work *work, const hlm_analysis *analysis) {
    const hlm_device_scope scope(work->device);
    work->origin = analysis->supernodes.origin;
    hlm_request request = {};
    hlm_cuda_cholesky_request(analysis, false, &request, &work->cholesky);
    HLM_TRY(
        hlm_slab_allocate_arrays(&work->factor_slab, &work->stream, request.arrays, request.count));
    hlm_cuda_cholesky_place(&work->cholesky);
    work->cholesky.failure = &work->results->failure;
    work->cholesky.singular_below = fmax(work->context->options->linear.singular_below, 0.0);
    return HLM_OK;
}

void destroy(hlm_work *work) {
    const hlm_device_scope scope(work->device);
    for (int32_t b = 0; b < work->batch_count; b++)
        if (work->formulas[b]) hlm_slab_release(&work->formulas[b]->slab);
    for (int32_t c = 0; c < work->device_callback_count; c++)
        hlm_slab_release(&work->device_callbacks[c].slab);
    hlm_reductions_close(&work->reductions);
    hlm_slab_release(&work->schur_slab);
    hlm_slab_release(&work->factor_slab);
    hlm_slab_release(&work->problem_slab);
    hlm_stream_destroy(&work->stream);
    hlm_arena_release(&work->arena);
    free(work);
}

hlm_status load_factors(hlm_work *work) {
    const hlm_device_scope scope(work->device);
    double mark = hlm_now();
    for (int32_t b = 0; b < work->batch_count; b++) {
        const hlm_batch *batch = &work->context->problem->batches[b];
        const hlm_device_formula *formula = work->formulas[b];
        if (batch->evaluate && !formula) continue;
        const int64_t count = batch->count;
        const double *measurements =
            formula ? formula->run.measurements : work->batches[b].measurements;
        const double *information =
            formula ? formula->weighing.information : work->batches[b].information;
        hlm_copy(&work->stream, (double *)measurements, batch->measurements,
                 count * batch->measurement_size);
        hlm_copy(&work->stream, (double *)information, batch->information,
                 count * HLM_TRIANGLE(batch->residual_size));
    }
    work->context->stage_seconds[HLM_STAGE_TRANSFER] += hlm_lap(&mark);
    return HLM_OK;
}

const hlm_loss *losses_of(const hlm_work *work, int32_t batch) {
    const hlm_problem *problem = work->context->problem;
    return hlm_losses_of(problem, &problem->batches[batch]).table ? work->losses : nullptr;
}

hlm_batch_view view_of(const hlm_work *work, hlm_factor_type type, const double *state) {
    hlm_batch_view view = work->batches[type];
    view.value_of = work->value_of;
    view.state = state;
    view.losses.table = losses_of(work, type);
    return view;
}

hlm_status fetch_state(hlm_work *work, const double *state, double *on_host) {
    hlm_stream_enter(&work->stream, HLM_STAGE_TRANSFER);
    hlm_copy(&work->stream, on_host, state, work->context->problem->value_count);
    return hlm_stream_wait(&work->stream);
}

hlm_status queue_callbacks(hlm_work *work, const double *state, bool with_jacobians) {
    for (int32_t c = 0; c < work->device_callback_count; c++) {
        const hlm_device_callback *callback = &work->device_callbacks[c];
        HLM_TRY(hlm_queue_callback(&work->stream, callback, work->formulas[callback->batch], state,
                                   with_jacobians));
    }
    return HLM_OK;
}

/* Adds the trial's chi2 to the rows of partial sums that are there, and brings the totals back. */
hlm_status judge_trial(hlm_work *work, int64_t rows, hlm_scalars *results) {
    HLM_TRY(queue_callbacks(work, work->trial, false));
    for (hlm_factor_type type = 0; type < HLM_BUILT_IN_TYPES; type++) {
        const int32_t count = work->context->problem->batches[type].count;
        hlm_queue_chi2(&work->stream, type, view_of(work, type, work->trial), count,
                       work->partial + rows);
        rows += hlm_blocks_for(count);
    }
    for (int32_t b = HLM_BUILT_IN_TYPES; b < work->batch_count; b++) {
        if (!work->formulas[b]) continue;
        hlm_queue_formula_chi2(&work->stream, work->formulas[b], work->trial, losses_of(work, b),
                               work->partial + rows);
        rows += hlm_blocks_for(work->formulas[b]->run.count);
    }
    hlm_queue_total(&work->stream, work->partial, rows, &work->results->total);
    return hlm_fetch_results(work, results);
}

hlm_status add_callback_score(hlm_work *work, const double *state, hlm_score *score) {
    double mark = hlm_now();
    const hlm_status status =
        hlm_callbacks_add_score(&work->callbacks, state, score, nullptr, work->context->error);
    work->context->stage_seconds[HLM_STAGE_UPDATE] += hlm_lap(&mark);
    return status;
}

hlm_status load(hlm_work *work, const double *state, hlm_score *score) {
    const hlm_device_scope scope(work->device);
    const int32_t count = work->context->problem->value_count;
    hlm_stream_enter(&work->stream, HLM_STAGE_TRANSFER);
    hlm_copy(&work->stream, work->losses, work->context->problem->losses,
             work->context->problem->loss_count);
    hlm_copy(&work->stream, work->state, state, count);
    hlm_copy(&work->stream, work->trial, work->state, count);
    if (work->system.scale_remembers)
        hlm_stream_note(&work->stream,
                        cudaMemsetAsync(work->system.scale, 0,
                                        work->context->layout->rows * sizeof(hlm_real),
                                        work->stream.handle));
    hlm_stream_enter(&work->stream, HLM_STAGE_UPDATE);
    hlm_scalars results = {};
    HLM_TRY(judge_trial(work, 0, &results));
    *score = {results.total.at[HLM_SUM_COST], results.total.at[HLM_SUM_CHI2]};
    for (int32_t c = 0; c < work->device_callback_count && !isfinite(score->chi2); c++) {
        const hlm_device_callback *callback = &work->device_callbacks[c];
        HLM_TRY(
            hlm_check_callback_results(&work->stream, callback, work->formulas[callback->batch]));
    }
    return add_callback_score(work, state, score);
}

hlm_status store(hlm_work *work, double *state) {
    const hlm_device_scope scope(work->device);
    return fetch_state(work, work->state, state);
}

hlm_status upload_callback_terms(hlm_work *work) {
    HLM_TRY(fetch_state(work, work->state, work->callback_state));
    double mark = hlm_now();
    HLM_TRY(hlm_callbacks_linearize(&work->callbacks, work->callback_state, work->context->error));
    work->context->stage_seconds[HLM_STAGE_LINEARIZE] += hlm_lap(&mark);
    hlm_stream_enter(&work->stream, HLM_STAGE_TRANSFER);
    for (int32_t b = 0; b < work->callbacks.count; b++) {
        const hlm_callback_batch *ours = &work->callbacks.batches[b];
        const hlm_batch *batch = &work->context->problem->batches[ours->batch];
        const int64_t steps = hlm_batch_steps(batch);
        hlm_copy(&work->stream, work->terms + work->first_term[ours->batch], ours->terms,
                 batch->count * HLM_TERM_COUNT(steps));
    }
    return HLM_OK;
}

hlm_status linearize(hlm_work *work) {
    const hlm_device_scope scope(work->device);
    if (work->callbacks.count > 0) HLM_TRY(upload_callback_terms(work));
    hlm_stream_enter(&work->stream, HLM_STAGE_LINEARIZE);
    HLM_TRY(queue_callbacks(work, work->state, true));
    for (hlm_factor_type type = 0; type < HLM_BUILT_IN_TYPES; type++)
        hlm_queue_terms(&work->stream, type, view_of(work, type, work->state),
                        work->context->problem->batches[type].count,
                        work->terms + work->first_term[type]);
    for (int32_t b = HLM_BUILT_IN_TYPES; b < work->batch_count; b++)
        if (work->formulas[b])
            hlm_queue_formula_terms(&work->stream, work->formulas[b], work->state,
                                    losses_of(work, b), work->terms + work->first_term[b]);
    hlm_queue_assembly(&work->stream, work->layout, work->terms, work->system);
    hlm_stream_enter(&work->stream, HLM_STAGE_OTHER);
    return HLM_OK;
}

hlm_status try_step(hlm_work *work, const hlm_trial *trial, hlm_outcome *outcome) {
    const hlm_device_scope scope(work->device);
    if (trial->solve)
        hlm_queue_solve(&work->stream, work->cholesky, work->system, (hlm_real)trial->damping);
    hlm_scalars results = {};
    if (trial->solve && work->device_callback_count > 0) { /* they must not see a failed step */
        HLM_TRY(hlm_fetch_results(work, &results));
        *outcome = {hlm_failed_row(work, results), false, {}};
        if (outcome->failed_row != HLM_NONE) return HLM_OK;
    }
    hlm_stream_enter(&work->stream, HLM_STAGE_UPDATE);
    hlm_queue_step(&work->stream, work->layout, work->system, trial->mix, work->state, work->trial,
                   work->partial);
    HLM_TRY(judge_trial(work, hlm_blocks_for(work->layout.unknown_count), &results));
    outcome->failed_row = trial->solve ? hlm_failed_row(work, results) : HLM_NONE;
    outcome->unfinished = false;
    memcpy(outcome->sums, results.total.at, sizeof outcome->sums);
    if (work->callbacks.count == 0 || outcome->failed_row != HLM_NONE) return HLM_OK;
    HLM_TRY(fetch_state(work, work->trial, work->callback_state));
    hlm_score score = {};
    HLM_TRY(add_callback_score(work, work->callback_state, &score));
    outcome->sums[HLM_SUM_COST] += score.cost;
    outcome->sums[HLM_SUM_CHI2] += score.chi2;
    return HLM_OK;
}

void accept_trial(hlm_work *work) {
    double *old = work->state;
    work->state = work->trial;
    work->trial = old;
}

hlm_status measure_descent(hlm_work *work, double sums[HLM_DESCENT_SUM_COUNT]) {
    const hlm_device_scope scope(work->device);
    hlm_stream_enter(&work->stream, HLM_STAGE_UPDATE);
    hlm_queue_descent(&work->stream, work->layout, work->system, work->partial);
    hlm_queue_total(&work->stream, work->partial, hlm_blocks_for(work->layout.block_count),
                    &work->results->total);
    hlm_scalars results = {};
    HLM_TRY(hlm_fetch_results(work, &results));
    memcpy(sums, results.total.at, HLM_DESCENT_SUM_COUNT * sizeof(double));
    return HLM_OK;
}

void copy_system(hlm_work *work, hlm_normal_system to, hlm_normal_system from) {
    const hlm_pattern *pattern = &work->context->layout->pattern;
    hlm_stream_enter(&work->stream, HLM_STAGE_TRANSFER);
    hlm_copy(&work->stream, to.matrix, from.matrix, hlm_pattern_values(pattern));
    hlm_copy(&work->stream, to.rhs, from.rhs, hlm_pattern_order(pattern));
    hlm_copy(&work->stream, to.scale, from.scale, hlm_pattern_order(pattern));
}

hlm_status solve_system(hlm_work *work, hlm_normal_system system, double damping, int32_t *row) {
    const hlm_device_scope scope(work->device);
    copy_system(work, work->system, system);
    hlm_queue_solve(&work->stream, work->cholesky, work->system, (hlm_real)damping);
    hlm_stream_enter(&work->stream, HLM_STAGE_TRANSFER);
    hlm_copy(&work->stream, system.newton, work->system.newton, work->cholesky.order);
    hlm_scalars results = {};
    HLM_TRY(hlm_fetch_results(work, &results));
    *row = hlm_failed_row(work, results);
    return HLM_OK;
}

hlm_status fetch_system(hlm_work *work, hlm_normal_system system) {
    const hlm_device_scope scope(work->device);
    copy_system(work, system, work->system);
    return hlm_stream_wait(&work->stream);
}

const hlm_backend BACKEND = {HLM_FOR_TILES,
                             &hlm_cuda_executor,
                             &hlm_cuda_device,
                             count_devices,
                             open_device,
                             load_kernels,
                             compile,
                             create,
                             attach,
                             destroy,
                             load_factors,
                             load,
                             store,
                             linearize,
                             try_step,
                             accept_trial,
                             measure_descent,
                             solve_system,
                             fetch_system,
                             nullptr};

} // namespace

extern "C" HLM_API const hlm_backend *hlm_backend_entry(const char *version) {
    hlm_keep_no_chunks(); /* the library keeps enough */
    return strcmp(version, HLM_VERSION) == 0 ? &BACKEND : nullptr;
}
