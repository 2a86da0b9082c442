/* The built-in factors, one to a thread. */
#include "cuda/kernels.cuh"

namespace {

template <hlm_factor_type type>
__global__ void __launch_bounds__(HLM_SUM_THREADS)
    chi2_kernel(hlm_batch_view view, int32_t count, hlm_sums *partial) {
    const int32_t factor = (int32_t)hlm_thread_number();
    hlm_sums own = {};
    if (factor < count) {
        own.at[HLM_SUM_CHI2] = hlm_batch_chi2(type, view, &factor);
        own.at[HLM_SUM_COST] = hlm_factor_loss(view.losses, factor, own.at[HLM_SUM_CHI2]).cost;
    }
    hlm_block_sum(own, HLM_SUM_CHI2 + 1, partial + blockIdx.x);
}

/* Small blocks spread a small problem over all multiprocessors. */
enum { TERMS_THREADS = 64 };

template <hlm_factor_type type>
__global__ void __launch_bounds__(TERMS_THREADS)
    terms_kernel(hlm_batch_view view, int32_t count, hlm_real *terms) {
    const int32_t factor = (int32_t)hlm_thread_number();
    const int32_t steps = hlm_shape_steps(hlm_shape_of(type));
    if (factor < count)
        hlm_batch_terms(type, view, &factor, terms + (int64_t)factor * HLM_TERM_COUNT(steps));
}

struct factor_kernels {
    void (*chi2)(hlm_batch_view, int32_t, hlm_sums *);
    void (*terms)(hlm_batch_view, int32_t, hlm_real *);
};

#define KERNELS_ROW(type, ...) {chi2_kernel<type>, terms_kernel<type>},
const factor_kernels KERNELS[] = {HLM_FACTOR_TABLE(KERNELS_ROW)};

} // namespace

cudaError_t hlm_load_factor_kernels() {
    for (const factor_kernels &kernels : KERNELS) {
        if (const cudaError_t result = hlm_load_kernel(kernels.chi2)) return result;
        if (const cudaError_t result = hlm_load_kernel(kernels.terms)) return result;
    }
    return cudaSuccess;
}

void hlm_queue_chi2(hlm_stream *stream, hlm_factor_type type, hlm_batch_view view, int32_t count,
                    hlm_sums *partial) {
    hlm_launch(KERNELS[type].chi2, hlm_blocks_for(count), HLM_SUM_THREADS, stream->handle, view,
               count, partial);
}

void hlm_queue_terms(hlm_stream *stream, hlm_factor_type type, hlm_batch_view view, int32_t count,
                     hlm_real *terms) {
    hlm_launch(KERNELS[type].terms, HLM_CEIL_DIV(count, TERMS_THREADS), TERMS_THREADS,
               stream->handle, view, count, terms);
}
