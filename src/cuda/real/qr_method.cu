/* The multifrontal QR as a linear method. */
#include "cuda/qr.cuh"
#include "cuda/queue.cuh"

extern "C" {
#include "linear/rectangular.h"
}

namespace {

struct method {
    hlm_rectangular matrix;
    hlm_cuda_qr qr;
};

void request_plan(const hlm_qr_plan &plan, int32_t entries, hlm_request *request, hlm_cuda_qr *qr) {
    qr->plan = plan;
    HLM_REQUEST_COPY(request, qr->plan.fronts, plan.front_count, plan.fronts);
    HLM_REQUEST_COPY(request, qr->plan.links, plan.link_count, plan.links);
    HLM_REQUEST_COPY(request, qr->plan.rows, plan.row_count, plan.rows);
    HLM_REQUEST_COPY(request, qr->plan.stairs, plan.column_count, plan.stairs);
    HLM_REQUEST_COPY(request, qr->plan.strips, plan.strip_count, plan.strips);
    HLM_REQUEST_COPY(request, qr->plan.entries, entries, plan.entries);
    HLM_REQUEST_COPY(request, qr->plan.overlaps, plan.overlap_count, plan.overlaps);
    HLM_REQUEST_COPY(request, qr->plan.sequence, plan.front_count, plan.sequence);
    HLM_REQUEST_COPY(request, qr->plan.tasks, plan.task_count, plan.tasks);
    HLM_REQUEST_ZEROED(request, qr->taken, plan.column_count);
    HLM_REQUEST(request, qr->places, plan.row_count);
}

hlm_status analyse(hlm_queue *queue, const hlm_linear_system *system, void **state,
                   hlm_linear_plan *plan) {
    method *m = HLM_NEW_ZEROED(&queue->arena, method, 1);
    *state = m;
    if (!m) return HLM_FAIL_MEMORY(queue->context->error);
    HLM_TRY(hlm_rectangular_analyse(queue, system, {HLM_FOR_TILES, HLM_TILE, HLM_TILE, 0},
                                    sizeof(hlm_real), &m->matrix, plan));
    /* Of the Cholesky factorization itself, nothing is needed. */
    hlm_analysis substitutions = m->matrix.analysis;
    substitutions.supernodes.entry_count = substitutions.tiles.task_count = 0;
    substitutions.tiles.workspace_size = m->matrix.plan.workspace_size;
    substitutions.tiles.counter_count = HLM_QR_COUNTERS * m->matrix.plan.front_count + 1;

    hlm_cuda_qr *qr = &m->qr;
    hlm_request request = {};
    hlm_cuda_cholesky_request(&substitutions, true, &request, &qr->factor);
    request_plan(m->matrix.plan, system->a.entries, &request, qr);
    HLM_TRY(hlm_queue_allocate(queue, &request));
    hlm_cuda_cholesky_place(&qr->factor);
    /* In the last counter's place, so as to be zeroed with the others. */
    qr->deaths = (hlm_qr_deaths *)(qr->factor.counters +
                                   (substitutions.tiles.counter_count - 1LL) * HLM_COUNTER_SPACING);
    qr->a = system->a;
    qr->dead_pivot = (hlm_real)hlm_dead_square(system->singular_below, sizeof(hlm_real));
    qr->dead_other = (hlm_real)hlm_dead_square(0, sizeof(hlm_real));
    return HLM_OK;
}

hlm_status factor(void *state, const double *b) {
    const method *m = (const method *)state;
    hlm_queue_strips(hlm_stream_of(m->matrix.queue), m->qr, b);
    return HLM_OK;
}

hlm_status finish(void *state, double *x) {
    const method *m = (const method *)state;
    hlm_queue_substitution(hlm_stream_of(m->matrix.queue), m->qr.factor, x);
    return HLM_OK;
}

hlm_status solve(void *state, const double *b, double *x, const hlm_iteration_limits * /*limits*/) {
    const method *m = (const method *)state;
    hlm_queue_forward(hlm_stream_of(m->matrix.queue), m->qr.factor, b);
    return finish(state, x);
}

hlm_status report(void *state, hlm_findings *findings) {
    const method *m = (const method *)state;
    const hlm_supernodes &columns = m->matrix.analysis.supernodes;
    hlm_qr_deaths deaths = {};
    HLM_TRY(hlm_queue_fetch(m->matrix.queue, &deaths, m->qr.deaths, sizeof deaths));
    findings->rank = columns.order - deaths.count;
    if (deaths.count) findings->failed_column = columns.origin[columns.order - deaths.from_first];
    return HLM_OK;
}

} // namespace

extern const hlm_linear_method HLM_R(hlm_cuda_qr_method) = {analyse, factor, finish,
                                                            solve,   report, nullptr};
