#include "krylov/method.h"

#include "base/clock.h"
#include "linear/csr.h"
#include "linear/traits.h"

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
    const bool is_unsymmetric = hlm_is_unsymmetric(k->solver);
    k->preconditioner = hlm_preconditioner_of(&m->queue->context->options->linear, k->solver);
    hlm_blocks blocks;
    HLM_TRY(hlm_choose_blocks(m->queue, m->system, k->preconditioner, &blocks));
    HLM_TRY(hlm_plan_tiling(m->queue, blocks, is_unsymmetric, request, &k->tiling));
    HLM_REQUEST(request, k->tiles, k->tiling.values);
    HLM_REQUEST(request, k->diagonal, k->tiling.order);
    if (is_unsymmetric) {
        HLM_REQUEST(request, k->row_size, k->tiling.order);
        HLM_REQUEST(request, k->column_size, k->tiling.order);
        HLM_REQUEST(request, k->pivot_row, k->tiling.order);
    }
    if (hlm_is_incomplete(k->preconditioner)) {
        HLM_TRY(hlm_plan_levels(m->queue, m->system, blocks, m->device.block_threads, request,
                                &k->levels, &plan->ordering));
        HLM_REQUEST(request, k->eliminated, k->levels.factor.entries);
        HLM_REQUEST(request, k->factor, k->levels.factor.entries);
    }
    plan->preconditioner = HLM_PRECONDITIONER_NAMES[k->preconditioner];
    if (k->preconditioner != HLM_PRECONDITIONER_NONE)
        plan->nonzeros =
            (int64_t)k->tiling.values + k->levels.factor.entries / (is_unsymmetric ? 1 : 2);
    return HLM_OK;
}

/* With restart auto, a slow cycle may grow for as long as its vectors take little memory. */
static hlm_status plan_subspace(method *m, hlm_request *request) {
    enum { SHORTEST = 30, LONGEST = 300, SMALL_BASIS = 1 << 24 };
    enum { MOST_PIECES = 2048, LEAST_PIECE_ROWS = 128 };
    const int32_t asked = m->queue->context->options->linear.restart;
    const int64_t n = HLM_MAX(m->system->pattern.rows, 1);
    const int64_t affordable = HLM_MAX(SHORTEST, HLM_MIN(SMALL_BASIS / n, LONGEST));
    const int64_t longest = HLM_MIN(asked > 0 ? asked : affordable, n);
    HLM_TRY(hlm_queue_afford(m->queue, 2.0 * sizeof(hlm_real) * (double)(longest * n)));
    hlm_subspace *v = &m->k.subspace;
    v->longest = (int32_t)longest;
    v->shortest = asked > 0 ? asked : SHORTEST;
    v->piece_rows = (int32_t)HLM_ROUND_UP(HLM_CEIL_DIV(n, MOST_PIECES), LEAST_PIECE_ROWS);
    v->pieces = (int32_t)HLM_CEIL_DIV(n, v->piece_rows);
    HLM_REQUEST(request, v->basis, (longest + 1) * n);
    HLM_REQUEST(request, v->directions, longest * n);
    HLM_REQUEST(request, v->parts, longest * v->pieces);
    HLM_REQUEST(request, v->projections, longest);
    HLM_REQUEST(request, v->triangle, (longest + 1) * (longest + 1));
    HLM_REQUEST(request, v->normal, longest);
    HLM_REQUEST(request, v->weights, longest);
    return HLM_OK;
}

static hlm_status allocate_vectors(method *m, hlm_request *request) {
    hlm_krylov *k = &m->k;
    const int64_t rows = m->system->pattern.rows, columns = m->system->pattern.columns;
    const int64_t before_tiled = k->levels.count ? 2 * columns : 0;
    if (k->solver == HLM_SOLVER_FGMRES) {
        HLM_TRY(plan_subspace(m, request));
    } else {
        HLM_REQUEST(request, k->r[0], rows);
        HLM_REQUEST(request, k->r[1], columns);
    }
    if (k->solver == HLM_SOLVER_BICGSTAB) {
        HLM_REQUEST(request, k->direction, rows);
        HLM_REQUEST(request, k->t, rows);
    }
    HLM_REQUEST(request, k->q, rows);
    HLM_REQUEST(request, k->z, before_tiled + columns);
    HLM_REQUEST(request, k->p, columns);
    HLM_REQUEST(request, k->x, columns);
    HLM_REQUEST_ZEROED(request, k->progress, 1);
    HLM_REQUEST(request, k->partial_dots, 2 * HLM_MOST_CREW_BLOCKS);
    HLM_REQUEST_ZEROED(request, k->arrivals, 1);
    HLM_TRY(hlm_queue_allocate(m->queue, request));
    k->tiled = k->z + before_tiled;
    if (k->solver == HLM_SOLVER_FGMRES) k->r[0] = k->subspace.basis;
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
    return allocate_vectors(m, &request);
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

static hlm_krylov_job job_of(hlm_linear_solver solver) {
    switch (solver) {
    case HLM_SOLVER_CGLS: return HLM_KRYLOV_CGLS;
    case HLM_SOLVER_FGMRES: return HLM_KRYLOV_FGMRES;
    case HLM_SOLVER_BICGSTAB: return HLM_KRYLOV_BICGSTAB;
    default: return HLM_KRYLOV_PCG;
    }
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
    k->b = b;
    k->answer = x;
    k->limits = *limits;
    m->has_solved = true;
    m->has_seen_end = false;
    for (int64_t done = 0; !m->has_seen_end; done += limits->poll_every) {
        const int64_t next = done + limits->poll_every;
        k->resumes = done > 0;
        k->pause_at = next > done && next < k->limits.iterations ? (int32_t)next : HLM_NONE;
        m->device.run(m->queue, k, job_of(k->solver));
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
