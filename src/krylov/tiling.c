#include "krylov/tiling.h"

#include "linear/csr.h"

static hlm_status count_values(double values, hlm_tiling *tiling, hlm_error *error) {
    const double largest = tiling->largest;
    if (values > INT32_MAX || largest * (largest + 1) > INT32_MAX)
        return HLM_FAIL(error, HLM_OUT_OF_MEMORY,
                        "tiles of up to %d rows would hold %.3g numbers, and outgrow 32-bit "
                        "indices; choose smaller tiles",
                        tiling->largest, values);
    tiling->values = (int32_t)values;
    return HLM_OK;
}

static hlm_status tile_evenly(int32_t size, hlm_tiling *tiling, hlm_error *error) {
    size = tiling->largest = HLM_MAX(1, HLM_MIN(size, tiling->order));
    const int32_t whole = tiling->order / size, rest = tiling->order % size;
    tiling->count = whole + (rest > 0);
    return count_values(whole * HLM_TRIANGLE((double)size) + HLM_TRIANGLE((double)rest), tiling,
                        error);
}

static hlm_status tile_at_offsets(hlm_queue *queue, int32_t count, const int32_t *first,
                                  hlm_request *request, hlm_tiling *tiling) {
    hlm_error *error = queue->context->error;
    double values = 0;
    for (int32_t t = 0; t < count; t++) {
        tiling->largest = HLM_MAX(tiling->largest, first[t + 1] - first[t]);
        values += HLM_TRIANGLE((double)(first[t + 1] - first[t]));
    }
    if (count == 0 || first[count - 1] == (int64_t)(count - 1) * tiling->largest)
        return tile_evenly(tiling->largest, tiling, error);
    tiling->count = count;
    HLM_TRY(count_values(values, tiling, error));

    int32_t *value = HLM_NEW_ZEROED(&queue->arena, int32_t, count + 1);
    int32_t *of_row = hlm_block_of_each(first, count, &queue->arena);
    if (queue->arena.failed) return HLM_FAIL_MEMORY(error);
    for (int32_t t = 0; t < count; t++)
        value[t + 1] = value[t] + HLM_TRIANGLE(first[t + 1] - first[t]);
    HLM_REQUEST_COPY(request, tiling->first, count + 1, first);
    HLM_REQUEST_COPY(request, tiling->value, count + 1, value);
    HLM_REQUEST_COPY(request, tiling->of_row, tiling->order, of_row);
    return HLM_OK;
}

static hlm_status tile_by_runs(hlm_queue *queue, const hlm_tile_runs *tiles, hlm_request *request,
                               hlm_tiling *tiling) {
    double covered = 0;
    for (int32_t r = 0; r < tiles->run_count; r++)
        covered += (double)tiles->runs[r].count * tiles->runs[r].size;
    if (covered != tiling->order)
        return HLM_FAIL(queue->context->error, HLM_BAD_INPUT,
                        "the tiles cover %.0f columns, and the matrix has %d; give runs that add "
                        "up to that, one size, or auto",
                        covered, tiling->order);
    int32_t *first = HLM_NEW_ZEROED(&queue->arena, int32_t, (int64_t)tiling->order + 1), count = 0;
    if (!first) return HLM_FAIL_MEMORY(queue->context->error);
    for (int32_t r = 0; r < tiles->run_count; r++)
        for (int32_t t = 0; t < tiles->runs[r].count; t++, count++)
            first[count + 1] = first[count] + tiles->runs[r].size;
    return tile_at_offsets(queue, count, first, request, tiling);
}

hlm_status hlm_choose_tiling(hlm_queue *queue, const hlm_linear_system *system,
                             hlm_preconditioner preconditioner, hlm_request *request,
                             hlm_tiling *tiling) {
    const hlm_tile_runs *tiles = &queue->context->options->linear.tiles;
    *tiling = (hlm_tiling){.order = system->pattern.columns};
    if (preconditioner == HLM_PRECONDITIONER_NONE || preconditioner == HLM_PRECONDITIONER_JACOBI)
        return tile_evenly(1, tiling, queue->context->error);
    if (preconditioner != HLM_PRECONDITIONER_BLOCK_JACOBI || tiles->run_count == 0)
        return tile_at_offsets(queue, system->block_count, system->block_offset, request, tiling);
    if (tiles->runs[0].count == 0)
        return tile_evenly(tiles->runs[0].size, tiling, queue->context->error);
    return tile_by_runs(queue, tiles, request, tiling);
}
