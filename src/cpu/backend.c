/* The iteration on the CPU. Sums are taken over chunks of a fixed size and then added in order, so
 * that they do not depend on the number of threads. */
#include "cpu/backend.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/clock.h"
#include "cpu/queue.h"
#include "cpu/work.h"

enum { CHUNK = 1024 };

typedef hlm_assembly_part part;

static void charge(hlm_work *work, hlm_stage stage, double *mark) {
    work->context->stage_seconds[stage] += hlm_lap(mark);
}

static hlm_status open_cpu(const hlm_options *options, char *name, size_t name_size,
                           hlm_error *error) {
    hlm_cpu_kernels kernels;
    HLM_TRY(hlm_cpu_choose_kernels(options->instructions, &kernels, error));
    (void)snprintf(name, name_size, "%s", HLM_ISA_NAMES[kernels.isa]);
    return HLM_OK;
}

/* Counts, or once there are lists fills in, the factors of one type that touch each part. */
static void list_factors(hlm_work *work, hlm_factor_type type, int32_t columns_per_part) {
    const hlm_batch *batch = &work->context->problem->batches[type];
    const int32_t *column_of = work->context->layout->column_of, *variables = batch->variables;
    for (int32_t f = 0; f < batch->count; f++, variables += batch->arity) {
        part *touched[HLM_MAX_ARITY];
        for (int32_t a = 0; a < batch->arity; a++) {
            const int32_t column = column_of[variables[a]];
            part *owner = touched[a] =
                column == HLM_NONE ? NULL : &work->parts[column / columns_per_part];
            for (int32_t earlier = 0; earlier < a; earlier++)
                if (touched[earlier] == touched[a]) owner = NULL;
            if (!owner) continue;
            if (owner->factors[type]) owner->factors[type][owner->counts[type]] = f;
            owner->counts[type]++;
        }
    }
}

static void share_out_assembly(hlm_work *work) {
    const hlm_context *context = work->context;
    const int32_t columns = context->layout->pattern.columns, count = context->threads;
    const int32_t each = columns / count + 1;
    for (int32_t p = 0; p < count; p++)
        work->parts[p].share =
            (hlm_share){context->layout, work->system, HLM_MIN(p * each, columns),
                        HLM_MIN((p + 1) * each, columns)};
    for (hlm_factor_type type = 0; type < HLM_BUILT_IN_TYPES; type++) {
        if (count == 1 || context->problem->batches[type].count == 0) {
            work->parts[0].counts[type] = context->problem->batches[type].count;
            continue;
        }
        list_factors(work, type, each);
        for (part *p = work->parts; p < work->parts + count; p++) {
            p->factors[type] = HLM_NEW(&work->arena, int32_t, p->counts[type]);
            p->counts[type] = 0;
        }
        list_factors(work, type, each);
    }
}

static int32_t unknown_chunks(const hlm_work *work) {
    return HLM_CEIL_DIV(work->context->layout->unknown_count, CHUNK);
}

static hlm_formula_work *create_formula(const hlm_program *program, int32_t threads,
                                        hlm_arena *arena) {
    enum { WIDEST_VECTOR = 64 };
    const int32_t n = program->residual_size,
                  steps = hlm_steps_before(program->spaces, program->arity),
                  lanes = HLM_FORMULA_LANES(n, steps);
    hlm_formula_work *each = HLM_NEW(arena, hlm_formula_work, threads);
    for (int32_t t = 0; t < threads && each; t++)
        each[t] = (hlm_formula_work){hlm_interpreter_create(program, arena),
                                     hlm_arena_take(arena, lanes, WIDEST_VECTOR)};
    return each;
}

static bool list_batches(hlm_work *work) {
    const hlm_problem *problem = work->context->problem;
    work->formulas = HLM_NEW_ZEROED(&work->arena, hlm_formula_work *, problem->batch_count);
    work->first_chunk = HLM_NEW_ZEROED(&work->arena, int32_t, problem->batch_count + 1);
    for (int32_t b = 0; b < problem->batch_count && !work->arena.failed; b++) {
        const hlm_batch *batch = &problem->batches[b];
        const int32_t count = batch->evaluate && !batch->program ? 0 : batch->count;
        work->first_chunk[b + 1] = work->first_chunk[b] + HLM_CEIL_DIV(count, CHUNK);
        if (batch->program)
            work->formulas[b] =
                create_formula(batch->program, work->context->threads, &work->arena);
    }
    return !work->arena.failed;
}

static int32_t factor_chunks(const hlm_work *work) {
    return work->first_chunk[work->context->problem->batch_count];
}

static hlm_status create(hlm_context *context, hlm_work **created) {
    double mark = hlm_now();
    hlm_work *work = *created = calloc(1, sizeof *work);
    if (!work) return HLM_FAIL_MEMORY(context->error);
    work->context = context;
    context->device_work = work;
    HLM_TRY(hlm_cpu_choose_kernels(context->options->instructions, &work->kernels, context->error));
    const hlm_problem *problem = context->problem;
    const hlm_pattern *pattern = &context->layout->pattern;
    if (!list_batches(work)) return HLM_FAIL_MEMORY(context->error);

    hlm_arena *arena = &work->arena;
    const int32_t order = context->layout->rows;
    const int32_t chunks = HLM_MAX(factor_chunks(work), unknown_chunks(work));
    work->chunk_sums = hlm_arena_take(arena, chunks, sizeof *work->chunk_sums);
    work->parts = HLM_NEW_ZEROED(arena, part, context->threads);
    work->value_of = HLM_NEW(arena, int32_t, problem->variable_count);
    work->state = HLM_NEW(arena, double, problem->value_count);
    work->trial = HLM_NEW(arena, double, problem->value_count);
    work->stage = HLM_STAGE_OTHER;
    work->system.borrowed_rows = hlm_borrowed_rows(context);
    work->system.scale_is_identity = context->options->damping == HLM_DAMPING_IDENTITY;
    work->system.scale_remembers = context->is_fit && !context->schur;
    work->system.held = context->layout->held;
    work->system.rhs = HLM_NEW(arena, hlm_real, order);
    work->system.scale = HLM_NEW(arena, hlm_real, order);
    work->system.newton = HLM_NEW(arena, hlm_real, order);
    work->system.matrix = HLM_NEW(arena, hlm_real, hlm_pattern_values(pattern));
    if (hlm_callbacks_create(problem, HLM_WITH_TERMS | HLM_WITHOUT_FORMULAS, arena,
                             &work->callbacks))
        share_out_assembly(work);
    if (arena->failed) return HLM_FAIL_MEMORY(context->error);
    for (int32_t v = 0; v < problem->variable_count; v++)
        work->value_of[v] = problem->variables[v].offset;
    charge(work, HLM_STAGE_ALLOCATION, &mark);
    return HLM_OK;
}

static hlm_status attach(hlm_work *work, const hlm_analysis *analysis) {
    double mark = hlm_now();
    if (!hlm_cpu_cholesky_create(analysis, work->kernels.isa, work->context->threads, &work->arena,
                                 &work->cholesky))
        return HLM_FAIL_MEMORY(work->context->error);
    work->cholesky.singular_below = fmax(work->context->options->linear.singular_below, 0);
    charge(work, HLM_STAGE_ALLOCATION, &mark);
    return HLM_OK;
}

static void destroy(hlm_work *work) {
    hlm_arena_release(&work->arena);
    free(work);
}

static hlm_batch_view view_of(const hlm_work *work, int32_t index, const double *state) {
    const hlm_batch *batch = &work->context->problem->batches[index];
    return (hlm_batch_view){batch->variables,
                            batch->measurements,
                            batch->information,
                            work->value_of,
                            state,
                            hlm_losses_of(work->context->problem, batch)};
}

/* Runs a task per chunk, and adds up the first `count` of their sums. */
static void add_over_chunks(hlm_work *work, int32_t chunks, hlm_task task, int32_t count,
                            double *sums) {
    hlm_pool_run(work->context->pool, chunks, task, work);
    for (int32_t s = 0; s < count; s++) {
        sums[s] = 0;
        for (int32_t chunk = 0; chunk < chunks; chunk++) sums[s] += work->chunk_sums[chunk][s];
    }
}

static void score_task(void *context, int32_t chunk, int32_t thread) {
    hlm_work *work = context;
    int32_t b = 0;
    while (chunk >= work->first_chunk[b + 1]) b++;
    const int32_t first = (chunk - work->first_chunk[b]) * CHUNK;
    const int32_t end = HLM_MIN(first + CHUNK, work->context->problem->batches[b].count);
    const hlm_batch_view view = view_of(work, b, work->trial);
    const hlm_score score =
        work->formulas[b]
            ? work->kernels.formulas->score(&work->formulas[b][thread], view, first, end)
            : work->kernels.factors[b].score(view, first, end);
    work->chunk_sums[chunk][HLM_SUM_COST] = score.cost;
    work->chunk_sums[chunk][HLM_SUM_CHI2] = score.chi2;
}

static hlm_status score_trial(hlm_work *work, hlm_score *score) {
    double sums[HLM_SUM_CHI2 + 1];
    add_over_chunks(work, factor_chunks(work), score_task, HLM_COUNT_OF(sums), sums);
    *score = (hlm_score){sums[HLM_SUM_COST], sums[HLM_SUM_CHI2]};
    return hlm_callbacks_add_score(&work->callbacks, work->trial, score, NULL,
                                   work->context->error);
}

/* The kernels read the problem's own arrays. */
static hlm_status load_factors(hlm_work *work) {
    (void)work;
    return HLM_OK;
}

static size_t state_bytes(const hlm_work *work) {
    return (size_t)work->context->problem->value_count * sizeof(double);
}

static hlm_status load(hlm_work *work, const double *state, hlm_score *score) {
    double mark = hlm_now();
    hlm_pool_copy(work->context->pool, work->state, state, state_bytes(work));
    hlm_pool_copy(work->context->pool, work->trial, state, state_bytes(work));
    if (work->system.scale_remembers)
        memset(work->system.scale, 0, (size_t)work->context->layout->rows * sizeof(hlm_real));
    charge(work, HLM_STAGE_TRANSFER, &mark);
    const hlm_status status = score_trial(work, score);
    charge(work, HLM_STAGE_UPDATE, &mark);
    return status;
}

static hlm_status store(hlm_work *work, double *state) {
    double mark = hlm_now();
    hlm_pool_copy(work->context->pool, state, work->state, state_bytes(work));
    charge(work, HLM_STAGE_TRANSFER, &mark);
    return HLM_OK;
}

static void add_callback_terms(const hlm_work *work, const hlm_share *share) {
    for (int32_t b = 0; b < work->callbacks.count; b++) {
        const hlm_callback_batch *ours = &work->callbacks.batches[b];
        const hlm_batch *batch = &work->context->problem->batches[ours->batch];
        const int32_t *pair_blocks = share->layout->pair_blocks[ours->batch];
        const int32_t steps = hlm_batch_steps(batch);
        for (int64_t f = 0; f < batch->count; f++)
            hlm_add_terms(batch->arity, batch->spaces, batch->variables + f * batch->arity,
                          pair_blocks + f * hlm_pair_count(batch->arity),
                          ours->terms + f * HLM_TERM_COUNT(steps), 1, share);
    }
}

static void clear(hlm_real *numbers, int32_t first, int32_t end) {
    memset(numbers + first, 0, (size_t)(end - first) * sizeof *numbers);
}

static void assemble_task(void *context, int32_t index, int32_t thread) {
    const hlm_work *work = context;
    const hlm_problem *problem = work->context->problem;
    const part *own = &work->parts[index];
    const hlm_share *share = &own->share;
    const hlm_layout *layout = share->layout;
    const hlm_pattern *pattern = &layout->pattern;
    clear(work->system.matrix, pattern->value[pattern->start[share->first]],
          pattern->value[pattern->start[share->end]]);
    clear(work->system.rhs, pattern->offset[share->first], pattern->offset[share->end]);
    for (hlm_factor_type type = 0; type < HLM_BUILT_IN_TYPES; type++)
        work->kernels.factors[type].assemble(view_of(work, type, work->state),
                                             layout->pair_blocks[type], own->factors[type],
                                             own->counts[type], share);
    for (int32_t b = HLM_BUILT_IN_TYPES; b < problem->batch_count; b++)
        if (work->formulas[b])
            work->kernels.formulas->assemble(&work->formulas[b][thread],
                                             view_of(work, b, work->state), layout->pair_blocks[b],
                                             problem->batches[b].count, share);
    add_callback_terms(work, share);
    for (int32_t column = share->first; column < share->end; column++)
        for (int32_t i = 0; i < layout->unknowns[column].size; i++)
            hlm_set_scale(layout->unknowns[column], i, work->system);
}

static hlm_status linearize(hlm_work *work) {
    double mark = hlm_now();
    HLM_TRY(hlm_callbacks_linearize(&work->callbacks, work->state, work->context->error));
    hlm_pool_run(work->context->pool, work->context->threads, assemble_task, work);
    charge(work, HLM_STAGE_LINEARIZE, &mark);
    return HLM_OK;
}

hlm_status hlm_cpu_solve_system(hlm_work *work, hlm_normal_system system, double damping,
                                int32_t *failed_row) {
    double mark = hlm_now();
    *failed_row = hlm_cpu_cholesky_factor(&work->cholesky, work->context->pool, system.matrix,
                                          system.scale, damping, system.rhs);
    charge(work, HLM_STAGE_FACTOR, &mark);
    if (*failed_row != HLM_NONE) return HLM_OK;
    hlm_cpu_cholesky_substitute(&work->cholesky, work->context->pool, system.newton);
    charge(work, HLM_STAGE_SUBSTITUTE, &mark);
    return HLM_OK;
}

static void step_task(void *context, int32_t chunk, int32_t thread) {
    (void)thread;
    hlm_work *work = context;
    const hlm_layout *layout = work->context->layout;
    const int32_t end = HLM_MIN((chunk + 1) * CHUNK, layout->unknown_count);
    double sums[HLM_SUM_COUNT] = {0};
    for (int32_t column = chunk * CHUNK; column < end; column++)
        hlm_take_step(layout->unknowns[column], work->system, work->mix, work->state, work->trial,
                      sums);
    memcpy(work->chunk_sums[chunk], sums, sizeof sums);
}

static hlm_status try_step(hlm_work *work, const hlm_trial *trial, hlm_outcome *outcome) {
    *outcome = (hlm_outcome){.failed_row = HLM_NONE};
    if (trial->solve)
        HLM_TRY(hlm_cpu_solve_system(work, work->system, trial->damping, &outcome->failed_row));
    if (outcome->failed_row != HLM_NONE) return HLM_OK;
    double mark = hlm_now();
    work->mix = trial->mix;
    add_over_chunks(work, unknown_chunks(work), step_task, HLM_SUM_COUNT, outcome->sums);
    hlm_score score;
    const hlm_status status = score_trial(work, &score);
    outcome->sums[HLM_SUM_COST] = score.cost;
    outcome->sums[HLM_SUM_CHI2] = score.chi2;
    charge(work, HLM_STAGE_UPDATE, &mark);
    return status;
}

static hlm_status amend(hlm_work *work, hlm_amendment amendment, void *user, hlm_score *score) {
    double mark = hlm_now();
    amendment(user, work->state, work->trial);
    const hlm_status status = score_trial(work, score);
    charge(work, HLM_STAGE_UPDATE, &mark);
    return status;
}

static void accept_trial(hlm_work *work) {
    double *old = work->state;
    work->state = work->trial;
    work->trial = old;
}

static void descent_task(void *context, int32_t chunk, int32_t thread) {
    (void)thread;
    hlm_work *work = context;
    const hlm_layout *layout = work->context->layout;
    const hlm_pattern *pattern = &layout->pattern;
    const int32_t end = HLM_MIN((chunk + 1) * CHUNK, pattern->columns);
    double sums[HLM_SUM_COUNT] = {0};
    for (int32_t column = chunk * CHUNK; column < end; column++)
        for (int32_t b = pattern->start[column]; b < pattern->start[column + 1]; b++)
            hlm_add_descent_sums(layout->unknowns[pattern->row[b]], layout->unknowns[column],
                                 pattern->value[b], work->system, sums);
    memcpy(work->chunk_sums[chunk], sums, sizeof sums);
}

static hlm_status measure_descent(hlm_work *work, double sums[HLM_DESCENT_SUM_COUNT]) {
    double mark = hlm_now();
    add_over_chunks(work, unknown_chunks(work), descent_task, HLM_DESCENT_SUM_COUNT, sums);
    charge(work, HLM_STAGE_UPDATE, &mark);
    return HLM_OK;
}

static hlm_status fetch_system(hlm_work *work, hlm_normal_system system) {
    const hlm_pattern *pattern = &work->context->layout->pattern;
    const size_t vector = (size_t)hlm_pattern_order(pattern) * sizeof(hlm_real);
    memcpy(system.matrix, work->system.matrix, hlm_pattern_values(pattern) * sizeof(hlm_real));
    memcpy(system.rhs, work->system.rhs, vector);
    memcpy(system.scale, work->system.scale, vector);
    return HLM_OK;
}

const hlm_backend hlm_cpu_backend = {.style = HLM_FOR_PANELS,
                                     .executor = &hlm_cpu_executor,
                                     .linear = &hlm_cpu_device,
                                     .open = open_cpu,
                                     .create = create,
                                     .attach = attach,
                                     .destroy = destroy,
                                     .load_factors = load_factors,
                                     .load = load,
                                     .store = store,
                                     .linearize = linearize,
                                     .try_step = try_step,
                                     .accept = accept_trial,
                                     .measure_descent = measure_descent,
                                     .solve_system = hlm_cpu_solve_system,
                                     .fetch_system = fetch_system,
                                     .amend = amend};
