#include "krylov/tiling.h"

#include "linear/csr.h"

static hlm_status cut_evenly(hlm_queue *queue, int32_t order, int32_t size, hlm_blocks *blocks) {
    const int32_t count = (int32_t)HLM_CEIL_DIV((int64_t)order, size);
    int32_t *offset = HLM_NEW(&queue->arena, int32_t, count + 1LL);
    if (!offset) return HLM_FAIL_MEMORY(queue->context->error);
    for (int64_t b = 0; b <= count; b++) offset[b] = (int32_t)HLM_MIN(b * size, order);
    *blocks = (hlm_blocks){count, offset};
    return HLM_OK;
}

static hlm_status cut_by_runs(hlm_queue *queue, int32_t order, const hlm_tile_runs *tiles,
                              hlm_blocks *blocks) {
    double covered = 0;
    for (int32_t r = 0; r < tiles->run_count; r++)
        covered += (double)tiles->runs[r].count * tiles->runs[r].size;
    if (covered != order)
        return HLM_FAIL(queue->context->error, HLM_BAD_INPUT,
                        "the tiles cover %.0f columns, and the matrix has %d; give runs that add "
                        "up to that, one size, or auto",
                        covered, order);
    int32_t *offset = HLM_NEW_ZEROED(&queue->arena, int32_t, order + 1LL), count = 0;
    if (!offset) return HLM_FAIL_MEMORY(queue->context->error);
    for (int32_t r = 0; r < tiles->run_count; r++)
        for (int32_t t = 0; t < tiles->runs[r].count; t++, count++)
            offset[count + 1] = offset[count] + tiles->runs[r].size;
    *blocks = (hlm_blocks){count, offset};
    return HLM_OK;
}

hlm_status hlm_choose_blocks(hlm_queue *queue, const hlm_linear_system *system,
                             hlm_preconditioner preconditioner, hlm_blocks *blocks) {
    const hlm_tile_runs *tiles = &queue->context->options->linear.tiles;
    const int32_t order = system->pattern.columns;
    *blocks = (hlm_blocks){system->block_count, system->block_offset};
    if (preconditioner == HLM_PRECONDITIONER_NONE || preconditioner == HLM_PRECONDITIONER_JACOBI)
        return cut_evenly(queue, order, 1, blocks);
    if (tiles->run_count == 0) return HLM_OK;
    if (tiles->runs[0].count == 0) return cut_evenly(queue, order, tiles->runs[0].size, blocks);
    return cut_by_runs(queue, order, tiles, blocks);
}

static hlm_status list_tiles(hlm_queue *queue, hlm_blocks blocks, hlm_request *request,
                             hlm_tiling *tiling) {
    const int32_t *first = blocks.offset;
    int32_t *value = HLM_NEW_ZEROED(&queue->arena, int32_t, blocks.count + 1);
    int32_t *of_row = hlm_block_of_each(first, blocks.count, &queue->arena);
    if (queue->arena.failed) return HLM_FAIL_MEMORY(queue->context->error);
    for (int32_t t = 0; t < blocks.count; t++)
        value[t + 1] = value[t] + HLM_TILE_VALUES(tiling->is_whole, first[t + 1] - first[t]);
    HLM_REQUEST_COPY(request, tiling->first, blocks.count + 1, first);
    HLM_REQUEST_COPY(request, tiling->value, blocks.count + 1, value);
    HLM_REQUEST_COPY(request, tiling->of_row, tiling->order, of_row);
    return HLM_OK;
}

hlm_status hlm_plan_tiling(hlm_queue *queue, hlm_blocks blocks, bool is_whole, hlm_request *request,
                           hlm_tiling *tiling) {
    const int32_t count = blocks.count, *first = blocks.offset;
    int32_t largest = 1;
    double values = 0;
    for (int32_t t = 0; t < count; t++) {
        largest = HLM_MAX(largest, first[t + 1] - first[t]);
        values += HLM_TILE_VALUES(is_whole, (double)(first[t + 1] - first[t]));
    }
    if (values > INT32_MAX || largest * (largest + 1.0) > INT32_MAX)
        return HLM_FAIL(queue->context->error, HLM_OUT_OF_MEMORY,
                        "tiles of up to %d rows would hold %.3g numbers, and outgrow 32-bit "
                        "indices; choose smaller tiles",
                        largest, values);
    *tiling =
        (hlm_tiling){first[count], count, largest, (int32_t)values, is_whole, NULL, NULL, NULL};
    const bool is_even = count == 0 || first[count - 1] == (int64_t)(count - 1) * largest;
    return is_even ? HLM_OK : list_tiles(queue, blocks, request, tiling);
}
