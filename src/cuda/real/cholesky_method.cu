/* The multifrontal Cholesky as a linear method. */
#include "cuda/cholesky.cuh"
#include "cuda/queue.cuh"

extern "C" {
#include "linear/symmetric.h"
}

namespace {

struct method {
    hlm_symmetric matrix;
    hlm_cuda_cholesky cholesky;
};

hlm_status analyse(hlm_queue *queue, const hlm_linear_system *system, void **state,
                   hlm_linear_plan *plan) {
    method *m = HLM_NEW_ZEROED(&queue->arena, method, 1);
    *state = m;
    if (!m) return HLM_FAIL_MEMORY(queue->context->error);
    hlm_request request = {};
    HLM_TRY(hlm_symmetric_analyse(queue, system, HLM_FOR_TILES, sizeof(hlm_real), &request,
                                  &m->matrix, plan));
    hlm_cuda_cholesky_request(&m->matrix.analysis, true, &request, &m->cholesky);
    HLM_REQUEST_ZEROED(&request, m->cholesky.failure, 1);
    HLM_TRY(hlm_queue_allocate(queue, &request));
    hlm_cuda_cholesky_place(&m->cholesky);
    m->cholesky.singular_below = system->singular_below;
    return HLM_OK;
}

hlm_status factor(void *state, const double *b) {
    const method *m = (const method *)state;
    hlm_symmetric_load(&m->matrix);
    hlm_queue_factor(hlm_stream_of(m->matrix.queue), m->cholesky,
                     {m->matrix.values, (double *)b, nullptr, nullptr, false, false, 0, nullptr},
                     0);
    return HLM_OK;
}

hlm_status finish(void *state, double *x) {
    const method *m = (const method *)state;
    hlm_queue_substitution(hlm_stream_of(m->matrix.queue), m->cholesky, x);
    return HLM_OK;
}

hlm_status solve(void *state, const double *b, double *x, const hlm_iteration_limits * /*limits*/) {
    const method *m = (const method *)state;
    hlm_queue_forward(hlm_stream_of(m->matrix.queue), m->cholesky, b);
    return finish(state, x);
}

hlm_status report(void *state, hlm_findings *findings) {
    const method *m = (const method *)state;
    int32_t failure = 0;
    HLM_TRY(hlm_queue_fetch(m->matrix.queue, &failure, m->cholesky.failure, sizeof failure));
    if (failure)
        findings->failed_column = m->matrix.analysis.supernodes.origin[m->cholesky.order - failure];
    return HLM_OK;
}

} // namespace

extern const hlm_linear_method HLM_R(hlm_cuda_cholesky_method) = {analyse, factor, finish,
                                                                  solve,   report, nullptr};
