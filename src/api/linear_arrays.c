#include <inttypes.h>
#include <string.h>

#include "api/linear.h"
#include "math/vectors.h"

static hlm_status indices_differ(hlm_linear_work *work, hlm_indices given, int32_t memory,
                                 bool *differ) {
    hlm_driver *driver = &work->driver;
    hlm_indices *ours = memory == HLM_HOST_MEMORY ? &work->indices : &work->device_indices;
    if (!ours->arrays[0]) {
        hlm_request request = {0};
        for (int32_t a = 0; a < 2; a++)
            HLM_REQUEST_COPY(&request, ours->arrays[a], given.counts[a], work->indices.arrays[a]);
        HLM_TRY(hlm_queue_allocate(driver->queue, &request));
    }
    *differ = false;
    for (int32_t a = 0; a < 2 && !*differ; a++) {
        const int64_t count = given.counts[a];
        HLM_TRY(hlm_check_array(driver->queue, given.arrays[a], count, memory, "the matrix",
                                given.names[a]));
        if (count == 0 || !given.arrays[a]) continue;
        if (memory == HLM_HOST_MEMORY) {
            *differ = memcmp(given.arrays[a], ours->arrays[a], count * sizeof(int32_t)) != 0;
            continue;
        }
        HLM_RUN(driver, compare_indices, count, .map = given.arrays[a],
                .map_start = ours->arrays[a], .totals = driver->totals + HLM_OF_INPUT);
        HLM_TRY(hlm_driver_fetch(driver));
        *differ = driver->fetched[HLM_OF_INPUT].largest > 0;
    }
    return HLM_OK;
}

hlm_status hlm_linear_check_pattern(hlm_linear_work *work, const hlm_matrix *a) {
    const hlm_matrix *known = &work->shape;
    hlm_error *error = work->context.error;
    HLM_TRY(hlm_check_matrix(a, error));
    if (a->rows != known->rows || a->columns != known->columns)
        return HLM_FAIL(error, HLM_BAD_INPUT,
                        "the matrix is %" PRId64 " x %" PRId64 ", and the analysed one was %" PRId64
                        " x %" PRId64 "; analyse it first",
                        a->rows, a->columns, known->rows, known->columns);
    bool differ = a->entries != known->entries || a->format != known->format ||
                  a->part != known->part || a->base != known->base;
    if (a->format == HLM_BSR)
        differ |= a->block_height != known->block_height || a->block_width != known->block_width ||
                  a->block_order != known->block_order;
    const hlm_indices given = hlm_indices_of(a);
    if (!differ && (given.arrays[0] || given.arrays[1]) &&
        (a->memory == HLM_HOST_MEMORY || hlm_driver_checks(&work->driver)))
        HLM_TRY(indices_differ(work, given, a->memory, &differ));
    if (differ)
        return HLM_FAIL(error, HLM_BAD_INPUT,
                        "the matrix's pattern has changed since the analysis; analyse it again");
    return hlm_check_values(work->driver.queue, a);
}

/* Lets a kernel read the caller's numbers. */
static hlm_operands reach(hlm_linear_work *work, const void *numbers, int64_t count, int32_t number,
                          int32_t memory) {
    hlm_queue *queue = work->driver.queue;
    if (memory == HLM_HOST_MEMORY && !queue->device->is_host) {
        queue->device->copy(queue, work->given, numbers, (size_t)count * hlm_number_bytes(number));
        numbers = work->given;
    }
    const bool checks = hlm_driver_checks(&work->driver);
    return (hlm_operands){.floats = number == HLM_FLOAT ? numbers : NULL,
                          .x = numbers,
                          .totals = checks ? work->driver.totals + HLM_OF_INPUT : NULL};
}

static int32_t row_of_entry(const hlm_csr *pattern, int32_t entry) {
    int32_t row = 0;
    while (pattern->start[row + 1] <= entry) row++;
    return row;
}

hlm_status hlm_linear_load_matrix(hlm_linear_work *work, const hlm_matrix *a) {
    hlm_driver *driver = &work->driver;
    hlm_operands operands = reach(work, a->values, hlm_value_count(a), a->number, a->memory);
    operands.map = work->map;
    operands.map_start = work->map_start;
    operands.result = driver->a.values;
    driver->queue->device->run(driver->queue, HLM_VECTOR_gather, &operands, driver->a.entries);
    if (!hlm_driver_checks(driver)) return HLM_OK;
    if (work->mirrors)
        HLM_RUN(driver, compare_mirror, driver->a.rows, .a = driver->a, .map = work->device_mirrors,
                .map_start = driver->diagonal, .alpha = hlm_mirror_tolerance(a),
                .totals = driver->totals + HLM_OF_MIRRORS);
    HLM_TRY(hlm_driver_fetch(driver));
    const hlm_csr *pattern = &driver->system.pattern;
    const int32_t entry = (int32_t)driver->fetched[HLM_OF_INPUT].largest - 1;
    const int32_t row = (int32_t)driver->fetched[HLM_OF_MIRRORS].largest - 1;
    if (entry != HLM_NONE)
        return HLM_FAIL(work->context.error, HLM_BAD_INPUT,
                        "the matrix is not finite at row %d and column %d; mend that entry",
                        row_of_entry(pattern, entry) + a->base, pattern->column[entry] + a->base);
    if (row == HLM_NONE) return HLM_OK;
    work->suits_only_lu = true;
    return HLM_FAIL(work->context.error, HLM_BAD_INPUT,
                    "solver %s needs a symmetric matrix, and row %d differs from column %d; use "
                    "solver lu, or give one triangle",
                    work->summary.solver, row + a->base, row + a->base);
}

hlm_status hlm_linear_load_vector(hlm_linear_work *work, const hlm_vectors *v, int32_t index,
                                  const char *name, double *to) {
    hlm_driver *driver = &work->driver;
    hlm_operands operands = reach(work, hlm_vector_at(v, index), v->length, v->number, v->memory);
    operands.result = to;
    driver->queue->device->run(driver->queue, HLM_VECTOR_gather, &operands, v->length);
    if (!hlm_driver_checks(driver)) return HLM_OK;
    HLM_TRY(hlm_driver_fetch(driver));
    const int32_t row = (int32_t)driver->fetched[HLM_OF_INPUT].largest - 1;
    if (row == HLM_NONE) return HLM_OK;
    return HLM_FAIL(work->context.error, HLM_BAD_INPUT,
                    "%s is not finite at row %d of vector %d; mend that entry", name,
                    row + work->shape.base, index + work->shape.base);
}

hlm_status hlm_linear_store_vector(hlm_linear_work *work, const double *from, const hlm_vectors *v,
                                   int32_t index) {
    hlm_driver *driver = &work->driver;
    if (v->number == HLM_FLOAT) {
        HLM_RUN(driver, narrow, v->length, .x = from, .float_result = (float *)work->given,
                .totals = driver->totals + HLM_OF_INPUT);
        from = work->given;
    }
    if (v->number == HLM_FLOAT && hlm_driver_checks(driver)) {
        HLM_TRY(hlm_driver_fetch(driver));
        if (driver->fetched[HLM_OF_INPUT].largest > 0)
            return HLM_FAIL(work->context.error, HLM_NUMERICAL_FAILURE,
                            "the result is too large for a float; ask for it in double");
    }
    driver->queue->device->copy(driver->queue, hlm_vector_at(v, index), from,
                                (size_t)v->length * hlm_number_bytes(v->number));
    return HLM_OK;
}
