#include "krylov/method.h"

#include "base/clock.h"
#include "linear/csr.h"

typedef struct {
    hlm_krylov_device device;
    hlm_queue *queue;
    const hlm_linear_system *system;
    hlm_krylov k;
    hlm_progress seen;
    bool has_solved, has_seen_end;
} method;

static hlm_status plan_operator(method *m, const hlm_csr *pattern, const hlm_csr *on_device,
                                hlm_request *request, hlm_operator *a) {
    const int32_t all_rows[] = {0, pattern->rows};
    const hlm_rows_to_slice rows = {pattern, on_device, 1, all_rows, m->device.block_threads};
    if (!hlm_slice_rows(rows, &m->queue->arena, request, &a->slicing))
        return HLM_FAIL_MEMORY(m->queue->context->error);
    if (sizeof(hlm_real) != sizeof(double)) HLM_REQUEST(request, a->values, pattern->entries);
    return HLM_OK;
}

static hlm_status plan_preconditioner(method *m, hlm_request *request, hlm_linear_plan *plan) {
    hlm_krylov *k = &m->k;
    k->preconditioner = m->queue->context->options->linear.preconditioner;
    if (k->preconditioner == HLM_PRECONDITIONER_AUTO)
        k->preconditioner = HLM_PRECONDITIONER_BLOCK_JACOBI;
    const bool is_incomplete = k->preconditioner == HLM_PRECONDITIONER_INCOMPLETE_CHOLESKY;
    if (is_incomplete && k->solver == HLM_SOLVER_CGLS)
        return HLM_FAIL(m->queue->context->error, HLM_BAD_INPUT,
                        "incomplete-cholesky needs the normal matrix, which cgls never forms; use "
                        "solver pcg, or preconditioner block-jacobi, jacobi or none");
    HLM_TRY(hlm_choose_tiling(m->queue, m->system, k->preconditioner, request, &k->tiling));
    HLM_REQUEST(request, k->tiles, k->tiling.values);
    HLM_REQUEST(request, k->diagonal, k->tiling.order);
    if (is_incomplete) {
        HLM_TRY(hlm_plan_levels(m->queue, m->system, m->device.block_threads, request, &k->levels,
                                &plan->ordering));
        HLM_REQUEST(request, k->eliminated, k->levels.factor.entries);
        HLM_REQUEST(request, k->factor, k->levels.factor.entries);
    }
    plan->preconditioner = HLM_PRECONDITIONER_NAMES[k->preconditioner];
    if (k->preconditioner != HLM_PRECONDITIONER_NONE)
        plan->nonzeros = (int64_t)k->tiling.values + k->levels.factor.entries / 2;
    return HLM_OK;
}

hlm_status HLM_R(hlm_krylov_analyse)(hlm_krylov_device device, hlm_queue *queue,
                                     const hlm_linear_system *system, void **state,
                                     hlm_linear_plan *plan) {
    method *m = *state = HLM_NEW(&queue->arena, method, 1);
    if (!m) return HLM_FAIL_MEMORY(queue->context->error);
    *m = (method){.device = device, .queue = queue, .system = system, .k.solver = system->solver};
    hlm_krylov *k = &m->k;
    hlm_request request = {0};
    HLM_TRY(plan_preconditioner(m, &request, plan));
    HLM_TRY(plan_operator(m, &system->pattern, &system->a, &request, &k->a));
    if (k->solver == HLM_SOLVER_CGLS) {
        HLM_TRY(plan_operator(m, &system->transposed_pattern, &system->transposed, &request,
                              &k->transposed));
        k->longest_column = hlm_longest_row(&system->transposed_pattern);
    }
    const int32_t rows = system->pattern.rows, columns = system->pattern.columns;
    HLM_REQUEST(&request, k->r[0], rows);
    HLM_REQUEST(&request, k->q, rows);
    HLM_REQUEST(&request, k->r[1], columns);
    HLM_REQUEST(&request, k->z, columns);
    HLM_REQUEST(&request, k->p, columns);
    HLM_REQUEST(&request, k->x, columns);
    HLM_REQUEST_ZEROED(&request, k->progress, 1);
    HLM_REQUEST(&request, k->partial_dots, 2 * HLM_MOST_CREW_BLOCKS);
    HLM_REQUEST_ZEROED(&request, k->arrivals, 1);
    return hlm_queue_allocate(queue, &request);
}

static void find_values(hlm_operator *a, const hlm_csr *given) {
    a->given = *given;
    if (sizeof(hlm_real) == sizeof(double)) a->values = (hlm_real *)given->values;
}

hlm_status HLM_R(hlm_krylov_factor)(void *state, const double *b) {
    (void)b;
    method *m = state;
    find_values(&m->k.a, &m->system->a);
    if (m->k.solver == HLM_SOLVER_CGLS) find_values(&m->k.transposed, &m->system->transposed);
    m->device.run(m->queue, &m->k, HLM_KRYLOV_PREPARE);
    m->has_solved = false;
    return HLM_OK;
}

static hlm_status look(method *m) {
    HLM_TRY(hlm_queue_fetch(m->queue, &m->seen, m->k.progress, sizeof m->seen));
    m->has_seen_end = m->seen.end != HLM_ITERATING;
    return HLM_OK;
}

hlm_status HLM_R(hlm_krylov_solve)(void *state, const double *b, double *x,
                                   const hlm_iteration_limits *limits) {
    method *m = state;
    hlm_krylov *k = &m->k;
    const hlm_krylov_job job = k->solver == HLM_SOLVER_CGLS ? HLM_KRYLOV_CGLS : HLM_KRYLOV_PCG;
    k->b = b;
    k->answer = x;
    k->limits = *limits;
    m->has_solved = true;
    m->has_seen_end = false;
    for (int64_t done = 0; !m->has_seen_end; done += limits->poll_every) {
        const int64_t next = done + limits->poll_every;
        k->resumes = done > 0;
        k->pause_at = next > done && next < k->limits.iterations ? (int32_t)next : HLM_NONE;
        m->device.run(m->queue, k, job);
        if (k->pause_at == HLM_NONE) break;
        HLM_TRY(look(m));
        if (hlm_now() >= limits->deadline) k->limits.iterations = k->pause_at;
    }
    return HLM_OK;
}

hlm_status HLM_R(hlm_krylov_report)(void *state, hlm_findings *findings) {
    method *m = state;
    if (!m->has_solved) return HLM_OK;
    if (!m->has_seen_end) HLM_TRY(look(m));
    findings->iterations = m->seen.iterations;
    findings->end = (hlm_solve_end)m->seen.end;
    return HLM_OK;
}
