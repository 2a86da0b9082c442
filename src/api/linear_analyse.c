/* The public linear solver's analysis: the choice of device and solver, and all allocation. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "api/linear.h"
#include "base/clock.h"
#include "math/vectors.h"

/* Below this many entries a thread, starting it costs more than it saves. */
static const double ENTRIES_PER_THREAD = 30000;
/* From here on, one solve on the CPU takes about as long as a GPU takes to start. */
static const double GPU_PAYS_FROM_FLOPS = 5e10, GPU_PAYS_FROM_ENTRIES = 5e6;

static hlm_status values_are_mirrored(hlm_linear_work *work, const hlm_matrix *a,
                                      const int32_t *diagonal, hlm_arena *scratch, bool *mirrored) {
    const hlm_import *import = &work->import;
    const size_t bytes = hlm_value_count(a) * hlm_number_bytes(a->number);
    void *given = hlm_arena_take(scratch, (int64_t)bytes, 1);
    hlm_operands o = {.a = import->pattern,
                      .map = import->map,
                      .map_start = import->map_start,
                      .floats = a->number == HLM_FLOAT ? given : NULL,
                      .x = given,
                      .alpha = hlm_mirror_tolerance(a)};
    o.result = o.a.values = HLM_NEW(scratch, double, o.a.entries);
    if (!given || !o.result) return HLM_FAIL_MEMORY(work->context.error);
    HLM_TRY(hlm_check_values(work->driver.queue, a));
    HLM_TRY(hlm_queue_fetch(work->driver.queue, given, a->values, bytes));
    hlm_totals ignored = {0};
    for (int32_t e = 0; e < o.a.entries; e++) hlm_gather_item(&o, e, &ignored);
    o.map = work->mirrors, o.map_start = diagonal;
    double faults[3] = {0};
    for (int32_t row = 0; row < o.a.rows; row++)
        hlm_compare_mirror_share(&o, (hlm_team){row, 0, 1}, faults);
    *mirrored = faults[0] == 0;
    return HLM_OK;
}

/* Imports the pattern in the form that the solver takes, and settles `auto` on the way. */
static hlm_status import(hlm_linear_work *work, const hlm_matrix *a, hlm_arena *scratch) {
    hlm_linear_solver *solver = &work->driver.system.solver;
    hlm_error *error = work->context.error;
    const hlm_csr *pattern = &work->import.pattern;
    const bool is_auto = *solver == HLM_SOLVER_AUTO, is_triangle = a->part != HLM_WHOLE;
    const hlm_linear_options *options = &work->options.linear;
    const bool asks_for_fgmres =
        options->preconditioner == HLM_PRECONDITIONER_ILU || options->restart > 0;
    bool symmetric =
        is_auto ? a->rows == a->columns && !asks_for_fgmres : hlm_is_symmetric(*solver);
    if (!is_auto && !hlm_is_least_squares(*solver) && a->rows != a->columns)
        return HLM_FAIL(error, HLM_BAD_INPUT,
                        "solver %s needs a square matrix, and this one is %" PRId64 " x %" PRId64
                        "; use solver qr or cgls",
                        HLM_SOLVER_NAMES[*solver], a->rows, a->columns);
    HLM_TRY(hlm_import_matrix(a, work->indices, symmetric && is_triangle, &work->arena,
                              &work->import, error));
    if (symmetric && !is_triangle) {
        const int32_t *diagonal = hlm_csr_diagonal(pattern, scratch);
        if (diagonal) work->mirrors = hlm_csr_mirrors(pattern, &work->arena);
        if (!work->mirrors && !is_auto) {
            HLM_TRY(hlm_import_matrix(a, work->indices, true, &work->arena, &work->import, error));
            work->mirrors = hlm_csr_mirrors(pattern, &work->arena);
        }
        if (scratch->failed || work->arena.failed) return HLM_FAIL_MEMORY(error);
        symmetric = work->mirrors != NULL;
        if (symmetric && is_auto && a->values)
            HLM_TRY(values_are_mirrored(work, a, diagonal, scratch, &symmetric));
    }
    if (!symmetric) work->mirrors = NULL;
    if (is_auto && hlm_asks_for_krylov(options))
        *solver = symmetric               ? HLM_SOLVER_PCG
                  : a->rows == a->columns ? HLM_SOLVER_FGMRES
                                          : HLM_SOLVER_CGLS;
    else if (is_auto)
        *solver = symmetric               ? HLM_SOLVER_CHOLESKY
                  : a->rows == a->columns ? HLM_SOLVER_LU
                                          : HLM_SOLVER_QR;
    work->driver.system.pattern = *pattern;
    return HLM_OK;
}

static hlm_status take_order(const hlm_linear *linear, hlm_linear_work *work, hlm_arena *scratch) {
    const int64_t count = linear->order_count;
    hlm_error *error = work->context.error;
    if (count == 0) return HLM_OK;
    if (count != work->shape.columns)
        return HLM_FAIL(error, HLM_BAD_INPUT,
                        "the order names %" PRId64 " columns, and the matrix has %" PRId64
                        "; name each once",
                        count, work->shape.columns);
    int32_t *order = HLM_NEW(&work->arena, int32_t, count);
    bool *seen = HLM_NEW_ZEROED(scratch, bool, count);
    if (!order || !seen) return HLM_FAIL_MEMORY(error);
    for (int64_t i = 0; i < count; i++) {
        const int64_t column = (int64_t)linear->order[i] - work->shape.base;
        const bool in_range = column >= 0 && column < count;
        if (!in_range || seen[column])
            return HLM_FAIL(error, HLM_BAD_INPUT,
                            "the order names column %d%s; name each once, counted from %d",
                            linear->order[i], in_range ? " twice" : ", which is out of range",
                            work->shape.base);
        seen[column] = true;
        order[i] = (int32_t)column;
    }
    work->driver.system.given_order = order;
    return HLM_OK;
}

/* Square blocks need no search. With the caller's order, each column is a block. */
static hlm_status take_blocks(hlm_linear_work *work) {
    const hlm_matrix *a = &work->shape;
    hlm_linear_system *system = &work->driver.system;
    if (a->format != HLM_BSR || a->block_height != a->block_width || a->block_width == 1 ||
        system->given_order)
        return HLM_OK;
    system->block_offset =
        hlm_even_blocks((int32_t)a->columns, a->block_width, &work->arena, &system->block_count);
    return system->block_offset ? HLM_OK : HLM_FAIL_MEMORY(work->context.error);
}

static hlm_status allocate(hlm_linear_work *work) {
    const hlm_import *import = &work->import;
    const hlm_csr *pattern = &import->pattern;
    hlm_queue *queue = work->driver.queue;
    const int64_t longest = HLM_MAX(pattern->rows, pattern->columns);
    hlm_request request = {0};
    if (import->map) HLM_REQUEST_COPY(&request, work->map, import->map_count, import->map);
    if (import->map_start)
        HLM_REQUEST_COPY(&request, work->map_start, pattern->entries + 1LL, import->map_start);
    if (work->mirrors)
        HLM_REQUEST_COPY(&request, work->device_mirrors, pattern->entries, work->mirrors);
    HLM_REQUEST(&request, work->given,
                queue->device->is_host ? longest : HLM_MAX(longest, hlm_value_count(&work->shape)));
    HLM_REQUEST(&request, work->b, pattern->rows);
    HLM_REQUEST(&request, work->x, pattern->columns);
    return hlm_queue_allocate(queue, &request);
}

static hlm_status plan(const hlm_linear *linear, hlm_linear_work *work, const hlm_matrix *a,
                       hlm_arena *scratch) {
    hlm_driver *driver = &work->driver;
    HLM_TRY(hlm_fetch_indices(driver->queue, a, &work->arena, &work->indices));
    HLM_TRY(import(work, a, scratch));
    HLM_TRY(hlm_check_options_suit(&work->options.linear, driver->system.solver,
                                   linear->order_count > 0, work->context.error));
    HLM_TRY(take_order(linear, work, scratch));
    HLM_TRY(take_blocks(work));
    HLM_TRY(hlm_driver_analyse(driver));
    HLM_TRY(allocate(work));
    return driver->queue->device->wait(driver->queue);
}

static int32_t thread_count(const hlm_options *options, const hlm_matrix *a) {
    if (options->threads > 0) return options->threads;
    const bool dense =
        options->solver >= HLM_SOLVER_DENSE_CHOLESKY && options->solver <= HLM_SOLVER_DENSE_GIVENS;
    const double entries =
        dense ? (double)a->rows * (double)a->columns : (double)hlm_value_count(a);
    return (int32_t)fmin(1 + entries / ENTRIES_PER_THREAD, hlm_processor_count());
}

/* Leaves NULL in `made` after a failure. */
static hlm_status analyse_on(hlm_linear *linear, const hlm_matrix *a, const hlm_options *options,
                             bool on_gpu, hlm_linear_work **made) {
    hlm_linear_work *work = calloc(1, sizeof *work);
    *made = NULL;
    if (!work) return HLM_FAIL_MEMORY(&linear->error);
    work->options = *options;
    work->context = (hlm_context){
        .options = &work->options, .threads = thread_count(options, a), .error = &linear->error};
    work->shape = *a;
    work->driver.system.solver = options->solver;
    hlm_status status = hlm_open_queue(&work->context, on_gpu, &work->device, &work->driver.queue);
    if (status == HLM_OK) {
        hlm_arena scratch = {0};
        hlm_linear_enter(linear, work);
        if (on_gpu) work->context.pool = hlm_pool_create(work->context.threads);
        status = plan(linear, work, a, &scratch);
        hlm_linear_leave(work);
        hlm_arena_release(&scratch);
    }
    if (status == HLM_OK)
        *made = work;
    else
        hlm_linear_work_destroy(work);
    return status;
}

/* With device auto, the CPU's analysis tells whether a GPU would pay. */
static hlm_status analyse(hlm_linear *linear, const hlm_matrix *a, const hlm_options *options,
                          hlm_linear_work **made) {
    const bool is_auto = options->device.kind == HLM_DEVICE_AUTO;
    const bool needs_gpu = a->memory == HLM_DEVICE_MEMORY || options->solver == HLM_SOLVER_CUDSS;
    if (!is_auto || needs_gpu)
        return analyse_on(linear, a, options, options->device.kind != HLM_DEVICE_CPU, made);
    if (hlm_is_krylov(options->solver) && (double)hlm_value_count(a) > GPU_PAYS_FROM_ENTRIES &&
        analyse_on(linear, a, options, true, made) == HLM_OK)
        return HLM_OK;
    HLM_TRY(analyse_on(linear, a, options, false, made));
    hlm_linear_work *on_gpu = NULL;
    if ((*made)->driver.plan.flops > GPU_PAYS_FROM_FLOPS &&
        analyse_on(linear, a, options, true, &on_gpu) == HLM_OK) {
        hlm_linear_work_destroy(*made);
        *made = on_gpu;
    }
    return HLM_OK;
}

static hlm_status settle_options(hlm_linear *linear, const hlm_matrix *a, hlm_options *options) {
    if (hlm_is_schur(options->solver))
        return HLM_FAIL(&linear->error, HLM_BAD_INPUT,
                        "solver %s needs a problem's points, which a matrix does not show; use "
                        "cholesky or pcg",
                        HLM_SOLVER_NAMES[options->solver]);
    if (options->precision == HLM_PRECISION_AUTO)
        options->precision = a->number == HLM_FLOAT ? HLM_PRECISION_SINGLE : HLM_PRECISION_DOUBLE;
    return HLM_OK;
}

static void adopt(hlm_linear *linear, hlm_linear_work *work, double began) {
    hlm_linear_work_destroy(linear->work);
    linear->work = work;
    linear->error.text[0] = '\0';
    const double device_start = work->device.start_seconds;
    work->summary = (hlm_linear_summary){.threads = work->context.threads,
                                         .device = work->device.option,
                                         .device_name = work->device.name,
                                         .solver = HLM_SOLVER_NAMES[work->driver.system.solver],
                                         .precision = HLM_PRECISION_NAMES[work->options.precision],
                                         .blocks = work->driver.system.block_count,
                                         .rank = HLM_NONE,
                                         .failed_row = HLM_NONE,
                                         .residual = (double)NAN,
                                         .backward_error = (double)NAN,
                                         .analyse_seconds = hlm_now() - began - device_start,
                                         .device_start_seconds = device_start};
}

hlm_status hlm_linear_analyse(hlm_linear *linear, const hlm_matrix *a, const hlm_options *given) {
    if (!linear) return HLM_BAD_INPUT;
    const double began = hlm_now();
    hlm_options defaults, options = *hlm_options_or_defaults(given, &defaults);
    hlm_linear_work *work = NULL;
    HLM_TRY(hlm_check_matrix(a, &linear->error));
    HLM_TRY(settle_options(linear, a, &options));
    HLM_TRY(analyse(linear, a, &options, &work));
    adopt(linear, work, began);
    return HLM_OK;
}

hlm_status hlm_linear_go_over_to_lu(hlm_linear *linear) {
    hlm_linear_work *old = linear->work, *work = NULL;
    const hlm_linear_summary before = old->summary;
    const double began = hlm_now();
    hlm_options options = old->options;
    options.solver = HLM_SOLVER_LU;
    hlm_matrix a = old->shape;
    a.memory = HLM_HOST_MEMORY;
    a.starts = old->indices.arrays[0];
    a.row_indices = old->indices.arrays[a.format != HLM_COO];
    a.column_indices = old->indices.arrays[1];
    a.values = NULL;
    HLM_TRY(analyse_on(linear, &a, &options, !old->driver.queue->device->is_host, &work));
    adopt(linear, work, began);
    work->summary.analyse_seconds += before.analyse_seconds + before.factor_seconds;
    work->summary.device_start_seconds += before.device_start_seconds;
    return HLM_OK;
}
