#include "cuda/formulas.cuh"

#include <stdlib.h>

namespace {

HLM_DEVICE const double *information_of(const hlm_weighing &at, int64_t factor) {
    return at.information + factor * HLM_TRIANGLE(at.losses.residual_size);
}

__global__ void __launch_bounds__(HLM_SUM_THREADS) chi2_kernel(hlm_weighing at, hlm_sums *partial) {
    const int64_t factor = hlm_thread_number();
    const int32_t n = at.losses.residual_size;
    hlm_sums own = {};
    if (factor < at.count) {
        own.at[HLM_SUM_CHI2] = hlm_packed_chi2(n, information_of(at, factor),
                                               at.results + hlm_first_result(factor, n));
        own.at[HLM_SUM_COST] = hlm_factor_loss(at.losses, factor, own.at[HLM_SUM_CHI2]).cost;
    }
    hlm_block_sum(own, HLM_SUM_CHI2 + 1, partial + blockIdx.x);
}

/* A thread has one row of the terms of one factor. No size is a constant, so it takes the row in
 * pieces that fit its registers. */
__global__ void __launch_bounds__(HLM_SUM_THREADS) terms_kernel(hlm_weighing at, hlm_real *terms) {
    enum { PIECE = 8 };
    const int64_t group = hlm_thread_number() / HLM_PACK,
                  factor = group / at.steps * HLM_PACK + hlm_thread_number() % HLM_PACK;
    if (factor >= at.count) return;
    const int32_t n = at.losses.residual_size, row = (int32_t)(group % at.steps);
    const int64_t stride = at.steps * HLM_PACK;
    const double *w = information_of(at, factor),
                 *e = at.results + hlm_first_result(factor, n * (1 + at.steps)),
                 *j = e + n * HLM_PACK;
    const double weight =
        at.losses.table ? hlm_factor_loss(at.losses, factor, hlm_packed_chi2(n, w, e)).weight : 1;
    terms += factor * HLM_TERM_COUNT(at.steps);
    for (int32_t first = HLM_RESIDUAL_COLUMN; first <= row; first += PIECE) {
        double sums[PIECE] = {};
        for (int32_t r = 0; r < n; r++) {
            const double weighted =
                weight * hlm_weighted_entry(n, w, r, j + row * HLM_PACK, stride);
            HLM_UNROLL
            for (int32_t i = 0; i < PIECE; i++) {
                const int32_t column = HLM_MIN(first + i, row);
                sums[i] +=
                    weighted * (column < 0 ? -e[r * HLM_PACK] : j[r * stride + column * HLM_PACK]);
            }
        }
        HLM_UNROLL
        for (int32_t i = 0; i < PIECE; i++)
            if (first + i <= row) terms[hlm_term_index(row, first + i)] = sums[i];
    }
}

hlm_weighing evaluate(hlm_stream *stream, const hlm_device_formula *formula, const double *state,
                      const hlm_loss *losses, bool with_jacobians) {
    hlm_factor_run run = formula->run;
    run.state = state;
    void *kernel = formula->compiled.kernels[with_jacobians];
    if (kernel && run.count > 0) hlm_launch_compiled(stream, kernel, run);
    hlm_weighing at = formula->weighing;
    at.results = run.results, at.losses.table = losses;
    return at;
}

/* Entries are only ever added, so threads need no lock. Two may both compile one formula. */
struct cached {
    cached *next;
    char *source;
    int32_t device;
    hlm_compiled compiled;
};
cached *cache;

const cached *look_up(const char *source, int32_t device) {
    const cached *entry = __atomic_load_n(&cache, __ATOMIC_ACQUIRE);
    while (entry && (entry->device != device || strcmp(entry->source, source) != 0))
        entry = entry->next;
    return entry;
}

void keep(cached *entry) {
    while (!__atomic_compare_exchange_n(&cache, &entry->next, entry, false, __ATOMIC_RELEASE,
                                        __ATOMIC_RELAXED)) {
    }
}

} // namespace

cudaError_t hlm_load_formula_kernels() {
    const cudaError_t result = hlm_load_kernel(chi2_kernel);
    return result ? result : hlm_load_kernel(terms_kernel);
}

hlm_status hlm_compile_once(const hlm_program *program, int32_t device, hlm_compiled *compiled,
                            hlm_error *error) {
    char *source = hlm_program_source(program);
    if (!source) return HLM_FAIL_MEMORY(error);
    if (const cached *known = look_up(source, device)) {
        *compiled = known->compiled;
        free(source);
        return HLM_OK;
    }
    cached *fresh = (cached *)malloc(sizeof(cached));
    const hlm_status status =
        fresh ? hlm_compile(source, device, compiled, error) : HLM_FAIL_MEMORY(error);
    if (status != HLM_OK) {
        free(fresh);
        free(source);
        return status;
    }
    *fresh = {nullptr, source, device, *compiled};
    keep(fresh);
    return HLM_OK;
}

hlm_status hlm_formula_create(const hlm_problem *problem, const hlm_batch *batch,
                              hlm_stream *stream, hlm_arena *scratch, hlm_device_formula *formula) {
    const hlm_context *context = stream->context;
    if (batch->program)
        HLM_TRY(hlm_compile_once(batch->program, context->options->device.index, &formula->compiled,
                                 context->error));
    const int64_t count = batch->count, ends = count * batch->arity;
    if (count == 0) return HLM_OK;
    int32_t *value_at = HLM_NEW(scratch, int32_t, ends);
    if (!value_at) return HLM_FAIL_MEMORY(context->error);
    for (int64_t i = 0; i < ends; i++) value_at[i] = problem->variables[batch->variables[i]].offset;
    hlm_factor_run *run = &formula->run;
    hlm_weighing *weighing = &formula->weighing;
    run->count = weighing->count = batch->count;
    run->measurement_stride = batch->measurement_size;
    weighing->losses.residual_size = batch->residual_size;
    weighing->steps = hlm_batch_steps(batch);
    hlm_slab *slab = &formula->slab;
    hlm_slab_request(slab, &run->value_at, ends, value_at);
    hlm_slab_request(slab, &run->measurements, count * batch->measurement_size);
    hlm_slab_request(slab, &run->results,
                     hlm_results_size(count, batch->residual_size * (1 + weighing->steps)));
    hlm_slab_request(slab, &weighing->information, count * HLM_TRIANGLE(batch->residual_size));
    if (batch->losses) hlm_slab_request(slab, &weighing->losses.entry, count, batch->losses);
    return hlm_slab_allocate(slab, stream);
}

void hlm_queue_formula_chi2(hlm_stream *stream, const hlm_device_formula *formula,
                            const double *state, const hlm_loss *losses, hlm_sums *partial) {
    const hlm_weighing at = evaluate(stream, formula, state, losses, false);
    hlm_launch(chi2_kernel, hlm_blocks_for(at.count), HLM_SUM_THREADS, stream->handle, at, partial);
}

void hlm_queue_formula_terms(hlm_stream *stream, const hlm_device_formula *formula,
                             const double *state, const hlm_loss *losses, hlm_real *terms) {
    const hlm_weighing at = evaluate(stream, formula, state, losses, true);
    hlm_launch(terms_kernel, hlm_blocks_for(hlm_results_size(at.count, at.steps)), HLM_SUM_THREADS,
               stream->handle, at, terms);
}
